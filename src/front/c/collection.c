// collection.c: makes an input that is a struct into one input for each of its numbers.
//
// The members of a list of structs are lists of their own. So its length is taken from one that the
// kernel reads anyway, and each event starts by checking that the others that are read agree.
#include <string.h>

#include "front/c/parse.h"

typedef struct wf_collection {
    wf_var **members;
    int count;
    wf_location where;
} wf_collection;

typedef struct splitting {
    wf_compiler *c;
    const wf_token *name;
    const wf_input *whole;
    wf_value object;
    const wf_value *fallback; // NULL if there is none, or an empty one
    int leaf;
} splitting;

static const char *joined(wf_compiler *c, const char *prefix, const char *path, char separator) {
    size_t before = strlen(prefix), after = strlen(path);
    char *name = WF_NEW(&c->module->arena, char, before + after + 1);
    memcpy(name, prefix, before + 1);
    for (size_t i = 0; i < after; i++)
        name[before + i] = (char)(path[i] == '.' ? separator : path[i]);
    return name;
}

static void add_member(splitting *s, wf_shape shape) {
    wf_compiler *c = s->c;
    wf_module *module = c->module;
    const char *path = wf_leaf_of(s->object.type, s->leaf).path, **columns = NULL;
    wf_input input = {joined(c, s->whole->name, path, '.'), shape, .optional = s->whole->optional,
                      .fallback_length = s->whole->fallback_length};
    for (int i = 0; i < 2 * s->whole->column_count; i++) {
        const char *column = joined(c, s->whole->columns[i / 2], path, i % 2 ? '.' : '_');
        WF_PUSH(&module->arena, columns, input.column_count, column);
    }
    input.columns = columns;
    if (s->fallback) input.fallback = wf_pack_leaf(c, s->fallback, s->leaf);
    wf_number_declaration(c, s->name, s->object.vars[s->leaf++], module->input_count);
    WF_PUSH(&module->arena, module->inputs, module->input_count, input);
}

static void split(splitting *s, const wf_ctype *type, wf_shape shape) {
    for (; type->kind == TYPE_ARRAY; type = type->base) {
        if (shape.rank == WF_MAX_RANK)
            wf_reject(s->c, s->name->where, "a column has at most %d fixed dimensions",
                      WF_MAX_RANK);
        if (type->length) shape.extents[shape.rank++] = type->length;
    }
    shape.type = type->number;
    if (type->kind == TYPE_NUMBER) {
        add_member(s, shape);
        return;
    }
    if (type->kind != TYPE_STRUCT || type->record->is_union)
        wf_reject(s->c, s->name->where, "a column holds numbers, not %s", wf_describe(s->c, type));
    wf_descend(s->c, s->name->where);
    for (int i = 0; i < type->record->member_count; i++)
        split(s, type->record->members[i].type, shape);
    wf_ascend(s->c);
}

void wf_declare_collection(wf_compiler *c, wf_declared declared, const wf_input *whole,
                           const wf_value *fallback) {
    const wf_token *name = declared.name;
    splitting s = {c, name, whole,
                   wf_new_variables(c, whole->name, declared.type, WF_STORAGE_INPUT),
                   .fallback = fallback};
    split(&s, declared.type, (wf_shape){.open = whole->shape.open});
    wf_declare(c, name->name, name->where, SYMBOL_VALUE, s.object);
    if (whole->shape.open)
        WF_PUSH(&c->arena, c->collections, c->collection_count,
                ((wf_collection){s.object.vars, s.leaf, name->where}));
}

static void note_loads(const wf_block *block, bool *loaded) {
    WF_EACH (inst, block) {
        if (inst->op == WF_OP_LOAD) loaded[inst->var->id] = true;
        note_loads(&inst->body, loaded);
        note_loads(&inst->otherwise, loaded);
    }
}

static void redirect_lengths(const wf_block *block, wf_var *const *measures) {
    WF_EACH (inst, block) {
        if (inst->op == WF_OP_LENGTH && measures[inst->var->id])
            inst->var = measures[inst->var->id];
        redirect_lengths(&inst->body, measures);
        redirect_lengths(&inst->otherwise, measures);
    }
}

static wf_inst *length_of(wf_compiler *c, wf_var *list) {
    return wf_extent(c, &(wf_ctype){.kind = TYPE_ARRAY}, list);
}

// Returns the first member that is read, if any is.
static wf_var *check_lengths(wf_compiler *c, const wf_collection *list, const bool *loaded) {
    wf_var *first = NULL;
    c->b.where = list->where;
    for (int i = 0; i < list->count; i++) {
        wf_var *member = list->members[i];
        if (!loaded[member->id]) continue;
        if (!first) first = member;
        if (member == first) continue;
        wf_inst *length = length_of(c, member);
        wf_check(c, wf_operate(c, WF_OP_EQ, length, length_of(c, first)), WF_FAULT_ASSERT,
                 wf_phrase(c, "%s has as many items as %s", member->name, first->name), NULL);
    }
    return first;
}

void wf_measure_collections(wf_compiler *c, wf_function **functions, int count) {
    if (!c->collection_count) return;
    bool *loaded = WF_NEW(&c->arena, bool, (size_t)c->module->var_count);
    wf_var **measures = WF_NEW(&c->arena, wf_var *, (size_t)c->module->var_count);
    for (int i = 0; i < count; i++) note_loads(&functions[i]->body, loaded);
    wf_block checks = {0}, *outer = wf_divert(c, &checks), *body = &c->module->event->body;
    for (const wf_collection *at = c->collections; at < c->collections + c->collection_count; at++)
        measures[at->members[0]->id] = check_lengths(c, at, loaded);
    wf_divert(c, outer);
    for (int i = 0; i < count; i++) redirect_lengths(&functions[i]->body, measures);
    wf_block_splice(&checks, body);
    *body = checks;
}
