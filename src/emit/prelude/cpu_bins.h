// cpu_bins.h: how a gang adds to the tiles of fold/tiles.h, and to counts with many cells.
//
// The vector unit cuts a gang's values into pairs, and packs a note for each active lane into a
// backlog. One tight loop later works that off. So no branch depends on which lanes are active, the
// cache misses of many fills overlap, and values that fill several tiles are cut only once.

#define WF_HALF_FULL (1ul << 62) // added to a word, it sets the sign of one that is full
#define WF_EACH_TERM(j, terms) _Pragma("GCC unroll 10") for (int j = 0; j < (terms); j++)

#define WF_OPERANDS const vf64 *values, const vi32 *cell, const vbit *mask

typedef struct wf_tile {
    u64 at;
    i32 base, memo, replicas, in_runs;
} wf_tile;

WF_TABLE wf_tile wf_tiles[] = {WF_BIN_TILES{0}};

// ---- Counts

#if WF_LANES > 1
WF_OUTLINE void wf_work_off_counts(wf_thread *t) {
    const u64 *notes = t->counts.notes, count = t->counts.count;
    u64 *totals = t->totals;
    for (u64 i = 0; WF_FAR_BINS && i < WF_AHEAD && i < count; i++)
        __builtin_prefetch(totals + notes[i], 1);
    _Pragma("GCC unroll 4") for (u64 i = 0; i < count; i++) {
        if (WF_FAR_BINS && i + WF_AHEAD < count)
            __builtin_prefetch(totals + notes[i + WF_AHEAD], 1);
        totals[notes[i]]++;
    }
    t->counts.count = 0;
}
#endif

// In a small histogram's tile, neighbouring lanes have their own copy of each cell, and idle lanes
// waste the first. A gang only notes its places, in front of the cells, and the next one counts
// them: a lane of a register that has just been stored is slow to load.
WF_INLINE void wf_count_noted(wf_channel c) {
    u64 *cells = c.tile + WF_GANG / 2;
    _Pragma("GCC unroll 64") for (int lane = 0; lane < WF_GANG;
                                  lane++)(cells + lane % c.replicas)[((const u32 *)c.tile)[lane]]++;
}

WF_OUTLINE void wf_close_count_tile(wf_channel c) {
    const u64 *cells = c.tile + WF_GANG / 2 + c.replicas;
    wf_count_noted(c);
    for (i32 i = 0; i < c.cells * c.replicas; i++) c.words[i / c.replicas] += cells[i];
}

// For a cell that is the same in all lanes.
WF_INLINE void wf_count_in(wf_thread *t, wf_channel c, const vi32 *cell, const vbit *mask) {
    c.words[wf_lane(i32, cell[0], 0)] += wf_gang_count(mask);
}

#if WF_LANES > 1
WF_INLINE void wf_count_at(wf_thread *t, wf_channel c, const vi32 *cell, const vbit *mask) {
    if (c.replicas) {
        wf_count_noted(c);
        WF_EACH_REGISTER (r)
            ((vi32 *)c.tile)[r] =
                wf_select(i32, mask[r], cell[r] + 1, wf_splat(i32, 0)) * c.replicas;
        return;
    }
    if (WF_RARELY(t->counts.count >= WF_NOTES)) wf_work_off_counts(t);
    u64 count = t->counts.count;
    WF_EACH_REGISTER (r) {
        const vu64 notes = wf_convert(u64, u32, (vu32)cell[r]) + (u64)(c.words - t->totals);
        wf_compress(u64, t->counts.notes + count, notes, mask[r]);
        count += wf_lane_count(mask[r]);
    }
    t->counts.count = count;
}
#endif

// ---- Sums

// A base for each lane, and what is known of the values that it has cut.
typedef struct wf_cutter {
    vf64 upper, lower;
    vu64 free;
    vu64 drift, left_over; // all that has been seen of each
} wf_cutter;

WF_INLINE wf_cutter wf_cutter_of(const wf_base *base) {
    return (wf_cutter){wf_splat(f64, base->upper), wf_splat(f64, base->lower),
                       wf_splat(u64, base->free)};
}

