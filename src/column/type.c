// type.c: sizes and names of the types, and access to single values.
#include "column/type.h"

#include <string.h>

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
