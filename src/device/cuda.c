// cuda.c: NVIDIA's driver API, as a GPU driver table.
//
// It works in the device's primary context, so it can read memory that other libraries allocated.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/cuda_api.h"
#include "device/gpu.h"
#include "device/library.h"
#include "device/nvrtc.h"

enum { OLDEST_DRIVER = 11020, OLDEST_ARCHITECTURE = 60 };

typedef struct cuda_gpu {
    wf_gpu base;
    wf_cuda_api api;
    wf_nvrtc nvrtc;
    int device;
    void *context;
    pid_t process; // a context does not survive a fork
} cuda_gpu;

static const wf_cuda_api *api_of(const wf_gpu *gpu) { return &((const cuda_gpu *)gpu)->api; }

static const char *advice_for(int result) {
    switch (result) {
    case WF_CUDA_STUB_LIBRARY:
        return "the libcuda.so.1 that was found is the toolkit's stub; take its folder off "
               "LD_LIBRARY_PATH, and install NVIDIA's driver";
    case WF_CUDA_NO_DEVICE:
        return "the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case WF_CUDA_SYSTEM_DRIVER_MISMATCH:
        return "the driver's library and its kernel module differ in version; a reboot after an "
               "upgrade usually mends that";
    case WF_CUDA_NOT_INITIALIZED:
        return "the driver did not start, as happens in a process forked from one that used CUDA";
    case WF_CUDA_DEVICE_UNAVAILABLE:
        return "another process has the GPU to itself; nvidia-smi names it";
    case WF_CUDA_UNSUPPORTED_PTX_VERSION: return "the driver is older than NVRTC; upgrade it";
    case WF_CUDA_ILLEGAL_ADDRESS:
        return "a kernel read or wrote outside its memory; check any columns that were given as "
               "device addresses";
    case WF_CUDA_LAUNCH_TIMEOUT:
        return "a kernel outlasted the display's watchdog; use a GPU that drives no screen";
    default: return NULL;
    }
}

static wf_status check(const wf_cuda_api *api, int result, const char *call, wf_error *err) {
    if (result == 0) return WF_OK;
    const char *cause = advice_for(result);
    if (!cause && api->cuGetErrorString(result, &cause) != 0) cause = NULL;
    return wf_fail(err, WF_EDEVICE, "%s (CUDA error %d in %s)", cause ? cause : "the driver failed",
                   result, call);
}

#define CALL(api, err, name, ...) check(api, (api)->name(__VA_ARGS__), #name, err)

// ---- The driver table

static wf_status enter(wf_gpu *gpu, wf_error *err) {
    const cuda_gpu *cuda = (const cuda_gpu *)gpu;
    if (cuda->process != getpid())
        return wf_fail(err, WF_EDEVICE,
                       "CUDA cannot be used after a fork; start the process afresh instead");
    return CALL(&cuda->api, err, cuCtxPushCurrent_v2, cuda->context);
}

static void leave(wf_gpu *gpu) {
    void *context;
    api_of(gpu)->cuCtxPopCurrent_v2(&context);
}

static wf_status compile(wf_gpu *gpu, const char *source, wf_text *binary, wf_error *err) {
    return wf_nvrtc_compile(&((const cuda_gpu *)gpu)->nvrtc, source, &gpu->base.stop, binary, err);
}

