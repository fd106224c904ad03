// entry_table.c: a core's hash table of entries.
//
// A slot is free while its label is 0. Slots follow the hash's highest bits, so a table that grows
// is read and written in order. Two entries may have one name, since a tally adds them up.
#include <string.h>

#include "base/pages.h"
#include "base/small.h"
#include "base/sort.h"
#include "data/wide.h"
#include "fold/collector.h"

enum { FEWEST_SLOTS = 1 << 8, NEAR_ENTRIES = 12 << 10, FEW_FILLS = 8, AHEAD = 64 };
enum { MOST_SPARE_SLOTS = 1 << 20, EMPTIEST = 32, ROOMY = 5 }; // the last two in slots for an entry
enum { EPOCH_BITS = 42 }; // so many numbers cannot overflow an entry

// Fills in columns, and their table. No store to that can change this.
typedef struct batch {
    uint64_t *table, *end;
    const uint64_t *words;
    uint64_t epoch; // is part of each label
    int shift, keys;
    bool best;
} batch;

WF_INLINE size_t width_of(int keys) { return (size_t)keys + WF_ENTRY_WORDS; }

WF_INLINE batch batch_of(const wf_collector *c, const uint64_t *words, int keys, bool best) {
    return (batch){c->words, c->words + c->room * width_of(keys),
                   words,    .shift = __builtin_clz((uint32_t)c->room - 1),
                   keys,     best};
}

WF_INLINE uint64_t word_of(batch b, size_t fill, int word) {
    return b.words[(size_t)word * WF_POSTED_STRIDE + fill];
}

WF_INLINE uint64_t *entry_at(batch b, size_t slot) { return b.table + slot * width_of(b.keys); }

WF_INLINE uint32_t mix(uint32_t hash, uint64_t more) {
    return ((hash ^ hash >> 15) + (uint32_t)more) * 0x9e3779b1;
}

// The hash multiplies only 32 bits, as every vector unit can.
WF_INLINE void find_homes(batch b, size_t count, uint32_t *restrict homes) {
    for (size_t i = 0; i < count; i++) {
        uint32_t hash = 0;
        for (int k = 0; k < b.keys; k++)
            hash = mix(mix(hash, word_of(b, i, k) >> 32), word_of(b, i, k));
        homes[i] = mix(hash, word_of(b, i, b.keys)) >> b.shift;
    }
    memset(homes + count, 0, AHEAD * sizeof *homes);
}

WF_INLINE bool has_name(batch b, const uint64_t *entry, size_t fill) {
    for (int k = 0; k < b.keys; k++)
        if (__builtin_expect(entry[k] != word_of(b, fill, k), 0)) return false;
    return entry[b.keys] == (word_of(b, fill, b.keys) | b.epoch);
}

WF_INLINE void add_number(uint64_t *number, uint64_t low, uint64_t high) {
    high += __builtin_add_overflow(number[0], low, number);
    number[1] += high;
}

WF_INLINE void add_fill(batch b, size_t home, size_t fill, size_t *entries) {
    uint64_t *entry = entry_at(b, home);
    while (__builtin_expect(!has_name(b, entry, fill), 0)) {
        if (!entry[b.keys]) {
            for (int k = 0; k < b.keys; k++) entry[k] = word_of(b, fill, k);
            entry[b.keys] = word_of(b, fill, b.keys) | b.epoch;
            ++*entries;
            break;
        }
        entry += width_of(b.keys);
        if (entry == b.end) entry = b.table;
    }
    uint64_t *number = entry + b.keys + WF_ENTRY_LOW, low = word_of(b, fill, b.keys + WF_ENTRY_LOW);
    uint64_t high = word_of(b, fill, b.keys + WF_ENTRY_HIGH);
    if (!b.best) {
        add_number(number, low, high);
    } else if (low > number[0] || (low == number[0] && high < number[1])) {
        number[0] = low;
        number[1] = high;
    }
}

WF_INLINE void fetch(batch b, size_t slot) {
    __builtin_prefetch(entry_at(b, slot), 1);
    if (b.keys > 1) __builtin_prefetch(entry_at(b, slot + 1) - 1, 1);
}

// This and add_in_rounds return how many entries they made.
WF_INLINE size_t add_in_turn(batch b, size_t count, bool is_far) {
    uint32_t homes[WF_MOST_POSTED + AHEAD];
    size_t made = 0;
    find_homes(b, count, homes);
    for (size_t i = 0; is_far && i < AHEAD; i++) fetch(b, homes[i]);
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++) {
        if (is_far) fetch(b, homes[i + AHEAD]);
        add_fill(b, homes[i], i, &made);
    }
    return made;
}

// Adds a fill if the slot has its entry or is free, without a branch. Returns 1 if it is neither.
WF_INLINE uint64_t try_slot(batch b, size_t slot, size_t fill, size_t *entries) {
    uint64_t *entry = entry_at(b, slot), label = word_of(b, fill, b.keys) | b.epoch;
    uint64_t is_free = !entry[b.keys], difference = 0;
    for (int k = 0; k < b.keys; k++)
        difference |= (entry[k] |= word_of(b, fill, k) & -is_free) ^ word_of(b, fill, k);
    difference |= (entry[b.keys] |= label & -is_free) ^ label;
    uint64_t misses = difference != 0;
    add_number(entry + b.keys + WF_ENTRY_LOW,
               word_of(b, fill, b.keys + WF_ENTRY_LOW) & (misses - 1),
               word_of(b, fill, b.keys + WF_ENTRY_HIGH) & (misses - 1));
    *entries += is_free;
    return misses;
}

