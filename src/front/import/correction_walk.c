// correction_walk.c: builds the code that walks down a correction.
//
// Vertices of one height and form make a stage, which has one piece of code. What sets them apart
// is in tables, and so a correction of 100,000 nodes is as short as one of ten. Vertices are
// numbered stage by stage, and an event holds the number of the one that it has reached.
#include "front/import/correction_walk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "front/import/code.h"

enum { MOST_STAGES = 1 << 10 };
enum { MOST_COMPARED = 15 }; // edges that are constants in the code; a search goes on in a table

typedef struct wf_stage_of_walk {
    wf_vertex **vertices;
    int32_t count, first, most_edges;
    bool awaited; // the code so far may have led an event here
} stage;

typedef struct walker {
    const wf_walk *walk;
    wf_compiler *c;
    stage **stages;
    int stage_count, awaited;
    wf_var *at, *value, **inputs;
} walker;

// Tables are as wide as the longest list of edges, so long lists keep to their like.
static int size_class(const wf_vertex *v) { return v->count > 63 ? ilogb(v->count) : 0; }

static bool is_alike(const wf_vertex *a, const wf_vertex *b) {
    return a->height == b->height && a->kind == b->kind && a->input == b->input &&
           a->wraps == b->wraps && size_class(a) == size_class(b) &&
           (a->kind != WF_NODE_FORMULA || a->code == b->code || strcmp(a->code, b->code) == 0);
}

static void enrol(walker *w, wf_vertex *v) {
    if (!v || v->stage) return;
    wf_compiler *c = w->c;
    int i = 0;
    while (i < w->stage_count && !is_alike(w->stages[i]->vertices[0], v)) i++;
    if (i == MOST_STAGES)
        wf_reject(c, c->b.where, "'%s' has more than %d forms of formula and binning",
                  w->walk->name, MOST_STAGES);
    if (i == w->stage_count)
        WF_PUSH(&c->arena, w->stages, w->stage_count, WF_NEW(&c->arena, stage, 1));
    stage *s = v->stage = w->stages[i];
    v->place = s->count;
    WF_PUSH(&c->arena, s->vertices, s->count, v);
    if (v->count > s->most_edges) s->most_edges = v->count;
    for (int32_t k = 0; v->children && k <= v->count; k++) enrol(w, v->children[k]);
}

// The number by which the code goes to a vertex.
static wf_scalar lead_to(walker *w, const wf_vertex *v) {
    if (!v) return (wf_scalar)WF_NO_NODE;
    w->awaited += !v->stage->awaited;
    v->stage->awaited = true;
    return (wf_scalar)v->stage->first + (wf_scalar)v->place;
}

static void go_to(walker *w, wf_vertex *const *vertices, int32_t count, wf_inst *which) {
    wf_scalar *numbers;
    wf_var *table = wf_constants(w->c, "vertices", WF_I32, count, &numbers);
    for (int32_t i = 0; i < count; i++) numbers[i] = lead_to(w, vertices[i]);
    wf_set(w->c, w->at, wf_look_up(w->c, table, which));
}

static double first_edge(const wf_vertex *v) { return v->numbers[0]; }
static double last_edge(const wf_vertex *v) {
    return v->numbers[v->kind == WF_NODE_EVEN_BINS ? 1 : v->count - 1];
}
static double bin_count(const wf_vertex *v) { return v->count - 1; }

static wf_inst *property(wf_compiler *c, const stage *s, double (*of)(const wf_vertex *),
                         wf_inst *which) {
    wf_scalar *values;
    wf_var *table = wf_constants(c, "axes", WF_F64, s->count, &values);
    for (int32_t i = 0; i < s->count; i++) values[i] = wf_bits_of_double(of(s->vertices[i]));
    return wf_look_up(c, table, which);
}

