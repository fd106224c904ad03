// values.c: turns exact sums into statistics, with one rounding each.
#include "fold/values.h"

#include <float.h>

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

wf_cell wf_tally_cell(const wf_tally *tally, int output, int32_t cell) {
    wf_cell result = {
        .count = wf_tally_count(tally, output, cell), .value = NAN, .variance = NAN, .error = NAN};
    const wf_output *declared = &tally->outputs[output];
    wf_kind_of(declared)->describe(declared, &tally->states[output], cell, &result);
    return result;
}
