// read.c: reads a result file back.
//
// The result is rebuilt from the exact state, and must then give the file's digest, its checksum
// and its rounded values. Spacing and the order of members are free, and unknown ones are skipped.
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "fold/record.h"
#include "fold/state.h"

// Jansson refuses integers past 2^63. Those that must be exact are strings from 2^53 on.
enum { PARSE_FLAGS = JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES };

#define DAMAGED "the result is damaged or was edited: "

static wf_status invalid(const char *key, wf_error *err) {
    return wf_fail(err, WF_EDATA, DAMAGED "\"%s\" is missing or invalid", key);
}

static bool as_count(const json_t *value, uint64_t *out) {
    const char *digits = json_string_value(value);
    if (!digits) {
        double number = json_is_real(value) ? json_real_value(value) : -1;
        if (!(number >= 0 && number < 0x1p53) || number != floor(number)) return false;
        *out = (uint64_t)number;
        return true;
    }
    *out = 0;
    for (const char *digit = digits; *digit; digit++)
        if (*digit < '0' || *digit > '9' || __builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, *digit - '0', out))
            return false;
    return *digits != 0;
}

static bool is_string(const json_t *value, const char *string) {
    return json_is_string(value) && strcmp(json_string_value(value), string) == 0;
}

static bool as_double(const json_t *value, double *out) {
    *out = json_is_real(value)        ? json_real_value(value)
           : is_string(value, "inf")  ? INFINITY
           : is_string(value, "-inf") ? -INFINITY
                                      : NAN;
    return !isnan(*out) || is_string(value, "nan");
}

static wf_status get_count(const json_t *object, const char *key, uint64_t most, uint64_t *out,
                           wf_error *err) {
    return as_count(json_object_get(object, key), out) && *out <= most ? WF_OK : invalid(key, err);
}

static wf_status get_double(const json_t *object, const char *key, double *out, wf_error *err) {
    return as_double(json_object_get(object, key), out) ? WF_OK : invalid(key, err);
}

static wf_status get_string(const json_t *object, const char *key, const char **out,
                            wf_error *err) {
    *out = json_string_value(json_object_get(object, key));
    return *out ? WF_OK : invalid(key, err);
}

static wf_status get_array(const json_t *object, const char *key, json_t **out, wf_error *err) {
    *out = json_object_get(object, key);
    return json_is_array(*out) && json_array_size(*out) < INT32_MAX ? WF_OK : invalid(key, err);
}

static wf_status get_hash(const json_t *object, const char *key, uint8_t bytes[16], wf_error *err) {
    const char *digits;
    WF_TRY(get_string(object, key, &digits, err));
    if (strlen(digits) != 32 || strspn(digits, "0123456789abcdef") != 32) return invalid(key, err);
    for (int i = 0; i < 16; i++, digits += 2)
        bytes[i] = (uint8_t)strtoul((char[]){digits[0], digits[1], 0}, NULL, 16);
    return WF_OK;
}

// Declarations. They borrow their strings from the JSON, and wf_record_new copies them.

static wf_status read_listed_axis(wf_arena *arena, const json_t *json, wf_axis_kind kind,
                                  wf_axis *axis, wf_error *err) {
    const char *key = kind == WF_AXIS_EDGES ? "edges" : "names";
    json_t *list;
    WF_TRY(get_array(json, key, &list, err));
    size_t count = json_array_size(list);
    if (kind == WF_AXIS_EDGES) {
        double *edges = WF_NEW(arena, double, count);
        if (!edges) return wf_out_of_memory(err);
        for (size_t i = 0; i < count; i++)
            if (!as_double(json_array_get(list, i), &edges[i])) return invalid(key, err);
        return wf_axis_edges(arena, edges, count, axis, err);
    }
    const char **names = WF_NEW(arena, const char *, count);
    if (!names) return wf_out_of_memory(err);
    for (size_t i = 0; i < count; i++) {
        names[i] = json_string_value(json_array_get(list, i));
        if (!names[i]) return invalid(key, err);
    }
    return wf_axis_category(arena, names, count, axis, err);
}

