// ordering.c: moves to the front the choices that answer the highest scores.
#include "plan/ordering.h"

#include <string.h>

enum { MOST_ANSWERS = 9 };
static const double notable = 0.2;

// The likeliest first.
static const char *const answers[WF_CONCERNS][MOST_ANSWERS] = {
    [WF_CONCERN_ARITHMETIC] = {"lanes", "block", "registers", "blocks", "inline"},
    [WF_CONCERN_SUMMING] = {"window", "depth", "checks", "accumulators"},
    [WF_CONCERN_DIVERGENCE] = {"gather", "refill", "sort", "spread", "coalesce", "flatten", "lanes",
                               "block"},
    [WF_CONCERN_LATENCY] = {"lanes", "isa", "inline"},
    [WF_CONCERN_COLUMNS] = {"prefetch", "block", "blocks", "unroll", "width", "registers", "events",
                            "order", "reads"},
    [WF_CONCERN_TABLES] = {"layout", "reads"},
    [WF_CONCERN_BINS] = {"bins", "replicas", "block"},
    [WF_CONCERN_LAUNCH] = {"blocks", "events", "finish", "combine"}};

// Moves a choice forward to `place`, unless it is before that. Returns the next place.
static int put_at(wf_search_space *space, int place, const char *name) {
    for (int i = place; i < space->count; i++) {
        wf_dimension d = space->dimensions[i], *to = space->dimensions + place;
        if (strcmp(d.choice->name, name) != 0) continue;
        memmove(to + 1, to, (size_t)(i - place) * sizeof d);
        *to = d;
        return place + 1;
    }
    return place;
}

void wf_order_search(wf_search_space *space, const wf_forecast *forecast) {
    wf_forecast left = *forecast;
    for (int place = 0;;) {
        int highest = 0;
        for (int i = 1; i < WF_CONCERNS; i++)
            if (left.scores[i] > left.scores[highest]) highest = i;
        if (!(left.scores[highest] >= notable)) return;
        left.scores[highest] = 0;
        for (int i = 0; i < MOST_ANSWERS && answers[highest][i]; i++)
            place = put_at(space, place, answers[highest][i]);
    }
}
