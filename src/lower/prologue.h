// prologue.h: the part of a kernel that depends on its parameters alone. The host runs it once for
// each set of values, and events read what it yields from the read-only data.
#ifndef WF_LOWER_PROLOGUE_H
#define WF_LOWER_PROLOGUE_H

#include "ir/ir.h"

// Its instructions and variables are its own, and are numbered afresh. An instruction's id is its
// slot, and a variable's values start at the slot in its `scratch_at`.
typedef struct wf_prologue {
    wf_block statements;
    int slot_count, var_count;
} wf_prologue;

// Events see a slot as a scalar constant without values, whose index is the slot.
static inline bool wf_is_from_prologue(const wf_var *var) {
    return var->storage == WF_STORAGE_CONSTANT && !var->array && !var->values;
}

// Returns the slots, which the caller frees, or NULL if memory is short. That of a statement which
// yields no value says whether its checks held.
wf_scalar *wf_prologue_run(const wf_prologue *, const wf_module *, const wf_bindings *);

#endif
