// expression.c: parses the operators of expressions. Operands are evaluated from left to right.
#include "front/c/parse.h"
#include "front/c/preprocess.h"

static wf_value parse_unary(wf_compiler *, bool addressed);

// Whether "(" type-name ")" is next, and not as the start of a compound literal.
static bool starts_cast(wf_compiler *c) {
    if (!wf_next_is(c, '(') || !wf_starts_type(c, wf_peek(c))) return false;
    const wf_token *open = c->token;
    wf_skip_group(c);
    bool is_literal = wf_next_is(c, '{');
    c->token = open;
    return !is_literal;
}

static const wf_ctype *parse_bracketed_type(wf_compiler *c) {
    wf_expect(c, '(');
    const wf_ctype *type = wf_parse_type_name(c);
    wf_expect(c, ')');
    return type;
}

// Before there was void *, an argument was cast to char *. That serves where there are no bytes to
// see.
static bool means_void(const wf_compiler *c, const wf_token *open, const wf_ctype *type,
                       const wf_ctype *given) {
    bool is_argument =
        (open[-1].kind == ',' || (open[-1].kind == '(' && open[-2].kind == TOKEN_NAME)) &&
        (wf_next_is(c, ',') || wf_next_is(c, ')'));
    return is_argument && wf_same_type(type->base, wf_number_type(WF_I8)) &&
           (given->kind == TYPE_POINTER || given->kind == TYPE_ARRAY) &&
           given->base->kind != TYPE_VOID && !wf_is_plain(wf_innermost(given->base));
}

// cast = "(" type-name ")" unary
static wf_value parse_cast(wf_compiler *c) {
    const wf_token *open = c->token;
    const wf_ctype *type = parse_bracketed_type(c);
    wf_await(c, type);
    wf_value x = parse_unary(c, false);
    c->b.where = open->where;
    switch (type->kind) {
    case TYPE_VOID: return wf_no_value(open);
    case TYPE_NUMBER:
        if (type->enumeration) return (wf_value){type, open, .inst = wf_as_number(c, x, WF_I32)};
        return wf_number_value(
            type->number,
            type->number == WF_BOOL ? wf_as_truth(c, x) : wf_as_number(c, x, type->number), open);
    case TYPE_POINTER:
        return means_void(c, open, type, x.type) ? wf_as_void_pointer(c, x)
                                                 : wf_cast_pointer(c, x, type);
    case TYPE_FUNCTION: return wf_cast_pointer(c, x, type);
    default:
        if (wf_is_complex(type)) return wf_as_complex(c, x, type->number);
        if (type->kind == TYPE_STRUCT && wf_same_type(type, x.type)) return x;
        wf_reject(c, open->where, "nothing can be cast to %s; list its values in braces",
                  wf_describe(c, type));
    }
}

// measured = "(" type-name ")" | unary
wf_value wf_parse_measured(wf_compiler *c, const wf_token *op) {
    wf_value x = {0};
    if (starts_cast(c)) {
        x.type = parse_bracketed_type(c);
    } else {
        const wf_token *first = c->token;
        wf_block unevaluated = {0}, *outer = wf_divert(c, &unevaluated);
        x = parse_unary(c, false);
        wf_divert(c, outer);
        if (x.type->width) wf_reject(c, op->where, "a bit-field has no size in bytes");
        if (wf_is_variable(x.type)) { // C evaluates it, but the array itself need not be there
            c->token = first;
            wf_spend(c, op->where, 256);
            x = parse_unary(c, true);
        }
    }
    wf_require_object(c, x.type, op->where);
    return x;
}

// sizeof = ("sizeof" | "_Alignof") measured
static wf_value parse_sizeof(wf_compiler *c, const wf_token *op) {
    wf_value x = wf_parse_measured(c, op);
    c->b.where = op->where;
    if (op->kind == TOKEN_ALIGNOF)
        return wf_number_value(WF_U64,
                               wf_build_const(&c->b, WF_U64, (wf_scalar)wf_alignment(x.type)), op);
    wf_inst *size = wf_build_const(&c->b, WF_U64, (wf_scalar)wf_fixed_size(x.type));
    for (const wf_ctype *type = x.type; type->kind == TYPE_ARRAY; type = type->base) {
        if (type->length) continue;
        if (!type->extent && !x.vars)
            wf_reject(c, op->where, "%s has no size", wf_describe(c, type));
        wf_require_rectangular(c, type, &x);
        wf_inst *extent = type->extent ? type->extent : wf_extent(c, type, x.vars[0]);
        size = wf_operate(c, WF_OP_MUL, size, wf_cast_number(c, extent, WF_U64));
    }
    return wf_number_value(WF_U64, size, op);
}

// As in `&(a[n])`, whose subscript may be anything.
static bool is_bracketed_operand(wf_compiler *c) {
    if (!wf_next_is(c, '(') || wf_starts_type(c, wf_peek(c))) return false;
    const wf_token *open = c->token;
    wf_skip_group(c);
    wf_spend(c, open->where, (c->token - open) / 16);
    bool is_all = !wf_is_suffix(c->token);
    c->token = open;
    return is_all;
}

