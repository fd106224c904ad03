// mock_cuda.c: a libcuda.so.1 with imaginary GPUs, which aborts if the driver's rules are
// broken.
//
// Memory is the host's. It can run the rounding self-test and wf_take; any other kernel only takes
// time. As with the real driver, a wait spins unless its event was made to block.
//
// MOCK_CUDA_FAIL     the call that fails, counted from 1
// MOCK_CUDA_HANG     the launch that never ends, counted from 1
// MOCK_CUDA_DEVICES  how many GPUs there are (default 1); the last holds all columns
// MOCK_CUDA_NAME     their name
// MOCK_CUDA_RATE     the events a second of each (default: infinite)
// MOCK_CUDA_LOG      a file that gets a line for each allocation, upload, launch and foreign wait
// MOCK_CUDA_START    the seconds that the first cuInit takes
// MOCK_CUDA_VERSION  the driver's (default 13000)
// MOCK_CUDA_MAJOR    the GPUs' compute capability (default 9)
// MOCK_CUDA_BLOCK    the most threads that a kernel can have in a block (default 1024)
// MOCK_CUDA_INIT     the error that cuInit gives
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "device/code/rounding.h"
#include "device/cuda_api.h"

// The definitions below must match what the back end calls.
#define AS_PROTOTYPE(name, ...) int name(__VA_ARGS__); // NOLINT: these are declarations
WF_CUDA_FUNCTIONS(AS_PROTOTYPE)

enum { UNKNOWN_ERROR = 999, DEFAULT_SHARED_BYTES = 48 << 10, MOST_DEVICES = 16 };

static atomic_int calls, launches, objects, retained;
static _Thread_local int pushed;

// A context, a stream or an event: each is busy until some time.
typedef struct mock_clock {
    double until;
    bool blocks;
} mock_clock;

static mock_clock contexts[MOST_DEVICES];
static _Thread_local mock_clock *current;
static pthread_mutex_t launching = PTHREAD_MUTEX_INITIALIZER;

typedef struct mock_module {
    bool is_rounding;
    int shared_bytes;
} mock_module;

static mock_module taker = {false, DEFAULT_SHARED_BYTES};

static void require(bool condition, const char *rule) {
    if (condition) return;
    fprintf(stderr, "mock CUDA: %s\n", rule);
    abort();
}

static double setting(const char *name, double otherwise) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : otherwise;
}

static int most_threads(void) { return (int)setting("MOCK_CUDA_BLOCK", 1024); }

