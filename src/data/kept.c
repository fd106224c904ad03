// kept.c: joins chunks, and carries them between the host and a device.
#include "data/kept.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

wf_status wf_kept_start(wf_kept *kept, const wf_input *inputs, int count, uint64_t first_event,
                        wf_error *err) {
    *kept = (wf_kept){inputs, count, .columns = calloc((size_t)count + 1, sizeof(wf_column)),
                      .buffers = calloc(2 * (size_t)count + 1, sizeof(wf_buffer))};
    kept->chunk = (wf_chunk){first_event, 0, kept->columns};
    return kept->columns && kept->buffers ? WF_OK : wf_out_of_memory(err);
}

void wf_kept_release(wf_kept *kept) {
    for (int i = 0; kept->buffers && i < 2 * kept->input_count; i++)
        wf_buffer_release(&kept->buffers[i]);
    free(kept->buffers);
    free(kept->columns);
    *kept = (wf_kept){0};
}

static wf_status append_offsets(wf_buffer *buffer, int32_t held, const wf_column *more,
                                int32_t events, wf_error *err) {
    size_t kept = held ? ((size_t)held + 1) * sizeof(int32_t) : 0;
    WF_TRY(wf_buffer_reserve(buffer, ((size_t)held + (size_t)events + 1) * sizeof(int32_t), kept,
                             err));
    int32_t *offsets = (int32_t *)buffer->bytes + held, start = held ? *offsets : 0;
    for (int32_t i = 0; i <= events; i++)
        offsets[i] = start + (more->offsets[i] - more->offsets[0]);
    return WF_OK;
}

// A column of single values grows only once.
static wf_status append_column(wf_kept *whole, int input, const wf_chunk *chunk, size_t foreseen,
                               wf_error *err) {
    const wf_shape *shape = &whole->inputs[input].shape;
    const wf_column *more = &chunk->columns[input];
    wf_column *column = &whole->columns[input];
    wf_buffer *values = &whole->buffers[2 * input], *offsets = values + 1;
    int32_t held = whole->chunk.events;
    if (!held) *column = *more;
    if (more->space) return WF_OK;

    size_t item = wf_shape_bytes(*shape), kept = (size_t)held, first = 0,
           added = (size_t)chunk->events;
    if (shape->open) {
        WF_TRY(append_offsets(offsets, held, more, chunk->events, err));
        column->offsets = (const int32_t *)offsets->bytes;
        if (more->longest > column->longest) column->longest = more->longest;
        kept = (size_t)column->offsets[held];
        first = (size_t)more->offsets[0];
        added = (size_t)more->offsets[chunk->events] - first;
        whole->bytes += (size_t)chunk->events * sizeof(int32_t);
    }
    size_t room = shape->open || kept + added > foreseen ? kept + added : foreseen;
    WF_TRY(wf_buffer_reserve(values, room * item, kept * item, err));
    if (added)
        memcpy(values->bytes + kept * item, (const char *)more->values + first * item,
               added * item);
    column->values = values->bytes;
    whole->bytes += added * item;
    return WF_OK;
}

wf_status wf_kept_append(wf_kept *kept, const wf_chunk *chunk, size_t foreseen, wf_error *err) {
    for (int i = 0; i < kept->input_count; i++)
        WF_TRY(append_column(kept, i, chunk, foreseen, err));
    kept->chunk.events += chunk->events;
    return WF_OK;
}

// ---- Between the host and a device

static wf_status carry(wf_buffer *to, wf_space *space, const void *from, size_t at, size_t size,
                       wf_error *err) {
    WF_TRY(wf_buffer_reserve(to, size, 0, err));
    if (!to->space) return wf_space_read(space, from, at, size, to->bytes, err);
    return wf_buffer_write(to, 0, size, size ? (const char *)from + at : NULL, err);
}

