// pace.c: turns the times of claims into a rate that is steady, yet follows the job.
#include "exec/pace.h"

#include <math.h>

void wf_cost_add(wf_cost *cost, uint64_t events, double seconds, int memory) {
    double kept = 1 - 1.0 / memory;
    cost->events = kept * cost->events + (double)events;
    cost->seconds = kept * cost->seconds + fmax(seconds, 1e-8);
}

wf_pace wf_pace_of(wf_pace_kind kind, uint64_t granule) {
    static const wf_pace paces[] = {
        [WF_PACE_INTERPRETER] = {.shortest = 100e-6, .longest = 0.004}, // better code may be coming
        [WF_PACE_CPU] = {.shortest = 100e-6, .longest = 0.025},
        [WF_PACE_GPU] = {.shortest = 400e-6, .longest = 0.1, .shared = true},
    };
    wf_pace pace = paces[kind];
    pace.granule = granule ? granule : 1;
    return pace;
}

void wf_pace_forget(wf_pace *pace) {
    pace->cost = (wf_cost){0};
    pace->largest = 0;
    pace->foreseen = 0;
}

void wf_pace_measure(wf_pace *pace, uint64_t events, double seconds, int workers) {
    // The crumbs at the end of a job measure little but overhead.
    bool crumb = events < pace->largest / 2 && seconds < 10 * pace->shortest;
    if (crumb && seconds > wf_cost_each(&pace->cost) * (double)events) return;
    // A shared device's claims are seen to end in bursts, which take longer to even out.
    wf_cost_add(&pace->cost, events, seconds, (pace->shared ? 4 : 2) * workers);
    if (events > pace->largest) pace->largest = events;
}
