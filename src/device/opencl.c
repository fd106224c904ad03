// opencl.c: OpenCL 1.2, through the ICD loader, as a GPU driver table.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/gpu.h"
#include "device/library.h"

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64 };

// clang-format off
#define OPENCL_FUNCTIONS(X)                                                                        \
    X(clGetPlatformIDs) X(clGetDeviceIDs) X(clGetDeviceInfo)                  \
    X(clCreateContext) X(clReleaseContext)                                                         \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram)                    \
    X(clGetProgramInfo) X(clGetProgramBuildInfo) X(clReleaseProgram)                               \
    X(clCreateKernel) X(clGetKernelWorkGroupInfo) X(clSetKernelArg) X(clReleaseKernel)             \
    X(clCreateCommandQueue) X(clFlush) X(clFinish) X(clReleaseCommandQueue)                        \
    X(clCreateBuffer) X(clReleaseMemObject) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject)       \
    X(clEnqueueWriteBuffer) X(clEnqueueReadBuffer) X(clEnqueueFillBuffer)                          \
    X(clEnqueueNDRangeKernel) X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList)       \
    X(clGetEventInfo) X(clReleaseEvent) X(clCreateSubBuffer) X(clEnqueueCopyBuffer)
// clang-format on

#define AS_POINTER(name) __typeof__(name) *name; // NOLINT: these are declarations
#define AS_SYMBOL(name) {#name, offsetof(opencl_api, name)},

typedef struct opencl_api {
    OPENCL_FUNCTIONS(AS_POINTER)
} opencl_api;

typedef struct opencl_gpu {
    wf_gpu base;
    opencl_api api;
    cl_device_id device;
    cl_context context;
    char build_options[80];
    bool is_nvidia;
    pthread_mutex_t launching; // a kernel holds its arguments, and queues share kernels
    cl_event last_launch;
} opencl_gpu;

static const opencl_api *api_of(const wf_gpu *gpu) { return &((const opencl_gpu *)gpu)->api; }

static const char *cause_of(cl_int result) {
    switch (result) {
    case CL_DEVICE_NOT_AVAILABLE: return "the device is in use";
    case CL_COMPILER_NOT_AVAILABLE: return "the driver has no compiler";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "the device is out of memory";
    case CL_INVALID_BUFFER_SIZE: return "an array is larger than the device allows";
    case CL_OUT_OF_RESOURCES: return "the device ran out of resources";
    case CL_OUT_OF_HOST_MEMORY: return "the driver is out of memory";
    default: return "the driver failed";
    }
}

static wf_status check(cl_int result, const char *call, wf_error *err) {
    if (result == CL_SUCCESS) return WF_OK;
    return wf_fail(err, WF_EDEVICE, "%s (OpenCL error %d in %s)", cause_of(result), result, call);
}

#define CALL(gpu, err, name, ...) check(api_of(gpu)->name(__VA_ARGS__), #name, err)

// A driver's threads do not survive a fork, and a child would wait for them for ever. So OpenCL
// belongs to the first process that asks for it.
static wf_status check_process(wf_error *err) {
    static _Atomic pid_t owner;
    pid_t first = 0, self = getpid();
    if (atomic_compare_exchange_strong(&owner, &first, self) || first == self) return WF_OK;
    return wf_fail(err, WF_EDEVICE,
                   "OpenCL cannot be used after a fork; start the process afresh instead");
}

// ---- The driver table

static wf_status enter(wf_gpu *gpu, wf_error *err) {
    (void)gpu;
    return check_process(err);
}

