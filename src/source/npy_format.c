// npy_format.c: NumPy's .npy files as a format. The first dimension counts entries.
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/buffer.h"
#include "column/convert.h"
#include "source/format.h"
#include "source/npy_header.h"

enum {
    MOST_CHUNK_BYTES = 64 << 20,
    // A fingerprint covers this much, evenly spread: all of a file of up to 1 MiB.
    SAMPLES = 64,
    SAMPLE_BYTES = 16 << 10,
};

typedef struct npy_file {
    const wf_input_file *file;
    wf_npy_header header;
} npy_file;

typedef struct npy_selection {
    const wf_input_file *file;
    uint64_t data_at, entries, row_size;
    bool fortran_order;
    wf_npy_field *fields; // by slot
} npy_selection;

typedef struct npy_state {
    wf_buffer rows, halves;
    // Which rows are in `rows`: the fields of a record share one read.
    const npy_selection *rows_of;
    uint64_t rows_begin, rows_end;
    int slots;
    wf_buffer values[];
} npy_state;

static bool recognises(const uint8_t *head, size_t size) {
    return size >= 6 && memcmp(head, "\x93NUMPY", 6) == 0;
}

static wf_status open_file(const wf_input_file *file, wf_arena *arena, wf_contents *out,
                           wf_error *err) {
    npy_file *npy = WF_NEW(arena, npy_file, 1);
    npy->file = file;
    *out = (wf_contents){WF_NEW(arena, wf_tree_name, 1), 1, .detail = npy};
    return wf_npy_read_header(file, arena, &npy->header, err);
}

static wf_status take_fingerprint(const wf_input_file *file, wf_arena *arena, uint8_t *fingerprint,
                                  wf_error *err) {
    uint8_t *sample = wf_arena_alloc(arena, SAMPLE_BYTES, 1);
    size_t size = file->size < SAMPLE_BYTES ? file->size : SAMPLE_BYTES;
    uint64_t last = file->size - size, step = (last + SAMPLES - 2) / (SAMPLES - 1);
    if (step < SAMPLE_BYTES) step = SAMPLE_BYTES;
    wf_fingerprint_add(fingerprint, &file->size, sizeof file->size);
    for (uint64_t at = 0;; at += step) {
        WF_TRY(wf_input_file_read(file, at < last ? at : last, size, sample, err));
        wf_fingerprint_add(fingerprint, sample, size);
        if (at >= last) return WF_OK;
    }
}

static wf_status read_catalog(const wf_contents *contents, const char *tree, wf_arena *arena,
                              wf_catalog *out, wf_error *err) {
    (void)tree; // it is meant for the ROOT files of the same job
    const npy_file *npy = contents->detail;
    *out = (wf_catalog){NULL, npy->header.entries, npy->header.columns, npy->header.count,
                        .detail = npy};
    return take_fingerprint(npy->file, arena, out->fingerprint, err);
}

static wf_status select_columns(const wf_catalog *catalog, const int *columns, int slots,
                                wf_arena *arena, const void **out, wf_error *err) {
    (void)err;
    const npy_file *npy = catalog->detail;
    const wf_npy_header *header = &npy->header;
    npy_selection *selection = WF_NEW(arena, npy_selection, 1);
    *selection = (npy_selection){
        npy->file,        header->data_at,       header->entries,
        header->row_size, header->fortran_order, WF_NEW(arena, wf_npy_field, (size_t)slots)};
    for (int slot = 0; slot < slots; slot++)
        if (columns[slot] >= 0) selection->fields[slot] = header->fields[columns[slot]];
    *out = selection;
    return WF_OK;
}

static uint64_t cut(const void *opaque, uint64_t begin, uint64_t target) {
    const npy_selection *selection = opaque;
    uint64_t most = selection->row_size ? MOST_CHUNK_BYTES / selection->row_size : target;
    return target - begin <= most ? target : begin + (most ? most : 1);
}

static void *new_state(int slots) {
    npy_state *state = calloc(1, sizeof *state + (size_t)slots * sizeof state->values[0]);
    if (state) state->slots = slots;
    return state;
}

static void forget(void *state) { ((npy_state *)state)->rows_of = NULL; }

static void free_state(void *opaque) {
    npy_state *state = opaque;
    for (int slot = 0; slot < state->slots; slot++) wf_buffer_release(&state->values[slot]);
    wf_buffer_release(&state->rows);
    wf_buffer_release(&state->halves);
    free(state);
}

static inline void copy_each(uint8_t *into, size_t into_step, const uint8_t *from, size_t from_step,
                             size_t count, size_t size) {
    for (size_t i = 0; i < count; i++) memcpy(into + i * into_step, from + i * from_step, size);
}

