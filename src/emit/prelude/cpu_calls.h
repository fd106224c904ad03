// cpu_calls.h: fills and gathers as real calls, for a kernel with too many to compile inline. Its
// gang has one register, so operands go by value.

WF_OUTLINE void wf_call_count(wf_thread *t, i32 number, vbit mask) {
    wf_count(t, wf_channel_of(t, number), &mask);
}

WF_OUTLINE void wf_call_count_in(wf_thread *t, i32 number, vi32 cell, vbit mask) {
    wf_count_in(t, wf_channel_of(t, number), &cell, &mask);
}

#if WF_LANES > 1
WF_OUTLINE void wf_call_count_at(wf_thread *t, i32 number, vi32 cell, vbit mask) {
    wf_count_at(t, wf_channel_of(t, number), &cell, &mask);
}

#define WF_GATHER_BY_CALL(T)                                       \
    WF_OUTLINE __attribute__((pure))                               \
    v##T wf_gather_##T(const void *array, vi32 index, vbit mask) { \
        return wf_gather_inline(T, (const T *)array, index, mask); \
    }
WF_GATHER_BY_CALL(f32)
WF_GATHER_BY_CALL(f64)

// An integer may be stored in a narrower type, so only floats have a function.
#undef wf_gather
#define wf_gather(T, array, index, mask) WF_GATHER_##T(T, array, index, mask)
#define WF_GATHER_f32(T, ...) wf_gather_f32(__VA_ARGS__)
#define WF_GATHER_f64(T, ...) wf_gather_f64(__VA_ARGS__)
#define WF_GATHER_i32 wf_gather_inline
#define WF_GATHER_u32 wf_gather_inline
#define WF_GATHER_i64 wf_gather_inline
#define WF_GATHER_u64 wf_gather_inline
#endif
