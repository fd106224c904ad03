// zstd.h: decodes one Zstandard frame (RFC 8878) that needs no dictionary.
//
// Only the walk from state to state is serial. It leaves each lane at one sequence, and the lanes
// then read their values, resolve repeated offsets and copy together. A block's literals wait at
// the end of the window, where the bytes that they make cannot overtake them.

// The kinds of symbol in a sequence, in the order of their tables.
enum { ZSTD_LITERALS, ZSTD_OFFSETS, ZSTD_LENGTHS, ZSTD_LARGEST_BLOCK = 1 << 17 };

WF_TABLE u8 zstd_symbols[3] = {36, 28, 53}; // offsets go on to 32, but none here is so large
WF_TABLE u8 zstd_default_symbols[3] = {36, 29, 53};
WF_TABLE i8 zstd_default_counts[3][53] = {
    {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1,  1,  2,  2,
     2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1},
    {1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1},
    {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,  1,  1,  1,  1,  1,  1, 1,
     1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1}};

// The least value of each symbol. The step to the next tells how many extra bits it has.
WF_TABLE u32 zstd_least_literals[37] = {
    0,   1,   2,   3,    4,    5,    6,    7,     8,     9,     10,    11, 12,
    13,  14,  15,  16,   18,   20,   22,   24,    28,    32,    40,    48, 64,
    128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536, 131072};
WF_TABLE u32 zstd_least_length[54] = {
    3,  4,  5,  6,  7,  8,  9,  10,  11,  12,  13,   14,   15,   16,   17,    18,    19,    20,
    21, 22, 23, 24, 25, 26, 27, 28,  29,  30,  31,   32,   33,   34,   35,    37,    39,    41,
    43, 47, 51, 59, 67, 83, 99, 131, 259, 515, 1027, 2051, 4099, 8195, 16387, 32771, 65539, 131075};

WF_DEVICE u32 zstd_extra_bits_of(u32 kind, u32 symbol) {
    if (kind == ZSTD_OFFSETS) return symbol;
    return wf_highest_bit(kind == ZSTD_LITERALS
                              ? zstd_least_literals[symbol + 1] - zstd_least_literals[symbol]
                              : zstd_least_length[symbol + 1] - zstd_least_length[symbol]);
}

WF_DEVICE WF_LOCAL u32 *zstd_states(WF_LOCAL zstd_memory *m, u32 kind) {
    return m->tables.states + (kind == ZSTD_LITERALS ? 0 : kind == ZSTD_LENGTHS ? 512 : 1024);
}

// Reads the three distributions of a block. Returns the byte behind them, or 0.
WF_DEVICE u32 zstd_read_modes(WF_LOCAL zstd_memory *m, wf_bytes in, u32 at, u32 end) {
    enum { PREDEFINED, ONE_SYMBOL, DESCRIBED };
    const u32 modes = in[at++];
    for (u32 kind = 0; kind < 3; kind++) {
        if (!at || at >= end) return 0;
        WF_LOCAL zstd_distribution *d = &m->distributions[kind];
        const u32 mode = modes >> (6 - 2 * kind) & 3, narrower = kind == ZSTD_OFFSETS;
        if (mode == PREDEFINED) {
            d->symbols = zstd_default_symbols[kind];
            d->log = (u16)(6 - narrower);
            for (u32 i = 0; i < d->symbols; i++) d->counts[i] = (i16)zstd_default_counts[kind][i];
        } else if (mode == ONE_SYMBOL) {
            const u32 symbol = in[at++];
            if (symbol >= zstd_symbols[kind]) return 0;
            d->symbols = (u16)(symbol + 1);
            d->log = 0;
            for (u32 i = 0; i <= symbol; i++) d->counts[i] = (i16)(i == symbol);
        } else if (mode == DESCRIBED) {
            at = zstd_read_distribution(d, in, at, end, zstd_symbols[kind], 9 - narrower);
        } else if (!d->symbols) {
            return 0;
        }
    }
    return modes & 3 || at >= end ? 0 : at;
}

