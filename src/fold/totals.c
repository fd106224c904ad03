// totals.c: lays out the words in which generated code accumulates.
#include "fold/totals.h"

#include <stdlib.h>
#include <string.h>

#include "fold/sums.h"

// The words of an accumulator that lie in the head: for a sum, its marks.
static size_t head_words_of(const wf_accumulator *accumulator) {
    if (wf_role_is_sum(accumulator->role)) return WF_PLANES;
    return (size_t)accumulator->cells * (accumulator->role == WF_ROLE_BEST ? WF_BEST_WORDS : 1);
}

static bool has_many_counts(const wf_accumulator *accumulator) {
    return accumulator->role == WF_ROLE_FILLS && accumulator->cells >= WF_CARRIED_COUNTS;
}

wf_status wf_layout_make(wf_arena *arena, const wf_output *outputs, int count, bool tiled,
                         wf_layout *out, wf_error *err) {
    wf_accumulator *accumulators =
        WF_NEW(arena, wf_accumulator, (size_t)count * WF_ROLE_COUNT + WF_MOST_PINNED);
    size_t *row_counters = WF_NEW(arena, size_t, (size_t)count);
    if (!accumulators || !row_counters) return wf_out_of_memory(err);

    int made = 0;
    size_t words = WF_FAULT_LOCK + 1;
    for (int i = 0; i < count; i++) {
        row_counters[i] = words;
        if (outputs[i].field_count) words += 1 + WF_HASH_PIECES;
    }
    for (int i = 0; i < count; i++)
        for (wf_role role = 0; role < WF_ROLE_COUNT; role++) {
            if (!wf_output_has(&outputs[i], role)) continue;
            if (role != WF_ROLE_NANS && wf_key_axes(&outputs[i])) continue;
            wf_accumulator *next = &accumulators[made++];
            int32_t cells = role == WF_ROLE_NANS ? 1
                            : outputs[i].room    ? outputs[i].room
                                                 : wf_output_cells(&outputs[i]);
            *next = (wf_accumulator){.output = i,
                                     .role = role,
                                     .cells = cells,
                                     .at = words,
                                     .marks = wf_role_is_sum(role) ? words : 0};
            if (tiled || !has_many_counts(next)) words += head_words_of(next);
        }
    *out = (wf_layout){.accumulators = accumulators,
                       .accumulator_count = made,
                       .row_counters = row_counters,
                       .head_words = words};
    for (int i = 0; i < made; i++) {
        if (!tiled && has_many_counts(&accumulators[i])) {
            accumulators[i].at = words;
            words += (size_t)accumulators[i].cells;
        }
        if (!wf_role_is_sum(accumulators[i].role)) continue;
        accumulators[i].at = words;
        if (tiled && outputs[accumulators[i].output].axis_count) continue;
        words += (size_t)accumulators[i].cells * WF_PLANES;
    }
    out->words = words;
    return WF_OK;
}

// Returns the first of the new words.
static size_t grow_head(wf_layout *layout, size_t words) {
    wf_accumulator *all = (wf_accumulator *)layout->accumulators;
    for (int i = 0; i < layout->accumulator_count; i++)
        if (all[i].at >= layout->head_words) all[i].at += words;
    layout->words += words;
    layout->head_words += words;
    return layout->head_words - words;
}

void wf_layout_place_far_tiles(wf_layout *layout) {
    enum { SECTOR = 4 }; // words
    size_t bases = grow_head(layout, 2 * (size_t)layout->tile_count);
    for (int i = 0; i < layout->tile_count; i++) {
        wf_tile *tile = (wf_tile *)&layout->tiles[i];
        tile->words = wf_record_words(tile->terms);
        tile->base = (int)bases + 2 * i;
        tile->at = layout->words + -layout->words % SECTOR;
        layout->words = tile->at + (size_t)tile->cells * (size_t)tile->words;
    }
}

const wf_accumulator *wf_layout_pin(wf_layout *layout, const wf_accumulator *sum, int32_t cell) {
    wf_accumulator *all = (wf_accumulator *)layout->accumulators;
    wf_accumulator *end = all + layout->accumulator_count;
    for (const wf_accumulator *known = end - layout->pinned_count; known < end; known++)
        if (known->output == sum->output && known->role == sum->role && known->cell == cell)
            return known;
    size_t marks = grow_head(layout, WF_PLANES);
    *end = (wf_accumulator){.output = sum->output,
                            .role = sum->role,
                            .cells = 1,
                            .at = layout->words,
                            .marks = marks,
                            .is_pinned = true,
                            .cell = cell};
    layout->words += WF_PLANES;
    layout->accumulator_count++;
    layout->pinned_count++;
    return end;
}

static int by_place(const void *first, const void *second) {
    const wf_accumulator *a = first, *b = second;
    return a->output != b->output ? a->output - b->output : (int)a->role - (int)b->role;
}

const wf_accumulator *wf_layout_find(const wf_layout *layout, int output, wf_role role) {
    return bsearch(&(wf_accumulator){.output = output, .role = role}, layout->accumulators,
                   (size_t)(layout->accumulator_count - layout->pinned_count),
                   sizeof(wf_accumulator), by_place);
}

bool wf_layout_next_span(const wf_layout *layout, const uint64_t *head, wf_span *span) {
    for (; span->accumulator < layout->accumulator_count; span->accumulator++, span->plane = 0) {
        const wf_accumulator *sum = &layout->accumulators[span->accumulator];
        if (!wf_role_is_sum(sum->role)) continue;
        const uint64_t *marks = head + sum->marks;
        while (span->plane < WF_PLANES && !wf_plane_in_use(marks, span->plane)) span->plane++;
        int first = span->plane;
        while (span->plane < WF_PLANES && wf_plane_in_use(marks, span->plane)) span->plane++;
        if (span->plane == first) continue;
        span->at = sum->at + (size_t)first * (size_t)sum->cells;
        span->words = (size_t)(span->plane - first) * (size_t)sum->cells;
        return true;
    }
    return false;
}

bool wf_totals_look_finite(const wf_layout *layout, const uint64_t *totals) {
    const wf_accumulator *end = layout->accumulators + layout->accumulator_count;
    for (const wf_accumulator *sum = layout->accumulators; sum < end; sum++)
        for (int k = WF_HUGE_PLANE; wf_role_is_sum(sum->role) && k < WF_PLANES; k++)
            if (wf_plane_in_use(totals + sum->marks, k) &&
                (sum->cells > 1 || totals[sum->at + (size_t)k]))
                return false;
    return true;
}

void wf_totals_clear(const wf_layout *layout, uint64_t *totals) {
    for (wf_span span = {0}; wf_layout_next_span(layout, totals, &span);)
        memset(totals + span.at, 0, span.words * sizeof *totals);
    memset(totals, 0, layout->head_words * sizeof *totals);
}
