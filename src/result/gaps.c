// gaps.c: cuts a job into shards, and names what a result lacks of it.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"
#include "result/datasets.h"
#include "result/internal.h"

enum { MOST_GAPS = 8, MOST_SHARD_RUNS = 40, MOST_JOBS = 4 }; // that a message lists

typedef unsigned __int128 wide;

static uint64_t start_of(const wf_split *split, uint64_t index) {
    uint64_t events = split->events.end - split->events.begin;
    return split->events.begin + (uint64_t)((wide)events * index / split->shards);
}

wf_range wf_split_shard(const wf_split *split, uint64_t index) {
    return (wf_range){start_of(split, index), start_of(split, index + 1)};
}

// The last shard that starts at or before the event.
static uint64_t shard_of(const wf_split *split, uint64_t event) {
    wide reached = (wide)(event - split->events.begin + 1) * split->shards - 1;
    return (uint64_t)(reached / (split->events.end - split->events.begin));
}

wf_status wf_result_expect(wf_result *result, const wf_split *split, wf_error *err) {
    for (size_t i = 0; i < result->part_count; i++)
        WF_TRY(wf_part_expect(result, &result->parts[i], split, err));
    return WF_OK;
}

bool wf_result_is_complete(const wf_result *result) {
    for (size_t i = 0; i < result->dataset_count; i++)
        if (!wf_result_is_complete(result->datasets[i].run)) return false;
    for (size_t i = 0; i < result->part_count; i++)
        if (result->parts[i].split_count) return false;
    for (size_t i = 0; i < result->remark_count; i++)
        if (result->remarks[i].kind == WF_REMARK_INCOMPLETE) return false;
    return true;
}

// A list for people, which stops at `most` items.
typedef struct listing {
    wf_text text;
    size_t count, most;
} listing;

static bool has_room(listing *list) {
    if (list->count++ >= list->most) return false;
    wf_text_put(&list->text, list->count > 1 ? ", " : "");
    return true;
}

static void close_listing(listing *list, wf_text *out) {
    wf_text_append(out, list->text.data, list->text.size);
    if (list->count > list->most) wf_text_printf(out, " and %zu more", list->count - list->most);
    out->failed |= list->text.failed;
    wf_text_release(&list->text);
}

static void list_gap(listing *list, const wf_covered_part *part, wf_range gap) {
    if (!has_room(list)) return;
    wf_text_printf(&list->text, "%s %" PRIu64 ":%" PRIu64,
                   part->kind == WF_PART_FILE ? "entries" : "events", gap.begin, gap.end);
    if (part->kind == WF_PART_FILE) wf_text_printf(&list->text, " of %s", part->name);
    if (part->kind == WF_PART_GENERATED)
        wf_text_printf(&list->text, " of seed %" PRIu64, part->seed);
}

static void list_shards(listing *list, wf_range shards) {
    if (!shards.end || !has_room(list)) return;
    wf_text_printf(&list->text, "%" PRIu64, shards.begin);
    if (shards.end - shards.begin > 1) wf_text_printf(&list->text, "-%" PRIu64, shards.end - 1);
}

// Steps to the next gap among the entries in *rest.
static bool next_gap(const wf_covered_part *part, wf_range *rest, wf_range *gap) {
    *gap = wf_part_gap(part, *rest);
    rest->begin = gap->end;
    return gap->end != 0;
}

wf_status wf_result_list_gaps(const wf_result *result, wf_range events, wf_range **out,
                              size_t *count, wf_error *err) {
    size_t most = 1;
    for (size_t i = 0; i < result->part_count; i++) most += result->parts[i].range_count;
    wf_range *gaps = calloc(most, sizeof *gaps);
    if (!gaps) return wf_out_of_memory(err);
    *count = 0;
    for (size_t i = 0; i < result->part_count; i++) {
        const wf_covered_part *part = &result->parts[i];
        for (wf_range rest = wf_part_entries(part, events), gap; next_gap(part, &rest, &gap);) {
            uint64_t begin = part->first_event + gap.begin;
            if (!*count || gaps[*count - 1].end != begin) gaps[(*count)++].begin = begin;
            gaps[*count - 1].end = part->first_event + gap.end;
        }
    }
    *out = gaps;
    return WF_OK;
}

