// x86.h: what AVX2 and AVX-512 share. gcc and clang name their builtins differently, and change
// them, so single instructions are given in assembly, which is the same for all.

#define WF_ASM_1(to, name, from, instruction)                   \
    WF_INLINE to name(from x) {                                 \
        to result;                                              \
        __asm__(instruction " %1, %0" : "=v"(result) : "v"(x)); \
        return result;                                          \
    }
#define WF_ASM_2(T, name, instruction)                                      \
    WF_INLINE T name(T x, T y) {                                            \
        T result;                                                           \
        __asm__(instruction " %2, %1, %0" : "=v"(result) : "v"(x), "v"(y)); \
        return result;                                                      \
    }

#if WF_LANES == 8
#define WF_ROUND "vrndscale"
#else
#define WF_ROUND "vround"
#endif

#define WF_FLOAT_OPS(T, suffix)                           \
    WF_ASM_1(T, wf_sqrt_##T, T, "vsqrt" suffix)           \
    WF_ASM_1(T, wf_rint_##T, T, WF_ROUND suffix " $8,")   \
    WF_ASM_1(T, wf_floor_##T, T, WF_ROUND suffix " $9,")  \
    WF_ASM_1(T, wf_ceil_##T, T, WF_ROUND suffix " $10,")  \
    WF_ASM_1(T, wf_trunc_##T, T, WF_ROUND suffix " $11,") \
    WF_ASM_2(T, wf_lesser_##T, "vmin" suffix)             \
    WF_ASM_2(T, wf_greater_##T, "vmax" suffix)
WF_FLOAT_OPS(vf32, "ps")
WF_FLOAT_OPS(vf64, "pd")
WF_ASM_2(vu64, wf_mul_wide, "vpmuludq")

#ifndef __has_builtin // before gcc 10
#define __has_builtin(name) 0
#endif

// Here a builtin is worth having: the compiler picks among the forms, and folds in a negation.
#if __has_builtin(__builtin_elementwise_fma)
#define wf_fma_vf32 __builtin_elementwise_fma
#define wf_fma_vf64 __builtin_elementwise_fma
#elif WF_LANES == 8
#define wf_fma_vf32 __builtin_ia32_vfmaddps256
#define wf_fma_vf64(x, y, z) __builtin_ia32_vfmaddpd512_mask(x, y, z, 0xff, 4)
#else
#define wf_fma_vf32 __builtin_ia32_vfmaddps
#define wf_fma_vf64 __builtin_ia32_vfmaddpd256
#endif

// gcc widens a vector in two halves, unless it is told the instruction.
WF_ASM_1(vf64, wf_f64_of_f32, vf32, "vcvtps2pd")
WF_ASM_1(vf64, wf_f64_of_i32, vi32, "vcvtdq2pd")
WF_ASM_1(vf32, wf_f32_of_f64, vf64, "vcvtpd2ps")
WF_ASM_1(vi32, wf_i32_of_f64, vf64, "vcvttpd2dq")
WF_ASM_1(vi64, wf_i64_of_i32, vi32, "vpmovsxdq")
WF_ASM_1(vi64, wf_i64_of_u32, vu32, "vpmovzxdq")

#define WF_GENERIC(to, x) __builtin_convertvector(x, v##to)
#define WF_FROM_f32(to, x) _Generic((to)0, f64 : wf_f64_of_f32(x), default : WF_GENERIC(to, x))
#define WF_FROM_f64(to, x) \
    _Generic((to)0, f32 : wf_f32_of_f64(x), i32 : wf_i32_of_f64(x), default : WF_GENERIC(to, x))
#define WF_FROM_i32(to, x)                     \
    _Generic((to)0, f64                        \
             : wf_f64_of_i32(x), i64           \
             : wf_i64_of_i32(x), u64           \
             : (vu64)wf_i64_of_i32(x), default \
             : WF_GENERIC(to, x))
#define WF_FROM_u32(to, x)                     \
    _Generic((to)0, i64                        \
             : wf_i64_of_u32(x), u64           \
             : (vu64)wf_i64_of_u32(x), default \
             : WF_GENERIC(to, x))
#if WF_LANES == 8
#define WF_FROM_i64 WF_GENERIC
#else
#define WF_FROM_i64(to, x)                             \
    _Generic((to)0, i32                                \
             : wf_i32_of_i64((vi64)(x)), u32           \
             : (vu32)wf_i32_of_i64((vi64)(x)), default \
             : WF_GENERIC(to, x))
#endif
#define WF_FROM_u64 WF_FROM_i64
#define wf_convert(to, from, x) WF_FROM_##from(to, x)

#define wf_lane_count(mask) ((u32)__builtin_popcount(wf_lane_bits(mask)))

// The twins of every other lane fill a register, and two such registers unzip into the result.
WF_ASM_2(vf64, wf_firsts, "vunpcklpd")
WF_ASM_2(vf64, wf_seconds, "vunpckhpd")

WF_INLINE vf64 wf_load_every_other(const f64 *array, const u32 *places) {
#define WF_TWINS_AT(lane) "m"(*(const wf_twins *)(array + places[lane]))
    vf64 result;
#if WF_LANES == 8
    __asm__("vmovupd %1, %x0; vinsertf64x2 $1, %2, %t0, %t0; vinsertf64x2 $2, %3, %0, %0; "
            "vinsertf64x2 $3, %4, %0, %0"
            : "=v"(result)
            : WF_TWINS_AT(0), WF_TWINS_AT(2), WF_TWINS_AT(4), WF_TWINS_AT(6));
#else
    __asm__("vmovupd %1, %x0; vinsertf128 $1, %2, %0, %0"
            : "=x"(result)
            : WF_TWINS_AT(0), WF_TWINS_AT(2));
#endif
    return result;
}

#define WF_PLACE(lane, places) (u32) places[lane]
WF_INLINE wf_gang_twins wf_load_twins(const f64 *array, vi32 places) {
    const u32 at[] = {WF_LANES_OF(WF_LANES)(WF_PLACE, 0, places)};
    const vf64 even = wf_load_every_other(array, at), odd = wf_load_every_other(array, at + 1);
    return (wf_gang_twins){wf_firsts(even, odd), wf_seconds(even, odd)};
}

// A gather of narrow values is quicker if its indices leave the vector unit two at a time.
typedef u64 wf_pairs __attribute__((vector_size(sizeof(vi32))));
#define WF_PAIRED_ITEM(lane, array, pairs) (array)[(u32)((pairs)[(lane) / 2] >> (lane) % 2 * 32)]
#undef wf_gather_inline
#define wf_gather_inline(T, array, index, mask)                                 \
    ({                                                                          \
        const vi32 places = wf_index_or_zero(mask, index);                      \
        sizeof(T) == 8 ? wf_vector(T, WF_ITEM, array, places)                   \
                       : wf_vector(T, WF_PAIRED_ITEM, array, (wf_pairs)places); \
    })
