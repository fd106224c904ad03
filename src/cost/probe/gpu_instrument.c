// gpu_instrument.c: runs the probe's exercises through a GPU's driver table.
//
// They are timed on the host, which is the same for every driver, less the time of an empty launch.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "cost/probe/code/common.h"
#include "cost/probe/instrument.h"
#include "device/gpu.h"

enum { FLOATS, DOUBLES, STREAM, STRIDE, CHASE, ATOMICS, KERNELS };
enum {
    USUAL_BLOCK = 256,
    LARGEST_BLOCK = 1024,
    WAVES = 4,                // of blocks that compute, so that the units end evenly
    STAGED_BYTES = 16 << 20,  // of one transfer
    SINK_BYTES = 4 << 20,     // which atomics may spread over
    WARMED_BYTES = 512 << 10, // more than any nearest cache
    MOST_PASSES = 200,
    EMPTY_LAUNCHES = 100
};

typedef struct gpu_instrument {
    wf_instrument base;
    wf_gpu *gpu;
    bool entered;
    wf_gpu_kernel kernels[KERNELS];
    wf_gpu_stream stream;
    wf_gpu_buffer words, spare, sink; // each of the words holds its own index
    wf_gpu_pinned pinned;
    void *pageable;
    double overhead;
    uint32_t seed;
} gpu_instrument;

// One kernel, launched some times over. The sink is its first argument.
typedef struct launches {
    wf_gpu_kernel kernel;
    int blocks, times;
    wf_gpu_argument arguments[7];
    int argument_count;
    double work; // of one launch
} launches;

static const wf_device_info *info_of(const gpu_instrument *g) { return &g->gpu->base.info; }

static void pass_number(launches *l, size_t value) {
    l->arguments[l->argument_count++] = wf_gpu_narrow_argument((int32_t)(uint32_t)value);
}

static void pass_buffer(launches *l, wf_gpu_buffer buffer) {
    l->arguments[l->argument_count++] = wf_gpu_buffer_argument(buffer);
}

// With as many blocks as the device holds at once.
static launches begin(const gpu_instrument *g, int kernel) {
    launches l = {g->kernels[kernel], info_of(g)->compute_units, .times = 1};
    if (!info_of(g)->target.serial) l.blocks *= l.kernel.resident;
    pass_buffer(&l, g->sink);
    return l;
}

static launches compute(const gpu_instrument *g, const wf_exercise *e, int rounds) {
    launches l = begin(g, e->kind == WF_EXERCISE_FLOATS ? FLOATS : DOUBLES);
    if (e->block) l.kernel.block = e->block;
    l.blocks = e->threads ? e->threads / l.kernel.block : WAVES * l.blocks;
    pass_number(&l, (size_t)rounds);
    pass_number(&l, (size_t)e->chains);
    l.work = 2.0 * rounds * WF_STEPS_IN_ROUND * e->chains * l.blocks * l.kernel.block;
    return l;
}

// Reads every `stride`-th of `count` items. The number of blocks shares no factor with the sizes of
// working sets, so that a compute unit meets all of a set, and cannot keep its own part cached.
static launches walk(const gpu_instrument *g, int kernel, size_t count, size_t stride, int amount) {
    launches l = begin(g, kernel);
    size_t item_bytes = kernel == STREAM ? 16 : 4;
    bool serial = info_of(g)->target.serial;
    while (!serial && !(l.blocks % 2 && l.blocks % 3 && l.blocks % 5 && l.blocks % 7)) l.blocks--;
    size_t threads = (size_t)l.blocks * (size_t)l.kernel.block, rounds = (size_t)amount;
    size_t in_pass = count / stride / threads / WF_READS_IN_ROUND;
    // Over many passes threads drift apart, until one finds what another has just read. So where
    // that would flatter the memory, each pass is a launch.
    if (count * item_bytes >= g->base.bytes / 4) {
        rounds = in_pass ? in_pass : 1;
        l.times = (int)fmin(MOST_PASSES, ceil(amount / (double)rounds));
    }
    pass_number(&l, rounds);
    pass_buffer(&l, g->words);
    pass_number(&l, count);
    pass_number(&l, serial ? count / threads : stride);
    pass_number(&l, (serial ? stride : stride * threads) % count);
    l.work = (double)(rounds * WF_READS_IN_ROUND * threads * item_bytes);
    return l;
}