static wf_status read_axis(wf_arena *arena, const json_t *json, uint64_t most_bins, wf_axis *axis,
                           wf_error *err) {
    wf_axis_kind kind = 0;
    while (!is_string(json_object_get(json, "kind"), wf_axis_kind_name(kind)))
        if (kind++ == WF_AXIS_CATEGORY) return invalid("kind", err);
    if (kind == WF_AXIS_EDGES || kind == WF_AXIS_CATEGORY)
        return read_listed_axis(arena, json, kind, axis, err);

    uint64_t bins;
    double lo, hi;
    WF_TRY(get_count(json, "bins", most_bins, &bins, err));
    WF_TRY(get_double(json, "lo", &lo, err));
    WF_TRY(get_double(json, "hi", &hi, err));
    if (kind == WF_AXIS_REGULAR) return wf_axis_regular(arena, (int64_t)bins, lo, hi, axis, err);
    if (kind == WF_AXIS_LOGARITHMIC)
        return wf_axis_logarithmic(arena, (int64_t)bins, lo, hi, axis, err);
    if (!(fabs(lo) <= 0x1p53) || lo != floor(lo) || hi != lo + (double)bins)
        return invalid("lo", err);
    return wf_axis_integer(arena, (int64_t)lo, (int64_t)hi, axis, err);
}

static wf_status read_field(const json_t *json, wf_field *field, wf_error *err) {
    wf_shape *shape = &field->shape;
    json_t *extents;
    WF_TRY(get_string(json, "name", &field->name, err));
    WF_TRY(get_array(json, "extents", &extents, err));
    while (!is_string(json_object_get(json, "type"), wf_type_name(shape->type)))
        if (shape->type++ == WF_F64) return invalid("type", err);
    shape->open = json_is_true(json_object_get(json, "list"));
    for (uint64_t width = 1, extent; (size_t)shape->rank < json_array_size(extents);) {
        if (shape->rank == WF_MAX_RANK ||
            !as_count(json_array_get(extents, (size_t)shape->rank), &extent) || extent < 1 ||
            extent > INT32_MAX / width)
            return invalid("extents", err);
        width *= extent;
        shape->extents[shape->rank++] = (int32_t)extent;
    }
    return WF_OK;
}

static wf_status read_fields(wf_arena *arena, const json_t *json, wf_output *output,
                             wf_error *err) {
    json_t *list;
    WF_TRY(get_array(json, "fields", &list, err));
    wf_field *fields = WF_NEW(arena, wf_field, json_array_size(list));
    if (!fields) return wf_out_of_memory(err);
    output->fields = fields;
    output->field_count = (int)json_array_size(list);
    for (size_t i = 0; i < json_array_size(list); i++)
        WF_TRY(read_field(json_array_get(list, i), &fields[i], err));
    return WF_OK;
}

// Each cell has a rounded value somewhere in the file, so its size bounds the cells that it can
// rightly declare. *room is what is left of that bound.
static wf_status read_output(wf_arena *arena, const json_t *json, uint64_t *room, wf_output *output,
                             wf_error *err) {
    WF_TRY(get_string(json, "name", &output->name, err));
    while (!is_string(json_object_get(json, "kind"), wf_output_kind_name(output->kind)))
        if (output->kind++ == WF_OUTPUT_ROWS) return invalid("kind", err);
    if (output->kind == WF_OUTPUT_ROWS) return read_fields(arena, json, output, err);
    output->weighted = json_is_true(json_object_get(json, "weighted"));
    output->integer = json_is_true(json_object_get(json, "integer"));
    if (output->weighted && output->kind != WF_OUTPUT_MEAN && output->kind != WF_OUTPUT_HISTOGRAM)
        return invalid("weighted", err);
    if (output->integer && output->kind != WF_OUTPUT_SUM) return invalid("integer", err);

    const json_t *axes = json_object_get(json, "axes");
    if (json_array_size(axes) > WF_MAX_AXES) return invalid("axes", err);
    uint64_t cells = 1, most = *room < WF_MAX_CELLS ? *room : WF_MAX_CELLS;
    for (size_t i = 0; i < json_array_size(axes); i++) {
        const json_t *given = json_array_get(axes, i);
        wf_axis *axis = &output->axes[output->axis_count++];
        wf_status status = read_axis(arena, given, most, axis, err);
        if (status) return status == WF_ECOMPILE ? invalid("axes", err) : status;
        axis->label = json_string_value(json_object_get(given, "label"));
        cells *= (uint64_t)wf_axis_slots(axis);
        if (cells > most) return invalid("axes", err);
    }
    if (output->axis_count) *room -= cells;
    return WF_OK;
}

