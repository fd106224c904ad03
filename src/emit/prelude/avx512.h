// avx512.h: masks for AVX-512, where they are eight bits in a mask register.

typedef u8 vbit;
typedef long long wf_quads __attribute__((vector_size(64)));

#define wf_splat_bit(x) ((vbit) - (i32)(x))
#define wf_lane_bits(mask) ((u32)(vbit)(mask))
#define wf_or_zero(mask, x) wf_select_f64(mask, x, wf_splat(f64, 0))

#define WF_COMPARE_i32(x, y, how) __builtin_ia32_cmpd256_mask(x, y, how, 0xff)
#define WF_COMPARE_u32(x, y, how) __builtin_ia32_ucmpd256_mask((vi32)(x), (vi32)(y), how, 0xff)
#define WF_COMPARE_f32(x, y, how) __builtin_ia32_cmpps256_mask(x, y, how, 0xff)
#define WF_COMPARE_i64(x, y, how) \
    __builtin_ia32_cmpq512_mask((wf_quads)(x), (wf_quads)(y), how, 0xff)
#define WF_COMPARE_u64(x, y, how) \
    __builtin_ia32_ucmpq512_mask((wf_quads)(x), (wf_quads)(y), how, 0xff)
#define WF_COMPARE_f64(x, y, how) __builtin_ia32_cmppd512_mask(x, y, how, 0xff, 4)
#define wf_eq(T, x, y) WF_COMPARE_##T(x, y, 0)
#define wf_lt(T, x, y) WF_COMPARE_##T(x, y, 1)
#define wf_le(T, x, y) WF_COMPARE_##T(x, y, 2)
#define wf_ne(T, x, y) WF_COMPARE_##T(x, y, 4)

#ifdef __clang__
#define wf_select_f32(mask, x, y) __builtin_ia32_selectps_256(mask, x, y)
#define wf_select_f64(mask, x, y) __builtin_ia32_selectpd_512(mask, x, y)
#else
#define wf_select_f32(mask, x, y) __builtin_ia32_blendmps_256_mask(y, x, mask)
#define wf_select_f64(mask, x, y) __builtin_ia32_blendmpd_512_mask(y, x, mask)
#endif

#define wf_compress(T, to, x, mask)                                                       \
    {                                                                                     \
        v##T packed;                                                                      \
        if (sizeof(T) == 8)                                                               \
            __asm__("vpcompressq %1, %0%{%2%}%{z%}" : "=v"(packed) : "v"(x), "Yk"(mask)); \
        if (sizeof(T) == 4)                                                               \
            __asm__("vpcompressd %1, %0%{%2%}%{z%}" : "=v"(packed) : "v"(x), "Yk"(mask)); \
        *(loose_##T *)(to) = packed;                                                      \
    }
