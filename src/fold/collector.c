// collector.c: a hash table of entries, or a list of the best fills so far.
#include "fold/collector.h"

#include <string.h>

#include "base/pages.h"
#include "base/small.h"
#include "base/sort.h"
#include "data/wide.h"

enum { FEWEST_SLOTS = 1 << 8, SORTED_AT_ONCE = 1 << 11, NEAR_SLOTS = 1 << 14, AHEAD = 32 };
enum { EPOCH_BITS = 42 }; // so many numbers cannot overflow an entry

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

static wf_status make_room(wf_collector *c, size_t room, wf_error *err) {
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

// ---- Entries. A slot is free while its label is 0. A slot's number is the hash's highest bits, so
// a table that grows is read and written in order.

WF_INLINE uint64_t mix(uint64_t x) {
    unsigned __int128 product = (unsigned __int128)x * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

WF_INLINE uint64_t hash_of(const uint64_t *entry, size_t stride, int keys) {
    uint64_t hash = (uint32_t)entry[(size_t)keys * stride];
    for (int k = 0; k < keys; k++)
        hash = mix(hash * UINT64_C(0xd6e8feb86659fd93) ^ entry[(size_t)k * stride]);
    return hash;
}

// Moves the entries in the first `old` slots to their places, from the last one down. The few that
// would land among those that have yet to move wait until the end.
WF_INLINE wf_status move_entries(wf_collector *c, size_t old, int keys, wf_error *err) {
    size_t width = (size_t)keys + WF_ENTRY_WORDS, size = width * sizeof *c->words;
    int shift = __builtin_clzll(c->room - 1);
    uint64_t *table = c->words, *end = table + c->room * width;
    wf_text late = {0};
    for (uint64_t *entry = table + old * width; entry > table;) {
        entry -= width;
        if (!entry[keys]) continue;
        uint64_t *home = table + (hash_of(entry, 1, keys) >> shift) * width, *to = home;
        while (to < end && to[keys]) to += width;
        if (home > entry && to < end) {
            memcpy(to, entry, size);
        } else {
            wf_text_append(&late, entry, size);
        }
        memset(entry, 0, size);
    }
    for (size_t at = 0; at < late.size; at += size) {
        const uint64_t *entry = (const uint64_t *)(late.data + at);
        size_t slot = hash_of(entry, 1, keys) >> shift;
        while (table[slot * width + (size_t)keys]) slot = (slot + 1) & (c->room - 1);
        memcpy(table + slot * width, entry, size);
    }
    wf_status status = wf_text_status(&late, err);
    wf_text_release(&late);
    return status;
}

// A table is at most half full, so that it can be sorted in place. One that fits a core's cache is
// emptier still, since there a second probe costs more than all the rest.
WF_INLINE wf_status grow(wf_collector *c, size_t more, int keys, wf_error *err) {
    size_t old = c->room, room = wf_larger(old, FEWEST_SLOTS);
    while (room < 2 * (c->count + more) || (room <= NEAR_SLOTS && room < 16 * c->count)) room *= 2;
    if (room == old) return WF_OK;
    WF_TRY(make_room(c, room, err));
    return move_entries(c, old, keys, err);
}

WF_INLINE bool has_keys(const uint64_t *entry, const uint64_t *posted, size_t stride, int keys) {
    bool same = true;
    for (int k = 0; k < keys; k++) same &= entry[k] == posted[(size_t)k * stride];
    return same;
}

WF_INLINE void add_entries(wf_collector *c, const wf_posted *p, int keys, bool far, bool best) {
    size_t width = (size_t)keys + WF_ENTRY_WORDS, stride = p->word_stride, count = p->count;
    int shift = __builtin_clzll(c->room - 1);
    const uint64_t *words = p->words, *labels = words + (size_t)keys * stride;
    uint64_t epoch = best ? 0 : c->posted >> EPOCH_BITS << 32;
    uint64_t *table = c->words, *end = table + c->room * width, *homes[WF_MOST_POSTED + AHEAD];
    for (size_t i = 0; far && i < count + AHEAD; i++) {
        homes[i] = table + (i < count ? hash_of(words + i, stride, keys) >> shift : 0) * width;
        if (i < AHEAD) __builtin_prefetch(homes[i], 1);
    }
    for (size_t i = 0; i < count; i++) {
        if (far) __builtin_prefetch(homes[i + AHEAD], 1);
        if (far) __builtin_prefetch(homes[i + AHEAD] + 2 * width - 1, 1);
        uint64_t label = labels[i] | epoch;
        uint64_t *entry =
            far ? homes[i] : table + (hash_of(words + i, stride, keys) >> shift) * width;
        while (__builtin_expect(entry[keys] != label || !has_keys(entry, words + i, stride, keys),
                                0)) {
            if (!entry[keys]) {
                for (int k = 0; k < keys; k++) entry[k] = words[(size_t)k * stride + i];
                entry[keys] = label;
                c->count++;
                break;
            }
            entry = entry + width == end ? table : entry + width;
        }
        uint64_t low = labels[WF_ENTRY_LOW * stride + i], high = labels[WF_ENTRY_HIGH * stride + i];
        uint64_t *number = entry + keys + WF_ENTRY_LOW;
        if (!best) {
            high += __builtin_add_overflow(number[0], low, number);
            number[1] += high;
        } else if (low > number[0] || (low == number[0] && high < number[1])) {
            number[0] = low;
            number[1] = high;
        }
    }
    c->posted += count;
}

bool wf_collector_is_near(const wf_collector *c) {
    return !c->output->kept && c->count <= NEAR_SLOTS / 4;
}

WF_INLINE wf_status collect_entries(wf_collector *c, const wf_posted *p, int keys, wf_error *err) {
    WF_TRY(grow(c, p->count, keys, err));
    if (wf_output_has(c->output, WF_ROLE_BEST)) {
        add_entries(c, p, keys, true, true);
    } else if (!wf_collector_is_near(c)) {
        add_entries(c, p, keys, true, false);
    } else {
        add_entries(c, p, keys, false, false);
    }
    return WF_OK;
}

WF_INLINE void pack_entries(wf_collector *c, int keys) {
    size_t width = (size_t)keys + WF_ENTRY_WORDS;
    uint64_t *next = c->words, *end = c->words + c->room * width;
    for (const uint64_t *entry = c->words; entry < end; entry += width) {
        bool is_used = entry[keys];
        memmove(next, entry, width * sizeof *entry);
        next += is_used * width;
    }
}

static wf_status drain_entries(wf_collector *c, wf_tally *into, int output, wf_error *err) {
    int keys = wf_key_axes(c->output), width = keys + WF_ENTRY_WORDS;
    keys == 1 ? pack_entries(c, 1) : pack_entries(c, keys);
    wf_sort_records(c->words, c->words + c->count * (size_t)width, c->count,
                    (wf_sorting){width, keys, c->count});
    return wf_tally_set_entries(into, output, c->words, c->count, (size_t)width, err);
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
    return make_room(c, wf_smaller(most, wf_larger(FEWEST_SLOTS, 8 * c->room)), err);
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
    if (c->output->kept) return collect_top(c, p, err);
    int keys = wf_key_axes(c->output);
    return keys == 1   ? collect_entries(c, p, 1, err)
           : keys == 2 ? collect_entries(c, p, 2, err)
                       : collect_entries(c, p, keys, err);
}

wf_status wf_collector_drain(wf_collector *c, wf_tally *into, int output, wf_error *err) {
    wf_status status = WF_OK;
    if (c->output->kept) {
        wf_collector_select(c);
        status = wf_tally_set_items(into, output, c->words, c->count, err);
    } else if (c->count) {
        status = drain_entries(c, into, output, err);
    }
    wf_collector_clear(c);
    return status;
}
