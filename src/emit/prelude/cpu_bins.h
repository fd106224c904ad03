// cpu_bins.h: how a gang adds to the tiles of fold/tiles.h, and to counts with many cells.
//
// The vector unit cuts a gang's values into pairs, and packs a note for each active lane into a
// backlog. One tight loop later works that off. So no branch depends on which lanes are active, the
// cache misses of many fills overlap, and values that fill several tiles are cut only once.

#define WF_HALF_FULL (1ul << 62) // added to a word, it sets the sign of one that is full
#define WF_EACH_TERM(j, terms) _Pragma("GCC unroll 10") for (int j = 0; j < (terms); j++)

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

// The words of a value's pair, plus the bits of their biases.
typedef struct wf_halves {
    vu64 first, second;
    vu64 drift; // of the first from its bias
    vbit whole; // nothing is left over
} wf_halves;

WF_INLINE wf_halves wf_cut_biased(const wf_base *base, vf64 x) {
    const vf64 upper = wf_splat(f64, base->upper), lower = wf_splat(f64, base->lower);
    const vf64 first = upper + x, rest = x - (first - upper), second = lower + rest;
    return (wf_halves){wf_as_u64(first), wf_as_u64(second), wf_as_u64(first) ^ wf_as_u64(upper),
                       wf_eq(f64, second - lower, rest)};
}

