// sweep.h: times a list of exercises in short bursts, round and round, and keeps the best of each.
//
// A disturbance seldom hits one exercise in every round, and it never makes one faster.
#ifndef WF_COST_PROBE_SWEEP_H
#define WF_COST_PROBE_SWEEP_H

#include "cost/probe/curve.h"
#include "cost/probe/instrument.h"

// Starts zeroed, apart from the instrument.
typedef struct wf_sweep {
    wf_instrument *instrument;
    int count;
    struct wf_sweep_point {
        double x;
        wf_exercise exercise;
        int amount;
        double rate;          // the best, in work a second
        double seconds, work; // of all its bursts
    } points[WF_MOST_POINTS];
} wf_sweep;

void wf_sweep_add(wf_sweep *, double x, wf_exercise);

// Goes round until `seconds` have passed, with bursts of about that length. The first round is
// finished however long it takes, as far as the first `needed` points; the rest may be dropped.
wf_status wf_sweep_run(wf_sweep *, double burst, double seconds, int needed, wf_error *err);

// Gives the rates, and empties the sweep.
void wf_sweep_take(wf_sweep *, wf_curve *out);

#endif
