// coverage.c: keeps track of which events a result holds.
#include <inttypes.h>
#include <string.h>

#include "base/small.h"
#include "fold/state.h"
#include "result/internal.h"

wf_status wf_result_add_part(wf_result *result, const wf_covered_part *given, wf_error *err) {
    if (given->entries > UINT64_MAX - given->first_event)
        return wf_fail(err, WF_EDATA, "a job cannot have 2^64 events or more");
    wf_covered_part part = {.kind = given->kind,
                            .name = "",
                            .seed = given->seed,
                            .first_event = given->first_event,
                            .entries = given->entries,
                            .stream_shift = given->stream_shift,
                            .identity = given->identity};
    if (part.kind == WF_PART_FILE) {
        part.name = wf_result_string(&result->history, given->name);
        memcpy(part.fingerprint, given->fingerprint, sizeof part.fingerprint);
    } else if (part.kind == WF_PART_GENERATED) { // its entries are the events of its seed, from 0
        part.entries += part.first_event;
        part.first_event = 0;
    }
    wf_covered_part *parts =
        wf_arena_grow(&result->history, result->parts, result->part_count, sizeof part);
    if (!parts || !part.name) return wf_out_of_memory(err);
    result->parts = parts;
    parts[result->part_count++] = part;
    return WF_OK;
}

// The index of the first range that ends after `entry`.
static size_t find_range(const wf_covered_part *part, uint64_t entry) {
    size_t low = 0, high = part->range_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (part->ranges[middle].end > entry)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

wf_range wf_part_overlap(const wf_covered_part *part, wf_range range) {
    size_t at = find_range(part, range.begin);
    if (at == part->range_count || part->ranges[at].begin >= range.end) return (wf_range){0, 0};
    wf_range known = part->ranges[at];
    return (wf_range){wf_larger(known.begin, range.begin), wf_smaller(known.end, range.end)};
}

wf_range wf_part_gap(const wf_covered_part *part, wf_range range) {
    size_t at = find_range(part, range.begin);
    if (at < part->range_count && part->ranges[at].begin <= range.begin)
        range.begin = part->ranges[at++].end;
    if (at < part->range_count) range.end = wf_smaller(range.end, part->ranges[at].begin);
    return range.begin < range.end ? range : (wf_range){0, 0};
}

static bool lacks_entries(const wf_covered_part *part, const wf_split *split) {
    return wf_part_gap(part, wf_part_entries(part, split->events)).end != 0;
}

static void drop_complete_splits(wf_covered_part *part) {
    size_t kept = 0;
    for (size_t i = 0; i < part->split_count; i++)
        if (lacks_entries(part, &part->splits[i])) part->splits[kept++] = part->splits[i];
    part->split_count = kept;
}

wf_status wf_part_expect(wf_result *result, wf_covered_part *part, const wf_split *split,
                         wf_error *err) {
    for (size_t i = 0; i < part->split_count; i++)
        if (memcmp(&part->splits[i], split, sizeof *split) == 0) return WF_OK;
    if (!lacks_entries(part, split)) return WF_OK;
    wf_split *splits = WF_NEW(&result->history, wf_split, part->split_count + 1);
    if (!splits) return wf_out_of_memory(err);
    for (size_t i = 0; i < part->split_count; i++) splits[i] = part->splits[i];
    splits[part->split_count++] = *split;
    part->splits = splits;
    return WF_OK;
}

wf_status wf_part_cover(wf_result *result, wf_covered_part *part, wf_range range, wf_error *err) {
    if (range.end - range.begin > UINT64_MAX - result->events)
        return wf_fail(err, WF_EDATA, "a result cannot hold 2^64 events or more");
    size_t at = find_range(part, range.begin), count = part->range_count;
    wf_range *ranges = part->ranges;
    bool joins_last = at > 0 && ranges[at - 1].end == range.begin;
    bool joins_next = at < count && ranges[at].begin == range.end;
    if (joins_last && joins_next) {
        ranges[at - 1].end = ranges[at].end;
        memmove(ranges + at, ranges + at + 1, (count - at - 1) * sizeof *ranges);
        part->range_count--;
    } else if (joins_last) {
        ranges[at - 1].end = range.end;
    } else if (joins_next) {
        ranges[at].begin = range.begin;
    } else {
        ranges = wf_arena_grow(&result->history, ranges, count, sizeof *ranges);
        if (!ranges) return wf_out_of_memory(err);
        memmove(ranges + at + 1, ranges + at, (count - at) * sizeof *ranges);
        ranges[at] = range;
        part->ranges = ranges;
        part->range_count++;
    }
    result->events += range.end - range.begin;
    wf_tally_count_events(result->tally, part->first_event + range.begin,
                          part->first_event + range.end);
    drop_complete_splits(part);
    return WF_OK;
}

wf_range wf_part_entries(const wf_covered_part *part, wf_range events) {
    uint64_t begin = wf_larger(events.begin, part->first_event);
    uint64_t end = wf_smaller(events.end, part->first_event + part->entries);
    if (begin >= end) return (wf_range){0, 0};
    return (wf_range){begin - part->first_event, end - part->first_event};
}

wf_status wf_result_cover(wf_result *result, uint64_t begin, uint64_t end, wf_error *err) {
    uint64_t fresh = 0;
    for (size_t i = 0; i < result->part_count; i++) {
        wf_range range = wf_part_entries(&result->parts[i], (wf_range){begin, end});
        if (!wf_part_overlap(&result->parts[i], range).end) fresh += range.end - range.begin;
    }
    if (fresh != end - begin)
        return wf_fail(err, WF_EINTERNAL,
                       "events %" PRIu64 ":%" PRIu64 " are outside the job, or were counted twice",
                       begin, end);
    for (size_t i = 0; i < result->part_count; i++) {
        wf_range range = wf_part_entries(&result->parts[i], (wf_range){begin, end});
        if (range.end) WF_TRY(wf_part_cover(result, &result->parts[i], range, err));
    }
    return WF_OK;
}
