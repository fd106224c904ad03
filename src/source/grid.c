// grid.c: finds a grid's coordinates, and blames a line where its cells are not each given once.
#include "source/grid.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Programs print one coordinate as 0.3 here and as 0.30000001 there. Where the grid is faulty as
// written, coordinates count as one if they differ by this part of the axis's span.
static const double print_noise = 1e-6, step_noise = 0.05;

typedef struct grid_axis {
    double *coordinates;
    double *least; // by coordinate: the lowest of the values that count as it
    size_t *uses;  // by coordinate
    size_t count, cells;
} grid_axis;

typedef struct arrangement {
    const wf_scatter *in;
    wf_arena *arena;
    grid_axis axes[WF_MAX_RANK];
    size_t *givers; // by cell: 1 + the item that gives it
    char *values;
} arrangement;

static int by_value(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static void find_axis(arrangement *a, int k, double noise) {
    const wf_scatter *in = a->in;
    size_t count = in->count << in->binned;
    double *all = WF_NEW(a->arena, double, count);
    memcpy(all, in->low[k], in->count * sizeof *all);
    if (in->binned) memcpy(all + in->count, in->high[k], in->count * sizeof *all);
    qsort(all, count, sizeof *all, by_value);
    size_t first = 0, last = count - 1;
    while (first < last && isinf(all[first])) first++;
    while (first < last && isinf(all[last])) last--;
    double tolerance = noise && first < last ? noise * all[last] - noise * all[first] : 0;

    grid_axis axis = {0};
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && all[end] <= all[begin] + tolerance) end++;
        size_t n = axis.count, m = axis.count;
        WF_PUSH(a->arena, axis.coordinates, axis.count, all[(begin + end - 1) / 2] + 0.0);
        WF_PUSH(a->arena, axis.least, n, all[begin]);
        WF_PUSH(a->arena, axis.uses, m, end - begin);
    }
    axis.cells = axis.count - in->binned;
    a->axes[k] = axis;
}

static size_t place_on(const grid_axis *axis, double x) {
    size_t low = 0;
    for (size_t left = axis->count; left > 1; left -= left / 2)
        if (axis->least[low + left / 2] <= x) low += left / 2;
    return low;
}

// The message says, between two phrases, where a cell lies.
static wf_status fail_at_cell(const arrangement *a, size_t cell, const char *before,
                              const char *after, wf_error *err) {
    size_t places[WF_MAX_RANK];
    for (int k = a->in->rank; k-- > 0; cell /= a->axes[k].cells)
        places[k] = cell % a->axes[k].cells;
    wf_text text = {0};
    for (int k = 0; k < a->in->rank; k++) {
        const double *at = &a->axes[k].coordinates[places[k]];
        wf_text_printf(&text, "%s%s %s %s", k ? ", " : "", a->in->axis_names[k],
                       a->in->binned ? "from" : "=", wf_format_double(at[0]).text);
        if (a->in->binned) wf_text_printf(&text, " to %s", wf_format_double(at[1]).text);
    }
    wf_status status = wf_text_status(&text, err);
    if (!status)
        status = wf_fail(err, WF_EDATA, "%s the %s at %s%s", before, a->in->binned ? "bin" : "node",
                         text.data, after);
    wf_text_release(&text);
    return status;
}

// Gives an item to all the cells that it spans, from axis k on.
static wf_status give(arrangement *a, size_t item, int k, size_t cell, wf_error *err) {
    const wf_scatter *in = a->in;
    if (k < in->rank) {
        const grid_axis *axis = &a->axes[k];
        size_t first = place_on(axis, in->low[k][item]);
        size_t end = in->binned ? place_on(axis, in->high[k][item]) : first + 1;
        if (end <= first)
            return wf_fail(err, WF_EDATA, "line %" PRIu64 ": its bin is too narrow",
                           in->lines[item]);
        for (size_t i = first; i < end; i++)
            WF_TRY(give(a, item, k + 1, cell * axis->cells + i, err));
        return WF_OK;
    }
    if (a->givers[cell]) {
        wf_status status = fail_at_cell(a, cell, "both give", "", err);
        wf_error_prefix(err, "line %" PRIu64 ": it and line %" PRIu64 " ", in->lines[item],
                        in->lines[a->givers[cell] - 1]);
        return status;
    }
    a->givers[cell] = item + 1;
    memcpy(a->values + cell * in->item_size, in->values + item * in->item_size, in->item_size);
    return WF_OK;
}

// A node that is off the grid has a coordinate which few others share. Returns WF_OK if none has.
static wf_status blame_rare_node(const arrangement *a, wf_error *err) {
    const wf_scatter *in = a->in;
    size_t most[WF_MAX_RANK] = {0};
    for (int k = 0; k < in->rank; k++)
        for (size_t i = 0; i < a->axes[k].count; i++)
            if (a->axes[k].uses[i] > most[k]) most[k] = a->axes[k].uses[i];
    for (size_t item = 0; item < in->count; item++) {
        for (int k = 0; k < in->rank; k++) {
            size_t uses = a->axes[k].uses[place_on(&a->axes[k], in->low[k][item])];
            if (2 * uses >= most[k]) continue;
            return wf_fail(err, WF_EDATA,
                           "line %" PRIu64 ": the grid is irregular or incomplete: %s = %s is on "
                           "%zu line%s, but other values are on %zu",
                           in->lines[item], in->axis_names[k],
                           wf_format_double(in->low[k][item]).text, uses, uses == 1 ? "" : "s",
                           most[k]);
        }
    }
    return WF_OK;
}

