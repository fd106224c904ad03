// race.c: builds heats of schedules in parallel, and races them.
#include "plan/race.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"

enum { LEAST_IN_HEAT = 4, HEAT_ROUNDS = 5, FINALISTS = 3 };
enum { FEWEST_ROUNDS = 3, MOST_ROUNDS = 9 }; // of a race in which nobody drops out

static const double clear_lead = 0.99; // of the leader's time, to replace it
static const double noise_reach = 4;   // times the usual scatter: how far off one timing may be
static const double noise_per_round = 0.005; // each such step of scatter earns a further round
static const double most_racing_time = 1;    // in seconds, for one schedule in one race

static bool is_same(const wf_schedule *a, const wf_schedule *b) {
    return memcmp(a, b, sizeof *a) == 0;
}

static wf_entrant *original_of(wf_entrant *entrant) {
    while (entrant && entrant->same) entrant = entrant->same;
    return entrant;
}

static wf_entrant *proposed_as(const wf_race *race, const wf_schedule *asked) {
    for (int i = 0; i < race->entrant_count; i++)
        if (is_same(&race->entrants[i]->asked, asked)) return race->entrants[i];
    return NULL;
}

const wf_entrant *wf_race_find(const wf_race *race, const wf_schedule *asked) {
    const wf_entrant *entrant = original_of(proposed_as(race, asked));
    return entrant && entrant->timings ? entrant : NULL;
}

bool wf_race_is_late(const wf_race *race) { return race->lab->now(race->lab) >= race->deadline; }

static wf_status check_wanted(const wf_lab *lab, wf_error *err) {
    if (!lab->cancelled || !atomic_load(lab->cancelled)) return WF_OK;
    return wf_fail(err, WF_ECANCELLED, "the search was cancelled");
}

static wf_status enter(wf_race *race, const wf_schedule *asked, wf_error *err) {
    if (proposed_as(race, asked)) return WF_OK;
    wf_entrant *entrant = WF_NEW(&race->arena, wf_entrant, 1);
    wf_entrant **entrants =
        wf_arena_grow(&race->arena, race->entrants, (size_t)race->entrant_count, sizeof *entrants);
    if (!entrant || !entrants) return wf_out_of_memory(err);
    *entrant = (wf_entrant){.asked = *asked, .seconds = INFINITY};
    race->entrants = entrants;
    entrants[race->entrant_count++] = entrant;
    return WF_OK;
}

static void unload(wf_race *race, wf_entrant *entrant) {
    if (entrant->plan) race->lab->release(race->lab, entrant->plan);
    entrant->plan = NULL;
}

// ---- Building

typedef struct batch {
    wf_race *race;
    wf_entrant **entrants;
} batch;

// A search cannot do without its first schedule, so the reason for ruling that out is an error.
static wf_status absorb_decline(const wf_race *race, wf_entrant *entrant, wf_status status,
                                wf_error *err) {
    if (entrant == race->first || (status != WF_EDECLINED && status != WF_EDEVICE)) return status;
    entrant->declined = true;
    if (status == WF_EDECLINED) return WF_OK;
    entrant->failure = strdup(err->message);
    return entrant->failure ? WF_OK : wf_out_of_memory(err);
}

static wf_status complete_one(void *context, int index, wf_error *err) {
    const batch *b = context;
    wf_entrant *entrant = b->entrants[index];
    wf_lab *lab = b->race->lab;
    WF_TRY(check_wanted(lab, err));
    return absorb_decline(b->race, entrant,
                          lab->complete(lab, &entrant->asked, &entrant->completed, err), err);
}

static wf_status build_one(void *context, int index, wf_error *err) {
    const batch *b = context;
    wf_entrant *entrant = b->entrants[index];
    wf_lab *lab = b->race->lab;
    WF_TRY(check_wanted(lab, err));
    if (entrant->plan || entrant->same || entrant->declined || wf_race_is_late(b->race))
        return WF_OK;
    return absorb_decline(b->race, entrant,
                          lab->build(lab, &entrant->asked, &entrant->plan, &entrant->made, err),
                          err);
}

