// memory.c: parses the uses of memset() and memcpy() that make sense for whole elements.
#include "base/bits.h"
#include "front/c/parse.h"

static wf_value parse_elements(wf_compiler *c, const wf_token *name, int index) {
    wf_value x = wf_read(c, wf_parse_argument(c, name, index, 3));
    if (!x.length)
        wf_reject(c, x.token->where, "%s() takes an array or an address, not %s", name->name->text,
                  wf_describe(c, x.type));
    while (x.type->base->kind == TYPE_ARRAY) x = wf_flatten(c, x);
    if (index) return x;
    wf_value first = wf_element(c, x, NULL);
    wf_require_writable(c, &first, name);
    return x;
}

// Parses the count of bytes, and returns it as a count of elements that all the pointers reach.
static wf_inst *parse_count(wf_compiler *c, const wf_token *name, const wf_value *pointers,
                            int pointer_count) {
    wf_inst *bytes =
        wf_cast_number(c, wf_as_integer(c, wf_parse_argument(c, name, 2, 3), "a size"), WF_U64);
    wf_end_arguments(c, name, 3);
    wf_inst *size = wf_build_const(&c->b, WF_U64, (wf_scalar)wf_fixed_size(pointers->type->base));
    wf_inst *count = wf_operate(c, WF_OP_DIV, bytes, size);
    wf_inst *fits = wf_operate(c, WF_OP_EQ, wf_operate(c, WF_OP_MUL, count, size), bytes);
    for (int i = 0; i < pointer_count; i++) {
        wf_inst *length = wf_cast_number(c, pointers[i].length, WF_U64);
        fits = wf_operate(c, WF_OP_AND, fits, wf_operate(c, WF_OP_LE, count, length));
    }
    wf_check(c, fits, WF_FAULT_ASSERT,
             wf_phrase(c, "%s covers whole elements, inside the array", name->name->text), NULL);
    return wf_cast_number(c, count, WF_I32);
}

// memset = "memset" "(" assignment "," "0" "," assignment ")"
wf_value wf_parse_memset(wf_compiler *c, const wf_token *name) {
    wf_value to = parse_elements(c, name, 0), byte = wf_parse_argument(c, name, 1, 3);
    if (!wf_is_zero(wf_as_number(c, byte, WF_I32)))
        wf_reject(c, byte.token->where, "memset() can only set 0; write a loop over the elements");
    wf_counted_loop loop = wf_open_count(c, parse_count(c, name, &to, 1));
    wf_value element = wf_element(c, to, loop.position);
    wf_clear(c, &element);
    wf_close_count(c, loop);
    return wf_no_value(name);
}

// A number's bits as another type of its size. Every NaN has the same ones.
static wf_value reinterpret(wf_compiler *c, wf_value value, wf_type to) {
    wf_inst *x = wf_read(c, value).inst;
    bool is_wide = wf_type_size(to) == 8;
    wf_type bits = is_wide ? WF_U64 : WF_U32;
    if (wf_type_is_float(x->type)) {
        wf_inst *is_number = wf_operate(c, WF_OP_EQ, x, x), *raw = wf_build_bitcast(&c->b, x);
        wf_inst *nan = wf_build_const(&c->b, bits, is_wide ? WF_NAN_F64 : WF_NAN_F32);
        x = wf_build_ternary(&c->b, WF_OP_SELECT, is_number, raw, nan);
    } else if (wf_type_is_float(to)) {
        x = wf_build_bitcast(&c->b, wf_cast_number(c, x, bits));
    }
    return wf_number_value(x->type, x, value.token);
}

static void copy_element(wf_compiler *c, const wf_value pointers[2], wf_inst *position) {
    wf_value to = wf_element(c, pointers[0], position), from = wf_element(c, pointers[1], position);
    wf_write(c, to,
             wf_same_type(to.type, from.type) ? from : reinterpret(c, from, to.type->number));
}

// memcpy = "memcpy" "(" assignment "," assignment "," assignment ")"
wf_value wf_parse_memcpy(wf_compiler *c, const wf_token *name) {
    wf_value pointers[2];
    for (int i = 0; i < 2; i++) pointers[i] = parse_elements(c, name, i);
    const wf_ctype *to = pointers[0].type->base, *from = pointers[1].type->base;
    bool are_twins = to->kind == TYPE_NUMBER && from->kind == TYPE_NUMBER &&
                     wf_fixed_size(to) == wf_fixed_size(from);
    if (!are_twins && !wf_same_type(to, from))
        wf_reject(c, name->where, "memcpy() cannot copy %s to %s; assign the elements in a loop",
                  wf_describe(c, from), wf_describe(c, to));
    wf_inst *count = parse_count(c, name, pointers, 2);
    if (wf_is_const(count) && count->bits == 1) {
        copy_element(c, pointers, NULL);
    } else {
        wf_counted_loop loop = wf_open_count(c, count);
        copy_element(c, pointers, loop.position);
        wf_close_count(c, loop);
    }
    return wf_no_value(name);
}