static wf_status load(wf_gpu *gpu, const wf_text *binary, const char *entry, wf_gpu_kernel *kernel,
                      wf_error *err) {
    const wf_cuda_api *api = api_of(gpu);
    void *module, *function;
    WF_TRY(CALL(api, err, cuModuleLoadData, &module, binary->data));
    kernel->module = module;
    WF_TRY(CALL(api, err, cuModuleGetFunction, &function, module, entry));
    kernel->function = function;
    if (strcmp(entry, "wf_main") == 0)
        WF_TRY(CALL(api, err, cuModuleGetFunction, &kernel->taker, module, "wf_take"));

    int threads, fixed_bytes;
    WF_TRY(
        CALL(api, err, cuFuncGetAttribute, &threads, WF_CUDA_FUNC_MAX_THREADS_PER_BLOCK, function));
    WF_TRY(
        CALL(api, err, cuFuncGetAttribute, &fixed_bytes, WF_CUDA_FUNC_SHARED_SIZE_BYTES, function));
    if (kernel->block > threads)
        return wf_fail(err, WF_EDECLINED, "%s can run this kernel in blocks of at most %d, not %d",
                       gpu->base.info.name, threads, kernel->block);
    size_t shared_bytes = kernel->shared_bytes + (size_t)fixed_bytes;
    if (shared_bytes > (size_t)gpu->base.info.target.shared_bytes)
        return wf_fail(err, WF_EDECLINED, "a block needs %zu bytes of shared memory, and %s has %d",
                       shared_bytes, gpu->base.info.name, gpu->base.info.target.shared_bytes);
    if (kernel->shared_bytes)
        WF_TRY(CALL(api, err, cuFuncSetAttribute, function,
                    WF_CUDA_FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)kernel->shared_bytes));
    WF_TRY(CALL(api, err, cuOccupancyMaxActiveBlocksPerMultiprocessor, &kernel->resident, function,
                kernel->block, kernel->shared_bytes));
    if (kernel->resident > 0) return WF_OK;
    return wf_fail(err, WF_EDECLINED, "a block of %d threads of this kernel does not fit on %s",
                   kernel->block, gpu->base.info.name);
}

static void unload(wf_gpu *gpu, wf_gpu_kernel *kernel) {
    if (kernel->module) api_of(gpu)->cuModuleUnload(kernel->module);
    kernel->module = kernel->function = kernel->taker = NULL;
}

static wf_status open_stream(wf_gpu *gpu, wf_gpu_stream *out, wf_error *err) {
    void *stream;
    WF_TRY(CALL(api_of(gpu), err, cuStreamCreate, &stream, WF_CUDA_STREAM_NON_BLOCKING));
    *out = stream;
    return WF_OK;
}

static wf_status finish(wf_gpu *gpu, wf_gpu_stream stream, wf_error *err) {
    return CALL(api_of(gpu), err, cuStreamSynchronize, stream);
}

static void close_stream(wf_gpu *gpu, wf_gpu_stream stream) {
    if (stream) api_of(gpu)->cuStreamDestroy_v2(stream);
}

static wf_cuda_address address_of(wf_gpu_buffer buffer, size_t at) {
    return (uintptr_t)buffer + at;
}

static wf_status allocate(wf_gpu *gpu, size_t size, wf_gpu_buffer *out, wf_error *err) {
    wf_cuda_address address;
    int result = api_of(gpu)->cuMemAlloc_v2(&address, size);
    if (result == WF_CUDA_OUT_OF_MEMORY)
        return wf_fail(err, WF_EDEVICE, "%s has no room for %zu more bytes", gpu->base.info.name,
                       size);
    WF_TRY(check(api_of(gpu), result, "cuMemAlloc_v2", err));
    *out = (wf_gpu_buffer)(uintptr_t)address;
    return WF_OK;
}

static void release(wf_gpu *gpu, wf_gpu_buffer buffer) {
    if (buffer) api_of(gpu)->cuMemFree_v2(address_of(buffer, 0));
}

static wf_status view(wf_gpu *gpu, wf_gpu_buffer buffer, size_t at, size_t size, wf_gpu_buffer *out,
                      wf_error *err) {
    (void)gpu, (void)size, (void)err;
    *out = (wf_gpu_buffer)(uintptr_t)address_of(buffer, at);
    return WF_OK;
}

static void release_view(wf_gpu *gpu, wf_gpu_buffer buffer) { (void)gpu, (void)buffer; }

static wf_status free_memory(wf_gpu *gpu, uint64_t *bytes, wf_error *err) {
    size_t unused, total;
    WF_TRY(CALL(api_of(gpu), err, cuMemGetInfo_v2, &unused, &total));
    *bytes = unused;
    return WF_OK;
}

