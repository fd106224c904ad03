// object.c: makes, reads and writes objects, leaf by leaf.
#include "front/c/indirect.h"

enum { MOST_UNROLLED = 36 };

wf_value wf_new_variables(wf_compiler *c, const char *name, const wf_ctype *type,
                          wf_storage storage) {
    int count = wf_leaf_count(type);
    wf_spend(c, c->b.where, count);
    wf_var **vars = WF_NEW(&c->arena, wf_var *, (size_t)count);
    for (int i = 0; i < count; i++) {
        wf_leaf leaf = wf_leaf_of(type, i);
        vars[i] = wf_new_var(c->module, wf_phrase(c, "%s%s", name, leaf.path), storage,
                             wf_type_widened(leaf.type));
        vars[i]->array = leaf.array;
        vars[i]->size = leaf.array ? leaf.count : 0;
        if (leaf.holds_tags) wf_notes_of(c, vars[i])->holds_tags = true;
    }
    return (wf_value){type, c->token, .vars = vars, .readonly = type->constant};
}

// The values in a variable whose array type has dimensions that are sized at run time.
static wf_inst *variable_size(wf_compiler *c, const wf_ctype *type, const wf_var *var) {
    wf_inst *size = var->size > 1 ? wf_build_int(&c->b, var->size) : NULL;
    for (; type->kind == TYPE_ARRAY; type = type->base) {
        if (!type->extent) continue;
        if (!size) {
            size = type->extent; // which is already checked
            continue;
        }
        wf_inst *factor = wf_cast_number(c, size, WF_I64);
        size = wf_operate(c, WF_OP_MUL, factor, wf_cast_number(c, type->extent, WF_I64));
        wf_inst *limit = wf_build_const(&c->b, WF_I64, WF_MAX_LOCAL_VALUES);
        wf_check(c, wf_operate(c, WF_OP_LE, size, limit), WF_FAULT_ARRAY_SIZE, var->name, size);
    }
    return size ? wf_cast_number(c, size, WF_I32) : NULL;
}

wf_value wf_new_object(wf_compiler *c, const char *name, const wf_ctype *type) {
    bool grows = false;
    for (const wf_ctype *t = type; t->kind == TYPE_ARRAY; t = t->base) grows |= t->extent != NULL;
    wf_value object = wf_new_variables(c, name, type, WF_STORAGE_LOCAL);
    for (int i = 0; i < wf_leaf_count(type); i++) {
        wf_build_declare(&c->b, object.vars[i],
                         grows ? variable_size(c, type, object.vars[i]) : NULL);
        object.vars[i]->degree = grows; // until wf_bound_arrays knows
    }
    return object;
}

wf_value wf_string_object(wf_compiler *c, const wf_name *string, const wf_token *token) {
    const wf_ctype *type =
        wf_array_of(c, wf_number_type(WF_I8), string->size + 1, NULL, token->where);
    wf_value object = wf_new_variables(c, "string", type, WF_STORAGE_CONSTANT);
    wf_scalar *values = WF_NEW(&c->module->arena, wf_scalar, string->size + 1);
    for (size_t i = 0; i < string->size; i++) values[i] = wf_scalar_load(WF_I8, string->text, i);
    object.vars[0]->values = values;
    object.token = token;
    wf_share_constant(c, &object);
    return object;
}

// The flat index of value `position` of a leaf. NULL means 0.
static wf_inst *leaf_index(wf_compiler *c, const wf_value *object, int leaf, wf_inst *position) {
    int32_t count = wf_leaf_of(object->type, leaf).count;
    wf_inst *index = object->index;
    if (count == 1) return index;
    return wf_index_of(c, index, index ? wf_build_int(&c->b, count) : NULL, position);
}

wf_inst *wf_load_leaf(wf_compiler *c, const wf_value *object, int leaf, wf_inst *position) {
    return wf_load_var(c, object->vars[leaf], leaf_index(c, object, leaf, position));
}

