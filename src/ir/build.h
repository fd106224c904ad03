// build.h: appends instructions to a block. The module's arena must have `on_failure` set.
#ifndef WF_IR_BUILD_H
#define WF_IR_BUILD_H

#include "ir/ir.h"

typedef struct wf_builder {
    wf_module *module;
    wf_block *block;
    wf_location where; // given to each new instruction
} wf_builder;

wf_var *wf_new_var(wf_module *, const char *name, wf_storage, wf_type);
wf_var *wf_copy_var(wf_module *, const wf_var *); // the same but for its id
wf_function *wf_new_function(wf_module *, const char *name);

// Moves one instruction, or all of `from`, to the end of a block.
void wf_block_append(wf_block *, wf_inst *);
void wf_block_splice(wf_block *, wf_block *from);

// A builder like this one for another block, such as the body of an IF.
static inline wf_builder wf_inside(const wf_builder *b, wf_block *block) {
    return (wf_builder){b->module, block, b->where};
}

// Any instruction. The operands are copied, and the caller sets the fields that the op needs.
wf_inst *wf_build(wf_builder *, wf_op, wf_type, int arg_count, wf_inst *const *args);

wf_inst *wf_build_const(wf_builder *, wf_type, wf_scalar bits);
wf_inst *wf_build_int(wf_builder *, int32_t value);
wf_inst *wf_build_double(wf_builder *, double value);

// These find the result's type themselves.
wf_inst *wf_build_unary(wf_builder *, wf_op, wf_inst *x);
wf_inst *wf_build_binary(wf_builder *, wf_op, wf_inst *x, wf_inst *y);
wf_inst *wf_build_ternary(wf_builder *, wf_op, wf_inst *x, wf_inst *y, wf_inst *z);
wf_inst *wf_build_bitcast(wf_builder *, wf_inst *x);
wf_inst *wf_build_convert(wf_builder *, wf_type, wf_inst *x); // x itself if it has that type

// `index` is NULL for a scalar.
wf_inst *wf_build_load(wf_builder *, wf_var *, wf_inst *index);
wf_inst *wf_build_store(wf_builder *, wf_var *, wf_inst *value, wf_inst *index);
wf_inst *wf_build_declare(wf_builder *, wf_var *, wf_inst *size); // `size` is NULL unless it grows
wf_var *wf_build_local(wf_builder *, const char *name, wf_type);  // a new, declared scalar

wf_inst *wf_build_if(wf_builder *, wf_inst *condition);
wf_inst *wf_build_exit(wf_builder *, wf_inst *target);

// `for (int index = 0; index < count; index++)`, around what is built in `body` between the two.
typedef struct wf_index_loop {
    wf_builder body;
    wf_inst *index;
} wf_index_loop;
wf_index_loop wf_begin_loop(wf_builder *, wf_inst *count);
void wf_end_loop(wf_index_loop *);

// x op constant.
static inline wf_inst *wf_build_with(wf_builder *b, wf_op op, wf_inst *x, wf_scalar bits) {
    return wf_build_binary(b, op, x, wf_build_const(b, x->type, bits));
}

static inline wf_inst *wf_build_select(wf_builder *b, wf_inst *condition, wf_inst *x, wf_inst *y) {
    return wf_build_ternary(b, WF_OP_SELECT, condition, x, y);
}

static inline void wf_build_check(wf_builder *b, wf_inst *holds) {
    wf_build(b, WF_OP_CHECK, WF_BOOL, 1, &holds);
}

// Leaves `target` unless the condition holds.
static inline void wf_build_exit_unless(wf_builder *b, wf_inst *condition, wf_inst *target) {
    wf_builder otherwise = wf_inside(b, &wf_build_if(b, condition)->otherwise);
    wf_build_exit(&otherwise, target);
}

#endif