// unary = ("+" | "-" | "~" | "!" | "&" | "*" | "++" | "--" | "__real__" | "__imag__") unary
//       | sizeof | cast | postfix
static wf_value parse_prefixed(wf_compiler *c, bool addressed) {
    const wf_token *op = c->token;
    if (starts_cast(c)) return parse_cast(c);
    if (wf_accept(c, TOKEN_SIZEOF) || wf_accept(c, TOKEN_ALIGNOF)) return parse_sizeof(c, op);
    if (addressed && is_bracketed_operand(c)) {
        c->token++;
        wf_value x = parse_unary(c, true);
        wf_expect(c, ')');
        return x;
    }
    if (wf_accept(c, '&')) return wf_address_of(c, parse_unary(c, true));
    if (wf_accept(c, '+') || wf_accept(c, '-') || wf_accept(c, '~') || wf_accept(c, '!'))
        return wf_unary_operator(c, op, parse_unary(c, false));
    if (wf_accept(c, TOKEN_INCREMENT) || wf_accept(c, TOKEN_DECREMENT))
        return wf_increment(c, op, parse_unary(c, false), false);
    if (wf_accept(c, TOKEN_REAL) || wf_accept(c, TOKEN_IMAG))
        return wf_part_of(c, parse_unary(c, false), op->kind == TOKEN_IMAG);
    if (!wf_accept(c, '*')) return wf_parse_postfix(c, addressed);

    wf_value x = wf_read(c, parse_unary(c, false));
    if (x.type->kind == TYPE_FUNCTION) return x;
    if (x.type->kind != TYPE_POINTER)
        wf_reject(c, op->where, "'*' needs a pointer, not %s%s", wf_describe(c, x.type),
                  op[-1].kind == '*' ? "; for a power, write pow(x, y)" : "");
    c->b.where = op->where;
    return wf_subscript(c, x, wf_build_int(&c->b, 0), wf_spelling(c, op + 1, c->token), addressed);
}

static wf_value parse_unary(wf_compiler *c, bool addressed) {
    wf_descend(c, c->token->where);
    wf_value x = parse_prefixed(c, addressed);
    wf_ascend(c);
    return x;
}

// binary = unary (OPERATOR unary)*, grouped by precedence
static wf_value parse_binary(wf_compiler *c, int lowest) {
    wf_value x = parse_unary(c, false);
    while (wf_precedence(c->token->kind) >= lowest) {
        const wf_token *op = c->token++;
        int tighter = wf_precedence(op->kind) + 1;
        wf_descend(c, op->where);
        if (op->kind == TOKEN_AND || op->kind == TOKEN_OR) {
            wf_inst *left = wf_as_truth(c, x);
            wf_block skippable = {0}, *outer = wf_divert(c, &skippable);
            wf_inst *right = wf_as_truth(c, parse_binary(c, tighter));
            wf_divert(c, outer);
            x = wf_logical_operator(c, op, left, &skippable, right);
        } else {
            x = wf_read(c, x);
            x = wf_binary_operator(c, op, op->kind, x, parse_binary(c, tighter));
        }
        wf_ascend(c);
    }
    return x;
}

// conditional = binary ("?" expression ":" conditional)?
wf_value wf_parse_conditional(wf_compiler *c) {
    wf_value x = parse_binary(c, 1);
    const wf_token *op = c->token;
    if (!wf_accept(c, '?')) return x;
    wf_descend(c, op->where);
    wf_inst *condition = wf_as_truth(c, x);
    wf_value sides[2];
    wf_block blocks[2] = {0}, *outer = wf_divert(c, &blocks[0]);
    sides[0] = wf_read(c, wf_parse_expression(c));
    wf_expect(c, ':');
    wf_divert(c, &blocks[1]);
    sides[1] = wf_read(c, wf_parse_conditional(c));
    wf_divert(c, outer);
    wf_ascend(c);
    return wf_choose(c, op, condition, blocks, sides);
}

// The operator inside a compound assignment, or 0.
static int compounded(int kind) {
    static const int operators[TOKEN_KINDS] = {
        [TOKEN_ADD_ASSIGN] = '+',      [TOKEN_SUB_ASSIGN] = '-', [TOKEN_MUL_ASSIGN] = '*',
        [TOKEN_DIV_ASSIGN] = '/',      [TOKEN_REM_ASSIGN] = '%', [TOKEN_AND_ASSIGN] = '&',
        [TOKEN_OR_ASSIGN] = '|',       [TOKEN_XOR_ASSIGN] = '^', [TOKEN_SHL_ASSIGN] = TOKEN_SHL,
        [TOKEN_SHR_ASSIGN] = TOKEN_SHR};
    return operators[kind];
}

// assignment = conditional (("=" | "+=" | ...) assignment)?
wf_value wf_parse_assignment(wf_compiler *c) {
    wf_value target = wf_parse_conditional(c);
    const wf_token *op = c->token;
    if (op->kind != '=' && !compounded(op->kind)) return target;
    c->token++;
    wf_require_writable(c, &target, op);
    wf_descend(c, op->where);
    wf_await(c, target.type);
    wf_value x = wf_parse_assignment(c);
    wf_ascend(c);
    // C makes `x += f()` one step that follows the call, so x is read only now.
    if (op->kind != '=') return wf_update(c, op, compounded(op->kind), target, target, x);
    c->b.where = op->where;
    return wf_write(c, target, x);
}

// expression = assignment ("," assignment)*
wf_value wf_parse_expression(wf_compiler *c) {
    wf_value x = wf_parse_assignment(c);
    while (wf_accept(c, ',')) x = wf_read(c, wf_parse_assignment(c));
    return x;
}

// constant = conditional
int64_t wf_parse_constant_integer(wf_compiler *c, const char *role) {
    wf_block code = {0}, *outer = wf_divert(c, &code);
    wf_inst *x = wf_as_integer(c, wf_parse_conditional(c), role);
    wf_divert(c, outer);
    return (int64_t)wf_compute(c, &code, x);
}
