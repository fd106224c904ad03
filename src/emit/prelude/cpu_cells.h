// cpu_cells.h: sums with a window and a stash for each cell, which all lanes of a gang fill at
// once.
//
// That suits derivatives. Their components differ widely in size, and some span hundreds of binades
// from event to event. What a window misses waits in a backlog, and goes to the stash in a batch. A
// cell that keeps missing is *bypassed*: for a while its window is not tried.
//
// All of it lies in scratch memory, which starts as zeros: a flag, the windows, the stashes, and
// the states. A window stays where it is from one chunk to the next.

#define WF_CELL_BACKLOG 16    // registers
#define WF_CLOSE_MISSES 8     // in a row, each within as many gangs of the last, start a bypass
#define WF_BYPASS_BATCHES 256 // and then it lasts so long

typedef struct wf_cell_window {
    vf64 levels[WF_DEPTH]; // zeros until it is first opened
} wf_cell_window;

typedef struct wf_cell_stash {
    vf64 backlog[WF_CELL_BACKLOG];
    i64 words[512], padding[8];
} wf_cell_stash;

typedef struct wf_cell_state {
    u16 bypass, waiting, close_misses, stashed;
    u32 strays, last_miss;
} wf_cell_state;

#define wf_is_running(c) (*(u64 *)(c).scratch)
#define wf_cell_windows(c) ((wf_cell_window *)((c).scratch + 64))
#define wf_cell_stashes(c) ((wf_cell_stash *)(wf_cell_windows(c) + (c).cells))
#define wf_cell_states(c) ((wf_cell_state *)(wf_cell_stashes(c) + (c).cells))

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

WF_OUTLINE __attribute__((cold)) void wf_flag_cell(const wf_channel *c, i32 cell, const f64 *x,
                                                   i64 *digits, i32 count) {
    for (i32 i = 0; i < count; i++) {
        if (x[i] - x[i] == 0) continue;
        c->marks[WF_LIMBS] = 1;
        c->words[(u64)WF_LIMBS * c->cells + cell] |= wf_non_finite_flag(x[i]);
        digits[i] = 0;
    }
}

// A word of a stash is about to wrap round to `sum`.
WF_OUTLINE __attribute__((cold)) i64 wf_wrap_word(const wf_channel *c, i32 cell, const i64 *word,
                                                  i64 sum) {
    const i32 place = (i32)(word - wf_cell_stashes(*c)[cell].words);
    wf_add_to_cell(c, cell, sum < 0 ? 1 : -1, 4 * place + 64);
    return sum;
}

// Zeros are common in a tail. They go to any words, so that they need not queue for one.
WF_OUTLINE void wf_stash_backlog(wf_thread *t, i32 number, i32 cell) {
    const wf_channel channel = wf_channel_of(t, number), *c = &channel;
    wf_cell_stash *stash = wf_cell_stashes(*c) + cell;
    wf_cell_state *state = wf_cell_states(*c) + cell;
    const i32 count = state->waiting;
    union {
        vu64 registers[WF_CELL_BACKLOG];
        i64 lanes[WF_CELL_BACKLOG * WF_LANES];
    } places, digits;
    vu64 seen = wf_splat(u64, 0), anywhere = wf_lane_numbers(u64);
    for (i32 r = 0; r < count; r++, anywhere += WF_LANES) {
        const vu64 bits = wf_as_u64(stash->backlog[r]), sign = (vu64)((vi64)bits >> 63);
        const vu64 magnitude = bits << 1 >> 1, field = magnitude >> 52;
        const vu64 position = field - ((field + WF_NOT_FINITE) >> 11);
        const vu64 size = magnitude - (position << 52);
        seen |= field + 1;
        places.registers[r] =
            wf_select(u64, wf_eq(u64, size, wf_splat(u64, 0)), anywhere, position >> 2);
        digits.registers[r] = ((size << (position & 3)) ^ sign) - sign;
    }
    if (WF_RARELY(wf_any(wf_lt(i64, wf_splat(i64, WF_NOT_FINITE), (vi64)seen))))
        wf_flag_cell(c, cell, (const f64 *)stash->backlog, digits.lanes, count * WF_LANES);
    WF_IN_MEMORY(places);
    WF_IN_MEMORY(digits);
    i64 *words = stash->words;
    for (i64 first = 0; first < count * WF_LANES; first += WF_LANES) {
        _Pragma("GCC unroll 8") for (i64 i = first; i < first + WF_LANES; i++) {
            i64 *word = words + places.lanes[i], sum;
            if (WF_RARELY(__builtin_add_overflow(*word, digits.lanes[i], &sum)))
                sum = wf_wrap_word(c, cell, word, sum);
            *word = sum;
        }
    }
    state->bypass -= state->bypass > 0;
    state->waiting = 0;
    state->stashed = 1;
}

