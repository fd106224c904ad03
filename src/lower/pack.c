// pack.c: fills the block of read-only data with a run's seed, parameters and tables.
#include <stdlib.h>
#include <string.h>

#include "lower/data.h"

enum { CACHE_LINE = 64 };

static void pad_to(wf_text *out, size_t size) {
    static const char zeros[256];
    while (out->size < size && !out->failed)
        wf_text_append(out, zeros,
                       size - out->size < sizeof zeros ? size - out->size : sizeof zeros);
}

// Appends zeroed room for `values` of a table's type, and notes it in header `number`.
static wf_status make_room(const wf_table_decl *decl, const wf_table *table, int number,
                           size_t values, wf_text *out, char **room, wf_error *err) {
    size_t size = wf_type_size(decl->shape.type);
    size_t start = values ? (out->size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE : out->size;
    if (start / size + values > INT32_MAX)
        return wf_fail(err, WF_EDATA,
                       "table %s does not fit: together, tables may hold 2^31 values", decl->name);
    pad_to(out, wf_data_aligned(start + values * size));
    WF_TRY(wf_text_status(out, err));
    wf_table_header header = {(int32_t)(start / size), table->rows, table->present};
    memcpy(out->data + WF_HEADERS_AT + (size_t)number * sizeof header, &header, sizeof header);
    *room = out->data + start;
    return WF_OK;
}

// A cell at the table's edge reaches beyond it. No kernel reads those values.
static void fill_cells(const wf_table_copy *copy, wf_shape shape, const wf_table *tables,
                       char *to) {
    const wf_table *table = &tables[copy->table];
    int64_t width = wf_shape_width(&shape), size = (int64_t)wf_type_size(shape.type);
    for (int i = 0; i < copy->count; i++) {
        int64_t from = (int64_t)copy->place + wf_polynomial_value(&copy->distances[i], tables);
        for (int64_t row = 0; row < table->rows; row++, from += width)
            if (from >= 0 && from < table->rows * width)
                memcpy(to + (row * wf_cell_width(copy) + i) * size,
                       (const char *)table->values + from * size, (size_t)size);
    }
}

static void fill_tiles(const wf_table *table, size_t across, size_t node_bytes, char *to) {
    for (size_t node = 0; node < (size_t)table->rows; node++) {
        size_t line = node / across, in_band = line % WF_TILE_LINES;
        size_t place = (line - in_band) * across + node % across * WF_TILE_LINES + in_band;
        memcpy(to + place * node_bytes, (const char *)table->values + node * node_bytes,
               node_bytes);
    }
}

static wf_status pack_copy(const wf_lowered *lowered, int index, const wf_table *tables,
                           wf_text *out, wf_error *err) {
    const wf_table_copy *copy = &lowered->copies[index];
    const wf_table_decl *decl = &lowered->module.tables[copy->table];
    const wf_table *table = &tables[copy->table];
    size_t across =
        copy->count ? 0 : (size_t)(table[decl->grid_rank].rows - table[decl->grid_rank + 1].rows);
    size_t width = (size_t)(copy->count ? wf_cell_width(copy) : wf_shape_width(&decl->shape));
    char *room;
    WF_TRY(make_room(decl, table, lowered->module.table_count + index,
                     ((size_t)table->rows + (WF_TILE_LINES - 1) * across) * width, out, &room,
                     err));
    if (copy->count) fill_cells(copy, decl->shape, tables, room);
    if (across) fill_tiles(table, across, wf_shape_bytes(decl->shape), room);
    return WF_OK;
}

wf_status wf_lowered_pack_params(const wf_lowered *lowered, const wf_bindings *bindings, char *data,
                                 wf_error *err) {
    memcpy(data, &bindings->seed, sizeof bindings->seed);
    wf_scalar *slots = NULL;
    for (const wf_datum *d = lowered->data; d < lowered->data + lowered->datum_count; d++) {
        if (d->var->storage == WF_STORAGE_PARAM)
            memcpy(data + d->at, bindings->params[d->var->index],
                   wf_shape_bytes(wf_datum_shape(&lowered->module, d->var)));
        if (!wf_is_from_prologue(d->var)) continue;
        if (!slots) slots = wf_prologue_run(&lowered->prologue, &lowered->module, bindings);
        if (!slots) return wf_out_of_memory(err);
        wf_scalar_store(d->var->type, data + d->at, 0, slots[d->var->index]);
    }
    free(slots);
    return WF_OK;
}

wf_status wf_lowered_pack(const wf_lowered *lowered, const wf_bindings *bindings, wf_text *out,
                          wf_error *err) {
    const wf_module *module = &lowered->module;
    pad_to(out, lowered->data_bytes);
    WF_TRY(wf_text_status(out, err));
    WF_TRY(wf_lowered_pack_params(lowered, bindings, out->data, err));
    for (int d = 0; d < lowered->datum_count; d++) {
        const wf_var *var = lowered->data[d].var;
        char *to = out->data + lowered->data[d].at;
        wf_shape shape = wf_datum_shape(module, var);
        if (var->storage == WF_STORAGE_PARAM || wf_is_from_prologue(var)) continue;
        for (int32_t i = 0; i < wf_shape_width(&shape); i++)
            wf_scalar_store(var->type, to, (size_t)i, var->values[i]);
    }
    for (int t = 0; t < module->table_count; t++) {
        const wf_table *table = &bindings->tables[t];
        const wf_table_decl *decl = &module->tables[t];
        char *room;
        WF_TRY(make_room(decl, table, t, (size_t)table->rows * (size_t)wf_shape_width(&decl->shape),
                         out, &room, err));
        if (table->rows)
            memcpy(room, table->values, (size_t)table->rows * wf_shape_bytes(decl->shape));
    }
    for (int i = 0; i < lowered->copy_count; i++)
        WF_TRY(pack_copy(lowered, i, bindings->tables, out, err));
    return WF_OK;
}
