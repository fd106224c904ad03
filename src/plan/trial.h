// trial.h: a queue on which the tuner runs chunks to their end, and whose totals count for
// nothing.
#ifndef WF_PLAN_TRIAL_H
#define WF_PLAN_TRIAL_H

#include "device/device.h"

typedef struct wf_digest {
    char text[33];
} wf_digest;

typedef struct wf_trial {
    const wf_module *module;
    wf_queue *queue;
    wf_rows *rows; // of the latest chunk; NULL if the kernel has none
} wf_trial;

// Close the trial even if this fails.
wf_status wf_trial_open(wf_trial *, const wf_module *, wf_plan *, const wf_bindings *, wf_error *);
void wf_trial_close(wf_trial *);

wf_status wf_trial_run(wf_trial *, const wf_chunk *, double *seconds, wf_error *err);

// Hashes the totals since the last digest, and the rows of the latest chunk.
wf_status wf_trial_digest(wf_trial *, wf_digest *out, wf_error *err);

#endif
