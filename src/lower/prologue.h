// prologue.h: the part of a kernel that depends on its parameters alone. The host runs it once for
// each set of values, and events read what it yields from the read-only data.
//
// It is a list of steps with jumps and no pointers, so that the cache can keep it. Single values
// are in registers. Arrays, parameters and what it yields are in its memory.
#ifndef WF_LOWER_PROLOGUE_H
#define WF_LOWER_PROLOGUE_H

#include "ir/ir.h"

// A pure op sets register `to` from the registers `from`. The others are
//
//   LOAD     to = memory[at + from[0]]          STORE  memory[at + from[1]] = from[0]
//   BLOCK    to = from[0]                       DECLARE  zeroes `bits` words from `at` on
//   IF       jumps unless from[0]               EXIT   jumps
//   LOOP     jumps unless the count in `to`, which it raises, has passed `bits`
//
// A LOAD or a STORE jumps instead if its index is not below `bits`. Register 0 is always 0.
typedef struct wf_prologue_step {
    wf_scalar bits;
    wf_op op;
    wf_type type, operand_type; // of the value that is made or stored, and of from[0]
    int32_t to, from[3], at, jump;
} wf_prologue_step;

// A parameter's values are put into memory from `at` on.
typedef struct wf_prologue_input {
    int32_t param, at;
} wf_prologue_input;

typedef struct wf_prologue {
    wf_prologue_step *steps;
    wf_prologue_input *inputs;
    wf_scalar *memory; // as it starts
    int step_count, input_count, memory_size, register_count;
    int64_t work; // the most steps that a run takes, roughly
} wf_prologue;

// Events see a word of its memory as a scalar constant without values, whose index is the word's.
static inline bool wf_is_from_prologue(const wf_var *var) {
    return var->storage == WF_STORAGE_CONSTANT && !var->array && !var->values;
}

// Adds statements to a prologue, in the arena of the module that has them.
typedef struct wf_prologue_builder wf_prologue_builder;
wf_prologue_builder *wf_prologue_start(wf_prologue *, wf_module *);

// Returns the word that gets the statement's value or, if it yields none, whether its checks held.
int wf_prologue_add(wf_prologue_builder *, const wf_inst *statement);

// The same steps as machine code: see emit/prologue.c.
typedef void wf_prologue_code(wf_scalar *memory);

// Returns the memory, which the caller frees, or NULL if there is no room. `code` may be NULL.
wf_scalar *wf_prologue_run(const wf_prologue *, wf_prologue_code *, const wf_module *,
                           const wf_bindings *);

#endif