// Gives the words of each value's pair.
WF_INLINE void wf_cut_pairs(wf_cutter *c, vf64 x, vu64 *first, vu64 *second) {
    const vf64 high = c->upper + x, rest = x - (high - c->upper), low = c->lower + rest;
    c->drift |= wf_as_u64(high) ^ wf_as_u64(c->upper);
    c->left_over |= wf_as_u64(rest - (low - c->lower));
    *first = wf_as_u64(high) - wf_as_u64(c->upper);
    *second = wf_as_u64(low) - wf_as_u64(c->lower);
}

// Not 0 in the lanes where some value has not fitted.
WF_INLINE vu64 wf_misses(const wf_cutter *c) { return (c->drift & ~c->free) | c->left_over << 1; }

#define wf_has_any(words) wf_any(wf_ne(u64, words, wf_splat(u64, 0)))

WF_INLINE vbit wf_fits(const wf_base *base, vf64 x) {
    wf_cutter c = wf_cutter_of(base);
    vu64 first, second;
    wf_cut_pairs(&c, x, &first, &second);
    return wf_eq(u64, wf_misses(&c), wf_splat(u64, 0));
}

WF_OUTLINE __attribute__((cold)) void wf_relieve(wf_thread *t, u64 at, i32 words) {
    for (u64 word = at; word < at + words; word++)
        if ((i64)(t->records[word] + WF_HALF_FULL) < 0) t->frame->relieve(t->frame, word);
}

#define wf_record_words(terms) ((terms) == 1 ? 2 : ((terms) + 1) / 2 * 4)
#define wf_counts_fills(terms) (WF_LANES > 2 && wf_record_words(terms) > 2 * (terms))

#if WF_LANES > 1
// Terms are cut in groups of two, or singly if there is only one or registers are narrow. A group
// fills some registers with each lane's words in turn. A note is the address of a record, above 16
// bits for the byte of its first group. A group's spare pair counts the fills.
typedef u64 wf_pair __attribute__((vector_size(16), may_alias));
typedef u64 wf_quad __attribute__((vector_size(32), may_alias));
#define wf_group_terms(terms) ((terms) > 1 && WF_LANES > 2 ? 2 : 1)
#define wf_groups(terms) (((terms)-1) / wf_group_terms(terms) + 1)
#define wf_group_bytes(terms) (2 * wf_group_terms(terms) * sizeof(vu64))

WF_INLINE wf_pair wf_add_pairs(vu64 pairs) {
    const union {
        vu64 all;
        wf_pair each[WF_LANES / 2];
    } split = {pairs};
    wf_pair sum = split.each[0];
    WF_EACH_TERM (i, WF_LANES / 2 - 1) sum += split.each[i + 1];
    return sum;
}

WF_INLINE void wf_prefetch_record(u64 note, i32 terms) {
    for (int line = 0; line < terms * 16; line += 64)
        __builtin_prefetch((const u8 *)(note >> 16) + line, 1);
}

WF_INLINE void wf_work_off(wf_thread *t, wf_backlog *b, i32 terms) {
    const u64 *notes = b->notes, count = b->count;
    wf_pair full = {0};
    wf_quad fuller = {0};
    for (u64 i = 0; WF_FAR_BINS && i < WF_AHEAD && i < count; i++)
        wf_prefetch_record(notes[i], terms);
    _Pragma("GCC unroll 4") for (u64 i = 0; i < count; i++) {
        if (WF_FAR_BINS && i + WF_AHEAD < count) wf_prefetch_record(notes[i + WF_AHEAD], terms);
        u8 *record = (u8 *)(notes[i] >> 16);
        const u8 *groups = (const u8 *)b->cut + *(const u16 *)(notes + i);
        WF_EACH_TERM (j, wf_groups(terms)) {
            const u8 *group = groups + j * wf_group_bytes(terms);
            if (wf_group_terms(terms) == 2) {
                fuller |= WF_HALF_FULL + (((wf_quad *)record)[j] += *(const wf_quad *)group);
            } else {
                full |= WF_HALF_FULL + (((wf_pair *)record)[j] += *(const wf_pair *)group);
            }
        }
    }
    if (WF_RARELY((i64)(full[0] | full[1] | fuller[0] | fuller[1] | fuller[2] | fuller[3]) < 0))
        for (u64 i = 0; i < count; i++)
            wf_relieve(t, (u64 *)(notes[i] >> 16) - t->records, 2 * terms);
    b->count = b->used = 0;
    b->round++;
}

