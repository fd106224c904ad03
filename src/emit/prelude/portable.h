// portable.h: gangs on any processor, in 16-byte vectors of the compiler's own making.

typedef vi64 vbit; // each lane is all zeros or all ones

#define wf_convert(to, from, x) __builtin_convertvector(x, v##to)
#define wf_splat_bit(x) wf_splat(i64, -(i64)(x))
#define wf_eq(T, x, y) __builtin_convertvector((x) == (y), vbit)
#define wf_ne(T, x, y) __builtin_convertvector((x) != (y), vbit)
#define wf_lt(T, x, y) __builtin_convertvector((x) < (y), vbit)
#define wf_le(T, x, y) __builtin_convertvector((x) <= (y), vbit)
#define wf_or_zero(mask, x) ((vf64)((mask) & (vi64)(x)))
#define wf_mul_wide(x, y) (((x)&0xffffffff) * ((y)&0xffffffff))

WF_INLINE u32 wf_lane_bits(vbit mask) { return (mask[0] & 1) | (mask[1] & 2); }
WF_INLINE u32 wf_lane_count(vbit mask) { return -(mask[0] + mask[1]); }

#define WF_FLOAT_OPS(T, I)                                                                         \
    WF_INLINE v##T wf_select_##T(vbit wide, v##T x, v##T y) {                                      \
        const v##I mask = __builtin_convertvector(wide, v##I);                                     \
        return (v##T)wf_select_bit(mask, (v##I)x, (v##I)y);                                        \
    }                                                                                              \
    WF_INLINE v##T wf_lesser_v##T(v##T x, v##T y) { return wf_select_##T(wf_lt(T, x, y), x, y); }  \
    WF_INLINE v##T wf_greater_v##T(v##T x, v##T y) { return wf_select_##T(wf_lt(T, y, x), x, y); } \
    WF_INLINE v##T wf_fma_v##T(v##T x, v##T y, v##T z) {                                           \
        return wf_vector(T, WF_APPLY_3, wf_fma_##T, x, y, z);                                      \
    }                                                                                              \
    WF_INLINE v##T wf_sqrt_v##T(v##T x) { return wf_vector(T, WF_APPLY_1, wf_sqrt_##T, x); }       \
    WF_INLINE v##T wf_floor_v##T(v##T x) { return wf_vector(T, WF_APPLY_1, wf_floor_##T, x); }     \
    WF_INLINE v##T wf_ceil_v##T(v##T x) { return wf_vector(T, WF_APPLY_1, wf_ceil_##T, x); }       \
    WF_INLINE v##T wf_trunc_v##T(v##T x) { return wf_vector(T, WF_APPLY_1, wf_trunc_##T, x); }     \
    WF_INLINE v##T wf_rint_v##T(v##T x) { return wf_vector(T, WF_APPLY_1, wf_rint_##T, x); }
WF_FLOAT_OPS(f32, i32)
WF_FLOAT_OPS(f64, i64)

WF_INLINE wf_gang_twins wf_load_twins(const f64 *array, vi32 places) {
    return (wf_gang_twins){wf_vector(f64, WF_ITEM, array, places),
                           wf_vector(f64, WF_ITEM, array + 1, places)};
}

WF_INLINE vf64 wf_firsts(vf64 x, vf64 y) { return (vf64){x[0], y[0]}; }
WF_INLINE vf64 wf_seconds(vf64 x, vf64 y) { return (vf64){x[1], y[1]}; }