// The exact state.

static wf_status read_sum(wf_tally *tally, int output, wf_role role, int32_t cell,
                          const json_t *value, wf_error *err) {
    wf_big sum;
    if (json_is_string(value) && wf_big_parse_hex(&sum, json_string_value(value))) {
        wf_status status = wf_tally_add_big(tally, output, role, cell, &sum, err);
        return status == WF_EDATA ? invalid(wf_role_key(role), err) : status;
    }
    wf_words special = {.seen = is_string(value, "nan")    ? WF_SEEN_NAN
                                : is_string(value, "inf")  ? WF_SEEN_PLUS_INFINITY
                                : is_string(value, "-inf") ? WF_SEEN_MINUS_INFINITY
                                                           : 0};
    if (!special.seen) return invalid(wf_role_key(role), err);
    return wf_tally_add_words(tally, output, role, cell, &special, err);
}

static wf_status read_entries(wf_tally *tally, int output, wf_role role, const json_t *json,
                              wf_error *err) {
    const char *key = wf_role_key(role);
    json_t *list;
    WF_TRY(get_array(json, key, &list, err));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i), *value = json_array_get(entry, 1);
        uint64_t cell, count;
        double best;
        if (!as_count(json_array_get(entry, 0), &cell) ||
            cell >= (uint64_t)tally->states[output].cells)
            return invalid(key, err);
        if (wf_role_is_sum(role))
            WF_TRY(read_sum(tally, output, role, (int32_t)cell, value, err));
        else if (role == WF_ROLE_FILLS && as_count(value, &count))
            wf_tally_add_count(tally, output, role, (int32_t)cell, count);
        else if (role == WF_ROLE_BEST && as_double(value, &best) &&
                 as_count(json_array_get(entry, 2), &count))
            wf_tally_add_best(tally, output, (int32_t)cell, best, count);
        else
            return invalid(key, err);
    }
    return WF_OK;
}

static wf_status read_state(wf_tally *tally, int output, const json_t *json, wf_error *err) {
    wf_state *state = &tally->states[output];
    for (wf_role role = 0; role < WF_ROLE_COUNT; role++) {
        if (!wf_output_has(&tally->outputs[output], role)) continue;
        if (role == WF_ROLE_NANS)
            WF_TRY(get_count(json, wf_role_key(role), UINT64_MAX, &state->nans, err));
        else
            WF_TRY(read_entries(tally, output, role, json, err));
    }
    if (tally->outputs[output].kind != WF_OUTPUT_ROWS) return WF_OK;
    WF_TRY(get_count(json, "rows", UINT64_MAX, &state->rows, err));
    return get_hash(json, "hash", (uint8_t *)&state->row_hashes, err);
}

// What made it, what it covers, and the run.

static wf_status read_origin(wf_result *result, const json_t *origin, wf_error *err) {
    uint64_t revision;
    WF_TRY(get_count(origin, "arithmetic", INT32_MAX, &revision, err));
    result->arithmetic = (int)revision;
    for (wf_setting_kind kind = 0; kind < WF_SETTING_KINDS; kind++) {
        json_t *settings = json_object_get(origin, wf_setting_key(kind)), *value;
        const char *name;
        json_object_foreach (settings, name, value) {
            if (!json_is_string(value)) return invalid(wf_setting_key(kind), err);
            WF_TRY(wf_record_set(result, kind, name, json_string_value(value), err));
        }
    }
    return WF_OK;
}

