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

// A word for every four binades, for the first sum whose values no window can hold: see cpu_sums.h.
typedef struct wf_stash {
    const wf_window *owner;
    i64 words[512];
} wf_stash;

// What is on its way to the tiles of sums with axes, and to counts: see cpu_bins.h.
// A long backlog spares cuts and prefetches, and a short one lets columns arrive meanwhile.
#define WF_NOTES (WF_MEMOS ? 1024 : WF_FAR_BINS ? 512 : 64)
#define WF_AHEAD 128 // notes, for prefetching
#define WF_CUT_BYTES (WF_FAR_BINS ? 16384 : 8192)

typedef struct wf_base {
    f64 upper, lower;
    u64 fixed;
} wf_base;

typedef struct wf_backlog {
    u64 count; // of its notes, and above 32 bits how often it has been worked off
    u64 used;  // bytes of `cut`
    u64 notes[WF_NOTES + 2 * WF_GANG + WF_LANES];
    vu64
        cut[WF_CUT_BYTES / sizeof(vu64) + 4 * (WF_MOST_TERMS + 1) * WF_REGISTERS]; // two gangs more
} wf_backlog;
#define WF_BACKLOG(terms) wf_backlog backlog##terms;

typedef struct wf_memo {
    vu64 values[WF_MOST_TERMS][WF_REGISTERS];
    vu64 misses[WF_REGISTERS]; // not 0 in the lanes that did not fit
    vu64 start;                // from wf_start_of_notes
    u64 until;                 // it serves while the backlog's count is less
} wf_memo;

// What is known of an output's rows so far: see cpu_rows.h.
typedef struct wf_row_sums {
    vu64 low, upper, high;
    u64 count, queued;
} wf_row_sums;
#define WF_HASH_QUEUE 64
#define WF_UNHASHED(output) \
    u64 unhashed##output[WF_ROW_WORDS##output - 1][WF_HASH_QUEUE + 2 * WF_LANES];
#define WF_ROW_SUMS(output) wf_row_sums rows##output;

typedef struct wf_thread {
    wf_frame *frame;
    u64 *totals;
    u64 first_event, stream_shift;
    i32 position; // of the gang's first lane in the chunk
    const void *streams[WF_INPUTS];
    i64 aheads[WF_INPUTS];
    u64 counters[WF_COUNTERS];
    wf_window windows[WF_WINDOWS];
    WF_DIRECT_ROWS(WF_ROW_SUMS)
    WF_COMPACTED_ROWS(WF_UNHASHED)
    wf_stash stash;
    u64 *records;
    const wf_base *bases;
#if WF_LANES > 1
    WF_TERM_COUNTS(WF_BACKLOG)
    wf_memo memos[WF_MEMOS];
    struct {
        u64 count, notes[WF_COUNT_NOTES ? WF_NOTES + WF_GANG + WF_LANES : 0];
    } counts;
#endif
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
#if WF_QUEUES // see cpu_gather.h
    WF_LANE_ARRAY(i32, places);
    i32 waiting[WF_QUEUES], resuming, closed;
#endif
    bit in_step;
} wf_thread;

typedef struct wf_channel {
    u64 *words, *marks, *tile;
    i32 cells, slot, replicas, number;
    u8 *scratch; // see cpu_cells.h
} wf_channel;

WF_INLINE wf_channel wf_channel_of(wf_thread *t, i32 number) {
    const wf_route *r = &wf_routes[number];
    return (wf_channel){t->totals + r->at,
                        t->totals + r->marks,
                        t->tiles + r->tile_at,
                        r->cells,
                        r->slot,
                        r->words * r->replicas,
                        number,
                        (u8 *)t->frame->scratch + 64 * (u64)r->record_at};
}

#if WF_REFILL || WF_QUEUES
#define wf_place_of(t, lane) (t)->places.lanes[lane]
#elif WF_SPREADS
#define wf_place_of(t, lane) (t)->position
#elif WF_SORTS
#define wf_place_of(t, lane) (t)->order[(t)->position + (lane)]
#else
#define wf_place_of(t, lane) ((t)->position + (lane))
#endif

#define WF_OUT_OF_ORDER (WF_REFILL || WF_SORTS || WF_FLATTENS || WF_QUEUES)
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

WF_INLINE u32 wf_gang_count(const vbit *mask) {
    u32 count = 0;
    WF_EACH_REGISTER (r) count += wf_lane_count(mask[r]);
    return count;
}

// Stores the lanes of a mask one after another, and perhaps rubbish behind them.
#ifndef wf_compress
#define wf_compress(T, to, x, mask)                                                           \
    _Pragma("GCC unroll 8") for (u32 lane = 0, bits = wf_lane_bits(mask), packed = 0;         \
                                 lane < WF_LANES; packed += bits >> lane++ & 1)(to)[packed] = \
        (x)[lane]
#endif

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
    *(c.slot >= 0 ? &t->counters[c.slot] : c.words) += wf_gang_count(mask);
}

WF_INLINE void wf_close_count_slot(wf_thread *t, wf_channel c) { *c.words += t->counters[c.slot]; }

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

// Records, one register at a time

WF_OUTLINE void wf_append(wf_thread *t, i32 output, const vu64 *row, i32 words, vbit mask) {
    WF_EACH_LANE (lane, wf_lane_bits(mask)) {
        u64 *to = t->frame->append(t->frame, output);
        for (i32 i = 0; i < words; i++) to[i] = wf_lane(u64, row[i], lane);
    }
}
