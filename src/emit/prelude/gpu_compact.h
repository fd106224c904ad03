// gpu_compact.h: the walk for a kernel whose events fill a row or none: one pass, in event order.
//
// A block takes the next tile of events, runs it with the rows held in registers, and publishes how
// many there are. Its first row comes after the running total of the tile WF_BLOCK places earlier,
// and the counts of the tiles between. So each thread waits for one number, and only ever for that
// of a tile that has started. A tile's marks are its count and its running total, each plus 1.

#define WF_TILE_EVENTS (WF_BLOCK * WF_UNROLL)
#define WF_MASK_WORDS ((WF_TILE_EVENTS + 31) / 32)
#define WF_MASK_GROUPS ((WF_MASK_WORDS + 15) / 16)

// An output's local memory, behind the pieces of its hash. lower/rows.c knows the size.
typedef struct wf_tile_scan {
    u32 first;                  // the rows of all earlier tiles
    u32 groups[WF_MASK_GROUPS]; // the rows in each 16 words of the mask
    u32 mask[WF_MASK_WORDS];    // a bit for each event
    u32 starts[WF_MASK_WORDS];  // the tile's rows before each word
} wf_tile_scan;

#define wf_scan_of(output) ((WF_LOCAL wf_tile_scan *)(wf_row_locals(t, output) + WF_HASH_PIECES))
#define wf_marks_of(output) wf_row_memory(u32, t, output, WF_PLACE_MARKS)

WF_INLINE void wf_open_scan(WF_LOCAL wf_tile_scan *scan) {
    for (u32 i = wf_thread_number(); i < 1 + WF_MASK_GROUPS + WF_MASK_WORDS; i += WF_BLOCK)
        ((WF_LOCAL u32 *)scan)[i] = 0;
}

WF_INLINE void wf_mark_rows(WF_LOCAL wf_tile_scan *scan, u32 filled) {
#if defined(wf_ballot) && WF_BLOCK % 32 == 0 // lane k speaks for the warp's events of turn k
    const u32 lane = wf_thread_number() % 32, word = (lane * WF_BLOCK + wf_thread_number()) / 32;
    u32 bits = 0;
#pragma unroll
    for (u32 turn = 0; turn < WF_UNROLL; turn++) {
        const u32 ballot = wf_ballot(filled >> turn & 1);
        if (turn == lane) bits = ballot;
    }
    if (!bits) return;
    scan->mask[word] = bits;
    wf_add_32(scan->groups + word / 16, wf_popcount(bits));
#else
    for (u32 turn = 0, at = wf_thread_number(); turn < WF_UNROLL; turn++, at += WF_BLOCK) {
        if (!(filled >> turn & 1)) continue;
        wf_or_32(scan->mask + at / 32, 1u << at % 32);
        wf_add_32(scan->groups + at / 512, 1u);
    }
#endif
}

WF_INLINE u32 wf_rows_in_groups(WF_LOCAL wf_tile_scan *scan, u32 groups) {
    u32 rows = 0;
    for (u32 i = 0; i < groups; i++) rows += scan->groups[i];
    return rows;
}

WF_INLINE void wf_look_back(WF_LOCAL wf_tile_scan *scan, WF_GLOBAL u32 *marks, u32 tile) {
    const u32 me = wf_thread_number();
    if (me == 0) wf_swap_32(marks + 2 * tile, 1 + wf_rows_in_groups(scan, WF_MASK_GROUPS));
    for (u32 word = me; word < WF_MASK_WORDS; word += WF_BLOCK) {
        u32 rows = wf_rows_in_groups(scan, word / 16);
        for (u32 i = word / 16 * 16; i < word; i++) rows += wf_popcount(scan->mask[i]);
        scan->starts[word] = rows;
    }
    u32 mark = me < tile ? 0 : 1;
    while (!mark) mark = wf_peek_32(marks + 2 * (tile - 1 - me) + (me == WF_BLOCK - 1));
    if (mark > 1) wf_add_32(&scan->first, mark - 1);
}

WF_INLINE void wf_publish(WF_LOCAL wf_tile_scan *scan, WF_GLOBAL u32 *marks, u32 tile, bit is_last,
                          WF_GLOBAL u64 *counter) {
    if (wf_thread_number()) return;
    const u32 rows = scan->first + wf_rows_in_groups(scan, WF_MASK_GROUPS);
    wf_swap_32(marks + 2 * tile + 1, 1 + rows);
    if (is_last) *counter = rows;
}

