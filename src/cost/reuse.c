// reuse.c: finds each array's locality from the log of touched lines.
//
// A touch's reuse distance is the number of other lines that were touched since its own last was.
// It hits in a cache that holds more lines than that, as it would under LRU with full
// associativity.
//
// The later half of the log stands for the rest of the job. There a line that is new to the sample
// is seldom new to the job. How many lines an array has in use follows from how many were fetched
// just once and just twice (the Chao1 estimate), and what that leaves over is reuse from afar.
#include <math.h>
#include <string.h>

#include "cost/trace.h"

enum { WARPS_IN_TURN = 32, FIRST = -1, NEAR = 1 << 12, QUANTILES = 8 };

typedef struct history {
    int32_t distance; // or FIRST
    uint8_t fetches;  // of the line so far, up to 3
    bool scattered, latest;
} history;

typedef struct census {
    double lines, late_lines, once, twice; // those first met in the later half; those so fetched
    double fetches, scattered, used_bits;
    double population,
        fresh;             // lines in use; the share of late first touches that are the job's too
    double seen, accesses; // so far, while tallying
} census;

typedef struct analysis {
    wf_trace *t;
    const wf_profile *profile;
    int count;
    history *histories;
    census *censuses, all;
    int32_t *slots; // a hash table from a line to 1 + its latest touch
    uint64_t slot_mask;
    int32_t *tree; // a Fenwick tree that counts the touches that are no longer the latest
    double rest;   // how many times the later half repeats in the rest of the job
} analysis;

// A compute unit runs its warps in turn, an instruction at a time, so they share its cache.
static void interleave(wf_trace *t) {
    wf_touch *mixed = WF_NEW(&t->arena, wf_touch, (size_t)t->touch_count), *to = mixed;
    int gangs = t->gang_count;
    WF_PUSH(&t->arena, t->gang_starts, t->gang_count, t->touch_count);
    for (int first = 0; first < gangs; first += WARPS_IN_TURN) {
        int count = gangs - first < WARPS_IN_TURN ? gangs - first : WARPS_IN_TURN,
            next[WARPS_IN_TURN];
        const int *ends = t->gang_starts + first + 1;
        memcpy(next, ends - 1, (size_t)count * sizeof *next);
        for (int gang = 0; to < mixed + ends[count - 1]; gang = (gang + 1) % count) {
            if (next[gang] == ends[gang]) continue;
            do *to++ = t->touches[next[gang]++];
            while (next[gang] < ends[gang] && !t->touches[next[gang]].opens);
        }
    }
    t->touches = mixed;
}

static int32_t *slot_of(const analysis *a, int array, uint64_t line) {
    uint64_t at = (line + ((uint64_t)array << 40)) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    for (;; at++) {
        int32_t *slot = &a->slots[at & a->slot_mask];
        const wf_touch *touch = *slot ? &a->t->touches[*slot - 1] : NULL;
        if (!touch || (touch->line == line && touch->array == array)) return slot;
    }
}

static int superseded_up_to(const analysis *a, int touch) {
    int count = 0;
    for (int i = touch + 1; i > 0; i &= i - 1) count += a->tree[i];
    return count;
}

static void supersede(analysis *a, int touch) {
    a->histories[touch].latest = false;
    for (int i = touch + 1; i <= a->count; i += i & -i) a->tree[i]++;
}

// The level that serves a touch: a cache, or after those memory.
static int level_of(const wf_profile *profile, double distance) {
    int level = 0;
    while (level < profile->cache_count &&
           distance * profile->line_bytes >= profile->caches[level].bytes)
        level++;
    return level;
}

// Hardware fetches ahead of lines that are asked for in order, as a sort's batch of columns is.
static bool follows_neighbour(const analysis *a, int now) {
    const wf_touch *touch = &a->t->touches[now];
    if (a->t->code->recipe.schedule.sort == WF_ON &&
        a->t->arrays[touch->array].found.kind == WF_ARRAY_COLUMN)
        return true;
    int32_t before = touch->line ? *slot_of(a, touch->array, touch->line - 1) : now + 1;
    return before && now - before < NEAR && a->histories[before - 1].fetches;
}

// A touch that hits in the first level inherits what has been used of its line since the fetch.
static void follow(analysis *a, int now) {
    wf_touch *touch = &a->t->touches[now];
    census *c = &a->censuses[touch->array];
    history *h = &a->histories[now];
    int32_t *slot = slot_of(a, touch->array, touch->line), before = *slot - 1;
    *slot = now + 1;
    *h = (history){FIRST, .latest = true};
    if (before >= 0) {
        int superseded_since = now - (int)a->all.lines - superseded_up_to(a, before);
        h->distance = now - before - 1 - superseded_since;
        h->fetches = a->histories[before].fetches;
        supersede(a, before);
        uint64_t used = a->t->touches[before].used;
        if (level_of(a->profile, h->distance) == 0) {
            touch->used |= used;
            return;
        }
        c->used_bits += wf_lane_count(used);
    } else {
        c->lines++, a->all.lines++;
        if (now >= a->count / 2) c->late_lines++, a->all.late_lines++;
    }
    h->fetches += h->fetches < 3;
    h->scattered = c->fetches && !follows_neighbour(a, now);
    c->fetches++;
    c->scattered += h->scattered;
}

