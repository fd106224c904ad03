// cpu_sort.h: gangs of events whose lists are equally long.
//
// A batch of events is sorted by those lengths, and its streams are copied in the new order, so
// that a gang still reads each with one load. t->position counts in that order.

#undef wf_positions
#undef wf_events
#undef wf_offsets
#define wf_positions(t, r) (*(const loose_i32 *)((t)->order + (t)->position + (r)*WF_LANES))
#define wf_events(t, r) (wf_convert(u64, i32, wf_positions(t, r)) + (t)->first_event)
#define wf_offsets(t, input, ahead, r) \
    (*(const loose_i32 *)(wf_stream(i32, t, input) + (ahead)*WF_SORT_STRIDE + (r)*WF_LANES))

#define wf_sort_room(t, number) \
    ((u64 *)((u8 *)(t)->frame->scratch + WF_SORT_AT) + (number)*WF_SORT_STRIDE)

#define WF_ADD_TO_KEYS(input, weight)                                    \
    +(weight) * (*(const loose_u32 *)(columns[input].offsets + at + 1) - \
                 *(const loose_u32 *)(columns[input].offsets + at))
#define WF_ADD_TO_KEY(input, weight) \
    +(weight) * (u32)(columns[input].offsets[at + 1] - columns[input].offsets[at])

// A counting sort. The idle lanes of the last gang repeat its last event.
WF_OUTLINE void wf_sort(wf_thread *t) {
    const wf_frame_column *const columns = t->frame->columns;
    const i32 begin = t->batch_begin, count = t->batch_events;
    i32 *const order = t->order = (i32 *)wf_sort_room(t, WF_INPUTS);
    u32 *const keys = (u32 *)order + WF_SORT_STRIDE, starts[WF_SORT_BUCKETS] = {0};
    i32 i = 0, at = begin;
    for (; i + WF_LANES <= count; i += WF_LANES, at += WF_LANES)
        *(loose_u32 *)(keys + i) = (0 WF_SORT_KEYS(WF_ADD_TO_KEYS)) % WF_SORT_BUCKETS;
    for (; i < count; i++, at++) keys[i] = (0 WF_SORT_KEYS(WF_ADD_TO_KEY)) % WF_SORT_BUCKETS;
    if (t->in_step) __builtin_memset(keys, 0, count * sizeof *keys);

    for (i = 0; i < count; i++) keys[i] += starts[keys[i]]++ * WF_SORT_BUCKETS; // with its rank
    for (u32 key = 0, start = 0; key < WF_SORT_BUCKETS; key++) {
        const u32 size = starts[key];
        starts[key] = start;
        start += size;
    }
    for (i = 0; i < count; i++)
        order[starts[keys[i] % WF_SORT_BUCKETS] + keys[i] / WF_SORT_BUCKETS] = begin + i;
    for (; i % WF_GANG; i++) order[i] = order[count - 1];
}

#define wf_padded_events(t) (((t)->batch_events + WF_GANG - 1) / WF_GANG * WF_GANG)

// Where each list begins, and a stride later, where it ends. The lists of one collection, which are
// usually declared together, share a copy.
WF_OUTLINE const void *wf_sort_offsets(wf_thread *t, i32 input) {
    const i32 *const offsets = t->frame->columns[input].offsets, *const order = t->order;
    for (i32 other = input - 1; other >= 0 && other >= input - 16; other--) {
        const i32 *const its = t->frame->columns[other].offsets, at = t->batch_begin;
        if (its && wf_are_equal(offsets + at, its + at, t->batch_events + 1))
            return t->streams[other];
    }
    i32 *const copy = (i32 *)wf_sort_room(t, input);
    for (i32 i = 0, count = wf_padded_events(t); i < count; i++) {
        const i32 at = order[i];
        copy[i] = offsets[at];
        copy[i + WF_SORT_STRIDE] = offsets[at + 1];
    }
    return copy;
}

#define WF_SORT_offsets(input, T) t->streams[input] = wf_sort_offsets(t, input);
#define WF_SORT_values(input, T)                                                                 \
    {                                                                                            \
        const T *const values = t->frame->columns[input].values;                                 \
        const i32 *const order = t->order;                                                       \
        T *const copy = (T *)wf_sort_room(t, input);                                             \
        for (i32 i = 0, count = wf_padded_events(t); i < count; i++) copy[i] = values[order[i]]; \
        t->streams[input] = copy;                                                                \
    }
#define WF_SORT_STREAM(input, member, T, extra) WF_SORT_##member(input, T)

// The items stay where they are, and are read in an order that no prefetcher can guess. So they are
// first brought near, in their own order, and by loads, since a processor may drop prefetches.
WF_OUTLINE void wf_warm_list(const wf_thread *t, i32 input, u64 size) {
    const wf_frame_column *const column = &t->frame->columns[input];
    const u64 begin = column->offsets[t->batch_begin] * size;
    const u64 end = column->offsets[t->batch_begin + t->batch_events] * size;
    if (end - begin > WF_SORT_BATCH * 256) return; // long lists are streams in themselves
    for (u64 at = begin; at < end; at += 64) (void)((const volatile u8 *)column->values)[at];
}
#define WF_WARM_LIST(input, T, width) wf_warm_list(t, input, (width) * sizeof(T));

#if !WF_QUEUES
WF_OUTLINE void wf_run_batch(wf_thread *t);

// Earlier events than the one at fault may not have run. So the batch runs again unsorted, and the
// first fault of that run is the one to report.
WF_OUTLINE void wf_run_in_step(wf_thread *t) {
    t->in_step = 1;
    wf_run_batch(t);
}
#endif
