// maths_table.h: defines the list MATHS_TABLE from whichever maths functions are in scope.
#include "maths.h"

#include <stddef.h>

#define CALLER(caller, real, expression)                               \
    static double caller(double wide_x, double wide_y) {               \
        real x = (real)wide_x, y = (real)wide_y, whole = 0, other = 0; \
        int n = MATHS_INTEGER(y), exponent = 0;                        \
        (void)x, (void)whole, (void)other, (void)n, (void)exponent;    \
        return (double)(expression);                                   \
    }

#define ROUNDED_UNARY(name, oracle, low, high) ENTRY(name, F(name)(x))
#define ROUNDED_BINARY(name, oracle, low, high) ENTRY(name, F(name)(x, y))
#define EXACT_UNARY(name) ENTRY(name, F(name)(x))
#define EXACT_BINARY(name) ENTRY(name, F(name)(x, y))
// clang-format off
#define ENTRIES                                                                                    \
    MATHS_ROUNDED_UNARY(ROUNDED_UNARY) MATHS_ROUNDED_BINARY(ROUNDED_BINARY)                        \
    MATHS_EXACT_UNARY(EXACT_UNARY) MATHS_EXACT_BINARY(EXACT_BINARY) MATHS_EXACT_OTHERS(ENTRY)      \
    ENTRY(sincos_sine, (F(sincos)(x, &whole, &other), whole))                                      \
    ENTRY(sincos_cosine, (F(sincos)(x, &whole, &other), other))
// clang-format on

#define F(name) name
#define ENTRY(name, expression) CALLER(double_##name, double, expression)
ENTRIES
#undef F
#undef ENTRY

#define F(name) name##f
#define ENTRY(name, expression) CALLER(float_##name, float, expression)
ENTRIES
#undef F
#undef ENTRY

#define ENTRY(name, expression) {#name, #expression, {double_##name, float_##name}},
const maths_function MATHS_TABLE[] = {ENTRIES{NULL, NULL, {NULL, NULL}}};
