// build.c: makes instructions, variables and functions.
#include "ir/build.h"

#include "base/bits.h"

wf_var *wf_new_var(wf_module *module, const char *name, wf_storage storage, wf_type type) {
    wf_var *var = WF_NEW(&module->arena, wf_var, 1);
    *var = (wf_var){.name = name, .storage = storage, .type = type, .id = module->var_count++};
    return var;
}

wf_var *wf_copy_var(wf_module *module, const wf_var *var) {
    wf_var *copy = WF_NEW(&module->arena, wf_var, 1);
    *copy = *var;
    copy->id = module->var_count++;
    return copy;
}

wf_function *wf_new_function(wf_module *module, const char *name) {
    wf_function *function = WF_NEW(&module->arena, wf_function, 1);
    *function = (wf_function){.name = name, .id = module->function_count++};
    return function;
}

void wf_block_append(wf_block *block, wf_inst *inst) {
    inst->next = NULL;
    wf_block_splice(block, &(wf_block){inst, inst});
}

void wf_block_splice(wf_block *block, wf_block *from) {
    if (!from->first) return;
    *(block->last ? &block->last->next : &block->first) = from->first;
    block->last = from->last;
    *from = (wf_block){0};
}

wf_inst *wf_build(wf_builder *b, wf_op op, wf_type type, int arg_count, wf_inst *const *args) {
    wf_inst *inst = WF_NEW(&b->module->arena, wf_inst, 1);
    inst->op = op;
    inst->type = type;
    inst->id = b->module->inst_count++;
    inst->where = b->where;
    inst->arg_count = arg_count;
    inst->args = WF_NEW(&b->module->arena, wf_inst *, (size_t)arg_count);
    for (int i = 0; i < arg_count; i++) inst->args[i] = args[i];
    wf_block_append(b->block, inst);
    return inst;
}

wf_inst *wf_build_const(wf_builder *b, wf_type type, wf_scalar bits) {
    wf_inst *inst = wf_build(b, WF_OP_CONST, type, 0, NULL);
    inst->bits = wf_scalar_wrap(type, bits);
    return inst;
}

wf_inst *wf_build_int(wf_builder *b, int32_t value) {
    return wf_build_const(b, WF_I32, (wf_scalar)value);
}

wf_inst *wf_build_double(wf_builder *b, double value) {
    return wf_build_const(b, WF_F64, wf_bits_of_double(value));
}

wf_inst *wf_build_unary(wf_builder *b, wf_op op, wf_inst *x) {
    return wf_build(b, op, x->type, 1, &x);
}

wf_inst *wf_build_binary(wf_builder *b, wf_op op, wf_inst *x, wf_inst *y) {
    bool compares = op >= WF_OP_EQ && op <= WF_OP_LE;
    return wf_build(b, op, compares ? WF_BOOL : x->type, 2, (wf_inst *[]){x, y});
}

wf_inst *wf_build_ternary(wf_builder *b, wf_op op, wf_inst *x, wf_inst *y, wf_inst *z) {
    return wf_build(b, op, z->type, 3, (wf_inst *[]){x, y, z});
}

wf_inst *wf_build_bitcast(wf_builder *b, wf_inst *x) {
    static const wf_type twin[] = {
        [WF_F32] = WF_U32, [WF_U32] = WF_F32, [WF_F64] = WF_U64, [WF_U64] = WF_F64};
    return wf_build(b, WF_OP_BITCAST, twin[x->type], 1, &x);
}

wf_inst *wf_build_convert(wf_builder *b, wf_type type, wf_inst *x) {
    return x->type == type ? x : wf_build(b, WF_OP_CONVERT, type, 1, &x);
}

static wf_inst *about(wf_inst *inst, wf_var *var) {
    inst->var = var;
    return inst;
}

wf_inst *wf_build_load(wf_builder *b, wf_var *var, wf_inst *index) {
    return about(wf_build(b, WF_OP_LOAD, var->type, index ? 1 : 0, &index), var);
}

wf_inst *wf_build_store(wf_builder *b, wf_var *var, wf_inst *value, wf_inst *index) {
    return about(wf_build(b, WF_OP_STORE, var->type, index ? 2 : 1, (wf_inst *[]){value, index}),
                 var);
}

wf_inst *wf_build_declare(wf_builder *b, wf_var *var, wf_inst *size) {
    if (size) b->module->growing_arrays = true;
    return about(wf_build(b, WF_OP_DECLARE, var->type, size ? 1 : 0, &size), var);
}

wf_var *wf_build_local(wf_builder *b, const char *name, wf_type type) {
    return wf_build_declare(b, wf_new_var(b->module, name, WF_STORAGE_LOCAL, type), NULL)->var;
}

wf_inst *wf_build_if(wf_builder *b, wf_inst *condition) {
    return wf_build(b, WF_OP_IF, WF_BOOL, 1, &condition);
}

wf_inst *wf_build_exit(wf_builder *b, wf_inst *target) {
    wf_inst *exit = wf_build(b, WF_OP_EXIT, WF_BOOL, 0, NULL);
    exit->target = target;
    return exit;
}

wf_index_loop wf_begin_loop(wf_builder *b, wf_inst *count) {
    wf_var *counter = wf_build_local(b, "index", WF_I32);
    wf_inst *loop = wf_build(b, WF_OP_LOOP, WF_BOOL, 0, NULL);
    wf_builder body = wf_inside(b, &loop->body);
    wf_inst *index = wf_build_load(&body, counter, NULL);
    wf_build_exit_unless(&body, wf_build_binary(&body, WF_OP_LT, index, count), loop);
    return (wf_index_loop){body, index};
}

void wf_end_loop(wf_index_loop *loop) {
    wf_inst *next = wf_build_with(&loop->body, WF_OP_ADD, loop->index, 1);
    wf_build_store(&loop->body, loop->index->var, next, NULL);
}
