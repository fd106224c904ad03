// tiles.c: decides where each channel accumulates before it reaches the totals.
//
// One without axes has a slot in every thread. A GPU then gathers a block's channels in tiles, in
// local memory, for as many as fit; the rest go straight to the totals. A CPU's totals are the
// thread's own, so it has tiles only to keep the lanes of a small histogram from queueing. Those
// of its sums are laid out by records.c.
#include <stdlib.h>

#include "lower/passes.h"

enum { SMALL_HISTOGRAM = 258, MOST_CPU_WORDS = 8192, CPU_REPLICAS = 4 };
enum { LINE_WORDS = 8, BLOCK_FOR_BITS = 1024 };
enum {
    SPARE_COUNTERS = 4,
    USUAL_TILE_BYTES = 128 << 10,
    MOST_TILE_BYTES = 256 << 10,
    FEWEST_ROWS = 16,
    MOST_ROWS = 2048
};
enum { BACKSTOP_WORDS = 4096 };                         // up to which one has replicas
enum { FULL_RANGE_WORDS = 66, BYTES_PER_THREAD = 124 }; // what leaves room for a full complement

// On a GPU a slot also keeps the base of a sum's tile, and saves the first few NaN counts a branch.
static void give_slots(wf_lowered *lowered) {
    int spare = SPARE_COUNTERS;
    for (wf_channel *c = lowered->channels; c < lowered->channels + lowered->channel_count; c++) {
        wf_role role = c->accumulator->role;
        bool sum = wf_role_is_sum(role), binned = wf_has_cells(lowered, c);
        int *count = sum                    ? binned ? &lowered->base_count : &lowered->window_count
                     : role == WF_ROLE_BEST ? &lowered->best_count
                                            : &lowered->counter_count;
        bool inline_on_gpu = wf_for_gpu(lowered) && !lowered->calls_fills;
        bool has_slot =
            !binned || (inline_on_gpu && (sum || (role == WF_ROLE_NANS && spare-- > 0)));
        c->slot = has_slot ? (*count)++ : -1;
        c->rows = c->accumulator->cells;
        if (sum) lowered->traits |= binned ? WF_TRAIT_BINS | WF_TRAIT_BINNED_SUMS : WF_TRAIT_SUMS;
        if (role == WF_ROLE_FILLS) lowered->traits |= binned ? WF_TRAIT_BINS : WF_TRAIT_COUNTS;
    }
}

// A count's tile has one more cell, for idle lanes, and room for a gang's places.
static void place_on_cpu(wf_lowered *lowered) {
    for (wf_channel *c = lowered->channels; c < lowered->channels + lowered->channel_count; c++) {
        int cells = c->accumulator->cells;
        if (c->accumulator->role != WF_ROLE_FILLS || c->slot >= 0 || !lowered->registers) continue;
        int size = (cells + 1) * CPU_REPLICAS + lowered->recipe.schedule.lanes / 2;
        size += -size & (LINE_WORDS - 1);
        if (cells > SMALL_HISTOGRAM || lowered->tile_words + size > MOST_CPU_WORDS) continue;
        c->words = 1;
        c->replicas = CPU_REPLICAS;
        c->tile_at = lowered->tile_words;
        lowered->tile_words += size;
    }
}

// A sum's tile spans its values' digits and 64 or more powers of two. Squares spread twice as far.
static int words_per_cell(const wf_lowered *lowered, const wf_channel *c) {
    bool binned = wf_has_cells(lowered, c);
    switch (c->accumulator->role) {
    case WF_ROLE_NANS: return 0;
    case WF_ROLE_FILLS: return 1;
    case WF_ROLE_BEST: return binned || lowered->recipe.schedule.atomics != WF_ATOMICS_WIDE ? 0 : 4;
    default: break;
    }
    if (!binned) return FULL_RANGE_WORDS;
    if (c->type == WF_F32) return 3;
    return c->accumulator->role == WF_ROLE_WW || c->accumulator->role == WF_ROLE_XX ? 6 : 5;
}

// With two words in front, tags and bits behind if not all cells have a row, and an even count, for
// alignment.
static int64_t tile_size(const wf_channel *c) {
    int64_t words = (int64_t)c->words * c->rows * c->replicas;
    if (c->rows < c->accumulator->cells) words += c->rows + c->bit_words;
    return c->words ? 2 + words + words % 2 : 0;
}

