// table.c: reads a kernel's table from a file that holds one array.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "column/convert.h"
#include "source/source.h"
#include "source/spell.h"
#include "source/visit.h"

typedef struct table_reading {
    const char *name;
    const wf_shape *shape;
    const wf_format *format;
    void *state;
    char *values;
    int32_t rows;
} table_reading;

// The file's entries are the table's first dimension, open or fixed.
static wf_status check_shape(const table_reading *t, const wf_catalog *catalog, wf_error *err) {
    const wf_shape *declared = t->shape, *stored = &catalog->columns[0].shape;
    int dropped = !declared->open && declared->rank > 0;
    uint64_t entries = declared->open ? catalog->entries
                       : dropped      ? (uint64_t)declared->extents[0]
                                      : 1;
    if (catalog->entries != entries || stored->rank != declared->rank - dropped ||
        memcmp(stored->extents, declared->extents + dropped,
               (size_t)stored->rank * sizeof stored->extents[0]) != 0)
        return wf_fail(err, WF_EDATA,
                       "its array is [%" PRIu64
                       "]%s, which does not suit `table %s %s%s`; declare it as `table %s %s[]%s`",
                       catalog->entries, wf_spell_dimensions(stored).text,
                       wf_type_name(declared->type), t->name, wf_spell_dimensions(declared).text,
                       wf_type_name(stored->type), t->name, wf_spell_dimensions(stored).text);
    if (entries > WF_MAX_CHUNK || entries * (uint64_t)wf_shape_width(stored) > WF_MAX_CHUNK)
        return wf_fail(err, WF_EDATA, "table '%s' would have more than 2^30 values", t->name);
    return WF_OK;
}

static wf_status read_table(wf_visit *visit, void *context, wf_error *err) {
    table_reading *t = context;
    t->format = visit->format;
    wf_catalog catalog = {0};
    if (t->format == &wf_npy_format)
        WF_TRY(t->format->catalog(&visit->contents, NULL, &visit->arena, &catalog, err));
    if (catalog.column_count != 1 || catalog.columns[0].name)
        return wf_fail(err, WF_EDATA, "table '%s' needs a .npy file of one plain array", t->name);
    const wf_stored_column *column = &catalog.columns[0];
    if (column->refusal)
        return wf_fail(err, WF_EDATA, "its array (%s) cannot be read: %s", column->file_type,
                       column->refusal);
    WF_TRY(check_shape(t, &catalog, err));

    const void *selection;
    WF_TRY(t->format->select(&catalog, (const int[]){0}, 1, &visit->arena, &selection, err));
    wf_type from = column->shape.type, to = t->shape->type;
    size_t width = (size_t)wf_shape_width(&column->shape), row_size = width * wf_type_size(to);
    t->rows = t->shape->open ? (int32_t)catalog.entries : 1;
    t->values = malloc(catalog.entries * row_size + 1);
    t->state = t->format->new_state(1);
    if (!t->values || !t->state) return wf_out_of_memory(err);
    for (uint64_t begin = 0, end; begin < catalog.entries; begin = end) {
        end = t->format->cut(selection, begin, catalog.entries);
        wf_stored_values stored;
        WF_TRY(t->format->read(selection, t->state, 0, begin, end, &stored, err));
        size_t good =
            wf_convert(to, t->values + begin * row_size, from, stored.values, stored.count);
        if (good < stored.count)
            return wf_fail(err, WF_EDATA,
                           "row %" PRIu64
                           ": table '%s' is declared %s, which cannot hold the value "
                           "%s unchanged; declare it %s",
                           begin + good / width, t->name, wf_type_name(to),
                           wf_format_value(from, stored.values, good).text, wf_type_name(from));
    }
    return WF_OK;
}

wf_status wf_table_read(const char *path, const char *name, const wf_shape *shape, wf_table *out,
                        wf_error *err) {
    table_reading t = {.name = name, .shape = shape};
    wf_status status = wf_visit_file(path, read_table, &t, err);
    if (t.state) t.format->free_state(t.state);
    if (status)
        free(t.values);
    else
        *out = (wf_table){t.values, t.rows, .present = true};
    return status;
}
