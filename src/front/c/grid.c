// grid.c: grid tables, which end here: each becomes the ordinary tables that ir.h lists.
#include <stdio.h>
#include <string.h>

#include "front/c/indirect.h"
#include "front/c/parse.h"

static const wf_ctype *parse_fixed_dimensions(wf_compiler *c, const wf_ctype *base, int depth) {
    const wf_token *open = c->token;
    if (!wf_accept(c, '[')) return base;
    if (wf_next_is(c, ']'))
        wf_reject(c, open->where, "the open dimensions come first, as in B[][][2]");
    if (depth == WF_MAX_RANK)
        wf_reject(c, open->where, "an array has at most %d dimensions", WF_MAX_RANK);
    int64_t length = wf_parse_constant_integer(c, "an array's size");
    if (length < 1) wf_reject(c, open[1].where, "an array's size must be positive");
    wf_expect(c, ']');
    return wf_array_of(c, parse_fixed_dimensions(c, base, depth + 1), length, NULL, open->where);
}

// grid-declarator = NAME ("[" "]")+ ("[" constant "]")*
wf_declared wf_parse_grid_declarator(wf_compiler *c, const wf_ctype *base, int *rank) {
    const wf_token *name = wf_expect(c, TOKEN_NAME);
    for (*rank = 0; wf_next_is(c, '[') && wf_peek(c)->kind == ']'; ++*rank) c->token += 2;
    if (!*rank)
        wf_reject(c, name->where, "a grid has a [] for each of its axes, as in %s[][]",
                  name->name->text);
    const wf_ctype *type = parse_fixed_dimensions(c, base, 0);
    for (int i = 0; i < *rank; i++) type = wf_array_of(c, type, 0, NULL, name->where);
    return (wf_declared){name, type};
}

static void add_companion(wf_compiler *c, const char *grid, const char *suffix, wf_type type) {
    wf_module *module = c->module;
    size_t size = strlen(grid) + strlen(suffix) + 2;
    char *name = wf_arena_alloc(&module->arena, size, 1);
    snprintf(name, size, "%s.%s", grid, suffix);
    wf_table_decl table = {name, {type, .open = true}, .optional = true, .hidden = true};
    table.var = wf_new_var(module, name, WF_STORAGE_TABLE, type);
    table.var->array = true;
    table.var->index = module->table_count;
    WF_PUSH(&module->arena, module->tables, module->table_count, table);
}

void wf_add_grid_companions(wf_compiler *c, const char *name, int rank) {
    for (int axis = 0; axis < rank; axis++)
        add_companion(c, name, wf_phrase(c, "%d", axis), WF_F64);
    add_companion(c, name, "binned", WF_BOOL);
}

int wf_grid_rank(const wf_compiler *c, const wf_var *var) {
    var = wf_viewed_var(c, var);
    return var->storage == WF_STORAGE_TABLE ? c->module->tables[var->index].grid_rank : 0;
}

static wf_var *companion(const wf_compiler *c, const wf_var *grid, int number) {
    return c->module->tables[wf_viewed_var(c, grid)->index + 1 + number].var;
}

static wf_inst *length_of(wf_compiler *c, wf_var *table) {
    return wf_extent(c, &(wf_ctype){.kind = TYPE_ARRAY}, table);
}

int wf_open_dimensions(const wf_ctype *type) {
    int count = 0;
    for (; type->kind == TYPE_ARRAY && !type->length; type = type->base) count++;
    return count;
}

wf_inst *wf_grid_extent(wf_compiler *c, const wf_ctype *array, const wf_var *grid) {
    int rank = wf_grid_rank(c, grid);
    wf_inst *coordinates = length_of(c, companion(c, grid, rank - wf_open_dimensions(array)));
    return wf_operate(c, WF_OP_SUB, coordinates, length_of(c, companion(c, grid, rank)));
}

// coordinates = "coordinates" "(" assignment "," constant ")"
wf_value wf_parse_coordinates(wf_compiler *c, const wf_token *name) {
    wf_value grid = wf_read(c, wf_parse_argument(c, name, 0, 2));
    bool is_pointer = grid.type->kind == TYPE_POINTER && grid.vars;
    int rank = is_pointer ? 1 + wf_open_dimensions(grid.type->base) : 0;
    // Where a function is given NULL for a grid, its coordinates are as empty.
    bool unknown = is_pointer && (grid.stand_in || grid.null);
    if (!unknown && (!rank || wf_grid_rank(c, grid.vars[0]) != rank || !wf_is_zero(grid.index)))
        wf_reject(c, grid.token->where,
                  "coordinates() takes a whole grid, as `table grid double B[][];` declares one");
    wf_value given = wf_parse_argument(c, name, 1, 2);
    wf_inst *axis = wf_as_integer(c, given, "an axis");
    if (!wf_is_const(axis) || axis->bits >= (uint64_t)rank)
        wf_reject(c, given.token->where, "the axis must be a constant from 0 to %d", rank - 1);
    wf_end_arguments(c, name, 2);

    const wf_ctype *type = wf_pointer_to(c, wf_const_type(c, wf_number_type(WF_F64)));
    wf_value result = {type, name, .readonly = true, .stand_in = grid.stand_in};
    if (unknown) {
        result.vars = wf_null_pointer(c, type, name).vars;
        result.length = grid.length;
    } else {
        result.vars = WF_NEW(&c->arena, wf_var *, 1);
        result.vars[0] = companion(c, grid.vars[0], (int)axis->bits);
        result.length = length_of(c, result.vars[0]);
    }
    return result;
}
