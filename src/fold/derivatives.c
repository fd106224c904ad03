// derivatives.c: finds an output's derivatives among the sums, and rounds them.
#include "fold/derivatives.h"

#include <stdlib.h>
#include <string.h>

#include "fold/sparse.h"
#include "fold/state.h"

static const char *const suffixes[] = {"", ".grad", ".weights.grad", ".hessian",
                                       ".weights.hessian"};

bool wf_output_is_differentiable(const wf_output *output) {
    bool sums = wf_output_has(output, WF_ROLE_X) || wf_output_has(output, WF_ROLE_W);
    return sums && !output->integer && !output->hidden && !output->derivative;
}

void wf_name_derivative(const char *output, wf_derivative derivative, wf_text *out) {
    wf_text_printf(out, "%s%s", output, suffixes[derivative]);
}

void wf_name_component(const char *param, const wf_shape *shape, int32_t element, wf_text *out) {
    wf_text_put(out, param);
    int32_t stride = wf_shape_width(shape);
    for (int i = 0; i < shape->rank; i++) {
        stride /= shape->extents[i];
        wf_text_printf(out, "[%d]", (int)(element / stride % shape->extents[i]));
    }
}

int wf_count_own_outputs(const wf_output *outputs, int count) {
    while (count && outputs[count - 1].derivative) count--;
    return count;
}

const wf_axis *wf_find_components(const wf_output *outputs, int count) {
    const wf_output *last = count ? &outputs[count - 1] : NULL;
    return last && last->derivative ? &last->axes[last->axis_count - 1] : NULL;
}

// The last component's indices give the extents. Names from a damaged file may make no sense, and
// are then each a param of their own.
size_t wf_param_of_components(const wf_axis *components, int32_t first, wf_shape *out) {
    const char *name = components->names[first];
    size_t size = strcspn(name, "[");
    int32_t end = first + 1;
    while (name[size] && end < components->bins &&
           strncmp(components->names[end], name, size + 1) == 0)
        end++;
    *out = (wf_shape){.type = WF_F64};
    int64_t width = 1;
    char *at = (char *)components->names[end - 1] + size;
    for (; *at == '[' && out->rank < WF_MAX_RANK; at += *at == ']') {
        long index = strtol(at + 1, &at, 10);
        if (index < 0 || index >= end - first || width > end - first) break;
        width *= out->extents[out->rank++] = (int32_t)index + 1;
    }
    if (!*at && width == end - first) return size;
    out->rank = 0;
    return strlen(name);
}

int wf_find_derivative(const wf_output *outputs, int count, int of, wf_derivative derivative) {
    const char *name = outputs[of].name;
    size_t size = strlen(name);
    for (int i = count - 1; i > of && outputs[i].derivative; i--) {
        const wf_output *sum = &outputs[i];
        if (outputs[of].kept || sum->derivative != derivative ||
            strncmp(sum->name, name, size) != 0 ||
            strcmp(sum->name + size, suffixes[derivative]) != 0)
            continue;
        int64_t cells = wf_output_cells(&outputs[of]);
        for (int k = 0; k < wf_derivative_order(derivative); k++)
            cells *= wf_find_components(outputs, count)->bins;
        bool fits = cells == wf_output_cells(sum) && wf_key_axes(sum) == wf_key_axes(&outputs[of]);
        return fits ? i : -1;
    }
    return -1;
}

static bool comes_before(const uint64_t *a, const uint64_t *b, size_t words) {
    size_t i = 0;
    while (i + 1 < words && a[i] == b[i]) i++;
    return a[i] < b[i];
}

// The sum has only the keys at which something depended on the params.
static wf_status round_by_keys(const wf_tally *tally, int of, int sum, double *out, wf_error *err) {
    size_t words = (size_t)wf_key_axes(&tally->outputs[of]), count, fewer;
    size_t width = (size_t)wf_output_cells(&tally->outputs[sum]);
    const uint64_t *all = wf_tally_items(tally, of, &count);
    const uint64_t *some = wf_tally_items(tally, sum, &fewer);
    double *rounded = malloc((fewer * width + 1) * sizeof *rounded);
    if (!rounded) return wf_out_of_memory(err);
    wf_tally_array(tally, sum, WF_VALUES, rounded);
    memset(out, 0, count * width * sizeof *out);
    for (size_t i = 0, k = 0; i < count && k < fewer; i++)
        if (!comes_before(all + i * words, some + k * words, words))
            memcpy(out + i * width, rounded + k++ * width, width * sizeof *out);
    free(rounded);
    return WF_OK;
}

// A sum that is not there is 0.
static wf_status round_sum(const wf_tally *tally, int of, wf_derivative derivative, double *out,
                           wf_error *err) {
    int sum = wf_find_derivative(tally->outputs, tally->output_count, of, derivative);
    if (sum < 0) return WF_OK;
    if (wf_key_axes(&tally->outputs[of])) return round_by_keys(tally, of, sum, out, err);
    wf_tally_array(tally, sum, WF_VALUES, out);
    return WF_OK;
}

// With m = X / W:    m_i = (X_i - m W_i) / W    m_ij = (X_ij - m W_ij - m_i W_j - m_j W_i) / W
static wf_status divide_by_weights(const wf_tally *tally, int output, int order, size_t n,
                                   double *out, wf_error *err) {
    const wf_output *mean = &tally->outputs[output];
    size_t cells = (size_t)wf_tally_cells(tally, output), size = cells * n;
    if (!size) return WF_OK;
    double *w_i = calloc(order == 1 ? size : size * (2 + n), sizeof *w_i);
    if (!w_i) return wf_out_of_memory(err);
    double *m_i = order == 1 ? out : w_i + size, *w_ij = order == 1 ? NULL : m_i + size;
    wf_status status = round_sum(tally, output, WF_GRADIENT_OF_WEIGHTS, w_i, err);
    if (!status && w_ij) status = round_sum(tally, output, WF_GRADIENT, m_i, err);
    if (!status && w_ij) status = round_sum(tally, output, WF_HESSIAN_OF_WEIGHTS, w_ij, err);
    for (size_t cell = 0; !status && cell < cells; cell++) {
        wf_cell found = wf_tally_cell(tally, output, (int32_t)cell);
        double m = found.value, w = mean->weighted
                                        ? wf_tally_sum(tally, output, WF_ROLE_W, (int32_t)cell)
                                        : (double)found.count;
        for (size_t i = cell * n; i < (cell + 1) * n; i++) {
            m_i[i] = (m_i[i] - m * w_i[i]) / w;
            for (size_t j = cell * n, at = i * n; w_ij && j <= i; j++, at++)
                out[at] = (out[at] - m * w_ij[at] - m_i[i] * w_i[j] - m_i[j] * w_i[i]) / w;
        }
    }
    free(w_i);
    return status;
}

wf_status wf_tally_derivatives(const wf_tally *tally, int output, int order, double *out,
                               wf_error *err) {
    size_t n = (size_t)wf_find_components(tally->outputs, tally->output_count)->bins;
    WF_TRY(round_sum(tally, output, order == 1 ? WF_GRADIENT : WF_HESSIAN, out, err));
    if (wf_output_has(&tally->outputs[output], WF_ROLE_XX))
        WF_TRY(divide_by_weights(tally, output, order, n, out, err));
    size_t cells = order == 2 ? (size_t)wf_tally_cells(tally, output) : 0;
    for (double *matrix = out; matrix < out + cells * n * n; matrix += n * n)
        for (size_t i = 0; i < n; i++)
            for (size_t j = 0; j < i; j++) matrix[j * n + i] = matrix[i * n + j];
    return WF_OK;
}
