// write.c: writes the result file, as docs/results.md lays it out.
#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "base/json_write.h"
#include "fold/state.h"
#include "result/datasets.h"
#include "result/integration.h"
#include "result/internal.h"

const char *wf_role_key(wf_role role) {
    static const char *const keys[] = {"fills", "nans", "w", "ww", "x", "xx", "best"};
    return keys[role];
}

const char *wf_setting_key(wf_setting_kind kind) {
    static const char *const keys[] = {"params", "tables", "columns"};
    return keys[kind];
}

const char *wf_part_kind_name(wf_part_kind kind) {
    static const char *const names[] = {"generated", "file", "memory"};
    return names[kind];
}

// Each of these follows an earlier member of its object.
static void put_string(wf_text *out, const char *key, const char *value) {
    wf_text_printf(out, ", \"%s\": ", key);
    wf_json_string(out, value);
}

static void put_count(wf_text *out, const char *key, uint64_t value) {
    wf_text_printf(out, ", \"%s\": ", key);
    wf_json_exact_count(out, value);
}

static void put_double(wf_text *out, const char *key, double value) {
    wf_text_printf(out, ", \"%s\": ", key);
    wf_json_double(out, value);
}

static void put_hash(wf_text *out, const char *key, const uint8_t bytes[16]) {
    wf_text_printf(out, ", \"%s\": \"", key);
    for (int i = 0; i < 16; i++) wf_text_printf(out, "%02x", bytes[i]);
    wf_text_put(out, "\"");
}

static void open_named(wf_text *out, const char *name) {
    wf_text_put(out, "{\"name\": ");
    wf_json_string(out, name);
}

static void put_run(wf_text *out, const wf_result *result) {
    wf_text_put(out, "{\"seconds\": ");
    wf_json_double(out, result->seconds);
    wf_text_put(out, ", \"devices\": [");
    for (size_t i = 0; i < result->device_count; i++) {
        wf_json_separate(out, i);
        open_named(out, result->devices[i].name);
        put_count(out, "events", result->devices[i].events);
        put_string(out, "schedule", result->devices[i].schedule);
        wf_text_put(out, "}");
    }
    wf_text_put(out, "]}");
}

static void put_origin(wf_text *out, const wf_result *result) {
    wf_text_printf(out, "{\"arithmetic\": %d", result->arithmetic);
    put_string(out, "kernel", result->kernel);
    put_hash(out, "fingerprint", result->fingerprint);
    if (result->draws)
        wf_text_printf(out, ", \"draws\": %s", wf_json_bool(result->draws == WF_DRAWS_YES));
    for (wf_setting_kind kind = 0; kind < WF_SETTING_KINDS; kind++) {
        wf_text_printf(out, ",%s\"%s\": {", kind ? " " : "\n  ", wf_setting_key(kind));
        for (size_t i = 0, written = 0; i < result->setting_count; i++) {
            if (result->settings[i].kind != kind) continue;
            wf_json_separate(out, written++);
            wf_json_string(out, result->settings[i].name);
            wf_text_put(out, ": ");
            wf_json_string(out, result->settings[i].value);
        }
        wf_text_put(out, "}");
    }
    wf_text_put(out, "}");
}

static void put_samples(wf_text *out, const wf_result *result) {
    for (size_t i = 0; i < result->sample_count; i++) {
        const wf_sample *sample = &result->samples[i];
        wf_text_put(out, i ? ",\n  " : ",\n \"derived\": [\n  ");
        open_named(out, sample->name);
        put_double(out, "factor", sample->factor);
        put_count(out, "events", sample->events);
        put_string(out, "digest", sample->digest);
        wf_text_put(out, i + 1 < result->sample_count ? "}" : "}]");
    }
}

static void put_notes(wf_text *out, const wf_result *result) {
    for (size_t i = 0; i < result->note_count; i++) {
        wf_text_put(out, i ? ", " : ",\n \"checkpoint\": {");
        wf_json_string(out, result->notes[i].key);
        wf_text_put(out, ": ");
        wf_json_string(out, result->notes[i].value);
    }
    if (result->note_count) wf_text_put(out, "}");
}

