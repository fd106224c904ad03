// operator.c: C's conversions and arithmetic operators.
#include "front/c/indirect.h"

wf_inst *wf_folded(wf_inst *inst) {
    wf_scalar args[3], bits;
    if (!inst->arg_count || !(wf_ops[inst->op].flags & WF_PURE)) return inst;
    for (int i = 0; i < inst->arg_count; i++) {
        if (!wf_is_const(inst->args[i])) return inst;
        args[i] = inst->args[i]->bits;
    }
    if (!wf_evaluate(inst, args, &bits)) return inst; // it faults, if it is ever reached
    inst->op = WF_OP_CONST;
    inst->arg_count = 0;
    inst->bits = bits;
    return inst;
}

wf_inst *wf_operate(wf_compiler *c, wf_op op, wf_inst *x, wf_inst *y) {
    return wf_folded(y ? wf_build_binary(&c->b, op, x, y) : wf_build_unary(&c->b, op, x));
}

wf_inst *wf_select(wf_compiler *c, wf_inst *condition, wf_inst *x, wf_inst *y) {
    if (wf_is_const(condition)) return condition->bits ? x : y;
    if (wf_is_const(x) && wf_is_const(y) && x->bits == y->bits) return x;
    return wf_build_select(&c->b, condition, x, y);
}

void wf_check(wf_compiler *c, wf_inst *holds, wf_fault_kind fault, const char *text,
              wf_inst *quoted) {
    if (wf_is_const(holds) && holds->bits) return;
    wf_inst *check =
        wf_build(&c->b, WF_OP_CHECK, WF_BOOL, quoted ? 2 : 1, (wf_inst *[]){holds, quoted});
    check->fault = fault;
    check->text = text;
}

static wf_inst *convert(wf_compiler *c, wf_inst *x, wf_type to) {
    return x->type == to ? x : wf_folded(wf_build_convert(&c->b, to, x));
}

static wf_inst *narrow(wf_compiler *c, wf_inst *x, wf_type to) {
    int width = 8 * (int)wf_type_size(to);
    int32_t lowest = wf_type_is_signed(to) ? -(1 << (width - 1)) : 0;
    if (x->type == WF_BOOL) return convert(c, x, WF_I32);
    if (wf_type_is_float(x->type)) {
        wf_inst *below = convert(c, wf_build_int(&c->b, lowest - 1), x->type);
        wf_inst *above = convert(c, wf_build_int(&c->b, lowest + (1 << width)), x->type);
        wf_inst *high_enough = wf_operate(c, WF_OP_LT, below, x);
        wf_inst *fits = wf_operate(c, WF_OP_AND, high_enough, wf_operate(c, WF_OP_LT, x, above));
        wf_check(c, fits, WF_FAULT_CONVERSION, wf_type_name(to), x);
        return convert(c, x, WF_I32);
    }
    x = convert(c, x, WF_I32);
    if (!lowest) return wf_operate(c, WF_OP_AND, x, wf_build_int(&c->b, (1 << width) - 1));
    wf_inst *unused = wf_build_int(&c->b, 32 - width);
    return wf_operate(c, WF_OP_SHR, wf_operate(c, WF_OP_SHL, x, unused), unused);
}

wf_inst *wf_cast_number(wf_compiler *c, wf_inst *x, wf_type to) {
    if (x->type == to) return x;
    if (to == WF_BOOL) return wf_operate(c, WF_OP_NE, x, wf_build_const(&c->b, x->type, 0));
    return wf_type_widened(to) == to ? convert(c, x, to) : narrow(c, x, to);
}

static wf_value require_number(wf_compiler *c, wf_value value) {
    const wf_ctype *type = value.type;
    if (type->kind == TYPE_NUMBER) return wf_read(c, value);
    const char *advice = "";
    if (type->kind == TYPE_ARRAY || type->kind == TYPE_POINTER)
        advice = "; pick an element with [i]";
    if (type->kind == TYPE_FUNCTION) advice = "; call it with ()";
    if (type->kind == TYPE_STRUCT)
        advice = "; pick one of its members, or call a function: C has no operators for structs";
    if (wf_is_complex(type)) advice = "; take creal(), cimag() or cabs() of it";
    if (type->kind == TYPE_OUTPUT) advice = "; an output is filled with fill(), and cannot be read";
    wf_reject(c, value.token->where, "expected a %snumber, but this is %s%s",
              wf_is_complex(type) ? "real " : "", wf_describe(c, type), advice);
}

wf_inst *wf_as_number(wf_compiler *c, wf_value value, wf_type to) {
    if (wf_is_complex(value.type) && to == WF_BOOL) return wf_is_nonzero(c, value);
    value = require_number(c, wf_is_complex(value.type) ? wf_part_of(c, value, false) : value);
    if (value.type->number == to && value.inst->type == wf_type_widened(to)) return value.inst;
    return wf_cast_number(c, value.inst, to);
}

static wf_type promoted(wf_type type) { return type < WF_I32 ? WF_I32 : type; }

