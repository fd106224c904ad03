// convert.c: loops over whole columns, written so that the compiler vectorises them.
#include "data/convert.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "data/wide.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { BLOCK = 64 }; // a fixed count spares each of the 121 loops a remainder, and the build a wait

// The least value of an integer type, and the least that is too large for it. Both are exact in
// either floating type.
WF_INLINE double least(wf_type type) {
    return type == WF_I8    ? -0x1p7
           : type == WF_I16 ? -0x1p15
           : type == WF_I32 ? -0x1p31
           : type == WF_I64 ? -0x1p63
                            : 0;
}

WF_INLINE double beyond(wf_type type) {
    return type == WF_BOOL  ? 2
           : type == WF_U8  ? 0x1p8
           : type == WF_U16 ? 0x1p16
           : type == WF_U32 ? 0x1p32
           : type == WF_U64 ? 0x1p64
                            : -least(type);
}

// A value fits if it comes back from the new type as it was, with its sign. C leaves a cast from
// floating to integer undefined out of range, so there 0 is cast instead, which cannot come back.
#define CONVERT_CASE(FROM, From, TO, To)                                                     \
    case TO:                                                                                 \
        for (size_t i = 0; i < BLOCK; i++) {                                                 \
            const bool from_float = wf_type_is_float(FROM), to_float = wf_type_is_float(TO); \
            From x;                                                                          \
            memcpy(&x, values + i * sizeof x, sizeof x);                                     \
            if ((FROM) == WF_BOOL) x = x != 0;                                               \
            From safe = x;                                                                   \
            if (from_float && !to_float)                                                     \
                safe = x >= (From)least(TO) && x < (From)beyond(TO) ? x : 0;                 \
            To y = (To)safe, back = y;                                                       \
            if (to_float && !from_float) back = y < (To)beyond(FROM) ? y : 0;                \
            From again = (From)back;                                                         \
            if (from_float && to_float) misfit |= again < x ? 1 : again > x ? 1 : 0;         \
            if (!from_float || !to_float) misfit |= again != x ? 1 : 0;                      \
            if (!from_float && !to_float)                                                    \
                misfit |= (y > 0) != (x > 0) || ((TO) == WF_BOOL && y > 1);                  \
            memcpy(into + i * sizeof y, &y, sizeof y);                                       \
        }                                                                                    \
        break;

#define CONVERT_FROM(FROM, From)                       \
    case FROM:                                         \
        switch (to) {                                  \
            CONVERT_CASE(FROM, From, WF_BOOL, uint8_t) \
            CONVERT_CASE(FROM, From, WF_I8, int8_t)    \
            CONVERT_CASE(FROM, From, WF_U8, uint8_t)   \
            CONVERT_CASE(FROM, From, WF_I16, int16_t)  \
            CONVERT_CASE(FROM, From, WF_U16, uint16_t) \
            CONVERT_CASE(FROM, From, WF_I32, int32_t)  \
            CONVERT_CASE(FROM, From, WF_U32, uint32_t) \
            CONVERT_CASE(FROM, From, WF_I64, int64_t)  \
            CONVERT_CASE(FROM, From, WF_U64, uint64_t) \
            CONVERT_CASE(FROM, From, WF_F32, float)    \
            CONVERT_CASE(FROM, From, WF_F64, double)   \
        }                                              \
        break;

// Converts a block of values, and tells whether all of them fit.
WF_WIDE static bool convert_block(wf_type to, char *restrict into, wf_type from,
                                  const char *restrict values) {
    unsigned misfit = 0;
    // NOLINTBEGIN(misc-redundant-expression,bugprone-signed-char-misuse)
    switch (from) {
        CONVERT_FROM(WF_BOOL, uint8_t)
        CONVERT_FROM(WF_I8, int8_t)
        CONVERT_FROM(WF_U8, uint8_t)
        CONVERT_FROM(WF_I16, int16_t)
        CONVERT_FROM(WF_U16, uint16_t)
        CONVERT_FROM(WF_I32, int32_t)
        CONVERT_FROM(WF_U32, uint32_t)
        CONVERT_FROM(WF_I64, int64_t)
        CONVERT_FROM(WF_U64, uint64_t)
        CONVERT_FROM(WF_F32, float)
        CONVERT_FROM(WF_F64, double)
    }
    // NOLINTEND(misc-redundant-expression,bugprone-signed-char-misuse)
    return !misfit;
}

