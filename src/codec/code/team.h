// team.h: what lets one text run as CUDA, as OpenCL and as host C: a team of 32 lanes.
//
// Code outside WF_EACH_LANE is uniform: every lane computes the same there, and writes no memory.
// A wf_lanes holds a word for each lane, and x[OWN] is the current lane's. On a GPU each lane is a
// thread. Functions take one as a pointer, which to OpenCL is not the same as an array.
// On the host, and with WF_SERIAL, one thread takes the lanes in turn. Memory that one lane
// writes and another uses needs a wf_sync between the two.

#define WF_LANES 32

#if defined(__CUDACC__)
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
#define WF_GLOBAL
#define WF_LOCAL
#define WF_SHARED __shared__
#define WF_TABLE static __device__ const
#define WF_DEVICE static __device__ __forceinline__
#define WF_UNROLLED _Pragma("unroll")
#define WF_ROLLED _Pragma("unroll 1")
#define WF_KERNEL(threads, blocks) extern "C" __global__ __launch_bounds__(threads, blocks)
#define wf_thread() threadIdx.x
#define wf_group() blockIdx.x
#define wf_count_ones __popc
#define wf_leading_zeros __clz
#define wf_reversed __brev
#define wf_swapped(x) __byte_perm(x, 0, 0x0123)
#define wf_atomic_add atomicAdd
#define wf_atomic_max atomicMax
#define wf_float_from __uint_as_float
#define wf_float_bits __float_as_uint
#define wf_double_from(bits) __longlong_as_double((i64)(bits))
#define wf_double_bits(x) ((u64)__double_as_longlong(x))
#elif defined(__OPENCL_VERSION__)
#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef char i8;
typedef uchar u8;
typedef short i16;
typedef ushort u16;
typedef int i32;
typedef uint u32;
typedef long i64;
typedef ulong u64;
#define WF_GLOBAL __global
#if WF_SERIAL
#define WF_LOCAL
#else
#define WF_LOCAL __local
#endif
#define WF_SHARED WF_LOCAL
#define WF_TABLE __constant
#if WF_SERIAL || defined(WF_OCLGRIND)
#define WF_DEVICE static __attribute__((noinline))
#else
#define WF_DEVICE static inline __attribute__((always_inline))
#endif
#define WF_UNROLLED _Pragma("unroll")
#define WF_ROLLED _Pragma("unroll 1")
#define WF_KERNEL(threads, blocks) __kernel __attribute__((reqd_work_group_size(threads, 1, 1)))
#define wf_thread() ((u32)get_local_id(0))
#define wf_group() ((u32)get_group_id(0))
#define wf_count_ones popcount
#define wf_leading_zeros clz
#define wf_atomic_add atomic_add
#define wf_atomic_max atomic_max
#define wf_float_from(bits) as_float((u32)(bits))
#define wf_float_bits as_uint
#define wf_double_from as_double
#define wf_double_bits as_ulong
#else
#include <stdbool.h>
#include <stdint.h>
typedef int8_t i8;
typedef uint8_t u8;
typedef int16_t i16;
typedef uint16_t u16;
typedef int32_t i32;
typedef uint32_t u32;
typedef int64_t i64;
typedef uint64_t u64;
#define WF_SERIAL 1
#define WF_GLOBAL
#define WF_LOCAL
#define WF_TABLE static const
#define WF_DEVICE static inline
#define WF_UNROLLED
#define WF_ROLLED
#define wf_count_ones __builtin_popcount
#define wf_leading_zeros __builtin_clz
#endif

#ifndef __CUDACC__
WF_DEVICE u32 wf_swapped(u32 x) {
    return x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24;
}

WF_DEVICE u32 wf_reversed(u32 x) {
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    x = (x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f);
    return wf_swapped(x);
}
#endif

WF_DEVICE u32 wf_least(u32 a, u32 b) { return a < b ? a : b; }
WF_DEVICE u32 wf_most(u32 a, u32 b) { return a > b ? a : b; }
WF_DEVICE u32 wf_highest_bit(u32 x) { return 31 - (u32)wf_leading_zeros(x); } // x is not 0
WF_DEVICE u32 wf_lowest_bit(u32 x) { return wf_highest_bit(x & (0 - x)); }
WF_DEVICE u32 wf_low_bits(u32 x, u32 count) { return x & ~(~0U << count); } // fewer than 32

// WF_LANES words of local memory, through which OpenCL's lanes exchange values.
typedef WF_LOCAL u32 *wf_team;

#if WF_SERIAL
#define WF_THREADS 1
#define WF_EACH_LANE(lane) for (u32 lane = 0; (lane) < WF_LANES; (lane)++)
#define OWN lane
#define wf_sync() ((void)0)
typedef u32 wf_lanes[WF_LANES];
#else
#define WF_THREADS WF_LANES
#define WF_EACH_LANE(lane) for (u32 lane = wf_thread(), once = 1; once; once = 0)
#define OWN 0
#ifdef __CUDACC__
#define wf_sync() __syncwarp()
#else
#define wf_sync() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
typedef u32 wf_lanes[1];
#endif

