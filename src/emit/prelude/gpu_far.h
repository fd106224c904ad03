// gpu_far.h: far tiles, in global memory, for sums with too many cells for local memory.
//
// An atomic there costs the same for one word as for all that a warp adds to the same 32 bytes. So
// a cell's record has a pair of words for each of one or two terms, and the threads of a team add
// one record together, a word each. The first value of a term chooses its base, for all blocks.

typedef struct wf_far_tile {
    u64 at, bases;
    i32 terms, channels[2];
} wf_far_tile;

WF_TABLE wf_far_tile wf_far_tiles[] = {WF_FAR_TILES};

#define wf_far_tile_of(c) wf_far_tiles[wf_route_of(c).far / 2]
#define wf_far_base(c) wf_half((c).totals + wf_far_tile_of(c).bases + wf_route_of(c).far % 2, 0)

#define WF_FAR_REACH 32 // binades from the first value down to the least that fits

// Returns the base, or a negative number. One thread of a warp offers one, lest all of them queue.
WF_OUTLINE i32 wf_find_far_base(wf_channel c, i32 position) {
#ifdef wf_shuffle
    const bit offers = wf_lowest_bit(wf_active_lanes()) == wf_thread_number() % 32;
#else
    const bit offers = 1;
#endif
    const i32 most = 2045 - (WF_FAR_GAP - 1), wanted = position - WF_FAR_REACH;
    if (offers && (u32)position <= 2045 && !wf_peek_32(wf_far_base(c)))
        wf_swap_if_32(wf_far_base(c), 0u,
                      (u32)(wanted < 0      ? 0
                            : wanted > most ? most
                                            : wanted) +
                          1);
    const i32 held = (i32)wf_peek_32(wf_far_base(c));
    return held ? held - 1 : -WF_BASE_BIAS;
}

// Both words are signed, so that neither soon wraps round. They stay 0 if x does not fit.
WF_INLINE void wf_cut_far(wf_thread *t, wf_channel c, i32 cell, f64 x, i64 *pair) {
    i32 *base = &t->far_bases[wf_route_of(c).far];
    const i32 position = wf_exponent(x) - 1;
    if (WF_RARELY(*base < 0)) *base = wf_find_far_base(c, position);
    const u32 place = (u32)(position - *base);
    if (WF_RARELY(place >= WF_FAR_GAP)) {
        wf_spill(c, cell, x);
        return;
    }
    const i64 digits = wf_digits_of_normal(x, 0);
    pair[0] = (i64)((u64)digits << place << (64 - WF_FAR_GAP)) >> (64 - WF_FAR_GAP);
    pair[1] = (digits >> (WF_FAR_GAP - place)) + (pair[0] < 0);
}

WF_OUTLINE void wf_carry_far(wf_channel c, i32 cell, u32 word, i32 carry) {
    c.number = wf_far_tile_of(c).channels[word / 2];
    const i32 base = (i32)wf_peek_32(wf_far_base(c)) - 1;
    wf_add_to_totals(c, cell, carry, base + word % 2 * WF_FAR_GAP + 64);
}

// What a thread is to add, and where.
typedef struct wf_far_share {
    i64 amounts[4];
    i32 cells[4];
    u32 words[4];
} wf_far_share;

// The threads that are here form teams of `size`, in order. Any that are left over work alone.
WF_INLINE void wf_trade_words(wf_far_share *s, u32 size) {
#ifdef wf_shuffle
    const wf_far_share own = *s;
    const u32 here = wf_active_lanes();
    u32 before = here & ((1u << wf_thread_number() % 32) - 1);
    const u32 rank = wf_popcount(before) % size;
#pragma unroll
    for (u32 i = 0; i < size - 1; i++)
        if (i < rank) before ^= 1u << wf_highest_bit(before);
    u32 team = here & ~before;
    const bit whole = wf_popcount(team) >= size;
#pragma unroll
    for (u32 i = 0; i < size; i++, team &= team - 1) {
        const u32 lane = wf_lowest_bit(team) % 32, cell = wf_shuffle(here, own.cells[0], lane);
        if (whole) s->cells[i] = (i32)cell, s->words[i] = rank;
#pragma unroll
        for (u32 word = 0; word < size; word++) {
            const u64 upper = wf_shuffle(here, (u32)(own.amounts[word] >> 32), lane);
            const u64 amount = upper << 32 | wf_shuffle(here, (u32)own.amounts[word], lane);
            if (whole && word == rank) s->amounts[i] = (i64)amount;
        }
    }
#endif
}

WF_INLINE void wf_add_record(wf_channel c, i32 cell, const i64 *record, u32 size) {
    wf_far_share s;
    i64 old[4];
#pragma unroll
    for (u32 i = 0; i < 4; i++) s.amounts[i] = record[i], s.cells[i] = cell, s.words[i] = i;
    wf_trade_words(&s, size);
#pragma unroll
    for (u32 i = 0; i < size; i++) { // all are under way at once
        WF_GLOBAL u64 *word = c.totals + wf_far_tile_of(c).at + (u64)s.cells[i] * size + s.words[i];
        old[i] = s.amounts[i] ? (i64)wf_add_64(word, (u64)s.amounts[i]) : 0;
    }
#pragma unroll
    for (u32 i = 0; i < size; i++) {
        const i32 carry = wf_carry_of(old[i], s.amounts[i]);
        if (WF_RARELY(carry)) wf_carry_far(c, s.cells[i], s.words[i], carry);
    }
}

// A tile's first term is always followed by its second, for the same cell.
WF_INLINE void wf_deposit_far(wf_thread *t, wf_channel c, i32 cell, f64 x) {
    const i32 term = wf_route_of(c).far % 2, terms = wf_far_tile_of(c).terms;
    i64 *record = t->far_record;
    if (!term) record[0] = record[1] = record[2] = record[3] = 0;
    if (x != 0) wf_cut_far(t, c, cell, x, record + 2 * term);
    if (term == terms - 1 && (record[0] | record[1] | record[2] | record[3]))
        wf_add_record(c, cell, record, 2 * terms);
}
