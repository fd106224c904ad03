// curve.c: finds the warp, and the point of saturation, in curves.
#include "cost/probe/curve.h"

#include <math.h>

enum { STEPS = 3, WIDEST_WARP = 128 };

// How far the first three steps of that width are from level, as a share of the rise after the
// first. A straight line has about a quarter, at any width. Infinite if they do not rise.
static double roughness(const wf_curve *times, int width) {
    double logs[STEPS * WIDEST_WARP] = {0}, levels[STEPS], least = INFINITY, deviation = 0;
    // More threads never take less time, so a point above a later one was disturbed.
    for (int i = times->count - 1; i >= 0; i--) {
        least = fmin(least, times->y[i]);
        if (i < STEPS * width) logs[i] = log(least);
    }
    for (int step = 0; step < STEPS; step++) {
        const double *tread = logs + step * width; // it rises, so its middle is its median
        levels[step] = (tread[(width - 1) / 2] + tread[width / 2]) / 2;
        // Noise explains a point above its step, but not one below.
        for (int i = 0; i < width; i++)
            deviation += (tread[i] - levels[step]) * (tread[i] > levels[step] ? 0.2 : -1.8);
    }
    if (levels[1] - levels[0] < log(1.25) || levels[2] - levels[1] < log(1.1)) return INFINITY;
    return deviation / (STEPS * width) / (levels[1] - levels[0]);
}

int wf_infer_warp(const wf_curve *times) {
    int warp = 0;
    double smoothest = 0.1;
    for (int width = 2; width <= WIDEST_WARP && STEPS * width <= times->count; width++) {
        double found = roughness(times, width);
        if (found < smoothest) smoothest = found, warp = width;
    }
    if (warp || times->count < 2 * STEPS) return warp;
    double first = fmin(times->y[0], times->y[1]);
    double sixth = fmin(times->y[2 * STEPS - 2], times->y[2 * STEPS - 1]);
    return sixth > 3 * first;
}

// The index of the highest y.
static int peak_of(const wf_curve *curve) {
    int peak = 0;
    for (int i = 1; i < curve->count; i++)
        if (curve->y[i] > curve->y[peak]) peak = i;
    return peak;
}

double wf_infer_saturation(const wf_curve *rates) {
    double peak = rates->y[peak_of(rates)];
    for (int i = 0; i < rates->count; i++)
        if (rates->y[i] >= 0.9 * peak) return rates->x[i];
    return 0;
}
