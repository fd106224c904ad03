// sum.c: exact sums.
#include "fold/state.h"

static void describe(const wf_output *output, const wf_state *state, int32_t at, wf_cell *cell) {
    wf_moment x;
    wf_state_moment(output, state, WF_ROLE_X, at, &x);
    cell->value = wf_moment_round(&x);
    cell->has_value = true;
}

const wf_kind wf_kind_sum = {"sum", WF_OPTIONAL, .takes_value = true, .roles = {1 << WF_ROLE_X},
                             describe};
