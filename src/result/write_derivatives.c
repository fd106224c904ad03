// write_derivatives.c: writes an output's rounded derivatives as JSON, and as outputs of their own.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_write.h"
#include "fold/sparse.h"
#include "fold/state.h"
#include "result/derivatives.h"
#include "result/internal.h"

// Some numbers of an array, as nested lists.
typedef struct view {
    int rank;
    struct dimension {
        int32_t extent;
        size_t stride;
    } dimensions[WF_MAX_AXES + WF_MAX_RANK];
} view;

static void put_view(wf_text *out, const view *v, int from, const double *values) {
    if (from == v->rank) {
        wf_json_double(out, *values);
        return;
    }
    wf_text_put(out, "[");
    for (int32_t i = 0; i < v->dimensions[from].extent; i++) {
        wf_json_separate(out, (size_t)i);
        put_view(out, v, from + 1, values + (size_t)i * v->dimensions[from].stride);
    }
    wf_text_put(out, "]");
}

// Each cell has `width` numbers, of which it shows some with that shape.
static view view_of(const wf_dense_view *cells, size_t width, const wf_shape *shape) {
    const wf_output *output = cells->output;
    int axes = cells->is_joint ? 1 : output->axis_count;
    view v = {.rank = axes + shape->rank};
    size_t stride = 1;
    for (int i = v.rank - 1; i >= 0; i--) {
        int inner = i - axes;
        if (inner == -1) stride = width;
        int32_t extent = inner >= 0        ? shape->extents[inner]
                         : cells->is_joint ? wf_output_cells(output)
                                           : wf_axis_slots(&output->axes[i]);
        v.dimensions[i] = (struct dimension){extent, stride};
        stride *= (size_t)extent;
    }
    return v;
}

static void put_gradient(wf_text *out, const wf_dense_view *cells, const wf_axis *components,
                         const double *values) {
    wf_shape shape;
    wf_text_put(out, ",\n    \"grad\": {");
    for (int32_t first = 0; first < components->bins; first += wf_shape_width(&shape)) {
        size_t size = wf_param_of_components(components, first, &shape);
        char *name = strndup(components->names[first], size);
        out->failed |= !name;
        wf_json_separate(out, (size_t)first);
        wf_json_string(out, name ? name : "");
        free(name);
        wf_text_put(out, ": ");
        view v = view_of(cells, (size_t)components->bins, &shape);
        put_view(out, &v, 0, values + first);
    }
    wf_text_put(out, "}");
}

static size_t count_values(const wf_result *result, int output, int sum) {
    size_t items = 1;
    if (wf_key_axes(&result->outputs[output])) wf_tally_items(result->tally, output, &items);
    return items * (size_t)wf_output_cells(&result->outputs[sum]);
}

// *values is NULL if the output has none of that order. The caller frees it.
static wf_status round_derivatives(const wf_result *result, int output, int order, int *sum,
                                   double **values, wf_error *err) {
    *sum = wf_find_derivative(result->outputs, result->output_count, output,
                              order == 1 ? WF_GRADIENT : WF_HESSIAN);
    *values = NULL;
    if (*sum < 0) return WF_OK;
    *values = calloc(count_values(result, output, *sum) + 1, sizeof **values);
    if (!*values) return wf_out_of_memory(err);
    return wf_tally_derivatives(result->tally, output, order, *values, err);
}

// Moves each cell's numbers to where the view has that cell. Takes over `values`.
static double *as_viewed(const wf_dense_view *view, int32_t cells, size_t width, double *values) {
    if (!values || !wf_key_axes(view->declared) || view->is_joint) return values;
    const wf_output *shown = view->output;
    size_t count = (size_t)wf_output_cells(shown) * width;
    double *dense = malloc(count * sizeof *dense);
    for (size_t i = 0; dense && i < count; i++)
        dense[i] = wf_output_has(shown, WF_ROLE_XX) ? NAN : 0;
    for (int32_t cell = 0; dense && cell < cells; cell++) {
        int32_t place = 0;
        for (int a = 0; a < shown->axis_count; a++)
            place = place * wf_axis_slots(&shown->axes[a]) + wf_view_slot(view, cell, a);
        memcpy(dense + (size_t)place * width, values + (size_t)cell * width, width * sizeof *dense);
    }
    free(values);
    return dense;
}

