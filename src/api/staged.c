// staged.c: runs a public job whose work comes in stages: one with a checkpoint, or on a cluster.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "cluster/checkpoint.h"
#include "exec/remarks.h"

wf_status wf_job_set_checkpoint(wf_job *job, const char *path, double seconds, wf_error *err) {
    WF_IN_STANDARD_STATE;
    if (!(seconds >= 0 && isfinite(seconds)))
        return wf_fail(err, WF_EUSAGE, "the time between checkpoints cannot be %g s", seconds);
    WF_TRY(wf_keep_string(&job->checkpoint, path, err));
    job->checkpoint_period = seconds;
    return WF_OK;
}

const char *wf_job_checkpoint(const wf_job *job) { return job->checkpoint; }

wf_status wf_job_set_cluster(wf_job *job, const wf_cluster *cluster, wf_error *err) {
    wf_cluster own = {0};
    if (cluster) {
        memcpy(&own, cluster, cluster->size < sizeof own ? cluster->size : sizeof own);
        if (own.rank < 0 || own.rank >= own.ranks || !own.send || !own.receive)
            return wf_fail(err, WF_EUSAGE,
                           "a cluster needs its size, a rank within it, and a transport");
    }
    wf_job_release_devices(job);
    job->cluster = own;
    job->placement.gpu_rank = own.gpu_rank;
    job->placement.gpu_ranks = own.gpu_ranks;
    return WF_OK;
}

void wf_job_abandon(const wf_job *job) {
    if (job->checkpoint) wf_draft_sweep(job->checkpoint, true);
    for (int i = 0; i < job->module->output_count; i++)
        if (job->rows_files[i].path) wf_draft_sweep(job->rows_files[i].path, true);
}

static wf_status check_no_rows_callback(const wf_job *job, wf_error *err) {
    for (int i = 0; i < job->module->output_count; i++)
        if (job->rows_files[i].callback || job->rows_files[i].kept)
            return wf_fail(err, WF_EUSAGE,
                           "with a checkpoint or a cluster, the rows of '%s' can only go to a file",
                           job->module->outputs[i].name);
    return WF_OK;
}

static wf_status open_checkpoint(wf_job *job, const wf_task *task, wf_checkpoint *checkpoint,
                                 wf_error *err) {
    *checkpoint = (wf_checkpoint){.path = job->checkpoint,
                                  .asked_period = job->checkpoint_period,
                                  .leads = wf_job_leads(job),
                                  .module = job->module,
                                  .rows_files = job->rows_files,
                                  .threads = wf_job_reading_threads(job),
                                  .streams = &job->bindings.streams,
                                  .shard = job->shard,
                                  .shards = job->split.shards};
    if (job->stage_notes) checkpoint->notes = *job->stage_notes;
    for (int i = 0; i < job->module->output_count; i++)
        if (job->rows_files[i].path)
            WF_TRY(wf_job_check_unused(job, i, job->rows_files[i].path, err));
    if (job->checkpoint && checkpoint->leads)
        WF_TRY(wf_job_check_unused(job, WF_FOR_CHECKPOINT, job->checkpoint, err));
    WF_TRY(wf_result_of_task(job->module, task, &checkpoint->blank, err));
    WF_TRY(wf_job_label_result(job, checkpoint->blank, err));
    return wf_checkpoint_open(checkpoint, task, err);
}

// If `status` is WF_OK, puts the rows files in place. Returns the status.
static wf_status finish(wf_job *job, wf_checkpoint *checkpoint, wf_status status, wf_error *err) {
    if (status) return wf_job_finish_rows(job, status, err);
    wf_checkpoint_count_time(checkpoint);
    double seconds = checkpoint->done->seconds;
    bool has_rows = wf_job_row_sink(job).context;
    WF_TRY(wf_job_finish_rows(job, WF_OK, err));
    if (has_rows) wf_checkpoint_save(checkpoint, NULL, NULL); // the one before it serves as well
    checkpoint->done->seconds = seconds;
    return WF_OK;
}

wf_status wf_job_run_in_stages(wf_job *job, wf_rank *joined, wf_result **out, wf_error *err) {
    wf_error cause;
    wf_rank *rank = joined;
    wf_checkpoint checkpoint = {0};
    wf_task task;
    wf_status status = WF_OK;
    if (job->cluster.ranks > 1 && !joined)
        status = wf_rank_join(&job->cluster, &job->cancelled, job->checkpoint, &rank, &cause);
    if (!status) status = check_no_rows_callback(job, &cause);
    if (!status) status = wf_job_make_task(job, &task, &cause);
    if (!status) status = wf_job_open_skims(job, &task, &cause);
    if (!status) status = open_checkpoint(job, &task, &checkpoint, &cause);
    wf_row_sink sink = wf_job_row_sink(job);
    task.sink = sink.context ? &sink : NULL;
    if (!status) status = wf_run_in_stages(&checkpoint, rank, job->runner, &task, &cause);
    if (rank && !joined) status = wf_rank_leave(rank, status, &cause);
    if (!status && wf_job_leads(job))
        status = wf_remark_on_not_finite(job->runner, &task, checkpoint.done, &cause);
    if (!joined && atomic_exchange(&job->cancelled, false) && !rank)
        status = wf_fail(&cause, WF_ECANCELLED, "the run was cancelled");

    status = finish(job, &checkpoint, status, &cause);
    wf_result_free(checkpoint.blank);
    wf_result *result = !status && wf_job_leads(job) ? checkpoint.done : NULL;
    if (!result) wf_result_free(checkpoint.done);
    if (status) return wf_fail(err, status, "%s", cause.message);
    const wf_listener *listener = &job->listener;
    if (result && listener->progress)
        listener->progress(listener->progress_context, result->events, result->events);
    if (result) wf_job_conclude(job, result);
    *out = result;
    return WF_OK;
}
