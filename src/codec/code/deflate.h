// deflate.h: inflates a deflate stream (RFC 1951), bare or in zlib's wrapper (RFC 1950).
//
// A Huffman decoder that starts at a wrong bit soon falls into step with a right one. So the lanes
// share a block's bits: each takes a run-up to its own span, and decodes that into tokens. A lane
// whose span did not start where its neighbour's ended does it again, until all agree.

#define DEFLATE_SPAN 1024 // the most bits for a lane in one round
#define DEFLATE_RUN_UP 512
#define DEFLATE_TABLE_BITS 10
#define DEFLATE_DISTANCE_BITS 8
#define DEFLATE_TOKENS (WF_DEFLATE_SCRATCH / 4 / WF_LANES) // the room for each lane's

// A canonical code. Its symbols lie elsewhere, sorted by their codes.
typedef struct deflate_code {
    u16 limit[16]; // for each length, the first code of 15 bits that is longer
    u16 shift[16]; // from a code of that length to its symbol's place, modulo 2^16
} deflate_code;

// An entry of a table is a symbol times 16 plus its length, or 0 if the code is too long for it.
typedef struct deflate_memory {
    u16 table[1 << DEFLATE_TABLE_BITS], distance_table[1 << DEFLATE_DISTANCE_BITS];
    u16 symbols[288], distance_symbols[32];
    deflate_code code, distance_code;
    u8 lengths[320];
} deflate_memory;

enum { DEFLATE_END_OF_BLOCK = 256, DEFLATE_NO_SYMBOL = 511, DEFLATE_COMPLETE = 1 << 15 };

// The entry for some bits whose code has a length from `shortest` to `longest`, or else 0.
WF_DEVICE u32 deflate_search(const WF_LOCAL deflate_code *code, const WF_LOCAL u16 *symbols,
                             u32 bits, u32 shortest, u32 longest) {
    const u32 value = wf_reversed(bits) >> 17;
    for (u32 length = shortest; length <= longest; length++)
        if (value < code->limit[length])
            return (u32)symbols[(u16)(code->shift[length] + (value >> (15 - length)))] << 4 |
                   length;
    return 0;
}

WF_DEVICE u32 deflate_look_up(const WF_LOCAL deflate_code *code, const WF_LOCAL u16 *symbols,
                              const WF_LOCAL u16 *table, u32 table_bits, u32 bits) {
    u32 entry = table[wf_low_bits(bits, table_bits)];
    if (entry) return entry;
    entry = deflate_search(code, symbols, bits, table_bits + 1, 15);
    return entry ? entry : DEFLATE_NO_SYMBOL << 4 | 1;
}

// Returns how much of the space of codes the lengths use. Beyond DEFLATE_COMPLETE it builds
// nothing.
WF_DEVICE u32 deflate_build(wf_team team, const WF_LOCAL u8 *lengths, u32 count,
                            WF_LOCAL deflate_code *code, WF_LOCAL u16 *symbols, WF_LOCAL u16 *table,
                            u32 table_bits) {
    wf_lanes codes, space, first_place, first_code; // a lane for each length
    WF_EACH_LANE (lane) {
        codes[OWN] = 0;
        for (u32 i = 0; lane && lane < 16 && i < count; i++) codes[OWN] += lengths[i] == lane;
        space[OWN] = codes[OWN] << (15 - lane % 16);
    }
    wf_scan(team, first_place, codes);
    const u32 used = wf_scan(team, first_code, space);
    if (used > DEFLATE_COMPLETE) return used;
    wf_sync();
    WF_EACH_LANE (lane) {
        if (lane >= 16) continue;
        code->limit[lane] = (u16)(first_code[OWN] + space[OWN]);
        code->shift[lane] = (u16)(first_place[OWN] - (first_code[OWN] >> (15 - lane)));
        for (u32 i = 0, place = first_place[OWN]; codes[OWN] && i < count; i++)
            if (lengths[i] == lane) symbols[place++] = (u16)i;
    }
    wf_sync();
    WF_EACH (i, 1U << table_bits) table[i] = (u16)deflate_search(code, symbols, i, 1, table_bits);
    wf_sync();
    return used;
}

WF_TABLE u8 deflate_order[19] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};

// Decodes `count` lengths with the distance table. Returns the position behind them, or 0.
WF_DEVICE i32 deflate_read_lengths(WF_LOCAL deflate_memory *m, wf_words words, i32 position,
                                   i32 end, u32 count) {
    wf_reader r;
    wf_start_forwards(&r, words, position);
    for (u32 i = 0, length = 0; i < count;) {
        const u32 entry = m->distance_table[wf_peek(&r) & 127], symbol = entry >> 4;
        wf_advance(&r, entry & 15);
        if (r.position > end) return 0;
        if (symbol < 16) {
            m->lengths[i++] = (u8)(length = symbol);
            continue;
        }
        u32 run = symbol == 18 ? 11 + wf_take(&r, 7) : 3 + wf_take(&r, symbol - 14);
        if (run > count - i || (symbol == 16 && i == 0)) return 0;
        if (symbol > 16) length = 0;
        for (; run; run--) m->lengths[i++] = (u8)length;
    }
    return r.position;
}