static wf_status build(const opencl_gpu *cl, cl_program program, wf_error *err) {
    cl_int result = cl->api.clBuildProgram(program, 1, &cl->device, cl->build_options, NULL, NULL);
    if (result != CL_BUILD_PROGRAM_FAILURE) return check(result, "clBuildProgram", err);
    size_t size = 0;
    cl->api.clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        cl->api.clGetProgramBuildInfo(program, cl->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    wf_error_set(err, "%s could not compile the kernel\n%s", cl->base.base.info.name,
                 log ? log : "");
    free(log);
    return WF_EDEVICE;
}

static wf_status fetch_binary(wf_gpu *gpu, cl_program program, wf_text *out, wf_error *err) {
    size_t size = 0;
    WF_TRY(CALL(gpu, err, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size,
                NULL));
    unsigned char *bytes = malloc(size + 1);
    if (!bytes) return wf_out_of_memory(err);
    wf_status status =
        CALL(gpu, err, clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL);
    if (!status) wf_text_append(out, bytes, size);
    free(bytes);
    return status ? status : wf_text_status(out, err);
}

static wf_status compile(wf_gpu *gpu, const char *source, wf_text *binary, wf_error *err) {
    const opencl_gpu *cl = (const opencl_gpu *)gpu;
    cl_int result;
    cl_program program = cl->api.clCreateProgramWithSource(cl->context, 1, &source, NULL, &result);
    WF_TRY(check(result, "clCreateProgramWithSource", err));
    wf_status status = build(cl, program, err);
    if (!status) status = fetch_binary(gpu, program, binary, err);
    cl->api.clReleaseProgram(program);
    return status;
}

// OpenCL cannot say how many blocks are resident, so this takes a usual GPU's limits.
static int estimate_resident(const wf_target *target, int block, cl_ulong local_bytes) {
    const int threads_per_unit = 2048, most = 16;
    if (target->serial) return 4; // enough to even out the cores
    int blocks = threads_per_unit / block < most ? threads_per_unit / block : most;
    if (local_bytes * (cl_ulong)blocks > 2 * (cl_ulong)target->shared_bytes)
        blocks = (int)(2 * (cl_ulong)target->shared_bytes / local_bytes);
    return blocks > 0 ? blocks : 1;
}

static wf_status load(wf_gpu *gpu, const wf_text *binary, const char *entry, wf_gpu_kernel *kernel,
                      wf_error *err) {
    const opencl_gpu *cl = (const opencl_gpu *)gpu;
    const wf_device_info *info = &gpu->base.info;
    const unsigned char *bytes = (const unsigned char *)binary->data;
    cl_int result;
    kernel->module = cl->api.clCreateProgramWithBinary(cl->context, 1, &cl->device, &binary->size,
                                                       &bytes, NULL, &result);
    WF_TRY(check(result, "clCreateProgramWithBinary", err));
    WF_TRY(build(cl, kernel->module, err));
    kernel->function = cl->api.clCreateKernel(kernel->module, entry, &result);
    WF_TRY(check(result, "clCreateKernel", err));

    size_t threads;
    cl_ulong local_bytes;
    WF_TRY(CALL(gpu, err, clGetKernelWorkGroupInfo, kernel->function, cl->device,
                CL_KERNEL_WORK_GROUP_SIZE, sizeof threads, &threads, NULL));
    WF_TRY(CALL(gpu, err, clGetKernelWorkGroupInfo, kernel->function, cl->device,
                CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes, NULL));
    // NVIDIA's driver says 256 of every kernel, but builds each to fit the block that it asks for.
    if ((size_t)kernel->block > threads && !cl->is_nvidia)
        return wf_fail(err, WF_EDECLINED, "%s can run this kernel in blocks of at most %zu, not %d",
                       info->name, threads, kernel->block);
    kernel->resident = estimate_resident(&info->target, kernel->block, local_bytes);
    return WF_OK;
}

static void unload(wf_gpu *gpu, wf_gpu_kernel *kernel) {
    if (kernel->function) api_of(gpu)->clReleaseKernel(kernel->function);
    if (kernel->module) api_of(gpu)->clReleaseProgram(kernel->module);
    kernel->module = kernel->function = NULL;
}

static wf_status open_stream(wf_gpu *gpu, wf_gpu_stream *out, wf_error *err) {
    const opencl_gpu *cl = (const opencl_gpu *)gpu;
    cl_int result;
    *out = cl->api.clCreateCommandQueue(cl->context, cl->device, 0, &result);
    return check(result, "clCreateCommandQueue", err);
}

static wf_status finish(wf_gpu *gpu, wf_gpu_stream stream, wf_error *err) {
    return CALL(gpu, err, clFinish, stream);
}

static void close_stream(wf_gpu *gpu, wf_gpu_stream stream) {
    if (!stream) return;
    api_of(gpu)->clFinish(stream);
    api_of(gpu)->clReleaseCommandQueue(stream);
}

static wf_status create_buffer(wf_gpu *gpu, cl_mem_flags flags, size_t size, void **out,
                               wf_error *err) {
    const opencl_gpu *cl = (const opencl_gpu *)gpu;
    cl_int result;
    *out = cl->api.clCreateBuffer(cl->context, CL_MEM_READ_WRITE | flags, size, NULL, &result);
    wf_status status = check(result, "clCreateBuffer", err);
    if (status)
        wf_error_prefix(err, "%s has no room for %zu more bytes: ", gpu->base.info.name, size);
    return status;
}

static wf_status allocate(wf_gpu *gpu, size_t size, wf_gpu_buffer *out, wf_error *err) {
    return create_buffer(gpu, 0, size, out, err);
}

static void release(wf_gpu *gpu, wf_gpu_buffer buffer) {
    if (buffer) api_of(gpu)->clReleaseMemObject(buffer);
}

static wf_status view(wf_gpu *gpu, wf_gpu_buffer buffer, size_t at, size_t size, wf_gpu_buffer *out,
                      wf_error *err) {
    cl_int result;
    *out = api_of(gpu)->clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                          &(cl_buffer_region){at, size}, &result);
    return check(result, "clCreateSubBuffer", err);
}

