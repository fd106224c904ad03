// entries.c: turns the entries that a device has collected into an output's keys and cells.
#include <string.h>

#include "base/pages.h"
#include "base/sort.h"
#include "data/wide.h"
#include "fold/sparse.h"
#include "fold/state.h"

enum { ROLES = 1 << (WF_LABEL_CELL_SHIFT - WF_LABEL_ROLE_SHIFT) };
enum { AHEAD = 512 };                       // words
enum { USUAL_DIGITS = 4, MOST_DIGITS = 5 }; // that a number in a band adds to

typedef struct survey {
    size_t keys;
    uint32_t bands[ROLES][1 << WF_LABEL_ROLE_SHIFT]; // the entries in each
} survey;

static wf_role role_of(uint64_t label) { return (wf_role)((label >> WF_LABEL_ROLE_SHIFT) % ROLES); }

// A band's unit is 2^position units of plane 0. That of the lowest lies below, but its numbers end
// in zeros.
static int position_of(int band) {
    return band == WF_BAND_WHOLE ? -WF_UNIT_EXPONENT
                                 : 32 * (band - WF_BAND_LOWEST) - WF_BAND_OFFSET;
}

int wf_band_exponent(int band) { return position_of(band) + WF_UNIT_EXPONENT; }

static bool has_number(int band) { return band < WF_BAND_NAN || band == WF_BAND_WHOLE; }

static wf_status reserve(wf_sums *sums, const uint32_t *bands, wf_error *err) {
    wf_plane_set usual = 0, dense = 0;
    bool flags = false;
    for (int band = WF_BAND_LOWEST; band <= WF_BAND_WHOLE; band++) {
        if (!bands[band]) continue;
        flags |= !has_number(band);
        int plane = band == WF_BAND_LOWEST ? 0 : position_of(band) / 32;
        wf_plane_set planes = has_number(band) ? (wf_plane_bit(USUAL_DIGITS) - 1) << plane : 0;
        usual |= planes;
        if (bands[band] > (uint32_t)sums->cells / 64) dense |= planes;
    }
    WF_TRY(wf_sums_reserve(sums, usual | usual << (MOST_DIGITS - USUAL_DIGITS), flags, err));
    WF_EACH_PLANE (k, dense)
        wf_array_expect_dense(sums->planes[k], (size_t)sums->cells * sizeof(int32_t));
    sums->used |= usual;
    return WF_OK;
}

// Adds 32 bits to a digit, and returns the carry.
WF_INLINE int64_t add_to_digit(int32_t *digit, uint32_t bits, int64_t carry) {
    int64_t total = carry + bits + *digit;
    *digit = (int32_t)(uint32_t)total;
    return (total + (INT64_C(1) << 31)) >> 32;
}

WF_INLINE void add_number(wf_sums *sums, size_t cell, int band, __int128 number) {
    int position = position_of(band);
    if (position < 0) number >>= -position, position = 0;
    int plane = position / 32, shift = position % 32;
    unsigned __int128 bits = (unsigned __int128)number << shift;
    int64_t carry = 0;
#pragma GCC unroll 4
    for (int k = 0; k < USUAL_DIGITS; k++, bits >>= 32)
        carry = add_to_digit(&sums->planes[plane + k][cell], (uint32_t)bits, carry);
    carry += (int64_t)(number >> 64) >> 1 >> (63 - shift);
    if (carry) wf_sums_deposit(sums, plane + USUAL_DIGITS, (int32_t)cell, carry);
}

WF_INLINE void add_entry(wf_state *state, size_t first_cell, const uint64_t *entry) {
    uint64_t label = entry[WF_ENTRY_LABEL], low = entry[WF_ENTRY_LOW], high = entry[WF_ENTRY_HIGH];
    size_t cell = first_cell + ((uint32_t)label >> WF_LABEL_CELL_SHIFT);
    wf_role role = role_of(label);
    int band = wf_band_of(label);
    if (role == WF_ROLE_FILLS) {
        state->fills[cell] += low;
    } else if (role == WF_ROLE_BEST) {
        wf_best_offer(&state->best[cell], low, high);
    } else if (has_number(band)) {
        add_number(&state->sums[role - WF_ROLE_W], cell, band,
                   (__int128)((unsigned __int128)high << 64 | low));
    } else {
        state->sums[role - WF_ROLE_W].seen[cell] |= WF_SEEN_NAN << (band - WF_BAND_NAN);
    }
}

WF_INLINE wf_status set_entries(wf_tally *tally, int output, const uint64_t *entries, size_t count,
                                size_t stride, int keys, wf_error *err) {
    const uint64_t *end = entries + count * stride;
    survey found = {0};
    for (const uint64_t *entry = entries; entry < end; entry += stride) {
        __builtin_prefetch(entry + AHEAD);
        found.keys += entry == entries || wf_compare_words(entry - stride, entry, keys) != 0;
        found.bands[role_of(entry[keys])][wf_band_of(entry[keys])]++;
    }
    uint64_t *items;
    WF_TRY(wf_tally_make_items(tally, output, found.keys, &items, err));
    wf_state *state = &tally->states[output];
    for (wf_role role = WF_ROLE_W; role <= WF_ROLE_XX; role++)
        WF_TRY(reserve(wf_tally_sums(tally, output, role), found.bands[role], err));
    if (state->fills && count > (size_t)state->cells / 64)
        wf_array_expect_dense(state->fills, (size_t)state->cells * sizeof *state->fills);

    size_t each = (size_t)wf_output_cells(&tally->outputs[output]), item = 0;
    for (const uint64_t *entry = entries; entry < end; entry += stride) {
        __builtin_prefetch(entry + AHEAD);
        item += entry != entries && wf_compare_words(entry - stride, entry, keys) != 0;
        memcpy(items + item * (size_t)keys, entry, (size_t)keys * sizeof *items);
        add_entry(state, item * each, entry + keys);
    }
    return WF_OK;
}

wf_status wf_tally_set_entries(wf_tally *tally, int output, const uint64_t *entries, size_t count,
                               size_t stride, wf_error *err) {
    int keys = wf_key_axes(&tally->outputs[output]);
    if (!count) return WF_OK;
    return keys == 1 ? set_entries(tally, output, entries, count, stride, 1, err)
                     : set_entries(tally, output, entries, count, stride, keys, err);
}

bool wf_tally_integers(const wf_tally *tally, int output, wf_type type, uint64_t *out) {
    enum { FIRST = -WF_UNIT_EXPONENT / 32, SHIFT = -WF_UNIT_EXPONENT % 32, PLANES = 3 };
    const wf_sums *sums = tally->states[output].sums + (WF_ROLE_X - WF_ROLE_W);
    bool fits = true;
    for (int32_t cell = 0; cell < sums->cells; cell++) {
        __int128 sum = 0;
        WF_EACH_PLANE (k, sums->used >> FIRST) {
            int32_t digit = sums->planes[FIRST + k][cell];
            fits &= k < PLANES || !digit;
            if (k < PLANES) sum += digit * ((__int128)1 << 32 * k);
        }
        out[cell] = (uint64_t)(sum >>= SHIFT);
        fits &= sum == (type == WF_I64 ? (__int128)(int64_t)sum : (__int128)(uint64_t)sum);
    }
    return fits;
}
