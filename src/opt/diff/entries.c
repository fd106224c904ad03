// entries.c: fills a Hessian from what is left of a graph.
//
// Slopes go into arrays, and loops over constant tables fill the entries. So the code grows with
// the number of params, and not with its square.
#include <stdlib.h>

#include "opt/diff/graph.h"

typedef struct filler {
    wf_diff *d;
    wf_builder *b;
    const wf_inst *like;
} filler;

static void build_fill(const filler *f, wf_builder *b, wf_inst *row, wf_inst *column, wf_inst *x) {
    wf_build_derivative_fill(b, f->d->hessian_of[f->like->index], f->like,
                             (wf_inst *[]){row, column}, x);
}

static wf_var *new_table(wf_diff *d, int32_t size, wf_scalar **values) {
    wf_var *table = wf_new_var(d->module, "entries", WF_STORAGE_CONSTANT, WF_I32);
    table->array = true;
    table->size = size;
    table->values = *values = WF_NEW(d->lasting, wf_scalar, (size_t)size);
    return table;
}

static wf_var *build_slopes(wf_builder *b, int32_t size) {
    wf_var *array = wf_new_var(b->module, "slopes", WF_STORAGE_LOCAL, WF_F64);
    array->array = array->is_tape = true;
    array->size = size;
    return wf_build_declare(b, array, NULL)->var;
}

// ---- Single entries

static void fill_singles(const filler *f, const wf_graph *g) {
    wf_builder *b = f->b;
    const wf_edge **known = NULL;
    int count = 0;
    for (wf_graph_vertex **v = g->vertices; v < g->vertices + g->vertex_count; v++) {
        for (int i = 0; (*v)->component && i < (*v)->in.count; i++) {
            const wf_edge *edge = (*v)->in.items[i];
            wf_inst *row = edge->to->component, *column = edge->from->component;
            if (!wf_is_known(edge->from) || !wf_is_known(edge->to)) {
                wf_inst *lower = wf_build_if(b, wf_build_binary(b, WF_OP_LE, column, row));
                wf_builder in = wf_inside(b, &lower->body);
                build_fill(f, &in, row, column, edge->slope.value);
            } else if (column->bits <= row->bits) {
                WF_PUSH(&b->module->arena, known, count, edge);
            }
        }
    }
    if (!count) return;
    wf_scalar *rows, *columns;
    wf_var *row_table = new_table(f->d, count, &rows);
    wf_var *column_table = new_table(f->d, count, &columns), *slopes = build_slopes(b, count);
    for (int i = 0; i < count; i++) {
        rows[i] = known[i]->to->component->bits;
        columns[i] = known[i]->from->component->bits;
        wf_build_store(b, slopes, known[i]->slope.value, wf_build_int(b, i));
    }
    wf_index_loop each = wf_begin_loop(b, wf_build_int(b, count));
    wf_inst *row = wf_build_load(&each.body, row_table, each.index);
    wf_inst *column = wf_build_load(&each.body, column_table, each.index);
    build_fill(f, &each.body, row, column, wf_build_load(&each.body, slopes, each.index));
    wf_end_loop(&each);
}

// ---- Outer products. Those that overlap share a loop, and so their fills.

typedef struct side {
    const wf_graph_vertex **ends; // the rows or the columns
    int count;
} side;

typedef struct group {
    side rows, columns;
    const wf_outer_product **products;
    int count;
} group;

static const wf_graph_vertex *end_of(const wf_edge *edge) {
    return edge->to->component ? edge->to : edge->from;
}

static int place_of(const side *s, const wf_edge *edge) {
    int place = 0;
    while (place < s->count && s->ends[place] != end_of(edge)) place++;
    return place;
}

static int64_t count_with(const side *s, wf_edge *const *edges, int count) {
    int64_t all = s->count;
    for (int i = 0; i < count; i++) all += place_of(s, edges[i]) == s->count;
    return all;
}

static bool suits(const group *g, const wf_outer_product *p) {
    return count_with(&g->rows, p->rows, p->row_count) *
               count_with(&g->columns, p->columns, p->column_count) <
           (int64_t)g->rows.count * g->columns.count + (int64_t)p->row_count * p->column_count;
}

static int by_component(const void *first, const void *second) {
    const wf_graph_vertex *const *a = first, *const *b = second;
    return (int)(*a)->component->bits - (int)(*b)->component->bits;
}

static void widen(wf_arena *arena, side *s, wf_edge *const *edges, int count) {
    for (int i = 0; i < count; i++)
        if (place_of(s, edges[i]) == s->count) WF_PUSH(arena, s->ends, s->count, end_of(edges[i]));
    if (s->count) qsort(s->ends, (size_t)s->count, sizeof *s->ends, by_component);
}

