// bin.c: builds the code that finds a value's slot on an axis.
//
// The edges are the truth, and arithmetic is only a way to consult them quickly. Each formula here
// is monotonic in x, so trying it on both sides of every edge proves it for all x. That is done
// now, and the cheapest formula that passes is used. Searching the edges always works.
#include <math.h>

#include "base/bits.h"
#include "fold/big.h"
#include "lower/passes.h"

// floor(clamp(x * scale + shift, least, most)) - least, where NaN counts as the most.
typedef struct formula {
    double scale, shift, least, most;
} formula;

static double apply(formula f, double x) {
    double t = fma(x, f.scale, f.shift);
    t = t < f.most ? t : f.most;
    return floor(t > f.least ? t : f.least) - f.least;
}

wf_inst *wf_build_number(wf_builder *b, wf_type type, wf_scalar bits) {
    if (!b->module->open_numbers) return wf_build_const(b, type, bits);
    return wf_build_load(b, wf_new_number(b->module, type, bits), NULL);
}

static wf_inst *build_real(wf_builder *b, double x) {
    return wf_build_number(b, WF_F64, wf_bits_of_double(x));
}

static wf_inst *build_clamp(wf_builder *b, wf_inst *x, int32_t least, wf_inst *high) {
    wf_inst *low = wf_build_int(b, least);
    x = wf_build_select(b, wf_build_binary(b, WF_OP_LT, x, high), x, high);
    return wf_build_select(b, wf_build_binary(b, WF_OP_LT, low, x), x, low);
}

// A CPU clamps doubles in one instruction. A GPU does not, but its conversion saturates.
static wf_inst *build_formula(wf_builder *b, formula f, wf_inst *x, bool gpu) {
    wf_inst *t = wf_build_convert(b, WF_F64, x), *scale = build_real(b, f.scale), *whole;
    if (f.shift != 0 || b->module->open_numbers) {
        t = wf_build_ternary(b, WF_OP_FMA, t, scale, build_real(b, f.shift));
    } else if (f.scale != 1) {
        t = wf_build_binary(b, WF_OP_MUL, t, scale);
    }
    if (gpu) {
        wf_inst *most =
            wf_build_number(b, WF_I32, wf_scalar_wrap(WF_I32, (wf_scalar)(int64_t)f.most));
        whole = build_clamp(b, wf_build(b, WF_OP_SATURATE, WF_I32, 1, &t), (int32_t)f.least, most);
        whole = wf_build_select(b, wf_build_binary(b, WF_OP_NE, x, x), most, whole);
    } else {
        t = wf_build_binary(b, WF_OP_LESSER, t, build_real(b, f.most));
        t = wf_build_binary(b, WF_OP_GREATER, t, wf_build_double(b, f.least));
        whole = wf_build_convert(b, WF_I32, f.least != 0 ? wf_build_unary(b, WF_OP_FLOOR, t) : t);
    }
    return wf_build_binary(b, WF_OP_SUB, whole, wf_build_int(b, (int32_t)f.least));
}

// The values of a type that lie nearest to an edge: the last one below it, and the next.
static void straddle(wf_type type, double edge, double *below, double *above) {
    if (type == WF_F32) {
        float x = (float)edge;
        if (x < edge) x = nextafterf(x, INFINITY);
        *above = x;
        *below = nextafterf(x, -INFINITY);
    } else if (wf_type_size(type) == 4) {
        *above = ceil(edge);
        *below = *above - 1;
    } else {
        *above = edge;
        *below = nextafter(edge, -INFINITY);
    }
}

static bool gives_slots(formula f, const wf_axis *axis, wf_type type) {
    for (int32_t i = 0; i <= axis->bins; i++) {
        double below, above;
        straddle(type, axis->edges[i], &below, &above);
        if (apply(f, below) > i || apply(f, above) <= i) return false;
    }
    return true;
}

