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

static wf_trial *original_of(wf_trial *trial) {
    while (trial && trial->same) trial = trial->same;
    return trial;
}

static wf_trial *proposed_as(const wf_contest *contest, const wf_schedule *asked) {
    for (int i = 0; i < contest->trial_count; i++)
        if (is_same(&contest->trials[i]->asked, asked)) return contest->trials[i];
    return NULL;
}

const wf_trial *wf_contest_find(const wf_contest *contest, const wf_schedule *asked) {
    const wf_trial *trial = original_of(proposed_as(contest, asked));
    return trial && trial->timings ? trial : NULL;
}

bool wf_contest_is_late(const wf_contest *contest) {
    return contest->lab->now(contest->lab) >= contest->deadline;
}

static wf_status check_wanted(const wf_lab *lab, wf_error *err) {
    if (!lab->cancelled || !atomic_load(lab->cancelled)) return WF_OK;
    return wf_fail(err, WF_ECANCELLED, "the search was cancelled");
}

static wf_status enter(wf_contest *contest, const wf_schedule *asked, wf_error *err) {
    if (proposed_as(contest, asked)) return WF_OK;
    wf_trial *trial = WF_NEW(&contest->arena, wf_trial, 1);
    wf_trial **trials = wf_arena_grow(&contest->arena, contest->trials,
                                      (size_t)contest->trial_count, sizeof *trials);
    if (!trial || !trials) return wf_out_of_memory(err);
    *trial = (wf_trial){.asked = *asked, .seconds = INFINITY};
    contest->trials = trials;
    trials[contest->trial_count++] = trial;
    return WF_OK;
}

static void unload(wf_contest *contest, wf_trial *trial) {
    if (trial->plan) contest->lab->release(contest->lab, trial->plan);
    trial->plan = NULL;
}

// ---- Building

typedef struct batch {
    wf_contest *contest;
    wf_trial **trials;
} batch;

// A search cannot do without its first schedule, so the reason for ruling that out is an error.
static wf_status absorb_decline(const wf_contest *contest, wf_trial *trial, wf_status status,
                                wf_error *err) {
    if (trial == contest->first || (status != WF_EDECLINED && status != WF_EDEVICE)) return status;
    trial->declined = true;
    if (status == WF_EDECLINED) return WF_OK;
    trial->failure = strdup(err->message);
    return trial->failure ? WF_OK : wf_out_of_memory(err);
}

static wf_status complete_one(void *context, int index, wf_error *err) {
    const batch *b = context;
    wf_trial *trial = b->trials[index];
    wf_lab *lab = b->contest->lab;
    WF_TRY(check_wanted(lab, err));
    return absorb_decline(b->contest, trial,
                          lab->complete(lab, &trial->asked, &trial->completed, err), err);
}

static wf_status build_one(void *context, int index, wf_error *err) {
    const batch *b = context;
    wf_trial *trial = b->trials[index];
    wf_lab *lab = b->contest->lab;
    WF_TRY(check_wanted(lab, err));
    if (trial->plan || trial->same || trial->declined || wf_contest_is_late(b->contest))
        return WF_OK;
    return absorb_decline(b->contest, trial,
                          lab->build(lab, &trial->asked, &trial->plan, &trial->made, err), err);
}

static wf_status build_all(wf_contest *contest, wf_trial **trials, int count, wf_error *err) {
    return wf_in_parallel(count, contest->lab->builders, build_one, &(batch){contest, trials}, err);
}

// Some twins show before they are built, and some only after.
static void find_twins(wf_contest *contest) {
    for (int i = contest->raced; i < contest->trial_count; i++) {
        wf_trial *trial = contest->trials[i];
        for (int j = 0; j < i && !trial->same && !trial->declined; j++) {
            wf_trial *earlier = contest->trials[j];
            if (earlier->same || (j < contest->raced ? !earlier->timings : earlier->declined))
                continue;
            if (trial->plan ? is_same(&trial->made, &earlier->made)
                            : is_same(&trial->completed, &earlier->completed))
                trial->same = earlier;
        }
        if (trial->same) unload(contest, trial);
    }
}

static wf_status build_heat(wf_contest *contest, wf_error *err) {
    batch heat = {contest, contest->trials + contest->raced};
    int count = contest->trial_count - contest->raced;
    WF_TRY(wf_in_parallel(count, contest->lab->builders, complete_one, &heat, err));
    find_twins(contest);
    WF_TRY(build_all(contest, heat.trials, count, err));
    find_twins(contest);
    contest->raced = contest->trial_count;
    return WF_OK;
}

// ---- Racing

typedef struct lane {
    wf_trial *trial;
    double best, spent; // in this race
    bool dropped;
} lane;

typedef struct race {
    lane lanes[WF_MOST_IN_HEAT + 1];
    int count;
} race;

static lane *lane_of(race *r, const wf_trial *trial) {
    for (int i = 0; i < r->count; i++)
        if (r->lanes[i].trial == trial) return &r->lanes[i];
    return NULL;
}