static wf_status pin(wf_gpu *gpu, wf_gpu_stream stream, size_t size, wf_gpu_pinned *out,
                     wf_error *err) {
    (void)stream;
    void *bytes;
    WF_TRY(CALL(api_of(gpu), err, cuMemAllocHost_v2, &bytes, size));
    out->bytes = bytes;
    return WF_OK;
}

static void unpin(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_pinned *pinned) {
    (void)stream;
    if (pinned->bytes) api_of(gpu)->cuMemFreeHost(pinned->bytes);
}

static wf_status upload(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_buffer buffer, size_t at,
                        size_t size, const void *from, wf_error *err) {
    return CALL(api_of(gpu), err, cuMemcpyHtoDAsync_v2, address_of(buffer, at), from, size, stream);
}

static wf_status download(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_buffer buffer, size_t at,
                          size_t size, void *to, wf_error *err) {
    return CALL(api_of(gpu), err, cuMemcpyDtoHAsync_v2, to, address_of(buffer, at), size, stream);
}

static wf_status copy(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_buffer buffer, size_t at,
                      size_t size, void *to, wf_error *err) {
    return CALL(api_of(gpu), err, cuMemcpyDtoDAsync_v2, address_of(to, 0), address_of(buffer, at),
                size, stream);
}

static wf_status zero(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_buffer buffer, size_t at,
                      size_t size, wf_error *err) {
    return CALL(api_of(gpu), err, cuMemsetD8Async, address_of(buffer, at), 0, size, stream);
}

static wf_status launch(wf_gpu *gpu, wf_gpu_stream stream, const wf_gpu_kernel *kernel, int blocks,
                        wf_gpu_argument *arguments, int count, wf_error *err) {
    void **values = malloc((size_t)count * sizeof *values);
    if (!values) return wf_out_of_memory(err);
    for (int i = 0; i < count; i++) values[i] = &arguments[i].value;
    wf_status status =
        CALL(api_of(gpu), err, cuLaunchKernel, kernel->function, (unsigned)blocks, 1, 1,
             (unsigned)kernel->block, 1, 1, (unsigned)kernel->shared_bytes, stream, values, NULL);
    free(values);
    return status;
}

static wf_status place(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_fence *fence, wf_error *err) {
    if (!fence->handle) {
        void *event;
        WF_TRY(
            CALL(api_of(gpu), err, cuEventCreate, &event,
                 WF_CUDA_EVENT_DISABLE_TIMING | (fence->sleeps ? WF_CUDA_EVENT_BLOCKING_SYNC : 0)));
        fence->handle = event;
    }
    return CALL(api_of(gpu), err, cuEventRecord, fence->handle, stream);
}

static wf_status hold(wf_gpu *gpu, wf_gpu_stream stream, const wf_gpu_fence *fence, wf_error *err) {
    return CALL(api_of(gpu), err, cuStreamWaitEvent, stream, fence->handle, 0);
}

static wf_status poll_fence(wf_gpu *gpu, const wf_gpu_fence *fence, bool *reached, wf_error *err) {
    int result = api_of(gpu)->cuEventQuery(fence->handle);
    *reached = result == 0;
    return check(api_of(gpu), result == WF_CUDA_NOT_READY ? 0 : result, "cuEventQuery", err);
}

static wf_status sleep_at(wf_gpu *gpu, const wf_gpu_fence *fence, wf_error *err) {
    return CALL(api_of(gpu), err, cuEventSynchronize, fence->handle);
}

static void remove_fence(wf_gpu *gpu, wf_gpu_fence *fence) {
    if (fence->handle) api_of(gpu)->cuEventDestroy_v2(fence->handle);
    fence->handle = NULL;
}

static const wf_gpu_driver driver = {
    .enter = enter,
    .leave = leave,
    .compile = compile,
    .load = load,
    .unload = unload,
    .open_stream = open_stream,
    .finish = finish,
    .close_stream = close_stream,
    .allocate = allocate,
    .release = release,
    .view = view,
    .release_view = release_view,
    .free_memory = free_memory,
    .pin = pin,
    .unpin = unpin,
    .upload = upload,
    .download = download,
    .copy = copy,
    .zero = zero,
    .launch = launch,
    .place = place,
    .hold = hold,
    .poll = poll_fence,
    .sleep = sleep_at,
    .remove = remove_fence,
};

