// levels.c: finds the caches in a curve of latency against working set.
//
// Reads fall at random on a set of W bytes. So whatever a cache of C bytes chooses to keep, it
// misses a share 1 - C/W of them, and each level adds a term d * max(0, 1 - C/W) to the time. Every
// choice of sizes is fitted by least squares, and a level is kept only if the fit needs it.
#include <math.h>
#include <stdbool.h>

#include "cost/probe/curve.h"

enum { MOST_SIZES = 96, MOST_TERMS = WF_MOST_LEVELS + 1 };

static const double least_spacing = 3; // between the sizes of two levels
static const double least_gain = 2;    // in the squared error, from one more level
static const double least_beyond = 2;  // how far the curve must go on after the last level

typedef struct fitter {
    const double *sizes;
    int count;
    double least_ratio;
    // Sums over the points, with each term relative to the point's time. Term 0 is the constant,
    // and term i is a level as large as the i-th size.
    double products[MOST_SIZES][MOST_SIZES], sums[MOST_SIZES];
    int terms[MOST_TERMS];
    wf_levels best[MOST_TERMS]; // by the number of levels
    double errors[MOST_TERMS];
} fitter;

static void accumulate(fitter *f, const double *times) {
    double time = INFINITY, terms[MOST_SIZES];
    for (int point = f->count - 1; point >= 0; point--) {
        time = fmin(time, times[point]); // a point above a later one was disturbed
        for (int i = 0; i <= point; i++) {
            terms[i] = (i ? 1 - f->sizes[i] / f->sizes[point] : 1) / time;
            f->sums[i] += terms[i];
            for (int j = 0; j <= i; j++) f->products[j][i] += terms[i] * terms[j];
        }
    }
}

// The normal equations are symmetric and positive definite, so they need no pivoting.
static void solve(const fitter *f, int count, double *weights) {
    double upper[MOST_TERMS][MOST_TERMS] = {0};
    for (int i = 0; i < count; i++) {
        weights[i] = f->sums[f->terms[i]];
        for (int j = i; j < count; j++) upper[i][j] = f->products[f->terms[i]][f->terms[j]];
    }
    for (int k = 0; k < count; k++) {
        for (int i = k + 1; i < count; i++) {
            double factor = upper[k][i] / upper[k][k];
            weights[i] -= factor * weights[k];
            for (int j = i; j < count; j++) upper[i][j] -= factor * upper[k][j];
        }
    }
    for (int i = count - 1; i >= 0; i--) {
        for (int j = i + 1; j < count; j++) weights[i] -= upper[i][j] * weights[j];
        weights[i] /= upper[i][i];
    }
}

static void fit(fitter *f, int levels) {
    double weights[MOST_TERMS] = {0}, error = f->count, latency = 0;
    solve(f, levels + 1, weights);
    wf_levels found = {.count = levels};
    for (int i = 0; i <= levels; i++) {
        double seen = i ? 1 - f->sizes[f->terms[i]] / f->sizes[f->count - 1] : 1; // of its rise
        if (!(latency + seen * weights[i] > f->least_ratio * latency)) return;
        found.latency[i] = latency += weights[i];
        if (i) found.bytes[i - 1] = f->sizes[f->terms[i]];
        error -= weights[i] * f->sums[f->terms[i]];
    }
    if (error < f->errors[levels]) f->errors[levels] = error, f->best[levels] = found;
}

// Fits the levels chosen so far, and then every way to go on from them.
static void search(fitter *f, int levels) {
    fit(f, levels);
    if (levels == WF_MOST_LEVELS) return;
    double least = levels ? least_spacing * f->sizes[f->terms[levels]] : 0;
    for (int i = 1; i < f->count && least_beyond * f->sizes[i] <= f->sizes[f->count - 1]; i++) {
        if (f->sizes[i] < least) continue;
        f->terms[levels + 1] = i;
        search(f, levels + 1);
    }
}

wf_levels wf_infer_levels(const wf_curve *latencies, double least_ratio) {
    fitter f = {.sizes = latencies->x,
                .count = latencies->count < MOST_SIZES ? latencies->count : MOST_SIZES,
                .least_ratio = least_ratio};
    if (f.count == 0) return (wf_levels){0};
    for (int i = 0; i < MOST_TERMS; i++) f.errors[i] = INFINITY;
    accumulate(&f, latencies->y);
    search(&f, 0);
    int levels = 0;
    for (int more = 1; more <= WF_MOST_LEVELS; more++)
        if (least_gain * f.errors[more] + 1e-6 < f.errors[levels]) levels = more;
    return f.best[levels];
}