// OpenCL tells only what there is in all.
static wf_status free_memory(wf_gpu *gpu, uint64_t *bytes, wf_error *err) {
    return CALL(gpu, err, clGetDeviceInfo, ((const opencl_gpu *)gpu)->device,
                CL_DEVICE_GLOBAL_MEM_SIZE, sizeof *bytes, bytes, NULL);
}

// Drivers pin a buffer that is allocated on the host, and know its mapping when they meet it again.
static wf_status pin(wf_gpu *gpu, wf_gpu_stream stream, size_t size, wf_gpu_pinned *out,
                     wf_error *err) {
    WF_TRY(create_buffer(gpu, CL_MEM_ALLOC_HOST_PTR, size, &out->handle, err));
    cl_int result;
    out->bytes = api_of(gpu)->clEnqueueMapBuffer(
        stream, out->handle, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, &result);
    return check(result, "clEnqueueMapBuffer", err);
}

static void unpin(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_pinned *pinned) {
    if (pinned->bytes)
        api_of(gpu)->clEnqueueUnmapMemObject(stream, pinned->handle, pinned->bytes, 0, NULL, NULL);
    release(gpu, pinned->handle);
}

static wf_status upload(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_buffer buffer, size_t at,
                        size_t size, const void *from, wf_error *err) {
    return CALL(gpu, err, clEnqueueWriteBuffer, stream, buffer, CL_FALSE, at, size, from, 0, NULL,
                NULL);
}

static wf_status download(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_buffer buffer, size_t at,
                          size_t size, void *to, wf_error *err) {
    return CALL(gpu, err, clEnqueueReadBuffer, stream, buffer, CL_FALSE, at, size, to, 0, NULL,
                NULL);
}

static wf_status copy(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_buffer buffer, size_t at,
                      size_t size, void *to, wf_error *err) {
    return CALL(gpu, err, clEnqueueCopyBuffer, stream, buffer, to, at, 0, size, 0, NULL, NULL);
}

static wf_status zero(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_buffer buffer, size_t at,
                      size_t size, wf_error *err) {
    static const cl_ulong word = 0; // only whole words are ever cleared
    return CALL(gpu, err, clEnqueueFillBuffer, stream, buffer, &word, sizeof word, at, size, 0,
                NULL, NULL);
}

