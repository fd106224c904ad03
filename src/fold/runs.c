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

// The digits of a run, of which so many are about to change.
static int32_t *digits_to_change(wf_sums *sums, int plane, int32_t first, int64_t changes) {
    if (changes > WF_RUN / 64 && !(sums->dense & wf_plane_bit(plane))) {
        wf_array_expect_dense(sums->planes[plane], (size_t)sums->cells * sizeof(int32_t));
        sums->dense |= wf_plane_bit(plane);
    }
    sums->used |= wf_plane_bit(plane);
    return sums->planes[plane] + first;
}

// ---- Adding words

WF_INLINE void add_to_plane(wf_adder *a, const int64_t *restrict words) {
    int count = a->count, plane = a->plane++;
    int64_t filled = 0, any = 0, *restrict carries = a->carries;
    for (int i = 0; i < count; i++) filled += (words[i] | carries[i]) != 0;
    a->carrying = false;
    if (!filled) return;
    int32_t *restrict digits = digits_to_change(a->sums, plane, a->first, filled);
    for (int i = 0; i < count; i++) {
        int64_t total = (words[i] & UINT32_MAX) + carries[i] + digits[i];
        digits[i] = (int32_t)(uint32_t)total;
        any |= carries[i] = upper_half(total + (INT64_C(1) << 31)) + upper_half(words[i]);
    }
    a->carrying = any != 0;
}

WF_WIDE static void add_to_plane_wide(wf_adder *a, const int64_t *words) { add_to_plane(a, words); }

WF_WIDEST static void add_to_plane_widest(wf_adder *a, const int64_t *words) {
    add_to_plane(a, words);
}

