// tally.c: adds exact states.
//
// Each addition first reserves every plane that a carry might reach, and only then changes values,
// so that it adds everything or nothing. A reserved plane costs no memory until it is written.
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/pages.h"
#include "data/wide.h"
#include "fold/sparse.h"
#include "fold/state.h"

#define SIGN_BIT (UINT64_C(1) << 63)

enum { SAMPLES = 64 };

static size_t size_of_fills(const wf_state *state) {
    return (size_t)state->cells * sizeof *state->fills;
}

wf_status wf_state_open(wf_state *state, const wf_output *output, int32_t cells, wf_error *err) {
    bool fills = wf_output_has(output, WF_ROLE_FILLS), best = wf_output_has(output, WF_ROLE_BEST);
    state->cells = cells;
    for (size_t k = 0; k < WF_COUNT_OF(state->sums); k++) state->sums[k].cells = cells;
    if (fills) state->fills = wf_array_new(size_of_fills(state));
    if (best) state->best = calloc((size_t)cells + 1, sizeof *state->best);
    return (fills && !state->fills) || (best && !state->best) ? wf_out_of_memory(err) : WF_OK;
}

void wf_state_release(wf_state *state) {
    for (size_t k = 0; k < WF_COUNT_OF(state->sums); k++) wf_sums_clear(&state->sums[k]);
    wf_array_retire(state->fills, size_of_fills(state));
    free(state->best);
    wf_array_free(state->items, state->item_bytes);
}

wf_status wf_tally_new(const wf_output *outputs, int output_count, wf_tally **out, wf_error *err) {
    wf_tally *tally = calloc(1, sizeof *tally + (size_t)output_count * sizeof *tally->states);
    if (!tally) return wf_out_of_memory(err);
    tally->outputs = outputs;
    tally->output_count = output_count;
    for (int i = 0; i < output_count; i++) {
        wf_state *state = &tally->states[i];
        int32_t cells = wf_output_cells(&outputs[i]) * wf_state_copies(&outputs[i]);
        state->events = tally->events;
        if (wf_state_open(state, &outputs[i], wf_output_is_sparse(&outputs[i]) ? 0 : cells, err)) {
            wf_tally_free(tally);
            return wf_out_of_memory(err);
        }
    }
    *out = tally;
    return WF_OK;
}

void wf_tally_drop(wf_tally *tally, int first, int count) {
    for (int i = first; i < first + count; i++) wf_state_release(&tally->states[i]);
    tally->output_count -= count;
    wf_state *place = tally->states + first;
    memmove(place, place + count, (size_t)(tally->output_count - first) * sizeof *place);
}

void wf_tally_free(wf_tally *tally) {
    if (tally) wf_tally_drop(tally, 0, tally->output_count);
    free(tally);
}

bool wf_tally_looks_finite(const wf_tally *tally) {
    for (const wf_state *state = tally->states; state < tally->states + tally->output_count;
         state++)
        for (size_t k = 0; k < WF_COUNT_OF(state->sums); k++)
            if (!wf_sums_look_finite(&state->sums[k])) return false;
    return true;
}

static bool looks_dense(const uint64_t *counts, int32_t cells) {
    int filled = 0;
    for (int i = 0; i < SAMPLES; i++) filled += counts[(size_t)(cells / SAMPLES) * (size_t)i] != 0;
    return filled > SAMPLES / 8;
}

// Runs of zeros are skipped, so that pages which hold nothing stay untouched.
WF_INLINE void add_runs(wf_state *into, const uint64_t *restrict counts) {
    for (int32_t first = 0; first < into->cells; first += WF_RUN) {
        int count = wf_run_length(into->cells, first);
        uint64_t any = 0, *restrict fills = into->fills + first;
        for (int i = 0; i < count; i++) any |= counts[first + i];
        for (int i = 0; i < (any ? count : 0); i++) fills[i] += counts[first + i];
    }
}

WF_WIDE static void add_runs_wide(wf_state *into, const uint64_t *counts) {
    add_runs(into, counts);
}

