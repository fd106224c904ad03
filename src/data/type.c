// type.c: sizes and names of the types, and access to single values.
#include "data/type.h"

#include <string.h>

#include "base/bits.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Warpfold needs a little-endian host");

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [WF_BOOL] = {"bool", 1},    [WF_I8] = {"int8_t", 1},    [WF_U8] = {"uint8_t", 1},
    [WF_I16] = {"int16_t", 2},  [WF_U16] = {"uint16_t", 2}, [WF_I32] = {"int", 4},
    [WF_U32] = {"uint32_t", 4}, [WF_I64] = {"int64_t", 8},  [WF_U64] = {"uint64_t", 8},
    [WF_F32] = {"float", 4},    [WF_F64] = {"double", 8},
};

size_t wf_type_size(wf_type type) { return types[type].size; }
const char *wf_type_name(wf_type type) { return types[type].name; }

wf_scalar wf_scalar_wrap(wf_type type, uint64_t bits) {
    if (type == WF_BOOL) return bits & 1;
    int unused = 64 - 8 * (int)types[type].size;
    bits <<= unused;
    return wf_type_is_signed(type) ? (uint64_t)((int64_t)bits >> unused) : bits >> unused;
}

wf_scalar wf_scalar_load(wf_type type, const void *values, size_t index) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)values + index * types[type].size, types[type].size);
    return type == WF_BOOL ? bits != 0 : wf_scalar_wrap(type, bits);
}

void wf_scalar_store(wf_type type, void *values, size_t index, wf_scalar value) {
    memcpy((char *)values + index * types[type].size, &value, types[type].size);
}

wf_number_text wf_scalar_format(wf_type type, wf_scalar value) {
    if (type == WF_F64) return wf_format_double(wf_double_of_bits(value));
    if (type == WF_F32) return wf_format_float(wf_float_of_bits((uint32_t)value));
    wf_number_text out = {"-"};
    bool negative = wf_type_is_signed(type) && (int64_t)value < 0;
    uint64_t magnitude = negative ? 0 - value : value;
    int size = 1 + negative;
    for (uint64_t rest = magnitude; rest >= 10; rest /= 10) size++;
    for (; size > negative; magnitude /= 10) out.text[--size] = (char)('0' + magnitude % 10);
    return out;
}
