// unweight.c: finds the event at which enough have been accepted, and then has their rows written.
//
// Whether an event is accepted depends on its number alone. So counts in blocks of events, and then
// within the block that completes them, find the last on any number of devices and ranks.
#include <math.h>
#include <stdlib.h>

#include "fold/state.h"
#include "integrate/integrator.h"

enum { FEWEST_TRIED = 1 << 14 };

static wf_status try_more(wf_integrator *self, double events, wf_error *err) {
    uint64_t begin = self->stage.events.end;
    if (!((double)begin + events < 0x1p53))
        return wf_fail(err, WF_EUSAGE, "so few events are accepted that it would take over 2^53");
    self->stage.events = (wf_range){begin, begin + (uint64_t)fmax(events, FEWEST_TRIED)};
    return WF_OK;
}

wf_status wf_unweighting_start(wf_integrator *self, wf_error *err) {
    self->record.shown.ceiling = wf_integrator_largest(self, self->measured);
    if (!(self->record.shown.ceiling > 0))
        return wf_fail(err, WF_EFAULT, "'%s' is 0 at every point, so no event can be accepted",
                       self->measured->outputs[self->target].name);
    self->stage = (wf_integration_stage){.purpose = WF_SAMPLE_COUNT,
                                         .seed = wf_integrator_fresh_seed(self),
                                         .channels = self->stage.channels,
                                         .slot_bits = self->stage.slot_bits};
    self->lacking = self->goal.unweighted;
    return try_more(self, (double)self->lacking, err);
}

static wf_status narrow(wf_integrator *self, const wf_result *result, wf_error *err) {
    wf_range *events = &self->stage.events;
    uint64_t size = UINT64_C(1) << wf_block_bits_of(*events), begin = events->begin;
    double *counts = wf_integrator_read_all(self, result, WF_SAMPLER_CUBES);
    if (!counts) return wf_out_of_memory(err);
    for (size_t at = 1; begin < events->end && counts[at] < (double)self->lacking; begin += size)
        self->lacking -= (uint64_t)counts[at++];
    free(counts);
    if (begin >= events->end) {
        double found = (double)(self->goal.unweighted - self->lacking),
               left = (double)self->lacking;
        double needed = (left + 4 * sqrt(left + left * left / (found + 1))) / fmax(found, 1);
        return try_more(self, fmin(needed, 16 * fmax(found, 1)) * (double)events->end, err);
    }
    if (size > 1) {
        *events = (wf_range){begin, begin + size};
        return WF_OK;
    }
    *events = (wf_range){0, begin + 1};
    self->stage.purpose = WF_SAMPLE_UNWEIGHT;
    self->stage.writes_rows = 1;
    return WF_OK;
}

// The integrals stay as they were measured, and the rows are the accepted events'.
wf_status wf_unweighting_advance(wf_integrator *self, const wf_result *result, wf_error *err) {
    if (self->stage.purpose == WF_SAMPLE_COUNT) return narrow(self, result, err);
    for (int i = 0; i < result->output_count; i++) {
        const wf_state *state = &result->tally->states[i];
        wf_tally_add_rows(self->measured->tally, i, state->rows, state->row_hashes);
    }
    wf_integration *shown = &self->record.shown;
    shown->unweighted = self->goal.unweighted;
    shown->tried = result->events;
    shown->overweight =
        (uint64_t)wf_integrator_read(self, result, WF_SAMPLER_TOTALS, WF_SAMPLE_OVERWEIGHT);
    shown->negative =
        (uint64_t)wf_integrator_read(self, result, WF_SAMPLER_TOTALS, WF_SAMPLE_NEGATIVE);
    double excess = wf_integrator_read(self, result, WF_SAMPLER_TOTALS, WF_SAMPLE_EXCESS);
    shown->excess = excess / ((double)shown->unweighted + excess);
    shown->largest_weight = wf_integrator_largest(self, result);
    self->finished = true;
    return WF_OK;
}
