// tuner.h: tunes a kernel for one device and one job, apart from any run.
#ifndef WF_PLAN_TUNER_H
#define WF_PLAN_TUNER_H

#include "plan/candidates.h"
#include "plan/preview.h"
#include "plan/tuning.h"

typedef struct wf_tune_request {
    wf_candidates candidates; // with what its caller sets
    uint64_t events;          // in the job
    int threads;
    double budget; // in seconds; may be infinite
    bool exhaustive, study;
    const atomic_bool *cancelled;
} wf_tune_request;

// Fills a zeroed tuning, whose arena the caller releases either way. The winner is remembered
// unless a choice is pinned. WF_EFAULT sets *suspect, as wf_queue_fault gives it.
wf_status wf_tune(const wf_tune_request *, const wf_preview *, wf_tuning *out, uint64_t *suspect,
                  wf_error *err);

// The part that a run's own search shares: lays out the space around a race's first schedule,
// searches it in the order of the scores, and remembers the winner for jobs of that many events.
wf_status wf_tune_race(const wf_candidates *, wf_race *, const wf_forecast *, uint64_t events,
                       bool exhaustive, wf_search_space *space, bool *remembered, wf_error *err);

#endif
