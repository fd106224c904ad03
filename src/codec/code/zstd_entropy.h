// zstd_entropy.h: Zstandard's two entropy coders (RFC 8878, section 4): FSE, and Huffman's code for
// the literals.

// How often each symbol occurs among 2^log states, where -1 stands for "less than once".
typedef struct zstd_distribution {
    i16 counts[54];
    u16 symbols, log; // no symbols: there is no distribution yet
} zstd_distribution;

// Reads a distribution that ends before byte `end`. Returns the byte behind it, or 0.
WF_DEVICE u32 zstd_read_distribution(WF_LOCAL zstd_distribution *d, wf_bytes in, u32 at, u32 end,
                                     u32 most_symbols, u32 highest_log) {
    wf_reader r;
    wf_start_forwards(&r, wf_words_of(in), wf_position(in, at));
    const u32 log = 5 + wf_take(&r, 4);
    if (log > highest_log) return 0;
    u32 symbols = 0;
    for (u32 left = 1U << log; left;) {
        if (symbols >= most_symbols) return 0;
        const u32 width = wf_highest_bit(left + 1), spare = (2U << width) - 2 - left;
        u32 value = wf_take(&r, width); // the smallest values need no more bits
        if (value >= spare && wf_take(&r, 1)) value += (1U << width) - spare;
        d->counts[symbols++] = (i16)((i32)value - 1);
        left -= value ? value - 1 : 1;
        for (u32 zeros = value == 1 ? 3 : 0; zeros == 3;) {
            zeros = wf_take(&r, 2);
            if (symbols + zeros > most_symbols) return 0;
            for (u32 i = 0; i < zeros; i++) d->counts[symbols++] = 0;
        }
        if (r.position > wf_position(in, end)) return 0;
    }
    d->symbols = (u16)symbols;
    d->log = (u16)log;
    return (u32)(r.position - wf_position(in, 0) + 7) / 8;
}

// A state's entry has, from its lowest bits up: all the bits that it takes from the stream (8),
// those of them that choose the next state (8), its symbol (6), and the first next state (10).
WF_DEVICE u32 zstd_state_bits(u32 entry) { return entry >> 8 & 31; }
WF_DEVICE u32 zstd_extra_bits(u32 entry) { return (entry & 255) - zstd_state_bits(entry); }
WF_DEVICE u32 zstd_symbol(u32 entry) { return entry >> 16 & 63; }

WF_DEVICE u32 zstd_next_state(u32 entry, u32 bits) {
    return (entry >> 22) + wf_low_bits(bits, zstd_state_bits(entry));
}

// `seen` is room for a counter for each symbol. It leaves out the symbols' extra bits.
WF_DEVICE void zstd_build_states(const WF_LOCAL zstd_distribution *d, WF_LOCAL u32 *table,
                                 WF_LOCAL u16 *seen) {
    const u32 log = d->log, size = 1U << log, stride = size / 2 + size / 8 + 3;
    u32 common = size; // the rare symbols take the states from here on
    for (u32 symbol = 0; symbol < d->symbols; symbol++) {
        seen[symbol] = d->counts[symbol] < 0 ? 1 : (u16)d->counts[symbol];
        if (d->counts[symbol] < 0) table[--common] = symbol;
    }
    for (u32 i = 0, state = 0, symbol = ~0U, left = 0; i < common; i++, left--) {
        while ((i32)left <= 0) left = (u32)(i32)d->counts[++symbol];
        table[state] = symbol;
        do state = (state + stride) & (size - 1);
        while (state >= common);
    }
    for (u32 state = 0; state < size; state++) {
        const u32 symbol = table[state], rank = seen[symbol]++, bits = log - wf_highest_bit(rank);
        table[state] = ((rank << bits) - size) << 22 | symbol << 16 | bits << 8 | bits;
    }
}

// Where a stream that ends before byte `end` is first read: at its highest bit that is set.
WF_DEVICE i32 zstd_stream_top(wf_bytes in, u32 end) {
    return wf_position(in, end - 1) + (i32)wf_highest_bit(in[end - 1] | 1U);
}

enum { ZSTD_LONGEST_CODE = 11 };

typedef struct zstd_huffman {
    u8 weights[256];
    u16 symbols, longest; // no symbols: there is no code yet
} zstd_huffman;

