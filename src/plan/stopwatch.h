// stopwatch.h: the lab of `warpfold tune`. It times plans on a sample that stays on the device.
#ifndef WF_PLAN_STOPWATCH_H
#define WF_PLAN_STOPWATCH_H

#include <pthread.h>

#include "data/kept.h"
#include "plan/candidates.h"
#include "plan/lab.h"

typedef struct wf_stopwatch {
    // The caller sets these, and the lab's `builders` and `cancelled`.
    wf_lab lab;
    wf_candidates candidates;
    int threads; // that share the sample, on the host

    wf_kept held; // the sample, where the device reads it
    wf_chunk sample;
    int32_t timed;      // how much of the sample is timed; 0 until the first plan has set it
    double usual;       // the seconds that the first plan took over that
    wf_digest *digests; // what the first plan made of each thread's share
    pthread_mutex_t lock;
} wf_stopwatch;

// The sample must outlive the stopwatch. Close it even if this fails.
wf_status wf_stopwatch_open(wf_stopwatch *, const wf_chunk *sample, wf_error *err);
void wf_stopwatch_close(wf_stopwatch *);

#endif
