// lzma.h: decodes one chunk of LZMA, with the properties that every preset has: lc=3, lp=0, pb=2.
//
// Every bit waits for the one before it, so one lane does it all, and what counts is how few
// instructions a bit takes. A GPU runs as many streams as their models fit its local memory.

enum { LZMA_PROPERTIES = 93, LZMA_STATES = 12, LZMA_AFTER_MATCH = 7, LZMA_EVEN = 1024 };

// Each number is the chance of a 0, in 2048ths. A tree's root is at 1.
typedef struct lzma_lengths {
    u16 choices[2], low[4][8], middle[4][8], high[256];
} lzma_lengths;

typedef struct __attribute__((aligned(4))) lzma_model {
    u16 is_match[LZMA_STATES][4], is_long[LZMA_STATES][4];
    u16 is_repeat[LZMA_STATES], is_older[3][LZMA_STATES];
    u16 slots[4][64], middle_bits[128], lowest_bits[16];
    lzma_lengths lengths[2]; // of new matches, and of repeated ones
    u16 literals[8][0x300];
} lzma_model;

typedef struct lzma_memory {
    lzma_model model;
    u32 state, distances[4]; // between chunks; the distances are less 1
} lzma_memory;

typedef struct lzma_range {
    wf_words words;
    u32 range, code;
    u64 ahead;       // the two words before the next, with their first byte highest
    u32 next, taken; // and the bits that were taken of them
} lzma_range;

// Makes sure of 5 bytes, which is enough for 6 decisions.
WF_DEVICE void lzma_refill(lzma_range *r) {
    WF_ROLLED
    for (; r->taken >= 32; r->taken -= 32)
        r->ahead = r->ahead << 32 | wf_swapped(r->words[r->next++]);
}

WF_DEVICE i32 lzma_position(const lzma_range *r) { return (i32)(32 * (r->next - 2) + r->taken); }

WF_DEVICE void lzma_normalise(lzma_range *r) {
    if (r->range >= 1 << 24) return;
    r->range <<= 8;
    r->code = wf_funnel((u32)(r->ahead << r->taken >> 32), r->code, 24);
    r->taken += 8;
}

// Decodes a bit, and adapts its chance.
WF_DEVICE bool lzma_bit(lzma_range *r, WF_LOCAL u16 *place) {
    const u32 chance = *place, bound = (r->range >> 11) * chance;
    const bool one = r->code >= bound;
    r->range = one ? r->range - bound : bound;
    r->code = wf_least(r->code, r->code - bound);
    *place = (u16)((31 * chance + (one ? 31 : 2048)) >> 5);
    lzma_normalise(r);
    return one;
}

// Decodes `levels` bits, the highest first.
WF_DEVICE u32 lzma_tree(lzma_range *r, WF_LOCAL u16 *tree, u32 levels) {
    u32 node = 1;
    WF_UNROLLED
    for (u32 level = 0; level < levels; level++) {
        if (levels == 8 && level == 4) lzma_refill(r);
        node = 2 * node + lzma_bit(r, tree + node);
    }
    return node - (1U << levels);
}

// After a match, the byte that would have continued it is a guide for as long as the bits agree.
WF_DEVICE u32 lzma_guided_literal(lzma_range *r, WF_LOCAL u16 *trees, u32 guide) {
    u32 node = 1, agreeing = 0x100;
    WF_UNROLLED
    for (u32 level = 0; level < 8; level++) {
        if (level == 4) lzma_refill(r);
        const u32 expected = guide << (level + 1) & agreeing;
        const bool one = lzma_bit(r, trees + agreeing + expected + node);
        node = 2 * node + one;
        agreeing = one ? expected : agreeing ^ expected;
    }
    return node - 256;
}

WF_DEVICE u32 lzma_length(lzma_range *r, WF_LOCAL lzma_lengths *lengths, u32 phase) {
    lzma_refill(r);
    const bool longer = lzma_bit(r, &lengths->choices[0]);
    if (longer && lzma_bit(r, &lengths->choices[1])) return 18 + lzma_tree(r, lengths->high, 8);
    return (longer ? 10 : 2) +
           lzma_tree(r, longer ? lengths->middle[phase] : lengths->low[phase], 3);
}

