// replay.c: runs a loop's iterations again for a sweep, in the cheapest order that is right.
//
// Where a loop only adds to the useful variables that it carries, all iterations see the same
// adjoints. Those then go forwards too, and nothing need be kept of them.
#include "opt/diff/loop.h"

static int place_of(const wf_loop *loop, const wf_var *var) {
    for (int i = 0; i < loop->var_count; i++)
        if (loop->vars[i].var == var) return loop->vars[i].writes ? i : -1;
    return -1;
}

static bool only_adds(const wf_inst *inst, int operand) {
    return inst->op == WF_OP_ADD || (inst->op == WF_OP_SUB && operand == 0) ||
           (inst->op == WF_OP_FMA && operand == 2);
}

static bool stores_back(const wf_inst *store, const wf_inst *load) {
    return load && store->op == WF_OP_STORE && store->var == load->var &&
           (!load->arg_count || store->args[1] == load->args[0]);
}

static void check_sum(void *context, wf_inst *inst) {
    const wf_replay *r = context;
    wf_inst_note *note = wf_note_of(r->d, inst);
    if (!note->useful) return;
    int place = inst->var ? place_of(r->loop, inst->var) : -1;
    const wf_inst *addend = place >= 0 && inst->op == WF_OP_LOAD ? inst : NULL;
    for (int i = 0; i < inst->arg_count; i++) {
        const wf_inst *load = wf_note_of(r->d, inst->args[i])->addend;
        if (!load || !wf_passes_on(inst, i)) continue;
        if (!addend && (only_adds(inst, i) || stores_back(inst, load))) {
            addend = load;
        } else {
            r->sums[place_of(r->loop, load->var)] = false;
        }
    }
    if (place >= 0 && inst->op == WF_OP_STORE && !addend) r->sums[place] = false;
    note->addend = addend;
}

static void forget_addend(void *d, wf_inst *inst) { wf_note_of(d, inst)->addend = NULL; }

static bool is_carried(wf_diff *d, const wf_outer_var *outer) {
    return outer->writes && wf_note_of_var(d, outer->var)->useful;
}

// Returns whether all useful variables that the loop changes are sums.
static bool find_sums(wf_replay *r) {
    const wf_loop *loop = r->loop;
    for (int i = 0; i < loop->var_count; i++) r->sums[i] = is_carried(r->d, &loop->vars[i]);
    wf_visit(&loop->inst->body, check_sum, r);
    wf_visit(&loop->inst->body, forget_addend, r->d);
    for (int i = 0; i < loop->var_count; i++)
        if (is_carried(r->d, &loop->vars[i]) && !r->sums[i]) return false;
    return true;
}

static bool has_useful_effect(wf_diff *d, const wf_loop *loop, const wf_inst *inst) {
    if (!wf_is_useful(d, inst)) return false;
    if (inst->op == WF_OP_FILL || (inst->op == WF_OP_STORE && place_of(loop, inst->var) >= 0))
        return true;
    WF_EACH (inner, &inst->body)
        if (has_useful_effect(d, loop, inner)) return true;
    WF_EACH (inner, &inst->otherwise)
        if (has_useful_effect(d, loop, inner)) return true;
    return false;
}

// Whether the iteration that leaves the loop may have done something first.
static bool last_counts(wf_diff *d, const wf_loop *loop) {
    bool acted = false;
    WF_EACH (inst, &loop->inst->body) {
        acted |= has_useful_effect(d, loop, inst);
        if (acted && wf_may_leave(d, inst)) return true;
    }
    return false;
}

static wf_inst *build_count(const wf_replay *r, wf_builder *b) {
    if (r->loop->exact) return wf_build_int(b, r->loop->trips + r->partial);
    wf_inst *begun = wf_build_load(b, r->loop->begun, NULL);
    return wf_build_with(b, WF_OP_SUB, begun, !r->partial);
}

static void build_states(const wf_replay *r, wf_builder *b) {
    for (int i = 0; i < r->loop->var_count; i++) {
        const wf_outer_var *outer = &r->loop->vars[i];
        wf_var *var = outer->var;
        if (!outer->writes || outer->step || outer->tape) continue;
        if (!var->array) {
            r->states[i] = wf_build_local(b, var->name, var->type);
            wf_build_store(b, r->states[i], outer->start, NULL);
        } else if (outer->read_deep || !r->loop->taped) {
            r->states[i] = wf_build_array_like(r->d, b, var, 1);
            wf_build_copying(b, r->states[i], NULL, outer->snapshot, NULL,
                             wf_build_size(r->d, b, var));
        }
    }
}

