// keys.c: orders items as 64-bit keys, and selects among those that are in the host's memory.
#include <string.h>

#include "array/select.h"

static uint64_t sign_of(wf_type type) { return UINT64_C(1) << (8 * wf_type_size(type) - 1); }

static int64_t key_of_float(uint64_t bits, uint64_t sign) {
    int64_t magnitude = (int64_t)(bits & (sign - 1));
    return bits & sign ? -magnitude : magnitude;
}

int64_t wf_key_of(wf_type type, wf_scalar bits) {
    if (wf_type_is_float(type)) return key_of_float(bits, sign_of(type));
    return (int64_t)(type == WF_U64 ? bits ^ sign_of(type) : type == WF_BOOL ? bits != 0 : bits);
}

wf_scalar wf_scalar_of_key(wf_type type, int64_t key) {
    if (wf_type_is_float(type) && key < 0) return (uint64_t)-key | sign_of(type);
    return type == WF_U64 ? (uint64_t)key ^ sign_of(type) : (uint64_t)key;
}

bool wf_load_keys(wf_type type, const void *items, int64_t step, size_t count, int64_t *keys) {
    const char *at = items;
    bool has_nan = false;
#define LOAD_FLOATS(T, infinity)                      \
    for (size_t i = 0; i < count; i++, at += step) {  \
        T bits, sign = (T)1 << (8 * sizeof bits - 1); \
        memcpy(&bits, at, sizeof bits);               \
        keys[i] = key_of_float(bits, sign);           \
        has_nan |= (bits & ~sign) > (infinity);       \
    }
    if (type == WF_F64) {
        LOAD_FLOATS(uint64_t, UINT64_C(0x7ff) << 52)
    } else if (type == WF_F32) {
        LOAD_FLOATS(uint32_t, UINT32_C(0xff) << 23)
    } else {
        for (size_t i = 0; i < count; i++, at += step)
            keys[i] = wf_key_of(type, wf_scalar_load(type, at, 0));
    }
    return !has_nan;
}

// Moves the keys up to `most` to the front, and counts them. No branch depends on a key.
static size_t move_forward(int64_t *keys, size_t count, int64_t most) {
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t key = keys[i];
        keys[i] = keys[front];
        keys[front] = key;
        front += key <= most;
    }
    return front;
}

static int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t greater(int64_t a, int64_t b) { return a < b ? b : a; }

static void sort_few(int64_t *keys, size_t count) {
    for (size_t end = 1; end < count; end++) {
        int64_t key = keys[end];
        for (size_t i = 0; i < end; i++) {
            int64_t other = keys[i];
            keys[i] = lesser(key, other);
            key = greater(key, other);
        }
        keys[end] = key;
    }
}

static int64_t pivot_of(const int64_t *keys, size_t count, uint64_t *state) {
    int64_t three[3];
    for (int i = 0; i < 3; i++) {
        *state = *state * UINT64_C(6364136223846793005) + 1;
        three[i] = keys[(unsigned __int128)*state * count >> 64];
    }
    return greater(lesser(three[0], three[1]), lesser(greater(three[0], three[1]), three[2]));
}

// `floor` is a key that none from `begin` on is below.
static void partition(int64_t *keys, size_t begin, size_t end, int64_t floor, const uint64_t *ranks,
                      size_t rank_count, uint64_t *state) {
    enum { FEW = 8 };
    while (rank_count && end - begin > FEW) {
        int64_t pivot = pivot_of(keys + begin, end - begin, state);
        bool are_equal = pivot == floor; // then those in front need no more work
        size_t middle = begin + move_forward(keys + begin, end - begin, pivot - !are_equal),
               early = 0;
        while (early < rank_count && ranks[early] < middle) early++;
        if (!are_equal) partition(keys, begin, middle, floor, ranks, early, state);
        begin = middle;
        floor = pivot;
        ranks += early;
        rank_count -= early;
    }
    if (rank_count) sort_few(keys + begin, end - begin);
}

void wf_partition(int64_t *keys, size_t count, const uint64_t *ranks, size_t rank_count) {
    partition(keys, 0, count, INT64_MIN, ranks, rank_count, &(uint64_t){count});
}