static wf_status launch(wf_gpu *gpu, wf_gpu_stream stream, const wf_gpu_kernel *kernel, int blocks,
                        wf_gpu_argument *arguments, int count, wf_error *err) {
    opencl_gpu *cl = (opencl_gpu *)gpu;
    size_t block = (size_t)kernel->block, threads = block * (size_t)blocks;
    wf_status status = WF_OK;
    pthread_mutex_lock(&cl->launching);
    for (int i = 0; i < count && !status; i++)
        status = CALL(gpu, err, clSetKernelArg, kernel->function, (cl_uint)i, arguments[i].size,
                      &arguments[i].value);
    // PoCL 3 may abort if two queues run one kernel at once, so on a CPU each waits for the last.
    cl_event before = cl->last_launch;
    if (!status)
        status = CALL(gpu, err, clEnqueueNDRangeKernel, stream, kernel->function, 1, NULL, &threads,
                      &block, before != NULL, before ? &before : NULL,
                      gpu->base.info.target.serial ? &cl->last_launch : NULL);
    if (before && before != cl->last_launch) cl->api.clReleaseEvent(before);
    pthread_mutex_unlock(&cl->launching);
    return status ? status : CALL(gpu, err, clFlush, stream);
}

static void remove_fence(wf_gpu *gpu, wf_gpu_fence *fence) {
    if (fence->handle) api_of(gpu)->clReleaseEvent(fence->handle);
    fence->handle = NULL;
}

static wf_status place(wf_gpu *gpu, wf_gpu_stream stream, wf_gpu_fence *fence, wf_error *err) {
    remove_fence(gpu, fence);
    cl_event event;
    WF_TRY(CALL(gpu, err, clEnqueueMarkerWithWaitList, stream, 0, NULL, &event));
    fence->handle = event;
    return CALL(gpu, err, clFlush, stream); // or another stream might wait for it for ever
}

static wf_status hold(wf_gpu *gpu, wf_gpu_stream stream, const wf_gpu_fence *fence, wf_error *err) {
    cl_event event = fence->handle;
    return CALL(gpu, err, clEnqueueBarrierWithWaitList, stream, 1, &event, NULL);
}

// Some drivers spin in clWaitForEvents, so this is the only way in which a fence is awaited.
static wf_status poll_fence(wf_gpu *gpu, const wf_gpu_fence *fence, bool *reached, wf_error *err) {
    cl_int state;
    WF_TRY(CALL(gpu, err, clGetEventInfo, fence->handle, CL_EVENT_COMMAND_EXECUTION_STATUS,
                sizeof state, &state, NULL));
    *reached = state == CL_COMPLETE;
    return check(state < 0 ? state : CL_SUCCESS, "a command", err);
}

static const wf_gpu_driver driver = {
    .enter = enter,
    .compile = compile,
    .load = load,
    .unload = unload,
    .open_stream = open_stream,
    .finish = finish,
    .close_stream = close_stream,
    .allocate = allocate,
    .release = release,
    .view = view,
    .release_view = release,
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
    .remove = remove_fence,
};

// ---- Finding and opening devices

// Lists the GPUs of every platform, and then their other devices. Succeeds only if there is one.
static wf_status list_devices(opencl_api *api, cl_device_id devices[MOST_DEVICES], cl_uint *count,
                              wf_error *err) {
    static const wf_library_symbol symbols[] = {OPENCL_FUNCTIONS(AS_SYMBOL)};
    WF_TRY(check_process(err));
    wf_error cause;
    if (wf_library_bind("libOpenCL.so.1", symbols, WF_COUNT_OF(symbols), api, &cause))
        return wf_fail(err, WF_EDEVICE,
                       "the OpenCL loader is missing or too old (%s); install ocl-icd-libopencl1 "
                       "and a driver",
                       cause.message);
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (api->clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count)) platform_count = 0;

    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR,
                                    CL_DEVICE_TYPE_CPU};
    *count = 0;
    for (size_t t = 0; t < WF_COUNT_OF(types); t++) {
        for (cl_uint p = 0; p < platform_count && p < MOST_PLATFORMS; p++) {
            cl_uint room = MOST_DEVICES - *count, found = 0;
            if (room &&
                !api->clGetDeviceIDs(platforms[p], types[t], room, devices + *count, &found))
                *count += found < room ? found : room;
        }
    }
    if (*count) return WF_OK;
    return wf_fail(err, WF_EDEVICE,
                   "no OpenCL driver offers a device; install the GPU's own, or pocl-opencl-icd");
}

static int count_devices(wf_error *why) {
    opencl_api api;
    cl_device_id devices[MOST_DEVICES];
    cl_uint count;
    return list_devices(&api, devices, &count, why) ? 0 : (int)count;
}

