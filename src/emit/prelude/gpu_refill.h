// gpu_refill.h: a thread that goes on to its next event without waiting for its warp.

// A block's threads draw tickets for its events, so that they all run out at about the same time.
// PoCL miscompiles a loop whose end an atomic decides.
#define WF_DRAWS_TICKETS (!WF_SERIAL && !WF_CONTIGUOUS)
#define wf_tickets_drawn(t) (wf_tiles((t)->tiles) + WF_TICKETS_AT)

WF_INLINE void wf_open_tickets(wf_thread *t) {
    if (WF_DRAWS_TICKETS && wf_thread_number() == 0) *wf_tickets_drawn(t) = 0;
}

WF_INLINE u32 wf_next_position(wf_thread *t) {
#if WF_DRAWS_TICKETS
    const u32 ticket = wf_add_32(wf_tickets_drawn(t), 1u);
    return ticket / WF_BLOCK * t->step + wf_block_number() * WF_BLOCK + ticket % WF_BLOCK;
#else
    t->next += t->step;
    return t->next - t->step;
#endif
}

// A thread with no more events keeps coming here, since its warp needs it for the vote.
WF_INLINE void wf_claim(wf_thread *t) {
    t->position = -1;
    if (!t->end) return;
    const u32 position = wf_next_position(t);
    if (position >= t->end || wf_is_moot(t, position)) {
        t->end = 0;
    } else {
        t->position = (i32)position;
        t->singles = wf_fetch(t, position);
    }
}

#define wf_claimed(t) ((t)->position >= 0)

// So does one whose event has faulted. All lower events of its block are under way or done.
#define wf_retire(t)       \
    {                      \
        wf_raise_fault(t); \
        (t)->end = 0;      \
        faulted = 0;       \
    }

// Where a thread cannot see its neighbours, it breaks off now and then.
#ifdef wf_busy_threads
#define wf_crowded(t) ((WF_WARP - wf_busy_threads()) << WF_REFILL < WF_WARP)
#else
#define wf_crowded(t) (++(t)->rounds % (32 >> WF_REFILL) != 0)
#endif
