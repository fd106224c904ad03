// opencl.h: what the shared GPU code needs from OpenCL C 1.2. cuda.h is its twin.

#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#if WF_WIDE_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif

typedef bool bit;
typedef char i8;
typedef uchar u8;
typedef short i16;
typedef ushort u16;
typedef int i32;
typedef uint u32;
typedef long i64;
typedef ulong u64;
typedef float f32;
typedef double f64;

// Of a struct of doubles. Padding there makes NVIDIA's compiler keep a thread's state in memory.
typedef u64 wf_last_word;

// Oclgrind prints warnings unasked, and cannot run what its compiler makes of an inlined function
// that returns a struct.
#ifdef WF_OCLGRIND
#pragma clang diagnostic ignored "-Weverything"
#define WF_INLINE WF_OUTLINE
#else
#define WF_INLINE static inline __attribute__((always_inline))
#endif

#define WF_GLOBAL __global
#define WF_LOCAL __local
#define WF_FUNCTION static
#define WF_OUTLINE static __attribute__((noinline))
#define WF_TWINS_ALIGNMENT __attribute__((aligned(16)))
#define WF_TABLE __constant
#define WF_KERNEL __kernel __attribute__((reqd_work_group_size(WF_BLOCK, 1, 1)))
#define WF_RARELY(condition) (condition)

#define WF_DECLARE_TILES(name)                    \
    __local u64 wf_shared[WF_TILE_WORDS / 2 + 1]; \
    __local u32 *const name = (__local u32 *)wf_shared
#define wf_tiles(pointer) (pointer)

typedef __local u32 *wf_bookmark;
#define wf_mark(word) (word)
#define wf_marked(bookmark) (bookmark)

#define wf_thread_number() ((u32)get_local_id(0))
#define wf_block_number() ((u32)get_group_id(0))
#define wf_block_count() ((u32)get_num_groups(0))
#define wf_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define wf_read(address) (*(address))

#if WF_READS_READ_ONLY
#define WF_READ_ONLY restrict
#else
#define WF_READ_ONLY
#endif

// To peek is to read a word that others may be changing, which in portable OpenCL takes an atomic.
// NVIDIA's cards have CUDA's memory model, and there mem_fence reaches no further than the block.
#if defined(__NV_CL_C_VERSION) || defined(cl_nv_pragma_unroll)
WF_INLINE void wf_fence(void) { __asm__ volatile("membar.gl;" ::: "memory"); }
#define wf_peek_32(word) (*(volatile __global u32 *)(word))
#define wf_peek_64(word) (*(volatile __global u64 *)(word))
#define wf_peek_local(word) (*(volatile __local u32 *)(word))
#define wf_peek_local_64(word) (*(volatile __local u64 *)(word))

WF_INLINE u32 wf_shuffle_down(u32 mask, u32 x, u32 by) {
    __asm__ volatile("shfl.sync.down.b32 %0, %0, %1, 31, %2;" : "+r"(x) : "r"(by), "r"(mask));
    return x;
}
#define wf_shuffle_down wf_shuffle_down

WF_INLINE bit wf_vote(u32 mask, bit condition) {
    u32 any;
    __asm__ volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, %2;"
                     "selp.u32 %0, 1, 0, p;}"
                     : "=r"(any)
                     : "r"((u32)condition), "r"(mask));
    return any;
}

WF_INLINE u32 wf_opaque(u32 x) {
    __asm__ volatile("" : "+r"(x));
    return x;
}

WF_INLINE u32 wf_shuffle(u32 mask, u32 x, u32 lane) {
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;" : "+r"(x) : "r"(lane), "r"(mask));
    return x;
}
#define wf_shuffle wf_shuffle

WF_INLINE u32 wf_active_lanes(void) {
    u32 mask;
    __asm__ volatile("activemask.b32 %0;" : "=r"(mask));
    return mask;
}
#define wf_busy_threads() popcount(wf_active_lanes())
#define wf_lowest_bit(x) popcount(((x)-1) & ~(x))
#define wf_highest_bit(x) (31 - clz(x))
#else
#define wf_vote(mask, condition) (condition)
#define wf_opaque(x) (x)
#define wf_fence() mem_fence(CLK_GLOBAL_MEM_FENCE)
#define wf_peek_32(word) atomic_or(word, 0u)
#define wf_peek_64(word) atom_add(word, (u64)0)
#define wf_peek_local wf_peek_32
#define wf_peek_local_64 wf_peek_64
#endif

