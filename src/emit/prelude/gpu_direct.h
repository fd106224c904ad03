// gpu_direct.h: each thread reads or writes a run of neighbouring values, at an address of its own.

#define wf_as_stored(T, x) ((T)(x))
#define WF_EACH_OF(k, count) _Pragma("unroll") for (u32 k = 0; k < (count); k++)

#if WF_TRANSPOSES
// Whether a value can go to local memory without passing through a register.
#define WF_GOES_STRAIGHT(T) (__CUDA_ARCH__ >= 800 && WF_READS_READ_ONLY && sizeof(T) == 16)

// A whole warp moves its runs together, so that neighbouring threads touch neighbouring values, and
// hands them over in its local memory. Each run is padded there, against conflicts of banks.
template <u32 COUNT, bit PUTS, typename T> WF_INLINE bit wf_transpose(T *run, T *own) {
    if (COUNT < (PUTS ? 4 : 8) / (sizeof(T) == 16 ? 2 : 1) || 32 % COUNT || __activemask() != ~0u)
        return 0;
    const u64 first = wf_pick((u64)own, 0), distance = (u64)own - first;
    if (wf_vote(~0u, distance != (u64)(i32)distance)) return 0;
    const u32 lane = wf_lane_number(), column = lane % COUNT;
    T *const rows = (T *)(wf_tiles(0) + WF_RUNS_AT + wf_thread_number() / 32 * 32 * WF_RUN_WORDS);
    T *const across = rows + lane / COUNT * (COUNT + 1) + column;
    T *const along = rows + lane * (COUNT + 1);
    if (PUTS) {
        WF_EACH_OF(k, COUNT) along[k] = run[k];
        __syncwarp();
    }
    WF_EACH_OF(k, COUNT) {
        T *const value = (T *)(first + column * sizeof(T) +
                               wf_pick((i32)distance, k * (32 / COUNT) + lane / COUNT));
        T *const local = across + k * (32 / COUNT) * (COUNT + 1);
        if (PUTS) {
            __stwb(value, *local);
        } else if (WF_GOES_STRAIGHT(T)) {
            const u32 address = (u32)__cvta_generic_to_shared(local);
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(value)
                         : "memory");
        } else {
            run[k] = wf_read(value);
        }
    }
    if (!PUTS) {
        if (WF_GOES_STRAIGHT(T)) {
            asm volatile("cp.async.wait_all;" ::: "memory");
        } else {
            WF_EACH_OF(k, COUNT) across[k * (32 / COUNT) * (COUNT + 1)] = run[k];
        }
        __syncwarp();
        WF_EACH_OF(k, COUNT) run[k] = along[k];
    }
    __syncwarp();
    return 1;
}

// Where the runs are aligned, they go in packs of 16 bytes. A short one is read without asking, so
// that the next need not wait for it.
template <u32 COUNT, bit PUTS, typename T> WF_INLINE bit wf_move_run(T *run, T *own) {
    enum { BYTES = COUNT * sizeof(T), PACKS = (BYTES + 15) / 16 };
    if (BYTES % 16 || (!PUTS && BYTES < 64) || wf_some((u64)own % 16))
        return wf_transpose<COUNT, PUTS>(run, own);
    uint4 packs[PACKS], *const there = (uint4 *)own;
    if (PUTS) memcpy(packs, run, BYTES);
    if (!wf_transpose<PACKS, PUTS>(packs, there)) {
        WF_EACH_OF(k, PACKS) {
            if (PUTS) __stwb(there + k, packs[k]);
            if (!PUTS) packs[k] = wf_read(there + k);
        }
    }
    if (!PUTS) memcpy(run, packs, BYTES);
    return 1;
}
#define wf_moves_together(count, puts, run, own) wf_move_run<count, puts>(run, own)
#else
#define wf_moves_together(count, puts, run, own) 0
#endif

#define wf_get(T, count, t, run, address, offset, ahead)                              \
    {                                                                                 \
        WF_GLOBAL T *const own = (WF_GLOBAL T *)((t)->memory + (address) + (offset)); \
        WF_EACH_OF(line, WF_PREFETCH ? ((count) * sizeof(T) + 127) / 128 : 0)         \
        if (ahead) wf_prefetch((WF_GLOBAL const u8 *)own + (ahead) + 128 * line);     \
        if (!(wf_moves_together(count, 0, run, own)))                                 \
            WF_EACH_OF(k, count) run[k] = wf_read(own + k);                           \
    }
#define wf_put(T, count, t, run, address, offset)                                           \
    {                                                                                       \
        WF_GLOBAL T *const own = (WF_GLOBAL T *)((t)->memory + (address) + (offset));       \
        if (!(wf_moves_together(count, 1, run, own))) WF_EACH_OF(k, count) own[k] = run[k]; \
    }