// ---- Finding and opening devices

#define AS_SYMBOL(name, ...) {#name, offsetof(wf_cuda_api, name)},

// Succeeds only if there is a device.
static wf_status start_driver(wf_cuda_api *api, int *count, wf_error *err) {
    static const wf_library_symbol symbols[] = {WF_CUDA_FUNCTIONS(AS_SYMBOL)};
    wf_error cause;
    if (wf_library_bind("libcuda.so.1", symbols, WF_COUNT_OF(symbols), api, &cause))
        return wf_fail(err, WF_EDEVICE,
                       "NVIDIA's driver is missing or too old (%s); install it, or start the "
                       "container with access to the GPU",
                       cause.message);
    WF_TRY(CALL(api, err, cuInit, 0));
    WF_TRY(CALL(api, err, cuDeviceGetCount, count));
    return check(api, *count > 0 ? 0 : WF_CUDA_NO_DEVICE, "cuDeviceGetCount", err);
}

static int count_devices(wf_error *why) {
    wf_cuda_api api;
    int count;
    return start_driver(&api, &count, why) ? 0 : count;
}

static wf_status describe(cuda_gpu *cuda, int *architecture, wf_error *err) {
    wf_device_info *info = &cuda->base.base.info;
    int major = 0, minor = 0, domain = 0, bus = 0, slot = 0;
    const struct {
        int attribute, *value;
    } wanted[] = {
        {WF_CUDA_DEVICE_COMPUTE_CAPABILITY_MAJOR, &major},
        {WF_CUDA_DEVICE_COMPUTE_CAPABILITY_MINOR, &minor},
        {WF_CUDA_DEVICE_MULTIPROCESSOR_COUNT, &info->compute_units},
        {WF_CUDA_DEVICE_PCI_DOMAIN_ID, &domain},
        {WF_CUDA_DEVICE_PCI_BUS_ID, &bus},
        {WF_CUDA_DEVICE_PCI_DEVICE_ID, &slot},
        {WF_CUDA_DEVICE_WARP_SIZE, &info->target.warp},
        {WF_CUDA_DEVICE_MAX_THREADS_PER_BLOCK, &info->target.max_block},
        {WF_CUDA_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &info->target.shared_bytes},
    };
    for (size_t i = 0; i < WF_COUNT_OF(wanted); i++)
        WF_TRY(CALL(&cuda->api, err, cuDeviceGetAttribute, wanted[i].value, wanted[i].attribute,
                    cuda->device));
    if (info->target.shared_bytes < 48 << 10) info->target.shared_bytes = 48 << 10; // no opting in
    info->is_gpu = true;
    snprintf(info->bus, sizeof info->bus, "%04x:%02x:%02x.0", domain & 0xffff, bus & 0xff,
             slot & 0xff);
    *architecture = 10 * major + minor;
    return CALL(&cuda->api, err, cuDeviceGetName, info->description,
                (int)sizeof info->description - 1, cuda->device);
}

