// cuts.c: finds the entries at which the columns that are read start new baskets.
//
// They come from the baskets and not from the tree's list of clusters, which older files lack, and
// which misses the further boundaries that a few columns may share. Chunks follow the baskets of
// the largest column, and end where little or nothing of the others would be unpacked twice.
#include "format/root/cuts.h"

// A chunk of this size is still in the core's cache when the kernel reads it, and needs no fresh
// pages from the system. Larger ones are slower, however many events were asked for.
#define CACHED_CHUNK_BYTES 0.75e6
#define LARGE_CHUNK_BYTES 16e6 // beyond this, more work is worth doing twice to save memory
#define MOST_CHUNK_BYTES 128e6

static double size_of_basket(const wf_root_index *index, uint32_t basket) {
    const wf_root_basket_place *place = &index->places[basket];
    return place->embedded ? place->size : place->size * index->expansion;
}

static const wf_root_index *largest_of(const wf_root_index *const *indexes, int count) {
    const wf_root_index *largest = NULL;
    double most = -1;
    for (int i = 0; i < count; i++) {
        if (!indexes[i]) continue;
        double bytes = 0;
        for (uint32_t b = 0; b < indexes[i]->basket_count; b++)
            bytes += size_of_basket(indexes[i], b);
        if (bytes > most) most = bytes, largest = indexes[i];
    }
    return largest;
}

wf_root_cuts wf_root_find_cuts(const wf_root_index *const *indexes, int count, wf_arena *arena) {
    const wf_root_index *largest = largest_of(indexes, count);
    if (!largest) return (wf_root_cuts){0};
    wf_root_cuts cuts = {.count = largest->basket_count + 1};
    cuts.boundaries = WF_NEW(arena, wf_root_boundary, cuts.count);
    for (uint32_t b = 0; b < cuts.count; b++)
        cuts.boundaries[b] = (wf_root_boundary){largest->places[b].first_entry, 0, 0};

    for (int i = 0; i < count; i++) {
        const wf_root_index *index = indexes[i];
        double bytes = 0;
        for (uint32_t b = 0, basket = 0; index && b < cuts.count; b++) {
            wf_root_boundary *boundary = &cuts.boundaries[b];
            while (index->places[basket].first_entry < boundary->entry)
                bytes += size_of_basket(index, basket++);
            boundary->bytes_before += bytes;
            if (index->places[basket].first_entry > boundary->entry)
                boundary->bytes_across += size_of_basket(index, basket - 1);
        }
    }
    return cuts;
}

static uint64_t distance(uint64_t a, uint64_t b) { return a > b ? a - b : b - a; }

uint64_t wf_root_cut(const wf_root_cuts *cuts, uint64_t begin, uint64_t target) {
    if (cuts->count < 2) return target;
    const wf_root_boundary *start = &cuts->boundaries[wf_root_last_up_to(
        &cuts->boundaries->entry, sizeof *cuts->boundaries, cuts->count - 1, begin)];
    const wf_root_boundary *last = &cuts->boundaries[cuts->count - 1];
    const wf_root_boundary *best = NULL, *farthest = start + 1;
    for (const wf_root_boundary *at = start + 1; at <= last; at++) {
        double bytes = at->bytes_before - start->bytes_before;
        if (bytes > (best ? CACHED_CHUNK_BYTES : MOST_CHUNK_BYTES)) break;
        farthest = at;
        if (at->bytes_across > bytes / (bytes < LARGE_CHUNK_BYTES ? 16 : 4)) continue;
        if (!best || distance(at->entry, target) < distance(best->entry, target)) best = at;
        if (at->entry >= target) break;
    }
    return (best ? best : farthest)->entry;
}
