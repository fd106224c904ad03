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
    FEWEST_STRATIFIED = 1 << 12, // since the spreads of fewer are noise
    LARGEST_EXPLORATION = 1 << 17,
    FEWEST_MEASURED = 1 << 18, // however soon the tolerance is met, since they may find a peak
    MOST_DOUBTED = 1 << 26,
    FEWEST_ITERATIONS = 3,
    PATIENCE = 8, // iterations that resolve nothing, before they get more points
    MOST_RESTARTS = 3,
    MOST_ADAPTED = WF_MOST_ITERATIONS - 2 * MOST_RESTARTS - 2,
    MOST_GROWTH = 16, // of the points from one measurement to the next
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
static double shortfall(const wf_integrator *self, double value, double error) {
    const wf_integration *asked = &self->record.shown;
    return error == 0 ? 0 : error / fmax(asked->atol, asked->rtol * fabs(value));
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

static bool stratifies(const wf_integrator *self) {
    return self->record.sampler == WF_SAMPLER_VEGAS && !self->drops_strata;
}

// While adapting, a replica makes only a quarter of a sweep, so that the strata can be finer.
static void set_stage(wf_integrator *self, uint64_t purpose, uint64_t seed, uint64_t points) {
    uint64_t slots = points / WF_INTEGRAL_REPLICAS * (purpose == WF_SAMPLE_ADAPT ? 4 : 1);
    self->stage = (wf_integration_stage){.purpose = purpose, .seed = seed, .events.end = points};
    if (stratifies(self) && slots >= 8)
        self->stage.slot_bits = wf_smaller((uint64_t)wf_bits_for(slots) - 1, WF_MOST_SLOT_BITS);
}

// ---- Measuring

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

static void start_measuring(wf_integrator *self, uint64_t points) {
    if (stratifies(self))
        points = wf_larger(points, (uint64_t)WF_INTEGRAL_REPLICAS << self->stage.slot_bits);
    points = has_tolerance(self) ? wf_larger(points, FEWEST_MEASURED) : UINT64_MAX;
    points = wf_smaller(points, points_left(self));
    set_stage(self, WF_SAMPLE_MEASURE, self->goal.seed, round_down(self, points));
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
    self->drops_strata = false;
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

// ---- Adapting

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

// Finds the roughness, and brings the units up to date.
static void take_sizes(wf_integrator *self, const wf_result *result, lesson *l) {
    double points = (double)result->events, sizes = 0;
    for (int k = 0; k < self->sampler.integrals; k++) {
        double size =
            wf_integrator_read(self, result, WF_SAMPLER_TOTALS, WF_SAMPLE_SIZES + k) / points;
        double unit = (self->units[k] ? self->units[k] : 1) / size;
        sizes += size;
        if (isnormal(unit)) self->units[k] = unit;
    }
    double squares =
        wf_integrator_read(self, result, WF_SAMPLER_TOTALS, WF_SAMPLE_SQUARES) / points;
    l->climbs = sizes > 10.0 * self->sampler.integrals;
    l->roughness = roughness_of(sizes, squares, points);
}

static wf_status refine(wf_integrator *self, const wf_result *result, lesson *l, wf_error *err) {
    int dimensions = self->sampler.dimensions;
    double *profile = wf_integrator_read_all(self, result, WF_SAMPLER_PROFILE);
    if (!profile) return wf_out_of_memory(err);
    double effective = (double)l->points / l->roughness / dimensions;
    for (size_t d = 0; d < (size_t)dimensions; d++)
        l->closes_in |= wf_map_refine(self->edges + d * (WF_MAP_BINS + 1),
                                      profile + 1 + d * WF_MAP_BINS, effective, dimensions);
    free(profile);
    self->is_mapped = true;
    self->drops_strata =
        l->points < FEWEST_STRATIFIED || (is_resolved(l) && l->roughness < flat_enough);
    if (!self->stage.slot_bits) return WF_OK;
    double *sums = wf_integrator_read_all(self, result, WF_SAMPLER_CUBES);
    if (!sums) return wf_out_of_memory(err);
    wf_strata_learn(self, sums + 1, l->points);
    free(sums);
    return WF_OK;
}

// The size of the next iteration, or 0 if none would repay its cost.
static uint64_t next_iteration(const wf_integrator *self, const lesson *l) {
    const wf_integration *shown = &self->record.shown;
    uint64_t points = l->points;
    if (!l->roughness || !self->is_mapped) return 4 * points;
    uint64_t turn = (uint64_t)shown->iteration_count - self->adapted_from;
    if (!is_resolved(l)) return l->climbs || turn % PATIENCE ? points : 2 * points;
    // Finding a peak may have taken far more points than following it does.
    uint64_t enough = power_of_two_within((uint64_t)(l->roughness * RESOLVED * 32));
    if (l->improves || l->closes_in || turn < FEWEST_ITERATIONS) return wf_smaller(points, enough);
    double expected = (double)points_left(self);
    if (has_tolerance(self)) {
        expected = fmin(expected,
                        fmax((double)points * l->shortfall * sqrt(l->shortfall), FEWEST_MEASURED));
    }
    double affordable = share_of_expected * expected - (double)shown->points;
    uint64_t next = affordable >= 16.0 * (double)points ? 4 * points : 2 * points;
    return (double)next <= affordable && next <= LARGEST_ITERATION ? next : 0;
}

static wf_status after_adapting(wf_integrator *self, const wf_result *result, wf_error *err) {
    wf_integration *shown = &self->record.shown;
    wf_cell estimate = wf_tally_integral(result->tally, self->target, NULL);
    lesson l = {.points = result->events,
                .shortfall = shortfall(self, estimate.value, estimate.error)};
    take_sizes(self, result, &l);
    l.improves = !self->roughness || l.roughness < 0.9 * self->roughness;
    double room = share_of_most * (double)self->goal.most_points - (double)shown->points;
    if (self->restarts) room = share_of_most * (double)points_left(self);
    // The map would close in on the first peak that is seen, and lose sight of any other.
    bool explores = !self->is_mapped && l.roughness * EXPLORED > (double)l.points &&
                    l.points < LARGEST_EXPLORATION && room > 64.0 * (double)l.points;
    if (l.roughness && !explores) WF_TRY(refine(self, result, &l, err));
    wf_record_iteration(&self->record,
                        (wf_iteration){l.points, estimate.value, estimate.error, is_resolved(&l)});
    uint64_t next = next_iteration(self, &l);
    self->roughness = self->is_mapped ? l.roughness : 0;
    if (next > l.points && (double)next > room) next = l.points;
    if (next && (double)next <= room && shown->iteration_count < MOST_ADAPTED)
        set_stage(self, WF_SAMPLE_ADAPT, wf_integrator_fresh_seed(self), next);
    else
        start_measuring(self, points_hoped_for(self, power_of_two_within(l.points), l.shortfall));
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
    double value =
        wf_tally_integral(result->tally, wf_result_find(result, spoilt->name), NULL).value;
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
        start_measuring(self, FEWEST_MEASURED);
    else
        set_stage(self, WF_SAMPLE_ADAPT, wf_integrator_fresh_seed(self), first);
    return WF_OK;
}

void wf_integrator_release(wf_integrator *self) {
    wf_result_free(self->measured);
    free(self->edges);
    free(self->spreads);
}
