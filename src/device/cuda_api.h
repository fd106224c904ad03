// cuda_api.h: the part of NVIDIA's driver API that is used, so that the build needs no toolkit.
//
// Every handle is a pointer, and every function returns 0 or an error's number.
#ifndef WF_DEVICE_CUDA_API_H
#define WF_DEVICE_CUDA_API_H

#include <stddef.h>

typedef unsigned long long wf_cuda_address;

enum {
    WF_CUDA_OUT_OF_MEMORY = 2,
    WF_CUDA_NOT_INITIALIZED = 3,
    WF_CUDA_STUB_LIBRARY = 34,
    WF_CUDA_DEVICE_UNAVAILABLE = 46,
    WF_CUDA_NO_DEVICE = 100,
    WF_CUDA_UNSUPPORTED_PTX_VERSION = 222,
    WF_CUDA_NOT_READY = 600,
    WF_CUDA_ILLEGAL_ADDRESS = 700,
    WF_CUDA_LAUNCH_TIMEOUT = 702,
    WF_CUDA_SYSTEM_DRIVER_MISMATCH = 803
};

enum {
    WF_CUDA_DEVICE_MAX_THREADS_PER_BLOCK = 1,
    WF_CUDA_DEVICE_WARP_SIZE = 10,
    WF_CUDA_DEVICE_MULTIPROCESSOR_COUNT = 16,
    WF_CUDA_DEVICE_PCI_BUS_ID = 33,
    WF_CUDA_DEVICE_PCI_DEVICE_ID = 34,
    WF_CUDA_DEVICE_L2_CACHE_SIZE = 38,
    WF_CUDA_DEVICE_MAX_THREADS_PER_MULTIPROCESSOR = 39,
    WF_CUDA_DEVICE_PCI_DOMAIN_ID = 50,
    WF_CUDA_DEVICE_COMPUTE_CAPABILITY_MAJOR = 75,
    WF_CUDA_DEVICE_COMPUTE_CAPABILITY_MINOR = 76,
    WF_CUDA_DEVICE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97
};

enum {
    WF_CUDA_FUNC_MAX_THREADS_PER_BLOCK = 0,
    WF_CUDA_FUNC_SHARED_SIZE_BYTES = 1,
    WF_CUDA_FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
};

enum { WF_CUDA_POINTER_DEVICE_ORDINAL = 9 };
enum { WF_CUDA_STREAM_NON_BLOCKING = 1 };
enum { WF_CUDA_EVENT_BLOCKING_SYNC = 1, WF_CUDA_EVENT_DISABLE_TIMING = 2 };

// X(exported name, parameters…). Where a name ends in _v2, the plain one is an older function with
// other parameters.
#define WF_CUDA_FUNCTIONS(X)                                                                     \
    X(cuInit, unsigned flags)                                                                    \
    X(cuDriverGetVersion, int *)                                                                 \
    X(cuGetErrorString, int, const char **)                                                      \
    X(cuDeviceGetCount, int *)                                                                   \
    X(cuDeviceGet, int *device, int index)                                                       \
    X(cuDeviceGetName, char *, int size, int device)                                             \
    X(cuDeviceGetAttribute, int *, int attribute, int device)                                    \
    X(cuDeviceTotalMem_v2, size_t *, int device)                                                 \
    X(cuDevicePrimaryCtxRetain, void **context, int device)                                      \
    X(cuDevicePrimaryCtxRelease_v2, int device)                                                  \
    X(cuCtxPushCurrent_v2, void *context)                                                        \
    X(cuCtxPopCurrent_v2, void **context)                                                        \
    X(cuCtxSynchronize, void)                                                                    \
    X(cuModuleLoadData, void **module, const void *image)                                        \
    X(cuModuleUnload, void *module)                                                              \
    X(cuModuleGetFunction, void **function, void *module, const char *name)                      \
    X(cuFuncGetAttribute, int *, int attribute, void *function)                                  \
    X(cuFuncSetAttribute, void *function, int attribute, int value)                              \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *, void *function, int block,             \
      size_t shared_bytes)                                                                       \
    X(cuStreamCreate, void **stream, unsigned flags)                                             \
    X(cuStreamSynchronize, void *stream)                                                         \
    X(cuStreamWaitEvent, void *stream, void *event, unsigned flags)                              \
    X(cuStreamDestroy_v2, void *stream)                                                          \
    X(cuEventCreate, void **event, unsigned flags)                                               \
    X(cuEventRecord, void *event, void *stream)                                                  \
    X(cuEventQuery, void *event)                                                                 \
    X(cuEventSynchronize, void *event)                                                           \
    X(cuEventDestroy_v2, void *event)                                                            \
    X(cuPointerGetAttribute, void *value, int attribute, wf_cuda_address)                        \
    X(cuMemGetInfo_v2, size_t *unused, size_t *total)                                            \
    X(cuMemAlloc_v2, wf_cuda_address *, size_t size)                                             \
    X(cuMemFree_v2, wf_cuda_address)                                                             \
    X(cuMemAllocHost_v2, void **, size_t size)                                                   \
    X(cuMemFreeHost, void *)                                                                     \
    X(cuMemcpyHtoDAsync_v2, wf_cuda_address to, const void *from, size_t size, void *stream)     \
    X(cuMemcpyDtoHAsync_v2, void *to, wf_cuda_address from, size_t size, void *stream)           \
    X(cuMemcpyDtoDAsync_v2, wf_cuda_address to, wf_cuda_address from, size_t size, void *stream) \
    X(cuMemsetD8Async, wf_cuda_address, unsigned char value, size_t size, void *stream)          \
    X(cuLaunchKernel, void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,         \
      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, \
      void **arguments, void **extra)

#define WF_CUDA_AS_POINTER(name, ...) int (*name)(__VA_ARGS__); // NOLINT: these are declarations

typedef struct wf_cuda_api {
    WF_CUDA_FUNCTIONS(WF_CUDA_AS_POINTER)
} wf_cuda_api;

#endif
