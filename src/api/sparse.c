// sparse.c: the public result's keys, and the columns of a `top`.
#include "fold/sparse.h"

#include "api/api.h"
#include "base/pages.h"

static const wf_output *output_at(const wf_result *result, int output) {
    return output >= 0 && output < result->output_count ? &result->outputs[output] : NULL;
}

size_t wf_result_items(const wf_result *result, int output) {
    size_t count = 0;
    if (output_at(result, output)) wf_tally_items(result->tally, output, &count);
    return count;
}

// Which word of an item a column is made from.
typedef struct item_column {
    const char *name;
    wf_type type;
    int word;
} item_column;

static bool find_column(const wf_output *output, int column, item_column *out) {
    if (!output || column < 0) return false;
    if (output->kept && column < 2) {
        *out = column ? (item_column){"event", WF_U64, WF_TOP_EVENT}
                      : (item_column){"value", output->value_type, WF_TOP_PLACE};
        return true;
    }
    if (output->kept && column - 2 < output->payload_count) {
        const wf_field *payload = &output->payloads[column - 2];
        *out = (item_column){payload->name, payload->shape.type, WF_TOP_PAYLOADS + column - 2};
        return true;
    }
    int key = 0;
    for (const wf_axis *axis = output->axes; axis < output->axes + output->axis_count; axis++) {
        *out = (item_column){axis->name, axis->type, key};
        if (axis->kind == WF_AXIS_KEY && key++ == column) return true;
    }
    return false;
}

int wf_result_item_column(const wf_result *result, int output, int column, wf_item_column *about,
                          void *values) {
    const wf_output *declared = output_at(result, output);
    item_column found;
    if (!find_column(declared, column, &found)) return 0;
    wf_type type = found.type;
    if (about) *about = (wf_item_column){found.name, type, wf_type_size(type)};
    if (!values) return 1;
    size_t count, words = (size_t)wf_item_words(declared);
    const uint64_t *items = wf_tally_items(result->tally, output, &count);
    uint64_t flips = declared->kept ? 0 : wf_key_word(type, 0);
    bool is_place = declared->kept && found.word == WF_TOP_PLACE, is_wide = wf_type_size(type) == 8;
    wf_pages_expect_dense(values, count * wf_type_size(type));
    for (size_t i = 0; i < count; i++) {
        uint64_t word = items[i * words + (size_t)found.word] ^ flips;
        if (is_place) word = wf_top_value(type, word);
        if (is_wide) {
            ((uint64_t *)values)[i] = word;
        } else {
            wf_scalar_store(type, values, i, word);
        }
    }
    return 1;
}
