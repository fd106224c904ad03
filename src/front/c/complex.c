// complex.c: the complex types, and their conversions and operators.
//
// An object is a struct of two numbers. A value has them in `inst` and `imag`, and lacks the first
// if it is imaginary, as `2 * I` is. A part that an operand lacks takes no part in the arithmetic,
// as in C's Annex G: so it costs nothing, and cannot turn an infinity into a NaN.
#include "base/bits.h"
#include "front/c/indirect.h"

const wf_ctype *wf_complex_type(wf_compiler *c, wf_type part) {
    const wf_ctype **type = &c->complex_types[part == WF_F64];
    if (*type) return *type;
    wf_struct_type *record = WF_NEW(&c->arena, wf_struct_type, 1);
    for (int i = 0; i < 2; i++) {
        wf_token *name = WF_NEW(&c->arena, wf_token, 1);
        *name = (wf_token){TOKEN_NAME, .name = wf_name_of(c, i ? "im" : "re"), .where = c->b.where};
        wf_add_member(c, record, (wf_declared){name, wf_number_type(part)}, name->where);
    }
    record->name = part == WF_F64 ? "double complex" : "float complex";
    record->complete = record->is_complex = true;
    return *type = wf_new_type(c, (wf_ctype){TYPE_STRUCT, .number = part, .record = record});
}

// NULL stands for a part that is not there.
typedef struct parts {
    wf_inst *re, *im;
} parts;

wf_value wf_complex_value(wf_compiler *c, wf_inst *re, wf_inst *im, const wf_token *token) {
    return (wf_value){wf_complex_type(c, im->type), token, .inst = re, .imag = im};
}

static wf_value value_of(wf_compiler *c, parts z, wf_type type, const wf_token *token) {
    return wf_complex_value(c, z.re, z.im ? z.im : wf_build_const(&c->b, type, 0), token);
}

static parts parts_of(wf_compiler *c, wf_value z, wf_type type) {
    if (!wf_is_complex(z.type)) return (parts){wf_as_number(c, z, type), NULL};
    z = wf_read(c, z);
    wf_inst *re = z.inst ? wf_cast_number(c, z.inst, type) : NULL;
    return (parts){re, wf_cast_number(c, z.imag, type)};
}

static parts completed(wf_compiler *c, parts z, wf_type type) {
    if (!z.re) z.re = wf_build_const(&c->b, type, 0);
    if (!z.im) z.im = wf_build_const(&c->b, type, 0);
    return z;
}

wf_value wf_as_complex(wf_compiler *c, wf_value value, wf_type part) {
    return value_of(c, completed(c, parts_of(c, value, part), part), part, value.token);
}

wf_value wf_part_of(wf_compiler *c, wf_value z, bool imaginary) {
    if (wf_is_complex(z.type) && z.vars)
        return wf_member_of(c, z, &z.type->record->members[imaginary]);
    if (!wf_is_complex(z.type)) wf_as_promoted(c, z); // which rejects all but a number
    wf_type type = z.type->number;
    parts both = completed(c, parts_of(c, z, type), type);
    return wf_number_value(type, imaginary ? both.im : both.re, z.token);
}

static wf_inst *negated(wf_compiler *c, wf_inst *x) {
    return x ? wf_operate(c, WF_OP_NEG, x, NULL) : NULL;
}

static wf_inst *sum(wf_compiler *c, wf_inst *x, wf_inst *y) {
    return x && y ? wf_operate(c, WF_OP_ADD, x, y) : x ? x : y;
}

static wf_inst *difference(wf_compiler *c, wf_inst *x, wf_inst *y) {
    return x && y ? wf_operate(c, WF_OP_SUB, x, y) : x ? x : negated(c, y);
}

static bool is_one(const wf_inst *x) {
    return wf_is_const(x) &&
           x->bits == (x->type == WF_F64 ? wf_bits_of_double(1) : wf_bits_of_float(1));
}

static wf_inst *product(wf_compiler *c, wf_inst *x, wf_inst *y) {
    if (!x || !y) return NULL;
    return is_one(x) ? y : is_one(y) ? x : wf_operate(c, WF_OP_MUL, x, y);
}

