// sweep.c: sizes each exercise until it lasts a burst, and repeats it.
#include "cost/probe/sweep.h"

#include <math.h>

enum { GROWTH = 32 };

void wf_sweep_add(wf_sweep *sweep, double x, wf_exercise exercise) {
    if (sweep->count < WF_MOST_POINTS)
        sweep->points[sweep->count++] = (struct wf_sweep_point){.x = x, .exercise = exercise};
}

// A run that is much shorter than a burst serves only to size the next.
static wf_status measure(wf_instrument *instrument, struct wf_sweep_point *point, double burst,
                         wf_error *err) {
    for (bool counts = false; !counts;) {
        wf_timing timing;
        WF_TRY(instrument->run(instrument, &point->exercise, point->amount, &timing, err));
        counts = timing.seconds > burst / 2 || point->amount == WF_MOST_AMOUNT;
        double seconds = timing.seconds;
        if (counts) {
            point->rate = fmax(point->rate, timing.work / timing.seconds);
            point->seconds += timing.seconds;
            point->work += timing.work;
            seconds = timing.work / point->rate; // as it would have been, undisturbed
        }
        point->amount =
            (int)fmin(ceil(point->amount * fmin(burst / seconds, GROWTH)), WF_MOST_AMOUNT);
    }
    return WF_OK;
}

wf_status wf_sweep_run(wf_sweep *sweep, double burst, double seconds, int needed, wf_error *err) {
    wf_instrument *instrument = sweep->instrument;
    double deadline = instrument->now(instrument) + seconds;
    for (int turn = 0; sweep->count; turn++) {
        if (turn >= needed && instrument->now(instrument) > deadline) {
            if (turn < sweep->count) sweep->count = turn;
            break;
        }
        struct wf_sweep_point *point = &sweep->points[turn % sweep->count];
        if (!point->amount) {
            bool alike =
                turn && point[-1].exercise.kind == point->exercise.kind && point[-1].x < point->x;
            point->amount = alike ? point[-1].amount : 1;
        }
        WF_TRY(measure(instrument, point, burst, err));
    }
    return WF_OK;
}

void wf_sweep_take(wf_sweep *sweep, wf_curve *out) {
    for (out->count = 0; out->count < sweep->count; out->count++) {
        out->x[out->count] = sweep->points[out->count].x;
        out->y[out->count] = sweep->points[out->count].rate;
    }
    sweep->count = 0;
}
