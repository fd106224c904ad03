// search.h: proposes schedules. It knows no choice by name, and no device.
#ifndef WF_PLAN_SEARCH_H
#define WF_PLAN_SEARCH_H

#include <stdint.h>

#include "plan/race.h"
#include "schedule/space.h"

enum { WF_MOST_DIMENSIONS = 30, WF_MOST_IN_PRODUCT = 1000 };

// A choice that is open, with at least two values to try, the plainest first. A 0 leaves it unmade.
typedef struct wf_dimension {
    const wf_choice *choice;
    int values[WF_MOST_CANDIDATES + 1];
    int count;
} wf_dimension;

typedef struct wf_search_space {
    wf_schedule pinned; // what every schedule in it has
    wf_dimension dimensions[WF_MOST_DIMENSIONS];
    int count;
} wf_search_space;

// The choices that matter to a kernel with those traits, apart from those that are pinned. `usual`
// is what Warpfold makes of the pinned schedule, and its values are among those to try.
void wf_search_space_of(const wf_target *, unsigned traits, const wf_schedule *pinned,
                        const wf_schedule *usual, wf_search_space *out);

// How many combinations it has, before any is declined or found to be another's twin.
uint64_t wf_search_space_size(const wf_search_space *);

// Lists the classes that have an open choice, and returns their count.
int wf_search_space_classes(const wf_search_space *, const char *names[WF_MOST_DIMENSIONS]);

// `base`, with one class's open choices as `donor` has them.
wf_schedule wf_search_space_graft(const wf_search_space *, wf_schedule base,
                                  const wf_schedule *donor, const char *class_name);

// Each takes a race that was opened on the pinned schedule, and leaves the winner as its leader.
// Both end early when the budget is spent.

// Climbs until nothing near the leader is better.
wf_status wf_search_nearby(wf_race *, const wf_search_space *, wf_error *err);

// Tries every combination if there are at most WF_MOST_IN_PRODUCT. Otherwise it tries every
// combination within each class, and every pair of steps across classes, around the leader.
wf_status wf_search_exhaustively(wf_race *, const wf_search_space *, wf_error *err);

#endif
