// opt.h: the passes that know no target, and the tools that all passes share.
#ifndef WF_OPT_OPT_H
#define WF_OPT_OPT_H

#include "ir/build.h"
#include "ir/hints.h"

// X(NAME, its name in a dump, function), in the order in which they first run.
#define WF_PASSES(X)                       \
    X(INLINE, "inline", wf_inline)         \
    X(CASES, "cases", wf_merge_cases)      \
    X(CHECKS, "checks", wf_expand_checks)  \
    X(STATE, "state", wf_localise_state)   \
    X(TIDY, "tidy", wf_tidy)               \
    X(SIMPLIFY, "simplify", wf_simplify)   \
    X(SWEEP, "sweep", wf_sweep)            \
    X(UNROLL, "unroll", wf_unroll)         \
    X(SCALARS, "scalars", wf_split_arrays) \
    X(RANGES, "ranges", wf_use_ranges)

typedef struct wf_optimiser {
    const wf_module *source; // only read
    wf_module *module;       // has no code until that is inlined; its arena has `on_failure` set
    int inlining;            // the budget for that
    const bool *chosen;      // or, by the source's function, whether to inline it
    bool drops_loops;        // and calls, if no effect depends on them
    bool spells_params;      // unrolls short loops that go through an array of params
    int32_t longest;         // no list will be longer
    wf_text *dump;           // gets the code after each pass, unless it is NULL
    bool verifies;           // after each pass
    bool budget_mattered, changed; // the second is set by UNROLL and SCALARS
} wf_optimiser;

#define WF_PASS_AS_ENUM(name, spelling, function) WF_PASS_##name,
#define WF_PASS_AS_PROTOTYPE(name, spelling, function) void function(wf_optimiser *);
typedef enum wf_pass { WF_PASSES(WF_PASS_AS_ENUM) } wf_pass;
WF_PASSES(WF_PASS_AS_PROTOTYPE)

// Runs a stretch of the list once. The second runs all from STATE on, as often as it pays.
wf_status wf_run_passes(wf_optimiser *, wf_pass first, wf_pass last, wf_error *err);
wf_status wf_optimise(wf_optimiser *, wf_error *err);
wf_status wf_optimise_loops(wf_optimiser *, wf_error *err); // the same, without RANGES

// Dumps and verifies the code, as far as that is asked for.
wf_status wf_after_pass(const wf_optimiser *, const char *name, wf_error *err);

// Has a source module's code depend on no number that its event function compares or computes
// with, nor on the limits of its regular axes, and on their bins only roughly.
wf_status wf_open_numbers(wf_module *, wf_error *err);
wf_var *wf_new_number(wf_module *, wf_type, wf_scalar bits); // an opaque constant

// Zeroed room in a module's arena.
#define WF_NOTES(module, type, count) WF_NEW(&(module)->arena, type, (size_t)(count))

// NOLINTBEGIN(bugprone-macro-parentheses): `function` is a declarator
#define WF_EACH_FUNCTION(function, module)                   \
    for (wf_function **at_ = (module)->functions, *function; \
         at_ < (module)->functions + (module)->listed && (function = *at_); at_++)
// NOLINTEND(bugprone-macro-parentheses)

void wf_list_functions(wf_module *); // brings module->functions up to date

// Builds what is to come before `inst`. Returns `inst` to keep it, another value to stand for it,
// or NULL to drop it. The blocks inside `inst` have been rewritten already.
typedef wf_inst *wf_rewriter(void *context, wf_builder *, wf_inst *inst);
void wf_rewrite(wf_module *, wf_rewriter *, void *context);

// Calls `visit` on every instruction in and below a block, outer ones first.
typedef void wf_visitor(void *context, wf_inst *);
void wf_visit(const wf_block *, wf_visitor *, void *context);

// Copies an instruction without its blocks. `insts` and `vars` give, by the original's id, what
// stands for it in the copy; where they have nothing, it stands for itself.
wf_inst *wf_copy_inst(wf_builder *, const wf_inst *, wf_inst **insts, wf_var **vars);

bool wf_holds(const wf_block *, const wf_inst *); // in it or below

// How many instructions in and below a block may change a variable.
int wf_count_writes(const wf_block *, const wf_var *);

// Points an instruction's operands at their replacements.
void wf_follow_replacements(wf_inst *);

// Empties a block, and returns its first instruction.
wf_inst *wf_block_take(wf_block *);

// About how many machine instructions this one becomes, leaving out its blocks and its callee.
int wf_cost(const wf_inst *);
int64_t wf_block_cost(const wf_block *);

static inline bool wf_ends_in_exit(const wf_block *block) {
    return block->last && block->last->op == WF_OP_EXIT;
}

static inline bool wf_is_const(const wf_inst *inst, wf_scalar bits) {
    return inst->op == WF_OP_CONST && inst->bits == bits;
}

// Of either sign.
static inline bool wf_is_zero_real(const wf_inst *inst) {
    return inst->op == WF_OP_CONST && !(inst->bits << (inst->type == WF_F32 ? 33 : 1));
}

// A scalar that only its own function's STOREs and CALLs can change.
static inline bool wf_is_own_scalar(const wf_var *var) {
    return !var->array && var->storage <= WF_STORAGE_VALUE;
}

// A local array that is short enough to live in registers.
static inline bool wf_is_small_array(const wf_var *var) {
    return var->array && var->storage == WF_STORAGE_LOCAL && !var->degree && var->size > 0 &&
           var->size <= 64;
}

#endif
