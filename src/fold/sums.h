// sums.h: an exact sum for each of many cells.
#ifndef WF_FOLD_SUMS_H
#define WF_FOLD_SUMS_H

#include "fold/big.h"
#include "fold/tally.h"

// These planes have the units of those in totals.h, and a few more on top for carries.
enum { WF_DIGITS = 72, WF_UNIT_EXPONENT = -1074 };

typedef unsigned __int128 wf_plane_set; // bit k stands for plane k

static inline wf_plane_set wf_plane_bit(int plane) { return (wf_plane_set)1 << plane; }

// Steps to the next plane in a set, from -1. Returns WF_DIGITS after the last.
static inline int wf_next_plane(wf_plane_set set, int plane) {
    wf_plane_set above = set >> (plane + 1) << (plane + 1);
    if (!above) return WF_DIGITS;
    uint64_t low = (uint64_t)above;
    return low ? __builtin_ctzll(low) : 64 + __builtin_ctzll((uint64_t)(above >> 64));
}

// NOLINTBEGIN(bugprone-macro-parentheses): `k` is a name being declared
#define WF_EACH_PLANE(k, set) \
    for (int k = wf_next_plane(set, -1); k < WF_DIGITS; k = wf_next_plane(set, k))
// NOLINTEND(bugprone-macro-parentheses)

// In signed 32-bit digits. Every number has just one such form, and a negative one is as short as a
// positive one, so only the planes that the data reach are ever used. Starts zeroed but for
// `cells`.
typedef struct wf_sums {
    int32_t cells;
    int32_t *planes[WF_DIGITS]; // from wf_array_new
    wf_plane_set held;          // the rest are NULL
    wf_plane_set used;          // the rest hold only zeros
    wf_plane_set dense;         // these have been given huge pages
    uint8_t *seen;              // WF_SEEN_ flags per cell, or NULL while there are none
} wf_sums;

static inline bool wf_sums_are_empty(const wf_sums *sums) { return !sums->used && !sums->seen; }

void wf_sums_clear(wf_sums *);

// Whether none has met an infinity or a NaN, or uses a plane from which it could overflow a double.
enum { WF_HUGE_PLANE = 63 };
bool wf_sums_look_finite(const wf_sums *); // and frees its memory

// Adds everything, or on failure nothing.
wf_status wf_sums_add_words(wf_sums *, int32_t cell, const wf_words *, wf_error *err);

// Makes room for any 64-bit word in each of the incoming planes, and for flags if there are any.
// A reserved plane costs no memory until it is written.
wf_status wf_sums_reserve(wf_sums *, wf_plane_set incoming, bool flags, wf_error *err);

// These need such room. In the third, a plane's words lie `stride` after those of the one below.
void wf_sums_deposit(wf_sums *, int plane, int32_t cell, int64_t word);
void wf_sums_add(wf_sums *into, const wf_sums *);
void wf_sums_add_planes(wf_sums *, wf_plane_set, const int64_t *words, size_t stride);

// As wf_sums_add, but leaves `from` empty. Where it can, it moves the planes and adds nothing.
void wf_sums_move(wf_sums *into, wf_sums *from);

// Takes over a dense plane, from wf_array_new, in place of one that is not yet held.
void wf_sums_adopt_plane(wf_sums *, int plane, int32_t *digits);

// An accumulator as a GPU delivers it, for wf_tally_add_carried. It is empty if the totals have it.
typedef struct wf_carried {
    wf_sums sums;
    uint64_t *counts; // from wf_array_new, for sums.cells
} wf_carried;

// The finite part of a sum in *finite, and 0. Or else the infinity or NaN that the sum has become.
double wf_sums_get(const wf_sums *, int32_t cell, wf_big *finite);

// ---- Runs of neighbouring cells, which the vector unit takes a plane at a time

enum { WF_RUN = 256 };

static inline int wf_run_length(int32_t cells, int32_t first) {
    return cells - first < WF_RUN ? cells - first : WF_RUN;
}

typedef struct wf_adder {
    wf_sums *sums;
    int32_t first;
    int count, plane; // the next
    bool carrying;
    int64_t carries[WF_RUN];
} wf_adder;

// Adds a word for each cell of a run to some planes, from the lowest up. They need room.
void wf_adder_start(wf_adder *, wf_sums *, int32_t first, int count);
void wf_adder_add(wf_adder *, int plane, const int64_t *words);
void wf_adder_finish(wf_adder *);

// Adds each sum times a factor, exactly. Declines, with WF_EDECLINED, where that is not plain: if a
// sum is not finite, or a product might leave the planes.
wf_status wf_sums_add_scaled(wf_sums *into, const wf_sums *, const wf_big *factor, wf_error *err);

// The sums of a run as wf_sums_get gives them, but not trimmed: pairs[k][i] has limbs 2k and 2k + 1
// of cell i, and those from low[i] up to but not including high[i] remain after trimming.
enum { WF_RUN_LIMBS = 10 };
typedef struct wf_big_run {
    int size, scale;
    int32_t negative[WF_RUN], low[WF_RUN], high[WF_RUN];
    uint64_t pairs[WF_RUN_LIMBS / 2][WF_RUN];
} wf_big_run;

// Returns false if some may not be finite, or have more limbs. They must not be empty.
bool wf_sums_get_run(const wf_sums *, int32_t first, int count, wf_big_run *out);

// Rounds each sum of a run, of at most WF_RUN cells, to the nearest double.
void wf_sums_round(const wf_sums *, int32_t first, int count, double *out);

#endif
