// gpu.h: a GPU thread's state, and its way to the inputs and to each channel.

typedef struct wf_window {
    f64 high, low;
    u32 strays;
} wf_window;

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

#define WF_ARGUMENT_MEMBER(T, name) T name;
typedef struct wf_thread {
    WF_ARGUMENTS(WF_ARGUMENT_MEMBER)
    WF_GLOBAL u64 *totals;
    WF_LOCAL u32 *tiles;
    u64 first_event;
    i32 position;
    wf_singles singles;
    wf_counter counters[WF_COUNTERS];
    wf_window windows[WF_WINDOWS];
    i32 bases[WF_BASES];
    u64 best_ranks[WF_BESTS];
    i32 best_positions[WF_BESTS];
} wf_thread;

#define wf_column(T, t, input) (t)->singles.value##input
#define wf_values(t, input) (t)->values##input
#define wf_present(t, input) (t)->present##input
#define wf_offset(t, input, ahead) \
    (wf_read((t)->offsets##input + (t)->position + (ahead)) - wf_read((t)->offsets##input))

#define wf_check(holds) \
    if (WF_RARELY(!(holds))) return 1

// Inlined code finds its route as constants. Rare paths look it up, so that calls stay small.
typedef struct wf_channel {
    WF_GLOBAL u64 *totals;
    WF_LOCAL u32 *tiles;
    i32 number;
} wf_channel;

WF_INLINE wf_channel wf_channel_of(wf_thread *t, i32 number) {
    wf_channel c = {t->totals, t->tiles, number};
    return c;
}

#define wf_route_of(c) wf_routes[(c).number]
#define wf_cells(c) wf_route_of(c).cells
#define wf_slot(c) (wf_route_of(c).slot < 0 ? 0 : wf_route_of(c).slot)
#define wf_has_slot(c) (wf_route_of(c).slot >= 0)
#define wf_words(c) ((c).totals + wf_route_of(c).at)
#define wf_marks(c) ((c).totals + wf_route_of(c).marks)

// A tile is two words of heading, and then [words][cells][replicas]. With a replica for each thread
// of a warp, each has a bank of local memory to itself.
#define wf_has_tile(c) (wf_route_of(c).words > 0)
#define wf_heading(c) (wf_tiles((c).tiles) + wf_route_of(c).tile_at)
#define wf_tile(c) (wf_heading(c) + 2)
#define wf_replicas(c) wf_route_of(c).replicas
#define wf_my_copy(c, word) \
    (wf_tile(c) + (word)*wf_replicas(c) + (wf_thread_number() & (wf_replicas(c) - 1)))

WF_INLINE void wf_fill_tile(wf_channel c, u32 value) {
    const i32 size = wf_route_of(c).words * wf_cells(c) * wf_replicas(c);
    if (wf_thread_number() == 0) *wf_heading(c) = 0;
#pragma unroll 1
    for (i32 i = wf_thread_number(); i < size; i += WF_BLOCK) wf_tile(c)[i] = value;
}

// The sum of all replicas of one word. Neighbouring threads start in different banks.
WF_INLINE u64 wf_gather_replicas(wf_channel c, i32 word) {
    const i32 replicas = wf_replicas(c);
    u64 sum = 0;
#pragma unroll 2
    for (i32 i = 0; i < replicas; i++)
        sum += wf_tile(c)[word * replicas + ((wf_thread_number() + i) & (replicas - 1))];
    return sum;
}
