// tiles.c: all that is rare about a CPU's tiles: misses, moving their bases, and emptying them.
#include "fold/tiles.h"

#include <stdlib.h>

#include "base/bits.h"
#include "base/pages.h"
#include "data/wide.h"
#include "fold/state.h"

enum { MOST_LANES = 64, LINE = 64, NOT_FINITE = 0x7ff, LOWEST_BASE = 53, HIGHEST_BASE = 2045 };
enum { GAP = 52 };   // binades from the unit of a pair's first word down to its second's
enum { REACH = 52 }; // and from a base down to the least value whose every digit is sure to fit
enum { SAMPLES = 32, HEADROOM = 10, BLIND_HEADROOM = 24, FEW_SAMPLES = 4 };
enum { CELLS_PER_MISS = 8, LEAST_PATIENCE = 16, MOST_DOUBLINGS = 12 };

// What is known of the values that one base has to cut.
typedef struct follower {
    int exponent;             // of its upper bias, or 0 while it has none
    int16_t samples[SAMPLES]; // the latest exponents, in gangs that missed
    uint64_t sampled;
    // These serve all of a tile's terms, and are kept with the first.
    uint64_t misses, cells;
    int doublings;
} follower;

// In front of a spill with few cells: planes of words as in totals.h, which take a value in two
// additions.
typedef struct stash {
    int64_t *words;
    bool marks[WF_LIMBS];
} stash;
enum { MOST_STASHED_CELLS = 1 << 14 };

struct wf_tiles {
    const wf_layout *layout;
    uint64_t *totals;
    void *memory;
    int64_t *records, zero; // the second is what an empty word holds
    wf_base *bases;
    follower *followers;
    wf_sums **spills; // for each accumulator, once something has not fitted
    stash *stashes;   // likewise
};

static size_t memory_size(const wf_layout *layout) {
    return layout->tile_words * sizeof(int64_t) + LINE;
}

wf_status wf_tiles_new(const wf_layout *layout, uint64_t *totals, wf_tiles **out, wf_error *err) {
    wf_tiles *t = malloc(sizeof *t);
    if (!t) return wf_out_of_memory(err);
    *t = (wf_tiles){layout,
                    totals,
                    wf_array_new(memory_size(layout)),
                    .bases = calloc((size_t)layout->base_count + 1, sizeof *t->bases),
                    .followers = calloc((size_t)layout->base_count + 1, sizeof *t->followers),
                    .spills = calloc((size_t)layout->accumulator_count + 1, sizeof(wf_sums *)),
                    .stashes = calloc((size_t)layout->accumulator_count + 1, sizeof(stash))};
    if (!t->memory || !t->bases || !t->followers || !t->spills || !t->stashes) {
        wf_tiles_free(t);
        return wf_out_of_memory(err);
    }
    wf_array_expect_dense(t->memory, memory_size(layout));
    t->records = (int64_t *)((char *)t->memory + -(uintptr_t)t->memory % LINE);
    for (const wf_tile *tile = layout->tiles; tile < layout->tiles + layout->tile_count; tile++)
        t->followers[tile->base].cells += (uint64_t)tile->cells;
    for (int i = 0; i < layout->base_count; i++) t->bases[i].fixed = UINT64_MAX;
    t->zero = wf_tiles_are_near(layout) ? INT64_C(1) << 62 : 0;
    for (size_t i = 0; t->zero && i < layout->tile_words; i++) t->records[i] = t->zero;
    *out = t;
    return WF_OK;
}

static size_t stash_size(const wf_sums *spill) {
    return (size_t)spill->cells * WF_LIMBS * sizeof(int64_t);
}

void wf_tiles_free(wf_tiles *t) {
    if (!t) return;
    for (int i = 0; t->spills && i < t->layout->accumulator_count; i++) {
        if (!t->spills[i]) continue;
        wf_array_free(t->stashes[i].words, stash_size(t->spills[i]));
        wf_sums_clear(t->spills[i]);
        free(t->spills[i]);
    }
    wf_array_free(t->memory, memory_size(t->layout));
    free(t->bases);
    free(t->followers);
    free(t->spills);
    free(t->stashes);
    free(t);
}

