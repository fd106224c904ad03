// rows_batch.c: joins rows' arrays into one piece, for the formats that store columns.
#include <stdlib.h>
#include <string.h>

#include "format/rows_format.h"

static inline void swap_sized(char *to, const uint8_t *from, size_t bytes, size_t size) {
    for (size_t at = 0; at < bytes; at += size) {
        uint64_t word = 0;
        memcpy(&word, from + at, size);
        word = __builtin_bswap64(word) >> (64 - 8 * size);
        memcpy(to + at, &word, size);
    }
}

// Each case is a loop of its own, with no call in it.
static void put_values(char *to, const wf_row_array *array, size_t size, bool big_endian) {
    const uint8_t *from = wf_row_array_next(array);
    switch (big_endian ? size : 1) {
    case 2: swap_sized(to, from, array->added, 2); break;
    case 4: swap_sized(to, from, array->added, 4); break;
    case 8: swap_sized(to, from, array->added, 8); break;
    default:
        if (array->added) memcpy(to, from, array->added);
    }
}

static void put_lengths(char *to, const int64_t *ends, size_t count, bool big_endian) {
    for (size_t i = 0; i < count; i++) {
        uint32_t length = (uint32_t)(ends[i] - (i ? ends[i - 1] : 0));
        if (big_endian) length = __builtin_bswap32(length);
        memcpy(to + i * sizeof length, &length, sizeof length);
    }
}

wf_status wf_batch_of_rows(const wf_output *output, const wf_rows *rows, bool big_endian,
                           wf_text *out, wf_error *err) {
    size_t header = (1 + (size_t)rows->array_count) * sizeof(uint64_t), size = header;
    for (int i = 0; i < rows->array_count; i++) size += rows->arrays[i].added;
    size -= (size_t)(rows->array_count - output->field_count) * rows->count * sizeof(int32_t);
    uint64_t *sizes = malloc(size + 1);
    if (!sizes) return wf_out_of_memory(err);
    *out = (wf_text){(char *)sizes, size, size + 1, false};
    out->data[size] = 0;
    char *at = out->data + header;
    *sizes++ = rows->count;
    const wf_row_array *array = rows->arrays;
    for (int f = 0; f < output->field_count; f++, array++) {
        const wf_shape *shape = &output->fields[f].shape;
        if (shape->open) {
            put_lengths(at, (const int64_t *)wf_row_array_next(array++), rows->count, big_endian);
            at += *sizes++ = rows->count * sizeof(int32_t);
        }
        put_values(at, array, wf_type_size(shape->type), big_endian);
        at += *sizes++ = array->added;
    }
    return WF_OK;
}