static void add_counts(wf_state *into, const uint64_t *counts) {
    if (into->cells > SAMPLES * SAMPLES && looks_dense(counts, into->cells))
        wf_array_expect_dense(into->fills, size_of_fills(into));
    wf_has_wide_vectors() ? add_runs_wide(into, counts) : add_runs(into, counts);
}

wf_status wf_state_reserve(wf_state *into, const wf_state *from, wf_error *err) {
    for (size_t i = 0; i < WF_COUNT_OF(from->sums); i++)
        WF_TRY(
            wf_sums_reserve(&into->sums[i], from->sums[i].used, from->sums[i].seen != NULL, err));
    return WF_OK;
}

void wf_state_add(wf_state *into, const wf_state *from) {
    if (from->fills) add_counts(into, from->fills);
    for (size_t i = 0; i < WF_COUNT_OF(from->sums); i++)
        wf_sums_add(&into->sums[i], &from->sums[i]);
    for (int32_t cell = 0; from->best && cell < from->cells; cell++)
        wf_best_offer(&into->best[cell], from->best[cell].rank, from->best[cell].event);
    into->nans += from->nans;
    into->rows += from->rows;
    into->row_hashes += from->row_hashes;
}

wf_status wf_tally_add(wf_tally *into, const wf_tally *from, wf_error *err) {
    bool alike = into != from && into->output_count == from->output_count;
    for (int i = 0; alike && i < from->output_count; i++)
        alike = into->outputs[i].kind == from->outputs[i].kind &&
                into->outputs[i].weighted == from->outputs[i].weighted &&
                (into->states[i].cells == from->states[i].cells ||
                 wf_output_is_sparse(&into->outputs[i]));
    if (!alike) return wf_fail(err, WF_EINTERNAL, "only two tallies of the same outputs add");

    if (wf_has_sparse_outputs(into->outputs, into->output_count))
        return wf_tally_add_sparse(into, from, err);
    for (int i = 0; i < from->output_count; i++)
        WF_TRY(wf_state_reserve(&into->states[i], &from->states[i], err));
    for (int i = 0; i < from->output_count; i++) wf_state_add(&into->states[i], &from->states[i]);
    return WF_OK;
}

// A sum without axes may have all its planes marked, and is quicker to look at than to reserve.
static wf_plane_set limbs_in_use(const wf_accumulator *sum, const uint64_t *totals) {
    wf_plane_set set = 0;
    for (int k = 0; k < WF_LIMBS; k++)
        if ((sum->cells > 1 || totals[sum->at + (size_t)k]) &&
            wf_plane_in_use(totals + sum->marks, k))
            set |= wf_plane_bit(k);
    return set;
}

// It is the tally's own counts that are added, since they are likely to be zeros.
static void move_counts(wf_state *into, wf_carried *from) {
    uint64_t *counts = from->counts;
    if (into->cells == from->sums.cells) {
        counts = into->fills;
        into->fills = from->counts;
        wf_array_expect_dense(counts, size_of_fills(into)); // one page of zeros stands for many
    }
    add_counts(into, counts);
    wf_array_free(counts, (size_t)from->sums.cells * sizeof *counts);
    from->counts = NULL;
}

static void add_raw_sums(wf_sums *into, const wf_accumulator *sum, const uint64_t *totals) {
    const int64_t *words = (const int64_t *)totals + sum->at;
    size_t cells = (size_t)sum->cells;
    wf_plane_set limbs = limbs_in_use(sum, totals);
    if (sum->is_pinned) {
        WF_EACH_PLANE (k, limbs) wf_sums_deposit(into, k, sum->cell, words[k]);
    } else {
        wf_sums_add_planes(into, limbs, words, cells);
    }
    if (!wf_plane_in_use(totals + sum->marks, WF_LIMBS)) return;
    for (size_t cell = 0; cell < (sum->is_pinned ? 1 : (size_t)into->cells); cell++) {
        int64_t flags = words[WF_LIMBS * cells + cell];
        if (flags) into->seen[(size_t)sum->cell + cell] |= flags & WF_SEEN_ALL;
    }
}

