// integral.c: integrals: means over all events, whose errors come from the spread of their
// replicas.
//
// That holds however the points within a replica are correlated, and however often an event fills.
#include "fold/state.h"

extern const wf_kind wf_kind_histogram;

// One replica's sum over some cells, as wf_state_sum gives it.
static double sum_of_replica(const wf_state *state, int replica, int32_t first, int32_t end,
                             wf_big *sum) {
    double special = 0;
    wf_big_set(sum, 0, 0);
    for (int32_t at = first; at < end; at++) {
        wf_big term;
        special += wf_state_sum(state, WF_ROLE_X, at * WF_INTEGRAL_REPLICAS + replica, &term);
        if (isfinite(special)) wf_big_add(sum, sum, &term);
    }
    return special;
}

// With S the sum and N the events of all replicas, and s and n those of each of the R that have
// any:
//
//     value = S / N        variance = R / (R - 3) sum (N s - n S)^2 / N^4
//
// With R - 1 the pulls would be Student's t, which is wider than 1.
static void estimate(const wf_state *state, int32_t first, int32_t end, wf_cell *cell,
                     double *dominance) {
    wf_big own, sum, events, spread, term, largest, count;
    uint64_t all = 0, replicas = 0;
    double special = 0;
    wf_big_set(&sum, 0, 0);
    for (int r = 0; r < WF_INTEGRAL_REPLICAS; r++) {
        special += sum_of_replica(state, r, first, end, &own);
        wf_big_add(&sum, &sum, &own);
        all += state->events[r];
        replicas += state->events[r] > 0;
    }
    if (!all) return;
    wf_big_set(&events, all, 0);
    cell->has_value = true;
    cell->value = isfinite(special) ? wf_big_round_ratio(&sum, &events) : special;
    if (isnan(special)) cell->value = NAN;
    if (replicas < 4 || cell->only_value) return;
    cell->has_variance = cell->has_error = true;
    if (!isfinite(special)) return;

    wf_big_set(&spread, 0, 0);
    wf_big_set(&largest, 0, 0);
    for (int r = 0; r < WF_INTEGRAL_REPLICAS; r++) {
        sum_of_replica(state, r, first, end, &own);
        wf_big_multiply(&own, &own, &events);
        wf_big_set(&count, state->events[r], 0);
        wf_big_multiply(&term, &count, &sum);
        wf_big_subtract(&term, &own, &term);
        wf_big_multiply(&term, &term, &term);
        wf_big_add(&spread, &spread, &term);
        if (dominance && wf_big_compare(&term, &largest) > 0) largest = term;
    }
    if (dominance && spread.size) *dominance = wf_big_round_ratio(&largest, &spread);
    wf_big_set(&count, replicas, 0);
    wf_big_multiply(&spread, &spread, &count);
    wf_big_multiply(&events, &events, &events);
    wf_big_multiply(&events, &events, &events);
    wf_big_set(&count, replicas - 3, 0);
    wf_big_multiply(&events, &events, &count);
    cell->variance = wf_big_round_ratio(&spread, &events);
    cell->error = wf_big_round_root(&spread, &events);
}

// One that was scaled or added has no replicas, and keeps its value and variance as weights.
static void describe(const wf_output *output, const wf_state *state, int32_t at, wf_cell *cell) {
    if (output->replicated)
        estimate(state, at, at + 1, cell, NULL);
    else
        wf_kind_histogram.describe(output, state, at, cell);
}

const wf_kind wf_kind_integral = {"integral", WF_OPTIONAL, .takes_value = true,
                                  .roles = {1 << WF_ROLE_X, WF_WEIGHT_ROLES}, describe};

wf_output wf_output_as_shown(const wf_output *declared) {
    wf_output shown = *declared;
    if (shown.kind != WF_OUTPUT_INTEGRAL || shown.weighted || shown.replicated) return shown;
    shown.axis_count--;
    shown.replicated = true;
    return shown;
}

wf_cell wf_tally_integral(const wf_tally *tally, int output, double *dominance) {
    if (dominance) *dominance = 0;
    wf_cell whole = {.value = NAN, .variance = NAN, .error = NAN};
    estimate(&tally->states[output], 0, wf_output_cells(&tally->outputs[output]), &whole,
             dominance);
    return whole;
}

void wf_tally_count_events(wf_tally *tally, uint64_t begin, uint64_t end) {
    for (uint64_t r = 0; r < WF_INTEGRAL_REPLICAS; r++)
        tally->events[r] += end / WF_INTEGRAL_REPLICAS + (r < end % WF_INTEGRAL_REPLICAS) -
                            begin / WF_INTEGRAL_REPLICAS - (r < begin % WF_INTEGRAL_REPLICAS);
}

static wf_status add_term(wf_tally *into, int output, wf_role role, int32_t cell, double x,
                          wf_error *err) {
    wf_words flags = {.seen = isnan(x) ? WF_SEEN_NAN
                              : x > 0  ? WF_SEEN_PLUS_INFINITY
                                       : WF_SEEN_MINUS_INFINITY};
    if (!isfinite(x)) return wf_tally_add_words(into, output, role, cell, &flags, err);
    wf_big exact;
    wf_big_set_double(&exact, x);
    return exact.size ? wf_tally_add_big(into, output, role, cell, &exact, err) : WF_OK;
}

wf_status wf_tally_add_estimate(wf_tally *into, int output, int32_t cell, const wf_cell *estimate,
                                double factor, wf_error *err) {
    if (!estimate->has_value) return WF_OK;
    WF_TRY(add_term(into, output, WF_ROLE_W, cell, factor * estimate->value, err));
    double error = factor * estimate->error;
    return add_term(into, output, WF_ROLE_WW, cell, error * error, err);
}
