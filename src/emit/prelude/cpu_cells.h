// cpu_cells.h: sums with a window and a stash for each cell, which all lanes of a gang fill at
// once.
//
// That suits derivatives. Their components differ widely in size, and some span hundreds of binades
// from event to event. All of it lies in scratch memory, which starts as zeros: a flag, the
// windows, and then the stashes. A window stays where it is from one chunk to the next.

typedef struct wf_cell_window {
    vf64 levels[WF_DEPTH]; // zeros until it is first opened
} wf_cell_window;

typedef struct wf_cell_stash {
    u32 strays, used, padding[14];
    i64 words[512];
} wf_cell_stash;

#define wf_is_running(c) (*(u64 *)(c).scratch)
#define wf_cell_windows(c) ((wf_cell_window *)((c).scratch + 64))
#define wf_cell_stashes(c) ((wf_cell_stash *)(wf_cell_windows(c) + (c).cells))

// Adds digits times 2^(position - 1074) to a cell's limbs.
WF_OUTLINE void wf_add_to_cell(const wf_channel *c, i32 cell, i64 digits, i32 position) {
    __int128 rest = (__int128)digits * (1l << (position & 31));
    for (u64 plane = position >> 5; rest && plane < WF_LIMBS; plane++) {
        i64 *word = (i64 *)c->words + plane * c->cells + cell;
        rest += *word;
        *word = rest == (i64)rest ? (i64)rest : (u32)rest;
        rest = (rest - *word) >> 32;
        c->marks[plane] = 1;
    }
}

WF_OUTLINE void wf_move_cell_window(const wf_channel *c, i32 cell, i32 exponent) {
    wf_cell_window *w = wf_cell_windows(*c) + cell;
    const i32 old = wf_window_exponent(w);
    WF_EACH_LEVEL (i) {
        const i32 at = old ? old - i * WF_GAP : 0;
        const vu64 digits = wf_as_u64(w->levels[i]) - (old ? wf_bitcast_u64(wf_bias(at)) : 0);
        i64 sum = 0;
        for (int lane = 0; lane < WF_LANES; lane++) sum += wf_lane(u64, digits, lane);
        if (sum) wf_add_to_cell(c, cell, sum, at ? at - 1 : 0);
        w->levels[i] = wf_splat(f64, exponent ? wf_bias(exponent - i * WF_GAP) : 0);
    }
}

WF_OUTLINE __attribute__((cold)) void wf_flag_cell(const wf_channel *c, i32 cell, vf64 *x) {
    for (f64 *lane = (f64 *)x; lane < (f64 *)(x + WF_REGISTERS); lane++) {
        if (*lane - *lane == 0) continue;
        c->marks[WF_LIMBS] = 1;
        c->words[(u64)WF_LIMBS * c->cells + cell] |= wf_non_finite_flag(*lane);
        *lane = 0;
    }
}

WF_OUTLINE void wf_miss_cell(wf_thread *t, i32 number, i32 cell, vf64 *x, bit filled) {
    const wf_channel channel = wf_channel_of(t, number), *c = &channel;
    wf_cell_stash *stash = wf_cell_stashes(*c) + cell;
    if (WF_RARELY(filled)) wf_flag_cell(c, cell, x);
    WF_LANE_ARRAY(u64, places), digits;
    WF_EACH_REGISTER (r) {
        const vu64 bits = wf_as_u64(x[r]), sign = 0 - (bits >> 63);
        const vu64 field = bits << 1 >> 53, normal = (field + WF_NOT_FINITE) >> 11;
        const vu64 position = field - normal, size = (bits << 1 >> 1) - (position << 52);
        places.registers[r] = position >> 2;
        digits.registers[r] = ((size << (position & 3)) ^ sign) - sign;
    }
    WF_IN_MEMORY(places);
    WF_IN_MEMORY(digits);
    _Pragma("GCC unroll 8") for (int lane = 0; lane < WF_GANG; lane++) {
        i64 *word = &stash->words[places.lanes[lane]];
        if (WF_RARELY(__builtin_add_overflow(*word, (i64)digits.lanes[lane], word)))
            wf_add_to_cell(c, cell, *word < 0 ? 1 : -1, places.lanes[lane] * 4 + 64);
    }
    stash->used = 1;
    const u32 next = stash->strays + 1;
    if (!filled && (next & (next - 1)) && next % 1024) {
        stash->strays = next;
        return;
    }
    const i32 window = wf_window_exponent(wf_cell_windows(*c) + cell);
    const i32 exponent = wf_move_window(window, wf_largest_exponent(x), filled, &stash->strays);
    if (exponent) wf_move_cell_window(c, cell, exponent);
}

// A cell that no lane goes to may be anything.
WF_INLINE void wf_fill_cell(wf_thread *t, wf_channel c, i32 cell, const vf64 *x) {
    bit filled;
    if (WF_RARELY((u32)cell >= (u32)c.cells)) return;
    if (!WF_RARELY(!wf_try_window(wf_cell_windows(c)[cell].levels, x, &filled))) return;
    vf64 copy[WF_REGISTERS];
    WF_EACH_REGISTER (r) copy[r] = x[r];
    wf_miss_cell(t, c.number, cell, copy, filled);
}

WF_OUTLINE void wf_fill_cell_apart(wf_thread *t, i32 number, i32 cell, const vf64 *x) {
    wf_fill_cell(t, wf_channel_of(t, number), cell, x);
}

// Many copies of the code would take seconds to compile.
WF_INLINE void wf_deposit_at_f64(wf_thread *t, wf_channel c, const vf64 *values, const vi32 *cell,
                                 const vbit *mask) {
    vf64 x[WF_REGISTERS];
    WF_EACH_REGISTER (r) x[r] = wf_or_zero(mask[r], values[r]);
    if (WF_CELL_FILLS > 8) {
        wf_fill_cell_apart(t, c.number, wf_lane(i32, cell[0], 0), x);
    } else {
        wf_fill_cell(t, c, wf_lane(i32, cell[0], 0), x);
    }
}

#if WF_CALLS_FILLS
WF_OUTLINE void wf_call_deposit_at_f64(wf_thread *t, i32 number, vf64 x, vi32 cell, vbit mask) {
    x = wf_or_zero(mask, x);
    wf_fill_cell(t, wf_channel_of(t, number), wf_lane(i32, cell, 0), &x);
}
#endif

// A chunk that had a fault has left its sums behind.
WF_OUTLINE void wf_open_sum_tile(wf_channel c) {
    if (wf_is_running(c))
        __builtin_memset(c.scratch, 0, (u8 *)(wf_cell_stashes(c) + c.cells) - c.scratch);
    wf_is_running(c) = 1;
}

WF_OUTLINE void wf_close_sum_tile(wf_channel c) {
    for (i32 cell = 0; cell < c.cells; cell++) {
        const i32 exponent = wf_window_exponent(wf_cell_windows(c) + cell);
        wf_move_cell_window(&c, cell, exponent);
        wf_cell_stash *stash = wf_cell_stashes(c) + cell;
        if (!exponent || !stash->used) continue;
        for (i32 place = 0; place < 512; place++) {
            if (stash->words[place]) wf_add_to_cell(&c, cell, stash->words[place], 4 * place);
            stash->words[place] = 0;
        }
        stash->used = 0;
    }
    wf_is_running(c) = 0;
}
