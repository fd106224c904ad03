// read.c: reads a result file back.
//
// The result is rebuilt from the exact state, and must then give the file's digest, its checksum
// and its rounded values. Spacing and the order of members are free, and unknown ones are skipped.
#include "result/read.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/fuzzing.h"
#include "io/input_file.h"
#include "io/url.h"
#include "result/datasets.h"
#include "result/derivatives.h"
#include "result/integration.h"

static wf_status read_origin(wf_result *result, wf_json origin, wf_error *err) {
    uint64_t revision;
    WF_TRY(wf_read_count(origin, "arithmetic", INT32_MAX, &revision, err));
    result->arithmetic = (int)revision;
    wf_json draws = wf_json_get(origin, "draws");
    if (draws.at) result->draws = *draws.at == 't' ? WF_DRAWS_YES : WF_DRAWS_NO;
    for (wf_setting_kind kind = 0; kind < WF_SETTING_KINDS; kind++) {
        wf_json settings = wf_json_get(origin, wf_setting_key(kind));
        const char *name;
        for (size_t i = 0; i < wf_json_length(settings); i++) {
            const char *value = wf_json_text(wf_json_member(settings, i, &name));
            if (!value) return wf_read_invalid(wf_setting_key(kind), err);
            WF_TRY(wf_result_set(result, kind, name, value, err));
        }
    }
    return WF_OK;
}

static wf_status read_notes(wf_result *result, wf_json notes, wf_error *err) {
    const char *key;
    for (size_t i = 0; i < wf_json_length(notes); i++) {
        const char *value = wf_json_text(wf_json_member(notes, i, &key));
        if (!value) return wf_read_invalid("checkpoint", err);
        WF_TRY(wf_result_set_note(result, key, value, err));
    }
    return WF_OK;
}

static wf_status read_integration(wf_result *result, wf_json json, wf_error *err) {
    wf_integration_record record;
    if (!json.at) return WF_OK;
    WF_TRY(wf_integration_read(json, &record, err));
    return wf_result_set_integration(result, &record, err);
}

static wf_status read_sample(wf_result *result, wf_json json, wf_error *err) {
    wf_sample sample;
    WF_TRY(wf_read_string(json, "name", &sample.name, err));
    WF_TRY(wf_read_string(json, "digest", &sample.digest, err));
    WF_TRY(wf_read_double(json, "factor", &sample.factor, err));
    WF_TRY(wf_read_count(json, "events", UINT64_MAX, &sample.events, err));
    return wf_result_add_sample(result, &sample, err);
}

static wf_status read_span(wf_result *result, wf_json json, wf_error *err) {
    wf_event_span span;
    WF_TRY(wf_read_count(json, "origin", UINT64_MAX, &span.origin, err));
    WF_TRY(wf_read_count(json, "source", UINT64_MAX, &span.source, err));
    if (!wf_read_as_range(wf_json_get(json, "range"), &span.range))
        return wf_read_invalid("range", err);
    return wf_result_add_span(result, &span, err);
}

static wf_status read_quantile(wf_result *result, wf_json json, wf_error *err) {
    wf_json value = wf_json_get(json, "value");
    char text[32] = "";
    double probability, number;
    if (!wf_json_number(wf_json_get(json, "probability"), &probability))
        return wf_read_invalid("probability", err);
    if (wf_read_is(value, "nan") || wf_read_is(value, "inf") || wf_read_is(value, "-inf")) {
        wf_json_copy(value, text, sizeof text);
    } else if (wf_json_number(value, &number) && wf_json_span(value) < sizeof text) {
        memcpy(text, value.at, wf_json_span(value));
    }
    if (!*text) return wf_read_invalid("value", err);
    return wf_result_note_quantile(result, probability, text, err);
}

static wf_status read_remark(wf_result *result, wf_json json, wf_error *err) {
    wf_remark remark = {.place = wf_json_text(wf_json_get(json, "place"))};
    while (!wf_read_is(wf_json_get(json, "kind"), wf_remark_kind_name(remark.kind)))
        if (++remark.kind == WF_REMARK_KINDS || remark.kind == WF_REMARK_QUANTILE)
            return wf_read_invalid("kind", err);
    WF_TRY(wf_read_string(json, "name", &remark.name, err));
    const char *key = wf_remark_number_key(remark.kind);
    if (key) WF_TRY(wf_read_count(json, key, UINT64_MAX, &remark.number, err));
    return wf_result_remark(result, &remark, err);
}

