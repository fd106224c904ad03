// cuda.h: what the shared GPU code needs from CUDA. opencl.h is its twin.

typedef bool bit;
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
typedef u32 wf_last_word; // of a struct of doubles

#define WF_GLOBAL
#define WF_LOCAL
#define WF_INLINE static __device__ __forceinline__
#define WF_FUNCTION static __device__
#define WF_OUTLINE static __device__ __noinline__
#define WF_TWINS_ALIGNMENT __attribute__((aligned(16)))
#define WF_TABLE static __device__ const
#define WF_KERNEL extern "C" __global__ __launch_bounds__(WF_BLOCK, WF_RESIDENT_BLOCKS)
#define WF_RARELY(condition) __builtin_expect(!!(condition), 0)

// Named directly, not through a pointer, so that its atomics are known to be on shared memory.
extern __shared__ u64 wf_shared[];
#define WF_DECLARE_TILES(name) u32 *const name = 0
#define wf_tiles(pointer) ((u32 *)wf_shared)

// An address there that stays in a register. The compiler would rather work it out at every use.
typedef u32 wf_bookmark;
WF_INLINE wf_bookmark wf_mark(u32 *word) {
    u32 address = (u32)__cvta_generic_to_shared(word);
    return __shfl_sync(__activemask(), address, threadIdx.x); // from itself
}
#define wf_marked(bookmark) ((u32 *)__cvta_shared_to_generic(bookmark))

#define wf_thread_number() threadIdx.x
#define wf_block_number() blockIdx.x
#define wf_block_count() gridDim.x
#define wf_barrier() __syncthreads()
#define wf_fence() __threadfence()

#if WF_READS_READ_ONLY
#define WF_READ_ONLY __restrict__
#define wf_read(address) __ldg(address)
#else
#define WF_READ_ONLY
#define wf_read(address) (*(address))
#endif

#define wf_wide(T)                           \
    struct __align__(WF_WIDTH * sizeof(T)) { \
        T values[WF_WIDTH];                  \
    }
#define wf_prefetch(address) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))

// The upper word of high:low, shifted left by `count` modulo 32.
#define wf_shift_pair(low, high, count) __funnelshift_l(low, high, count)

// Each adds the carry out of x + y to a number of one word, or of two.
WF_INLINE void wf_carry_32(u32 x, u32 y, u32 *into) {
    asm("{.reg .u32 s; add.cc.u32 s, %1, %2; addc.u32 %0, %0, 0;}" : "+r"(*into) : "r"(x), "r"(y));
}

WF_INLINE void wf_carry_64(u32 x, u32 y, u32 *low, u32 *high) {
    asm("{.reg .u32 s; add.cc.u32 s, %2, %3; addc.cc.u32 %0, %0, 0; addc.u32 %1, %1, 0;}"
        : "+r"(*low), "+r"(*high)
        : "r"(x), "r"(y));
}

#define wf_mul_high __umul64hi
#define wf_add_128(low, high, x, y) \
    asm("add.cc.u64 %0, %0, %2; addc.u64 %1, %1, %3;" : "+l"(low), "+l"(high) : "l"(x), "l"(y))

// The compiler would multiply 64 bits, and add a product of zeros.
WF_INLINE u64 wf_mul_32_to_64(u32 x, u32 y) {
    u64 product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(x), "r"(y));
    return product;
}

#define wf_add_32 atomicAdd
#define wf_or_32 atomicOr
#define wf_flip_32 atomicXor
#define wf_swap_32 atomicExch
#define wf_swap_if_32 atomicCAS
#define wf_add_64 atomicAdd
#define wf_max_64 atomicMax
#define wf_swap_64 atomicExch
#define wf_swap_if_64 atomicCAS
#define wf_peek_32(word) (*(volatile u32 *)(word))
#define wf_peek_64(word) (*(volatile u64 *)(word))
#define wf_peek_local wf_peek_32
#define wf_peek_local_64 wf_peek_64
#define wf_glance_64(word) __ldca(word) // like a peek, but it may be out of date

WF_INLINE u32 wf_opaque(u32 x) {
    asm volatile("" : "+r"(x));
    return x;
}
#define wf_busy_threads() __popc(__activemask())
#define wf_some(condition) (__any_sync(__activemask(), condition) || (condition))
#define wf_lane_number() ((i32)(threadIdx.x % WF_WARP))
#define wf_pick(x, lane) __shfl_sync(~0u, x, lane)
#define wf_vote(mask, condition) __any_sync(mask, condition)
#define wf_ballot(condition) __ballot_sync(~0u, condition)
#define wf_popcount(x) ((u32)__popc(x))
#define wf_active_lanes __activemask
#define wf_lowest_bit(x) ((u32)__ffs(x) - 1)
#define wf_highest_bit(x) (31 - (u32)__clz(x))
#define wf_shuffle(mask, x, lane) __shfl_sync(mask, (u32)(x), lane)
#define wf_shuffle_down(mask, x, by) __shfl_down_sync(mask, x, by)

#define wf_bitcast_f32(x) __uint_as_float(x)
#define wf_bitcast_u32(x) __float_as_uint(x)
#define wf_bitcast_f64(x) __longlong_as_double((i64)(x))
#define wf_bitcast_u64(x) ((u64)__double_as_longlong(x))
#define wf_upper_bits(x) ((u32)__double2hiint(x))

#define wf_saturate_i32(x) __double2int_rd(x)
#define wf_sqrt_f32 __fsqrt_rn
#define wf_sqrt_f64 __dsqrt_rn
#define wf_fma_f32 __fmaf_rn
#define wf_fma_f64 __fma_rn
#define wf_abs_f32 fabsf
#define wf_abs_f64 fabs
#define wf_floor_f32 floorf
#define wf_floor_f64 floor
#define wf_ceil_f32 ceilf
#define wf_ceil_f64 ceil
#define wf_trunc_f32 truncf
#define wf_trunc_f64 trunc
#define wf_rint_f32 rintf
#define wf_rint_f64 rint

// Moves the totals to the host's pinned memory, which a CUDA kernel can write to.
extern "C" __global__ void wf_take(u64 *totals, u64 *mirror, i32 words) {
    const i32 i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= words) return;
    mirror[i] = totals[i];
    totals[i] = 0;
}