static void step(wf_adder *a, const int64_t *words) {
    wf_has_widest_vectors() ? add_to_plane_widest(a, words)
    : wf_has_wide_vectors() ? add_to_plane_wide(a, words)
                            : add_to_plane(a, words);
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

void wf_sums_add_planes(wf_sums *sums, wf_plane_set set, const int64_t *words, size_t stride) {
    for (int32_t first = 0; set && first < sums->cells; first += WF_RUN) {
        wf_adder a;
        wf_adder_start(&a, sums, first, wf_run_length(sums->cells, first));
        WF_EACH_PLANE (k, set) wf_adder_add(&a, k, words + (size_t)k * stride + (size_t)first);
        wf_adder_finish(&a);
    }
}

// ---- Adding digits, of which a register holds twice as many

typedef struct digit_adder {
    wf_sums *sums;
    wf_plane_set blank; // the planes that held nothing before the first run
    int32_t first;
    int count, plane; // the next
    bool carrying;
    int32_t carries[WF_RUN]; // all 0 unless it is
} digit_adder;

WF_INLINE void add_to_digits(digit_adder *a, const int32_t *restrict more) {
    int count = a->count, plane = a->plane++;
    int32_t filled = 0, any = 0, *restrict carries = a->carries;
    for (int i = 0; i < count; i++) filled += (more[i] | carries[i]) != 0;
    if (!filled) return;
    int32_t *restrict digits = digits_to_change(a->sums, plane, a->first, filled);
    if (!a->carrying && a->blank & wf_plane_bit(plane)) {
        memcpy(digits, more, (size_t)count * sizeof *digits);
        return;
    }
    for (int i = 0; i < count; i++) {
        int32_t low = (digits[i] & 0xffff) + (more[i] & 0xffff) + carries[i];
        int32_t high = (digits[i] >> 16) + (more[i] >> 16) + (low >> 16);
        digits[i] = (int32_t)((uint32_t)digits[i] + (uint32_t)more[i] + (uint32_t)carries[i]);
        any |= carries[i] = (high + 0x8000) >> 16;
    }
    a->carrying = any != 0;
}

WF_WIDE static void add_to_digits_wide(digit_adder *a, const int32_t *more) {
    add_to_digits(a, more);
}

static void add_next_digits(digit_adder *a, const int32_t *more) {
    wf_has_wide_vectors() ? add_to_digits_wide(a, more) : add_to_digits(a, more);
}

// From the lowest plane up.
static void add_digits(digit_adder *a, int plane, const int32_t *more) {
    while (a->carrying && a->plane < plane) add_next_digits(a, no_digits);
    a->plane = plane;
    add_next_digits(a, more);
}

// Finishes a run and starts the next, if there is one. Before the first, only `sums` is set.
static bool next_run(digit_adder *a, int32_t cells) {
    while (a->carrying) add_next_digits(a, no_digits);
    if (!a->count) a->blank = ~a->sums->used;
    a->first += a->count;
    a->count = wf_run_length(cells, a->first);
    return a->count > 0;
}

// Any cells of `from` beyond those of `into` are empty.
void wf_sums_add(wf_sums *into, const wf_sums *from) {
    if (from->used)
        for (digit_adder a = {.sums = into}; next_run(&a, into->cells);)
            WF_EACH_PLANE (k, from->used) add_digits(&a, k, from->planes[k] + a.first);
    for (int32_t cell = 0; from->seen && cell < into->cells; cell++)
        if (from->seen[cell]) into->seen[cell] |= from->seen[cell];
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

// The products that make one digit of each cell.
typedef struct column {
    const int32_t *digits[FACTOR_DIGITS];
    int32_t times[FACTOR_DIGITS];
} column;

// Their sum needs more than 64 bits, so its upper part is taken apart as well.
WF_INLINE void add_column(column c, int terms, int count, int64_t *restrict carries,
                          int32_t *restrict out) {
    for (int i = 0; i < count; i++) {
        uint64_t whole = (uint64_t)carries[i], upper = 0;
        for (int j = 0; j < terms; j++) {
            int64_t term = (int64_t)c.digits[j][i] * c.times[j];
            whole += (uint64_t)term;
            upper += (uint64_t)upper_half(term);
        }
        out[i] = (int32_t)(uint32_t)whole;
        carries[i] = (int64_t)upper + upper_half((int64_t)(whole - (upper << 32) + (1U << 31)));
    }
}

// No carry is left at the end of a stretch of its planes.
WF_INLINE void add_product(digit_adder *a, const product *p) {
    int64_t carries[WF_RUN] = {0};
    int32_t digits[WF_RUN];
    WF_EACH_PLANE (k, p->planes) {
        column c = {{no_digits, no_digits, no_digits, no_digits, no_digits, no_digits}, {0}};
        int terms = 0;
        for (int j = 0; j < p->size; j++) {
            const int32_t *from = digits_of(p->from, k - j, a->first);
            if (from == no_digits) continue;
            c.digits[terms] = from;
            c.times[terms++] = p->digits[j];
        }
        switch (terms) {
        case 0: add_column(c, 0, a->count, carries, digits); break;
        case 1: add_column(c, 1, a->count, carries, digits); break;
        case 2: add_column(c, 2, a->count, carries, digits); break;
        case 3: add_column(c, 3, a->count, carries, digits); break;
        default: add_column(c, FACTOR_DIGITS, a->count, carries, digits);
        }
        add_digits(a, k + p->scale, digits);
    }
}

WF_WIDE static void add_product_wide(digit_adder *a, const product *p) { add_product(a, p); }
WF_WIDEST static void add_product_widest(digit_adder *a, const product *p) { add_product(a, p); }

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
    for (digit_adder a = {.sums = into}; next_run(&a, from->cells);)
        wf_has_widest_vectors() ? add_product_widest(&a, &p)
        : wf_has_wide_vectors() ? add_product_wide(&a, &p)
                                : add_product(&a, &p);
    return WF_OK;
}

// ---- Signs and magnitudes

// Once the sum is positive, a digit is lowered by one if the nearest below it that is not 0 is
// negative.
WF_INLINE void get_run(const wf_sums *sums, int lowest, int32_t first, int count,
                       wf_big_run *restrict out) {
    enum { SHIFT = WF_UNIT_EXPONENT & 31 };
    int32_t carries[WF_RUN];
    uint32_t below[WF_RUN], limbs[WF_RUN_LIMBS][WF_RUN];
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
            limbs[k][i] = limb;
            out->high[i] ^= (out->high[i] ^ (k + 1)) & -(limb != 0);
            out->low[i] += out->high[i] == 0;
        }
    }
    for (int k = 0; k < out->size; k += 2) {
        const uint32_t *next = k + 1 < out->size ? limbs[k + 1] : (const uint32_t *)no_digits;
        for (int i = 0; i < count; i++)
            out->pairs[k / 2][i] = limbs[k][i] | (uint64_t)next[i] << 32;
    }
}

WF_WIDE static void get_run_wide(const wf_sums *sums, int lowest, int32_t first, int count,
                                 wf_big_run *out) {
    get_run(sums, lowest, first, count, out);
}

WF_WIDEST static void get_run_widest(const wf_sums *sums, int lowest, int32_t first, int count,
                                     wf_big_run *out) {
    get_run(sums, lowest, first, count, out);
}

bool wf_sums_get_run(const wf_sums *sums, int32_t first, int count, wf_big_run *out) {
    int lowest = wf_next_plane(sums->used, -1);
    out->size = highest_plane(sums->used) + 2 - lowest;
    out->scale = lowest + (WF_UNIT_EXPONENT >> 5);
    if (sums->seen || out->size > WF_RUN_LIMBS) return false;
    wf_has_widest_vectors() ? get_run_widest(sums, lowest, first, count, out)
    : wf_has_wide_vectors() ? get_run_wide(sums, lowest, first, count, out)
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
