// adapt.c: decides how long to adapt, and how far to search for what that has missed.
#include <math.h>
#include <stdlib.h>

#include "base/small.h"
#include "integrate/stages.h"

enum {
    FIRST_ITERATION = 1 << 13, // points
    SMALLEST_ITERATION = 1 << 7,
    LARGEST_ITERATION = 1 << 26, // unless the map is still in doubt
    FEWEST_STRATIFIED = 1 << 12, // since the spreads of fewer are noise
    LARGEST_EXPLORATION = 1 << 17,
    SMALLEST_SEARCH = 1 << 12,
    AMPLE_SEARCH = 1 << 15, // in one dimension
    MANY_PEAKS = 3,         // where searches have found so many, more are likely
    FEWEST_ITERATIONS = 3,
    PATIENCE = 8, // iterations that resolve nothing, before they get more points
    MOST_ADAPTED = WF_MOST_ITERATIONS - 2 * MOST_RESTARTS - 2,
    // How many points of equal weight an iteration must be worth, for the map to follow it, and for
    // its error to mean something.
    EXPLORED = 30,
    RESOLVED = 500
};

// Adapting may take this share of the points that measuring is expected to, and of the most there
// may be.
static const double share_of_expected = 0.1, share_of_most = 0.25;
// Below this roughness, strata would gain less than Sobol points lose by being cut up.
static const double flat_enough = 3;

// What an iteration has shown.
typedef struct lesson {
    uint64_t points;
    double roughness; // 0 if all weights were 0
    double shortfall;
    bool improves;  // much on the one before
    bool climbs;    // toward a peak, since the estimate is far above the last
    bool closes_in; // on a singularity
} lesson;

static bool is_resolved(const lesson *l) {
    return l->roughness && l->roughness * RESOLVED <= (double)l->points;
}

// Squares that are out of range tell nothing, so the worst is assumed.
static double roughness_of(double mean, double mean_square, double points) {
    if (!(mean > 0)) return 0;
    if (mean_square < 0x1p-900 || mean_square * points >= 0x1p900) return points;
    return fmin(fmax(mean_square / mean / mean, 1), points);
}

static double mean_of(const wf_integrator *self, const wf_result *result, int total) {
    return wf_integrator_read(self, result, WF_SAMPLER_TOTALS, total) / (double)result->events;
}

// The weights' mean magnitude in units, and their roughness.
static double size_up(const wf_integrator *self, const wf_result *result, double *roughness) {
    double size = 0;
    for (int k = 0; k < self->sampler.integrals; k++)
        size += mean_of(self, result, WF_SAMPLE_SIZES + k);
    *roughness =
        roughness_of(size, mean_of(self, result, WF_SAMPLE_SQUARES), (double)result->events);
    return size;
}

// Brings the units and the first channel's part up to date.
static void take_sizes(wf_integrator *self, const wf_result *result) {
    double parts = 0;
    int known = 0;
    for (int k = 0; k < self->sampler.integrals; k++) {
        double size =
            mean_of(self, result, WF_SAMPLE_SIZES + k) / (self->units[k] ? self->units[k] : 1);
        double unit = 1 / (size + self->older_sizes[k]);
        if (!isnormal(unit)) continue;
        self->units[k] = unit;
        parts += size * unit;
        known++;
    }
    if (known) self->channels->part = parts / known;
}

static wf_status refine(wf_integrator *self, const wf_result *result, lesson *l, wf_error *err) {
    WF_TRY(wf_channels_refine(self, result, (double)l->points / l->roughness, &l->closes_in, err));
    if (self->stage.slot_bits) {
        double *sums = wf_integrator_read_all(self, result, WF_SAMPLER_CUBES);
        if (!sums) return wf_out_of_memory(err);
        wf_strata_learn(self, sums + 1, l->points);
        free(sums);
    }
    self->channels->drops_strata =
        l->points < FEWEST_STRATIFIED || (is_resolved(l) && l->roughness < flat_enough);
    return WF_OK;
}

static uint64_t first_iteration(const wf_integrator *self) {
    return wf_smaller(FIRST_ITERATION, power_of_two_within(points_left(self) / 16));
}

// The points that adapting may still take.
static double room_to_adapt(const wf_integrator *self) {
    if (self->adapted_from) return share_of_most * (double)points_left(self);
    return share_of_most * (double)self->goal.most_points - (double)self->record.shown.points;
}

// The points that measuring is expected to take.
static double expected_points(const wf_integrator *self, const lesson *l) {
    double left = (double)points_left(self);
    if (!has_tolerance(self)) return left;
    return fmin(left, fmax((double)l->points * l->shortfall * sqrt(l->shortfall), FEWEST_MEASURED));
}

