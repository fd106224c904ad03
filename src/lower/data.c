// data.c: says where read-only values lie: inputs in their columns, the rest in one block of data.
#include "lower/data.h"
#include "lower/passes.h"

typedef struct placer {
    wf_lowered *lowered;
    size_t *places; // by variable; 0 until it has one
} placer;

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

static wf_inst *build_header(wf_builder *b, int table, size_t field) {
    return build_data(b, WF_I32, WF_HEADERS_AT + (size_t)table * sizeof(wf_table_header) + field,
                      NULL);
}

static wf_inst *place_table(wf_builder *b, const wf_inst *inst) {
    int table = inst->var->index;
    if (inst->op == WF_OP_LENGTH) return build_header(b, table, offsetof(wf_table_header, rows));
    if (inst->op == WF_OP_HAS)
        return wf_build_with(b, WF_OP_NE,
                             build_header(b, table, offsetof(wf_table_header, present)), 0);
    wf_inst *at =
        build_header(b, inst->index ? inst->index : table, offsetof(wf_table_header, start));
    if (inst->arg_count) at = wf_build_binary(b, WF_OP_ADD, at, inst->args[0]);
    wf_type type = b->module->tables[table].shape.type;
    return build_read(b, inst->op == WF_OP_TWINS ? WF_OP_TWINS : WF_OP_DATA, type, (int)type,
                      inst->bits * wf_type_size(type), at);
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
    return build_read(b, WF_OP_ITEM, input->shape.type, index, inst->bits,
                      wf_build_binary(b, WF_OP_ADD, first, inst->args[0]));
}

static wf_inst *place_datum(placer *p, wf_builder *b, const wf_inst *load) {
    wf_lowered *lowered = p->lowered;
    wf_shape shape = wf_datum_shape(b->module, load->var);
    size_t *place = &p->places[load->var->id];
    if (!*place) {
        *place = lowered->data_bytes;
        lowered->data_bytes += wf_data_aligned(wf_shape_bytes(shape));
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
    wf_group_neighbours(lowered);
    lowered->data_bytes = wf_data_aligned(
        WF_HEADERS_AT +
        (size_t)(lowered->module.table_count + lowered->copy_count) * sizeof(wf_table_header));
    wf_rewrite(&lowered->module, place,
               &(placer){lowered, WF_NOTES(&lowered->module, size_t, lowered->module.var_count)});
}
