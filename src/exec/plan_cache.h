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
    WF_POLICY_ON_DEMAND // is opened in the background if the job is long, and may fail quietly
} wf_policy;

typedef enum wf_plan_slot_state {
    WF_SLOT_UNTRIED,
    WF_SLOT_UNCACHED,
    WF_SLOT_BUSY,
    WF_SLOT_READY,
    WF_SLOT_FAILED
} wf_plan_slot_state;

// One plan, or the attempt to get it. Once it is ready only its pace changes, under the runner's
// lock.
typedef struct wf_plan_slot {
    wf_plan_slot_state state;
    wf_plan *plan;
    const wf_device_info *info;
    wf_pace pace;
    double began, ended; // the attempt
    wf_status failure;
    char *why;
    bool remembered;         // its schedule won an earlier search
    wf_schedule forecast;    // or else the choices that a forecast made, if any
    double revising_seconds; // what another forecast would take; 0 if there is no call for one
    struct wf_online_tuner *tuner; // that owns it, or NULL
} wf_plan_slot;

typedef struct wf_plan_slots {
    bool needed; // some chunk has been of this size
    wf_plan_slot cheap, best;
    wf_plan_slot revised;   // replaces the best in a long job, if a new forecast differs
    wf_plan_slot *favoured; // a online tuner's, which stands in for the best; or NULL
} wf_plan_slots;

typedef struct wf_plan_cache {
    const char *name;
    wf_policy policy;
    const wf_module *module;
    const wf_placement *placement;
    wf_plan_slot *interpreter; // takes what the plan cache has no plan for
    pthread_cond_t *bell;      // is signalled when an errand ends
    wf_lender *lender;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    wf_device *device;      // NULL while a spare is closed
    double opening_seconds; // what a spare took to open
    wf_plan_slots sizes[WF_SIZES];

    // One errand at a time runs in the background.
    pthread_t helper;
    bool has_helper, helper_is_busy;
    int errand_size;
    double affordable; // as in wf_plan_choice
    wf_plan_slot *errand;

    struct wf_online_tuner *tuner; // NULL until a run tunes it; only the supervisor uses this
} wf_plan_cache;

// The plan cache starts zeroed but for its first seven fields. Close it even if this fails.
wf_status wf_plan_cache_open(wf_plan_cache *, wf_error *err);
void wf_plan_cache_close(wf_plan_cache *);

// The size that covers lists of `longest` items.
int wf_size_of(int32_t longest);

// The slot that is to run a chunk of that size now. It may wait for a compiler.
wf_status wf_plan_cache_choose(wf_plan_cache *, int size, wf_plan_slot **out, wf_error *err);

// The same, but waits for the best slot whatever the policy.
wf_status wf_plan_cache_choose_best(wf_plan_cache *, int size, wf_plan_slot **out, wf_error *err);

// The best slot that is ready for that size, or NULL.
wf_plan_slot *wf_plan_cache_ready(wf_plan_cache *, int size);

// Starts on a better plan in the background, if that pays for a kernel that has run for `spent`
// seconds and has `remaining` to go. For a spare, the caller is the judge of that.
void wf_plan_cache_improve(wf_plan_cache *, double spent, double remaining);
void wf_plan_cache_start(wf_plan_cache *, int size);

// Makes a patient forecast in the background, and its plan, if the `remaining` seconds repay that.
void wf_plan_cache_revise(wf_plan_cache *, double remaining, int cores);

bool wf_plan_cache_has_errand(wf_plan_cache *);

// Adds the making of its plans to a trace.
void wf_plan_cache_trace(wf_plan_cache *, wf_timeline *, wf_trace_line);

// For tuner.c: a ready slot for a plan; the size at which a slot is the best, or -1; and a slot to
// use in place of the best, or NULL.
wf_plan_slot wf_plan_slot_of(const wf_plan_cache *, wf_plan *);
int wf_plan_cache_size_of_best(wf_plan_cache *, const wf_plan_slot *);
void wf_plan_cache_favour(wf_plan_cache *, int size, wf_plan_slot *);

// Why a plan could not be had, or NULL if none has failed.
const char *wf_plan_cache_trouble(wf_plan_cache *);

// Lets every plan that has failed be tried again. No run may be under way.
void wf_plan_cache_forget_failures(wf_plan_cache *);

// Forgets every pace. No run may be under way.
void wf_plan_cache_forget_paces(wf_plan_cache *);

#endif
