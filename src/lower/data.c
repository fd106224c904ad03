// data.c: says where read-only values lie: inputs in their columns, the rest in one block of data.
#include <string.h>

#include "lower/passes.h"

enum { HEADERS_AT = sizeof(uint64_t) }; // after the seed

typedef struct placer {
    wf_lowered *lowered;
    size_t *places; // by variable; 0 until it has one
} placer;

static size_t aligned(size_t bytes) { return (bytes + 15) & ~(size_t)15; }

static wf_shape shape_of(const wf_module *module, const wf_var *var) {
    if (var->storage == WF_STORAGE_PARAM) return module->params[var->index].shape;
    return (wf_shape){.type = var->type, .rank = var->array, .extents = {var->size}};
}

static size_t bytes_of(wf_shape shape) {
    return (size_t)wf_shape_width(&shape) * wf_type_size(shape.type);
}

// Bools are stored as bytes.
static wf_inst *build_read(wf_builder *b, wf_op op, wf_type stored, int index, wf_scalar bits,
                           wf_inst *at) {
    wf_inst *read =
        wf_build(b, op, stored == WF_BOOL ? WF_I32 : wf_type_widened(stored), at ? 1 : 0, &at);
    read->index = index;
    read->bits = bits;
    return stored == WF_BOOL ? wf_build_with(b, WF_OP_NE, read, 0) : read;
}

static wf_inst *build_data(wf_builder *b, wf_type stored, size_t byte, wf_inst *at) {
    return build_read(b, WF_OP_DATA, stored, (int)stored, byte, at ? at : wf_build_int(b, 0));
}

static wf_inst *build_header(wf_builder *b, const wf_var *table, size_t field) {
    return build_data(b, WF_I32,
                      HEADERS_AT + (size_t)table->index * sizeof(wf_table_header) + field, NULL);
}

static wf_inst *place_table(wf_builder *b, const wf_inst *inst) {
    const wf_var *table = inst->var;
    if (inst->op == WF_OP_LENGTH) return build_header(b, table, offsetof(wf_table_header, rows));
    if (inst->op == WF_OP_HAS)
        return wf_build_with(b, WF_OP_NE,
                             build_header(b, table, offsetof(wf_table_header, present)), 0);
    wf_inst *at = build_header(b, table, offsetof(wf_table_header, start));
    if (inst->arg_count) at = wf_build_binary(b, WF_OP_ADD, at, inst->args[0]);
    return build_data(b, b->module->tables[table->index].shape.type, 0, at);
}

static wf_inst *place_input(wf_builder *b, const wf_inst *inst) {
    int index = inst->var->index;
    const wf_input *input = &b->module->inputs[index];
    if (inst->op == WF_OP_HAS)
        return input->optional ? build_read(b, WF_OP_PRESENT, WF_BOOL, index, 0, NULL)
                               : wf_build_const(b, WF_BOOL, true);
    if (!inst->var->array) return build_read(b, WF_OP_COLUMN, input->shape.type, index, 0, NULL);

    wf_inst *first = input->shape.open ? build_read(b, WF_OP_OFFSET, WF_I32, index, 0, NULL)
                                       : wf_build(b, WF_OP_POSITION, WF_I32, 0, NULL);
    if (inst->op == WF_OP_LENGTH)
        return wf_build_binary(b, WF_OP_SUB, build_read(b, WF_OP_OFFSET, WF_I32, index, 1, NULL),
                               first);
    first = wf_build_with(b, WF_OP_MUL, first, (wf_scalar)wf_shape_width(&input->shape));
    return build_read(b, WF_OP_ITEM, input->shape.type, index, 0,
                      wf_build_binary(b, WF_OP_ADD, first, inst->args[0]));
}

static wf_inst *place_datum(placer *p, wf_builder *b, const wf_inst *load) {
    wf_lowered *lowered = p->lowered;
    wf_shape shape = shape_of(b->module, load->var);
    size_t *place = &p->places[load->var->id];
    if (!*place) {
        *place = lowered->data_bytes;
        lowered->data_bytes += aligned(bytes_of(shape));
        WF_PUSH(&b->module->arena, lowered->data, lowered->datum_count,
                ((wf_datum){load->var, *place}));
    }
    return build_data(b, shape.type, *place, load->arg_count ? load->args[0] : NULL);
}

static wf_inst *place(void *context, wf_builder *b, wf_inst *inst) {
    if (inst->op == WF_OP_SEED) return build_data(b, WF_U64, 0, NULL);
    if (!inst->var || inst->var->storage < WF_STORAGE_CONSTANT) return inst;
    if (inst->var->storage == WF_STORAGE_INPUT) return place_input(b, inst);
    if (inst->var->storage == WF_STORAGE_TABLE) return place_table(b, inst);
    return place_datum(context, b, inst);
}

void wf_place_data(wf_lowered *lowered) {
    lowered->data_bytes =
        aligned(HEADERS_AT + (size_t)lowered->module.table_count * sizeof(wf_table_header));
    wf_rewrite(lowered, place,
               &(placer){lowered, WF_NOTES(lowered, size_t, lowered->module.var_count)});
}

static void pad_to(wf_text *out, size_t size) {
    static const char zeros[256];
    while (out->size < size && !out->failed)
        wf_text_append(out, zeros,
                       size - out->size < sizeof zeros ? size - out->size : sizeof zeros);
}

wf_status wf_lowered_pack(const wf_lowered *lowered, const wf_bindings *bindings, wf_text *out,
                          wf_error *err) {
    const wf_module *module = &lowered->module;
    pad_to(out, lowered->data_bytes);
    WF_TRY(wf_text_status(out, err));
    memcpy(out->data, &bindings->seed, sizeof bindings->seed);
    for (int d = 0; d < lowered->datum_count; d++) {
        const wf_var *var = lowered->data[d].var;
        char *to = out->data + lowered->data[d].at;
        wf_shape shape = shape_of(module, var);
        if (var->storage == WF_STORAGE_PARAM) {
            memcpy(to, bindings->params[var->index], bytes_of(shape));
            continue;
        }
        for (int32_t i = 0; i < wf_shape_width(&shape); i++)
            wf_scalar_store(var->type, to, (size_t)i, var->values[i]);
    }
    for (int t = 0; t < module->table_count; t++) {
        const wf_table *table = &bindings->tables[t];
        wf_shape shape = module->tables[t].shape;
        size_t bytes = (size_t)table->rows * bytes_of(shape), size = wf_type_size(shape.type);
        if ((out->size + bytes) / size > INT32_MAX)
            return wf_fail(err, WF_EDATA,
                           "table %s does not fit: together, tables may hold 2^31 values",
                           module->tables[t].name);
        wf_table_header header = {(int32_t)(out->size / size), table->rows, table->present};
        memcpy(out->data + HEADERS_AT + (size_t)t * sizeof header, &header, sizeof header);
        wf_text_append(out, table->values, bytes);
        pad_to(out, aligned(out->size));
        WF_TRY(wf_text_status(out, err));
    }
    return WF_OK;
}
