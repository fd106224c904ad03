// tformula.c: ROOT's formulas, as correctionlib reads them: from text to postfix code, and to IR.
#include <string.h>

#include "base/small.h"
#include "front/import/code.h"
#include "front/import/correction.h"

// The code has a byte for each number and operation, and two for an input.
enum { NUMBER = 'n', INPUT = 'v', FIRST_OPERATION = 128, DEEPEST = 200 };

typedef struct operation {
    const char *spelling;
    int operands;
    int precedence; // 0 for a function
    wf_op op;       // WF_OP_CONST to call the library's function of this name
    bool swaps;
} operation;

#define CALLED(name, count) \
    { name, count, 0, WF_OP_CONST, false }

// A spelling comes before any that starts it. The two selections take the second if it is the less.
static const operation operations[] = {{"-", 1, 0, WF_OP_NEG, false},
                                       {"||", 2, 1, WF_OP_OR, false},
                                       {"&&", 2, 2, WF_OP_AND, false},
                                       {"==", 2, 3, WF_OP_EQ, false},
                                       {"!=", 2, 3, WF_OP_NE, false},
                                       {"<=", 2, 4, WF_OP_LE, false},
                                       {">=", 2, 4, WF_OP_LE, true},
                                       {"<", 2, 4, WF_OP_LT, false},
                                       {">", 2, 4, WF_OP_LT, true},
                                       {"+", 2, 5, WF_OP_ADD, false},
                                       {"-", 2, 5, WF_OP_SUB, false},
                                       {"*", 2, 6, WF_OP_MUL, false},
                                       {"/", 2, 6, WF_OP_DIV, false},
                                       {"^", 2, 7, WF_OP_CONST, false},
                                       {"sqrt", 1, 0, WF_OP_SQRT, false},
                                       {"abs", 1, 0, WF_OP_ABS, false},
                                       {"min", 2, 0, WF_OP_SELECT, true},
                                       {"max", 2, 0, WF_OP_SELECT, false},
                                       CALLED("pow", 2),
                                       CALLED("atan2", 2),
                                       CALLED("log", 1),
                                       CALLED("log10", 1),
                                       CALLED("exp", 1),
                                       CALLED("erf", 1),
                                       CALLED("cos", 1),
                                       CALLED("sin", 1),
                                       CALLED("tan", 1),
                                       CALLED("acos", 1),
                                       CALLED("asin", 1),
                                       CALLED("atan", 1),
                                       CALLED("cosh", 1),
                                       CALLED("sinh", 1),
                                       CALLED("tanh", 1),
                                       CALLED("acosh", 1),
                                       CALLED("asinh", 1),
                                       CALLED("atanh", 1)};
static const operation *const operations_end = operations + WF_COUNT_OF(operations);

typedef struct parser {
    const wf_import_file *file;
    wf_tformula *formula;
    wf_correction *out;
    const char *at;
    int depth;
} parser;

static _Noreturn void refuse(const parser *p, const char *fault) {
    wf_refuse(p->file, "%s, at \"%.24s\" in the formula %.300s", fault, p->at,
              p->formula->expression);
}

static void put(const parser *p, long byte) {
    WF_PUSH(p->file->arena, p->out->text, p->out->text_size, (char)byte);
}

static void put_number(const parser *p, double value, int parameter) {
    put(p, NUMBER);
    WF_PUSH(p->file->arena, p->formula->numbers, p->formula->number_count,
            ((wf_tformula_number){value, parameter}));
}

static char peek(parser *p) {
    while (*p->at == ' ' || *p->at == '\t') p->at++;
    return *p->at;
}

static void expect(parser *p, char wanted) {
    if (peek(p) != wanted) refuse(p, wanted == ',' ? "a comma is missing" : "a bracket is missing");
    p->at++;
}

// index = "[" DIGIT+ "]"
static int parse_index(parser *p) {
    int index = 0;
    expect(p, '[');
    if (!wf_is_digit(peek(p))) refuse(p, "an index is missing");
    for (; wf_is_digit(*p->at) && index < 1 << 24; p->at++) index = 10 * index + *p->at - '0';
    expect(p, ']');
    return index;
}

static void parse_expression(parser *, int least_precedence);

// name = "x" index | "x" | "y" | "z" | "t" | FUNCTION "(" expression ("," expression)? ")"
static void parse_name(parser *p) {
    static const char variables[] = "xyzt";
    size_t size = strspn(p->at, "abcdefghijklmnopqrstuvwxyz0123456789");
    if (size == 1 && strchr(variables, *p->at)) {
        int index = (int)(strchr(variables, *p->at++) - variables);
        if (!index && *p->at == '[') index = parse_index(p);
        if (index >= p->formula->variable_count) refuse(p, "there are too few variables");
        put(p, INPUT);
        put(p, 1 + p->formula->variables[index]);
        return;
    }
    const operation *f = operations;
    while (f < operations_end &&
           (strlen(f->spelling) != size || strncmp(f->spelling, p->at, size) != 0))
        f++;
    if (f == operations_end) refuse(p, "this is no number, variable or supported function");
    p->at += size;
    for (int i = 0; i < f->operands; i++) {
        expect(p, i ? ',' : '(');
        parse_expression(p, 1);
    }
    expect(p, ')');
    put(p, FIRST_OPERATION + (f - operations));
}

