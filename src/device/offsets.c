// offsets.c: brings offsets to the host a piece at a time, checks them, and sends them back
// narrower.
#include "device/offsets.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "device/gpu.h"

enum { PIECE = 1 << 18 };

typedef struct copy {
    const int64_t *original;
    uint64_t events;
    wf_gpu_buffer buffer;
    wf_stored_offsets stored; // its offsets are NULL unless the copy is complete
    struct copy *next;
} copy;

struct wf_offset_store {
    wf_gpu *gpu;
    copy *copies;
};

typedef struct piece {
    int64_t wide[PIECE];
    int32_t narrow[PIECE];
} piece;

wf_status wf_offset_store_new(int gpu, void *writer, wf_offset_store **out, wf_error *err) {
    char name[32];
    snprintf(name, sizeof name, "cuda:%d", gpu);
    wf_device *device;
    WF_TRY(wf_device_open(name, &device, err));
    wf_status status = writer ? wf_device_await_stream(device, writer, err) : WF_OK;
    wf_offset_store *store = status ? NULL : calloc(1, sizeof *store);
    if (!store) {
        wf_device_close(device);
        return status ? status : wf_out_of_memory(err);
    }
    store->gpu = (wf_gpu *)device;
    *out = store;
    return WF_OK;
}

void wf_offset_store_free(wf_offset_store *store) {
    if (!store) return;
    bool entered = wf_gpu_enter(store->gpu, NULL) == WF_OK;
    for (copy *c = store->copies, *next; c; c = next) {
        next = c->next;
        if (entered) store->gpu->driver->release(store->gpu, c->buffer);
        free(c);
    }
    if (entered) wf_gpu_leave(store->gpu);
    wf_device_close(&store->gpu->base);
    free(store);
}

// `first` counts the offsets before this piece.
static wf_status narrow(piece *p, uint64_t first, size_t count, wf_stored_offsets *so_far,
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

static wf_status fill_copy(wf_gpu *gpu, wf_gpu_stream stream, piece *p, copy *c, wf_error *err) {
    const wf_gpu_driver *driver = gpu->driver;
    WF_TRY(driver->allocate(gpu, (c->events + 1) * sizeof *p->narrow, &c->buffer, err));
    for (uint64_t at = 0; at <= c->events; at += PIECE) {
        size_t count = c->events + 1 - at < PIECE ? c->events + 1 - at : PIECE;
        WF_TRY(driver->download(gpu, stream, (wf_gpu_buffer)c->original, at * sizeof *p->wide,
                                count * sizeof *p->wide, p->wide, err));
        WF_TRY(driver->finish(gpu, stream, err));
        WF_TRY(narrow(p, at, count, &c->stored, err));
        WF_TRY(driver->upload(gpu, stream, c->buffer, at * sizeof *p->narrow,
                              count * sizeof *p->narrow, p->narrow, err));
    }
    WF_TRY(driver->finish(gpu, stream, err));
    c->stored.offsets = c->buffer;
    return WF_OK;
}

static wf_status make_copy(wf_gpu *gpu, copy *c, wf_error *err) {
    WF_TRY(wf_gpu_enter(gpu, err));
    wf_gpu_stream stream = NULL;
    piece *p = malloc(sizeof *p);
    wf_status status = p ? gpu->driver->open_stream(gpu, &stream, err) : wf_out_of_memory(err);
    if (!status) status = fill_copy(gpu, stream, p, c, err);
    if (status && stream) gpu->driver->finish(gpu, stream, NULL);
    gpu->driver->close_stream(gpu, stream);
    free(p);
    wf_gpu_leave(gpu);
    return status;
}

wf_status wf_offset_store_add(wf_offset_store *store, const int64_t *offsets, uint64_t events,
                              wf_stored_offsets *out, wf_error *err) {
    copy *c = store->copies;
    while (c && !(c->stored.offsets && c->original == offsets && c->events == events)) c = c->next;
    if (!c) {
        if (!(c = malloc(sizeof *c))) return wf_out_of_memory(err);
        *c = (copy){.original = offsets, .events = events, .next = store->copies};
        store->copies = c;
        WF_TRY(make_copy(store->gpu, c, err));
    }
    *out = c->stored;
    return WF_OK;
}
