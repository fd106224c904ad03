// gpu_walk.h: which events a thread takes, and how it loads them. It meets them in rising order.

// The single values of WF_WIDTH neighbouring events, with one load for each input.
#define WF_PACK(T, input)          \
    typedef union wf_pack##input { \
        wf_wide(T) whole;          \
        T values[WF_WIDTH];        \
    } wf_pack##input;
WF_SINGLES(WF_PACK)

#define WF_IS_ALIGNED(T, input) &&(u64)wf_values(t, input) % sizeof(wf_pack##input) == 0
#define WF_FETCH_PACK(T, input)                                                      \
    wf_pack##input pack##input;                                                      \
    pack##input.whole =                                                              \
        ((WF_GLOBAL const wf_pack##input *)(wf_values(t, input) + position))->whole; \
    _Pragma("unroll") for (u32 i = 0; i < WF_WIDTH; i++) into[i].value##input =      \
        pack##input.values[i];
WF_INLINE void wf_fetch_packs(wf_thread *t, u32 position, wf_singles *into) {
    WF_SINGLES(WF_FETCH_PACK);
}

#define WF_PREFETCH_SINGLE(T, input) wf_prefetch(wf_values(t, input) + position);
WF_INLINE void wf_look_ahead(wf_thread *t, u32 position, u32 events) {
    if (!WF_PREFETCH || position >= events) return;
    WF_SINGLES(WF_PREFETCH_SINGLE)
}

// Returns whether the thread is to stop.
WF_INLINE bit wf_run_event(wf_thread *t, WF_GLOBAL const u8 *data, u32 position, u32 turn,
                           wf_singles singles) {
    if (wf_is_moot(t, position)) return 1;
    t->position = (i32)position;
    t->turn = turn;
    t->singles = singles;
    if (!WF_RARELY(wf_event(t, data))) return 0;
    wf_raise_fault(t);
    return 1;
}

// A batch is WF_UNROLL events, in packs that lie `spacing` apart. All are loaded before any is run.
#define wf_place(i) (first + (i) / WF_WIDTH * spacing + (i) % WF_WIDTH)

WF_INLINE bit wf_run_unrolled(wf_thread *t, WF_GLOBAL const u8 *data, u32 first, u32 spacing) {
    wf_singles ahead[WF_UNROLL];
    if (WF_WIDTH > 1 WF_SINGLES(WF_IS_ALIGNED)) {
#pragma unroll
        for (u32 i = 0; i < WF_UNROLL; i += WF_WIDTH) wf_fetch_packs(t, wf_place(i), ahead + i);
    } else {
#pragma unroll
        for (u32 i = 0; i < WF_UNROLL; i++) ahead[i] = wf_fetch(t, wf_place(i));
    }
#pragma unroll
    for (u32 i = 0; i < WF_UNROLL; i++)
        if (wf_run_event(t, data, wf_place(i), i, ahead[i])) return 1;
    return 0;
}

// Returns whether the thread is to stop. An idle one is there only for its warp's votes.
WF_INLINE bit wf_run_batch(wf_thread *t, WF_GLOBAL const u8 *data, bit idle, u32 first,
                           u32 spacing) {
    const wf_windows before = t->windows;
    t->mood = WF_HOPEFUL;
    t->all_held = 1;
    const bit stops = !idle && wf_run_unrolled(t, data, first, spacing);
    const bit repeats = !stops && !t->all_held;
    if (!WF_CHECKS_BATCHES || !WF_RARELY(wf_any(repeats))) return stops;
    if (repeats) t->windows = before;
    t->mood = WF_AGAIN;
#pragma unroll 1
    for (u32 i = 0; wf_any(repeats && i < WF_UNROLL); i += WF_ACCUMULATORS) {
#pragma unroll
        for (u32 a = 0; a < WF_ACCUMULATORS; a++) // none can fault this time
            if (repeats && i + a < WF_UNROLL)
                wf_run_event(t, data, wf_place(i + a), a, wf_fetch(t, wf_place(i + a)));
    }
    return stops;
}

// Whole batches come first. What is left over goes one event at a time.
WF_INLINE void wf_run_events(wf_thread *t, WF_GLOBAL const u8 *data, u32 events) {
    const u32 me = wf_thread_number(), round = wf_block_count() * (WF_BLOCK * WF_UNROLL);
    bit stopped = 0;
#if WF_CONTIGUOUS // each thread has one stretch, which suits a CPU's caches
    const u32 share = (events + round - 1) / round * WF_UNROLL, step = 1;
    const u32 begin = (wf_block_number() * WF_BLOCK + me) * share;
    const u32 end = begin + share < events ? begin + share : events;
    const u32 rest = WF_UNROLL > 1 && begin < end ? end - end % WF_UNROLL : begin;
    for (u32 first = begin; WF_UNROLL > 1 && wf_any(first < rest); first += WF_UNROLL) {
        wf_look_ahead(t, first + 256, events);
        stopped |= wf_run_batch(t, data, stopped || first >= rest, first, WF_WIDTH);
    }
    u32 at = rest;
#else // neighbouring threads have neighbouring events, so that their loads merge
    const u32 end = events, step = WF_UNROLL > 1 ? WF_BLOCK : round;
    u32 at = wf_block_number() * (WF_BLOCK * WF_UNROLL);
    for (; WF_UNROLL > 1 && at + WF_BLOCK * WF_UNROLL <= end; at += round) {
        wf_look_ahead(t, at + round + me * WF_UNROLL, events);
        stopped |= wf_run_batch(t, data, stopped, at + me * WF_WIDTH, WF_BLOCK * WF_WIDTH);
    }
    at += me;
#endif
    t->mood = WF_CAREFUL;
    if (WF_REFILL) {
        t->next = at, t->step = step, t->end = end, t->rounds = t->turn = 0;
        wf_event(t, data); // which claims all its events itself
        return;
    }
    // Without the vote, threads with short lists would run ahead, each alone.
#pragma unroll 1
    for (; wf_any(!stopped && at < end); at += step) {
        wf_look_ahead(t, at + step, events);
        if (!stopped && at < end) stopped = wf_run_event(t, data, at, 0, wf_fetch(t, at));
    }
}