WF_INLINE u32 wf_rank_of(WF_LOCAL wf_tile_scan *scan, u32 turn) {
    const u32 at = turn * WF_BLOCK + wf_thread_number();
    return scan->starts[at / 32] + wf_popcount(scan->mask[at / 32] & ((1u << at % 32) - 1));
}

#define WF_CLEAR_VALUE(output, T, word, ...) t->held##output##_##word[turn] = 0;
#define WF_OPEN_SCAN(output)                                         \
    wf_open_scan(wf_scan_of(output));                                \
    t->filled##output = 0;                                           \
    _Pragma("unroll") for (u32 turn = 0; turn < WF_UNROLL; turn++) { \
        WF_ROW_VALUES##output(WF_CLEAR_VALUE)                        \
    }
#define WF_MARK_ROWS(output) wf_mark_rows(wf_scan_of(output), t->filled##output);
#define WF_LOOK_BACK(output) wf_look_back(wf_scan_of(output), wf_marks_of(output), tile);
#define WF_RELEASE_VALUE(output, T, word, array, index, width) \
    wf_value_in(output, T, array, index, width, at) = t->held##output##_##word[turn];
#define WF_RELEASE_ROWS(output)                                                          \
    wf_publish(wf_scan_of(output), wf_marks_of(output), tile, tile == tiles - 1,         \
               wf_row_totals(t, output));                                                \
    _Pragma("unroll") for (u32 turn = 0; turn < WF_UNROLL; turn++) {                     \
        if (!(t->filled##output >> turn & 1)) continue;                                  \
        const u32 at = wf_scan_of(output)->first + wf_rank_of(wf_scan_of(output), turn); \
        WF_ROW_VALUES##output(WF_RELEASE_VALUE)                                          \
    }

#define wf_ticket(t) wf_tiles((t)->tiles)[WF_ROW_TICKET]

WF_INLINE void wf_take_tile(wf_thread *t) {
    if (wf_thread_number() == 0) wf_ticket(t) = wf_add_32((WF_GLOBAL u32 *)t->rows, 1u);
    WF_COMPACTED_ROWS(WF_OPEN_SCAN)
}

// Returns whether the thread is to stop.
WF_INLINE bit wf_run_turns(wf_thread *t, WF_GLOBAL const u8 *data, u32 first, u32 events) {
    wf_singles ahead[WF_UNROLL];
#pragma unroll
    for (u32 turn = 0, at = first; turn < WF_UNROLL; turn++, at += WF_BLOCK)
        ahead[turn] = wf_fetch(t, at < events ? at : first);
#pragma unroll
    for (u32 turn = 0, at = first; turn < WF_UNROLL; turn++, at += WF_BLOCK)
        if (at < events && wf_run_event(t, data, at, turn, ahead[turn])) return 1;
    return 0;
}

WF_INLINE u32 wf_run_tile(wf_thread *t, WF_GLOBAL const u8 *data, u32 events, u32 stopped) {
    const u32 first = wf_ticket(t) * WF_TILE_EVENTS + wf_thread_number();
    if (!stopped && first < events) stopped = wf_run_turns(t, data, first, events);
    WF_COMPACTED_ROWS(WF_MARK_ROWS)
    return stopped;
}

WF_INLINE void wf_place_tile(wf_thread *t, u32 tiles) {
    const u32 tile = wf_ticket(t);
    if (tile >= tiles) return;
    WF_COMPACTED_ROWS(WF_LOOK_BACK)
}

WF_INLINE void wf_release_tile(wf_thread *t, u32 tiles) {
    const u32 tile = wf_ticket(t);
    if (tile >= tiles) return;
    WF_COMPACTED_ROWS(WF_RELEASE_ROWS)
}

// Every block takes as many tiles, some perhaps beyond the last, so all threads meet every barrier.
WF_INLINE void wf_run_tiles(wf_thread *t, WF_GLOBAL const u8 *data, u32 events) {
    const u32 tiles = (events + WF_TILE_EVENTS - 1) / WF_TILE_EVENTS;
    u32 taken = 0, stopped = 0;
    t->mood = WF_CAREFUL;
#pragma unroll 1
    do {
        wf_take_tile(t);
        wf_barrier();
        stopped = wf_run_tile(t, data, events, stopped);
        wf_barrier();
        wf_place_tile(t, tiles);
        wf_barrier();
        wf_release_tile(t, tiles);
        wf_barrier();
        taken += wf_block_count();
    } while (taken < tiles);
}
