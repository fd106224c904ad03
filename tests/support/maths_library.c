// maths_library.c: compiles stdlib/builtin/ as plain C, apart from the front end and the engine.
// gcc 13 gets hypot(inf, nan) wrong without this: see emit/prelude/cpu.h.
#if __GNUC__ >= 13 && !defined(__clang__)
#pragma GCC optimize("no-thread-jumps", "no-tree-vrp", "no-tree-dominator-opts")
#endif

#include "maths.h"

#include <string.h>

static uint64_t __bits_of_double(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static uint32_t __bits_of_float(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static double __double_of_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static float __float_of_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// The library's names are libm's. This gives each its own symbol, and keeps the compiler from
// taking it for the function that it knows.
#include "maths_names.h"

// Kernels see the library's functions in any order, and C does not.
// clang-format off
#include "../../stdlib/builtin/aliases.wf"
#include "../../stdlib/builtin/constants.wf"
#include "../../stdlib/builtin/exact.wf"
#include "../../stdlib/builtin/exact_float.wf"
#include "../../stdlib/builtin/floating.wf"
#include "../../stdlib/builtin/floating_float.wf"
#include "../../stdlib/builtin/generic.wf"
#include "../../stdlib/builtin/exp.wf"
#include "../../stdlib/builtin/exp_float.wf"
#include "../../stdlib/builtin/log.wf"
#include "../../stdlib/builtin/log_float.wf"
#include "../../stdlib/builtin/hyperbolic.wf"
#include "../../stdlib/builtin/hyperbolic_float.wf"
#include "../../stdlib/builtin/inverse.wf"
#include "../../stdlib/builtin/inverse_float.wf"
#include "../../stdlib/builtin/power.wf"
#include "../../stdlib/builtin/remainder.wf"
#include "../../stdlib/builtin/reduction.wf"
#include "../../stdlib/builtin/trigonometric.wf"
#include "../../stdlib/builtin/trigonometric_float.wf"
#include "../../stdlib/builtin/gaussian.wf"
#include "../../stdlib/builtin/gamma.wf"
// clang-format on

#define IS_NORMAL F(__isnormal)
#define CLASSIFY F(__fpclassify)
#define MATHS_TABLE maths_library
#include "maths_table.h"
