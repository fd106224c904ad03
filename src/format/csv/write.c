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

// Where the next row has one of its values.
typedef struct cursor {
    const uint8_t *at;
    size_t stride;
    wf_type type;
} cursor;

static char *put_signed(char *to, int64_t value) {
    *to = '-';
    return wf_spell_integer(to + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

static char *put_value(char *to, wf_type type, const void *at) {
    switch (type) {
    case WF_F64: return wf_spell_real(to, *(const double *)at, false);
    case WF_F32: return wf_spell_real(to, *(const float *)at, true);
    case WF_I32: return put_signed(to, *(const int32_t *)at);
    case WF_U64: return wf_spell_integer(to, *(const uint64_t *)at);
    default: return put_signed(to, (int64_t)wf_scalar_load(type, at, 0));
    }
}

static wf_status encode(const wf_rows_writer *writer, const wf_rows *rows, wf_text *out,
                        wf_error *err) {
    enum { LONGEST = 25 }; // a value and its comma
    const wf_output *output = writer->output;
    size_t values = wf_row_head_words(output) - 2;
    cursor *cursors = calloc(values, sizeof *cursors), *end = cursors;
    char *start = cursors ? malloc(rows->count * values * LONGEST + WF_SPELLING_ROOM) : NULL,
         *to = start;
    if (!start) {
        free(cursors);
        return wf_out_of_memory(err);
    }
    for (int f = 0; f < output->field_count; f++) {
        wf_shape shape = output->fields[f].shape;
        for (size_t at = 0; at < wf_shape_bytes(shape); at += wf_type_size(shape.type))
            *end++ = (cursor){wf_row_array_next(&rows->arrays[f]) + at, wf_shape_bytes(shape),
                              shape.type};
    }
    for (size_t row = 0; row < rows->count; row++)
        for (const cursor *c = cursors; c < end; c++) {
            to = put_value(to, c->type, c->at + row * c->stride);
            *to++ = c + 1 < end ? ',' : '\n';
        }
    free(cursors);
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