static wf_status open_device(wf_device *device, int index, wf_error *err) {
    cuda_gpu *cuda = (cuda_gpu *)device;
    const wf_cuda_api *api = &cuda->api;
    cuda->base.driver = &driver;
    cuda->process = getpid();

    int count, version, architecture;
    WF_TRY(start_driver(&cuda->api, &count, err));
    if (index >= count)
        return wf_fail(err, WF_EDEVICE, "the last CUDA device here is cuda:%d", count - 1);
    WF_TRY(CALL(api, err, cuDriverGetVersion, &version));
    if (version < OLDEST_DRIVER)
        return wf_fail(err, WF_EDEVICE, "the driver is for CUDA %d.%d; upgrade it to 11.2 or later",
                       version / 1000, version % 1000 / 10);
    WF_TRY(CALL(api, err, cuDeviceGet, &cuda->device, index));
    WF_TRY(describe(cuda, &architecture, err));
    if (architecture < OLDEST_ARCHITECTURE)
        return wf_fail(err, WF_EDEVICE,
                       "%s is sm_%d, and the oldest that will do is sm_%d; use a newer GPU, or try "
                       "this one as an opencl device",
                       device->info.description, architecture, OLDEST_ARCHITECTURE);
    WF_TRY(wf_nvrtc_find(&cuda->nvrtc, architecture, version / 1000, err));

    wf_cache_key_add_string(&cuda->base.identity, device->info.description);
    wf_cache_key_add(&cuda->base.identity, &version, sizeof version);
    wf_nvrtc_identify(&cuda->nvrtc, &cuda->base.identity);

    if (device->is_surveyed) return WF_OK;
    void *context;
    WF_TRY(CALL(api, err, cuDevicePrimaryCtxRetain, &context, cuda->device));
    cuda->context = context;
    return WF_OK;
}

static void inspect(const wf_device *device, wf_device_facts *out) {
    const cuda_gpu *cuda = (const cuda_gpu *)device;
    const wf_cuda_api *api = &cuda->api;
    int version, cached, threads;
    size_t memory;
    snprintf(out->architecture, sizeof out->architecture, "sm_%d", cuda->nvrtc.architecture);
    memcpy(out->compiler, cuda->nvrtc.path, sizeof out->compiler);
    if (!api->cuDriverGetVersion(&version))
        snprintf(out->driver, sizeof out->driver, "CUDA %d.%d", version / 1000,
                 version % 1000 / 10);
    if (!api->cuDeviceTotalMem_v2(&memory, cuda->device)) out->memory_bytes = memory;
    if (!api->cuDeviceGetAttribute(&cached, WF_CUDA_DEVICE_L2_CACHE_SIZE, cuda->device) && cached)
        out->caches[out->cache_count++] = (wf_stated_cache){.level = 2, .bytes = (uint64_t)cached};
    if (!api->cuDeviceGetAttribute(&threads, WF_CUDA_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR,
                                   cuda->device))
        out->threads_per_unit = threads;
}

static void close_device(wf_device *device) {
    wf_gpu_close_space((wf_gpu *)device);
    cuda_gpu *cuda = (cuda_gpu *)device;
    if (cuda->context && cuda->process == getpid())
        cuda->api.cuDevicePrimaryCtxRelease_v2(cuda->device);
}

// Whoever allocated the memory has started the driver.
int wf_device_holding(const void *address) {
    static const wf_library_symbol symbol = {"cuPointerGetAttribute",
                                             offsetof(wf_cuda_api, cuPointerGetAttribute)};
    wf_cuda_api api;
    int index = -1;
    if (wf_library_bind("libcuda.so.1", &symbol, 1, &api, NULL) ||
        api.cuPointerGetAttribute(&index, WF_CUDA_POINTER_DEVICE_ORDINAL, (uintptr_t)address))
        return -1;
    return index;
}

wf_status wf_device_await_stream(wf_device *device, void *stream, wf_error *err) {
    if (device->backend != &wf_backend_cuda)
        return wf_fail(err, WF_EINTERNAL, "%s has no CUDA streams", device->info.name);
    wf_gpu *gpu = (wf_gpu *)device;
    WF_TRY(enter(gpu, err));
    wf_status status =
        stream ? finish(gpu, stream, err)
               : check(api_of(gpu), api_of(gpu)->cuCtxSynchronize(), "cuCtxSynchronize", err);
    leave(gpu);
    return status;
}

const wf_backend wf_backend_cuda = {
    .kind = "cuda",
    .typical = {.dialect = WF_DIALECT_CUDA,
                .warp = 32,
                .wide_atomics = true,
                .sub_groups = true,
                .max_block = 1024,
                .argument_bytes = 4096,
                .shared_bytes = 227 << 10},
    .device_size = sizeof(cuda_gpu),
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .inspect = inspect,
    WF_GPU_BACKEND,
};
