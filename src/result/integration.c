// integration.c: keeps an integration's iterations, their chi-square, and their part of the file.
#include "result/integration.h"

#include <math.h>
#include <string.h>

#include "base/json_write.h"
#include "result/read.h"

enum {
    MOST_COMPARED = 6, // iterations
    AMPLE = 1 << 12    // points, which resolve a smooth integrand
};

const char *wf_sampler_name(wf_sampler_kind kind) {
    static const char *const names[WF_SAMPLER_KINDS] = {"vegas", "sobol", "flat"};
    return names[kind];
}

const wf_integration *wf_record_show(wf_integration_record *record) {
    record->shown.sampler = wf_sampler_name(record->sampler);
    record->shown.iterations = record->iterations;
    return &record->shown;
}

const wf_integration *wf_result_integration(const wf_result *result) {
    return result->integration ? &result->integration->shown : NULL;
}

// About their weighted mean. Errors are taken in units of the last, so that no square underflows.
void wf_record_iteration(wf_integration_record *record, wf_iteration last) {
    wf_integration *shown = &record->shown;
    shown->iteration_count -= shown->iteration_count == WF_MOST_ITERATIONS;
    record->iterations[shown->iteration_count++] = last;
    const wf_iteration *end = record->iterations + shown->iteration_count, *first = end;
    while (first > record->iterations && end - first < MOST_COMPARED && first[-1].resolved &&
           first[-1].error > 0)
        first--;
    double weights = 0, sum = 0;
    for (const wf_iteration *i = first; i < end; i++) {
        double weight = last.error / i->error * (last.error / i->error);
        weights += weight;
        sum += weight * (i->value - last.value);
    }
    shown->chi2 = 0;
    shown->dof = first < end ? (int)(end - first) - 1 : 0;
    for (const wf_iteration *i = first; i < end; i++) {
        double pull = (i->value - last.value - sum / weights) / i->error;
        shown->chi2 += pull * pull;
    }
}

// An error that comes from one replica comes from one point. One of the size of the value, from a
// map that has not found its way, comes from a handful.
wf_iteration wf_record_measurement(wf_integration_record *record, const wf_result *result,
                                   int output) {
    double dominance;
    wf_cell whole = wf_tally_integral(result->tally, output, &dominance);
    int count = record->shown.iteration_count;
    const wf_iteration *before = count ? &record->iterations[count - 1] : NULL;
    bool is_lost = before && !before->resolved && before->points >= AMPLE &&
                   whole.error > 0.2 * fabs(whole.value);
    bool is_lopsided = dominance > 0.5 && whole.error > 0x1p-50 * fabs(whole.value);
    wf_iteration last = {result->events, whole.value, whole.error, !is_lost && !is_lopsided};
    wf_record_iteration(record, last);
    return last;
}

// Sound errors pass this about once in ten thousand times.
bool wf_integration_is_inconsistent(const wf_integration *shown) {
    return shown->chi2 > 17 + 3.0 * shown->dof;
}

wf_status wf_result_set_integration(wf_result *result, const wf_integration_record *record,
                                    wf_error *err) {
    wf_integration_record *copy = wf_arena_copy(&result->history, record, sizeof *record);
    if (!copy) return wf_out_of_memory(err);
    wf_record_show(copy);
    result->integration = copy;
    return WF_OK;
}

void wf_result_update_integration(wf_result *result) {
    wf_integration_record *record = result->integration;
    for (int i = 0; record && record->shown.iteration_count && i < result->output_count; i++) {
        if (!result->outputs[i].replicated) continue;
        record->shown.iteration_count--;
        if (record->shown.points < result->events) record->shown.points = result->events;
        wf_record_measurement(record, result, i);
        return;
    }
}

void wf_write_members(const wf_stored_member *members, const void *object, wf_text *out) {
    for (const wf_stored_member *m = members; m->key; m++) {
        const void *at = (const char *)object + m->offset;
        wf_json_key(out, m->key);
        switch (m->type) {
        case WF_U64: wf_json_exact_count(out, *(const uint64_t *)at); break;
        case WF_F64: wf_json_double(out, *(const double *)at); break;
        case WF_BOOL: wf_text_put(out, wf_json_bool(*(const int *)at)); break;
        default: wf_json_count(out, (uint64_t) * (const int *)at);
        }
    }
}

