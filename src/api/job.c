// job.c: the public job's life: it is made, placed on devices, run and freed.
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "exec/remarks.h"
#include "fold/derivatives.h"

static void *array_of(int count, size_t size, bool *failed) {
    void *array = calloc((size_t)count + 1, size);
    *failed |= !array;
    return array;
}

static void free_arrays(wf_job *job) {
    free(job->column_names);
    free(job->columns);
    free(job->inputs);
    free(job->params);
    free(job->param_values);
    free(job->tables);
    free(job->table_files);
    free(job->rows_files);
}

wf_status wf_job_new(const wf_kernel *kernel, wf_job **out, wf_error *err) {
    wf_job *job = calloc(1, sizeof *job);
    if (!job) return wf_out_of_memory(err);
    const wf_module *module = job->module = job->plain = kernel->module;
    bool failed = false;
    job->column_names = array_of(module->input_count, sizeof *job->column_names, &failed);
    job->columns = array_of(module->input_count, sizeof *job->columns, &failed);
    job->inputs = array_of(module->input_count, sizeof *job->inputs, &failed);
    job->params = array_of(module->param_count, sizeof *job->params, &failed);
    job->param_values = array_of(module->param_count, sizeof *job->param_values, &failed);
    job->tables = array_of(module->table_count, sizeof *job->tables, &failed);
    job->table_files = array_of(module->table_count, sizeof *job->table_files, &failed);
    job->rows_files = array_of((1 + WF_MOST_DERIVATIVES) * module->output_count,
                               sizeof *job->rows_files, &failed);
    if (failed) {
        free_arrays(job);
        free(job);
        return wf_out_of_memory(err);
    }
    for (int i = 0; i < module->param_count; i++) job->param_values[i] = module->params[i].initial;
    job->bindings =
        (wf_bindings){0, WF_DEFAULT_MAX_STEPS, job->param_values, .tables = job->tables};
    job->placement.max_steps = WF_DEFAULT_MAX_STEPS;
    job->end = UINT64_MAX;
    job->split.shards = 1;
    job->placement.cancelled = &job->cancelled;
    job->listener.failure = &job->failure;
    atomic_init(&job->cancelled, false);
    *out = job;
    return WF_OK;
}

void wf_job_release_devices(wf_job *job) {
    WF_IN_STANDARD_STATE;
    wf_runner_close(job->runner);
    job->runner = NULL;
    wf_job_close_parked_runners(job, 0);
}

void wf_job_free(wf_job *job) {
    if (!job) return;
    const wf_module *module = job->module;
    wf_job_release_devices(job);
    wf_job_clear_input(job);
    for (int i = 0; i < module->input_count; i++) free(job->column_names[i]);
    for (int i = 0; i < module->param_count; i++) free(job->params[i]);
    for (int i = 0; i < module->table_count; i++) free((void *)job->tables[i].values);
    for (int i = 0; i < module->table_count; i++) free(job->table_files[i]);
    for (int i = 0; i < module->output_count; i++) {
        free(job->rows_files[i].path);
        wf_row_store_free(job->rows_files[i].store);
    }
    wf_device_close(job->rows_holder);
    free_arrays(job);
    free(job->tree);
    free(job->csv);
    wf_samples_free(job->samples);
    free(job->scale);
    free(job->copied_trees);
    free(job->bad_list);
    free(job->checkpoint);
    free(job->devices);
    free(job->trace);
    wf_job_free_variants(job);
    free(job);
}

void wf_job_reset(wf_job *job) {
    wf_job_reset_tables(job);
    wf_job_reset_but_tables(job);
}

