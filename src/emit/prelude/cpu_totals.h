// cpu_totals.h: how a gang adds to its thread's totals. Each operand is an array of registers.

// Registers that are about to be taken apart lane by lane. Loading the lanes from memory is quicker
// than extracting them, and the empty assembly keeps the compiler from doing that.
#define WF_LANE_ARRAY(T, name)        \
    union {                           \
        v##T registers[WF_REGISTERS]; \
        T lanes[WF_GANG];             \
    } name
#define WF_IN_MEMORY(name) \
    if (WF_LANES > 1) __asm__("" : "+m"(name))

typedef struct wf_window {
    vf64 levels[WF_DEPTH]; // all lanes sit at one exponent
    u32 strays;
} wf_window;

// Where the tile of a sum with axes stands: see cpu_bins.h.
typedef struct wf_base {
    i32 exponent;
    u32 fills, strays;
} wf_base;

typedef struct wf_thread {
    wf_frame *frame;
    u64 *totals;
    u64 first_event;
    i32 position; // of the gang's first lane in the chunk
    const void *streams[WF_INPUTS];
    u64 counters[WF_COUNTERS];
    wf_window windows[WF_WINDOWS];
    wf_base bases[WF_BASES];
    u64 tiles[WF_TILE_WORDS] __attribute__((aligned(64)));
#if WF_REFILL // see cpu_refill.h
    WF_LANE_ARRAY(i32, places), claimed;
    i32 next;
#elif WF_SORTS    // see cpu_sort.h
    i32 *order, batch_begin, batch_events;
#elif WF_FLATTENS // see cpu_flat.h
    const void *items[WF_INPUTS];
    bit flat;
#endif
    bit in_step;
} wf_thread;

typedef struct wf_channel {
    u64 *words, *marks, *tile;
    i32 cells, slot, replicas;
} wf_channel;

WF_INLINE wf_channel wf_channel_of(wf_thread *t, i32 number) {
    const wf_route *r = &wf_routes[number];
    return (wf_channel){t->totals + r->at, t->totals + r->marks,  t->tiles + r->tile_at, r->cells,
                        r->slot,           r->words * r->replicas};
}

#if WF_REFILL
#define wf_place_of(t, lane) (t)->places.lanes[lane]
#elif WF_SORTS
#define wf_place_of(t, lane) (t)->order[(t)->position + (lane)]
#else
#define wf_place_of(t, lane) ((t)->position + (lane))
#endif

#define WF_OUT_OF_ORDER (WF_REFILL || WF_SORTS || WF_FLATTENS)
#if WF_OUT_OF_ORDER
WF_OUTLINE void wf_run_in_step(wf_thread *t);
#endif

WF_OUTLINE __attribute__((noreturn, cold)) void wf_fault(wf_thread *t) {
#if WF_OUT_OF_ORDER
    if (!t->in_step) wf_run_in_step(t);
#endif
    t->frame->fault(t->frame, t->first_event + (WF_SORTS ? wf_place_of(t, 0) : t->position));
    __builtin_unreachable();
}

#define WF_EACH_LANE(lane, set) \
    for (u64 rest = set, lane; rest && (lane = __builtin_ctzl(rest), 1); rest &= rest - 1)

WF_INLINE u64 wf_gang_bits(const vbit *mask) {
    u64 bits = 0;
    WF_EACH_REGISTER (r) bits |= (u64)wf_lane_bits(mask[r]) << r * WF_LANES;
    return bits;
}

WF_INLINE bit wf_are_equal(const i32 *a, const i32 *b, i32 count) {
    i32 at = a == b ? count : 0;
#if WF_LANES > 1
    for (; at + WF_LANES <= count; at += WF_LANES)
        if (wf_any(wf_ne(i32, *(const loose_i32 *)(a + at), *(const loose_i32 *)(b + at))))
            return 0;
#endif
    while (at < count && a[at] == b[at]) at++;
    return at == count;
}

// Counts

WF_INLINE void wf_count(wf_thread *t, wf_channel c, const vbit *mask) {
    u64 count = 0;
    WF_EACH_REGISTER (r) count += wf_lane_count(mask[r]);
    *(c.slot >= 0 ? &t->counters[c.slot] : c.words) += count;
}

// In a tile, neighbouring lanes have their own copy of each cell, and idle lanes waste the first. A
// gang only notes its places, in front of the cells, and the next one counts them: a lane of a
// register that has just been stored is slow to load.
WF_INLINE void wf_count_noted(wf_channel c) {
    u64 *cells = c.tile + WF_GANG / 2;
    _Pragma("GCC unroll 64") for (int lane = 0; lane < WF_GANG;
                                  lane++)(cells + lane % c.replicas)[((const u32 *)c.tile)[lane]]++;
}

