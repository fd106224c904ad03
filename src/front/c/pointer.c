// pointer.c: subscripts and pointers. A pointer is some variables, an index and a length.
#include "front/c/indirect.h"

wf_inst *wf_extent(wf_compiler *c, const wf_ctype *array, wf_var *var) {
    if (array->length) return wf_build_int(&c->b, array->length);
    if (array->extent) return array->extent;
    var = wf_viewed_var(c, var);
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
    pointer.type = wf_new_type(c, (wf_ctype){TYPE_POINTER, .base = array.type->base});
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

wf_value wf_whole(wf_value pointer) {
    if (!pointer.window) return pointer;
    pointer.index = pointer.window->origin;
    pointer.length = pointer.window->extent;
    pointer.window = NULL;
    return pointer;
}

wf_window wf_window_of(wf_compiler *c, const wf_value *pointer) {
    if (pointer->window) return *pointer->window;
    wf_inst *zero = wf_build_int(&c->b, 0);
    return (wf_window){pointer->index ? pointer->index : zero,
                       pointer->length ? pointer->length : zero, zero};
}

wf_value wf_placed(wf_compiler *c, wf_value pointer, wf_window window) {
    pointer.index = wf_index_of(c, window.origin, NULL, window.position);
    pointer.length = window.extent;
    pointer.window = NULL;
    if (wf_is_zero(window.position)) return pointer;
    wf_inst *rest = wf_operate(c, WF_OP_SUB, window.extent, window.position);
    WF_PUSH(&c->arena, c->tails, c->tail_count, rest);
    wf_inst *inside = wf_operate(c, WF_OP_LT, wf_cast_number(c, window.position, WF_U32),
                                 wf_cast_number(c, window.extent, WF_U32));
    pointer.length = wf_select(c, inside, rest, wf_build_int(&c->b, 0));
    pointer.window = wf_arena_copy(&c->arena, &window, sizeof window);
    return pointer;
}

static wf_inst *position_after(wf_compiler *c, const wf_value *pointer, wf_op op, wf_inst *count) {
    wf_inst *step = wf_cast_number(c, count, WF_I32);
    if (count->type != WF_I32)
        wf_check(c,
                 wf_operate(c, WF_OP_EQ, wf_cast_number(c, step, WF_I64),
                            wf_cast_number(c, count, WF_I64)),
                 WF_FAULT_ASSERT, "a pointer moves by fewer than 2^31 elements", NULL);
    if (!pointer->window) return op == WF_OP_ADD ? step : wf_operate(c, WF_OP_NEG, step, NULL);
    return wf_operate(c, op, pointer->window->position, step);
}

wf_value wf_move(wf_compiler *c, wf_value pointer, wf_op op, wf_inst *count) {
    wf_require_object(c, pointer.type->base, pointer.token->where);
    wf_window window = wf_window_of(c, &pointer);
    window.position = position_after(c, &pointer, op, count);
    return wf_placed(c, pointer, window);
}

wf_value wf_subscript(wf_compiler *c, wf_value pointer, wf_inst *subscript, const char *text,
                      bool addressed) {
    if (wf_is_void_pointer(pointer.type))
        wf_reject(c, pointer.token->where, "'%s' is void *; cast it to its real type first", text);
    wf_require_object(c, pointer.type->base, pointer.token->where);
    if (addressed) {
        subscript = position_after(c, &pointer, WF_OP_ADD, subscript);
    } else if (pointer.window) {
        wf_type type = subscript->type == WF_I32 ? WF_I32 : WF_I64;
        subscript = wf_index_of(c, wf_cast_number(c, pointer.window->position, type), NULL,
                                wf_cast_number(c, subscript, type));
        text = wf_phrase(c, "the array of %s", text);
    }
    pointer = wf_whole(pointer);
    if (!addressed) wf_check_index(c, subscript, pointer.length, text);
    wf_inst *position = wf_cast_number(c, subscript, WF_I32);
    wf_value element = wf_element(c, pointer, position);
    element.array = wf_arena_copy(&c->arena, &pointer, sizeof pointer);
    element.position = position;
    return element;
}

// From among rows to among their elements.
static wf_window spread(wf_compiler *c, wf_window rows, wf_inst *width, wf_inst *column) {
    wf_inst *zero = wf_build_int(&c->b, 0);
    return (wf_window){wf_index_of(c, rows.origin, width, zero),
                       wf_operate(c, WF_OP_MUL, rows.extent, width),
                       wf_index_of(c, rows.position, width, column ? column : zero)};
}

// All of an element's array, the other rows included.
static wf_window window_around(wf_compiler *c, const wf_value *element) {
    const wf_value *row = element->array;
    if (row->array) return spread(c, window_around(c, row), row->length, element->position);
    wf_window window = wf_window_of(c, row);
    window.position = element->position;
    return window;
}

wf_value wf_address_of(wf_compiler *c, wf_value object) {
    if (object.type->kind == TYPE_FUNCTION && !object.vars) return object;
    if (!object.vars || object.length)
        wf_reject(c, object.token->where, "'&' needs a variable, an element or a member");
    if (object.type->width)
        wf_reject(c, object.token->where, "a bit-field has no address; copy it to a variable");
    wf_value pointer = {wf_pointer_to(c, object.type),
                        object.token,
                        .vars = object.vars,
                        .index = object.index,
                        .length = wf_build_int(&c->b, 1),
                        .readonly = object.readonly,
                        .stand_in = object.stand_in};
    if (!object.array) return pointer;
    pointer.aim = object.array->aim;
    pointer.null = object.array->null;
    return wf_placed(c, pointer, window_around(c, &object));
}

wf_value wf_flatten(wf_compiler *c, wf_value pointer) {
    wf_require_rectangular(c, pointer.type->base, &pointer);
    wf_inst *width = wf_extent(c, pointer.type->base, pointer.vars[0]);
    pointer.type = wf_new_type(c, (wf_ctype){TYPE_POINTER, .base = pointer.type->base->base});
    pointer.array = NULL;
    return wf_placed(c, pointer, spread(c, wf_window_of(c, &pointer), width, NULL));
}

bool wf_is_null(const wf_value *value) {
    return value->null || (value->inst && wf_is_integer(value->type) && wf_is_zero(value->inst));
}

// A null pointer reaches none of the elements of an array of its own.
wf_value wf_null_pointer(wf_compiler *c, const wf_ctype *type, const wf_token *token) {
    wf_value pointer = {type, token, .null = true};
    if (type->kind != TYPE_POINTER || type->base->kind == TYPE_VOID) return pointer;
    const wf_ctype *element = wf_innermost(type->base);
    if (element->kind == TYPE_STRUCT && !element->record->complete) return pointer;
    const wf_ctype *array = wf_array_of(c, element, 1, NULL, token->where);
    pointer.vars = wf_new_object(c, "null", array).vars;
    // One tag for all, or the calls at the ends of a tree would each ask for a further instance.
    for (int i = 0; i < wf_leaf_count(array); i++) wf_notes_of(c, pointer.vars[i])->tag = INT32_MAX;
    pointer.length = wf_build_int(&c->b, 0);
    return pointer;
}

static bool is_text(const wf_ctype *type) {
    return type->kind == TYPE_POINTER && type->base->kind == TYPE_NUMBER &&
           (type->base->number == WF_I8 || type->base->number == WF_U8);
}

wf_value wf_bind(wf_compiler *c, wf_value value, const wf_ctype *type) {
    const wf_ctype *given = value.type;
    value = wf_read(c, value);
    if (type->kind != TYPE_OUTPUT && wf_is_null(&value))
        return wf_null_pointer(c, type, value.token);
    if (wf_is_void_pointer(type) && value.type->kind == TYPE_POINTER) {
        wf_aim aim = wf_aim_of(c, &value);
        wf_value erased = wf_aimed_pointer(c, type, value.token, aim, wf_window_of(c, &value));
        erased.stand_in = value.stand_in;
        return erased;
    }
    if (wf_is_void_pointer(value.type) && type->kind == TYPE_POINTER)
        return wf_cast_pointer(c, value, type);
    if (is_text(type) && is_text(value.type) && !wf_same_type(type, value.type))
        value = wf_pun(c, value, type);
    if (!wf_compatible(type, value.type)) {
        bool lacks_address = type->kind == TYPE_POINTER && wf_same_type(type->base, given);
        wf_reject(c, value.token->where, "expected %s, but this is %s%s", wf_describe(c, type),
                  wf_describe(c, given), lacks_address ? "; take its address with &" : "");
    }
    if (type->kind == TYPE_POINTER) value.readonly |= type->base->constant;
    value.array = NULL;
    return value;
}