#define WF_WORKER(terms) \
    WF_OUTLINE void wf_work_off_##terms(wf_thread *t) { wf_work_off(t, &t->backlog##terms, terms); }
#define WF_WORK_OFF(terms) wf_work_off_##terms(t);
#else
#define WF_WORKER(terms)
#define WF_WORK_OFF(terms)
#endif
WF_TERM_COUNTS(WF_WORKER)

WF_INLINE void wf_close_backlogs(wf_thread *t) {
    WF_TERM_COUNTS(WF_WORK_OFF)
#if WF_LANES > 1
    if (WF_COUNT_NOTES) wf_work_off_counts(t);
#endif
}

// Hands the values that do not fit to the host, unless that can move the bases to them, and puts
// zeros in their place. Then all fit.
WF_OUTLINE void wf_miss_tile(wf_thread *t, i32 number, i32 terms, vf64 *values, const vi32 *cell,
                             u64 active) {
    vf64 kept[WF_MOST_TERMS * WF_REGISTERS];
    u64 missed[WF_MOST_TERMS];
    for (bit settled = 0;; settled = 1) {
        u64 any = 0;
        for (i32 j = 0; j < terms; j++) {
            const wf_base base = t->bases[wf_tiles[number].base + j];
            u64 fitting = 0;
            for (i32 r = 0; r < WF_REGISTERS; r++) {
                const vf64 x = values[j * WF_REGISTERS + r];
                const vbit fits = wf_fits(&base, x);
                kept[j * WF_REGISTERS + r] = wf_or_zero(fits, x);
                fitting |= (u64)wf_lane_bits(fits) << r * WF_LANES;
            }
            any |= missed[j] = active & ~fitting;
        }
        if (!any || t->frame->miss(t->frame, number, WF_GANG, (const f64 *)values,
                                   (const i32 *)cell, active, missed, settled))
            break;
        wf_close_backlogs(t);
    }
    for (i32 i = 0; i < terms * WF_REGISTERS; i++) values[i] = kept[i];
}

WF_INLINE void wf_copy_terms(i32 terms, vf64 *to, const vf64 *from) {
    WF_EACH_TERM (j, terms)
        WF_EACH_REGISTER (r) to[j * WF_REGISTERS + r] = from[j * WF_REGISTERS + r];
}

// The operands are copied, so that they need to be in memory only now.
WF_INLINE void wf_give_up(wf_thread *t, i32 number, i32 terms, vf64 *values, const vi32 *cell,
                          const vbit *mask) {
    vf64 x[WF_MOST_TERMS * WF_REGISTERS];
    vi32 cells[WF_REGISTERS];
    wf_copy_terms(terms, x, values);
    WF_EACH_REGISTER (r) cells[r] = cell[r];
    wf_miss_tile(t, number, terms, x, cells, wf_gang_bits(mask));
    wf_copy_terms(terms, values, x);
}

#define wf_has_full_word(biased) wf_any(wf_lt(i64, (vi64)(biased), wf_splat(i64, 0)))

// Adds up the registers' pairs, and returns whether all fitted.
WF_INLINE bit wf_cut_and_add(const wf_base *bases, i32 terms, const vf64 *values, const vbit *mask,
                             vu64 *sums) {
    vu64 misses = {0};
    WF_EACH_TERM (j, terms) {
        wf_cutter c = wf_cutter_of(bases + j);
        sums[2 * j] = sums[2 * j + 1] = wf_splat(u64, 0);
        WF_EACH_REGISTER (r) {
            vu64 first, second;
            wf_cut_pairs(&c, wf_or_zero(mask[r], values[j * WF_REGISTERS + r]), &first, &second);
            sums[2 * j] += first;
            sums[2 * j + 1] += second;
        }
        misses |= wf_misses(&c);
    }
    return !wf_has_any(misses);
}

