// write_result.c: chooses the ROOT class for each output, and writes those that are one number.
#include "format/root/write_result.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "fold/sparse.h"
#include "fold/view.h"
#include "format/root/write_tree.h"
#include "format/rows.h"
#include "result/derivatives.h"

// The most bytes that an output's arrays, edges and names take.
static double size_of(const wf_output *output) {
    double cells = wf_output_has(output, WF_ROLE_XX) ? 3 + output->weighted : 2, axes = 0;
    for (const wf_axis *axis = output->axes; axis < output->axes + output->axis_count; axis++) {
        cells *= axis->bins + 2;
        if (axis->kind == WF_AXIS_EDGES || axis->kind == WF_AXIS_LOGARITHMIC)
            axes += 8.0 * axis->bins;
        for (int32_t i = 0; axis->names && i < axis->bins; i++)
            axes += 48 + (double)strlen(axis->names[i]);
    }
    return 8 * cells + axes;
}

wf_status wf_root_check_output(const wf_output *output, wf_error *err) {
    const char *name = output->name;
    if (output->axis_count > 3)
        return wf_fail(err, WF_EUSAGE, "'%s' has %d axes, and ROOT's histograms have at most 3",
                       name, output->axis_count);
    if (output->axis_count && wf_output_has(output, WF_ROLE_BEST))
        return wf_fail(err, WF_EUSAGE, "'%s' is a %s in each bin, which ROOT has no class for",
                       name, wf_output_kind_name(output->kind));
    if (size_of(output) > WF_ROOT_LARGEST_OBJECT)
        return wf_fail(err, WF_EUSAGE, "'%s' has too many bins for ROOT's limit of 1 GB", name);
    if (strlen(name) > WF_ROOT_LONGEST_NAME)
        return wf_fail(err, WF_EUSAGE, "the name '%.40s...' is too long for ROOT", name);
    return WF_OK;
}

// Whether an output's one number is an integer that 64 bits can hold. `out` fails if memory does.
static bool is_whole(const wf_result *result, int index, int64_t *value, wf_text *out) {
    const wf_output *output = &result->outputs[index];
    if (!output->integer) {
        *value = (int64_t)wf_tally_count(result->tally, index, 0);
        return (output->field_count || wf_output_has(output, WF_ROLE_FILLS)) && *value >= 0;
    }
    wf_text exact = {0};
    wf_tally_exact(result->tally, index, 0, &exact);
    errno = 0;
    *value = exact.failed ? 0 : strtoll(exact.data, NULL, 10);
    bool fits = !errno;
    out->failed |= exact.failed;
    wf_text_release(&exact);
    return fits;
}

static const char *put_parameter(const wf_result *result, int index, wf_text *out) {
    enum { MERGES_BY_MAX = 1 << 17, MERGES_BY_MIN = 1 << 18 }; // hadd adds the others
    const wf_output *output = &result->outputs[index];
    int64_t whole;
    bool is_integer = is_whole(result, index, &whole, out);
    size_t parameter = wf_root_begin(out, 2);
    wf_root_put_tobject(out, 0,
                        !wf_output_has(output, WF_ROLE_BEST) ? 0
                        : wf_kind_of(output)->prefers_lowest ? MERGES_BY_MIN
                                                             : MERGES_BY_MAX);
    wf_root_put_string(out, output->name);
    wf_cell cell = wf_tally_cell(result->tally, index, 0);
    // The extreme of nothing must lose to every value when hadd compares them.
    if (wf_output_has(output, WF_ROLE_BEST) && !cell.has_value)
        cell.value = output->kind == WF_OUTPUT_MAX ? -INFINITY : INFINITY;
    wf_root_put(out, is_integer ? (uint64_t)whole : wf_bits_of_double(cell.value), 8);
    wf_root_end(out, parameter);
    return is_integer ? "TParameter<Long64_t>" : "TParameter<double>";
}

// Gives a branch of a `top` underscores until no payload has its name.
static const char *name_apart(const wf_output *top, char *name) {
    for (int i = 0; i < top->payload_count; i++)
        if (strcmp(top->payloads[i].name, name) == 0) {
            *strchr(name, 0) = '_';
            return name_apart(top, name);
        }
    return name;
}

