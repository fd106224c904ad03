// write_outputs.c: writes the rounded values of a result as JSON, histograms in the UHI schema.
#include <inttypes.h>
#include <stdlib.h>

#include "base/json_write.h"
#include "fold/sparse.h"
#include "fold/view.h"
#include "result/derivatives.h"
#include "result/internal.h"

typedef enum quantity {
    COUNT,
    SUM_OF_W,
    SUM_OF_WW,
    SUM_OF_X,
    EXACT,
    VALUE,
    VARIANCE,
    ERROR,
    EVENT,
    // UHI has no null, and so its storage has 0 where these are undefined.
    VALUE_OR_ZERO,
    VARIANCE_OR_ZERO
} quantity;

typedef struct writer {
    wf_text *out;
    const wf_tally *tally;
    const wf_output *output;
    int index;
    wf_cell *cells; // for a mean, min or max
    double *sums;   // of the member that is being written, if it is one
    const wf_dense_view *view;
} writer;

static void put_defined(wf_text *out, bool defined, double value, const char *otherwise) {
    if (defined)
        wf_json_double(out, value);
    else
        wf_text_put(out, otherwise);
}

static void put_statistic(wf_text *out, const wf_cell *cell, quantity what) {
    switch (what) {
    case VALUE: put_defined(out, cell->has_value, cell->value, "null"); break;
    case VARIANCE: put_defined(out, cell->has_variance, cell->variance, "null"); break;
    case ERROR: put_defined(out, cell->has_error, cell->error, "null"); break;
    case VALUE_OR_ZERO: put_defined(out, cell->has_value, cell->value, "0.0"); break;
    case VARIANCE_OR_ZERO: put_defined(out, cell->has_variance, cell->variance, "0.0"); break;
    default:
        if (cell->has_value)
            wf_json_count(out, cell->event);
        else
            wf_text_put(out, "null");
    }
}

static void put_cell(const writer *w, quantity what, int32_t at) {
    switch (what) {
    case COUNT: wf_json_count(w->out, wf_tally_count(w->tally, w->index, at)); break;
    case SUM_OF_W:
    case SUM_OF_WW:
    case SUM_OF_X: wf_json_double(w->out, w->sums[at]); break;
    case EXACT:
        wf_text_put(w->out, "\"");
        wf_tally_exact(w->tally, w->index, at, w->out);
        wf_text_put(w->out, "\"");
        break;
    default: put_statistic(w->out, &w->cells[at], what);
    }
}

// Nests a list for each axis from `axis` on. `outer` is the cell among the axes before it.
static void put_cells(const writer *w, quantity what, int axis, int32_t outer) {
    if (axis == w->output->axis_count) {
        put_cell(w, what, outer);
        return;
    }
    bool is_flat = w->view->is_joint;
    int32_t slots = is_flat ? wf_output_cells(w->output) : wf_axis_slots(&w->view->axes[axis]);
    if (what >= SUM_OF_W && what <= SUM_OF_X && axis + 1 == w->output->axis_count) {
        wf_json_doubles(w->out, w->sums + (size_t)outer * (size_t)slots, (size_t)slots);
        return;
    }
    wf_text_put(w->out, "[");
    for (int32_t slot = 0; slot < slots; slot++) {
        wf_json_separate(w->out, (size_t)slot);
        put_cells(w, what, is_flat ? w->output->axis_count : axis + 1, outer * slots + slot);
    }
    wf_text_put(w->out, "]");
}

static void put_member(const writer *w, const char *key, quantity what) {
    wf_text_printf(w->out, w->output->axis_count ? ",\n     \"%s\": " : ", \"%s\": ", key);
    if (what >= SUM_OF_W && what <= SUM_OF_X)
        wf_tally_array(w->tally, w->index,
                       what == SUM_OF_W    ? WF_WEIGHTS
                       : what == SUM_OF_WW ? WF_SQUARED_WEIGHTS
                                           : WF_VALUES,
                       w->sums);
    put_cells(w, what, 0, 0);
}