// One factor of an outer product, and what any of its slopes may be. One that it lacks is 0,
// whatever that meets.
typedef struct factor {
    wf_var *array;
    wf_slope kind;
} factor;

static factor build_factor(wf_builder *b, const side *s, wf_edge *const *edges, int count) {
    factor f = {.array = build_slopes(b, s->count), .kind.gated = count < s->count};
    f.array->is_tape = count == s->count;
    for (int i = 0; i < count; i++) {
        wf_build_store(b, f.array, edges[i]->slope.value, wf_build_int(b, place_of(s, edges[i])));
        f.kind.gated |= edges[i]->slope.gated;
        f.kind.steep |= edges[i]->slope.steep;
    }
    return f;
}

static wf_slope slope_at(wf_builder *b, factor f, wf_inst *place) {
    f.kind.value = wf_build_load(b, f.array, place);
    return f.kind;
}

static wf_var *table_of(wf_diff *d, const side *s) {
    wf_scalar *components;
    wf_var *table = new_table(d, s->count, &components);
    for (int i = 0; i < s->count; i++) components[i] = s->ends[i]->component->bits;
    return table;
}

// By row, how many columns lie in the lower triangle; then -1. The loop over rows ends there, so
// that it is not unrolled.
static wf_var *table_of_widths(wf_diff *d, const group *g) {
    wf_scalar *widths;
    wf_var *table = new_table(d, g->rows.count + 1, &widths);
    for (int r = 0; r < g->rows.count; r++)
        for (int c = 0; c < g->columns.count; c++)
            widths[r] += g->columns.ends[c]->component->bits <= g->rows.ends[r]->component->bits;
    widths[g->rows.count] = wf_scalar_wrap(WF_I32, UINT64_MAX);
    return table;
}

static void fill_group(const filler *f, const group *g) {
    wf_builder *b = f->b;
    struct term {
        factor columns, rows;
        wf_slope of_row;
    } *terms = WF_NOTES(b->module, struct term, g->count);
    for (int k = 0; k < g->count; k++) {
        const wf_outer_product *p = g->products[k];
        terms[k].columns = build_factor(b, &g->columns, p->columns, p->column_count);
        terms[k].rows = build_factor(b, &g->rows, p->rows, p->row_count);
        terms[k].rows.kind.steep |= p->column_count < g->columns.count;
    }
    wf_var *counter = wf_build_local(b, "row", WF_I32);
    wf_inst *loop = wf_build(b, WF_OP_LOOP, WF_BOOL, 0, NULL);
    wf_index_loop rows = {.body = wf_inside(b, &loop->body)};
    wf_builder *in = &rows.body;
    rows.index = wf_build_load(in, counter, NULL);
    wf_inst *width = wf_build_load(in, table_of_widths(f->d, g), rows.index);
    wf_build_exit_unless(in, wf_build_binary(in, WF_OP_LE, wf_build_int(in, 0), width), loop);
    wf_inst *row = wf_build_load(in, table_of(f->d, &g->rows), rows.index);
    for (int k = 0; k < g->count; k++) terms[k].of_row = slope_at(in, terms[k].rows, rows.index);

    wf_index_loop columns = wf_begin_loop(in, width);
    in = &columns.body;
    wf_inst *sum = wf_build_double(in, 0);
    for (int k = 0; k < g->count; k++) {
        wf_slope of_column = slope_at(in, terms[k].columns, columns.index);
        sum = wf_build_sum(in, sum, wf_chain_slopes(in, of_column, terms[k].of_row).value);
    }
    build_fill(f, in, row, wf_build_load(in, table_of(f->d, &g->columns), columns.index), sum);
    wf_end_loop(&columns);
    wf_end_loop(&rows);
}

void wf_fill_entries(const wf_graph *graph, const wf_inst *like) {
    filler f = {graph->d, graph->b, like};
    wf_arena *arena = &f.d->module->arena;
    fill_singles(&f, graph);
    group *groups = WF_NEW(arena, group, (size_t)graph->product_count), *end = groups;
    for (int i = 0; i < graph->product_count; i++) {
        const wf_outer_product *p = &graph->products[i];
        group *g = groups;
        while (g < end && !suits(g, p)) g++;
        end += g == end;
        widen(arena, &g->rows, p->rows, p->row_count);
        widen(arena, &g->columns, p->columns, p->column_count);
        WF_PUSH(arena, g->products, g->count, p);
    }
    for (const group *g = groups; g < end; g++) fill_group(&f, g);
}
