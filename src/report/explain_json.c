// explain_json.c: an explanation for programs. docs/tuning.md lists the keys.
#include "base/json_write.h"
#include "report/explain.h"

static void put_line(const wf_explanation *e, int index, wf_text *out) {
    const wf_line_cost *line = &e->lines[index];
    wf_json_put_string(out, "file", line->file);
    wf_json_put_count(out, "line", (uint64_t)line->number);
    wf_json_put_string(out, "text", line->text);
    wf_json_put_number(out, "time", line->share);
    wf_json_put_number(out, "operations", line->operations);
    wf_json_put_number(out, "bytes", line->bytes);
    wf_json_put_number(out, "busy", line->busy);
    wf_json_put_number(out, "lost", line->lost);
}

static void put_array(const wf_explanation *e, int index, wf_text *out) {
    const wf_locality *array = &e->arrays[index];
    wf_json_put_string(out, "name", array->name);
    wf_json_put_string(out, "kind", wf_array_kind_name(array->kind));
    wf_json_put_number(out, "accesses", array->accesses);
    wf_json_put_number(out, "footprint", array->footprint);
    wf_json_put_number(out, "spatial", array->spatial);
    wf_json_put_number(out, "scattered", array->scattered);
    wf_json_put_number(out, "memory_bytes", array->memory_bytes);
    wf_json_put_number(out, "seconds", array->seconds);
    wf_json_key(out, "hit_rates");
    wf_json_doubles(out, array->hit_rates, (size_t)e->profile.cache_count);
    size_t buckets = WF_DISTANCE_BUCKETS;
    while (buckets && array->distances[buckets - 1] == 0) buckets--;
    wf_json_key(out, "reuse_distances");
    wf_json_doubles(out, array->distances, buckets);
}

static void put_output(const wf_explanation *e, int index, wf_text *out) {
    const wf_fill_cost *output = &e->outputs[index];
    wf_json_put_string(out, "name", output->name);
    wf_json_put_number(out, "fills", output->fills);
    wf_json_put_number(out, "local_atomics", output->local_atomics);
    wf_json_put_number(out, "global_atomics", output->global_atomics);
}

static void put_advice(const wf_explanation *e, int index, wf_text *out) {
    wf_json_put_string(out, "text", e->advice[index].text);
    wf_json_put_string(out, "schedule", e->advice[index].schedule);
    wf_json_put_number(out, "gain", e->advice[index].gain);
}

static void put_list(const wf_explanation *e, const char *key, int count,
                     void (*put)(const wf_explanation *, int, wf_text *), wf_text *out) {
    wf_json_begin_list(out, key);
    for (int i = 0; i < count; i++) {
        wf_json_begin(out, NULL);
        put(e, i, out);
        wf_json_end(out);
    }
    wf_json_end_list(out);
}

void wf_report_explanation_json(const wf_explanation *e, wf_text *out) {
    wf_text_put(out, "{\"format\": 1");
    wf_json_put_string(out, "kernel", e->kernel);
    wf_json_put_string(out, "device", e->profile.name);
    wf_json_put_string(out, "schedule", e->schedule);
    wf_json_put_count(out, "events", e->events);
    wf_json_put_count(out, "threads", (uint64_t)e->threads);
    wf_json_put_count(out, "lanes", (uint64_t)e->lanes);
    wf_json_put_count(out, "traced_events", (uint64_t)e->traced);
    wf_json_put_bool(out, "cut_short", e->cut_short);
    wf_json_put_string(out, "bottleneck", wf_limit_name(e->bottleneck));
    wf_json_put_number(out, "seconds", e->seconds);
    wf_json_put_number(out, "kernel_seconds", e->kernel_seconds);
    wf_json_put_number(out, "measured_seconds", e->measured_seconds);
    wf_json_put_number(out, "busy", e->busy);
    wf_json_begin(out, "limits");
    for (wf_limit limit = 0; limit < WF_LIMIT_COUNT; limit++)
        wf_json_put_number(out, wf_limit_name(limit), e->limits[limit]);
    wf_json_end(out);
    wf_json_begin(out, "roofline");
    wf_json_put_number(out, "operations", e->roofline.operations);
    wf_json_put_number(out, "bytes", e->roofline.bytes);
    wf_json_put_number(out, "peak", e->roofline.peak);
    wf_json_put_number(out, "bandwidth", e->roofline.bandwidth);
    wf_json_put_number(out, "predicted", e->roofline.predicted);
    wf_json_put_number(out, "measured", wf_measured_rate(e));
    wf_json_end(out);
    put_list(e, "advice", e->advice_count, put_advice, out);
    put_list(e, "lines", e->line_count, put_line, out);
    put_list(e, "arrays", e->array_count, put_array, out);
    put_list(e, "outputs", e->output_count, put_output, out);
    wf_json_key(out, "profile");
    wf_profile_write(&e->profile, out);
    wf_text_put(out, "}\n");
}