static bool convert_float(wf_type to, double value, wf_scalar *out) {
    if (to == WF_F64) {
        *out = wf_bits_of_double(value);
        return true;
    }
    if (to == WF_F32) {
        *out = wf_bits_of_float((float)value);
        return (float)value == value || isnan(value);
    }
    if (!(value >= least(to) && value < beyond(to))) return false;
    *out = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    return trunc(value) == value;
}

static bool convert_one(wf_type to, wf_type from, wf_scalar value, wf_scalar *out) {
    if (from == WF_F32) return convert_float(to, wf_float_of_bits((uint32_t)value), out);
    if (from == WF_F64) return convert_float(to, wf_double_of_bits(value), out);
    bool negative = wf_type_is_signed(from) && (int64_t)value < 0;
    uint64_t magnitude = negative ? -value : value;
    if (!wf_type_is_float(to)) {
        *out = value;
        return wf_scalar_wrap(to, value) == value &&
               negative == (wf_type_is_signed(to) && (int64_t)value < 0);
    }
    if (magnitude && magnitude >> __builtin_ctzll(magnitude) >> DBL_MANT_DIG) return false;
    return convert_float(to, negative ? -(double)magnitude : (double)magnitude, out);
}

size_t wf_convert(wf_type to, void *into, wf_type from, const void *values, size_t count) {
    size_t done = 0, to_size = wf_type_size(to), from_size = wf_type_size(from);
    while (wf_has_wide_vectors() && count - done >= BLOCK &&
           convert_block(to, (char *)into + done * to_size, from,
                         (const char *)values + done * from_size))
        done += BLOCK;
    for (wf_scalar value; done < count; done++) {
        if (!convert_one(to, from, wf_scalar_load(from, values, done), &value)) break;
        wf_scalar_store(to, into, done, value);
    }
    return done;
}

bool wf_values_are_canonical(wf_type type, const void *values, size_t count) {
    if (type != WF_BOOL) return (uintptr_t)values % wf_type_size(type) == 0;
    uint8_t seen = 0;
    for (size_t i = 0; i < count; i++) seen |= ((const uint8_t *)values)[i];
    return seen <= 1;
}

#ifdef __x86_64__
// Swaps as many whole registers as there are, and returns their size in bytes.
WF_WIDE static size_t swap_registers(char *into, const char *values, size_t bytes, size_t size) {
    __m128i ascending = _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m256i order = _mm256_broadcastsi128_si256(ascending ^ _mm_set1_epi8((char)(size - 1)));
    size_t done = 0;
    for (; done + sizeof order <= bytes; done += sizeof order) {
        __m256i group = _mm256_loadu_si256((const __m256i_u *)(values + done));
        _mm256_storeu_si256((__m256i_u *)(into + done), _mm256_shuffle_epi8(group, order));
    }
    return done;
}
#endif

WF_INLINE void swap_each(char *into, const char *values, size_t bytes, size_t size) {
    for (size_t at = 0; at < bytes; at += size) {
        uint64_t bits = 0;
        memcpy(&bits, values + at, size);
        bits = size == 2   ? __builtin_bswap16((uint16_t)bits)
               : size == 4 ? __builtin_bswap32((uint32_t)bits)
                           : __builtin_bswap64(bits);
        memcpy(into + at, &bits, size);
    }
}

void wf_swap_bytes(void *into, const void *values, size_t count, size_t size) {
    size_t bytes = count * size, done = 0;
    if (size == 1) {
        if (into != values) memcpy(into, values, bytes);
        return;
    }
#ifdef __x86_64__
    if (wf_has_wide_vectors()) done = swap_registers(into, values, bytes, size);
#endif
    char *to = (char *)into + done;
    const char *from = (const char *)values + done;
    if (size == 2) swap_each(to, from, bytes - done, 2);
    if (size == 4) swap_each(to, from, bytes - done, 4);
    if (size == 8) swap_each(to, from, bytes - done, 8);
}

WF_INLINE void copy_each(char *into, int64_t into_step, const char *from, int64_t from_step,
                         size_t count, size_t size) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < (int64_t)count; i++)
        memcpy(into + i * into_step, from + i * from_step, size);
}

// The usual sizes are named so that each copy becomes one move.
void wf_copy_strided(void *into, int64_t into_step, const void *from, int64_t from_step,
                     size_t count, size_t size) {
    switch (size) {
    case 1: copy_each(into, into_step, from, from_step, count, 1); break;
    case 2: copy_each(into, into_step, from, from_step, count, 2); break;
    case 4: copy_each(into, into_step, from, from_step, count, 4); break;
    case 8: copy_each(into, into_step, from, from_step, count, 8); break;
    default: copy_each(into, into_step, from, from_step, count, size);
    }
}

