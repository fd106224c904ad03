// values.c: turns exact sums into statistics, with one rounding each.
#include "fold/values.h"

#include <math.h>

#include "fold/state.h"

uint64_t wf_tally_count(const wf_tally *tally, int output, int32_t cell) {
    const wf_state *state = &tally->states[output];
    return state->fills ? state->fills[cell] : state->rows;
}

uint64_t wf_tally_nans(const wf_tally *tally, int output) { return tally->states[output].nans; }

double wf_tally_sum(const wf_tally *tally, int output, wf_role role, int32_t cell) {
    if (!wf_role_is_sum(role)) return 0;
    wf_big sum;
    double special = wf_state_sum(&tally->states[output], role, cell, &sum);
    return isfinite(special) ? wf_big_round(&sum) : special;
}

void wf_tally_exact(const wf_tally *tally, int output, int32_t cell, wf_text *out) {
    wf_big sum;
    wf_state_sum(&tally->states[output], WF_ROLE_X, cell, &sum);
    wf_big_print_integer(&sum, out);
}

// A sum's finite part, or else in `special` the infinity or NaN that it has become.
typedef struct moment {
    wf_big exact;
    double special;
} moment;

// With no weights, both sums of weights are the number of fills.
static void get_moment(const wf_output *output, const wf_state *state, wf_role role, int32_t cell,
                       moment *out) {
    out->special = 0;
    if (wf_output_has(output, role))
        out->special = wf_state_sum(state, role, cell, &out->exact);
    else
        wf_big_set(&out->exact, state->fills ? state->fills[cell] : state->rows, 0);
}

static double rounded(const moment *sum) {
    return isfinite(sum->special) ? wf_big_round(&sum->exact) : sum->special;
}

static void describe_bin(const moment *w, const moment *ww, wf_cell *cell) {
    wf_big one;
    wf_big_set(&one, 1, 0);
    cell->value = rounded(w);
    cell->variance = rounded(ww);
    cell->error = isfinite(ww->special) ? wf_big_round_root(&ww->exact, &one) : ww->special;
    cell->has_value = cell->has_variance = cell->has_error = true;
}

// Divides as IEEE does, where one of the two is not finite and only the other's sign matters.
static double special_ratio(const moment *x, const moment *w) {
    if (!isfinite(w->special)) return isfinite(x->special) && !isnan(w->special) ? 0 : NAN;
    if (isnan(x->special)) return NAN;
    return w->exact.negative ? -x->special : x->special;
}

//     mean = X / W        variance = (W XX - X^2) / (W^2 - WW)        error^2 = variance WW / W^2
static void describe_mean(const moment *w, const moment *ww, const moment *x, const moment *xx,
                          bool weighted, wf_cell *cell) {
    if (isfinite(w->special) && !w->exact.size) return;
    bool finite = isfinite(x->special) && isfinite(w->special);
    cell->has_value = true;
    cell->value = finite ? wf_big_round_ratio(&x->exact, &w->exact) : special_ratio(x, w);
    if (cell->count < 2) return;
    if (!finite || !isfinite(xx->special) || !isfinite(ww->special)) {
        cell->has_variance = cell->has_error = true; // and both are NaN
        return;
    }

    wf_big w2, x2, spread, freedom;
    wf_big_multiply(&w2, &w->exact, &w->exact);
    wf_big_subtract(&freedom, &w2, &ww->exact);
    if (!freedom.size) return;
    wf_big_multiply(&x2, &x->exact, &x->exact);
    wf_big_multiply(&spread, &w->exact, &xx->exact);
    wf_big_subtract(&spread, &spread, &x2);
    cell->has_variance = true;
    cell->variance = wf_big_round_ratio(&spread, &freedom);
    if (signbit(cell->variance)) {
        // Negative weights can do this, and then there is no error. So can squares that underflow.
        if (weighted && cell->variance < 0) return;
        cell->variance = 0;
        wf_big_set(&spread, 0, 0);
    }

    wf_big_multiply(&spread, &spread, &ww->exact);
    wf_big_multiply(&freedom, &freedom, &w2);
    cell->has_error = true;
    cell->error = wf_big_round_root(&spread, &freedom);
}

wf_cell wf_tally_cell(const wf_tally *tally, int output, int32_t cell) {
    const wf_output *declared = &tally->outputs[output];
    const wf_state *state = &tally->states[output];
    wf_cell result = {
        .count = wf_tally_count(tally, output, cell), .value = NAN, .variance = NAN, .error = NAN};
    moment w, ww, x, xx;
    switch (declared->kind) {
    case WF_OUTPUT_COUNT:
    case WF_OUTPUT_HISTOGRAM:
        get_moment(declared, state, WF_ROLE_W, cell, &w);
        get_moment(declared, state, WF_ROLE_WW, cell, &ww);
        describe_bin(&w, &ww, &result);
        break;
    case WF_OUTPUT_MEAN:
        get_moment(declared, state, WF_ROLE_W, cell, &w);
        get_moment(declared, state, WF_ROLE_WW, cell, &ww);
        get_moment(declared, state, WF_ROLE_X, cell, &x);
        get_moment(declared, state, WF_ROLE_XX, cell, &xx);
        describe_mean(&w, &ww, &x, &xx, declared->weighted, &result);
        break;
    case WF_OUTPUT_MIN:
    case WF_OUTPUT_MAX:
        result.has_value = state->best[cell].rank != 0;
        if (result.has_value) result.value = wf_best_value(declared->kind, state->best[cell].rank);
        result.event = state->best[cell].event;
        break;
    case WF_OUTPUT_SUM:
        result.has_value = true;
        result.value = wf_tally_sum(tally, output, WF_ROLE_X, cell);
        break;
    case WF_OUTPUT_ROWS:
        result.has_value = true;
        result.value = (double)result.count;
        break;
    }
    return result;
}
