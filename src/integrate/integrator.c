// integrator.c: starts an integration, and hands each stage's result to what follows from it.
#include "integrate/integrator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/small.h"
#include "integrate/stages.h"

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

// While adapting, a replica makes only a quarter of a sweep, so that the strata can be finer.
void wf_integrator_set_stage(wf_integrator *self, uint64_t purpose, uint64_t seed,
                             uint64_t points) {
    wf_integration_stage *stage = &self->stage;
    *stage = (wf_integration_stage){.purpose = purpose, .seed = seed, .events.end = points};
    if (purpose == WF_SAMPLE_SEARCH) return;
    bool adapts = purpose == WF_SAMPLE_ADAPT;
    uint64_t slots = points / WF_INTEGRAL_REPLICAS * (adapts ? 4 : 1);
    stage->channels = adapts ? wf_smaller(self->channel_count, 1) : self->channel_count;
    for (uint64_t c = 0; c < wf_larger(stage->channels, 1) && slots >= 8; c++)
        if (wf_channel_stratifies(self, &self->channels[c]))
            stage->slot_bits = wf_smaller((uint64_t)wf_bits_for(slots) - 1, WF_MOST_SLOT_BITS);
    if (stage->channels > 1) stage->slot_bits = wf_larger(stage->slot_bits, WF_CHANNEL_SLOT_BITS);
}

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
    } else if (spoilt && stage->purpose > WF_SAMPLE_SEARCH) {
        status = wf_fail(err, WF_EFAULT,
                         "'%s' is not finite at a point that was tried for an event", spoilt->name);
    } else if (spoilt) {
        stage->purpose = WF_SAMPLE_LOCATE;
        stage->events = (wf_range){spoilt->number, spoilt->number + 1};
        stage->writes_rows = 0;
    } else if (stage->purpose > WF_SAMPLE_SEARCH) {
        status = wf_unweighting_advance(self, result, err);
    } else {
        bool repeats = self->measured && !stage->events.begin;
        if (!repeats) self->record.shown.points += stage->events.end - stage->events.begin;
        if (stage->purpose == WF_SAMPLE_MEASURE) return wf_measuring_advance(self, result, err);
        status = stage->purpose == WF_SAMPLE_ADAPT ? wf_adapting_advance(self, result, err)
                                                   : wf_searching_advance(self, result, err);
    }
    wf_result_free(result);
    return status;
}

wf_status wf_integrator_start(wf_integrator *self, const wf_module *module,
                              const wf_integration_record *asked, const wf_integration_goal *goal,
                              wf_error *err) {
    *self = (wf_integrator){.sampler = module->sampler, .goal = *goal, .record = *asked};
    while (module->outputs[self->target].kind != WF_OUTPUT_INTEGRAL) self->target++;
    WF_TRY(wf_channels_start(self, err));
    wf_adapting_start(self);
    return WF_OK;
}

void wf_integrator_release(wf_integrator *self) {
    wf_result_free(self->measured);
    wf_channels_release(self);
}
