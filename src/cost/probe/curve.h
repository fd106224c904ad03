// curve.h: measurements against one variable, and what can be inferred from their shape.
//
// Noise is taken to make a time longer, and hardly ever shorter.
#ifndef WF_COST_PROBE_CURVE_H
#define WF_COST_PROBE_CURVE_H

enum { WF_MOST_POINTS = 1024, WF_MOST_LEVELS = 3 };

// x rises, and every value is above 0.
typedef struct wf_curve {
    int count;
    double x[WF_MOST_POINTS], y[WF_MOST_POINTS];
} wf_curve;

// From the time of a fixed number of blocks, of 1, 2, 3 … threads: the width of its steps. That is
// 1 if each thread adds to the time, and 0 if the curve shows neither.
int wf_infer_warp(const wf_curve *times);

typedef struct wf_levels {
    int count;
    double bytes[WF_MOST_LEVELS];
    double latency[WF_MOST_LEVELS + 1]; // the one after the caches' is the memory's
} wf_levels;

// From the time of a read at random against the working set. Each level is at least `least_ratio`
// times as slow as the one before it.
wf_levels wf_infer_levels(const wf_curve *latencies, double least_ratio);

// The first x at which a rate comes within a tenth of its peak, or 0 if there are no points.
double wf_infer_saturation(const wf_curve *rates);

#endif