static wf_status build_all(wf_race *race, wf_entrant **entrants, int count, wf_error *err) {
    return wf_in_parallel(count, race->lab->builders, build_one, &(batch){race, entrants}, err);
}

// Some twins show before they are built, and some only after.
static void find_twins(wf_race *race) {
    for (int i = race->raced; i < race->entrant_count; i++) {
        wf_entrant *entrant = race->entrants[i];
        for (int j = 0; j < i && !entrant->same && !entrant->declined; j++) {
            wf_entrant *earlier = race->entrants[j];
            if (earlier->same || (j < race->raced ? !earlier->timings : earlier->declined))
                continue;
            if (entrant->plan ? is_same(&entrant->made, &earlier->made)
                              : is_same(&entrant->completed, &earlier->completed))
                entrant->same = earlier;
        }
        if (entrant->same) unload(race, entrant);
    }
}

static wf_status build_heat(wf_race *race, wf_error *err) {
    batch heat = {race, race->entrants + race->raced};
    int count = race->entrant_count - race->raced;
    WF_TRY(wf_in_parallel(count, race->lab->builders, complete_one, &heat, err));
    find_twins(race);
    WF_TRY(build_all(race, heat.entrants, count, err));
    find_twins(race);
    race->raced = race->entrant_count;
    return WF_OK;
}

// ---- Racing

typedef struct lane {
    wf_entrant *entrant;
    double best, spent; // in this race
    bool dropped;
} lane;

typedef struct heat {
    lane lanes[WF_MOST_IN_HEAT + 1];
    int count;
} heat;

static lane *lane_of(heat *r, const wf_entrant *entrant) {
    for (int i = 0; i < r->count; i++)
        if (r->lanes[i].entrant == entrant) return &r->lanes[i];
    return NULL;
}

static void line_up(heat *r, wf_entrant *entrant) {
    if (entrant->plan && !lane_of(r, entrant))
        r->lanes[r->count++] = (lane){entrant, .best = INFINITY};
}

static lane *fastest(heat *r) {
    lane *best = r->lanes;
    for (int i = 1; i < r->count; i++)
        if (r->lanes[i].best < best->best) best = &r->lanes[i];
    return best;
}

double wf_race_noise(const wf_race *race) {
    return race->repeats ? race->scatter / race->repeats : 0;
}

static int rounds_in_full(const wf_race *race) {
    return (int)fmin(FEWEST_ROUNDS + wf_race_noise(race) / noise_per_round, MOST_ROUNDS);
}

static void note_time(wf_race *race, wf_entrant *entrant, double seconds) {
    if (entrant->timings++) {
        race->scatter += fmin(fabs(seconds / entrant->seconds - 1), 1);
        race->repeats++;
    }
    entrant->seconds = fmin(entrant->seconds, seconds);
}

// Each round starts one lane later, so that no schedule always follows the same one.
static wf_status run_round(wf_race *race, heat *r, int round, wf_error *err) {
    wf_lab *lab = race->lab;
    for (int i = 0; i < r->count; i++) {
        lane *l = &r->lanes[(i + round) % r->count];
        if (l->dropped || (round > 1 && l->spent > most_racing_time)) continue;
        WF_TRY(check_wanted(lab, err));
        double start = lab->now(lab), seconds;
        WF_TRY(lab->time(lab, l->entrant->plan, &seconds, err));
        l->spent += lab->now(lab) - start;
        l->best = fmin(l->best, seconds);
        if (!l->entrant->timings) l->entrant->entered = start - race->start;
        note_time(race, l->entrant, seconds);
    }
    return WF_OK;
}