// Blames the line that gives the cell before the hole, or else the first after it.
static wf_status blame_hole(const arrangement *a, size_t hole, wf_error *err) {
    size_t near = hole ? hole - 1 : 0;
    while (!a->givers[near]) near++;
    wf_status status = fail_at_cell(a, hole, "the grid is incomplete: no line gives",
                                    ", next to this line's", err);
    wf_error_prefix(err, "line %" PRIu64 ": ", a->in->lines[a->givers[near] - 1]);
    return status;
}

static wf_status arrange(arrangement *a, double noise, size_t *count, wf_error *err) {
    const wf_scatter *in = a->in;
    double cells = 1;
    for (int k = 0; k < in->rank; k++) {
        find_axis(a, k, noise);
        cells *= (double)a->axes[k].cells;
    }
    if (!in->binned && cells > (double)in->count) WF_TRY(blame_rare_node(a, err));
    if (cells > fmax(4.0 * (double)in->count, 1 << 20))
        return wf_fail(err, WF_EDATA,
                       "line %" PRIu64 " and those after it lie on no grid: %zu lines have "
                       "coordinates for %.0f cells",
                       in->lines[0], in->count, cells);
    *count = (size_t)cells;
    a->givers = WF_NEW(a->arena, size_t, *count);
    a->values = wf_arena_alloc(a->arena, *count, in->item_size);
    for (size_t item = 0; item < in->count; item++) WF_TRY(give(a, item, 0, 0, err));
    for (size_t cell = 0; cell < *count; cell++)
        if (!a->givers[cell]) return blame_hole(a, cell, err);
    return WF_OK;
}

// A map whose steps differ has most likely lost a plane. Few printed digits may blur them a little.
static wf_status check_spacing(const arrangement *a, int k, wf_error *err) {
    const grid_axis *axis = &a->axes[k];
    if (axis->count < 3) return WF_OK;
    double *steps = WF_NEW(a->arena, double, axis->count - 1);
    for (size_t i = 1; i < axis->count; i++)
        steps[i - 1] = axis->coordinates[i] - axis->coordinates[i - 1];
    qsort(steps, axis->count - 1, sizeof *steps, by_value);
    double usual = steps[(axis->count - 2) / 2];
    for (size_t i = 1; i < axis->count; i++) {
        double before = axis->coordinates[i - 1], here = axis->coordinates[i];
        if (fabs(here - before - usual) <= step_noise * usual) continue;
        size_t item = 0;
        while (place_on(axis, a->in->low[k][item]) != i) item++;
        return wf_fail(err, WF_EDATA,
                       "line %" PRIu64 ": the grid is irregular or lacks a plane: %s goes from %s "
                       "to %s, but elsewhere in steps of %s",
                       a->in->lines[item], a->in->axis_names[k], wf_format_double(before).text,
                       wf_format_double(here).text, wf_format_double(usual).text);
    }
    return WF_OK;
}

static wf_status check_item(const wf_scatter *in, size_t item, wf_error *err) {
    for (int k = 0; k < in->rank; k++) {
        double low = in->low[k][item];
        if (!in->binned && !isfinite(low))
            return wf_fail(err, WF_EDATA, "line %" PRIu64 ": a node cannot lie at %s = %s",
                           in->lines[item], in->axis_names[k], wf_format_double(low).text);
        if (in->binned && !(low < in->high[k][item]))
            return wf_fail(err, WF_EDATA,
                           "line %" PRIu64 ": a bin of %s cannot reach from %s to %s",
                           in->lines[item], in->axis_names[k], wf_format_double(low).text,
                           wf_format_double(in->high[k][item]).text);
    }
    return WF_OK;
}

wf_status wf_grid_arrange(const wf_scatter *in, wf_arena *arena, wf_table_values *out,
                          wf_error *err) {
    if (!in->count) return wf_fail(err, WF_EDATA, "it has no lines of numbers");
    for (size_t item = 0; item < in->count; item++) WF_TRY(check_item(in, item, err));
    arrangement a = {in, .arena = arena};
    size_t cells;
    if (arrange(&a, 0, &cells, err)) WF_TRY(arrange(&a, print_noise, &cells, err));
    for (int k = 0; !in->binned && in->rank > 1 && k < in->rank; k++)
        WF_TRY(check_spacing(&a, k, err));
    *out = (wf_table_values){a.values, cells, .binned = in->binned};
    for (int k = 0; k < in->rank; k++) {
        out->coordinates[k] = a.axes[k].coordinates;
        out->coordinate_counts[k] = a.axes[k].count;
    }
    return WF_OK;
}
