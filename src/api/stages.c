// stages.c: runs a public job whose work comes in stages: one with a checkpoint, or on a cluster.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/checkpoint.h"
#include "cluster/rank.h"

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

typedef struct saver {
    wf_checkpoint *checkpoint;
    wf_snapshots snapshots;
} saver;

static wf_status take_snapshot(void *context, const wf_result *partial, wf_error *err) {
    saver *self = context;
    WF_TRY(wf_checkpoint_save(self->checkpoint, partial, err));
    self->snapshots.period = self->checkpoint->period;
    return WF_OK;
}

static wf_status run_alone(wf_checkpoint *checkpoint, wf_task task, wf_error *err) {
    if (wf_checkpoint_is_complete(checkpoint)) return WF_OK;
    wf_range *left;
    WF_TRY(
        wf_result_list_gaps(checkpoint->done, checkpoint->events, &left, &task.range_count, err));
    saver self = {checkpoint, {&self, checkpoint->period, take_snapshot}};
    task.ranges = left;
    task.snapshots = &self.snapshots;
    wf_result *rest = NULL;
    wf_status status = wf_runner_run(checkpoint->job->runner, &task, &rest, err);
    if (!status) status = wf_result_join(checkpoint->done, rest, err);
    if (!status) status = wf_checkpoint_save(checkpoint, NULL, err);
    wf_result_free(rest);
    free(left);
    return status;
}

// Between rounds nothing is on its way, so a checkpoint needs no more than rank 0 has.
static wf_status run_together(wf_checkpoint *checkpoint, wf_rank *rank, const wf_task *task,
                              wf_error *err) {
    wf_runner *runner = checkpoint->job->runner;
    if (!wf_job_leads(checkpoint->job))
        return wf_rank_follow(rank, runner, task, checkpoint->blank, err);
    while (!wf_checkpoint_is_complete(checkpoint)) {
        WF_TRY(wf_rank_lead(rank, runner, task, checkpoint->blank, checkpoint->period,
                            checkpoint->done, err));
        WF_TRY(wf_checkpoint_save(checkpoint, NULL, err));
    }
    return WF_OK;
}

static wf_status check_no_rows_callback(const wf_job *job, wf_error *err) {
    for (int i = 0; i < job->module->output_count; i++)
        if (job->rows_files[i].callback)
            return wf_fail(err, WF_EUSAGE,
                           "with a checkpoint or a cluster, the rows of '%s' can only go to a file",
                           job->module->outputs[i].name);
    return WF_OK;
}

wf_status wf_job_run_in_stages(wf_job *job, wf_result **out, wf_error *err) {
    wf_error cause;
    wf_rank *rank = NULL;
    wf_checkpoint checkpoint = {0};
    wf_task task;
    wf_status status = WF_OK;
    if (job->cluster.ranks > 1)
        status = wf_rank_join(&job->cluster, &job->cancelled, job->checkpoint, &rank, &cause);
    if (!status) status = check_no_rows_callback(job, &cause);
    if (!status) status = wf_job_make_task(job, &task, &cause);
    if (!status) status = wf_checkpoint_open(&checkpoint, job, &task, &cause);
    if (!status) {
        task.sink = checkpoint.sink.context ? &checkpoint.sink : NULL;
        status = rank ? run_together(&checkpoint, rank, &task, &cause)
                      : run_alone(&checkpoint, task, &cause);
    }
    if (rank) status = wf_rank_leave(rank, status, &cause);
    if (atomic_exchange(&job->cancelled, false) && !rank)
        status = wf_fail(&cause, WF_ECANCELLED, "the run was cancelled");

    wf_result *result = NULL;
    status = wf_checkpoint_close(&checkpoint, status, &result, &cause);
    if (status) return wf_fail(err, status, "%s", cause.message);
    if (wf_job_leads(job)) {
        const wf_listener *listener = &job->listener;
        if (listener->progress)
            listener->progress(listener->progress_context, result->events, result->events);
        wf_warn_about_totals(listener, result);
    } else {
        wf_result_free(result);
        result = NULL;
    }
    *out = result;
    return WF_OK;
}