static wf_inst *quotient(wf_compiler *c, wf_inst *x, wf_inst *y) {
    return x ? wf_operate(c, WF_OP_DIV, x, y) : NULL;
}

static parts multiply(wf_compiler *c, parts x, parts y) {
    wf_inst *rr = product(c, x.re, y.re), *ii = product(c, x.im, y.im);
    wf_inst *ri = product(c, x.re, y.im), *ir = product(c, x.im, y.re);
    wf_inst *re = difference(c, rr, ii);
    return (parts){re, sum(c, ri, ir)};
}

// Smith's method, which squares nothing, and so overflows only near the end of the range.
static parts divide(wf_compiler *c, parts x, parts y) {
    if (!y.re) {
        x = (parts){x.im, negated(c, x.re)};
        y = (parts){y.im, NULL};
    }
    if (!y.im) {
        wf_inst *re = quotient(c, x.re, y.re);
        return (parts){re, quotient(c, x.im, y.re)};
    }
    x = completed(c, x, y.im->type);
    wf_inst *width = wf_operate(c, WF_OP_ABS, y.re, NULL);
    wf_inst *steep = wf_operate(c, WF_OP_LT, width, wf_operate(c, WF_OP_ABS, y.im, NULL));
    wf_inst *small = wf_select(c, steep, y.re, y.im), *large = wf_select(c, steep, y.im, y.re);
    wf_inst *ratio = quotient(c, small, large), *scale = sum(c, product(c, small, ratio), large);
    wf_inst *a = product(c, x.re, ratio), *b = product(c, x.im, ratio);
    wf_inst *re = wf_select(c, steep, a, b);
    re = quotient(c, sum(c, re, wf_select(c, steep, x.im, x.re)), scale);
    wf_inst *im = wf_select(c, steep, b, x.im);
    return (parts){re, quotient(c, difference(c, im, wf_select(c, steep, x.re, a)), scale)};
}

static wf_inst *differ(wf_compiler *c, parts x, parts y, wf_type type) {
    x = completed(c, x, type);
    y = completed(c, y, type);
    wf_inst *re = wf_operate(c, WF_OP_NE, x.re, y.re);
    return wf_operate(c, WF_OP_OR, re, wf_operate(c, WF_OP_NE, x.im, y.im));
}

wf_inst *wf_is_nonzero(wf_compiler *c, wf_value z) {
    parts zero = {wf_build_const(&c->b, z.type->number, 0), NULL};
    return differ(c, parts_of(c, z, z.type->number), zero, z.type->number);
}

wf_value wf_complex_unary(wf_compiler *c, const wf_token *op, wf_value x) {
    parts z = parts_of(c, x, x.type->number);
    if (op->kind == '-') z.re = negated(c, z.re);
    if (op->kind != '+') z.im = negated(c, z.im);
    return value_of(c, z, x.type->number, op);
}

wf_value wf_complex_binary(wf_compiler *c, const wf_token *op, int kind, wf_value left,
                           wf_value right) {
    wf_type type = wf_common_type(left.type->number, right.type->number);
    parts x = parts_of(c, left, type), y = parts_of(c, right, type), z;
    switch (kind) {
    case '+':
    case '-':
        z.re = (kind == '+' ? sum : difference)(c, x.re, y.re);
        z.im = (kind == '+' ? sum : difference)(c, x.im, y.im);
        return value_of(c, z, type, left.token);
    case '*': return value_of(c, multiply(c, x, y), type, left.token);
    case '/': return value_of(c, divide(c, x, y), type, left.token);
    case TOKEN_NE: return wf_number_value(WF_I32, differ(c, x, y, type), left.token);
    case TOKEN_EQ:
        return wf_number_value(WF_I32, wf_operate(c, WF_OP_NOT, differ(c, x, y, type), NULL),
                               left.token);
    default:
        wf_reject(c, op->where, "'%s' takes no complex number; write %s", op->name->text,
                  kind == '^' ? "cpow(z, w) for a power" : "cabs(), creal() or cimag()");
    }
}
