// rows.c: rows, of which a tally has only the number and the hash.
#include "fold/state.h"

static void describe(const wf_output *output, const wf_state *state, int32_t at, wf_cell *cell) {
    (void)output, (void)at;
    cell->value = (double)state->rows;
    cell->has_value = true;
}

const wf_kind wf_kind_rows = {"rows", WF_NEVER, .has_fields = true, .describe = describe};
