// gpu_sparse.h: posts a thread's fill to a sparse output. `number` counts among those alone.

#define wf_sparse_head(sparse, number) ((sparse) + WF_SPARSE_HEAD + (number)*WF_SPARSE_WORDS)
#define wf_setting(word) wf_read((WF_GLOBAL const u64 *)(word))

// ---- Top

WF_OUTLINE void wf_scout(WF_GLOBAL u64 *sparse, i32 number, u64 place, u64 event, u64 ordinal) {
    WF_GLOBAL u64 *head = wf_sparse_head(sparse, number);
    const u32 hash = (u32)((event + (ordinal << 20)) * 0x9e3779b97f4a7c15ul >> 32);
    WF_GLOBAL u64 *peak = sparse + wf_setting(head + WF_SPARSE_AT) +
                          2 * (hash * wf_setting(head + WF_SPARSE_PEAKS) >> 32);
    if (~place > wf_get_raised(peak)) wf_raise(peak, ~place);
}

// Returns where the item goes, or 0 if the list is full.
WF_OUTLINE u64 wf_claim_item(WF_GLOBAL u64 *sparse, i32 number, i32 words) {
    WF_GLOBAL u64 *head = wf_sparse_head(sparse, number);
    const u64 room = wf_setting(head + WF_SPARSE_ROOM);
    if (wf_peek_32(wf_half(head + WF_SPARSE_COUNT, 0)) > room) return 0;
    const u64 item = wf_add_32(wf_half(head + WF_SPARSE_COUNT, 0), 1u);
    return item < room ? wf_setting(head + WF_SPARSE_AT) + item * words : 0;
}

WF_INLINE void wf_post_top(wf_thread *t, i32 number, const u64 *words, i32 count) {
    WF_GLOBAL u64 *sparse = t->sparse, *bar = wf_sparse_head(sparse, number) + WF_SPARSE_BAR;
    if (!WF_RARELY(words[0] <= wf_setting(bar)) || wf_is_repeating(t)) return;
    if (words[0] == wf_setting(bar) && words[1] > wf_setting(bar + 1)) return;
    const u64 mode = wf_setting(sparse + WF_SPARSE_MODE);
    if (mode == WF_SPARSE_SCOUTS) wf_scout(sparse, number, words[0], words[1], words[2]);
    const u64 at = mode == WF_SPARSE_COLLECTS ? wf_claim_item(sparse, number, count) : 0;
    for (i32 i = 0; at && i < count; i++) sparse[at + i] = words[i];
}

// ---- Entries

#if WF_HAS_KEYS
WF_INLINE void wf_add_to_entry(WF_GLOBAL u64 *number, u64 low, u64 high) {
    if (low) high += wf_add_64(number, low) > ~low;
    if (high) wf_add_64(number + 1, high);
}

// A block adds up the entries that it meets first in a tile. That has a tag for each row, which is
// the place of a number in the buffer in pairs of words, and then the four 32-bit words of each.
#define wf_entry_tags(tiles) (wf_tiles(tiles) + WF_ENTRY_TILE_AT)
#define WF_ROW_PROBES 4

WF_INLINE bit wf_add_to_row(WF_LOCAL u32 *tags, u32 tag, u32 thread, u64 low, u64 high) {
    u32 row = (tag * 0x9e3779b1u >> 16) + (thread & (WF_ENTRY_REPLICAS - 1));
    for (u32 probe = 0;; probe++, row += probe * WF_ENTRY_REPLICAS) {
        if (probe == WF_ROW_PROBES) return 0;
        row &= WF_ENTRY_ROWS - 1;
        u32 found = wf_peek_local(tags + row);
        if (WF_RARELY(!found)) found = wf_swap_if_32(tags + row, 0u, tag);
        if (!found || found == tag) break;
    }
    u64 sum = 0;
#pragma unroll
    for (i32 i = 0; i < 4; i++) {
        sum += (u32)((i < 2 ? low : high) >> i % 2 * 32);
        const u32 amount = (u32)sum;
        if (amount) sum += wf_add_32(tags + (i + 1) * WF_ENTRY_ROWS + row, amount);
        sum >>= 32;
    }
    return 1;
}

WF_INLINE void wf_open_entry_tile(WF_LOCAL u32 *tags) {
    for (i32 i = wf_thread_number(); i < 5 * WF_ENTRY_ROWS; i += WF_BLOCK) tags[i] = 0;
}

