// gpu.h: a GPU thread's state, and its way to the inputs and to each channel.

typedef struct wf_window {
#if WF_INTEGER_WINDOW
    i64 levels[WF_DEPTH];
    u32 strays;
    i32 exponent;
#else
    f64 levels[WF_DEPTH];
    wf_last_word strays;
#endif
} wf_window;

typedef struct wf_windows {
    wf_window of[WF_WINDOWS][WF_ACCUMULATORS];
} wf_windows;

#if WF_COUNTS_MAY_WRAP
typedef u64 wf_counter;
#else
typedef u32 wf_counter;
#endif

// One event's single values, which are loaded ahead of their use.
#define WF_SINGLE_MEMBER(T, input) T value##input;
typedef struct wf_singles {
    WF_SINGLES(WF_SINGLE_MEMBER)
    u8 never_empty;
} wf_singles;

// To spare its sums a branch at every fill, a batch may run in the hope that no window misses. If
// one does, all windows are put back, and the batch runs again for their sake alone.
enum { WF_CAREFUL, WF_HOPEFUL, WF_AGAIN };
#define wf_is_hopeful(t) (WF_CHECKS_BATCHES && (t)->mood == WF_HOPEFUL)
#define wf_is_repeating(t) (WF_CHECKS_BATCHES && (t)->mood == WF_AGAIN)

// What a thread keeps of its rows: see gpu_rows.h.
#define WF_HASHES_MEMBER(output) \
    struct {                     \
        u64 low, high;           \
    } hashes##output;
#define WF_HELD_MEMBER(output, T, word, ...) T held##output##_##word[WF_UNROLL];
#define WF_HELD_MEMBERS(output) \
    u32 filled##output;         \
    WF_ROW_VALUES##output(WF_HELD_MEMBER)

#define WF_ARGUMENT_MEMBER(T, name) T name;
typedef struct wf_thread {
    WF_ARGUMENTS(WF_ARGUMENT_MEMBER)
    WF_GLOBAL u64 *totals;
    WF_LOCAL u32 *tiles;
    u64 first_event, stream_shift;
    u32 number; // in its block
    i32 position;
    u32 turn;                    // of the event in its batch
    u32 next, step, end, rounds; // for a kernel that takes its events itself
    i32 mood;
    bit all_held;
    wf_singles singles;
    wf_counter counters[WF_COUNTERS];
    wf_windows windows;
    i32 bases[WF_BASES];
#if WF_FAR_TERMS
    i32 far_bases[WF_FAR_TERMS];
    i64 far_record[4];
#endif
    wf_bookmark replica; // of this thread in a tile of sums with axes, were that at the very start
    u64 best_ranks[WF_BESTS];
    i32 best_positions[WF_BESTS];
#ifdef WF_SPARSE_OUTPUTS
    u64 bars[WF_SPARSE_OUTPUTS];
#endif
#ifdef WF_ROWS
    WF_DIRECT_ROWS(WF_HASHES_MEMBER)
    u32 spool_end, spool_left;
    WF_COMPACTED_ROWS(WF_HELD_MEMBERS)
#endif
} wf_thread;

#define wf_column(T, t, input) (t)->singles.value##input
#if WF_BUNDLES // see emit/arguments.h
#define WF_PART_TYPE(T, name) typedef T wf_type_of_##name;
#define WF_PART_PLACE(T, name) wf_place_of_##name,
WF_COLUMN_PARTS(WF_PART_TYPE)
enum { WF_COLUMN_PARTS(WF_PART_PLACE) };
#define wf_bundled(t, name) wf_read((WF_GLOBAL const u64 *)(t)->bundle + wf_place_of_##name)
#define wf_column_array(t, name) ((wf_type_of_##name)((t)->bundle + (i64)wf_bundled(t, name)))
#define wf_present(t, input) ((i32)wf_bundled(t, present##input))
#else
#define wf_column_array(t, name) (t)->name
#define wf_present(t, input) (t)->present##input
#endif
#define wf_values(t, input) wf_column_array(t, values##input)
#define wf_starts(t, input) wf_column_array(t, offsets##input)
#define wf_offset(t, input, ahead) \
    (wf_read(wf_starts(t, input) + (t)->position + (ahead)) - wf_read(wf_starts(t, input)))

// A block's last warp may be short.
#define wf_warp_size()                                                                             \
    (WF_BLOCK % WF_WARP && wf_thread_number() / WF_WARP == WF_BLOCK / WF_WARP ? WF_BLOCK % WF_WARP \
                                                                              : WF_WARP)
#define wf_warp_mask() (~0u >> (WF_WARP - wf_warp_size()))

// Whether a condition holds for this thread or, where warps can vote, for another of its warp.
// The vote also brings together threads that have parted ways, which might stay apart for good.
// All of a warp's threads must come to every vote, idle ones too. A mask of just the active ones
// will not do: parts of a warp that drift apart get different masks, and NVIDIA's compiler assumes
// that there is one.
#define wf_any(condition) wf_vote(wf_warp_mask(), condition)

// A fault leaves the statements around it one by one. The compiler must not shorten that way.
#define wf_fault_to(label) \
    {                      \
        faulted = 1;       \
        goto label;        \
    }
#define wf_has_faulted(flag) WF_RARELY(wf_opaque(flag))

// Inlined code finds its route as constants. Rare paths look it up, so that calls stay small.
typedef struct wf_channel {
    WF_GLOBAL u64 *totals;
    WF_LOCAL u32 *tiles;
    i32 number;
#if WF_SERIAL // PoCL inlines every function that asks for it, however many calls it has
    u32 thread;
#endif
} wf_channel;

WF_INLINE wf_channel wf_channel_of(wf_thread *t, i32 number) {
#if WF_SERIAL
#define wf_thread_of(c) (c).thread
    wf_channel c = {t->totals, t->tiles, number, t->number};
#else
#define wf_thread_of(c) wf_thread_number()
    wf_channel c = {t->totals, t->tiles, number};
#endif
    return c;
}

#define wf_route_of(c) wf_routes[(c).number]
#define wf_cells(c) wf_route_of(c).cells
#define wf_slot(c) (wf_route_of(c).slot < 0 ? 0 : wf_route_of(c).slot)
#define wf_has_slot(c) (wf_route_of(c).slot >= 0)
#define wf_words(c) ((c).totals + wf_route_of(c).at)
#define wf_marks(c) ((c).totals + wf_route_of(c).marks)

#define WF_FETCH_SINGLE(T, input) singles.value##input = wf_read(wf_values(t, input) + position);
WF_INLINE wf_singles wf_fetch(wf_thread *t, u32 position) {
    wf_singles singles;
    singles.never_empty = 0;
    WF_SINGLES(WF_FETCH_SINGLE)
    return singles;
}

#define wf_raise_fault(t) wf_raise((t)->totals + WF_FAULT_WORD, ~((t)->first_event + (t)->position))

// Where an event might spin up to the step limit, it is worth a look at whether an earlier one has
// failed the run already.
#define wf_is_moot(t, position) \
    (WF_MAY_SPIN && wf_get_raised((t)->totals + WF_FAULT_WORD) > ~((t)->first_event + (position)))
