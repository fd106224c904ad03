// rows.c: puts rows into their canonical form and order, and hashes them.
#include <math.h>
#include <stdlib.h>
#include <string.h>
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

static int compare_rows(const void *first, const void *second) {
    const uint64_t *a = first, *b = second;
    int key = a[0] == b[0]; // the event, or else the ordinal
    return (a[key] > b[key]) - (a[key] < b[key]);
}

// An event's ordinals count from 0, so each record's place follows from how many records the
// earlier events have. Returns false, with the records in some order, if they are not like that.
static bool move_to_places(wf_rows *rows, size_t width, uint64_t first_event, size_t *starts,
                           size_t events) {
    uint64_t *end = rows->words + rows->count * width;
    for (uint64_t *record = rows->words; record < end; record += width)
        starts[record[0] - first_event + 1]++;
    for (size_t i = 0; i < events; i++) starts[i + 1] += starts[i];
    for (uint64_t *record = rows->words; record < end;) {
        const size_t *start = &starts[record[0] - first_event];
        if (record[1] >= start[1] - start[0]) return false;
        uint64_t *place = rows->words + (*start + record[1]) * width;
        if (place == record) {
            record += width;
            continue;
        }
        if (compare_rows(place, record) == 0) return false;
        for (size_t i = 0; i < width; i++) {
            uint64_t word = place[i];
            place[i] = record[i];
            record[i] = word;
        }
    }
    return true;
}

// Lanes and threads append in turns, so records seldom come sorted. Unless their events are far
// apart, sorting takes no comparisons.
static void sort_records(wf_rows *rows, size_t width) {
    enum { MOST_EVENTS_FOR_EACH = 16 };
    uint64_t lowest = UINT64_MAX, highest = 0;
    bool sorted = true;
    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t *record = rows->words + i * width;
        lowest = record[0] < lowest ? record[0] : lowest;
        highest = record[0] > highest ? record[0] : highest;
        sorted = sorted && (i == 0 || compare_rows(record - width, record) < 0);
    }
    if (sorted) return;
    bool is_dense = (highest - lowest) / MOST_EVENTS_FOR_EACH < rows->count;
    size_t *starts = is_dense ? calloc(highest - lowest + 2, sizeof *starts) : NULL;
    if (!starts || !move_to_places(rows, width, lowest, starts, highest - lowest + 1))
        qsort(rows->words, rows->count, width * sizeof *rows->words, compare_rows);
    free(starts);
}

// Joins each row's records, in place, and numbers the rows in place of the records. A row that is
// cut short comes from an event that faulted, and ends the rows of a run that is failing anyway.
static void join_records(wf_rows *rows, const wf_output *output) {
    size_t width = wf_row_words(output), head = wf_row_head_words(output), room = width - 2;
    const uint64_t *record = rows->words, *end = record + rows->count * width, *last = NULL;
    rows->count = 0;
    for (uint64_t *row = rows->words; record < end; rows->count++) {
        size_t left = wf_row_size(output, record) - head;
        if ((left + room - 1) / room >= (size_t)(end - record) / width) return;
        memmove(row, record, head * sizeof *row);
        row[1] = last && last[0] == row[0] ? last[1] + 1 : 0;
        last = row;
        row += head;
        for (record += width; left; record += width) {
            size_t taken = left < room ? left : room;
            memmove(row, record + 2, taken * sizeof *row);
            row += taken;
            left -= taken;
        }
    }
}

// Returns the word after the last.
static inline uint64_t *make_canonical(wf_type type, uint64_t *words, size_t count) {
    if (type == WF_F32) {
        for (size_t i = 0; i < count; i++)
            words[i] =
                isnan(wf_float_of_bits((uint32_t)words[i])) ? WF_NAN_F32 : (uint32_t)words[i];
    } else if (type == WF_F64) {
        for (size_t i = 0; i < count; i++)
            words[i] = isnan(wf_double_of_bits(words[i])) ? WF_NAN_F64 : words[i];
    } else {
        for (size_t i = 0; i < count; i++) words[i] = wf_scalar_wrap(type, words[i]);
    }
    return words + count;
}

wf_status wf_rows_settle(wf_rows *rows, const wf_output *output, wf_error *err) {
    (void)err;
    sort_records(rows, wf_row_words(output));
    if (wf_row_has_lists(output)) join_records(rows, output);
    size_t head_words = wf_row_head_words(output);
    uint64_t *next = rows->words;
    for (size_t i = 0; i < rows->count; i++) {
        uint64_t *word = next + 2;
        next += head_words;
        for (int f = 0; f < output->field_count; f++) {
            const wf_shape *shape = &output->fields[f].shape;
            size_t width = (size_t)wf_shape_width(shape);
            if (shape->open) {
                *word = (uint32_t)*word;
                next = make_canonical(shape->type, next, *word++ * width);
            } else {
                word = make_canonical(shape->type, word, width);
            }
        }
    }
    return WF_OK;
}

void wf_tally_add_rows(wf_tally *into, int output, const wf_rows *rows) {
    wf_state *state = &into->states[output];
    const wf_output *declared = &into->outputs[output];
    bool varies = wf_row_has_lists(declared);
    size_t size = wf_row_words(declared);
    const uint64_t *row = rows->words;
    for (size_t i = 0; i < rows->count; i++, row += size) {
        if (varies) size = wf_row_size(declared, row);
        XXH128_hash_t hash = XXH3_128bits(row, size * sizeof *row);
        state->row_hashes += (unsigned __int128)hash.high64 << 64 | hash.low64;
    }
    state->rows += rows->count;
}
