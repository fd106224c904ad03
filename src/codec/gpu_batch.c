// gpu_batch.c: lays a batch out in its buffer, sends the device the list of its work, and starts
// it.
#include "codec/gpu_batch.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/small.h"

enum {
    ALIGNMENT = 32,
    PIECE_BYTES = 1 << 20, // of pinned memory, which then stays in a core's cache
    LARGEST_STREAM = (1 << 24) - 1,
    LARGEST_LZMA = 2 << 20, // a team takes half a second over that, and all the batch waits for it
    LONGEST_PIECE = 4096,   // of those that can be cut anywhere
};

// The start of the device's list. Each column's longest list follows it.
typedef struct counters {
    unsigned taken[WF_DECODER_PIECES];
    unsigned failed[1 + WF_PIECE_STAGES]; // streams, and then each stage's pieces
} counters;

wf_status wf_gpu_batch_open(wf_gpu_decoders *decoders, uint64_t capacity, wf_gpu_batch *out,
                            wf_error *err) {
    wf_gpu *gpu = wf_gpu_of_decoders(decoders);
    *out = (wf_gpu_batch){decoders,
                          gpu,
                          {.gpu = gpu, .piece_bytes = PIECE_BYTES},
                          .done = {.sleeps = true},
                          .capacity = capacity};
    if (!gpu->driver->sleep) out->staging.piece_bytes = WF_STAGING_PIECE_BYTES; // waits are dear
    WF_TRY(gpu->driver->open_stream(gpu, &out->staging.stream, err));
    out->stream = out->staging.stream;
    return gpu->driver->allocate(gpu, capacity, &out->memory, err);
}

static void each_array(wf_gpu_batch *batch, void (*visit)(wf_text *)) {
    for (int i = 0; i < WF_DECODER_PIECES; i++) visit(&batch->streams[i]);
    for (int i = 0; i < WF_PIECE_STAGES; i++) visit(&batch->pieces[i]);
    visit(&batch->columns);
    visit(&batch->list);
}

void wf_gpu_batch_close(wf_gpu_batch *batch) {
    wf_gpu *gpu = batch->gpu;
    if (!gpu) return;
    wf_staging_release(&batch->staging);
    gpu->driver->remove(gpu, &batch->done);
    gpu->driver->release(gpu, batch->memory);
    each_array(batch, wf_text_release);
    *batch = (wf_gpu_batch){0};
}

static void empty(wf_text *array) { array->size = 0; }

void wf_gpu_batch_clear(wf_gpu_batch *batch) {
    each_array(batch, empty);
    batch->used = batch->packed_bytes = batch->unpacked_bytes = 0;
}

static wf_status allot(wf_gpu_batch *batch, uint64_t size, uint64_t alignment, uint32_t *at) {
    uint64_t start = (batch->used + WF_STREAM_SLACK + alignment - 1) / alignment * alignment;
    if (size > batch->capacity || start + size + WF_STREAM_SLACK > batch->capacity)
        return WF_EDECLINED;
    *at = (uint32_t)start;
    batch->used = start + size + WF_STREAM_SLACK;
    return WF_OK;
}

wf_status wf_gpu_batch_allot(wf_gpu_batch *batch, uint64_t size, uint32_t *at) {
    return allot(batch, size, ALIGNMENT, at);
}

wf_status wf_gpu_batch_add_stream(wf_gpu_batch *batch, wf_compressed in, uint32_t packed_at,
                                  uint32_t *at) {
    if (wf_larger(in.size, in.packed_size) >
        (in.codec == WF_CODEC_LZMA ? LARGEST_LZMA : LARGEST_STREAM))
        return WF_EDECLINED;
    WF_TRY(wf_gpu_batch_allot(batch, in.size, at));
    const wf_packed_stream stream = {packed_at, (unsigned)in.packed_size, *at, (unsigned)in.size,
                                     0};
    wf_text_append(&batch->streams[in.codec], &stream, sizeof stream);
    batch->packed_bytes += in.packed_size;
    batch->unpacked_bytes += in.size;
    return WF_OK;
}

void wf_gpu_batch_add_checksum(wf_gpu_batch *batch, uint32_t at, uint32_t size) {
    const wf_packed_stream stream = {.packed_at = at, .packed_size = size};
    wf_text_append(&batch->streams[WF_DECODER_XXH3], &stream, sizeof stream);
}

wf_number_type wf_number_type_of(wf_type type) {
    return (wf_number_type){type == WF_BOOL           ? WF_NUMBER_BOOL
                            : wf_type_is_float(type)  ? WF_NUMBER_FLOAT
                            : wf_type_is_signed(type) ? WF_NUMBER_SIGNED
                                                      : WF_NUMBER_UNSIGNED,
                            (unsigned short)wf_type_size(type)};
}

static unsigned column_count(const wf_gpu_batch *batch) {
    return (unsigned)(batch->columns.size / sizeof(wf_batch_column));
}