// Looks for a formula that is the slot itself. Floats usually have one, since doubles have digits
// to spare. Whole bins go into `least` and not into `shift`, which would swallow a tiny negative x.
static bool find_slot_formula(const wf_axis *axis, wf_type type, double scale, formula *out) {
    double origin = axis->edges[0] * scale, whole = fabs(origin) < 0x1p30 ? rint(origin) : 0;
    double nudge = 0x1p-48 * (fabs(origin) + axis->bins);
    const double scales[] = {scale, nextafter(scale, INFINITY), nextafter(scale, 0)};
    const double shifts[] = {0, whole - origin, whole - origin + nudge};
    for (size_t i = 0; i < WF_COUNT_OF(scales); i++) {
        for (size_t j = 0; j < WF_COUNT_OF(shifts); j++) {
            *out = (formula){scales[i], shifts[j], whole - 1, whole + axis->bins};
            if (isfinite(out->scale) && isfinite(out->shift) && gives_slots(*out, axis, type))
                return true;
        }
    }
    return false;
}

// Looks for a formula that names one of the two edges around x. One comparison then settles it.
static bool find_edge_formula(const wf_axis *axis, double scale, formula *out) {
    *out = (formula){scale, 0.5 - axis->edges[0] * scale, 0, axis->bins};
    for (int32_t i = 0; i <= axis->bins; i++)
        if (apply(*out, axis->edges[i]) != i) return false;
    return isfinite(out->shift);
}

// Evenly spaced edges, which are far quicker to compute than to gather. That which is `steps` after
// the origin is the sum of steps * width + start for two parts. The first part has few digits and
// is exact. The origin is the edge nearest 0, since the others need fewer digits below the first
// part's.
typedef struct ladder {
    int32_t origin;
    double widths[2], starts[2];
} ladder;

// Splits (a lo + b hi) / bins into a multiple of `unit` and the rest.
static void split(const wf_axis *axis, double a, double b, double unit, double parts[2]) {
    const double factors[][2] = {{a, axis->edges[0]}, {b, axis->edges[axis->bins]}};
    wf_big sum, bins, x, y;
    wf_big_set(&sum, 0, 0);
    wf_big_set(&bins, (uint64_t)axis->bins, 0);
    for (size_t i = 0; i < WF_COUNT_OF(factors); i++) {
        wf_big_set_double(&x, factors[i][0]);
        wf_big_set_double(&y, factors[i][1]);
        wf_big_multiply(&x, &x, &y);
        wf_big_add(&sum, &sum, &x);
    }
    parts[0] = trunc(wf_big_round_ratio(&sum, &bins) / unit) * unit;
    wf_big_set_double(&x, parts[0]);
    wf_big_multiply(&x, &x, &bins);
    wf_big_subtract(&sum, &sum, &x);
    parts[1] = wf_big_round_ratio(&sum, &bins);
}

// An edge that lies just half way between two doubles may come out wrong, and then there is none.
static bool find_ladder(const wf_axis *axis, ladder *out) {
    const double *edges = axis->edges;
    double unit = ldexp(1, ilogb(fmax(-edges[0], edges[axis->bins])) - 51);
    if (!isnormal(unit)) return false;
    int32_t origin = 0;
    while (origin < axis->bins && fabs(edges[origin + 1]) < fabs(edges[origin])) origin++;
    out->origin = origin;
    split(axis, -1, 1, unit, out->widths);
    split(axis, axis->bins - origin, origin, unit, out->starts);
    for (int32_t i = 0; i <= axis->bins; i++) {
        double steps = i - origin, first = fma(steps, out->widths[0], out->starts[0]);
        if (first + fma(steps, out->widths[1], out->starts[1]) != edges[i]) return false;
    }
    return true;
}