// wf_type lists the promoted types in the order of C's usual arithmetic conversions.
wf_type wf_common_type(wf_type a, wf_type b) { return promoted(a > b ? a : b); }

wf_inst *wf_as_promoted(wf_compiler *c, wf_value value) {
    value = require_number(c, value);
    return wf_cast_number(c, value.inst, promoted(value.type->number));
}

wf_inst *wf_as_integer(wf_compiler *c, wf_value value, const char *role) {
    wf_inst *x = wf_as_promoted(c, value);
    if (wf_type_is_float(x->type))
        wf_reject(c, value.token->where, "%s must be an integer, not %s; cast it with (int)", role,
                  wf_type_name(x->type));
    return x;
}

wf_inst *wf_as_truth(wf_compiler *c, wf_value value) {
    if (wf_is_address(value.type) || value.type->kind == TYPE_ARRAY)
        return wf_is_not_null(c, value);
    return wf_as_number(c, value, WF_BOOL);
}

wf_value wf_unary_operator(wf_compiler *c, const wf_token *op, wf_value x) {
    c->b.where = op->where;
    if (op->kind == '!')
        return wf_number_value(WF_I32, wf_operate(c, WF_OP_NOT, wf_as_truth(c, x), NULL), op);
    if (wf_is_complex(x.type)) return wf_complex_unary(c, op, x);
    wf_inst *inst =
        op->kind == '~' ? wf_as_integer(c, x, "the operand of '~'") : wf_as_promoted(c, x);
    if (op->kind != '+') inst = wf_operate(c, op->kind == '-' ? WF_OP_NEG : WF_OP_NOT, inst, NULL);
    return wf_number_value(inst->type, inst, op);
}

// clang-format off
static const wf_op operators[TOKEN_KINDS] = {
    ['+'] = WF_OP_ADD, ['-'] = WF_OP_SUB, ['*'] = WF_OP_MUL, ['/'] = WF_OP_DIV, ['%'] = WF_OP_REM,
    ['&'] = WF_OP_AND, ['|'] = WF_OP_OR, ['^'] = WF_OP_XOR,
    [TOKEN_SHL] = WF_OP_SHL, [TOKEN_SHR] = WF_OP_SHR, [TOKEN_EQ] = WF_OP_EQ, [TOKEN_NE] = WF_OP_NE,
    ['<'] = WF_OP_LT, ['>'] = WF_OP_LT, [TOKEN_LE] = WF_OP_LE, [TOKEN_GE] = WF_OP_LE};
// clang-format on

wf_value wf_binary_operator(wf_compiler *c, const wf_token *token, int kind, wf_value x,
                            wf_value y) {
    x = wf_read(c, x);
    y = wf_read(c, y);
    c->b.where = token->where;
    if (wf_is_address(x.type) || wf_is_address(y.type))
        return wf_pointer_operator(c, token, kind, x, y);
    if (wf_is_complex(x.type) || wf_is_complex(y.type))
        return wf_complex_binary(c, token, kind, x, y);
    x = require_number(c, x);
    y = require_number(c, y);
    wf_op op = operators[kind];
    bool bitwise = op == WF_OP_AND || op == WF_OP_OR || op == WF_OP_XOR;
    bool shifts = op == WF_OP_SHL || op == WF_OP_SHR, swapped = kind == '>' || kind == TOKEN_GE;
    wf_type type = wf_common_type(x.type->number, y.type->number);
    if ((bitwise || shifts || op == WF_OP_REM) && wf_type_is_float(type))
        wf_reject(c, token->where, "'%s' takes integers, not %s%s", token->name->text,
                  wf_type_name(type),
                  kind == '%'   ? "; write fmod(x, y)"
                  : kind == '^' ? "; for a power, write pow(x, y)"
                                : "");

    if (bitwise && x.inst->type == WF_BOOL && y.inst->type == WF_BOOL) type = WF_BOOL;
    if (shifts) type = promoted(x.type->number);
    wf_inst *left = wf_cast_number(c, x.inst, type), *right = wf_cast_number(c, y.inst, type);
    wf_inst *inst = swapped ? wf_operate(c, op, right, left) : wf_operate(c, op, left, right);
    return wf_number_value(promoted(inst->type), inst, x.token);
}

wf_value wf_update(wf_compiler *c, const wf_token *op, int kind, wf_value target, wf_value old,
                   wf_value x) {
    x = wf_binary_operator(c, op, kind, old, x);
    if (target.type->kind != TYPE_POINTER || x.type->kind != TYPE_POINTER)
        return wf_write(c, target, x);
    wf_store_place(c, &target, &x);
    return x;
}

wf_value wf_increment(wf_compiler *c, const wf_token *op, wf_value target, bool yields_old) {
    wf_require_writable(c, &target, op);
    wf_value old = wf_read(c, target), one = wf_number_value(WF_I32, wf_build_int(&c->b, 1), op);
    wf_value stored = wf_update(c, op, op->kind == TOKEN_INCREMENT ? '+' : '-', target, old, one);
    return yields_old ? old : stored;
}