static wf_status read_part(wf_result *result, const json_t *json, wf_error *err) {
    wf_part given = {0};
    json_t *ranges;
    while (!is_string(json_object_get(json, "kind"), wf_part_kind_name(given.kind)))
        if (given.kind++ == WF_PART_MEMORY) return invalid("kind", err);
    if (given.kind == WF_PART_FILE) {
        WF_TRY(get_string(json, "name", &given.name, err));
        WF_TRY(get_hash(json, "fingerprint", given.fingerprint, err));
    }
    WF_TRY(get_count(json, "seed", UINT64_MAX, &given.seed, err));
    WF_TRY(get_count(json, "first_event", UINT64_MAX, &given.first_event, err));
    WF_TRY(get_count(json, "entries", UINT64_MAX, &given.entries, err));
    WF_TRY(get_array(json, "ranges", &ranges, err));
    WF_TRY(wf_record_add_part(result, &given, err));

    wf_part *part = &result->parts[result->part_count - 1];
    wf_range range = {0};
    for (size_t i = 0; i < json_array_size(ranges); i++) {
        const json_t *pair = json_array_get(ranges, i);
        uint64_t least = range.end;
        if (!as_count(json_array_get(pair, 0), &range.begin) ||
            !as_count(json_array_get(pair, 1), &range.end) || range.begin < least ||
            range.begin >= range.end || range.end > part->entries)
            return invalid("ranges", err);
        WF_TRY(wf_part_cover(result, part, range, err));
    }
    return WF_OK;
}

static wf_status read_run(wf_result *result, const json_t *run, wf_error *err) {
    json_t *devices;
    WF_TRY(get_double(run, "seconds", &result->seconds, err));
    WF_TRY(get_array(run, "devices", &devices, err));
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *json = json_array_get(devices, i);
        wf_device_share share;
        WF_TRY(get_string(json, "name", &share.name, err));
        WF_TRY(get_string(json, "schedule", &share.schedule, err));
        WF_TRY(get_count(json, "events", UINT64_MAX, &share.events, err));
        WF_TRY(wf_record_add_device(result, &share, err));
    }
    return WF_OK;
}

// Whether `given` has all that `expected` has. Its objects may have more members.
static bool agrees(json_t *given, json_t *expected) {
    if (!given || json_typeof(given) != json_typeof(expected)) return false;
    const char *key;
    json_t *member;
    json_object_foreach (expected, key, member)
        if (!agrees(json_object_get(given, key), member)) return false;
    if (json_array_size(given) != json_array_size(expected)) return false;
    for (size_t i = 0; i < json_array_size(expected); i++)
        if (!agrees(json_array_get(given, i), json_array_get(expected, i))) return false;
    return json_is_object(expected) || json_is_array(expected) || json_equal(given, expected);
}

static wf_status check_outputs(const wf_result *result, const json_t *given, wf_error *err) {
    wf_text text = {0};
    json_error_t problem;
    wf_status status = wf_record_write_outputs(result, &text, err);
    json_t *expected = status ? NULL : json_loadb(text.data, text.size, PARSE_FLAGS, &problem);
    wf_text_release(&text);
    if (status) return status;
    if (!expected && json_error_code(&problem) == json_error_duplicate_key)
        return invalid("name", err);
    if (!expected) return wf_out_of_memory(err);
    for (int i = 0; i < result->output_count && !status; i++) {
        const char *name = result->outputs[i].name;
        if (!agrees(json_object_get(given, name), json_object_get(expected, name)))
            status =
                wf_fail(err, WF_EDATA, DAMAGED "the values of %s do not match its digest", name);
    }
    if (!status && json_object_size(given) != json_object_size(expected))
        status = invalid("outputs", err);
    json_decref(expected);
    return status;
}