// For a cell that is the same in all lanes, the pairs are first added up: to one, or to a register
// of them if the cell has as many replicas.
WF_INLINE void wf_deposit_all_in(wf_thread *t, i32 number, i32 terms, const vf64 *values,
                                 const vi32 *cell, const vbit *mask) {
    const wf_tile *tile = &wf_tiles[number];
    vf64 x[WF_MOST_TERMS * WF_REGISTERS];
    vu64 sums[2 * WF_MOST_TERMS];
    wf_copy_terms(terms, x, values);
    while (WF_RARELY(!wf_cut_and_add(t->bases + tile->base, terms, x, mask, sums)))
        wf_give_up(t, number, terms, x, cell, mask);
    const u64 at =
        tile->at + (u64)wf_lane(i32, cell[0], 0) * wf_record_words(terms) * tile->replicas;
#if WF_LANES > 1
    wf_pair full = {0};
    WF_EACH_TERM (j, terms) {
        const vf64 first = wf_as_f64(sums[2 * j]), second = wf_as_f64(sums[2 * j + 1]);
        const vu64 pairs =
            wf_as_u64(wf_firsts(first, second)) + wf_as_u64(wf_seconds(first, second));
        if (terms > 1 || tile->replicas < WF_LANES / 2) {
            full |= WF_HALF_FULL + (((wf_pair *)(t->records + at))[j] += wf_add_pairs(pairs));
        } else if (WF_RARELY(
                       wf_has_full_word(WF_HALF_FULL + (*(vu64 *)(t->records + at) += pairs)))) {
            wf_relieve(t, at, WF_LANES);
        }
    }
    if (wf_counts_fills(terms)) t->records[at + 2 * terms] += wf_gang_count(mask);
    if (WF_RARELY((i64)(full[0] | full[1]) < 0)) wf_relieve(t, at, 2 * terms);
#else
    u64 full = 0;
    WF_EACH_TERM (j, terms)
        full |= (WF_HALF_FULL + (t->records[at + 2 * j] += sums[2 * j])) |
                (WF_HALF_FULL + (t->records[at + 2 * j + 1] += sums[2 * j + 1]));
    if (WF_RARELY((i64)full < 0)) wf_relieve(t, at, 2 * terms);
#endif
}

#if WF_LANES > 1
WF_INLINE bit wf_recalls(const wf_memo *memo, const wf_backlog *b, i32 terms, const vf64 *values) {
    vu64 differences = wf_splat(u64, 0);
    WF_EACH_TERM (j, terms)
        WF_EACH_REGISTER (r)
            differences |= wf_as_u64(values[j * WF_REGISTERS + r]) ^ memo->values[j][r];
    return memo->round == b->round + 1 && !wf_any(wf_ne(u64, differences, wf_splat(u64, 0)));
}

// The values are shuffled before they are cut, so that the simplest zip of the first and second
// words is a group: single terms within one register, and two terms across two.
#define WF_SINGLY(lane, x) (x)[(lane) % 2 * (WF_LANES / 2) + (lane) / 2]
#define WF_JOINTLY(lane, x, y, half) \
    ((lane) / 2 % 2 ? (y) : (x))[(half)*WF_LANES / 2 + (lane) % 2 * (WF_LANES / 4) + (lane) / 4]
#define WF_IS_SECOND(lane, unused) (lane) / 2 % 2

WF_INLINE wf_cutter wf_cutter_of_two(const wf_base *first, const wf_base *second) {
    const wf_cutter a = wf_cutter_of(first), b = wf_cutter_of(second);
    const vbit later = wf_ne(u64, wf_vector(u64, WF_IS_SECOND, 0), wf_splat(u64, 0));
    return (wf_cutter){wf_select(f64, later, b.upper, a.upper),
                       wf_select(f64, later, b.lower, a.lower),
                       wf_select(u64, later, b.free, a.free)};
}

