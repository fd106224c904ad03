// values.c: turns exact sums into statistics, with one rounding each.
#include "fold/values.h"

#include <float.h>

#include "base/pages.h"
#include "fold/sparse.h"
#include "fold/state.h"

uint64_t wf_tally_count(const wf_tally *tally, int output, int32_t cell) {
    const wf_state *state = &tally->states[output];
    return state->fills ? state->fills[cell] : state->rows;
}

uint64_t wf_tally_nans(const wf_tally *tally, int output) { return tally->states[output].nans; }

double wf_tally_sum(const wf_tally *tally, int output, wf_role role, int32_t cell) {
    if (!wf_role_is_sum(role)) return 0;
    if (tally->outputs[output].replicated) {
        if (role != WF_ROLE_W && role != WF_ROLE_WW) return 0;
        wf_cell estimate = wf_tally_cell(tally, output, cell);
        return role == WF_ROLE_W ? estimate.value : estimate.variance;
    }
    wf_big sum;
    double special = wf_state_sum(&tally->states[output], role, cell, &sum);
    return isfinite(special) ? wf_big_round(&sum) : special;
}

void wf_tally_exact(const wf_tally *tally, int output, int32_t cell, wf_text *out) {
    wf_big sum;
    wf_state_sum(&tally->states[output], WF_ROLE_X, cell, &sum);
    wf_big_print_integer(&sum, out);
}

void wf_state_moment(const wf_output *output, const wf_state *state, wf_role role, int32_t cell,
                     wf_moment *out) {
    out->special = 0;
    if (wf_output_has(output, role))
        out->special = wf_state_sum(state, role, cell, &out->exact);
    else
        wf_big_set(&out->exact, state->fills ? state->fills[cell] : state->rows, 0);
}

bool wf_moment_underflows(const wf_moment *sum, uint64_t products) {
    wf_big least;
    wf_big_set(&least, products, DBL_MIN_EXP - 1);
    return isfinite(sum->special) && wf_big_compare(&sum->exact, &least) < 0;
}

static wf_cell describe(const wf_tally *tally, int output, int32_t cell, bool only_value) {
    wf_cell result = {.count = wf_tally_count(tally, output, cell),
                      .value = NAN,
                      .variance = NAN,
                      .error = NAN,
                      .only_value = only_value};
    const wf_output *declared = &tally->outputs[output];
    wf_kind_of(declared)->describe(declared, &tally->states[output], cell, &result);
    return result;
}

wf_cell wf_tally_cell(const wf_tally *tally, int output, int32_t cell) {
    return describe(tally, output, cell, false);
}

// The one accumulator that a quantity is, rounded. WF_ROLE_COUNT if it takes more than that.
static wf_role role_of(const wf_output *output, wf_quantity quantity) {
    if (output->replicated) return WF_ROLE_COUNT;
    if (quantity >= WF_WEIGHTS) return quantity == WF_WEIGHTS ? WF_ROLE_W : WF_ROLE_WW;
    if (output->kind == WF_OUTPUT_SUM && quantity == WF_VALUES) return WF_ROLE_X;
    if (output->kind != WF_OUTPUT_HISTOGRAM || quantity == WF_ERRORS) return WF_ROLE_COUNT;
    return !output->weighted ? WF_ROLE_FILLS : quantity == WF_VALUES ? WF_ROLE_W : WF_ROLE_WW;
}

void wf_tally_array(const wf_tally *tally, int output, wf_quantity quantity, double *out) {
    const wf_state *state = &tally->states[output];
    wf_role role = role_of(&tally->outputs[output], quantity);
    int32_t cells = wf_tally_cells(tally, output);
    if (quantity >= WF_WEIGHTS) quantity = quantity == WF_WEIGHTS ? WF_VALUES : WF_VARIANCES;
    wf_pages_expect_dense(out, (size_t)cells * sizeof *out);
    if (wf_role_is_sum(role)) {
        for (int32_t first = 0; first < state->cells; first += WF_RUN)
            wf_sums_round(&state->sums[role - WF_ROLE_W], first, wf_run_length(state->cells, first),
                          out + first);
    } else if (role == WF_ROLE_FILLS) {
        for (int32_t at = 0; at < state->cells; at++) out[at] = (double)state->fills[at];
    } else {
        for (int32_t at = 0; at < cells; at++) {
            wf_cell cell = describe(tally, output, at, quantity == WF_VALUES);
            out[at] = quantity == WF_VALUES      ? cell.value
                      : quantity == WF_VARIANCES ? cell.variance
                                                 : cell.error;
        }
    }
}
