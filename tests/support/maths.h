// maths.h: the standard library's maths, compiled as C, and the means to judge it.
#ifndef WF_TESTS_MATHS_H
#define WF_TESTS_MATHS_H

#include <stdbool.h>
#include <stdint.h>

// clang-format off
// X(name, MPFR's name, the lowest and highest of the arguments that programs usually pass)
#define MATHS_ROUNDED_UNARY(X)                                                                     \
    X(exp, exp, -20, 20) X(exp2, exp2, -30, 30) X(exp10, exp10, -10, 10) X(expm1, expm1, -2, 2)    \
    X(log, log, 0, 3) X(log2, log2, 0, 3) X(log10, log10, 0, 3) X(log1p, log1p, -1, 2)             \
    X(sin, sin, -10, 10) X(cos, cos, -10, 10) X(tan, tan, -10, 10)                                 \
    X(asin, asin, -1, 1) X(acos, acos, -1, 1) X(atan, atan, -3, 3)                                 \
    X(sinh, sinh, -3, 3) X(cosh, cosh, -3, 3) X(tanh, tanh, -3, 3)                                 \
    X(asinh, asinh, -3, 3) X(acosh, acosh, 1, 3) X(atanh, atanh, -1, 1)                           \
    X(cbrt, cbrt, -9, 9) X(erf, erf, -3, 3) X(erfc, erfc, -2, 5) X(lgamma, log_gamma, -6, 14)   \
    X(tgamma, gamma, -6, 14)
#define MATHS_ROUNDED_BINARY(X) X(pow, pow, 0, 10) X(atan2, atan2, -3, 3) X(hypot, hypot, -3, 3)
#define MATHS_EXACT_UNARY(X)                                                                       \
    X(sqrt) X(fabs) X(floor) X(ceil) X(trunc) X(round) X(rint) X(nearbyint) X(logb)
#define MATHS_EXACT_BINARY(X) X(fmod) X(remainder) X(fmin) X(fmax) X(fdim) X(copysign) X(nextafter)

// Other signatures, as expressions of x, y and n, with F(name) for the name in either precision.
// `whole`, `other` and `exponent` are scratch variables.
#define MATHS_EXACT_OTHERS(X)                                                                      \
    X(fma, F(fma)(x, y, -(x * y)))                                                                 \
    X(ldexp, F(ldexp)(x, n))                                                                       \
    X(scalbn, F(scalbn)(x, n))                                                                     \
    X(ilogb, x != x || x == 0 ? F(ilogb)(x) < -2000000000 : F(ilogb)(x))                           \
    X(frexp, F(frexp)(x, &exponent))                                                               \
    X(frexp_exponent, (F(frexp)(x, &exponent), x - x == 0 ? exponent : 0))                         \
    X(modf, F(modf)(x, &whole))                                                                    \
    X(modf_whole, (F(modf)(x, &whole), whole))                                                     \
    X(lround, F(fabs)(x) < 0x1p62 ? F(lround)(x) : 0)                                              \
    X(llround, F(fabs)(x) < 0x1p62 ? F(llround)(x) : 0)                                            \
    X(lrint, F(fabs)(x) < 0x1p62 ? F(lrint)(x) : 0)                                                \
    X(llrint, F(fabs)(x) < 0x1p62 ? F(llrint)(x) : 0)                                              \
    X(isnan, !!isnan(x))                                                                           \
    X(isinf, !!isinf(x))                                                                           \
    X(isfinite, !!isfinite(x))                                                                     \
    X(signbit, x == x && signbit(x))                                                               \
    X(isnormal, !!IS_NORMAL(x))                                                                    \
    X(fpclassify, CLASSIFY(x))                                                                     \
    X(abs, abs(n >> 1) + labs(n) + llabs(n))
// clang-format on

// A function in one precision. Floats travel as doubles, and a unary function ignores y.
typedef double maths_call(double x, double y);

typedef struct maths_function {
    const char *name;       // without the f
    const char *expression; // as in MATHS_EXACT_OTHERS
    maths_call *call[2];    // double, then float
} maths_function;

// The library's functions, and the same list from the system's libm. A NULL name ends each, and the
// first MATHS_ROUNDED are those whose results are not exact.
extern const maths_function maths_library[], maths_system[];
enum { MATHS_ROUNDED = 28 };

// The `n` that goes with y: mostly a plausible exponent, and sometimes any int.
#define MATHS_INTEGER(y) \
    ((y) > -0x1p31 && (y) < 0x1p31 ? (int)(y) : (y) > 0 ? 0x7fffffff : ~0x7fffffff)

// Zeros, infinities, NaN, and the numbers at which methods or results change.
int maths_special_count(void);
double maths_special(int index, bool single);

// Draws arguments for the function at `index` in the lists: usual, wild and awkward ones in turn.
void maths_sample(int index, bool single, uint64_t *state, double *x, double *y);

// The error of a rounded function against MPFR, in ulp of the true result. It is infinite if the
// result has the wrong sign, or is not the zero, infinity or NaN that it should be. Next to
// the negative zeros of lgamma, a double's ulp counts as no less than 2^-57.
double maths_error(int index, bool single, double x, double y);

#endif
