// map.c: refines one dimension of the VEGAS map (Lepage, 1978), whose bins each get as many points.
#include <math.h>
#include <string.h>

#include "integrate/integrator.h"

enum { BINS = WF_MAP_BINS, TRUSTED = 100 }; // bins, and effective points

// How many effective points a window of the smoothing should hold.
static const double points_per_window = 12;
// How fast bins may widen: by this much of the distance. That is about twofold from one to the
// next.
static const double grading = 0.7;
// The undamped weights have this say over all dimensions, which finds a narrow peak on a
// background.
static const double boldness = 0.4;
// The share of its points that a bin keeps, though they all gave 0.
static const double inertia = 0.03;

// Under a triangle, which is cut off at the ends.
static void smooth(const double *profile, double effective, double *out) {
    double reach = 1 + fmin(points_per_window * BINS / effective, BINS / 4.0) / 2;
    for (int i = 0; i < BINS; i++) {
        double sum = 0, weights = 0;
        for (int j = i < reach ? 0 : i - (int)reach; j < BINS && j < i + reach; j++) {
            double weight = reach - fabs((double)(j - i));
            sum += weight * profile[j];
            weights += weight;
        }
        out[i] = sum / weights;
    }
}

static void normalise(double *shares) {
    double sum = 0;
    for (int i = 0; i < BINS; i++) sum += shares[i];
    for (int i = 0; i < BINS; i++) shares[i] *= BINS / sum;
}

// A wide bin beside narrow ones would hold the foot of a peak or a step in a sliver. Its few points
// would have huge weights, and until one came the error would be too small.
static void grade(const double *edges, double *shares) {
    double widths[BINS]; // that the new bins will have, within each old one
    for (int i = 0; i < BINS; i++) widths[i] = (edges[i + 1] - edges[i]) / shares[i];
    for (int i = 1; i < BINS; i++)
        widths[i] = fmin(widths[i], widths[i - 1] + grading * (edges[i + 1] - edges[i - 1]) / 2);
    for (int i = BINS - 1; i--;)
        widths[i] = fmin(widths[i], widths[i + 1] + grading * (edges[i + 2] - edges[i]) / 2);
    for (int i = 0; i < BINS; i++)
        shares[i] = widths[i] > 0 ? (edges[i + 1] - edges[i]) / widths[i] : 0;
}

// Gives each old bin its share of the new ones.
static void move_edges(double *edges, const double *shares) {
    double old[BINS + 1], before = 0;
    memcpy(old, edges, sizeof old);
    for (int edge = 1, i = 0; edge < BINS; edge++) {
        while (i < BINS - 1 && before + shares[i] <= edge) before += shares[i++];
        double part = shares[i] > 0 ? fmin((edge - before) / shares[i], 1) : 1;
        edges[edge] = fmin(old[i] + part * (old[i + 1] - old[i]), old[i + 1]);
    }
}

// Where the integrand grows without bound toward an end, the last bin's weights have no variance,
// and their mean is mostly too low. So that bin is cut up until it holds next to nothing.
static bool is_singular(const double *edges, const double *profile, int end) {
    enum { NEAR = 2, FAR = 8 }; // bins
    double near = 0, far = 0, all = 0;
    for (int i = 0; i < BINS; i++) {
        double mass = profile[end ? BINS - 1 - i : i];
        *(i < NEAR ? &near : i < FAR ? &far : &all) += mass;
    }
    double near_width = end ? 1 - edges[BINS - NEAR] : edges[NEAR];
    double far_width = (end ? 1 - edges[BINS - FAR] : edges[FAR]) - near_width;
    return near > 1e-6 * all && near * far_width > 1.8 * far * near_width &&
           near_width > (end ? 0x1p-46 : 0x1p-900);
}

// Lepage's damping of a bin's part in the squared weights: about 1 / log(1 / part), to the power
// 1/2 or 3/4. It ranks the bins without believing their sizes, so that in many dimensions, where
// one point outweighs all the rest, those still count and no peak is dropped for another.
static double damp(double part, bool is_trusted) {
    if (!(part > 0)) return 0;
    int exponent;
    double m = 2 * frexp(part, &exponent) - 1; // a C library's log differs between machines
    double root = sqrt(1 / (2 - exponent - m * (4 - m) / 3));
    return is_trusted ? root * sqrt(root) : root;
}

bool wf_map_refine(double edges[BINS + 1], const double squares[BINS], double effective,
                   int dimensions) {
    double sum = 0, profile[BINS], damped[BINS], shares[BINS], undamped[BINS];
    for (int i = 0; i < BINS; i++) sum += squares[i];
    if (!(sum > 0 && isfinite(sum))) return false;
    int empty = 0;
    for (int i = 0; i < BINS; i++) {
        empty += squares[i] == 0;
        profile[i] = sqrt(squares[i] / sum);
        damped[i] = damp(squares[i] / sum, effective >= TRUSTED);
    }
    // Damped, every point counts that is not 0.
    smooth(damped, fmax(effective, 4.0 * BINS / (1 + empty)), shares);
    smooth(profile, effective, undamped);
    normalise(shares);
    normalise(undamped);
    for (int i = 0; i < BINS; i++) shares[i] += boldness / dimensions * undamped[i] + inertia;
    normalise(shares);
    bool closes_in = false;
    for (int end = 0; end < 2; end++) {
        double *share = &shares[end ? BINS - 1 : 0];
        if (effective < BINS || !is_singular(edges, profile, end)) continue;
        *share = fmax(*share, BINS / 8.0);
        closes_in = true;
    }
    grade(edges, shares);
    normalise(shares);
    move_edges(edges, shares);
    return closes_in;
}

void wf_map_densities(const double edges[BINS + 1], double out[BINS]) {
    memset(out, 0, BINS * sizeof *out);
    for (int i = 0; i < BINS; i++) {
        double density = fmin(1 / (BINS * (edges[i + 1] - edges[i])), 0x1p400);
        for (int j = (int)(edges[i] * BINS); j < BINS && j < edges[i + 1] * BINS; j++)
            out[j] = fmax(out[j], density);
    }
}