static wf_inst **load_inputs(const walker *w) {
    int32_t count = w->walk->correction->inputs_size;
    wf_inst **inputs = WF_NEW(&w->c->arena, wf_inst *, (size_t)count);
    for (int32_t i = 0; i < count; i++) inputs[i] = wf_get(w->c, w->inputs[i]);
    return inputs;
}

static bool same_numbers(const stage *s, int32_t a, int32_t b) {
    for (int32_t i = 0; i < s->count; i++)
        if (wf_bits_of_double(s->vertices[i]->numbers[a]) !=
            wf_bits_of_double(s->vertices[i]->numbers[b]))
            return false;
    return true;
}

static void build_formulas(walker *w, const stage *s, wf_inst *which) {
    wf_compiler *c = w->c;
    const wf_vertex *model = s->vertices[0];
    wf_inst **numbers = WF_NEW(&c->arena, wf_inst *, (size_t)model->count);
    for (int32_t k = 0; k < model->count; k++) {
        for (int32_t earlier = 0; earlier < k && !numbers[k]; earlier++)
            if (same_numbers(s, earlier, k)) numbers[k] = numbers[earlier];
        wf_spend(c, c->b.where, k / 16);
        if (numbers[k]) continue;
        wf_scalar *values;
        wf_var *table = wf_constants(c, "parameters", WF_F64, s->count, &values);
        for (int32_t i = 0; i < s->count; i++)
            values[i] = wf_bits_of_double(s->vertices[i]->numbers[k]);
        numbers[k] = wf_look_up(c, table, which);
    }
    wf_set(c, w->value, wf_tformula_build(c, model->code, load_inputs(w), numbers));
}

static void build_transforms(walker *w, const stage *s, wf_inst *which) {
    wf_compiler *c = w->c;
    int32_t input = s->vertices[0]->input;
    wf_vertex **parts = WF_NEW(&c->arena, wf_vertex *, (size_t)s->count);
    for (int32_t i = 0; i < s->count; i++) parts[i] = s->vertices[i]->rule;
    wf_inst *x = wf_build_walk(w->walk, parts, s->count, which, load_inputs(w));
    if (w->walk->correction->inputs[input].kind == WF_INPUT_INT)
        x = wf_call_builtin(c, "round", x, NULL);
    wf_set(c, w->inputs[input], x);
    for (int32_t i = 0; i < s->count; i++) parts[i] = s->vertices[i]->children[0];
    go_to(w, parts, s->count, which);
}

// How an event finds its place in the stage's table of children, which has a row for each vertex.
typedef struct search {
    const double *edges; // those of all the vertices together; NULL if each is searched on its own
    int32_t edge_count, width;
    wf_inst *place;
} search;

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// One list for all makes the rows wider, but the first steps of a search need no table then.
static void pool_edges(wf_compiler *c, const stage *s, search *out) {
    double *edges = NULL;
    size_t total = 0, count = 0;
    for (int32_t i = 0; i < s->count; i++) {
        const wf_vertex *v = s->vertices[i], *before = s->vertices[i ? i - 1 : 0];
        if (i && v->count == before->count && v->numbers == before->numbers) continue;
        for (int32_t k = 0; k < v->count; k++) WF_PUSH(&c->arena, edges, total, v->numbers[k]);
    }
    if (total) qsort(edges, total, sizeof *edges, ascending);
    for (size_t i = 0; i < total; i++)
        if (!count || edges[i] != edges[count - 1]) edges[count++] = edges[i];
    size_t own = (size_t)s->most_edges;
    if (count > 8 * own || (count > 2 * own && count * (size_t)s->count > 1 << 14)) return;
    out->edges = edges;
    out->edge_count = (int32_t)count;
}

// NaN is above every edge.
static wf_inst *step_if_above(wf_compiler *c, wf_inst *x, wf_inst *edge, wf_inst *place,
                              int32_t step) {
    return wf_select(c, wf_operate(c, WF_OP_LT, x, edge), place,
                     wf_with(c, WF_OP_ADD, place, step));
}