// Leaves *out as it is where format 1 has no such member.
static wf_status read_addition(wf_json json, const char *key, uint64_t *out, wf_error *err) {
    return wf_json_get(json, key).at ? wf_read_count(json, key, UINT64_MAX, out, err) : WF_OK;
}

static wf_status read_split(wf_result *result, wf_covered_part *part, wf_json json, wf_error *err) {
    wf_split split;
    WF_TRY(wf_read_count(json, "shards", UINT64_MAX, &split.shards, err));
    if (!split.shards || !wf_read_as_range(wf_json_get(json, "events"), &split.events))
        return wf_read_invalid("incomplete", err);
    return wf_part_expect(result, part, &split, err);
}

static wf_status read_part(wf_result *result, wf_json json, wf_error *err) {
    wf_covered_part given = {0};
    wf_json ranges;
    while (!wf_read_is(wf_json_get(json, "kind"), wf_part_kind_name(given.kind)))
        if (given.kind++ == WF_PART_MEMORY) return wf_read_invalid("kind", err);
    if (given.kind == WF_PART_FILE) {
        WF_TRY(wf_read_string(json, "name", &given.name, err));
        WF_TRY(wf_read_hash(json, "fingerprint", given.fingerprint, err));
    }
    WF_TRY(wf_read_count(json, "seed", UINT64_MAX, &given.seed, err));
    WF_TRY(wf_read_count(json, "first_event", UINT64_MAX, &given.first_event, err));
    WF_TRY(wf_read_count(json, "entries", UINT64_MAX, &given.entries, err));
    uint64_t first_stream = given.first_event;
    WF_TRY(read_addition(json, "first_stream", &first_stream, err));
    WF_TRY(read_addition(json, "identity", &given.identity, err));
    if (given.entries > UINT64_MAX - first_stream) return wf_read_invalid("entries", err);
    if (given.kind == WF_PART_GENERATED && first_stream < given.first_event)
        return wf_read_invalid("first_stream", err);
    given.stream_shift = first_stream - given.first_event;
    WF_TRY(wf_read_array(json, "ranges", &ranges, err));
    WF_TRY(wf_result_add_part(result, &given, err));

    wf_covered_part *part = &result->parts[result->part_count - 1];
    wf_range range = {0};
    WF_JSON_EACH (pair, ranges) {
        uint64_t least = range.end;
        if (!wf_read_as_range(pair, &range) || range.begin < least || range.end > part->entries)
            return wf_read_invalid("ranges", err);
        WF_TRY(wf_part_cover(result, part, range, err));
    }
    WF_JSON_EACH (split, wf_json_get(json, "incomplete"))
        WF_TRY(read_split(result, part, split, err));
    return WF_OK;
}

static wf_status read_run(wf_result *result, wf_json run, wf_error *err) {
    wf_json devices;
    WF_TRY(wf_read_double(run, "seconds", &result->seconds, err));
    WF_TRY(wf_read_array(run, "devices", &devices, err));
    WF_JSON_EACH (json, devices) {
        wf_device_share share;
        WF_TRY(wf_read_string(json, "name", &share.name, err));
        WF_TRY(wf_read_string(json, "schedule", &share.schedule, err));
        WF_TRY(wf_read_count(json, "events", UINT64_MAX, &share.events, err));
        WF_TRY(wf_result_add_device(result, &share, err));
    }
    return WF_OK;
}

static wf_status compare_outputs(wf_arena *scratch, const wf_result *result, wf_json given,
                                 const wf_text *text, wf_error *err) {
    if (wf_json_span(given) == text->size && memcmp(given.at, text->data, text->size) == 0)
        return WF_OK;
    wf_json expected;
    wf_status status = wf_json_scan(scratch, text->data, text->size, &expected, err);
    if (status)
        return status == WF_EDATA ? wf_read_invalid("name", err) : status; // one is repeated
    for (int i = 0; i < wf_own_outputs(result); i++) {
        const char *name = result->outputs[i].name;
        bool agrees = wf_json_includes(wf_json_get(given, name), wf_json_get(expected, name));
        if (wf_checks_out(agrees)) continue;
        if (wf_json_starved(expected)) return wf_out_of_memory(err);
        return wf_fail(err, WF_EDATA, WF_DAMAGED "the values of %s do not match its digest", name);
    }
    bool same = wf_json_is_object(given) && wf_json_length(given) == wf_json_length(expected);
    return same ? WF_OK : wf_read_invalid("outputs", err);
}

