// spans.c: keeps a sum of samples from counting an event twice, however its terms were nested.
//
// A derived result has no parts. It keeps spans instead, which are just enough to find an overlap.
#include <stdlib.h>

#include "fold/hash.h"
#include "result/internal.h"

wf_status wf_result_add_span(wf_result *result, const wf_event_span *span, wf_error *err) {
    wf_event_span *all =
        wf_arena_grow(&result->history, result->spans, result->span_count, sizeof *all);
    if (!all) return wf_out_of_memory(err);
    result->spans = all;
    all[result->span_count++] = *span;
    return WF_OK;
}

static uint64_t hash_origin(const wf_result *result) {
    wf_hash hash;
    wf_hash_start(&hash);
    wf_hash_bytes(&hash, result->fingerprint, sizeof result->fingerprint);
    for (size_t i = 0; i < result->setting_count; i++) {
        wf_hash_string(&hash, result->settings[i].name);
        wf_hash_string(&hash, result->settings[i].value);
    }
    return XXH3_128bits_digest(&hash).low64;
}

static uint64_t hash_word(uint64_t word, uint64_t tag) {
    return XXH3_64bits_withSeed(&word, sizeof word, tag);
}

static wf_status add_part(wf_result *sum, const wf_covered_part *part, wf_draws draws,
                          uint64_t origin, wf_error *err) {
    bool is_generated = part->kind == WF_PART_GENERATED;
    // Generated events are their streams. Without draws, those of two kernels have nothing in
    // common.
    uint64_t streams = hash_word(part->seed, draws == WF_DRAWS_NO ? origin : 0);
    uint64_t events =
        XXH3_64bits_withSeed(part->fingerprint, sizeof part->fingerprint, part->identity);
    for (const wf_range *range = part->ranges; range < part->ranges + part->range_count; range++) {
        if (part->kind == WF_PART_FILE || part->identity)
            WF_TRY(wf_result_add_span(sum, &(wf_event_span){origin, events, *range}, err));
        if (is_generated || draws == WF_DRAWS_YES)
            WF_TRY(wf_result_add_span(
                sum, &(wf_event_span){origin, streams, wf_part_streams(part, *range)}, err));
    }
    return WF_OK;
}

static wf_status add_spans(wf_result *sum, const wf_result *sample, wf_error *err) {
    for (size_t i = 0; i < sample->span_count; i++)
        WF_TRY(wf_result_add_span(sum, &sample->spans[i], err));
    uint64_t origin = hash_origin(sample);
    for (size_t i = 0; i < sample->part_count; i++)
        WF_TRY(add_part(sum, &sample->parts[i], sample->draws, origin, err));
    return WF_OK;
}

typedef struct owned_span {
    wf_event_span span;
    size_t sample;
} owned_span;

static int by_place(const void *left, const void *right) {
    const owned_span *a = left, *b = right;
    const uint64_t x[] = {a->span.origin, a->span.source, a->span.range.begin, a->sample};
    const uint64_t y[] = {b->span.origin, b->span.source, b->span.range.begin, b->sample};
    for (size_t i = 0; i < WF_COUNT_OF(x); i++)
        if (x[i] != y[i]) return x[i] < y[i] ? -1 : 1;
    return 0;
}

// Names two samples whose spans overlap, if there are any.
static bool find_overlap(const wf_result *sum, owned_span *all, wf_error *pair) {
    qsort(all, sum->span_count, sizeof *all, by_place);
    const owned_span *farthest = all;
    for (const owned_span *next = all + 1; next < all + sum->span_count; next++) {
        bool alike = next->span.origin == farthest->span.origin &&
                     next->span.source == farthest->span.source;
        if (alike && next->sample != farthest->sample &&
            next->span.range.begin < farthest->span.range.end) {
            wf_error_set(pair, "%.900s and %.900s", sum->samples[farthest->sample].name,
                         sum->samples[next->sample].name);
            return true;
        }
        if (!alike || next->span.range.end > farthest->span.range.end) farthest = next;
    }
    return false;
}

static wf_status check_spans(wf_result *sum, owned_span *all, wf_error *err) {
    wf_error pair;
    if (find_overlap(sum, all, &pair))
        return wf_fail(err, WF_EDATA,
                       "%s hold some of the same events, or drew the same random numbers, with the "
                       "same kernel and settings; give a result once, with its whole factor, and "
                       "give each job that generates events a seed of its own",
                       pair.message);
    for (size_t i = 0; i < sum->span_count; i++) all[i].span.origin = 0;
    if (!find_overlap(sum, all, &pair)) return WF_OK;
    return wf_result_remark(sum, &(wf_remark){WF_REMARK_CORRELATED, .name = pair.message}, err);
}

// A sum that format 1 could hold can still be made from its stored terms.
static bool is_stored_term_again(const wf_result *sum, const wf_result *const *samples,
                                 size_t index) {
    const wf_sample *term = &sum->samples[index];
    bool again = false;
    for (size_t i = 0; samples[index]->draws == WF_DRAWS_UNKNOWN && i < index; i++) {
        if (strcmp(sum->samples[i].name, term->name) != 0) continue;
        if (sum->samples[i].factor == term->factor) return false;
        again = true;
    }
    return again;
}

wf_status wf_result_gather_spans(wf_result *sum, const wf_result *const *samples, wf_error *err) {
    owned_span *all = NULL;
    wf_arena scratch = {0};
    wf_status status = WF_OK;
    for (size_t i = 0, known = 0; i < sum->sample_count && !status; i++) {
        if (!is_stored_term_again(sum, samples, i)) status = add_spans(sum, samples[i], err);
        for (; known < sum->span_count && !status; known++) {
            all = wf_arena_grow(&scratch, all, known, sizeof *all);
            if (all)
                all[known] = (owned_span){sum->spans[known], i};
            else
                status = wf_out_of_memory(err);
        }
    }
    if (!status && all) status = check_spans(sum, all, err);
    wf_arena_release(&scratch);
    return status;
}
