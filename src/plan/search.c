// search.c: climbs from the default schedule, or sweeps whole products of choices.
//
// A step of the climb changes each choice alone, all from the same origin so that they compile
// side by side, and then joins the changes that helped. Only where no single change helps does it
// try two at once: first within a class, whose choices interact most, and then across classes.
#include "plan/search.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_SWEEPS = 3 };

// The values are in order, rising or falling, and stay so. Not to make a choice is the plainest.
static void admit(wf_dimension *d, int value) {
    int at = 0, sign = d->values[1] > d->values[0] ? 1 : -1;
    for (int i = 0; i < d->count; i++) {
        if (d->values[i] == value) return;
        at += value && sign * d->values[i] < sign * value;
    }
    memmove(d->values + at + 1, d->values + at, (size_t)(d->count++ - at) * sizeof *d->values);
    d->values[at] = value;
}

void wf_search_space_of(const wf_target *target, unsigned traits, const wf_schedule *pinned,
                        const wf_schedule *usual, wf_search_space *out) {
    *out = (wf_search_space){.pinned = *pinned};
    for (int i = 0; wf_choice_at(i) && out->count < WF_MOST_DIMENSIONS; i++) {
        wf_dimension d = {.choice = wf_choice_at(i)};
        d.count = wf_choice_candidates(d.choice, target, traits, d.values);
        if (d.count < 2 || !wf_choice_is_open(d.choice, pinned)) continue;
        admit(&d, wf_choice_get(d.choice, usual));
        out->dimensions[out->count++] = d;
    }
}

// A class that is NULL is the whole space.
static bool is_in_class(const wf_dimension *d, const char *class_name) {
    return !class_name || strcmp(d->choice->class_name, class_name) == 0;
}

static uint64_t size_of_class(const wf_search_space *space, const char *class_name) {
    uint64_t size = 1;
    for (const wf_dimension *d = space->dimensions; d < space->dimensions + space->count; d++)
        if (is_in_class(d, class_name) && __builtin_mul_overflow(size, d->count, &size))
            return UINT64_MAX;
    return size;
}

uint64_t wf_search_space_size(const wf_search_space *space) { return size_of_class(space, NULL); }

int wf_search_space_classes(const wf_search_space *space, const char *names[WF_MOST_DIMENSIONS]) {
    int count = 0;
    for (const wf_dimension *d = space->dimensions; d < space->dimensions + space->count; d++) {
        int at = 0;
        while (at < count && !is_in_class(d, names[at])) at++;
        if (at == count) names[count++] = d->choice->class_name;
    }
    return count;
}

wf_schedule wf_search_space_graft(const wf_search_space *space, wf_schedule base,
                                  const wf_schedule *donor, const char *class_name) {
    for (const wf_dimension *d = space->dimensions; d < space->dimensions + space->count; d++)
        if (is_in_class(d, class_name))
            wf_choice_set(d->choice, &base, wf_choice_get(d->choice, donor));
    return base;
}

// How many places a value is from the origin's in its dimension: 0 only if it is the origin's.
static int distance(const wf_dimension *d, const wf_entrant *origin, int index) {
    int present = wf_choice_get(d->choice, &origin->made), nearest = 0;
    for (int i = 1; i < d->count; i++)
        if (abs(d->values[i] - present) < abs(d->values[nearest] - present)) nearest = i;
    return index == nearest ? d->values[index] != present : abs(index - nearest);
}

// What the origin left open stays open, and so can follow the change.
static wf_schedule changed(wf_schedule schedule, const wf_dimension *d, int index) {
    wf_choice_set(d->choice, &schedule, d->values[index]);
    return schedule;
}

// Near values come first, since the budget may end at any time. Half of what is left of it is kept
// for joining the gains, and *finished says whether the other half was enough.
static wf_status change_each(wf_race *race, const wf_search_space *space, const wf_entrant *origin,
                             bool *finished, wf_error *err) {
    wf_lab *lab = race->lab;
    double halfway = (lab->now(lab) + race->deadline) / 2;
    *finished = true;
    for (int reach = 1; reach <= WF_MOST_CANDIDATES; reach++) {
        for (const wf_dimension *d = space->dimensions; d < space->dimensions + space->count; d++) {
            for (int i = 0; i < d->count && *finished; i++) {
                if (distance(d, origin, i) != reach) continue;
                wf_schedule schedule = changed(origin->asked, d, i);
                WF_TRY(wf_race_propose(race, &schedule, err));
                *finished = lab->now(lab) <= halfway;
            }
        }
    }
    return wf_race_run_heat(race, err);
}

typedef struct gain {
    const wf_dimension *dimension;
    int index;
    double seconds;
} gain;

