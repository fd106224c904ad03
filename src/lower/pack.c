// pack.c: fills the block of read-only data with a run's seed, parameters and tables.
#include "lower/pack.h"

#include <stdlib.h>
#include <string.h>

#include "lower/data.h"

enum { CACHE_LINE = 64 };

// A value in the head that a run gives: a parameter's, or a word of the prologue's memory.
typedef struct given {
    uint64_t at;
    int32_t index;
    bool is_param;
    wf_type type;
} given;

// A packer's bytes begin with this, and its sections follow.
enum { HEAD, GIVEN, COPIES, DISTANCES, STEPS, INPUTS, MEMORY, SECTIONS };

typedef struct contents {
    size_t at[SECTIONS], size[SECTIONS];
    wf_prologue prologue; // its counts alone
} contents;

static const contents *contents_of(const wf_packer *packer) {
    return (const contents *)packer->bytes.data;
}

static void *section(const wf_packer *packer, int which) {
    return packer->bytes.data + contents_of(packer)->at[which];
}

size_t wf_packer_head_bytes(const wf_packer *packer) { return contents_of(packer)->size[HEAD]; }

wf_prologue wf_packer_prologue(const wf_packer *packer) {
    wf_prologue prologue = contents_of(packer)->prologue;
    prologue.steps = section(packer, STEPS);
    prologue.inputs = section(packer, INPUTS);
    prologue.memory = section(packer, MEMORY);
    return prologue;
}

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

static wf_status pack_copy(const wf_module *module, const wf_table_copy *copy, int index,
                           const wf_table *tables, wf_text *out, wf_error *err) {
    const wf_table_decl *decl = &module->tables[copy->table];
    const wf_table *table = &tables[copy->table];
    size_t across =
        copy->count ? 0 : (size_t)(table[decl->grid_rank].rows - table[decl->grid_rank + 1].rows);
    size_t width = (size_t)(copy->count ? wf_cell_width(copy) : wf_shape_width(&decl->shape));
    char *room;
    WF_TRY(make_room(decl, table, module->table_count + index,
                     ((size_t)table->rows + (WF_TILE_LINES - 1) * across) * width, out, &room,
                     err));
    if (copy->count) fill_cells(copy, decl->shape, tables, room);
    if (across) fill_tiles(table, across, wf_shape_bytes(decl->shape), room);
    return WF_OK;
}

wf_status wf_pack_params(const wf_packer *packer, const wf_module *module,
                         const wf_bindings *bindings, char *data, wf_error *err) {
    memcpy(data, &bindings->seed, sizeof bindings->seed);
    wf_prologue prologue = wf_packer_prologue(packer);
    wf_scalar *memory = NULL;
    const given *first = section(packer, GIVEN);
    for (const given *g = first; g < first + contents_of(packer)->size[GIVEN] / sizeof *g; g++) {
        if (g->is_param) {
            memcpy(data + g->at, bindings->params[g->index],
                   wf_shape_bytes(module->params[g->index].shape));
            continue;
        }
        if (!memory) memory = wf_prologue_run(&prologue, packer->code, module, bindings);
        if (!memory) return wf_out_of_memory(err);
        wf_scalar_store(g->type, data + g->at, 0, memory[g->index]);
    }
    free(memory);
    return WF_OK;
}

wf_status wf_pack(const wf_packer *packer, const wf_module *module, const wf_bindings *bindings,
                  wf_text *out, wf_error *err) {
    wf_text_append(out, section(packer, HEAD), wf_packer_head_bytes(packer));
    WF_TRY(wf_text_status(out, err));
    WF_TRY(wf_pack_params(packer, module, bindings, out->data, err));
    for (int t = 0; t < module->table_count; t++) {
        const wf_table *table = &bindings->tables[t];
        const wf_table_decl *decl = &module->tables[t];
        char *room;
        WF_TRY(make_room(decl, table, t, (size_t)table->rows * (size_t)wf_shape_width(&decl->shape),
                         out, &room, err));
        if (table->rows)
            memcpy(room, table->values, (size_t)table->rows * wf_shape_bytes(decl->shape));
    }
    const wf_table_copy *copies = section(packer, COPIES);
    wf_polynomial *distances = section(packer, DISTANCES);
    for (size_t i = 0; i < contents_of(packer)->size[COPIES] / sizeof *copies; i++) {
        wf_table_copy copy = copies[i];
        copy.distances = distances;
        distances += copy.count;
        WF_TRY(pack_copy(module, &copy, (int)i, bindings->tables, out, err));
    }
    return WF_OK;
}

// ---- Making a packer

// Appends to the section that was begun last, or begins another.
static void put(wf_text *out, contents *list, int which, const void *bytes, size_t size) {
    if (!list->at[which]) pad_to(out, list->at[which] = wf_data_aligned(out->size));
    if (size) wf_text_append(out, bytes, size);
    list->size[which] += size;
}

wf_status wf_packer_make(const wf_lowered *lowered, wf_packer *packer, wf_error *err) {
    wf_text *out = &packer->bytes;
    const wf_prologue *prologue = &lowered->prologue;
    contents list = {
        {[HEAD] = wf_data_aligned(sizeof list)}, {[HEAD] = lowered->data_bytes}, *prologue};
    list.prologue.steps = NULL, list.prologue.inputs = NULL, list.prologue.memory = NULL;
    pad_to(out, list.at[HEAD] + list.size[HEAD]);
    WF_TRY(wf_text_status(out, err));
    for (int d = 0; d < lowered->datum_count; d++) {
        const wf_var *var = lowered->data[d].var;
        given g = {lowered->data[d].at, var->index, var->storage == WF_STORAGE_PARAM, var->type};
        if (!var->values) put(out, &list, GIVEN, &g, sizeof g);
        for (int32_t i = 0; var->values && !out->failed && i < (var->array ? var->size : 1); i++)
            wf_scalar_store(var->type, out->data + list.at[HEAD] + g.at, (size_t)i, var->values[i]);
    }
    for (int i = 0; i < lowered->copy_count; i++) {
        wf_table_copy copy = lowered->copies[i];
        copy.distances = NULL;
        put(out, &list, COPIES, &copy, sizeof copy);
    }
    for (int i = 0; i < lowered->copy_count; i++)
        put(out, &list, DISTANCES, lowered->copies[i].distances,
            (size_t)lowered->copies[i].count * sizeof(wf_polynomial));
    put(out, &list, STEPS, prologue->steps, (size_t)prologue->step_count * sizeof *prologue->steps);
    put(out, &list, INPUTS, prologue->inputs,
        (size_t)prologue->input_count * sizeof *prologue->inputs);
    put(out, &list, MEMORY, prologue->memory,
        (size_t)prologue->memory_size * sizeof *prologue->memory);
    WF_TRY(wf_text_status(out, err));
    if (out->data) memcpy(out->data, &list, sizeof list);
    return WF_OK;
}

wf_status wf_lowered_pack(const wf_lowered *lowered, const wf_bindings *bindings, wf_text *out,
                          wf_error *err) {
    wf_packer packer = {0};
    wf_status status = wf_packer_make(lowered, &packer, err);
    if (!status) status = wf_pack(&packer, &lowered->module, bindings, out, err);
    wf_text_release(&packer.bytes);
    return status;
}
