// gpu.h: the one GPU back end, and the thin driver table through which it reaches CUDA or OpenCL.
#ifndef WF_DEVICE_GPU_H
#define WF_DEVICE_GPU_H

#include <stdatomic.h>

#include "device/backend.h"
#include "device/cache.h"

typedef struct wf_gpu wf_gpu;

// Handles. The driver alone knows what they point at, and NULL is none.
typedef void *wf_gpu_buffer; // device memory; it is passed to a kernel as it stands
typedef void *wf_gpu_stream; // runs what it is given in order, while the host goes on

enum { WF_VIEW_ALIGNMENT = 4096 }; // of a part of a buffer that serves as a buffer itself

// Host memory that the device can copy to and from without the host's help.
typedef struct wf_gpu_pinned {
    void *bytes;
    void *handle;
} wf_gpu_pinned;

// A point in a stream. Starts zeroed, apart from `sleeps`, and may be placed again and again.
typedef struct wf_gpu_fence {
    void *handle;
    bool sleeps; // a thread that waits here gives up its core at once, at a cost in latency
} wf_gpu_fence;

typedef struct wf_gpu_kernel {
    void *module, *function;
    void *taker; // the module's wf_take, where kernels can write to pinned memory; `load` sets it
    int block;   // threads in a block
    size_t shared_bytes; // of local memory in a block
    int resident;        // blocks that a compute unit holds at once; `load` sets it
} wf_gpu_kernel;

typedef struct wf_gpu_argument {
    size_t size;
    union {
        wf_gpu_buffer buffer;
        uint64_t wide;
        int32_t narrow;
    } value;
} wf_gpu_argument;

// Any thread may call these, between `enter` and `leave`. No size is 0. A function that releases
// something accepts what a failure left behind.
typedef struct wf_gpu_driver {
    wf_status (*enter)(wf_gpu *, wf_error *); // these two may be NULL
    void (*leave)(wf_gpu *);

    // `compile` appends a binary that `load` takes, in this process or a later one. The caller of
    // `load` sets the kernel's block and shared_bytes; WF_EDECLINED means that they do not fit.
    wf_status (*compile)(wf_gpu *, const char *source, wf_text *binary, wf_error *);
    wf_status (*load)(wf_gpu *, const wf_text *binary, const char *entry, wf_gpu_kernel *,
                      wf_error *);
    void (*unload)(wf_gpu *, wf_gpu_kernel *);

    wf_status (*open_stream)(wf_gpu *, wf_gpu_stream *, wf_error *);
    wf_status (*finish)(wf_gpu *, wf_gpu_stream, wf_error *);
    void (*close_stream)(wf_gpu *, wf_gpu_stream);

    wf_status (*allocate)(wf_gpu *, size_t size, wf_gpu_buffer *, wf_error *);
    void (*release)(wf_gpu *, wf_gpu_buffer);
    // A view is a part of a buffer, from an aligned place, which a kernel takes as a buffer.
    wf_status (*view)(wf_gpu *, wf_gpu_buffer, size_t at, size_t size, wf_gpu_buffer *, wf_error *);
    void (*release_view)(wf_gpu *, wf_gpu_buffer);
    wf_status (*free_memory)(wf_gpu *, uint64_t *bytes, wf_error *); // as far as the driver tells
    wf_status (*pin)(wf_gpu *, wf_gpu_stream, size_t size, wf_gpu_pinned *, wf_error *);
    void (*unpin)(wf_gpu *, wf_gpu_stream, wf_gpu_pinned *);

    // These only join the stream, so host memory must stay as it is until they are known to be
    // done.
    wf_status (*upload)(wf_gpu *, wf_gpu_stream, wf_gpu_buffer, size_t at, size_t size,
                        const void *from, wf_error *);
    wf_status (*download)(wf_gpu *, wf_gpu_stream, wf_gpu_buffer, size_t at, size_t size, void *to,
                          wf_error *);
    // The same, to an address on the device. On OpenCL that is the start of a buffer.
    wf_status (*copy)(wf_gpu *, wf_gpu_stream, wf_gpu_buffer, size_t at, size_t size, void *to,
                      wf_error *);
    wf_status (*zero)(wf_gpu *, wf_gpu_stream, wf_gpu_buffer, size_t at, size_t size, wf_error *);
    wf_status (*launch)(wf_gpu *, wf_gpu_stream, const wf_gpu_kernel *, int blocks,
                        wf_gpu_argument *, int count, wf_error *);

    // `hold` makes a stream wait for where the fence is now, and `poll` says whether its own stream
    // has got there. `sleep` waits for that; it is NULL where the driver might spin instead.
    wf_status (*place)(wf_gpu *, wf_gpu_stream, wf_gpu_fence *, wf_error *);
    wf_status (*hold)(wf_gpu *, wf_gpu_stream, const wf_gpu_fence *, wf_error *);
    wf_status (*poll)(wf_gpu *, const wf_gpu_fence *, bool *reached, wf_error *);
    wf_status (*sleep)(wf_gpu *, const wf_gpu_fence *, wf_error *);
    void (*remove)(wf_gpu *, wf_gpu_fence *);
} wf_gpu_driver;

