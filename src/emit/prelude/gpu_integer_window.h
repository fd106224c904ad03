// gpu_integer_window.h: a thread's window as two integers, for GPUs whose doubles are slow.
//
// It takes the values that a window of two doubles at the same exponent would.
#define WF_LOWER_BITS 48

WF_INLINE wf_window wf_new_window(i32 exponent, u32 strays) {
    wf_window w = {{0, 0}, strays, exponent < 2000 ? exponent : 2000};
    return w;
}

#define wf_window_exponent(w) (w).exponent
#define wf_level_position(w, i) ((w).exponent - WF_GAP - 1 + ((i) ? 0 : WF_LOWER_BITS))
#define wf_level_digits(w, i) (w).levels[i]

// Adds x, and says whether the window has held it.
WF_INLINE bit wf_try_window(wf_window *w, f64 x) {
    const u32 place = wf_exponent(x) - 1 - wf_level_position(*w, 1);
    const i64 digits = wf_digits_of_normal(x, 0), high = w->levels[0];
    if (WF_RARELY(place > WF_GAP - 4 || (w->levels[1] | (high ^ high >> 63)) >> 61))
        return wf_bitcast_u64(x) << 1 == 0;
    w->levels[0] += digits >> (WF_LOWER_BITS - place);
    w->levels[1] += ((u64)digits << place) & (((u64)1 << WF_LOWER_BITS) - 1);
    return 1;
}

WF_INLINE f64 wf_widen(f32 x) {
    const u32 bits = wf_bitcast_u32(x), size = bits & 0x7fffffff;
    if (WF_RARELY(size - 0x800000 >= 0x7f000000)) return x;
    return wf_bitcast_f64((u64)(bits ^ size) << 32 |
                          (((u64)size << 29) + ((u64)(1023 - 127) << 52)));
}
