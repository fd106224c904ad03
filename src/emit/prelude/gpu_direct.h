// gpu_direct.h: each thread reads or writes a run of neighbouring values, at an address of its own.

#define wf_as_stored(T, x) ((T)(x))
#define WF_EACH_OF(k, count) _Pragma("unroll") for (u32 k = 0; k < (count); k++)

#if WF_TRANSPOSES
// A whole warp moves its runs together, so that neighbouring threads touch neighbouring values, and
// hands them over in its local memory. Each run is padded there, against conflicts of banks.
template <u32 COUNT, bit PUTS, typename T> WF_INLINE bit wf_transpose(T *run, T *own) {
    if (COUNT < (PUTS ? 4 : 8) || 32 % COUNT || __activemask() != ~0u) return 0;
    const u64 first = wf_pick((u64)own, 0), distance = (u64)own - first;
    if (wf_vote(~0u, distance != (u64)(i32)distance)) return 0;
    const u32 lane = wf_lane_number(), column = lane % COUNT;
    T *const rows = (T *)(wf_tiles(0) + WF_RUNS_AT + wf_thread_number() / 32 * 32 * WF_RUN_WORDS);
    T *const across = rows + lane / COUNT * (COUNT + 1) + column, *const along =
                                                                      rows + lane * (COUNT + 1);
    if (PUTS) {
        WF_EACH_OF(k, COUNT) along[k] = run[k];
        __syncwarp();
    }
    WF_EACH_OF(k, COUNT) {
        T *const value = (T *)(first + column * sizeof(T) +
                               wf_pick((i32)distance, k * (32 / COUNT) + lane / COUNT));
        if (PUTS) __stwb(value, across[k * (32 / COUNT) * (COUNT + 1)]);
        if (!PUTS) run[k] = wf_read(value);
    }
    if (!PUTS) {
        WF_EACH_OF(k, COUNT) across[k * (32 / COUNT) * (COUNT + 1)] = run[k];
        __syncwarp();
        WF_EACH_OF(k, COUNT) run[k] = along[k];
    }
    __syncwarp();
    return 1;
}
#define wf_moves_together(count, puts, run, own) wf_transpose<count, puts>(run, own)
#else
#define wf_moves_together(count, puts, run, own) 0
#endif

#define wf_get(T, count, t, run, address, offset, ahead)                              \
    {                                                                                 \
        WF_GLOBAL T *const own = (WF_GLOBAL T *)((t)->memory + (address) + (offset)); \
        if (WF_PREFETCH && (ahead)) wf_prefetch((WF_GLOBAL const u8 *)own + (ahead)); \
        if (!(wf_moves_together(count, 0, run, own)))                                 \
            WF_EACH_OF(k, count) run[k] = wf_read(own + k);                           \
    }
#define wf_put(T, count, t, run, address, offset)                                           \
    {                                                                                       \
        WF_GLOBAL T *const own = (WF_GLOBAL T *)((t)->memory + (address) + (offset));       \
        if (!(wf_moves_together(count, 1, run, own))) WF_EACH_OF(k, count) own[k] = run[k]; \
    }