static void line_up(race *r, wf_trial *trial) {
    if (trial->plan && !lane_of(r, trial)) r->lanes[r->count++] = (lane){trial, .best = INFINITY};
}

static lane *fastest(race *r) {
    lane *best = r->lanes;
    for (int i = 1; i < r->count; i++)
        if (r->lanes[i].best < best->best) best = &r->lanes[i];
    return best;
}

double wf_contest_noise(const wf_contest *contest) {
    return contest->repeats ? contest->scatter / contest->repeats : 0;
}

static int rounds_in_full(const wf_contest *contest) {
    return (int)fmin(FEWEST_ROUNDS + wf_contest_noise(contest) / noise_per_round, MOST_ROUNDS);
}

static void note_time(wf_contest *contest, wf_trial *trial, double seconds) {
    if (trial->timings++) {
        contest->scatter += fmin(fabs(seconds / trial->seconds - 1), 1);
        contest->repeats++;
    }
    trial->seconds = fmin(trial->seconds, seconds);
}

// Each round starts one lane later, so that no schedule always follows the same one.
static wf_status run_round(wf_contest *contest, race *r, int round, wf_error *err) {
    wf_lab *lab = contest->lab;
    for (int i = 0; i < r->count; i++) {
        lane *l = &r->lanes[(i + round) % r->count];
        if (l->dropped || (round > 1 && l->spent > most_racing_time)) continue;
        WF_TRY(check_wanted(lab, err));
        double start = lab->now(lab), seconds;
        WF_TRY(lab->time(lab, l->trial->plan, &seconds, err));
        l->spent += lab->now(lab) - start;
        l->best = fmin(l->best, seconds);
        if (!l->trial->timings) l->trial->entered = start - contest->start;
        note_time(contest, l->trial, seconds);
    }
    return WF_OK;
}

// A schedule stays in while noise could be all that keeps it from a clear lead. The leader, in the
// first lane, stays in as the yardstick. Returns whether it has any rival left.
static bool drop_losers(const wf_contest *contest, race *r, int rounds) {
    double doubt = 1 + noise_reach * wf_contest_noise(contest) / rounds;
    double limit = doubt * fmin(fastest(r)->best, clear_lead * r->lanes[0].best);
    bool contested = false;
    for (lane *l = r->lanes + 1; l < r->lanes + r->count; l++) {
        l->dropped |= l->best > limit;
        contested |= !l->dropped;
    }
    return contested;
}

static void crown(wf_contest *contest, wf_trial *leader) {
    contest->leader = leader;
    if (contest->lab->lead) contest->lab->lead(contest->lab, leader->plan);
}

static void unload_also_rans(wf_contest *contest) {
    for (int i = 0; i < contest->trial_count; i++) {
        wf_trial *trial = contest->trials[i];
        if (!trial->plan || trial == contest->first || trial == contest->leader) continue;
        int faster = 0;
        for (int j = 0; j < contest->trial_count; j++)
            faster += contest->trials[j]->seconds < trial->seconds;
        if (faster >= FINALISTS) unload(contest, trial);
    }
}

wf_status wf_contest_run_heat(wf_contest *contest, wf_error *err) {
    int from = contest->raced;
    WF_TRY(build_heat(contest, err));
    race r = {.count = 0};
    line_up(&r, contest->leader);
    for (int i = from; i < contest->trial_count; i++) line_up(&r, contest->trials[i]);
    bool contested = r.count > 1;
    for (int round = 0; contested && round < HEAT_ROUNDS; round++) {
        WF_TRY(run_round(contest, &r, round, err));
        contested = drop_losers(contest, &r, round + 1) && !(round && wf_contest_is_late(contest));
    }
    bool overtaken = fastest(&r)->best < clear_lead * r.lanes[0].best;
    crown(contest, overtaken ? fastest(&r)->trial : contest->leader);
    unload_also_rans(contest);
    return WF_OK;
}

wf_status wf_contest_propose(wf_contest *contest, const wf_schedule *schedule, wf_error *err) {
    if (wf_contest_is_late(contest)) return WF_OK;
    WF_TRY(enter(contest, schedule, err));
    // Twice the builders, since some proposals turn out to be twins or are declined.
    int full = 2 * contest->lab->builders, waiting = contest->trial_count - contest->raced;
    if (waiting < WF_MOST_IN_HEAT && (waiting < LEAST_IN_HEAT || waiting < full)) return WF_OK;
    return wf_contest_run_heat(contest, err);
}

wf_status wf_contest_seed(wf_contest *contest, const wf_schedule *schedule, wf_error *err) {
    double deadline = contest->deadline;
    contest->deadline = INFINITY;
    WF_TRY(enter(contest, schedule, err));
    WF_TRY(wf_contest_run_heat(contest, err));
    contest->deadline = deadline;
    return WF_OK;
}

