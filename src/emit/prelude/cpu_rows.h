// cpu_rows.h: stores rows into their columns, a register at a time.

WF_OUTLINE void wf_hash_wide_row(const vu64 *row, i32 words, wf_row_hash *hash) {
    wf_hash_row(row, words, hash);
}

// The sum of the low words' upper halves tells how often their own sum has carried.
WF_INLINE void wf_count_rows(wf_row_sums *sums, const vu64 *row, i32 words, vbit mask) {
    wf_row_hash hash;
    if (words > 8) {
        wf_hash_wide_row(row, words, &hash);
    } else {
        wf_hash_row(row, words, &hash);
    }
    const vu64 none = wf_splat(u64, 0), low = wf_select(u64, mask, hash.low, none);
    sums->low += low;
    sums->upper += low >> 32;
    sums->high += wf_select(u64, mask, hash.high, none);
    sums->count += wf_lane_count(mask);
}

WF_INLINE void wf_close_rows(const wf_row_sums *sums, wf_frame_rows *rows) {
    rows->count = sums->count;
    for (i32 lane = 0; lane < WF_LANES; lane++) {
        const u64 upper = wf_lane(u64, sums->upper, lane);
        rows->hash += ((unsigned __int128)wf_lane(u64, sums->high, lane) << 64) +
                      ((unsigned __int128)upper << 32) +
                      (wf_lane(u64, sums->low, lane) - (upper << 32));
    }
}

// Each puts the active lanes of a word one after another, `width` values apart. The first leaves
// what follows them alone, and the second has no branch.
#define wf_store_lanes(T, to, width, word, mask)               \
    if (wf_is_dense(width, mask))                              \
        wf_store_register(T, to, word);                        \
    else                                                       \
        for (u32 lane = 0; lane < wf_lane_count(mask); lane++) \
            (to)[lane * (width)] = (T)wf_lane(u64, word, lane);

#define wf_squeeze_lanes(T, to, width, word, mask)                                         \
    _Pragma("GCC unroll 8") for (u32 lane = 0, n = 0; lane < WF_LANES;                     \
                                 n += wf_lane_bits(mask) >> lane++ & 1)(to)[n * (width)] = \
        (T)wf_lane(u64, word, lane);

#define wf_is_dense(width, mask) ((width) == 1 && wf_lane_count(mask) == WF_LANES)
#if WF_LANES == 1
#define wf_store_register(T, to, word) *(to) = (T)(word)
#define wf_store_pairs(T, to, firsts, seconds)
#else
#define wf_store_register(T, to, word) *(loose_##T *)(to) = wf_convert(T, u64, word)
#define WF_IN_TURN(lane, from) (lane) % 2 * WF_LANES + (from) + (lane) / 2
#define wf_store_pairs(T, to, firsts, seconds)                                 \
    wf_store_register(T, to, wf_shuffle(u64, firsts, seconds, WF_IN_TURN, 0)); \
    wf_store_register(T, (to) + WF_LANES,                                      \
                      wf_shuffle(u64, firsts, seconds, WF_IN_TURN, WF_LANES / 2))
#endif

#if WF_LANES == 8
WF_INLINE vu64 wf_compress_words(vu64 word, vbit mask) {
    __asm__("vpcompressq %0, %0%{%1%}" : "+v"(word) : "Yk"(mask));
    return word;
}
#define wf_compact_lanes(T, to, width, word, mask)               \
    if ((width) == 1)                                            \
        wf_store_register(T, to, wf_compress_words(word, mask)); \
    else                                                         \
        wf_squeeze_lanes(T, to, width, word, mask)
#else
#define wf_compact_lanes wf_squeeze_lanes
#endif

#define wf_next_value(output, T, array, index, width) \
    ((T *)t->frame->rows[output].arrays[array] + first * (width) + (index))
