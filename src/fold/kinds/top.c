// top.c: the greatest values, each with its event and its payloads. Each has a cell.
#include "base/bits.h"
#include "fold/sparse.h"
#include "fold/state.h"

#define SIGN_BIT (UINT64_C(1) << 63)

uint64_t wf_top_place(wf_type type, wf_scalar value) {
    if (type != WF_F64) return ~wf_key_word(type, value);
    if (isnan(wf_double_of_bits(value))) return 0;
    return value & SIGN_BIT ? value : ~(value | SIGN_BIT);
}

wf_scalar wf_top_value(wf_type type, uint64_t place) {
    if (type != WF_F64) return wf_key_word(type, ~place);
    return !place ? WF_NAN_F64 : place & SIGN_BIT ? place : ~place ^ SIGN_BIT;
}

static void describe(const wf_output *output, const wf_state *state, int32_t at, wf_cell *cell) {
    cell->has_value = at < state->cells;
    if (!cell->has_value) return;
    const uint64_t *item = state->items + (size_t)at * (size_t)wf_item_words(output);
    wf_scalar value = wf_top_value(output->value_type, item[WF_TOP_PLACE]);
    cell->value = output->value_type == WF_F64   ? wf_double_of_bits(value)
                  : output->value_type == WF_I64 ? (double)(int64_t)value
                                                 : (double)value;
    cell->event = item[WF_TOP_EVENT];
}

const wf_kind wf_kind_top = {"top", WF_NEVER, .takes_value = true, .describe = describe};
