// result.c: the public result: its values and its text.
#include <math.h>

#include "api/api.h"
#include "fold/sparse.h"
#include "io/url.h"
#include "report/report.h"
#include "result/datasets.h"
#include "result/derivatives.h"

uint64_t wf_result_events(const wf_result *result) { return result->events; }
double wf_result_seconds(const wf_result *result) { return result->seconds; }

void wf_result_digest(const wf_result *result, char digest[33]) {
    wf_result_hash_values(result, digest);
}

int wf_result_outputs(const wf_result *result) { return wf_own_outputs(result); }

static const wf_output *output_at(const wf_result *result, int output) {
    bool exists = output >= 0 && output < result->output_count;
    return exists && !result->outputs[output].derivative ? &result->outputs[output] : NULL;
}

const char *wf_result_name(const wf_result *result, int output) {
    return output_at(result, output) ? result->outputs[output].name : NULL;
}

const char *wf_result_kind(const wf_result *result, int output) {
    return output_at(result, output) ? wf_output_kind_name(result->outputs[output].kind) : NULL;
}

int wf_result_axes(const wf_result *result, int output) {
    return output_at(result, output) ? result->outputs[output].axis_count : 0;
}

static wf_axis axis_at(const wf_result *result, int output, int axis) {
    if (axis < 0 || axis >= wf_result_axes(result, output)) return (wf_axis){0};
    return result->outputs[output].axes[axis];
}

int wf_result_bins(const wf_result *result, int output, int axis) {
    wf_axis found = axis_at(result, output, axis);
    return found.kind == WF_AXIS_KEY ? (int)wf_result_items(result, output) : found.bins;
}

const double *wf_result_edges(const wf_result *result, int output, int axis) {
    return axis_at(result, output, axis).edges;
}

const char *wf_result_category(const wf_result *result, int output, int axis, int bin) {
    wf_axis found = axis_at(result, output, axis);
    return found.names && bin >= 0 && bin < found.bins ? found.names[bin] : NULL;
}

const char *wf_result_axis_kind(const wf_result *result, int output, int axis) {
    wf_axis found = axis_at(result, output, axis);
    return found.bins || found.kind == WF_AXIS_KEY ? wf_axis_kind_name(found.kind) : NULL;
}

const char *wf_result_axis_label(const wf_result *result, int output, int axis) {
    return axis_at(result, output, axis).label;
}

const char *wf_result_axis_name(const wf_result *result, int output, int axis) {
    return axis_at(result, output, axis).name;
}

int wf_result_is_weighted(const wf_result *result, int output) {
    return output_at(result, output) && result->outputs[output].weighted;
}

int wf_result_is_integer(const wf_result *result, int output) {
    return output_at(result, output) && result->outputs[output].integer;
}

size_t wf_result_cells(const wf_result *result, int output) {
    return output_at(result, output) ? (size_t)wf_tally_cells(result->tally, output) : 0;
}

static wf_cell cell_at(const wf_result *result, int output, size_t cell) {
    WF_IN_STANDARD_STATE;
    if (cell >= wf_result_cells(result, output))
        return (wf_cell){.value = NAN, .variance = NAN, .error = NAN};
    return wf_tally_cell(result->tally, output, (int32_t)cell);
}

uint64_t wf_result_count(const wf_result *result, int output, size_t cell) {
    if (cell >= wf_result_cells(result, output)) return 0;
    return wf_tally_count(result->tally, output, (int32_t)cell);
}

double wf_result_value(const wf_result *result, int output, size_t cell) {
    return cell_at(result, output, cell).value;
}

double wf_result_variance(const wf_result *result, int output, size_t cell) {
    return cell_at(result, output, cell).variance;
}

double wf_result_error(const wf_result *result, int output, size_t cell) {
    return cell_at(result, output, cell).error;
}

static double sum_at(const wf_result *result, int output, wf_role role, size_t cell) {
    WF_IN_STANDARD_STATE;
    if (cell >= wf_result_cells(result, output)) return NAN;
    return wf_tally_sum(result->tally, output, role, (int32_t)cell);
}

double wf_result_weight(const wf_result *result, int output, size_t cell) {
    return sum_at(result, output, WF_ROLE_W, cell);
}

double wf_result_squared_weight(const wf_result *result, int output, size_t cell) {
    return sum_at(result, output, WF_ROLE_WW, cell);
}

uint64_t wf_result_event(const wf_result *result, int output, size_t cell) {
    wf_cell found = cell_at(result, output, cell);
    bool has_event = found.has_value && (wf_output_has(&result->outputs[output], WF_ROLE_BEST) ||
                                         result->outputs[output].kept);
    return has_event ? found.event : UINT64_MAX;
}

wf_status wf_result_exact(const wf_result *result, int output, size_t cell, char **out,
                          wf_error *err) {
    if (cell >= wf_result_cells(result, output) || !result->outputs[output].integer)
        return wf_fail(err, WF_EUSAGE, "cell %zu of output %d is not a sum of integers", cell,
                       output);
    wf_text text = {0};
    wf_tally_exact(result->tally, output, (int32_t)cell, &text);
    return wf_hand_over(WF_OK, &text, out, err);
}

wf_status wf_result_describe(const wf_result *result, unsigned flags, int width, char **out,
                             wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_text text = {0};
    wf_report_style style = {width, flags & WF_AS_UNICODE};
    wf_status status = flags & WF_AS_JSON ? wf_result_to_json(result, &text, err)
                                          : wf_report_text(result, &style, &text, err);
    return wf_hand_over(status, &text, out, err);
}

wf_status wf_result_draw(const wf_result *result, int output, char **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    if (!output_at(result, output)) return wf_fail(err, WF_EUSAGE, "there is no output %d", output);
    wf_text text = {0};
    return wf_hand_over(wf_report_svg_of(result, output, &text, err), &text, out, err);
}

wf_status wf_result_load(const char *path, wf_result **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_result *result;
    WF_TRY(wf_result_read_file(path, &result, err));
    wf_status status = wf_result_note_read(result, WF_SHOWN(WF_LOCAL(path)), err);
    if (status)
        wf_result_free(result);
    else
        *out = result;
    return status;
}

wf_status wf_result_from_json(const char *text, size_t size, wf_result **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    return wf_result_parse(text, size, out, err);
}
