// gpu_main.h: runs a chunk. Neighbouring threads take neighbouring events, in rising order.

#define WF_FETCH_SINGLE(T, input) singles.value##input = wf_read(t->values##input + position);
WF_INLINE wf_singles wf_fetch(wf_thread *t, u32 position) {
    wf_singles singles;
    singles.never_empty = 0;
    WF_SINGLES(WF_FETCH_SINGLE)
    return singles;
}

// Returns whether the thread is to stop. Where an event might spin up to the step limit, it is
// worth a look at whether an earlier one has failed the run already.
WF_INLINE bit wf_run_event(wf_thread *t, WF_GLOBAL const u8 *data, u32 position,
                           wf_singles singles) {
    const u64 complement = ~(t->first_event + position);
    if (WF_MAY_SPIN && ((volatile WF_GLOBAL u64 *)t->totals)[WF_FAULT_WORD] > complement) return 1;
    t->position = (i32)position;
    t->singles = singles;
    if (!WF_RARELY(wf_event(t, data))) return 0;
    wf_max_64(t->totals + WF_FAULT_WORD, complement);
    return 1;
}

WF_INLINE void wf_run_events(wf_thread *t, WF_GLOBAL const u8 *data, u32 events) {
    const u32 stride = wf_block_count() * (WF_BLOCK * WF_UNROLL);
    u32 first = wf_block_number() * (WF_BLOCK * WF_UNROLL) + wf_thread_number();
    for (; first + (WF_UNROLL - 1) * WF_BLOCK < events; first += stride) {
        wf_singles ahead[WF_UNROLL];
#pragma unroll
        for (u32 i = 0; i < WF_UNROLL; i++) ahead[i] = wf_fetch(t, first + i * WF_BLOCK);
#pragma unroll
        for (u32 i = 0; i < WF_UNROLL; i++)
            if (wf_run_event(t, data, first + i * WF_BLOCK, ahead[i])) return;
    }
#pragma unroll 1
    for (; WF_UNROLL > 1 && first < events; first += WF_BLOCK)
        if (wf_run_event(t, data, first, wf_fetch(t, first))) return;
}

#define WF_PARAMETER(T, name) , T name
#define WF_KEEP_ARGUMENT(T, name) t->name = name;
#define WF_OPEN_SLOT(kind, channel) wf_open_##kind##_slot(t, channel(t));
#define WF_CLOSE_SLOT(kind, channel) wf_close_##kind##_slot(t, channel(t));
#define WF_SETTLE_SLOT(kind, channel) wf_settle_##kind##_slot(t, channel(t));
#define WF_OPEN_TILE(kind, channel) wf_open_##kind##_tile(channel(t));
#define WF_CLOSE_TILE(kind, channel) wf_close_##kind##_tile(channel(t));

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