// Every lane takes the same steps, since rows are padded with infinities.
static search build_search(wf_compiler *c, const stage *s, wf_inst *which, wf_inst *x) {
    search found = {0};
    pool_edges(c, s, &found);
    int32_t span = 1, rows = found.edges ? 1 : s->count;
    while (found.edges ? found.edge_count / span > MOST_COMPARED : span <= s->most_edges) span *= 2;
    found.width = (found.edge_count / span + 1) * span;
    wf_scalar *edges;
    wf_var *table = wf_constants(c, "edges", WF_F64, (int64_t)rows * found.width, &edges);
    for (int32_t i = 0; i < rows; i++) {
        const double *own = found.edges ? found.edges : s->vertices[i]->numbers;
        int32_t count = found.edges ? found.edge_count : s->vertices[i]->count;
        for (int32_t k = 0; k < found.width; k++)
            *edges++ = wf_bits_of_double(k < count ? own[k] : INFINITY);
    }
    wf_inst *row = wf_with(c, WF_OP_MUL, which, found.width);
    wf_inst *place = found.edges ? wf_int(c, 0) : row;
    for (int32_t k = span; found.edges && k <= found.edge_count; k += span)
        place = wf_select(c, wf_operate(c, WF_OP_LT, x, wf_double(c, found.edges[k - 1])), place,
                          wf_int(c, k));
    for (int32_t step = span / 2; step; step /= 2)
        place = step_if_above(c, x, wf_look_up(c, table, wf_with(c, WF_OP_ADD, place, step - 1)),
                              place, step);
    found.place = found.edges ? wf_operate(c, WF_OP_ADD, row, place) : place;
    return found;
}

// The arithmetic is correctionlib's, step for step, so that a value near an edge gets the same bin.
static search build_rank(wf_compiler *c, const stage *s, wf_inst *which, wf_inst *x) {
    const wf_vertex *model = s->vertices[0];
    if (model->kind != WF_NODE_EVEN_BINS && !model->wraps) return build_search(c, s, which, x);
    wf_inst *low = property(c, s, first_edge, which), *high = property(c, s, last_edge, which);
    wf_inst *range = wf_operate(c, WF_OP_SUB, high, low);
    wf_inst *part = wf_operate(c, WF_OP_DIV, wf_operate(c, WF_OP_SUB, x, low), range);
    wf_inst *wrapped = wf_operate(c, WF_OP_SUB, part, wf_operate(c, WF_OP_FLOOR, part, NULL));
    if (model->kind != WF_NODE_EVEN_BINS)
        return build_search(
            c, s, which, wf_operate(c, WF_OP_ADD, low, wf_operate(c, WF_OP_MUL, wrapped, range)));

    wf_inst *below = wf_operate(c, WF_OP_LT, x, low), *not_above = wf_operate(c, WF_OP_LT, x, high);
    if (model->wraps) part = wf_select(c, below, wrapped, wf_select(c, not_above, part, wrapped));
    wf_inst *bins = property(c, s, bin_count, which), *bin = wf_operate(c, WF_OP_MUL, bins, part);
    wf_inst *last = wf_operate(c, WF_OP_SUB, bins, wf_double(c, 1));
    bin = wf_select(c, wf_operate(c, WF_OP_LT, bin, last), bin, last);
    if (!model->wraps) bin = wf_select(c, not_above, bin, bins);
    wf_inst *rank = wf_with(
        c, WF_OP_ADD,
        wf_cast_number(c, model->wraps ? bin : wf_select(c, below, wf_double(c, -1), bin), WF_I32),
        1);
    search found = {.width = s->most_edges + 1};
    found.place = wf_operate(c, WF_OP_ADD, wf_with(c, WF_OP_MUL, which, found.width), rank);
    return found;
}