int64_t *wf_tiles_records(const wf_tiles *t) { return t->records; }
const wf_base *wf_tiles_bases(const wf_tiles *t) { return t->bases; }

// ---- Emptying

// A unit of a pair's first or second word is 2^position units of plane 0.
static int position_of(int exponent, int word) { return exponent - 1 - word * GAP; }

static wf_plane_set planes_of_pair(int exponent) {
    if (!exponent) return 0;
    return wf_plane_bit(position_of(exponent, 0) / 32 + 2) -
           wf_plane_bit(position_of(exponent, 1) / 32);
}

// What a word adds to the plane that its position lies in, and to the next.
WF_INLINE int64_t low_part(int64_t word, int shift) { return (uint32_t)((uint64_t)word << shift); }

WF_INLINE int64_t high_part(int64_t word, int shift) { // AVX2 has no arithmetic shift
    uint64_t sign = UINT64_C(1) << 63;
    return (int64_t)((((uint64_t)word ^ sign) >> (32 - shift)) - (sign >> (32 - shift)));
}

// Adds one pair of each record in a run. The planes of its two words overlap or adjoin.
WF_INLINE void add_pairs(wf_adder *a, const int64_t *restrict pairs, size_t stride, int exponent) {
    int first = position_of(exponent, 0), second = position_of(exponent, 1), count = a->count;
    int64_t firsts[WF_RUN], seconds[WF_RUN], words[4][WF_RUN];
    for (int i = 0; i < count; i++) {
        firsts[i] = pairs[(size_t)i * stride];
        seconds[i] = pairs[(size_t)i * stride + 1];
    }
    int apart = first / 32 - second / 32;
    int64_t overlap = apart == 1 ? -1 : 0;
    for (int i = 0; i < count; i++) {
        words[0][i] = low_part(seconds[i], second % 32);
        words[2][i] = low_part(firsts[i], first % 32);
        words[1][i] = high_part(seconds[i], second % 32) + (words[2][i] & overlap);
        words[3][i] = high_part(firsts[i], first % 32);
    }
    wf_adder_add(a, second / 32, words[0]);
    wf_adder_add(a, second / 32 + 1, words[1]);
    if (!overlap) wf_adder_add(a, first / 32, words[2]);
    wf_adder_add(a, first / 32 + 1, words[3]);
}

WF_INLINE int64_t without(int64_t word, int64_t zero) {
    return (int64_t)((uint64_t)word - (uint64_t)zero);
}

// Moves a run of cells from a tile's planes to records.
static int64_t *gather_records(const wf_tiles *t, const wf_tile *tile, int32_t first, int count,
                               int64_t *records) {
    size_t rows = (size_t)wf_tile_rows(tile);
    int32_t row = first / tile->step, column = first % tile->step;
    for (int64_t *to = records; count--; to += tile->words) {
        int64_t *word = t->records + tile->at + (size_t)column * rows + row;
        for (int k = 0; k < tile->words; k++, word += tile->pitch)
            if ((to[k] = *word) != t->zero) *word = t->zero;
        if (++column == tile->step) column = 0, row++;
    }
    return records;
}