static void record(const char *what, size_t size) {
    const char *path = getenv("MOCK_CUDA_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (!log) return;
    fprintf(log, "%s %zu\n", what, size);
    fclose(log);
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static void await(const mock_clock *clock) {
    struct timespec t = {(time_t)clock->until, (long)(1e9 * fmod(clock->until, 1))};
    while (now() < clock->until)
        if (clock->blocks) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &t, NULL);
}

static void occupy(mock_clock *stream, int events) {
    pthread_mutex_lock(&launching);
    double start = fmax(now(), fmax(stream->until, current->until));
    if (++launches == setting("MOCK_CUDA_HANG", 0)) start += 1e6;
    stream->until = current->until = start + fmax(0, events) / setting("MOCK_CUDA_RATE", INFINITY);
    pthread_mutex_unlock(&launching);
}

static int outcome(void) {
    const char *chosen = getenv("MOCK_CUDA_FAIL");
    return chosen && ++calls == strtol(chosen, NULL, 10) ? UNKNOWN_ERROR : 0;
}

static int use(const void *object) {
    require(pushed > 0 && retained > 0, "no context is current");
    require(object, "a handle is null");
    return outcome();
}

static int create(void **object, size_t size) {
    require(size > 0, "an allocation is empty");
    if (use(object)) return UNKNOWN_ERROR;
    *object = malloc(size);
    require(*object, "the host is out of memory");
    memset(*object, 0x5a, size);
    objects++;
    return 0;
}

static int create_clock(void **clock, bool blocks) {
    int result = create(clock, sizeof(mock_clock));
    if (!result) *(mock_clock *)*clock = (mock_clock){0, blocks};
    return result;
}

static int synchronize(const mock_clock *clock) {
    int result = use(clock);
    await(clock);
    return result;
}

static int destroy(void *object) {
    require(pushed > 0 && object, "something is freed wrongly");
    free(object);
    objects--;
    return 0;
}

static int answer(int *out, int value) {
    *out = value;
    return outcome();
}

// NOLINTBEGIN(misc-unused-parameters, clang-diagnostic-unused-parameter)
#pragma GCC diagnostic ignored "-Wunused-parameter"

int cuInit(unsigned flags) {
    static atomic_bool started;
    if (!atomic_exchange(&started, true))
        await(&(mock_clock){now() + setting("MOCK_CUDA_START", 0), true});
    int error = (int)setting("MOCK_CUDA_INIT", 0);
    return error ? error : outcome();
}

int cuDriverGetVersion(int *out) { return answer(out, (int)setting("MOCK_CUDA_VERSION", 13000)); }
int cuDeviceGetCount(int *out) { return answer(out, (int)setting("MOCK_CUDA_DEVICES", 1)); }
int cuDeviceGet(int *device, int index) { return answer(device, index); }

int cuGetErrorString(int error, const char **out) {
    *out = "planted failure";
    return 0;
}

int cuDeviceGetName(char *out, int size, int device) {
    const char *name = getenv("MOCK_CUDA_NAME");
    snprintf(out, (size_t)size, "%s", name ? name : "Mock H100");
    return outcome();
}

int cuDeviceGetAttribute(int *out, int attribute, int device) {
    switch (attribute) {
    case WF_CUDA_DEVICE_MAX_THREADS_PER_BLOCK: return answer(out, 1024);
    case WF_CUDA_DEVICE_WARP_SIZE: return answer(out, 32);
    case WF_CUDA_DEVICE_MULTIPROCESSOR_COUNT: return answer(out, 132);
    case WF_CUDA_DEVICE_COMPUTE_CAPABILITY_MAJOR:
        return answer(out, (int)setting("MOCK_CUDA_MAJOR", 9));
    case WF_CUDA_DEVICE_L2_CACHE_SIZE: return answer(out, 50 << 20);
    case WF_CUDA_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR: return answer(out, 2048);
    case WF_CUDA_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return answer(out, 227 << 10);
    case WF_CUDA_DEVICE_PCI_BUS_ID: return answer(out, device);
    default: return answer(out, 0);
    }
}

// Its kernels do nothing, so it must not be given files to unpack.
int cuMemGetInfo_v2(size_t *unused, size_t *total) {
    *unused = *total = 0;
    return outcome();
}

int cuDeviceTotalMem_v2(size_t *out, int device) {
    *out = 128 << 20; // little, since a probe fills a part of it
    return outcome();
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    if (outcome()) return UNKNOWN_ERROR;
    *context = &contexts[device];
    retained++;
    return 0;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    require(pushed == 0, "the context was left current");
    require(--retained > 0 || objects == 0, "something was never freed");
    return 0;
}

int cuCtxPushCurrent_v2(void *context) {
    current = context;
    require(current >= contexts && current < contexts + MOST_DEVICES, "that is no context");
    pushed++;
    return 0;
}

int cuCtxPopCurrent_v2(void **context) {
    require(pushed-- > 0, "there is no context to pop");
    return 0;
}

int cuModuleLoadData(void **module, const void *image) {
    require(memcmp(image, "\177ELF", 4) == 0, "that is not a cubin");
    return create(module, sizeof(mock_module));
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
    *function = strcmp(name, "wf_take") == 0 ? &taker : module;
    if (*function == module)
        *(mock_module *)module =
            (mock_module){strcmp(name, "wf_rounding") == 0, DEFAULT_SHARED_BYTES};
    return use(module);
}

int cuFuncGetAttribute(int *out, int attribute, void *function) {
    return answer(out, attribute == WF_CUDA_FUNC_MAX_THREADS_PER_BLOCK ? most_threads() : 0);
}

int cuFuncSetAttribute(void *function, int attribute, int value) {
    ((mock_module *)function)->shared_bytes = value;
    return use(function);
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *out, void *function, int block,
                                                size_t shared_bytes) {
    return answer(out, 5);
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **arguments, void **extra) {
    const mock_module *module = function;
    require(grid_x > 0 && block_x > 0 && (int)block_x <= most_threads(),
            "the launch has a bad shape");
    require((int)shared_bytes <= module->shared_bytes, "that much shared memory needs opting in");
    if (module->is_rounding) wf_rounding(*(double **)arguments[0], *(int *)arguments[1]);
    if (module == &taker) {
        size_t size = 8 * (size_t) * (int *)arguments[2];
        memcpy(*(void **)arguments[1], *(void **)arguments[0], size);
        memset(*(void **)arguments[0], 0, size);
    } else if (!module->is_rounding) {
        record("launch", (size_t) * (int *)arguments[1]);
        occupy(stream, *(int *)arguments[1]);
    }
    return use(stream);
}

int cuModuleUnload(void *module) { return destroy(module); }
int cuStreamCreate(void **stream, unsigned flags) { return create_clock(stream, false); }
int cuStreamWaitEvent(void *stream, void *event, unsigned flags) { return use(event); }
int cuStreamDestroy_v2(void *stream) { return destroy(stream); }
int cuEventCreate(void **event, unsigned flags) {
    return create_clock(event, flags & WF_CUDA_EVENT_BLOCKING_SYNC);
}

int cuStreamSynchronize(void *stream) {
    if (stream != (void *)1) return synchronize(stream);
    record("legacy", 0); // CU_STREAM_LEGACY
    return use(stream);
}

int cuEventRecord(void *event, void *stream) {
    int result = use(event);
    ((mock_clock *)event)->until = ((mock_clock *)stream)->until;
    return result;
}

int cuEventQuery(void *event) {
    return now() < ((mock_clock *)event)->until ? WF_CUDA_NOT_READY : use(event);
}

int cuPointerGetAttribute(void *out, int attribute, wf_cuda_address at) {
    return answer(out, (int)setting("MOCK_CUDA_DEVICES", 1) - 1);
}

int cuEventSynchronize(void *event) { return synchronize(event); }
int cuEventDestroy_v2(void *event) { return destroy(event); }
int cuMemFree_v2(wf_cuda_address address) { return destroy((void *)address); }
int cuMemAllocHost_v2(void **out, size_t size) { return create(out, size); }
int cuMemFreeHost(void *bytes) { return destroy(bytes); }

int cuMemAlloc_v2(wf_cuda_address *out, size_t size) {
    record("allocate", size);
    void *bytes = NULL;
    int result = create(&bytes, size);
    *out = (wf_cuda_address)bytes;
    return result;
}

int cuMemcpyHtoDAsync_v2(wf_cuda_address to, const void *from, size_t size, void *stream) {
    record("upload", size);
    memcpy((void *)to, from, size);
    return use(stream);
}

int cuMemcpyDtoHAsync_v2(void *to, wf_cuda_address from, size_t size, void *stream) {
    memcpy(to, (const void *)from, size);
    return use(stream);
}

int cuMemcpyDtoDAsync_v2(wf_cuda_address to, wf_cuda_address from, size_t size, void *stream) {
    memcpy((void *)to, (const void *)from, size);
    return use(stream);
}

int cuCtxSynchronize(void) { return use((void *)1); }

int cuMemsetD8Async(wf_cuda_address address, unsigned char value, size_t size, void *stream) {
    memset((void *)address, value, size);
    return use(stream);
}
// NOLINTEND(misc-unused-parameters, clang-diagnostic-unused-parameter)