WF_INLINE void wf_count_at(wf_thread *t, wf_channel c, const vi32 *cell, const vbit *mask) {
    if (c.replicas) {
        wf_count_noted(c);
        WF_EACH_REGISTER (r)
            ((vi32 *)c.tile)[r] =
                wf_select(i32, mask[r], cell[r] + 1, wf_splat(i32, 0)) * c.replicas;
        return;
    }
    WF_LANE_ARRAY(i32, at);
    WF_EACH_REGISTER (r) at.registers[r] = cell[r];
    WF_IN_MEMORY(at);
    WF_EACH_LANE (lane, wf_gang_bits(mask)) c.words[at.lanes[lane]]++;
}

WF_INLINE void wf_close_count_slot(wf_thread *t, wf_channel c) { *c.words += t->counters[c.slot]; }

WF_OUTLINE void wf_close_count_tile(wf_channel c) {
    const u64 *cells = c.tile + WF_GANG / 2 + c.replicas;
    wf_count_noted(c);
    for (i32 i = 0; i < c.cells * c.replicas; i++) c.words[i / c.replicas] += cells[i];
}

// Sums

// The word at `place` has just wrapped round, upwards if it is now negative.
WF_OUTLINE __attribute__((cold)) void wf_carry(i64 *words, u64 *marks, u64 cells, u64 place) {
    for (i64 carry = words[place] < 0 ? 1 : -1; (place += 2 * cells) < WF_LIMBS * cells;) {
        marks[place / cells] = 1;
        if (!__builtin_add_overflow(words[place], carry, &words[place])) return;
    }
}

WF_OUTLINE __attribute__((cold)) void wf_flag(u64 *words, u64 *marks, u64 cells, i32 cell, f64 x) {
    marks[WF_LIMBS] = 1;
    words[WF_LIMBS * cells + cell] |= wf_non_finite_flag(x);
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
        const vbit finite = wf_eq(f64, x[r] - x[r], wf_splat(f64, 0));
        const vu64 bits = wf_as_u64(wf_or_zero(finite, x[r])), sign = 0 - (bits >> 63);
        const vu64 field = bits << 1 >> 53, normal = (field + WF_NOT_FINITE) >> 11;
        const vu64 position = field - normal, shift = position & 31;
        const vu64 digits = (bits & WF_FRACTION) | normal << 52;
        p->planes.registers[r] = position >> 5;
        p->lows.registers[r] = (((digits << shift) & 0xffffffff) ^ sign) - sign;
        p->highs.registers[r] = ((digits >> (32 - shift)) ^ sign) - sign;
        p->finite |= (u64)wf_lane_bits(finite) << r * WF_LANES;
    }
    WF_IN_MEMORY(*p);
}

WF_INLINE void wf_add_piece(u64 *words, u64 *marks, u64 cells, u64 place, u64 piece) {
    i64 *word = (i64 *)words + place;
    if (WF_RARELY(__builtin_add_overflow(*word, (i64)piece, word)))
        wf_carry((i64 *)words, marks, cells, place);
}

WF_OUTLINE void wf_spill_at(u64 *words, u64 *marks, u64 cells, const vf64 *x, const vi32 *cell,
                            const vbit *mask) {
    wf_pieces p;
    wf_cut(x, &p);
    vbit counts[WF_REGISTERS];
    WF_EACH_REGISTER (r) counts[r] = mask[r] & wf_ne(f64, x[r], wf_splat(f64, 0));
    const u64 lanes = wf_gang_bits(counts);
    WF_EACH_LANE (lane, lanes & p.finite) {
        const u64 plane = p.planes.lanes[lane], place = plane * cells + ((const u32 *)cell)[lane];
        marks[plane] = 1;
        wf_add_piece(words, marks, cells, place, p.lows.lanes[lane]);
        wf_add_piece(words, marks, cells, place + cells, p.highs.lanes[lane]);
    }
    WF_EACH_LANE (lane, lanes & ~p.finite)
        wf_flag(words, marks, cells, ((const i32 *)cell)[lane], ((const f64 *)x)[lane]);
}