// The indices below `count`, dealt out among the lanes.
#if WF_SERIAL
#define WF_EACH(i, count) for (u32 i = 0; (i) < (count); (i)++)
#else
#define WF_EACH(i, count) for (u32 i = wf_thread(); i < (count); i += WF_LANES)
#endif

// wf_gather gives each lane the value of the lane that it names, modulo WF_LANES; `into` may be
// either operand. wf_or_all joins all lanes' bits, and wf_ballot has a bit for each lane whose
// value is not 0.
#if WF_SERIAL
WF_DEVICE void wf_gather(wf_team team, u32 *into, const u32 *values, const u32 *from) {
    WF_EACH_LANE (lane) team[lane] = values[lane];
    WF_EACH_LANE (lane) into[lane] = team[from[lane] % WF_LANES];
}

WF_DEVICE u32 wf_or_all(wf_team team, const u32 *values) {
    (void)team;
    u32 all = 0;
    WF_EACH_LANE (lane) all |= values[lane];
    return all;
}

#define wf_lane_value(team, values, which) ((void)(team), (values)[which])
#define wf_set_lane(values, which, value) ((values)[which] = (value))
#elif defined(__CUDACC__)
WF_DEVICE void wf_gather(wf_team, u32 *into, const u32 *values, const u32 *from) {
    into[0] = __shfl_sync(~0U, values[0], from[0]);
}

WF_DEVICE u32 wf_or_all(wf_team, const u32 *values) {
#if __CUDA_ARCH__ >= 800
    return __reduce_or_sync(~0U, values[0]);
#else
    u32 all = values[0];
    for (int step = 1; step < WF_LANES; step *= 2) all |= __shfl_xor_sync(~0U, all, step);
    return all;
#endif
}
#else
WF_DEVICE void wf_gather(wf_team team, u32 *into, const u32 *values, const u32 *from) {
    team[wf_thread()] = values[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    into[0] = team[from[0] % WF_LANES];
    barrier(CLK_LOCAL_MEM_FENCE);
}

WF_DEVICE u32 wf_or_all(wf_team team, const u32 *values) {
    if (wf_thread() == 0) team[0] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (values[0]) atomic_or(team, values[0]);
    barrier(CLK_LOCAL_MEM_FENCE);
    const u32 all = team[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return all;
}
#endif

WF_DEVICE u32 wf_ballot(wf_team team, const u32 *values) {
#ifdef __CUDACC__
    return __ballot_sync(~0U, values[0]);
#else
    wf_lanes bits;
    WF_EACH_LANE (lane) bits[OWN] = (u32)(values[OWN] != 0) << lane;
    return wf_or_all(team, bits);
#endif
}

// wf_solo has one lane evaluate an expression, which may write memory, and gives all its value.
#if WF_SERIAL
#define wf_solo(team, expression) ((void)(team), (u32)(expression))
#else
WF_DEVICE u32 wf_lane_value(wf_team team, const u32 *values, u32 which) {
    wf_lanes value = {which};
    wf_gather(team, value, values, value);
    return value[0];
}

WF_DEVICE void wf_set_lane(u32 *values, u32 which, u32 value) {
    if (wf_thread() == which) values[0] = value;
}

WF_DEVICE u32 wf_first_lanes(wf_team team, u32 value) {
    const wf_lanes values = {value};
    wf_sync();
    return wf_lane_value(team, values, 0);
}

#define wf_solo(team, expression) \
    (wf_sync(), wf_first_lanes(team, wf_thread() == 0 ? (u32)(expression) : 0))
#endif

// Gives each lane the value of the lane `step` below it. The lowest get those of the highest.
WF_DEVICE void wf_shift_up(wf_team team, u32 *into, const u32 *values, u32 step) {
    wf_lanes from;
    WF_EACH_LANE (lane) from[OWN] = lane - step;
    wf_gather(team, into, values, from);
}

// Gives each lane the sum of the values below it, and returns that of all.
WF_DEVICE u32 wf_scan(wf_team team, u32 *before, const u32 *values) {
    wf_lanes sums, other;
    WF_EACH_LANE (lane) sums[OWN] = values[OWN];
    WF_UNROLLED
    for (u32 step = 1; step < WF_LANES; step *= 2) {
        wf_shift_up(team, other, sums, step);
        WF_EACH_LANE (lane) sums[OWN] += lane >= step ? other[OWN] : 0;
    }
    WF_EACH_LANE (lane) before[OWN] = sums[OWN] - values[OWN];
    return wf_lane_value(team, sums, WF_LANES - 1);
}
