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

static const char *joined(wf_compiler *c, const char *prefix, const char *path, char separator) {
    char *name = (char *)wf_joined(c, prefix, path, "");
    for (char *at = name + strlen(prefix); *at; at++)
        if (*at == '.') *at = separator;
    return name;
}

static wf_input input_of(wf_compiler *c, const wf_input *whole, const wf_flat_member *part) {
    const char **columns = NULL;
    wf_input input = {wf_joined(c, whole->name, part->path, ""), part->shape,
                      .optional = whole->optional, .fallback_length = whole->fallback_length};
    for (int i = 0; i < 2 * whole->column_count; i++) {
        const char *column = joined(c, whole->columns[i / 2], part->path, i % 2 ? '.' : '_');
        WF_PUSH(&c->module->arena, columns, input.column_count, column);
    }
    input.columns = columns;
    return input;
}

void wf_declare_collection(wf_compiler *c, wf_declared declared, const wf_input *whole,
                           const wf_value *fallback) {
    const wf_token *name = declared.name;
    wf_module *module = c->module;
    wf_flat_members parts = wf_flatten_members(c, declared);
    wf_value object = wf_new_variables(c, whole->name, declared.type, WF_STORAGE_INPUT);
    wf_collection list = {.where = name->where};
    for (const wf_flat_member *part = parts.items; part < parts.items + parts.count; part++) {
        wf_input input = input_of(c, whole, part);
        if (fallback) input.fallback = wf_pack_part(c, fallback, part);
        wf_var *var = wf_var_of_part(c, &object, part, input.name);
        wf_number_declaration(c, name, var, module->input_count);
        WF_PUSH(&module->arena, module->inputs, module->input_count, input);
        WF_PUSH(&c->arena, list.members, list.count, var);
    }
    wf_declare(c, name->name, name->where, SYMBOL_VALUE, object);
    if (whole->shape.open) WF_PUSH(&c->arena, c->collections, c->collection_count, list);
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
