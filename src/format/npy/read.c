// read.c: values in any order and byte order, from the file or from where they were unpacked.
#include "format/npy/read.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "data/buffer.h"
#include "data/convert.h"

enum { MOST_CHUNK_BYTES = 64 << 20 };

// A selected array. One in an archive is verified, and unpacked, by the first thread that needs it.
typedef struct view {
    wf_input_file from; // borrowed: the file, or the spool
    uint64_t data_at, entries, row_size;
    bool fortran_order;
    wf_zip_member member;
    uint64_t spool_at;
    pthread_mutex_t lock;
    atomic_bool ready;
    const void *identity; // while selecting
} view;

typedef struct npy_slot {
    view *values, *offsets;
    wf_npy_field field, offsets_field;
} npy_slot;

typedef struct npy_selection {
    const wf_input_file *file;
    wf_input_file spool;
    uint64_t spool_size;
    view *views;
    int view_count;
    double entry_bytes; // on average, in the widest slot
    npy_slot *slots;
} npy_selection;

static view *view_of(npy_selection *s, const wf_npy_array *array, wf_arena *arena) {
    for (view *v = s->views; v < s->views + s->view_count; v++)
        if (v->identity == array->header.fields) return v;
    const wf_npy_header *header = &array->header;
    const wf_zip_member *member = &array->member;
    view *v = &s->views[s->view_count++];
    *v = (view){*s->file,
                header->data_at + (member->packing ? s->spool_size : member->at),
                header->entries,
                header->row_size,
                header->fortran_order,
                *member,
                s->spool_size,
                PTHREAD_MUTEX_INITIALIZER,
                .ready = !member->name,
                .identity = header->fields};
    if (member->name) v->member.name = wf_arena_copy(arena, member->name, strlen(member->name));
    if (member->packing) s->spool_size += member->size;
    return v;
}

wf_status wf_npy_select(const wf_catalog *catalog, const int *columns, int slots, wf_arena *arena,
                        const void **out, wf_error *err) {
    const wf_npy_file *npy = catalog->detail;
    npy_selection *s = WF_NEW(arena, npy_selection, 1);
    *s = (npy_selection){npy->file, .spool.descriptor = -1,
                         .views = WF_NEW(arena, view, 2 * (size_t)slots),
                         .slots = WF_NEW(arena, npy_slot, (size_t)slots)};
    for (int i = 0; i < slots; i++) {
        if (columns[i] < 0) continue;
        const wf_npy_place *place = &npy->places[columns[i]];
        npy_slot *slot = &s->slots[i];
        slot->values = view_of(s, place->array, arena);
        slot->field = place->array->header.fields[place->field];
        double bytes = (double)slot->values->row_size;
        if (place->offsets) {
            slot->offsets = view_of(s, place->offsets, arena);
            slot->offsets_field = place->offsets->header.fields[0];
            bytes *= (double)slot->values->entries / (double)slot->offsets->entries;
        }
        if (bytes > s->entry_bytes) s->entry_bytes = bytes;
    }
    if (s->spool_size) WF_TRY(wf_spool_open(&s->spool, err));
    s->spool.size = s->spool_size;
    for (view *v = s->views; v < s->views + s->view_count; v++)
        if (v->member.packing) v->from = s->spool;
    *out = s;
    return WF_OK;
}

void wf_npy_release(const void *selection) {
    wf_input_file_close(&((npy_selection *)selection)->spool);
}

uint64_t wf_npy_cut(const void *selection, uint64_t begin, uint64_t target) {
    double bytes = ((const npy_selection *)selection)->entry_bytes;
    if ((double)(target - begin) * bytes <= MOST_CHUNK_BYTES) return target;
    return begin + (bytes < MOST_CHUNK_BYTES ? (uint64_t)(MOST_CHUNK_BYTES / bytes) : 1);
}

wf_status wf_npy_locate(const void *selection, int slot, uint64_t begin, uint64_t end,
                        wf_extents *extents, wf_error *err) {
    const npy_selection *s = selection;
    const view *npy = s->slots[slot].values;
    const wf_npy_field *field = &s->slots[slot].field;
    uint64_t size = npy->fortran_order ? field->value_size << field->is_complex : npy->row_size;
    for (uint64_t run = 0; run * size < npy->row_size; run++) {
        wf_extent extent = {s->file, npy->data_at + (run * npy->entries + begin) * size,
                            (end - begin) * size, .kind = WF_EXTENT_BYTES, .slot = slot};
        WF_TRY(wf_extents_add(extents, extent, err));
    }
    return WF_OK;
}

// Threads first take the arrays that no other is at, and then wait for the rest.
static wf_status unpack_views(const npy_selection *s, wf_error *err) {
    for (int wait = 0; wait < 2; wait++) {
        for (view *v = s->views; v < s->views + s->view_count; v++) {
            if (v->ready || (wait ? pthread_mutex_lock : pthread_mutex_trylock)(&v->lock)) continue;
            wf_status status =
                v->ready ? WF_OK : wf_zip_unpack(s->file, &v->member, &s->spool, v->spool_at, err);
            v->ready = !status;
            pthread_mutex_unlock(&v->lock);
            if (status) wf_error_prefix(err, "array '%s': ", v->member.name);
            WF_TRY(status);
        }
    }
    return WF_OK;
}

// The spare buffers. The fields of a record share one read of its rows.
enum { ROWS, HALVES, WIDE_OFFSETS };