wf_status wf_gpu_batch_add_column(wf_gpu_batch *batch, wf_type type, int32_t width, bool is_list,
                                  unsigned *number, wf_error *err) {
    const wf_batch_column column = {{wf_number_type_of(type), .width = (unsigned)width},
                                    .is_list = is_list};
    *number = column_count(batch);
    wf_text_append(&batch->columns, &column, sizeof column);
    return wf_text_status(&batch->columns, err);
}

wf_batch_column *wf_gpu_batch_column(const wf_gpu_batch *batch, unsigned number) {
    return (wf_batch_column *)batch->columns.data + number;
}

void wf_gpu_batch_add_piece(wf_gpu_batch *batch, wf_piece piece) {
    if (piece.kind == WF_PIECE_VALUES && wf_gpu_batch_column(batch, piece.column)->is_list)
        piece.kind = WF_PIECE_LIST_VALUES;
    int stage = (piece.kind >= WF_PIECE_COUNTED) + (piece.kind >= WF_PIECE_LIST_VALUES);
    bool divisible = piece.kind <= WF_PIECE_EVEN_OFFSETS || piece.kind == WF_PIECE_LIST_VALUES ||
                     piece.kind == WF_PIECE_SURVEY;
    for (unsigned left = piece.count; left; left -= piece.count) {
        piece.count = divisible && left > LONGEST_PIECE ? LONGEST_PIECE : left;
        wf_text_append(&batch->pieces[stage], &piece, sizeof piece);
        piece.first += piece.count;
        piece.entry += piece.count;
        piece.item += piece.count * (piece.kind == WF_PIECE_EVEN_OFFSETS ? piece.length : 1);
    }
}

static wf_status place_column(wf_gpu_batch *batch, unsigned number) {
    wf_batch_column *column = wf_gpu_batch_column(batch, number);
    wf_filled_column *filled = &column->filled;
    if (column->values > WF_MAX_CHUNK || column->entries > WF_MAX_CHUNK) return WF_EDECLINED;
    WF_TRY(allot(batch, column->values * filled->type.size, WF_VIEW_ALIGNMENT, &filled->values_at));
    if (!column->is_list) return WF_OK;
    WF_TRY(allot(batch, (column->wanted + 1) * sizeof(int32_t), WF_VIEW_ALIGNMENT,
                 &filled->offsets_at));
    filled->end_item = (unsigned)(column->values / filled->width);
    wf_gpu_batch_add_piece(batch, (wf_piece){.kind = WF_PIECE_SURVEY,
                                             .column = number,
                                             .count = (unsigned)column->wanted,
                                             .entry = filled->lead});
    return wf_gpu_batch_allot(batch, (column->entries + 1) * sizeof(int32_t),
                              &filled->all_offsets_at);
}

// The longest start first, so that they do not end last.
static int longest_first(const void *a, const void *b) {
    unsigned x = ((const wf_packed_stream *)a)->packed_size,
             y = ((const wf_packed_stream *)b)->packed_size;
    return (x < y) - (x > y);
}

static size_t findings_size(const wf_gpu_batch *batch) {
    return sizeof(counters) + column_count(batch) * sizeof(unsigned);
}

// Returns where it starts.
static uint32_t append_array(wf_text *list, const wf_text *array) {
    static const char zeros[sizeof(double)];
    wf_text_append(list, zeros, -list->size % sizeof zeros);
    uint32_t at = (uint32_t)list->size;
    if (array->size) wf_text_append(list, array->data, array->size);
    list->failed |= array->failed;
    return at;
}

// It goes to the end of the buffer.
static wf_status send_list(wf_gpu_batch *batch, uint32_t pieces_at[WF_PIECE_STAGES],
                           wf_error *err) {
    wf_text *list = &batch->list;
    wf_text_append(list, &(counters){0}, sizeof(counters));
    for (unsigned i = 0; i < column_count(batch); i++)
        wf_text_append(list, &(unsigned){0}, sizeof(unsigned));
    for (unsigned i = 0; i < column_count(batch); i++)
        wf_text_append(list, &wf_gpu_batch_column(batch, i)->filled, sizeof(wf_filled_column));
    for (int i = 0; i < WF_DECODER_PIECES; i++) {
        wf_text *streams = &batch->streams[i];
        if (streams->size)
            qsort(streams->data, streams->size / sizeof(wf_packed_stream), sizeof(wf_packed_stream),
                  longest_first);
        batch->streams_at[i] = append_array(list, streams);
    }
    for (int i = 0; i < WF_PIECE_STAGES; i++) pieces_at[i] = append_array(list, &batch->pieces[i]);
    WF_TRY(wf_text_status(list, err));
    if (list->size + ALIGNMENT > batch->capacity - batch->used) return WF_EDECLINED;
    batch->list_at = (uint32_t)((batch->capacity - list->size) / ALIGNMENT * ALIGNMENT);
    return wf_staging_send(&batch->staging, list->data, list->size, batch->memory, batch->list_at,
                           err);
}