static void count_lines(analysis *a) {
    for (int i = 0; i < a->count; i++) {
        if (!a->histories[i].latest) continue;
        census *c = &a->censuses[a->t->touches[i].array];
        c->used_bits += wf_lane_count(a->t->touches[i].used);
        c->once += a->histories[i].fetches == 1;
        c->twice += a->histories[i].fetches == 2;
    }
    for (int i = 0; i < a->t->array_count; i++) {
        census *c = &a->censuses[i];
        const wf_array *array = &a->t->arrays[i];
        double to_come = c->late_lines * a->rest;
        double unseen = c->twice ? c->once * c->once / (2 * c->twice) : INFINITY;
        unseen =
            fmin(unseen, fmax(ceil((double)array->size / a->profile->line_bytes) - c->lines, 0));
        if (array->found.kind == WF_ARRAY_COLUMN) unseen = to_come;
        c->population = c->lines + (to_come ? unseen : 0);
        c->fresh = to_come > unseen ? unseen / to_come : 1;
    }
}

// Counts `weight` times a line that comes from that distance, which is infinite if it is new.
static void serve(analysis *a, int now, double distance, double weight) {
    const wf_touch *touch = &a->t->touches[now];
    wf_locality *found = &a->t->arrays[touch->array].found;
    int level = level_of(a->profile, distance);
    if (level < a->profile->cache_count) {
        found->hit_rates[level] += weight;
    } else {
        found->memory_bytes += weight * a->profile->line_bytes;
    }
    if (isfinite(distance))
        found->distances[distance < 1 ? 0 : 1 + ilogb(fmin(distance, 0x1p31))] += weight;
    double seconds = weight * wf_line_seconds(a->t, level, a->histories[now].scattered);
    found->seconds += seconds;
    a->t->sites[touch->site].waiting += seconds / (1 + a->rest / 2);
}

// It comes from beyond all that the sample has met. Lines that the sample never fetched twice come
// round in a cycle, and others at random. Meanwhile other arrays bring in new lines too.
static void serve_from_afar(analysis *a, int now, double weight) {
    const census *c = &a->censuses[a->t->touches[now].array];
    double span = (c->population - c->seen) * a->all.late_lines / c->late_lines;
    double part = c->twice ? (now % QUANTILES + 0.5) / QUANTILES : 1;
    serve(a, now, a->all.seen + part * span, weight);
}

static void tally(analysis *a, int now) {
    const wf_touch *touch = &a->t->touches[now];
    census *c = &a->censuses[touch->array];
    wf_locality *found = &a->t->arrays[touch->array].found;
    double repeats = now >= a->count / 2 ? a->rest : 0, weight = 1 + repeats;
    c->accesses += weight * touch->lanes;
    found->hit_rates[0] += weight * (touch->lanes - 1); // the lanes that share the first one's line
    found->distances[0] += weight * (touch->lanes - 1);
    if (a->histories[now].distance != FIRST) {
        serve(a, now, a->histories[now].distance, weight);
        return;
    }
    c->seen++, a->all.seen++;
    serve(a, now, INFINITY, 1 + repeats * c->fresh);
    if (repeats && c->fresh < 1) serve_from_afar(a, now, repeats * (1 - c->fresh));
}

static void conclude(const analysis *a, const census *c, wf_array *array) {
    const wf_trace *t = a->t;
    wf_locality *found = &array->found;
    int line = a->profile->line_bytes;
    found->accesses = array->accesses / t->events;
    found->spatial = c->used_bits / (c->fetches * (line < 64 ? line : 64));
    found->scattered = c->scattered / c->fetches;
    found->footprint = fmin(c->population, c->lines + c->late_lines * a->rest) * line;
    for (int i = 0; i < a->profile->cache_count; i++)
        found->hit_rates[i] =
            fmin(found->hit_rates[i] / c->accesses + (i ? found->hit_rates[i - 1] : 0), 1);
    for (int i = 0; i < WF_DISTANCE_BUCKETS; i++) found->distances[i] /= c->accesses;
    found->memory_bytes *= found->accesses / c->accesses;
    found->seconds *= found->accesses / c->accesses * (double)t->request->events;
}

void wf_find_locality(wf_trace *t) {
    if (t->request->profile->is_gpu) interleave(t);
    size_t count = (size_t)t->touch_count, slots = 2;
    while (slots < 2 * count) slots *= 2;
    analysis a = {t,
                  t->request->profile,
                  t->touch_count,
                  .histories = WF_NEW(&t->arena, history, count),
                  .censuses = WF_NEW(&t->arena, census, (size_t)t->array_count),
                  .slots = WF_NEW(&t->arena, int32_t, slots),
                  .slot_mask = slots - 1,
                  .tree = WF_NEW(&t->arena, int32_t, count + 1),
                  .rest = 2 * fmax((double)t->request->events / t->events - 1, 0)};
    for (int now = 0; now < a.count; now++) follow(&a, now);
    count_lines(&a);
    for (int now = 0; now < a.count; now++) tally(&a, now);
    for (int i = 0; i < t->array_count; i++)
        if (a.censuses[i].fetches) conclude(&a, &a.censuses[i], &t->arrays[i]);
}
