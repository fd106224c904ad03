// cpu_bins.h: how a gang adds to the tiles of fold/tiles.h, and to counts with many cells.
//
// The vector unit cuts a gang's values into pairs, and packs a note for each active lane into a
// backlog. One tight loop later works that off. So no branch depends on which lanes are active, the
// cache misses of many fills overlap, and values that fill several tiles are cut only once.

// Added to a word, it sets the sign of one that is full.
#define WF_HALF_FULL (WF_NEAR_TILES ? 0 : 1ul << 62)
#define WF_EACH_TERM(j, terms) _Pragma("GCC unroll 10") for (int j = 0; j < (terms); j++)

#define WF_OPERANDS const vf64 *values, const vi32 *cell, const vbit *mask

typedef struct wf_tile {
    u64 at;
    i32 base, memo, replicas;
    u32 step, rows; // these three are for cpu_runs.h
    u64 pitch;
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
    vu64 fixed;
    vu64 drift, left_over; // all that has been seen of each
} wf_cutter;

WF_INLINE wf_cutter wf_cutter_of(const wf_base *base) {
    return (wf_cutter){wf_splat(f64, base->upper), wf_splat(f64, base->lower),
                       wf_splat(u64, base->fixed)};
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
WF_INLINE vu64 wf_misses(const wf_cutter *c) { return (c->drift & c->fixed) | c->left_over << 1; }

#define wf_has_any(words) wf_any(wf_ne(u64, words, wf_splat(u64, 0)))

WF_INLINE vu64 wf_misses_of(const wf_base *base, vf64 x) {
    wf_cutter c = wf_cutter_of(base);
    vu64 first, second;
    wf_cut_pairs(&c, x, &first, &second);
    return wf_misses(&c);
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
#define wf_in_note(words) ((words) * (1ul << 19))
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

// The signs of these show whether some word has become full.
typedef struct wf_gauge {
    wf_pair pairs;
    wf_quad quads;
} wf_gauge;

WF_INLINE void wf_add_noted(const wf_backlog *b, const u64 *note, i32 terms, wf_gauge *full) {
    u8 *record = (u8 *)(*note >> 16);
    const u8 *groups = (const u8 *)b->cut + *(const u16 *)note;
    WF_EACH_TERM (j, wf_groups(terms)) {
        const u8 *group = groups + j * wf_group_bytes(terms);
        if (wf_group_terms(terms) == 2) {
            full->quads |= WF_HALF_FULL + (((wf_quad *)record)[j] += *(const wf_quad *)group);
        } else {
            full->pairs |= WF_HALF_FULL + (((wf_pair *)record)[j] += *(const wf_pair *)group);
        }
    }
}

// With only one gauge, each note would wait for the last.
WF_INLINE void wf_work_off(wf_thread *t, wf_backlog *b, i32 terms) {
    const u64 *notes = b->notes, count = (u32)b->count;
    wf_gauge full[4] = {0};
    u64 i = 0;
    for (u64 k = 0; WF_FAR_BINS && k < WF_AHEAD && k < count; k++)
        wf_prefetch_record(notes[k], terms);
    for (; i + 4 <= count; i += 4) {
        if (WF_FAR_BINS && i + WF_AHEAD < count)
            WF_EACH_TERM (k, 4) wf_prefetch_record(notes[i + k + WF_AHEAD], terms);
        WF_EACH_TERM (k, 4) wf_add_noted(b, notes + i + k, terms, full + k);
    }
    for (; i < count; i++) wf_add_noted(b, notes + i, terms, full);
    const wf_pair two = full[0].pairs | full[1].pairs | full[2].pairs | full[3].pairs;
    const wf_quad four = full[0].quads | full[1].quads | full[2].quads | full[3].quads;
    if (WF_RARELY((i64)(two[0] | two[1] | four[0] | four[1] | four[2] | four[3]) < 0))
        for (i = 0; i < count; i++) wf_relieve(t, (u64 *)(notes[i] >> 16) - t->records, 2 * terms);
    b->count += (1ul << 32) - count;
    b->used = 0;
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
// zeros in their place. Then all fit. Where few did, it hands over all, and returns false.
WF_OUTLINE bit wf_miss_tile(wf_thread *t, i32 number, i32 terms, vf64 *values, const vi32 *cell,
                            u64 active) {
    vf64 kept[WF_MOST_TERMS * WF_REGISTERS];
    u64 missed[WF_MOST_TERMS];
    bit keeps;
    for (bit settled = 0;; settled = 1) {
        i32 misses = 0;
        for (i32 j = 0; j < terms; j++) {
            const wf_base base = t->bases[wf_tiles[number].base + j];
            u64 fitting = 0;
            for (i32 r = 0; r < WF_REGISTERS; r++) {
                const vf64 x = values[j * WF_REGISTERS + r];
                const vbit fits = wf_eq(u64, wf_misses_of(&base, x), wf_splat(u64, 0));
                kept[j * WF_REGISTERS + r] = wf_or_zero(fits, x);
                fitting |= (u64)wf_lane_bits(fits) << r * WF_LANES;
            }
            misses += __builtin_popcountl(missed[j] = active & ~fitting);
        }
        keeps = 3 * misses <= 2 * terms * __builtin_popcountl(active);
        for (i32 j = 0; !keeps && j < terms; j++) missed[j] = active;
        if (!misses || t->frame->miss(t->frame, number, WF_GANG, (const f64 *)values,
                                      (const i32 *)cell, active, missed, settled))
            break;
        wf_close_backlogs(t);
    }
    for (i32 i = 0; i < terms * WF_REGISTERS; i++) values[i] = keeps ? kept[i] : wf_splat(f64, 0);
    return keeps;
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
// Whether the active lanes' values have been cut, and have fitted.
WF_INLINE bit wf_matches(const wf_memo *memo, i32 terms, const vf64 *values, const vbit *mask) {
    vbit amiss = wf_splat_bit(0);
    WF_EACH_REGISTER (r) {
        vu64 differences = memo->misses[r];
        WF_EACH_TERM (j, terms)
            differences |= wf_as_u64(values[j * WF_REGISTERS + r]) ^ memo->values[j][r];
        amiss |= mask[r] & wf_ne(u64, differences, wf_splat(u64, 0));
    }
    return !wf_any(amiss);
}

#define wf_recalls(memo, b, ...) ((b)->count < (memo)->until && wf_matches(memo, __VA_ARGS__))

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
                       wf_select(u64, later, b.fixed, a.fixed)};
}

// Cuts a gang's values into the groups of each register in turn, and returns whether all fitted.
WF_INLINE bit wf_cut_groups(const wf_base *bases, i32 terms, const vf64 *values, vu64 *groups) {
    const wf_base counter = {0x1.8p52, 0x1.8p0, ~WF_FRACTION}; // which cuts 1 into 1 and 0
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

// Gives the start of each lane's note, to which only the place of its record is still to be added.
WF_INLINE bit wf_cut_to_backlog(wf_thread *t, wf_backlog *b, const wf_tile *tile, i32 terms,
                                const vf64 *values, vu64 *start) {
    const u64 at = b->used;
    *start = (wf_lane_numbers(u64) % WF_REPLICAS * wf_in_note(wf_record_words(terms)) +
              wf_lane_numbers(u64) * (u64)(wf_group_bytes(terms) / WF_LANES)) +
             (((u64)t->records << 16) + at);
    b->used += WF_REGISTERS * wf_groups(terms) * wf_group_bytes(terms);
    return wf_cut_groups(t->bases + tile->base, terms, values, (vu64 *)((u8 *)b->cut + at));
}

WF_OUTLINE void wf_find_misses(const wf_base *bases, i32 terms, wf_memo *memo) {
    for (i32 j = 0; j < terms; j++)
        for (i32 r = 0; r < WF_REGISTERS; r++)
            memo->misses[r] |= wf_misses_of(bases + j, wf_as_f64(memo->values[j][r]));
}

// Idle lanes are cut too, since another fill may want them. Returns whether all active ones fitted.
WF_INLINE bit wf_cut_to_memo(wf_thread *t, wf_backlog *b, const wf_tile *tile, i32 terms,
                             const vf64 *values, const vbit *mask, wf_memo *memo) {
    memo->until = (b->count >> 32 << 32) + WF_NOTES;
    WF_EACH_REGISTER (r) {
        WF_EACH_TERM (j, terms) memo->values[j][r] = wf_as_u64(values[j * WF_REGISTERS + r]);
        memo->misses[r] = wf_splat(u64, 0);
    }
    if (!WF_RARELY(!wf_cut_to_backlog(t, b, tile, terms, values, &memo->start))) return 1;
    wf_find_misses(t->bases + tile->base, terms, memo);
    return wf_matches(memo, terms, values, mask);
}

// The cells count from word `at`.
WF_INLINE void wf_note_gang(wf_backlog *b, u64 at, i32 terms, const vi32 *cell, const vbit *mask,
                            vu64 start) {
    u64 count = b->count;
    start += wf_in_note(at);
    WF_EACH_REGISTER (r) {
        const vu64 cells = wf_convert(u64, u32, (vu32)cell[r]);
        const u64 each = WF_REPLICAS * wf_in_note(wf_record_words(terms));
        const vu64 places =
            each & (each - 1) ? wf_mul_wide(cells, wf_splat(u64, each)) : cells * each;
        wf_compress(u64, b->notes + (u32)count,
                    places + start + r * wf_groups(terms) * wf_group_bytes(terms), mask[r]);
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
    vu64 start;
    if (WF_MEMOS && tile->memo >= 0) {
        wf_memo *memo = &t->memos[tile->memo];
        if (!wf_recalls(memo, b, terms, values, mask) &&
            WF_RARELY(!wf_cut_to_memo(t, b, tile, terms, values, mask, memo)))
            return wf_pass_on(t, number, terms, values, cell, mask, rescue);
        start = memo->start;
    } else {
        vf64 x[WF_MOST_TERMS * WF_REGISTERS];
        wf_zero_idle_lanes(terms, x, values, mask);
        if (WF_RARELY(!wf_cut_to_backlog(t, b, tile, terms, x, &start)))
            return wf_pass_on(t, number, terms, x, cell, mask, rescue);
    }
    wf_note_gang(b, tile->at, terms, cell, mask, start);
    if (WF_RARELY((u32)b->count >= WF_NOTES || b->used >= WF_CUT_BYTES)) work_off(t);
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
// that it needs no frame. Their cells count from the start of all tiles.
#define wf_cells_before(number, terms) (i32)(wf_tiles[number].at / (WF_REPLICAS * 2 * (terms)))
#define WF_BY_VALUE vf64 first, vf64 last, vi32 cell, vbit mask
#define WF_DEPOSITOR_AT(terms)                                                                   \
    WF_APART void wf_rescue_##terms(wf_thread *t, i32 number, vf64 *values, const vi32 *cell,    \
                                    const vbit *mask) {                                          \
        wf_backlog *b = &t->backlog##terms;                                                      \
        vu64 start;                                                                              \
        if (wf_miss_tile(t, number, terms, values, cell, wf_gang_bits(mask)) ||                  \
            wf_counts_fills(terms)) {                                                            \
            wf_cut_to_backlog(t, b, &wf_tiles[number], terms, values, &start);                   \
            wf_note_gang(b, wf_tiles[number].at, terms, cell, mask, start);                      \
        }                                                                                        \
        if ((u32)b->count >= WF_NOTES || b->used >= WF_CUT_BYTES) wf_work_off_##terms(t);        \
    }                                                                                            \
    WF_INLINE void wf_deposit_inline_##terms(wf_thread *t, i32 number, WF_OPERANDS) {            \
        wf_deposit_all_at(t, number, terms, values, cell, mask, &t->backlog##terms,              \
                          wf_work_off_##terms, wf_rescue_##terms);                               \
    }                                                                                            \
    WF_APART void wf_deposit_apart_##terms(wf_thread *t, i32 number, WF_OPERANDS) {              \
        wf_deposit_inline_##terms(t, number, values, cell, mask);                                \
    }                                                                                            \
    WF_APART void wf_deposit_anew_##terms(wf_thread *t, i32 number, WF_BY_VALUE) {               \
        cell -= wf_cells_before(number, terms);                                                  \
        wf_deposit_apart_##terms(t, number, wf_gang(vf64, first, last), &cell, &mask);           \
    }                                                                                            \
    WF_APART void wf_deposit_again_##terms(wf_thread *t, i32 number, const wf_memo *memo,        \
                                           WF_BY_VALUE) {                                        \
        wf_backlog *b = &t->backlog##terms;                                                      \
        if (WF_RARELY(                                                                           \
                !wf_recalls(memo, b, terms, wf_gang(vf64, first, last), wf_gang(vbit, mask))))   \
            return wf_deposit_anew_##terms(t, number, first, last, cell, mask);                  \
        wf_note_gang(b, 0, terms, wf_gang(vi32, cell), wf_gang(vbit, mask), memo->start);        \
    }                                                                                            \
    WF_INLINE void wf_deposit_all_at_##terms(wf_thread *t, i32 number, WF_OPERANDS) {            \
        const i32 memo = wf_tiles[number].memo;                                                  \
        if (WF_TILE_FILLS <= 4) return wf_deposit_inline_##terms(t, number, values, cell, mask); \
        if (WF_REGISTERS > 1 || terms > 2 || memo < 0 || wf_tiles[number].at >> 31)              \
            return wf_deposit_apart_##terms(t, number, values, cell, mask);                      \
        wf_deposit_again_##terms(t, number, &t->memos[memo], values[0], values[terms - 1],       \
                                 *cell + wf_cells_before(number, terms), *mask);                 \
    }
#if WF_LANES > 1
WF_TERM_COUNTS(WF_DEPOSITOR_AT)
#endif