// Cuts a gang's values into the groups of each register in turn, and returns whether all fitted.
WF_INLINE bit wf_cut_groups(const wf_base *bases, i32 terms, const vf64 *values, vu64 *groups) {
    const wf_base counter = {0x1.8p52, 0x1.8p0, WF_FRACTION}; // which cuts 1 into 1 and 0
    const i32 size = wf_group_terms(terms);
    vu64 misses = {0};
    WF_EACH_TERM (g, wf_groups(terms)) {
        const i32 j = g * size;
        const bit spare = j + 1 == terms;
        wf_cutter c = size == 1 ? wf_cutter_of(bases + j)
                                : wf_cutter_of_two(bases + j, spare ? &counter : bases + j + 1);
        WF_EACH_REGISTER (r)
            WF_EACH_TERM (half, size) {
                const vf64 x = values[j * WF_REGISTERS + r];
                const vf64 y = spare ? wf_splat(f64, 1) : values[(j + 1) * WF_REGISTERS + r];
                vu64 first, second, *to = groups + ((r * wf_groups(terms) + g) * size + half) * 2;
                wf_cut_pairs(&c,
                             size == 1 ? wf_vector(f64, WF_SINGLY, x)
                                       : wf_vector(f64, WF_JOINTLY, x, y, half),
                             &first, &second);
                to[0] = wf_as_u64(wf_firsts(wf_as_f64(first), wf_as_f64(second)));
                to[1] = wf_as_u64(wf_seconds(wf_as_f64(first), wf_as_f64(second)));
            }
        misses |= wf_misses(&c);
    }
    return !wf_has_any(misses);
}

WF_INLINE bit wf_cut_to_backlog(wf_thread *t, wf_backlog *b, const wf_tile *tile, i32 terms,
                                const vf64 *values, u64 *at) {
    *at = b->used;
    b->used += WF_REGISTERS * wf_groups(terms) * wf_group_bytes(terms);
    return wf_cut_groups(t->bases + tile->base, terms, values, (vu64 *)((u8 *)b->cut + *at));
}

WF_OUTLINE void wf_find_fits(const wf_base *bases, i32 terms, wf_memo *memo) {
    for (i32 j = 0; j < terms; j++)
        for (i32 r = 0; r < WF_REGISTERS; r++)
            memo->fits[r] &= wf_fits(bases + j, wf_as_f64(memo->values[j][r]));
}

// Idle lanes are cut too, since another fill may want them.
WF_INLINE void wf_cut_to_memo(wf_thread *t, wf_backlog *b, const wf_tile *tile, i32 terms,
                              const vf64 *values, wf_memo *memo) {
    memo->round = b->round + 1;
    WF_EACH_REGISTER (r) {
        WF_EACH_TERM (j, terms) memo->values[j][r] = wf_as_u64(values[j * WF_REGISTERS + r]);
        memo->fits[r] = wf_splat_bit(1);
    }
    if (WF_RARELY(!wf_cut_to_backlog(t, b, tile, terms, values, &memo->at)))
        wf_find_fits(t->bases + tile->base, terms, memo);
}

WF_INLINE bit wf_all_fit(const wf_memo *memo, const vbit *mask) {
    vbit missed = wf_splat_bit(0);
    WF_EACH_REGISTER (r) missed |= mask[r] & ~memo->fits[r];
    return !wf_any(missed);
}

WF_INLINE void wf_note_gang(wf_thread *t, wf_backlog *b, i32 number, i32 terms, const vi32 *cell,
                            const vbit *mask, u64 at) {
    const wf_tile *tile = &wf_tiles[number];
    const u64 record = (u64)wf_record_words(terms) << 19;
    const vu64 start = (wf_lane_numbers(u64) % WF_REPLICAS * record +
                        wf_lane_numbers(u64) * (u64)(wf_group_bytes(terms) / WF_LANES)) +
                       (((u64)(t->records + tile->at) << 16) + at);
    u64 count = b->count;
    WF_EACH_REGISTER (r) {
        const vu64 notes =
            wf_mul_wide(wf_convert(u64, u32, (vu32)cell[r]), wf_splat(u64, WF_REPLICAS * record)) +
            start + r * wf_groups(terms) * wf_group_bytes(terms);
        wf_compress(u64, b->notes + count, notes, mask[r]);
        count += wf_lane_count(mask[r]);
    }
    b->count = count;
}

