// integrator.c: decides how long to adapt, how many points to measure, and when to stop.
#include "integrate/integrator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/small.h"

enum {
    FIRST_ITERATION = 1 << 13, // points
    SMALLEST_ITERATION = 1 << 7,
    LARGEST_ITERATION = 1 << 26, // unless the map is still in doubt
    FEWEST_ITERATIONS = 3,
    MOST_RESTARTS = 3,
    MOST_GROWTH = 16, // of the points from one measurement to the next
    // How many points of equal weight an iteration must be worth, for its error to mean something.
    RESOLVED = 500
};

// Adapting may take this share of the points that measuring is expected to, and of the most there
// may be.
static const double share_of_expected = 0.1, share_of_most = 0.25;

static uint64_t power_of_two_within(uint64_t x) {
    return x ? UINT64_C(1) << (wf_bits_for(x) - 1) : 0;
}

static uint64_t points_left(const wf_integrator *self) {
    return self->goal.most_points - self->record.shown.points;
}

static bool has_tolerance(const wf_integrator *self) {
    return self->record.shown.rtol > 0 || self->record.shown.atol > 0;
}

// The error over the most that it may be.
static double shortfall(const wf_integrator *self, const wf_cell *estimate) {
    const wf_integration *asked = &self->record.shown;
    return estimate->error == 0
               ? 0
               : estimate->error / fmax(asked->atol, asked->rtol * fabs(estimate->value));
}

double *wf_integrator_read_all(const wf_integrator *self, const wf_result *result, int output) {
    output += self->sampler.first_output;
    double *values = malloc((size_t)wf_output_cells(&result->outputs[output]) * sizeof *values);
    if (values) wf_tally_array(result->tally, output, WF_VALUES, values);
    return values;
}

double wf_integrator_largest(const wf_integrator *self, const wf_result *result) {
    return wf_tally_cell(result->tally, self->sampler.first_output + WF_SAMPLER_LARGEST, 0).value;
}

uint64_t wf_integrator_fresh_seed(const wf_integrator *self) {
    uint64_t words[] = {self->goal.seed, self->record.shown.points};
    return XXH3_64bits(words, sizeof words);
}

static void set_stage(wf_integrator *self, uint64_t purpose, uint64_t seed, uint64_t points) {
    self->stage = (wf_integration_stage){.purpose = purpose, .seed = seed, .events.end = points};
    if (self->record.sampler == WF_SAMPLER_VEGAS && points >= 8 * WF_INTEGRAL_REPLICAS)
        self->stage.slot_bits =
            wf_smaller((uint64_t)wf_bits_for(points / WF_INTEGRAL_REPLICAS) - 1, WF_MOST_SLOT_BITS);
}

static wf_iteration iteration_of(const wf_result *result, const wf_cell *estimate, bool resolved) {
    return (wf_iteration){.points = result->events,
                          .value = estimate->value,
                          .error = estimate->error,
                          .resolved = resolved};
}

// ---- Measuring

// Sobol points are most even in powers of two, and strata in whole sweeps.
static uint64_t round_down(const wf_integrator *self, uint64_t points) {
    uint64_t unit = self->record.sampler == WF_SAMPLER_SOBOL ? power_of_two_within(points) / 4
                    : self->stage.slot_bits
                        ? (uint64_t)WF_INTEGRAL_REPLICAS << self->stage.slot_bits
                        : 1;
    return unit ? points - points % unit : points;
}

// How many points would meet the tolerance, going by an estimate from so many. The error of Sobol
// points falls as their number to a power between -1/2 and -3/2, and this hopes for the best.
static uint64_t points_hoped_for(const wf_integrator *self, uint64_t points, double shortfall) {
    double growth = 1;
    if (self->record.sampler != WF_SAMPLER_SOBOL)
        growth = fmin(fmax(1.2 * shortfall * shortfall, 2), MOST_GROWTH);
    else
        do growth *= 2;
        while (growth < MOST_GROWTH && growth * sqrt(growth) < shortfall);
    return (uint64_t)fmin(growth * (double)points, 0x1p63);
}

static void start_measuring(wf_integrator *self, uint64_t points) {
    points = has_tolerance(self) ? wf_smaller(points, points_left(self)) : points_left(self);
    set_stage(self, WF_SAMPLE_MEASURE, self->goal.seed, points);
    // A last sweep that is cut short is still unbiased, and loses less than leaving it out would.
    if (self->record.sampler == WF_SAMPLER_SOBOL) self->stage.events.end = round_down(self, points);
    self->stage.writes_rows = !has_tolerance(self) && !self->goal.unweighted;
}