static launches chase(gpu_instrument *g, size_t bytes, int steps) {
    launches l = begin(g, CHASE);
    size_t line = info_of(g)->is_gpu ? 128 : 64;
    l.blocks = 1;
    pass_number(&l, (size_t)steps);
    pass_buffer(&l, g->words);
    pass_number(&l, bytes / line);
    pass_number(&l, line / 4);
    pass_number(&l, (bytes < WARMED_BYTES ? bytes : WARMED_BYTES) / line);
    pass_number(&l, g->seed += 0x9e3779b9);
    l.work = steps;
    return l;
}

static launches atomics(const gpu_instrument *g, size_t bytes, int rounds) {
    launches l = begin(g, ATOMICS);
    pass_number(&l, (size_t)rounds);
    pass_number(&l, (bytes < SINK_BYTES ? bytes : SINK_BYTES) / 4);
    l.work = (double)rounds * l.blocks * l.kernel.block;
    return l;
}

static wf_status time_launches(gpu_instrument *g, launches l, wf_timing *out, wf_error *err) {
    const wf_gpu_driver *driver = g->gpu->driver;
    double start = wf_now();
    for (int i = 0; i < l.times; i++)
        WF_TRY(driver->launch(g->gpu, g->stream, &l.kernel, l.blocks, l.arguments, l.argument_count,
                              err));
    WF_TRY(driver->finish(g->gpu, g->stream, err));
    double seconds = fmax(wf_now() - start, 1e-9);
    *out = (wf_timing){fmax(seconds - g->overhead, seconds / 2), l.work * l.times};
    return WF_OK;
}

static wf_status transfer(gpu_instrument *g, wf_exercise_kind kind, int times, wf_timing *out,
                          wf_error *err) {
    const wf_gpu_driver *driver = g->gpu->driver;
    void *host = kind == WF_EXERCISE_PAGEABLE ? g->pageable : g->pinned.bytes;
    double start = wf_now();
    for (int i = 0; i < times; i++)
        WF_TRY(kind == WF_EXERCISE_DOWNLOAD
                   ? driver->download(g->gpu, g->stream, g->spare, 0, STAGED_BYTES, host, err)
                   : driver->upload(g->gpu, g->stream, g->spare, 0, STAGED_BYTES, host, err));
    WF_TRY(driver->finish(g->gpu, g->stream, err));
    *out = (wf_timing){fmax(wf_now() - start, 1e-9), (double)times * STAGED_BYTES};
    return WF_OK;
}

// Leaves a working set in the caches that all units share.
static wf_status warm_up(gpu_instrument *g, size_t bytes, wf_error *err) {
    double in_round = walk(g, STREAM, 64, 1, 1).work;
    int rounds = (int)ceil((double)bytes / in_round);
    return time_launches(g, walk(g, STREAM, bytes / 16, 1, rounds), &(wf_timing){0}, err);
}

static wf_status run(wf_instrument *base, const wf_exercise *e, int amount, wf_timing *out,
                     wf_error *err) {
    gpu_instrument *g = (gpu_instrument *)base;
    switch (e->kind) {
    case WF_EXERCISE_FLOATS:
    case WF_EXERCISE_DOUBLES:
        // OpenCL on a CPU may compile the kernel again for each shape of launch.
        if (info_of(g)->target.serial) WF_TRY(time_launches(g, compute(g, e, 0), out, err));
        return time_launches(g, compute(g, e, amount), out, err);
    case WF_EXERCISE_STREAM:
        return time_launches(g, walk(g, STREAM, e->bytes / 16, 1, amount), out, err);
    case WF_EXERCISE_STRIDE:
        return time_launches(g, walk(g, STRIDE, base->bytes / 4, e->bytes / 4, amount), out, err);
    case WF_EXERCISE_CHASE:
        WF_TRY(warm_up(g, e->bytes, err));
        return time_launches(g, chase(g, e->bytes, amount), out, err);
    case WF_EXERCISE_ATOMICS: return time_launches(g, atomics(g, e->bytes, amount), out, err);
    default: return transfer(g, e->kind, amount, out, err);
    }
}

static void close_instrument(wf_instrument *base) {
    gpu_instrument *g = (gpu_instrument *)base;
    const wf_gpu_driver *driver = g->gpu->driver;
    if (g->entered) {
        if (g->stream) driver->finish(g->gpu, g->stream, NULL);
        driver->unpin(g->gpu, g->stream, &g->pinned);
        driver->close_stream(g->gpu, g->stream);
        driver->release(g->gpu, g->words);
        driver->release(g->gpu, g->spare);
        driver->release(g->gpu, g->sink);
        for (int i = 0; i < KERNELS; i++) driver->unload(g->gpu, &g->kernels[i]);
        wf_gpu_leave(g->gpu);
    }
    free(g->pageable);
    free(g);
}

