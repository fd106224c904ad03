// pun.c: converts between types of pointer, and so sees an object's bytes as something else.
#include "front/c/indirect.h"

bool wf_is_plain(const wf_ctype *type) {
    int count = wf_leaf_count(type);
    if (!count) return false; // it is not defined yet
    wf_leaf first = wf_leaf_of(type, 0);
    for (int i = 0; i < count; i++) {
        wf_leaf leaf = wf_leaf_of(type, i);
        if (leaf.type != first.type || leaf.mask || (count > 1 && leaf.count > 1)) return false;
    }
    return first.type != WF_BOOL && !wf_holds_pointers(type);
}

static wf_inst *wide(wf_compiler *c, wf_op op, wf_inst *x, int64_t constant) {
    return wf_operate(c, op, wf_cast_number(c, x, WF_I64),
                      wf_build_const(&c->b, WF_I64, (wf_scalar)constant));
}

// The objects of the new size that lie wholly in a window, if one of them starts at its position.
// Those of index 0 start at byte *offset.
static wf_window resize(wf_compiler *c, wf_window old, int64_t old_size, int64_t size,
                        int64_t *offset) {
    *offset = 0;
    if (old_size == size) return old;
    wf_inst *start = wide(c, WF_OP_MUL, old.origin, old_size);
    wf_inst *end = wf_operate(c, WF_OP_ADD, start, wide(c, WF_OP_MUL, old.extent, old_size));
    wf_inst *at = wf_operate(c, WF_OP_ADD, start, wide(c, WF_OP_MUL, old.position, old_size));
    wf_check(c, wide(c, WF_OP_LE, end, INT32_MAX), WF_FAULT_ASSERT,
             "an array that is seen as another type has under 2^31 bytes", NULL);
    if (old_size % size) {
        if (wf_is_const(at)) *offset = ((int64_t)at->bits % size + size) % size;
        at = wide(c, WF_OP_SUB, at, *offset);
        wf_check(c, wide(c, WF_OP_EQ, wide(c, WF_OP_REM, at, size), 0), WF_FAULT_ASSERT,
                 wf_phrase(c, "the pointer is a multiple of %d bytes into its array", (int)size),
                 NULL);
    }
    wf_inst *first = wide(c, WF_OP_DIV, wide(c, WF_OP_ADD, start, size - 1 - *offset), size);
    wf_inst *after = wide(c, WF_OP_DIV, wide(c, WF_OP_SUB, end, *offset), size);
    wf_inst *origin = wf_cast_number(c, first, WF_I32);
    wf_inst *extent = wf_operate(c, WF_OP_SUB, wf_cast_number(c, after, WF_I32), origin);
    wf_inst *index = wf_cast_number(c, wide(c, WF_OP_DIV, at, size), WF_I32);
    wf_inst *none = wf_build_int(&c->b, 0);
    return (wf_window){origin, wf_select(c, wf_operate(c, WF_OP_LT, extent, none), none, extent),
                       wf_operate(c, WF_OP_SUB, index, origin)};
}

wf_value wf_pun(wf_compiler *c, wf_value pointer, const wf_ctype *type) {
    const wf_ctype *from = pointer.type->base, *to = type->base;
    wf_require_object(c, to, pointer.token->where);
    if (!wf_is_plain(from) || wf_is_variable(from) || wf_holds_pointers(to) || wf_is_variable(to))
        wf_reject(c, pointer.token->where,
                  "%s cannot be seen as %s: only numbers, and structs of one type of number, can; "
                  "convert the values one by one",
                  wf_describe(c, from), wf_describe(c, to));
    wf_type word = wf_leaf_of(from, 0).type;
    int64_t offset, size = wf_fixed_size(to);
    wf_window window = resize(c, wf_window_of(c, &pointer), wf_fixed_size(from), size, &offset);
    pointer.vars = wf_view_objects(c, pointer.vars, wf_leaf_count(from), word, to, offset, size);
    pointer.type = type;
    pointer.array = NULL;
    return wf_placed(c, pointer, window);
}

