// avx512.h: masks for AVX-512, where they are eight bits in a mask register.

typedef u8 vbit;
typedef long long wf_quads __attribute__((vector_size(64)));

#define wf_splat_bit(x) ((vbit) - (i32)(x))
#define wf_lane_bits(mask) ((u32)(vbit)(mask))
#define wf_index_or_zero(mask, index) wf_select(i32, mask, index, wf_splat(i32, 0))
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

#define wf_i32_below(x) ((vi32)__builtin_ia32_cvtpd2dq512_mask(x, (vi32){0}, 0xff, 9))

#define wf_compress(T, to, x, mask)                                                       \
    {                                                                                     \
        v##T packed;                                                                      \
        if (sizeof(T) == 8)                                                               \
            __asm__("vpcompressq %1, %0%{%2%}%{z%}" : "=v"(packed) : "v"(x), "Yk"(mask)); \
        if (sizeof(T) == 4)                                                               \
            __asm__("vpcompressd %1, %0%{%2%}%{z%}" : "=v"(packed) : "v"(x), "Yk"(mask)); \
        *(loose_##T *)(to) = packed;                                                      \
    }

// Two registers hold the whole array, and one instruction picks from them.
WF_INLINE wf_quads wf_load_words(const void *from, i32 count) {
    const u16 those = count >= 16 ? 0xffff : count > 0 ? (1u << count) - 1 : 0;
    wf_quads words;
    __asm__("vmovdqu32 %1, %0%{%2%}%{z%}" : "=v"(words) : "m"(*(const u8(*)[64])from), "Yk"(those));
    return words;
}

#undef wf_look_up
#define wf_look_up(T, array, count, index, mask)                                     \
    ({                                                                               \
        const i32 words = (count) * sizeof(T) / 4;                                   \
        wf_quads low = wf_load_words(array, words), high = low;                      \
        if (words > 16) high = wf_load_words((const u32 *)(array) + 16, words - 16); \
        v##T found;                                                                  \
        if (sizeof(T) == 8)                                                          \
            __asm__("vpmovzxdq %t3, %g0; vpermi2q %2, %1, %g0"                       \
                    : "=&v"(found)                                                   \
                    : "v"(low), "v"(high), "v"(index));                              \
        if (sizeof(T) == 4)                                                          \
            __asm__("vmovdqa32 %t3, %t0; vpermi2d %2, %1, %g0"                       \
                    : "=&v"(found)                                                   \
                    : "v"(low), "v"(high), "v"(index));                              \
        found;                                                                       \
    })

#undef wf_load_some
#define wf_load_some(T, from, mask)                                                           \
    ({                                                                                        \
        wf_quads some;                                                                        \
        __asm__("vmovdqu%c3 %1, %0%{%2%}%{z%}"                                                \
                : "=v"(some)                                                                  \
                : "m"(*(const T(*)[WF_LANES])(from)), "Yk"((u64)(mask)), "i"(8 * sizeof(T))); \
        (union {                                                                              \
            wf_quads all;                                                                     \
            v##T lanes;                                                                       \
        }){some}                                                                              \
            .lanes;                                                                           \
    })