// An OpenCL buffer cannot be entered in the middle, so offsets are made to start at 0.
static wf_status copy_list(wf_column *column, size_t item, int32_t events, wf_buffer to[2],
                           wf_buffer *scratch, wf_error *err) {
    size_t size = ((size_t)events + 1) * sizeof(int32_t);
    WF_TRY(carry(scratch, column->space, column->offsets, 0, size, err));
    int32_t *offsets = (int32_t *)scratch->bytes, first = *offsets;
    for (int32_t i = 0; first && i <= events; i++) offsets[i] -= first;
    WF_TRY(carry(&to[1], NULL, offsets, 0, size, err));
    column->offsets = (const int32_t *)to[1].bytes;
    column->from_zero = true;
    return carry(to, column->space, column->values, (size_t)first * item,
                 (size_t)offsets[events] * item, err);
}

wf_status wf_kept_copy(wf_kept *kept, const wf_input *inputs, int count, const wf_chunk *chunk,
                       wf_space *to, wf_error *err) {
    wf_status status = wf_kept_start(kept, inputs, count, chunk->first_event, err);
    kept->chunk.events = chunk->events;
    wf_buffer scratch = {0};
    for (int i = 0; i < count && !status; i++) {
        wf_column *column = &kept->columns[i];
        *column = chunk->columns[i];
        if (column->space == to) continue;
        wf_buffer *buffers = &kept->buffers[2 * i];
        buffers[0].space = buffers[1].space = to;
        size_t item = wf_shape_bytes(inputs[i].shape);
        status = inputs[i].shape.open
                     ? copy_list(column, item, chunk->events, buffers, &scratch, err)
                     : carry(buffers, column->space, column->values, 0,
                             (size_t)chunk->events * item, err);
        column->values = buffers->bytes;
        column->space = to;
    }
    wf_buffer_release(&scratch);
    return status;
}

// ---- A caller's offsets, which come to the host a piece at a time

enum { PIECE = 1 << 18 };

typedef struct piece {
    int64_t wide[PIECE];
    int32_t narrow[PIECE];
} piece;

// `first` counts the offsets before this piece.
static wf_status narrow(piece *p, uint64_t first, size_t count, wf_kept_offsets *so_far,
                        wf_error *err) {
    for (size_t i = 0; i < count; i++) {
        int64_t offset = p->wide[i];
        if (offset < so_far->end)
            return wf_fail(err, WF_EDATA, "offset %" PRIu64 " is %" PRId64 ", which is below %d",
                           first + i, offset, so_far->end);
        if (offset > WF_MAX_CHUNK)
            return wf_fail(err, WF_EDATA,
                           "offset %" PRIu64 " is %" PRId64 ", but lists in a device's memory may "
                           "have 2^30 values in all; run them in parts",
                           first + i, offset);
        if (first + i && offset - so_far->end > so_far->longest)
            so_far->longest = (int32_t)offset - so_far->end;
        p->narrow[i] = so_far->end = (int32_t)offset;
    }
    return WF_OK;
}

wf_status wf_kept_narrow(wf_kept_offsets *kept, wf_space *space, const int64_t *offsets,
                         uint64_t events, wf_error *err) {
    *kept = (wf_kept_offsets){.buffer.space = space};
    WF_TRY(wf_buffer_reserve(&kept->buffer, (events + 1) * sizeof(int32_t), 0, err));
    piece *p = malloc(sizeof *p);
    wf_status status = p ? WF_OK : wf_out_of_memory(err);
    for (uint64_t at = 0; at <= events && !status; at += PIECE) {
        size_t count = events + 1 - at < PIECE ? events + 1 - at : PIECE;
        status = wf_space_read(space, offsets, at * sizeof *p->wide, count * sizeof *p->wide,
                               p->wide, err);
        if (!status) status = narrow(p, at, count, kept, err);
        if (!status)
            status = wf_buffer_write(&kept->buffer, at * sizeof *p->narrow,
                                     count * sizeof *p->narrow, p->narrow, err);
    }
    free(p);
    return status;
}