// Of the first sample of which there is something to say.
static void name_in_datasets(const wf_result *result, void (*name)(const wf_result *, wf_text *),
                             wf_text *out) {
    size_t before = out->size;
    for (size_t i = 0; i < result->dataset_count && out->size == before; i++) {
        name(result->datasets[i].run, out);
        if (out->size > before) wf_text_printf(out, " (in sample '%s')", result->datasets[i].name);
    }
}

void wf_result_name_uncovered(const wf_result *result, wf_text *out) {
    name_in_datasets(result, wf_result_name_uncovered, out);
    listing gaps = {.most = MOST_GAPS};
    for (size_t i = 0; i < result->part_count; i++) {
        const wf_covered_part *part = &result->parts[i];
        for (wf_range rest = {0, part->entries}, gap; next_gap(part, &rest, &gap);)
            list_gap(&gaps, part, gap);
    }
    close_listing(&gaps, out);
}

static bool has_split(const wf_covered_part *part, const wf_split *split) {
    for (size_t i = 0; i < part->split_count; i++)
        if (memcmp(&part->splits[i], split, sizeof *split) == 0) return true;
    return false;
}

// The nearest part in that direction that lacks anything, if it belongs to the same job. A job's
// parts lie side by side, in the order of its events.
static const wf_covered_part *neighbour(const wf_result *result, const wf_covered_part *part,
                                        const wf_split *split, int step) {
    for (size_t i = (size_t)(part - result->parts) + (size_t)step; i < result->part_count;
         i += (size_t)step) {
        const wf_covered_part *other = &result->parts[i];
        if (!other->split_count) continue;
        const wf_covered_part *earlier = step > 0 ? part : other, *later = step > 0 ? other : part;
        bool apart = later->first_event >= earlier->first_event + earlier->entries;
        return apart && has_split(other, split) ? other : NULL;
    }
    return NULL;
}

static void name_job(const wf_result *result, const wf_covered_part *part, const wf_split *split,
                     wf_text *out) {
    listing gaps = {.most = MOST_GAPS}, shards = {.most = MOST_SHARD_RUNS};
    wf_range run = {0, 0}; // of shards, not listed yet
    for (; part; part = neighbour(result, part, split, 1)) {
        for (wf_range rest = wf_part_entries(part, split->events), gap;
             next_gap(part, &rest, &gap);) {
            list_gap(&gaps, part, gap);
            uint64_t first = shard_of(split, part->first_event + gap.begin);
            if (!run.end || first > run.end) {
                list_shards(&shards, run);
                run.begin = first;
            }
            run.end = shard_of(split, part->first_event + gap.end - 1) + 1;
        }
    }
    list_shards(&shards, run);
    if (split->shards > 1) {
        wf_text_put(out, shards.count > 1 || run.end - run.begin > 1 ? "shards " : "shard ");
        close_listing(&shards, out);
        wf_text_printf(out, " of %" PRIu64 " (", split->shards);
    }
    close_listing(&gaps, out);
    wf_text_put(out, split->shards > 1 ? ")" : " (from an unfinished job)");
    wf_text_release(&shards.text);
}

void wf_result_name_missing(const wf_result *result, wf_text *out) {
    name_in_datasets(result, wf_result_name_missing, out);
    for (size_t i = 0, named = 0; i < result->remark_count; i++) {
        if (result->remarks[i].kind != WF_REMARK_INCOMPLETE || named++ > MOST_JOBS) continue;
        wf_text_put(out, named > 1 ? "; " : "");
        wf_text_put_harmless(out, named > MOST_JOBS ? "and more" : result->remarks[i].name);
    }
    size_t jobs = 0;
    for (size_t i = 0; i < result->part_count; i++) {
        const wf_covered_part *part = &result->parts[i];
        for (size_t k = 0; k < part->split_count; k++) {
            if (neighbour(result, part, &part->splits[k], -1) || jobs++ >= MOST_JOBS) continue;
            if (jobs > 1) wf_text_put(out, "; ");
            name_job(result, part, &part->splits[k], out);
        }
    }
    if (jobs > MOST_JOBS) wf_text_put(out, "; and more");
    if (jobs > 1)
        wf_text_printf(out,
                       ". These are pieces of %zu jobs, which differ in their seed, input, "
                       "events or number of shards",
                       jobs);
}
