// gpu_sums.h: exact sums on a GPU: from a thread's window, to its block's tile, to the totals.
//
// A finite value is `digits` times 2^(position - 1074). A tile's cell is a long integer in 32-bit
// words, since only those have quick atomics in local memory. An atomic addition returns the old
// word, so its thread sees the carry and passes it on: the order of additions does not matter.
// Words start half way up, so that a sum near zero does not borrow back and forth.
#define WF_HALF_WAY 0x80000000u
#define WF_BASE_BIAS 4096 // added to a tile's position in its heading, where 0 means "not chosen"

WF_INLINE void wf_add_to_limb(wf_channel c, i32 cell, i32 plane, i64 amount) {
    for (; amount && plane < WF_LIMBS; plane += 2) {
        if (!c.marks[plane]) c.marks[plane] = 1;
        const i64 old = (i64)wf_add_64(c.words + (u64)plane * c.cells + cell, (u64)amount);
        const i64 sum = (i64)((u64)old + (u64)amount);
        amount = ((old ^ sum) & (amount ^ sum)) >= 0 ? 0 : amount < 0 ? -1 : 1;
    }
}

WF_OUTLINE void wf_add_to_totals(wf_channel c, i32 cell, i64 digits, i32 position) {
    const i32 shift = position & 31;
    wf_add_to_limb(c, cell, position >> 5, (u32)digits << shift);
    wf_add_to_limb(c, cell, (position >> 5) + 1, digits >> (32 - shift));
}

// Adds digits that begin `place` bits above the tile's position `base`, and fit in `spanned` words.
WF_INLINE void wf_add_to_tile(wf_channel c, i32 cell, i64 digits, i32 base, u32 place,
                              i32 spanned) {
    const i32 stride = c.cells * c.replicas, shift = place & 31;
    WF_LOCAL u32 *word = wf_tile(c) + (place >> 5) * stride + cell * c.replicas + c.replica;
    u32 digit = (u32)digits << shift;
    i64 rest = digits >> (32 - shift);
#pragma unroll
    for (i32 i = 0; i < spanned; i++) {
        if (i) {
            digit = (u32)rest;
            rest >>= 32;
        }
        rest += wf_add_32(word + i * stride, digit) + digit < digit;
    }
    // What is left is 0, or a carry of 1 or -1 out of the last word.
    if (WF_RARELY((i32)rest))
        wf_add_to_totals(c, cell, (i32)rest, base + (place & ~31) + 32 * spanned);
}

WF_INLINE i64 wf_digits_of_normal(f64 x) {
    const i64 digits = (wf_bitcast_u64(x) & WF_FRACTION) | (WF_FRACTION + 1);
    return (i32)wf_upper_bits(x) < 0 ? -digits : digits;
}

// Any double at all.
WF_OUTLINE void wf_spill(wf_channel c, i32 cell, f64 x) {
    const i32 exponent = wf_exponent(x);
    const i64 fraction = wf_bitcast_u64(x) & WF_FRACTION;
    if (exponent == WF_NOT_FINITE) {
        WF_GLOBAL u64 *flags = c.words + (u64)WF_LIMBS * c.cells + cell;
        if (*flags & wf_non_finite_flag(x)) return;
        c.marks[WF_LIMBS] = 1;
        wf_or_64(flags, wf_non_finite_flag(x));
    } else if (exponent) {
        wf_add_to_totals(c, cell, wf_digits_of_normal(x), exponent - 1);
    } else {
        wf_add_to_totals(c, cell, x < 0 ? -fraction : fraction, 0);
    }
}

// With axes, a tile has room for `span` positions only. The block's first value decides which: it
// gets a little more room below than above. All of them are of normal numbers, `least` to `most`.
WF_INLINE i32 wf_choose_base(wf_channel c, i32 position, i32 span, i32 least, i32 most) {
    i32 base = position - span * 5 / 8;
    base = base < least ? least : base + span > most + 1 ? most + 1 - span : base;
    const u32 earlier = wf_swap_if_32(wf_heading(c), 0u, (u32)(base + WF_BASE_BIAS));
    return earlier ? (i32)earlier - WF_BASE_BIAS : base;
}

