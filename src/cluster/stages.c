// stages.c: runs a job from one save of its checkpoint to the next, alone or on a cluster.
#include <stdlib.h>

#include "cluster/checkpoint.h"
#include "exec/remarks.h"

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

static wf_status run_alone(wf_checkpoint *checkpoint, wf_runner *runner, wf_task task,
                           wf_error *err) {
    if (wf_checkpoint_is_complete(checkpoint)) return WF_OK;
    wf_range *left;
    WF_TRY(
        wf_result_list_gaps(checkpoint->done, checkpoint->events, &left, &task.range_count, err));
    saver self = {checkpoint, {&self, checkpoint->period, take_snapshot}};
    task.ranges = left;
    task.snapshots = &self.snapshots;
    wf_result *rest = NULL;
    wf_status status = wf_runner_run(runner, &task, &rest, err);
    if (!status) status = wf_remark_on_defaults(task.source, rest, rest, err);
    if (!status) status = wf_result_join(checkpoint->done, rest, err);
    if (!status) status = wf_checkpoint_save(checkpoint, NULL, err);
    wf_result_free(rest);
    free(left);
    return status;
}

// Between rounds nothing is on its way, so a checkpoint needs no more than rank 0 has.
wf_status wf_run_in_stages(wf_checkpoint *checkpoint, wf_rank *rank, wf_runner *runner,
                           const wf_task *task, wf_error *err) {
    if (!rank) return run_alone(checkpoint, runner, *task, err);
    if (!checkpoint->leads) return wf_rank_follow(rank, runner, task, checkpoint->blank, err);
    while (!wf_checkpoint_is_complete(checkpoint)) {
        WF_TRY(wf_rank_lead(rank, runner, task, checkpoint->blank, checkpoint->period,
                            checkpoint->done, err));
        WF_TRY(wf_checkpoint_save(checkpoint, NULL, err));
    }
    return WF_OK;
}