// Reads a block's two codes, or makes the fixed ones. Returns the position behind them, or 0.
WF_DEVICE i32 deflate_read_codes(wf_team team, WF_LOCAL deflate_memory *m, wf_words words,
                                 i32 position, i32 end, bool fixed) {
    u32 symbols = 288, distances = 32;
    wf_sync();
    if (fixed) {
        WF_EACH (i, 320) m->lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < 288 ? 8 : 5;
    } else {
        const u32 header = wf_bits_at(words, position), stated = (header >> 10 & 15) + 4;
        symbols = (header & 31) + 257;
        distances = (header >> 5 & 31) + 1;
        WF_EACH (i, 19)
            m->lengths[deflate_order[i]] =
                i < stated ? wf_bits_at(words, position + 14 + 3 * (i32)i) & 7 : 0;
        position += 14 + 3 * (i32)stated;
        wf_sync();
        if (symbols > 286 || distances > 30 || position > end ||
            deflate_build(team, m->lengths, 19, &m->distance_code, m->distance_symbols,
                          m->distance_table, 7) != DEFLATE_COMPLETE)
            return 0;
        position =
            (i32)wf_solo(team, deflate_read_lengths(m, words, position, end, symbols + distances));
        if (!position) return 0;
    }
    wf_sync();
    if (deflate_build(team, m->lengths, symbols, &m->code, m->symbols, m->table,
                      DEFLATE_TABLE_BITS) != DEFLATE_COMPLETE)
        return 0;
    const u32 used = deflate_build(team, m->lengths + symbols, distances, &m->distance_code,
                                   m->distance_symbols, m->distance_table, DEFLATE_DISTANCE_BITS);
    const bool lone = used == DEFLATE_COMPLETE / 2 && m->distance_code.limit[1] == used;
    return used == DEFLATE_COMPLETE || used == 0 || lone ? position : 0;
}

// A token is a literal, or a match's length times 2^16 plus its distance, or one of the first two
// of these. They also say why a lane stopped short of the end of its span.
#define DEFLATE_DAMAGED 0xffffffffU
#define DEFLATE_ENDED 0xfffffffeU
#define DEFLATE_FULL 0xfffffffdU

WF_DEVICE u32 deflate_token(const WF_LOCAL deflate_memory *m, wf_reader *r) {
    u32 bits = wf_peek(r);
    u32 entry = deflate_look_up(&m->code, m->symbols, m->table, DEFLATE_TABLE_BITS, bits);
    u32 symbol = entry >> 4;
    const bool is_match = symbol - 257 < 29;
    const u32 step = symbol - 257;
    u32 extra = step - 8 < 20 ? step / 4 - 1 : 0;
    wf_advance(r, (entry & 15) + extra);
    if (!is_match) return symbol < 256 ? symbol : symbol == 256 ? DEFLATE_ENDED : DEFLATE_DAMAGED;
    const u32 length =
        step == 28 ? 258
                   : 3 + ((step - 4 * extra) << extra) + wf_low_bits(bits >> (entry & 15), extra);
    bits = wf_peek(r);
    entry = deflate_look_up(&m->distance_code, m->distance_symbols, m->distance_table,
                            DEFLATE_DISTANCE_BITS, bits);
    symbol = entry >> 4;
    if (symbol >= 30) return DEFLATE_DAMAGED;
    extra = wf_most(symbol / 2, 1) - 1;
    wf_advance(r, (entry & 15) + extra);
    return (length << 16) + 1 + ((symbol - 2 * extra) << extra) +
           wf_low_bits(bits >> (entry & 15), extra);
}

// What each lane found in its span.
typedef struct deflate_round {
    wf_lanes end, count, stop;
} deflate_round;

// Decodes a span for each lane, from a position that is right. Returns the last lane that counts.
WF_DEVICE u32 deflate_decode_spans(wf_team team, const WF_LOCAL deflate_memory *m, wf_words words,
                                   u32 position, u32 end, u32 span, WF_GLOBAL wf_word *tokens,
                                   deflate_round *round) {
    wf_lanes start, again, neighbours_end;
    wf_reader r;
    WF_EACH_LANE (lane) {
        const u32 own = wf_least(position + lane * span, end);
        wf_start_forwards(&r, words, (i32)(own - wf_least(own - position, DEFLATE_RUN_UP)));
        while ((u32)r.position < own) deflate_token(m, &r);
        start[OWN] = (u32)r.position;
        again[OWN] = 1;
    }
    for (;;) {
        WF_EACH_LANE (lane) {
            if (!again[OWN]) continue;
            const u32 limit = wf_least(position + (lane + 1) * span, end);
            u32 count = 0, stop = 0;
            wf_start_forwards(&r, words, (i32)start[OWN]);
            while ((u32)r.position < limit && !stop) {
                const u32 token = deflate_token(m, &r);
                tokens[lane * DEFLATE_TOKENS + count] = token;
                if (token >= DEFLATE_ENDED)
                    stop = token;
                else if (++count == DEFLATE_TOKENS)
                    stop = DEFLATE_FULL;
            }
            round->end[OWN] = (u32)r.position;
            round->count[OWN] = count;
            round->stop[OWN] = stop;
        }
        wf_shift_up(team, neighbours_end, round->end, 1);
        const u32 stopped = wf_ballot(team, round->stop);
        WF_EACH_LANE (lane) {
            again[OWN] = lane && !(stopped >> (lane - 1) & 1) && neighbours_end[OWN] != start[OWN];
            if (again[OWN]) start[OWN] = neighbours_end[OWN];
        }
        const u32 last = wf_lowest_bit(stopped | 1U << 31);
        if (!(wf_ballot(team, again) << (31 - last))) return last;
    }
}

