// unpacker.c: locates each part's extents, reads them into pinned memory a megabyte at a time,
// and has their format list the device's work. Column i of the batch is input i.
#include "source/unpacker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/small.h"
#include "format/root/gpu_records.h"
#include "source/chain.h"

enum {
    WEIGHED_EVENTS = 1 << 19,
    LEAST_MARGIN = 1 << 13, // of events, around those whose extents are a guess
};

struct wf_unpacker {
    wf_gpu_batch batch;
    wf_text records; // an array, of the part in hand
    wf_extents counters;
    const wf_input *inputs;
    wf_chunk chunk;
    wf_column *columns;
    int column_count;
    unsigned zeros; // the batch's column that serves all unused inputs
    wf_gpu_buffer
        zeros_view; // they share it: NVIDIA's OpenCL fails to release views that start together
};

static bool is_unpackable(const wf_source *source, const wf_part *part) {
    bool reads = false;
    for (int i = 0; i < source->input_count; i++) {
        const wf_binding *binding = &part->bindings[i];
        if (source->inputs[i].unused) continue;
        if (binding->host_only) return false;
        if (binding->file ? binding->file->format != &wf_root_format
                          : wf_position_of(&source->inputs[i]))
            return false;
        reads |= binding->file != NULL;
    }
    return reads;
}

static size_t zeros_per_event(const wf_input *input) {
    return input->shape.open ? sizeof(int32_t) : wf_shape_bytes(input->shape);
}

static uint64_t end_of(const wf_source_part *part) { return part->first_event + part->entries; }

static const wf_source_part *part_of(const wf_source *source, uint64_t event) {
    return &source->links[wf_chain_find(source, event)].summary;
}

// Release *out in any case.
static wf_status locate(wf_source *source, uint64_t begin, uint64_t end, wf_located *out) {
    return wf_source_locate(source, begin, end, out, NULL) || !is_unpackable(source, out->part)
               ? WF_EDECLINED
               : WF_OK;
}

wf_status wf_source_weigh(wf_source *source, uint64_t event, wf_event_weight *out) {
    const wf_source_part *part = part_of(source, event);
    uint64_t end = wf_smaller(event + WEIGHED_EVENTS, end_of(part));
    uint64_t events = wf_smaller(WEIGHED_EVENTS, end - part->first_event);
    wf_located located;
    wf_status status = locate(source, end - events, end, &located);
    double unpacked = 0, columns = 0, zeros = 0;
    for (size_t i = 0; !status && i < located.extents.count; i++) {
        const wf_extent *extent = &located.extents.items[i];
        const wf_shape *shape = &source->inputs[extent->slot].shape;
        double bytes, values;
        wf_root_weigh(extent, &bytes, &values);
        if (!i || extent->at != extent[-1].at || extent->file != extent[-1].file) unpacked += bytes;
        columns += values * (double)wf_type_size(shape->type);
    }
    *out = (wf_event_weight){(double)located.size / (double)events, unpacked / (double)events, 0};
    out->room = out->packed + out->unpacked + columns / (double)events;
    for (int i = 0; !status && i < source->input_count; i++) {
        const wf_input *input = &source->inputs[i];
        const wf_binding *binding = &located.part->bindings[i];
        if (input->unused) zeros = fmax(zeros, (double)zeros_per_event(input));
        if (input->unused) continue;
        if (input->shape.open) out->room += 2 * sizeof(int32_t);
        if (!binding->file)
            out->room += (double)wf_shape_bytes(input->shape) * (1 + input->fallback_length);
    }
    out->room += zeros;
    wf_located_release(source, &located);
    return status;
}

// ---- Fetching

static size_t record_count(const wf_unpacker *u) { return u->records.size / sizeof(wf_gpu_record); }

static bool are_twins(const wf_extent *a, const wf_extent *b) {
    return a->file == b->file && a->at == b->at && a->size == b->size;
}

