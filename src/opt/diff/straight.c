// straight.c: gets the Hessian of straight code from the graph of its differentials.
//
// A *site* is a run of fills of one gradient in one cell. The code before it is straight if no loop
// carries anything useful to it, and no array does. Branches are choices between slopes. What this
// declines is left to forward.c.
#include "opt/diff/graph.h"

enum { GRAPH_ROOM = 1 << 15 }; // products of slopes, in all

typedef struct site {
    wf_inst **fills;
    int count;
} site;

typedef struct tracer {
    wf_graph graph;
    wf_graph_vertex **columns, **rows; // by component
} tracer;

static wf_graph_vertex *vertex_of_component(tracer *t, wf_graph_vertex **known,
                                            wf_inst *component) {
    if (component->op != WF_OP_CONST || component->bits >= (wf_scalar)t->graph.d->components.bins)
        return wf_add_vertex(&t->graph, component);
    if (!known[component->bits]) known[component->bits] = wf_add_vertex(&t->graph, component);
    return known[component->bits];
}

static wf_slope build_gate(wf_builder *b, wf_inst *condition, bool truth) {
    return (wf_slope){wf_build_if_chosen(b, condition, truth, wf_build_double(b, 1)),
                      .gated = true};
}

// Where a guard holds, the second factor may be anything.
static wf_inst *build_tame_factor(wf_builder *b, const wf_inst *product) {
    wf_inst *factor = product->args[1], *nothing = wf_build_binary(b, WF_OP_SUB, factor, factor);
    wf_inst *counts = wf_build_binary(b, WF_OP_OR, wf_build_with(b, WF_OP_NE, product->args[0], 0),
                                      wf_build_with(b, WF_OP_EQ, nothing, 0));
    return wf_build_if_chosen(b, counts, true, factor);
}

static wf_slope build_slope(wf_builder *b, const wf_inst *inst, int operand) {
    wf_inst *const *args = inst->args;
    wf_slope slope = {0};
    if (inst->op == WF_OP_SELECT || inst->op == WF_OP_LESSER || inst->op == WF_OP_GREATER) {
        slope.value = wf_times_partial(b, wf_build_double(b, 1), inst, operand, false);
        slope.gated = true;
    } else if (inst->op == WF_OP_CHAIN) {
        slope.value = args[operand + 1];
        slope.steep = wf_is_steep(inst, operand);
        slope.gated = wf_may_be_choice(slope.value);
    } else if ((inst->op == WF_OP_MUL || inst->op == WF_OP_FMA) && operand < 2) {
        bool guarded = inst->index == WF_LINEAR_GUARDED;
        slope.value = guarded && !operand ? build_tame_factor(b, inst) : args[!operand];
        slope.gated = guarded && operand;
    } else {
        bool negates = inst->op == WF_OP_NEG || (inst->op == WF_OP_SUB && operand);
        slope.value = wf_build_double(b, negates ? -1 : 1);
    }
    slope.value = wf_build_convert(b, WF_F64, slope.value);
    return slope;
}

static wf_graph_vertex *trace_value(tracer *t, const wf_inst *inst) {
    wf_graph *g = &t->graph;
    if (wf_is_varied(g->d, inst->var))
        return vertex_of_component(t, t->columns, wf_build_component(g->d, g->b, inst));
    if (inst->op == WF_OP_LOAD) return wf_note_of_var(g->d, inst->var)->vertex;
    wf_graph_vertex *vertex = wf_add_vertex(g, NULL);
    vertex->waits = inst->op == WF_OP_CHAIN && inst->index == WF_CHAIN_RELATIVE;
    for (int i = 0; i < inst->arg_count; i++) {
        wf_graph_vertex *operand = wf_note_of(g->d, inst->args[i])->vertex;
        if (operand && wf_passes_on(inst, i))
            wf_add_edge(g, operand, vertex, build_slope(g->b, inst, i));
    }
    return vertex;
}

