// gpu.h: the probe's kernels, in CUDA and OpenCL C at once. It follows common.h.
//
// Each writes to `sink` only if its result has an unlikely value, so that no work can be left out.
#if defined(__OPENCL_VERSION__)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef uint u32;
typedef ulong u64;
#define KERNEL __kernel void
#define GLOBAL __global
#define LOCAL __local
#define THREAD ((u32)get_local_id(0))
#define BLOCK_SIZE ((u32)get_local_size(0))
#define GLOBAL_THREAD ((u32)get_global_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD atomic_add
#define STEP_float(x) x = fma(x, factor, term);
#else
typedef unsigned u32;
typedef unsigned long long u64;
#define KERNEL extern "C" __global__ void
#define GLOBAL
#define LOCAL __shared__
#define THREAD threadIdx.x
#define BLOCK_SIZE blockDim.x
#define GLOBAL_THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define BARRIER __syncthreads()
#define ATOMIC_ADD atomicAdd
#define STEP_float(x) x = fmaf(x, factor, term);
#endif
#define STEP_double(x) x = fma(x, factor, term);

#define UNLIKELY 0x9e3779b9u
#define LOCAL_WORDS 2048

#define RUN(count, type)                                                                      \
    case count:                                                                               \
        for (int i = 0; i < rounds; i++) {                                                    \
            WF_FOUR_TIMES(                                                                    \
                WF_FOUR_TIMES(WF_CHAINS_##count(STEP_##type) WF_CHAINS_##count(STEP_##type))) \
        }                                                                                     \
        if (WF_CHAINS_##count(WF_ADDED) term == UNLIKELY) *sink = 1;                          \
        break;

#define ARITHMETIC(type)                                               \
    KERNEL wf_probe_##type(GLOBAL u32 *sink, int rounds, int chains) { \
        const type factor = 0.9990234375f, term = (type)(THREAD + 1);  \
        WF_DECLARE_CHAINS(type, term, term)                            \
        switch (chains) { WF_CHAIN_COUNTS(RUN, type) }                 \
    }

ARITHMETIC(float)
ARITHMETIC(double)

// Walks round a ring of `count` items, in steps that are shorter than it. Threads start `spread`
// items apart.
#define WALK(type, fold)                                                              \
    u32 at = GLOBAL_THREAD * spread % count, sum = 0;                                 \
    for (int i = 0; i < rounds; i++) {                                                \
        type a, b, c, d;                                                              \
        READ(a) READ(b) READ(c) READ(d) sum += fold(a) ^ fold(b) ^ fold(c) ^ fold(d); \
    }                                                                                 \
    if (sum == UNLIKELY) *sink = 1;

#define READ(into) into = items[at], at = min(at + step, at + step - count);
#define FOLD_VECTOR(v) (v.x ^ v.y ^ v.z ^ v.w)

KERNEL wf_probe_stream(GLOBAL u32 *sink, int rounds, const GLOBAL uint4 *items, u32 count,
                       u32 spread, u32 step){WALK(uint4, FOLD_VECTOR)}

KERNEL wf_probe_stride(GLOBAL u32 *sink, int rounds, const GLOBAL u32 *items, u32 count, u32 spread,
                       u32 step){WALK(u32, )}

// The nearest cache is emptied between launches, so the block first reads `warm` of the lines.
KERNEL wf_probe_chase(GLOBAL u32 *sink, int steps, const GLOBAL u32 *words, u32 lines,
                      u32 line_words, u32 warm, u32 seed) {
    u32 sum = 0, at = 0, expected = 0;
    for (u32 line = THREAD; line < warm; line += BLOCK_SIZE) sum += words[line * line_words];
    if (sum == UNLIKELY) *sink = 1;
    BARRIER;
    if (THREAD != 0) return;
    for (int i = 0; i < steps; i++) WF_CHASE(words, at, expected, seed, lines, line_words)
    if (at == UNLIKELY) *sink = 1;
}

// Adds to words at random, among the first `count` of the sink or else in local memory.
KERNEL wf_probe_atomics(GLOBAL u32 *sink, int rounds, u32 count) {
    LOCAL u32 tile[LOCAL_WORDS];
    u32 seed = GLOBAL_THREAD * UNLIKELY;
    seed ^= seed >> 15;
    for (u32 i = THREAD; i < LOCAL_WORDS; i += BLOCK_SIZE) tile[i] = 0;
    BARRIER;
    if (count) {
        for (int i = 0; i < rounds; i++)
            ATOMIC_ADD(sink + (u32)((u64)WF_NEXT_RANDOM(seed) * count >> 32), (u32)i + 1);
    } else {
        for (int i = 0; i < rounds; i++)
            ATOMIC_ADD(tile + WF_NEXT_RANDOM(seed) / (0xffffffffu / LOCAL_WORDS + 1), (u32)i + 1);
    }
    BARRIER;
    if (tile[THREAD % LOCAL_WORDS] == UNLIKELY) *sink = 1;
}
