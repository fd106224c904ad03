// origins.h: a guess at what each value is computed from, for passes that only choose by it.
//
// A variable counts as a whole, and a condition passes nothing on to what it guards.
#ifndef WF_OPT_ORIGINS_H
#define WF_OPT_ORIGINS_H

#include "opt/opt.h"

typedef struct wf_origins {
    uint8_t *insts, *vars, *functions; // sets of flags, by id
    int64_t *work;                     // by function, with its callees
    bool changed;
} wf_origins;

// For the instructions that the module has now.
wf_origins wf_find_origins(wf_module *);

// The cost of what a block computes.
typedef struct wf_loop_work {
    int64_t of_event;   // from the event
    int64_t of_counter; // from params and this loop's counter, but not from the event
} wf_loop_work;

wf_loop_work wf_weigh_loop(wf_origins *, const wf_inst *loop, const wf_var *counter);

#endif
