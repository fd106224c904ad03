// cpu_bins.h: how a gang adds to a sum with axes.
//
// A tile gives each cell a pair of integers, in units that the channel's base sets. Two biases cut
// a value into such a pair without error, as a window's do, and one vector addition deposits it. A
// gang with a value that is too large for that, or too fine, goes to the full-range totals, and the
// base then follows the data.

#define WF_PIECE_BITS 47      // with the sign
#define WF_MOST_FILLS 0x10000 // of such pieces, and a gang more, fit in a word
#define WF_BASE_HEADROOM 9    // binades from a gang's largest value to the base; 7 would just do
#define WF_FIRST_BASE (1023 + WF_BASE_HEADROOM)

#if WF_LANES > 1
typedef u64 wf_pair __attribute__((vector_size(16), may_alias));

// A unit of the sum is the last place of a double with that exponent.
WF_INLINE void wf_add_units(wf_channel c, i32 cell, i64 sum, i32 exponent) {
    if (!sum) return;
    const u64 plane = (exponent - 1) >> 5, shift = (exponent - 1) & 31;
    const u64 place = plane * c.cells + cell;
    c.marks[plane] = 1;
    wf_add_piece(c.words, c.marks, c.cells, place, (u32)((u64)sum << shift));
    wf_add_piece(c.words, c.marks, c.cells, place + c.cells, sum >> (32 - shift));
}

WF_OUTLINE void wf_empty_tile(wf_base *base, wf_channel c) {
    wf_pair *pair = (wf_pair *)c.tile;
    for (i32 cell = 0; base->fills && cell < c.cells; cell++) {
        wf_pair sum = {0, 0};
        for (i32 copy = 0; copy < c.replicas / 2; copy++, pair++) {
            sum += *pair;
            *pair = (wf_pair){0, 0};
        }
        wf_add_units(c, cell, sum[0], base->exponent);
        wf_add_units(c, cell, sum[1], base->exponent - WF_PIECE_BITS);
    }
    base->fills = 0;
}

// The base rises at once, but sinks ever less eagerly.
WF_OUTLINE void wf_miss_tile(wf_base *base, wf_channel c, const vf64 *x, const vi32 *cell,
                             const vbit *mask) {
    wf_spill_at(c.words, c.marks, c.cells, x, cell, mask);
    i32 wanted = wf_largest_exponent(x) + WF_BASE_HEADROOM;
    if (wanted <= WF_PIECE_BITS) wanted = WF_PIECE_BITS + 1;
    if (wanted >= WF_NOT_FINITE || wanted == base->exponent) return;
    if (wanted < base->exponent) {
        const u32 count = ++base->strays;
        if ((count & (count - 1)) && count % 1024) return;
    }
    wf_empty_tile(base, c);
    base->exponent = wanted;
}

// A copy at each fill is a little quicker, but many take long to compile.
#if WF_BASES > 2
#define WF_DEPOSITOR WF_OUTLINE __attribute__((noclone))
#else
#define WF_DEPOSITOR WF_INLINE
#endif

WF_DEPOSITOR void wf_deposit_in_tile(wf_base *base, wf_channel c, const vf64 *values,
                                     const vi32 *cell, const vbit *mask) {
    const vf64 upper = wf_splat(f64, wf_bias(base->exponent));
    const vf64 lower = wf_splat(f64, wf_bias(base->exponent - WF_PIECE_BITS));
    union {
        vf64 registers[2][WF_REGISTERS];
        wf_pair pairs[2][WF_GANG / 2]; // those of the even lanes, and those of the odd
    } cut;
    WF_LANE_ARRAY(i32, at);
    vu64 sizes = wf_splat(u64, 0);
    vbit left_over = {0};
    WF_EACH_REGISTER (r) {
        const vf64 x = wf_or_zero(mask[r], values[r]), first = upper + x;
        const vf64 rest = x - (first - upper), second = lower + rest;
        const vu64 high = wf_as_u64(first) - wf_as_u64(upper);
        const vu64 low = wf_as_u64(second) - wf_as_u64(lower);
        sizes |= high + (1ul << (WF_PIECE_BITS - 1));
        left_over |= wf_ne(f64, second - lower, rest);
        cut.registers[0][r] = wf_firsts(wf_as_f64(high), wf_as_f64(low));
        cut.registers[1][r] = wf_seconds(wf_as_f64(high), wf_as_f64(low));
        at.registers[r] = cell[r] * c.replicas;
    }
    if (WF_RARELY(wf_any(left_over | wf_ne(u64, sizes >> WF_PIECE_BITS, wf_splat(u64, 0))))) {
        vf64 x[WF_REGISTERS];
        vi32 cells[WF_REGISTERS];
        vbit masks[WF_REGISTERS];
        WF_EACH_REGISTER (r)
            x[r] = wf_or_zero(mask[r], values[r]), cells[r] = cell[r], masks[r] = mask[r];
        wf_miss_tile(base, c, x, cells, masks);
        return;
    }
    WF_IN_MEMORY(cut);
    WF_IN_MEMORY(at);
#define WF_ADD_PAIR(lane)                                                           \
    *(wf_pair *)(c.tile + (2 * (lane) & (c.replicas - 1)) + (u32)at.lanes[lane]) += \
        cut.pairs[(lane) % 2][(lane) / 2]
    const u64 lanes = wf_gang_bits(mask);
    if (lanes == ~0ul >> (64 - WF_GANG)) {
        _Pragma("GCC unroll 64") for (int lane = 0; lane < WF_GANG; lane++) WF_ADD_PAIR(lane);
    } else {
        WF_EACH_LANE (lane, lanes) WF_ADD_PAIR(lane);
    }
    if (WF_RARELY((base->fills += WF_GANG) >= WF_MOST_FILLS)) wf_empty_tile(base, c);
}
#endif

WF_INLINE void wf_deposit_at_f64(wf_thread *t, wf_channel c, const vf64 *values, const vi32 *cell,
                                 const vbit *mask) {
#if WF_LANES > 1
    if (c.replicas) {
        wf_deposit_in_tile(&t->bases[c.slot], c, values, cell, mask);
        return;
    }
#endif
    wf_spill_at(c.words, c.marks, c.cells, values, cell, mask);
}

#define wf_close_base_slot(t, c) wf_empty_tile(&(t)->bases[(c).slot], c)
#define wf_close_sum_tile(c)
