// diff.h: what the steps of differentiation share. differentiate.c has their order.
//
// A value is *active* if it depends on the params, and *useful* if it also leads to the fills in
// hand. The kernel's own code is *primal*. A *sweep* is code that follows it, backwards or
// forwards, and computes derivatives of the useful values. It may name any primal value or
// variable, in scope or not: scopes.c mends that afterwards.
//
// Before a sweep, whatever is not linear in each operand is wrapped in a CHAIN (y, x1, d1, x2, d2,
// ...). That has the value y, and the differential d1 dx1 + d2 dx2 + ...
#ifndef WF_OPT_DIFF_DIFF_H
#define WF_OPT_DIFF_DIFF_H

#include "fold/derivatives.h"
#include "opt/opt.h"

// A CHAIN's .index. The slope of a root or of a rule may be infinite where its value is not. A
// relative differential, dx / x, is of a moderate size where the slopes around it are not.
enum { WF_CHAIN_STEEP = 1, WF_CHAIN_QUOTIENT, WF_CHAIN_RELATIVE };

typedef struct wf_inst_note {
    wf_block *block; // NULL unless it is primal
    wf_inst *parent, *next_store;
    int loops;              // around it
    bool active, per_event; // the second is for fixed.c
    bool steep;             // it leads to a steep CHAIN, so its adjoint may be infinite
    bool has_logarithm;     // for singular.c
    // What it has been made to leave behind for the sweeps.
    wf_var *passed, *tape;
    struct wf_loop *loop;

    int sweep; // that the rest is about
    bool useful;
    wf_block *frame; // of a copy: where its sweep declares variables
    wf_var *adjoint;
    wf_inst *tangent;
    struct wf_graph_vertex *vertex;
    const wf_inst *addend; // the LOAD that it only adds to
} wf_inst_note;

typedef struct wf_var_note {
    wf_inst *declare, *stores;
    bool active, per_event, from_call;
    wf_var *stands_for; // in a copy of a loop: the variable whose derivative it shares
    int visit, place;   // for a walk that lists variables

    int sweep;
    bool useful;
    wf_block *frame;
    wf_var *derivative;
    struct wf_graph_vertex *vertex; // of what it holds
} wf_var_note;

typedef struct wf_function_note {
    bool known, has_effects, fills, reads_params, needs_event; // with its callees
    wf_function *quiet;
} wf_function_note;

// Notes by id, which are made when they are first asked for.
typedef struct wf_note_table {
    void **items;
    int room;
} wf_note_table;

typedef struct wf_diff {
    wf_optimiser o;
    wf_module *module;
    wf_arena *lasting; // the new module's
    jmp_buf failure;
    wf_status status;
    wf_error *err;

    int32_t *first_component; // by param; -1 for those that are held constant
    wf_axis components;
    int *hessian_of; // by output, for a gradient

    wf_note_table insts, vars, functions, inst_copies, var_copies;
    int sweep, visit;
    wf_block *frame;  // where the sweep in hand declares variables
    wf_inst **marked; // what is useful to it, without the statements around that
    int marked_count, marked_room;
    bool for_host; // the sweep is of fixed code, whose tapes are in no device's memory
    int64_t tape_room, graph_room;
} wf_diff;

// notes.c
_Noreturn void wf_cannot_derive(wf_diff *, wf_location, const char *format, ...) WF_PRINTF(3, 4);
void wf_reserve_notes(wf_diff *, wf_note_table *, int count);
wf_inst_note *wf_note_of(wf_diff *, const wf_inst *);
wf_var_note *wf_note_of_var(wf_diff *, const wf_var *);
wf_function_note *wf_note_of_function(wf_diff *, const wf_function *);
void wf_forget_notes(wf_diff *);
void wf_note_primal(wf_diff *, wf_block *, wf_inst *parent, wf_block *frame);
void wf_splice_after(wf_diff *, wf_inst *primal, wf_block *code);
void wf_splice_before(wf_diff *, const wf_inst *primal, wf_block *code);
bool wf_is_effect(const wf_inst *);   // more than a value, a variable, a call or control
bool wf_needs_event(const wf_inst *); // by itself, whatever its operands and its local variables

static inline bool wf_is_primal(wf_diff *d, const wf_inst *inst) {
    return wf_note_of(d, inst)->block;
}
static inline bool wf_is_active(wf_diff *d, const wf_inst *inst) {
    return wf_note_of(d, inst)->active;
}
static inline bool wf_is_useful(wf_diff *d, const wf_inst *inst) {
    return wf_note_of(d, inst)->useful;
}
static inline bool wf_is_varied(const wf_diff *d, const wf_var *var) {
    return var && var->storage == WF_STORAGE_PARAM && d->first_component[var->index] >= 0;
}

