// pun.c: converts between types of pointer, and so sees an object's bytes as something else.
#include "front/c/indirect.h"

// Whether its leaves, taking turns, hold all its bytes in order, as numbers of one type.
static bool is_plain(const wf_ctype *type) {
    wf_leaf first = wf_leaf_of(type, 0);
    int count = wf_leaf_count(type);
    for (int i = 0; i < count; i++) {
        wf_leaf leaf = wf_leaf_of(type, i);
        if (leaf.type != first.type || (count > 1 && leaf.count > 1)) return false;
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
    if (!is_plain(from) || wf_is_variable(from) || wf_holds_pointers(to) || wf_is_variable(to))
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

wf_value wf_cast_pointer(wf_compiler *c, wf_value x, const wf_ctype *type) {
    x = wf_read(c, x);
    if (wf_is_null(&x)) return wf_null_pointer(c, type, x.token);
    bool between_objects = type->kind == TYPE_POINTER && x.type->kind == TYPE_POINTER;
    if (between_objects && !wf_is_void_pointer(type)) {
        x = wf_restore_type(c, x, type->base);
        while (x.type->base->kind == TYPE_ARRAY && !wf_compatible(x.type, type))
            x = wf_flatten(c, x);
        if (!wf_compatible(x.type, type)) x = wf_pun(c, x, type);
    } else if (!between_objects && !wf_compatible(x.type, type)) {
        wf_reject(c, x.token->where, "%s cannot be cast to %s; keep an index, and write &a[i]",
                  wf_describe(c, x.type), wf_describe(c, type));
    }
    x = wf_bind(c, x, type);
    if (between_objects) x.readonly = type->base->constant;
    return x;
}
