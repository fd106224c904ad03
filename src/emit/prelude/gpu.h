// gpu.h: a GPU thread's state, and its way to the inputs and to each channel.

typedef struct wf_window {
    f64 high, low;
    u32 strays;
} wf_window;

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
    u64 counters[WF_COUNTERS];
    wf_window windows[WF_WINDOWS];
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

// A tile is two words of heading, and then [words][cells][replicas]. With a replica for each thread
// of a warp, each has a bank of local memory to itself.
typedef struct wf_channel {
    WF_GLOBAL u64 *words;
    WF_GLOBAL u64 *marks;
    WF_LOCAL u32 *tiles;
    i32 cells, slot;
    i32 tile_at, tile_words, replicas, replica;
} wf_channel;

WF_INLINE wf_channel wf_channel_of(wf_thread *t, u64 at, u64 marks, i32 cells, i32 slot,
                                   i32 tile_at, i32 tile_words, i32 replicas) {
    wf_channel c = {t->totals + at,
                    t->totals + marks,
                    t->tiles,
                    cells,
                    slot,
                    tile_at,
                    tile_words,
                    replicas,
                    (i32)(wf_thread_number() % (u32)replicas)};
    return c;
}

#define wf_heading(c) (wf_tiles((c).tiles) + (c).tile_at)
#define wf_tile(c) (wf_heading(c) + 2)

WF_INLINE void wf_fill_tile(wf_channel c, u32 value) {
    if (wf_thread_number() == 0) *wf_heading(c) = 0;
    for (i32 i = wf_thread_number(); i < c.tile_words * c.cells * c.replicas; i += WF_BLOCK)
        wf_tile(c)[i] = value;
}

// The sum of all replicas of one word. Neighbouring threads start in different banks.
WF_INLINE u64 wf_gather_replicas(wf_channel c, i32 word) {
    u64 sum = 0;
    for (i32 i = 0, replica = c.replica; i < c.replicas; i++) {
        sum += wf_tile(c)[word * c.replicas + replica];
        replica = replica + 1 < c.replicas ? replica + 1 : 0;
    }
    return sum;
}
