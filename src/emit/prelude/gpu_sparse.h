// gpu_sparse.h: posts a thread's fill to a sparse output. `number` counts among those alone.

#define wf_sparse_head(sparse, number) ((sparse) + WF_SPARSE_HEAD + (number)*WF_SPARSE_WORDS)
#define wf_setting(word) wf_read((WF_GLOBAL const u64 *)(word))

// ---- Top

// Returns where the item goes, or 0 if nowhere.
WF_OUTLINE u64 wf_pass_bar(WF_GLOBAL u64 *sparse, i32 number, i32 words, u64 place, u64 event,
                           u64 ordinal) {
    WF_GLOBAL u64 *head = wf_sparse_head(sparse, number);
    const u64 mode = wf_setting(sparse + WF_SPARSE_MODE), list = wf_setting(head + WF_SPARSE_AT);
    if (mode == WF_SPARSE_SCOUTS) {
        const u32 hash = (u32)((event + (ordinal << 20)) * 0x9e3779b97f4a7c15ul >> 32);
        WF_GLOBAL u64 *peak = sparse + list + 2 * (hash * wf_setting(head + WF_SPARSE_PEAKS) >> 32);
        if (~place > wf_get_raised(peak)) wf_raise(peak, ~place);
    }
    const u64 room = wf_setting(head + WF_SPARSE_ROOM);
    if (mode != WF_SPARSE_COLLECTS || wf_peek_32(wf_half(head + WF_SPARSE_COUNT, 0)) > room)
        return 0;
    const u64 item = wf_add_32(wf_half(head + WF_SPARSE_COUNT, 0), 1u);
    return item < room ? list + item * words : 0;
}

// While it skims, a thread only keeps its best place, in that of the bar.
WF_INLINE void wf_post_top(wf_thread *t, i32 number, const u64 *words, i32 count) {
    if (!WF_RARELY(words[0] <= t->bars[number]) || wf_is_repeating(t)) return;
    WF_GLOBAL u64 *sparse = t->sparse, *bar = wf_sparse_head(sparse, number) + WF_SPARSE_BAR;
    if (wf_setting(sparse + WF_SPARSE_MODE) == WF_SPARSE_SKIMS) {
        t->bars[number] = words[0];
    } else if (words[0] < t->bars[number] || words[1] <= wf_setting(bar + 1)) {
        const u64 at = wf_pass_bar(sparse, number, count, words[0], words[1], words[2]);
        for (i32 i = 0; at && i < count; i++) sparse[at + i] = words[i];
    }
}

#define WF_OPEN_TOP(number) \
    t->bars[number] = wf_setting(wf_sparse_head(t->sparse, number) + WF_SPARSE_BAR);
#define WF_CLOSE_TOP(number) wf_close_top(t, number);

WF_INLINE void wf_close_top(wf_thread *t, i32 number) {
    WF_GLOBAL u64 *head = wf_sparse_head(t->sparse, number);
    if (wf_setting(t->sparse + WF_SPARSE_MODE) != WF_SPARSE_SKIMS ||
        t->bars[number] == wf_setting(head + WF_SPARSE_BAR))
        return;
    const u32 me = wf_block_number() * WF_BLOCK + t->number;
    WF_GLOBAL u64 *peak = t->sparse + wf_setting(head + WF_SPARSE_AT) +
                          2 * (me % (u32)wf_setting(head + WF_SPARSE_PEAKS));
    if (~t->bars[number] > wf_get_raised(peak)) wf_raise(peak, ~t->bars[number]);
}

// ---- Entries. Their keys are salted.

#if WF_HAS_KEYS
// In a table an entry ends in its number, or in a best value with its lock. Returns whether the
// launch has been in vain.
WF_INLINE bit wf_post_to_table(WF_GLOBAL u64 *sparse, i32 number, u64 *words, i32 keys, i32 stride,
                               bit best) {
    WF_GLOBAL u64 *head = wf_sparse_head(sparse, number);
    for (i32 k = 0; k < keys; k++)
        if (!words[k]) words[k] = 1, words[keys] |= (u64)1 << (32 + k);
    const u32 room = (u32)wf_setting(head + WF_SPARSE_ROOM);
    u32 slot = wf_hash_name(words, keys);
    WF_GLOBAL u64 *table = sparse + wf_setting(head + WF_SPARSE_AT);
    u64 low = words[keys + 1], high = words[keys + 2];
    bit is_new;
    const u64 label = wf_find_entry(table, room, stride, words, keys,
                                    wf_setting(sparse + WF_SPARSE_BIRTH), &slot, &is_new);
    if (WF_RARELY(is_new)) wf_add_32(wf_half(head + WF_SPARSE_COUNT, 0), 1u);
    if (WF_RARELY(!label)) {
        wf_set_bits(head + WF_SPARSE_FULL, 1);
        return wf_setting(sparse + WF_SPARSE_IS_TRIAL) != 0;
    }
    if (label < wf_setting(sparse + WF_SPARSE_SINCE)) return 0;
    WF_GLOBAL u64 *entry = table + (u64)slot * stride + keys + 1;
    if (best) {
        if (low >= wf_glance_64(entry)) wf_offer(entry, low, high);
        return 0;
    }
    if (low) high += wf_add_64(entry, low) > ~low;
    if (high) wf_add_64(entry + 1, high);
    return 0;
}

