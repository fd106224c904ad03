// memory.c: parses the uses of memset(), memcpy() and memmove() that make sense for whole elements.
#include "front/c/indirect.h"
#include "front/c/parse.h"

static wf_value elements_of(wf_compiler *c, const wf_token *name, wf_value x) {
    x = wf_restore_type(c, wf_read(c, x), NULL);
    if (x.null) x = wf_null_pointer(c, wf_pointer_to(c, wf_number_type(WF_I8)), x.token);
    if (!x.length)
        wf_reject(c, x.token->where, "%s() takes an array or an address, not %s", name->name->text,
                  wf_describe(c, x.type));
    while (x.type->base->kind == TYPE_ARRAY) x = wf_flatten(c, x);
    return x;
}

static wf_value parse_elements(wf_compiler *c, const wf_token *name, int index) {
    wf_value x = elements_of(c, name, wf_parse_argument(c, name, index, 3));
    if (index) return x;
    wf_value first = wf_element(c, x, NULL);
    wf_require_writable(c, &first, name);
    return x;
}

static wf_inst *parse_size(wf_compiler *c, const wf_token *name) {
    wf_inst *bytes = wf_as_integer(c, wf_parse_argument(c, name, 2, 3), "a size");
    wf_end_arguments(c, name, 3);
    return wf_cast_number(c, bytes, WF_U64);
}

// As a count of the first pointer's elements. All the pointers reach that far.
static wf_inst *count_of(wf_compiler *c, const wf_token *name, wf_inst *bytes,
                         const wf_value *pointers, int pointer_count) {
    wf_inst *size = wf_build_const(&c->b, WF_U64, (wf_scalar)wf_fixed_size(pointers->type->base));
    wf_inst *count = wf_operate(c, WF_OP_DIV, bytes, size);
    wf_inst *fits = wf_operate(c, WF_OP_EQ, wf_operate(c, WF_OP_MUL, count, size), bytes);
    for (int i = 0; i < pointer_count; i++) {
        wf_inst *length = wf_cast_number(c, pointers[i].length, WF_U64);
        wf_inst *own =
            wf_build_const(&c->b, WF_U64, (wf_scalar)wf_fixed_size(pointers[i].type->base));
        fits = wf_operate(c, WF_OP_AND, fits,
                          wf_operate(c, WF_OP_LE, wf_operate(c, WF_OP_DIV, bytes, own), length));
    }
    wf_check(c, fits, WF_FAULT_ASSERT,
             wf_phrase(c, "%s covers whole elements, inside the array", name->name->text), NULL);
    return wf_cast_number(c, count, WF_I32);
}

// memset = "memset" "(" assignment "," assignment "," assignment ")"
wf_value wf_parse_memset(wf_compiler *c, const wf_token *name) {
    wf_value start = parse_elements(c, name, 0), to = start;
    wf_inst *byte = wf_as_number(c, wf_parse_argument(c, name, 1, 3), WF_U8);
    if (!wf_is_zero(byte) &&
        (to.type->base->kind != TYPE_NUMBER || wf_fixed_size(to.type->base) > 1))
        to = wf_cast_pointer(c, to, wf_pointer_to(c, wf_number_type(WF_U8)));
    wf_counted_loop loop = wf_open_count(c, count_of(c, name, parse_size(c, name), &to, 1));
    wf_value element = wf_element(c, to, loop.position);
    if (wf_is_zero(byte))
        wf_clear(c, &element);
    else
        wf_write(c, element, wf_number_value(WF_U8, byte, name));
    wf_close_count(c, loop);
    return wf_as_void_pointer(c, start);
}

static wf_value seen_as(wf_compiler *c, wf_value pointer, const wf_value *other) {
    return wf_cast_pointer(c, pointer, other->type);
}

// The source's elements may be smaller, and then need not start at a multiple of the other size.
static void copy_element(wf_compiler *c, const wf_value pointers[2], wf_inst *position) {
    wf_value to = wf_element(c, pointers[0], position);
    const wf_ctype *piece = pointers[1].type->base;
    if (wf_same_type(to.type, piece)) {
        wf_write(c, to, wf_element(c, pointers[1], position));
        return;
    }
    int64_t count = wf_fixed_size(to.type) / wf_fixed_size(piece);
    wf_value pieces = wf_new_object(c, "pieces", wf_array_of(c, piece, count, NULL, c->b.where));
    wf_value from = pointers[1];
    from.index = wf_index_of(c, from.index, NULL,
                             wf_index_of(c, position, wf_build_int(&c->b, (int32_t)count), NULL));
    pieces = wf_decay(c, pieces);
    wf_counted_loop loop = wf_open_count(c, pieces.length);
    wf_write(c, wf_element(c, pieces, loop.position), wf_element(c, from, loop.position));
    wf_close_count(c, loop);
    wf_write(c, to, wf_element(c, seen_as(c, pieces, &pointers[0]), NULL));
}

// From the end, if the elements move up.
static wf_inst *safe_order(wf_compiler *c, const wf_value pointers[2], wf_inst *count,
                           wf_inst *turn) {
    wf_inst *starts[2];
    for (int i = 0; i < 2; i++) {
        wf_inst *index = pointers[i].index ? pointers[i].index : wf_build_int(&c->b, 0);
        wf_scalar size = (wf_scalar)wf_fixed_size(pointers[i].type->base);
        starts[i] = wf_operate(c, WF_OP_MUL, wf_cast_number(c, index, WF_I64),
                               wf_build_const(&c->b, WF_I64, size));
    }
    wf_inst *last = wf_operate(c, WF_OP_SUB, count, wf_build_int(&c->b, 1));
    wf_inst *rises = wf_operate(c, WF_OP_LT, starts[1], starts[0]);
    return wf_select(c, rises, wf_operate(c, WF_OP_SUB, last, turn), turn);
}

// memcpy = ("memcpy" | "memmove") "(" assignment "," assignment "," assignment ")"
wf_value wf_parse_memcpy(wf_compiler *c, const wf_token *name) {
    wf_value pointers[2];
    for (int i = 0; i < 2; i++) pointers[i] = parse_elements(c, name, i);
    wf_value start = pointers[0];
    wf_inst *bytes = parse_size(c, name);
    int64_t to = wf_fixed_size(pointers[0].type->base),
            from = wf_fixed_size(pointers[1].type->base);
    bool is_partial = wf_is_const(bytes) && bytes->bits % (wf_scalar)to;
    if (to <= from || to % from)
        pointers[1] = seen_as(c, pointers[1], &pointers[0]);
    else if (is_partial)
        pointers[0] = seen_as(c, pointers[0], &pointers[1]);
    wf_inst *count = count_of(c, name, bytes, pointers, 2);
    if (wf_is_const(count) && count->bits == 1) {
        copy_element(c, pointers, NULL);
    } else {
        wf_counted_loop loop = wf_open_count(c, count);
        wf_inst *position = loop.position;
        if (wf_spells(name, "memmove")) position = safe_order(c, pointers, count, position);
        copy_element(c, pointers, position);
        wf_close_count(c, loop);
    }
    return wf_as_void_pointer(c, start);
}

// elements = "__elements" "(" assignment ")"
//
// It gives the library a void * as a pointer to what that really holds.
wf_value wf_parse_elements(wf_compiler *c, const wf_token *name) {
    wf_value x = elements_of(c, name, wf_parse_argument(c, name, 0, 1));
    wf_end_arguments(c, name, 1);
    return x;
}
