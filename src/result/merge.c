// merge.c: adds two results, provided that one analysis made both, and that no event or
// stream of random numbers is in both.
#include <inttypes.h>
#include <string.h>

#include "base/small.h"
#include "fold/state.h"
#include "result/datasets.h"
#include "result/integration.h"
#include "result/internal.h"

// The same events at the same place in a job.
static bool same_part(const wf_covered_part *a, const wf_covered_part *b) {
    return wf_parts_are_twins(a, b) && a->first_event == b->first_event && a->seed == b->seed &&
           (a->kind == WF_PART_GENERATED || a->entries == b->entries);
}

// Shares of one job have a part at the same index.
static bool has_part(const wf_result *result, const wf_covered_part *wanted, size_t likely) {
    for (size_t i = 0; i < result->part_count; i++)
        if (same_part(&result->parts[(likely + i) % result->part_count], wanted)) return true;
    return false;
}

// The same, and quick, in a result whose twins are up to date.
static wf_covered_part *find_part(const wf_result *result, const wf_covered_part *wanted,
                                  size_t likely) {
    if (likely < result->part_count && same_part(&result->parts[likely], wanted))
        return &result->parts[likely];
    wf_covered_part *twin = wf_part_index_next(result, wanted, NULL);
    while (twin && !same_part(twin, wanted)) twin = wf_part_index_next(result, wanted, twin);
    return twin;
}

