// gpu_totals.h: counts, best values and rows on a GPU.

// Counts

// A tile has the low 32 bits of each count. Whoever makes one wrap round carries to the totals.
WF_INLINE void wf_add_count(wf_channel c, i32 cell, u32 count) {
    if (!wf_has_tile(c)) {
        wf_add_64(wf_words(c) + cell, (u64)count);
    } else if (wf_add_32(wf_my_copy(c, cell), count) > ~count && WF_COUNTS_MAY_WRAP) {
        wf_add_64(wf_words(c) + cell, (u64)1 << 32);
    }
}

WF_INLINE void wf_count_at(wf_thread *t, wf_channel c, i32 cell) { wf_add_count(c, cell, 1); }

WF_INLINE void wf_count(wf_thread *t, wf_channel c) {
    if (wf_has_slot(c)) {
        t->counters[wf_slot(c)]++;
    } else {
        wf_add_count(c, 0, 1);
    }
}

WF_OUTLINE void wf_open_count_tile(wf_channel c) { wf_fill_tile(c, 0); }
WF_INLINE void wf_open_count_slot(wf_thread *t, wf_channel c) { t->counters[wf_slot(c)] = 0; }
#define wf_settle_count_slot(t, c)

WF_INLINE void wf_close_count_slot(wf_thread *t, wf_channel c) {
    const u64 count = t->counters[wf_slot(c)];
    if ((u32)count) wf_add_count(c, 0, (u32)count);
    if (count >> 32) wf_add_64(wf_words(c), count >> 32 << 32);
}

WF_OUTLINE void wf_close_count_tile(wf_channel c) {
    for (i32 cell = wf_thread_number(); cell < wf_cells(c); cell += WF_BLOCK) {
        const u64 count = wf_gather_replicas(c, cell);
        if (count) wf_add_64(wf_words(c) + cell, count);
    }
}

// Best values

// A writer publishes the event before the rank. So whoever sees its own rank, and then an event no
// later than its own, has lost: to that event, or to a better rank that is on its way.
WF_INLINE bit wf_has_lost(volatile WF_GLOBAL u64 *best, u64 rank, u64 event) {
    const u64 held = best[WF_BEST_RANK];
    if (rank != held) return rank < held;
    wf_fence();
    return best[WF_BEST_EVENT] <= event;
}

// No atomic is wide enough for a rank and its event, so they have a lock. Few offers get as far as
// trying it, and it is released inside the loop, so threads that run in step cannot block each
// other.
WF_OUTLINE void wf_offer(WF_GLOBAL u64 *best, u64 rank, u64 event) {
    while (!wf_has_lost(best, rank, event)) {
        if (wf_swap_if_64(best + WF_BEST_LOCK, (u64)0, (u64)1)) continue;
        wf_fence();
        if (!wf_has_lost(best, rank, event)) {
            wf_swap_64(best + WF_BEST_EVENT, event);
            wf_fence();
            wf_swap_64(best + WF_BEST_RANK, rank);
        }
        wf_fence();
        wf_swap_64(best + WF_BEST_LOCK, (u64)0);
    }
}

WF_INLINE void wf_best_at(wf_thread *t, wf_channel c, u64 rank, i32 cell) {
    WF_GLOBAL u64 *best = wf_words(c) + (u64)cell * WF_BEST_WORDS;
    if (rank >= ((volatile WF_GLOBAL u64 *)best)[WF_BEST_RANK])
        wf_offer(best, rank, t->first_event + t->position);
}

// A thread meets its events in order, so on a tie it keeps the one that it has.
WF_INLINE void wf_best(wf_thread *t, wf_channel c, u64 rank) {
    if (rank <= t->best_ranks[wf_slot(c)]) return;
    t->best_ranks[wf_slot(c)] = rank;
    t->best_positions[wf_slot(c)] = t->position;
}

// A block agrees on its best rank, and after a barrier on the complement of the first event with
// it.
#define wf_block_best(c) ((WF_LOCAL u64 *)wf_tile(c))
#define wf_open_best_tile(c) wf_fill_tile(c, 0)
WF_INLINE void wf_open_best_slot(wf_thread *t, wf_channel c) {
    t->best_ranks[wf_slot(c)] = t->best_positions[wf_slot(c)] = 0;
}

WF_INLINE void wf_close_best_slot(wf_thread *t, wf_channel c) {
    if (wf_has_tile(c)) wf_max_64(wf_block_best(c), t->best_ranks[wf_slot(c)]);
}

WF_INLINE void wf_settle_best_slot(wf_thread *t, wf_channel c) {
    const u64 rank = t->best_ranks[wf_slot(c)],
              event = t->first_event + t->best_positions[wf_slot(c)];
    if (rank && !wf_has_tile(c)) wf_offer(wf_words(c), rank, event);
    if (rank && wf_has_tile(c) && rank == wf_block_best(c)[0])
        wf_max_64(wf_block_best(c) + 1, ~event);
}

WF_INLINE void wf_close_best_tile(wf_channel c) {
    if (wf_thread_number() == 0 && wf_block_best(c)[0])
        wf_offer(wf_words(c), wf_block_best(c)[0], ~wf_block_best(c)[1]);
}

// Rows

WF_INLINE void wf_append_row(WF_GLOBAL u64 *counter, WF_GLOBAL u64 *rows, u64 capacity,
                             const u64 *row, i32 words) {
    const u64 place = wf_add_64(counter, (u64)1);
    if (place >= capacity) return;
    for (i32 i = 0; i < words; i++) rows[place * words + i] = row[i];
}

#define wf_append(t, output, row, words)                                                          \
    wf_append_row((t)->totals + WF_ROW_COUNTER##output, (t)->rows##output, (t)->capacity##output, \
                  row, words)
