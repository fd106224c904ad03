// interface.c: parses the declarations of what a kernel is given: inputs, params and tables.
#include <string.h>

#include "front/c/parse.h"

enum { MAX_DECLARATIONS = 1 << 14 }; // of each kind

static bool holds_structs(const wf_ctype *type) {
    type = wf_innermost(type);
    return type->kind == TYPE_STRUCT && !wf_is_complex(type);
}

void wf_number_declaration(wf_compiler *c, const wf_token *name, wf_var *var, int index) {
    if (index >= MAX_DECLARATIONS)
        wf_reject(c, name->where, "a kernel has at most %d %s", MAX_DECLARATIONS,
                  var->storage == WF_STORAGE_INPUT   ? "inputs"
                  : var->storage == WF_STORAGE_PARAM ? "params"
                                                     : "tables");
    var->index = index;
    var->size = 0;
}

static const char *declare(wf_compiler *c, wf_declared declared, wf_shape shape, wf_storage storage,
                           int index) {
    const wf_token *name = declared.name;
    const char *text = wf_joined(c, name->name->text, "", "");
    wf_value object = wf_new_variables(c, text, declared.type, storage);
    wf_number_declaration(
        c, name, wf_var_of_part(c, &object, &(wf_flat_member){.shape = shape}, text), index);
    wf_declare(c, name->name, name->where, SYMBOL_VALUE, object);
    return text;
}

static bool accept_empty_braces(wf_compiler *c) {
    if (!wf_next_is(c, '{') || wf_peek(c)->kind != '}') return false;
    c->token += 2;
    return true;
}

// fallback = "=" (initializer | "{" "}")
static void parse_fallback(wf_compiler *c, wf_declared declared, wf_input *input,
                           wf_value *values) {
    if (!wf_accept(c, '=')) return;
    input->optional = true;
    if (input->shape.open && accept_empty_braces(c)) return;
    if (input->shape.nested)
        wf_reject(c, c->token->where, "the default of a nested list can only be {}");
    *values = wf_parse_constant_object(c, input->name, declared.type);
    if (input->shape.open) input->fallback_length = values->type->length;
}

// input = declarator ("from" string ("," string)*)? fallback?
static void parse_input(wf_compiler *c, wf_declared declared) {
    wf_module *module = c->module;
    const wf_ctype *type = declared.type;
    const wf_name *name = declared.name->name;
    bool is_struct = holds_structs(type);
    wf_input input = {wf_arena_copy(&module->arena, name->text, name->size),
                      .shape.open = type->kind == TYPE_ARRAY && !type->length};
    if (is_struct)
        wf_require_object(c, type, declared.name->where);
    else
        input.shape = wf_shape_of(c, declared, "an input");
    if (input.shape.open) input.shape.nested = wf_open_dimensions(type) - 1;
    if (is_struct && input.shape.nested)
        wf_reject(c, declared.name->where,
                  "a nested list holds numbers; declare each member, as in int index[][] from "
                  "\"links.index\"");
    const char **columns = NULL;
    wf_value fallback = {0};
    parse_fallback(c, declared, &input, &fallback);
    for (bool more = wf_accept_word(c, "from"); more;) {
        const char *column = wf_parse_label(c);
        WF_PUSH(&module->arena, columns, input.column_count, column);
        more = wf_peek(c)->kind == TOKEN_STRING && wf_accept(c, ',');
    }
    if (!input.optional) parse_fallback(c, declared, &input, &fallback);
    if (!columns) WF_PUSH(&module->arena, columns, input.column_count, input.name);
    input.columns = columns;
    if (is_struct) {
        wf_declare_collection(c, declared, &input, fallback.vars ? &fallback : NULL);
        return;
    }
    if (fallback.vars)
        input.fallback = wf_pack_part(c, &fallback, &(wf_flat_member){.shape = input.shape});
    declare(c, declared, input.shape, WF_STORAGE_INPUT, module->input_count);
    WF_PUSH(&module->arena, module->inputs, module->input_count, input);
    wf_add_levels(c, declared.name, &input);
}

// param = declarator ("=" initializer)?
//
// Each member of a struct is a param of its own.
static void parse_param(wf_compiler *c, wf_declared declared) {
    wf_module *module = c->module;
    const wf_token *name = declared.name;
    wf_flat_members parts = wf_flatten_members(c, declared);
    wf_value initial = {0};
    if (wf_accept(c, '=')) {
        initial = wf_parse_constant_object(c, name->name->text, declared.type);
        declared.type = initial.type; // a `[]` has got its length
        parts = wf_flatten_members(c, declared);
    }
    if (parts.items->shape.open)
        wf_reject(c, name->where, "a param needs a fixed size; for any length, declare a table");
    wf_value object = wf_new_variables(c, name->name->text, declared.type, WF_STORAGE_PARAM);
    for (const wf_flat_member *part = parts.items; part < parts.items + parts.count; part++) {
        wf_param param = {wf_joined(c, name->name->text, part->path, ""), .shape = part->shape};
        if (initial.vars) param.initial = wf_pack_part(c, &initial, part);
        wf_number_declaration(c, name, wf_var_of_part(c, &object, part, param.name),
                              module->param_count);
        WF_PUSH(&module->arena, module->params, module->param_count, param);
    }
    wf_declare(c, name->name, name->where, SYMBOL_VALUE, object);
}

