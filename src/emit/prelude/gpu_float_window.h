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

// Adds x, and says whether the window has held it. If not, *w is spoilt.
WF_INLINE bit wf_try_window(wf_window *w, f64 x) {
    f64 taken = 0;
    u32 drift = 0;
#pragma unroll
    for (i32 i = 0; i < WF_DEPTH; i++) {
        if (i) x -= taken;
        const f64 level = w->levels[i];
        w->levels[i] = level + x;
        taken = w->levels[i] - level;
        drift |= wf_upper_bits(w->levels[i]) ^ wf_upper_bits(level);
    }
    return (drift < 1u << 20) & (taken == x);
}

#define wf_widen(x) ((f64)(x))
