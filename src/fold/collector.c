// collector.c: a collector's memory, and its list of the best fills so far.
#include "fold/collector.h"

#include <string.h>

#include "base/pages.h"
#include "base/small.h"
#include "base/sort.h"

enum { FEWEST_ITEMS = 1 << 8, SORTED_AT_ONCE = 1 << 11 };

wf_collector wf_collector_of(const wf_output *output) {
    return (wf_collector){output, .bar = {UINT64_MAX, UINT64_MAX}};
}

static size_t size_of(const wf_collector *c) {
    return c->room * (size_t)wf_posted_words(c->output) * sizeof *c->words;
}

void wf_collector_clear(wf_collector *c) {
    if (c->words) wf_array_free(c->words, size_of(c));
    *c = wf_collector_of(c->output);
}

wf_status wf_collector_make_room(wf_collector *c, size_t room, wf_error *err) {
    size_t size = room * (size_t)wf_posted_words(c->output) * sizeof *c->words;
    uint64_t *words = room >> 32 ? NULL : wf_array_grow(c->words, size_of(c), size);
    if (!words)
        return wf_fail(err, WF_ENOMEM, "out of memory for the %s of '%s'",
                       c->output->kept ? "values" : "keys", c->output->name);
    wf_array_expect_dense(words, size);
    c->words = words;
    c->room = room;
    return WF_OK;
}

// ---- The best fills

void wf_collector_select(wf_collector *c) {
    int width = wf_item_words(c->output);
    size_t kept = (size_t)c->output->kept;
    if (!c->count) return;
    wf_sort_records(c->words, c->words + c->count * (size_t)width, c->count,
                    (wf_sorting){width, width, kept});
    if (c->count < kept) return;
    c->count = kept;
    const uint64_t *last = c->words + (kept - 1) * (size_t)width;
    if (wf_compare_words(last, c->bar, 2) < 0) memcpy(c->bar, last, sizeof c->bar);
}

// Where the values rise, nearly all pass the bar, and the last ones are enough to stop the others.
static bool consult_last(wf_collector *c, const wf_posted *p) {
    size_t kept = (size_t)c->output->kept;
    if (p->count < 4 * kept) return false;
    uint64_t worst = 0;
    for (size_t i = p->count - kept; i < p->count; i++)
        worst = wf_larger(worst, p->words[i * p->fill_stride]);
    if (worst >= c->bar[0]) return false;
    c->bar[0] = worst;
    c->bar[1] = UINT64_MAX;
    return true;
}

// Half of the room is for sorting.
static wf_status make_place(wf_collector *c, wf_error *err) {
    size_t most = 2 * wf_larger(2 * (size_t)c->output->kept, SORTED_AT_ONCE);
    if (c->room >= most) {
        wf_collector_select(c);
        return WF_OK;
    }
    return wf_collector_make_room(c, wf_smaller(most, wf_larger(FEWEST_ITEMS, 8 * c->room)), err);
}

static wf_status collect_top(wf_collector *c, const wf_posted *p, wf_error *err) {
    size_t width = (size_t)wf_item_words(c->output);
    size_t before = c->count;
    bool rises = consult_last(c, p);
    for (size_t i = 0; i < p->count; i++) {
        const uint64_t *fill = p->words + i * p->fill_stride;
        if (*fill > c->bar[0] || (*fill == c->bar[0] && fill[p->word_stride] > c->bar[1])) continue;
        if (c->count == c->room / 2) WF_TRY(make_place(c, err));
        uint64_t *item = c->words + c->count++ * width;
        for (size_t w = 0; w < width; w++) item[w] = fill[w * p->word_stride];
    }
    rises &= c->count - before <= 2 * (size_t)c->output->kept;
    if (!rises && c->count >= 2 * (size_t)c->output->kept) wf_collector_select(c);
    return WF_OK;
}

wf_status wf_collect(wf_collector *c, const wf_posted *p, wf_error *err) {
    if (!p->count) return WF_OK;
    return (c->output->kept ? collect_top : wf_collect_entries)(c, p, err);
}

wf_status wf_collector_drain(wf_collector *c, wf_tally *into, int output, wf_error *err) {
    wf_status status = WF_OK;
    if (c->output->kept) {
        wf_collector_select(c);
        status = wf_tally_set_items(into, output, c->words, c->count, err);
    } else if (c->count) {
        status = wf_drain_entries(c, into, output, err);
    }
    wf_collector_clear(c);
    return status;
}