// activity.c
bool wf_passes_on(const wf_inst *, int operand); // whether its differential has that operand's
// Follows activity into calls, and returns by function whether it must be inlined.
bool *wf_find_active_functions(wf_diff *, const wf_module *);
void wf_find_activity(wf_diff *, bool through_rules); // in the event function, with new notes
void wf_begin_sweep(wf_diff *);                       // nothing is useful any more
bool wf_fills_gradient(wf_diff *, const wf_inst *);   // with an active value
void wf_mark_gradients(wf_diff *); // begins a sweep, for all the fills of gradients
bool wf_is_logarithm(const wf_inst *chain, int operand); // the slope is a constant over that
bool wf_is_steep(const wf_inst *chain, int operand);
void wf_find_steep(wf_diff *);
// Marks what leads to a value or a fill, for the sweep in hand. Returns whether a loop carries any.
bool wf_mark_useful(wf_diff *, wf_inst *);

// share.c. Returns whether it has removed any.
bool wf_share_calls(wf_diff *);

// puns.c
void wf_follow_puns(wf_diff *);

// linearise.c. The first returns, by function, the derivatives that it has made calls to.
bool *wf_linearise(wf_diff *);
wf_inst *wf_build_chain(wf_builder *, int kind, int count, wf_inst *const *operands);
wf_inst *wf_build_quotient(wf_builder *, wf_inst *x, wf_inst *divisor); // as a CHAIN
void wf_drop_chains(wf_diff *);

// singular.c: in the kernel's own code, or else in its gradient's.
void wf_mend_singularities(wf_diff *, bool is_source);

// linear.c: arithmetic on derivatives.
wf_inst *wf_build_real(wf_builder *, wf_type, double);
wf_inst *wf_build_sum(wf_builder *, wf_inst *x, wf_inst *y);
wf_inst *wf_build_product(wf_builder *, wf_inst *x, wf_inst *y, bool guarded);
bool wf_is_finite_const(const wf_inst *real);
bool wf_may_be_choice(const wf_inst *slope); // of a rule, such as fmax's: 0 for an unused operand
// A derivative where the condition has that truth, and otherwise 0.
wf_inst *wf_build_if_chosen(wf_builder *, wf_inst *condition, bool truth, wf_inst *x);
// A derivative, times that of an instruction with respect to one operand.
wf_inst *wf_times_partial(wf_builder *, wf_inst *derivative, const wf_inst *, int operand,
                          bool guarded);
wf_var *wf_new_derivative(wf_diff *, wf_block *frame, wf_type);
wf_var *wf_derivative_of(wf_diff *, const wf_var *);
wf_inst *wf_build_component(wf_diff *, wf_builder *, const wf_inst *load_of_param);
// Fuses products with sums, and among adjoints drops the guards that are needless.
void wf_tighten_linear(wf_diff *, bool adjoints);
void wf_finish_linear(wf_diff *); // spells the guards out, and drops the marks

// outputs.c
void wf_choose_components(wf_diff *, const char *const *params, int count);
// Adds the outputs, and beside each active fill a *seed*: a fill of the gradient's first component
// with the value to differentiate.
void wf_plant_seeds(wf_diff *, bool hessian);
// Fills a derivative in the cell of `like`, a fill of its output or of one of a lower order.
// `components` has one for each order.
void wf_build_derivative_fill(wf_builder *, int output, const wf_inst *like,
                              wf_inst *const *components, wf_inst *value);
int wf_count_coordinates(const wf_output *); // of those fills: the axes that the kernel declared

// exits.c
bool wf_may_leave(wf_diff *, const wf_inst *); // for a BLOCK or LOOP around it
wf_inst *wf_build_passed(wf_diff *, wf_builder *, wf_inst *statement); // whether the primal has
// A builder for code that is to run if the primal got past a statement. That may be NULL for none.
wf_builder wf_if_passed(wf_diff *, wf_builder *, wf_inst *statement);

// fixed.c. Returns whether it has added any sweep.
bool wf_sweep_fixed(wf_diff *);

// reverse.c and forward.c. The first follows a value, which is marked, with its sweep and a CHAIN.
wf_inst *wf_chain_to_params(wf_diff *, wf_inst *value);
void wf_sweep_gradients(wf_diff *);
void wf_sweep_hessians(wf_diff *);

// straight.c. The fills that it has differentiated are no longer active.
void wf_sweep_straight(wf_diff *);

// scopes.c
void wf_mend_scopes(wf_diff *);

#endif
