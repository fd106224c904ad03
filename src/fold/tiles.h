// tiles.h: where a CPU's generated code adds up the sums that have axes.
//
// A tile has a record for each cell, with a pair of words for each term that a fill adds, so a fill
// touches one cache line. Each term has a base, which sets the units of its pairs. Values that do
// not fit them are misses: those go to sums of the full range, and the bases follow the data.
#ifndef WF_FOLD_TILES_H
#define WF_FOLD_TILES_H

#include "fold/tally.h"

enum { WF_NEAR_WORDS = 64 << 10 }; // more than these may not stay in a core's own cache

// With the biases `upper` and `lower`, two additions cut a value into a pair, as they do in a
// window: see emit/prelude/common.h. It fits if nothing is left over, and the first addition
// changes no bit of `upper` that is `fixed`. While both biases are 0, only zeros fit.
typedef struct wf_base {
    double upper, lower;
    uint64_t fixed;
} wf_base;

// Neither word of such a pair is larger than 2^51. One in a record that has left [-2^62, 2^62) is
// full, and must be relieved before it can wrap round. Where tiles are `near`, all words are kept
// with 2^62 added, so that their signs show it. Larger ones start as zeros, which take no memory.
static inline bool wf_tiles_are_near(const wf_layout *layout) {
    return layout->tile_words <= WF_NEAR_WORDS;
}

typedef struct wf_tiles wf_tiles;

// The layout and its totals must outlive them.
wf_status wf_tiles_new(const wf_layout *, uint64_t *totals, wf_tiles **out, wf_error *err);
void wf_tiles_free(wf_tiles *);

int64_t *wf_tiles_records(const wf_tiles *); // aligned to a cache line
const wf_base *wf_tiles_bases(const wf_tiles *);

// A gang's fills of one tile: term j of lane i is values[j * lanes + i].
typedef struct wf_gang_fills {
    int tile, lanes;
    const double *values;
    const int32_t *cells;
    uint64_t active;        // a bit for each lane
    const uint64_t *missed; // likewise, for each term
    bool settled;           // no pair is on its way to a record
} wf_gang_fills;

// Either takes the values that missed, or moves the tile's bases, or waits to do that until all is
// settled. If it takes none, the caller settles all pairs that were cut, and cuts these again.
wf_status wf_tiles_miss(wf_tiles *, const wf_gang_fills *, bool *taken, wf_error *err);

// Empties one word of the records.
wf_status wf_tiles_relieve(wf_tiles *, size_t word, wf_error *err);

// As wf_sums_look_finite.
bool wf_tiles_look_finite(const wf_tiles *);

// Makes all the room in a tally that the next takes to move everything there.
wf_status wf_tiles_reserve(wf_tiles *, wf_tally *into, wf_error *err);
void wf_tiles_drain(wf_tiles *, wf_tally *into);

#endif