static wf_status check_outputs(wf_arena *scratch, const wf_result *result, wf_json given,
                               wf_error *err) {
    if (!given.at) return wf_read_invalid("outputs", err);
    wf_text text = {0};
    wf_status status = wf_result_write_outputs(result, &text, err);
    if (!status) status = compare_outputs(scratch, result, given, &text, err);
    wf_text_release(&text);
    return status;
}

static wf_status check_hashes(const wf_result *result, wf_json root, wf_error *err) {
    char digest[33], checksum[33];
    wf_result_hash_values(result, digest);
    if (!wf_checks_out(wf_read_is(wf_json_get(root, "digest"), digest)))
        return wf_fail(err, WF_EDATA, WF_DAMAGED "its exact state does not match its digest");
    wf_result_checksum(result, digest, checksum);
    if (!wf_checks_out(wf_read_is(wf_json_get(root, "checksum"), checksum)))
        return wf_fail(err, WF_EDATA, WF_DAMAGED "its description does not match its checksum");
    double events;
    WF_TRY(wf_read_double(root, "events", &events, err));
    if (!wf_checks_out(events == (double)result->events))
        return wf_fail(err, WF_EDATA, WF_DAMAGED "\"events\" does not match its coverage");
    return WF_OK;
}

static wf_status check_format(wf_json root, wf_error *err) {
    uint64_t format;
    if (!wf_read_as_count(wf_json_get(root, "format"), &format) || !format)
        return wf_fail(err, WF_EDATA, "this is JSON, but not a Warpfold result");
    if (format <= WF_RESULT_FORMAT) return WF_OK;
    return wf_fail(err, WF_EDATA,
                   "the result has format %llu, and needs a newer Warpfold; this one reads "
                   "format %d",
                   (unsigned long long)format, WF_RESULT_FORMAT);
}

// Sets *out as soon as there is something to free.
static wf_status read_root(wf_arena *scratch, wf_json root, uint64_t most_cells, wf_result **out,
                           wf_error *err) {
    WF_TRY(check_format(root, err));
    wf_json origin = wf_json_get(root, "origin"), states, parts;
    const char *kernel;
    uint8_t fingerprint[16];
    WF_TRY(wf_read_array(root, "state", &states, err));
    WF_TRY(wf_read_array(root, "coverage", &parts, err));
    WF_TRY(wf_read_string(origin, "kernel", &kernel, err));
    WF_TRY(wf_read_hash(origin, "fingerprint", fingerprint, err));
    wf_output *outputs = WF_NEW(scratch, wf_output, wf_json_length(states));
    if (!outputs) return wf_out_of_memory(err);
    int count = 0, read = 0;
    WF_JSON_EACH (state, states)
        WF_TRY(wf_read_output(scratch, state, &most_cells, &outputs[count++], err));

    WF_TRY(wf_result_new(outputs, count, kernel, fingerprint, out, err));
    WF_JSON_EACH (state, states) WF_TRY(wf_read_state((*out)->tally, read++, state, err));
    WF_JSON_EACH (part, parts) WF_TRY(read_part(*out, part, err));
    WF_JSON_EACH (sample, wf_json_get(root, "derived")) WF_TRY(read_sample(*out, sample, err));
    WF_JSON_EACH (span, wf_json_get(root, "spans")) WF_TRY(read_span(*out, span, err));
    WF_JSON_EACH (remark, wf_json_get(root, "remarks")) WF_TRY(read_remark(*out, remark, err));
    WF_JSON_EACH (one, wf_json_get(root, "quantiles")) WF_TRY(read_quantile(*out, one, err));
    WF_TRY(read_notes(*out, wf_json_get(root, "checkpoint"), err));
    WF_TRY(read_integration(*out, wf_json_get(root, "integration"), err));
    WF_TRY(read_origin(*out, origin, err));
    WF_TRY(read_run(*out, wf_json_get(root, "run"), err));
    return check_hashes(*out, root, err);
}