// In the largest block that the kernel can have, up to `block`.
static wf_status load(gpu_instrument *g, const wf_text *binary, const char *entry, int block,
                      wf_gpu_kernel *kernel, wf_error *err) {
    int most = info_of(g)->target.max_block;
    for (block = block < most ? block : most;; block /= 2) {
        g->gpu->driver->unload(g->gpu, kernel);
        *kernel = (wf_gpu_kernel){.block = block};
        wf_status status = g->gpu->driver->load(g->gpu, binary, entry, kernel, err);
        if (status != WF_EDECLINED || block == 1) return status;
    }
}

static wf_status load_all(gpu_instrument *g, const wf_text *binary, wf_error *err) {
    static const char *const entries[KERNELS] = {"wf_probe_float",  "wf_probe_double",
                                                 "wf_probe_stream", "wf_probe_stride",
                                                 "wf_probe_chase",  "wf_probe_atomics"};
    WF_TRY(load(g, binary, entries[FLOATS], LARGEST_BLOCK, &g->kernels[FLOATS], err));
    g->base.max_block = g->kernels[FLOATS].block;
    int block = info_of(g)->target.serial ? 1 : USUAL_BLOCK;
    for (int i = 0; i < KERNELS; i++)
        WF_TRY(load(g, binary, entries[i], block, &g->kernels[i], err));
    return WF_OK;
}

static wf_status compile(gpu_instrument *g, wf_error *err) {
    wf_text source = {0}, binary = {0};
    wf_instrument_source("src/cost/probe/code/gpu.h", &source);
    wf_status status = wf_text_status(&source, err);
    if (!status) status = g->gpu->driver->compile(g->gpu, source.data, &binary, err);
    if (!status) status = load_all(g, &binary, err);
    wf_text_release(&source);
    wf_text_release(&binary);
    return status;
}

static wf_status take_memory(gpu_instrument *g, wf_error *err) {
    const wf_gpu_driver *driver = g->gpu->driver;
    WF_TRY(driver->open_stream(g->gpu, &g->stream, err));
    WF_TRY(driver->allocate(g->gpu, g->base.bytes, &g->words, err));
    WF_TRY(driver->allocate(g->gpu, STAGED_BYTES, &g->spare, err));
    WF_TRY(driver->allocate(g->gpu, SINK_BYTES, &g->sink, err));
    WF_TRY(driver->pin(g->gpu, g->stream, STAGED_BYTES, &g->pinned, err));
    uint32_t *staged = g->pinned.bytes, index = 0;
    for (size_t at = 0; at < g->base.bytes; at += STAGED_BYTES) {
        for (size_t i = 0; i < STAGED_BYTES / 4; i++) staged[i] = index++;
        WF_TRY(driver->upload(g->gpu, g->stream, g->words, at, STAGED_BYTES, staged, err));
        WF_TRY(driver->finish(g->gpu, g->stream, err));
    }
    g->pageable = malloc(STAGED_BYTES);
    if (!g->pageable) return wf_out_of_memory(err);
    memcpy(g->pageable, staged, STAGED_BYTES);
    return WF_OK;
}

static wf_status time_overhead(gpu_instrument *g, wf_error *err) {
    const wf_exercise idle = {WF_EXERCISE_FLOATS, .threads = 1, .block = 1, .chains = 1};
    double least = INFINITY, start = wf_now();
    for (int i = 0; i < EMPTY_LAUNCHES && (i < 3 || wf_now() < start + 0.1); i++) {
        wf_timing timing;
        WF_TRY(time_launches(g, compute(g, &idle, 0), &timing, err));
        least = fmin(least, timing.seconds);
    }
    g->overhead = least;
    return WF_OK;
}

wf_status wf_gpu_instrument_open(wf_device *device, const wf_device_facts *facts,
                                 wf_instrument **out, wf_error *err) {
    gpu_instrument *g = calloc(1, sizeof *g);
    if (!g) return wf_out_of_memory(err);
    g->gpu = (wf_gpu *)device;
    g->base = (wf_instrument){wf_instrument_bytes(info_of(g), facts), 0, run, wf_instrument_clock,
                              close_instrument};
    wf_status status = wf_gpu_enter(g->gpu, err);
    g->entered = !status;
    if (!status) status = compile(g, err);
    if (!status) status = take_memory(g, err);
    if (!status) status = time_overhead(g, err);
    if (status) {
        close_instrument(&g->base);
        return status;
    }
    *out = &g->base;
    return WF_OK;
}