// Sends extents that fit a piece of pinned memory, and lists their records.
static wf_status send_slice(wf_unpacker *u, wf_extents slice, size_t size, wf_error *err) {
    uint8_t *pinned;
    uint32_t at;
    WF_TRY(wf_gpu_batch_allot(&u->batch, size, &at));
    WF_TRY(wf_staging_borrow(&u->batch.staging, size, &pinned, err));
    if (wf_extents_fetch(&slice, pinned, NULL)) return WF_EDECLINED;
    wf_gpu_record record, last;
    for (const wf_extent *extent = slice.items; extent < slice.items + slice.count;
         extent++, last = record) {
        bool again = extent > slice.items && are_twins(extent, extent - 1);
        WF_TRY(wf_root_list_record(&u->batch, extent, at + (uint32_t)(extent->bytes - pinned),
                                   again ? &last : NULL, &record));
        wf_text_append(&u->records, &record, sizeof record);
    }
    return wf_staging_pass(&u->batch.staging, size, u->batch.memory, at, err);
}

static int by_column_and_place(const void *a, const void *b) {
    const wf_extent *x = a, *y = b;
    if (x->slot != y->slot) return x->slot - y->slot;
    if (x->kind != y->kind) return (int)x->kind - (int)y->kind;
    return (x->place > y->place) - (x->place < y->place);
}

static wf_status send_extents(wf_unpacker *u, const wf_extents *all, wf_error *err) {
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        uint64_t size = 0;
        for (; end < all->count; end++) {
            if (end > first && are_twins(&all->items[end], &all->items[end - 1])) continue;
            if (size && size + all->items[end].size > u->batch.staging.piece_bytes) break;
            size += all->items[end].size;
        }
        if (size > WF_LARGEST_RECORD) return WF_EDECLINED;
        WF_TRY(send_slice(u, (wf_extents){.items = all->items + first, .count = end - first}, size,
                          err));
    }
    WF_TRY(wf_text_status(&u->records, err));
    if (all->count)
        qsort(u->records.data, record_count(u), sizeof(wf_gpu_record), by_column_and_place);
    return WF_OK;
}

// A slot's records, from number *next on.
static wf_gpu_records records_of(const wf_unpacker *u, int slot, size_t *next) {
    const wf_gpu_record *all = (const wf_gpu_record *)u->records.data;
    size_t first = *next;
    while (*next < record_count(u) && all[*next].extent.slot == slot) ++*next;
    return (wf_gpu_records){all + first, *next - first};
}

// Only baskets' headers tell whether they need their counter, whose slot then follows the inputs'.
static wf_status send_counters(wf_unpacker *u, wf_error *err) {
    size_t next = u->counters.count = 0;
    for (int i = 0; i < u->column_count; i++)
        WF_TRY(wf_root_locate_counter(records_of(u, i, &next), u->column_count + i, &u->counters,
                                      err));
    wf_extents_arrange(&u->counters);
    return send_extents(u, &u->counters, err);
}

// ---- Columns

// Gives a list's next entries `length` items each. Their values start at `first_value`.
static void list_even_offsets(wf_gpu_batch *batch, unsigned number, uint64_t first_value,
                              uint64_t entries, int32_t length) {
    wf_batch_column *column = wf_gpu_batch_column(batch, number);
    uint64_t item = first_value / column->filled.width;
    wf_gpu_batch_add_piece(batch, (wf_piece){.kind = WF_PIECE_EVEN_OFFSETS,
                                             .is_list = true,
                                             .column = number,
                                             .count = (unsigned)entries,
                                             .entry = (unsigned)column->entries,
                                             .item = (unsigned)item,
                                             .length = (unsigned)length});
    column->entries += entries;
}

static wf_status list_fallback(wf_gpu_batch *batch, unsigned number, const wf_input *input,
                               uint64_t events, wf_error *err) {
    const wf_shape *shape = &input->shape;
    wf_batch_column *column = wf_gpu_batch_column(batch, number);
    uint64_t length =
        (uint64_t)wf_shape_width(shape) * (uint64_t)(shape->open ? input->fallback_length : 1);
    size_t size = wf_type_size(shape->type);
    wf_piece piece = {{input->fallback ? WF_ENCODING_LITTLE_ENDIAN : WF_ENCODING_ZEROS,
                       (unsigned short)(8 * size), column->filled.type, 0, 0},
                      WF_PIECE_VALUES,
                      .column = number,
                      .count = (unsigned)(events * length),
                      .item = (unsigned)column->values,
                      .length = (unsigned)length};
    if (events * length > WF_MAX_CHUNK) return WF_EDECLINED;
    WF_TRY(wf_gpu_batch_allot(batch, length * size, &piece.at));
    if (input->fallback)
        WF_TRY(wf_staging_send(&batch->staging, input->fallback, length * size, batch->memory,
                               piece.at, err));
    if (shape->open)
        list_even_offsets(batch, number, column->values, events, input->fallback_length);
    wf_gpu_batch_add_piece(batch, piece);
    column->values += piece.count;
    return WF_OK;
}

