// read_state.c: reads an output's declaration and its exact state from a result file.
#include <math.h>

#include "fold/derivatives.h"
#include "fold/state.h"
#include "result/read.h"

static wf_status read_listed_axis(wf_arena *arena, wf_json json, wf_axis_kind kind, wf_axis *axis,
                                  wf_error *err) {
    const char *key = kind == WF_AXIS_EDGES ? "edges" : "names";
    wf_json list;
    WF_TRY(wf_read_array(json, key, &list, err));
    size_t count = wf_json_length(list), i = 0;
    if (kind == WF_AXIS_EDGES) {
        double *edges = WF_NEW(arena, double, count);
        if (!edges) return wf_out_of_memory(err);
        WF_JSON_EACH (edge, list)
            if (!wf_read_as_double(edge, &edges[i++])) return wf_read_invalid(key, err);
        return wf_axis_edges(arena, edges, count, axis, err);
    }
    const char **names = WF_NEW(arena, const char *, count);
    if (!names) return wf_out_of_memory(err);
    WF_JSON_EACH (name, list) {
        names[i] = wf_json_text(name);
        if (!names[i++]) return wf_read_invalid(key, err);
    }
    return wf_axis_category(arena, names, count, axis, err);
}

static wf_status read_axis(wf_arena *arena, wf_json json, uint64_t most_bins, wf_axis *axis,
                           wf_error *err) {
    wf_axis_kind kind = 0;
    while (!wf_read_is(wf_json_get(json, "kind"), wf_axis_kind_name(kind)))
        if (kind++ == WF_AXIS_KEY) return wf_read_invalid("kind", err);
    if (kind == WF_AXIS_KEY) {
        *axis = (wf_axis){.kind = kind};
        WF_TRY(wf_read_type(json, &axis->type, err));
        return wf_type_is_integer(axis->type) ? WF_OK : wf_read_invalid("type", err);
    }
    if (kind == WF_AXIS_EDGES || kind == WF_AXIS_CATEGORY)
        return read_listed_axis(arena, json, kind, axis, err);

    uint64_t bins;
    double lo, hi;
    WF_TRY(wf_read_count(json, "bins", most_bins, &bins, err));
    WF_TRY(wf_read_double(json, "lo", &lo, err));
    WF_TRY(wf_read_double(json, "hi", &hi, err));
    if (kind == WF_AXIS_REGULAR) return wf_axis_regular(arena, (int64_t)bins, lo, hi, axis, err);
    if (kind == WF_AXIS_LOGARITHMIC)
        return wf_axis_logarithmic(arena, (int64_t)bins, lo, hi, axis, err);
    if (!(fabs(lo) <= 0x1p53) || lo != floor(lo) || hi != lo + (double)bins)
        return wf_read_invalid("lo", err);
    return wf_axis_integer(arena, (int64_t)lo, (int64_t)hi, axis, err);
}

static wf_status read_field(wf_json json, wf_field *field, wf_error *err) {
    wf_shape *shape = &field->shape;
    wf_json extents;
    WF_TRY(wf_read_string(json, "name", &field->name, err));
    WF_TRY(wf_read_array(json, "extents", &extents, err));
    WF_TRY(wf_read_type(json, &shape->type, err));
    shape->open = wf_json_is_true(wf_json_get(json, "list"));
    uint64_t width = 1, extent;
    WF_JSON_EACH (item, extents) {
        if (shape->rank == WF_MAX_RANK || !wf_read_as_count(item, &extent) || extent < 1 ||
            extent > INT32_MAX / width)
            return wf_read_invalid("extents", err);
        width *= extent;
        shape->extents[shape->rank++] = (int32_t)extent;
    }
    return WF_OK;
}

static wf_status read_fields(wf_arena *arena, wf_json json, wf_output *output, wf_error *err) {
    wf_json list;
    WF_TRY(wf_read_array(json, "fields", &list, err));
    wf_field *fields = WF_NEW(arena, wf_field, wf_json_length(list));
    if (!fields) return wf_out_of_memory(err);
    output->fields = fields;
    WF_JSON_EACH (field, list) WF_TRY(read_field(field, &fields[output->field_count++], err));
    return WF_OK;
}

