// tally.h: the exact state of all of a kernel's outputs over some events. Tallies add in any order.
#ifndef WF_FOLD_TALLY_H
#define WF_FOLD_TALLY_H

#include "fold/rows.h"
#include "fold/totals.h"

typedef struct wf_tally wf_tally;

// The outputs must outlive the tally. Nothing here is thread-safe.
wf_status wf_tally_new(const wf_output *, int output_count, wf_tally **out, wf_error *err);
void wf_tally_free(wf_tally *);

// As wf_sums_look_finite.
bool wf_tally_looks_finite(const wf_tally *);

// Forgets the states of some outputs, which the caller takes out of their array.
void wf_tally_drop(wf_tally *, int first, int count);

// Each of these adds everything, or on failure nothing.
wf_status wf_tally_add(wf_tally *into, const wf_tally *, wf_error *err);
wf_status wf_tally_add_totals(wf_tally *into, const wf_layout *, const uint64_t *totals,
                              wf_error *err);

// The same, with what a device has already brought into the tally's own form: one for each
// accumulator, or NULL. On success those are left empty.
struct wf_carried;
wf_status wf_tally_add_carried(wf_tally *into, const wf_layout *, const uint64_t *totals,
                               struct wf_carried *carried, wf_error *err);

// One cell's sum: `count` words of the planes from `first` up, as in totals.h, and its flags.
typedef struct wf_words {
    const int64_t *words;
    int first, count;
    unsigned seen;
} wf_words;

// These add to one cell of one accumulator, which the output must have.
void wf_tally_add_count(wf_tally *, int output, wf_role, int32_t cell, uint64_t count);
void wf_tally_add_best(wf_tally *, int output, int32_t cell, double value, uint64_t event);
wf_status wf_tally_add_words(wf_tally *, int output, wf_role, int32_t cell, const wf_words *,
                             wf_error *err);

// Adds rows by their number and the sum of their hashes.
void wf_tally_add_rows(wf_tally *into, int output, uint64_t count, unsigned __int128 hash);

// Hashes the canonical values: 32 hexadecimal digits and a NUL.
void wf_tally_digest(const wf_tally *, char digest[33]);

#endif