// A driver's device begins with this.
struct wf_gpu {
    wf_device base;
    const wf_gpu_driver *driver;
    wf_cache_key identity;              // of the hardware, the driver, the compiler and its options
    atomic_bool trusted;                // it is known to pass the rounding self-test
    _Atomic(wf_gpu_stream) idle_stream; // for copies of buffers, or NULL
};

typedef struct wf_gpu_plan {
    wf_plan base;
    wf_gpu_kernel kernel;
} wf_gpu_plan;

typedef struct wf_gpu_queue {
    wf_queue base;
    struct wf_gpu_pipeline *pipeline;
} wf_gpu_queue;

static inline wf_status wf_gpu_enter(wf_gpu *gpu, wf_error *err) {
    return gpu->driver->enter ? gpu->driver->enter(gpu, err) : WF_OK;
}

static inline void wf_gpu_leave(wf_gpu *gpu) {
    if (gpu->driver->leave) gpu->driver->leave(gpu);
}

static inline wf_gpu_argument wf_gpu_buffer_argument(wf_gpu_buffer buffer) {
    return (wf_gpu_argument){sizeof buffer, {.buffer = buffer}};
}

static inline wf_gpu_argument wf_gpu_wide_argument(uint64_t value) {
    return (wf_gpu_argument){sizeof value, {.wide = value}};
}

static inline wf_gpu_argument wf_gpu_narrow_argument(int32_t value) {
    return (wf_gpu_argument){sizeof value, {.narrow = value}};
}

// Waits until a fence is reached, between `enter` and `leave`.
wf_status wf_gpu_await(wf_gpu *, const wf_gpu_fence *, wf_error *);

// Loads a kernel whose block and shared_bytes are set, from the cache or through the compiler. It
// lies between `enter` and `leave`. Sets *ready unless the mode forbids a compiler that is needed.
wf_status wf_gpu_obtain(wf_gpu *, const char *source, const char *entry, wf_compile_mode,
                        wf_gpu_kernel *, bool *ready, wf_error *);

void wf_gpu_close_space(wf_gpu *); // before the device closes
wf_status wf_gpu_free_memory(wf_device *, uint64_t *bytes, wf_error *);

void wf_gpu_identify(const wf_device *, wf_cache_key *);
wf_status wf_gpu_compile(wf_plan *, wf_compile_mode, bool *ready, wf_error *);
void wf_gpu_free_plan(wf_plan *);
wf_status wf_gpu_open_queue(wf_queue *, wf_error *);
void wf_gpu_close_queue(wf_queue *);
wf_status wf_gpu_refresh(wf_queue *, wf_error *);
wf_status wf_gpu_submit(wf_queue *, const wf_chunk *, wf_rows *, wf_error *);
wf_status wf_gpu_catch_up(wf_queue *, int unfinished, wf_error *);
wf_status wf_gpu_wait(wf_queue *, wf_error *);
wf_status wf_gpu_drain(wf_queue *, wf_tally *into, wf_error *);
wf_status wf_gpu_drain_sparse(wf_queue *, wf_tally *into, wf_error *);

// What is next submitted to the first queue waits for all that has been to the second.
wf_status wf_gpu_hold_queue(wf_queue *, wf_queue *earlier, wf_error *);

// The rows of a wf_backend that all GPUs share.
#define WF_GPU_BACKEND                                                                         \
    .plan_size = sizeof(wf_gpu_plan), .queue_size = sizeof(wf_gpu_queue),                      \
    .compile = wf_gpu_compile, .free_plan = wf_gpu_free_plan, .open_queue = wf_gpu_open_queue, \
    .close_queue = wf_gpu_close_queue, .submit = wf_gpu_submit, .wait = wf_gpu_wait,           \
    .catch_up = wf_gpu_catch_up, .drain = wf_gpu_drain, .identify = wf_gpu_identify,           \
    .refresh = wf_gpu_refresh, .drain_sparse = wf_gpu_drain_sparse

#endif