static wf_inst *build_value_at(const wf_outer_var *outer, wf_var *state, wf_builder *b,
                               wf_inst *index) {
    if (state) return wf_build_load(b, state, NULL);
    if (outer->tape) return wf_build_load(b, outer->tape, index);
    if (!outer->step) return outer->start;
    const wf_inst *next = outer->step->args[0];
    wf_inst *steps = wf_build_with(b, WF_OP_MUL, index, next->args[1]->bits);
    return wf_build_binary(b, next->op, outer->start, steps);
}

// An array that is read from tapes alone needs a stand-in only for its derivative's sake.
static wf_var *build_stand_in(const wf_replay *r, wf_builder *b, int place, wf_inst *index) {
    const wf_outer_var *outer = &r->loop->vars[place];
    wf_var *var = outer->var, *stand_in = r->states[place];
    if (!var->array) {
        stand_in = wf_build_local(b, var->name, var->type);
        wf_build_store(b, stand_in, build_value_at(outer, r->states[place], b, index), NULL);
    } else if (!stand_in) {
        stand_in = outer->writes ? wf_build_array_like(r->d, b, var, 1) : outer->snapshot;
    }
    wf_var_note *note = wf_note_of_var(r->d, stand_in);
    note->useful = wf_note_of_var(r->d, var)->useful;
    if (stand_in != var) note->stands_for = var;
    return stand_in;
}

static void drop_fill(void *context, wf_inst *inst) {
    (void)context;
    if (inst->op != WF_OP_FILL) return;
    inst->op = WF_OP_BLOCK;
    inst->arg_count = inst->index = 0;
}

// A sum's adjoint comes out of an iteration as it went in. With a copy, the optimiser sees that.
static void share_adjoints(const wf_replay *r, wf_builder *b, wf_var *const *stand_ins) {
    for (int i = 0; i < r->loop->var_count; i++) {
        const wf_var *var = r->loop->vars[i].var;
        if (!r->sums[i] || var->array) continue;
        wf_var *copy = wf_new_derivative(r->d, b->block, var->type);
        wf_build_store(b, copy, wf_build_load(b, wf_derivative_of(r->d, var), NULL), NULL);
        wf_note_of_var(r->d, stand_ins[i])->derivative = copy;
    }
}

void wf_build_iteration(const wf_replay *r, wf_builder *b, wf_inst *index, bool sweeps,
                        bool advances) {
    const wf_loop *loop = r->loop;
    wf_var **stand_ins = WF_NOTES(b->module, wf_var *, loop->var_count);
    for (int i = 0; i < loop->var_count; i++) stand_ins[i] = build_stand_in(r, b, i, index);
    wf_inst *copy = wf_copy_body(r->d, b, loop, stand_ins, index, sweeps && r->partial);
    for (int i = 0; advances && i < loop->var_count; i++)
        if (r->states[i] && !r->states[i]->array)
            wf_build_store(b, r->states[i], wf_build_load(b, stand_ins[i], NULL), NULL);
    if (sweeps) {
        wf_block code = {0};
        wf_builder after = wf_inside(b, &code);
        wf_note_primal(r->d, &copy->body, copy, b->block);
        share_adjoints(r, b, stand_ins);
        r->sweep(r->context, &after, &copy->body);
        wf_block_splice(b->block, &code);
    }
    wf_visit(&copy->body, drop_fill, NULL);
}

static bool carries_any(wf_diff *d, const wf_loop *loop) {
    for (int i = 0; i < loop->var_count; i++)
        if (is_carried(d, &loop->vars[i])) return true;
    return false;
}

void wf_replay_loop(wf_diff *d, wf_builder *b, wf_inst *inst, bool backwards, bool so_far,
                    wf_sweeper *sweep, void *context) {
    wf_loop *loop = wf_record_loop(d, inst);
    if (so_far && !carries_any(d, loop)) return;
    wf_replay r = {.d = d,
                   .loop = loop,
                   .partial = !so_far && last_counts(d, loop),
                   .states = WF_NOTES(d->module, wf_var *, loop->var_count),
                   .sums = WF_NOTES(d->module, bool, loop->var_count),
                   .sweep = sweep,
                   .context = context};
    b->where = inst->where;
    r.count = so_far ? loop->index : build_count(&r, b);
    build_states(&r, b);
    if (backwards && !find_sums(&r)) {
        wf_reverse_from_checkpoints(&r, b);
        return;
    }
    wf_index_loop each = wf_begin_loop(b, r.count);
    wf_build_iteration(&r, &each.body, each.index, true, true);
    wf_end_loop(&each);
}
