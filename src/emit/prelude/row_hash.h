// row_hash.h: XXH3-128 of a row's 64-bit words, as fold/records.c has the library compute it.
//
// Whoever comes before says what a wf_word is, which may be a vector with a row in each lane, and
// where rows lie. Most rows have a constant size, so that only one path is compiled.

WF_TABLE u64 wf_secret_words[] = {WF_XXH_SECRET};

// The eight bytes from `at` on.
WF_INLINE u64 wf_secret(i32 at) {
    const u64 low = wf_secret_words[at / 8];
    return at % 8 ? low >> at % 8 * 8 | wf_secret_words[at / 8 + 1] << (64 - at % 8 * 8) : low;
}

typedef struct wf_row_hash {
    wf_word low, high;
} wf_row_hash;

// The two halves of a 128-bit product, xored.
WF_INLINE wf_word wf_fold_product(wf_word x, wf_word y) {
#ifdef wf_mul_high
    return wf_mul_high(x, y) ^ x * y;
#else
    const wf_word lowest = wf_mul_halves(x, y);
    const wf_word first = wf_mul_halves(x >> 32, y) + (lowest >> 32);
    const wf_word second = wf_mul_halves(x, y >> 32) + (first & 0xffffffff);
    const wf_word upper = wf_mul_halves(x >> 32, y >> 32) + (first >> 32) + (second >> 32);
#if WF_LANES == 8 // one instruction
    return upper ^ x * y;
#else
    return upper ^ (second << 32 | (lowest & 0xffffffff));
#endif
#endif
}

#define wf_fold_pair(pair, at) \
    wf_fold_product((pair)[0] ^ wf_secret(at), (pair)[1] ^ wf_secret((at) + 8))

WF_INLINE wf_word wf_avalanche(wf_word x) {
    x = (x ^ x >> 37) * (u64)0x165667919e3779f9;
    return x ^ x >> 32;
}

WF_INLINE void wf_mix_pairs(wf_row_hash *hash, WF_ROW_SPACE const wf_word *first,
                            WF_ROW_SPACE const wf_word *second, i32 at) {
    hash->low = (hash->low + wf_fold_pair(first, at)) ^ (second[0] + second[1]);
    hash->high = (hash->high + wf_fold_pair(second, at + 16)) ^ (first[0] + first[1]);
}

WF_INLINE void wf_add_stripe(wf_word *sums, WF_ROW_SPACE const wf_word *stripe, i32 at) {
    for (i32 i = 0; i < 8; i++) {
        const wf_word keyed = stripe[i] ^ wf_secret(at + 8 * i);
        sums[i ^ 1] += stripe[i];
        sums[i] += wf_mul_halves(keyed, keyed >> 32);
    }
}

WF_OUTLINE void wf_hash_long_row(WF_ROW_SPACE const wf_word *row, u32 words, wf_row_hash *hash) {
    const u64 bytes = (u64)words * 8, seeds[] = {WF_XXH_SEEDS};
    wf_word sums[8];
    for (i32 i = 0; i < 8; i++) sums[i] = wf_word_of(seeds[i]);
    for (u32 stripe = 0; stripe < (words - 1) / 8; stripe++) {
        wf_add_stripe(sums, row + 8 * stripe, stripe % 16 * 8);
        for (i32 i = 0; stripe % 16 == 15 && i < 8; i++)
            sums[i] = (sums[i] ^ sums[i] >> 47 ^ wf_secret(128 + 8 * i)) * seeds[7];
    }
    wf_add_stripe(sums, row + words - 8, 121);
    wf_word low = wf_word_of(bytes * WF_XXH_PRIME_1), high = wf_word_of(~(bytes * WF_XXH_PRIME_2));
    for (i32 i = 0; i < 8; i += 2) {
        low += wf_fold_pair(sums + i, 11 + 8 * i);
        high += wf_fold_pair(sums + i, 117 + 8 * i);
    }
    hash->low = wf_avalanche(low);
    hash->high = wf_avalanche(high);
}

// A row has at least three words.
WF_INLINE void wf_hash_row(WF_ROW_SPACE const wf_word *row, u32 words, wf_row_hash *out) {
    if (words > 30) {
        wf_hash_long_row(row, words, out);
        return;
    }
    const u64 bytes = (u64)words * 8;
    WF_ROW_SPACE const wf_word *const end = row + words;
    wf_row_hash hash = {wf_word_of(bytes * WF_XXH_PRIME_1), wf_word_of((u64)0)};
    if (words > 16) {
        for (i32 i = 0; i < 16; i += 4) wf_mix_pairs(&hash, row + i, row + i + 2, 8 * i);
        hash.low = wf_avalanche(hash.low);
        hash.high = wf_avalanche(hash.high);
        for (u32 i = 16; i + 4 <= words; i += 4)
            wf_mix_pairs(&hash, row + i, row + i + 2, 8 * i - 125);
        wf_mix_pairs(&hash, end - 2, end - 4, 103);
    } else {
        if (words > 12) wf_mix_pairs(&hash, row + 6, end - 8, 96);
        if (words > 8) wf_mix_pairs(&hash, row + 4, end - 6, 64);
        if (words > 4) wf_mix_pairs(&hash, row + 2, end - 4, 32);
        wf_mix_pairs(&hash, row, end - 2, 0);
    }
    out->low = wf_avalanche(hash.low + hash.high);
    out->high = -wf_avalanche(hash.low * WF_XXH_PRIME_1 + hash.high * WF_XXH_PRIME_4 +
                              bytes * WF_XXH_PRIME_2);
}
