// sequences.h: the LZ77 half of deflate, zstd and lz4: carries out 32 sequences at a time.
//
// Each lane makes one byte, whichever sequence it belongs to, so short and long matches cost the
// same for each byte. A byte that copies another of the same 32 takes over that one's source.

typedef struct wf_window {
    WF_GLOBAL u8 *bytes; // aligned to 4
    u32 at, size;        // below 2^24
} wf_window;

// Some literals and then a match, for each lane. Either may be empty, but lanes that have neither
// come last. No length reaches 2^25, and the literals are known to exist.
typedef struct wf_sequences {
    wf_lanes literals, literals_at, length, distance;
} wf_sequences;

#define WF_LITERAL 0x80000000U // marks a source that is among the literals, and not in the window

WF_DEVICE void wf_follow_sources(wf_team team, u32 *source, u32 base) {
    for (;;) {
        wf_lanes inside, from;
        WF_EACH_LANE (lane) {
            inside[OWN] = source[OWN] - base < WF_LANES;
            from[OWN] = inside[OWN] ? source[OWN] - base : lane;
        }
        if (!wf_ballot(team, inside)) return;
        wf_gather(team, source, source, from);
    }
}

// The literals may lie in the window, ahead of the bytes that they make. Fails if a match starts
// before the window, or the window is too small.
WF_DEVICE bool wf_copy_sequences(wf_team team, wf_window *w, wf_bytes literals,
                                 const wf_sequences *s) {
    wf_lanes size, start, match_start, to_literal, wrong;
    WF_EACH_LANE (lane) size[OWN] = s->literals[OWN] + s->length[OWN];
    const u32 end = w->at + wf_scan(team, start, size);
    WF_EACH_LANE (lane) {
        start[OWN] += w->at;
        match_start[OWN] = start[OWN] + s->literals[OWN];
        to_literal[OWN] = WF_LITERAL + s->literals_at[OWN] - start[OWN];
        wrong[OWN] = s->length[OWN] && s->distance[OWN] - 1 >= match_start[OWN];
    }
    if (end > w->size || wf_ballot(team, wrong)) return false;

    for (u32 base = w->at, begun = 0; base < end; base += WF_LANES) {
        wf_lanes mark, owner, its_match_start, its_step, source, byte;
        WF_EACH_LANE (lane)
            mark[OWN] = start[OWN] - base < WF_LANES ? 1U << (start[OWN] - base) : 0;
        const u32 starts = wf_or_all(team, mark);
        WF_EACH_LANE (lane) owner[OWN] = begun + (u32)wf_count_ones(starts << (31 - lane)) - 1;
        begun += (u32)wf_count_ones(starts);
        wf_gather(team, its_match_start, match_start, owner);
        wf_gather(team, its_step, to_literal, owner);
        wf_gather(team, source, s->distance, owner);
        WF_EACH_LANE (lane) {
            const u32 at = base + lane;
            source[OWN] = at >= end                   ? WF_LITERAL
                          : at < its_match_start[OWN] ? at + its_step[OWN]
                                                      : at - source[OWN];
        }
        wf_follow_sources(team, source, base);
        WF_EACH_LANE (lane)
            byte[OWN] = (source[OWN] & WF_LITERAL ? literals : w->bytes)[source[OWN] & ~WF_LITERAL];
        wf_sync();
        WF_EACH_LANE (lane)
            if (base + lane < end) w->bytes[base + lane] = (u8)byte[OWN];
        wf_sync();
    }
    w->at = end;
    return true;
}

WF_DEVICE bool wf_copy_literals(wf_window *w, wf_bytes literals, u32 count) {
    if (count > w->size - w->at) return false;
    for (u32 base = 0; base < count; base += 4 * WF_LANES) {
        wf_lanes word;
        WF_EACH_LANE (lane)
            word[OWN] = base + 4 * lane < count ? wf_little32(literals + base + 4 * lane) : 0;
        wf_sync();
        WF_EACH_LANE (lane)
            for (u32 i = 0, at = base + 4 * lane; i < 4 && at < count; i++, at++)
                w->bytes[w->at + at] = (u8)(word[OWN] >> 8 * i);
        wf_sync();
    }
    w->at += count;
    return true;
}
