// state.h: the inside of a tally, for the files of this folder alone.
#ifndef WF_FOLD_STATE_H
#define WF_FOLD_STATE_H

#include <math.h>

#include "fold/sums.h"
#include "fold/values.h"

typedef struct wf_best {
    uint64_t rank, event; // as in totals.h
} wf_best;

// One output's accumulators. Those that it does not have stay empty.
typedef struct wf_state {
    int32_t cells;
    uint64_t *items; // see sparse.h
    size_t item_count, item_bytes;
    uint64_t *fills;
    uint64_t nans;
    wf_sums sums[WF_ROLE_XX - WF_ROLE_W + 1];
    wf_best *best;
    const uint64_t *events; // the tally's
    uint64_t rows;
    unsigned __int128 row_hashes; // their sum
} wf_state;

struct wf_tally {
    const wf_output *outputs;
    int output_count;
    uint64_t events[WF_INTEGRAL_REPLICAS]; // of each replica; only a result counts them
    wf_state states[];
};

// The cells that a state has for each that its output shows.
static inline int32_t wf_state_copies(const wf_output *output) {
    return output->replicated ? WF_INTEGRAL_REPLICAS : 1;
}

// Gives a zeroed state its empty accumulators. Release it even after a failure.
wf_status wf_state_open(wf_state *, const wf_output *, int32_t cells, wf_error *err);
void wf_state_release(wf_state *);

// For states with the same cells. The first makes the room that the second needs.
wf_status wf_state_reserve(wf_state *into, const wf_state *, wf_error *err);
void wf_state_add(wf_state *into, const wf_state *);

// Copies `count` groups of `each` cells to the groups that `places` names, in an empty state.
wf_status wf_state_spread(wf_state *into, const wf_state *, size_t count, size_t each,
                          const int32_t *places, wf_error *err);

wf_status wf_tally_add_sparse(wf_tally *into, const wf_tally *, wf_error *err);

static inline void wf_best_offer(wf_best *best, uint64_t rank, uint64_t event) {
    if (rank > best->rank || (rank && rank == best->rank && event < best->event))
        *best = (wf_best){rank, event};
}

static inline wf_sums *wf_tally_sums(wf_tally *tally, int output, wf_role role) {
    return &tally->states[output].sums[role - WF_ROLE_W];
}

static inline double wf_state_sum(const wf_state *state, wf_role role, int32_t cell,
                                  wf_big *finite) {
    return wf_sums_get(&state->sums[role - WF_ROLE_W], cell, finite);
}

// As wf_sums_get, for any role. With no weights, both sums of weights are the number of fills.
typedef struct wf_moment {
    wf_big exact;
    double special;
} wf_moment;

void wf_state_moment(const wf_output *, const wf_state *, wf_role, int32_t cell, wf_moment *out);

// Whether a finite sum of that many products is so small that they were subnormal on average, and
// so may have lost the digits that count.
bool wf_moment_underflows(const wf_moment *, uint64_t products);

static inline double wf_moment_round(const wf_moment *sum) {
    return isfinite(sum->special) ? wf_big_round(&sum->exact) : sum->special;
}

// Adds a number, which must be a whole number of units and within range, or else is WF_EDATA.
wf_status wf_tally_add_big(wf_tally *, int output, wf_role, int32_t cell, const wf_big *,
                           wf_error *err);

// Notes that the events from `begin` up to `end` are in the tally. Adding tallies leaves that
// alone.
void wf_tally_count_events(wf_tally *, uint64_t begin, uint64_t end);

// Adds a multiple of an integral's cell to one that is weighted.
wf_status wf_tally_add_estimate(wf_tally *, int output, int32_t cell, const wf_cell *,
                                double factor, wf_error *err);

// The value that a rank other than 0 stands for.
double wf_best_value(wf_output_kind, uint64_t rank);

#endif