static void put_axis(wf_text *out, const wf_axis *axis) {
    size_t bins = (size_t)axis->bins;
    if (axis->of_keys) {
        wf_text_put(out, "{\"type\": \"category_int\", \"categories\": [");
        for (size_t i = 0; i < bins; i++) {
            wf_json_separate(out, i);
            wf_text_put(out, axis->names[i]);
        }
        wf_text_put(out, "]");
    } else if (axis->kind == WF_AXIS_CATEGORY) {
        wf_text_put(out, "{\"type\": \"category_str\", \"categories\": ");
        wf_json_strings(out, axis->names, bins);
    } else if (axis->kind == WF_AXIS_INTEGER) {
        // boost-histogram's own way to say so, which it and hist read back as an Integer axis.
        wf_text_printf(out,
                       "{\"type\": \"regular\", \"lower\": %" PRId64 ", \"upper\": %" PRId64
                       ", \"bins\": %zu, "
                       "\"writer_info\": {\"boost-histogram\": {\"orig_type\": \"Integer\"}}",
                       (int64_t)axis->edges[0], (int64_t)axis->edges[bins], bins);
    } else if (axis->kind == WF_AXIS_REGULAR) {
        wf_text_put(out, "{\"type\": \"regular\", \"lower\": ");
        wf_json_double(out, axis->edges[0]);
        wf_text_put(out, ", \"upper\": ");
        wf_json_double(out, axis->edges[bins]);
        wf_text_printf(out, ", \"bins\": %zu", bins);
    } else {
        wf_text_put(out, "{\"type\": \"variable\", \"edges\": ");
        wf_json_doubles(out, axis->edges, bins + 1);
    }
    wf_text_put(out, axis->kind == WF_AXIS_CATEGORY
                         ? ", \"flow\": false"
                         : ", \"underflow\": true, \"overflow\": true, \"circular\": false");
    if (axis->name) {
        wf_text_put(out, ", \"metadata\": {\"name\": ");
        wf_json_string(out, axis->name);
    }
    if (axis->label) {
        wf_text_put(out, axis->name ? ", \"label\": " : ", \"metadata\": {\"label\": ");
        wf_json_string(out, axis->label);
    }
    wf_text_put(out, axis->name || axis->label ? "}}" : "}");
}

static void put_storage(const writer *w) {
    bool weighted = w->output->weighted;
    if (w->output->kind == WF_OUTPUT_INTEGRAL) {
        wf_text_put(w->out, "\"weighted\"");
        put_member(w, "values", VALUE_OR_ZERO);
        put_member(w, "variances", VARIANCE_OR_ZERO);
        return;
    }
    if (wf_output_has(w->output, WF_ROLE_XX)) {
        wf_text_put(w->out, weighted ? "\"weighted_mean\"" : "\"mean\"");
        put_member(w, weighted ? "sum_of_weights" : "counts", weighted ? SUM_OF_W : COUNT);
        if (weighted) put_member(w, "sum_of_weights_squared", SUM_OF_WW);
        put_member(w, "values", VALUE_OR_ZERO);
        put_member(w, "variances", VARIANCE_OR_ZERO);
    } else if (wf_kind_of(w->output)->takes_value) {
        wf_text_put(w->out, "\"double\"");
        put_member(w, "values", w->cells ? VALUE_OR_ZERO : SUM_OF_X);
    } else {
        wf_text_put(w->out, weighted ? "\"weighted\"" : "\"int\"");
        put_member(w, "values", weighted ? SUM_OF_W : COUNT);
        if (weighted) put_member(w, "variances", SUM_OF_WW);
    }
}

// UHI's sparse form: for each axis, the slot of every cell that is listed.
static void put_index(const writer *w) {
    for (int axis = 0; axis < w->view->declared->axis_count; axis++) {
        wf_text_put(w->out, axis ? "], [" : ",\n     \"index\": [[");
        for (int32_t cell = 0, cells = wf_output_cells(w->output); cell < cells; cell++) {
            wf_json_separate(w->out, (size_t)cell);
            wf_json_count(w->out, (uint64_t)wf_view_slot(w->view, cell, axis));
        }
    }
    wf_text_put(w->out, "]]");
}