// A scaled sample is made anew from its unscaled result, and must then give the file's values.
static wf_status read_dataset(wf_arena *scratch, wf_json root, wf_json json, wf_result **out,
                              wf_error *err) {
    wf_dataset dataset = {.variation = wf_json_text(wf_json_get(json, "variation")),
                          .is_data = wf_json_is_true(wf_json_get(json, "is_data")),
                          .is_scaled = wf_json_get(json, "scale").at != NULL,
                          .scale = 1};
    WF_TRY(wf_read_string(json, "name", &dataset.name, err));
    WF_TRY(wf_read_string(json, "process", &dataset.process, err));
    if (dataset.is_scaled) WF_TRY(wf_read_double(json, "scale", &dataset.scale, err));
    wf_json shown = wf_json_get(wf_json_get(root, "samples"), dataset.name);
    wf_json run = dataset.is_scaled ? wf_json_get(json, "unscaled") : shown;
    if (!shown.at || !isfinite(dataset.scale)) return wf_read_invalid("samples", err);
    wf_status status = read_root(scratch, run, wf_json_span(shown), &dataset.run, err);
    if (status) wf_result_free(dataset.run);
    WF_TRY(status);
    WF_TRY(wf_result_add_dataset(out, &dataset, err));
    return check_outputs(scratch, (*out)->datasets[(*out)->dataset_count - 1].scaled,
                         wf_json_get(shown, "outputs"), err);
}

static wf_status read_datasets(wf_arena *scratch, wf_json root, wf_result **out, wf_error *err) {
    WF_TRY(check_format(root, err));
    WF_JSON_EACH (json, wf_json_get(root, "sample_list"))
        WF_TRY(read_dataset(scratch, root, json, out, err));
    if (!*out || wf_json_length(wf_json_get(root, "samples")) != (*out)->dataset_count)
        return wf_read_invalid("samples", err);
    return check_hashes(*out, root, err);
}

static wf_status read_text(const char *text, size_t size, bool rounded, wf_result **out,
                           wf_error *err) {
    if (!size) return wf_fail(err, WF_EDATA, "the result is empty");
    if (size > 4 && memcmp(text, "root", 5) == 0)
        return wf_fail(err, WF_EDATA,
                       "a ROOT file holds only rounded values; give the result that -o saves as "
                       ".json");
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; // of byte order
    wf_arena scratch = {0};
    wf_result *result = NULL;
    wf_json root;
    wf_status status = wf_json_scan(&scratch, text + mark, size - mark, &root, err);
    if (status == WF_EDATA) wf_error_prefix(err, "not a result, or a damaged one: ");
    if (!status) {
        // Each cell has a rounded value somewhere in a file, so its size bounds its cells.
        status = wf_json_get(root, "sample_list").at
                     ? read_datasets(&scratch, root, &result, err)
                     : read_root(&scratch, root, rounded ? size : UINT64_MAX, &result, err);
        if (!status && rounded)
            status = check_outputs(&scratch, result, wf_json_get(root, "outputs"), err);
        if (wf_json_starved(root)) status = wf_out_of_memory(err);
    }
    wf_arena_release(&scratch);
    if (status)
        wf_result_free(result);
    else
        *out = result;
    return status;
}

wf_status wf_result_parse(const char *text, size_t size, wf_result **out, wf_error *err) {
    return read_text(text, size, true, out, err);
}

wf_status wf_result_unpack(const char *text, size_t size, wf_result **out, wf_error *err) {
    return read_text(text, size, false, out, err);
}

// A data file that is given by mistake may be huge, and its start is enough to refuse it.
static bool may_be_json(const char *start, size_t size) {
    while (size && *start && strchr("\xef\xbb\xbf \t\r\n", *start)) start++, size--;
    return !size || *start == '{' || *start == '[';
}

wf_status wf_result_read_file(const char *path, wf_result **out, wf_error *err) {
    wf_text text = {0};
    size_t limit = (size_t)1 << 36;
    wf_status status = wf_url_scheme(path) ? wf_read_path_or_url(path, limit, &text, err)
                                           : wf_file_read_if(path, limit, may_be_json, &text, err);
    if (!status) {
        status = wf_result_parse(text.data, text.size, out, err);
        if (status) wf_error_prefix(err, "%s: ", path);
    }
    wf_text_release(&text);
    return status;
}