WF_INLINE void wf_deposit_digits(wf_channel c, i32 cell, f64 x, i64 digits, i32 position,
                                 i32 spanned, i32 least, i32 most) {
    const i32 span = 32 * (c.tile_words - spanned + 1);
    i32 base = (i32) * (volatile WF_LOCAL u32 *)wf_heading(c) - WF_BASE_BIAS;
    if (WF_RARELY((u32)(position - base) >= (u32)span)) {
        if (x == 0) return;
        if (base < 0 && position >= least && position <= most)
            base = wf_choose_base(c, position, span, least, most);
        if ((u32)(position - base) >= (u32)span) {
            wf_spill(c, cell, x);
            return;
        }
    }
    wf_add_to_tile(c, cell, digits, base, position - base, spanned);
}

WF_INLINE void wf_deposit_at_f64(wf_thread *t, wf_channel c, f64 x, i32 cell) {
    const i32 position = (i32)(wf_upper_bits(x) << 1 >> 21) - 1;
    if (c.tile_words) {
        wf_deposit_digits(c, cell, x, wf_digits_of_normal(x), position, 3, 0, 2045);
    } else if (x != 0) {
        wf_spill(c, cell, x);
    }
}

WF_INLINE void wf_deposit_at_f32(wf_thread *t, wf_channel c, f32 x, i32 cell) {
    const u32 bits = wf_bitcast_u32(x);
    const i32 digits = (bits & 0x7fffff) | 0x800000, least = 1074 - 149;
    const i32 position = (i32)(bits << 1 >> 24) - 1 + least;
    if (c.tile_words) {
        wf_deposit_digits(c, cell, x, (i32)bits < 0 ? -digits : digits, position, 2, least,
                          least + 253);
    } else if (x != 0) {
        wf_spill(c, cell, x);
    }
}

// Without axes, a tile begins at position 0 and covers the whole range.
WF_INLINE void wf_add_past_window(wf_channel c, f64 x) {
    const u32 position = (wf_upper_bits(x) << 1 >> 21) - 1;
    if (c.tile_words && position <= 2045) {
        wf_add_to_tile(c, 0, wf_digits_of_normal(x), 0, position, 3);
    } else if (x != 0) {
        wf_spill(c, 0, x);
    }
}

WF_INLINE wf_window wf_new_window(i32 exponent, u32 strays) {
    wf_window w = {wf_bias(exponent), wf_bias(exponent - WF_GAP), strays};
    return w;
}

WF_OUTLINE void wf_empty_window(wf_channel c, wf_window w) {
    wf_add_past_window(c, w.high - wf_bias(wf_exponent(w.high)));
    wf_add_past_window(c, w.low - wf_bias(wf_exponent(w.low)));
}

// The window goes in and out by value, so that it stays in registers.
WF_OUTLINE wf_window wf_miss(wf_channel c, wf_window w, f64 x) {
    wf_add_past_window(c, x);
    const i32 exponent = wf_move_window(wf_exponent(w.high), wf_exponent(x), 1, &w.strays);
    if (!exponent) return w;
    wf_empty_window(c, w);
    return wf_new_window(exponent, w.strays);
}

WF_INLINE void wf_deposit(wf_thread *t, wf_channel c, f64 x) {
    wf_window *w = &t->windows[c.slot];
    const f64 high = w->high + x, rest = x - (high - w->high), low = w->low + rest;
    const u32 drift = (wf_upper_bits(high) ^ wf_upper_bits(w->high)) |
                      (wf_upper_bits(low) ^ wf_upper_bits(w->low));
    if (WF_RARELY((drift >= 1u << 20) | (low - w->low != rest))) {
        *w = wf_miss(c, *w, x);
    } else {
        w->high = high;
        w->low = low;
    }
}

WF_OUTLINE void wf_open_sum_tile(wf_channel c) { wf_fill_tile(c, WF_HALF_WAY); }
WF_INLINE void wf_open_sum_slot(wf_thread *t, wf_channel c) {
    t->windows[c.slot] = wf_new_window(WF_FIRST_WINDOW, 0);
}
WF_INLINE void wf_close_sum_slot(wf_thread *t, wf_channel c) {
    wf_empty_window(c, t->windows[c.slot]);
}
#define wf_settle_sum_slot(t, c)

WF_OUTLINE void wf_close_sum_tile(wf_channel c) {
    const i32 base = *wf_heading(c) ? (i32)*wf_heading(c) - WF_BASE_BIAS : 0;
    for (i32 word = wf_thread_number(); word < c.tile_words * c.cells; word += WF_BLOCK) {
        const i64 digits = (i64)(wf_gather_replicas(c, word) - (u64)WF_HALF_WAY * c.replicas);
        if (digits) wf_add_to_totals(c, word % c.cells, digits, base + 32 * (word / c.cells));
    }
}
