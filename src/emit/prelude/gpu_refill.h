// gpu_refill.h: a thread that goes on to its next event without waiting for its warp.

WF_INLINE void wf_claim(wf_thread *t) {
    t->position = t->next < t->end && !wf_is_moot(t, t->next) ? (i32)t->next : -1;
    if (t->position >= 0) t->singles = wf_fetch(t, t->next);
    t->next += t->step;
}

#define wf_claimed(t) ((t)->position >= 0)

// Where a thread cannot see its neighbours, it breaks off now and then.
#ifdef wf_busy_threads
#define wf_crowded(t) ((WF_WARP - wf_busy_threads()) << WF_REFILL < WF_WARP)
#else
#define wf_crowded(t) (++(t)->rounds % (32 >> WF_REFILL) != 0)
#endif
