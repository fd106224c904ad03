// batches.c: runs a public job over a stream of batches, each where it lies.
//
// Every batch is a run into one result, and totals stay in the queues until the last. Only a sum
// that is not finite must be found at once, while there is still the batch to search for its event.
#include "api/api.h"
#include "exec/remarks.h"

static wf_status check_job(const wf_job *job, wf_error *err) {
    bool has_range = job->has_event_count || job->begin || job->end != UINT64_MAX;
    if (wf_has_chunk_outputs(job->module) || has_range || job->split.shards > 1 || job->trace ||
        job->checkpoint || job->cluster.ranks > 1 || job->scale || job->integration.sampler)
        return wf_fail(err, WF_EUSAGE,
                       "a run over batches takes no rows, range, shard, trace, checkpoint, "
                       "cluster, scale or integration");
    return WF_OK;
}

static wf_status check_batch(const wf_job *job, wf_error *err) {
    if (!job->module->input_count) return wf_fail(err, WF_EUSAGE, "the kernel has no inputs");
    for (int i = 0; i < job->module->input_count; i++) {
        const wf_memory_column *column = &job->columns[i];
        if (!column->name || column->arrow || column->on_device)
            return wf_fail(err, WF_EUSAGE, "a batch needs an array on the host for input '%s'",
                           job->module->inputs[i].name);
    }
    return WF_OK;
}

static int ask(wf_batch_callback *next, void *context, const wf_thread_state *callers) {
    wf_standard_state_leave(callers);
    int more = next(context);
    wf_standard_state_enter();
    return more;
}

static wf_status run_batch(wf_job *job, wf_task *task, wf_result **result, wf_error *err) {
    WF_TRY(check_batch(job, err));
    WF_TRY(wf_job_make_task(job, task, err));
    if (!*result) WF_TRY(wf_result_of_task(job->module, task, result, err));
    wf_covered_part *part = (*result)->parts;
    part->entries = task->end - part->first_event;
    task->into = *result;
    task->defers = true;
    return wf_runner_run(job->runner, task, result, err);
}

static wf_status run_all(wf_job *job, wf_batch_callback *next, void *context,
                         const wf_thread_state *callers, wf_result **result, wf_error *err) {
    wf_task task;
    for (;;) {
        WF_TRY(run_batch(job, &task, result, err));
        if (!wf_tally_looks_finite((*result)->tally)) break;
        wf_job_set_first_event(job, task.end);
        if (ask(next, context, callers)) continue;
        task.source = NULL;
        task.begin = task.end;
        task.defers = false;
        WF_TRY(wf_runner_run(job->runner, &task, result, err));
        break;
    }
    if (!job->expects_not_finite) WF_TRY(wf_remark_on_not_finite(job->runner, &task, *result, err));
    job->split.events.begin = (*result)->parts->first_event;
    return wf_job_label_result(job, *result, err);
}

wf_status wf_job_run_batches(wf_job *job, wf_batch_callback *next, void *context, wf_result **out,
                             wf_error *err) {
    WF_TRY(check_job(job, err));
    wf_thread_state callers = wf_standard_state_enter();
    uint64_t first = job->first_event;
    wf_result *result = NULL;
    job->failure.is_known = false;
    wf_status status = run_all(job, next, context, &callers, &result, err);
    if (atomic_exchange(&job->cancelled, false))
        status = wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    wf_job_clear_input(job);
    job->first_event = first;
    if (status) {
        wf_runner_forget_bindings(job->runner); // and so what its queues hold
        wf_result_free(result);
    } else {
        wf_job_conclude(job, result);
        *out = result;
    }
    wf_standard_state_leave(&callers);
    return status;
}
