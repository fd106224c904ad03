// records.c: puts records into their canonical form and order, hashes them, and makes them columns.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/bits.h"
#include "fold/rows.h"

wf_status wf_records_append(wf_records *records, const wf_output *output, uint64_t **out,
                            wf_error *err) {
    size_t width = wf_row_words(output);
    if (records->count == records->capacity) {
        size_t capacity = 2 * records->capacity + 64;
        uint64_t *words = reallocarray(records->words, capacity, width * sizeof *words);
        if (!words)
            return wf_fail(err, WF_ENOMEM, "out of memory for the rows of %s", output->name);
        records->words = words;
        records->capacity = capacity;
    }
    *out = records->words + records->count++ * width;
    return WF_OK;
}

static int compare_rows(const void *first, const void *second) {
    const uint64_t *a = first, *b = second;
    int key = a[0] == b[0]; // the event, or else the ordinal
    return (a[key] > b[key]) - (a[key] < b[key]);
}

// An event's ordinals count from 0, so each record's place follows from how many records the
// earlier events have. Returns false, with the records in some order, if they are not like that.
static bool move_to_places(wf_records *rows, size_t width, uint64_t first_event, size_t *starts,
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
static void sort_records(wf_records *rows, size_t width) {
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
static void join_records(wf_records *rows, const wf_output *output) {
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

// Also measures the arrays, in `added`.
static void hash_rows(wf_rows *rows, const wf_output *output) {
    size_t head_words = wf_row_head_words(output);
    uint64_t *next = rows->records.words;
    for (size_t i = 0; i < rows->count; i++) {
        uint64_t *row = next, *word = row + 2;
        wf_row_array *array = rows->arrays;
        next += head_words;
        for (int f = 0; f < output->field_count; f++) {
            const wf_shape *shape = &output->fields[f].shape;
            size_t count = (size_t)wf_shape_width(shape);
            if (shape->open) {
                *word = (uint32_t)*word;
                count *= *word++;
                next = make_canonical(shape->type, next, count);
                array++->added += sizeof(int64_t);
            } else {
                word = make_canonical(shape->type, word, count);
            }
            array++->added += count * wf_type_size(shape->type);
        }
        XXH128_hash_t hash = XXH3_128bits(row, (size_t)(next - row) * sizeof *row);
        rows->hash += (unsigned __int128)hash.high64 << 64 | hash.low64;
    }
}

// A field's form, and where its next values go.
typedef struct column {
    size_t width, size; // the values in an item, and the bytes in a value
    uint8_t *values;
    int64_t *ends, items; // lists only
} column;

static inline uint8_t *store_sized(uint8_t *to, const uint64_t *from, size_t count, size_t size) {
    for (size_t i = 0; i < count; i++, to += size) memcpy(to, from + i, size);
    return to;
}

// Each case is a loop of its own, with no call in it.
static inline uint8_t *store(uint8_t *to, const uint64_t *from, size_t count, size_t size) {
    switch (size) {
    case 1: return store_sized(to, from, count, 1);
    case 2: return store_sized(to, from, count, 2);
    case 4: return store_sized(to, from, count, 4);
    default: return store_sized(to, from, count, 8);
    }
}

static void scatter(const wf_rows *rows, const wf_output *output, column *columns) {
    const wf_row_array *array = rows->arrays;
    for (int f = 0; f < output->field_count; f++, array++) {
        const wf_shape *shape = &output->fields[f].shape;
        int64_t *ends = shape->open ? (int64_t *)wf_row_array_next(array++) : NULL;
        columns[f] = (column){(size_t)wf_shape_width(shape), wf_type_size(shape->type),
                              wf_row_array_next(array), ends,
                              (int64_t)(array->size / wf_shape_bytes(*shape))};
    }
    size_t head_words = wf_row_head_words(output);
    const uint64_t *row = rows->records.words;
    for (size_t i = 0; i < rows->count; i++) {
        const uint64_t *head = row + 2;
        row += head_words;
        for (column *c = columns; c < columns + output->field_count; c++) {
            const uint64_t **from = c->ends ? &row : &head;
            size_t count = c->ends ? *head * c->width : c->width;
            if (c->ends) *c->ends++ = c->items += (int64_t)*head++;
            c->values = store(c->values, *from, count, c->size);
            *from += count;
        }
    }
}

wf_status wf_rows_settle(wf_rows *rows, const wf_output *output, wf_error *err) {
    if (!rows->records.count) return WF_OK;
    sort_records(&rows->records, wf_row_words(output));
    if (wf_row_has_lists(output)) join_records(&rows->records, output);
    rows->count = rows->records.count;
    rows->records.count = 0;
    hash_rows(rows, output);
    if (rows->unwanted) return WF_OK;
    for (wf_row_array *array = rows->arrays; array < rows->arrays + rows->array_count; array++)
        WF_TRY(wf_row_array_add(array, array->added, err));
    column *columns = calloc((size_t)output->field_count, sizeof *columns);
    if (!columns) return wf_out_of_memory(err);
    scatter(rows, output, columns);
    free(columns);
    return WF_OK;
}
