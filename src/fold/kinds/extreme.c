// extreme.c: the least or the greatest value, and the first event that has it.
#include "fold/state.h"

static void describe(const wf_output *output, const wf_state *state, int32_t at, wf_cell *cell) {
    cell->has_value = state->best[at].rank != 0;
    if (cell->has_value) cell->value = wf_best_value(output->kind, state->best[at].rank);
    cell->event = state->best[at].event;
}

const wf_kind wf_kind_min = {
    "min",   WF_OPTIONAL, .takes_value = true, .prefers_lowest = true, .roles = {1 << WF_ROLE_BEST},
    describe};
const wf_kind wf_kind_max = {"max", WF_OPTIONAL, .takes_value = true, .roles = {1 << WF_ROLE_BEST},
                             describe};
