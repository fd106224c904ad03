// maths_accuracy.c: chooses arguments that strain the maths functions, and measures against MPFR.
#include "maths.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>

typedef struct oracle {
    int (*unary)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    int (*binary)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    double low, high;
} oracle;

static int mpfr_log_gamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding) {
    int sign;
    return mpfr_lgamma(result, &sign, x, rounding);
}

#define UNARY(name, oracle, low, high) {mpfr_##oracle, NULL, low, high},
#define BINARY(name, oracle, low, high) {NULL, mpfr_##oracle, low, high},
static const oracle oracles[] = {MATHS_ROUNDED_UNARY(UNARY) MATHS_ROUNDED_BINARY(BINARY)};
_Static_assert(sizeof oracles / sizeof *oracles == MATHS_ROUNDED, "one for each rounded function");

// clang-format off
static const double specials[] = {
    0, INFINITY, NAN, 1, 2, 3, 10, 20, 0.5, 1.5, 2.5, 0.25, M_SQRT2, M_SQRT1_2, M_LN2 / 2,
    M_PI_4, M_PI_2, M_PI, 0x1.fffffffffffffp-2, 0x1.fffffep-2, 0x1.fffffffffffffp-1, 0x1.fffffep-1,
    0x1.0000000000001p0, 0x1.000002p0, 0x1p-24, 0x1p-53, 0x1p-40, 0x1p-400, 0x1p9, 0x1p20, 0x1p22,
    0x1p23 + 1, 0x1p24, 0x1p31, 0x1p40, 0x1p50, 0x1p52 + 1, 0x1p53, 0x1p60, 0x1p400,
    DBL_TRUE_MIN, DBL_MIN, DBL_MAX, FLT_TRUE_MIN, FLT_MIN, FLT_MAX,
    // Where the exponentials and erfc change method, overflow and underflow.
    0.85, 6, 9.2, 26.5, 27.2, 28, 17, 37.2, 38.5, 45, 80, 87.3, 88.72, 89.41, 103.9, 127, 128, 149, 150, 308.25, 323.5,
    700, 708.4, 709.78, 710.47, 745.1, 1023, 1024, 1074, 1075,
    // Where lgamma changes method and overflows, and next to two of its zeros.
    12, 0x1.754d9278b51a7p1014, 0x1.895f1cp121, 0x1.3a7fc9600f86cp1, 0x1.fa471547c2fe5p1,
    // Where tgamma does, and underflows.
    35.04, 100, 171.62, 177.5, 184, 190,
    // Very close to multiples of pi/2.
    0x1.6ac5b262ca1ffp849, 0x1.6c6cbc45dc8dep5, 0x1.f9cbe2p7, 0x1.f37c8ap95};
// clang-format on

static double in_precision(double x, bool single) { return single ? (float)x : x; }

int maths_special_count(void) { return 2 * (int)(sizeof specials / sizeof *specials); }

double maths_special(int index, bool single) {
    return in_precision(index % 2 ? -specials[index / 2] : specials[index / 2], single);
}

static uint32_t next_word(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1;
    return (uint32_t)(*state >> 32);
}

static uint64_t next_bits(uint64_t *state) {
    uint64_t high = next_word(state);
    return high << 32 | next_word(state);
}

static int below(uint64_t *state, int limit) {
    return (int)((uint64_t)next_word(state) * limit >> 32);
}

// In long double, so that results near zero have all their bits.
static double between(uint64_t *state, double low, double high) {
    return (double)(low + (high - low) * ((long double)next_bits(state) * 0x1p-64L));
}

static double any_size(uint64_t *state, int lowest, int highest) {
    int exponent = lowest + below(state, highest - lowest + 1);
    return ldexp(between(state, -1, 1), exponent);
}

static double draw(uint64_t *state, int kind, bool single, double low, double high) {
    int digits = single ? FLT_MANT_DIG : DBL_MANT_DIG;
    switch (kind) {
    case 0: return single ? any_size(state, -149, 128) : any_size(state, -1074, 1024);
    case 1: return any_size(state, -digits - 4, digits + 4);
    case 2: return any_size(state, -2, single ? 8 : 11);
    case 3: {
        double centre = maths_special(below(state, maths_special_count()), single);
        return centre + centre * any_size(state, -digits, -2);
    }
    case 4: {
        int bits = 1 + below(state, 22);
        return below(state, 1 << bits) * M_PI_2;
    }
    case 5: return (below(state, 200) - 100) * 0.5;
    default: return between(state, low, high);
    }
}

void maths_sample(int index, bool single, uint64_t *state, double *x, double *y) {
    const oracle *range = index < MATHS_ROUNDED ? &oracles[index] : &(oracle){NULL, NULL, -9, 9};
    int kind = below(state, 10);
    *x = in_precision(draw(state, kind, single, range->low, range->high), single);
    if (below(state, 2)) kind = below(state, 10);
    *y = draw(state, kind, single, range->low, range->high);
    if (range->binary == mpfr_pow && below(state, 2)) { // a result anywhere in range
        *x = fabs(*x);
        *y = between(state, -1, 1) * (single ? 150 : 1075) / log2(*x);
    } else if (below(state, 4) == 0) {
        *y = *x * any_size(state, -8, 8);
    }
    *y = in_precision(*y, single);
}

static double error_in_ulp(double got, mpfr_ptr truth, bool single, long lowest) {
    double nearest = single ? mpfr_get_flt(truth, MPFR_RNDN) : mpfr_get_d(truth, MPFR_RNDN);
    if (isnan(nearest) || isnan(got)) return isnan(nearest) && isnan(got) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(nearest)) return INFINITY;
    if (!mpfr_regular_p(truth) || isinf(nearest) || isinf(got))
        return got == nearest ? 0 : INFINITY;

    long exponent = mpfr_get_exp(truth);
    long ulp = (exponent > lowest ? exponent : lowest) - (single ? FLT_MANT_DIG : DBL_MANT_DIG);
    mpfr_sub_d(truth, truth, got, MPFR_RNDN);
    mpfr_mul_2si(truth, truth, -ulp, MPFR_RNDN);
    return fabs(mpfr_get_d(truth, MPFR_RNDN));
}

double maths_error(int index, bool single, double x, double y) {
    MPFR_DECL_INIT(first, DBL_MANT_DIG);
    MPFR_DECL_INIT(second, DBL_MANT_DIG);
    MPFR_DECL_INIT(truth, 80);
    mpfr_set_d(first, x, MPFR_RNDN);
    mpfr_set_d(second, y, MPFR_RNDN);
    const oracle *function = &oracles[index];
    if (function->unary) function->unary(truth, first, MPFR_RNDN);
    if (function->binary) function->binary(truth, first, second, MPFR_RNDN);
    bool cancels = function->unary == mpfr_log_gamma && x < -2;
    long lowest = single ? FLT_MIN_EXP : cancels ? DBL_MANT_DIG - 57 : DBL_MIN_EXP;
    return error_in_ulp(maths_library[index].call[single](x, y), truth, single, lowest);
}