// Each 32 tokens are loaded while those before them are carried out.
WF_DEVICE bool deflate_copy_tokens(wf_team team, const WF_GLOBAL wf_word *tokens,
                                   const deflate_round *round, u32 last, wf_window *w) {
    wf_lanes next;
    WF_EACH_LANE (lane) next[OWN] = tokens[lane];
    for (u32 slot = 0; slot / DEFLATE_TOKENS <= last;) {
        const u32 owner = slot / DEFLATE_TOKENS, first = slot;
        const u32 left = wf_lane_value(team, round->count, owner) - slot % DEFLATE_TOKENS;
        slot = left > WF_LANES ? slot + WF_LANES : (owner + 1) * DEFLATE_TOKENS;
        wf_sequences s;
        WF_EACH_LANE (lane) {
            const u32 token = lane < left ? next[OWN] : 256;
            next[OWN] = tokens[slot % (WF_LANES * DEFLATE_TOKENS) + lane];
            s.literals[OWN] = token < 256;
            s.literals_at[OWN] = 4 * (first + lane);
            s.length[OWN] = token >> 16;
            s.distance[OWN] = token & 0xffff;
        }
        if (!wf_copy_sequences(team, w, (wf_bytes)tokens, &s)) return false;
    }
    return true;
}

// Decodes a block whose codes were read. Returns the position behind it, or 0.
WF_DEVICE i32 deflate_block(wf_team team, const WF_LOCAL deflate_memory *m, wf_words words,
                            i32 position, i32 end, WF_GLOBAL wf_word *tokens, wf_window *w) {
    for (u32 longest = DEFLATE_SPAN; position < end;) {
        // The rounds that are left get equal spans. Whole bytes keep codes of 8 bits in step.
        const u32 share = (u32)(end - position) / WF_LANES + 1;
        const u32 span = (share / ((share + longest - 1) / longest) + 8) & ~7U;
        deflate_round round;
        wf_sync();
        const u32 last =
            deflate_decode_spans(team, m, words, (u32)position, (u32)end, span, tokens, &round);
        wf_sync();
        if (!deflate_copy_tokens(team, tokens, &round, last, w)) return 0;
        position = (i32)wf_lane_value(team, round.end, last);
        const u32 stop = wf_lane_value(team, round.stop, last);
        if (stop == DEFLATE_ENDED) return position;
        if (stop == DEFLATE_DAMAGED) return 0;
        if (stop == DEFLATE_FULL) longest = span / 2;
    }
    return 0;
}

// Each decoder tells whether its input is one sound stream that fills the window exactly.
WF_DEVICE bool wf_decode_deflate(wf_team team, WF_LOCAL deflate_memory *m, wf_bytes in, u32 size,
                                 WF_GLOBAL wf_word *scratch, wf_window *w) {
    const wf_words words = wf_words_of(in);
    const i32 begin = wf_position(in, 0), end = wf_position(in, size);
    for (i32 position = begin; position + 3 <= end;) {
        const u32 header = wf_bits_at(words, position), kind = header >> 1 & 3;
        position += 3;
        if (kind == 0) {
            const u32 at = (u32)(position - begin + 7) / 8 + 4, count = wf_little16(in + at - 4);
            if (at + count > size || (count ^ wf_little16(in + at - 2)) != 0xffff ||
                !wf_copy_literals(w, in + at, count))
                return false;
            position = wf_position(in, at + count);
        } else {
            position = kind == 3 ? 0 : deflate_read_codes(team, m, words, position, end, kind == 1);
            if (position) position = deflate_block(team, m, words, position, end, scratch, w);
            if (!position) return false;
        }
        if (header & 1) return (position + 7) / 8 * 8 == end && w->at == w->size;
    }
    return false;
}

WF_DEVICE bool wf_decode_zlib(wf_team team, WF_LOCAL deflate_memory *m, wf_bytes in, u32 size,
                              WF_GLOBAL wf_word *scratch, wf_window *w) {
    const u32 method_window_and_dictionary = 0x8f20, header = wf_big16(in);
    return size > 6 && header % 31 == 0 && (header & method_window_and_dictionary) == 0x0800 &&
           wf_decode_deflate(team, m, in + 2, size - 6, scratch, w) &&
           wf_adler32(team, w->bytes, w->size) == wf_big32(in + size - 4);
}
