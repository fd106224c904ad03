// graph.c: multiplies slopes along all paths, by eliminating the cheapest vertices first.
//
// That is Markowitz's rule. In a likelihood it leaves for last the few values through which all
// params act, such as a density. Those become outer products, which take loops and not code.
#include "opt/diff/graph.h"

#include "base/bits.h"

enum { LEAST_OUTER_PRODUCT = 100 }; // entries

wf_graph_vertex *wf_add_vertex(wf_graph *g, wf_inst *component) {
    wf_graph_vertex *vertex = WF_NOTES(g->d->module, wf_graph_vertex, 1);
    vertex->component = component;
    WF_PUSH(&g->d->module->arena, g->vertices, g->vertex_count, vertex);
    return vertex;
}

static void append(const wf_graph *g, wf_edges *edges, wf_edge *edge) {
    if (edges->count == edges->room) WF_PUSH(&g->d->module->arena, edges->items, edges->room, edge);
    edges->items[edges->count++] = edge;
    edges->live++;
}

static void drop_dead(wf_edges *edges) {
    int kept = 0;
    for (int i = 0; i < edges->count; i++)
        if (!edges->items[i]->from->eliminated && !edges->items[i]->to->eliminated)
            edges->items[kept++] = edges->items[i];
    edges->count = kept;
}

// Any edge that there is between the two must have been found.
static void join(wf_graph *g, wf_graph_vertex *from, wf_graph_vertex *to, wf_slope slope) {
    if (to->found && to->found->from == from) {
        wf_slope *sum = &to->found->slope;
        *sum = (wf_slope){wf_build_sum(g->b, sum->value, slope.value), sum->gated && slope.gated,
                          sum->steep || slope.steep};
        return;
    }
    wf_edge *edge = to->found = WF_NOTES(g->d->module, wf_edge, 1);
    *edge = (wf_edge){from, to, slope};
    append(g, &from->out, edge);
    append(g, &to->in, edge);
}

void wf_add_edge(wf_graph *g, wf_graph_vertex *from, wf_graph_vertex *to, wf_slope slope) {
    if (!from) return;
    for (int i = 0; i < to->in.count; i++)
        if (to->in.items[i]->from == from) to->found = to->in.items[i];
    join(g, from, to, slope);
}

// ---- Products

static bool is_number(const wf_inst *x, double number) {
    return wf_is_const(x, wf_bits_of_double(number));
}

// NULL unless `factor` is 1 or -1, or a choice between 1 and 0.
static wf_inst *times_unit(wf_builder *b, wf_inst *x, const wf_inst *factor) {
    if (is_number(factor, 1)) return x;
    if (is_number(factor, -1)) return wf_build_unary(b, WF_OP_NEG, x);
    for (int truth = 0; factor->op == WF_OP_SELECT && truth < 2; truth++)
        if (is_number(factor->args[2 - truth], 1) && is_number(factor->args[1 + truth], 0))
            return wf_build_if_chosen(b, factor->args[0], truth, x);
    return NULL;
}

static wf_inst *unless_zero(wf_builder *b, wf_inst *x, wf_inst *other) {
    if (wf_is_finite_const(x) || wf_is_finite_const(other)) return x;
    return wf_build_if_chosen(b, wf_build_with(b, WF_OP_EQ, other, 0), false, x);
}

wf_slope wf_chain_slopes(wf_builder *b, wf_slope first, wf_slope second) {
    wf_inst *x = first.value, *y = second.value, *product = times_unit(b, x, y);
    if (!product && second.gated) x = unless_zero(b, x, y);
    if (!product) product = times_unit(b, y, x);
    if (!product && second.steep) y = unless_zero(b, y, first.value);
    return (wf_slope){product ? product : wf_build_product(b, x, y, false),
                      first.gated || second.gated, first.steep || second.steep};
}

// ---- Elimination

static int64_t cost_of(const wf_graph_vertex *v) { return (int64_t)v->in.live * v->out.live; }

static wf_outer_product outer_product_of(const wf_graph *g, const wf_graph_vertex *v) {
    wf_arena *arena = &g->d->module->arena;
    wf_outer_product p = {0};
    for (wf_edge **edge = v->in.items; edge < v->in.items + v->in.count; edge++)
        if (wf_is_known((*edge)->from)) WF_PUSH(arena, p.columns, p.column_count, *edge);
    for (wf_edge **edge = v->out.items; edge < v->out.items + v->out.count; edge++)
        if (wf_is_known((*edge)->to)) WF_PUSH(arena, p.rows, p.row_count, *edge);
    return p;
}

static bool takes_outer_product(wf_graph *g, const wf_graph_vertex *v) {
    if (cost_of(v) < LEAST_OUTER_PRODUCT) return false;
    wf_outer_product p = outer_product_of(g, v);
    if ((int64_t)p.row_count * p.column_count < LEAST_OUTER_PRODUCT) return false;
    WF_PUSH(&g->d->module->arena, g->products, g->product_count, p);
    g->d->graph_room -= p.row_count + p.column_count;
    return true;
}

static void bypass(wf_graph *g, const wf_edge *in, bool has_outer_product) {
    wf_graph_vertex *from = in->from;
    drop_dead(&from->out);
    for (int i = 0; i < from->out.count; i++) from->out.items[i]->to->found = from->out.items[i];
    for (int i = 0; i < in->to->out.count; i++) {
        const wf_edge *out = in->to->out.items[i];
        if (wf_is_known(from) && wf_is_known(out->to) &&
            (has_outer_product || from->component->bits > out->to->component->bits))
            continue;
        g->d->graph_room -= !is_number(in->slope.value, 1) && !is_number(out->slope.value, 1);
        join(g, from, out->to, wf_chain_slopes(g->b, in->slope, out->slope));
    }
}

static void eliminate(wf_graph *g, wf_graph_vertex *v) {
    drop_dead(&v->in);
    drop_dead(&v->out);
    bool has_outer_product = takes_outer_product(g, v);
    for (int i = 0; i < v->in.count; i++) bypass(g, v->in.items[i], has_outer_product);
    for (int i = 0; i < v->in.count; i++) v->in.items[i]->from->out.live--;
    for (int i = 0; i < v->out.count; i++) v->out.items[i]->to->in.live--;
    v->eliminated = true;
}

static int64_t rank_of(const wf_graph_vertex *v) {
    return cost_of(v) + (v->waits ? INT64_MAX / 2 : 0);
}

// Each round takes all that cost little more than the cheapest.
bool wf_eliminate(wf_graph *g) {
    for (;;) {
        int64_t least = INT64_MAX;
        for (wf_graph_vertex **v = g->vertices; v < g->vertices + g->vertex_count; v++)
            if (!(*v)->component && !(*v)->eliminated && rank_of(*v) < least) least = rank_of(*v);
        if (least == INT64_MAX) break;
        for (wf_graph_vertex **v = g->vertices; v < g->vertices + g->vertex_count; v++) {
            if ((*v)->component || (*v)->eliminated || rank_of(*v) > least + least / 8) continue;
            eliminate(g, *v);
            if (g->d->graph_room < 0) return false;
        }
    }
    for (int i = 0; i < g->vertex_count; i++) drop_dead(&g->vertices[i]->in);
    return true;
}
