// tiles.c: decides where each channel accumulates before it reaches the totals.
//
// One without axes has a slot in every thread. A GPU then gathers a block's channels in tiles, in
// local memory, for as many as fit; the rest go straight to the totals. A CPU's totals are the
// thread's own, so it has tiles only to keep the lanes of a small histogram from queueing.
#include <stdlib.h>

#include "lower/passes.h"

enum { SMALL_HISTOGRAM = 256, MOST_CPU_WORDS = 4096, CPU_REPLICAS = 4 };
enum { SPARE_REGISTERS = 6 };
enum { FULL_RANGE_WORDS = 66, BYTES_PER_THREAD = 108 }; // what leaves room for a full complement

static bool has_axes(const wf_lowered *lowered, const wf_channel *c) {
    return lowered->module.outputs[c->accumulator->output].axis_count > 0;
}

// On a GPU a register saves a branch or a load, so the first few channels of other kinds get one
// too.
static void give_slots(wf_lowered *lowered) {
    int spare = wf_for_gpu(lowered) ? SPARE_REGISTERS : 0;
    for (wf_channel *c = lowered->channels; c < lowered->channels + lowered->channel_count; c++) {
        wf_role role = c->accumulator->role;
        c->slot = -1;
        if (!has_axes(lowered, c)) {
            c->slot = role == WF_ROLE_FILLS  ? lowered->counter_count++
                      : role == WF_ROLE_BEST ? lowered->best_count++
                                             : lowered->window_count++;
        } else if ((role == WF_ROLE_NANS || wf_role_is_sum(role)) && spare-- > 0) {
            c->slot = role == WF_ROLE_NANS ? lowered->counter_count++ : lowered->base_count++;
        }
    }
}

static void place_on_cpu(wf_lowered *lowered) {
    for (wf_channel *c = lowered->channels; c < lowered->channels + lowered->channel_count; c++) {
        int cells = c->accumulator->cells,
            words = (cells + 1) * CPU_REPLICAS; // a cell for idle lanes
        if (c->accumulator->role != WF_ROLE_FILLS || c->slot >= 0 || !lowered->registers) continue;
        if (cells > SMALL_HISTOGRAM || lowered->tile_words + words > MOST_CPU_WORDS) continue;
        c->words = 1;
        c->replicas = CPU_REPLICAS;
        c->tile_at = lowered->tile_words;
        lowered->tile_words += words;
    }
}

// A sum's tile spans its values' digits and 64 or more powers of two. Squares spread twice as far.
static int words_per_cell(const wf_channel *c, bool binned) {
    switch (c->accumulator->role) {
    case WF_ROLE_NANS: return 0;
    case WF_ROLE_FILLS: return 1;
    case WF_ROLE_BEST: return binned ? 0 : 4;
    default: break;
    }
    if (!binned) return FULL_RANGE_WORDS;
    if (c->type == WF_F32) return 3;
    return c->accumulator->role == WF_ROLE_WW || c->accumulator->role == WF_ROLE_XX ? 6 : 5;
}

// Hardware merges a warp's increments of one word, so only sums gain from replicas.
static int replicas_of(const wf_channel *c, int replicas) {
    return wf_role_is_sum(c->accumulator->role) ? replicas : 1;
}

// With two words in front, for the tile's position, and an even count, for alignment.
static int64_t tile_size(const wf_channel *c, int replicas) {
    int64_t words = (int64_t)c->words * c->accumulator->cells * replicas_of(c, replicas);
    return words ? 2 + words + words % 2 : 0;
}

static int by_size(const void *a, const void *b) {
    const wf_channel *x = *(wf_channel *const *)a, *y = *(wf_channel *const *)b;
    int64_t difference = tile_size(x, 1) - tile_size(y, 1);
    return difference ? (difference > 0) - (difference < 0) : (x > y) - (x < y);
}

static int64_t total_size(wf_channel *const *channels, int count, int replicas) {
    int64_t words = 0;
    for (int i = 0; i < count; i++) words += tile_size(channels[i], replicas);
    return words;
}

static void place_on_gpu(wf_lowered *lowered) {
    const wf_target *target = &lowered->target;
    wf_schedule *schedule = &lowered->recipe.schedule;
    wf_channel **order = WF_NOTES(lowered, wf_channel *, lowered->channel_count);
    for (int i = 0; i < lowered->channel_count; i++) {
        order[i] = &lowered->channels[i];
        order[i]->words = words_per_cell(order[i], has_axes(lowered, order[i]));
    }
    qsort(order, (size_t)lowered->channel_count, sizeof *order, by_size);

    int64_t room = (target->shared_bytes < 100 << 10 ? target->shared_bytes : 100 << 10) / 4 - 64;
    int count = 0;
    for (int64_t used = 0; count < lowered->channel_count; count++)
        if ((used += tile_size(order[count], 1)) > room) break;

    // Copies spare the threads of a warp from queueing, but must not crowd out other blocks.
    int64_t share = schedule->block * BYTES_PER_THREAD / 4;
    if (!schedule->replicas && share < room) room = share;
    int replicas = schedule->replicas ? schedule->replicas : target->serial ? 1 : target->warp;
    while (replicas & (replicas - 1)) replicas &= replicas - 1; // down to a power of two
    while (replicas > 1 && total_size(order, count, replicas) > room) replicas /= 2;
    schedule->replicas = replicas > 1 ? replicas : 1;

    for (int i = 0; i < lowered->channel_count; i++) {
        if (i >= count) order[i]->words = 0;
        order[i]->replicas = replicas_of(order[i], schedule->replicas);
        order[i]->tile_at = lowered->tile_words;
        lowered->tile_words += (int)tile_size(order[i], schedule->replicas);
    }
}

void wf_place_tiles(wf_lowered *lowered) {
    give_slots(lowered);
    if (lowered->target.dialect == WF_DIALECT_C) {
        place_on_cpu(lowered);
    } else {
        place_on_gpu(lowered);
    }
}