WF_DEVICE u32 lzma_distance(lzma_range *r, WF_LOCAL lzma_model *m, u32 length) {
    lzma_refill(r);
    const u32 slot = lzma_tree(r, m->slots[wf_least(length - 2, 3)], 6);
    if (slot < 4) return slot;
    lzma_refill(r);
    const u32 bits = slot / 2 - 1;
    u32 distance = 2 | (slot & 1);
    if (slot < 14) {
        distance <<= bits;
        WF_LOCAL u16 *tree = m->middle_bits + distance - slot;
        for (u32 i = 0, node = 1; i < bits; i++) {
            const u32 bit = lzma_bit(r, tree + node);
            node = 2 * node + bit;
            distance |= bit << i;
        }
        return distance;
    }
    for (u32 left = bits - 4; left; lzma_normalise(r)) { // these are as likely 0 as 1
        u32 run = wf_least(left, wf_highest_bit(r->range) - 23);
        left -= run;
        WF_ROLLED
        do {
            r->range >>= 1;
            distance = 2 * distance + (r->code >= r->range);
            r->code = wf_least(r->code, r->code - r->range);
        } while (--run);
    }
    lzma_refill(r);
    return distance << 4 | wf_reversed(lzma_tree(r, m->lowest_bits, 4)) >> 28;
}

// It may write 3 bytes too many. Returns the last byte.
WF_DEVICE u32 lzma_copy(WF_GLOBAL u8 *into, u32 distance, u32 length) {
    wf_bytes from = into - distance;
    if (distance < 4 && distance < length) {
        for (u32 i = 0; i < length; i++) into[i] = from[i];
        return from[length - 1];
    }
    for (;; from += 4, into += 4, length -= 4) {
        const u8 a = from[0], b = from[1], c = from[2], d = from[3];
        into[0] = a, into[1] = b, into[2] = c, into[3] = d;
        if (length <= 4) return length == 1 ? a : length == 2 ? b : length == 3 ? c : d;
    }
}

// Makes the bytes of `out` from `at` up to `end`. No match may reach further back than
// `dictionary`.
WF_DEVICE bool lzma_chunk(WF_LOCAL lzma_memory *memory, wf_bytes in, u32 size, WF_GLOBAL u8 *out,
                          u32 at, u32 end, u32 dictionary) {
    WF_LOCAL lzma_model *m = &memory->model;
    lzma_range r = {
        wf_words_of(in), 0xffffffff, wf_big32(in + 1), 0, 0, 64 + (u32)wf_position(in, 5)};
    const i32 last = wf_position(in, size);
    if (size < 5 || in[0] || r.code == r.range) return false;
    u32 state = memory->state, latest = memory->distances[0], second = memory->distances[1];
    u32 third = memory->distances[2], fourth = memory->distances[3];
    u32 previous = at ? out[at - 1] : 0;
    while (at < end) {
        if (lzma_position(&r) > last) return false; // one symbol takes at most 20 bytes
        lzma_refill(&r);
        const u32 phase = at & 3;
        const bool after_match = state >= LZMA_AFTER_MATCH;
        const u32 guide = after_match ? out[at - latest - 1] : 0;
        if (!lzma_bit(&r, &m->is_match[state][phase])) {
            WF_LOCAL u16 *trees = m->literals[previous >> 5];
            previous =
                after_match ? lzma_guided_literal(&r, trees, guide) : lzma_tree(&r, trees, 8);
            out[at++] = (u8)previous;
            state = state < 4 ? 0 : state < 10 ? state - 3 : state - 6;
            continue;
        }
        const bool repeated = lzma_bit(&r, &m->is_repeat[state]);
        bool is_long = true;
        if (repeated && !lzma_bit(&r, &m->is_older[0][state])) {
            is_long = lzma_bit(&r, &m->is_long[state][phase]);
        } else if (repeated) {
            u32 chosen = second;
            if (lzma_bit(&r, &m->is_older[1][state])) {
                chosen = third;
                if (lzma_bit(&r, &m->is_older[2][state])) chosen = fourth, fourth = third;
                third = second;
            }
            second = latest;
            latest = chosen;
        }
        const u32 length = is_long ? lzma_length(&r, &m->lengths[repeated], phase) : 1;
        if (!repeated) {
            fourth = third, third = second, second = latest;
            latest = lzma_distance(&r, m, length);
        }
        state = (after_match ? 10U : LZMA_AFTER_MATCH + (u32)!is_long) + repeated;
        if (latest >= wf_least(at, dictionary) || length > end - at) return false;
        previous = lzma_copy(out + at, latest + 1, length);
        at += length;
    }
    memory->state = state;
    memory->distances[0] = latest, memory->distances[1] = second;
    memory->distances[2] = third, memory->distances[3] = fourth;
    return lzma_position(&r) == last && r.code == 0;
}

WF_DEVICE void lzma_reset(WF_LOCAL lzma_memory *memory) {
    wf_sync();
    WF_EACH (i, sizeof *memory / 4)
        ((WF_LOCAL wf_word *)memory)[i] = i < sizeof memory->model / 4 ? LZMA_EVEN * 0x10001 : 0;
}