void wf_job_reset_but_tables(wf_job *job) {
    wf_job_drop_derivatives(job);
    wf_job_clear_input(job);
    wf_job_reset_params(job);
    for (int i = 0; i < job->module->input_count; i++)
        wf_keep_string(&job->column_names[i], NULL, NULL);
    for (int i = 0; i < job->module->output_count; i++) wf_job_stop_rows(job, i);
    wf_keep_string(&job->tree, NULL, NULL);
    wf_keep_string(&job->csv, NULL, NULL);
    wf_job_set_samples(job, NULL, NULL, NULL);
    wf_job_set_scale(job, NULL, NULL);
    wf_job_copy_trees(job, NULL, NULL);
    wf_job_skip_bad_files(job, false, NULL, NULL);
    wf_keep_string(&job->checkpoint, NULL, NULL);
    wf_keep_string(&job->trace, NULL, NULL);
    job->integration = (wf_integration_spec){0};
    job->cuda_stream = NULL;
    job->has_event_count = job->force = job->allows_repeats = false;
    job->first_event = job->begin = job->shard = 0;
    job->end = UINT64_MAX;
    job->split.shards = 1;
    atomic_store(&job->cancelled, false);
}

wf_status wf_job_set_devices(wf_job *job, const char *devices, wf_error *err) {
    bool automatic = !devices || strcmp(devices, "auto") == 0;
    WF_TRY(wf_keep_string(&job->devices, automatic ? NULL : devices, err));
    job->placement.devices = job->devices;
    if (job->hold) wf_job_close_source(job);
    wf_job_release_devices(job);
    return WF_OK;
}

wf_status wf_job_set_threads(wf_job *job, int threads, wf_error *err) {
    if (threads < 0 || threads > WF_MAX_THREADS)
        return wf_fail(err, WF_EUSAGE, "a job can have up to %d threads", WF_MAX_THREADS);
    job->placement.threads = threads;
    wf_job_release_devices(job);
    return WF_OK;
}

wf_status wf_job_set_schedule(wf_job *job, const char *schedule, wf_error *err) {
    WF_IN_STANDARD_STATE;
    WF_TRY(wf_schedule_parse(schedule ? schedule : "", &job->placement.schedule, err));
    job->placement.scheduled = schedule != NULL;
    wf_job_release_devices(job);
    return WF_OK;
}

wf_status wf_job_set_max_steps(wf_job *job, uint64_t steps, wf_error *err) {
    if (!steps) return wf_fail(err, WF_EUSAGE, "an event needs at least 1 step");
    wf_job_release_devices(job);
    job->placement.max_steps = job->bindings.max_steps = steps;
    return WF_OK;
}

void wf_job_on_progress(wf_job *job, wf_progress_callback *callback, void *context) {
    job->listener.progress = callback;
    job->listener.progress_context = context;
}

void wf_job_on_warning(wf_job *job, wf_warning_callback *callback, void *context) {
    job->listener.warning = callback;
    job->listener.warning_context = context;
}

void wf_job_expect_not_finite(wf_job *job, int expect) { job->expects_not_finite = expect; }

wf_status wf_job_set_trace(wf_job *job, const char *path, wf_error *err) {
    if (path) WF_TRY(wf_check_writable(path, err));
    return wf_keep_string(&job->trace, path, err);
}

void wf_job_allow_repeats(wf_job *job, int allow) {
    if (job->path_count && job->allows_repeats && !allow) wf_job_close_source(job);
    job->allows_repeats = allow;
}

void wf_job_cancel(wf_job *job) { atomic_store(&job->cancelled, true); }

// Cheap mistakes are found first, before a GPU is started.
wf_status wf_job_make_task(wf_job *job, wf_task *task, wf_error *err) {
    *task = (wf_task){.bindings = &job->bindings,
                      .listener = &job->listener,
                      .trace = job->trace,
                      .cancelled = &job->cancelled};
    WF_TRY(wf_job_check_bindings(job, err));
    WF_TRY(wf_job_check_outputs(job, err));
    WF_TRY(wf_job_open_input(job, task, err));
    wf_device *holder;
    WF_TRY(wf_job_place_rows(job, &holder, err));
    if (holder != job->placement.holder) wf_job_release_devices(job);
    job->placement.holder = holder;
    job->placement.events = task->end - task->begin;
    if (!job->runner) WF_TRY(wf_runner_open(job->module, &job->placement, &job->runner, err));
    bool waits = job->holder && job->cuda_stream;
    return waits ? wf_device_await_stream(job->holder, job->cuda_stream, err) : WF_OK;
}