WF_DEVICE void zstd_build_tables(WF_LOCAL zstd_memory *m) {
    WF_EACH (kind, 3)
        zstd_build_states(&m->distributions[kind], zstd_states(m, kind), m->seen[kind]);
    wf_sync();
    for (u32 kind = 0; kind < 3; kind++) {
        WF_LOCAL u32 *table = zstd_states(m, kind);
        WF_EACH (i, 1U << m->distributions[kind].log)
            table[i] += zstd_extra_bits_of(kind, zstd_symbol(table[i]));
    }
    wf_sync();
}

// Each of the three latest offsets is a number, or stands for one of an earlier three, less a
// little. So what a run of sequences does to them composes, and a scan finds every lane's.
#define ZSTD_EARLIER(which) (0x90000000U + ((which) << 29))

WF_DEVICE u32 zstd_substitute(u32 offset, u32 first, u32 second, u32 third) {
    const u32 which = offset >> 29 & 3;
    if (!(offset >> 31)) return offset;
    return (which == 0 ? first : which == 1 ? second : third) + offset - ZSTD_EARLIER(which);
}

// Turns the sequences' offset values into distances, and brings `latest` up to date.
WF_DEVICE void zstd_resolve_offsets(wf_team team, wf_sequences *s, u32 *latest) {
    wf_lanes after[3], before[3];
    WF_EACH_LANE (lane) {
        const u32 value = s->distance[OWN];
        const u32 which = !s->length[OWN] ? 0 : value > 3 ? 4 : value - (s->literals[OWN] != 0);
        after[0][OWN] = which == 4   ? value - 3
                        : which == 3 ? ZSTD_EARLIER(0) - 1
                                     : ZSTD_EARLIER(which);
        after[1][OWN] = which == 0 ? ZSTD_EARLIER(1) : ZSTD_EARLIER(0);
        after[2][OWN] = which <= 1 ? ZSTD_EARLIER(2) : ZSTD_EARLIER(1);
    }
    for (u32 step = 1; step < WF_LANES; step *= 2) {
        for (u32 i = 0; i < 3; i++) wf_shift_up(team, before[i], after[i], step);
        WF_EACH_LANE (lane)
            for (u32 i = 0; i < 3 && lane >= step; i++)
                after[i][OWN] =
                    zstd_substitute(after[i][OWN], before[0][OWN], before[1][OWN], before[2][OWN]);
    }
    WF_EACH_LANE (lane) {
        for (u32 i = 0; i < 3; i++)
            after[i][OWN] = zstd_substitute(after[i][OWN], latest[0], latest[1], latest[2]);
        s->distance[OWN] = after[0][OWN];
    }
    for (u32 i = 0; i < 3; i++) latest[i] = wf_lane_value(team, after[i], WF_LANES - 1);
}

typedef struct zstd_walk {
    wf_words words;
    i32 position, bottom;
    u32 literals, offsets, lengths; // the three states
} zstd_walk;

// Decodes `count` sequences, one for each of the first lanes. Returns the position behind the last
// one's values, which is below the bottom if the stream ran out.
WF_DEVICE i32 zstd_next_sequences(wf_team team, WF_LOCAL zstd_memory *m, zstd_walk *walk, u32 count,
                                  wf_sequences *s) {
    wf_lanes position;
    WF_EACH_LANE (lane) position[OWN] = s->literals[OWN] = s->length[OWN] = s->distance[OWN] = 0;
    for (u32 i = 0; i < count; i++) {
        const u32 literals = zstd_states(m, ZSTD_LITERALS)[walk->literals];
        const u32 offsets = zstd_states(m, ZSTD_OFFSETS)[walk->offsets];
        const u32 lengths = zstd_states(m, ZSTD_LENGTHS)[walk->lengths];
        wf_set_lane(position, i, (u32)walk->position);
        wf_set_lane(s->literals, i, literals);
        wf_set_lane(s->distance, i, offsets);
        wf_set_lane(s->length, i, lengths);
        walk->position -= (i32)((literals + offsets + lengths) & 255);
        if (walk->position < walk->bottom) walk->position = walk->bottom - 1;
        u32 bits = wf_bits_at(walk->words, walk->position);
        walk->offsets = zstd_next_state(offsets, bits);
        walk->lengths = zstd_next_state(lengths, bits >>= zstd_state_bits(offsets));
        walk->literals = zstd_next_state(literals, bits >> zstd_state_bits(lengths));
    }
    WF_EACH_LANE (lane) {
        if (lane >= count) continue;
        const u32 literals = s->literals[OWN], offsets = s->distance[OWN], lengths = s->length[OWN];
        i32 at = (i32)position[OWN] - (i32)zstd_symbol(offsets);
        s->distance[OWN] = 1U << zstd_symbol(offsets) |
                           wf_low_bits(wf_bits_at(walk->words, at), zstd_symbol(offsets));
        at -= (i32)(zstd_extra_bits(lengths) + zstd_extra_bits(literals));
        const u32 bits = wf_bits_at(walk->words, at);
        s->literals[OWN] = zstd_least_literals[zstd_symbol(literals)] +
                           wf_low_bits(bits, zstd_extra_bits(literals));
        s->length[OWN] = zstd_least_length[zstd_symbol(lengths)] +
                         wf_low_bits(bits >> zstd_extra_bits(literals), zstd_extra_bits(lengths));
        position[OWN] = (u32)at;
    }
    return (i32)wf_lane_value(team, position, count - 1);
}