// The vector type of WF_WIDTH values.
#define WF_JOIN(name, width) name##width
#define WF_WIDEN(name, width) WF_JOIN(name, width)
#define WF_WIDE_TYPE(T, name) \
    typedef name name##1;     \
    typedef WF_WIDEN(name, WF_WIDTH) wide_##T;
WF_WIDE_TYPE(i8, char)
WF_WIDE_TYPE(u8, uchar)
WF_WIDE_TYPE(i16, short)
WF_WIDE_TYPE(u16, ushort)
WF_WIDE_TYPE(i32, int)
WF_WIDE_TYPE(u32, uint)
WF_WIDE_TYPE(i64, long)
WF_WIDE_TYPE(u64, ulong)
WF_WIDE_TYPE(f32, float)
WF_WIDE_TYPE(f64, double)
#define wf_wide(T) wide_##T

#define wf_popcount popcount
#define wf_prefetch(address) prefetch(address, 1)
#define wf_shift_pair(low, high, count) ((u32)(upsample(high, low) << ((count)&31) >> 32))

WF_INLINE void wf_carry_32(u32 x, u32 y, u32 *into) { *into += x + y < y; }

WF_INLINE void wf_carry_64(u32 x, u32 y, u32 *low, u32 *high) {
    const u32 carry = x + y < y;
    *low += carry;
    *high += *low < carry;
}

#define wf_add_128(low, high, x, y) (low += (x), high += (y) + (low < (x)))

#define wf_add_32 atomic_add
#define wf_or_32 atomic_or
#define wf_flip_32 atomic_xor
#define wf_swap_32 atomic_xchg
#define wf_swap_if_32 atomic_cmpxchg
#if WF_WIDE_ATOMICS
#define wf_add_64 atom_add
#define wf_max_64 atom_max
#define wf_swap_64 atom_xchg
#define wf_swap_if_64 atom_cmpxchg
#define wf_glance_64 wf_peek_64
#endif

#define wf_bitcast_f32(x) as_float((u32)(x))
#define wf_bitcast_u32(x) as_uint(x)
#define wf_bitcast_f64(x) as_double((u64)(x))
#define wf_bitcast_u64(x) as_ulong(x)
#define wf_upper_bits(x) ((u32)(as_ulong(x) >> 32))

// A double has over twice a float's digits, so for these two a second rounding does no harm.
#ifdef WF_LOOSE_FLOATS
#define wf_div_f32(x, y) ((f32)((f64)(x) / (f64)(y)))
#define wf_sqrt_f32(x) ((f32)sqrt((f64)(x)))
#else
#define wf_div_f32(x, y) ((x) / (y))
#define wf_sqrt_f32 sqrt
#endif

#define wf_saturate_i32(x) ((x) == (x) ? convert_int_sat_rtn(x) : 0)
#define wf_sqrt_f64 sqrt
#define wf_fma_f32 fma
#define wf_fma_f64 fma
#define wf_abs_f32 fabs
#define wf_abs_f64 fabs
// PoCL rounds a NaN that is known at compile time to garbage, so only fractions get that far.
#define wf_floor_f32(x) (fabs(x) < 0x1p23f ? floor(x) : (x))
#define wf_floor_f64(x) (fabs(x) < 0x1p52 ? floor(x) : (x))
#define wf_ceil_f32(x) (fabs(x) < 0x1p23f ? ceil(x) : (x))
#define wf_ceil_f64(x) (fabs(x) < 0x1p52 ? ceil(x) : (x))
#define wf_trunc_f32(x) (fabs(x) < 0x1p23f ? trunc(x) : (x))
#define wf_trunc_f64(x) (fabs(x) < 0x1p52 ? trunc(x) : (x))
#define wf_rint_f32(x) (fabs(x) < 0x1p23f ? rint(x) : (x))
#define wf_rint_f64(x) (fabs(x) < 0x1p52 ? rint(x) : (x))

#define wf_mul_32_to_64(x, y) ((u64)(u32)(x) * (u32)(y))
#define wf_some(condition) (condition)