WF_INLINE void empty_run(const wf_tiles *t, const wf_tile *tile, wf_sums *const *into,
                         uint64_t *fills, int32_t first) {
    int count = wf_run_length((*into)->cells, first);
    size_t stride = (size_t)tile->replicas * (size_t)tile->words, words = stride * (size_t)count;
    int64_t gathered[WF_RUN * 2 * WF_MOST_TILE_TERMS], any = 0, zero = t->zero;
    int64_t *records = tile->step ? gather_records(t, tile, first, count, gathered)
                                  : t->records + tile->at + (size_t)first * stride;
    for (size_t i = 0; i < words; i++) any |= records[i] ^ zero;
    if (!any) return;
    for (size_t i = 0; zero && i < words; i++) records[i] = without(records[i], zero);
    for (int j = 0; j < tile->terms; j++) {
        int exponent = t->followers[tile->base + j].exponent;
        for (int copy = 0; exponent && copy < tile->replicas; copy++) {
            wf_adder a;
            wf_adder_start(&a, into[j], first, count);
            const int64_t *pairs = records + (copy * tile->words + 2 * j);
            // A constant stride makes its loads those of whole registers.
            stride == 2   ? add_pairs(&a, pairs, 2, exponent)
            : stride == 4 ? add_pairs(&a, pairs, 4, exponent)
                          : add_pairs(&a, pairs, stride, exponent);
            wf_adder_finish(&a);
        }
    }
    for (int copy = 0; fills && copy < tile->replicas; copy++) {
        const int64_t *counts = records + (copy * tile->words + 2 * tile->terms);
        for (int i = 0; i < count; i++) fills[first + i] += (uint64_t)counts[(size_t)i * stride];
    }
    for (size_t i = 0; i < words; i++) records[i] = zero;
}

WF_WIDE static void empty_run_wide(const wf_tiles *t, const wf_tile *tile, wf_sums *const *into,
                                   uint64_t *fills, int32_t first) {
    empty_run(t, tile, into, fills, first);
}

WF_WIDEST static void empty_run_widest(const wf_tiles *t, const wf_tile *tile, wf_sums *const *into,
                                       uint64_t *fills, int32_t first) {
    empty_run(t, tile, into, fills, first);
}

// Each term's sums must have room for it. Any cells of the tile beyond theirs are empty.
static void empty_tile(const wf_tiles *t, const wf_tile *tile, wf_sums *const *into,
                       uint64_t *fills) {
    for (int32_t first = 0; tile->terms > 0 && first < (*into)->cells; first += WF_RUN)
        wf_has_widest_vectors() ? empty_run_widest(t, tile, into, fills, first)
        : wf_has_wide_vectors() ? empty_run_wide(t, tile, into, fills, first)
                                : empty_run(t, tile, into, fills, first);
}

// The planes that all of an accumulator's tiles add to, from the one given on.
static wf_plane_set incoming(const wf_tiles *t, const wf_tile *tile, int accumulator) {
    const wf_tile *end = t->layout->tiles + t->layout->tile_count;
    wf_plane_set planes = 0;
    for (int output = tile->output; tile < end && tile->output == output; tile++)
        for (int j = 0; j < tile->terms; j++)
            if (tile->accumulators[j] == accumulator)
                planes |= planes_of_pair(t->followers[tile->base + j].exponent);
    return planes;
}

static wf_sums *sums_for(const wf_tiles *t, wf_tally *tally, int accumulator) {
    const wf_accumulator *sum = &t->layout->accumulators[accumulator];
    return wf_tally_sums(tally, sum->output, sum->role);
}

static wf_status empty_stash(stash *s, wf_sums *spill, wf_error *err) {
    wf_plane_set planes = 0;
    for (int k = 0; k < WF_LIMBS; k++) planes |= (wf_plane_set)(s->marks[k] ? 3 : 0) << k;
    WF_TRY(wf_sums_reserve(spill, planes, false, err));
    size_t cells = (size_t)spill->cells;
    wf_sums_add_planes(spill, planes, s->words, cells);
    WF_EACH_PLANE (k, planes) memset(s->words + (size_t)k * cells, 0, cells * sizeof *s->words);
    memset(s->marks, 0, sizeof s->marks);
    return WF_OK;
}

bool wf_tiles_look_finite(const wf_tiles *t) {
    for (int i = 0; i < t->layout->base_count; i++)
        if (t->followers[i].exponent >= 32 * WF_HUGE_PLANE) return false;
    for (int i = 0; i < t->layout->accumulator_count; i++) {
        if (!t->spills[i]) continue;
        if (!wf_sums_look_finite(t->spills[i]) ||
            memchr(t->stashes[i].marks + WF_HUGE_PLANE, true, WF_LIMBS - WF_HUGE_PLANE))
            return false;
    }
    return true;
}