static void put_histogram(const writer *w) {
    wf_text_put(w->out, ", \"value\": {\"uhi_schema\": 1,\n    \"axes\": [");
    for (int i = 0; i < w->view->declared->axis_count; i++) {
        if (i) wf_text_put(w->out, ",\n             ");
        put_axis(w->out, &w->view->axes[i]);
    }
    wf_text_put(w->out, "],\n    \"storage\": {\"type\": ");
    put_storage(w);
    if (w->view->is_joint) put_index(w);
    wf_text_put(w->out, "}},\n    \"nans\": ");
    wf_json_count(w->out, wf_tally_nans(w->tally, w->index));
}

static void put_scaled_count(const writer *w) {
    put_member(w, "value", SUM_OF_W);
    put_member(w, "variance", SUM_OF_WW);
}

static void put_output(const writer *w) {
    const wf_output *output = w->output;
    wf_json_string(w->out, output->name);
    wf_text_printf(w->out, ": {\"kind\": \"%s\"", wf_output_kind_name(output->kind));
    if (output->kept)
        wf_write_top(w->out, w->tally, output, w->index);
    else if (output->axis_count || wf_kind_of(output)->axes == WF_REQUIRED)
        put_histogram(w);
    else if (output->weighted && !wf_kind_of(output)->takes_value)
        put_scaled_count(w);
    else
        put_member(w, "value", w->cells ? VALUE : output->kind == WF_OUTPUT_SUM ? SUM_OF_X : COUNT);

    if (output->kind == WF_OUTPUT_INTEGRAL) put_member(w, "error", ERROR);
    if (output->integer) put_member(w, "exact", EXACT);
    if (wf_output_has(output, WF_ROLE_BEST)) put_member(w, "event", EVENT);
    if (wf_output_has(output, WF_ROLE_XX)) {
        put_member(w, "count", COUNT);
        put_member(w, "variance", VARIANCE);
        put_member(w, "error", ERROR);
        if (output->weighted && !output->axis_count) {
            put_member(w, "sum_of_weights", SUM_OF_W);
            put_member(w, "sum_of_weights_squared", SUM_OF_WW);
        }
    }
}

static wf_status put_view(const wf_dense_view *view, wf_text *out, wf_error *err) {
    writer w = {out, view->tally, view->output, view->index, .view = view};
    int32_t count = wf_output_cells(w.output);
    if (wf_output_has(w.output, WF_ROLE_XX) || wf_output_has(w.output, WF_ROLE_BEST) ||
        w.output->kind == WF_OUTPUT_INTEGRAL) {
        w.cells = calloc((size_t)count, sizeof *w.cells);
        if (!w.cells) return wf_out_of_memory(err);
        for (int32_t at = 0; at < count; at++) w.cells[at] = wf_tally_cell(w.tally, w.index, at);
    }
    w.sums = malloc((size_t)count * sizeof *w.sums);
    out->failed |= !w.sums;
    if (w.sums) put_output(&w);
    free(w.sums);
    free(w.cells);
    return WF_OK;
}

wf_status wf_result_write_outputs(const wf_result *result, wf_text *out, wf_error *err) {
    wf_text_put(out, "{");
    for (int i = 0; i < wf_own_outputs(result); i++) {
        wf_text_put(out, i ? ",\n  " : "\n  ");
        wf_dense_view view;
        wf_status status = wf_view_open(&view, result->tally, i, err);
        if (!status) status = put_view(&view, out, err);
        if (!status) wf_result_write_derivatives(result, i, &view, out);
        wf_view_close(&view);
        WF_TRY(status);
        wf_text_put(out, "}");
    }
    wf_text_put(out, "}");
    return wf_text_status(out, err);
}
