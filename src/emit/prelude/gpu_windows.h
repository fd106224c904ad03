// gpu_windows.h: sums without axes, over either kind of window. Their tiles cover the whole range.

WF_OUTLINE void wf_add_level(wf_channel c, i64 digits, i32 position) {
    if (!digits) return;
    if (wf_has_tile(c)) {
        wf_add_to_tile(c, wf_my_copy(c, 0), 0, 0, digits, 0, position, 3);
    } else {
        wf_add_to_totals(c, 0, digits, position);
    }
}

// The window goes in and out by value, so that it stays in registers.
WF_OUTLINE wf_window wf_miss(wf_channel c, wf_window w, f64 x) {
    const u32 position = wf_exponent(x) - 1;
    if (wf_has_tile(c) && position <= 2045) {
        wf_add_to_tile(c, wf_my_copy(c, 0), 0, 0, wf_digits_of_normal(x, 0), 0, position, 3);
    } else {
        wf_spill(c, 0, x);
    }
    u32 strays = (u32)w.strays;
    const i32 exponent = wf_move_window(wf_window_exponent(w), wf_exponent(x), 1, &strays);
    w.strays = strays;
    if (!WF_RARELY(exponent)) return w;
#pragma unroll
    for (i32 i = 0; i < WF_DEPTH; i++)
        wf_add_level(c, wf_level_digits(w, i), wf_level_position(w, i));
    return wf_new_window(exponent, strays);
}

// Consecutive events take turns at a channel's windows.
WF_INLINE void wf_deposit_f64(wf_thread *t, wf_channel c, f64 x) {
    wf_window *w = &t->windows.of[wf_slot(c)][t->turn % WF_ACCUMULATORS];
    const wf_window old = *w;
    const bit held = wf_try_window(w, x);
    if (wf_is_hopeful(t)) {
        t->all_held &= held;
    } else if (WF_RARELY(!held)) {
        *w = wf_miss(c, old, x);
    }
}

#define wf_deposit_f32(t, c, x) wf_deposit_f64(t, c, wf_widen(x))

WF_INLINE void wf_open_window_slot(wf_thread *t, wf_channel c) {
#pragma unroll
    for (i32 a = 0; a < WF_ACCUMULATORS; a++)
        t->windows.of[wf_slot(c)][a] = wf_new_window(WF_FIRST_WINDOW, 0);
}

// Levels that lie where the first thread's does, and are small enough, are added up as integers.
WF_INLINE void wf_close_level(wf_channel c, i64 digits, i32 position) {
#if WF_COMBINE != WF_COMBINE_ATOMICS
    const bit joins = position == wf_of_first_thread(c, position) &&
                      (digits ^ digits >> 63) >> (62 - WF_BLOCK_BITS) == 0;
    if (!joins) wf_add_level(c, digits, position);
    digits = (i64)wf_block_sum(c, joins ? digits : 0);
    if (wf_thread_number() != 0) digits = 0;
#endif
    wf_add_level(c, digits, position);
}

WF_INLINE void wf_close_window_slot(wf_thread *t, wf_channel c) {
#pragma unroll
    for (i32 i = 0; i < WF_ACCUMULATORS * WF_DEPTH; i++) {
        const wf_window w = t->windows.of[wf_slot(c)][i / WF_DEPTH];
        wf_close_level(c, wf_level_digits(w, i % WF_DEPTH), wf_level_position(w, i % WF_DEPTH));
    }
}

#define wf_settle_window_slot(t, c)