WF_INLINE void wf_put_off(wf_thread *t, wf_channel c, i32 cell, const vf64 *x) {
    wf_cell_state *state = wf_cell_states(c) + cell;
    const u32 waiting = state->waiting;
    WF_EACH_REGISTER (r) wf_cell_stashes(c)[cell].backlog[waiting + r] = x[r];
    state->waiting = waiting + WF_REGISTERS;
    if (WF_RARELY(waiting + 2 * WF_REGISTERS > WF_CELL_BACKLOG))
        wf_stash_backlog(t, c.number, cell);
}

WF_OUTLINE void wf_miss_cell(wf_thread *t, i32 number, i32 cell, const vf64 *x, bit filled) {
    const wf_channel c = wf_channel_of(t, number);
    wf_cell_state *state = wf_cell_states(c) + cell;
    wf_put_off(t, c, cell, x);
    const bit is_close = (u32)t->position - state->last_miss <= WF_CLOSE_MISSES * WF_GANG;
    state->last_miss = t->position;
    state->close_misses = is_close ? state->close_misses + 1 : 0;
    if (state->close_misses == WF_CLOSE_MISSES) {
        state->close_misses = 0;
        state->bypass = WF_BYPASS_BATCHES;
    }
    const i32 window = wf_window_exponent(wf_cell_windows(c) + cell);
    const i32 exponent = wf_move_window(window, wf_largest_exponent(x), filled, &state->strays);
    if (exponent) wf_move_cell_window(&c, cell, exponent);
}

// A cell that no lane goes to may be anything.
WF_INLINE void wf_fill_cell(wf_thread *t, wf_channel c, i32 cell, const vf64 *x) {
    bit filled;
    if (WF_RARELY((u32)cell >= (u32)c.cells)) return;
    if (wf_cell_states(c)[cell].bypass) {
        wf_put_off(t, c, cell, x);
    } else if (WF_RARELY(!wf_try_window(wf_cell_windows(c)[cell].levels, x, &filled))) {
        vf64 copy[WF_REGISTERS];
        WF_EACH_REGISTER (r) copy[r] = x[r];
        wf_miss_cell(t, c.number, cell, copy, filled);
    }
}

WF_OUTLINE void wf_fill_cell_apart(wf_thread *t, i32 number, i32 cell, const vf64 *x) {
    wf_fill_cell(t, wf_channel_of(t, number), cell, x);
}

// Many copies of the code would take seconds to compile.
WF_INLINE void wf_deposit_at_f64(wf_thread *t, wf_channel c, const vf64 *values, const vi32 *cell,
                                 const vbit *mask) {
    vf64 x[WF_REGISTERS];
    WF_EACH_REGISTER (r) x[r] = wf_or_zero(mask[r], values[r]);
    if (WF_CELL_FILLS > 8 && __builtin_constant_p(wf_lane(i32, cell[0], 0))) {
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
        __builtin_memset(c.scratch, 0, (u8 *)(wf_cell_states(c) + c.cells) - c.scratch);
    wf_is_running(c) = 1;
}

WF_OUTLINE void wf_close_cells(wf_thread *t, i32 number) {
    const wf_channel c = wf_channel_of(t, number);
    for (i32 cell = 0; cell < c.cells; cell++) {
        const i32 exponent = wf_window_exponent(wf_cell_windows(c) + cell);
        if (exponent) wf_move_cell_window(&c, cell, exponent);
        wf_cell_state *state = wf_cell_states(c) + cell;
        if (state->waiting) wf_stash_backlog(t, number, cell);
        i64 *words = wf_cell_stashes(c)[cell].words;
        for (i32 place = 0; state->stashed && place < 512; place++) {
            if (!words[place]) continue;
            wf_add_to_cell(&c, cell, words[place], 4 * place);
            words[place] = 0;
        }
        state->stashed = 0;
    }
    wf_is_running(c) = 0;
}

#define wf_close_sum_tile(c) wf_close_cells(t, (c).number)