static wf_status list_stored(wf_gpu_batch *batch, unsigned number, const wf_shape *stored,
                             wf_gpu_records records, wf_gpu_records counter, uint64_t entry,
                             wf_error *err) {
    const wf_batch_column before = *wf_gpu_batch_column(batch, number);
    uint64_t first_entry;
    if (!records.count) return WF_EDECLINED;
    WF_TRY(records.items->extent.kind == WF_EXTENT_BASKET
               ? wf_root_list_baskets(batch, number, records, counter, &first_entry, err)
               : wf_root_list_pages(batch, number, records, &first_entry, err));
    wf_batch_column *column = wf_gpu_batch_column(batch, number);
    if (column->values > WF_MAX_CHUNK) return WF_EDECLINED;
    column->filled.lead += (unsigned)(entry - first_entry); // only the first part has any
    if (column->is_list && !stored->open) {                 // a fixed array serves as a list
        column->entries = before.entries;
        list_even_offsets(batch, number, before.values,
                          (column->values - before.values) / (uint64_t)wf_shape_width(stored),
                          stored->extents[0]);
    }
    return WF_OK;
}

static wf_status list_columns(wf_unpacker *u, const wf_part *part, uint64_t entry, uint64_t events,
                              wf_error *err) {
    size_t next = 0, next_counter = record_count(u) - u->counters.count;
    for (int i = 0; i < u->column_count; i++) {
        const wf_binding *binding = &part->bindings[i];
        wf_gpu_records records = records_of(u, i, &next),
                       counter = records_of(u, u->column_count + i, &next_counter);
        if (u->inputs[i].unused) continue;
        WF_TRY(binding->file ? list_stored(&u->batch, (unsigned)i, &binding->stored, records,
                                           counter, entry, err)
                             : list_fallback(&u->batch, (unsigned)i, &u->inputs[i], events, err));
        wf_gpu_batch_column(&u->batch, (unsigned)i)->wanted += events;
    }
    return WF_OK;
}

static wf_status list_zeros(wf_unpacker *u, wf_error *err) {
    uint64_t size = 0;
    for (int i = 0; i < u->column_count; i++)
        if (u->inputs[i].unused) size = wf_larger(size, zeros_per_event(&u->inputs[i]));
    WF_TRY(wf_gpu_batch_add_column(&u->batch, WF_U64, 1, false, &u->zeros, err));
    uint64_t words = size * ((uint64_t)u->chunk.events + 1) / sizeof(uint64_t) + 1;
    if (words > WF_MAX_CHUNK) return WF_EDECLINED;
    wf_gpu_batch_column(&u->batch, u->zeros)->values = words;
    wf_gpu_batch_add_piece(&u->batch,
                           (wf_piece){{WF_ENCODING_ZEROS, .type = wf_number_type_of(WF_U64)},
                                      .column = u->zeros,
                                      .count = (unsigned)words});
    return WF_OK;
}

// ---- Batches

static wf_status add_part(wf_unpacker *u, wf_source *source, uint64_t begin, uint64_t end,
                          wf_error *err) {
    const wf_source_part *part = part_of(source, begin);
    wf_located located;
    wf_status status = locate(source, begin, end, &located);
    if (!status && located.extents.guessed) {
        uint64_t margin = wf_larger(LEAST_MARGIN, (end - begin) / 64);
        wf_located_release(source, &located);
        status = locate(source, begin - wf_smaller(margin, begin - part->first_event),
                        wf_smaller(end + margin, end_of(part)), &located);
    }
    u->records.size = 0;
    if (!status) status = send_extents(u, &located.extents, err);
    if (!status) status = send_counters(u, err);
    if (!status && wf_part_check_unchanged(located.part, WF_OK, NULL)) status = WF_EDECLINED;
    if (!status)
        status = list_columns(u, located.part, begin - part->first_event, end - begin, err);
    wf_located_release(source, &located);
    return status;
}

