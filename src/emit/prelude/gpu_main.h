// gpu_main.h: the kernel: opens the channels, runs a chunk, and closes them.

#define WF_PARAMETER(T, name) , T name
#define WF_KEEP_ARGUMENT(T, name) t->name = name;
#define WF_OPEN_SLOT(kind, number) wf_open_##kind##_slot(t, wf_channel_of(t, number));
#define WF_CLOSE_SLOT(kind, number) wf_close_##kind##_slot(t, wf_channel_of(t, number));
#define WF_SETTLE_SLOT(kind, number) wf_settle_##kind##_slot(t, wf_channel_of(t, number));
#define WF_OPEN_TILE(kind, number) wf_open_##kind##_tile(wf_channel_of(t, number));
#define WF_CLOSE_TILE(kind, number) wf_close_##kind##_tile(wf_channel_of(t, number), records);
#define WF_FINISH_TILE(kind, number) \
    wf_finish_##kind##_tile(wf_channel_of(t, number), records, blocks);

WF_KERNEL void wf_main(u64 first_event, i32 events, WF_GLOBAL const u8 *WF_READ_ONLY data,
                       WF_GLOBAL u64 *totals, u64 stream_shift WF_ARGUMENTS(WF_PARAMETER)) {
    WF_DECLARE_TILES(tiles);
    wf_thread thread, *t = &thread;
    WF_ARGUMENTS(WF_KEEP_ARGUMENT)
    t->totals = totals;
    t->tiles = tiles;
    t->number = wf_thread_number();
    t->first_event = first_event;
    t->stream_shift = stream_shift;
#if !WF_RECORD_WORDS
    WF_GLOBAL u64 *const records = 0;
#elif WF_FINISH == WF_FINISH_PASS && WF_SERIAL // PoCL can hang where a return skips barriers
    const i32 blocks = -events;
    if (events < 0) events = 0;
#elif WF_FINISH == WF_FINISH_PASS
    if (events < 0) {
        const i32 blocks = -events;
        WF_TILES(WF_FINISH_TILE)
        return;
    }
#endif
    WF_SLOTS(WF_OPEN_SLOT)
    WF_TILES(WF_OPEN_TILE)
#ifdef WF_SPARSE_OUTPUTS
    WF_TOPS(WF_OPEN_TOP)
    WF_KEYED_OUTPUTS(WF_OPEN_ENTRIES)
#endif
#ifdef WF_ROWS
    t->spool_end = t->spool_left = 0;
    WF_DIRECT_ROWS(WF_OPEN_ROWS)
#endif
#if WF_REFILL
    wf_open_tickets(t);
#elif WF_SPREADS
    if (wf_thread_number() == 0) wf_tiles(tiles)[WF_TICKETS_AT] = 0;
#endif
    wf_barrier();

#if WF_SORTS
    wf_run_sorted_events(t, data, (u32)events);
#elif WF_SPREADS
    wf_run_spread_events(t, data, (u32)events);
#elif defined(WF_ROWS) && WF_COMPACTS
    wf_run_tiles(t, data, (u32)events);
#else
    wf_run_events(t, data, (u32)events);
#endif

    WF_SLOTS(WF_CLOSE_SLOT)
    WF_DIRECT_ROWS(WF_POOL_ROWS)
#if WF_HAS_BESTS
    wf_barrier();
    WF_SLOTS(WF_SETTLE_SLOT)
#endif
    wf_barrier();
#if WF_RECORD_WORDS && WF_FINISH == WF_FINISH_PASS && WF_SERIAL
    if (blocks > 0) {
        WF_TILES(WF_FINISH_TILE)
        return;
    }
#endif
#ifdef WF_SPARSE_OUTPUTS
    WF_TOPS(WF_CLOSE_TOP)
    WF_KEYED_OUTPUTS(WF_CLOSE_ENTRIES)
#endif
    WF_DIRECT_ROWS(WF_CLOSE_ROWS)
    WF_TILES(WF_CLOSE_TILE)
#if WF_RECORD_WORDS && WF_FINISH == WF_FINISH_LAST
    if (wf_is_last_block(wf_tiles(tiles) + WF_ROOM_AT, records)) {
        const i32 blocks = wf_block_count();
        WF_TILES(WF_FINISH_TILE)
    }
#endif
}
