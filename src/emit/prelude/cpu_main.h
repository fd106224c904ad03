// cpu_main.h: runs a chunk, gang by gang.

#define WF_OPEN_STREAM(input, member, T, extra)       \
    t->streams[input] = frame->columns[input].member; \
    t->aheads[input] = frame->columns[input].ahead;

// The last gang may be short. It reads from padded copies, so that every load is of a whole
// register.
#define WF_PAD_STREAM(input, member, T, extra)                                                \
    __builtin_memset(padded[input], 0, sizeof padded[input]);                                 \
    __builtin_memcpy(padded[input], wf_stream(T, t, input), (u64)(left + extra) * sizeof(T)); \
    t->streams[input] = (const void *)((u64)padded[input] - (u64)position * sizeof(T));

#define WF_PREFETCH_STREAM(input, member, T, extra)            \
    for (u64 line = 0; line < WF_GANG * sizeof(T); line += 64) \
        __builtin_prefetch((const void *)((u64)wf_stream(T, t, input) + t->aheads[input] + line));

#define WF_CLOSE_SLOT(kind, channel) wf_close_##kind##_slot(t, wf_channel_of(t, channel));
#define WF_EMPTY_QUEUE(output) wf_empty_queue##output(t);
#define WF_CLOSE_ROWS(output) wf_close_rows(&t->rows##output, frame->rows + output);
#define WF_OPEN_TILE(kind, channel) wf_open_##kind##_tile(wf_channel_of(t, channel));
#define wf_open_count_tile(c)
#define WF_CLOSE_TILE(kind, channel) wf_close_##kind##_tile(wf_channel_of(t, channel));

#if WF_QUEUES
#define WF_RUNNER WF_OUTLINE
#else
#define WF_RUNNER WF_INLINE
#define wf_run_gang(t, data, mask, ends) wf_event(t, data WF_MASKS(mask))
#endif

#if WF_SPREADS
WF_INLINE void wf_run_events(wf_thread *t) {
    vbit mask[WF_REGISTERS];
    WF_EACH_REGISTER (r) mask[r] = wf_splat_bit(1);
    const u8 *data = t->frame->data;
    for (i32 position = 0, events = t->frame->events; position < events; position++) {
        t->position = position;
        wf_event(t, data WF_MASKS(mask));
    }
}
#elif WF_REFILL
WF_OUTLINE void wf_run_events(wf_thread *t) {
    vbit mask[WF_REGISTERS];
    WF_EACH_REGISTER (r) mask[r] = wf_splat_bit(1);
    wf_event(t, t->frame->data WF_MASKS(mask));
}
#elif WF_SORTS
WF_OUTLINE void wf_run_batch(wf_thread *t) {
    wf_sort(t);
    WF_STREAMS(WF_SORT_STREAM)
    WF_LISTS(WF_WARM_LIST)
    const u8 *data = t->frame->data;
    for (i32 position = 0, events = t->batch_events; position < events; position += WF_GANG) {
        const i32 left = events - position;
        vbit mask[WF_REGISTERS];
        WF_EACH_REGISTER (r)
            mask[r] = wf_lt(i32, wf_lane_numbers(i32), wf_splat(i32, left - r * WF_LANES));
        t->position = position;
        wf_run_gang(t, data, mask, left <= WF_GANG && t->batch_begin + events == t->frame->events);
    }
}