static int by_size(const void *a, const void *b) {
    const wf_channel *x = *(wf_channel *const *)a, *y = *(wf_channel *const *)b;
    int64_t difference = tile_size(x) - tile_size(y);
    return difference ? (difference > 0) - (difference < 0) : (x > y) - (x < y);
}

// Hardware merges a warp's increments of one word, so counts gain only from copies of their own.
// Returns the words that the tiles then take.
static int64_t replicate(const wf_lowered *lowered, wf_channel *const *channels, int count,
                         int replicas) {
    int64_t words = 0;
    for (int i = 0; i < count; i++) {
        wf_channel *c = channels[i];
        bool own = replicas >= lowered->recipe.schedule.block && wf_has_cells(lowered, c);
        int most =
            wf_has_cells(lowered, c) || lowered->target.serial ? replicas : lowered->target.warp;
        c->replicas =
            own || wf_role_is_sum(c->accumulator->role) ? (replicas < most ? replicas : most) : 1;
        words += tile_size(c);
    }
    return words;
}

// Copies spare the threads of a warp from queueing, but must not crowd out other blocks.
static wf_status choose_replicas(wf_lowered *lowered, wf_channel *const *channels, int count,
                                 int64_t room, wf_error *err) {
    const wf_target *target = &lowered->target;
    wf_schedule *schedule = &lowered->recipe.schedule;
    bool own = schedule->bins == WF_BINS_THREAD;
    int64_t share = schedule->block * BYTES_PER_THREAD / 4;
    if (lowered->module.original) share *= 3; // a warp's derivatives all go to one cell at a time
    if (!own && !schedule->replicas && !target->serial && share < room) room = share;

    int replicas = 1;
    while (replicas < schedule->block) replicas *= 2;
    int most = schedule->replicas ? schedule->replicas : target->serial ? replicas : target->warp;
    while (!own && replicas > 1 &&
           (replicas > most || replicate(lowered, channels, count, replicas) > room))
        replicas /= 2;
    schedule->replicas = replicas;
    if (replicate(lowered, channels, count, replicas) <= room || !own) return WF_OK;
    return wf_fail(err, WF_EDECLINED,
                   "bins=thread needs more local memory than a block of %d threads has",
                   schedule->block);
}

// Those that do not fit share what room is left, for as many rows as it holds.
static void place_rest(wf_lowered *lowered, wf_channel *const *channels, int count, int64_t room) {
    for (int i = 0; i < count; i++) {
        wf_channel *c = channels[i];
        int cells = c->rows;
        for (c->rows = MOST_ROWS; c->rows && (c->rows >= cells || tile_size(c) > room / count);)
            c->rows /= 2;
        if (c->rows >= FEWEST_ROWS && lowered->recipe.schedule.bins >= WF_BINS_TILED) continue;
        c->rows = cells;
        c->words = 0;
    }
}

static bool counts_fills(const wf_channel *c) { return c->accumulator->role == WF_ROLE_FILLS; }

// Counts that lack rows share all the memory that is left, the smallest first.
static void place_bits(wf_channel *const *channels, int count, int64_t room) {
    int takers = 0;
    for (int i = 0; i < count; i++) {
        room -= tile_size(channels[i]);
        takers += counts_fills(channels[i]) && channels[i]->words;
    }
    for (int i = 0; i < count; i++) {
        wf_channel *c = channels[i];
        if (!counts_fills(c) || !c->words) continue;
        int64_t wanted = (c->accumulator->cells + 63) / 64 * 2 * WF_MOST_BIT_PLANES;
        int64_t share = room / takers-- / 2 * 2;
        c->bit_words = (int)(wanted < share ? wanted : share);
        room -= c->bit_words;
    }
}

// Bits take most of a compute unit's local memory, which then has room for only one block. That
// suits a light kernel in large blocks.
static int choose_bins(const wf_lowered *lowered) {
    if (!(lowered->traits & WF_TRAIT_MANY_BINS)) return WF_BINS_BLOCK;
    bool packs = (lowered->traits & WF_TRAIT_MANY_COUNTS) && !lowered->target.serial &&
                 lowered->recipe.schedule.block >= BLOCK_FOR_BITS;
    return packs ? WF_BINS_PACKED : WF_BINS_TILED;
}