// Without axes every plane is marked in the end, and idle lanes add zero.
WF_OUTLINE void wf_spill_all(u64 *words, u64 *marks, const vf64 *x) {
    wf_pieces p;
    wf_cut(x, &p);
    _Pragma("GCC unroll 4") for (int lane = 0; lane < WF_GANG; lane++) {
        wf_add_piece(words, marks, 1, p.planes.lanes[lane], p.lows.lanes[lane]);
        wf_add_piece(words, marks, 1, p.planes.lanes[lane] + 1, p.highs.lanes[lane]);
    }
    WF_EACH_LANE (lane, ~p.finite & (~0ul >> (64 - WF_GANG)))
        wf_flag(words, marks, 1, 0, ((const f64 *)x)[lane]);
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

WF_OUTLINE void wf_miss(wf_window *w, u64 *words, u64 *marks, const vf64 *x, bit filled) {
    wf_spill_all(words, marks, x);
    const i32 missed = wf_largest_exponent(x);
    const i32 exponent = wf_move_window(wf_window_exponent(w), missed, filled, &w->strays);
    if (!exponent) return;
    wf_empty_window(w, words, marks);
    wf_open_window(w, exponent);
}

// The gang's registers share one window and one test. The lower levels need only be tested at the
// end: the few small rests of one gang cannot take them far enough from their binades to hide an
// error.
WF_INLINE void wf_deposit_f64(wf_thread *t, wf_channel c, const vf64 *values, const vbit *mask) {
    wf_window *w = &t->windows[c.slot];
    vf64 levels[WF_DEPTH];
    WF_EACH_LEVEL (i) levels[i] = w->levels[i];
    vu64 drift = wf_splat(u64, 0);
    vbit left_over = {0};
    WF_EACH_REGISTER (r) {
        vf64 x = wf_or_zero(mask[r], values[r]), taken = x;
        WF_EACH_LEVEL (i) {
            if (i) x -= taken;
            const vf64 sum = levels[i] + x;
            taken = sum - levels[i];
            if (i == 0 || r == WF_REGISTERS - 1) drift |= wf_as_u64(sum) ^ wf_as_u64(w->levels[i]);
            levels[i] = sum;
        }
        left_over |= wf_ne(f64, taken, x);
    }
    const vbit filled = wf_lt(i64, wf_splat(i64, 0), (vi64)(drift >> 52));
    if (WF_RARELY(wf_any(filled | left_over))) {
        vf64 x[WF_REGISTERS];
        WF_EACH_REGISTER (r) x[r] = wf_or_zero(mask[r], values[r]);
        wf_miss(w, c.words, c.marks, x, wf_any(filled));
    } else {
        WF_EACH_LEVEL (i) w->levels[i] = levels[i];
    }
}

WF_INLINE void wf_close_window_slot(wf_thread *t, wf_channel c) {
    wf_empty_window(&t->windows[c.slot], c.words, c.marks);
    for (i32 plane = 0; plane < WF_LIMBS; plane += 2) c.marks[plane] = 1;
}

// Best values

WF_OUTLINE void wf_offer(wf_thread *t, u64 *words, const vu64 *rank, const vi32 *cell, u64 lanes) {
    WF_EACH_LANE (lane, lanes) {
        u64 *best = words + (cell ? (u64)((const i32 *)cell)[lane] * WF_BEST_WORDS : 0);
        const u64 mine = ((const u64 *)rank)[lane], event = t->first_event + wf_place_of(t, lane);
        if (mine < best[WF_BEST_RANK] ||
            (mine == best[WF_BEST_RANK] && event >= best[WF_BEST_EVENT]))
            continue;
        best[WF_BEST_RANK] = mine;
        best[WF_BEST_EVENT] = event;
    }
}

#define wf_best_at(t, c, rank, cell, mask) wf_offer(t, c.words, rank, cell, wf_gang_bits(mask))

// A tie matters only if the holder is no earlier than this gang.
WF_INLINE void wf_best(wf_thread *t, wf_channel c, const vu64 *rank, const vbit *mask) {
    const bit ties_count =
        c.words[WF_BEST_EVENT] > t->first_event + (WF_OUT_OF_ORDER ? 0 : t->position);
    const vu64 to_beat = wf_splat(u64, c.words[WF_BEST_RANK] - ties_count);
    vbit better[WF_REGISTERS];
    WF_EACH_REGISTER (r) better[r] = mask[r] & wf_lt(u64, to_beat, rank[r]);
    const u64 lanes = wf_gang_bits(better);
    if (WF_RARELY(lanes)) {
        vu64 ranks[WF_REGISTERS];
        WF_EACH_REGISTER (r) ranks[r] = rank[r];
        wf_offer(t, c.words, ranks, 0, lanes);
    }
}

#define wf_close_best_slot(t, c)

// Rows, one register at a time

WF_OUTLINE void wf_append(wf_thread *t, i32 output, const vu64 *row, i32 words, vbit mask) {
    WF_EACH_LANE (lane, wf_lane_bits(mask)) {
        u64 *to = t->frame->append(t->frame, output);
        for (i32 i = 0; i < words; i++) to[i] = wf_lane(u64, row[i], lane);
    }
}