// atom = NUMBER | index | name | "-" atom | "(" expression ")"
//
// So a sign binds more tightly than a power does.
static void parse_atom(parser *p) {
    if (p->depth++ == DEEPEST) refuse(p, "it is nested too deeply");
    char first = peek(p), *end;
    const char *digits = p->at + (first == '-');
    if (wf_is_digit(digits[*digits == '.'])) {
        put_number(p, wf_parse_double(p->at, &end), -1);
        p->at = end;
    } else if (first == '[') {
        put_number(p, 0, parse_index(p));
    } else if (first == '-') {
        p->at++;
        parse_atom(p);
        put(p, FIRST_OPERATION);
    } else if (first == '(') {
        p->at++;
        parse_expression(p, 1);
        expect(p, ')');
    } else {
        parse_name(p);
    }
    p->depth--;
}

static const operation *peek_operator(parser *p) {
    char first = peek(p);
    for (const operation *o = operations + 1; o->precedence; o++)
        if (o->spelling[0] == first && (!o->spelling[1] || o->spelling[1] == p->at[1])) return o;
    return NULL;
}

// expression = atom (OPERATOR atom)*, where only a power binds to the right
static void parse_expression(parser *p, int least_precedence) {
    parse_atom(p);
    for (const operation *o; (o = peek_operator(p)) && o->precedence >= least_precedence;) {
        p->at += strlen(o->spelling);
        p->depth++;
        parse_expression(p, o->precedence + (*o->spelling != '^'));
        p->depth--;
        put(p, FIRST_OPERATION + (o - operations));
    }
}

void wf_tformula_read(const wf_import_file *file, wf_tformula *formula, wf_correction *out) {
    parser p = {file, formula, out, formula->expression, 0};
    if (strlen(p.at) > WF_MAX_FORMULA_BYTES)
        wf_refuse(file, "a formula has more than %d characters", WF_MAX_FORMULA_BYTES);
    formula->code = out->text_size;
    parse_expression(&p, 1);
    if (peek(&p)) refuse(&p, "an operator is missing");
    put(&p, 0);
}

static wf_inst *is_true(wf_compiler *c, wf_inst *x) {
    return wf_operate(c, WF_OP_NE, x, wf_double(c, 0));
}

static wf_inst *build_call(wf_compiler *c, const char *name, wf_inst *x, wf_inst *y) {
    bool is_square = y && !strcmp(name, "pow") && wf_is_const(y) && y->bits == wf_bits_of_double(2);
    return is_square ? wf_operate(c, WF_OP_MUL, x, x) : wf_call_builtin(c, name, x, y);
}

static wf_inst *build_operation(wf_compiler *c, const operation *o, wf_inst *x, wf_inst *y) {
    wf_inst *first = o->swaps ? y : x, *second = o->swaps ? x : y;
    if (o->op == WF_OP_CONST) return build_call(c, o->precedence ? "pow" : o->spelling, x, y);
    if (o->op == WF_OP_SELECT) return wf_select(c, wf_operate(c, WF_OP_LT, first, second), y, x);
    wf_inst *value = o->op == WF_OP_OR || o->op == WF_OP_AND
                         ? wf_operate(c, o->op, is_true(c, x), is_true(c, y))
                         : wf_operate(c, o->op, first, second);
    return wf_cast_number(c, value, WF_F64);
}

// A formula cannot name a part of itself, so published ones repeat their logarithms many times.
wf_inst *wf_tformula_build(wf_compiler *c, const char *code, wf_inst *const *inputs,
                           wf_inst *const *numbers) {
    struct built {
        const operation *operation;
        wf_inst *x, *y, *value;
    } *built = WF_NEW(&c->arena, struct built, strlen(code)), *end = built;
    wf_inst **top = WF_NEW(&c->arena, wf_inst *, strlen(code));
    for (const uint8_t *at = (const uint8_t *)code; *at; at++) {
        if (*at < FIRST_OPERATION) {
            *top++ = *at == NUMBER ? *numbers++ : inputs[*++at - 1];
            continue;
        }
        const operation *o = &operations[*at - FIRST_OPERATION];
        top -= o->operands;
        wf_inst *x = top[0], *y = o->operands == 2 ? top[1] : NULL;
        const struct built *same = built;
        while (same < end && (same->operation != o || same->x != x || same->y != y)) same++;
        if (same == end) *end++ = (struct built){o, x, y, build_operation(c, o, x, y)};
        wf_spend(c, c->b.where, 1 + (same - built) / 16);
        *top++ = same->value;
    }
    return top[-1];
}
