// runs.c: adds to, scales and reads exact sums, a run of cells at a time.
//
// A run that gets only zeros is not written, so that pages which hold nothing stay untouched.
#include <math.h>

#include "base/bits.h"
#include "base/pages.h"
#include "data/wide.h"
#include "fold/sums.h"

static const int64_t no_words[WF_RUN];
static const int32_t no_digits[WF_RUN];

// An arithmetic shift by 32, which AVX2 lacks.
WF_INLINE int64_t upper_half(int64_t word) {
    return (int64_t)(((uint64_t)word ^ UINT64_C(1) << 63) >> 32) - (INT64_C(1) << 31);
}

WF_INLINE void add_to_plane(wf_adder *a, const int64_t *restrict words) {
    wf_sums *sums = a->sums;
    int count = a->count, plane = a->plane++;
    int64_t filled = 0, any = 0, *restrict carries = a->carries;
    for (int i = 0; i < count; i++) filled += (words[i] | carries[i]) != 0;
    a->carrying = false;
    if (!filled) return;
    if (filled > WF_RUN / 8 && !(sums->dense & wf_plane_bit(plane))) {
        wf_array_expect_dense(sums->planes[plane], (size_t)sums->cells * sizeof(int32_t));
        sums->dense |= wf_plane_bit(plane);
    }
    int32_t *restrict digits = sums->planes[plane] + a->first;
    for (int i = 0; i < count; i++) {
        int64_t total = (words[i] & UINT32_MAX) + carries[i] + digits[i];
        digits[i] = (int32_t)(uint32_t)total;
        any |= carries[i] = upper_half(total + (INT64_C(1) << 31)) + upper_half(words[i]);
    }
    sums->used |= wf_plane_bit(plane);
    a->carrying = any != 0;
}

WF_WIDE static void add_to_plane_wide(wf_adder *a, const int64_t *words) { add_to_plane(a, words); }

static void step(wf_adder *a, const int64_t *words) {
    wf_has_wide_vectors() ? add_to_plane_wide(a, words) : add_to_plane(a, words);
}

void wf_adder_start(wf_adder *a, wf_sums *sums, int32_t first, int count) {
    a->sums = sums;
    a->first = first;
    a->count = count;
    a->carrying = false;
    memset(a->carries, 0, (size_t)count * sizeof *a->carries);
}

void wf_adder_add(wf_adder *a, int plane, const int64_t *words) {
    while (a->carrying && a->plane < plane) step(a, no_words);
    a->plane = plane;
    step(a, words);
}

void wf_adder_finish(wf_adder *a) {
    while (a->carrying) step(a, no_words);
}

// Any cells of `from` beyond those of `into` are empty.
void wf_sums_add(wf_sums *into, const wf_sums *from) {
    for (int32_t first = 0; from->used && first < into->cells; first += WF_RUN) {
        int count = wf_run_length(into->cells, first);
        wf_adder a;
        wf_adder_start(&a, into, first, count);
        WF_EACH_PLANE (k, from->used) {
            int64_t words[WF_RUN];
            for (int i = 0; i < count; i++) words[i] = from->planes[k][first + i];
            wf_adder_add(&a, k, words);
        }
        wf_adder_finish(&a);
    }
    for (int32_t cell = 0; from->seen && cell < into->cells; cell++)
        if (from->seen[cell]) into->seen[cell] |= from->seen[cell];
}

void wf_sums_add_planes(wf_sums *sums, wf_plane_set set, const int64_t *words, size_t stride) {
    for (int32_t first = 0; set && first < sums->cells; first += WF_RUN) {
        wf_adder a;
        wf_adder_start(&a, sums, first, wf_run_length(sums->cells, first));
        WF_EACH_PLANE (k, set) wf_adder_add(&a, k, words + (size_t)k * stride + (size_t)first);
        wf_adder_finish(&a);
    }
}

static const int32_t *digits_of(const wf_sums *sums, int plane, int32_t first) {
    bool used = plane >= 0 && plane < WF_DIGITS && sums->used & wf_plane_bit(plane);
    return used ? sums->planes[plane] + first : no_digits;
}

static int highest_plane(wf_plane_set set) {
    int highest = 0;
    WF_EACH_PLANE (k, set) highest = k;
    return highest;
}

