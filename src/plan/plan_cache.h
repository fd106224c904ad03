// plan_cache.h: which code one device runs. It has a plan early, and a better one if the job is
// long enough to repay that. This is all that the executor sees of planning.
//
// A cache has one lock, which is never held while it compiles, reads or calls out. Every function
// but open and close is thread-safe, and none may be called with a lock held.
#ifndef WF_PLAN_PLAN_CACHE_H
#define WF_PLAN_PLAN_CACHE_H

#include "base/thread.h"
#include "device/device.h"
#include "plan/placement.h"

// How long a job must have run before much is staked on its measured rate.
#define WF_SETTLING_SECONDS 0.015

typedef struct wf_plan_cache wf_plan_cache;

typedef enum wf_policy {
    WF_POLICY_FIXED, // waits for the best plan
    WF_POLICY_QUICK, // waits for a cheap plan, and compiles the best meanwhile if the job is long
    WF_POLICY_LAZY,  // as QUICK, but interprets in place of waiting
    WF_POLICY_ON_DEMAND // is opened in the background by wf_plan_cache_start, and may fail quietly
} wf_policy;

// It lasts, unchanged, as long as its cache.
typedef struct wf_ready_plan {
    wf_plan *plan;
    const wf_device_info *info; // of the device that runs it
    double foreseen;            // the seconds that a forecast gave for an event, or 0
    bool is_fallback;           // the interpreter, in place of a plan that the device lacks
} wf_ready_plan;

// The module and the placement must outlive it. `bell` is signalled when background work ends.
wf_status wf_plan_cache_open(const char *device, wf_policy, const wf_module *, const wf_placement *,
                             pthread_cond_t *bell, wf_plan_cache **out, wf_error *err);

// Takes NULL. Returns the seconds that a device on demand took to open and to close, or else 0.
double wf_plan_cache_close(wf_plan_cache *);

// One on demand has a device only once it has a plan.
wf_device *wf_plan_cache_device(const wf_plan_cache *);

// Forecasts and searches may read the workload between these two calls. The second breaks them
// off, and the best plan so far stays in use.
void wf_plan_cache_begin(wf_plan_cache *, const wf_workload *);
void wf_plan_cache_end(wf_plan_cache *);

// The plan that is to run a chunk of that size now. It may wait for a compiler, and with `best` it
// waits for the best plan whatever the policy.
wf_status wf_plan_cache_choose(wf_plan_cache *, int size, bool best, const wf_ready_plan **out,
                               wf_error *err);

// The best plan that is ready for that size. If there is none, starts on one in the background.
const wf_ready_plan *wf_plan_cache_start(wf_plan_cache *, int size);

// Starts on a better plan in the background, if that pays for a kernel that has run for `spent`
// seconds and has `left` to go. Returns whether any plan is being made there.
bool wf_plan_cache_improve(wf_plan_cache *, double spent, double left);

// What the online tuner needs to know of a run.
typedef struct wf_run_outlook {
    const wf_ready_plan *plan; // that the device runs now
    double rate;               // its events a second
    int width;                 // how many ranges it runs at once
    double turn;               // the seconds that one of those takes
    double elapsed, left;      // seconds
    bool is_shared;            // with other processes, so this one's part of `left` is unknown
    int cores;
} wf_run_outlook;

// Starts a search if the run is long enough to repay one, or keeps one within its budget.
void wf_plan_cache_tune(wf_plan_cache *, const wf_run_outlook *);

// Takes the time that a plan needed for some of the run's events.
void wf_plan_cache_observe(wf_plan_cache *, const wf_ready_plan *, uint64_t events, double seconds);

// A search's failure, once. *tainted means that a plan which has run the job gives the wrong bits.
wf_status wf_plan_cache_tuning_failure(wf_plan_cache *, bool *tainted, wf_error *err);

// Why a plan could not be had, or NULL if none has failed.
const char *wf_plan_cache_trouble(wf_plan_cache *);

// Lets every plan that has failed be tried again. No run may be under way.
void wf_plan_cache_forget_failures(wf_plan_cache *);

// Tells when each plan was made.
typedef void wf_plan_visitor(void *context, const char *name, double began, double ended);
void wf_plan_cache_history(wf_plan_cache *, wf_plan_visitor *, void *context);

#endif