// A block adds up the entries that it meets first in a tile. That has an array for each key, for
// the labels, for each 32 bits of the numbers, and for a tag of one byte from each name's hash. A
// name belongs in one bucket of eight rows, whose tags are read at once. Each word of a name goes
// from 0 to its value once, so a row that agrees with it in all is its own. It may have several.
#define WF_BUCKETS (WF_ENTRY_ROWS / 8)
#define WF_EACH_BYTE 0x01010101u
#define wf_row_labels(tile, keys) ((tile) + 2 * (keys)*WF_ENTRY_ROWS)
#define wf_bucket_tags(tile, keys, bucket) \
    (wf_row_labels(tile, keys) + 5 * WF_ENTRY_ROWS + 2 * (bucket))
#define wf_row_key(tile, k, row) ((WF_LOCAL u64 *)(tile) + (k)*WF_ENTRY_ROWS + (row))

// Has bit 8 * i + 4 * h if byte i of half h is 0, and perhaps a few more above such a one.
WF_INLINE u32 wf_zero_bytes(u32 low, u32 high) {
    return ((low - WF_EACH_BYTE) & ~low & 0x80808080u) >> 7 |
           ((high - WF_EACH_BYTE) & ~high & 0x80808080u) >> 3;
}

// A bucket's rows lie far apart, so that the first ones of all buckets spread over the banks.
WF_INLINE u32 wf_row_at(u32 bucket, u32 bit_number) { return bit_number / 4 * WF_BUCKETS + bucket; }

WF_INLINE bit wf_is_row_of(WF_LOCAL u32 *tile, u32 row, const u64 *name, i32 keys) {
    bit same = wf_peek_local(wf_row_labels(tile, keys) + row) == (u32)name[keys];
    for (i32 k = 0; k < keys; k++) same &= wf_peek_local_64(wf_row_key(tile, k, row)) == name[k];
    return same;
}

// Looks at each row with the tag, and else takes a free one. Returns -1 if there is none to be had.
WF_INLINE i32 wf_seek_row(WF_LOCAL u32 *tile, u32 bucket, u32 tag, const u64 *name, i32 keys) {
#pragma unroll 1
    for (u32 place = 0; place < 32; place += 4) {
        WF_LOCAL u32 *tags = wf_bucket_tags(tile, keys, bucket) + place / 4 % 2;
        const u32 row = wf_row_at(bucket, place), shift = place & 24,
                  seen = wf_peek_local(tags) >> shift & 255;
        if (seen == tag && wf_is_row_of(tile, row, name, keys)) return row;
        if (seen) continue;
        if (wf_swap_if_32(wf_row_labels(tile, keys) + row, 0u, (u32)name[keys])) return -1;
        for (i32 k = 0; k < keys; k++) wf_swap_64(wf_row_key(tile, k, row), name[k]);
        wf_or_32(tags, tag << shift);
        return row;
    }
    return -1;
}

WF_INLINE bit wf_post_to_tile(WF_LOCAL u32 *tile, const u64 *words, i32 keys) {
    u32 hash = (u32)words[keys] * 0x9e3779b1u;
    bit has_words = 1;
    for (i32 k = 0; k < keys; k++) {
        hash = (hash + (u32)(words[k] >> 32)) * 0x85ebca6bu;
        hash = ((hash ^ hash >> 15) + (u32)words[k]) * 0x9e3779b1u;
        has_words &= words[k] != 0;
    }
    hash = (hash ^ hash >> 15) * 0xc2b2ae35u;
    const u32 bucket = (u32)((u64)hash * WF_BUCKETS >> 32);
    const u32 tag = hash >> 8 & 255 ? hash >> 8 & 255 : 1, wanted = tag * WF_EACH_BYTE;
    const u64 tags = wf_peek_local_64(wf_bucket_tags(tile, keys, bucket));
    const u32 alike = wf_zero_bytes((u32)tags ^ wanted, (u32)(tags >> 32) ^ wanted);
    i32 row = alike ? wf_row_at(bucket, wf_popcount((alike - 1) & ~alike)) : -1;
    if (row >= 0 && !wf_is_row_of(tile, row, words, keys)) row = -1;
    if (WF_RARELY(row < 0 && (alike & (alike - 1) || !(tags >> 56)) && has_words))
        row = wf_seek_row(tile, bucket, tag, words, keys);
    if (row < 0 || !has_words) return 0;
    u64 sum = 0;
#pragma unroll
    for (i32 i = 0; i < 4; i++) {
        sum += (u32)(words[keys + 1 + i / 2] >> i % 2 * 32);
        if (i < 3 || (u32)sum)
            sum += wf_add_32(wf_row_labels(tile, keys) + (i + 1) * WF_ENTRY_ROWS + row, (u32)sum);
        sum >>= 32;
    }
    return 1;
}

