// pointer.c: subscripts and pointers. A pointer is some variables, an index and a length.
#include "front/c/value.h"

wf_inst *wf_extent(wf_compiler *c, const wf_ctype *array, wf_var *var) {
    if (array->length) return wf_build_int(&c->b, array->length);
    if (array->extent) return array->extent;
    // What is left is a list or a table, or else an array that holds nothing yet.
    if (var->storage != WF_STORAGE_INPUT && var->storage != WF_STORAGE_TABLE)
        return wf_build_int(&c->b, 0);
    if (wf_grid_rank(c, var)) return wf_grid_extent(c, array, var);
    wf_inst *length = wf_build(&c->b, WF_OP_LENGTH, WF_I32, 0, NULL);
    length->var = var;
    return length;
}

// outer * extent + position, where NULL is 0 for the first and the last, and 1 for the extent.
wf_inst *wf_index_of(wf_compiler *c, wf_inst *outer, wf_inst *extent, wf_inst *position) {
    if (wf_is_zero(outer)) return position;
    if (extent) outer = wf_operate(c, WF_OP_MUL, outer, extent);
    return wf_is_zero(position) ? outer : wf_operate(c, WF_OP_ADD, outer, position);
}

wf_value wf_decay(wf_compiler *c, wf_value array) {
    if (wf_is_nested(c, array.type, array.vars[0])) return wf_enter_list(c, array);
    wf_value pointer = array;
    pointer.type = wf_pointer_to(c, array.type->base);
    pointer.length = wf_extent(c, array.type, array.vars[0]);
    pointer.index = wf_index_of(c, array.index, pointer.length, NULL);
    pointer.temporary = false;
    return pointer;
}

void wf_check_index(wf_compiler *c, wf_inst *index, wf_inst *length, const char *text) {
    if (wf_is_const(index) && wf_is_const(length) && index->bits < length->bits) return;
    wf_build(&c->b, WF_OP_CHECK_INDEX, WF_BOOL, 2, (wf_inst *[]){index, length})->text = text;
}

wf_value wf_element(wf_compiler *c, wf_value pointer, wf_inst *position) {
    return (wf_value){
        pointer.type->base,           pointer.token,
        .vars = pointer.vars,         .index = wf_index_of(c, pointer.index, NULL, position),
        .readonly = pointer.readonly, .stand_in = pointer.stand_in};
}

wf_value wf_subscript(wf_compiler *c, wf_value pointer, wf_inst *subscript, const char *text,
                      bool addressed) {
    wf_require_object(c, pointer.type->base, pointer.token->where);
    if (!addressed) {
        wf_check_index(c, subscript, pointer.length, text);
    } else if (!wf_is_zero(subscript)) {
        wf_inst *end = wf_cast_number(c, pointer.length, subscript->type);
        wf_inst *inside = wf_operate(c, WF_OP_NE, subscript, end);
        wf_block *outer = c->b.block;
        if (!wf_is_const(inside)) wf_divert(c, &wf_build_if(&c->b, inside)->body);
        if (!wf_is_zero(inside)) wf_check_index(c, subscript, pointer.length, text);
        wf_divert(c, outer);
    }
    wf_inst *position = wf_cast_number(c, subscript, WF_I32);
    wf_value element = wf_element(c, pointer, position);
    element.array = wf_arena_copy(&c->arena, &pointer, sizeof pointer);
    element.position = position;
    return element;
}

// How many objects lie from an element to the end of its array, the later rows included.
static wf_inst *remaining(wf_compiler *c, const wf_value *element) {
    const wf_value *row = element->array;
    wf_inst *count = row->length;
    if (row->array) count = wf_operate(c, WF_OP_MUL, remaining(c, row), count);
    if (wf_is_zero(element->position)) return count;
    count = wf_operate(c, WF_OP_SUB, count, element->position);
    WF_PUSH(&c->arena, c->tails, c->tail_count, count);
    return count;
}

wf_value wf_address_of(wf_compiler *c, wf_value object) {
    if (object.type->kind == TYPE_FUNCTION) return object;
    if (object.type->kind == TYPE_POINTER)
        wf_reject(c, object.token->where,
                  "there are no pointers to pointers; pass an index instead");
    if (!object.vars)
        wf_reject(c, object.token->where, "'&' needs a variable, an element or a member");
    return (wf_value){wf_pointer_to(c, object.type),
                      object.token,
                      .vars = object.vars,
                      .index = object.index,
                      .length = object.array ? remaining(c, &object) : wf_build_int(&c->b, 1),
                      .readonly = object.readonly,
                      .tail = object.array != NULL,
                      .stand_in = object.stand_in};
}

wf_value wf_flatten(wf_compiler *c, wf_value pointer) {
    wf_require_rectangular(c, pointer.type->base, &pointer);
    wf_inst *extent = wf_extent(c, pointer.type->base, pointer.vars[0]);
    pointer.type = wf_pointer_to(c, pointer.type->base->base);
    pointer.index = wf_index_of(c, pointer.index, extent, NULL);
    pointer.length = wf_operate(c, WF_OP_MUL, pointer.length, extent);
    pointer.array = NULL;
    return pointer;
}

bool wf_is_null(const wf_value *value) {
    return value->null || (value->inst && wf_is_integer(value->type) && wf_is_zero(value->inst));
}

// A null pointer reaches none of the elements of an array of its own.
wf_value wf_null_pointer(wf_compiler *c, const wf_ctype *type, const wf_token *token) {
    wf_value pointer = {type, token, .null = true};
    if (type->kind != TYPE_POINTER || type->base->kind == TYPE_VOID) return pointer;
    const wf_ctype *array = wf_array_of(c, wf_innermost(type->base), 1, NULL, token->where);
    pointer.vars = wf_new_object(c, "null", array).vars;
    pointer.length = wf_build_int(&c->b, 0);
    return pointer;
}

wf_value wf_bind(wf_compiler *c, wf_value value, const wf_ctype *type) {
    const wf_ctype *given = value.type;
    if (type->kind == TYPE_POINTER) wf_require_object(c, type->base, value.token->where);
    value = wf_read(c, value);
    if (type->kind != TYPE_OUTPUT && wf_is_null(&value))
        return wf_null_pointer(c, type, value.token);
    if (!wf_compatible(type, value.type)) {
        bool lacks_address = type->kind == TYPE_POINTER && wf_same_type(type->base, given);
        wf_reject(c, value.token->where, "expected %s, but this is %s%s", wf_describe(c, type),
                  wf_describe(c, given), lacks_address ? "; take its address with &" : "");
    }
    if (type->kind == TYPE_POINTER) value.readonly |= type->base->constant;
    value.array = NULL;
    return value;
}
