// rows.c: puts rows into their canonical form and order, and hashes them.
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/bits.h"
#include "fold/state.h"

wf_status wf_rows_reserve(wf_rows *rows, const wf_output *output, size_t capacity, wf_error *err) {
    if (capacity <= rows->capacity) return WF_OK;
    // Doubling keeps appends of one row at a time linear.
    if (capacity / 2 < rows->capacity) capacity = 2 * rows->capacity;
    uint64_t *words = reallocarray(rows->words, capacity, wf_row_words(output) * sizeof *words);
    if (!words) return wf_fail(err, WF_ENOMEM, "out of memory for the rows of %s", output->name);
    rows->words = words;
    rows->capacity = capacity;
    return WF_OK;
}

void wf_rows_release(wf_rows *rows) {
    free(rows->words);
    *rows = (wf_rows){0};
}

static wf_scalar canonical(wf_type type, uint64_t word) {
    if (type == WF_F64) return isnan(wf_double_of_bits(word)) ? WF_NAN_F64 : word;
    if (type == WF_F32 && isnan(wf_float_of_bits((uint32_t)word))) return WF_NAN_F32;
    return wf_scalar_wrap(type, word);
}

static int compare_rows(const void *first, const void *second) {
    const uint64_t *a = first, *b = second;
    int key = a[0] == b[0]; // the event, or else the ordinal
    return (a[key] > b[key]) - (a[key] < b[key]);
}

wf_status wf_rows_settle(wf_rows *rows, const wf_output *output, wf_error *err) {
    (void)err;
    size_t width = wf_row_words(output);
    bool sorted = true;
    for (size_t i = 0; i < rows->count; i++) {
        uint64_t *row = rows->words + i * width, *word = row + 2;
        for (int f = 0; f < output->field_count; f++) {
            const wf_shape *shape = &output->fields[f].shape;
            for (int32_t n = wf_shape_width(shape); n > 0; n--, word++)
                *word = canonical(shape->type, *word);
        }
        sorted = sorted && (i == 0 || compare_rows(row - width, row) < 0);
    }
    if (!sorted) qsort(rows->words, rows->count, width * sizeof *rows->words, compare_rows);
    return WF_OK;
}

void wf_tally_add_rows(wf_tally *into, int output, const wf_rows *rows) {
    wf_state *state = &into->states[output];
    size_t width = wf_row_words(&into->outputs[output]);
    for (size_t i = 0; i < rows->count; i++) {
        XXH128_hash_t hash = XXH3_128bits(rows->words + i * width, width * sizeof *rows->words);
        state->row_hashes += (unsigned __int128)hash.high64 << 64 | hash.low64;
    }
    state->rows += rows->count;
}