// The usual sizes are named so that each copy becomes one move.
static void copy_strided(uint8_t *into, size_t into_step, const uint8_t *from, size_t from_step,
                         size_t count, size_t size) {
    switch (size) {
    case 1: copy_each(into, into_step, from, from_step, count, 1); break;
    case 2: copy_each(into, into_step, from, from_step, count, 2); break;
    case 4: copy_each(into, into_step, from, from_step, count, 4); break;
    case 8: copy_each(into, into_step, from, from_step, count, 8); break;
    default: copy_each(into, into_step, from, from_step, count, size);
    }
}

static wf_status read_c_order(const npy_selection *npy, npy_state *state, const wf_npy_field *field,
                              uint64_t begin, size_t entries, uint8_t *into, wf_error *err) {
    uint64_t at = npy->data_at + begin * npy->row_size;
    size_t size = field->value_size * (size_t)wf_shape_width(&field->shape);
    if (size == npy->row_size) return wf_input_file_read(npy->file, at, entries * size, into, err);
    if (state->rows_of != npy || state->rows_begin != begin || state->rows_end != begin + entries) {
        state->rows_of = NULL;
        WF_TRY(wf_buffer_reserve(&state->rows, entries * npy->row_size, 0, err));
        WF_TRY(wf_input_file_read(npy->file, at, entries * npy->row_size, state->rows.bytes, err));
        state->rows_of = npy;
        state->rows_begin = begin;
        state->rows_end = begin + entries;
    }
    copy_strided(into, size, state->rows.bytes + field->offset, npy->row_size, entries, size);
    return WF_OK;
}

// Where element `index` of an entry, counted in C order, comes in Fortran order.
static size_t transposed(size_t index, const int32_t *extents, int rank) {
    size_t position = 0;
    for (int i = rank - 1; i >= 0; i--) {
        position = position * (size_t)extents[i] + index % (size_t)extents[i];
        index /= (size_t)extents[i];
    }
    return position;
}

// In Fortran order each element of the entries lies in a run of its own.
static wf_status read_fortran_order(const npy_selection *npy, npy_state *state,
                                    const wf_npy_field *field, uint64_t begin, size_t entries,
                                    uint8_t *into, wf_error *err) {
    size_t size = field->value_size << field->is_complex;
    state->rows_of = NULL;
    WF_TRY(wf_buffer_reserve(&state->rows, entries * size, 0, err));
    for (size_t i = 0; i < npy->row_size / size; i++) {
        size_t run = transposed(i, field->shape.extents, field->shape.rank - field->is_complex);
        WF_TRY(wf_input_file_read(npy->file, npy->data_at + (run * npy->entries + begin) * size,
                                  entries * size, state->rows.bytes, err));
        copy_strided(into + i * size, npy->row_size, state->rows.bytes, size, entries, size);
    }
    return WF_OK;
}

static float widen_half(uint16_t half) {
    uint32_t sign = (uint32_t)(half >> 15) << 31, rest = half & 0x7fff;
    uint32_t bits = rest < 0x0400   ? wf_bits_of_float((float)rest * 0x1p-24F) // subnormal
                    : rest < 0x7c00 ? (rest << 13) + ((127 - 15) << 23)
                                    : rest << 13 | 0x7f800000;
    return wf_float_of_bits(sign | bits);
}

static wf_status read_values(const void *selection, void *opaque_state, int slot, uint64_t begin,
                             uint64_t end, wf_stored_values *out, wf_error *err) {
    const npy_selection *npy = selection;
    npy_state *state = opaque_state;
    const wf_npy_field *field = &npy->fields[slot];
    size_t entries = end - begin, count = entries * (size_t)wf_shape_width(&field->shape);
    size_t size = wf_type_size(field->shape.type);
    bool is_half = size != field->value_size;
    WF_TRY(wf_buffer_reserve(&state->values[slot], count * size, 0, err));
    if (is_half) WF_TRY(wf_buffer_reserve(&state->halves, count * field->value_size, 0, err));
    uint8_t *values = state->values[slot].bytes, *raw = is_half ? state->halves.bytes : values;

    WF_TRY((npy->fortran_order ? read_fortran_order : read_c_order)(npy, state, field, begin,
                                                                    entries, raw, err));
    if (field->big_endian) wf_swap_bytes(raw, raw, count, field->value_size);
    if (is_half)
        for (size_t i = 0; i < count; i++) ((float *)values)[i] = widen_half(((uint16_t *)raw)[i]);
    *out = (wf_stored_values){values, .count = count};
    return WF_OK;
}

const wf_format wf_npy_format = {
    .name = "npy",
    .recognises = recognises,
    .open = open_file,
    .catalog = read_catalog,
    .select = select_columns,
    .cut = cut,
    .new_state = new_state,
    .forget = forget,
    .free_state = free_state,
    .read = read_values,
};
