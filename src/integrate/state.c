// state.c: an integrator between two stages, as JSON.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/json_write.h"
#include "integrate/integrator.h"
#include "result/read.h"

#define MEMBER(member, type) \
    { #member, offsetof(wf_integrator, member), WF_##type }
#define CHANNEL(member, type) \
    { #member, offsetof(wf_sampling_channel, member), WF_##type }

static const wf_stored_member members[] = {MEMBER(goal.seed, U64),
                                           MEMBER(goal.most_points, U64),
                                           MEMBER(goal.unweighted, U64),
                                           MEMBER(goal.writes_rows, U64),
                                           MEMBER(stage.purpose, U64),
                                           MEMBER(stage.seed, U64),
                                           MEMBER(stage.events.begin, U64),
                                           MEMBER(stage.events.end, U64),
                                           MEMBER(stage.writes_rows, U64),
                                           MEMBER(stage.channels, U64),
                                           MEMBER(stage.slot_bits, U64),
                                           MEMBER(older_value, F64),
                                           MEMBER(older_error, F64),
                                           MEMBER(adapted_from, U64),
                                           MEMBER(restarts, U64),
                                           MEMBER(lacking, U64),
                                           {0}};
static const wf_stored_member channel_members[] = {CHANNEL(cube_bits, U64),
                                                   CHANNEL(drops_strata, U64),
                                                   CHANNEL(roughness, F64),
                                                   CHANNEL(part, F64),
                                                   {0}};

static size_t count_edges(const wf_integrator *self) {
    return (size_t)self->sampler.dimensions * (WF_MAP_BINS + 1);
}

static void put_numbers(wf_text *out, const char *key, const double *values, size_t count) {
    wf_json_key(out, key);
    wf_json_doubles(out, values, count);
}

wf_status wf_integrator_write(const wf_integrator *self, wf_text *out, wf_error *err) {
    wf_text_put(out, "{");
    wf_write_members(members, self, out);
    wf_json_key(out, "record");
    wf_integration_write(&self->record, out);
    put_numbers(out, "units", self->units, (size_t)self->sampler.integrals);
    put_numbers(out, "older_sizes", self->older_sizes, (size_t)self->sampler.integrals);
    wf_json_begin_list(out, "channels");
    for (const wf_sampling_channel *c = self->channels; c < self->channels + self->channel_count;
         c++) {
        wf_json_begin(out, NULL);
        wf_write_members(channel_members, c, out);
        put_numbers(out, "edges", c->edges, count_edges(self));
        put_numbers(out, "spreads", c->spreads, (size_t)1 << c->cube_bits);
        wf_json_end(out);
    }
    wf_json_end_list(out);
    wf_json_end(out);
    return wf_text_status(out, err);
}

static wf_status read_numbers(wf_json json, const char *key, double *out, size_t count, double most,
                              wf_error *err) {
    wf_json list = wf_json_get(json, key);
    if (wf_json_length(list) != count)
        return wf_fail(err, WF_EDATA, "it integrates another kernel");
    WF_JSON_EACH (item, list)
        if (!wf_json_number(item, out) || !(*out >= 0 && *out++ <= most))
            return wf_read_invalid(key, err);
    return WF_OK;
}

static wf_status read_channel(wf_json json, size_t edges, wf_sampling_channel *out, wf_error *err) {
    WF_TRY(wf_read_members(channel_members, json, out, err));
    if (out->cube_bits > WF_SAMPLE_CUBE_BITS || !isfinite(out->roughness))
        return wf_read_invalid("channels", err);
    WF_TRY(read_numbers(json, "edges", out->edges, edges, 1, err));
    return read_numbers(json, "spreads", out->spreads, (size_t)1 << out->cube_bits, INFINITY, err);
}

static wf_status check_goal(const wf_integrator *asked, const wf_integrator *found, wf_error *err) {
    const wf_integration *a = &asked->record.shown, *b = &found->record.shown;
    const char *other = asked->record.sampler != found->record.sampler       ? "sampler"
                        : a->rtol != b->rtol || a->atol != b->atol           ? "tolerance"
                        : asked->goal.seed != found->goal.seed               ? "seed"
                        : asked->goal.most_points != found->goal.most_points ? "limit on its points"
                        : asked->goal.unweighted != found->goal.unweighted
                            ? "number of unweighted events"
                        : asked->goal.writes_rows != found->goal.writes_rows ? "place for its rows"
                                                                             : NULL;
    return other ? wf_fail(err, WF_EDATA, "that integration has another %s", other) : WF_OK;
}

bool wf_integrator_needs_measured(const wf_integrator *self) {
    const wf_integration_stage *stage = &self->stage;
    const wf_integration *asked = &self->record.shown;
    if (stage->purpose == WF_SAMPLE_MEASURE)
        return stage->events.begin || (stage->writes_rows && (asked->rtol || asked->atol));
    return stage->purpose == WF_SAMPLE_COUNT || stage->purpose == WF_SAMPLE_UNWEIGHT;
}

// A stage that measures again for its rows has been counted already.
static bool keeps_limit(const wf_integrator *self) {
    const wf_integration_stage *stage = &self->stage;
    uint64_t most = self->goal.most_points, done = self->record.shown.points;
    bool repeats = wf_integrator_needs_measured(self) && !stage->events.begin;
    return done <= most && (stage->purpose > WF_SAMPLE_SEARCH ||
                            stage->events.end - stage->events.begin <= most - (repeats ? 0 : done));
}

static bool is_sound(const wf_integrator *self) {
    const wf_integration_stage *stage = &self->stage;
    int iterations = self->record.shown.iteration_count;
    bool follows = stage->purpose == WF_SAMPLE_SEARCH ||
                   (stage->purpose == WF_SAMPLE_MEASURE && stage->events.begin);
    bool has_channels = self->channel_count <= WF_MOST_CHANNELS &&
                        stage->channels <= self->channel_count &&
                        (stage->channels <= 1 || stage->slot_bits >= WF_CHANNEL_SLOT_BITS);
    return stage->purpose <= WF_SAMPLE_LOCATE && stage->events.begin < stage->events.end &&
           stage->slot_bits <= WF_MOST_SLOT_BITS && has_channels && keeps_limit(self) &&
           iterations >= follows && iterations < WF_MOST_ITERATIONS;
}

static wf_status read_state(wf_integrator *self, wf_json json, wf_error *err) {
    wf_integrator found = *self;
    WF_TRY(wf_read_members(members, json, &found, err));
    WF_TRY(wf_integration_read(wf_json_get(json, "record"), &found.record, err));
    found.channel_count = wf_json_length(wf_json_get(json, "channels"));
    if (!is_sound(&found)) return wf_read_invalid("stage", err);
    WF_TRY(check_goal(self, &found, err));
    *self = found;
    size_t integrals = (size_t)self->sampler.integrals;
    WF_TRY(read_numbers(json, "units", self->units, integrals, INFINITY, err));
    WF_TRY(read_numbers(json, "older_sizes", self->older_sizes, integrals, INFINITY, err));
    wf_sampling_channel *channel = self->channels;
    WF_JSON_EACH (item, wf_json_get(json, "channels"))
        WF_TRY(read_channel(item, count_edges(self), channel++, err));
    return WF_OK;
}

wf_status wf_integrator_parse(wf_integrator *self, const char *text, wf_error *err) {
    wf_arena arena = {0};
    wf_json json;
    wf_status status = wf_json_scan(&arena, text, strlen(text), &json, err);
    if (!status) status = read_state(self, json, err);
    wf_arena_release(&arena);
    return status;
}