wf_status wf_read_members(const wf_stored_member *members, wf_json json, void *object,
                          wf_error *err) {
    for (const wf_stored_member *m = members; m->key; m++) {
        void *at = (char *)object + m->offset;
        uint64_t count;
        switch (m->type) {
        case WF_U64: WF_TRY(wf_read_count(json, m->key, UINT64_MAX, at, err)); break;
        case WF_F64: WF_TRY(wf_read_double(json, m->key, at, err)); break;
        case WF_BOOL: *(int *)at = wf_json_is_true(wf_json_get(json, m->key)); break;
        default:
            WF_TRY(wf_read_count(json, m->key, INT32_MAX, &count, err));
            *(int *)at = (int)count;
        }
    }
    return WF_OK;
}

#define SHOWN(key, member, type) \
    { key, offsetof(wf_integration, member), WF_##type }
#define ITERATION(member, type) \
    { #member, offsetof(wf_iteration, member), WF_##type }

static const wf_stored_member verdict[] = {SHOWN("rtol", rtol, F64),
                                           SHOWN("atol", atol, F64),
                                           SHOWN("converged", converged, BOOL),
                                           SHOWN("points", points, U64),
                                           SHOWN("chi2", chi2, F64),
                                           SHOWN("dof", dof, I32),
                                           SHOWN("missed_peak", missed_peak, BOOL),
                                           {0}};
static const wf_stored_member unweighting[] = {
    SHOWN("events", unweighted, U64),     SHOWN("tried", tried, U64),
    SHOWN("ceiling", ceiling, F64),       SHOWN("largest_weight", largest_weight, F64),
    SHOWN("overweight", overweight, U64), SHOWN("excess", excess, F64),
    SHOWN("negative", negative, U64),     {0}};
static const wf_stored_member iteration[] = {ITERATION(points, U64),
                                             ITERATION(value, F64),
                                             ITERATION(error, F64),
                                             ITERATION(resolved, BOOL),
                                             {0}};

void wf_integration_write(const wf_integration_record *record, wf_text *out) {
    const wf_integration *shown = &record->shown;
    wf_text_put(out, "{");
    wf_json_put_string(out, "sampler", wf_sampler_name(record->sampler));
    wf_write_members(verdict, shown, out);
    if (shown->ceiling) {
        wf_json_begin(out, "unweighting");
        wf_write_members(unweighting, shown, out);
        wf_json_put_number(out, "efficiency", (double)shown->unweighted / (double)shown->tried);
        wf_json_end(out);
    }
    wf_json_begin_list(out, "iterations");
    for (int i = 0; i < shown->iteration_count; i++) {
        wf_json_begin(out, NULL);
        wf_write_members(iteration, &record->iterations[i], out);
        wf_json_end(out);
    }
    wf_json_end_list(out);
    wf_json_end(out);
}

wf_status wf_integration_read(wf_json json, wf_integration_record *out, wf_error *err) {
    *out = (wf_integration_record){0};
    while (!wf_read_is(wf_json_get(json, "sampler"), wf_sampler_name(out->sampler)))
        if (++out->sampler == WF_SAMPLER_KINDS) return wf_read_invalid("sampler", err);
    WF_TRY(wf_read_members(verdict, json, &out->shown, err));
    wf_json events = wf_json_get(json, "unweighting");
    if (events.at) WF_TRY(wf_read_members(unweighting, events, &out->shown, err));
    WF_JSON_EACH (item, wf_json_get(json, "iterations")) {
        if (out->shown.iteration_count == WF_MOST_ITERATIONS)
            return wf_read_invalid("iterations", err);
        WF_TRY(
            wf_read_members(iteration, item, &out->iterations[out->shown.iteration_count++], err));
    }
    return WF_OK;
}

// Each member as a word.
static void hash_members(wf_hash *hash, const wf_stored_member *members, const void *object) {
    for (const wf_stored_member *m = members; m->key; m++) {
        uint64_t word = 0;
        const void *at = (const char *)object + m->offset;
        memcpy(&word, at, m->type == WF_U64 || m->type == WF_F64 ? sizeof word : sizeof(int));
        wf_hash_word(hash, m->type == WF_F64 && isnan(*(const double *)at) ? UINT64_MAX : word);
    }
}

void wf_integration_hash(const wf_integration_record *record, wf_hash *hash) {
    wf_hash_string(hash, wf_sampler_name(record->sampler));
    hash_members(hash, verdict, &record->shown);
    hash_members(hash, unweighting, &record->shown);
    for (int i = 0; i < record->shown.iteration_count; i++)
        hash_members(hash, iteration, &record->iterations[i]);
}
