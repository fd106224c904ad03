// pointer_operator.c: adds to pointers, subtracts them and compares them.
#include "front/c/indirect.h"

wf_inst *wf_is_not_null(wf_compiler *c, wf_value pointer) {
    if (wf_is_holder(&pointer))
        return wf_cast_number(c, wf_load_leaf(c, &pointer, 0, NULL), WF_BOOL);
    if (wf_is_aimed(&pointer)) return wf_cast_number(c, pointer.aim.which, WF_BOOL);
    return wf_build_const(&c->b, WF_BOOL, !pointer.null);
}

static wf_inst *share_an_array(wf_compiler *c, wf_value x, wf_value y) {
    // Rows of any width have the tag of their elements.
    if (x.vars) x.type = wf_pointer_to(c, wf_innermost(x.type->base));
    if (y.vars) y.type = wf_pointer_to(c, wf_innermost(y.type->base));
    wf_inst *left = wf_aim_of(c, &x).which;
    return wf_operate(c, WF_OP_EQ, left, wf_aim_of(c, &y).which);
}

static wf_inst *place_of(wf_compiler *c, const wf_value *pointer) {
    wf_window window = wf_window_of(c, pointer);
    return wf_index_of(c, window.origin, NULL, window.position);
}

static wf_inst *are_equal(wf_compiler *c, wf_value x, wf_value y) {
    if (wf_is_null(&x) || wf_is_null(&y))
        return wf_operate(c, WF_OP_NOT, wf_as_truth(c, wf_is_null(&x) ? y : x), NULL);
    wf_inst *same = share_an_array(c, x, y), *left = place_of(c, &x);
    return wf_operate(c, WF_OP_AND, same, wf_operate(c, WF_OP_EQ, left, place_of(c, &y)));
}

// Inputs, tables and constants are the same in every call, so their mistakes are certain.
static bool is_certain(const wf_value *pointer) {
    return pointer->vars && pointer->vars[0]->storage > WF_STORAGE_CONSTANT;
}

static wf_inst *distance(wf_compiler *c, const wf_token *op, wf_value x, wf_value y) {
    wf_inst *same = share_an_array(c, x, y), *left = place_of(c, &x);
    if (wf_is_zero(same) && is_certain(&x) && is_certain(&y))
        wf_reject(c, op->where,
                  "'%s' takes numbers, or pointers into one array; pick an element with [i]",
                  op->name->text);
    wf_check(c, same, WF_FAULT_ASSERT,
             wf_phrase(c, "both sides of '%s' point into one array", op->name->text), NULL);
    return wf_operate(c, WF_OP_SUB, left, place_of(c, &y));
}

wf_value wf_pointer_operator(wf_compiler *c, const wf_token *op, int kind, wf_value x, wf_value y) {
    bool x_points = x.type->kind == TYPE_POINTER, y_points = y.type->kind == TYPE_POINTER;
    if (x_points && wf_is_integer(y.type) && (kind == '+' || kind == '-'))
        return wf_move(c, x, kind == '+' ? WF_OP_ADD : WF_OP_SUB, wf_as_promoted(c, y));
    if (y_points && wf_is_integer(x.type) && kind == '+')
        return wf_move(c, y, WF_OP_ADD, wf_as_promoted(c, x));

    if (x_points && y_points && !x.null && !y.null) {
        x = wf_restore_type(c, x, y.type->base);
        y = wf_restore_type(c, y, x.type->base);
    }
    bool match = wf_compatible(x.type, y.type);
    if ((kind == TOKEN_EQ || kind == TOKEN_NE) && (match || wf_is_null(&x) || wf_is_null(&y))) {
        wf_inst *holds = are_equal(c, x, y);
        if (kind == TOKEN_NE) holds = wf_operate(c, WF_OP_NOT, holds, NULL);
        return wf_number_value(WF_I32, holds, x.token);
    }
    if (!x_points && !y_points)
        wf_as_promoted(c, wf_is_address(x.type) ? x : y); // which rejects it
    if (match && kind == '-')
        return wf_number_value(WF_I64, wf_cast_number(c, distance(c, op, x, y), WF_I64), x.token);
    bool rises = kind == '<' || kind == TOKEN_LE;
    if (match && (rises || kind == '>' || kind == TOKEN_GE)) {
        wf_inst *gap = rises ? distance(c, op, x, y) : distance(c, op, y, x);
        wf_op less = kind == '<' || kind == '>' ? WF_OP_LT : WF_OP_LE;
        return wf_number_value(WF_I32, wf_operate(c, less, gap, wf_build_int(&c->b, 0)), x.token);
    }
    wf_reject(c, op->where, "'%s' cannot take %s and %s; pick an element with [i]", op->name->text,
              wf_describe(c, x.type), wf_describe(c, y.type));
}
