// online_tuner.h: tunes a plan cache during a long run. Candidates are timed on the job's own
// slices, which count toward the result, so the job loses only the compilers' time and what slow
// candidates waste.
#ifndef WF_EXEC_ONLINE_TUNER_H
#define WF_EXEC_ONLINE_TUNER_H

#include "exec/balancer.h"
#include "exec/plan_cache.h"

// The supervisor calls this now and then, without the runner's lock. It starts a search where the
// job is long enough to repay one, and passes on what a search has to report.
void wf_online_tuner_steer(wf_runner *, double elapsed, double left);

// Ends every search, before the run's task goes away. The best plan so far stays in use.
void wf_online_tuner_rest(wf_runner *);

// Takes the time of a slice that has ended, on any slot. Thread-safe.
void wf_online_tuner_observe(const wf_claim *, double seconds);

// Waits for its compilers, and frees its plans. Takes NULL.
void wf_online_tuner_free(struct wf_online_tuner *);

#endif