wf_status wf_tally_add_totals(wf_tally *into, const wf_layout *layout, const uint64_t *totals,
                              wf_error *err) {
    return wf_tally_add_carried(into, layout, totals, NULL, err);
}

wf_status wf_tally_add_carried(wf_tally *into, const wf_layout *layout, const uint64_t *totals,
                               wf_carried *carried, wf_error *err) {
    const wf_accumulator *end = layout->accumulators + layout->accumulator_count;
    for (const wf_accumulator *sum = layout->accumulators; sum < end; sum++) {
        if (!wf_role_is_sum(sum->role)) continue;
        wf_plane_set digits = carried ? carried[sum - layout->accumulators].sums.used : 0;
        WF_TRY(wf_sums_reserve(wf_tally_sums(into, sum->output, sum->role),
                               limbs_in_use(sum, totals) | digits,
                               wf_plane_in_use(totals + sum->marks, WF_LIMBS), err));
    }

    for (const wf_accumulator *raw = layout->accumulators; raw < end; raw++) {
        wf_state *state = &into->states[raw->output];
        const uint64_t *words = totals + raw->at;
        wf_carried *own = carried ? &carried[raw - layout->accumulators] : NULL;
        switch (raw->role) {
        case WF_ROLE_FILLS:
            own && own->counts ? move_counts(state, own) : add_counts(state, words);
            break;
        case WF_ROLE_NANS: state->nans += *words; break;
        case WF_ROLE_BEST:
            for (int32_t cell = 0; cell < state->cells; cell++, words += WF_BEST_WORDS)
                wf_best_offer(&state->best[cell], words[WF_BEST_RANK], words[WF_BEST_EVENT]);
            break;
        default: {
            wf_sums *sums = wf_tally_sums(into, raw->output, raw->role);
            if (own) wf_sums_move(sums, &own->sums);
            add_raw_sums(sums, raw, totals);
        }
        }
    }
    return WF_OK;
}

void wf_tally_add_count(wf_tally *tally, int output, wf_role role, int32_t cell, uint64_t count) {
    wf_state *state = &tally->states[output];
    if (count) *(role == WF_ROLE_NANS ? &state->nans : &state->fills[cell]) += count;
}

void wf_tally_add_rows(wf_tally *into, int output, uint64_t count, unsigned __int128 hash) {
    into->states[output].rows += count;
    into->states[output].row_hashes += hash;
}

wf_status wf_tally_add_words(wf_tally *tally, int output, wf_role role, int32_t cell,
                             const wf_words *sum, wf_error *err) {
    return wf_sums_add_words(wf_tally_sums(tally, output, role), cell, sum, err);
}

wf_status wf_tally_add_big(wf_tally *tally, int output, wf_role role, int32_t cell,
                           const wf_big *value, wf_error *err) {
    wf_big units;
    wf_big_set(&units, 1, -WF_UNIT_EXPONENT);
    wf_big_multiply(&units, &units, value);
    if (units.scale < 0 || units.scale + units.size > WF_DIGITS)
        return wf_fail(err, WF_EDATA, "a sum is outside the range of doubles");
    int64_t words[WF_DIGITS];
    for (int i = 0; i < units.size; i++)
        words[i] = units.negative ? -(int64_t)units.limbs[i] : (int64_t)units.limbs[i];
    wf_words sum = {words, (int)units.scale, units.size, 0};
    return wf_tally_add_words(tally, output, role, cell, &sum, err);
}

void wf_tally_add_best(wf_tally *tally, int output, int32_t cell, double value, uint64_t event) {
    uint64_t bits = wf_bits_of_double(value), rank = bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
    if (wf_kind_of(&tally->outputs[output])->prefers_lowest) rank = ~rank;
    wf_best_offer(&tally->states[output].best[cell], isnan(value) ? UINT64_MAX : rank, event);
}

double wf_best_value(wf_output_kind kind, uint64_t rank) {
    if (rank == UINT64_MAX) return wf_double_of_bits(WF_NAN_F64);
    if (wf_kinds[kind]->prefers_lowest) rank = ~rank;
    return wf_double_of_bits(rank & SIGN_BIT ? rank ^ SIGN_BIT : ~rank);
}
