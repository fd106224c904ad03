// gpu_spread.h: a warp whose threads all run one event, and share out the rounds of its loops.

// The warps of a block draw tickets for its events, since those may differ greatly in length.
WF_INLINE void wf_run_spread_events(wf_thread *t, WF_GLOBAL const u8 *data, u32 events) {
    t->mood = WF_CAREFUL;
    t->turn = 0;
    for (;;) {
        u32 ticket = wf_lane_number() ? 0 : wf_add_32(wf_tiles(t->tiles) + WF_TICKETS_AT, 1u);
        const u64 position = (u64)wf_pick(ticket, 0) * wf_block_count() + wf_block_number();
        if (position >= events || wf_any(wf_is_moot(t, position))) return;
        t->position = (i32)position;
        t->singles = wf_fetch(t, (u32)position);
        if (!wf_event(t, data)) continue;
        wf_raise_fault(t);
        return;
    }
}
