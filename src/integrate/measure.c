// measure.c: decides how many points to measure, and when to stop.
#include <math.h>

#include "base/small.h"
#include "integrate/stages.h"

enum {
    MOST_DOUBTED = 1 << 26, // points
    MOST_GROWTH = 16        // of the points from one measurement to the next
};

// Sobol points are most even in powers of two.
static uint64_t round_down(const wf_integrator *self, uint64_t points) {
    uint64_t unit = self->record.sampler == WF_SAMPLER_FLAT ? 1 : power_of_two_within(points) / 4;
    return unit ? points - points % unit : points;
}

// How many points would meet the tolerance, going by an estimate from so many. The error of Sobol
// points falls as their number to a power between -1/2 and -3/2, and this hopes for the best.
static uint64_t points_hoped_for(const wf_integrator *self, uint64_t points, double shortfall) {
    double growth = 1;
    if (self->record.sampler == WF_SAMPLER_FLAT)
        growth = fmin(fmax(1.2 * shortfall * shortfall, 2), MOST_GROWTH);
    else
        do growth *= 2;
        while (growth < MOST_GROWTH && growth * sqrt(growth) < shortfall);
    return (uint64_t)fmin(growth * (double)points, 0x1p63);
}

// There are enough points for strata as fine as those that were learnt.
void wf_measuring_start(wf_integrator *self) {
    uint64_t points = 0;
    if (self->record.shown.iteration_count) {
        const wf_iteration *last = wf_integrator_last(self);
        points = points_hoped_for(self, power_of_two_within(last->points),
                                  shortfall(self, last->value, last->error));
    }
    for (const wf_sampling_channel *c = self->channels; c < self->channels + self->channel_count;
         c++)
        if (wf_channel_stratifies(self, c))
            points = wf_larger(points, UINT64_C(4) * WF_INTEGRAL_REPLICAS << c->cube_bits);
    points = has_tolerance(self) ? wf_larger(points, FEWEST_MEASURED) : UINT64_MAX;
    points = wf_smaller(points, points_left(self));
    wf_integrator_set_stage(self, WF_SAMPLE_MEASURE, self->goal.seed, round_down(self, points));
    self->stage.writes_rows = !has_tolerance(self) && !self->goal.unweighted;
}

// A point that raises the error is one of a peak that the map has missed. Adapting to the same
// points sees it again.
static bool restarts(wf_integrator *self, const wf_iteration *before, const wf_iteration *now) {
    if (self->record.sampler == WF_SAMPLER_FLAT || self->channel_count > 1 || !before ||
        !(now->error > 1.25 * before->error) || self->restarts == MOST_RESTARTS ||
        points_left(self) / 8 < now->points)
        return false;
    self->restarts++;
    self->adapted_from = (uint64_t)self->record.shown.iteration_count;
    self->channels->roughness = 0;
    self->channels->drops_strata = false;
    self->stage.purpose = WF_SAMPLE_ADAPT;
    self->stage.events.begin = 0;
    wf_result_free(self->measured);
    self->measured = NULL;
    return true;
}

static wf_status stop_measuring(wf_integrator *self, wf_error *err) {
    if (self->goal.unweighted) return wf_unweighting_start(self, err);
    self->finished = self->stage.writes_rows || !self->goal.writes_rows;
    // Rows cannot be taken back, so they are written once it is known which points count.
    self->stage.writes_rows = 1;
    self->stage.events.begin = 0;
    return WF_OK;
}

wf_status wf_measuring_advance(wf_integrator *self, wf_result *result, wf_error *err) {
    wf_integration *shown = &self->record.shown;
    bool extends = self->stage.events.begin > 0, repeats = self->measured && !extends;
    wf_status status = extends ? wf_result_join(result, self->measured, err) : WF_OK;
    wf_result_free(self->measured);
    self->measured = result;
    WF_TRY(status);
    if (repeats) return stop_measuring(self, err);

    wf_iteration before = {0};
    bool has_before = shown->iteration_count > 0;
    if (has_before) before = self->record.iterations[shown->iteration_count - 1];
    shown->iteration_count -= extends;
    wf_iteration now = wf_record_measurement(&self->record, result, self->target);
    double short_by = shortfall(self, now.value, now.error);
    // An integrand that has been 0 so far may have a peak yet.
    bool is_empty = wf_integrator_largest(self, result) == 0 && !shown->atol;
    shown->converged = has_tolerance(self) && short_by <= 1 && !is_empty;
    bool doubts = !now.resolved && now.points < MOST_DOUBTED; // one may have touched a peak
    if (!has_tolerance(self) || (shown->converged && !doubts)) return stop_measuring(self, err);
    if (!shown->converged && restarts(self, has_before ? &before : NULL, &now)) return WF_OK;

    uint64_t done = self->stage.events.end;
    uint64_t wanted = points_hoped_for(self, done, is_empty ? INFINITY : short_by);
    uint64_t points = round_down(self, wf_smaller(wanted, done + points_left(self)));
    if (points <= done) return stop_measuring(self, err);
    self->stage.events = (wf_range){done, points};
    return WF_OK;
}