// A property that is a number of any width, or 0 if the device lacks it.
static uint64_t number_of(const opencl_gpu *cl, cl_device_info property) {
    union {
        cl_uint narrow;
        cl_ulong wide;
    } value = {0};
    size_t size = 0;
    if (cl->api.clGetDeviceInfo(cl->device, property, sizeof value, &value, &size)) return 0;
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

static const char *text_of(const opencl_gpu *cl, cl_device_info property, char *out, size_t size) {
    if (cl->api.clGetDeviceInfo(cl->device, property, size, out, NULL)) out[0] = 0;
    return out;
}

// What keeps the device from computing the same bits as every other, or NULL.
static const char *shortcoming(const opencl_gpu *cl) {
    uint64_t floats = number_of(cl, CL_DEVICE_SINGLE_FP_CONFIG);
    if (!number_of(cl, CL_DEVICE_DOUBLE_FP_CONFIG)) return "has no double precision";
    if (!(floats & CL_FP_DENORM)) return "flushes subnormal floats to zero";
    if (!number_of(cl, CL_DEVICE_ENDIAN_LITTLE)) return "is big-endian";
    if (!number_of(cl, CL_DEVICE_COMPILER_AVAILABLE)) return "has no compiler";
    return NULL;
}

static int at_most(uint64_t value, int limit) {
    return value < (uint64_t)limit ? (int)value : limit;
}

static bool has_extension(const opencl_gpu *cl, const char *name) {
    char all[1 << 14];
    text_of(cl, CL_DEVICE_EXTENSIONS, all, sizeof all);
    for (const char *at = all; (at = strstr(at, name)); at++)
        if (!at[strlen(name)] || at[strlen(name)] == ' ') return true;
    return false;
}

// Sub-groups need a later language than the one that a compiler assumes.
static const char *language_with_sub_groups(const opencl_gpu *cl) {
    char version[256];
    text_of(cl, CL_DEVICE_VERSION, version, sizeof version);
    if (!has_extension(cl, "cl_khr_subgroups") || strstr(version, "OpenCL 1.") == version)
        return "";
    return strstr(version, "OpenCL 2.") == version ? " -cl-std=CL2.0" : " -cl-std=CL3.0";
}

static void describe_target(const opencl_gpu *cl, wf_target *target) {
    uint64_t type = number_of(cl, CL_DEVICE_TYPE);
    target->serial =
        (type & CL_DEVICE_TYPE_CPU) && !(type & CL_DEVICE_TYPE_GPU); // a simulator is both
    target->wide_atomics = has_extension(cl, "cl_khr_int64_base_atomics") &&
                           has_extension(cl, "cl_khr_int64_extended_atomics");
    target->sub_groups = cl->is_nvidia || *language_with_sub_groups(cl);
    target->max_block = at_most(number_of(cl, CL_DEVICE_MAX_WORK_GROUP_SIZE), 1 << 16);
    target->shared_bytes = at_most(number_of(cl, CL_DEVICE_LOCAL_MEM_SIZE), 1 << 30);
    // Some drivers state more than their compilers take.
    target->argument_bytes = at_most(number_of(cl, CL_DEVICE_MAX_PARAMETER_SIZE), 4096);
    int wavefront = has_extension(cl, "cl_amd_device_attribute_query")
                        ? at_most(number_of(cl, CL_DEVICE_WAVEFRONT_WIDTH_AMD), 256)
                        : 0;
    target->warp = target->serial ? 1 : wavefront ? wavefront : target->warp;
}

static void locate(const opencl_gpu *cl, wf_device_info *info) {
    const cl_device_info bus_info = 0x410f; // cl_khr_pci_bus_info, which older headers lack
    cl_uint at[4];
    info->platform = (const void *)(uintptr_t)number_of(cl, CL_DEVICE_PLATFORM);
    if (has_extension(cl, "cl_khr_pci_bus_info") &&
        cl->api.clGetDeviceInfo(cl->device, bus_info, sizeof at, at, NULL) == CL_SUCCESS)
        snprintf(info->bus, sizeof info->bus, "%04x:%02x:%02x.%x", at[0] & 0xffff, at[1] & 0xff,
                 at[2] & 0xff, at[3] & 0xf);
}

static void describe(opencl_gpu *cl) {
    wf_device_info *info = &cl->base.base.info;
    char text[1024];
    snprintf(info->description, sizeof info->description, "%.159s",
             text_of(cl, CL_DEVICE_NAME, text, sizeof text));
    cl->is_nvidia = has_extension(cl, "cl_nv_pragma_unroll");
    describe_target(cl, &info->target);
    locate(cl, info);
    info->is_gpu = !(number_of(cl, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU);
    info->compute_units = at_most(number_of(cl, CL_DEVICE_MAX_COMPUTE_UNITS), 1 << 16);
    if (info->compute_units == 0) info->compute_units = 1;

    bool strict = number_of(cl, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    snprintf(cl->build_options, sizeof cl->build_options, "-w %s%s%s",
             strict ? "-cl-fp32-correctly-rounded-divide-sqrt" : "-DWF_LOOSE_FLOATS",
             language_with_sub_groups(cl),
             strstr(info->description, "Oclgrind") ? " -DWF_OCLGRIND" : "");

    const cl_device_info identity[] = {CL_DEVICE_VENDOR, CL_DEVICE_NAME, CL_DEVICE_VERSION,
                                       CL_DRIVER_VERSION};
    for (size_t i = 0; i < WF_COUNT_OF(identity); i++)
        wf_cache_key_add_string(&cl->base.identity, text_of(cl, identity[i], text, sizeof text));
    wf_cache_key_add_string(&cl->base.identity, cl->build_options);
}

static wf_status open_device(wf_device *device, int index, wf_error *err) {
    opencl_gpu *cl = (opencl_gpu *)device;
    cl->base.driver = &driver;
    cl->launching = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;

    cl_device_id devices[MOST_DEVICES];
    cl_uint count;
    WF_TRY(list_devices(&cl->api, devices, &count, err));
    if ((cl_uint)index >= count)
        return wf_fail(err, WF_EDEVICE, "the last OpenCL device here is opencl:%u", count - 1);
    cl->device = devices[index];
    describe(cl);
    const char *reason = shortcoming(cl);
    if (reason)
        return wf_fail(err, WF_EDEVICE, "%s %s, so it cannot give exact results",
                       device->info.description, reason);

    if (device->is_surveyed) return WF_OK;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)device->info.platform, 0};
    cl_int result;
    cl->context = cl->api.clCreateContext(properties, 1, &cl->device, NULL, NULL, &result);
    return check(result, "clCreateContext", err);
}

static void inspect(const wf_device *device, wf_device_facts *out) {
    const opencl_gpu *cl = (const opencl_gpu *)device;
    char version[1024], release[1024];
    snprintf(out->driver, sizeof out->driver, "%.80s, release %.32s",
             text_of(cl, CL_DEVICE_VERSION, version, sizeof version),
             text_of(cl, CL_DRIVER_VERSION, release, sizeof release));
    out->memory_bytes = number_of(cl, CL_DEVICE_GLOBAL_MEM_SIZE);
    out->caches[0].bytes = number_of(cl, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    out->cache_count = out->caches[0].bytes > 0;
}

static void close_device(wf_device *device) {
    wf_gpu_close_space((wf_gpu *)device);
    opencl_gpu *cl = (opencl_gpu *)device;
    if (cl->last_launch && check_process(NULL) == WF_OK) cl->api.clReleaseEvent(cl->last_launch);
    if (cl->context && check_process(NULL) == WF_OK) cl->api.clReleaseContext(cl->context);
    pthread_mutex_destroy(&cl->launching);
}

const wf_backend wf_backend_opencl = {
    .kind = "opencl",
    .typical = {.dialect = WF_DIALECT_OPENCL,
                .warp = 32,
                .wide_atomics = true,
                .max_block = 256,
                .argument_bytes = 1024,
                .shared_bytes = 32 << 10},
    .device_size = sizeof(opencl_gpu),
    .count = count_devices,
    .open = open_device,
    .close = close_device,
    .inspect = inspect,
    WF_GPU_BACKEND,
};