static void put_range(wf_text *out, wf_range range) {
    wf_text_put(out, "[");
    wf_json_exact_count(out, range.begin);
    wf_text_put(out, ", ");
    wf_json_exact_count(out, range.end);
    wf_text_put(out, "]");
}

static void put_spans(wf_text *out, const wf_result *result) {
    for (size_t i = 0; i < result->span_count; i++) {
        wf_text_put(out, i ? ",\n  {\"range\": " : ",\n \"spans\": [\n  {\"range\": ");
        put_range(out, result->spans[i].range);
        put_count(out, "source", result->spans[i].source);
        put_count(out, "origin", result->spans[i].origin);
        wf_text_put(out, i + 1 < result->span_count ? "}" : "}]");
    }
}

// JSON has only strings for what is not finite.
static void put_quantiles(wf_text *out, const wf_result *result) {
    int count = 0;
    for (size_t i = 0; i < result->remark_count; i++) {
        const wf_remark *remark = &result->remarks[i];
        if (remark->kind != WF_REMARK_QUANTILE) continue;
        wf_text_put(out, count++ ? ",\n  " : ",\n \"quantiles\": [\n  ");
        wf_text_printf(out, "{\"probability\": %s", remark->name);
        if (strchr(remark->place, 'n')) put_string(out, "value", remark->place);
        if (!strchr(remark->place, 'n')) wf_text_printf(out, ", \"value\": %s", remark->place);
        wf_text_put(out, "}");
    }
    if (count) wf_text_put(out, "]");
}

static void put_remarks(wf_text *out, const wf_result *result) {
    int count = 0;
    for (size_t i = 0; i < result->remark_count; i++) {
        const wf_remark *remark = &result->remarks[i];
        if (remark->kind == WF_REMARK_QUANTILE) continue;
        wf_text_put(out, count++ ? ",\n  " : ",\n \"remarks\": [\n  ");
        wf_text_printf(out, "{\"kind\": \"%s\"", wf_remark_kind_name(remark->kind));
        put_string(out, "name", remark->name);
        const char *key = wf_remark_number_key(remark->kind);
        if (key) put_count(out, key, remark->number);
        if (*remark->place) put_string(out, "place", remark->place);
        wf_text_put(out, "}");
    }
    if (count) wf_text_put(out, "]");
}

static void put_part(wf_text *out, const wf_covered_part *part) {
    wf_text_printf(out, "{\"kind\": \"%s\"", wf_part_kind_name(part->kind));
    if (part->kind == WF_PART_FILE) {
        put_string(out, "name", part->name);
        put_hash(out, "fingerprint", part->fingerprint);
    }
    if (part->identity) put_count(out, "identity", part->identity);
    put_count(out, "seed", part->seed);
    put_count(out, "first_stream", part->first_event + part->stream_shift);
    put_count(out, "first_event", part->first_event);
    put_count(out, "entries", part->entries);
    wf_text_put(out, ", \"ranges\": [");
    for (size_t i = 0; i < part->range_count; i++) {
        wf_json_separate(out, i);
        put_range(out, part->ranges[i]);
    }
    for (size_t i = 0; i < part->split_count; i++) {
        wf_text_put(out, i ? ", {\"events\": " : "], \"incomplete\": [{\"events\": ");
        put_range(out, part->splits[i].events);
        put_count(out, "shards", part->splits[i].shards);
        wf_text_put(out, "}");
    }
    wf_text_put(out, "]}");
}

static void put_axis(wf_text *out, const wf_axis *axis) {
    size_t bins = (size_t)axis->bins;
    wf_text_printf(out, "{\"kind\": \"%s\"", wf_axis_kind_name(axis->kind));
    if (axis->kind == WF_AXIS_CATEGORY) {
        wf_text_put(out, ", \"names\": ");
        wf_json_strings(out, axis->names, bins);
    } else if (axis->kind == WF_AXIS_KEY) {
        put_string(out, "type", wf_type_name(axis->type));
    } else if (axis->kind == WF_AXIS_EDGES) {
        wf_text_put(out, ", \"edges\": ");
        wf_json_doubles(out, axis->edges, bins + 1);
    } else {
        put_count(out, "bins", bins);
        put_double(out, "lo", axis->edges[0]);
        put_double(out, "hi", axis->edges[bins]);
    }
    if (axis->label) put_string(out, "label", axis->label);
    if (axis->name) put_string(out, "name", axis->name);
    wf_text_put(out, "}");
}