// A point that raises the error is one of a peak that the map has missed. Adapting to the same
// points sees it again.
static bool restarts(wf_integrator *self, const wf_iteration *before, const wf_iteration *now) {
    if (self->record.sampler == WF_SAMPLER_FLAT || !before ||
        !(now->error > 1.25 * before->error) || self->restarts == MOST_RESTARTS ||
        points_left(self) / 8 < now->points)
        return false;
    self->restarts++;
    self->adapted_from = (uint64_t)self->record.shown.iteration_count;
    self->roughness = 0;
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

static wf_status after_measuring(wf_integrator *self, wf_result *result, wf_error *err) {
    wf_integration *shown = &self->record.shown;
    bool extends = self->stage.events.begin > 0, repeats = self->measured && !extends;
    wf_status status = extends ? wf_result_join(result, self->measured, err) : WF_OK;
    wf_result_free(self->measured);
    self->measured = result;
    WF_TRY(status);
    if (repeats) return stop_measuring(self, err);

    wf_cell estimate = wf_tally_integral(result->tally, self->target);
    wf_iteration now = iteration_of(result, &estimate, true), before = {0};
    bool has_before = shown->iteration_count > 0;
    if (has_before) before = self->record.iterations[shown->iteration_count - 1];
    shown->iteration_count -= extends;
    wf_record_iteration(&self->record, now);
    double short_by = shortfall(self, &estimate);
    // An integrand that has been 0 so far may have a peak yet.
    bool is_empty = wf_integrator_largest(self, result) == 0 && !shown->atol;
    shown->converged = has_tolerance(self) && short_by <= 1 && !is_empty;
    if (!has_tolerance(self) || shown->converged) return stop_measuring(self, err);
    if (restarts(self, has_before ? &before : NULL, &now)) return WF_OK;

    uint64_t done = self->stage.events.end;
    uint64_t wanted = points_hoped_for(self, done, is_empty ? INFINITY : short_by);
    uint64_t points = round_down(self, wf_smaller(wanted, done + points_left(self)));
    if (points <= done) return stop_measuring(self, err);
    self->stage.events = (wf_range){done, points};
    return WF_OK;
}

// ---- Adapting

// Refines the map and the strata. The roughness is 0 if all weights were 0.
static wf_status learn(wf_integrator *self, const wf_result *result, double *roughness,
                       wf_error *err) {
    double points = (double)result->events, squares = 0, least_squares = 0;
    double *profile = wf_integrator_read_all(self, result, WF_SAMPLER_PROFILE);
    if (!profile) return wf_out_of_memory(err);
    for (int bin = 1; bin <= WF_MAP_BINS; bin++) squares += profile[bin] / points;
    for (int k = 0; k < self->sampler.integrals; k++) {
        double size =
            wf_integrator_read(self, result, WF_SAMPLER_TOTALS, WF_SAMPLE_SIZES + k) / points;
        double unit = (self->units[k] ? self->units[k] : 1) / size;
        least_squares += size * size;
        if (isnormal(unit)) self->units[k] = unit;
    }
    *roughness = squares > 0 ? fmin(fmax(squares / least_squares, 1), points) : 0;
    for (int d = 0; *roughness && d < self->sampler.dimensions; d++)
        wf_map_refine(self->edges + (size_t)d * (WF_MAP_BINS + 1),
                      profile + 1 + (size_t)d * WF_MAP_BINS,
                      points / *roughness / self->sampler.dimensions);
    free(profile);
    self->is_mapped |= *roughness > 0;
    if (!self->stage.slot_bits) return WF_OK;
    double *sums = wf_integrator_read_all(self, result, WF_SAMPLER_CUBES);
    if (!sums) return wf_out_of_memory(err);
    wf_strata_learn(self, sums + 1, result->events);
    free(sums);
    return WF_OK;
}

// The size of the next iteration, or 0 if none would repay its cost.
static uint64_t next_iteration(const wf_integrator *self, uint64_t points, double roughness,
                               double short_by) {
    const wf_integration *shown = &self->record.shown;
    if (!roughness) return 4 * points;
    bool improves = !self->roughness || roughness < 0.75 * self->roughness;
    if (roughness * RESOLVED > (double)points) return improves ? points : 2 * points;
    if (improves || (uint64_t)shown->iteration_count < self->adapted_from + FEWEST_ITERATIONS)
        return points;
    double expected = (double)points_left(self);
    if (has_tolerance(self)) {
        double growth = self->record.sampler == WF_SAMPLER_SOBOL ? sqrt(short_by) : short_by;
        expected = fmin(expected, (double)points * short_by * growth);
    }
    double affordable = share_of_expected * expected - (double)shown->points;
    uint64_t next = affordable >= 16.0 * (double)points ? 4 * points : 2 * points;
    return (double)next <= affordable && next <= LARGEST_ITERATION ? next : 0;
}

static wf_status after_adapting(wf_integrator *self, const wf_result *result, wf_error *err) {
    wf_integration *shown = &self->record.shown;
    wf_cell estimate = wf_tally_integral(result->tally, self->target);
    uint64_t points = result->events;
    double roughness, short_by = shortfall(self, &estimate);
    WF_TRY(learn(self, result, &roughness, err));
    wf_record_iteration(
        &self->record,
        iteration_of(result, &estimate, roughness && roughness * RESOLVED <= (double)points));
    uint64_t next = next_iteration(self, points, roughness, short_by);
    self->roughness = roughness;
    double room = self->restarts
                      ? (double)points_left(self) * share_of_most
                      : share_of_most * (double)self->goal.most_points - (double)shown->points;
    if (next > points && (double)next > room) next = points;
    if (next && (double)next <= room &&
        shown->iteration_count < WF_MOST_ITERATIONS - 2 * MOST_RESTARTS - 2)
        set_stage(self, WF_SAMPLE_ADAPT, wf_integrator_fresh_seed(self), next);
    else
        start_measuring(self, points_hoped_for(self, power_of_two_within(points), short_by));
    return WF_OK;
}

// ---- Values that are not finite

static const wf_remark *find_spoilt_integral(const wf_result *result) {
    const wf_remark *first = NULL;
    for (const wf_remark *r = result->remarks; r < result->remarks + result->remark_count; r++) {
        int output = r->kind == WF_REMARK_NOT_FINITE ? wf_result_find(result, r->name) : -1;
        if (output >= 0 && result->outputs[output].replicated &&
            (!first || r->number < first->number))
            first = r;
    }
    return first;
}

static wf_status name_point(const wf_integrator *self, const wf_result *result,
                            const wf_remark *spoilt, wf_error *err) {
    if (!spoilt) return wf_fail(err, WF_EFAULT, "an integral is too large for a double");
    wf_text point = {0};
    for (int d = 0; d < self->sampler.dimensions; d++)
        wf_text_printf(
            &point, "%s%s", d ? ", " : "",
            wf_format_double(wf_integrator_read(self, result, WF_SAMPLER_PROFILE, d)).text);
    double value = wf_tally_integral(result->tally, wf_result_find(result, spoilt->name)).value;
    wf_error_set(err, "'%s' is filled with %s at the point (%.1500s)", spoilt->name,
                 isnan(value) ? "NaN" : "infinity", point.failed ? "" : point.data);
    wf_text_release(&point);
    return WF_EFAULT;
}

wf_status wf_integrator_advance(wf_integrator *self, wf_result *result, wf_error *err) {
    wf_integration_stage *stage = &self->stage;
    const wf_remark *spoilt = find_spoilt_integral(result);
    wf_status status = WF_OK;
    if (stage->purpose == WF_SAMPLE_LOCATE) {
        status = name_point(self, result, spoilt, err);
    } else if (spoilt && stage->purpose > WF_SAMPLE_ADAPT) {
        status = wf_fail(err, WF_EFAULT,
                         "'%s' is not finite at a point that was tried for an event", spoilt->name);
    } else if (spoilt) {
        stage->purpose = WF_SAMPLE_LOCATE;
        stage->events = (wf_range){spoilt->number, spoilt->number + 1};
        stage->writes_rows = 0;
    } else if (stage->purpose > WF_SAMPLE_ADAPT) {
        status = wf_unweighting_advance(self, result, err);
    } else {
        bool repeats = self->measured && !stage->events.begin;
        if (!repeats) self->record.shown.points += stage->events.end - stage->events.begin;
        if (stage->purpose == WF_SAMPLE_MEASURE) return after_measuring(self, result, err);
        status = after_adapting(self, result, err);
    }
    wf_result_free(result);
    return status;
}

wf_status wf_integrator_start(wf_integrator *self, const wf_module *module,
                              const wf_integration_record *asked, const wf_integration_goal *goal,
                              wf_error *err) {
    *self = (wf_integrator){.sampler = module->sampler, .goal = *goal, .record = *asked};
    while (module->outputs[self->target].kind != WF_OUTPUT_INTEGRAL) self->target++;
    size_t edges = (size_t)module->sampler.dimensions * (WF_MAP_BINS + 1);
    self->edges = calloc(edges, sizeof *self->edges);
    self->spreads = calloc(1 << WF_SAMPLE_CUBE_BITS, sizeof *self->spreads);
    if (!self->edges || !self->spreads) return wf_out_of_memory(err);
    for (size_t i = 0; i < edges; i++)
        self->edges[i] = (double)(i % (WF_MAP_BINS + 1)) / WF_MAP_BINS;

    uint64_t first = wf_smaller(FIRST_ITERATION, power_of_two_within(goal->most_points / 16));
    if (asked->sampler == WF_SAMPLER_FLAT || first < SMALLEST_ITERATION)
        start_measuring(self, 4 * (uint64_t)FIRST_ITERATION);
    else
        set_stage(self, WF_SAMPLE_ADAPT, wf_integrator_fresh_seed(self), first);
    return WF_OK;
}

void wf_integrator_release(wf_integrator *self) {
    wf_result_free(self->measured);
    free(self->edges);
    free(self->spreads);
}
