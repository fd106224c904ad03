// lz4.h: decodes an LZ4 block as ROOT stores it, behind the big-endian XXH64 of its bytes.

// Adds the bytes that extend a length of 15. Too long a length is merely large.
WF_DEVICE u32 lz4_length(wf_bytes in, u32 size, u32 *at, u32 length) {
    if (length < 15) return length;
    for (u32 byte = 255; byte == 255 && length < 1 << 24; length += byte) {
        if (*at >= size) return 1 << 24;
        byte = in[(*at)++];
    }
    return length;
}

WF_DEVICE bool wf_decode_lz4(wf_team team, wf_bytes in, u32 size, wf_window *w) {
    if (size <= 8 || !w->size || wf_xxh64(team, in + 8, size - 8) != wf_big64(in)) return false;
    for (u32 at = 8, made = 0;;) {
        wf_sequences s;
        WF_EACH_LANE (lane)
            s.literals[OWN] = s.literals_at[OWN] = s.length[OWN] = s.distance[OWN] = 0;
        bool ended = false;
        for (u32 i = 0; i < WF_LANES && !ended; i++) {
            const u32 token = in[at++], literals = lz4_length(in, size, &at, token >> 4);
            wf_set_lane(s.literals, i, literals);
            wf_set_lane(s.literals_at, i, at);
            at += literals;
            made += literals;
            // The format keeps matches away from the end: the last starts 12 bytes before it, at
            // the latest, and leaves 5 literals.
            ended = at + 8 > size || made + 12 > w->size;
            if (ended) break;
            wf_set_lane(s.distance, i, wf_little16(in + at));
            at += 2;
            const u32 length = 4 + lz4_length(in, size, &at, token & 15);
            wf_set_lane(s.length, i, length);
            made += length;
            if (made + 5 > w->size) return false;
        }
        if ((ended && at != size) || !wf_copy_sequences(team, w, in, &s)) return false;
        if (ended) return w->at == w->size;
    }
}
