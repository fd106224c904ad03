// checkpoint.h: the work that a job has finished, which a checkpoint keeps from one process to the
// next. It owns the job's rows files meanwhile.
#ifndef WF_API_CHECKPOINT_H
#define WF_API_CHECKPOINT_H

#include "api/api.h"

typedef struct wf_checkpoint {
    wf_job *job;
    wf_range events;  // all that the job is to run
    wf_result *blank; // of no event, with the notes that tell this job from others
    wf_result *done;  // all that is finished, but for a run in progress
    wf_row_sink sink; // it has no context if no rows are written

    double counted; // the time up to which `done` has its seconds
    double period;  // until the next save; infinite if there is no checkpoint
} wf_checkpoint;

// Resumes the job's checkpoint, or else starts one, if it has any. Close the checkpoint either way.
wf_status wf_checkpoint_open(wf_checkpoint *, wf_job *, const wf_task *, wf_error *err);

// Saves `done`, with `more` if that is not NULL. The rows of just those events have been written.
wf_status wf_checkpoint_save(wf_checkpoint *, const wf_result *more, wf_error *err);

static inline bool wf_checkpoint_is_complete(const wf_checkpoint *checkpoint) {
    return checkpoint->done->events == checkpoint->events.end - checkpoint->events.begin;
}

// If `status` is WF_OK, puts the rows files in place and hands over the result. Returns the status.
wf_status wf_checkpoint_close(wf_checkpoint *, wf_status status, wf_result **out, wf_error *err);

#endif
