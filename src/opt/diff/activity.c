// activity.c: finds what depends on the params, and which of that leads to a fill.
//
// A variable is active or useful as a whole. Comparisons and roundings end a dependence, since they
// are constant between their steps. The bits of a float do not: they are followed through integers,
// so that a number which is made from them can be refused.
#include "opt/diff/diff.h"

enum { MOST_INLINED = 1 << 20 };

bool wf_passes_on(const wf_inst *inst, int operand) {
    switch (inst->op) {
    case WF_OP_FLOOR:
    case WF_OP_CEIL:
    case WF_OP_TRUNC:
    case WF_OP_RINT: return false;
    case WF_OP_STORE: return operand == 0;
    case WF_OP_FILL: return operand == inst->arg_count - 1;
    case WF_OP_SELECT: return operand > 0;
    case WF_OP_CHAIN: return operand % 2;
    case WF_OP_CONVERT:
        if (wf_type_is_float(inst->args[0]->type)) return wf_type_is_float(inst->type);
        // falls through
    default: return (wf_ops[inst->op].flags & WF_PURE) && inst->type != WF_BOOL;
    }
}

typedef struct finder {
    wf_diff *d;
    bool into_calls, through_rules, changed;
} finder;

static void raise_flag(finder *f, bool *flag, bool condition) {
    f->changed |= condition && !*flag;
    *flag |= condition;
}

static bool *flag_of(const finder *f, const wf_var *var) {
    return &wf_note_of_var(f->d, var)->active;
}

static void follow_rule(finder *f, const wf_inst *call) {
    bool active = wf_note_of_function(f->d, call->callee)->reads_params;
    for (int i = 0; i < call->arg_count; i++) active |= wf_is_active(f->d, call->args[i]);
    for (int i = call->callee->result_count; i < call->callee->reference_count; i++)
        active |= *flag_of(f, call->references[i]);
    raise_flag(f, &wf_note_of(f->d, call)->active, active);
    for (int i = 0; i < call->callee->result_count; i++)
        raise_flag(f, flag_of(f, call->references[i]),
                   active && wf_type_is_float(call->references[i]->type));
}

static void follow_call(finder *f, const wf_inst *call) {
    const wf_function *callee = call->callee;
    for (int i = 0; i < callee->value_count; i++)
        raise_flag(f, flag_of(f, callee->values[i]), wf_is_active(f->d, call->args[i]));
    for (int i = 0; i < callee->reference_count; i++) {
        bool *given = flag_of(f, call->references[i]), *taken = flag_of(f, callee->references[i]);
        raise_flag(f, taken, *given);
        raise_flag(f, given, *taken);
    }
}

static void follow(void *context, wf_inst *inst) {
    finder *f = context;
    if (inst->callee && inst->callee->derivatives) {
        if (f->through_rules) follow_rule(f, inst);
    } else if (inst->callee && f->into_calls) {
        follow_call(f, inst);
    }
    bool active =
        inst->op == WF_OP_LOAD && (wf_is_varied(f->d, inst->var) || *flag_of(f, inst->var));
    for (int i = 0; i < inst->arg_count; i++)
        active |= wf_passes_on(inst, i) && wf_is_active(f->d, inst->args[i]);
    raise_flag(f, &wf_note_of(f->d, inst)->active, active);
    if (inst->op == WF_OP_STORE) raise_flag(f, flag_of(f, inst->var), active);
}

typedef struct chooser {
    wf_diff *d;
    bool *chosen;
    int64_t *sizes;
    int function;
} chooser;

static void choose(void *context, wf_inst *inst) {
    const chooser *c = context;
    bool is_inlined = inst->callee && c->chosen[inst->callee->id];
    bool writes = inst->op == WF_OP_STORE && wf_note_of_var(c->d, inst->var)->active;
    c->chosen[c->function] |= is_inlined || writes || wf_is_active(c->d, inst);
    int64_t *size = &c->sizes[c->function];
    *size += is_inlined ? c->sizes[inst->callee->id] : 1;
    if (*size > MOST_INLINED && c->chosen[c->function] && wf_is_users(inst->where))
        wf_cannot_derive(
            c->d, inst->where,
            "with each call spelt out, the code to differentiate has more than %d operations",
            MOST_INLINED);
}

