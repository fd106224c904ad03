// space.c: a GPU's memory, as buffers see it.
#include "device/gpu.h"

wf_device *wf_space_device(wf_space *space) {
    return (wf_device *)((char *)space - offsetof(wf_device, space));
}

static wf_status allocate(wf_space *space, size_t size, void **out, wf_error *err) {
    wf_gpu *gpu = (wf_gpu *)wf_space_device(space);
    WF_TRY(wf_gpu_enter(gpu, err));
    wf_gpu_buffer buffer = NULL;
    wf_status status = gpu->driver->allocate(gpu, size, &buffer, err);
    if (status) gpu->driver->release(gpu, buffer);
    wf_gpu_leave(gpu);
    WF_TRY(status);
    wf_device_retain(&gpu->base);
    *out = buffer;
    return WF_OK;
}

static void release(wf_space *space, void *address) {
    wf_gpu *gpu = (wf_gpu *)wf_space_device(space);
    if (wf_gpu_enter(gpu, NULL) == WF_OK) {
        gpu->driver->release(gpu, address);
        wf_gpu_leave(gpu);
    }
    wf_device_close(&gpu->base);
}

wf_status wf_gpu_free_memory(wf_device *device, uint64_t *bytes, wf_error *err) {
    wf_gpu *gpu = (wf_gpu *)device;
    WF_TRY(wf_gpu_enter(gpu, err));
    wf_status status = gpu->driver->free_memory(gpu, bytes, err);
    wf_gpu_leave(gpu);
    return status;
}

// From `from` to the device, or else from the device to `to`.
static wf_status copy(wf_space *space, wf_gpu_buffer buffer, size_t at, size_t size,
                      const void *from, void *to, wf_error *err) {
    wf_gpu *gpu = (wf_gpu *)wf_space_device(space);
    const wf_gpu_driver *driver = gpu->driver;
    WF_TRY(wf_gpu_enter(gpu, err));
    wf_gpu_stream stream = atomic_exchange(&gpu->idle_stream, NULL);
    wf_status status = stream ? WF_OK : driver->open_stream(gpu, &stream, err);
    if (!status)
        status = from ? driver->upload(gpu, stream, buffer, at, size, from, err)
                      : driver->download(gpu, stream, buffer, at, size, to, err);
    wf_status finished = stream ? driver->finish(gpu, stream, status ? NULL : err) : WF_OK;
    driver->close_stream(gpu,
                         status || finished ? stream : atomic_exchange(&gpu->idle_stream, stream));
    wf_gpu_leave(gpu);
    return status ? status : finished;
}

void wf_gpu_close_space(wf_gpu *gpu) {
    if (!gpu->idle_stream || wf_gpu_enter(gpu, NULL)) return;
    gpu->driver->close_stream(gpu, gpu->idle_stream);
    wf_gpu_leave(gpu);
}

static wf_status read_bytes(wf_space *space, const void *from, size_t at, size_t size, void *to,
                            wf_error *err) {
    return copy(space, (wf_gpu_buffer)from, at, size, NULL, to, err);
}

static wf_status write_bytes(wf_space *space, void *to, size_t at, size_t size, const void *from,
                             wf_error *err) {
    return copy(space, to, at, size, from, NULL, err);
}

const wf_space wf_gpu_space = {NULL, allocate, release, read_bytes, write_bytes};