WF_RUNNER void wf_run_events(wf_thread *t) {
    const i32 events = t->frame->events, batches = (events - 1) / WF_SORT_BATCH + 1;
    for (i32 batch = 0; events && batch < batches; batch++) {
        t->batch_begin += t->batch_events;
        t->batch_events = (events - t->batch_begin) / (batches - batch);
        wf_run_batch(t);
    }
}
#else
#if WF_FLATTENS
WF_OUTLINE void wf_run_gangs(wf_thread *t) {
#else
WF_RUNNER void wf_run_events(wf_thread *t) {
#endif
    const wf_frame *frame = t->frame;
    u64 padded[WF_INPUTS][WF_GANG + 1];
    vbit mask[WF_REGISTERS];
    WF_EACH_REGISTER (r) mask[r] = wf_eq(i64, wf_splat(i64, 0), wf_splat(i64, 0));
    const u8 *data = frame->data;
    for (i32 position = 0, events = frame->events; position < events; position += WF_GANG) {
        const i32 left = events - position;
        t->position = position;
        if (WF_RARELY(left < WF_GANG)) {
            WF_STREAMS(WF_PAD_STREAM)
            WF_EACH_REGISTER (r)
                mask[r] = wf_lt(i64, wf_lane_numbers(i64), wf_splat(i64, left - r * WF_LANES));
        }
        if (WF_PREFETCH) {
            WF_STREAMS(WF_PREFETCH_STREAM)
        }
#if WF_FLATTENS
        t->flat = 0;
#endif
        wf_run_gang(t, data, mask, left <= WF_GANG);
    }
}
#endif

#if WF_QUEUES
// Earlier events than the one at fault may be waiting. So the chunk runs again, and none waits.
WF_OUTLINE void wf_run_in_step(wf_thread *t) {
    const wf_frame *frame = t->frame;
    WF_STREAMS(WF_OPEN_STREAM)
    __builtin_memset(t->waiting, 0, sizeof t->waiting);
    t->closed = WF_QUEUES;
    t->in_step = 1;
#if WF_SORTS
    t->batch_begin = t->batch_events = 0;
#endif
    wf_run_events(t);
}
#endif

#if WF_FLATTENS
// An item does not know its event. So after a fault the chunk runs again by events, to find it.
WF_OUTLINE void wf_run_in_step(wf_thread *t) {
    const wf_frame *frame = t->frame;
    WF_STREAMS(WF_OPEN_STREAM)
    t->in_step = 1;
    wf_run_gangs(t);
}

// The offsets then do not matter, but they must be there to be read.
#define WF_OPEN_ITEMS(input, T, width)                           \
    const T *const values##input = frame->columns[input].values; \
    t->streams[input] = no_offsets;
#define WF_POINT_AT_ITEMS(input, T, width) t->items[input] = values##input + at;
#define WF_PAD_ITEMS(input, T, width) \
    t->items[input] = __builtin_memcpy(padded[input], t->items[input], (u64)left * sizeof(T));

WF_INLINE void wf_run_events(wf_thread *t) {
    static const i32 no_offsets[WF_GANG + 1];
    const wf_frame *frame = t->frame;
    if (!wf_is_flat(frame)) return wf_run_in_step(t);
    WF_LISTS(WF_OPEN_ITEMS)
    u64 padded[WF_INPUTS][WF_GANG] = {0};
    vbit mask[WF_REGISTERS];
    WF_EACH_REGISTER (r) mask[r] = wf_eq(i64, wf_splat(i64, 0), wf_splat(i64, 0));
    const u8 *data = frame->data;
    const i32 *const offsets = frame->columns[0].offsets;
    for (i32 at = offsets[0], end = offsets[frame->events]; at < end; at += WF_GANG) {
        const i32 left = end - at;
        WF_LISTS(WF_POINT_AT_ITEMS)
        if (WF_RARELY(left < WF_GANG)) {
            WF_LISTS(WF_PAD_ITEMS)
            WF_EACH_REGISTER (r)
                mask[r] = wf_lt(i64, wf_lane_numbers(i64), wf_splat(i64, left - r * WF_LANES));
        }
        t->flat = 1;
        wf_event(t, data WF_MASKS(mask));
    }
}
#endif

void wf_main(wf_frame *frame) {
    wf_thread thread = {frame, frame->totals, frame->first_event, frame->stream_shift},
              *t = &thread;
    WF_STREAMS(WF_OPEN_STREAM)
    for (i32 i = 0; i < WF_WINDOWS; i++) wf_open_window(&t->windows[i], WF_FIRST_WINDOW);
    t->records = frame->records;
    t->bases = frame->bases;
    WF_TILES(WF_OPEN_TILE)
    wf_run_events(t);
    wf_close_backlogs(t);
    WF_SLOTS(WF_CLOSE_SLOT)
    WF_TILES(WF_CLOSE_TILE)
    WF_COMPACTED_ROWS(WF_EMPTY_QUEUE)
    WF_DIRECT_ROWS(WF_CLOSE_ROWS)
}
