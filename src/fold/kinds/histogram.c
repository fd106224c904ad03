// histogram.c: histograms, and counts, which are histograms without axes.
#include "fold/state.h"

static void describe(const wf_output *output, const wf_state *state, int32_t at, wf_cell *cell) {
    wf_moment w, ww;
    wf_big one;
    wf_state_moment(output, state, WF_ROLE_W, at, &w);
    wf_state_moment(output, state, WF_ROLE_WW, at, &ww);
    wf_big_set(&one, 1, 0);
    cell->value = wf_moment_round(&w);
    cell->variance = wf_moment_round(&ww);
    cell->error = isfinite(ww.special) ? wf_big_round_root(&ww.exact, &one) : ww.special;
    if (wf_moment_underflows(&ww, 1) && (w.exact.size || ww.exact.size)) cell->error = NAN;
    cell->has_value = cell->has_variance = cell->has_error = true;
}

const wf_kind wf_kind_count = {"count", WF_NEVER, .roles = {1 << WF_ROLE_FILLS, WF_WEIGHT_ROLES},
                               describe};
const wf_kind wf_kind_histogram = {"histogram", WF_REQUIRED,
                                   .roles = {1 << WF_ROLE_FILLS, WF_WEIGHT_ROLES}, describe};
