// pace.h: the speed at which a plan has been seen to run, and the claims that suit it.
#ifndef WF_EXEC_PACE_H
#define WF_EXEC_PACE_H

#include <stdbool.h>
#include <stdint.h>

// The time that recent events took. Starts zeroed.
typedef struct wf_cost {
    double events, seconds;
} wf_cost;

// Adds a measurement, and lets the earlier ones fade so that about `memory` of them count.
void wf_cost_add(wf_cost *, uint64_t events, double seconds, int memory);

// Seconds for each event, or 0 until something is measured.
static inline double wf_cost_each(const wf_cost *cost) {
    return cost->events > 0 ? cost->seconds / cost->events : 0;
}

typedef enum wf_pace_kind { WF_PACE_INTERPRETER, WF_PACE_CPU, WF_PACE_GPU } wf_pace_kind;

typedef struct wf_pace {
    bool shared;      // its workers queue for one device; otherwise each is a core of its own
    uint64_t granule; // the fewest events that keep the device busy
    double shortest, longest; // the seconds that a claim should take
    wf_cost cost;             // on the whole device if it is shared, and otherwise on one core
    uint64_t largest;         // the largest claim measured
    double foreseen;          // what a forecast gave for the cost of an event, or 0
} wf_pace;

wf_pace wf_pace_of(wf_pace_kind, uint64_t granule);
void wf_pace_forget(wf_pace *);
void wf_pace_measure(wf_pace *, uint64_t events, double seconds, int workers);

#endif
