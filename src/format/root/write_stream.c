// write_stream.c: the pieces that all of ROOT's objects are made of.
#include "format/root/write_stream.h"

#include <string.h>

#include "base/bits.h"

enum { BYTE_COUNT_FLAG = 1 << 30, LONG_STRING = 255 };

void wf_root_put(wf_text *out, uint64_t value, size_t size) {
    uint64_t swapped = __builtin_bswap64(value) >> (64 - 8 * size);
    wf_text_append(out, &swapped, size);
}

void wf_root_patch(wf_text *out, size_t at, uint64_t value, size_t size) {
    uint64_t swapped = __builtin_bswap64(value) >> (64 - 8 * size);
    if (!out->failed) memcpy(out->data + at, &swapped, size);
}

void wf_root_put_zeros(wf_text *out, size_t size) {
    while (size--) wf_text_append(out, "", 1);
}

void wf_root_put_float(wf_text *out, float value) { wf_root_put(out, wf_bits_of_float(value), 4); }

void wf_root_put_double(wf_text *out, double value) {
    wf_root_put(out, wf_bits_of_double(value), 8);
}

size_t wf_root_string_size(const char *string) {
    return strlen(string) + (strlen(string) < LONG_STRING ? 1 : 5);
}

void wf_root_put_string(wf_text *out, const char *string) {
    size_t size = strlen(string);
    if (size >= LONG_STRING) wf_root_put(out, LONG_STRING, 1);
    wf_root_put(out, size, size < LONG_STRING ? 1 : 4);
    wf_text_append(out, string, size);
}

size_t wf_root_begin(wf_text *out, int version) {
    size_t start = out->size;
    wf_root_put(out, 0, 4);
    wf_root_put(out, (uint64_t)version, 2);
    return start;
}

size_t wf_root_begin_pointer(wf_text *out, const char *class_name) {
    size_t start = out->size;
    wf_root_put(out, 0, 4);
    wf_root_put(out, UINT32_MAX, 4); // the class is named here, and not referred to
    wf_text_append(out, class_name, strlen(class_name) + 1);
    return start;
}

void wf_root_end(wf_text *out, size_t start) {
    wf_root_patch(out, start, BYTE_COUNT_FLAG | (out->size - start - 4), 4);
}

void wf_root_put_tobject(wf_text *out, uint32_t unique_id, uint32_t bits) {
    enum { ON_HEAP_AND_ALIVE = 3 << 24 };
    wf_root_put(out, 1, 2);
    wf_root_put(out, unique_id, 4);
    wf_root_put(out, ON_HEAP_AND_ALIVE | bits, 4);
}

void wf_root_put_tnamed(wf_text *out, const char *name, const char *title) {
    size_t named = wf_root_begin(out, 1);
    wf_root_put_tobject(out, 0, 0);
    wf_root_put_string(out, name);
    wf_root_put_string(out, title);
    wf_root_end(out, named);
}

void wf_root_put_fill_attributes(wf_text *out) {
    size_t fill = wf_root_begin(out, 2);
    wf_root_put(out, 0, 2);    // fFillColor
    wf_root_put(out, 1001, 2); // fFillStyle
    wf_root_end(out, fill);
}

void wf_root_put_attributes(wf_text *out) {
    size_t line = wf_root_begin(out, 2);
    wf_root_put(out, 602, 2); // fLineColor
    wf_root_put(out, 1, 2);   // fLineStyle
    wf_root_put(out, 1, 2);   // fLineWidth
    wf_root_end(out, line);
    wf_root_put_fill_attributes(out);
    size_t marker = wf_root_begin(out, 2);
    wf_root_put(out, 1, 2);    // fMarkerColor
    wf_root_put(out, 1, 2);    // fMarkerStyle
    wf_root_put_float(out, 1); // fMarkerSize
    wf_root_end(out, marker);
}

static size_t begin_collection(wf_text *out, int version, size_t count) {
    size_t start = wf_root_begin(out, version);
    wf_root_put_tobject(out, 0, 0);
    wf_root_put_string(out, "");
    wf_root_put(out, count, 4);
    return start;
}

size_t wf_root_begin_array(wf_text *out, size_t count) {
    size_t start = begin_collection(out, 3, count);
    wf_root_put(out, 0, 4); // fLowerBound
    return start;
}

size_t wf_root_begin_list(wf_text *out, size_t count) { return begin_collection(out, 5, count); }
