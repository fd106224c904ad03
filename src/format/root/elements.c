// elements.c: decodes pages, in loops that the compiler vectorises.
#include "format/root/elements.h"

#include <string.h>

#include "base/bits.h"
#include "data/wide.h"

// By the specification's type numbers.
static const struct column_type {
    int kind;
    wf_type type;
    bool split;
    unsigned least_bits, most_bits;
} column_types[] = {
    [0x00] = {WF_NTUPLE_BIT, WF_BOOL, false, 1, 1},
    [0x01] = {WF_NTUPLE_WHOLE, WF_U8, false, 8, 8}, // std::byte
    [0x02] = {WF_NTUPLE_WHOLE, WF_I8, false, 8, 8}, // char
    [0x03] = {WF_NTUPLE_WHOLE, WF_I8, false, 8, 8},
    [0x04] = {WF_NTUPLE_WHOLE, WF_U8, false, 8, 8},
    [0x05] = {WF_NTUPLE_WHOLE, WF_I16, false, 16, 16},
    [0x06] = {WF_NTUPLE_WHOLE, WF_U16, false, 16, 16},
    [0x07] = {WF_NTUPLE_WHOLE, WF_I32, false, 32, 32},
    [0x08] = {WF_NTUPLE_WHOLE, WF_U32, false, 32, 32},
    [0x09] = {WF_NTUPLE_WHOLE, WF_I64, false, 64, 64},
    [0x0a] = {WF_NTUPLE_WHOLE, WF_U64, false, 64, 64},
    [0x0b] = {WF_NTUPLE_HALF, WF_F32, false, 16, 16},
    [0x0c] = {WF_NTUPLE_WHOLE, WF_F32, false, 32, 32},
    [0x0d] = {WF_NTUPLE_WHOLE, WF_F64, false, 64, 64},
    [0x0e] = {WF_NTUPLE_INDEX, WF_U64, false, 32, 32},
    [0x0f] = {WF_NTUPLE_INDEX, WF_U64, false, 64, 64},
    [0x11] = {WF_NTUPLE_ZIGZAG, WF_I16, true, 16, 16},
    [0x12] = {WF_NTUPLE_WHOLE, WF_U16, true, 16, 16},
    [0x13] = {WF_NTUPLE_ZIGZAG, WF_I32, true, 32, 32},
    [0x14] = {WF_NTUPLE_WHOLE, WF_U32, true, 32, 32},
    [0x15] = {WF_NTUPLE_ZIGZAG, WF_I64, true, 64, 64},
    [0x16] = {WF_NTUPLE_WHOLE, WF_U64, true, 64, 64},
    [0x17] = {WF_NTUPLE_HALF, WF_F32, true, 16, 16},
    [0x18] = {WF_NTUPLE_WHOLE, WF_F32, true, 32, 32},
    [0x19] = {WF_NTUPLE_WHOLE, WF_F64, true, 64, 64},
    [0x1a] = {WF_NTUPLE_INDEX, WF_U64, true, 32, 32},
    [0x1b] = {WF_NTUPLE_INDEX, WF_U64, true, 64, 64},
    [0x1c] = {WF_NTUPLE_TRUNCATED, WF_F32, false, 10, 31},
    [0x1d] = {WF_NTUPLE_QUANTISED, WF_F32, false, 1, 32},
};

wf_ntuple_coding wf_ntuple_coding_of(unsigned type_number, unsigned bits, double low, double high) {
    wf_ntuple_coding coding = {.bits = (int)bits};
    if (type_number >= WF_COUNT_OF(column_types)) return coding;
    const struct column_type *known = &column_types[type_number];
    if (bits < known->least_bits || bits > known->most_bits) return coding;
    if (known->kind == WF_NTUPLE_QUANTISED) {
        if (!(low <= high)) return coding;
        coding.low = low;
        coding.step = (high - low) / (double)((UINT64_C(1) << bits) - 1);
    }
    coding.kind = known->kind;
    coding.type = known->type;
    coding.split = known->split;
    return coding;
}

WF_INLINE void interleave(uint8_t *restrict into, const uint8_t *restrict planes, size_t stride,
                          size_t count, size_t size) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < size; byte++)
            into[i * size + byte] = planes[byte * stride + i];
}