static int largest_first(const void *left, const void *right) {
    double a = ((const gain *)left)->seconds, b = ((const gain *)right)->seconds;
    return (a > b) - (a < b);
}

// Tries the best two changes together, the best three, and so on.
static wf_status join_gains(wf_race *race, const wf_search_space *space, const wf_entrant *origin,
                            wf_error *err) {
    gain gains[WF_MOST_DIMENSIONS];
    size_t count = 0;
    for (const wf_dimension *d = space->dimensions; d < space->dimensions + space->count; d++) {
        gain best = {NULL, 0, origin->seconds};
        for (int i = 0; i < d->count; i++) {
            wf_schedule schedule = changed(origin->asked, d, i);
            const wf_entrant *entrant = wf_race_find(race, &schedule);
            if (entrant && entrant->seconds < best.seconds) best = (gain){d, i, entrant->seconds};
        }
        if (best.dimension) gains[count++] = best;
    }
    qsort(gains, count, sizeof *gains, largest_first);
    wf_schedule schedule = origin->asked;
    for (size_t i = 0; i < count; i++) {
        schedule = changed(schedule, gains[i].dimension, gains[i].index);
        WF_TRY(wf_race_propose(race, &schedule, err));
    }
    return wf_race_run_heat(race, err);
}

static wf_status change_pair(wf_race *race, const wf_dimension *a, const wf_dimension *b,
                             const wf_entrant *origin, int reach, wf_error *err) {
    for (int i = 0; i < a->count; i++) {
        for (int j = 0; j < b->count; j++) {
            int along_a = distance(a, origin, i), along_b = distance(b, origin, j);
            if (!along_a || !along_b || along_a > reach || along_b > reach) continue;
            wf_schedule schedule = changed(changed(origin->asked, a, i), b, j);
            WF_TRY(wf_race_propose(race, &schedule, err));
        }
    }
    return WF_OK;
}

// Stops as soon as there is a new leader, since single changes from there are the better bet.
static wf_status change_pairs(wf_race *race, const wf_search_space *space, const wf_entrant *origin,
                              bool within_class, wf_error *err) {
    const wf_dimension *end = space->dimensions + space->count;
    for (const wf_dimension *a = space->dimensions; a < end; a++)
        for (const wf_dimension *b = a + 1; b < end && race->leader == origin; b++)
            if (within_class == is_in_class(a, b->choice->class_name))
                WF_TRY(change_pair(race, a, b, origin, within_class ? 2 : 1, err));
    return wf_race_run_heat(race, err);
}

// Only a schedule that is new to the race can take the lead, so the climb ends.
wf_status wf_search_nearby(wf_race *race, const wf_search_space *space, wf_error *err) {
    for (const wf_entrant *exhausted = NULL; exhausted != race->leader && !wf_race_is_late(race);) {
        const wf_entrant *origin = race->leader;
        bool finished;
        WF_TRY(change_each(race, space, origin, &finished, err));
        WF_TRY(join_gains(race, space, origin, err));
        if (!finished) continue;
        exhausted = origin;
        WF_TRY(change_pairs(race, space, origin, true, err));
        WF_TRY(change_pairs(race, space, origin, false, err));
    }
    return wf_race_run_final(race, err);
}

// Tries every combination of a class's choices, with the other classes as the leader has them.
static wf_status sweep(wf_race *race, const wf_search_space *space, const char *class_name,
                       wf_error *err) {
    wf_schedule schedule = race->leader->asked;
    for (uint64_t number = 0, size = size_of_class(space, class_name); number < size; number++) {
        uint64_t digits = number;
        for (int i = space->count - 1; i >= 0; i--) {
            const wf_dimension *d = &space->dimensions[i];
            if (!is_in_class(d, class_name)) continue;
            schedule = changed(schedule, d, (int)(digits % (uint64_t)d->count));
            digits /= (uint64_t)d->count;
        }
        WF_TRY(wf_race_propose(race, &schedule, err));
    }
    return wf_race_run_heat(race, err);
}

wf_status wf_search_exhaustively(wf_race *race, const wf_search_space *space, wf_error *err) {
    if (wf_search_space_size(space) <= WF_MOST_IN_PRODUCT) {
        WF_TRY(sweep(race, space, NULL, err));
        return wf_race_run_final(race, err);
    }
    const char *classes[WF_MOST_DIMENSIONS];
    int class_count = wf_search_space_classes(space, classes);
    const wf_entrant *origin = NULL;
    for (int pass = 0; pass < MOST_SWEEPS && origin != race->leader; pass++) {
        origin = race->leader;
        for (int i = 0; i < class_count; i++) WF_TRY(sweep(race, space, classes[i], err));
        WF_TRY(change_pairs(race, space, race->leader, false, err));
    }
    return wf_race_run_final(race, err);
}
