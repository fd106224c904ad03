// part_index.c: finds the parts of a result that number the same events as a given one.
//
// A result may be merged from one piece for each of many thousand files or seeds, so this is a
// hash table, and it stays with the result from one merge to the next.
#include <string.h>
#include <xxhash.h>

#include "result/internal.h"

typedef struct wf_part_index {
    size_t count, room;     // of parts
    size_t *buckets, *next; // each holds 1 + the index of a part, or 0
    uint64_t seeds[2];      // the first two that differ, of parts that are files
    int seed_count;
    uint64_t streams_end; // no part has this stream or a higher one
    bool all_generated;
} wf_part_index;

// Nothing is known of columns in memory, but for the run that read them. Pieces of one job are
// taken at their word.
bool wf_parts_are_twins(const wf_covered_part *a, const wf_covered_part *b) {
    if (a->kind != b->kind) return false;
    if (a->kind == WF_PART_MEMORY && a->split_count && b->split_count)
        return a->entries == b->entries;
    if (a->kind == WF_PART_MEMORY) return a->identity && a->identity == b->identity;
    if (a->kind == WF_PART_GENERATED) return a->seed == b->seed;
    if (a->identity && b->identity && a->identity != b->identity) return false;
    return memcmp(a->fingerprint, b->fingerprint, sizeof a->fingerprint) == 0;
}

static size_t *bucket_of(const wf_part_index *twins, const wf_covered_part *part) {
    uint64_t number = part->kind != WF_PART_MEMORY ? part->seed
                      : part->split_count          ? part->entries
                                                   : part->identity;
    uint64_t hash = part->kind == WF_PART_FILE
                        ? XXH3_64bits(part->fingerprint, sizeof part->fingerprint)
                        : XXH3_64bits(&number, sizeof number);
    return &twins->buckets[hash % twins->room];
}

static void enter(wf_part_index *twins, const wf_covered_part *part) {
    size_t index = twins->count++;
    if (wf_parts_are_twins(part, part)) { // or else it is nothing's
        size_t *bucket = bucket_of(twins, part);
        twins->next[index] = *bucket;
        *bucket = 1 + index;
    }
    // A generated part may grow.
    uint64_t end = part->kind == WF_PART_GENERATED
                       ? UINT64_MAX
                       : wf_part_streams(part, (wf_range){0, part->entries}).end;
    if (end > twins->streams_end) twins->streams_end = end;
    twins->all_generated = (!index || twins->all_generated) && part->kind == WF_PART_GENERATED;
    if (part->kind != WF_PART_FILE || twins->seed_count == 2) return;
    if (!twins->seed_count || twins->seeds[0] != part->seed)
        twins->seeds[twins->seed_count++] = part->seed;
}

wf_status wf_part_index_update(wf_result *result, wf_error *err) {
    wf_part_index *twins = result->twins;
    if (!twins || twins->room < result->part_count || twins->count > result->part_count) {
        size_t room = 2 * result->part_count + 1;
        size_t *links = WF_NEW(&result->history, size_t, 2 * room);
        twins = WF_NEW(&result->history, wf_part_index, 1);
        if (!links || !twins) return wf_out_of_memory(err);
        *twins = (wf_part_index){.room = room, .buckets = links, .next = links + room};
        result->twins = twins;
    }
    while (twins->count < result->part_count) enter(twins, &result->parts[twins->count]);
    return WF_OK;
}

wf_covered_part *wf_part_index_next(const wf_result *result, const wf_covered_part *wanted,
                                    const wf_covered_part *last) {
    const wf_part_index *twins = result->twins;
    size_t link = last ? twins->next[last - result->parts] : *bucket_of(twins, wanted);
    while (link && !wf_parts_are_twins(&result->parts[link - 1], wanted))
        link = twins->next[link - 1];
    return link ? &result->parts[link - 1] : NULL;
}

bool wf_part_index_is_clear(const wf_result *result, const wf_covered_part *part) {
    const wf_part_index *twins = result->twins;
    if (twins->all_generated && part->kind == WF_PART_GENERATED) return true; // but for twins
    return wf_part_streams(part, (wf_range){0}).begin >= twins->streams_end;
}

const uint64_t *wf_part_index_other_seed(const wf_result *result, uint64_t seed) {
    const wf_part_index *twins = result->twins;
    for (int i = 0; i < twins->seed_count; i++)
        if (twins->seeds[i] != seed) return &twins->seeds[i];
    return NULL;
}