// A derivative's components may differ by hundreds of binades, and so may its events. All threads
// fill the same cell at once, and would queue for the totals.
static void add_backstops(wf_lowered *lowered, int64_t room) {
    for (int i = 0; i < lowered->channel_count; i++) room -= tile_size(&lowered->channels[i]);
    for (int i = 0, count = lowered->channel_count; i < count; i++) {
        wf_channel wide = lowered->channels[i];
        if (!lowered->module.outputs[wide.accumulator->output].derivative || !wide.words ||
            wide.words == FULL_RANGE_WORDS || wide.rows < wide.accumulator->cells)
            continue;
        wide.words = FULL_RANGE_WORDS;
        wide.slot = -1;
        while (wide.replicas > 1 && tile_size(&wide) > BACKSTOP_WORDS) wide.replicas /= 2;
        if (tile_size(&wide) > room) continue;
        room -= tile_size(&wide);
        lowered->channels[i].backstop = lowered->channel_count;
        WF_PUSH(&lowered->module.arena, lowered->channels, lowered->channel_count, wide);
    }
}

static void give_places(wf_lowered *lowered) {
    for (wf_channel *c = lowered->channels; c < lowered->channels + lowered->channel_count; c++) {
        c->tile_at = lowered->tile_words;
        lowered->tile_words += (int)tile_size(c);
        bool recorded =
            c->words && c->rows == c->accumulator->cells && c->accumulator->role != WF_ROLE_BEST;
        c->record_at = lowered->record_words;
        if (recorded && lowered->recipe.schedule.finish != WF_FINISH_ATOMICS)
            lowered->record_words += 1 + c->words * c->rows;
    }
}

static wf_status place_on_gpu(wf_lowered *lowered, wf_error *err) {
    wf_schedule *schedule = &lowered->recipe.schedule;
    int total = lowered->channel_count, shared = lowered->target.shared_bytes;
    wf_channel **order = WF_NOTES(&lowered->module, wf_channel *, total);
    for (int i = 0; i < total; i++) {
        wf_channel *c = order[i] = &lowered->channels[i];
        c->words = schedule->bins == WF_BINS_GLOBAL && wf_has_cells(lowered, c)
                       ? 0
                       : words_per_cell(lowered, c);
        c->replicas = 1;
    }
    qsort(order, (size_t)total, sizeof *order, by_size);

    int to_combine = schedule->combine == WF_COMBINE_ATOMICS ? 2 : 2 * schedule->block + 2;
    int behind =
        to_combine +
        (schedule->refill != WF_OFF || lowered->spread ? 2 : 0); // words that follow the tiles
    // A compute unit's cache has what they leave, so they take more only if then all fit.
    int64_t all = shared / 4 - 64 - behind, usual = USUAL_TILE_BYTES / 4 - 64 - behind;
    if (all > MOST_TILE_BYTES / 4) all = MOST_TILE_BYTES / 4;
    int64_t wanted = 0, used = 0;
    for (int i = 0; i < total; i++) wanted += tile_size(order[i]);
    int64_t room = all <= usual ? all : wanted > usual && wanted <= all ? wanted : usual;
    if (room < 0)
        return wf_fail(err, WF_EDECLINED,
                       "combining %d threads needs more local memory than a block has",
                       schedule->block);
    int count = 0;
    while (count < total && used + tile_size(order[count]) <= room)
        used += tile_size(order[count++]);
    if (count < total) lowered->traits |= WF_TRAIT_MANY_BINS;
    for (int i = count; i < total; i++)
        if (counts_fills(order[i])) lowered->traits |= WF_TRAIT_MANY_COUNTS;
    if (!schedule->bins) schedule->bins = choose_bins(lowered);

    WF_TRY(choose_replicas(lowered, order, count, room, err));
    used = replicate(lowered, order, count, schedule->replicas);
    place_rest(lowered, order + count, total - count, room - used);
    if (schedule->bins == WF_BINS_PACKED)
        place_bits(order + count, total - count, shared / 4 - 64 - behind - used);
    if (schedule->bins != WF_BINS_PACKED) add_backstops(lowered, room);
    give_places(lowered);
    lowered->room_at = lowered->tile_words;
    lowered->tickets_at = lowered->room_at + to_combine;
    lowered->tile_words += behind;
    return WF_OK;
}

wf_status wf_place_tiles(wf_lowered *lowered, wf_error *err) {
    give_slots(lowered);
    if (wf_for_gpu(lowered)) return place_on_gpu(lowered, err);
    place_on_cpu(lowered);
    return WF_OK;
}