wf_status wf_tiles_reserve(wf_tiles *t, wf_tally *into, wf_error *err) {
    for (int i = 0; i < t->layout->accumulator_count; i++)
        if (t->stashes[i].words) WF_TRY(empty_stash(&t->stashes[i], t->spills[i], err));
    const wf_tile *tiles = t->layout->tiles;
    for (const wf_tile *tile = tiles; tile < tiles + t->layout->tile_count; tile++)
        for (const int *sum = tile->accumulators; sum < tile->accumulators + tile->terms; sum++) {
            const wf_sums *spill = t->spills[*sum];
            wf_plane_set planes = incoming(t, tile, *sum) | (spill ? spill->used : 0);
            WF_TRY(wf_sums_reserve(sums_for(t, into, *sum), planes, spill && spill->seen, err));
        }
    return WF_OK;
}

void wf_tiles_drain(wf_tiles *t, wf_tally *into) {
    const wf_tile *tiles = t->layout->tiles;
    for (const wf_tile *tile = tiles; tile < tiles + t->layout->tile_count; tile++) {
        wf_sums *sums[WF_MOST_TILE_TERMS];
        for (int j = 0; j < tile->terms; j++) sums[j] = sums_for(t, into, tile->accumulators[j]);
        empty_tile(t, tile, sums, tile->counts ? into->states[tile->output].fills : NULL);
    }
    for (int i = 0; i < t->layout->accumulator_count; i++) {
        if (!t->spills[i]) continue;
        wf_sums_add(sums_for(t, into, i), t->spills[i]);
        wf_sums_clear(t->spills[i]);
    }
}

// ---- Spilling

static wf_status find_spill(wf_tiles *t, int accumulator, wf_sums **out, wf_error *err) {
    if ((*out = t->spills[accumulator])) return WF_OK;
    *out = t->spills[accumulator] = calloc(1, sizeof(wf_sums));
    if (!*out) return wf_out_of_memory(err);
    (*out)->cells = t->layout->accumulators[accumulator].cells;
    return WF_OK;
}

static wf_status spill_word(wf_tiles *t, int accumulator, int32_t cell, int64_t word, int position,
                            wf_error *err) {
    wf_sums *sums;
    WF_TRY(find_spill(t, accumulator, &sums, err));
    int64_t parts[] = {low_part(word, position % 32), high_part(word, position % 32)};
    return wf_sums_add_words(sums, cell, &(wf_words){parts, position / 32, 2, 0}, err);
}

static int exponent_of(double x) { return (int)(wf_bits_of_double(x) >> 52) & NOT_FINITE; }

// What finite values add to a plane and to the next.
typedef struct pieces {
    int64_t planes[MOST_LANES], lows[MOST_LANES], highs[MOST_LANES]; // a plane is -1 for the rest
} pieces;

WF_INLINE void cut_values(const double *restrict values, int first, int end, pieces *restrict out) {
    for (int i = first; i < end; i++) {
        uint64_t bits = wf_bits_of_double(values[i]), sign = 0 - (bits >> 63);
        uint64_t field = bits << 1 >> 53, normal = (field + NOT_FINITE) >> 11;
        uint64_t digits = ((bits << 12 >> 12 | normal << 52) ^ sign) - sign;
        uint64_t position = field - normal, shift = position % 32;
        out->planes[i] = (int64_t)(position / 32 | (0 - ((field + 1) >> 11)));
        out->lows[i] = (int64_t)(digits << shift & UINT32_MAX);
        uint64_t negative = 0 - (digits >> 63); // which -0 is not
        out->highs[i] = (int64_t)((digits ^ negative) >> (32 - shift) ^ negative);
    }
}

WF_WIDE static void cut_values_wide(const double *values, int count, pieces *out) {
    cut_values(values, 0, count, out);
}

