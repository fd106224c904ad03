// tally.c: adds exact states.
//
// Each addition first reserves every plane that a carry might reach, and only then changes values,
// so that it adds everything or nothing. A reserved plane costs no memory until it is written.
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/pages.h"
#include "fold/state.h"

#define SIGN_BIT (UINT64_C(1) << 63)

enum { MANY_CELLS = 1 << 17, SAMPLES = 64 }; // to clear this many counts takes longer than a call

static wf_plane_set plane_bit(int plane) { return (wf_plane_set)1 << plane; }

static wf_sums *sums_of(wf_tally *tally, int output, wf_role role) {
    return &tally->states[output].sums[role - WF_ROLE_W];
}

// Steps to the next plane in a set, from -1. Returns WF_DIGITS after the last.
static int next_plane(wf_plane_set set, int plane) {
    wf_plane_set above = set >> (plane + 1) << (plane + 1);
    if (!above) return WF_DIGITS;
    uint64_t low = (uint64_t)above;
    return low ? __builtin_ctzll(low) : 64 + __builtin_ctzll((uint64_t)(above >> 64));
}

static size_t size_of_fills(const wf_state *state) {
    return (size_t)state->cells * sizeof *state->fills;
}

static void make_fills(wf_state *state) {
    state->mapped = state->cells >= MANY_CELLS;
    size_t size = size_of_fills(state);
    state->fills = state->mapped ? wf_pages_map(size) : calloc(size, 1);
}

static void free_fills(wf_state *state) {
    if (state->mapped) {
        wf_pages_unmap(state->fills, size_of_fills(state));
    } else {
        free(state->fills);
    }
}

wf_status wf_tally_new(const wf_output *outputs, int output_count, wf_tally **out, wf_error *err) {
    wf_tally *tally = calloc(1, sizeof *tally + (size_t)output_count * sizeof *tally->states);
    if (!tally) return wf_out_of_memory(err);
    tally->outputs = outputs;
    tally->output_count = output_count;
    for (int i = 0; i < output_count; i++) {
        wf_state *state = &tally->states[i];
        state->cells = wf_output_cells(&outputs[i]);
        bool fills = wf_output_has(&outputs[i], WF_ROLE_FILLS);
        bool best = wf_output_has(&outputs[i], WF_ROLE_BEST);
        if (fills) make_fills(state);
        if (best) state->best = calloc((size_t)state->cells, sizeof *state->best);
        if ((fills && !state->fills) || (best && !state->best)) {
            wf_tally_free(tally);
            return wf_out_of_memory(err);
        }
    }
    *out = tally;
    return WF_OK;
}

void wf_tally_free(wf_tally *tally) {
    if (!tally) return;
    for (int i = 0; i < tally->output_count; i++) {
        for (wf_role role = WF_ROLE_W; role <= WF_ROLE_XX; role++) {
            wf_sums *sums = sums_of(tally, i, role);
            for (int k = 0; k < WF_DIGITS; k++)
                if (sums->planes[k]) free(sums->planes[k]); // few are, and this is quicker
            free(sums->seen);
        }
        free_fills(&tally->states[i]);
        free(tally->states[i].best);
    }
    free(tally);
}

// Makes room for any 64-bit word in each of the incoming planes, and for flags if there are any.
static wf_status reserve(wf_sums *sums, int32_t cells, wf_plane_set incoming, bool flags,
                         wf_error *err) {
    if (flags && !sums->seen) sums->seen = calloc((size_t)cells, 1);
    if (flags && !sums->seen) return wf_out_of_memory(err);
    if (!incoming) return WF_OK;
    // A word spans two digits, and a carry ends in the first plane that held nothing before.
    wf_plane_set full = sums->used | incoming | incoming << 1, reach = full | full << 1;
    if (reach >> WF_DIGITS) return wf_fail(err, WF_EDATA, "a sum is too large to be kept exactly");
    for (int k = next_plane(reach, -1); k < WF_DIGITS; k = next_plane(reach, k)) {
        if (!sums->planes[k]) sums->planes[k] = calloc((size_t)cells, sizeof(int32_t));
        if (!sums->planes[k]) return wf_out_of_memory(err);
    }
    return WF_OK;
}

static void deposit(wf_sums *sums, int plane, int32_t cell, int64_t word) {
    for (; word; plane++) {
        int32_t *digit = &sums->planes[plane][cell];
        __int128 total = (__int128)word + *digit;
        *digit = (int32_t)(uint32_t)total;
        word = (int64_t)((total - *digit) >> 32);
        sums->used |= plane_bit(plane);
    }
}

