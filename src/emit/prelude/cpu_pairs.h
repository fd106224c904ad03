// cpu_pairs.h: two registers' worth of 32-bit values, or of masks, in one. Their types begin with
// w.

#define WF_PAIR(T, bytes)                               \
    typedef T w##T __attribute__((vector_size(bytes))); \
    typedef w##T loose_pair_##T __attribute__((aligned(1), may_alias));
WF_PAIR(i8, 2 * WF_LANES)
WF_PAIR(u8, 2 * WF_LANES)
WF_PAIR(i16, 4 * WF_LANES)
WF_PAIR(u16, 4 * WF_LANES)
WF_PAIR(i32, 8 * WF_LANES)
WF_PAIR(u32, 8 * WF_LANES)
WF_PAIR(f32, 8 * WF_LANES)

#define WF_BOTH(f, ...) \
    WF_LANES_OF(WF_LANES)(f, 0, __VA_ARGS__), WF_LANES_OF(WF_LANES)(f, WF_LANES, __VA_ARGS__)
#define wf_pair_splat(T, x) ((w##T){WF_BOTH(WF_SAME, x)})
#define wf_pair_convert(to, from, x) wf_pair_cast(to, x)
#if __GNUC__ < 9 && !defined(__clang__)
#define wf_pair_cast(T, x)                        \
    ({                                            \
        const __auto_type unconverted = x;        \
        (w##T){WF_BOTH(WF_ELEMENT, unconverted)}; \
    })
#else
#define wf_pair_cast(T, x) __builtin_convertvector(x, w##T)
#endif
#define wf_pair_at(stored, T, from, r) \
    wf_pair_cast(T, *(const loose_pair_##stored *)((const stored *)(from) + (r)*WF_LANES))
#define wf_pair_columns(stored, T, t, input, r) \
    wf_pair_at(stored, T, wf_stream(stored, t, input), r)
#define wf_pair_next_items(stored, T, t, input, r) wf_pair_at(stored, T, (t)->items[input], r)

#define wf_half(T, x, high) \
    ((union {               \
         w##T pair;         \
         v##T halves[2];    \
     }){x}                  \
         .halves[high])
#define wf_join(T, low, high) ((w##T)wf_join_words((vf32)(low), (vf32)(high)))

WF_INLINE wf32 wf_join_words(vf32 low, vf32 high) {
#if __has_builtin(__builtin_shufflevector)
    return __builtin_shufflevector(low, high, WF_BOTH(WF_PLUS, 0));
#else
    wf32 pair;
#if WF_LANES == 8
    __asm__("vinsertf32x8 $1, %2, %g1, %0" : "=v"(pair) : "v"(low), "v"(high));
#else
    __asm__("vinsertf128 $1, %2, %t1, %0" : "=x"(pair) : "x"(low), "x"(high));
#endif
    return pair;
#endif
}

WF_FLOAT_OPS(wf32, "ps")
#define wf_abs_wf32(x) ((wf32)((wu32)(x)&0x7fffffff))

#if __has_builtin(__builtin_elementwise_fma)
#define wf_fma_wf32 __builtin_elementwise_fma
#elif WF_LANES == 8
#define wf_fma_wf32(x, y, z) __builtin_ia32_vfmaddps512_mask(x, y, z, 0xffff, 4)
#else
#define wf_fma_wf32 __builtin_ia32_vfmaddps256
#endif

#define wf_pair_select(T, mask, x, y) wf_pair_select_##T(mask, x, y)
#define wf_pair_select_bit wf_select_bit
#define wf_pair_select_i32(mask, x, y) ((wi32)wf_pair_select_f32(mask, (wf32)(x), (wf32)(y)))
#define wf_pair_select_u32(mask, x, y) ((wu32)wf_pair_select_f32(mask, (wf32)(x), (wf32)(y)))

#if WF_LANES == 8
typedef u16 wbit;

#define wf_pair_splat_bit(x) ((wbit) - (i32)(x))
#define wf_pair_any(mask) ((wbit)(mask) != 0)
#define wf_half_bit(mask, high) ((vbit)((mask) >> 8 * (high)))
#define wf_join_bit(low, high) ((wbit)((low) | (high) << 8))

#define WF_PAIR_COMPARE_i32(x, y, how) __builtin_ia32_cmpd512_mask(x, y, how, 0xffff)
#define WF_PAIR_COMPARE_u32(x, y, how) \
    __builtin_ia32_ucmpd512_mask((wi32)(x), (wi32)(y), how, 0xffff)
#define WF_PAIR_COMPARE_f32(x, y, how) __builtin_ia32_cmpps512_mask(x, y, how, 0xffff, 4)
#define wf_pair_eq(T, x, y) WF_PAIR_COMPARE_##T(x, y, 0)
#define wf_pair_lt(T, x, y) WF_PAIR_COMPARE_##T(x, y, 1)
#define wf_pair_le(T, x, y) WF_PAIR_COMPARE_##T(x, y, 2)
#define wf_pair_ne(T, x, y) WF_PAIR_COMPARE_##T(x, y, 4)

#ifdef __clang__
#define wf_pair_select_f32(mask, x, y) __builtin_ia32_selectps_512(mask, x, y)
#else
#define wf_pair_select_f32(mask, x, y) __builtin_ia32_blendmps_512_mask(y, x, mask)
#undef wf_join_bit
#define wf_join_bit(low, high) __builtin_ia32_kunpckhi(high, low)
#endif

#else
typedef wi32 wbit; // each lane is all zeros or all ones

#define wf_pair_splat_bit(x) wf_pair_splat(i32, -(i32)(x))
#define wf_pair_any(mask) (__builtin_ia32_movmskps256((wf32)(mask)) != 0)
#define wf_half_bit(mask, high) wf_i64_of_i32(wf_half(i32, mask, high))
#define wf_pair_eq(T, x, y) ((x) == (y))
#define wf_pair_ne(T, x, y) ((x) != (y))
#define wf_pair_lt(T, x, y) ((x) < (y))
#define wf_pair_le(T, x, y) ((x) <= (y))

WF_INLINE wbit wf_join_bit(vbit low, vbit high) {
    wbit pair;
    __asm__("vshufps $0x88, %2, %1, %0; vpermq $0xd8, %0, %0" : "=x"(pair) : "x"(low), "x"(high));
    return pair;
}

WF_INLINE wf32 wf_pair_select_f32(wbit mask, wf32 x, wf32 y) {
    wf32 result;
    __asm__("vblendvps %3, %2, %1, %0" : "=x"(result) : "x"(y), "x"(x), "x"(mask));
    return result;
}
#endif
