// explain_json.c: an explanation for programs. docs/tuning.md lists the keys.
#include <math.h>

#include "base/json_write.h"
#include "report/explain.h"

// Each key but an object's first has a comma before it.
static void put_key(wf_text *out, const char *key) {
    bool first = out->size && out->data[out->size - 1] == '{';
    wf_text_printf(out, "%s\"%s\": ", first ? "" : ", ", key);
}

static void put_number(wf_text *out, const char *key, double value) {
    put_key(out, key);
    isfinite(value) ? wf_json_double(out, value) : wf_text_put(out, "null");
}

static void put_count(wf_text *out, const char *key, uint64_t value) {
    put_key(out, key);
    wf_json_count(out, value);
}

static void put_string(wf_text *out, const char *key, const char *value) {
    put_key(out, key);
    value ? wf_json_string(out, value) : wf_text_put(out, "null");
}

static void put_line(const wf_explanation *e, int index, wf_text *out) {
    const wf_line_cost *line = &e->lines[index];
    put_string(out, "file", line->file);
    put_count(out, "line", (uint64_t)line->number);
    put_string(out, "text", line->text);
    put_number(out, "time", line->share);
    put_number(out, "operations", line->operations);
    put_number(out, "bytes", line->bytes);
    put_number(out, "busy", line->busy);
    put_number(out, "lost", line->lost);
}

static void put_array(const wf_explanation *e, int index, wf_text *out) {
    const wf_locality *array = &e->arrays[index];
    put_string(out, "name", array->name);
    put_string(out, "kind", wf_array_kind_name(array->kind));
    put_number(out, "accesses", array->accesses);
    put_number(out, "footprint", array->footprint);
    put_number(out, "spatial", array->spatial);
    put_number(out, "scattered", array->scattered);
    put_number(out, "memory_bytes", array->memory_bytes);
    put_number(out, "seconds", array->seconds);
    put_key(out, "hit_rates");
    wf_json_doubles(out, array->hit_rates, (size_t)e->profile.cache_count);
    size_t buckets = WF_DISTANCE_BUCKETS;
    while (buckets && array->distances[buckets - 1] == 0) buckets--;
    put_key(out, "reuse_distances");
    wf_json_doubles(out, array->distances, buckets);
}

static void put_output(const wf_explanation *e, int index, wf_text *out) {
    const wf_fill_cost *output = &e->outputs[index];
    put_string(out, "name", output->name);
    put_number(out, "fills", output->fills);
    put_number(out, "local_atomics", output->local_atomics);
    put_number(out, "global_atomics", output->global_atomics);
}

static void put_advice(const wf_explanation *e, int index, wf_text *out) {
    put_string(out, "text", e->advice[index].text);
    put_string(out, "schedule", e->advice[index].schedule);
    put_number(out, "gain", e->advice[index].gain);
}

static void put_list(const wf_explanation *e, const char *key, int count,
                     void (*put)(const wf_explanation *, int, wf_text *), wf_text *out) {
    wf_text_printf(out, ",\n \"%s\": [", key);
    for (int i = 0; i < count; i++) {
        wf_text_put(out, i ? ",\n  {" : "\n  {");
        put(e, i, out);
        wf_text_put(out, "}");
    }
    wf_text_put(out, "]");
}

void wf_report_explanation_json(const wf_explanation *e, wf_text *out) {
    wf_text_put(out, "{\"format\": 1");
    put_string(out, "kernel", e->kernel);
    put_string(out, "device", e->profile.name);
    put_string(out, "schedule", e->schedule);
    put_count(out, "events", e->events);
    put_count(out, "threads", (uint64_t)e->threads);
    put_count(out, "lanes", (uint64_t)e->lanes);
    put_count(out, "traced_events", (uint64_t)e->traced);
    wf_text_printf(out, ", \"cut_short\": %s,\n \"bottleneck\": \"%s\"", wf_json_bool(e->cut_short),
                   wf_limit_name(e->bottleneck));
    put_number(out, "seconds", e->seconds);
    put_number(out, "kernel_seconds", e->kernel_seconds);
    put_number(out, "measured_seconds", e->measured_seconds);
    put_number(out, "busy", e->busy);
    wf_text_put(out, ",\n \"limits\": {");
    for (wf_limit limit = 0; limit < WF_LIMIT_COUNT; limit++)
        put_number(out, wf_limit_name(limit), e->limits[limit]);
    wf_text_put(out, "},\n \"roofline\": {");
    put_number(out, "operations", e->roofline.operations);
    put_number(out, "bytes", e->roofline.bytes);
    put_number(out, "peak", e->roofline.peak);
    put_number(out, "bandwidth", e->roofline.bandwidth);
    put_number(out, "predicted", e->roofline.predicted);
    put_number(out, "measured", wf_measured_rate(e));
    wf_text_put(out, "}");
    put_list(e, "advice", e->advice_count, put_advice, out);
    put_list(e, "lines", e->line_count, put_line, out);
    put_list(e, "arrays", e->array_count, put_array, out);
    put_list(e, "outputs", e->output_count, put_output, out);
    wf_text_put(out, ",\n \"profile\": ");
    wf_profile_write(&e->profile, out);
    wf_text_put(out, "}\n");
}