// A bit-field's value, from its word. It is an int if that holds all its values.
static wf_value extract(wf_compiler *c, const wf_value *field, wf_inst *word) {
    const wf_ctype *type = field->type;
    int size = wf_type_size(type->number) == 8 ? 64 : 32;
    bool is_signed = wf_type_is_signed(type->number);
    wf_type whole = size == 64 ? type->number : is_signed ? WF_I32 : WF_U32;
    wf_inst *above = wf_build_const(&c->b, whole, (wf_scalar)(size - type->width - type->shift));
    wf_inst *x = wf_operate(c, WF_OP_SHL, wf_cast_number(c, word, whole), above);
    x = wf_operate(c, WF_OP_SHR, x, wf_build_const(&c->b, whole, (wf_scalar)(size - type->width)));
    if (type->width <= 32)
        x = wf_cast_number(c, x, type->width < 32 || is_signed ? WF_I32 : WF_U32);
    return wf_number_value(x->type, x, field->token);
}

// Other members may lie in a bit-field's word, if it is seen in a union.
static void store_leaf(wf_compiler *c, const wf_value *to, int leaf, wf_inst *position,
                       wf_inst *x) {
    wf_inst *index = leaf_index(c, to, leaf, position);
    uint64_t mask = wf_leaf_of(to->type, leaf).mask;
    if (mask) {
        wf_inst *others = wf_operate(c, WF_OP_AND, wf_load_var(c, to->vars[leaf], index),
                                     wf_build_const(&c->b, x->type, ~mask));
        x = wf_operate(c, WF_OP_AND, x, wf_build_const(&c->b, x->type, mask));
        x = wf_operate(c, WF_OP_OR, x, others);
    }
    wf_store_var(c, to->vars[leaf], x, index);
}

wf_value wf_read(wf_compiler *c, wf_value value) {
    if (value.type->kind == TYPE_ARRAY) return wf_decay(c, value);
    if (wf_is_holder(&value)) return wf_load_pointer(c, value);
    if (wf_is_complex(value.type) && value.vars) {
        wf_inst *re = wf_load_leaf(c, &value, 0, NULL);
        return wf_complex_value(c, re, wf_load_leaf(c, &value, 1, NULL), value.token);
    }
    if (value.type->kind != TYPE_NUMBER || value.inst) return value;
    if (value.type->width) return extract(c, &value, wf_load_leaf(c, &value, 0, NULL));
    const wf_ctype *type =
        value.type->enumeration ? value.type : wf_number_type(value.type->number);
    return (wf_value){type, value.token, .inst = wf_load_leaf(c, &value, 0, NULL)};
}

wf_counted_loop wf_open_count(wf_compiler *c, wf_inst *count) {
    wf_index_loop loop = wf_begin_loop(&c->b, count);
    return (wf_counted_loop){loop.index, wf_divert(c, loop.body.block)};
}

void wf_close_count(wf_compiler *c, wf_counted_loop loop) {
    wf_end_loop(&(wf_index_loop){c->b, loop.position});
    wf_divert(c, loop.outer);
}

static void copy_value(wf_compiler *c, const wf_value *to, const wf_value *from, int leaf,
                       wf_inst *position) {
    wf_var *var = to->vars[leaf];
    wf_inst *x = from ? wf_load_leaf(c, from, leaf, position) : wf_build_const(&c->b, var->type, 0);
    store_leaf(c, to, leaf, position, x);
}