void wf_result_write_derivatives(const wf_result *result, int output, const wf_dense_view *cells,
                                 wf_text *out) {
    const wf_axis *components = wf_find_components(result->outputs, result->output_count);
    for (int order = 1, sum; components && order <= 2; order++) {
        double *values;
        int32_t n = components->bins;
        size_t width = (size_t)n * (size_t)(order == 1 ? 1 : n);
        wf_status status = round_derivatives(result, output, order, &sum, &values, NULL);
        if (sum < 0) continue;
        values = as_viewed(cells, wf_tally_cells(result->tally, output), width, values);
        if (status || !values) {
            out->failed = true;
        } else if (order == 1) {
            put_gradient(out, cells, components, values);
        } else {
            view v = view_of(cells, width, &(wf_shape){.rank = 2, .extents = {n, n}});
            wf_text_put(out, ",\n    \"hessian\": ");
            put_view(out, &v, 0, values);
        }
        free(values);
    }
}

static wf_status set_cell(wf_tally *tally, int output, int32_t cell, double value, wf_error *err) {
    if (!isfinite(value)) {
        wf_words flags = {.seen = isnan(value) ? WF_SEEN_NAN
                                  : value > 0  ? WF_SEEN_PLUS_INFINITY
                                               : WF_SEEN_MINUS_INFINITY};
        return wf_tally_add_words(tally, output, WF_ROLE_X, cell, &flags, err);
    }
    wf_big exact;
    wf_big_set_double(&exact, value);
    return wf_tally_add_big(tally, output, WF_ROLE_X, cell, &exact, err);
}

static wf_status copy_derivatives(const wf_result *from, int output, int order, wf_result *to,
                                  wf_error *err) {
    int sum;
    double *values;
    wf_status status = round_derivatives(from, output, order, &sum, &values, err);
    int index = values ? wf_result_find(to, from->outputs[sum].name) : 0;
    if (values && !status && wf_key_axes(&from->outputs[output])) {
        size_t count;
        const uint64_t *items = wf_tally_items(from->tally, output, &count);
        status = wf_tally_set_items(to->tally, index, items, count, err);
    }
    for (int32_t at = 0; values && !status && at < wf_tally_cells(to->tally, index); at++)
        status = set_cell(to->tally, index, at, values[at], err);
    free(values);
    return status;
}

wf_status wf_result_of_derivatives(const wf_result *result, wf_result **out, wf_error *err) {
    int own = wf_count_own_outputs(result->outputs, result->output_count), count = 0;
    wf_output *sums = calloc((size_t)(result->output_count - own) + 1, sizeof *sums);
    if (!sums) return wf_out_of_memory(err);
    for (int i = own; i < result->output_count; i++) {
        wf_derivative derivative = result->outputs[i].derivative;
        if (derivative != WF_GRADIENT && derivative != WF_HESSIAN) continue;
        const wf_output *given = &result->outputs[i];
        sums[count] = (wf_output){
            .name = given->name, .kind = WF_OUTPUT_SUM, .axis_count = given->axis_count};
        memcpy(sums[count++].axes, given->axes, sizeof given->axes);
    }
    wf_result *shown = NULL;
    wf_status status = wf_result_new(sums, count, result->kernel, result->fingerprint, &shown, err);
    free(sums);
    for (int i = 0; i < 2 * own && !status; i++)
        status = copy_derivatives(result, i / 2, 1 + i % 2, shown, err);
    if (status) wf_result_free(shown);
    if (!status) *out = shown;
    return status;
}