// The size of the next iteration, or 0 if none would repay its cost.
static uint64_t next_iteration(const wf_integrator *self, const lesson *l) {
    const wf_integration *shown = &self->record.shown;
    uint64_t points = l->points;
    if (!l->roughness || !self->channel_count) return 4 * points;
    uint64_t turn = (uint64_t)shown->iteration_count - self->adapted_from;
    // A channel with a small part need only be as good as the whole.
    double part = self->channels->part;
    if (self->channel_count > 1 && !is_resolved(l) && !l->climbs && !l->improves &&
        turn >= FEWEST_ITERATIONS && part * l->roughness * RESOLVED <= (double)points)
        return 0;
    if (!is_resolved(l)) return l->climbs || turn % PATIENCE ? points : 2 * points;
    // Finding a peak may have taken far more points than following it does.
    uint64_t enough = power_of_two_within((uint64_t)(l->roughness * RESOLVED * 32));
    if (l->improves || l->closes_in || turn < FEWEST_ITERATIONS) return wf_smaller(points, enough);
    double affordable = share_of_expected * expected_points(self, l) - (double)shown->points;
    uint64_t next = affordable >= 16.0 * (double)points ? 4 * points : 2 * points;
    return (double)next <= affordable && next <= LARGEST_ITERATION ? next : 0;
}

// A search takes a share of the points to come. If those are few it takes more, and the more so the
// more dimensions there are to hide in, and the more peaks have been found hidden.
static void start_searching(wf_integrator *self, const lesson *l) {
    double ample = AMPLE_SEARCH << wf_smaller((uint64_t)self->sampler.dimensions / 2, 4)
                                << wf_smaller(wf_channels_count_peaks(self), 4);
    double points = fmin(fmax(share_of_expected * expected_points(self, l) / 2, ample),
                         share_of_most * (double)points_left(self) / 2);
    if (self->channel_count && points >= SMALLEST_SEARCH)
        wf_integrator_set_stage(self, WF_SAMPLE_SEARCH, wf_integrator_fresh_seed(self),
                                power_of_two_within((uint64_t)points));
    else
        wf_measuring_start(self);
}

// A channel may take over some of what the older ones had, so their sum is only a guide.
static wf_iteration estimate_of(const wf_integrator *self, const wf_result *result,
                                const lesson *l) {
    wf_cell own = wf_tally_integral(result->tally, self->target, NULL);
    if (self->channel_count <= 1)
        return (wf_iteration){l->points, own.value, own.error, is_resolved(l)};
    return (wf_iteration){l->points, self->older_value + own.value,
                          fmax(self->older_error, own.error), false};
}

wf_status wf_adapting_advance(wf_integrator *self, const wf_result *result, wf_error *err) {
    wf_sampling_channel *channel = self->channels;
    lesson l = {.points = result->events};
    l.climbs = size_up(self, result, &l.roughness) >
               10.0 * self->sampler.integrals * (channel->part ? channel->part : 1);
    l.improves = !channel->roughness || l.roughness < 0.9 * channel->roughness;
    wf_iteration estimate = estimate_of(self, result, &l);
    l.shortfall =
        shortfall(self, estimate.value, wf_tally_integral(result->tally, self->target, NULL).error);
    take_sizes(self, result);
    double room = room_to_adapt(self);
    // The map would close in on the first peak that is seen, and lose sight of any other.
    bool explores = !self->channel_count && l.roughness * EXPLORED > (double)l.points &&
                    l.points < LARGEST_EXPLORATION && room > 64.0 * (double)l.points;
    if (l.roughness && !explores) WF_TRY(refine(self, result, &l, err));
    wf_record_iteration(&self->record, estimate);
    uint64_t next = next_iteration(self, &l);
    channel->roughness = self->channel_count ? l.roughness : 0;
    if (next > l.points && (double)next > room) next = l.points;
    if (next && (double)next <= room && self->record.shown.iteration_count < MOST_ADAPTED)
        wf_integrator_set_stage(self, WF_SAMPLE_ADAPT, wf_integrator_fresh_seed(self), next);
    else
        start_searching(self, &l);
    return WF_OK;
}

// What was found gets a channel, whose points are far denser there than the search's were.
wf_status wf_searching_advance(wf_integrator *self, const wf_result *result, wf_error *err) {
    wf_integration *shown = &self->record.shown;
    double roughness;
    size_up(self, result, &roughness);
    if (!roughness || first_iteration(self) < SMALLEST_ITERATION ||
        self->channel_count == WF_MOST_CHANNELS ||
        shown->iteration_count + PATIENCE > MOST_ADAPTED) {
        shown->missed_peak = roughness > 0 || wf_channels_count_peaks(self) >= MANY_PEAKS;
        wf_measuring_start(self);
        return WF_OK;
    }
    uint64_t points =
        wf_larger(wf_smaller(result->events / 16, LARGEST_EXPLORATION), first_iteration(self));
    wf_channels_add(self);
    self->adapted_from = (uint64_t)shown->iteration_count;
    wf_integrator_set_stage(self, WF_SAMPLE_ADAPT, wf_integrator_fresh_seed(self), points);
    bool closes_in = false;
    return wf_channels_refine(self, result, (double)result->events / roughness, &closes_in, err);
}

void wf_adapting_start(wf_integrator *self) {
    uint64_t first = first_iteration(self);
    if (self->record.sampler == WF_SAMPLER_FLAT || first < SMALLEST_ITERATION)
        wf_measuring_start(self);
    else
        wf_integrator_set_stage(self, WF_SAMPLE_ADAPT, wf_integrator_fresh_seed(self), first);
}
