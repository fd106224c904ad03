// cpu_runs.h: how lanes that lie across a loop add to cells that are a step apart.
//
// Their tile has a plane for each word, in which those cells are neighbours, so a register's words
// are added as they stand. Here a word may be left full, and is relieved before the next addition.

#define wf_place_in(tile, cell) \
    ((tile)->at + (u64)((cell) % (tile)->step) * (tile)->rows + (cell) / (tile)->step)

// For any cells and any values.
WF_OUTLINE void wf_deposit_by_lane(wf_thread *t, i32 number, i32 terms, const vf64 *values,
                                   vi32 cell, u32 active) {
    const wf_tile *tile = &wf_tiles[number];
    const vi32 cells[WF_REGISTERS] = {cell};
    vf64 x[WF_MOST_TERMS * WF_REGISTERS] = {0};
    for (i32 j = 0; j < terms; j++) x[j * WF_REGISTERS] = values[j];
    if (!wf_miss_tile(t, number, terms, x, cells, active)) return;
    for (i32 j = 0; j < terms; j++) {
        wf_cutter c = wf_cutter_of(t->bases + tile->base + j);
        vu64 pair[2];
        wf_cut_pairs(&c, x[j * WF_REGISTERS], pair, pair + 1);
        WF_EACH_LANE (lane, active)
            for (i32 k = 0; k < 2; k++) {
                const u64 at = wf_place_in(tile, (u32)cell[lane]) + (2 * j + k) * tile->pitch;
                if ((i64)(t->records[at] + WF_HALF_FULL) < 0) wf_relieve(t, at, 1);
                t->records[at] += pair[k][lane];
            }
    }
}

// Gives the sums of one term's words, and returns how many change. A `narrow` value has so few
// digits that the second seldom does.
WF_INLINE i32 wf_sum_run(const wf_base *base, const u64 *words, u64 pitch, vf64 x, bit narrow,
                         vu64 *sums, vu64 *amiss) {
    wf_cutter c = wf_cutter_of(base);
    wf_cut_pairs(&c, x, sums, sums + 1);
    const bit whole = narrow && !WF_RARELY(wf_any(wf_ne(f64, c.upper + x - c.upper, x)));
    *amiss |= whole ? c.drift & c.fixed : wf_misses(&c);
    WF_EACH_TERM (k, 2) {
        if (k && whole) return 1;
        const vu64 old = *(const loose_u64 *)(words + k * pitch);
        if (WF_FAR_BINS) __builtin_prefetch(words + k * pitch + 4 * WF_LANES, 1);
        *amiss |= (old + WF_HALF_FULL) >> 63;
        sums[k] += old;
    }
    return 2;
}

// For one register. Unless they are `sure` to follow from the first, cells may have been clamped.
WF_INLINE void wf_deposit_run(wf_thread *t, i32 number, i32 terms, const vf64 *values, vi32 cell,
                              vbit mask, u32 first, bit sure, bit narrow) {
    if (!wf_any(mask)) return;
    const wf_tile *tile = &wf_tiles[number];
    vf64 x[WF_MOST_TERMS];
    WF_EACH_TERM (j, terms) x[j] = wf_or_zero(mask, values[j]);
    if (!WF_RARELY(first >= tile->step * tile->rows)) {
        u64 *const words = t->records + wf_place_in(tile, first);
        vu64 sums[WF_MOST_TERMS][2], amiss = {0};
        i32 changed[WF_MOST_TERMS];
        WF_EACH_TERM (j, terms)
            changed[j] = wf_sum_run(t->bases + tile->base + j, words + 2 * j * tile->pitch,
                                    tile->pitch, x[j], narrow && !j, sums[j], &amiss);
        vbit astray = wf_ne(u64, amiss, wf_splat(u64, 0));
        if (!sure) astray |= wf_ne(u32, (vu32)cell, first + wf_lane_numbers(u32) * tile->step);
        if (!WF_RARELY(wf_any(astray & mask))) {
            WF_EACH_TERM (j, terms)
                WF_EACH_TERM (k, 2)
                    if (k < changed[j])
                        *(loose_u64 *)(words + (2 * j + k) * tile->pitch) = sums[j][k];
            return;
        }
    }
    vf64 copies[WF_MOST_TERMS]; // so that they need to be in memory only now
    WF_EACH_TERM (j, terms) copies[j] = x[j];
    wf_deposit_by_lane(t, number, terms, copies, cell, wf_lane_bits(mask));
}
