// columns.c: splits the type of an input, a param or a table into columns of numbers.
//
// A complex number is no struct here, but a last dimension of two.
#include <string.h>

#include "front/c/indirect.h"
#include "front/c/parse.h"

static void add_extent(wf_compiler *c, const wf_token *name, wf_shape *shape, int32_t extent) {
    if (shape->rank == WF_MAX_RANK)
        wf_reject(c, name->where, "a column has at most %d fixed dimensions", WF_MAX_RANK);
    shape->extents[shape->rank++] = extent;
}

// Returns the type without its dimensions.
static const wf_ctype *add_extents(wf_compiler *c, wf_declared declared, wf_shape *shape) {
    const wf_ctype *type = declared.type;
    for (; type->kind == TYPE_ARRAY; type = type->base)
        if (type->length) add_extent(c, declared.name, shape, type->length);
    shape->type = type->number;
    shape->is_complex = wf_is_complex(type);
    if (shape->is_complex) add_extent(c, declared.name, shape, 2);
    return type;
}

static wf_shape outer_shape(const wf_ctype *type) {
    return (wf_shape){.open = type->kind == TYPE_ARRAY && !type->length};
}

wf_shape wf_shape_of(wf_compiler *c, wf_declared declared, const char *role) {
    wf_shape shape = outer_shape(declared.type);
    if (!wf_is_arithmetic(add_extents(c, declared, &shape)))
        wf_reject(c, declared.name->where,
                  "%s holds numbers, not %s; write x or x[], one for each column", role,
                  wf_describe(c, declared.type));
    return shape;
}

static void split(wf_compiler *c, wf_declared declared, wf_flat_member part,
                  wf_flat_members *parts) {
    const wf_ctype *type = add_extents(c, declared, &part.shape);
    if (type->width)
        wf_reject(c, declared.name->where, "'%s%s' is a bit-field; a column holds whole integers",
                  declared.name->name->text, part.path);
    if (wf_is_arithmetic(type)) {
        WF_PUSH(&c->arena, parts->items, parts->count, part);
        return;
    }
    if (type->kind != TYPE_STRUCT || type->record->is_union)
        wf_reject(c, declared.name->where, "'%s%s' must hold numbers, not %s%s",
                  declared.name->name->text, part.path, wf_describe(c, type),
                  wf_is_address(type) ? "; give it an index into a table" : "");
    wf_descend(c, declared.name->where);
    for (int i = 0; i < type->record->member_count; i++) {
        const wf_member *member = &type->record->members[i];
        wf_flat_member inner = part;
        inner.leaf += member->first_leaf;
        if (member->name) inner.path = wf_joined(c, part.path, ".", member->name->name->text);
        split(c, (wf_declared){declared.name, member->type}, inner, parts);
    }
    wf_ascend(c);
}

const char *wf_joined(wf_compiler *c, const char *first, const char *second, const char *third) {
    size_t size = strlen(first) + strlen(second) + strlen(third);
    wf_spend(c, c->token->where, (int64_t)size / 16);
    char *text = WF_NEW(&c->module->arena, char, size + 1);
    stpcpy(stpcpy(stpcpy(text, first), second), third);
    return text;
}

wf_flat_members wf_flatten_members(wf_compiler *c, wf_declared declared) {
    wf_flat_members parts = {0};
    wf_require_object(c, declared.type, declared.name->where);
    split(c, declared, (wf_flat_member){.path = "", .shape = outer_shape(declared.type)}, &parts);
    return parts;
}

void wf_place_part(wf_compiler *c, const wf_value *object, const wf_flat_member *part, wf_var *var,
                   int32_t column, int32_t stride) {
    wf_var **backing = wf_arena_copy(&c->arena, &var, sizeof(wf_var *));
    wf_type type = part->shape.type;
    int32_t size = (int32_t)wf_type_size(type);
    for (int32_t k = 0; k <= part->shape.is_complex; k++) {
        wf_leaf_layout layout = {type, type, (column + k) * size, 1, .strides = {stride * size}};
        object->vars[part->leaf + k] = wf_view_of(c, backing, 1, &layout);
    }
}

wf_var *wf_var_of_part(wf_compiler *c, const wf_value *object, const wf_flat_member *part,
                       const char *name) {
    wf_var *var = object->vars[part->leaf];
    if (!part->shape.is_complex) return var;
    var->name = name;
    var->array = true;
    wf_place_part(c, object, part, var, 0, 2);
    return var;
}

const void *wf_pack_part(wf_compiler *c, const wf_value *constant, const wf_flat_member *part) {
    wf_leaf leaf = wf_leaf_of(constant->type, part->leaf);
    size_t leaves = 1U + part->shape.is_complex, count = leaves * (size_t)leaf.count;
    void *values = wf_arena_alloc(&c->module->arena, count, wf_type_size(leaf.type));
    wf_var *const *vars = constant->vars + part->leaf;
    for (size_t i = 0; i < count; i++)
        wf_scalar_store(leaf.type, values, i, vars[i % leaves]->values[i / leaves]);
    return values;
}