static wf_inst *build_rung(wf_builder *b, const ladder *l, wf_inst *number) {
    wf_inst *origin = wf_build_number(b, WF_I32, (wf_scalar)l->origin), *parts[2];
    wf_inst *steps = wf_build_convert(b, WF_F64, wf_build_binary(b, WF_OP_SUB, number, origin));
    for (int i = 0; i < 2; i++) {
        wf_inst *width = build_real(b, l->widths[i]);
        parts[i] = wf_build_ternary(b, WF_OP_FMA, steps, width, build_real(b, l->starts[i]));
    }
    return wf_build_binary(b, WF_OP_ADD, parts[0], parts[1]);
}

// The edges, padded with infinities to one less than a power of two.
static wf_var *make_table(wf_module *module, const wf_axis *axis) {
    wf_var *table = wf_new_var(module, "edges", WF_STORAGE_CONSTANT, WF_F64);
    table->array = true;
    table->opaque = module->open_numbers;
    if (table->opaque) table->size = (1 << 11) - 1;
    while (table->size <= axis->bins) table->size = 2 * table->size + 1;
    wf_scalar *values = WF_NEW(&module->arena, wf_scalar, (size_t)table->size);
    for (int32_t i = 0; i < table->size; i++)
        values[i] = wf_bits_of_double(i <= axis->bins ? axis->edges[i] : INFINITY);
    table->values = values;
    return table;
}

// slot, or slot + step if x is not below the edge.
static wf_inst *pass_edge(wf_builder *b, wf_inst *edge, wf_inst *x, wf_inst *slot, int32_t step) {
    wf_inst *is_below = wf_build_binary(b, WF_OP_LT, x, edge);
    return wf_build_select(b, is_below, slot, wf_build_with(b, WF_OP_ADD, slot, (wf_scalar)step));
}

// The same for edge number slot + step - 1.
static wf_inst *advance(wf_builder *b, wf_var *edges, wf_inst *x, wf_inst *slot, int32_t step) {
    wf_inst *edge = wf_build_load(b, edges, wf_build_with(b, WF_OP_ADD, slot, (wf_scalar)step - 1));
    return pass_edge(b, edge, x, slot, step);
}

static wf_inst *build_search(wf_builder *b, const wf_axis *axis, wf_var *edges, wf_inst *x) {
    wf_inst *slot = wf_build_int(b, 0), *overflow = wf_build_int(b, axis->bins + 1);
    for (int32_t step = edges->size / 2 + 1; step; step /= 2)
        slot = advance(b, edges, x, slot, step);
    return wf_build_select(b, wf_build_binary(b, WF_OP_LT, slot, overflow), slot, overflow);
}

wf_inst *wf_build_slot(wf_builder *b, const wf_axis *axis, wf_var **edges, wf_inst *x, bool gpu) {
    if (axis->kind == WF_AXIS_CATEGORY) return x;
    double lo = axis->edges[0], hi = axis->edges[axis->bins], scale = axis->bins / (hi - lo);
    if (axis->kind == WF_AXIS_INTEGER && x->type == WF_I32 && lo > INT32_MIN && hi <= INT32_MAX) {
        wf_inst *clamped = build_clamp(b, x, (int32_t)lo - 1, wf_build_int(b, (int32_t)hi));
        return wf_build_binary(b, WF_OP_SUB, clamped, wf_build_int(b, (int32_t)lo - 1));
    }

    wf_inst *wide = wf_build_convert(b, WF_F64, x);
    bool has_scale = isnormal(scale);
    formula f;
    // One form must serve all open numbers, and nearly all axes have an edge formula.
    if (has_scale && !b->module->open_numbers && find_slot_formula(axis, x->type, scale, &f))
        return build_formula(b, f, x, gpu);
    wf_inst *near =
        has_scale && find_edge_formula(axis, scale, &f) ? build_formula(b, f, x, gpu) : NULL;
    ladder l;
    if (near && find_ladder(axis, &l)) return pass_edge(b, build_rung(b, &l, near), wide, near, 1);
    if (!*edges) *edges = make_table(b->module, axis);
    return near ? advance(b, *edges, wide, near, 1) : build_search(b, axis, *edges, wide);
}