WF_INLINE void wf_zero_idle_lanes(i32 terms, vf64 *to, const vf64 *values, const vbit *mask) {
    WF_EACH_TERM (j, terms)
        WF_EACH_REGISTER (r)
            to[j * WF_REGISTERS + r] = wf_or_zero(mask[r], values[j * WF_REGISTERS + r]);
}

// Takes values of which some may not fit, and may change them.
typedef void wf_rescuer(wf_thread *, i32 number, vf64 *values, const vi32 *cell, const vbit *mask);

// As in wf_give_up, the operands are copied.
WF_INLINE void wf_pass_on(wf_thread *t, i32 number, i32 terms, WF_OPERANDS, wf_rescuer *rescue) {
    vf64 x[WF_MOST_TERMS * WF_REGISTERS];
    vi32 cells[WF_REGISTERS];
    vbit masks[WF_REGISTERS];
    wf_copy_terms(terms, x, values);
    WF_EACH_REGISTER (r) cells[r] = cell[r], masks[r] = mask[r];
    rescue(t, number, x, cells, masks);
}

WF_INLINE void wf_deposit_all_at(wf_thread *t, i32 number, i32 terms, WF_OPERANDS, wf_backlog *b,
                                 void work_off(wf_thread *), wf_rescuer *rescue) {
    const wf_tile *tile = &wf_tiles[number];
    u64 at;
    if (WF_MEMOS && tile->memo >= 0) {
        wf_memo *memo = &t->memos[tile->memo];
        if (!wf_recalls(memo, b, terms, values)) wf_cut_to_memo(t, b, tile, terms, values, memo);
        if (WF_RARELY(!wf_all_fit(memo, mask)))
            return wf_pass_on(t, number, terms, values, cell, mask, rescue);
        at = memo->at;
    } else {
        vf64 x[WF_MOST_TERMS * WF_REGISTERS];
        wf_zero_idle_lanes(terms, x, values, mask);
        if (WF_RARELY(!wf_cut_to_backlog(t, b, tile, terms, x, &at)))
            return wf_pass_on(t, number, terms, x, cell, mask, rescue);
    }
    wf_note_gang(t, b, number, terms, cell, mask, at);
    if (WF_RARELY(b->count >= WF_NOTES || b->used >= WF_CUT_BYTES)) work_off(t);
}

// Where the lanes' cells follow one another, their groups are a stretch of the tile as they stand.
// Idle lanes add zeros, perhaps beyond its end.
WF_INLINE void wf_deposit_run(wf_thread *t, i32 number, i32 terms, WF_OPERANDS,
                              wf_rescuer *rescue) {
    const wf_tile *tile = &wf_tiles[number];
    const i32 first = wf_lane(i32, cell[0], 0), each = wf_record_words(terms);
    vf64 x[2 * WF_REGISTERS];
    vu64 groups[4 * WF_REGISTERS], full = {0};
    vbit astray = wf_splat_bit(first < 0);
    WF_EACH_REGISTER (r)
        astray |= mask[r] &
                  wf_ne(i32, cell[r] - (wf_lane_numbers(i32) + r * WF_LANES), wf_splat(i32, first));
    wf_zero_idle_lanes(terms, x, values, mask);
    if (WF_RARELY(!wf_cut_groups(t->bases + tile->base, terms, x, groups) | wf_any(astray)))
        return wf_pass_on(t, number, terms, x, cell, mask, rescue);
    const u64 at = tile->at + (u64)first * each;
    loose_u64 *records = (loose_u64 *)(t->records + at);
    WF_EACH_REGISTER (r)
        WF_EACH_TERM (i, each)
            full |= WF_HALF_FULL + (records[r * each + i] += groups[r * each + i]);
    if (WF_RARELY(wf_has_full_word(full))) wf_relieve(t, at, WF_GANG * each);
}
#endif

