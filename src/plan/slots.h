// slots.h: the inside of a plan cache, which only the files of this folder see.
#ifndef WF_PLAN_SLOTS_H
#define WF_PLAN_SLOTS_H

#include "plan/plan_cache.h"

typedef enum wf_slot_state {
    WF_SLOT_UNTRIED,
    WF_SLOT_UNCACHED,
    WF_SLOT_BUSY,
    WF_SLOT_READY,
    WF_SLOT_FAILED
} wf_slot_state;

// One plan, or the attempt to get it. It does not change once it is ready.
typedef struct wf_plan_slot {
    wf_slot_state state;
    wf_ready_plan ready;
    wf_schedule schedule; // as it was asked for
    bool remembered;      // that won an earlier search
    double began, ended;  // the attempt
    wf_status failure;
    char *why;
} wf_plan_slot;

typedef struct wf_plan_slots {
    bool needed; // some chunk has been of this size
    wf_plan_slot cheap, best;
    const wf_ready_plan *favoured; // the online tuner's, which stands in for the best; or NULL
} wf_plan_slots;

struct wf_plan_cache {
    char name[32];
    wf_policy policy;
    const wf_module *module;
    const wf_placement *placement;
    pthread_cond_t *bell;
    atomic_bool closing; // stops its compilers

    pthread_mutex_t lock; // guards the rest, and the tuner
    pthread_cond_t changed;
    wf_device *device; // NULL while one on demand is closed
    double opening_seconds;
    wf_device *reference; // NULL until the fallback is needed
    wf_ready_plan fallback;
    wf_plan_slots sizes[WF_SIZES];

    wf_workload workload;
    int borrowers;     // of the workload
    atomic_bool ended; // it is not to be borrowed, and should be given back soon

    struct { // one plan at a time
        pthread_t thread;
        bool has_thread;
        wf_plan_slot *slot; // NULL while it is idle
        int size;
        double left; // seconds of the job, when it began
    } background;

    struct wf_online_tuner *tuner; // NULL until a run starts one
};

// plan_cache.c. The lock is not held. The workload may be read if the first returns true, and until
// the second is called.
bool wf_workload_borrow(wf_plan_cache *);
void wf_workload_return(wf_plan_cache *);

// choose.c: which schedule a slot's plan follows. The lock is not held.
typedef struct wf_plan_order {
    wf_plan_cache *cache;
    int size;
    wf_compile_mode mode;
    bool in_background;
    double left; // seconds of the job, or 0 if that is unknown
} wf_plan_order;

// Each fills in a zeroed slot's plan, or leaves it NULL if the mode forbids the compile.
wf_status wf_choose_cheap(const wf_plan_order *, wf_plan_slot *out, wf_error *err);
wf_status wf_choose_best(const wf_plan_order *, wf_plan_slot *out, wf_error *err);

// online_tuner.c. Both take NULL.
void wf_online_tuner_stop(struct wf_online_tuner *); // the lock is held
void wf_online_tuner_free(struct wf_online_tuner *); // waits for its thread

#endif
