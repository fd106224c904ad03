// nested.c: nested inputs, which end here: each becomes the flat lists that wf_input describes.
#include "front/c/indirect.h"
#include "front/c/parse.h"

void wf_add_levels(wf_compiler *c, const wf_token *name, const wf_input *values) {
    wf_module *module = c->module;
    for (int level = 1; level <= values->shape.nested; level++) {
        wf_input ends = *values;
        ends.name = wf_phrase(c, "%s.%d", values->name, level);
        ends.shape = (wf_shape){WF_I32, .open = true};
        ends.level = level;
        wf_var *var = wf_new_var(module, ends.name, WF_STORAGE_INPUT, WF_I32);
        var->array = true;
        wf_number_declaration(c, name, var, module->input_count);
        WF_PUSH(&module->arena, module->inputs, module->input_count, ends);
        WF_PUSH(&c->arena, c->levels, c->level_count, var);
    }
}

bool wf_is_nested(const wf_compiler *c, const wf_ctype *type, const wf_var *var) {
    var = wf_viewed_var(c, var);
    return type->kind == TYPE_ARRAY && !type->length && var->storage == WF_STORAGE_INPUT &&
           c->module->inputs[var->index].shape.nested;
}

void wf_require_rectangular(wf_compiler *c, const wf_ctype *type, const wf_value *value) {
    if (value->vars && wf_is_nested(c, type, value->vars[0]))
        wf_reject(c, value->token->where,
                  "the lists in '%s' differ in length; take them one at a time, with len()",
                  value->vars[0]->name);
}

// The flat list that has an item for each item of a list at this depth.
static wf_var *items_at(const wf_compiler *c, wf_var *values, int depth) {
    for (int i = 0; i < c->level_count; i++)
        if (c->levels[i]->index == values->index + depth + 1 &&
            c->module->inputs[c->levels[i]->index].level == depth + 1)
            return c->levels[i];
    return values;
}

wf_value wf_enter_list(wf_compiler *c, wf_value list) {
    wf_var *values = wf_viewed_var(c, list.vars[0]);
    int depth = c->module->inputs[values->index].shape.nested + 1 - wf_open_dimensions(list.type);
    wf_value pointer = list;
    pointer.type = wf_pointer_to(c, list.type->base);
    pointer.array = NULL;
    pointer.length = wf_extent(c, &(wf_ctype){.kind = TYPE_ARRAY}, items_at(c, values, depth));
    if (!depth) return pointer;

    wf_var *ends = items_at(c, values, depth - 1);
    wf_inst *zero = wf_build_int(&c->b, 0), *index = list.index ? list.index : zero;
    wf_inst *length = wf_build_load(&c->b, ends, index);
    if (!wf_is_zero(index)) {
        wf_inst *is_first = wf_operate(c, WF_OP_EQ, index, zero);
        wf_inst *before = wf_operate(c, WF_OP_SUB, index, wf_build_int(&c->b, 1));
        wf_inst *end = wf_build_load(&c->b, ends, wf_build_select(&c->b, is_first, zero, before));
        pointer.index = wf_build_select(&c->b, is_first, zero, end);
        length = wf_operate(c, WF_OP_SUB, length, pointer.index);
    }
    // As the flat list's length less a part of it, this one can size a local array.
    wf_inst *others = wf_operate(c, WF_OP_SUB, pointer.length, length);
    pointer.length = wf_operate(c, WF_OP_SUB, pointer.length, others);
    WF_PUSH(&c->arena, c->tails, c->tail_count, pointer.length);
    return pointer;
}