static bool runs_by_sample(const wf_job *job) {
    return job->samples || job->scale || job->skips_bad_files;
}

wf_status wf_job_prepare(wf_job *job, wf_error *err) {
    WF_IN_STANDARD_STATE;
    if (runs_by_sample(job) || job->integration.sampler) return WF_OK;
    wf_task task;
    WF_TRY(wf_job_make_task(job, &task, err));
    return wf_runner_prepare(job->runner, &task, err);
}

wf_status wf_job_label_result(const wf_job *job, wf_result *result, wf_error *err) {
    for (int i = 0; job->path_count && i < job->module->input_count; i++)
        if (job->column_names[i])
            WF_TRY(wf_result_set(result, WF_SETTING_COLUMN, job->module->inputs[i].name,
                                 job->column_names[i], err));
    WF_TRY(wf_job_note_reads(job, result, err));
    for (int i = 0; i < job->module->table_count; i++) {
        const wf_table_decl *table = &job->module->tables[i];
        if (!table->hidden && !job->tables[i].present)
            WF_TRY(wf_result_remark(result, &(wf_remark){WF_REMARK_LEFT_OUT, .name = table->name},
                                    err));
    }
    wf_job_identify_parts(job, result);
    return wf_result_expect(result, &job->split, err);
}

void wf_job_conclude(const wf_job *job, wf_result *result) {
    const wf_sampler *sampler = &job->module->sampler;
    if (job->stage_notes) return;
    if (sampler->dimensions)
        wf_result_drop_outputs(result, sampler->first_output, WF_SAMPLER_OUTPUTS);
    wf_warn_about_totals(&job->listener, result);
}

wf_status wf_job_run(wf_job *job, wf_result **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    job->failure.is_known = false;
    if (job->module->prints && !job->has_mentioned_prints && job->listener.warning &&
        wf_job_leads(job))
        job->listener.warning(
            job->listener.warning_context,
            "printf is silent in a run; `warpfold debug --event N` prints an event's");
    job->has_mentioned_prints = true;
    if (job->integration.sampler) return wf_job_run_integration(job, out, err);
    return runs_by_sample(job) ? wf_job_run_samples(job, out, err)
                               : wf_job_run_input(job, NULL, out, err);
}

wf_status wf_job_run_input(wf_job *job, wf_rank *rank, wf_result **out, wf_error *err) {
    if (job->checkpoint || job->cluster.ranks > 1) return wf_job_run_in_stages(job, rank, out, err);
    wf_task task;
    wf_row_sink sink = {0};
    wf_result *result = NULL;
    wf_status status = wf_job_make_task(job, &task, err);
    if (!status) status = wf_job_start_rows(job, &task, &sink, err);
    task.sink = sink.context ? &sink : NULL;
    if (!status) status = wf_runner_run(job->runner, &task, &result, err);
    if (!status) status = wf_remark_on_defaults(job->source, result, result, err);
    if (!status && !job->expects_not_finite)
        status = wf_remark_on_not_finite(job->runner, &task, result, err);
    if (!status && job->source && !job->hold) status = wf_source_check_unchanged(job->source, err);
    if (!status) status = wf_job_label_result(job, result, err);
    if (atomic_exchange(&job->cancelled, false))
        status = wf_fail(err, WF_ECANCELLED, "the run was cancelled");
    status = wf_job_finish_rows(job, status, err);
    if (status) {
        wf_result_free(result);
        return status;
    }
    wf_job_conclude(job, result);
    *out = result;
    return WF_OK;
}
