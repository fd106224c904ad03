// gpu_sort.h: warps of events whose lists are equally long. A block sorts a batch of its events by
// those lengths, in local memory, and its threads take them in that order.

#define WF_ADD_TO_KEY(input, weight) \
    +(weight) * (u32)(wf_read(wf_starts(t, input) + at + 1) - wf_read(wf_starts(t, input) + at))

// Long lists come first, so that the short ones can even out the end of a batch.
WF_INLINE u32 wf_sort_key(wf_thread *t, u32 at) {
    return ~(0 WF_SORT_KEYS(WF_ADD_TO_KEY)) % WF_SORT_BUCKETS;
}

#define wf_tickets(t) (wf_tiles((t)->tiles) + WF_SORT_AT)
#if WF_SERIAL // PoCL miscompiles a loop whose end an atomic decides, and has no warps to even out
#define wf_next_ticket(t, last) ((last) + WF_BLOCK)
#else
#define wf_next_ticket(t, last) wf_add_32(wf_tickets(t), 1u)
#endif

// A counting sort. Each thread adds up a stretch of the buckets.
WF_INLINE WF_LOCAL u16 *wf_sort(wf_thread *t, u32 begin, u32 count) {
    WF_LOCAL u32 *const starts = wf_tickets(t) + 2;
    WF_LOCAL u32 *const sums = starts + WF_SORT_BUCKETS;
    WF_LOCAL u16 *const order = (WF_LOCAL u16 *)(sums + WF_BLOCK);
    const u32 me = wf_thread_number(), stretch = (WF_SORT_BUCKETS + WF_BLOCK - 1) / WF_BLOCK;
    const u32 first = me * stretch;
    const u32 last = first + stretch < WF_SORT_BUCKETS ? first + stretch : WF_SORT_BUCKETS;

    for (u32 key = first; key < last; key++) starts[key] = 0;
    wf_barrier();
    if (me == 0) *wf_tickets(t) = WF_BLOCK;
    for (u32 i = me; i < count; i += WF_BLOCK) wf_add_32(starts + wf_sort_key(t, begin + i), 1u);
    wf_barrier();
    u32 sum = 0;
    for (u32 key = first; key < last; key++) sum += starts[key];
    sums[me] = sum;
    wf_barrier();
    u32 start = 0;
    for (u32 other = 0; sum && other < me; other++) start += sums[other];
    for (u32 key = first; key < last; key++) {
        const u32 size = starts[key];
        starts[key] = start;
        start += size;
    }
    wf_barrier();
    for (u32 i = me; i < count; i += WF_BLOCK)
        order[wf_add_32(starts + wf_sort_key(t, begin + i), 1u)] = (u16)i;
    wf_barrier();
    return order;
}

// Threads draw tickets for the events, so that a warp with long lists takes fewer. A thread goes on
// after a fault, since a lower event may yet come to it, and since the others wait at a barrier.
WF_INLINE void wf_run_sorted_events(wf_thread *t, WF_GLOBAL const u8 *data, u32 events) {
    const u32 rounds = (events - 1) / (wf_block_count() * WF_BLOCK) + 1;
    const u32 batches = (rounds * WF_BLOCK - 1) / WF_SORT_BATCH + 1;
    const u32 size = (rounds * WF_BLOCK - 1) / batches + 1;
    t->mood = WF_CAREFUL;
    for (u32 begin = wf_block_number() * size; begin < events; begin += wf_block_count() * size) {
        const u32 count = events - begin < size ? events - begin : size;
        WF_LOCAL const u16 *const order = wf_sort(t, begin, count);
#pragma unroll 1
        for (u32 i = wf_thread_number(); wf_any(i < count); i = wf_next_ticket(t, i))
            if (i < count)
                wf_run_event(t, data, begin + order[i], 0, wf_fetch(t, begin + order[i]));
    }
}