// Returns the lanes that are left: from the first that is not finite, or would make a word wrap.
WF_INLINE uint64_t stash_values(stash *s, int64_t count, const int32_t *cells, const pieces *p,
                                uint64_t lanes) {
    for (int64_t *words = s->words; words && lanes; lanes &= lanes - 1) {
        int i = __builtin_ctzll(lanes);
        int64_t plane = p->planes[i], lower, upper;
        if (plane < 0) break;
        int64_t *low = words + plane * count + cells[i];
        if (__builtin_add_overflow(*low, p->lows[i], &lower) ||
            __builtin_add_overflow(low[count], p->highs[i], &upper))
            break;
        *low = lower;
        low[count] = upper;
        s->marks[plane] = true;
    }
    return lanes;
}

static wf_status spill_values(wf_tiles *t, int accumulator, const int32_t *cells,
                              const double *values, uint64_t lanes, wf_error *err) {
    wf_sums *spill;
    WF_TRY(find_spill(t, accumulator, &spill, err));
    stash *s = &t->stashes[accumulator];
    if (!s->words && spill->cells <= MOST_STASHED_CELLS) s->words = wf_array_new(stash_size(spill));
    pieces p;
    int count = 64 - __builtin_clzll(lanes);
    bool most = wf_has_wide_vectors() && __builtin_popcountll(lanes) > count / 3 + 2;
    if (most) cut_values_wide(values, count, &p);
    for (uint64_t rest = most ? 0 : lanes; rest; rest &= rest - 1)
        cut_values(values, __builtin_ctzll(rest), __builtin_ctzll(rest) + 1, &p);
    for (; (lanes = stash_values(s, spill->cells, cells, &p, lanes)); lanes &= lanes - 1) {
        int i = __builtin_ctzll(lanes);
        wf_words sum = {(int64_t[]){p.lows[i], p.highs[i]}, (int)p.planes[i], 2, 0};
        if (!isfinite(values[i]))
            sum = (wf_words){.seen = isnan(values[i]) ? WF_SEEN_NAN
                                     : values[i] > 0  ? WF_SEEN_PLUS_INFINITY
                                                      : WF_SEEN_MINUS_INFINITY};
        WF_TRY(wf_sums_add_words(spill, cells[i], &sum, err));
        if (s->words && sum.count) WF_TRY(empty_stash(s, spill, err));
    }
    return WF_OK;
}

wf_status wf_tiles_relieve(wf_tiles *t, size_t word, wf_error *err) {
    const wf_tile *tile = t->layout->tiles + t->layout->tile_count - 1;
    while (tile->at > word) tile--;
    size_t at = word - tile->at;
    int place = (int)(tile->step ? at / tile->pitch : at % (size_t)tile->words);
    int32_t cell =
        (int32_t)(tile->step ? at % tile->pitch : at / (size_t)(tile->words * tile->replicas));
    if (tile->step) cell = cell % wf_tile_rows(tile) * tile->step + cell / wf_tile_rows(tile);
    int position = position_of(t->followers[tile->base + place / 2].exponent, place % 2);
    WF_TRY(spill_word(t, tile->accumulators[place / 2], cell, without(t->records[word], t->zero),
                      position, err));
    t->records[word] = t->zero;
    return WF_OK;
}

// ---- Following the data

static int sample_count(const follower *f) {
    return f->sampled < SAMPLES ? (int)f->sampled : SAMPLES;
}

static int fitting(const follower *f, int exponent) {
    int count = 0;
    for (int i = 0; i < sample_count(f); i++)
        count += f->samples[i] < exponent - 1 && f->samples[i] >= exponent - REACH;
    return count;
}

// The base that fits most samples. Of equals, that is the present one, or else the highest.
static int best_exponent(const follower *f) {
    int headroom = sample_count(f) < FEW_SAMPLES ? BLIND_HEADROOM : HEADROOM;
    int best = f->exponent, most = best ? fitting(f, best) : -1;
    for (int i = 0; i < sample_count(f); i++) {
        int wanted = f->samples[i] + headroom;
        wanted = wanted < LOWEST_BASE ? LOWEST_BASE : wanted > HIGHEST_BASE ? HIGHEST_BASE : wanted;
        int fits = fitting(f, wanted);
        if (fits < most || (fits == most && (best == f->exponent || wanted < best))) continue;
        best = wanted;
        most = fits;
    }
    return best;
}

