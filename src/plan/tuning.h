// tuning.h: what a search found: the ranking, and what each class of choices contributed.
//
// Times are seconds for each event. One that could not be measured is NaN.
#ifndef WF_PLAN_TUNING_H
#define WF_PLAN_TUNING_H

#include "plan/search.h"

typedef struct wf_ranked {
    const char *schedule;
    const char *changes; // where it differs from the default schedule; "default" if nowhere
    double seconds;
    int timings;
    double entered; // how long the search had run when it was first timed
} wf_ranked;

typedef struct wf_contribution {
    const char *class_name;
    const char *choices; // the winner's, in this class
    double alone;        // the plainest schedule with those choices
    double without;      // the winner with the plainest in their place
} wf_contribution;

struct wf_tuning {
    wf_arena arena; // holds all that is pointed at
    const char *kernel, *device, *hardware;
    const char *pinned; // "" if nothing is
    uint64_t events, timed_events, verified_events;
    uint64_t combinations;
    bool exhaustive, cut_short, remembered;
    double seconds; // that the search took, without the study

    wf_ranked *ranking; // the winner is first
    int count, declined;
    const char *failure; // NULL, or the first of those that the device failed on, and why
    int default_rank;    // from 0
    double noise;        // the mean fraction by which a repeated timing differed from the best

    // The study is a race of its own, so it has its own time for the winner.
    const char *plainest; // NULL if there was no study
    double plainest_seconds, winner_seconds;
    wf_contribution classes[WF_MOST_DIMENSIONS];
    int class_count;
};

// A copy of a schedule's text that the tuning owns, or NULL if memory has run out.
const char *wf_tuning_spell(wf_tuning *, const wf_schedule *, wf_dialect);

// Both take a race whose search has ended, in this order.
wf_status wf_tuning_rank(wf_tuning *, wf_race *, wf_dialect, wf_error *err);
wf_status wf_tuning_study(wf_tuning *, wf_race *, const wf_search_space *, wf_dialect,
                          wf_error *err);

#endif