// ---- Scaling

enum { FACTOR_DIGITS = 6 }; // of the square of a double, signed

typedef struct product {
    const wf_sums *from;
    int32_t digits[FACTOR_DIGITS];
    int size, scale;
    wf_plane_set planes; // that it adds to, were the scale 0
} product;

WF_INLINE void add_product(wf_adder *a, const product *p) {
    int count = a->count;
    int64_t words[WF_RUN], highs[WF_RUN] = {0};
    WF_EACH_PLANE (k, p->planes) {
        for (int i = 0; i < count; i++) {
            words[i] = highs[i];
            highs[i] = 0;
        }
        for (int j = 0; j < p->size; j++) {
            const int32_t *digits = digits_of(p->from, k - j, a->first), times = p->digits[j];
            for (int i = 0; i < (digits == no_digits ? 0 : count); i++) {
                int64_t term = (int64_t)digits[i] * times;
                words[i] += term & UINT32_MAX;
                highs[i] += upper_half(term);
            }
        }
        wf_adder_add(a, k + p->scale, words);
    }
}

WF_WIDE static void add_product_wide(wf_adder *a, const product *p) { add_product(a, p); }

wf_status wf_sums_add_scaled(wf_sums *into, const wf_sums *from, const wf_big *factor,
                             wf_error *err) {
    if (from->seen || factor->size >= FACTOR_DIGITS) return WF_EDECLINED;
    if (!from->used || !factor->size) return WF_OK;
    product p = {from, .scale = (int)factor->scale};
    for (int64_t carry = 0; p.size < factor->size || carry; p.size++) {
        int64_t limb = p.size < factor->size ? factor->limbs[p.size] : 0;
        carry += factor->negative ? -limb : limb;
        p.digits[p.size] = (int32_t)(uint32_t)carry;
        carry = (carry - p.digits[p.size]) >> 32;
    }
    int top = highest_plane(from->used) + p.size;
    if (wf_next_plane(from->used, -1) + p.scale < 0 || top >= WF_LIMBS || top + p.scale >= WF_LIMBS)
        return WF_EDECLINED;
    for (int j = 0; j <= p.size; j++) p.planes |= from->used << j;
    WF_TRY(wf_sums_reserve(into, p.scale < 0 ? p.planes >> -p.scale : p.planes << p.scale, false,
                           err));
    for (int32_t first = 0; first < from->cells; first += WF_RUN) {
        wf_adder a;
        wf_adder_start(&a, into, first, wf_run_length(from->cells, first));
        wf_has_wide_vectors() ? add_product_wide(&a, &p) : add_product(&a, &p);
        wf_adder_finish(&a);
    }
    return WF_OK;
}

// ---- Signs and magnitudes

// Once the sum is positive, a digit is lowered by one if the nearest below it that is not 0 is
// negative.
WF_INLINE void get_run(const wf_sums *sums, int lowest, int32_t first, int count,
                       wf_big_run *restrict out) {
    enum { SHIFT = WF_UNIT_EXPONENT & 31 };
    int32_t carries[WF_RUN];
    uint32_t below[WF_RUN];
    for (int i = 0; i < count; i++)
        out->negative[i] = out->low[i] = out->high[i] = carries[i] = (int32_t)(below[i] = 0);
    for (int k = 0; k < out->size; k++) {
        const int32_t *digits = digits_of(sums, lowest + k, first);
        for (int i = 0; i < count; i++)
            out->negative[i] = -(digits[i] < 0) | (out->negative[i] & -(digits[i] == 0));
    }
    for (int k = 0; k < out->size; k++) {
        const int32_t *digits = digits_of(sums, lowest + k, first);
        for (int i = 0; i < count; i++) {
            int32_t sign = out->negative[i], borrowed = carries[i];
            uint32_t plain =
                ((uint32_t)digits[i] ^ (uint32_t)sign) - (uint32_t)sign + (uint32_t)borrowed;
            carries[i] =
                (-((digits[i] ^ sign) < 0) & -(digits[i] != 0)) | (borrowed & -(digits[i] == 0));
            uint32_t limb = plain << SHIFT | below[i] >> (32 - SHIFT);
            below[i] = plain;
            out->limbs[k][i] = limb;
            out->high[i] ^= (out->high[i] ^ (k + 1)) & -(limb != 0);
            out->low[i] += out->high[i] == 0;
        }
    }
}