static void set_base(wf_tiles *t, int base, int exponent) {
    uint64_t half = UINT64_C(1) << 51;
    t->followers[base].exponent = exponent;
    t->bases[base] =
        (wf_base){wf_double_of_bits((uint64_t)exponent << 52 | half),
                  wf_double_of_bits((uint64_t)(exponent - GAP) << 52 | half), -(2 * half)};
}

static wf_status spill_tile(wf_tiles *t, const wf_tile *tile, wf_error *err) {
    wf_sums *sums[WF_MOST_TILE_TERMS];
    for (int j = 0; j < tile->terms; j++) {
        WF_TRY(find_spill(t, tile->accumulators[j], &sums[j], err));
        WF_TRY(wf_sums_reserve(sums[j], incoming(t, tile, tile->accumulators[j]), false, err));
    }
    const wf_accumulator *fills = wf_layout_find(t->layout, tile->output, WF_ROLE_FILLS);
    empty_tile(t, tile, sums, tile->counts ? t->totals + fills->at : NULL);
    return WF_OK;
}

// To move a base, all its tiles must be emptied. So it waits until the misses have cost as much,
// and ever longer, so that data which no base fits do not pay for moving it all the time.
static uint64_t patience(const follower *f) {
    return (LEAST_PATIENCE + f->cells / CELLS_PER_MISS) << f->doublings;
}

static wf_status reconsider(wf_tiles *t, const wf_tile *missed, bool settled, bool *moves,
                            wf_error *err) {
    follower *f = &t->followers[missed->base];
    if (f->misses < patience(f)) return WF_OK;
    *moves = !settled;
    if (!settled) return WF_OK;
    f->misses = 0;
    f->doublings += f->doublings < MOST_DOUBLINGS;
    int wanted[WF_MOST_TILE_TERMS];
    for (int j = 0; j < missed->terms; j++) {
        wanted[j] = best_exponent(&f[j]);
        *moves |= wanted[j] != f[j].exponent;
    }
    if (!*moves) return WF_OK;
    const wf_tile *tiles = t->layout->tiles;
    for (const wf_tile *tile = tiles; tile < tiles + t->layout->tile_count; tile++)
        if (tile->base == missed->base) WF_TRY(spill_tile(t, tile, err));
    for (int j = 0; j < missed->terms; j++)
        if (wanted[j]) set_base(t, missed->base + j, wanted[j]);
    return WF_OK;
}

wf_status wf_tiles_miss(wf_tiles *t, const wf_gang_fills *gang, bool *taken, wf_error *err) {
    const wf_tile *tile = &t->layout->tiles[gang->tile];
    const follower *leader = &t->followers[tile->base];
    int last_gangs = SAMPLES / FEW_SAMPLES * gang->lanes * tile->terms;
    bool moves = false, soon = leader->misses + (uint64_t)last_gangs >= patience(leader);
    for (int j = 0; j < tile->terms; j++) {
        follower *f = &t->followers[tile->base + j];
        int wanted = !f->exponent ? SAMPLES : soon ? FEW_SAMPLES : 0;
        for (uint64_t rest = gang->active; rest && wanted; rest &= rest - 1) {
            double x = gang->values[j * gang->lanes + __builtin_ctzll(rest)];
            if (x == 0 || !isfinite(x)) continue;
            f->samples[f->sampled++ % SAMPLES] = (int16_t)exponent_of(x);
            wanted--;
        }
        if (f->exponent || !f->sampled) continue;
        set_base(t, tile->base + j, best_exponent(f)); // its words are still empty
        moves = true;
    }
    if (!moves) WF_TRY(reconsider(t, tile, gang->settled, &moves, err));
    *taken = !moves;
    for (int j = 0; *taken && j < tile->terms; j++) {
        if (!gang->missed[j]) continue;
        t->followers[tile->base].misses += (uint64_t)__builtin_popcountll(gang->missed[j]);
        WF_TRY(spill_values(t, tile->accumulators[j], gang->cells,
                            gang->values + (size_t)j * (size_t)gang->lanes, gang->missed[j], err));
    }
    return WF_OK;
}
