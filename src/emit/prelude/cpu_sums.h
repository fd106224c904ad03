// cpu_sums.h: exact sums without axes on a CPU: additions to the limbs, and the window and stash in
// front of them.

// The word at `place` has just wrapped round, upwards if it is now negative.
WF_OUTLINE __attribute__((cold)) void wf_carry(i64 *words, u64 *marks, u64 place) {
    for (i64 carry = words[place] < 0 ? 1 : -1; (place += 2) < WF_LIMBS;) {
        marks[place] = 1;
        if (!__builtin_add_overflow(words[place], carry, &words[place])) return;
    }
}

WF_OUTLINE __attribute__((cold)) void wf_flag(u64 *words, u64 *marks, f64 x) {
    marks[WF_LIMBS] = 1;
    words[WF_LIMBS] |= wf_non_finite_flag(x);
}

// A finite value is `digits` times 2^(position - 1074), negated if `sign` is all ones. Others are
// 0.
typedef struct wf_parts {
    vu64 sign, digits, position;
    vbit finite;
} wf_parts;

WF_INLINE wf_parts wf_take_apart(vf64 x) {
    const vbit finite = wf_eq(f64, x - x, wf_splat(f64, 0));
    const vu64 bits = wf_as_u64(wf_or_zero(finite, x));
    const vu64 field = bits << 1 >> 53, normal = (field + WF_NOT_FINITE) >> 11;
    return (wf_parts){0 - (bits >> 63), (bits & WF_FRACTION) | normal << 52, field - normal,
                      finite};
}

// A gang's values, each cut at a limb's boundary into what it adds to two neighbouring planes. The
// vector unit does the cutting, and two integer additions for each value finish the job.
typedef struct wf_pieces {
    WF_LANE_ARRAY(u64, planes), lows, highs;
    u64 finite; // a bit for each lane
} wf_pieces;

WF_INLINE void wf_cut(const vf64 *x, wf_pieces *p) {
    p->finite = 0;
    WF_EACH_REGISTER (r) {
        const wf_parts parts = wf_take_apart(x[r]);
        const vu64 sign = parts.sign, digits = parts.digits, shift = parts.position & 31;
        p->planes.registers[r] = parts.position >> 5;
        p->lows.registers[r] = (((digits << shift) & 0xffffffff) ^ sign) - sign;
        p->highs.registers[r] = ((digits >> (32 - shift)) ^ sign) - sign;
        p->finite |= (u64)wf_lane_bits(parts.finite) << r * WF_LANES;
    }
    WF_IN_MEMORY(*p);
}

WF_INLINE void wf_add_piece(u64 *words, u64 *marks, u64 place, u64 piece) {
    i64 *word = (i64 *)words + place;
    if (WF_RARELY(__builtin_add_overflow(*word, (i64)piece, word)))
        wf_carry((i64 *)words, marks, place);
}

WF_INLINE void wf_flag_all(u64 *words, u64 *marks, const vf64 *x, u64 finite) {
    WF_EACH_LANE (lane, ~finite & (~0ul >> (64 - WF_GANG)))
        wf_flag(words, marks, ((const f64 *)x)[lane]);
}

// Every plane is marked in the end, and idle lanes add zero.
WF_OUTLINE void wf_spill_all(u64 *words, u64 *marks, const vf64 *x) {
    wf_pieces p;
    wf_cut(x, &p);
    _Pragma("GCC unroll 4") for (int lane = 0; lane < WF_GANG; lane++) {
        wf_add_piece(words, marks, p.planes.lanes[lane], p.lows.lanes[lane]);
        wf_add_piece(words, marks, p.planes.lanes[lane] + 1, p.highs.lanes[lane]);
    }
    wf_flag_all(words, marks, x, p.finite);
}

#define WF_EACH_LEVEL(i) _Pragma("GCC unroll 3") for (int i = 0; i < WF_DEPTH; i++)
#define wf_window_exponent(w) wf_exponent(wf_lane(f64, (w)->levels[0], 0))

WF_INLINE void wf_open_window(wf_window *w, i32 exponent) {
    WF_EACH_LEVEL (i) w->levels[i] = wf_splat(f64, wf_bias(exponent - i * WF_GAP));
}

WF_OUTLINE void wf_empty_window(wf_window *w, u64 *words, u64 *marks) {
    for (int i = 0; i < WF_DEPTH; i++) {
        const f64 bias = wf_bias(wf_window_exponent(w) - i * WF_GAP);
        wf_spill_all(words, marks, (const vf64[WF_REGISTERS]){w->levels[i] - bias});
    }
}

WF_INLINE i32 wf_largest_exponent(const vf64 *x) {
    vf64 largest = wf_splat(f64, 0);
    WF_EACH_REGISTER (r) {
        const vf64 size = wf_as_f64(wf_as_u64(x[r]) << 1 >> 1);
        largest = wf_select(f64, wf_lt(f64, largest, size), size, largest);
    }
    i32 found = 0;
    for (int lane = 0; lane < WF_LANES; lane++) {
        const i32 exponent = wf_exponent(wf_lane(f64, largest, lane));
        found = exponent > found ? exponent : found;
    }
    return found;
}

