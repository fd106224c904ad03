// gpu_float_window.h: a thread's window as biased doubles. common.h has the method.

WF_INLINE wf_window wf_new_window(i32 exponent, u32 strays) {
    wf_window w;
#pragma unroll
    for (i32 i = 0; i < WF_DEPTH; i++) w.levels[i] = wf_bias(exponent - i * WF_GAP);
    w.strays = strays;
    return w;
}

#define wf_window_exponent(w) wf_exponent((w).levels[0])
#define wf_level_position(w, i) (wf_exponent((w).levels[i]) - 1)
#define wf_level_digits(w, i) ((i64)(wf_bitcast_u64((w).levels[i]) & WF_FRACTION) - ((i64)1 << 51))

// Adds x, unless the window misses.
WF_INLINE bit wf_try_window(wf_window *w, f64 x) {
    f64 sums[WF_DEPTH], taken = 0;
    u32 drift = 0;
#pragma unroll
    for (i32 i = 0; i < WF_DEPTH; i++) {
        if (i) x -= taken;
        sums[i] = w->levels[i] + x;
        taken = sums[i] - w->levels[i];
        drift |= wf_upper_bits(sums[i]) ^ wf_upper_bits(w->levels[i]);
    }
    if (WF_RARELY((drift >= 1u << 20) | (taken != x))) return 0;
#pragma unroll
    for (i32 i = 0; i < WF_DEPTH; i++) w->levels[i] = sums[i];
    return 1;
}

#define wf_widen(x) ((f64)(x))