// The store has run if the primal got past `witness`; or for sure, if that is NULL.
static void trace_store(tracer *t, const wf_inst *store, wf_inst *witness) {
    wf_graph *g = &t->graph;
    wf_var_note *var = wf_note_of_var(g->d, store->var);
    wf_graph_vertex *old = var->vertex, *stored = wf_note_of(g->d, store->args[0])->vertex;
    var->vertex = stored;
    if (!witness || wf_note_of(g->d, var->declare)->block == wf_note_of(g->d, store)->block) return;
    wf_inst *ran = wf_build_passed(g->d, g->b, witness);
    var->vertex = wf_add_vertex(g, NULL);
    wf_add_edge(g, stored, var->vertex, build_gate(g->b, ran, true));
    wf_add_edge(g, old, var->vertex, build_gate(g->b, ran, false));
}

// Up to `end`, which the primal has reached, or with NULL all that it may have run.
static void trace_statements(tracer *t, const wf_block *block, const wf_inst *end) {
    wf_diff *d = t->graph.d;
    wf_inst *witness = NULL;
    for (wf_inst *inst = block->first; inst != end; inst = inst->next) {
        if (!wf_is_primal(d, inst)) continue;
        if (!end && (!witness || wf_may_leave(d, inst))) witness = inst;
        if (!wf_is_useful(d, inst)) continue;
        if (inst->op == WF_OP_STORE) trace_store(t, inst, witness);
        if (wf_yields_value(inst)) wf_note_of(d, inst)->vertex = trace_value(t, inst);
        trace_statements(t, &inst->body, NULL);
        trace_statements(t, &inst->otherwise, NULL);
    }
}

static void trace_up_to(tracer *t, const wf_inst *inst) {
    const wf_inst_note *note = wf_note_of(t->graph.d, inst);
    if (note->parent) trace_up_to(t, note->parent);
    trace_statements(t, note->block, inst);
}

static bool is_straight(wf_diff *d, const site *s) {
    wf_begin_sweep(d);
    for (int i = 0; i < s->count; i++)
        if (wf_mark_useful(d, s->fills[i])) return false;
    for (int i = 0; i < d->marked_count; i++) {
        const wf_var *var = d->marked[i]->var;
        if (var && var->array && !wf_is_varied(d, var)) return false;
    }
    return true;
}

static void sweep_site(wf_diff *d, const site *s) {
    if (d->graph_room < 0 || !is_straight(d, s)) return;
    wf_inst *last = s->fills[s->count - 1];
    wf_block code = {0};
    wf_builder b = {d->module, &code, last->where};
    tracer t = {.graph = {.d = d, .b = &b},
                .columns = WF_NOTES(d->module, wf_graph_vertex *, d->components.bins),
                .rows = WF_NOTES(d->module, wf_graph_vertex *, d->components.bins)};
    trace_up_to(&t, last);
    int coordinates = wf_count_coordinates(&d->module->outputs[last->index]);
    for (wf_inst **fill = s->fills; fill < s->fills + s->count; fill++)
        wf_add_edge(&t.graph, wf_note_of(d, (*fill)->args[(*fill)->arg_count - 1])->vertex,
                    vertex_of_component(&t, t.rows, (*fill)->args[coordinates]),
                    (wf_slope){.value = wf_build_double(&b, 1)});
    if (!wf_eliminate(&t.graph)) return;
    wf_fill_entries(&t.graph, last);
    wf_splice_after(d, last, &code);
    for (int i = 0; i < s->count; i++) wf_note_of(d, s->fills[i])->active = false;
}

static bool share_cell(const wf_diff *d, const wf_inst *a, const wf_inst *b) {
    if (a->index != b->index) return false;
    for (int i = 0; i < wf_count_coordinates(&d->module->outputs[a->index]); i++)
        if (a->args[i] != b->args[i]) return false;
    return true;
}

static void sweep_sites(wf_diff *d, const wf_block *block) {
    site s = {0};
    WF_EACH (inst, block) {
        if (!wf_is_primal(d, inst)) continue;
        bool fills = wf_fills_gradient(d, inst);
        if (s.count && (fills ? !share_cell(d, *s.fills, inst) : wf_may_leave(d, inst))) {
            sweep_site(d, &s);
            s = (site){0};
        }
        if (fills) WF_PUSH(&d->module->arena, s.fills, s.count, inst);
        sweep_sites(d, &inst->body);
        sweep_sites(d, &inst->otherwise);
    }
    if (s.count) sweep_site(d, &s);
}

void wf_sweep_straight(wf_diff *d) {
    d->graph_room = GRAPH_ROOM;
    sweep_sites(d, &d->module->event->body);
}