static wf_gpu_argument in_list(const wf_gpu_batch *batch, size_t at) {
    return wf_gpu_narrow_argument((int32_t)(batch->list_at + at));
}

static wf_gpu_argument failures(const wf_gpu_batch *batch, int stage) {
    return in_list(batch, offsetof(counters, failed) + (size_t)stage * sizeof(unsigned));
}

// Inflating takes its scratch from the columns, which are filled only later, and from what is free.
static wf_status start_decoder(wf_gpu_batch *batch, int which, uint64_t scratch_at, wf_error *err) {
    uint64_t count = batch->streams[which].size / sizeof(wf_packed_stream);
    if (!count) return WF_OK;
    const wf_gpu_kernel *kernel;
    WF_TRY(wf_gpu_decoder(batch->decoders, which, &kernel, err));
    uint64_t teams = wf_smaller(count, (uint64_t)batch->gpu->base.info.compute_units *
                                           (uint64_t)kernel->resident);
    if (which == WF_CODEC_ZLIB || which == WF_CODEC_DEFLATE)
        teams = wf_smaller(teams, (batch->list_at - scratch_at) / WF_DEFLATE_SCRATCH);
    if (!teams) return WF_EDECLINED;
    wf_gpu_argument arguments[] = {wf_gpu_buffer_argument(batch->memory),
                                   in_list(batch, batch->streams_at[which]),
                                   wf_gpu_narrow_argument((int32_t)count),
                                   in_list(batch, (size_t)which * sizeof(unsigned)),
                                   failures(batch, 0),
                                   wf_gpu_narrow_argument((int32_t)scratch_at)};
    return batch->gpu->driver->launch(batch->gpu, batch->stream, kernel, (int)teams, arguments,
                                      WF_COUNT_OF(arguments), err);
}

static wf_status start_pieces(wf_gpu_batch *batch, const uint32_t at[WF_PIECE_STAGES],
                              wf_error *err) {
    for (int stage = 0, earlier = 0; stage < WF_PIECE_STAGES; stage++) {
        int count = (int)(batch->pieces[stage].size / sizeof(wf_piece));
        if (!count) continue;
        const wf_gpu_kernel *kernel;
        WF_TRY(wf_gpu_decoder(batch->decoders, WF_DECODER_PIECES, &kernel, err));
        wf_gpu_argument arguments[] = {wf_gpu_buffer_argument(batch->memory),
                                       in_list(batch, at[stage]),
                                       in_list(batch, findings_size(batch)),
                                       in_list(batch, sizeof(counters)),
                                       failures(batch, earlier),
                                       failures(batch, stage + 1)};
        WF_TRY(batch->gpu->driver->launch(batch->gpu, batch->stream, kernel, count, arguments,
                                          WF_COUNT_OF(arguments), err));
        earlier = stage + 1;
    }
    return WF_OK;
}

wf_status wf_gpu_batch_prepare(wf_gpu_batch *batch, wf_error *err) {
    const wf_gpu_kernel *kernel;
    for (int i = 0; i < WF_DECODERS; i++)
        if (i == WF_DECODER_PIECES || batch->streams[i].size)
            WF_TRY(wf_gpu_decoder(batch->decoders, i, &kernel, err));
    return WF_OK;
}

wf_status wf_gpu_batch_launch(wf_gpu_batch *batch, wf_error *err) {
    uint32_t scratch_at, pieces_at[WF_PIECE_STAGES];
    WF_TRY(wf_gpu_batch_allot(batch, 0, &scratch_at));
    for (unsigned i = 0; i < column_count(batch); i++) WF_TRY(place_column(batch, i));
    WF_TRY(send_list(batch, pieces_at, err));
    for (int i = 0; i < WF_DECODER_PIECES; i++) WF_TRY(start_decoder(batch, i, scratch_at, err));
    WF_TRY(start_pieces(batch, pieces_at, err));
    return batch->gpu->driver->place(batch->gpu, batch->stream, &batch->done, err);
}

wf_status wf_gpu_batch_finish(wf_gpu_batch *batch, wf_error *err) {
    wf_gpu *gpu = batch->gpu;
    const counters *found = (const counters *)batch->list.data;
    const int32_t *longest = (const int32_t *)(found + 1);
    WF_TRY(wf_gpu_await(gpu, &batch->done, err));
    WF_TRY(gpu->driver->download(gpu, batch->stream, batch->memory, batch->list_at,
                                 findings_size(batch), batch->list.data, err));
    WF_TRY(gpu->driver->finish(gpu, batch->stream, err));
    for (unsigned i = 0; i < column_count(batch); i++)
        wf_gpu_batch_column(batch, i)->longest = longest[i];
    for (size_t i = 0; i < WF_COUNT_OF(found->failed); i++)
        if (found->failed[i]) return WF_EDECLINED;
    return WF_OK;
}
