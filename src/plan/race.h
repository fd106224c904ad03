// race.h: the schedules that have entered a search, and the races that tell them apart.
//
// Proposals gather in a heat. Its plans are built in parallel, and then timed in turns with the
// leader, so that a slow spell of the machine falls on all alike.
#ifndef WF_PLAN_RACE_H
#define WF_PLAN_RACE_H

#include "base/arena.h"
#include "plan/lab.h"

enum { WF_MOST_IN_HEAT = 64 };

typedef struct wf_entrant {
    wf_schedule asked, completed, made; // see wf_lab
    struct wf_entrant *same;            // an earlier one that turned out to be the same schedule
    bool declined;
    char *failure;  // why, if that is because the device's compiler or driver failed on it
    void *plan;     // NULL unless it is likely to race again
    double seconds; // for each event, at best; infinite until it is timed
    int timings;
    double entered; // how long the search had run when it was first timed
} wf_entrant;

typedef struct wf_race {
    wf_lab *lab;
    double start;
    double deadline; // for proposals: early enough to leave time for the final
    bool cut_short;  // the deadline had passed when the final began
    wf_arena arena;
    wf_entrant **entrants;
    int entrant_count;
    int raced; // entrants from here on are the next heat
    wf_entrant *first, *leader;
    double scatter; // the sum of the fractions by which `repeats` timings differed from the best
    int repeats;
} wf_race;

// Builds and times the first schedule, whatever the budget. Close the race even if this fails.
wf_status wf_race_open(wf_race *, wf_lab *, const wf_schedule *first, double budget, wf_error *);
void wf_race_close(wf_race *);

bool wf_race_is_late(const wf_race *);

// The mean fraction by which a repeated timing has differed from its schedule's best.
double wf_race_noise(const wf_race *);

// Adds a schedule to the heat, unless it is known or the budget is spent, and runs a full heat.
wf_status wf_race_propose(wf_race *, const wf_schedule *, wf_error *err);
wf_status wf_race_run_heat(wf_race *, wf_error *err);

// Races one schedule against the leader, whatever the budget.
wf_status wf_race_seed(wf_race *, const wf_schedule *, wf_error *err);

// The timed entrant that a proposal led to, or NULL.
const wf_entrant *wf_race_find(const wf_race *, const wf_schedule *asked);

// Races the fastest few and the first afresh, and makes the winner the leader.
wf_status wf_race_run_final(wf_race *, wf_error *err);

// WF_EDEVICE, with the reason, if the device failed on any schedule.
wf_status wf_race_first_failure(const wf_race *, wf_error *err);

// The distinct timed entrants: the leader, and then from fast to slow. The race owns the array.
wf_status wf_race_rank(wf_race *, wf_entrant ***out, int *count, wf_error *err);

// Times up to WF_MOST_IN_HEAT schedules against each other, whatever the budget. One that is
// declined gets NaN. They join the race but cannot lead it, so rank it first.
wf_status wf_race_compare(wf_race *, const wf_schedule *, int count, double *seconds, wf_error *);

#endif