typedef struct zstd_literals {
    wf_bytes next;
    u32 left;
} zstd_literals;

// Carries out a block's sequences, whose section starts at byte `at`.
WF_DEVICE bool zstd_sequences(wf_team team, WF_LOCAL zstd_memory *m, wf_bytes in, u32 at, u32 end,
                              zstd_literals *literals, u32 *latest, wf_window *w) {
    u32 count = in[at++];
    if (count == 0) return at == end;
    if (count == 255)
        count = 0x7f00 + wf_little16(in + at), at += 2;
    else if (count >= 128)
        count = (count - 128) << 8 | in[at++];
    if (!count || at >= end || !in[end - 1]) return false;
    at = wf_solo(team, zstd_read_modes(m, in, at, end));
    if (!at) return false;
    zstd_build_tables(m);

    const u32 literal_bits = m->distributions[ZSTD_LITERALS].log;
    const u32 offset_bits = m->distributions[ZSTD_OFFSETS].log;
    const u32 length_bits = m->distributions[ZSTD_LENGTHS].log;
    zstd_walk walk;
    walk.words = wf_words_of(in);
    walk.bottom = wf_position(in, at);
    walk.position = zstd_stream_top(in, end) - (i32)(literal_bits + offset_bits + length_bits);
    const u32 bits = wf_bits_at(walk.words, walk.position);
    walk.lengths = wf_low_bits(bits, length_bits);
    walk.offsets = wf_low_bits(bits >> length_bits, offset_bits);
    walk.literals = wf_low_bits(bits >> (length_bits + offset_bits), literal_bits);
    for (;; count -= WF_LANES) {
        wf_sequences s;
        const i32 reached = zstd_next_sequences(team, m, &walk, wf_least(count, WF_LANES), &s);
        const u32 taken = wf_scan(team, s.literals_at, s.literals);
        if (reached < walk.bottom || taken > literals->left) return false;
        zstd_resolve_offsets(team, &s, latest);
        if (!wf_copy_sequences(team, w, literals->next, &s)) return false;
        literals->next += taken;
        literals->left -= taken;
        if (count <= WF_LANES) return reached == walk.bottom;
    }
}

WF_DEVICE void zstd_fill(WF_GLOBAL u8 *into, u8 byte, u32 count) {
    wf_sync();
    WF_EACH (i, count) into[i] = byte;
    wf_sync();
}