WF_WIDE static void get_run_wide(const wf_sums *sums, int lowest, int32_t first, int count,
                                 wf_big_run *out) {
    get_run(sums, lowest, first, count, out);
}

bool wf_sums_get_run(const wf_sums *sums, int32_t first, int count, wf_big_run *out) {
    int lowest = wf_next_plane(sums->used, -1);
    out->size = highest_plane(sums->used) + 2 - lowest;
    out->scale = lowest + (WF_UNIT_EXPONENT >> 5);
    if (sums->seen || out->size > WF_RUN_LIMBS) return false;
    wf_has_wide_vectors() ? get_run_wide(sums, lowest, first, count, out)
                          : get_run(sums, lowest, first, count, out);
    return true;
}

// ---- Rounding

// Sums that lie in these planes are scaled by a normal double, and round to one.
enum { LOWEST_PLAIN = 4, HIGHEST_PLAIN = 63 };

WF_INLINE double round_digits(int32_t high, int32_t middle, int32_t low, int32_t rest,
                              int32_t top) {
    double upper = high * 0x1p64 + (middle >> 16) * 0x1p48,
           lower = (middle & 0xffff) * 0x1p32 + low;
    double sticky = ((rest > 0) - (rest < 0)) * 0.25;
    uint64_t exponent = (uint32_t)(32 * (top - 2) + WF_UNIT_EXPONENT + 1023);
    return (upper + (lower + sticky)) * wf_double_of_bits(exponent << 52);
}

// A sum's leading three digits, and the sign of the rest, decide how it rounds. They make two
// doubles without error, whose one addition is that rounding. The three start at the top, and move
// down while the first is 0. Most sums have no more than three planes.
WF_INLINE void round_plain(const wf_sums *sums, int32_t first, int count, double *restrict out) {
    int32_t top[WF_RUN], high[WF_RUN], middle[WF_RUN], low[WF_RUN], rest[WF_RUN];
    int highest = highest_plane(sums->used), lowest = wf_next_plane(sums->used, -1);
    if (highest < LOWEST_PLAIN) highest = LOWEST_PLAIN;
    const int32_t *a = digits_of(sums, highest, first), *b = digits_of(sums, highest - 1, first);
    const int32_t *c = digits_of(sums, highest - 2, first);
    if (lowest >= highest - 2) {
        for (int i = 0; i < count; i++) out[i] = round_digits(a[i], b[i], c[i], 0, highest);
        return;
    }
    for (int i = 0; i < count; i++)
        top[i] = highest, high[i] = a[i], middle[i] = b[i], low[i] = c[i], rest[i] = 0;
    for (int k = highest - 3; k >= lowest; k--) {
        const int32_t *next = digits_of(sums, k, first);
        for (int i = 0; i < count; i++) {
            int32_t moves = -(high[i] == 0);
            top[i] += moves;
            high[i] |= middle[i] & moves;
            middle[i] ^= (middle[i] ^ low[i]) & moves;
            low[i] ^= (low[i] ^ next[i]) & moves;
            rest[i] |= next[i] & ~moves & -(rest[i] == 0);
        }
    }
    for (int i = 0; i < count; i++)
        out[i] = round_digits(high[i], middle[i], low[i], rest[i], top[i]);
}

WF_WIDE static void round_plain_wide(const wf_sums *sums, int32_t first, int count, double *out) {
    round_plain(sums, first, count, out);
}

void wf_sums_round(const wf_sums *sums, int32_t first, int count, double *out) {
    bool plain = !(sums->used & (wf_plane_bit(LOWEST_PLAIN) - 1)) && !(sums->used >> HIGHEST_PLAIN);
    if (plain)
        wf_has_wide_vectors() ? round_plain_wide(sums, first, count, out)
                              : round_plain(sums, first, count, out);
    for (int i = 0; (!plain || sums->seen) && i < count; i++) {
        if (plain && !sums->seen[first + i]) continue;
        wf_big sum;
        double special = wf_sums_get(sums, first + i, &sum);
        out[i] = isfinite(special) ? wf_big_round(&sum) : special;
    }
}
