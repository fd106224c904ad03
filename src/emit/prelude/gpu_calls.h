// gpu_calls.h: fills as real calls, for a kernel with too many to compile inline. They keep nothing
// in a thread's slots, and look their channel up.

WF_OUTLINE void wf_count_by_call(wf_channel c, i32 cell) { wf_add_count(c, cell, 1); }

WF_OUTLINE void wf_deposit_by_call(wf_channel c, f64 x, i32 cell, bit single) {
    if (x == 0) return;
    const i32 row = wf_find_row(c, cell);
    if (wf_lacks_row(c, row)) {
        wf_spill(c, cell, x);
    } else {
        wf_deposit_slowly(c, cell, row, x, single,
                          (i32)wf_peek_local(wf_heading(c)) - WF_BASE_BIAS);
    }
}

#define wf_call_count(t, number) wf_call_count_at(t, number, 0)
#define wf_call_count_at(t, number, cell) \
    if (!wf_is_repeating(t)) wf_count_by_call(wf_channel_of(t, number), cell)
#define wf_call_deposit_at_f32(t, number, x, cell) \
    if (!wf_is_repeating(t)) wf_deposit_by_call(wf_channel_of(t, number), x, cell, 1)
#define wf_call_deposit_at_f64(t, number, x, cell) \
    if (!wf_is_repeating(t)) wf_deposit_by_call(wf_channel_of(t, number), x, cell, 0)
