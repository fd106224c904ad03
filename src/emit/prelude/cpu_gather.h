// cpu_gather.h: the queues in which events wait for a full gang. Each is a stack, of which row
// number `queue` has the events' positions.

#define wf_row(T, t, queue, row)                                                      \
    ((T *)((u8 *)(t)->frame->scratch + WF_QUEUES_AT + (u64)(row)*WF_QUEUE_ROOM * 8) + \
     (t)->waiting[queue])

#define wf_park(T, t, queue, row, values, masks)   \
    do {                                           \
        T *to = wf_row(T, t, queue, row);          \
        const v##T *const from = values;           \
        const vbit *const those = masks;           \
        WF_EACH_REGISTER (r) {                     \
            wf_compress(T, to, from[r], those[r]); \
            to += wf_lane_count(those[r]);         \
        }                                          \
    } while (0)

#define wf_unpark(T, t, queue, row, r) \
    (*(const loose_##T *)(wf_row(T, t, queue, row) + (r)*WF_LANES))

WF_INLINE void wf_parked(wf_thread *t, i32 queue, const vbit *mask) {
    wf_park(i32, t, queue, queue, t->places.registers, mask);
    t->waiting[queue] += wf_gang_count(mask);
}

#define wf_crowded_at(t, queue, least, mask) \
    (wf_gang_count(mask) >= (least) || (queue) < (t)->closed)

// Takes a gang from a queue that has one. At the end of a chunk they are closed and emptied in
// turn.
WF_INLINE bit wf_resume(wf_thread *t, vbit *mask, bit ends) {
    i32 queue = WF_QUEUES - 1;
    while (queue >= 0 && t->waiting[queue] < WF_GANG) queue--;
    if (queue < 0) {
        if (!ends) return 0;
        do {
            if (t->closed == WF_QUEUES) return 0;
        } while (!t->waiting[queue = t->closed++]);
    }
    const i32 count = t->waiting[queue] < WF_GANG ? t->waiting[queue] : WF_GANG;
    t->waiting[queue] -= count;
    t->resuming = queue + 1;
    WF_EACH_REGISTER (r) {
        mask[r] = wf_lt(i32, wf_lane_numbers(i32), wf_splat(i32, count - r * WF_LANES));
        t->places.registers[r] = wf_unpark(i32, t, queue, queue, r);
    }
    return 1;
}

WF_INLINE vi32 wf_fresh_positions(wf_thread *t, i32 r) { return wf_positions(t, r); }
#undef wf_positions
#undef wf_events
#define wf_positions(t, r) (t)->places.registers[r]
#define wf_events(t, r) (wf_convert(u64, i32, wf_positions(t, r)) + (t)->first_event)
#define wf_all_offsets(t, input) (t)->frame->columns[input].offsets

// Runs new events, and then all that have waited long enough.
#define wf_run_gang(t, data, fresh, ends)                                            \
    do {                                                                             \
        vbit active[WF_REGISTERS];                                                   \
        WF_EACH_REGISTER (r)                                                         \
            active[r] = fresh[r], t->places.registers[r] = wf_fresh_positions(t, r); \
        t->resuming = 0;                                                             \
        do {                                                                         \
            wf_event(t, data WF_MASKS(active));                                      \
        } while (wf_resume(t, active, ends));                                        \
    } while (0)