bool *wf_find_active_functions(wf_diff *d, const wf_module *module) {
    int count;
    wf_function **functions = wf_reachable(&d->module->arena, module, module->event, &count);
    wf_forget_notes(d);
    finder f = {.d = d, .into_calls = true, .through_rules = true, .changed = true};
    while (f.changed) {
        f.changed = false;
        for (int i = count - 1; i >= 0; i--)
            if (!functions[i]->derivatives) wf_visit(&functions[i]->body, follow, &f);
    }
    chooser c = {.d = d,
                 .chosen = WF_NOTES(d->module, bool, module->function_count),
                 .sizes = WF_NOTES(d->module, int64_t, module->function_count)};
    for (int i = 0; i < count; i++) {
        c.function = functions[i]->id;
        if (!functions[i]->derivatives) wf_visit(&functions[i]->body, choose, &c);
    }
    return c.chosen;
}

void wf_find_activity(wf_diff *d, bool through_rules) {
    wf_block *body = &d->module->event->body;
    wf_forget_notes(d);
    wf_note_primal(d, body, NULL, NULL);
    finder f = {.d = d, .through_rules = through_rules, .changed = true};
    while (f.changed) {
        f.changed = false;
        wf_visit(body, follow, &f);
    }
}

// ---- Usefulness

typedef struct marker {
    wf_diff *d;
    bool carried;
} marker;

static void mark(marker *m, wf_inst *inst) {
    if (wf_is_useful(m->d, inst)) return;
    for (const wf_inst *at = inst; at && !wf_is_useful(m->d, at); at = wf_note_of(m->d, at)->parent)
        wf_note_of(m->d, at)->useful = true;
    wf_diff *d = m->d;
    if (d->marked_count == d->marked_room)
        WF_PUSH(&d->module->arena, d->marked, d->marked_room, inst);
    d->marked[d->marked_count++] = inst;
}

static void mark_stores(marker *m, const wf_var *var) {
    wf_var_note *note = wf_note_of_var(m->d, var);
    if (note->useful) return;
    note->useful = true;
    for (wf_inst *store = note->stores; store; store = wf_note_of(m->d, store)->next_store) {
        m->carried |= wf_note_of(m->d, store)->loops > wf_note_of(m->d, note->declare)->loops;
        mark(m, store);
    }
}

bool wf_mark_useful(wf_diff *d, wf_inst *root) {
    marker m = {.d = d};
    int next = d->marked_count;
    for (mark(&m, root); next < d->marked_count; next++) {
        const wf_inst *inst = d->marked[next];
        if (wf_yields_value(inst) && !wf_type_is_float(inst->type))
            wf_cannot_derive(
                d, inst->where,
                "this makes a number from the bits of one that depends on a param, which has "
                "no derivative; put it in a function, and declare derivative(FUNCTION, x)");
        if (inst->op == WF_OP_LOAD) mark_stores(&m, inst->var);
        for (int i = 0; i < inst->arg_count; i++)
            if (wf_passes_on(inst, i) && wf_is_active(d, inst->args[i])) mark(&m, inst->args[i]);
    }
    return m.carried;
}

void wf_begin_sweep(wf_diff *d) {
    d->sweep++;
    d->marked_count = 0;
}

bool wf_fills_gradient(wf_diff *d, const wf_inst *inst) {
    return inst->op == WF_OP_FILL && d->module->outputs[inst->index].derivative &&
           wf_is_active(d, inst);
}

static void mark_gradient(void *d, wf_inst *inst) {
    if (wf_fills_gradient(d, inst)) wf_mark_useful(d, inst);
}

void wf_mark_gradients(wf_diff *d) {
    wf_begin_sweep(d);
    wf_visit(&d->module->event->body, mark_gradient, d);
}

bool wf_is_logarithm(const wf_inst *chain, int operand) {
    const wf_inst *slope = chain->args[operand + 1];
    return chain->index == WF_CHAIN_STEEP && slope->op == WF_OP_DIV &&
           slope->args[0]->op == WF_OP_CONST && slope->args[1] == chain->args[operand];
}

// The slope of an exponential or a logarithm is infinite only where the value is.
bool wf_is_steep(const wf_inst *chain, int operand) {
    return chain->index == WF_CHAIN_STEEP && chain->args[operand + 1] != chain->args[0] &&
           !wf_is_logarithm(chain, operand);
}

void wf_find_steep(wf_diff *d) {
    wf_mark_gradients(d);
    int count = d->marked_count;
    wf_inst **useful = wf_arena_copy(&d->module->arena, d->marked, (size_t)count * sizeof *useful);
    wf_begin_sweep(d);
    for (wf_inst **chain = useful; chain < useful + count; chain++) {
        for (int i = 1; (*chain)->op == WF_OP_CHAIN && i < (*chain)->arg_count; i += 2)
            if (wf_is_steep(*chain, i) && wf_is_active(d, (*chain)->args[i]))
                wf_mark_useful(d, (*chain)->args[i]);
    }
    for (int i = 0; i < d->marked_count; i++) wf_note_of(d, d->marked[i])->steep = true;
}