static wf_status read_c_order(const view *npy, wf_plain_state *state, const wf_npy_field *field,
                              uint64_t begin, size_t entries, uint8_t *into, wf_error *err) {
    uint64_t at = npy->data_at + begin * npy->row_size;
    size_t size = field->value_size * (size_t)wf_shape_width(&field->shape);
    if (size == npy->row_size) return wf_input_file_read(&npy->from, at, entries * size, into, err);
    if (state->kept != npy || state->begin != begin || state->end != begin + entries) {
        state->kept = NULL;
        WF_TRY(wf_buffer_reserve(&state->spare[ROWS], entries * npy->row_size, 0, err));
        WF_TRY(wf_input_file_read(&npy->from, at, entries * npy->row_size, state->spare[ROWS].bytes,
                                  err));
        state->kept = npy;
        state->begin = begin;
        state->end = begin + entries;
    }
    wf_copy_strided(into, (int64_t)size, state->spare[ROWS].bytes + field->offset,
                    (int64_t)npy->row_size, entries, size);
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
static wf_status read_fortran_order(const view *npy, wf_plain_state *state,
                                    const wf_npy_field *field, uint64_t begin, size_t entries,
                                    uint8_t *into, wf_error *err) {
    size_t size = field->value_size << field->is_complex;
    state->kept = NULL;
    WF_TRY(wf_buffer_reserve(&state->spare[ROWS], entries * size, 0, err));
    for (size_t i = 0; i < npy->row_size / size; i++) {
        size_t run = transposed(i, field->shape.extents, field->shape.rank - field->is_complex);
        WF_TRY(wf_input_file_read(&npy->from, npy->data_at + (run * npy->entries + begin) * size,
                                  entries * size, state->spare[ROWS].bytes, err));
        wf_copy_strided(into + i * size, (int64_t)npy->row_size, state->spare[ROWS].bytes,
                        (int64_t)size, entries, size);
    }
    return WF_OK;
}

static wf_status read_field(const view *npy, wf_plain_state *state, const wf_npy_field *field,
                            uint64_t begin, size_t entries, wf_buffer *into, wf_error *err) {
    size_t count = entries * (size_t)wf_shape_width(&field->shape);
    size_t size = wf_type_size(field->shape.type);
    bool is_half = size != field->value_size;
    WF_TRY(wf_buffer_reserve(into, count * size, 0, err));
    if (!count) return WF_OK;
    if (is_half)
        WF_TRY(wf_buffer_reserve(&state->spare[HALVES], count * field->value_size, 0, err));
    uint8_t *raw = is_half ? state->spare[HALVES].bytes : into->bytes;
    WF_TRY((npy->fortran_order ? read_fortran_order : read_c_order)(npy, state, field, begin,
                                                                    entries, raw, err));
    if (field->big_endian) wf_swap_bytes(raw, raw, count, field->value_size);
    if (is_half) wf_widen_halves((float *)into->bytes, raw, count);
    return WF_OK;
}

// Reads the offsets of some lists, and turns *begin and *end from entries into their items.
static wf_status read_offsets(const npy_slot *slot, wf_plain_state *state, uint64_t *begin,
                              uint64_t *end, wf_buffer *into, wf_error *err) {
    size_t count = *end - *begin + 1;
    WF_TRY(read_field(slot->offsets, state, &slot->offsets_field, *begin, count, into, err));
    WF_TRY(wf_buffer_reserve(&state->spare[WIDE_OFFSETS], count * sizeof(uint64_t), 0, err));
    uint64_t *wide = (uint64_t *)state->spare[WIDE_OFFSETS].bytes;
    size_t good = wf_convert(WF_U64, wide, slot->offsets_field.shape.type, into->bytes, count);
    WF_TRY(wf_buffer_reserve(into, count * sizeof(int32_t), 0, err));
    uint64_t most = (uint64_t)(WF_MAX_CHUNK / wf_shape_width(&slot->field.shape));
    for (size_t i = 0; i < count; i++) {
        if (i == good || wide[i] > slot->values->entries || (i && wide[i] < wide[i - 1]) ||
            wide[i] - wide[0] > most)
            return wf_fail(err, WF_EDATA,
                           "array '%s': offset %" PRIu64 " falls, or lies beyond the %" PRIu64
                           " items of '%s', or makes lists of more than 2^30 values",
                           slot->offsets->member.name, *begin + i, slot->values->entries,
                           slot->values->member.name);
        ((int32_t *)into->bytes)[i] = (int32_t)(wide[i] - wide[0]);
    }
    *begin = wide[0];
    *end = wide[count - 1];
    return WF_OK;
}

wf_status wf_npy_read(const void *selection, void *opaque_state, int index, uint64_t begin,
                      uint64_t end, wf_stored_values *out, wf_error *err) {
    const npy_slot *slot = &((const npy_selection *)selection)->slots[index];
    wf_plain_state *state = opaque_state;
    wf_buffer *values = &state->slots[index].values, *offsets = &state->slots[index].offsets;
    if (!slot->values->ready || (slot->offsets && !slot->offsets->ready))
        WF_TRY(unpack_views(selection, err));
    if (slot->offsets) WF_TRY(read_offsets(slot, state, &begin, &end, offsets, err));
    WF_TRY(read_field(slot->values, state, &slot->field, begin, end - begin, values, err));
    *out = (wf_stored_values){values->bytes,
                              (end - begin) * (size_t)wf_shape_width(&slot->field.shape),
                              .offsets = slot->offsets ? (const int32_t *)offsets->bytes : NULL};
    return WF_OK;
}
