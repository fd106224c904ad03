// gpu_rows.h: what a thread does with a row: stores it, holds it for gpu_compact.h, or spools it
// for gpu_order.h.

#define wf_row_place(t, output, what) wf_read((t)->places + WF_ROW_PLACES##output + (what))
#define wf_row_memory(T, t, output, what) \
    ((WF_GLOBAL T *)((t)->rows + wf_row_place(t, output, what)))
#define wf_row_totals(t, output) ((t)->totals + WF_ROW_COUNTER##output)
#define wf_row_locals(t, output) (wf_tiles((t)->tiles) + WF_ROW_LOCALS##output)
#define wf_value_in(output, T, array, index, width, at) \
    wf_row_memory(T, t, output, WF_PLACE_COLUMNS + (array))[(u64)(at) * (width) + (index)]

#define wf_count_row(t, output, row, words) \
    wf_row_hash hash;                       \
    wf_hash_row(row, words, &hash);         \
    wf_add_hash(t->hashes##output, hash)

#define WF_STORE_VALUE(output, T, word, array, index, width) \
    wf_value_in(output, T, array, index, width, (u32)t->position) = (T)row[word];
#define wf_store_row(t, output, row, words) \
    WF_ROW_VALUES##output(WF_STORE_VALUE) wf_count_row(t, output, row, words)

#define WF_HOLD_VALUE(output, T, word, ...) t->held##output##_##word[t->turn] = (T)row[word];
#define wf_compact_row(t, output, row, words) \
    t->filled##output |= 1u << t->turn;       \
    WF_ROW_VALUES##output(WF_HOLD_VALUE) wf_count_row(t, output, row, words)

#define WF_OPEN_ROWS(output)                            \
    t->hashes##output.low = t->hashes##output.high = 0; \
    wf_open_hashes(wf_row_locals(t, output));
#define WF_POOL_ROWS(output) \
    wf_pool_hashes(wf_row_locals(t, output), t->hashes##output.low, t->hashes##output.high);
#define WF_CLOSE_ROWS(output) \
    wf_close_hashes(wf_row_locals(t, output), wf_row_totals(t, output) + 1);

// A row's head takes room for its lists too. The counter counts what was wanted, and the chunk runs
// again if that was more than there is. Returns the row's link, or 0.
WF_INLINE u32 wf_spool_head(WF_GLOBAL u64 *counter, WF_GLOBAL u64 *spool, u64 room,
                            WF_GLOBAL u32 *mark, const u64 *row, u32 head, u32 items) {
    const u32 size = 1 + head + items, place = wf_add_32(wf_half(counter, 0), size);
    if (WF_RARELY(place + size < size)) wf_add_32(wf_half(counter, 1), 1u);
    if ((u64)place + size > room) return 0;
    spool[place] = *mark;
    for (u32 i = 0; i < head; i++) spool[place + 1 + i] = row[i];
    return *mark = place + 1;
}

WF_INLINE void wf_spool_items(wf_thread *t, WF_GLOBAL u64 *spool, const u64 *values, u32 count) {
    for (u32 i = 0; i < count; i++)
        if (t->spool_end && i < t->spool_left) spool[t->spool_end - t->spool_left + i] = values[i];
    t->spool_left -= count < t->spool_left ? count : t->spool_left;
}

#define WF_COUNT_ITEMS(list, word, width)      \
    wf_add_32(sizes + (list), (u32)row[word]); \
    items += (u32)row[word] * (width);

#define wf_append(t, output, row, words)                                                           \
    WF_GLOBAL u64 *const spool = wf_row_memory(u64, t, output, WF_PLACE_SPOOL);                    \
    if (WF_ROW_STREAMS##output > 1 && t->spool_left) {                                             \
        wf_spool_items(t, spool, row + 2, (words)-2);                                              \
    } else {                                                                                       \
        WF_GLOBAL u32 *const sizes = wf_row_memory(u32, t, output, WF_PLACE_SIZES) +               \
                                     (u64)(t->position / WF_SPOOL_TILE) * WF_ROW_STREAMS##output;  \
        u32 items = 0;                                                                             \
        wf_add_32(sizes, 1u);                                                                      \
        WF_ROW_LISTS##output(WF_COUNT_ITEMS);                                                      \
        const u32 link =                                                                           \
            wf_spool_head(wf_row_totals(t, output), spool, wf_row_place(t, output, WF_SPOOL_ROOM), \
                          wf_row_memory(u32, t, output, WF_PLACE_MARKS) + t->position, row,        \
                          WF_ROW_HEAD##output, items);                                             \
        t->spool_end = link ? link + WF_ROW_HEAD##output + items : 0;                              \
        t->spool_left = items;                                                                     \
    }