wf_status wf_read_output(wf_arena *arena, wf_json json, uint64_t *room, wf_output *output,
                         wf_error *err) {
    WF_TRY(wf_read_string(json, "name", &output->name, err));
    while (!wf_read_is(wf_json_get(json, "kind"), wf_output_kind_name(output->kind)))
        if (++output->kind == WF_KIND_TOTAL) return wf_read_invalid("kind", err);
    if (wf_kind_of(output)->has_fields) return read_fields(arena, json, output, err);
    if (output->kind == WF_OUTPUT_TOP) return wf_read_top(arena, json, output, err);
    output->weighted = wf_json_is_true(wf_json_get(json, "weighted"));
    output->integer = wf_json_is_true(wf_json_get(json, "integer"));
    if (output->weighted && !wf_output_takes_weights(output->kind))
        return wf_read_invalid("weighted", err);
    if (output->integer && output->kind != WF_OUTPUT_SUM) return wf_read_invalid("integer", err);

    output->replicated = output->kind == WF_OUTPUT_INTEGRAL && !output->weighted;

    wf_json axes = wf_json_get(json, "axes");
    if (wf_json_length(axes) > WF_MAX_AXES) return wf_read_invalid("axes", err);
    uint64_t cells = 1, most = *room < WF_MAX_CELLS ? *room : WF_MAX_CELLS;
    WF_JSON_EACH (given, axes) {
        wf_axis *axis = &output->axes[output->axis_count++];
        wf_status status = read_axis(arena, given, most, axis, err);
        if (status) return status == WF_ECOMPILE ? wf_read_invalid("axes", err) : status;
        axis->label = wf_json_text(wf_json_get(given, "label"));
        axis->name = wf_json_text(wf_json_get(given, "name"));
        cells *= (uint64_t)wf_axis_slots(axis);
        if (cells > most) return wf_read_invalid("axes", err);
    }
    if (output->replicated && cells > WF_MAX_CELLS / WF_INTEGRAL_REPLICAS)
        return wf_read_invalid("axes", err);
    if (output->axis_count) *room -= cells;
    if (!wf_json_get(json, "derivative").at) return WF_OK;
    uint64_t derivative;
    WF_TRY(wf_read_count(json, "derivative", WF_MOST_DERIVATIVES, &derivative, err));
    output->derivative = (wf_derivative)derivative;
    bool sums = output->kind == WF_OUTPUT_SUM || output->kind == WF_OUTPUT_INTEGRAL;
    if (!sums || !output->axis_count || !output->axes[output->axis_count - 1].names)
        return wf_read_invalid("derivative", err);
    return WF_OK;
}

// The exact state.

static wf_status read_sum(wf_tally *tally, int output, wf_role role, int32_t cell, wf_json value,
                          wf_error *err) {
    wf_big sum;
    char digits[4 * WF_BIG_LIMBS];
    if (wf_json_copy(value, digits, sizeof digits) && wf_big_parse_hex(&sum, digits)) {
        wf_status status = wf_tally_add_big(tally, output, role, cell, &sum, err);
        return status == WF_EDATA ? wf_read_invalid(wf_role_key(role), err) : status;
    }
    wf_words special = {.seen = wf_read_is(value, "nan")    ? WF_SEEN_NAN
                                : wf_read_is(value, "inf")  ? WF_SEEN_PLUS_INFINITY
                                : wf_read_is(value, "-inf") ? WF_SEEN_MINUS_INFINITY
                                                            : 0};
    if (!special.seen) return wf_read_invalid(wf_role_key(role), err);
    return wf_tally_add_words(tally, output, role, cell, &special, err);
}

static wf_status read_entries(wf_tally *tally, int output, wf_role role, wf_json json,
                              wf_error *err) {
    const char *key = wf_role_key(role);
    wf_json list = wf_json_get(json, key);
    if (wf_json_is_object(list)) return wf_read_packed(tally, output, role, list, err);
    WF_TRY(wf_read_array(json, key, &list, err));
    WF_JSON_EACH (entry, list) {
        wf_json place = wf_json_first(entry), value = wf_json_next(place);
        uint64_t cell, count;
        double best;
        if (!wf_read_as_count(place, &cell) || cell >= (uint64_t)tally->states[output].cells)
            return wf_read_invalid(key, err);
        if (wf_role_is_sum(role))
            WF_TRY(read_sum(tally, output, role, (int32_t)cell, value, err));
        else if (role == WF_ROLE_FILLS && wf_read_as_count(value, &count))
            wf_tally_add_count(tally, output, role, (int32_t)cell, count);
        else if (role == WF_ROLE_BEST && wf_read_as_double(value, &best) &&
                 wf_read_as_count(wf_json_next(value), &count))
            wf_tally_add_best(tally, output, (int32_t)cell, best, count);
        else
            return wf_read_invalid(key, err);
    }
    return WF_OK;
}

wf_status wf_read_state(wf_tally *tally, int output, wf_json json, wf_error *err) {
    wf_state *state = &tally->states[output];
    if (wf_output_is_sparse(&tally->outputs[output]))
        WF_TRY(wf_read_items(tally, &tally->outputs[output], output, json, err));
    for (wf_role role = 0; role < WF_ROLE_COUNT; role++) {
        if (!wf_output_has(&tally->outputs[output], role)) continue;
        if (role == WF_ROLE_NANS)
            WF_TRY(wf_read_count(json, wf_role_key(role), UINT64_MAX, &state->nans, err));
        else
            WF_TRY(read_entries(tally, output, role, json, err));
    }
    if (!wf_kind_of(&tally->outputs[output])->has_fields) return WF_OK;
    WF_TRY(wf_read_count(json, "rows", UINT64_MAX, &state->rows, err));
    return wf_read_hash(json, "hash", (uint8_t *)&state->row_hashes, err);
}