// A schedule stays in while noise could be all that keeps it from a clear lead. The leader, in the
// first lane, stays in as the yardstick. Returns whether it has any rival left.
static bool drop_losers(const wf_race *race, heat *r, int rounds) {
    double doubt = 1 + noise_reach * wf_race_noise(race) / rounds;
    double limit = doubt * fmin(fastest(r)->best, clear_lead * r->lanes[0].best);
    bool contested = false;
    for (lane *l = r->lanes + 1; l < r->lanes + r->count; l++) {
        l->dropped |= l->best > limit;
        contested |= !l->dropped;
    }
    return contested;
}

static void crown(wf_race *race, wf_entrant *leader) {
    race->leader = leader;
    if (race->lab->lead) race->lab->lead(race->lab, leader->plan);
}

static void unload_also_rans(wf_race *race) {
    for (int i = 0; i < race->entrant_count; i++) {
        wf_entrant *entrant = race->entrants[i];
        if (!entrant->plan || entrant == race->first || entrant == race->leader) continue;
        int faster = 0;
        for (int j = 0; j < race->entrant_count; j++)
            faster += race->entrants[j]->seconds < entrant->seconds;
        if (faster >= FINALISTS) unload(race, entrant);
    }
}

wf_status wf_race_run_heat(wf_race *race, wf_error *err) {
    int from = race->raced;
    WF_TRY(build_heat(race, err));
    heat r = {.count = 0};
    line_up(&r, race->leader);
    for (int i = from; i < race->entrant_count; i++) line_up(&r, race->entrants[i]);
    bool contested = r.count > 1;
    for (int round = 0; contested && round < HEAT_ROUNDS; round++) {
        WF_TRY(run_round(race, &r, round, err));
        contested = drop_losers(race, &r, round + 1) && !(round && wf_race_is_late(race));
    }
    bool overtaken = fastest(&r)->best < clear_lead * r.lanes[0].best;
    crown(race, overtaken ? fastest(&r)->entrant : race->leader);
    unload_also_rans(race);
    return WF_OK;
}

wf_status wf_race_propose(wf_race *race, const wf_schedule *schedule, wf_error *err) {
    if (wf_race_is_late(race)) return WF_OK;
    WF_TRY(enter(race, schedule, err));
    // Twice the builders, since some proposals turn out to be twins or are declined.
    int full = 2 * race->lab->builders, waiting = race->entrant_count - race->raced;
    if (waiting < WF_MOST_IN_HEAT && (waiting < LEAST_IN_HEAT || waiting < full)) return WF_OK;
    return wf_race_run_heat(race, err);
}

wf_status wf_race_seed(wf_race *race, const wf_schedule *schedule, wf_error *err) {
    double deadline = race->deadline;
    race->deadline = INFINITY;
    WF_TRY(enter(race, schedule, err));
    WF_TRY(wf_race_run_heat(race, err));
    race->deadline = deadline;
    return WF_OK;
}

// The first schedule's own timings tell how noisy the device is, and how long a final will take.
wf_status wf_race_open(wf_race *race, wf_lab *lab, const wf_schedule *first, double budget,
                       wf_error *err) {
    *race = (wf_race){.lab = lab, .start = lab->now(lab), .deadline = INFINITY};
    WF_TRY(enter(race, first, err));
    race->first = race->leader = race->entrants[0];
    WF_TRY(build_heat(race, err));
    heat r = {.count = 0};
    line_up(&r, race->first);
    double round_start = 0;
    for (int round = 0; round < FEWEST_ROUNDS; round++) {
        round_start = lab->now(lab);
        WF_TRY(run_round(race, &r, round, err));
    }
    crown(race, race->first);
    double final = (lab->now(lab) - round_start) * (FINALISTS + 1) * rounds_in_full(race);
    race->deadline = race->start + budget - fmin(final, budget / 2);
    return WF_OK;
}

void wf_race_close(wf_race *race) {
    for (int i = 0; i < race->entrant_count; i++) {
        unload(race, race->entrants[i]);
        free(race->entrants[i]->failure);
    }
    wf_arena_release(&race->arena);
}

