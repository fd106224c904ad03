// sparse.c: writes and reads what only a `top`, or an output with keys, has in a result file.
#include "fold/sparse.h"

#include <inttypes.h>

#include "base/bits.h"
#include "base/json_write.h"
#include "result/read.h"

static void put_scalar(wf_text *out, wf_type type, wf_scalar value) {
    if (wf_type_is_float(type)) {
        wf_json_double(out, type == WF_F64 ? wf_double_of_bits(value)
                                           : wf_float_of_bits((uint32_t)value));
    } else {
        wf_text_put(out,
                    type == WF_BOOL ? wf_json_bool(value) : wf_scalar_format(type, value).text);
    }
}

static void put_column(wf_text *out, const wf_tally *tally, const wf_output *output, int index,
                       int word, wf_type type) {
    size_t count;
    const uint64_t *items = wf_tally_items(tally, index, &count);
    wf_text_put(out, "[");
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = items[i * (size_t)wf_item_words(output) + (size_t)word];
        wf_json_separate(out, i);
        put_scalar(out, type, word == WF_TOP_PLACE ? wf_top_value(type, bits) : bits);
    }
    wf_text_put(out, "]");
}

void wf_write_top(wf_text *out, const wf_tally *tally, const wf_output *output, int index) {
    wf_text_put(out, ",\n    \"value\": ");
    put_column(out, tally, output, index, WF_TOP_PLACE, output->value_type);
    wf_text_put(out, ",\n    \"event\": ");
    put_column(out, tally, output, index, WF_TOP_EVENT, WF_U64);
    wf_text_put(out, ",\n    \"payloads\": {");
    for (int i = 0; i < output->payload_count; i++) {
        wf_text_put(out, i ? ",\n     " : "\n     ");
        wf_json_string(out, output->payloads[i].name);
        wf_text_put(out, ": ");
        put_column(out, tally, output, index, WF_TOP_PAYLOADS + i, output->payloads[i].shape.type);
    }
    wf_text_put(out, "}");
}

void wf_write_items(wf_text *out, const wf_tally *tally, const wf_output *output, int index) {
    size_t count;
    const uint64_t *items = wf_tally_items(tally, index, &count);
    if (output->kept)
        wf_text_printf(out, ", \"kept\": %" PRId32 ", \"type\": \"%s\", \"payloads\": [",
                       output->kept, wf_type_name(output->value_type));
    for (int i = 0; i < output->payload_count; i++) {
        wf_text_put(out, i ? ", {\"name\": " : "{\"name\": ");
        wf_json_string(out, output->payloads[i].name);
        wf_text_printf(out, ", \"type\": \"%s\"}", wf_type_name(output->payloads[i].shape.type));
    }
    wf_text_put(out, output->kept ? "],\n   \"items\": [" : ",\n   \"items\": [");
    for (size_t i = 0; i < count * (size_t)wf_item_words(output); i++) {
        wf_json_separate(out, i);
        wf_json_exact_count(out, items[i]);
    }
    wf_text_put(out, "]");
}

wf_status wf_read_type(wf_json json, wf_type *type, wf_error *err) {
    for (*type = WF_BOOL; !wf_read_is(wf_json_get(json, "type"), wf_type_name(*type));)
        if ((*type)++ == WF_F64) return wf_read_invalid("type", err);
    return WF_OK;
}

wf_status wf_read_top(wf_arena *arena, wf_json json, wf_output *output, wf_error *err) {
    uint64_t kept;
    wf_json list;
    WF_TRY(wf_read_count(json, "kept", WF_MAX_KEPT, &kept, err));
    WF_TRY(wf_read_type(json, &output->value_type, err));
    WF_TRY(wf_read_array(json, "payloads", &list, err));
    if (!kept) return wf_read_invalid("kept", err);
    if (wf_type_size(output->value_type) != 8) return wf_read_invalid("type", err);
    if (wf_json_length(list) > WF_MAX_PAYLOADS) return wf_read_invalid("payloads", err);
    wf_field *payloads = WF_NEW(arena, wf_field, wf_json_length(list));
    if (!payloads) return wf_out_of_memory(err);
    output->kept = (int32_t)kept;
    output->payloads = payloads;
    WF_JSON_EACH (given, list) {
        wf_field *payload = &payloads[output->payload_count++];
        WF_TRY(wf_read_string(given, "name", &payload->name, err));
        WF_TRY(wf_read_type(given, &payload->shape.type, err));
    }
    return WF_OK;
}

wf_status wf_read_items(wf_tally *tally, const wf_output *output, int index, wf_json json,
                        wf_error *err) {
    wf_json list;
    WF_TRY(wf_read_array(json, "items", &list, err));
    size_t length = wf_json_length(list), words = (size_t)wf_item_words(output);
    if (!words || length % words) return wf_read_invalid("items", err);
    uint64_t *next = NULL;
    if (length) WF_TRY(wf_tally_make_items(tally, index, length / words, &next, err));
    WF_JSON_EACH (word, list)
        if (!wf_read_as_count(word, next++)) return wf_read_invalid("items", err);
    return wf_tally_has_sound_items(tally, index) ? WF_OK : wf_read_invalid("items", err);
}