// Copies elements of whole bytes, and brings those bytes together if they are split.
WF_INLINE void assemble(wf_ntuple_elements page, size_t first, size_t count, void *into) {
    size_t size = (size_t)page.coding->bits / 8;
    if (!page.coding->split)
        memcpy(into, page.bytes + first * size, count * size);
    else if (size == 2)
        interleave(into, page.bytes + first, page.count, count, 2);
    else if (size == 4)
        interleave(into, page.bytes + first, page.count, count, 4);
    else
        interleave(into, page.bytes + first, page.count, count, 8);
}

WF_INLINE void undo_zigzag(void *values, size_t count, int bits) {
    uint16_t *shorts = values;
    uint32_t *ints = values;
    uint64_t *longs = values;
    for (size_t i = 0; bits == 16 && i < count; i++) shorts[i] = shorts[i] >> 1 ^ -(shorts[i] & 1);
    for (size_t i = 0; bits == 32 && i < count; i++) ints[i] = ints[i] >> 1 ^ -(ints[i] & 1);
    for (size_t i = 0; bits == 64 && i < count; i++) longs[i] = longs[i] >> 1 ^ -(longs[i] & 1);
}

// One element of at most 32 bits. Those of odd sizes follow each other from the lowest bit up.
WF_INLINE uint32_t element_at(wf_ntuple_elements page, size_t index) {
    size_t bits = (size_t)page.coding->bits;
    uint64_t word = 0;
    if (page.coding->split) {
        for (size_t byte = 0; byte < bits / 8; byte++)
            word |= (uint64_t)page.bytes[byte * page.count + index] << 8 * byte;
        return (uint32_t)word;
    }
    memcpy(&word, page.bytes + index * bits / 8, sizeof word);
    return (uint32_t)(word >> index * bits % 8 & ((UINT64_C(1) << bits) - 1));
}

WF_INLINE void decode_index(wf_ntuple_elements page, size_t count, uint64_t *into) {
    if (page.coding->bits == 64)
        assemble(page, 0, count, into);
    else
        for (size_t i = 0; i < count; i++) into[i] = element_at(page, i);
    uint64_t sum = 0;
    for (size_t i = 0; page.coding->split && i < count; i++) into[i] = sum += into[i];
}

// A float of fewer bits than `type` has. The arithmetic is ROOT's, and so are the result's bits.
static void decode_narrow(wf_ntuple_elements page, size_t first, size_t count, wf_type type,
                          void *into) {
    const wf_ntuple_coding coding = *page.coding;
    page.coding = &coding; // which no store can now be suspected of changing
    for (size_t i = 0; i < count; i++) {
        uint32_t element = element_at(page, first + i);
        double value = coding.kind == WF_NTUPLE_QUANTISED ? element * coding.step + coding.low
                       : coding.kind == WF_NTUPLE_HALF
                           ? wf_float_of_half((uint16_t)element)
                           : wf_float_of_bits(element << (32 - coding.bits));
        if (type == WF_F32)
            ((float *)into)[i] = (float)value;
        else
            ((double *)into)[i] = value;
    }
}

WF_INLINE void decode(wf_ntuple_elements page, size_t first, size_t count, wf_type type,
                      void *into) {
    const wf_ntuple_coding *coding = page.coding;
    if (coding->kind == WF_NTUPLE_INDEX) {
        decode_index(page, count, into);
    } else if (coding->kind == WF_NTUPLE_BIT) {
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)into)[i] = page.bytes[(first + i) / 8] >> (first + i) % 8 & 1;
    } else if (coding->kind == WF_NTUPLE_ZIGZAG) {
        assemble(page, first, count, into);
        undo_zigzag(into, count, coding->bits);
    } else if (coding->kind == WF_NTUPLE_WHOLE && coding->type == type) {
        assemble(page, first, count, into);
    } else {
        decode_narrow(page, first, count, type, into);
    }
}

WF_WIDE static void decode_wide(wf_ntuple_elements page, size_t first, size_t count, wf_type type,
                                void *into) {
    decode(page, first, count, type, into);
}

void wf_ntuple_decode(wf_ntuple_elements page, size_t first, size_t count, wf_type type,
                      void *into) {
    if (wf_has_wide_vectors())
        decode_wide(page, first, count, type, into);
    else
        decode(page, first, count, type, into);
}