#ifdef __x86_64__
// For items of 4 or 8 bytes, which come eight to a byte of `valid`.
WF_WIDE static size_t blend_groups(char *into, const char *from, size_t groups, size_t size,
                                   const uint8_t *valid, const void *fallback) {
    int64_t twice;
    memcpy(&twice, fallback, 4);
    memcpy((char *)&twice + 4, (const char *)fallback + size - 4, 4);
    __m256 spare = (__m256)_mm256_set1_epi64x(twice);
    __m256i to_sign = size == 4 ? _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24)
                                : _mm256_setr_epi32(31, 31, 30, 30, 29, 29, 28, 28);
    size_t present = 0;
    for (size_t g = 0; g < groups; g++, into += 8 * size, from += 8 * size) {
        present += (size_t)__builtin_popcount(valid[g]);
        __m256i bits = _mm256_set1_epi8((char)valid[g]);
        __m256 low = _mm256_blendv_ps(spare, _mm256_loadu_ps((const float *)from),
                                      (__m256)_mm256_sllv_epi32(bits, to_sign));
        _mm256_storeu_ps((float *)into, low);
        if (size == 4) continue;
        __m256 high =
            _mm256_blendv_ps(spare, _mm256_loadu_ps((const float *)from + 8),
                             (__m256)_mm256_sllv_epi32(_mm256_srli_epi32(bits, 4), to_sign));
        _mm256_storeu_ps((float *)into + 8, high);
    }
    return 8 * groups - present;
}
#endif

static size_t copy_and_patch(char *into, const char *from, size_t count, size_t size,
                             const uint8_t *valid, size_t first, const void *fallback) {
    if (count && into != from) memcpy(into, from, count * size);
    size_t missing = 0;
    for (size_t at = first / 8 * 8, end = first + count; at < end; at += 8)
        for (unsigned nulls = (uint8_t)~valid[at / 8]; nulls; nulls &= nulls - 1) {
            size_t bit = at + (size_t)__builtin_ctz(nulls);
            if (bit < first || bit >= end) continue;
            memcpy(into + (bit - first) * size, fallback, size);
            missing++;
        }
    return missing;
}

size_t wf_copy_present(void *into, const void *from, size_t count, size_t size,
                       const uint8_t *valid, size_t first, const void *fallback) {
    size_t done = 0, missing = 0;
#ifdef __x86_64__
    if (count >= 16 && (size == 4 || size == 8) && wf_has_wide_vectors()) {
        size_t head = -first % 8, groups = (count - head) / 8;
        missing = copy_and_patch(into, from, head, size, valid, first, fallback) +
                  blend_groups((char *)into + head * size, (const char *)from + head * size, groups,
                               size, valid + (first + head) / 8, fallback);
        done = head + 8 * groups;
    }
#endif
    if (done == count) return missing;
    return missing + copy_and_patch((char *)into + done * size, (const char *)from + done * size,
                                    count - done, size, valid, first + done, fallback);
}

WF_INLINE int32_t longest_list(const int32_t *offsets, size_t lists) {
    int32_t longest = 0;
    for (size_t i = 0; i < lists; i++) {
        int32_t length = offsets[i + 1] - offsets[i];
        longest = length > longest ? length : longest;
    }
    return longest;
}

WF_WIDE static int32_t longest_list_wide(const int32_t *offsets, size_t lists) {
    return longest_list(offsets, lists);
}

int32_t wf_longest_list(const int32_t *offsets, size_t lists) {
    return wf_has_wide_vectors() ? longest_list_wide(offsets, lists) : longest_list(offsets, lists);
}

wf_number_text wf_format_value(wf_type type, const void *values, size_t index) {
    wf_scalar value = wf_scalar_load(type, values, index);
    if (type == WF_F32) return wf_format_float(wf_float_of_bits((uint32_t)value));
    if (type == WF_F64) return wf_format_double(wf_double_of_bits(value));
    wf_number_text out;
    if (wf_type_is_signed(type))
        snprintf(out.text, sizeof out.text, "%" PRId64, (int64_t)value);
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64, value);
    return out;
}

void wf_widen_halves(float *into, const void *halves, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint16_t half;
        memcpy(&half, (const char *)halves + i * sizeof half, sizeof half);
        into[i] = wf_float_of_half(half);
    }
}
