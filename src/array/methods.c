// methods.c: where each method puts a quantile, and its value there.
#include "array/methods.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/select.h"
#include "base/bits.h"
#include "fold/big.h"

typedef enum rule {
    INTERPOLATED, // by Hyndman and Fan's alpha and beta
    INVERTED,
    AVERAGED,
    CLOSEST,
    LINEAR,
    LOWER,
    HIGHER,
    MIDPOINT,
    NEAREST
} rule;

struct wf_method {
    const char *name;
    rule rule;
    double alpha, beta;
};

static const wf_method methods[] = {
    {.name = "linear", .rule = LINEAR},
    {.name = "inverted_cdf", .rule = INVERTED},
    {.name = "averaged_inverted_cdf", .rule = AVERAGED},
    {.name = "closest_observation", .rule = CLOSEST},
    {.name = "interpolated_inverted_cdf", .beta = 1},
    {.name = "hazen", .alpha = 0.5, .beta = 0.5},
    {.name = "weibull"},
    {.name = "median_unbiased", .alpha = 1 / 3.0, .beta = 1 / 3.0},
    {.name = "normal_unbiased", .alpha = 3 / 8.0, .beta = 3 / 8.0},
    {.name = "lower", .rule = LOWER},
    {.name = "higher", .rule = HIGHER},
    {.name = "midpoint", .rule = MIDPOINT},
    {.name = "nearest", .rule = NEAREST},
};

wf_status wf_method_find(const char *name, const double *probabilities, size_t count,
                         const wf_method **out, wf_error *err) {
    if (count && !probabilities) return wf_fail(err, WF_EUSAGE, "the quantiles are a null pointer");
    for (size_t i = 0; i < count; i++)
        if (!(probabilities[i] >= 0 && probabilities[i] <= 1))
            return wf_fail(err, WF_EUSAGE, "a quantile is from 0 to 1, not %g", probabilities[i]);
    for (*out = methods; *out < methods + WF_COUNT_OF(methods); ++*out)
        if (!name || strcmp(name, (*out)->name) == 0) return WF_OK;
    wf_error known = {""};
    for (size_t i = 0; i < WF_COUNT_OF(methods); i++)
        wf_error_set(&known, "%s%s%s", known.message, i ? ", " : "", methods[i].name);
    return wf_fail(err, WF_EUSAGE, "there is no method '%s' for quantiles; the methods are %s",
                   name, known.message);
}

const char *wf_method_name(const wf_method *method) { return method->name; }

bool wf_method_picks(const wf_method *method) {
    rule r = method->rule;
    return r != INTERPOLATED && r != AVERAGED && r != LINEAR && r != MIDPOINT;
}

// It counts from 0, and may lie outside the items.
static double index_of(const wf_method *method, double q, double n) {
    double step = n * q - 1, index = (n - 1) * q;
    switch (method->rule) {
    case INTERPOLATED: return n * q + (method->alpha + q * (1 - method->alpha - method->beta)) - 1;
    case INVERTED: return ceil(step);
    case AVERAGED: return step == floor(step) ? step + 0.5 : ceil(step);
    case CLOSEST: return fmod(step - 0.5, 2) == 1 ? step - 0.5 : floor(step - 0.5) + 1;
    case LINEAR: return index;
    case LOWER: return floor(index);
    case HIGHER: return ceil(index);
    case MIDPOINT: return (floor(index) + ceil(index)) / 2;
    default: return rint(index);
    }
}

wf_place wf_method_place(const wf_method *method, double probability, uint64_t items) {
    double index = fmin(fmax(index_of(method, probability, (double)items), 0), (double)items - 1);
    return (wf_place){(uint64_t)index, index - floor(index)};
}

static int by_rank(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

size_t wf_ranks_of(const wf_place *places, size_t count, uint64_t *ranks) {
    size_t listed = 0, distinct = 0;
    for (const wf_place *place = places; place < places + count; place++) {
        ranks[listed++] = place->rank;
        if (place->share > 0) ranks[listed++] = place->rank + 1;
    }
    if (count > 1) qsort(ranks, listed, sizeof *ranks, by_rank);
    for (size_t i = 0; i < listed; i++)
        if (!distinct || ranks[i] != ranks[distinct - 1]) ranks[distinct++] = ranks[i];
    return distinct;
}

static double double_of(wf_type type, wf_scalar bits) {
    if (type == WF_F64) return wf_double_of_bits(bits);
    if (type == WF_F32) return wf_float_of_bits((uint32_t)bits);
    return wf_type_is_signed(type) ? (double)(int64_t)bits : (double)bits;
}

static void set_exactly(wf_big *big, wf_type type, wf_scalar bits) {
    bool is_negative = wf_type_is_signed(type) && (int64_t)bits < 0;
    if (wf_type_is_float(type)) {
        wf_big_set_double(big, double_of(type, bits));
    } else {
        wf_big_set(big, is_negative ? -bits : bits, 0);
        big->negative = is_negative;
    }
}

static double between(wf_type type, wf_scalar low, wf_scalar high, double share) {
    double a = double_of(type, low), b = double_of(type, high), gap = b - a;
    if (share == 0 || low == high) return a;
    if (isinf(a) || isinf(b)) return isinf(a) && isinf(b) ? NAN : a + b;
    if (wf_type_is_float(type) || fmax(-a, b) < 0x1p53) { // where one operation does all rounding
        if (share == 0.5 && isnormal((a + b) / 2)) return (a + b) / 2;
        if (b - gap == a && a + gap == b) return fma(share, gap, a);
    }
    wf_big value, rest, factor;
    set_exactly(&value, type, low);
    set_exactly(&rest, type, high);
    wf_big_set_double(&factor, share);
    wf_big_subtract(&rest, &rest, &value);
    wf_big_multiply(&rest, &rest, &factor);
    wf_big_add(&value, &value, &rest);
    return wf_big_round(&value);
}

wf_scalar wf_quantile_at(wf_place place, const uint64_t *ranks, size_t rank_count, wf_type type,
                         const int64_t *keys, wf_type to) {
    const uint64_t *found = bsearch(&place.rank, ranks, rank_count, sizeof *ranks, by_rank);
    keys += found - ranks;
    wf_scalar low = wf_scalar_of_key(type, *keys);
    if (to != WF_F64) return low;
    wf_scalar high = wf_scalar_of_key(type, keys[place.share > 0]);
    return wf_bits_of_double(between(type, low, high, place.share));
}
