// gpu_totals.h: counts, best values and rows on a GPU.

// Counts

// A tile has the low 32 bits of each count. Whoever makes one wrap round carries to the totals.
WF_INLINE void wf_add_count(wf_channel c, i32 cell, u32 count) {
    const i32 row = wf_find_row(c, cell);
    if (wf_lacks_row(c, row)) {
        if (WF_BIT_PLANES && count == 1) count = wf_count_in_bits(c, cell);
        if (count) wf_add_unsigned(wf_words(c) + cell, count);
    } else if (wf_add_to_copy(c, wf_my_copy(c, row), count) > ~count && WF_COUNTS_MAY_WRAP) {
        wf_add_unsigned(wf_words(c) + cell, (u64)1 << 32);
    }
}

WF_INLINE void wf_count_at(wf_thread *t, wf_channel c, i32 cell) {
    if (!wf_is_repeating(t)) wf_add_count(c, cell, 1);
}

WF_INLINE void wf_count(wf_thread *t, wf_channel c) {
    if (wf_is_repeating(t)) return;
    if (wf_has_slot(c)) {
        t->counters[wf_slot(c)]++;
    } else {
        wf_add_count(c, 0, 1);
    }
}

WF_INLINE void wf_open_count_slot(wf_thread *t, wf_channel c) { t->counters[wf_slot(c)] = 0; }
#define wf_settle_count_slot(t, c)

WF_INLINE void wf_close_count_slot(wf_thread *t, wf_channel c) {
    u64 count = t->counters[wf_slot(c)];
#if WF_COMBINE != WF_COMBINE_ATOMICS
    count = wf_block_sum(c, count);
    if (wf_thread_number() != 0) count = 0;
#endif
    if ((u32)count) wf_add_count(c, 0, (u32)count);
    if (count >> 32) wf_add_unsigned(wf_words(c), count >> 32 << 32);
}

// Best values

// Whether an offer is sure to lose, without taking the lock. A writer publishes the event before
// the rank. So whoever sees its own rank, and then an event no later than its own, has lost: to
// that event, or to a better rank that is on its way.
WF_INLINE bit wf_has_lost(WF_GLOBAL u64 *best, u64 rank, u64 event, bit locked) {
    if (!WF_WIDE_ATOMICS && !locked)
        return rank >> 32 < wf_peek_32(wf_half(best + WF_BEST_RANK, 1));
    const u64 held = wf_get(best + WF_BEST_RANK);
    if (rank != held) return rank < held;
    wf_fence();
    return wf_get(best + WF_BEST_EVENT) <= event;
}

// No atomic is wide enough for a rank and its event, so they have a lock. Few offers get that far.
WF_OUTLINE void wf_offer(WF_GLOBAL u64 *best, u64 rank, u64 event) {
    for (wf_lock_flag done = 0; !done && !wf_has_lost(best, rank, event, 0);) {
        if (!wf_try_lock(best + WF_BEST_LOCK)) continue;
        if (!wf_has_lost(best, rank, event, 1)) {
            wf_put(best + WF_BEST_EVENT, event);
            wf_fence();
            wf_put(best + WF_BEST_RANK, rank);
        }
        wf_unlock(best + WF_BEST_LOCK);
        done = 1;
    }
}

WF_INLINE void wf_best_at(wf_thread *t, wf_channel c, u64 rank, i32 cell) {
    WF_GLOBAL u64 *best = wf_words(c) + (u64)cell * WF_BEST_WORDS;
    if (rank >> 32 >= wf_peek_32(wf_half(best + WF_BEST_RANK, 1)))
        wf_offer(best, rank, t->first_event + t->position);
}

// Unless they are sorted, a thread meets its events in order, and on a tie keeps the one that it
// has.
WF_INLINE void wf_best(wf_thread *t, wf_channel c, u64 rank) {
    const bit wins_ties = WF_SORTS && t->position < t->best_positions[wf_slot(c)];
    if (rank <= t->best_ranks[wf_slot(c)] - wins_ties) return;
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

#if !WF_WIDE_ATOMICS // then there is no such tile
#undef wf_max_64
#define wf_max_64(word, value) (void)0
#endif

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

WF_INLINE void wf_close_best_tile(wf_channel c, WF_GLOBAL u64 *records) {
    if (wf_thread_number() == 0 && wf_block_best(c)[0])
        wf_offer(wf_words(c), wf_block_best(c)[0], ~wf_block_best(c)[1]);
}
