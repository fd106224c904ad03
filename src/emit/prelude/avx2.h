// avx2.h: masks for AVX2, where they are vectors of four 64-bit lanes, and what uses them.

typedef vi64 vbit; // each lane is all zeros or all ones

#define wf_splat_bit(x) wf_splat(i64, -(i64)(x))
#define wf_lane_bits(mask) ((u32)__builtin_ia32_movmskpd256((vf64)(mask)))
#define wf_index_or_zero(mask, index) (wf_i32_of_i64(mask) & (vi32)(index))
#define wf_or_zero(mask, x) ((vf64)((mask) & (vi64)(x)))

#define WF_MASK_i32(result) wf_i64_of_i32(result)
#define WF_MASK_u32(result) wf_i64_of_i32(result)
#define WF_MASK_f32(result) wf_i64_of_i32(result)
#define WF_MASK_i64(result) ((vbit)(result))
#define WF_MASK_u64(result) ((vbit)(result))
#define WF_MASK_f64(result) ((vbit)(result))
#define wf_eq(T, x, y) WF_MASK_##T((x) == (y))
#define wf_ne(T, x, y) WF_MASK_##T((x) != (y))
#define wf_lt(T, x, y) WF_MASK_##T((x) < (y))
#define wf_le(T, x, y) WF_MASK_##T((x) <= (y))

WF_INLINE vf64 wf_select_f64(vbit mask, vf64 x, vf64 y) {
    vf64 result;
    __asm__("vblendvpd %3, %2, %1, %0" : "=x"(result) : "x"(y), "x"(x), "x"(mask));
    return result;
}

// gcc would take five shuffles for this.
WF_INLINE vi32 wf_i32_of_i64(vi64 x) {
    vi32 result;
    __asm__("vextracti128 $1, %1, %0; vshufps $0x88, %0, %x1, %0" : "=&x"(result) : "x"(x));
    return result;
}

WF_INLINE vf32 wf_select_f32(vbit mask, vf32 x, vf32 y) {
    const vi32 narrow = wf_i32_of_i64(mask);
    vf32 result;
    __asm__("vblendvps %3, %2, %1, %0" : "=x"(result) : "x"(y), "x"(x), "x"(narrow));
    return result;
}