WF_INLINE bit wf_read_row(WF_LOCAL u32 *tile, u32 row, i32 keys, u64 *words) {
    WF_LOCAL u32 *label = wf_row_labels(tile, keys) + row;
    for (i32 k = 0; k < keys; k++) words[k] = ((WF_LOCAL u64 *)tile)[k * WF_ENTRY_ROWS + row];
    words[keys] = *label;
    for (i32 i = 0; i < 2; i++)
        words[keys + 1 + i] =
            label[(2 * i + 1) * WF_ENTRY_ROWS] | (u64)label[(2 * i + 2) * WF_ENTRY_ROWS] << 32;
    return *label != 0;
}

#define WF_ENTRY_WORDS1(X) X(0) X(1) X(2) X(3)
#define WF_ENTRY_WORDS2(X) WF_ENTRY_WORDS1(X) X(4)
#define WF_ENTRY_WORDS3(X) WF_ENTRY_WORDS2(X) X(5)
#define WF_ENTRY_WORDS4(X) WF_ENTRY_WORDS3(X) X(6)
#define WF_ENTRY_WORDS5(X) WF_ENTRY_WORDS4(X) X(7)
#define WF_ENTRY_WORDS6(X) WF_ENTRY_WORDS5(X) X(8)
#define WF_ENTRY_WORDS7(X) WF_ENTRY_WORDS6(X) X(9)
#define WF_ENTRY_WORDS8(X) WF_ENTRY_WORDS7(X) X(10)
#define WF_WORD_PARAMETER(i) , u64 word##i
#define WF_WORD(i) , word##i
#define WF_POSTED_WORD(i) , posted[i]

// Each output has two functions, which take the words by value. `tile` is -1 if it has none.
#define WF_POSTERS(number, keys, stride, best, tile)                                          \
    WF_OUTLINE bit wf_post_far##number(                                                       \
        WF_GLOBAL u64 *sparse WF_ENTRY_WORDS##keys(WF_WORD_PARAMETER)) {                      \
        u64 words[] = {0 WF_ENTRY_WORDS##keys(WF_WORD)};                                      \
        return wf_post_to_table(sparse, number, words + 1, keys, stride, best);               \
    }                                                                                         \
    WF_NEAR_POSTER bit wf_post_near##number(                                                  \
        WF_GLOBAL u64 *sparse, WF_LOCAL u32 *tiles WF_ENTRY_WORDS##keys(WF_WORD_PARAMETER)) { \
        u64 words[] = {0 WF_ENTRY_WORDS##keys(WF_WORD)}, *const posted = words + 1;           \
        for (i32 k = 0; k < keys; k++) posted[k] ^= WF_KEY_SALT;                              \
        return (tile < 0 ||                                                                   \
                !wf_post_to_tile(wf_tiles(tiles) + (tile < 0 ? 0 : tile), posted, keys)) &&   \
               wf_post_far##number(sparse WF_ENTRY_WORDS##keys(WF_POSTED_WORD));              \
    }
#if WF_FEW_ENTRIES
#define WF_NEAR_POSTER WF_INLINE
#else
#define WF_NEAR_POSTER WF_OUTLINE
#endif
WF_KEYED_OUTPUTS(WF_POSTERS)

// For these outputs a thread's bar only says whether it posts.
#define wf_post_entry(t, index, keys)                                                  \
    if (!wf_is_repeating(t) && t->bars[index] &&                                       \
        wf_post_near##index(t->sparse, t->tiles WF_ENTRY_WORDS##keys(WF_POSTED_WORD))) \
    t->bars[index] = 0

#define WF_OPEN_ENTRIES(index, keys, stride, best, tile)                                      \
    t->bars[index] = wf_setting(t->sparse + WF_SPARSE_MODE) == WF_SPARSE_COLLECTS;            \
    for (i32 i = t->number; tile >= 0 && i < (2 * keys + 5) * WF_ENTRY_ROWS + 2 * WF_BUCKETS; \
         i += WF_BLOCK)                                                                       \
        wf_tiles(t->tiles)[tile + i] = 0;
#define WF_CLOSE_ENTRIES(index, keys, stride, best, tile)                               \
    for (i32 row = t->number; tile >= 0 && t->bars[index] && row < WF_ENTRY_ROWS;       \
         row += WF_BLOCK) {                                                             \
        u64 posted[keys + 3];                                                           \
        if (wf_read_row(wf_tiles(t->tiles) + (tile < 0 ? 0 : tile), row, keys, posted)) \
            wf_post_far##index(t->sparse WF_ENTRY_WORDS##keys(WF_POSTED_WORD));         \
    }
#endif