static wf_status add_top(const wf_dense_view *view, wf_root_draft *draft, wf_error *err) {
    enum { OWN = 2 };
    const wf_output *top = view->output;
    char value[8 + WF_MAX_PAYLOADS] = "value", event[8 + WF_MAX_PAYLOADS] = "event";
    wf_field fields[OWN + WF_MAX_PAYLOADS] = {
        {name_apart(top, value), .shape.type = top->value_type},
        {name_apart(top, event), .shape.type = WF_U64}};
    wf_side_tree tree = {.layout = {.name = top->name, .fields = fields, .field_count = OWN}};
    for (int i = 0; i < top->payload_count; i++)
        fields[tree.layout.field_count++] = top->payloads[i];
    size_t count;
    const uint64_t *items = wf_tally_items(view->tally, view->index, &count);
    for (int f = -1; f < tree.layout.field_count; f++) {
        uint64_t number = f < 0 ? count : count * wf_type_size(fields[f].shape.type);
        wf_text_append(&tree.batch, &number, sizeof number);
    }
    for (int f = 0; f < tree.layout.field_count; f++)
        for (size_t i = 0; i < count; i++) {
            const uint64_t *item = items + i * (size_t)wf_item_words(top);
            uint64_t bits = f >= OWN ? item[WF_TOP_PAYLOADS + f - OWN]
                            : f      ? item[WF_TOP_EVENT]
                                     : wf_top_value(top->value_type, item[WF_TOP_PLACE]);
            wf_root_put(&tree.batch, bits, wf_type_size(fields[f].shape.type));
        }
    wf_status status = wf_text_status(&tree.batch, err);
    if (!status) status = wf_root_add_side_tree(draft, &tree, err);
    wf_text_release(&tree.batch);
    return status;
}

// An axis of keys becomes one of labels.
static wf_status add_output(const wf_dense_view *view, wf_root_draft *draft, wf_error *err) {
    const wf_output *output = view->output;
    if (output->kept) return add_top(view, draft, err);
    if (view->own) WF_TRY(wf_root_check_output(output, err));
    wf_result seen = {.outputs = output - view->index, .tally = (wf_tally *)view->tally};
    bool has_bins =
        output->axis_count || wf_output_has(output, WF_ROLE_XX) || wf_output_shows_weights(output);
    wf_text object = {0};
    const char *class_name =
        (has_bins ? wf_root_put_histogram : put_parameter)(&seen, view->index, &object);
    wf_root_label label = {class_name, output->name, has_bins ? output->name : "", NULL};
    return wf_root_draft_add(draft, &label, &object, err);
}

static wf_status add_outputs(const wf_result *result, wf_root_draft *draft, wf_error *err) {
    for (int i = 0; i < wf_own_outputs(result); i++) {
        wf_dense_view view;
        wf_status status = wf_view_open(&view, result->tally, i, err);
        if (!status) status = add_output(&view, draft, err);
        wf_view_close(&view);
        WF_TRY(status);
    }
    return WF_OK;
}

// They make a tree, since hadd would add parameters up.
static wf_status add_quantiles(const wf_result *result, wf_root_draft *draft, wf_error *err) {
    wf_field fields[] = {{"probability", .shape.type = WF_F64}, {"value", .shape.type = WF_F64}};
    wf_side_tree tree = {.layout = {.name = "quantiles", .fields = fields, .field_count = 2}};
    const wf_remark *end = result->remarks + result->remark_count;
    uint64_t count = 0;
    for (const wf_remark *r = result->remarks; r < end; r++) count += r->kind == WF_REMARK_QUANTILE;
    if (!count) return WF_OK;
    wf_text_append(&tree.batch, (uint64_t[]){count, 8 * count, 8 * count}, 3 * sizeof count);
    for (int f = 0; f < 2; f++)
        for (const wf_remark *r = result->remarks; r < end; r++)
            if (r->kind == WF_REMARK_QUANTILE)
                wf_root_put(&tree.batch,
                            f ? wf_bits_of_double(wf_parse_double(r->place, NULL)) : r->number, 8);
    wf_status status = wf_text_status(&tree.batch, err);
    if (!status) status = wf_root_add_side_tree(draft, &tree, err);
    wf_text_release(&tree.batch);
    return status;
}

static wf_status write_outputs(const wf_result *result, wf_root_draft *draft, wf_text *out,
                               wf_error *err) {
    wf_result *derivatives;
    WF_TRY(add_outputs(result, draft, err));
    WF_TRY(add_quantiles(result, draft, err));
    WF_TRY(wf_result_of_derivatives(result, &derivatives, err));
    wf_status status = add_outputs(derivatives, draft, err);
    wf_result_free(derivatives);
    WF_TRY(status);
    WF_TRY(wf_root_draft_finish(draft, out, err));
    wf_text_append(out, draft->bytes.data, draft->bytes.size);
    return wf_text_status(out, err);
}

wf_status wf_root_write_result(const wf_result *result, wf_text *out, wf_error *err) {
    char digest[33], title[1200];
    wf_tally_digest(result->tally, digest);
    snprintf(title, sizeof title, "%.1024s, %" PRIu64 " events, Warpfold digest %s", result->kernel,
             result->events, digest);
    wf_root_draft draft = {title, .origin = wf_root_header_size(title)};
    wf_status status = write_outputs(result, &draft, out, err);
    wf_root_draft_release(&draft);
    return status;
}