static void release_views(wf_unpacker *u) {
    wf_gpu *gpu = u->batch.gpu;
    gpu->driver->release_view(gpu, u->zeros_view);
    for (int i = 0; i < u->column_count; i++) {
        if (u->columns[i].values == u->zeros_view) continue;
        gpu->driver->release_view(gpu, (wf_gpu_buffer)u->columns[i].values);
        gpu->driver->release_view(gpu, (wf_gpu_buffer)u->columns[i].offsets);
    }
    free(u->columns);
    u->columns = NULL;
    u->zeros_view = NULL;
    u->column_count = 0;
}

// A later file may have heavier events, and the columns are still to come.
static bool can_join(const wf_unpacker *u, wf_source *source, uint64_t event, const bool *present) {
    int link = wf_chain_find(source, event);
    const wf_part *part;
    if (u->batch.used > u->batch.capacity / 2 ||
        memcmp(source->links[link].summary.present, present, (size_t)u->column_count) != 0 ||
        wf_chain_acquire(source, link, &part, NULL))
        return false;
    bool can = is_unpackable(source, part);
    wf_chain_release(source, link);
    return can;
}

static wf_status list_events(wf_unpacker *u, wf_source *source, uint64_t begin, uint64_t *end,
                             wf_error *err) {
    release_views(u);
    wf_gpu_batch_clear(&u->batch);
    u->inputs = source->inputs;
    if (!(u->columns = calloc((size_t)source->input_count, sizeof *u->columns)))
        return wf_out_of_memory(err);
    u->column_count = source->input_count;
    const bool *present = part_of(source, begin)->present;
    for (int i = 0; i < u->column_count; i++) {
        const wf_shape *shape = &u->inputs[i].shape;
        unsigned number;
        WF_TRY(wf_gpu_batch_add_column(&u->batch, shape->type, wf_shape_width(shape), shape->open,
                                       &number, err));
        u->columns[i].present = present[i];
    }
    *end = wf_smaller(*end, begin + WF_MAX_CHUNK);
    for (uint64_t at = begin; at < *end; at = end_of(part_of(source, at))) {
        const wf_source_part *part = part_of(source, at);
        if (at > begin && !can_join(u, source, at, present))
            *end = at;
        else
            WF_TRY(add_part(u, source, at, wf_smaller(end_of(part), *end), err));
    }
    u->chunk = (wf_chunk){begin, (int32_t)(*end - begin), u->columns};
    return list_zeros(u, err);
}

static wf_status view_columns(wf_unpacker *u, wf_error *err) {
    wf_gpu_batch *batch = &u->batch;
    wf_gpu *gpu = batch->gpu;
    for (int i = 0; i < u->column_count; i++) {
        const wf_batch_column *made =
            wf_gpu_batch_column(batch, u->inputs[i].unused ? u->zeros : (unsigned)i);
        wf_column *column = &u->columns[i];
        column->space = wf_device_space(&gpu->base);
        column->longest = made->longest;
        column->from_zero = true;
        size_t size = made->values * made->filled.type.size + WF_STREAM_SLACK;
        bool unused = u->inputs[i].unused;
        wf_gpu_buffer *values = unused ? &u->zeros_view : (wf_gpu_buffer *)&column->values;
        if (!*values)
            WF_TRY(
                gpu->driver->view(gpu, batch->memory, made->filled.values_at, size, values, err));
        if (unused) column->values = u->zeros_view;
        if (u->inputs[i].shape.open && unused)
            column->offsets = u->zeros_view;
        else if (u->inputs[i].shape.open)
            WF_TRY(gpu->driver->view(gpu, batch->memory, made->filled.offsets_at,
                                     ((size_t)u->chunk.events + 1) * sizeof(int32_t),
                                     (wf_gpu_buffer *)&column->offsets, err));
    }
    return WF_OK;
}

static wf_status leave(wf_gpu *gpu, wf_status status) {
    wf_gpu_leave(gpu);
    return status;
}