// A value's digits fit one word of the stash, so it takes one addition there and not two, and
// neighbouring lanes seldom wait for the same word.
#define WF_STRAYS_FOR_STASH 8

// Adds `digits` to the limbs, in the units of a word of the stash.
WF_OUTLINE void wf_unstash(u64 *words, u64 *marks, u64 place, i64 digits) {
    wf_add_piece(words, marks, place / 8, (u64)(u32)digits << place % 8 * 4);
    wf_add_piece(words, marks, place / 8 + 1, (u64)(digits >> 32) << place % 8 * 4);
}

WF_INLINE void wf_stash_all(wf_stash *stash, u64 *words, u64 *marks, const vf64 *x) {
    WF_LANE_ARRAY(u64, places), digits;
    u64 finite = 0;
    WF_EACH_REGISTER (r) {
        const wf_parts parts = wf_take_apart(x[r]);
        places.registers[r] = parts.position >> 2;
        digits.registers[r] = ((parts.digits << (parts.position & 3)) ^ parts.sign) - parts.sign;
        finite |= (u64)wf_lane_bits(parts.finite) << r * WF_LANES;
    }
    WF_IN_MEMORY(places);
    WF_IN_MEMORY(digits);
    _Pragma("GCC unroll 4") for (int lane = 0; lane < WF_GANG; lane++) {
        i64 *word = &stash->words[places.lanes[lane]];
        if (WF_RARELY(__builtin_add_overflow(*word, (i64)digits.lanes[lane], word)))
            wf_unstash(words, marks, places.lanes[lane] + 16, *word < 0 ? 1 : -1);
    }
    wf_flag_all(words, marks, x, finite);
}

WF_OUTLINE void wf_empty_stash(const wf_stash *stash, u64 *words, u64 *marks) {
    for (u64 place = 0; place < sizeof stash->words / sizeof *stash->words; place++)
        if (stash->words[place]) wf_unstash(words, marks, place, stash->words[place]);
}

WF_OUTLINE void wf_miss(wf_window *w, wf_stash *stash, u64 *words, u64 *marks, const vf64 *x,
                        bit filled) {
    if (!stash->owner && w->strays >= WF_STRAYS_FOR_STASH) stash->owner = w;
    if (stash->owner == w) {
        wf_stash_all(stash, words, marks, x);
    } else {
        wf_spill_all(words, marks, x);
    }
    const i32 missed = wf_largest_exponent(x);
    const i32 exponent = wf_move_window(wf_window_exponent(w), missed, filled, &w->strays);
    if (!exponent) return;
    wf_empty_window(w, words, marks);
    wf_open_window(w, exponent);
}

// The gang's registers share one window and one test. The lower levels need only be tested at the
// end: the few small rests of one gang cannot take them far enough from their binades to hide an
// error.
WF_INLINE bit wf_try_window(vf64 *window, const vf64 *values, bit *filled) {
    vf64 levels[WF_DEPTH];
    WF_EACH_LEVEL (i) levels[i] = window[i];
    vu64 drift = wf_splat(u64, 0);
    vbit left_over = {0};
    WF_EACH_REGISTER (r) {
        vf64 x = values[r], taken = x;
        WF_EACH_LEVEL (i) {
            if (i) x -= taken;
            const vf64 sum = levels[i] + x;
            taken = sum - levels[i];
            if (i == 0 || r == WF_REGISTERS - 1) drift |= wf_as_u64(sum) ^ wf_as_u64(window[i]);
            levels[i] = sum;
        }
        left_over |= wf_ne(f64, taken, x);
    }
    const vbit drifted = wf_lt(i64, wf_splat(i64, 0), (vi64)(drift >> 52));
    if (WF_RARELY(wf_any(drifted | left_over))) {
        *filled = wf_any(drifted);
        return 0;
    }
    WF_EACH_LEVEL (i) window[i] = levels[i];
    return 1;
}

WF_INLINE void wf_deposit_f64(wf_thread *t, wf_channel c, const vf64 *values, const vbit *mask) {
    wf_window *w = &t->windows[c.slot];
    vf64 x[WF_REGISTERS], copy[WF_REGISTERS];
    bit filled;
    WF_EACH_REGISTER (r) x[r] = wf_or_zero(mask[r], values[r]);
    if (!WF_RARELY(!wf_try_window(w->levels, x, &filled))) return;
    WF_EACH_REGISTER (r) copy[r] = x[r];
    wf_miss(w, &t->stash, c.words, c.marks, copy, filled);
}

WF_INLINE void wf_close_window_slot(wf_thread *t, wf_channel c) {
    wf_empty_window(&t->windows[c.slot], c.words, c.marks);
    if (t->stash.owner == &t->windows[c.slot]) wf_empty_stash(&t->stash, c.words, c.marks);
    for (i32 plane = 0; plane < WF_LIMBS; plane += 2) c.marks[plane] = 1;
}