static wf_status check_apart(const wf_covered_part *a, const wf_covered_part *b, wf_error *err) {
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

static bool share_streams(const wf_covered_part *a, const wf_covered_part *b) {
    wf_range own = wf_part_streams(a, (wf_range){0, a->entries});
    for (size_t i = 0; a->seed == b->seed && i < b->range_count; i++) {
        wf_range other = wf_part_streams(b, b->ranges[i]);
        uint64_t begin = wf_larger(own.begin, other.begin), end = wf_smaller(own.end, other.end);
        if (begin < end && wf_part_overlap(a, (wf_range){begin - own.begin, end - own.begin}).end)
            return true;
    }
    return false;
}

static wf_status refuse_streams(const wf_covered_part *a, const wf_covered_part *b, wf_error *err) {
    if (a->kind != WF_PART_FILE || b->kind != WF_PART_FILE)
        return wf_fail(err, WF_EDATA,
                       "the events of the two results drew the same random numbers; give each run "
                       "a seed of its own, or run the columns as batches of one job");
    return wf_fail(err, WF_EDATA,
                   "the events of %s and of %s drew the same random numbers; run the two files "
                   "again, in one job",
                   a->name, b->name);
}

// Where neither result says whether the kernel draws, an overlap is only remarked on.
static wf_status check_streams(const wf_result *a, const wf_result *b, wf_error *doubt,
                               wf_error *err) {
    wf_draws draws = a->draws ? a->draws : b->draws;
    for (size_t j = 0; draws != WF_DRAWS_NO && j < b->part_count; j++) {
        const wf_covered_part *theirs = &b->parts[j];
        if (!theirs->range_count || wf_part_index_is_clear(a, theirs)) continue;
        for (const wf_covered_part *ours = a->parts; ours < a->parts + a->part_count; ours++) {
            if (!ours->range_count || !share_streams(ours, theirs)) continue;
            if (draws) return refuse_streams(ours, theirs, err);
            wf_error_set(doubt, "if the kernel draws random numbers, results of format 1");
            return WF_OK;
        }
    }
    return WF_OK;
}

static wf_status check_coverage(const wf_result *a, const wf_result *b, wf_error *err) {
    for (size_t j = 0; j < b->part_count; j++) {
        const wf_covered_part *theirs = &b->parts[j];
        if (!theirs->range_count) continue;
        // A seed makes no new events of a file.
        const uint64_t *seed = wf_part_index_other_seed(a, theirs->seed);
        if (seed)
            return wf_fail(err, WF_EDATA,
                           "the seed is %" PRIu64 " in one result and %" PRIu64 " in the other",
                           *seed, theirs->seed);
        bool shared = find_part(a, theirs, j) != NULL;
        for (const wf_covered_part *ours = NULL; (ours = wf_part_index_next(a, theirs, ours));) {
            bool chained_twice = ours->first_event != theirs->first_event && shared &&
                                 has_part(b, ours, (size_t)(ours - a->parts));
            if (!chained_twice) WF_TRY(check_apart(ours, theirs, err));
        }
    }
    return WF_OK;
}

// What a merge has changed in place, so that a failure can put it back. All else that it changes is
// in the result's own fields, or lies past the ends of its arrays.
typedef struct undo {
    wf_arena arena;
    struct change {
        void *place;
        const void *before;
        size_t size;
    } * changes;
    size_t count;
} undo;

static bool remember(undo *u, void *place, size_t size) {
    if (!size) return true;
    struct change change = {place, wf_arena_copy(&u->arena, place, size), size};
    struct change *changes = wf_arena_grow(&u->arena, u->changes, u->count, sizeof change);
    if (!change.before || !changes) return false;
    u->changes = changes;
    changes[u->count++] = change;
    return true;
}

static bool remember_part(undo *u, wf_covered_part *part) {
    return remember(u, part, sizeof *part) &&
           remember(u, part->ranges, part->range_count * sizeof *part->ranges) &&
           remember(u, part->splits, part->split_count * sizeof *part->splits);
}

// With no `u`, none of the parts can be in *into yet.
static wf_status add_history(wf_result *into, const wf_result *from, undo *u, wf_error *err) {
    if (u && !(remember(u, into->tally->events, sizeof into->tally->events) &&
               remember(u, into->devices, into->device_count * sizeof *into->devices) &&
               remember(u, into->remarks, into->remark_count * sizeof *into->remarks)))
        return wf_out_of_memory(err);
    for (size_t i = 0; i < from->part_count; i++) {
        const wf_covered_part *given = &from->parts[i];
        wf_covered_part *part = u ? find_part(into, given, i) : NULL;
        if (part && !remember_part(u, part)) return wf_out_of_memory(err);
        if (!part) {
            WF_TRY(wf_result_add_part(into, given, err));
            part = &into->parts[into->part_count - 1];
        }
        if (part->entries < given->entries) part->entries = given->entries;
        if (!part->identity) part->identity = given->identity;
        // Of shards from two releases, those of format 1 have the streams that others may have too.
        if (!part->range_count || (given->range_count && !given->stream_shift))
            part->stream_shift = given->stream_shift;
        for (size_t k = 0; k < given->range_count; k++)
            WF_TRY(wf_part_cover(into, part, given->ranges[k], err));
        for (size_t k = 0; k < given->split_count; k++)
            WF_TRY(wf_part_expect(into, part, &given->splits[k], err));
    }
    for (size_t i = 0; i < from->device_count; i++)
        WF_TRY(wf_result_add_device(into, &from->devices[i], err));
    into->seconds += from->seconds;
    WF_TRY(wf_result_add_reads(into, from, err));
    if (!into->draws) into->draws = from->draws;
    if (!into->integration && from->integration)
        WF_TRY(wf_result_set_integration(into, from->integration, err));
    return wf_result_add_remarks(into, from, err);
}

static wf_status absorb_datasets(wf_result *into, const wf_result *from, wf_error *err) {
    wf_result *sum, before = *into;
    WF_TRY(wf_datasets_merge(into, from, &sum, err));
    *into = *sum;
    *sum = before;
    wf_result_free(sum);
    return WF_OK;
}

wf_status wf_result_absorb(wf_result *into, const wf_result *from, wf_error *err) {
    if (into->dataset_count || from->dataset_count) return absorb_datasets(into, from, err);
    if (into->sample_count || from->sample_count)
        return wf_fail(err, WF_EDATA,
                       "a result that was scaled or added cannot be merged; use add");
    WF_TRY(wf_result_check_origin(into, from, err));
    WF_TRY(wf_part_index_update(into, err));
    WF_TRY(check_coverage(into, from, err));
    wf_error doubt = {""};
    WF_TRY(check_streams(into, from, &doubt, err));

    wf_result before = *into;
    undo u = {0};
    wf_status status = add_history(into, from, &u, err);
    if (!status && *doubt.message)
        status =
            wf_result_remark(into, &(wf_remark){WF_REMARK_CORRELATED, .name = doubt.message}, err);
    if (!status) status = wf_tally_add(into->tally, from->tally, err);
    if (status) {
        while (u.count--) {
            const struct change *change = &u.changes[u.count];
            memcpy(change->place, change->before, change->size);
        }
        before.history = into->history;
        *into = before;
    } else {
        wf_result_update_integration(into);
        wf_result_drop_quantiles(into);
        into->notes = NULL;
        into->note_count = 0;
    }
    wf_arena_release(&u.arena);
    return status;
}

wf_status wf_result_join(wf_result *into, const wf_result *from, wf_error *err) {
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
        WF_TRY(wf_result_add_device(into, &from->devices[i], err));
    return wf_result_add_remarks(into, from, err);
}

static wf_status fill_copy(wf_result *copy, const wf_result *from, wf_error *err) {
    copy->arithmetic = from->arithmetic;
    for (size_t i = 0; i < from->setting_count; i++) {
        const wf_setting *setting = &from->settings[i];
        WF_TRY(wf_result_set(copy, setting->kind, setting->name, setting->value, err));
    }
    for (size_t i = 0; i < from->sample_count; i++)
        WF_TRY(wf_result_add_sample(copy, &from->samples[i], err));
    for (size_t i = 0; i < from->span_count; i++)
        WF_TRY(wf_result_add_span(copy, &from->spans[i], err));
    WF_TRY(add_history(copy, from, NULL, err));
    return wf_tally_add(copy->tally, from->tally, err);
}

wf_status wf_result_clone(const wf_result *from, wf_result **out, wf_error *err) {
    if (from->dataset_count) return wf_datasets_merge(from, NULL, out, err);
    wf_result *copy;
    WF_TRY(wf_result_new(from->outputs, from->output_count, from->kernel, from->fingerprint, &copy,
                         err));
    wf_status status = fill_copy(copy, from, err);
    if (status)
        wf_result_free(copy);
    else
        *out = copy;
    return status;
}