// Finds or decodes a block's literals. Returns the byte behind their section, or 0.
WF_DEVICE u32 zstd_read_literals(wf_team team, WF_LOCAL zstd_memory *m, wf_bytes in, u32 at,
                                 u32 end, const wf_window *w, zstd_literals *out) {
    enum { STORED, ONE_BYTE, CODED };
    const u64 header = wf_little64(in + at);
    const u32 kind = header & 3, form = header >> 2 & 3;
    u32 count, size;
    if (kind < CODED) {
        count = form % 2 ? wf_low_bits((u32)header >> 4, 8 + 4 * form) : header >> 3 & 31;
        size = kind == STORED ? count : 1;
        at += form % 2 ? 2 + form / 2 : 1;
    } else {
        const u32 width = 6 + 4 * wf_most(form, 1);
        count = wf_low_bits((u32)(header >> 4), width);
        size = wf_low_bits((u32)(header >> (4 + width)), width);
        at += 2 + wf_most(form, 1);
    }
    const u32 behind = at + size;
    if (behind >= end || count > w->size - w->at || (kind >= CODED && !count)) return 0;
    WF_GLOBAL u8 *room = w->bytes + w->size - count;
    out->next = kind == STORED ? in + at : room;
    out->left = count;
    if (kind == ONE_BYTE) zstd_fill(room, in[at], count);
    if (kind < CODED) return behind;
    if (kind == CODED) at = wf_solo(team, zstd_read_weights(m, in, at, behind));
    if (!at || !m->huffman.symbols) return 0;
    zstd_build_codes(team, m);
    return zstd_decode_literals(team, m, in, at, behind, form ? 4 : 1, room, count) ? behind : 0;
}

WF_DEVICE u32 zstd_forget(WF_LOCAL zstd_memory *m) {
    for (u32 kind = 0; kind < 3; kind++) m->distributions[kind].symbols = 0;
    return m->huffman.symbols = 0;
}

// Checks a frame's header, and gives the size of its largest block. Returns the byte behind it, or
// 0.
WF_DEVICE u32 zstd_frame_header(wf_bytes in, u32 promised, u32 *largest) {
    const u32 reserved_or_dictionary = 0x0b, flags = in[4], form = flags >> 6;
    const bool one_segment = flags & 0x20;
    if (wf_little32(in) != 0xfd2fb528 || flags & reserved_or_dictionary) return 0;
    u32 at = 5, window = promised;
    if (!one_segment) {
        const u32 log = 10 + (in[at] >> 3U), eighths = in[at++] & 7;
        if (log > 27) return 0;
        window = (8 + eighths) << (log - 3);
    }
    *largest = wf_least(window, ZSTD_LARGEST_BLOCK);
    if (!form && !one_segment) return at;
    const u64 stated = form == 0   ? in[at]
                       : form == 1 ? 256 + wf_little16(in + at)
                       : form == 2 ? wf_little32(in + at)
                                   : wf_little64(in + at);
    return stated == promised ? at + (1U << form) : 0;
}

WF_DEVICE bool wf_decode_zstd(wf_team team, WF_LOCAL zstd_memory *m, wf_bytes in, u32 size,
                              wf_window *w) {
    enum { STORED, ONE_BYTE, COMPRESSED };
    u32 largest = 0, latest[3] = {1, 4, 8}, at = zstd_frame_header(in, w->size, &largest);
    if (!at) return false;
    (void)wf_solo(team, zstd_forget(m));
    for (bool last = false; !last;) {
        if (at + 3 > size) return false;
        const u32 header = wf_little32(in + at) & 0xffffff, kind = header >> 1 & 3;
        const u32 stated = header >> 3, made = w->at;
        last = header & 1;
        at += 3;
        const u32 end = at + (kind == ONE_BYTE ? 1 : stated);
        if (end > size || stated > largest || kind > COMPRESSED) return false;
        zstd_literals literals = {in + at, kind == STORED ? stated : 0};
        if (kind == ONE_BYTE) {
            if (stated > w->size - w->at) return false;
            zstd_fill(w->bytes + w->at, in[at], stated);
            w->at += stated;
        } else if (kind == COMPRESSED) {
            if (stated < 3 || stated == ZSTD_LARGEST_BLOCK)
                return false; // as older libraries have it
            at = zstd_read_literals(team, m, in, at, end, w, &literals);
            if (!at || !zstd_sequences(team, m, in, at, end, &literals, latest, w)) return false;
        }
        if (!wf_copy_literals(w, literals.next, literals.left) || w->at - made > largest)
            return false;
        at = end;
    }
    const bool has_checksum = in[4] & 4;
    if (w->at != w->size || at + (has_checksum ? 4 : 0) != size) return false;
    return !has_checksum || (u32)wf_xxh64(team, w->bytes, w->size) == wf_little32(in + at);
}
