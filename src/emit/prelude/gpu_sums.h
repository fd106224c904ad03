// gpu_sums.h: exact sums on a GPU: from a thread's window, to its block's tile, to the totals.
//
// A finite value is `digits` times 2^(position - 1074). A tile's cell is a long integer in 32-bit
// words, since only those have quick atomics in local memory. An atomic addition returns the old
// word, so its thread sees the carry and passes it on: the order of additions does not matter.
// Words start half way up, so that a sum near zero does not borrow back and forth.
#define WF_HALF_WAY 0x80000000u
#define WF_BASE_BIAS 4096 // added to a tile's position in its heading, where 0 means "not chosen"

WF_INLINE void wf_add_to_limb(wf_channel c, i32 cell, i32 plane, i64 amount) {
#pragma unroll 1
    for (; amount && plane < WF_LIMBS; plane += 2) {
        if (!wf_marks(c)[plane]) wf_marks(c)[plane] = 1;
        const i64 old = (i64)wf_add_64(wf_words(c) + (u64)plane * wf_cells(c) + cell, (u64)amount);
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
// The last word's digit is small and signed, so that word has carried or borrowed just when adding
// it has wrapped the wrong way.
WF_INLINE void wf_add_to_tile(wf_channel c, i32 cell, i64 digits, i32 base, u32 place,
                              i32 spanned) {
    const i32 stride = wf_cells(c) * wf_replicas(c);
    WF_LOCAL u32 *word = wf_my_copy(c, (place >> 5) * wf_cells(c) + cell);
    const u32 low = (u32)digits, high = (u32)(digits >> 32), first = low << (place & 31);
    u32 last = wf_shift_pair(low, high, place);
    if (spanned == 2) {
        wf_carry_32(wf_add_32(word, first), first, &last);
    } else {
        u32 middle = last;
        last = wf_shift_pair(high, (u32)((i32)high >> 31), place);
        wf_carry_64(wf_add_32(word, first), first, &middle, &last);
        wf_carry_32(wf_add_32(word + stride, middle), middle, &last);
    }
    u32 carry = (u32)((i32)last >> 31);
    wf_carry_32(wf_add_32(word + (spanned - 1) * stride, last), last, &carry);
    if (WF_RARELY(carry))
        wf_add_to_totals(c, cell, (i32)carry, base + (place & ~31) + 32 * spanned);
}

WF_INLINE i64 wf_digits_of_normal(f64 x, bit natural) {
    const i64 digits = (wf_bitcast_u64(x) & WF_FRACTION) | (WF_FRACTION + 1);
    return !natural && (i32)wf_upper_bits(x) < 0 ? -digits : digits;
}

// Any double at all.
WF_OUTLINE void wf_spill(wf_channel c, i32 cell, f64 x) {
    const i32 exponent = wf_exponent(x);
    if (exponent == WF_NOT_FINITE) {
        WF_GLOBAL u64 *flags = wf_words(c) + (u64)WF_LIMBS * wf_cells(c) + cell;
        if (*flags & wf_non_finite_flag(x)) return;
        wf_marks(c)[WF_LIMBS] = 1;
        wf_or_64(flags, wf_non_finite_flag(x));
        return;
    }
    const i64 digits = (wf_bitcast_u64(x) & WF_FRACTION) | (exponent ? WF_FRACTION + 1 : 0);
    wf_add_to_totals(c, cell, x < 0 ? -digits : digits, exponent ? exponent - 1 : 0);
}

// With axes

// How many positions a tile has room for.
#define wf_span(c, spanned) (32 * (wf_route_of(c).words - (spanned) + 1))

// Takes a value that the thread could not place, and returns the tile's base. The block's first
// value chooses that, with a little more room below it than above. A tile's positions are all of
// normal numbers of its type, from `least` to `most`.
WF_OUTLINE i32 wf_deposit_slowly(wf_channel c, i32 cell, f64 x, bit single) {
    const i32 least = single ? 1074 - 149 : 0, most = least + (single ? 253 : 2045);
    const i32 spanned = single ? 2 : 3, span = wf_span(c, spanned), unused = single ? 29 : 0;
    const i32 position = wf_exponent(x) - 1 + unused;
    i32 base = (i32) * (volatile WF_LOCAL u32 *)wf_heading(c) - WF_BASE_BIAS;
    if (base < 0 && position >= least && position <= most) {
        base = position - span * 5 / 8;
        base = base < least ? least : base + span > most + 1 ? most + 1 - span : base;
        const u32 earlier = wf_swap_if_32(wf_heading(c), 0u, (u32)(base + WF_BASE_BIAS));
        if (earlier) base = (i32)earlier - WF_BASE_BIAS;
    }
    if ((u32)(position - base) >= (u32)span) {
        wf_spill(c, cell, x);
    } else if (single) {
        wf_add_to_tile(c, cell, wf_digits_of_normal(x, 0) >> unused, base, position - base, 2);
    } else {
        wf_add_to_tile(c, cell, wf_digits_of_normal(x, 0), base, position - base, 3);
    }
    return base;
}

// The first few channels keep their tile's base in a slot.
WF_INLINE void wf_deposit_digits(wf_thread *t, wf_channel c, i32 cell, f64 x, i64 digits,
                                 i32 position, i32 spanned) {
    if (!wf_has_tile(c)) {
        if (x != 0) wf_spill(c, cell, x);
        return;
    }
    const i32 base = wf_has_slot(c) ? t->bases[wf_slot(c)]
                                    : (i32) * (volatile WF_LOCAL u32 *)wf_heading(c) - WF_BASE_BIAS;
    if (!WF_RARELY((u32)(position - base) >= (u32)wf_span(c, spanned))) {
        wf_add_to_tile(c, cell, digits, base, position - base, spanned);
    } else if (x != 0) {
        const i32 chosen = wf_deposit_slowly(c, cell, x, spanned == 2);
        if (wf_has_slot(c)) t->bases[wf_slot(c)] = chosen;
    }
}

WF_INLINE void wf_deposit_at_f64(wf_thread *t, wf_channel c, f64 x, i32 cell) {
    const bit natural = wf_route_of(c).natural; // but for NaN, which is out of range either way
    const i32 position = (i32)(natural ? wf_upper_bits(x) >> 20 : wf_upper_bits(x) << 1 >> 21) - 1;
    wf_deposit_digits(t, c, cell, x, wf_digits_of_normal(x, natural), position, 3);
}

WF_INLINE void wf_deposit_at_f32(wf_thread *t, wf_channel c, f32 x, i32 cell) {
    const u32 bits = wf_bitcast_u32(x);
    const i32 digits = (bits & 0x7fffff) | 0x800000, position = (i32)(bits << 1 >> 24) + 1074 - 150;
    wf_deposit_digits(t, c, cell, x, (i32)bits < 0 ? -digits : digits, position, 2);
}

WF_INLINE void wf_open_base_slot(wf_thread *t, wf_channel c) {
    t->bases[wf_slot(c)] = -WF_BASE_BIAS;
}
#define wf_close_base_slot(t, c)
#define wf_settle_base_slot(t, c)

// Without axes, where a tile begins at position 0 and covers the whole range

WF_INLINE void wf_add_past_window(wf_channel c, f64 x) {
    const u32 position = (wf_upper_bits(x) << 1 >> 21) - 1;
    if (wf_has_tile(c) && position <= 2045) {
        wf_add_to_tile(c, 0, wf_digits_of_normal(x, 0), 0, position, 3);
    } else if (x != 0) {
        wf_spill(c, 0, x);
    }
}

WF_INLINE wf_window wf_new_window(i32 exponent, u32 strays) {
    wf_window w = {wf_bias(exponent), wf_bias(exponent - WF_GAP), strays};
    return w;
}

WF_OUTLINE void wf_empty_level(wf_channel c, f64 level) {
    wf_add_past_window(c, level - wf_bias(wf_exponent(level)));
}

// The window goes in and out by value, so that it stays in registers.
WF_OUTLINE wf_window wf_miss(wf_channel c, wf_window w, f64 x) {
    wf_add_past_window(c, x);
    const i32 exponent = wf_move_window(wf_exponent(w.high), wf_exponent(x), 1, &w.strays);
    if (!WF_RARELY(exponent)) return w;
    wf_empty_level(c, w.high);
    wf_empty_level(c, w.low);
    return wf_new_window(exponent, w.strays);
}

WF_INLINE void wf_deposit(wf_thread *t, wf_channel c, f64 x) {
    wf_window *w = &t->windows[wf_slot(c)];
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

WF_INLINE void wf_open_window_slot(wf_thread *t, wf_channel c) {
    t->windows[wf_slot(c)] = wf_new_window(WF_FIRST_WINDOW, 0);
}

WF_INLINE void wf_close_window_slot(wf_thread *t, wf_channel c) {
    wf_empty_level(c, t->windows[wf_slot(c)].high);
    wf_empty_level(c, t->windows[wf_slot(c)].low);
}

#define wf_settle_window_slot(t, c)

// Either kind of tile

WF_OUTLINE void wf_open_sum_tile(wf_channel c) { wf_fill_tile(c, WF_HALF_WAY); }

WF_OUTLINE void wf_close_sum_tile(wf_channel c) {
    const i32 base = *wf_heading(c) ? (i32)*wf_heading(c) - WF_BASE_BIAS : 0, cells = wf_cells(c);
#pragma unroll 1
    for (i32 word = wf_thread_number(); word < wf_route_of(c).words * cells; word += WF_BLOCK) {
        const i64 digits = (i64)(wf_gather_replicas(c, word) - (u64)WF_HALF_WAY * wf_replicas(c));
        if (digits) wf_add_to_totals(c, word % cells, digits, base + 32 * (word / cells));
    }
}
