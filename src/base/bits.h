// bits.h: floating-point values as bit patterns, and back.
#ifndef WF_BASE_BITS_H
#define WF_BASE_BITS_H

#include <stdint.h>
#include <string.h>

// The NaNs that stand for all others wherever bits can be seen.
#define WF_NAN_F64 UINT64_C(0x7ff8000000000000)
#define WF_NAN_F32 UINT32_C(0x7fc00000)

static inline uint64_t wf_bits_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double wf_double_of_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t wf_bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float wf_float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Widens an IEEE 754 number of 16 bits.
static inline float wf_float_of_half(uint16_t half) {
    uint32_t sign = (uint32_t)(half >> 15) << 31, rest = half & 0x7fff;
    uint32_t bits = rest < 0x0400   ? wf_bits_of_float((float)rest * 0x1p-24F) // subnormal
                    : rest < 0x7c00 ? (rest << 13) + ((127 - 15) << 23)
                                    : rest << 13 | 0x7f800000;
    return wf_float_of_bits(sign | bits);
}

#endif