// The first schedule's own timings tell how noisy the device is, and how long a final will take.
wf_status wf_contest_open(wf_contest *contest, wf_lab *lab, const wf_schedule *first, double budget,
                          wf_error *err) {
    *contest = (wf_contest){.lab = lab, .start = lab->now(lab), .deadline = INFINITY};
    WF_TRY(enter(contest, first, err));
    contest->first = contest->leader = contest->trials[0];
    WF_TRY(build_heat(contest, err));
    race r = {.count = 0};
    line_up(&r, contest->first);
    double round_start = 0;
    for (int round = 0; round < FEWEST_ROUNDS; round++) {
        round_start = lab->now(lab);
        WF_TRY(run_round(contest, &r, round, err));
    }
    crown(contest, contest->first);
    double final = (lab->now(lab) - round_start) * (FINALISTS + 1) * rounds_in_full(contest);
    contest->deadline = contest->start + budget - fmin(final, budget / 2);
    return WF_OK;
}

void wf_contest_close(wf_contest *contest) {
    for (int i = 0; i < contest->trial_count; i++) {
        unload(contest, contest->trials[i]);
        free(contest->trials[i]->failure);
    }
    wf_arena_release(&contest->arena);
}

// ---- Results

wf_status wf_contest_first_failure(const wf_contest *contest, wf_error *err) {
    for (int i = 0; i < contest->trial_count; i++)
        if (contest->trials[i]->failure)
            return wf_fail(err, WF_EDEVICE, "%s", contest->trials[i]->failure);
    return WF_OK;
}

static int by_time(const void *left, const void *right) {
    double a = (*(wf_trial *const *)left)->seconds, b = (*(wf_trial *const *)right)->seconds;
    return (a > b) - (a < b);
}

wf_status wf_contest_rank(wf_contest *contest, wf_trial ***out, int *count, wf_error *err) {
    wf_trial **ranked = WF_NEW(&contest->arena, wf_trial *, (size_t)contest->trial_count);
    if (!ranked) return wf_out_of_memory(err);
    ranked[0] = contest->leader;
    *count = 1;
    for (int i = 0; i < contest->trial_count; i++)
        if (contest->trials[i]->timings && contest->trials[i] != contest->leader)
            ranked[(*count)++] = contest->trials[i];
    qsort(ranked + 1, (size_t)*count - 1, sizeof *ranked, by_time);
    *out = ranked;
    return WF_OK;
}

// Nobody drops out of such a race.
static wf_status race_in_full(wf_contest *contest, wf_trial **trials, int count, race *r,
                              wf_error *err) {
    WF_TRY(build_all(contest, trials, count, err));
    r->count = 0;
    for (int i = 0; i < count; i++) line_up(r, trials[i]);
    for (int round = 0, rounds = rounds_in_full(contest); round < rounds; round++)
        WF_TRY(run_round(contest, r, round, err));
    return WF_OK;
}

// A time from a quieter spell would flatter its schedule. So finalists keep only what they do here,
// and the others' times move as that of the fastest so far does.
wf_status wf_contest_run_final(wf_contest *contest, wf_error *err) {
    contest->cut_short = wf_contest_is_late(contest);
    contest->deadline = INFINITY;
    wf_trial **ranked, *finalists[FINALISTS + 1] = {contest->first};
    int count, entered = 1;
    WF_TRY(wf_contest_rank(contest, &ranked, &count, err));
    if (count == 1) return WF_OK;
    for (int i = 0; i < count && i < FINALISTS; i++)
        if (ranked[i] != contest->first) finalists[entered++] = ranked[i];
    const wf_trial *favourite = ranked[ranked[1]->seconds < ranked[0]->seconds];
    double before = favourite->seconds;
    race r;
    WF_TRY(race_in_full(contest, finalists, entered, &r, err));
    const lane *yardstick = lane_of(&r, favourite);
    for (int i = 0; i < count; i++) {
        const lane *l = lane_of(&r, ranked[i]);
        if (l || yardstick)
            ranked[i]->seconds = l ? l->best : ranked[i]->seconds / before * yardstick->best;
    }
    crown(contest, fastest(&r)->trial);
    return WF_OK;
}

wf_status wf_contest_compare(wf_contest *contest, const wf_schedule *schedules, int count,
                             double *seconds, wf_error *err) {
    contest->deadline = INFINITY;
    for (int i = 0; i < count; i++) WF_TRY(enter(contest, &schedules[i], err));
    WF_TRY(build_heat(contest, err));
    wf_trial *distinct[WF_MOST_IN_HEAT];
    int distinct_count = 0;
    for (int i = 0; i < count; i++) {
        wf_trial *trial = original_of(proposed_as(contest, &schedules[i]));
        int at = 0;
        while (at < distinct_count && distinct[at] != trial) at++;
        if (at == distinct_count) distinct[distinct_count++] = trial;
    }
    race r;
    WF_TRY(race_in_full(contest, distinct, distinct_count, &r, err));
    for (int i = 0; i < count; i++) {
        const lane *l = lane_of(&r, original_of(proposed_as(contest, &schedules[i])));
        seconds[i] = l ? l->best : NAN;
    }
    return WF_OK;
}