static void put_field(wf_text *out, const wf_field *field) {
    open_named(out, field->name);
    put_string(out, "type", wf_type_name(field->shape.type));
    wf_text_printf(out, ", \"list\": %s, \"extents\": [", wf_json_bool(field->shape.open));
    for (int i = 0; i < field->shape.rank; i++)
        wf_text_printf(out, "%s%" PRId32, i ? ", " : "", field->shape.extents[i]);
    wf_text_put(out, "]}");
}

static void open_entry(wf_text *out, int32_t cell, size_t index) {
    wf_text_put(out, index ? ", [" : "[");
    wf_json_count(out, (uint64_t)cell);
    wf_text_put(out, ", ");
}

// Writes [cell, value], or [cell, value, event]. Returns false if the cell is empty.
static bool put_entry(wf_text *out, const wf_output *output, const wf_state *state, wf_role role,
                      int32_t cell, size_t index) {
    if (role == WF_ROLE_FILLS) {
        if (!state->fills[cell]) return false;
        open_entry(out, cell, index);
        wf_json_exact_count(out, state->fills[cell]);
    } else if (role == WF_ROLE_BEST) {
        if (!state->best[cell].rank) return false;
        open_entry(out, cell, index);
        wf_json_double(out, wf_best_value(output->kind, state->best[cell].rank));
        wf_text_put(out, ", ");
        wf_json_exact_count(out, state->best[cell].event);
    } else {
        wf_big sum;
        double special = wf_state_sum(state, role, cell, &sum);
        if (isfinite(special) && !sum.size) return false;
        open_entry(out, cell, index);
        wf_text_put(out, "\"");
        if (isfinite(special))
            wf_big_print_hex(&sum, out);
        else
            wf_text_put(out, wf_format_double(special).text);
        wf_text_put(out, "\"");
    }
    wf_text_put(out, "]");
    return true;
}

static void put_rows_state(wf_text *out, const wf_output *output, const wf_state *state) {
    wf_text_put(out, ",\n   \"fields\": [");
    for (int i = 0; i < output->field_count; i++) {
        wf_json_separate(out, (size_t)i);
        put_field(out, &output->fields[i]);
    }
    wf_text_put(out, "]");
    put_count(out, "rows", state->rows);
    put_hash(out, "hash", (const uint8_t *)&state->row_hashes);
}

// Returns whether any of it is packed.
static bool put_state(wf_text *out, const wf_result *result, int index) {
    bool packed = false;
    const wf_output *output = &result->outputs[index];
    const wf_state *state = &result->tally->states[index];
    open_named(out, output->name);
    put_string(out, "kind", wf_output_kind_name(output->kind));
    if (output->weighted) wf_text_put(out, ", \"weighted\": true");
    if (output->integer) wf_text_put(out, ", \"integer\": true");
    if (output->derivative) put_count(out, "derivative", output->derivative);
    for (int i = 0; i < output->axis_count; i++) {
        wf_text_put(out, i ? ", " : ", \"axes\": [");
        put_axis(out, &output->axes[i]);
    }
    if (output->axis_count) {
        wf_text_put(out, "]");
        put_count(out, wf_role_key(WF_ROLE_NANS), state->nans);
    }
    if (wf_output_is_sparse(output)) wf_write_items(out, result->tally, output, index);
    for (wf_role role = 0; role < WF_ROLE_COUNT; role++) {
        if (role == WF_ROLE_NANS || !wf_output_has(output, role)) continue;
        wf_text_printf(out, ",%s\"%s\": ", output->axis_count ? "\n   " : " ", wf_role_key(role));
        if (wf_write_packed(out, result->tally, index, role)) {
            packed = true;
            continue;
        }
        wf_text_put(out, "[");
        size_t written = 0;
        bool empty = wf_role_is_sum(role) && wf_sums_are_empty(&state->sums[role - WF_ROLE_W]);
        for (int32_t cell = 0; !empty && cell < state->cells; cell++)
            written += put_entry(out, output, state, role, cell, written);
        wf_text_put(out, "]");
    }
    if (wf_kind_of(output)->has_fields) put_rows_state(out, output, state);
    wf_text_put(out, "}");
    return packed;
}

