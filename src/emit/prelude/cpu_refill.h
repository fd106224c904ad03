// cpu_refill.h: a gang whose lanes take events one by one, and so are each at a place of their own.

#undef wf_positions
#undef wf_events
#undef wf_offsets
#undef wf_columns
#define wf_positions(t, r) (t)->places.registers[r]
#define wf_events(t, r) (wf_convert(u64, i32, wf_positions(t, r)) + (t)->first_event)
#define wf_offsets(t, input, ahead, r) \
    wf_vector(i32, WF_ITEM, (const i32 *)(t)->streams[input] + (ahead), wf_positions(t, r))
#define wf_columns(stored, T, t, input, r) \
    wf_vector(T, WF_ITEM, (const stored *)(t)->streams[input], wf_positions(t, r))

// A lane for which there is no event stays at its last, which is still safe to read.
WF_INLINE void wf_claim(wf_thread *t, const vbit *mask) {
    t->position = t->next;
    WF_EACH_LANE (lane, wf_gang_bits(mask)) {
        t->claimed.lanes[lane] = t->next < t->frame->events;
        if (t->claimed.lanes[lane]) t->places.lanes[lane] = t->next++;
    }
}

#define wf_claimed(t, r) wf_ne(i32, (t)->claimed.registers[r], wf_splat(i32, 0))

WF_INLINE bit wf_crowded(wf_thread *t, const vbit *mask) {
    const u32 busy = wf_gang_count(mask);
    return (WF_GANG - busy) << WF_REFILL < WF_GANG || t->next == t->frame->events || t->in_step;
}

WF_OUTLINE void wf_run_events(wf_thread *t);

// Earlier events than the one at fault may be unfinished. So they all run again, gang by gang, and
// the first fault of that run is the one to report.
WF_OUTLINE void wf_run_in_step(wf_thread *t) {
    for (int lane = 0; lane < WF_GANG; lane++)
        if (t->places.lanes[lane] < t->next) t->next = t->places.lanes[lane];
    t->in_step = 1;
    wf_run_events(t);
}