// Leaves the fills that must try the next slot, and returns how many those are.
WF_INLINE size_t make_round(batch b, uint32_t *slots, uint16_t *fills, size_t count, bool is_first,
                            size_t *entries) {
    size_t left = 0;
    for (size_t first = 0; first < count; first += AHEAD) {
        uint64_t missed = 0;
        for (size_t i = wf_smaller(first + AHEAD, count); i-- > first;) {
            if (is_first) fetch(b, slots[i + AHEAD]);
            missed = 2 * missed + try_slot(b, slots[i], is_first ? i : fills[i], entries);
        }
        for (; missed; missed &= missed - 1, left++) {
            size_t i = first + (size_t)__builtin_ctzll(missed);
            fills[left] = is_first ? (uint16_t)i : fills[i];
            slots[left] = (slots[i] + 1) & UINT32_MAX >> b.shift;
            fetch(b, (size_t)slots[left] + (is_first ? 1 : 2));
        }
    }
    return left;
}

// For a crowded table, where wrong guesses at a branch would throw away the loads in flight.
WF_INLINE size_t add_in_rounds(batch b, size_t count) {
    uint32_t slots[WF_MOST_POSTED + AHEAD];
    uint16_t fills[WF_MOST_POSTED];
    size_t made = 0;
    find_homes(b, count, slots);
    for (size_t i = 0; i < AHEAD; i++) fetch(b, slots[i]);
    count = make_round(b, slots, fills, count, true, &made);
    while (count > FEW_FILLS) count = make_round(b, slots, fills, count, false, &made);
    for (size_t i = 0; i < count; i++) add_fill(b, slots[i], fills[i], &made);
    return made;
}

// Takes the entries out of the first `old` slots, from the last ones down, and adds them anew.
WF_INLINE void move_entries(wf_collector *c, size_t old, int keys, bool best) {
    size_t width = width_of(keys);
    uint64_t columns[width * WF_POSTED_STRIDE];
    batch b = batch_of(c, columns, keys, best);
    for (size_t end = old; end; end -= FEWEST_SLOTS) {
        uint64_t *entries = entry_at(b, end - FEWEST_SLOTS);
        size_t count = 0;
        for (const uint64_t *entry = entries; entry < entry_at(b, end); entry += width) {
            for (size_t w = 0; w < width; w++) columns[w * WF_POSTED_STRIDE + count] = entry[w];
            count += entry[keys] != 0;
            if (end > FEWEST_SLOTS) __builtin_prefetch(entry - FEWEST_SLOTS * width, 1);
        }
        memset(entries, 0, FEWEST_SLOTS * width * sizeof *entries);
        c->count += add_in_turn(b, count, true) - count;
    }
}

// A table is at most half full, so that it can be sorted in place. A second probe costs more than
// all the rest of a fill, so the table also doubles once that would have saved what it costs.
static size_t room_for(const wf_collector *c, size_t more) {
    size_t room = wf_larger(c->room, FEWEST_SLOTS);
    while (room < 2 * (c->count + more)) room *= 2;
    bool pays = room < wf_smaller(EMPTIEST * c->count, MOST_SPARE_SLOTS) &&
                (double)c->posted * (double)c->count > (double)(room * room);
    return pays ? 2 * room : room;
}

bool wf_collector_is_near(const wf_collector *c) {
    return !c->output->kept && c->count <= NEAR_ENTRIES;
}

WF_INLINE wf_status add(wf_collector *c, const wf_posted *p, int keys, bool best, wf_error *err) {
    size_t old = c->room, room = room_for(c, p->count);
    if (room > old) {
        WF_TRY(wf_collector_make_room(c, room, err));
        move_entries(c, old, keys, best);
    }
    batch b = batch_of(c, p->words, keys, best);
    b.epoch = best ? 0 : c->posted >> EPOCH_BITS << 32;
    c->count += wf_collector_is_near(c)               ? add_in_turn(b, p->count, false)
                : best || c->room >= ROOMY * c->count ? add_in_turn(b, p->count, true)
                                                      : add_in_rounds(b, p->count);
    c->posted += p->count;
    return WF_OK;
}

WF_INLINE wf_status add_any(wf_collector *c, const wf_posted *p, wf_error *err) {
    int keys = wf_key_axes(c->output);
    if (wf_output_has(c->output, WF_ROLE_BEST))
        return keys == 1 ? add(c, p, 1, true, err) : add(c, p, keys, true, err);
    return keys == 1   ? add(c, p, 1, false, err)
           : keys == 2 ? add(c, p, 2, false, err)
                       : add(c, p, keys, false, err);
}

WF_WIDE static wf_status add_wide(wf_collector *c, const wf_posted *p, wf_error *err) {
    return add_any(c, p, err);
}

wf_status wf_collect_entries(wf_collector *c, const wf_posted *p, wf_error *err) {
    return wf_has_wide_vectors() ? add_wide(c, p, err) : add_any(c, p, err);
}

WF_INLINE void pack_entries(wf_collector *c, int keys) {
    size_t width = width_of(keys);
    uint64_t *next = c->words, *end = c->words + c->room * width;
    for (const uint64_t *entry = c->words; entry < end; entry += width) {
        bool is_used = entry[keys];
        __builtin_prefetch(entry + 2 * width * AHEAD);
        memmove(next, entry, width * sizeof *entry);
        next += is_used * width;
    }
}

wf_status wf_drain_entries(wf_collector *c, wf_tally *into, int output, wf_error *err) {
    int keys = wf_key_axes(c->output);
    size_t width = width_of(keys), size = width * sizeof *c->words;
    keys == 1 ? pack_entries(c, 1) : pack_entries(c, keys);
    wf_sort_records(c->words, c->words + c->count * width, c->count,
                    (wf_sorting){(int)width, keys, c->count});
    wf_array_forget(c->words, c->room * size, c->count * size);
    return wf_tally_set_entries(into, output, c->words, c->count, width, err);
}