wf_status wf_unpacker_open(wf_gpu_decoders *decoders, uint64_t capacity, wf_unpacker **out,
                           wf_error *err) {
    wf_gpu *gpu = wf_gpu_of_decoders(decoders);
    WF_TRY(wf_gpu_enter(gpu, err));
    wf_unpacker *u = calloc(1, sizeof *u);
    wf_status status = leave(gpu, u ? wf_gpu_batch_open(decoders, capacity, &u->batch, err)
                                    : wf_out_of_memory(err));
    if (status)
        wf_unpacker_close(u);
    else
        *out = u;
    return status;
}

void wf_unpacker_close(wf_unpacker *u) {
    if (!u) return;
    wf_gpu *gpu = u->batch.gpu;
    if (wf_gpu_enter(gpu, NULL) == WF_OK) {
        release_views(u);
        wf_gpu_batch_close(&u->batch);
        wf_gpu_leave(gpu);
    }
    wf_text_release(&u->records);
    wf_buffer_release(&u->counters.buffer);
    free(u);
}

wf_status wf_unpacker_prepare(wf_unpacker *u, wf_source *source, uint64_t event, wf_error *err) {
    WF_TRY(wf_gpu_enter(u->batch.gpu, err));
    wf_status status = list_events(u, source, event, &(uint64_t){event + 1}, err);
    return leave(u->batch.gpu, status ? status : wf_gpu_batch_prepare(&u->batch, err));
}

wf_status wf_unpacker_start(wf_unpacker *u, wf_source *source, uint64_t begin, uint64_t *end,
                            wf_error *err) {
    WF_TRY(wf_gpu_enter(u->batch.gpu, err));
    wf_status status = list_events(u, source, begin, end, err);
    return leave(u->batch.gpu, status ? status : wf_gpu_batch_launch(&u->batch, err));
}

wf_status wf_unpacker_finish(wf_unpacker *u, wf_chunk *out, wf_error *err) {
    WF_TRY(wf_gpu_enter(u->batch.gpu, err));
    wf_status status = wf_gpu_batch_finish(&u->batch, err);
    *out = u->chunk;
    return leave(u->batch.gpu, status ? status : view_columns(u, err));
}

static wf_status keep_array(wf_unpacker *u, const void *view, size_t size, wf_buffer *to,
                            wf_error *err) {
    wf_gpu *gpu = u->batch.gpu;
    to->space = wf_device_space(&gpu->base);
    WF_TRY(wf_buffer_reserve(to, size, 0, err));
    return size ? gpu->driver->copy(gpu, u->batch.stream, (wf_gpu_buffer)view, 0, size, to->bytes,
                                    err)
                : WF_OK;
}

static wf_status keep_columns(wf_unpacker *u, wf_kept *out, wf_error *err) {
    size_t events = (size_t)(out->chunk.events = u->chunk.events);
    for (int i = 0; i < u->column_count; i++) {
        const wf_shape *shape = &u->inputs[i].shape;
        const wf_batch_column *made = wf_gpu_batch_column(&u->batch, (unsigned)i);
        wf_column *column = &out->columns[i];
        wf_buffer *buffers = &out->buffers[2 * i];
        *column = u->columns[i];
        size_t size = shape->open ? made->values * wf_type_size(shape->type)
                                  : events * wf_shape_bytes(*shape);
        WF_TRY(keep_array(u, column->values, size, &buffers[0], err));
        if (shape->open)
            WF_TRY(
                keep_array(u, column->offsets, (events + 1) * sizeof(int32_t), &buffers[1], err));
        column->values = buffers[0].bytes;
        column->offsets = (const int32_t *)buffers[1].bytes;
    }
    return WF_OK;
}

wf_status wf_unpacker_keep(wf_unpacker *u, wf_kept *out, wf_error *err) {
    wf_gpu *gpu = u->batch.gpu;
    WF_TRY(wf_kept_start(out, u->inputs, u->column_count, u->chunk.first_event, err));
    WF_TRY(wf_gpu_enter(gpu, err));
    wf_status status = keep_columns(u, out, err);
    wf_status finished = gpu->driver->finish(gpu, u->batch.stream, status ? NULL : err);
    return leave(gpu, status ? status : finished);
}
