// cpu.h: the scalar vocabulary of generated code, for gcc and clang.
//
// Generated code includes no headers: reading immintrin.h takes longer than most kernels do.

// From !(x + y > 1), gcc 13 concludes that x is not infinite, though y may be NaN. These are the
// passes that act on such conclusions.
#if __GNUC__ >= 13 && !defined(__clang__)
#pragma GCC optimize("no-thread-jumps", "no-tree-vrp", "no-tree-dominator-opts")
#endif

typedef _Bool bit;
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;
typedef float f32;
typedef double f64;

#define WF_GLOBAL
#define WF_TWINS_ALIGNMENT __attribute__((may_alias))
#define WF_TABLE static const
#define WF_INLINE static inline __attribute__((always_inline))
#define WF_OUTLINE static __attribute__((noinline, unused))
#define WF_RARELY(condition) __builtin_expect(!!(condition), 0)
#define WF_GANG (WF_LANES * WF_REGISTERS)
#define WF_EACH_REGISTER(r) _Pragma("GCC unroll 8") for (int r = 0; r < WF_REGISTERS; r++)

#define WF_BITCAST(to, from)                     \
    WF_INLINE to wf_bitcast_##to(from x) {       \
        to result;                               \
        __builtin_memcpy(&result, &x, sizeof x); \
        return result;                           \
    }
WF_BITCAST(f32, u32)
WF_BITCAST(u32, f32)
WF_BITCAST(f64, u64)
WF_BITCAST(u64, f64)

#define wf_mul_32_to_64(x, y) ((u64)(u32)(x) * (u32)(y))
#define wf_sqrt_f32 __builtin_sqrtf
#define wf_sqrt_f64 __builtin_sqrt
#define wf_fma_f32 __builtin_fmaf
#define wf_fma_f64 __builtin_fma
#define wf_abs_f32 __builtin_fabsf
#define wf_abs_f64 __builtin_fabs
#define wf_floor_f32 __builtin_floorf
#define wf_floor_f64 __builtin_floor
#define wf_ceil_f32 __builtin_ceilf
#define wf_ceil_f64 __builtin_ceil
#define wf_trunc_f32 __builtin_truncf
#define wf_trunc_f64 __builtin_trunc
#define wf_rint_f32 __builtin_rintf
#define wf_rint_f64 __builtin_rint

#define wf_read(address) (*(address))
#define wf_values(t, input) (t)->frame->columns[input].values
#define wf_present(t, input) (t)->frame->columns[input].present
#define wf_stream(T, t, input) ((const T *)(t)->streams[input] + (t)->position)
#define wf_column(T, t, input) wf_stream(T, t, input)[0]
#define wf_offset(t, input, ahead) wf_stream(i32, t, input)[ahead]
#define wf_scratch(t, at, zeroed) __builtin_memset((u8 *)(t)->frame->scratch + (at), 0, zeroed)
#define wf_gang(T, ...) ((const T[]){__VA_ARGS__})

#define wf_check(holds) \
    if (WF_RARELY(!(holds))) wf_fault(t)
