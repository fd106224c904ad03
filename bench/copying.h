// copying.h: how fast this machine moves bytes, with no work done on them.
#ifndef WF_BENCH_COPYING_H
#define WF_BENCH_COPYING_H

#include <stddef.h>

enum { GPU_COPY_BYTES = 256 << 20 };

// Numbers between 0 and 1, in memory from malloc.
double *numbers_in_memory(size_t count);

// Bytes a second with every core calling memcpy, at the best of a few rounds.
double parallel_copy_rate(const void *from, size_t bytes);

// Bytes a second to the first CUDA GPU, or NaN if there is none. With NULL they come from pinned
// memory, and otherwise `from` has GPU_COPY_BYTES.
double gpu_copy_rate(const void *from);

#endif
