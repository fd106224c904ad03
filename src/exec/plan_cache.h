// plan_cache.h: a device in a job, with the plans that it has for the kernel and the policy that
// says when to compile more. Every function but open and close is thread-safe.
#ifndef WF_EXEC_PLAN_CACHE_H
#define WF_EXEC_PLAN_CACHE_H

#include "base/thread.h"
#include "device/device.h"
#include "exec/outlook.h"
#include "exec/pace.h"
#include "exec/run.h"
#include "exec/trace.h"

// A kernel with growing arrays has plans for lists of up to WF_SHORTEST_LONGEST << size items.
// Any other kernel has only size 0.
enum { WF_SIZES = 27 };

typedef enum wf_policy {
    WF_POLICY_FIXED, // waits for the best plan
    WF_POLICY_QUICK, // waits for a cheap plan, and compiles the best meanwhile if the job is long
    WF_POLICY_LAZY,  // as QUICK, but interprets in place of waiting
    WF_POLICY_SPARE  // is opened in the background if the job is long, and may fail quietly
} wf_policy;

typedef enum wf_tier_state {
    WF_TIER_UNTRIED,
    WF_TIER_UNCACHED,
    WF_TIER_BUSY,
    WF_TIER_READY,
    WF_TIER_FAILED
} wf_tier_state;

// One plan, or the attempt to get it. Once it is ready only its pace changes, under the runner's
// lock.
typedef struct wf_tier {
    wf_tier_state state;
    wf_plan *plan;
    const wf_device_info *info;
    wf_pace pace;
    double began, ended; // the attempt
    wf_status failure;
    char *why;
    bool remembered;         // its schedule won an earlier search
    wf_schedule forecast;    // or else the choices that a forecast made, if any
    double revising_seconds; // what another forecast would take; 0 if there is no call for one
    struct wf_coach *coach;  // that owns it, or NULL
} wf_tier;

typedef struct wf_tiers {
    bool needed; // some chunk has been of this size
    wf_tier cheap, best;
    wf_tier revised;   // replaces the best in a long job, if a new forecast differs
    wf_tier *favoured; // a coach's, which stands in for the best; or NULL
} wf_tiers;

typedef struct wf_unit {
    const char *name;
    wf_policy policy;
    const wf_module *module;
    const wf_placement *placement;
    wf_tier *interpreter; // takes what the unit has no plan for
    pthread_cond_t *bell; // is signalled when an errand ends
    wf_lender *lender;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    wf_device *device;      // NULL while a spare is closed
    double opening_seconds; // what a spare took to open
    wf_tiers sizes[WF_SIZES];

    // One errand at a time runs in the background.
    pthread_t helper;
    bool has_helper, helper_is_busy;
    int errand_size;
    double affordable; // as in wf_plan_choice
    wf_tier *errand;

    struct wf_coach *coach; // NULL until a run tunes it; only the supervisor uses this
} wf_unit;

// The unit starts zeroed but for its first seven fields. Close it even if this fails.
wf_status wf_unit_open(wf_unit *, wf_error *err);
void wf_unit_close(wf_unit *);

// The size that covers lists of `longest` items.
int wf_size_of(int32_t longest);

// The tier that is to run a chunk of that size now. It may wait for a compiler.
wf_status wf_unit_choose(wf_unit *, int size, wf_tier **out, wf_error *err);

// The same, but waits for the best tier whatever the policy.
wf_status wf_unit_choose_best(wf_unit *, int size, wf_tier **out, wf_error *err);

// The best tier that is ready for that size, or NULL.
wf_tier *wf_unit_ready(wf_unit *, int size);

// Starts on a better plan in the background, if that pays for a kernel that has run for `spent`
// seconds and has `remaining` to go. For a spare, the caller is the judge of that.
void wf_unit_improve(wf_unit *, double spent, double remaining);
void wf_unit_wake_spare(wf_unit *, int size);

// Makes a patient forecast in the background, and its plan, if the `remaining` seconds repay that.
void wf_unit_revise(wf_unit *, double remaining, int cores);

bool wf_unit_has_errand(wf_unit *);

// Adds the making of its plans to a trace.
void wf_unit_trace(wf_unit *, wf_timeline *, wf_trace_line);

// For coach.c: a ready tier for a plan; the size at which a tier is the best, or -1; and a tier to
// use in place of the best, or NULL.
wf_tier wf_tier_of(const wf_unit *, wf_plan *);
int wf_unit_size_of_best(wf_unit *, const wf_tier *);
void wf_unit_favour(wf_unit *, int size, wf_tier *);

// Why a plan could not be had, or NULL if none has failed.
const char *wf_unit_trouble(wf_unit *);

// Lets every plan that has failed be tried again. No run may be under way.
void wf_unit_forget_failures(wf_unit *);

// Forgets every pace. No run may be under way.
void wf_unit_forget_paces(wf_unit *);

#endif
