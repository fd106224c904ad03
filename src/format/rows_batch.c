// rows_batch.c: turns rows into columns, for the formats that store those.
#include <stdlib.h>
#include <string.h>

#include "format/rows_format.h"

int wf_batch_arrays(const wf_output *output) {
    int arrays = output->field_count;
    for (int f = 0; f < output->field_count; f++) arrays += output->fields[f].shape.open;
    return arrays;
}

// A field's form, and where its next values go.
typedef struct column {
    size_t width, size; // the values in an item, and the bytes in a value
    bool open;
    size_t items;
    char *lengths, *values;
} column;

static inline char *store_sized(char *to, const uint64_t *from, size_t count, size_t size,
                                bool big_endian) {
    for (size_t i = 0; i < count; i++, to += size) {
        uint64_t word = big_endian ? __builtin_bswap64(from[i]) >> (64 - 8 * size) : from[i];
        memcpy(to, &word, size);
    }
    return to;
}

// Each case is a loop of its own, with no call in it.
static inline char *store(char *to, const uint64_t *from, size_t count, size_t size,
                          bool big_endian) {
    switch (size) {
    case 1: return store_sized(to, from, count, 1, false);
    case 2: return store_sized(to, from, count, 2, big_endian);
    case 4: return store_sized(to, from, count, 4, big_endian);
    default: return store_sized(to, from, count, 8, big_endian);
    }
}

static void count_items(const wf_output *output, const wf_rows *rows, column *columns) {
    const uint64_t *row = rows->words;
    for (size_t i = 0; i < rows->count; i++) {
        size_t head = 2, items = 0;
        for (column *c = columns; c < columns + output->field_count; c++) {
            if (c->open) {
                c->items += row[head];
                items += row[head] * c->width;
            }
            head += c->open ? 1 : c->width;
        }
        row += head + items;
    }
}

static wf_status lay_out(const wf_output *output, size_t rows, column *columns, wf_text *out,
                         wf_error *err) {
    size_t header = (1 + (size_t)wf_batch_arrays(output)) * sizeof(uint64_t), size = header;
    for (column *c = columns; c < columns + output->field_count; c++)
        size += c->open * rows * sizeof(int32_t) + c->items * c->width * c->size;
    uint64_t *sizes = malloc(size + 1);
    if (!sizes) return wf_out_of_memory(err);
    *out = (wf_text){(char *)sizes, size, size + 1, false};
    out->data[size] = 0;
    char *at = out->data + header;
    *sizes++ = rows;
    for (column *c = columns; c < columns + output->field_count; c++) {
        c->lengths = at;
        if (c->open) at += *sizes++ = rows * sizeof(int32_t);
        c->values = at;
        at += *sizes++ = c->items * c->width * c->size;
    }
    return WF_OK;
}

static void scatter(const wf_output *output, const wf_rows *rows, column *columns,
                    bool big_endian) {
    size_t head_words = wf_row_head_words(output);
    const uint64_t *row = rows->words;
    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t *head = row + 2;
        row += head_words;
        for (column *c = columns; c < columns + output->field_count; c++) {
            const uint64_t **from = c->open ? &row : &head;
            size_t count = c->open ? *head * c->width : c->width;
            if (c->open) c->lengths = store(c->lengths, head++, 1, sizeof(int32_t), big_endian);
            c->values = store(c->values, *from, count, c->size, big_endian);
            *from += count;
        }
    }
}

wf_status wf_batch_of_rows(const wf_output *output, const wf_rows *rows, bool big_endian,
                           wf_text *out, wf_error *err) {
    column *columns = calloc((size_t)output->field_count, sizeof *columns);
    if (!columns) return wf_out_of_memory(err);
    for (int f = 0; f < output->field_count; f++) {
        const wf_shape *shape = &output->fields[f].shape;
        columns[f] = (column){(size_t)wf_shape_width(shape), wf_type_size(shape->type), shape->open,
                              .items = shape->open ? 0 : rows->count};
    }
    if (wf_row_has_lists(output)) count_items(output, rows, columns);
    wf_status status = lay_out(output, rows->count, columns, out, err);
    if (!status) scatter(output, rows, columns, big_endian);
    free(columns);
    return status;
}