static void offer(wf_best *best, uint64_t rank, uint64_t event) {
    if (rank > best->rank || (rank && rank == best->rank && event < best->event))
        *best = (wf_best){rank, event};
}

static bool looks_dense(const uint64_t *counts, int32_t cells) {
    int filled = 0;
    for (int i = 0; i < SAMPLES; i++) filled += counts[(size_t)(cells / SAMPLES) * (size_t)i] != 0;
    return filled > SAMPLES / 8;
}

// The first counts to arrive are copied into memory that need not be cleared, if there is any.
static bool adopt_counts(wf_state *into, const uint64_t *counts) {
    if (into->counted || !into->mapped || !looks_dense(counts, into->cells)) return false;
    uint64_t *copy = malloc(size_of_fills(into));
    if (!copy) return false;
    free_fills(into);
    into->fills = memcpy(copy, counts, size_of_fills(into));
    into->mapped = false;
    return true;
}

// Zeros are skipped, here and below, so that pages which hold nothing stay untouched.
static void add_counts(wf_state *into, const uint64_t *counts) {
    if (!adopt_counts(into, counts))
        for (int32_t cell = 0; cell < into->cells; cell++)
            if (counts[cell]) into->fills[cell] += counts[cell];
    into->counted = true;
}

static void add_sums(wf_sums *into, const wf_sums *from, int32_t cells) {
    for (int k = next_plane(from->used, -1); k < WF_DIGITS; k = next_plane(from->used, k))
        for (int32_t cell = 0; cell < cells; cell++) deposit(into, k, cell, from->planes[k][cell]);
    for (int32_t cell = 0; from->seen && cell < cells; cell++)
        if (from->seen[cell]) into->seen[cell] |= from->seen[cell];
}

static void add_state(wf_state *into, const wf_state *from) {
    if (from->fills) add_counts(into, from->fills);
    for (size_t i = 0; i < WF_COUNT_OF(from->sums); i++)
        add_sums(&into->sums[i], &from->sums[i], from->cells);
    for (int32_t cell = 0; from->best && cell < from->cells; cell++)
        offer(&into->best[cell], from->best[cell].rank, from->best[cell].event);
    into->nans += from->nans;
    into->rows += from->rows;
    into->row_hashes += from->row_hashes;
}

wf_status wf_tally_add(wf_tally *into, const wf_tally *from, wf_error *err) {
    bool alike = into != from && into->output_count == from->output_count;
    for (int i = 0; alike && i < from->output_count; i++)
        alike = into->outputs[i].kind == from->outputs[i].kind &&
                into->outputs[i].weighted == from->outputs[i].weighted &&
                into->states[i].cells == from->states[i].cells;
    if (!alike) return wf_fail(err, WF_EINTERNAL, "only two tallies of the same outputs add");

    for (int i = 0; i < from->output_count; i++)
        for (wf_role role = WF_ROLE_W; role <= WF_ROLE_XX; role++) {
            const wf_sums *sums = &from->states[i].sums[role - WF_ROLE_W];
            int32_t cells = from->states[i].cells;
            WF_TRY(reserve(sums_of(into, i, role), cells, sums->used, sums->seen != NULL, err));
        }
    for (int i = 0; i < from->output_count; i++) add_state(&into->states[i], &from->states[i]);
    return WF_OK;
}

// A sum without axes may have all its planes marked, and is quicker to look at than to reserve.
static wf_plane_set limbs_in_use(const wf_accumulator *sum, const uint64_t *totals) {
    wf_plane_set set = 0;
    for (int k = 0; k < WF_LIMBS; k++)
        if ((sum->cells > 1 || totals[sum->at + (size_t)k]) &&
            wf_plane_in_use(totals + sum->marks, k))
            set |= plane_bit(k);
    return set;
}

static void add_raw_sums(wf_sums *into, const wf_accumulator *sum, const uint64_t *totals) {
    for (int k = 0; k < WF_PLANES; k++) {
        if (!wf_plane_in_use(totals + sum->marks, k)) continue;
        const uint64_t *plane = totals + sum->at + (size_t)k * (size_t)sum->cells;
        for (int32_t cell = 0; cell < sum->cells; cell++) {
            if (!plane[cell]) continue;
            if (k < WF_LIMBS)
                deposit(into, k, cell, (int64_t)plane[cell]);
            else
                into->seen[cell] |= plane[cell] & WF_SEEN_ALL;
        }
    }
}