// ---- Results

wf_status wf_race_first_failure(const wf_race *race, wf_error *err) {
    for (int i = 0; i < race->entrant_count; i++)
        if (race->entrants[i]->failure)
            return wf_fail(err, WF_EDEVICE, "%s", race->entrants[i]->failure);
    return WF_OK;
}

static int by_time(const void *left, const void *right) {
    double a = (*(wf_entrant *const *)left)->seconds, b = (*(wf_entrant *const *)right)->seconds;
    return (a > b) - (a < b);
}

wf_status wf_race_rank(wf_race *race, wf_entrant ***out, int *count, wf_error *err) {
    wf_entrant **ranked = WF_NEW(&race->arena, wf_entrant *, (size_t)race->entrant_count);
    if (!ranked) return wf_out_of_memory(err);
    ranked[0] = race->leader;
    *count = 1;
    for (int i = 0; i < race->entrant_count; i++)
        if (race->entrants[i]->timings && race->entrants[i] != race->leader)
            ranked[(*count)++] = race->entrants[i];
    qsort(ranked + 1, (size_t)*count - 1, sizeof *ranked, by_time);
    *out = ranked;
    return WF_OK;
}

// Nobody drops out of such a race.
static wf_status race_in_full(wf_race *race, wf_entrant **entrants, int count, heat *r,
                              wf_error *err) {
    WF_TRY(build_all(race, entrants, count, err));
    r->count = 0;
    for (int i = 0; i < count; i++) line_up(r, entrants[i]);
    for (int round = 0, rounds = rounds_in_full(race); round < rounds; round++)
        WF_TRY(run_round(race, r, round, err));
    return WF_OK;
}

// A time from a quieter spell would flatter its schedule. So finalists keep only what they do here,
// and the others' times move as that of the fastest so far does.
wf_status wf_race_run_final(wf_race *race, wf_error *err) {
    race->cut_short = wf_race_is_late(race);
    race->deadline = INFINITY;
    wf_entrant **ranked, *finalists[FINALISTS + 1] = {race->first};
    int count, entered = 1;
    WF_TRY(wf_race_rank(race, &ranked, &count, err));
    if (count == 1) return WF_OK;
    for (int i = 0; i < count && i < FINALISTS; i++)
        if (ranked[i] != race->first) finalists[entered++] = ranked[i];
    const wf_entrant *favourite = ranked[ranked[1]->seconds < ranked[0]->seconds];
    double before = favourite->seconds;
    heat r;
    WF_TRY(race_in_full(race, finalists, entered, &r, err));
    const lane *yardstick = lane_of(&r, favourite);
    for (int i = 0; i < count; i++) {
        const lane *l = lane_of(&r, ranked[i]);
        if (l || yardstick)
            ranked[i]->seconds = l ? l->best : ranked[i]->seconds / before * yardstick->best;
    }
    crown(race, fastest(&r)->entrant);
    return WF_OK;
}

wf_status wf_race_compare(wf_race *race, const wf_schedule *schedules, int count, double *seconds,
                          wf_error *err) {
    race->deadline = INFINITY;
    for (int i = 0; i < count; i++) WF_TRY(enter(race, &schedules[i], err));
    WF_TRY(build_heat(race, err));
    wf_entrant *distinct[WF_MOST_IN_HEAT];
    int distinct_count = 0;
    for (int i = 0; i < count; i++) {
        wf_entrant *entrant = original_of(proposed_as(race, &schedules[i]));
        int at = 0;
        while (at < distinct_count && distinct[at] != entrant) at++;
        if (at == distinct_count) distinct[distinct_count++] = entrant;
    }
    heat r;
    WF_TRY(race_in_full(race, distinct, distinct_count, &r, err));
    for (int i = 0; i < count; i++) {
        const lane *l = lane_of(&r, original_of(proposed_as(race, &schedules[i])));
        seconds[i] = l ? l->best : NAN;
    }
    return WF_OK;
}
