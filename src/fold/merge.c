// merge.c: adds two results, provided that one analysis made both and no event is in both.
#include <inttypes.h>
#include <string.h>

#include "fold/record.h"

// Whether two parts number the same events. Nothing is known of columns in memory, but pieces of
// one job are taken at their word.
static bool same_events(const wf_part *a, const wf_part *b) {
    if (a->kind != b->kind) return false;
    if (a->kind == WF_PART_MEMORY)
        return a->entries == b->entries && a->split_count && b->split_count;
    if (a->kind == WF_PART_GENERATED) return a->seed == b->seed;
    return memcmp(a->fingerprint, b->fingerprint, sizeof a->fingerprint) == 0;
}

// The same events at the same place in a job. Shares of one job have them at the same index.
static wf_part *find_part(const wf_result *result, const wf_part *wanted, size_t likely) {
    for (size_t i = 0; i < result->part_count; i++) {
        wf_part *part = &result->parts[(likely + i) % result->part_count];
        if (same_events(part, wanted) && part->first_event == wanted->first_event &&
            (part->kind == WF_PART_GENERATED || part->entries == wanted->entries))
            return part;
    }
    return NULL;
}

static wf_status check_apart(const wf_part *a, const wf_part *b, wf_error *err) {
    for (size_t i = 0; i < b->range_count; i++) {
        wf_range both = wf_part_overlap(a, b->ranges[i]);
        if (both.end && a->kind == WF_PART_GENERATED)
            return wf_fail(err, WF_EDATA,
                           "the results overlap: both hold events %" PRIu64 ":%" PRIu64
                           " of seed %" PRIu64,
                           both.begin, both.end, a->seed);
        if (both.end && a->kind == WF_PART_MEMORY)
            return wf_fail(err, WF_EDATA,
                           "the results overlap: both hold events %" PRIu64 ":%" PRIu64, both.begin,
                           both.end);
        bool renamed = strcmp(a->name, b->name) != 0;
        if (both.end)
            return wf_fail(
                err, WF_EDATA,
                "the results overlap: both hold entries %" PRIu64 ":%" PRIu64 " of %s%s%s",
                both.begin, both.end, a->name, renamed ? ", which has the same content as " : "",
                renamed ? b->name : "");
    }
    return WF_OK;
}

static wf_status check_coverage(const wf_result *a, const wf_result *b, wf_error *err) {
    for (size_t j = 0; j < b->part_count; j++) {
        const wf_part *theirs = &b->parts[j];
        for (size_t i = 0; theirs->range_count && i < a->part_count; i++) {
            const wf_part *ours = &a->parts[i];
            // Seeds make new events only where there is no input.
            if (ours->kind != WF_PART_GENERATED && ours->seed != theirs->seed)
                return wf_fail(err, WF_EDATA,
                               "the seed is %" PRIu64 " in one result and %" PRIu64 " in the other",
                               ours->seed, theirs->seed);
            if (!same_events(ours, theirs)) continue;
            bool chained_twice = ours->first_event != theirs->first_event &&
                                 find_part(a, theirs, j) && find_part(b, ours, i);
            if (!chained_twice) WF_TRY(check_apart(ours, theirs, err));
        }
    }
    return WF_OK;
}

// `distinct` says that none of the parts can be in *into yet.
static wf_status add_history(wf_result *into, const wf_result *from, bool distinct, wf_error *err) {
    for (size_t i = 0; i < from->part_count; i++) {
        const wf_part *given = &from->parts[i];
        wf_part *part = distinct ? NULL : find_part(into, given, i);
        if (!part) {
            WF_TRY(wf_record_add_part(into, given, err));
            part = &into->parts[into->part_count - 1];
        }
        if (part->entries < given->entries) part->entries = given->entries;
        for (size_t k = 0; k < given->range_count; k++)
            WF_TRY(wf_part_cover(into, part, given->ranges[k], err));
        for (size_t k = 0; k < given->split_count; k++)
            WF_TRY(wf_part_expect(into, part, &given->splits[k], err));
    }
    for (size_t i = 0; i < from->device_count; i++)
        WF_TRY(wf_record_add_device(into, &from->devices[i], err));
    into->seconds += from->seconds;
    return WF_OK;
}

wf_status wf_record_merge(wf_result *into, const wf_result *from, wf_error *err) {
    if (into->sample_count || from->sample_count)
        return wf_fail(err, WF_EDATA,
                       "a result that was scaled or added cannot be merged; use add");
    WF_TRY(wf_record_check_origin(into, from, err));
    WF_TRY(check_coverage(into, from, err));

    // The joint history is made on the side, and takes the old one's place if all goes well.
    wf_result joint = {0};
    wf_status status = add_history(&joint, into, true, err);
    if (!status) status = add_history(&joint, from, false, err);
    if (!status) status = wf_tally_add(into->tally, from->tally, err);
    wf_arena_release(status ? &joint.history : &into->history);
    if (status) return status;
    into->history = joint.history;
    into->events = joint.events;
    into->parts = joint.parts;
    into->part_count = joint.part_count;
    into->notes = NULL;
    into->note_count = 0;
    into->seconds = joint.seconds;
    into->devices = joint.devices;
    into->device_count = joint.device_count;
    return WF_OK;
}

wf_status wf_record_join(wf_result *into, const wf_result *from, wf_error *err) {
    if (from->part_count && from->part_count != into->part_count)
        return wf_fail(err, WF_EINTERNAL, "only pieces of one job can be joined");
    WF_TRY(wf_tally_add(into->tally, from->tally, err));
    for (size_t i = 0; i < from->part_count; i++) {
        for (size_t k = 0; k < from->parts[i].range_count; k++) {
            wf_range range = from->parts[i].ranges[k];
            if (wf_part_overlap(&into->parts[i], range).end)
                return wf_fail(err, WF_EINTERNAL, "some events were run twice");
            WF_TRY(wf_part_cover(into, &into->parts[i], range, err));
        }
    }
    for (size_t i = 0; i < from->device_count; i++)
        WF_TRY(wf_record_add_device(into, &from->devices[i], err));
    return WF_OK;
}

static wf_status fill_copy(wf_result *copy, const wf_result *from, wf_error *err) {
    copy->arithmetic = from->arithmetic;
    for (size_t i = 0; i < from->setting_count; i++) {
        const wf_setting *setting = &from->settings[i];
        WF_TRY(wf_record_set(copy, setting->kind, setting->name, setting->value, err));
    }
    for (size_t i = 0; i < from->sample_count; i++)
        WF_TRY(wf_record_add_sample(copy, &from->samples[i], err));
    WF_TRY(add_history(copy, from, true, err));
    return wf_tally_add(copy->tally, from->tally, err);
}

wf_status wf_record_copy(const wf_result *from, wf_result **out, wf_error *err) {
    wf_result *copy;
    WF_TRY(wf_record_new(from->outputs, from->output_count, from->kernel, from->fingerprint, &copy,
                         err));
    wf_status status = fill_copy(copy, from, err);
    if (status)
        wf_record_free(copy);
    else
        *out = copy;
    return status;
}