wf_status wf_tally_add_totals(wf_tally *into, const wf_layout *layout, const uint64_t *totals,
                              wf_error *err) {
    const wf_accumulator *end = layout->accumulators + layout->accumulator_count;
    for (const wf_accumulator *sum = layout->accumulators; sum < end; sum++)
        if (wf_role_is_sum(sum->role))
            WF_TRY(reserve(sums_of(into, sum->output, sum->role), sum->cells,
                           limbs_in_use(sum, totals),
                           wf_plane_in_use(totals + sum->marks, WF_LIMBS), err));

    for (const wf_accumulator *raw = layout->accumulators; raw < end; raw++) {
        wf_state *state = &into->states[raw->output];
        const uint64_t *words = totals + raw->at;
        switch (raw->role) {
        case WF_ROLE_FILLS: add_counts(state, words); break;
        case WF_ROLE_NANS: state->nans += *words; break;
        case WF_ROLE_BEST:
            for (int32_t cell = 0; cell < raw->cells; cell++, words += WF_BEST_WORDS)
                offer(&state->best[cell], words[WF_BEST_RANK], words[WF_BEST_EVENT]);
            break;
        default: add_raw_sums(sums_of(into, raw->output, raw->role), raw, totals);
        }
    }
    return WF_OK;
}

void wf_tally_add_count(wf_tally *tally, int output, wf_role role, int32_t cell, uint64_t count) {
    wf_state *state = &tally->states[output];
    if (count) *(role == WF_ROLE_NANS ? &state->nans : &state->fills[cell]) += count;
    state->counted = true;
}

void wf_tally_add_rows(wf_tally *into, int output, uint64_t count, unsigned __int128 hash) {
    into->states[output].rows += count;
    into->states[output].row_hashes += hash;
}

wf_status wf_tally_add_words(wf_tally *tally, int output, wf_role role, int32_t cell,
                             const wf_words *sum, wf_error *err) {
    if (sum->first < 0 || sum->count < 0 || sum->first + sum->count > WF_DIGITS)
        return wf_fail(err, WF_EDATA, "a sum is outside the range of doubles");
    wf_sums *sums = sums_of(tally, output, role);
    wf_plane_set incoming = (plane_bit(sum->count) - 1) << sum->first;
    WF_TRY(reserve(sums, tally->states[output].cells, incoming, sum->seen != 0, err));
    for (int i = 0; i < sum->count; i++) deposit(sums, sum->first + i, cell, sum->words[i]);
    if (sum->seen) sums->seen[cell] |= sum->seen;
    return WF_OK;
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
    offer(&tally->states[output].best[cell], isnan(value) ? UINT64_MAX : rank, event);
}

double wf_best_value(wf_output_kind kind, uint64_t rank) {
    if (rank == UINT64_MAX) return wf_double_of_bits(WF_NAN_F64);
    if (wf_kinds[kind]->prefers_lowest) rank = ~rank;
    return wf_double_of_bits(rank & SIGN_BIT ? rank ^ SIGN_BIT : ~rank);
}

double wf_state_sum(const wf_state *state, wf_role role, int32_t cell, wf_big *finite) {
    const wf_sums *sums = &state->sums[role - WF_ROLE_W];
    finite->size = 0;
    finite->scale = 0;
    finite->negative = false;
    switch (sums->seen ? sums->seen[cell] : 0) {
    case 0: break;
    case WF_SEEN_PLUS_INFINITY: return INFINITY;
    case WF_SEEN_MINUS_INFINITY: return -INFINITY;
    default: return wf_double_of_bits(WF_NAN_F64);
    }

    int low = -1, high = -1;
    for (int k = next_plane(sums->used, -1); k < WF_DIGITS; k = next_plane(sums->used, k)) {
        if (!sums->planes[k][cell]) continue;
        if (low < 0) low = k;
        high = k;
    }
    if (low < 0) return 0;

    // The highest digit outweighs all below it, and so has the sign.
    finite->negative = sums->planes[high][cell] < 0;
    finite->scale = low + (WF_UNIT_EXPONENT >> 5);
    int64_t factor = (finite->negative ? -1 : 1) * (INT64_C(1) << (WF_UNIT_EXPONENT & 31));
    int64_t carry = 0;
    for (int k = low; k <= high + 1; k++) {
        if (sums->used & plane_bit(k)) carry += factor * sums->planes[k][cell];
        finite->limbs[finite->size++] = (uint32_t)carry;
        carry >>= 32;
    }
    wf_big_trim(finite);
    return 0;
}
