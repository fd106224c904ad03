// gpu_words.h: what row_hash.h needs from a GPU, and how threads add their rows' hashes up.

typedef u64 wf_word;
#define wf_word_of(x) (x)
#define wf_mul_halves(x, y) ((u64)(u32)(x) * (u32)(y))

#define wf_add_hash(sum, hash) wf_add_128((sum).low, (sum).high, (hash).low, (hash).high)

// A block adds its hashes 16 bits at a time, which needs no carries, in WF_HASH_PIECES local words.
// Barriers must part these three steps.
WF_INLINE void wf_open_hashes(WF_LOCAL u32 *pieces) {
    for (u32 i = wf_thread_number(); i < WF_HASH_PIECES; i += WF_BLOCK) pieces[i] = 0;
}

WF_INLINE void wf_pool_hashes(WF_LOCAL u32 *pieces, u64 low, u64 high) {
    for (u32 i = 0; i < WF_HASH_PIECES; i++)
        wf_add_32(pieces + i, (u32)((i < 4 ? low : high) >> i % 4 * 16) & 0xffff);
}

WF_INLINE void wf_close_hashes(WF_LOCAL u32 *pieces, WF_GLOBAL u64 *totals) {
    for (u32 i = wf_thread_number(); i < WF_HASH_PIECES; i += WF_BLOCK)
        if (pieces[i]) wf_add_unsigned(totals + i, pieces[i]);
}