// axes = "from" string ("," string)*
static void parse_axes(wf_compiler *c, wf_table_decl *table) {
    const wf_token *from = c->token;
    const char **names = NULL;
    int count = 0;
    if (!wf_accept_word(c, "from")) return;
    if (!table->grid_rank)
        wf_reject(c, from->where,
                  "only a grid names its axes; a table's columns are named behind its file");
    do {
        const wf_token *label = c->token;
        const char *name = wf_parse_label(c);
        for (int k = 0; k < count; k++)
            if (strcmp(names[k], name) == 0)
                wf_reject(c, label->where, "two axes are called \"%s\"", name);
        WF_PUSH(&c->module->arena, names, count, name);
    } while (count <= table->grid_rank && wf_peek(c)->kind == TOKEN_STRING && wf_accept(c, ','));
    if (count != table->grid_rank)
        wf_reject(c, from->where, "the grid has %d ax%ss, and needs one name for each",
                  table->grid_rank, table->grid_rank == 1 ? "i" : "e");
    table->axis_names = names;
}

// table = (declarator | grid-declarator) axes? ("=" "{" "}")?
static void parse_table(wf_compiler *c, wf_declared declared, int grid_rank) {
    bool is_struct = holds_structs(declared.type) && !grid_rank;
    wf_table_decl table = {
        .shape = is_struct ? wf_flatten_members(c, declared).items->shape
                           : wf_shape_of(c, declared, grid_rank ? "a grid" : "a table"),
        .grid_rank = grid_rank};
    if (!table.shape.open)
        wf_reject(c, declared.name->where,
                  "a table has as many rows as its file; write %s[], or "
                  "declare a param",
                  declared.name->name->text);
    parse_axes(c, &table);
    table.optional = wf_accept(c, '=');
    if (table.optional && !accept_empty_braces(c))
        wf_reject(c, c->token->where,
                  "a table's values come from --table; write = {} to make it "
                  "optional, or declare a const array");
    if (!table.axis_names) parse_axes(c, &table);
    if (is_struct) {
        wf_declare_struct_table(c, declared, table);
        return;
    }
    table.name = declare(c, declared, table.shape, WF_STORAGE_TABLE, c->module->table_count);
    WF_PUSH(&c->module->arena, c->module->tables, c->module->table_count, table);
    if (grid_rank) wf_add_grid_companions(c, table.name, grid_rank);
}

// The four words are keywords only where a declaration starts, and a typedef may take them.
bool wf_starts_interface(const wf_compiler *c) {
    const wf_token *word = c->token, *next = wf_peek(c);
    if (!wf_spells(word, "input") && !wf_spells(word, "param") && !wf_spells(word, "table") &&
        !wf_spells(word, "output"))
        return false;
    if (next->kind == TOKEN_NAME && next[1].kind == TOKEN_NAME) return true;
    if (wf_starts_type(c, word)) return next->kind >= TOKEN_VOID && next->kind <= TOKEN_UNSIGNED;
    return next->kind == TOKEN_NAME || next->kind >= TOKEN_VOID;
}

static bool starts_nested(const wf_token *name) {
    return name->kind == TOKEN_NAME && name[1].kind == '[' && name[2].kind == ']' &&
           name[3].kind == '[' && name[4].kind == ']';
}

// interface = "input" specifiers input ("," input)* ";" | "param" specifiers param ("," param)* ";"
//           | "table" "grid"? specifiers table ("," table)* ";" | "output" outputs
void wf_parse_interface(wf_compiler *c) {
    const wf_token *word = c->token++;
    if (wf_spells(word, "output")) {
        wf_parse_outputs(c);
        return;
    }
    bool is_grid =
        wf_spells(word, "table") && !wf_starts_type(c, c->token) && wf_accept_word(c, "grid");
    bool is_unknown = wf_next_is(c, TOKEN_NAME) && !wf_starts_type(c, c->token);
    if (is_unknown && (wf_peek(c)->kind == '<' || wf_peek(c)->kind == ':'))
        wf_reject_unknown(c, c->token, "type");
    if (is_unknown && wf_peek(c)->kind != TOKEN_NAME)
        wf_reject(c, c->token->where, "'%s' needs a type, as in: %s double %s",
                  c->token->name->text, is_grid ? "table grid" : word->name->text,
                  c->token->name->text);
    const wf_ctype *base = wf_parse_specifiers(c).type;
    do {
        int grid_rank = 0;
        bool is_nested = wf_spells(word, "input") && starts_nested(c->token);
        wf_declared declared = is_grid || is_nested ? wf_parse_grid_declarator(c, base, &grid_rank)
                                                    : wf_parse_declarator(c, base, NAME_REQUIRED);
        if (wf_spells(word, "input")) parse_input(c, declared);
        if (wf_spells(word, "param")) parse_param(c, declared);
        if (wf_spells(word, "table")) parse_table(c, declared, grid_rank);
    } while (wf_accept(c, ','));
    wf_expect(c, ';');
}
