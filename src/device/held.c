// held.c: copies a chunk's columns to a GPU once.
#include "device/held.h"

#include <stdlib.h>

#include "device/staging.h"
#include "emit/arguments.h"

struct wf_held {
    wf_gpu *gpu;
    const wf_module *module;
    wf_chunk chunk;
    wf_column columns[];
};

static wf_status copy_over(wf_staging *staging, const void *bytes, size_t size, const void **out,
                           wf_error *err) {
    wf_gpu_buffer buffer;
    WF_TRY(staging->gpu->driver->allocate(staging->gpu, size ? size : 1, &buffer, err));
    *out = buffer;
    return wf_staging_send(staging, bytes, size, buffer, 0, err);
}

// An OpenCL buffer cannot be entered in the middle, so a list's offsets must start at 0.
static wf_status hold_column(wf_staging *staging, const wf_shape *shape, const wf_column *column,
                             int32_t events, wf_column *out, wf_error *err) {
    *out = *column;
    if (column->on_device) return WF_OK;
    if (shape->open && column->offsets[0])
        return wf_fail(err, WF_EINTERNAL, "a list that is held must start at its first item");
    out->values = out->offsets = NULL;
    out->on_device = out->from_zero = true;
    out->holder = staging->gpu;
    size_t item = wf_shape_bytes(*shape);
    size_t items = (size_t)(shape->open ? column->offsets[events] : events);
    WF_TRY(copy_over(staging, column->values, items * item, &out->values, err));
    if (!shape->open) return WF_OK;
    const void *offsets = NULL;
    size_t size = ((size_t)events + 1) * sizeof *column->offsets;
    wf_status status = copy_over(staging, column->offsets, size, &offsets, err);
    out->offsets = offsets;
    return status;
}

static wf_status hold_columns(wf_held *held, const wf_chunk *chunk, wf_error *err) {
    wf_gpu *gpu = held->gpu;
    const wf_target *target = &gpu->base.info.target;
    if (target->dialect == WF_DIALECT_OPENCL && wf_bundles_columns(held->module, target)) {
        for (int i = 0; i < held->module->input_count; i++) held->columns[i] = chunk->columns[i];
        return WF_OK; // a bundle cannot point into another buffer
    }
    WF_TRY(wf_gpu_enter(gpu, err));
    wf_staging staging = {.gpu = gpu};
    wf_status status = WF_OK;
    for (int i = 0; i < held->module->input_count && !status; i++)
        status = hold_column(&staging, &held->module->inputs[i].shape, &chunk->columns[i],
                             chunk->events, &held->columns[i], err);
    if (!status && staging.stream) status = gpu->driver->finish(gpu, staging.stream, err);
    wf_staging_release(&staging);
    wf_gpu_leave(gpu);
    return status;
}

wf_status wf_held_new(wf_device *device, const wf_module *module, const wf_chunk *chunk,
                      wf_held **out, wf_error *err) {
    wf_held *held = calloc(1, sizeof *held + (size_t)module->input_count * sizeof(wf_column));
    if (!held) return wf_out_of_memory(err);
    held->gpu = (wf_gpu *)device;
    held->module = module;
    held->chunk = (wf_chunk){chunk->first_event, chunk->events, held->columns};
    wf_status status = hold_columns(held, chunk, err);
    if (status) {
        wf_held_free(held);
        return status;
    }
    *out = held;
    return WF_OK;
}

void wf_held_free(wf_held *held) {
    if (held && wf_gpu_enter(held->gpu, NULL) == WF_OK) {
        for (const wf_column *c = held->columns; c < held->columns + held->module->input_count;
             c++) {
            if (!c->holder) continue;
            held->gpu->driver->release(held->gpu, (wf_gpu_buffer)c->values);
            held->gpu->driver->release(held->gpu, (wf_gpu_buffer)c->offsets);
        }
        wf_gpu_leave(held->gpu);
    }
    free(held);
}

const wf_chunk *wf_held_chunk(const wf_held *held) { return &held->chunk; }