static wf_status put_result(const wf_result *, bool rounded, wf_text *out, wf_error *err);

static wf_status put_datasets(wf_text *out, const wf_result *result, wf_error *err) {
    for (size_t i = 0; i < result->dataset_count; i++) {
        wf_text_put(out, i ? ", " : ",\n \"samples\": {\n");
        wf_json_string(out, result->datasets[i].name);
        wf_text_put(out, ": ");
        WF_TRY(put_result(result->datasets[i].scaled, true, out, err));
    }
    for (size_t i = 0; i < result->dataset_count; i++) {
        const wf_dataset *dataset = &result->datasets[i];
        wf_text_put(out, i ? ",\n  " : "},\n \"sample_list\": [\n  ");
        open_named(out, dataset->name);
        put_string(out, "process", dataset->process);
        if (dataset->variation) put_string(out, "variation", dataset->variation);
        wf_text_printf(out, ", \"is_data\": %s", wf_json_bool(dataset->is_data));
        if (dataset->is_scaled) {
            put_double(out, "scale", dataset->scale);
            wf_text_put(out, ", \"unscaled\": ");
            WF_TRY(put_result(dataset->run, false, out, err));
        }
        wf_text_put(out, i + 1 < result->dataset_count ? "}" : "}]");
    }
    return WF_OK;
}

static wf_status put_result(const wf_result *result, bool rounded, wf_text *out, wf_error *err) {
    char digest[33], checksum[33];
    wf_result_hash_values(result, digest);
    wf_result_checksum(result, digest, checksum);
    wf_text_put(out, "{\"format\": ");
    size_t format_at = out->size;
    wf_text_printf(out, "%d, \"events\": %" PRIu64 ", \"digest\": \"%s\",\n", WF_PLAIN_FORMAT,
                   result->events, digest);
    wf_text_put(out, rounded ? " \"outputs\": " : " \"outputs\": null");
    if (rounded) WF_TRY(wf_result_write_outputs(result, out, err));
    put_quantiles(out, result);
    WF_TRY(put_datasets(out, result, err));
    if (result->integration) {
        wf_text_put(out, ",\n \"integration\": ");
        wf_integration_write(result->integration, out);
    }
    wf_text_put(out, ",\n \"run\": ");
    put_run(out, result);
    wf_text_put(out, ",\n \"origin\": ");
    put_origin(out, result);
    put_remarks(out, result);
    put_samples(out, result);
    put_spans(out, result);
    put_notes(out, result);
    wf_text_put(out, ",\n \"coverage\": [");
    for (size_t i = 0; i < result->part_count; i++) {
        wf_text_put(out, i ? ",\n  " : "\n  ");
        put_part(out, &result->parts[i]);
    }
    wf_text_put(out, "],\n \"state\": [");
    for (int i = 0; i < result->output_count; i++) {
        wf_text_put(out, i ? ",\n  " : "\n  ");
        if (put_state(out, result, i) && !out->failed)
            out->data[format_at] = '0' + WF_RESULT_FORMAT;
    }
    wf_text_printf(out, "],\n \"checksum\": \"%s\"}\n", checksum);
    return wf_text_status(out, err);
}

wf_status wf_result_to_json(const wf_result *result, wf_text *out, wf_error *err) {
    return put_result(result, true, out, err);
}

wf_status wf_result_pack(const wf_result *result, wf_text *out, wf_error *err) {
    return put_result(result, false, out, err);
}

wf_status wf_result_write_file(const wf_result *result, const char *path, wf_error *err) {
    wf_text text = {0};
    wf_status status = wf_result_to_json(result, &text, err);
    if (!status) status = wf_file_replace(path, text.data, text.size, err);
    wf_text_release(&text);
    return status;
}