WF_INLINE void wf_close_entry_tile(WF_LOCAL u32 *tags, WF_GLOBAL u64 *sparse) {
    for (i32 row = wf_thread_number(); row < WF_ENTRY_ROWS; row += WF_BLOCK) {
        WF_LOCAL u32 *words = tags + WF_ENTRY_ROWS + row;
        if (tags[row])
            wf_add_to_entry(sparse + 2 * (u64)tags[row], words[0] | (u64)words[WF_ENTRY_ROWS] << 32,
                            words[2 * WF_ENTRY_ROWS] | (u64)words[3 * WF_ENTRY_ROWS] << 32);
    }
}

// An entry's number is an aligned pair of words at its end, or a best value's three.
WF_INLINE void wf_post_to_table(WF_GLOBAL u64 *sparse, WF_LOCAL u32 *tiles, u32 thread, i32 number,
                                u64 *words, i32 keys, i32 stride, bit best) {
    WF_GLOBAL u64 *head = wf_sparse_head(sparse, number);
    if (wf_setting(sparse + WF_SPARSE_MODE) != WF_SPARSE_COLLECTS) return;
    for (i32 k = 0; k < keys; k++) {
        words[k] ^= WF_KEY_SALT;
        if (!words[k]) words[k] = 1, words[keys] |= (u64)1 << (32 + k);
    }
    const u64 table = wf_setting(head + WF_SPARSE_AT), low = words[keys + 1],
              high = words[keys + 2];
    u32 slot;
    bit is_new;
    const u64 label =
        wf_find_entry(sparse + table, (u32)wf_setting(head + WF_SPARSE_ROOM), stride, words, keys,
                      wf_setting(sparse + WF_SPARSE_BIRTH), &slot, &is_new);
    if (WF_RARELY(is_new)) wf_add_32(wf_half(head + WF_SPARSE_COUNT, 0), 1u);
    if (WF_RARELY(!label)) wf_set_bits(head + WF_SPARSE_FULL, 1);
    if (!label || label < wf_setting(sparse + WF_SPARSE_SINCE)) return;
    const u64 at = table + (u64)slot * stride + (best ? keys + 1 : stride - 2);
    if (best) {
        if (low >= wf_glance_64(sparse + at)) wf_offer(sparse + at, low, high);
    } else if (!WF_ENTRY_ROWS ||
               !wf_add_to_row(wf_entry_tags(tiles), (u32)(at / 2), thread, low, high)) {
        wf_add_to_entry(sparse + at, low, high);
    }
}

// One function for each output, which takes the words by value.
#define WF_POSTER(number, keys, stride, best)                                                   \
    WF_OUTLINE void wf_post_entry##number(WF_GLOBAL u64 *sparse, WF_LOCAL u32 *tiles,           \
                                          u32 thread WF_ENTRY_WORDS##keys(WF_WORD_PARAMETER)) { \
        u64 words[] = {0 WF_ENTRY_WORDS##keys(WF_WORD)};                                        \
        wf_post_to_table(sparse, tiles, thread, number, words + 1, keys, stride, best);         \
    }
#define WF_WORD_PARAMETER(i) , u64 word##i
#define WF_WORD(i) , word##i
#define WF_WORD_OF_FILL(i) , posted[i]
#define WF_ENTRY_WORDS1(X) X(0) X(1) X(2) X(3)
#define WF_ENTRY_WORDS2(X) WF_ENTRY_WORDS1(X) X(4)
#define WF_ENTRY_WORDS3(X) WF_ENTRY_WORDS2(X) X(5)
#define WF_ENTRY_WORDS4(X) WF_ENTRY_WORDS3(X) X(6)
#define WF_ENTRY_WORDS5(X) WF_ENTRY_WORDS4(X) X(7)
#define WF_ENTRY_WORDS6(X) WF_ENTRY_WORDS5(X) X(8)
#define WF_ENTRY_WORDS7(X) WF_ENTRY_WORDS6(X) X(9)
#define WF_ENTRY_WORDS8(X) WF_ENTRY_WORDS7(X) X(10)
WF_KEYED_OUTPUTS(WF_POSTER)

#define wf_post_entry(t, index, keys) \
    if (!wf_is_repeating(t))          \
    wf_post_entry##index(t->sparse, t->tiles, t->number WF_ENTRY_WORDS##keys(WF_WORD_OF_FILL))
#endif