// Room for the table of a Huffman code, or for the states of the three kinds of a sequence.
typedef union zstd_tables {
    u16 codes[1 << ZSTD_LONGEST_CODE]; // a symbol times 256 plus its length
    u32 states[512 + 512 + 256];
} zstd_tables;

typedef struct zstd_memory {
    zstd_tables tables;
    zstd_huffman huffman; // these outlast a block, and the tables are built anew for each
    zstd_distribution distributions[4];
    u16 seen[3][54];
} zstd_memory;

// Decodes weights that two FSE states take turns to give. Returns how many, or 0.
WF_DEVICE u32 zstd_decode_weights(WF_LOCAL zstd_memory *m, wf_bytes in, u32 at, u32 end) {
    WF_LOCAL zstd_distribution *d = &m->distributions[3];
    at = zstd_read_distribution(d, in, at, end, ZSTD_LONGEST_CODE + 1, 6);
    if (!at || at >= end || !in[end - 1]) return 0;
    zstd_build_states(d, m->tables.states, m->seen[0]);
    const wf_words words = wf_words_of(in);
    const i32 bottom = wf_position(in, at);
    i32 position = zstd_stream_top(in, end) - 2 * d->log;
    if (position < bottom) return 0;
    u32 state = wf_low_bits(wf_bits_at(words, position + d->log), d->log);
    u32 other = wf_low_bits(wf_bits_at(words, position), d->log);
    for (u32 count = 0; count < 254;) {
        const u32 entry = m->tables.states[state];
        m->huffman.weights[count++] = (u8)zstd_symbol(entry);
        position -= (i32)zstd_state_bits(entry);
        if (position < bottom) {
            m->huffman.weights[count++] = (u8)zstd_symbol(m->tables.states[other]);
            return count;
        }
        state = other;
        other = zstd_next_state(entry, wf_bits_at(words, position));
    }
    return 0;
}

// Reads a Huffman code's weights, and adds the last, which completes it. Returns the byte behind
// them, or 0.
WF_DEVICE u32 zstd_read_weights(WF_LOCAL zstd_memory *m, wf_bytes in, u32 at, u32 end) {
    WF_LOCAL zstd_huffman *h = &m->huffman;
    const u32 header = in[at++], behind = at + (header < 128 ? header : (header - 126) / 2);
    if (behind > end) return 0;
    const u32 count = header < 128 ? zstd_decode_weights(m, in, at, behind) : header - 127;
    u32 used = 0, lightest = 0;
    for (u32 i = 0; i < count; i++) {
        if (header >= 128) h->weights[i] = in[at + i / 2] >> (i % 2 ? 0 : 4) & 15;
        used += 1U << h->weights[i] >> 1;
        lightest += h->weights[i] == 1;
    }
    if (!used || !lightest) return 0;
    const u32 longest = wf_highest_bit(used) + 1, rest = (1U << longest) - used;
    if (longest > ZSTD_LONGEST_CODE || (rest & (rest - 1))) return 0;
    h->weights[count] = (u8)(wf_highest_bit(rest) + 1);
    h->symbols = (u16)(count + 1);
    h->longest = (u16)longest;
    return behind;
}

WF_DEVICE void zstd_build_codes(wf_team team, WF_LOCAL zstd_memory *m) {
    const WF_LOCAL zstd_huffman *h = &m->huffman;
    wf_lanes next; // a lane for each weight
    WF_EACH_LANE (lane) {
        next[OWN] = 0;
        for (u32 i = 0; lane <= ZSTD_LONGEST_CODE && i < h->symbols; i++)
            next[OWN] += h->weights[i] == lane;
        next[OWN] = lane ? next[OWN] << (lane - 1) : 0;
    }
    wf_scan(team, next, next);
    wf_sync();
    for (u32 symbol = 0; symbol < h->symbols; symbol++) {
        const u32 weight = h->weights[symbol], size = 1U << weight >> 1;
        const u32 first = wf_lane_value(team, next, weight);
        wf_set_lane(next, weight, first + size);
        WF_EACH (i, size)
            m->tables.codes[first + i] = (u16)(symbol << 8 | (h->longest + 1 - weight));
    }
    wf_sync();
}

