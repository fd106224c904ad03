// gpu_sums.h: exact sums on a GPU: additions to a block's tile, and to the totals.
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
        const u32 marked = wf_peek_32(wf_half(wf_marks(c) + plane, 0)); // while the sum is added to
        amount = wf_add_signed(wf_words(c) + (u64)plane * wf_cells(c) + cell, amount);
        if (!marked) wf_or_32(wf_half(wf_marks(c) + plane, 0), 1u);
    }
}

// Both additions are under way at once. All threads share the marks, and would queue for them, so
// only one that finds a word empty looks there.
WF_OUTLINE void wf_add_to_totals(wf_channel c, i32 cell, i64 digits, i32 position) {
    const i32 shift = position & 31;
    i32 plane = position >> 5;
    i64 low = (u32)digits << shift, high = digits >> (32 - shift);
#if WF_WIDE_ATOMICS
    if (plane + 1 < WF_LIMBS) {
        WF_GLOBAL u64 *word = wf_words(c) + (u64)plane * wf_cells(c) + cell;
        const i64 below = low ? (i64)wf_add_64(word, (u64)low) : 1;
        const i64 above = high ? (i64)wf_add_64(word + wf_cells(c), (u64)high) : 1;
        if (WF_RARELY(!below || !above)) wf_set_bits(wf_marks(c) + plane, 1);
        low = wf_carry_of(below, low);
        high = wf_carry_of(above, high);
        if (!WF_RARELY(low | high)) return;
        plane += 2;
    }
#endif
    wf_add_to_limb(c, cell, plane, low);
    wf_add_to_limb(c, cell, plane + 1, high);
}

// Adds digits that begin `place` bits above the tile's position `base`, and fit in `spanned` words.
// The last word's digit is small and signed, so that word has carried or borrowed just when adding
// it has wrapped the wrong way.
WF_INLINE void wf_add_to_tile(wf_channel c, WF_LOCAL u32 *copy, i32 cell, i32 row, i64 digits,
                              i32 base, u32 place, i32 spanned) {
    const i32 stride = wf_rows(c) * wf_replicas(c);
    WF_LOCAL u32 *word = copy + ((place >> 5) * wf_rows(c) + row) * wf_replicas(c);
    const u32 low = (u32)digits, high = (u32)(digits >> 32), first = low << (place & 31);
    u32 last = wf_shift_pair(low, high, place);
    if (spanned == 2) {
        wf_carry_32(wf_add_to_copy(c, word, first), first, &last);
    } else {
        u32 middle = last;
        last = wf_shift_pair(high, (u32)((i32)high >> 31), place);
        wf_carry_64(wf_add_to_copy(c, word, first), first, &middle, &last);
        wf_carry_32(wf_add_to_copy(c, word + stride, middle), middle, &last);
    }
    u32 carry = (u32)((i32)last >> 31);
    wf_carry_32(wf_add_to_copy(c, word + (spanned - 1) * stride, last), last, &carry);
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
        wf_set_bits(wf_marks(c) + WF_LIMBS, 1);
        wf_set_bits(wf_words(c) + (u64)WF_LIMBS * wf_cells(c) + cell, wf_non_finite_flag(x));
        return;
    }
    const i64 digits = (wf_bitcast_u64(x) & WF_FRACTION) | (exponent ? WF_FRACTION + 1 : 0);
    wf_add_to_totals(c, cell, x < 0 ? -digits : digits, exponent ? exponent - 1 : 0);
}

// With axes

// How many positions a tile has room for.
#define wf_span(c, spanned) (32 * (wf_route_of(c).words - (spanned) + 1))

WF_INLINE void wf_pass_on(wf_channel c, i32 cell, f64 x) {
    const u32 position = wf_exponent(x) - 1;
    if (!wf_route_of(c).backstop || position > 2045) {
        wf_spill(c, cell, x);
        return;
    }
    c.number = wf_route_of(c).backstop;
    wf_add_to_tile(c, wf_my_copy(c, 0), cell, cell, wf_digits_of_normal(x, 0), 0, position, 3);
}

// Takes a value that the thread could not place, and returns the tile's base. The block's first
// value chooses that, with a little more room below it than above. A tile's positions are all of
// normal numbers of its type, from `least` to `most`.
WF_OUTLINE i32 wf_deposit_slowly(wf_channel c, i32 cell, i32 row, f64 x, bit single, i32 base) {
    const i32 least = single ? 1074 - 149 : 0, most = least + (single ? 253 : 2045);
    const i32 spanned = single ? 2 : 3, span = wf_span(c, spanned), unused = single ? 29 : 0;
    const i32 position = wf_exponent(x) - 1 + unused;
    if (base < 0 && position >= least && position <= most) {
        base = position - span * 5 / 8;
        base = base < least ? least : base + span > most + 1 ? most + 1 - span : base;
        const u32 earlier = wf_swap_if_32(wf_heading(c), 0u, (u32)(base + WF_BASE_BIAS));
        if (earlier) base = (i32)earlier - WF_BASE_BIAS;
    }
    if ((u32)(position - base) >= (u32)span) {
        wf_pass_on(c, cell, x);
    } else if (single) {
        wf_add_to_tile(c, wf_my_copy(c, 0), cell, row, wf_digits_of_normal(x, 0) >> unused, base,
                       position - base, 2);
    } else {
        wf_add_to_tile(c, wf_my_copy(c, 0), cell, row, wf_digits_of_normal(x, 0), base,
                       position - base, 3);
    }
    return base;
}

// All sums with axes that have several replicas have equally many.
#define wf_my_tile(t, c) \
    (wf_replicas(c) > 1 ? wf_marked((t)->replica) + wf_tile_offset(c) : wf_tile(c))
#define wf_tile_offset(c) (wf_route_of(c).tile_at + 2)

#if WF_FAR_TERMS
#define wf_is_far(c) (wf_route_of(c).far >= 0)
WF_INLINE void wf_deposit_far(wf_thread *t, wf_channel c, i32 cell, f64 x);
#else
#define wf_is_far(c) 0
#define wf_deposit_far(t, c, cell, x) (void)0
#endif

// Each thread keeps the tile's base in a slot, once it has learnt it.
WF_INLINE void wf_deposit_digits(wf_thread *t, wf_channel c, i32 cell, f64 x, i64 digits,
                                 i32 position, i32 spanned) {
    if (wf_is_repeating(t)) return;
    const i32 row = wf_find_row(c, cell);
    i32 *base = &t->bases[wf_slot(c)];
    if (wf_lacks_row(c, row)) {
        if (x != 0 && !wf_is_far(c)) wf_spill(c, cell, x);
    } else if (!WF_RARELY((u32)(position - *base) >= (u32)wf_span(c, spanned))) {
        wf_add_to_tile(c, wf_my_tile(t, c), cell, row, digits, *base, position - *base, spanned);
    } else if (x != 0) {
        *base = wf_deposit_slowly(c, cell, row, x, spanned == 2, *base);
    }
    if (wf_is_far(c)) wf_deposit_far(t, c, cell, wf_lacks_row(c, row) ? x : 0);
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
#if WF_FAR_TERMS
    if (wf_is_far(c)) t->far_bases[wf_route_of(c).far] = -WF_BASE_BIAS;
#endif
    if (wf_replicas(c) > 1)
        t->replica = wf_mark(wf_tiles(c.tiles) + (wf_thread_number() & (wf_replicas(c) - 1)));
}
#define wf_close_base_slot(t, c)
#define wf_settle_base_slot(t, c)