// Takes away the biases of that many values, and returns the lanes in which all fitted.
WF_INLINE vbit wf_unbias(const wf_base *base, wf_halves *cut, u64 count) {
    cut->first -= count * wf_bitcast_u64(base->upper);
    cut->second -= count * wf_bitcast_u64(base->lower);
    return cut->whole & wf_le(u64, cut->drift, wf_splat(u64, base->free));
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

// One half of two registers, which take turns to give `run` words.
#define WF_ZIPPED(lane, a, b, half, run) \
    ((lane) / (run) % 2                  \
         ? (b)                           \
         : (a))[((half)*WF_LANES / 2 + (lane) / (2 * (run)) * (run) + (lane) % (run)) % WF_LANES]
#define wf_zip(a, b, half, run) wf_vector(u64, WF_ZIPPED, a, b, half, run)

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
                wf_halves cut = wf_cut_biased(&base, x);
                const vbit fits = wf_unbias(&base, &cut, 1);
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
#define wf_all(mask) (wf_lane_bits(mask) == (1 << WF_LANES) - 1)

// Adds up the registers' pairs, and returns whether all fitted.
WF_INLINE bit wf_cut_and_add(const wf_base *bases, i32 terms, const vf64 *values, const vbit *mask,
                             vu64 *sums) {
    vbit fits = wf_splat_bit(1);
    WF_EACH_TERM (j, terms) {
        wf_halves all = {.whole = wf_splat_bit(1)};
        WF_EACH_REGISTER (r) {
            const wf_halves cut =
                wf_cut_biased(bases + j, wf_or_zero(mask[r], values[j * WF_REGISTERS + r]));
            all = (wf_halves){all.first + cut.first, all.second + cut.second, all.drift | cut.drift,
                              all.whole & cut.whole};
        }
        fits &= wf_unbias(bases + j, &all, WF_REGISTERS);
        sums[2 * j] = all.first;
        sums[2 * j + 1] = all.second;
    }
    return wf_all(fits);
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

// Cuts register r of each term into groups, and returns the lanes in which all fitted.
#define WF_ONE_AND_ZERO(lane, unused) 1 - (lane) % 2
WF_INLINE vbit wf_cut_groups(const wf_base *bases, i32 terms, const vf64 *values, i32 r, vu64 *to) {
    vbit fits = wf_splat_bit(1);
    vu64 pairs[WF_MOST_TERMS + 1][2];
    pairs[terms][0] = pairs[terms][1] = wf_vector(u64, WF_ONE_AND_ZERO, 0);
    WF_EACH_TERM (j, terms) {
        wf_halves cut = wf_cut_biased(&bases[j], values[j * WF_REGISTERS + r]);
        fits &= wf_unbias(&bases[j], &cut, 1);
        pairs[j][0] = wf_zip(cut.first, cut.second, 0, 1);
        pairs[j][1] = wf_zip(cut.first, cut.second, 1, 1);
    }
    WF_EACH_TERM (g, wf_groups(terms))
        WF_EACH_TERM (half, 2) {
            if (wf_group_terms(terms) == 1) {
                *to++ = pairs[g][half];
                continue;
            }
            const vu64 a = pairs[2 * g][half], b = pairs[2 * g + 1][half];
            *to++ = wf_zip(a, b, 0, 2);
            *to++ = wf_zip(a, b, 1, 2);
        }
    return fits;
}

// Idle lanes are cut too, since another fill may want them.
WF_INLINE void wf_cut_gang(wf_thread *t, wf_backlog *b, const wf_tile *tile, i32 terms,
                           const vf64 *values, wf_memo *memo) {
    wf_base bases[WF_MOST_TERMS]; // copies, which no store can change
    WF_EACH_TERM (j, terms) bases[j] = t->bases[tile->base + j];
    const u64 size = wf_groups(terms) * wf_group_bytes(terms);
    u8 *to = (u8 *)b->cut + b->used;
    memo->round = b->round + 1;
    memo->at = b->used;
    b->used += WF_REGISTERS * size;
    WF_EACH_REGISTER (r) {
        WF_EACH_TERM (j, terms) memo->values[j][r] = wf_as_u64(values[j * WF_REGISTERS + r]);
        memo->fits[r] = wf_cut_groups(bases, terms, values, r, (vu64 *)(to + r * size));
    }
}

WF_INLINE bit wf_all_fit(const wf_memo *memo, const vbit *mask) {
    vbit missed = wf_splat_bit(0);
    WF_EACH_REGISTER (r) missed |= mask[r] & ~memo->fits[r];
    return !wf_any(missed);
}

WF_INLINE void wf_note_gang(wf_thread *t, wf_backlog *b, i32 number, i32 terms, const vi32 *cell,
                            const vbit *mask, const wf_memo *memo) {
    const wf_tile *tile = &wf_tiles[number];
    const u64 record = (u64)wf_record_words(terms) << 19;
    const vu64 start = (wf_lane_numbers(u64) % WF_REPLICAS * record +
                        wf_lane_numbers(u64) * (u64)(wf_group_bytes(terms) / WF_LANES)) +
                       (((u64)(t->records + tile->at) << 16) + memo->at);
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

WF_INLINE void wf_deposit_all_at(wf_thread *t, i32 number, i32 terms, const vf64 *values,
                                 const vi32 *cell, const vbit *mask, wf_backlog *b,
                                 void work_off(wf_thread *)) {
    const wf_tile *tile = &wf_tiles[number];
    const bit remembers = WF_MEMOS && tile->memo >= 0;
    wf_memo own, *memo = remembers ? &t->memos[tile->memo] : &own;
    vf64 x[WF_MOST_TERMS * WF_REGISTERS];
    wf_copy_terms(terms, x, values);
    for (;;) {
        if (!remembers || !wf_recalls(memo, b, terms, x)) wf_cut_gang(t, b, tile, terms, x, memo);
        if (!WF_RARELY(!wf_all_fit(memo, mask))) break;
        wf_give_up(t, number, terms, x, cell, mask);
    }
    wf_note_gang(t, b, number, terms, cell, mask, memo);
    if (WF_RARELY(b->count >= WF_NOTES || b->used >= WF_CUT_BYTES)) work_off(t);
}

// Where the lanes' cells follow one another, their groups are a stretch of the tile as they stand.
// Idle lanes add zeros, perhaps beyond its end. Returns false, and adds nothing, unless all fit.
WF_INLINE bit wf_deposit_run(wf_thread *t, i32 number, i32 terms, const vf64 *values,
                             const vi32 *cell, const vbit *mask) {
    const wf_tile *tile = &wf_tiles[number];
    const i32 first = wf_lane(i32, cell[0], 0), each = wf_record_words(terms);
    vf64 x[2 * WF_REGISTERS];
    vu64 groups[4 * WF_REGISTERS], full = {0};
    vbit amiss = wf_splat_bit(first < 0);
    WF_EACH_REGISTER (r) {
        WF_EACH_TERM (j, terms)
            x[j * WF_REGISTERS + r] = wf_or_zero(mask[r], values[j * WF_REGISTERS + r]);
        amiss |= ~wf_cut_groups(t->bases + tile->base, terms, x, r, groups + r * each) |
                 (mask[r] & wf_ne(i32, cell[r], wf_lane_numbers(i32) + (first + r * WF_LANES)));
    }
    if (WF_RARELY(wf_any(amiss))) return 0;
    const u64 at = tile->at + (u64)first * each;
    loose_u64 *records = (loose_u64 *)(t->records + at);
    WF_EACH_REGISTER (r)
        WF_EACH_TERM (i, each)
            full |= WF_HALF_FULL + (records[r * each + i] += groups[r * each + i]);
    if (WF_RARELY(wf_has_full_word(full))) wf_relieve(t, at, WF_GANG * each);
    return 1;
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

#define WF_OPERANDS const vf64 *values, const vi32 *cell, const vbit *mask
#define WF_DEPOSITOR_IN(terms)                                                       \
    WF_ADDER void wf_deposit_all_in_##terms(wf_thread *t, i32 number, WF_OPERANDS) { \
        wf_deposit_all_in(t, number, terms, values, cell, mask);                     \
    }
WF_TERM_COUNTS(WF_DEPOSITOR_IN)

// The operands are copied, as in wf_give_up.
WF_INLINE void wf_deposit_copies(wf_thread *t, i32 number, i32 terms, WF_OPERANDS,
                                 void deposit(wf_thread *, i32, WF_OPERANDS)) {
    vf64 x[WF_MOST_TERMS * WF_REGISTERS];
    vi32 cells[WF_REGISTERS];
    vbit masks[WF_REGISTERS];
    wf_copy_terms(terms, x, values);
    WF_EACH_REGISTER (r) cells[r] = cell[r], masks[r] = mask[r];
    deposit(t, number, x, cells, masks);
}

// One or two registers of values that have been cut already go by value, to a function so small
// that it needs no frame.
#define WF_BY_VALUE vf64 first, vf64 last, vi32 cell, vbit mask
#define WF_DEPOSITOR_AT(terms)                                                                     \
    WF_APART void wf_deposit_apart_##terms(wf_thread *t, i32 number, WF_OPERANDS) {                \
        wf_deposit_all_at(t, number, terms, values, cell, mask, &t->backlog##terms,                \
                          wf_work_off_##terms);                                                    \
    }                                                                                              \
    WF_APART void wf_deposit_anew_##terms(wf_thread *t, i32 number, WF_BY_VALUE) {                 \
        wf_deposit_apart_##terms(t, number, wf_gang(vf64, first, last), &cell, &mask);             \
    }                                                                                              \
    WF_APART void wf_deposit_again_##terms(wf_thread *t, i32 number, const wf_memo *memo,          \
                                           WF_BY_VALUE) {                                          \
        wf_backlog *b = &t->backlog##terms;                                                        \
        if (WF_RARELY(!wf_recalls(memo, b, terms, wf_gang(vf64, first, last)) ||                   \
                      !wf_all_fit(memo, wf_gang(vbit, mask)) || b->count >= WF_NOTES - WF_GANG))   \
            return wf_deposit_anew_##terms(t, number, first, last, cell, mask);                    \
        wf_note_gang(t, b, number, terms, wf_gang(vi32, cell), wf_gang(vbit, mask), memo);         \
    }                                                                                              \
    WF_INLINE void wf_deposit_all_at_##terms(wf_thread *t, i32 number, WF_OPERANDS) {              \
        const i32 memo = wf_tiles[number].memo;                                                    \
        if (wf_tiles[number].in_runs && terms <= wf_group_terms(terms)) {                          \
            if (WF_RARELY(!wf_deposit_run(t, number, terms, values, cell, mask)))                  \
                wf_deposit_copies(t, number, terms, values, cell, mask, wf_deposit_apart_##terms); \
            return;                                                                                \
        }                                                                                          \
        if (WF_TILE_FILLS <= 4)                                                                    \
            return wf_deposit_all_at(t, number, terms, values, cell, mask, &t->backlog##terms,     \
                                     wf_work_off_##terms);                                         \
        if (WF_REGISTERS > 1 || terms > 2 || memo < 0)                                             \
            return wf_deposit_apart_##terms(t, number, values, cell, mask);                        \
        wf_deposit_again_##terms(t, number, &t->memos[memo], values[0], values[terms - 1], *cell,  \
                                 *mask);                                                           \
    }
#if WF_LANES > 1
WF_TERM_COUNTS(WF_DEPOSITOR_AT)
#endif
