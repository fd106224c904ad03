// condition.c: computes the expression of an #if, in 64-bit integers.
#include "front/c/preprocess.h"

typedef struct integer {
    uint64_t bits;
    bool is_unsigned;
} integer;

int wf_precedence(int kind) {
    static const char levels[TOKEN_KINDS] = {
        [TOKEN_OR] = 1,  [TOKEN_AND] = 2, ['|'] = 3, ['^'] = 4,  ['&'] = 5,      [TOKEN_EQ] = 6,
        [TOKEN_NE] = 6,  ['<'] = 7,       ['>'] = 7, ['+'] = 9,  [TOKEN_LE] = 7, [TOKEN_GE] = 7,
        [TOKEN_SHL] = 8, [TOKEN_SHR] = 8, ['-'] = 9, ['*'] = 10, ['/'] = 10,     ['%'] = 10};
    return levels[kind];
}

static integer truth(bool holds) { return (integer){holds, false}; }

static bool is_less(integer x, integer y) {
    return x.is_unsigned || y.is_unsigned ? x.bits < y.bits : (int64_t)x.bits < (int64_t)y.bits;
}

static uint64_t divide(integer x, integer y, bool remainder) {
    if (!y.bits) return 0;
    if (x.is_unsigned || y.is_unsigned) return remainder ? x.bits % y.bits : x.bits / y.bits;
    int64_t a = (int64_t)x.bits, b = (int64_t)y.bits;
    if (b == -1) return remainder ? 0 : -x.bits;
    return (uint64_t)(remainder ? a % b : a / b);
}

static integer apply(int kind, integer x, integer y) {
    bool is_unsigned = x.is_unsigned || y.is_unsigned;
    unsigned count = y.bits & 63;
    switch (kind) {
    case TOKEN_OR: return truth(x.bits || y.bits);
    case TOKEN_AND: return truth(x.bits && y.bits);
    case TOKEN_EQ: return truth(x.bits == y.bits);
    case TOKEN_NE: return truth(x.bits != y.bits);
    case TOKEN_LE: return truth(!is_less(y, x));
    case TOKEN_GE: return truth(!is_less(x, y));
    case '<': return truth(is_less(x, y));
    case '>': return truth(is_less(y, x));
    case TOKEN_SHL: return (integer){x.bits << count, x.is_unsigned};
    case TOKEN_SHR:
        return (integer){x.is_unsigned ? x.bits >> count : (uint64_t)((int64_t)x.bits >> count),
                         x.is_unsigned};
    case '|': return (integer){x.bits | y.bits, is_unsigned};
    case '^': return (integer){x.bits ^ y.bits, is_unsigned};
    case '&': return (integer){x.bits & y.bits, is_unsigned};
    case '+': return (integer){x.bits + y.bits, is_unsigned};
    case '-': return (integer){x.bits - y.bits, is_unsigned};
    case '*': return (integer){x.bits * y.bits, is_unsigned};
    default: return (integer){divide(x, y, kind == '%'), is_unsigned};
    }
}

// In each of these, `live` is false in an operand that is skipped.
static integer parse_conditional(wf_compiler *c, bool live);

// unary = ("+" | "-" | "~" | "!") unary | "(" conditional ")" | NUMBER | CHARACTER | NAME
static integer parse_unary(wf_compiler *c, bool live) {
    const wf_token *token = c->token;
    integer x;
    wf_descend(c, token->where);
    if (wf_accept(c, '+') || wf_accept(c, '-') || wf_accept(c, '~') || wf_accept(c, '!')) {
        x = parse_unary(c, live);
        if (token->kind == '-') x.bits = -x.bits;
        if (token->kind == '~') x.bits = ~x.bits;
        if (token->kind == '!') x = truth(!x.bits);
    } else if (wf_accept(c, '(')) {
        x = parse_conditional(c, live);
        wf_expect(c, ')');
    } else if (wf_accept(c, TOKEN_NUMBER) || wf_accept(c, TOKEN_CHARACTER)) {
        wf_literal literal = wf_read_literal(c, token);
        if (wf_type_is_float(literal.type)) wf_reject(c, token->where, "#if takes only integers");
        const char *text = token->name->text;
        while (*text && (*text | 32) != 'u') text++;
        x = (integer){literal.bits, token->kind == TOKEN_NUMBER && (*text || literal.bits >> 63)};
    } else if (wf_accept(c, TOKEN_NAME)) {
        x = truth(wf_spells(token, "true"));
    } else {
        wf_reject_next(c, "an expression");
    }
    wf_ascend(c);
    return x;
}

// binary = unary (OPERATOR unary)*
static integer parse_binary(wf_compiler *c, int lowest, bool live) {
    integer x = parse_unary(c, live);
    while (wf_precedence(c->token->kind) >= lowest) {
        const wf_token *op = c->token++;
        bool skipped = (op->kind == TOKEN_OR && x.bits) || (op->kind == TOKEN_AND && !x.bits);
        integer y = parse_binary(c, wf_precedence(op->kind) + 1, live && !skipped);
        if (live && !y.bits && (op->kind == '/' || op->kind == '%'))
            wf_reject(c, op->where, "division by zero in #if");
        x = apply(op->kind, x, y);
    }
    return x;
}

// conditional = binary ("?" conditional ":" conditional)?
static integer parse_conditional(wf_compiler *c, bool live) {
    integer x = parse_binary(c, 1, live);
    if (!wf_accept(c, '?')) return x;
    wf_descend(c, c->token->where);
    integer yes = parse_conditional(c, live && x.bits);
    wf_expect(c, ':');
    integer no = parse_conditional(c, live && !x.bits);
    wf_ascend(c);
    return (integer){x.bits ? yes.bits : no.bits, yes.is_unsigned || no.is_unsigned};
}

bool wf_condition_holds(wf_compiler *c, const wf_token *line) {
    c->token = line;
    integer x = parse_conditional(c, true);
    if (!wf_next_is(c, TOKEN_END)) wf_reject_next(c, "an operator");
    return x.bits != 0;
}
