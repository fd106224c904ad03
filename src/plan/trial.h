// trial.h: a queue on which the tuner runs chunks to their end, and whose totals count for
// nothing.
#ifndef WF_PLAN_TRIAL_H
#define WF_PLAN_TRIAL_H

#include "sink/sink.h"

typedef struct wf_digest {
    char text[33];
} wf_digest;

typedef struct wf_trial {
    wf_queue *queue;
    wf_intake intake;
    wf_chunk chunk; // the latest
} wf_trial;

// Close the trial even if this fails.
wf_status wf_trial_open(wf_trial *, const wf_module *, wf_plan *, const wf_bindings *, wf_error *);
void wf_trial_close(wf_trial *);

wf_status wf_trial_run(wf_trial *, const wf_chunk *, double *seconds, wf_error *err);

// Hashes all that was filled since the last digest.
wf_status wf_trial_digest(wf_trial *, wf_digest *out, wf_error *err);

#endif
