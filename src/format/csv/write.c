// write.c: writes rows as comma-separated values.
#include <inttypes.h>
#include <string.h>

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

static wf_status encode(const wf_rows_writer *writer, const wf_rows *rows, wf_text *out,
                        wf_error *err) {
    const wf_output *output = writer->output;
    size_t width = wf_row_words(output);
    for (size_t row = 0; row < rows->count; row++) {
        const uint64_t *value = rows->words + row * width + 2;
        for (int f = 0; f < output->field_count; f++) {
            const wf_shape *shape = &output->fields[f].shape;
            for (int32_t i = 0, count = wf_shape_width(shape); i < count; i++) {
                if (f || i) wf_text_append(out, ",", 1);
                wf_text_put(out, wf_scalar_format(shape->type, *value++).text);
            }
        }
        wf_text_append(out, "\n", 1);
    }
    return wf_text_status(out, err);
}

const wf_rows_format wf_csv_rows = {.extension = ".csv",
                                    .streams = true,
                                    .check = check,
                                    .start = start,
                                    .encode = encode,
                                    .write = wf_rows_append};
