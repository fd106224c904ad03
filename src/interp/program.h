// program.h: a module's reachable code, laid out as one list of steps with jumps.
//
// No call is recursive, so every value and scalar variable has one fixed slot.
#ifndef WF_INTERP_PROGRAM_H
#define WF_INTERP_PROGRAM_H

#include "ir/ir.h"

typedef enum wf_action {
    WF_DO_EVALUATE,    // slot `to` takes the value of the pure instruction
    WF_DO_MOVE,        // slot `to` takes slot from[0]
    WF_DO_JUMP,        // to step `to`
    WF_DO_JUMP_UNLESS, // the same, if slot from[0] is false
    WF_DO_CALL,        // binds the references, and goes to step `to`
    WF_DO_RETURN,
    WF_DO_INSTRUCTION // any other; slot `to` takes its value
} wf_action;

typedef struct wf_step {
    wf_action action;
    int to;
    int from[3]; // the slots of the first operands
    const wf_inst *inst;
} wf_step;

// An instruction's slot is its id. The variables' slots follow, and then one that stays zero.
typedef struct wf_interp_program {
    wf_step *steps;
    int step_count, entry;
    wf_scalar *slots; // the constants are already there
    int first_var_slot, zero_slot;
    const wf_var **vars; // by id; NULL for those that the code never names
} wf_interp_program;

static inline bool wf_var_has_slot(const wf_var *var) {
    return !var->array && (var->storage == WF_STORAGE_LOCAL || var->storage == WF_STORAGE_VALUE ||
                           var->storage == WF_STORAGE_STATE);
}

// The program lives in the arena.
wf_status wf_interp_translate(wf_arena *, const wf_module *, bool prints, wf_interp_program *out,
                              wf_error *err);

#endif
