// profile_json.c: a profile as JSON, written and read from one table.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json_read.h"
#include "base/json_write.h"
#include "cost/probe/profile.h"

typedef enum field_kind { NUMBER, INTEGER, TRUTH } field_kind;

typedef struct field {
    const char *key;
    size_t at;
    field_kind kind;
    bool needed; // it must be there, and above 0
} field;

#define FIELD(type, key, kind, needed) \
    { #key, offsetof(type, key), kind, needed }

static const field profile_fields[] = {FIELD(wf_profile, is_gpu, TRUTH, false),
                                       FIELD(wf_profile, compute_units, INTEGER, true),
                                       FIELD(wf_profile, lanes, INTEGER, true),
                                       FIELD(wf_profile, line_bytes, INTEGER, true),
                                       FIELD(wf_profile, memory_bandwidth, NUMBER, true),
                                       FIELD(wf_profile, memory_latency, NUMBER, false),
                                       FIELD(wf_profile, float_rate, NUMBER, true),
                                       FIELD(wf_profile, double_rate, NUMBER, true),
                                       FIELD(wf_profile, chains, INTEGER, false),
                                       FIELD(wf_profile, launch_latency, NUMBER, false),
                                       FIELD(wf_profile, transfer_rate, NUMBER, false),
                                       FIELD(wf_profile, atomic_rate, NUMBER, false),
                                       FIELD(wf_profile, contended_atomic_rate, NUMBER, false),
                                       FIELD(wf_profile, local_atomic_rate, NUMBER, false),
                                       {0}};

static const field target_fields[] = {FIELD(wf_target, warp, INTEGER, false),
                                      FIELD(wf_target, max_block, INTEGER, false),
                                      FIELD(wf_target, shared_bytes, INTEGER, false),
                                      FIELD(wf_target, sub_groups, TRUTH, false),
                                      FIELD(wf_target, wide_atomics, TRUTH, false),
                                      FIELD(wf_target, serial, TRUTH, false),
                                      {0}};

static const field cache_fields[] = {FIELD(wf_cache_level, bytes, NUMBER, true),
                                     FIELD(wf_cache_level, bandwidth, NUMBER, true),
                                     FIELD(wf_cache_level, latency, NUMBER, false),
                                     FIELD(wf_cache_level, shared, TRUTH, false),
                                     {0}};

static const char *const dialects[] = {"c", "cuda", "opencl"};
enum { LARGEST_INTEGER = 1 << 24, MOST_LANES = 128 };

const char *wf_profile_origin_name(wf_profile_origin origin) {
    static const char *const names[] = {"estimated", "measured", "described"};
    return names[origin];
}

static void write_fields(const field *fields, const void *from, wf_text *out) {
    for (const field *f = fields; f->key; f++) {
        const void *value = (const char *)from + f->at;
        wf_text_printf(out, "%s\"%s\": ", f == fields ? "" : ", ", f->key);
        if (f->kind == NUMBER) wf_json_double(out, *(const double *)value);
        if (f->kind == INTEGER) wf_text_printf(out, "%d", *(const int *)value);
        if (f->kind == TRUTH) wf_text_put(out, wf_json_bool(*(const bool *)value));
    }
}

void wf_profile_write(const wf_profile *profile, wf_text *out) {
    wf_text_put(out, "{\"name\": ");
    wf_json_string(out, profile->name);
    wf_text_put(out, ", \"description\": ");
    wf_json_string(out, profile->description);
    wf_text_printf(out, ", \"origin\": \"%s\", \"dialect\": \"%s\", ",
                   wf_profile_origin_name(profile->origin), dialects[profile->target.dialect]);
    write_fields(target_fields, &profile->target, out);
    wf_text_put(out, ", ");
    write_fields(profile_fields, profile, out);
    wf_text_put(out, ", \"caches\": [");
    for (int i = 0; i < profile->cache_count; i++) {
        wf_text_put(out, i ? ", {" : "{");
        write_fields(cache_fields, &profile->caches[i], out);
        wf_text_put(out, "}");
    }
    wf_text_put(out, "]}");
}

static wf_status read_fields(const field *fields, wf_json object, void *to, wf_error *err) {
    for (const field *f = fields; f->key; f++) {
        void *value = (char *)to + f->at;
        wf_json given = wf_json_get(object, f->key);
        double number = 0;
        if (f->kind == TRUTH) {
            if (given.at && *given.at != 't' && *given.at != 'f')
                return wf_fail(err, WF_EDATA, "\"%s\" must be true or false", f->key);
            *(bool *)value = wf_json_is_true(given);
            continue;
        }
        if ((given.at && !wf_json_number(given, &number)) || !isfinite(number) || number < 0 ||
            (f->needed && number == 0))
            return wf_fail(err, WF_EDATA, "\"%s\" must be a number %s", f->key,
                           f->needed ? "above 0" : "from 0 up");
        if (f->kind == NUMBER) {
            *(double *)value = number;
        } else if (number == floor(number) && number <= LARGEST_INTEGER) {
            *(int *)value = (int)number;
        } else {
            return wf_fail(err, WF_EDATA, "\"%s\" must be a whole number up to %d", f->key,
                           LARGEST_INTEGER);
        }
    }
    return WF_OK;
}

static wf_status read_target(wf_json root, wf_profile *p, wf_error *err) {
    wf_target *target = &p->target;
    WF_TRY(read_fields(target_fields, root, target, err));
    const char *dialect = wf_json_text(wf_json_get(root, "dialect"));
    size_t known = 0;
    while (known < WF_COUNT_OF(dialects) && (!dialect || strcmp(dialect, dialects[known]) != 0))
        known++;
    if (known == WF_COUNT_OF(dialects))
        return wf_fail(err, WF_EDATA, "\"dialect\" must be \"c\", \"cuda\" or \"opencl\"");
    target->dialect = (wf_dialect)known;
    if (target->dialect == WF_DIALECT_C)
        target->isa = p->lanes >= 8 ? WF_ISA_AVX512 : p->lanes >= 4 ? WF_ISA_AVX2 : WF_ISA_PORTABLE;
    else if (!target->warp || !target->max_block || !target->shared_bytes)
        return wf_fail(err, WF_EDATA, "a GPU needs \"warp\", \"max_block\" and \"shared_bytes\"");
    return WF_OK;
}

static wf_status read_profile(wf_json root, wf_profile *p, wf_error *err) {
    *p = (wf_profile){.origin = WF_PROFILE_DESCRIBED};
    if (!wf_json_copy(wf_json_get(root, "name"), p->name, sizeof p->name))
        return wf_fail(err, WF_EDATA, "\"name\" must be a short string");
    const char *description = wf_json_text(wf_json_get(root, "description"));
    if (description && strlen(description) < sizeof p->description)
        snprintf(p->description, sizeof p->description, "%s", description);
    WF_TRY(read_fields(profile_fields, root, p, err));
    if (!p->chains) p->chains = WF_USUAL_CHAINS;
    if (p->lanes > MOST_LANES)
        return wf_fail(err, WF_EDATA, "\"lanes\" must be at most %d", MOST_LANES);
    if (p->line_bytes < 8 || p->line_bytes > 256 || (p->line_bytes & (p->line_bytes - 1)))
        return wf_fail(err, WF_EDATA, "\"line_bytes\" must be a power of two from 8 to 256");
    wf_json caches = wf_json_get(root, "caches");
    if (!wf_json_is_array(caches) || wf_json_length(caches) < 1 ||
        wf_json_length(caches) > WF_MAX_CACHE_LEVELS)
        return wf_fail(err, WF_EDATA, "\"caches\" must list 1 to %d levels", WF_MAX_CACHE_LEVELS);
    WF_JSON_EACH (cache, caches)
        WF_TRY(read_fields(cache_fields, cache, &p->caches[p->cache_count++], err));
    return read_target(root, p, err);
}

wf_status wf_profile_parse(const char *text, size_t size, wf_profile *out, wf_error *err) {
    wf_arena arena = {0};
    wf_json root;
    wf_status status = wf_json_scan(&arena, text, size, &root, err);
    if (!status) {
        status = read_profile(root, out, err);
        if (wf_json_starved(root)) status = wf_out_of_memory(err);
    }
    wf_arena_release(&arena);
    return status;
}