WF_DEVICE u32 zstd_literal(const WF_LOCAL zstd_memory *m, u32 shift, wf_reader *r) {
    const u32 entry = m->tables.codes[wf_peek(r) >> shift];
    wf_retreat(r, entry & 255);
    return entry >> 8;
}

WF_DEVICE void zstd_write_literals(const WF_LOCAL zstd_memory *m, u32 shift, wf_reader *r,
                                   WF_GLOBAL u8 *into, u32 count) {
    for (; count && wf_misalignment(into); count--) *into++ = (u8)zstd_literal(m, shift, r);
    for (; count >= 4; count -= 4, into += 4) {
        u32 word = 0;
        WF_UNROLLED
        for (u32 i = 0; i < 32; i += 8) word |= zstd_literal(m, shift, r) << i;
        *(WF_GLOBAL wf_word *)into = word;
    }
    for (; count; count--) *into++ = (u8)zstd_literal(m, shift, r);
}

#define ZSTD_RUN_UP 960

// Decodes `count` literals from one stream or four. Lanes share a stream as they share a block of
// deflate, but count their symbols before they write them.
WF_DEVICE bool zstd_decode_literals(wf_team team, const WF_LOCAL zstd_memory *m, wf_bytes in,
                                    u32 at, u32 end, u32 streams, WF_GLOBAL u8 *into, u32 count) {
    const u32 sharing = WF_LANES / streams, each = (count + streams - 1) / streams;
    const u32 shift = 32U - m->huffman.longest, jumps = at;
    const wf_words words = wf_words_of(in);
    if (streams == 4 && (count < 6 || (at += 6) > end)) return false;
    wf_lanes first, behind, wrong;
    WF_EACH_LANE (lane) {
        const u32 stream = lane / sharing;
        first[OWN] = at;
        for (u32 i = 0; i < stream; i++) first[OWN] += wf_little16(in + jumps + 2 * i);
        behind[OWN] =
            stream + 1 < streams ? first[OWN] + wf_little16(in + jumps + 2 * stream) : end;
        wrong[OWN] = first[OWN] >= behind[OWN] || behind[OWN] > end || !in[behind[OWN] - 1];
    }
    if (wf_ballot(team, wrong)) return false;

    wf_lanes start, limit, stop, found, again, neighbours;
    wf_reader r;
    WF_EACH_LANE (lane) { // spans are multiples of 24 bits, which keeps most fixed lengths in step
        const u32 top = (u32)zstd_stream_top(in, behind[OWN]);
        const u32 bits = top - (u32)wf_position(in, first[OWN]),
                  span = (bits / sharing / 24 + 1) * 24;
        const u32 own = top - wf_least(lane % sharing * span, bits);
        limit[OWN] = top - wf_least((lane % sharing + 1) * span, bits);
        wf_start_backwards(&r, words, (i32)wf_least(own + ZSTD_RUN_UP, top));
        while (r.position > (i32)own) zstd_literal(m, shift, &r);
        start[OWN] = (u32)r.position;
        again[OWN] = 1;
    }
    do {
        WF_EACH_LANE (lane) {
            if (!again[OWN]) continue;
            wf_start_backwards(&r, words, (i32)start[OWN]);
            for (found[OWN] = 0; r.position > (i32)limit[OWN]; found[OWN]++)
                zstd_literal(m, shift, &r);
            stop[OWN] = (u32)r.position;
        }
        wf_shift_up(team, neighbours, stop, 1);
        WF_EACH_LANE (lane) {
            again[OWN] = lane % sharing && neighbours[OWN] != start[OWN];
            if (again[OWN]) start[OWN] = neighbours[OWN];
        }
    } while (wf_ballot(team, again));

    wf_lanes before;
    wf_scan(team, before, found);
    WF_EACH_LANE (lane)
        wrong[OWN] = lane % sharing == sharing - 1 &&
                     (stop[OWN] != limit[OWN] ||
                      before[OWN] + found[OWN] != wf_least((lane / sharing + 1) * each, count));
    if (wf_ballot(team, wrong)) return false;
    WF_EACH_LANE (lane) {
        wf_start_backwards(&r, words, (i32)start[OWN]);
        zstd_write_literals(m, shift, &r, into + before[OWN], found[OWN]);
    }
    wf_sync();
    return true;
}
