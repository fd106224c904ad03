// fixed.c: differentiates what depends only on params once for each set, and not in each event.
//
// Where such a *fixed* value enters an event's arithmetic, it gets a sweep of its own, and becomes
// a CHAIN from the params. That sweep is fixed too, so lower/hoist.c moves it to the host. An event
// then pays one product for each component that the value depends on, so this is done only where
// that is less than the value's share of the code behind it.
#include "opt/diff/diff.h"

enum { LIKELY_TRIPS = 64, MOST_WORK = 1 << 23 };

// ---- What is fixed: a guess at what will be hoisted, on which only speed depends.

typedef struct finder {
    wf_diff *d;
    bool changed;
} finder;

static void raise_flag(finder *f, bool *flag, bool condition) {
    f->changed |= condition && !*flag;
    *flag |= condition;
}

static bool touch(finder *f, const wf_inst *inst, const wf_var *var, bool writes) {
    if (var->storage != WF_STORAGE_LOCAL) return false;
    wf_var_note *note = wf_note_of_var(f->d, var);
    const wf_block *home = wf_note_of(f->d, note->declare)->block;
    while (writes && wf_note_of(f->d, inst)->block != home) inst = wf_note_of(f->d, inst)->parent;
    raise_flag(f, &note->per_event, var->degree || wf_note_of(f->d, inst)->per_event);
    return note->per_event;
}

// The host runs only loops with a bound.
static bool looks_counted(const wf_inst *loop) {
    const wf_inst *test = loop->body.first;
    while (test && !(wf_ops[test->op].flags & WF_CONTROL)) test = test->next;
    if (!test || test->op != WF_OP_IF) return false;
    const wf_inst *holds = test->args[0];
    return (holds->op == WF_OP_LT || holds->op == WF_OP_LE) &&
           wf_type_is_integer(holds->args[0]->type) &&
           (holds->args[0]->op == WF_OP_CONST || holds->args[1]->op == WF_OP_CONST);
}

static bool find_per_event(finder *f, const wf_block *block) {
    bool any = false;
    WF_EACH (inst, block) {
        bool found = wf_needs_event(inst) || (inst->op == WF_OP_LOOP && !looks_counted(inst));
        for (int i = 0; i < inst->arg_count; i++)
            found |= wf_note_of(f->d, inst->args[i])->per_event;
        if (inst->target) found |= wf_note_of(f->d, inst->target)->per_event;
        if (inst->var) found |= touch(f, inst, inst->var, inst->op == WF_OP_STORE);
        if (inst->callee) found |= wf_note_of_function(f->d, inst->callee)->needs_event;
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            found |= touch(f, inst, inst->references[i], true);
        found |= find_per_event(f, &inst->body);
        found |= find_per_event(f, &inst->otherwise);
        raise_flag(f, &wf_note_of(f->d, inst)->per_event, found);
        any |= found;
    }
    return any;
}

// ---- Choosing

typedef struct planner {
    wf_diff *d;
    wf_inst **users, **values; // of the event, and the fixed ones that they use
    int user_count, value_count;
    int *shares;      // by instruction: how many of those values it leads to
    wf_inst **chains; // by value
    int *seen;        // by component: the sweep that has last counted it
} planner;

static bool is_fixed_operand(wf_diff *d, const wf_inst *user, int operand) {
    const wf_inst_note *note = wf_note_of(d, user->args[operand]);
    return wf_passes_on(user, operand) && note->active && !note->per_event;
}

static void list_values(planner *p) {
    wf_diff *d = p->d;
    for (int i = 0; i < d->marked_count; i++) {
        wf_inst *user = d->marked[i];
        bool uses = false;
        for (int k = 0; wf_note_of(d, user)->per_event && k < user->arg_count; k++) {
            wf_inst *value = user->args[k];
            if (!is_fixed_operand(d, user, k)) continue;
            uses = true;
            if (!p->chains[value->id]) WF_PUSH(&d->module->arena, p->values, p->value_count, value);
            p->chains[value->id] = value;
        }
        if (uses) WF_PUSH(&d->module->arena, p->users, p->user_count, user);
    }
}

static void mark_behind(wf_diff *d, wf_inst *value) {
    wf_begin_sweep(d);
    wf_mark_useful(d, value);
}

static int count_new_components(const planner *p, const wf_inst *load) {
    const wf_diff *d = p->d;
    int32_t first = d->first_component[load->var->index], count = 0;
    int32_t width = wf_shape_width(&d->module->params[load->var->index].shape);
    const wf_inst *index = load->arg_count ? load->args[0] : NULL;
    if (index && index->op == WF_OP_CONST && index->bits < (wf_scalar)width) {
        first += (int32_t)index->bits;
        width = 1;
    }
    for (int32_t i = first; i < first + width; i++) {
        count += p->seen[i] != d->sweep;
        p->seen[i] = d->sweep;
    }
    return count;
}

static bool pays(const planner *p, wf_inst *value) {
    wf_diff *d = p->d;
    mark_behind(d, value);
    double share = 0, components = 0;
    int loops = wf_note_of(d, value)->loops;
    for (int i = 0; i < d->marked_count; i++) {
        const wf_inst *inst = d->marked[i];
        if (wf_is_varied(d, inst->var)) components += count_new_components(p, inst);
        double cost = wf_note_of(d, inst)->loops > loops ? LIKELY_TRIPS : 1;
        for (int k = 0; inst->op != WF_OP_STORE && k < inst->arg_count; k++)
            if (wf_passes_on(inst, k) && wf_is_active(d, inst->args[k]))
                share += cost / p->shares[inst->id];
        if (cost > 1 && inst->op == WF_OP_STORE) share += cost * LIKELY_TRIPS;
    }
    return components < share;
}

bool wf_sweep_fixed(wf_diff *d) {
    wf_module *module = d->module;
    for (finder f = {d, true}; f.changed;) {
        f.changed = false;
        find_per_event(&f, &module->event->body);
    }
    planner p = {.d = d,
                 .shares = WF_NOTES(module, int, module->inst_count),
                 .chains = WF_NOTES(module, wf_inst *, module->inst_count),
                 .seen = WF_NOTES(module, int, d->components.bins)};
    wf_mark_gradients(d);
    list_values(&p);
    int64_t work = 0;
    for (int i = 0; i < p.value_count; i++) {
        mark_behind(d, p.values[i]);
        for (int k = 0; k < d->marked_count; k++) p.shares[d->marked[k]->id]++;
        if ((work += d->marked_count) > MOST_WORK) return false;
    }
    bool any = false;
    for (int i = 0; i < p.value_count; i++) {
        if (!pays(&p, p.values[i])) continue;
        p.chains[p.values[i]->id] = wf_chain_to_params(d, p.values[i]);
        any = true;
    }
    for (wf_inst **user = p.users; user < p.users + p.user_count; user++)
        for (int k = 0; k < (*user)->arg_count; k++)
            if (is_fixed_operand(d, *user, k)) (*user)->args[k] = p.chains[(*user)->args[k]->id];
    return any;
}
