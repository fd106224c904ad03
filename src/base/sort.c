// sort.c: a radix sort from the highest digit down. Its digits span only the range that is in use.
#include "base/sort.h"

#include <stdbool.h>
#include <string.h>

enum { MOST_BITS = 11, FEW = 16 };
enum { READ_AHEAD = 512, WRITE_AHEAD = 16, CACHED_RECORDS = 1 << 14 }; // the first two in words

static inline void copy(uint64_t *to, const uint64_t *from, int width) {
    if (width == 4) {
        memcpy(to, from, 4 * sizeof *to);
    } else {
        for (int i = 0; i < width; i++) to[i] = from[i];
    }
}

static void insert_all(uint64_t *to, const uint64_t *from, size_t count, wf_sorting s) {
    for (size_t i = 0; i < count; i++, from += s.width) {
        uint64_t *place = to + i * (size_t)s.width;
        for (; place > to && wf_compare_words(from, place - s.width, s.key_words) < 0;
             place -= s.width)
            copy(place, place - s.width, s.width);
        copy(place, from, s.width);
    }
}

static int bit_length(uint64_t x) { return 64 - __builtin_clzll(x | 1); }

// Records that agree before `word`. They lie at `at`, and end up there if they stay, or else at
// `other`.
typedef struct stretch {
    uint64_t *at, *other;
    size_t count;
    bool stays;
    int word;
} stretch;

static void sort(stretch all, wf_sorting s);

static void distribute(stretch all, wf_sorting s, uint64_t least, uint64_t range) {
    size_t width = (size_t)s.width;
    int bits = bit_length(all.count) < MOST_BITS ? bit_length(all.count) : MOST_BITS;
    int shift = bit_length(range) > bits ? bit_length(range) - bits : 0;
    size_t digits = (range >> shift) + 1;
    uint32_t ends[digits], largest = 0, start = 0;
    memset(ends, 0, sizeof ends);
    const uint64_t *end = all.at + all.count * width;
    for (const uint64_t *r = all.at; r < end; r += width) {
        __builtin_prefetch(r + READ_AHEAD);
        ends[(r[all.word] - least) >> shift]++;
    }
    for (size_t d = 0; d < digits; d++) {
        uint32_t size = ends[d];
        largest = size > largest ? size : largest;
        ends[d] = start;
        start += size;
    }
    for (const uint64_t *r = all.at; r < end; r += width) {
        uint64_t *to = all.other + ends[(r[all.word] - least) >> shift]++ * width;
        __builtin_prefetch(to + WRITE_AHEAD, 1);
        __builtin_prefetch(r + READ_AHEAD);
        copy(to, r, s.width);
    }
    if (largest <= FEW && all.count <= s.wanted) {
        insert_all(all.at, all.other, all.count, s);
        if (!all.stays) memcpy(all.other, all.at, all.count * width * sizeof *all.at);
        return;
    }
    for (size_t d = 0, first = 0; d < digits && first < s.wanted; first = ends[d++])
        if (ends[d] > first)
            sort((stretch){all.other + first * width, all.at + first * width, ends[d] - first,
                           !all.stays, all.word},
                 (wf_sorting){s.width, s.key_words, s.wanted - first});
}

static void sort(stretch all, wf_sorting s) {
    size_t width = (size_t)s.width;
    for (; all.count > FEW && all.word < s.key_words; all.word++) {
        uint64_t least = UINT64_MAX, most = 0;
        for (size_t i = 0; i < all.count; i++) {
            uint64_t word = all.at[i * width + (size_t)all.word];
            __builtin_prefetch(all.at + i * width + READ_AHEAD);
            if (all.count < CACHED_RECORDS) __builtin_prefetch(all.other + i * width, 1);
            least = word < least ? word : least;
            most = word > most ? word : most;
        }
        if (least == most) continue;
        distribute(all, s, least, most - least);
        return;
    }
    insert_all(all.other, all.at, all.count, s);
    if (all.stays) memcpy(all.at, all.other, all.count * width * sizeof *all.at);
}

void wf_sort_records(uint64_t *records, uint64_t *spare, size_t count, wf_sorting s) {
    if (count > 1) sort((stretch){records, spare, count, .stays = true}, s);
}