static wf_status check(const wf_result *result, const json_t *root, wf_error *err) {
    char digest[33], checksum[33];
    wf_tally_digest(result->tally, digest);
    if (!is_string(json_object_get(root, "digest"), digest))
        return wf_fail(err, WF_EDATA, DAMAGED "its exact state does not match its digest");
    wf_record_checksum(result, digest, checksum);
    if (!is_string(json_object_get(root, "checksum"), checksum))
        return wf_fail(err, WF_EDATA, DAMAGED "its description does not match its checksum");
    double events;
    WF_TRY(get_double(root, "events", &events, err));
    if (events != (double)result->events)
        return wf_fail(err, WF_EDATA, DAMAGED "\"events\" does not match its coverage");
    return check_outputs(result, json_object_get(root, "outputs"), err);
}

// Sets *out as soon as there is something to free.
static wf_status read_root(wf_arena *scratch, const json_t *root, uint64_t size, wf_result **out,
                           wf_error *err) {
    uint64_t format;
    if (!as_count(json_object_get(root, "format"), &format) || !format)
        return wf_fail(err, WF_EDATA, "this is JSON, but not a Warpfold result");
    if (format > WF_RESULT_FORMAT)
        return wf_fail(err, WF_EDATA,
                       "the result has format %llu, and needs a newer Warpfold; this one reads "
                       "format %d",
                       (unsigned long long)format, WF_RESULT_FORMAT);

    const json_t *origin = json_object_get(root, "origin");
    json_t *states, *parts;
    const char *kernel;
    uint8_t fingerprint[16];
    WF_TRY(get_array(root, "state", &states, err));
    WF_TRY(get_array(root, "coverage", &parts, err));
    WF_TRY(get_string(origin, "kernel", &kernel, err));
    WF_TRY(get_hash(origin, "fingerprint", fingerprint, err));
    size_t count = json_array_size(states);
    wf_output *outputs = WF_NEW(scratch, wf_output, count);
    if (!outputs) return wf_out_of_memory(err);
    for (size_t i = 0; i < count; i++)
        WF_TRY(read_output(scratch, json_array_get(states, i), &size, &outputs[i], err));

    WF_TRY(wf_record_new(outputs, (int)count, kernel, fingerprint, out, err));
    for (size_t i = 0; i < count; i++)
        WF_TRY(read_state((*out)->tally, (int)i, json_array_get(states, i), err));
    for (size_t i = 0; i < json_array_size(parts); i++)
        WF_TRY(read_part(*out, json_array_get(parts, i), err));
    WF_TRY(read_origin(*out, origin, err));
    WF_TRY(read_run(*out, json_object_get(root, "run"), err));
    return check(*out, root, err);
}

static wf_status explain_parse_failure(const json_error_t *problem, size_t size, wf_error *err) {
    if (!size) return wf_fail(err, WF_EDATA, "the result is empty");
    if (json_error_code(problem) == json_error_out_of_memory) return wf_out_of_memory(err);
    if (json_error_code(problem) == json_error_premature_end_of_input)
        return wf_fail(err, WF_EDATA, "the result is cut short, at line %d", problem->line);
    return wf_fail(err, WF_EDATA, "not a result, or a damaged one: bad JSON at line %d, column %d",
                   problem->line, problem->column);
}

wf_status wf_record_from_json(const char *text, size_t size, wf_result **out, wf_error *err) {
    size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; // of byte order
    json_error_t problem;
    json_t *root = json_loadb(size ? text + mark : "", size - mark, PARSE_FLAGS, &problem);
    if (!root) return explain_parse_failure(&problem, size, err);
    wf_arena scratch = {0};
    wf_result *result = NULL;
    wf_status status = read_root(&scratch, root, size, &result, err);
    wf_arena_release(&scratch);
    json_decref(root);
    if (status)
        wf_record_free(result);
    else
        *out = result;
    return status;
}

wf_status wf_record_load(const char *path, wf_result **out, wf_error *err) {
    wf_text text = {0};
    wf_status status = wf_file_read(path, (size_t)1 << 32, &text, err);
    if (!status) {
        status = wf_record_from_json(text.data, text.size, out, err);
        if (status) wf_error_prefix(err, "%s: ", path);
    }
    wf_text_release(&text);
    return status;
}
