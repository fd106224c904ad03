// gpu_main.h: runs a chunk. Each thread meets its events in rising order.

#define WF_FETCH_SINGLE(T, input) singles.value##input = wf_read(t->values##input + position);
WF_INLINE wf_singles wf_fetch(wf_thread *t, u32 position) {
    wf_singles singles;
    singles.never_empty = 0;
    WF_SINGLES(WF_FETCH_SINGLE)
    return singles;
}

// The single values of WF_WIDTH neighbouring events, with one load for each input.
#define WF_PACK(T, input)                                                          \
    typedef struct __attribute__((aligned(WF_WIDTH * sizeof(T)))) wf_pack##input { \
        T values[WF_WIDTH];                                                        \
    } wf_pack##input;
WF_SINGLES(WF_PACK)

#define WF_IS_ALIGNED(T, input) &&(u64)t->values##input % sizeof(wf_pack##input) == 0
#define WF_FETCH_PACK(T, input)                                                 \
    const wf_pack##input pack##input =                                          \
        *(WF_GLOBAL const wf_pack##input *)(t->values##input + position);       \
    _Pragma("unroll") for (u32 i = 0; i < WF_WIDTH; i++) into[i].value##input = \
        pack##input.values[i];
#define WF_PREFETCH_SINGLE(T, input) wf_prefetch(t->values##input + later);

WF_INLINE void wf_fetch_packs(wf_thread *t, u32 position,
                              wf_singles *into){WF_SINGLES(WF_FETCH_PACK)}

// Returns whether the thread is to stop. Where an event might spin up to the step limit, it is
// worth a look at whether an earlier one has failed the run already.
WF_INLINE bit
    wf_run_event(wf_thread *t, WF_GLOBAL const u8 *data, u32 position, wf_singles singles) {
    const u64 complement = ~(t->first_event + position);
    if (WF_MAY_SPIN && ((volatile WF_GLOBAL u64 *)t->totals)[WF_FAULT_WORD] > complement) return 1;
    t->position = (i32)position;
    t->singles = singles;
    if (!WF_RARELY(wf_event(t, data))) return 0;
    wf_max_64(t->totals + WF_FAULT_WORD, complement);
    return 1;
}

// Where a thread's event number i of a batch lies, from the thread's first.
#define WF_BATCH (WF_BLOCK * WF_UNROLL)
#define wf_place_in_batch(i) ((i) / WF_WIDTH * (WF_BLOCK * WF_WIDTH) + (i) % WF_WIDTH)

WF_INLINE bit wf_run_batch(wf_thread *t, WF_GLOBAL const u8 *data, u32 first) {
    wf_singles ahead[WF_UNROLL];
    if (WF_WIDTH > 1 WF_SINGLES(WF_IS_ALIGNED)) {
#pragma unroll
        for (u32 i = 0; i < WF_UNROLL; i += WF_WIDTH)
            wf_fetch_packs(t, first + wf_place_in_batch(i), ahead + i);
    } else {
#pragma unroll
        for (u32 i = 0; i < WF_UNROLL; i++) ahead[i] = wf_fetch(t, first + wf_place_in_batch(i));
    }
#pragma unroll
    for (u32 i = 0; i < WF_UNROLL; i++)
        if (wf_run_event(t, data, first + wf_place_in_batch(i), ahead[i])) return 1;
    return 0;
}

// Blocks take whole batches in turn. What is left over goes one event at a time.
WF_INLINE void wf_run_events(wf_thread *t, WF_GLOBAL const u8 *data, u32 events) {
    const u32 stride = wf_block_count() * WF_BATCH;
    u32 batch = wf_block_number() * WF_BATCH;
    for (; WF_UNROLL > 1 && batch + WF_BATCH <= events; batch += stride) {
        const u32 later = batch + WF_PREFETCH * stride + wf_thread_number() * WF_UNROLL;
        if (WF_PREFETCH && later < events) {
            WF_SINGLES(WF_PREFETCH_SINGLE)
        }
        if (wf_run_batch(t, data, batch + wf_thread_number() * WF_WIDTH)) return;
    }
#pragma unroll 1
    for (u32 at = batch + wf_thread_number(); at<events; at += WF_UNROLL> 1 ? WF_BLOCK : stride)
        if (wf_run_event(t, data, at, wf_fetch(t, at))) return;
}

#define WF_PARAMETER(T, name) , T name
#define WF_KEEP_ARGUMENT(T, name) t->name = name;
#define WF_OPEN_SLOT(kind, channel) wf_open_##kind##_slot(t, wf_channel_of(t, channel));
#define WF_CLOSE_SLOT(kind, channel) wf_close_##kind##_slot(t, wf_channel_of(t, channel));
#define WF_SETTLE_SLOT(kind, channel) wf_settle_##kind##_slot(t, wf_channel_of(t, channel));
#define WF_OPEN_TILE(kind, channel) wf_open_##kind##_tile(wf_channel_of(t, channel));
#define WF_CLOSE_TILE(kind, channel) wf_close_##kind##_tile(wf_channel_of(t, channel));

WF_KERNEL void wf_main(u64 first_event, i32 events, WF_GLOBAL const u8 *data,
                       WF_GLOBAL u64 *totals WF_ARGUMENTS(WF_PARAMETER)) {
    WF_DECLARE_TILES(tiles);
    wf_thread thread, *t = &thread;
    WF_ARGUMENTS(WF_KEEP_ARGUMENT)
    t->totals = totals;
    t->tiles = tiles;
    t->first_event = first_event;
    WF_SLOTS(WF_OPEN_SLOT)
    WF_TILES(WF_OPEN_TILE)
    wf_barrier();

    wf_run_events(t, data, (u32)events);

    WF_SLOTS(WF_CLOSE_SLOT)
#if WF_HAS_BESTS
    wf_barrier();
    WF_SLOTS(WF_SETTLE_SLOT)
#endif
    wf_barrier();
    WF_TILES(WF_CLOSE_TILE)
}
