// totals.h: the raw form in which generated code accumulates: one array of 64-bit words.
//
// All zeros is the empty state. An exact sum is WF_LIMBS planes of one signed word per cell, where
// a unit of plane k is worth 2^(32 k - 1074), and then one plane of non-finite flags. An addition
// that wraps a word carries into the plane two above. Real data touch few planes, and the marks
// say which, so the others are never read, copied or cleared. On a CPU a sum with axes has no
// planes here, but tiles: see tiles.h.
#ifndef WF_FOLD_TOTALS_H
#define WF_FOLD_TOTALS_H

#include "fold/output.h"

enum { WF_LIMBS = 68, WF_PLANES = WF_LIMBS + 1 };
enum { WF_HASH_PIECES = 8 }; // piece k of a sum of 128-bit hashes is worth 2^(16 k)
enum { WF_SEEN_NAN = 1, WF_SEEN_PLUS_INFINITY = 2, WF_SEEN_MINUS_INFINITY = 4, WF_SEEN_ALL = 7 };

// The best value of a cell is three words: its rank (0 while the cell is empty), its event, and a
// lock that only GPUs use. The higher rank wins, and then the lower event. NaN ranks UINT64_MAX.
// Otherwise, for max, the rank is a double's bits with the sign flipped if it was positive, or with
// all bits flipped if it was negative; for min it is the complement of that.
enum { WF_BEST_RANK, WF_BEST_EVENT, WF_BEST_LOCK, WF_BEST_WORDS };

// Word 0 is 0, or the complement of an event such that none before it faulted, and it or one of
// the next few did.
enum { WF_FAULT_WORD, WF_FAULT_LOCK }; // the lock is for GPUs without 64-bit atomics

typedef struct wf_accumulator {
    int output;
    wf_role role;
    int32_t cells;
    size_t at; // its first word
    size_t
        marks; // sums only: WF_PLANES words; where word k is not 0, planes k and k + 1 are in use
    // If it is pinned, it has one cell, which stands for this one of the output's.
    bool is_pinned;
    int32_t cell;
} wf_accumulator;

enum { WF_MOST_PINNED = 32 };

static inline bool wf_plane_in_use(const uint64_t *marks, int plane) {
    return marks[plane] || (plane > 0 && marks[plane - 1]);
}

enum { WF_MOST_TILE_TERMS = 9 }; // of a weighted mean

// Its records lie cell by cell, and then replica by replica. But a tile with a `step` has a plane
// for each word of a record, in which cells that are a step apart are neighbours.
typedef struct wf_tile {
    int output, terms;
    int accumulators[WF_MOST_TILE_TERMS];
    int32_t cells;
    int words, replicas; // of a record
    int base;            // the first of one for each term; other tiles may share them
    int memo;            // where generated code remembers the values that it last cut, or -1
    size_t at, pitch;    // its first word, and the words of a plane
    bool counts;         // the word behind a record's pairs counts the output's fills
    int32_t step;        // from each lane's cell to the next one's, most likely; or 0
} wf_tile;

static inline int32_t wf_tile_rows(const wf_tile *tile) {
    return (tile->cells - 1) / tile->step + 1;
}

// A record lies in as few cache lines as it can.
static inline int wf_record_words(int terms) {
    return terms <= 2 ? 2 * terms : (terms + 1) / 2 * 4;
}

// A GPU carries sums with so many cells into digits itself, and keeps counts with so many behind
// the head: see device/gpu_digits.h. Its tiles are the far ones of emit/prelude/gpu_far.h. Their
// records lie behind the planes, with units that are WF_FAR_GAP binades apart, and their bases in
// the head.
enum { WF_CARRIED_CELLS = 1 << 12, WF_CARRIED_COUNTS = 1 << 16, WF_FAR_GAP = 52 };

typedef struct wf_layout {
    const wf_accumulator *accumulators; // by output, then by role; and then the pinned ones
    int accumulator_count, pinned_count;
    // For each rows output, where a GPU counts rows or spooled words. The pieces of a hash follow.
    const size_t *row_counters;
    size_t head_words; // everything but the sums' planes, and a GPU's largest counts, comes first
    size_t words;
    const wf_tile *tiles; // by output
    int tile_count, base_count;
    size_t tile_words;
} wf_layout;

// If it is to be `tiled`, the caller adds the tiles.
wf_status wf_layout_make(wf_arena *, const wf_output *, int count, bool tiled, wf_layout *out,
                         wf_error *err);

// Finds or adds the accumulator that is pinned to one cell of a sum. There is room for
// WF_MOST_PINNED. The planes of all sums may move.
const wf_accumulator *wf_layout_pin(wf_layout *, const wf_accumulator *sum, int32_t cell);

// Sets the words, base and place of each of a GPU's tiles. The planes of all sums may move.
void wf_layout_place_far_tiles(wf_layout *);

// NULL if the output has no accumulator in that role.
const wf_accumulator *wf_layout_find(const wf_layout *, int output, wf_role);

// Steps through the runs of planes that the marks in `head` show to be in use. Start with a zeroed
// span; returns false after the last.
typedef struct wf_span {
    size_t at, words;
    int accumulator, plane; // where the search goes on
} wf_span;

bool wf_layout_next_span(const wf_layout *, const uint64_t *head, wf_span *);

// Zeroes all that is in use.
void wf_totals_clear(const wf_layout *, uint64_t *totals);

// As wf_sums_look_finite.
bool wf_totals_look_finite(const wf_layout *, const uint64_t *totals);

#endif