// Generated code calls wf_deposit_all_in_2, wf_deposit_all_at_2 and so on, by the number of terms.
// A copy at each fill is quicker, but many take long to compile.
#define WF_APART WF_OUTLINE __attribute__((noclone))
#if WF_TILE_FILLS > 32
#define WF_ADDER WF_APART
#else
#define WF_ADDER WF_INLINE
#endif

#define WF_DEPOSITOR_IN(terms)                                                       \
    WF_ADDER void wf_deposit_all_in_##terms(wf_thread *t, i32 number, WF_OPERANDS) { \
        wf_deposit_all_in(t, number, terms, values, cell, mask);                     \
    }
WF_TERM_COUNTS(WF_DEPOSITOR_IN)

// One or two registers of values that have been cut already go by value, to a function so small
// that it needs no frame.
#define WF_BY_VALUE vf64 first, vf64 last, vi32 cell, vbit mask
#define WF_DEPOSITOR_AT(terms)                                                                    \
    WF_APART void wf_rescue_##terms(wf_thread *t, i32 number, vf64 *values, const vi32 *cell,     \
                                    const vbit *mask) {                                           \
        wf_backlog *b = &t->backlog##terms;                                                       \
        u64 at;                                                                                   \
        wf_miss_tile(t, number, terms, values, cell, wf_gang_bits(mask));                         \
        wf_cut_to_backlog(t, b, &wf_tiles[number], terms, values, &at);                           \
        wf_note_gang(t, b, number, terms, cell, mask, at);                                        \
        if (b->count >= WF_NOTES || b->used >= WF_CUT_BYTES) wf_work_off_##terms(t);              \
    }                                                                                             \
    WF_INLINE void wf_deposit_inline_##terms(wf_thread *t, i32 number, WF_OPERANDS) {             \
        wf_deposit_all_at(t, number, terms, values, cell, mask, &t->backlog##terms,               \
                          wf_work_off_##terms, wf_rescue_##terms);                                \
    }                                                                                             \
    WF_APART void wf_deposit_apart_##terms(wf_thread *t, i32 number, WF_OPERANDS) {               \
        wf_deposit_inline_##terms(t, number, values, cell, mask);                                 \
    }                                                                                             \
    WF_APART void wf_deposit_anew_##terms(wf_thread *t, i32 number, WF_BY_VALUE) {                \
        wf_deposit_apart_##terms(t, number, wf_gang(vf64, first, last), &cell, &mask);            \
    }                                                                                             \
    WF_APART void wf_deposit_again_##terms(wf_thread *t, i32 number, const wf_memo *memo,         \
                                           WF_BY_VALUE) {                                         \
        wf_backlog *b = &t->backlog##terms;                                                       \
        if (WF_RARELY(!wf_recalls(memo, b, terms, wf_gang(vf64, first, last)) ||                  \
                      !wf_all_fit(memo, wf_gang(vbit, mask)) || b->count >= WF_NOTES - WF_GANG))  \
            return wf_deposit_anew_##terms(t, number, first, last, cell, mask);                   \
        wf_note_gang(t, b, number, terms, wf_gang(vi32, cell), wf_gang(vbit, mask), memo->at);    \
    }                                                                                             \
    WF_INLINE void wf_deposit_all_at_##terms(wf_thread *t, i32 number, WF_OPERANDS) {             \
        const i32 memo = wf_tiles[number].memo;                                                   \
        if (wf_tiles[number].in_runs && terms <= wf_group_terms(terms))                           \
            return wf_deposit_run(t, number, terms, values, cell, mask, wf_rescue_##terms);       \
        if (WF_TILE_FILLS <= 4) return wf_deposit_inline_##terms(t, number, values, cell, mask);  \
        if (WF_REGISTERS > 1 || terms > 2 || memo < 0)                                            \
            return wf_deposit_apart_##terms(t, number, values, cell, mask);                       \
        wf_deposit_again_##terms(t, number, &t->memos[memo], values[0], values[terms - 1], *cell, \
                                 *mask);                                                          \
    }
#if WF_LANES > 1
WF_TERM_COUNTS(WF_DEPOSITOR_AT)
#endif