static void check_found(const walker *w, const wf_vertex *model, wf_inst *next, wf_inst *x) {
    wf_compiler *c = w->c;
    const wf_correction *correction = w->walk->correction;
    const char *input = correction->text + correction->inputs[model->input].name;
    const wf_choices *choices = w->walk->arguments[model->input].choices;
    wf_inst *found = wf_with(c, WF_OP_NE, next, WF_NO_NODE);
    if (choices && !choices->values)
        wf_check(c, found, WF_FAULT_ASSERT,
                 wf_phrase(c, "'%s' has a value here for %s \"%s\"", w->walk->name, input,
                           choices->names[0]),
                 NULL);
    else
        wf_check(c, found, WF_FAULT_CONVERSION,
                 wf_phrase(c, "the %s that '%s' has for %s",
                           model->kind == WF_NODE_KEYS ? "categories" : "bins", w->walk->name,
                           input),
                 x);
}

static void build_bins(walker *w, const stage *s, wf_inst *which) {
    wf_compiler *c = w->c;
    wf_inst *x = wf_get(c, w->inputs[s->vertices[0]->input]);
    search found = build_rank(c, s, which, x);
    wf_scalar *children;
    wf_var *table = wf_constants(c, "children", WF_I32, (int64_t)s->count * found.width, &children);
    bool may_fail = false;
    for (int32_t i = 0; i < s->count; i++) {
        const wf_vertex *v = s->vertices[i];
        for (int32_t k = 0, rank = 0; k < found.width; k++) {
            *children++ = lead_to(w, v->children[rank]);
            may_fail |= !v->children[rank];
            rank += rank < v->count && (!found.edges || v->numbers[rank] == found.edges[k]);
        }
    }
    wf_inst *next = wf_look_up(c, table, found.place);
    if (may_fail) check_found(w, s->vertices[0], next, x);
    wf_set(c, w->at, next);
}

// Where no other stage is awaited, every event is at this one, and nothing is tested.
static void build_stage(walker *w, const stage *s) {
    wf_compiler *c = w->c;
    wf_node_kind kind = s->vertices[0]->kind;
    wf_block *outer = c->b.block;
    wf_inst *which = wf_with(c, WF_OP_SUB, wf_get(c, w->at), s->first);
    if (w->awaited > 1)
        wf_divert(
            c, &wf_build_if(&c->b, wf_with(c, WF_OP_LT, wf_cast_number(c, which, WF_U32), s->count))
                    ->body);
    if (s->count == 1) which = wf_int(c, 0);
    w->awaited -= kind != WF_NODE_FORMULA; // events stay at their formulas
    (kind == WF_NODE_FORMULA     ? build_formulas
     : kind == WF_NODE_TRANSFORM ? build_transforms
                                 : build_bins)(w, s, which);
    wf_divert(c, outer);
}

wf_inst *wf_build_walk(const wf_walk *walk, wf_vertex *const *roots, int32_t count, wf_inst *which,
                       wf_inst *const *inputs) {
    wf_compiler *c = walk->c;
    int32_t input_count = walk->correction->inputs_size, numbered = 0;
    walker w = {walk, c, .at = wf_build_local(&c->b, "vertex", WF_I32),
                .value = wf_build_local(&c->b, "value", WF_F64),
                .inputs = WF_NEW(&c->arena, wf_var *, (size_t)input_count)};
    wf_descend(c, c->b.where);
    for (int32_t i = 0; i < input_count; i++) w.inputs[i] = wf_local(c, "input", inputs[i]);
    int height = 0;
    for (int32_t i = 0; i < count; i++) {
        enrol(&w, roots[i]);
        if (roots[i]->height > height) height = roots[i]->height;
    }
    for (int i = 0; i < w.stage_count; i++) {
        w.stages[i]->first = numbered;
        numbered += w.stages[i]->count;
    }
    go_to(&w, roots, count, which);
    for (; height >= 0; height--)
        for (int i = 0; i < w.stage_count; i++)
            if (w.stages[i]->vertices[0]->height == height) build_stage(&w, w.stages[i]);
    wf_ascend(c);
    return wf_get(c, w.value);
}