wf_value wf_restore_type(wf_compiler *c, wf_value pointer, const wf_ctype *wanted) {
    if (!wf_is_void_pointer(pointer.type) || pointer.null) return pointer;
    const wf_pointee *all = pointer.aim.targets;
    const wf_ctype *type = all->type;
    for (const wf_pointee *t = all; t && wanted; t = t->next)
        if (wf_same_type(t->type, wanted)) type = t->type;
    wf_value typed =
        wf_aimed_pointer(c, wf_pointer_to(c, type), pointer.token, pointer.aim, *pointer.window);
    typed.readonly = pointer.readonly;
    typed.stand_in = pointer.stand_in;
    return typed;
}

// Whether a dimension has a size that is computed, or else whether one has none at all.
static bool has_dimension(const wf_ctype *type, bool computed) {
    for (; type->kind == TYPE_ARRAY; type = type->base)
        if (!type->length && computed == (type->extent != NULL)) return true;
    return false;
}

// From a pointer to elements, to one to the rows of them that lie wholly in its window.
static wf_value group(wf_compiler *c, wf_value pointer, const wf_ctype *type) {
    wf_window old = wf_window_of(c, &pointer);
    wf_inst *zero = wf_build_int(&c->b, 0), *one = wf_build_int(&c->b, 1);
    wf_inst *width = wf_extent(c, type->base, NULL);
    width = wf_select(c, wf_operate(c, WF_OP_EQ, width, zero), one, width);
    wf_inst *at = wf_operate(c, WF_OP_ADD, old.origin, old.position);
    wf_check(c, wf_operate(c, WF_OP_EQ, wf_operate(c, WF_OP_REM, at, width), zero), WF_FAULT_ASSERT,
             "the pointer is a whole number of rows into its array", NULL);
    wf_inst *start = wf_operate(c, WF_OP_ADD, old.origin, wf_operate(c, WF_OP_SUB, width, one));
    wf_inst *end = wf_operate(c, WF_OP_ADD, old.origin, old.extent);
    wf_inst *origin = wf_operate(c, WF_OP_DIV, start, width);
    wf_inst *extent = wf_operate(c, WF_OP_SUB, wf_operate(c, WF_OP_DIV, end, width), origin);
    wf_inst *position = wf_operate(c, WF_OP_SUB, wf_operate(c, WF_OP_DIV, at, width), origin);
    extent = wf_select(c, wf_operate(c, WF_OP_LT, extent, zero), zero, extent);
    pointer.type = type;
    pointer.array = NULL;
    return wf_placed(c, pointer, (wf_window){origin, extent, position});
}

// A dimension with no size, as in a parameter, takes the pointer's own.
static wf_value reshape(wf_compiler *c, wf_value x, const wf_ctype *type) {
    if (has_dimension(type->base, true))
        return group(c, reshape(c, x, wf_pointer_to(c, type->base->base)), type);
    bool (*fits)(const wf_ctype *, const wf_ctype *) =
        has_dimension(type->base, false) ? wf_compatible : wf_same_type;
    x = wf_restore_type(c, x, type->base);
    while (x.type->base->kind == TYPE_ARRAY && !fits(x.type, type)) x = wf_flatten(c, x);
    return wf_compatible(x.type, type) ? x : wf_pun(c, x, type);
}

wf_value wf_cast_pointer(wf_compiler *c, wf_value x, const wf_ctype *type) {
    x = wf_read(c, x);
    if (wf_is_null(&x)) return wf_null_pointer(c, type, x.token);
    bool between_objects = type->kind == TYPE_POINTER && x.type->kind == TYPE_POINTER;
    if (between_objects && !wf_is_void_pointer(type)) {
        x = reshape(c, x, type);
    } else if (type->kind == TYPE_FUNCTION && x.type->kind == TYPE_FUNCTION) {
        x.type = type; // a call converts its arguments for the function that it reaches
    } else if (!between_objects) {
        wf_reject(c, x.token->where, "%s cannot be cast to %s; %s", wf_describe(c, x.type),
                  wf_describe(c, type),
                  wf_is_address(x.type) ? "put the function's pointer in a struct"
                                        : "keep an index, and write &a[i]");
    }
    x = wf_bind(c, x, type);
    if (between_objects) x.readonly = type->base->constant;
    return x;
}
