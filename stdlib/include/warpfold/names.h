// names.h: the types and constants of C's headers that every kernel has, with no include.
//
// They are declarations, not macros, so that a kernel's own names can shadow them.
typedef _Bool bool;
enum { false, true };

typedef signed char int8_t, int_least8_t, int_fast8_t;
typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t;
typedef short int16_t, int_least16_t;
typedef unsigned short uint16_t, uint_least16_t;
typedef int int32_t, int_least32_t;
typedef unsigned uint32_t, uint_least32_t;
typedef long int64_t, int_least64_t, int_fast16_t, int_fast32_t, int_fast64_t;
typedef unsigned long uint64_t, uint_least64_t, uint_fast16_t, uint_fast32_t, uint_fast64_t;
typedef long intmax_t, intptr_t, ptrdiff_t, ssize_t;
typedef unsigned long uintmax_t, uintptr_t, size_t;
typedef float float_t;
typedef double double_t;

const float INFINITY = __float_of_bits(0x7f800000), HUGE_VALF = INFINITY;
const float NAN = __float_of_bits(0x7fc00000);
const double HUGE_VAL = INFINITY;
enum { RAND_MAX = 2147483647 };
enum { FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL, FP_NORMAL };
enum { FP_ILOGB0 = -2147483647 - 1, FP_ILOGBNAN = FP_ILOGB0 };

const double M_E = 2.71828182845904523536;
const double M_LOG2E = 1.44269504088896340736;
const double M_LOG10E = 0.43429448190325182765;
const double M_LN2 = 0.69314718055994530942;
const double M_LN10 = 2.30258509299404568402;
const double M_PI = 3.14159265358979323846;
const double M_PI_2 = 1.57079632679489661923;
const double M_PI_4 = 0.78539816339744830962;
const double M_1_PI = 0.31830988618379067154;
const double M_2_PI = 0.63661977236758134308;
const double M_2_SQRTPI = 1.12837916709551257390;
const double M_SQRT2 = 1.41421356237309504880;
const double M_SQRT1_2 = 0.70710678118654752440;
