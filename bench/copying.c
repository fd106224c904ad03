// copying.c: the peers of a GPU that is fed from ordinary memory.
#include "copying.h"

#include <math.h>

#include "bench.h"
#include "device/cuda_api.h"
#include "device/library.h"

enum { ROUNDS = 4, PARTS = 64 }; // parts so large that the C library streams them past the cache

double *numbers_in_memory(size_t count) {
    double *values = malloc(count * sizeof *values);
    require(values != NULL, "out of memory");
#pragma omp parallel for
    for (size_t i = 0; i < count; i++) values[i] = (double)(i * 0x9e3779b97f4a7c15 >> 11) * 0x1p-53;
    return values;
}

// The first round also maps the target's pages, and so is never the best.
double parallel_copy_rate(const void *from, size_t bytes) {
    char *volatile to = malloc(bytes);
    require(to != NULL, "out of memory");
    size_t part = bytes / PARTS;
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
#pragma omp parallel for
        for (size_t i = 0; i < PARTS; i++)
            memcpy(to + i * part, (const char *)from + i * part, part);
        best = fmax(best, (double)(part * PARTS) / (now() - start));
    }
    free(to);
    return best;
}

#define AS_SYMBOL(name, ...) {#name, offsetof(wf_cuda_api, name)},
#define CUDA(name, ...) require(api.name(__VA_ARGS__) == 0, #name " failed")

double gpu_copy_rate(const void *from) {
    static const wf_library_symbol symbols[] = {WF_CUDA_FUNCTIONS(AS_SYMBOL)};
    wf_cuda_api api;
    if (wf_library_bind("libcuda.so.1", symbols, WF_COUNT_OF(symbols), &api, NULL) || api.cuInit(0))
        return NAN;
    int device;
    void *context, *stream, *pinned;
    wf_cuda_address to;
    CUDA(cuDeviceGet, &device, 0);
    CUDA(cuDevicePrimaryCtxRetain, &context, device);
    CUDA(cuCtxPushCurrent_v2, context);
    CUDA(cuStreamCreate, &stream, WF_CUDA_STREAM_NON_BLOCKING);
    CUDA(cuMemAlloc_v2, &to, GPU_COPY_BYTES);
    CUDA(cuMemAllocHost_v2, &pinned, GPU_COPY_BYTES);
    memset(pinned, 1, GPU_COPY_BYTES);
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        CUDA(cuMemcpyHtoDAsync_v2, to, from ? from : pinned, GPU_COPY_BYTES, stream);
        CUDA(cuStreamSynchronize, stream);
        best = fmax(best, GPU_COPY_BYTES / (now() - start));
    }
    CUDA(cuMemFreeHost, pinned);
    CUDA(cuMemFree_v2, to);
    CUDA(cuStreamDestroy_v2, stream);
    CUDA(cuCtxPopCurrent_v2, &context);
    CUDA(cuDevicePrimaryCtxRelease_v2, device);
    return best;
}