#define WF_STORE_VALUE(output, T, word, array, index, width)                                       \
    if (WF_LANES == 1 || (width) != 2 || !wf_is_dense(1, active)) {                                \
        wf_store_lanes(T, wf_next_value(output, T, array, index, width), width, row[word], active) \
    } else if (index) {                                                                            \
        wf_store_pairs(T, wf_next_value(output, T, array, 0, 2), row[(word)-1], row[word]);        \
    }
#define WF_COMPACT_VALUE(output, T, word, array, index, width) \
    wf_compact_lanes(T, wf_next_value(output, T, array, index, width), width, row[word], active)

#define WF_QUEUE_VALUE(output, T, word, ...)                                                    \
    wf_compact_lanes(u64, t->unhashed##output[(word)-1] + t->rows##output.queued, 1, row[word], \
                     active)

#if WF_LANES > 1 && (WF_QUEUES || WF_REFILL || WF_SORTS)
// Events end out of order, so each lane stores by itself. Idle ones store to `nowhere`.
#define WF_SCATTER_VALUE(output, T, word, array, index, width)                            \
    {                                                                                     \
        const u64 start = (u64)((T *)t->frame->rows[output].arrays[array] + (index));     \
        const vu64 to = wf_select(u64, active, start + positions * ((width) * sizeof(T)), \
                                  wf_splat(u64, (u64)&nowhere));                          \
        _Pragma("GCC unroll 8") for (u32 lane = 0; lane < WF_LANES; lane++) *             \
            (T *)wf_lane(u64, to, lane) = (T)wf_lane(u64, row[word], lane);               \
    }

#define wf_store_row(t, output, row, words, mask)   \
    const vbit active = mask;                       \
    const vu64 positions = row[0] - t->first_event; \
    u64 nowhere;                                    \
    WF_ROW_VALUES##output(WF_SCATTER_VALUE);        \
    wf_count_rows(&t->rows##output, row, words, active)
#else
#define wf_store_row(t, output, row, words, mask) \
    const vbit active = mask;                     \
    const u64 first = t->rows##output.count;      \
    WF_ROW_VALUES##output(WF_STORE_VALUE);        \
    wf_count_rows(&t->rows##output, row, words, active)
#endif

// Lanes without a row would be hashed for nothing, so rows queue up for that: a line of their
// events, and one for each value.
#define wf_compact_row(t, output, row, words, mask)                                            \
    const vbit active = mask;                                                                  \
    const u64 first = t->rows##output.count + t->rows##output.queued;                          \
    WF_ROW_VALUES##output(WF_COMPACT_VALUE);                                                   \
    WF_ROW_VALUES##output(WF_QUEUE_VALUE);                                                     \
    wf_compact_lanes(u64, t->unhashed##output[0] + t->rows##output.queued, 1, row[0], active); \
    t->rows##output.queued += wf_lane_count(active);                                           \
    if (t->rows##output.queued >= WF_HASH_QUEUE) wf_empty_queue##output(t)

WF_INLINE void wf_hash_queue(wf_row_sums *sums, u64 (*lines)[WF_HASH_QUEUE + 2 * WF_LANES],
                             vu64 *row, i32 words) {
    for (i64 at = 0; at < (i64)sums->queued; at += WF_LANES) {
        _Pragma("GCC unroll 8") for (i32 i = 1; i < words; i++)
            __builtin_memcpy(row + (i > 1 ? i : 0), lines[i - 1] + at, sizeof *row);
        row[1] = wf_splat(u64, 0);
        wf_count_rows(sums, row, words,
                      wf_lt(i64, wf_lane_numbers(i64), wf_splat(i64, (i64)sums->queued - at)));
    }
    sums->queued = 0;
}

#define WF_QUEUE_EMPTIER(output)                                                         \
    WF_OUTLINE void wf_empty_queue##output(wf_thread *t) {                               \
        vu64 row[WF_ROW_WORDS##output];                                                  \
        wf_hash_queue(&t->rows##output, t->unhashed##output, row, WF_ROW_WORDS##output); \
    }
WF_COMPACTED_ROWS(WF_QUEUE_EMPTIER)
