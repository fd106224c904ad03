// write.c: writes rows as comma-separated values.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/decimal.h"
#include "base/unicode.h"
#include "format/rows_format.h"

// Names element `flat` of a field, with an index for each dimension.
static void put_column_name(const wf_field *field, int32_t flat, wf_text *out) {
    wf_text name = {0};
    wf_text_put_harmless(&name, field->name);
    int32_t stride = wf_shape_width(&field->shape);
    for (int i = 0; i < field->shape.rank; i++) {
        stride /= field->shape.extents[i];
        wf_text_printf(&name, "[%" PRId32 "]", flat / stride % field->shape.extents[i]);
    }
    out->failed |= name.failed;
    const char *quote = name.size && strpbrk(name.data, ",\"") ? "\"" : "";
    wf_text_put(out, quote);
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] == '"') wf_text_put(out, quote);
        wf_text_append(out, &name.data[i], 1);
    }
    wf_text_put(out, quote);
    wf_text_release(&name);
}

static void put_header(const wf_output *output, wf_text *out) {
    for (int f = 0; f < output->field_count; f++)
        for (int32_t i = 0; i < wf_shape_width(&output->fields[f].shape); i++) {
            if (f || i) wf_text_put(out, ",");
            put_column_name(&output->fields[f], i, out);
        }
    wf_text_put(out, "\n");
}

static wf_status check(const wf_output *output, wf_error *err) {
    for (int f = 0; f < output->field_count; f++)
        if (output->fields[f].shape.open)
            return wf_fail(err, WF_EUSAGE, "CSV cannot hold the list '%s'; use .root or .npz",
                           output->fields[f].name);
    return WF_OK;
}

static wf_status start(wf_rows_writer *writer, wf_error *err) {
    if (writer->size) return WF_OK;
    wf_text header = {0};
    put_header(writer->output, &header);
    wf_status status = wf_text_status(&header, err);
    if (!status) status = wf_rows_append(writer, &header, err);
    wf_text_release(&header);
    return status;
}

static char *put_value(char *to, wf_type type, const void *values, size_t index) {
    if (type == WF_F64) return wf_spell_real(to, ((const double *)values)[index], false);
    if (type == WF_F32) return wf_spell_real(to, ((const float *)values)[index], true);
    wf_scalar value = wf_scalar_load(type, values, index);
    bool negative = wf_type_is_signed(type) && (int64_t)value < 0;
    *to = '-';
    return wf_spell_integer(to + negative, negative ? 0 - value : value);
}

static wf_status encode(const wf_rows_writer *writer, const wf_rows *rows, wf_text *out,
                        wf_error *err) {
    enum { LONGEST = 25 }; // a value and its comma
    const wf_output *output = writer->output;
    size_t most = rows->count * (wf_row_head_words(output) - 2) * LONGEST + WF_SPELLING_ROOM;
    char *start = malloc(most), *to = start;
    if (!start) return wf_out_of_memory(err);
    for (size_t row = 0; row < rows->count; row++) {
        for (int f = 0; f < output->field_count; f++) {
            const wf_shape *shape = &output->fields[f].shape;
            size_t width = (size_t)wf_shape_width(shape);
            for (size_t i = row * width; i < (row + 1) * width; i++) {
                to = put_value(to, shape->type, wf_row_array_next(&rows->arrays[f]), i);
                *to++ = ',';
            }
        }
        to[-1] = '\n';
    }
    *to = 0;
    *out = (wf_text){start, (size_t)(to - start), (size_t)(to - start) + 1, false};
    return WF_OK;
}

const wf_rows_format wf_csv_rows = {.extension = ".csv",
                                    .streams = true,
                                    .check = check,
                                    .start = start,
                                    .encode = encode,
                                    .write = wf_rows_append};