// With no `from`, it stores zeros.
void wf_copy_leaf(wf_compiler *c, const wf_value *to, const wf_value *from, int leaf) {
    int32_t count = wf_leaf_of(to->type, leaf).count;
    wf_spend(c, c->b.where, 1);
    if (from && wf_leaf_of(to->type, leaf).holds_tags)
        wf_add_targets(c, to->vars[leaf], wf_targets_in(c, from->vars[leaf]));
    if (count <= MOST_UNROLLED) {
        for (int32_t i = 0; i < count; i++)
            copy_value(c, to, from, leaf, i ? wf_build_int(&c->b, i) : NULL);
        return;
    }
    wf_counted_loop loop = wf_open_count(c, wf_build_int(&c->b, count));
    copy_value(c, to, from, leaf, loop.position);
    wf_close_count(c, loop);
}

void wf_clear(wf_compiler *c, const wf_value *object) {
    for (int i = 0; i < wf_leaf_count(object->type); i++) wf_copy_leaf(c, object, NULL, i);
}

wf_value wf_write(wf_compiler *c, wf_value object, wf_value value) {
    if (object.type->kind == TYPE_NUMBER) {
        wf_inst *x = wf_as_number(c, value, object.type->number);
        if (object.type->width) {
            x = wf_cast_number(c, x, object.vars[0]->type);
            x = wf_operate(c, WF_OP_SHL, x,
                           wf_build_const(&c->b, x->type, (wf_scalar)object.type->shift));
        }
        store_leaf(c, &object, 0, NULL, x);
        return object.type->width ? extract(c, &object, x)
                                  : wf_number_value(object.type->number, x, object.token);
    }
    if (wf_is_complex(object.type)) {
        value = wf_as_complex(c, value, object.type->number);
        wf_store_var(c, object.vars[0], value.inst, object.index);
        wf_store_var(c, object.vars[1], value.imag, object.index);
        return value;
    }
    if (wf_is_address(object.type)) return wf_store_pointer(c, object, value);
    if (!wf_same_type(object.type, value.type))
        wf_reject(c, value.token->where, "expected %s, but this is %s", wf_describe(c, object.type),
                  wf_describe(c, value.type));
    for (int i = 0; i < wf_leaf_count(object.type); i++) wf_copy_leaf(c, &object, &value, i);
    object.readonly = true;
    object.temporary = false;
    return object;
}

void wf_require_writable(wf_compiler *c, const wf_value *object, const wf_token *op) {
    static const char *const readonly_storage[] = {[WF_STORAGE_CONSTANT] = "const",
                                                   [WF_STORAGE_INPUT] = "an input",
                                                   [WF_STORAGE_PARAM] = "a param",
                                                   [WF_STORAGE_TABLE] = "a table"};
    wf_ctype_kind kind = object->type->kind;
    if (!wf_is_holder(object)) wf_require_fixed_rows(c, object);
    if (kind == TYPE_OUTPUT)
        wf_reject(c, op->where, "an output cannot be assigned; write fill(%s, ...)",
                  object->token->name->text);
    if (kind == TYPE_ARRAY)
        wf_reject(c, op->where,
                  "an array cannot be assigned; assign its elements, or put it in a struct");
    if (!object->vars || object->length)
        wf_reject(c, op->where, "'%s' needs a variable to change", op->name->text);
    const wf_var *var = wf_real_var(c, object->vars[0]);
    if (var->storage == WF_STORAGE_CONSTANT) wf_refuse_change(c, var, op->where);
    if (readonly_storage[var->storage])
        wf_reject(c, op->where, "'%s' is %s, and cannot be changed; copy it to a local variable",
                  var->name, readonly_storage[var->storage]);
    if (object->readonly)
        wf_reject(c, op->where, "'%s' is const, and cannot be changed", object->token->name->text);
}

wf_value wf_member_of(wf_compiler *c, wf_value object, const wf_member *member) {
    const wf_struct_type *record = object.type->record;
    object.type = member->type;
    if (record->is_union) {
        object.vars =
            wf_view_objects(c, object.vars, 1, record->leaves->type, member->type, 0, record->size);
        object.temporary = false;
    } else {
        object.vars += member->first_leaf;
    }
    object.readonly |= member->type->constant;
    object.array = NULL;
    return object;
}
