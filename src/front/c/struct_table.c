// struct_table.c: tables of structs, which end here: each becomes ordinary tables.
//
// Members that are single numbers of one type share a table, so that a look-up finds them in one
// line of the cache. A member that is an array has a table to itself. Each but the first is named
// for its first member.
#include "front/c/parse.h"

static bool is_single(const wf_shape *shape) { return shape->rank == shape->is_complex; }

// Gives each member its table, counted from the first, and its column. Returns how many tables.
static int arrange(wf_table_member *members, int count, wf_shape *shapes) {
    int tables = 0, shared[WF_F64 + 1] = {0}; // by type: 1 + its table
    for (wf_table_member *member = members; member < members + count; member++) {
        wf_shape shape = member->shape;
        if (!is_single(&shape)) {
            shapes[member->table = tables++] = shape;
            continue;
        }
        if (!shared[shape.type]) {
            shapes[tables++] = (wf_shape){shape.type, .open = true, .rank = 1};
            shared[shape.type] = tables;
        }
        member->table = shared[shape.type] - 1;
        member->column = shapes[member->table].extents[0];
        shapes[member->table].extents[0] += wf_shape_width(&shape);
    }
    return tables;
}

void wf_declare_struct_table(wf_compiler *c, wf_declared declared, wf_table_decl whole) {
    wf_module *module = c->module;
    const wf_token *name = declared.name;
    wf_flat_members parts = wf_flatten_members(c, declared);
    wf_table_member *members = WF_NEW(&module->arena, wf_table_member, (size_t)parts.count);
    for (int i = 0; i < parts.count; i++)
        members[i] = (wf_table_member){parts.items[i].path + 1, .shape = parts.items[i].shape};
    wf_shape *shapes = WF_NEW(&c->arena, wf_shape, (size_t)parts.count);
    int count = arrange(members, parts.count, shapes), first = module->table_count;
    whole.members = members;
    whole.member_count = parts.count;
    for (int k = 0; k < count; k++) {
        wf_table_decl table = {.optional = true, .hidden = true};
        if (!k) table = whole;
        const wf_table_member *leader = members;
        while (leader->table != k) leader++;
        table.name = wf_joined(c, name->name->text, k ? "." : "", k ? leader->name : "");
        table.shape = shapes[k];
        table.var = wf_new_var(module, wf_phrase(c, "%s", name->name->text), WF_STORAGE_TABLE,
                               wf_type_widened(table.shape.type));
        table.var->array = true;
        wf_number_declaration(c, name, table.var, module->table_count);
        WF_PUSH(&module->arena, module->tables, module->table_count, table);
    }
    wf_value object = wf_new_variables(c, name->name->text, declared.type, WF_STORAGE_TABLE);
    for (int i = 0; i < parts.count; i++) {
        const wf_table_decl *table = &module->tables[first + members[i].table];
        const wf_shape *shape = &members[i].shape;
        wf_place_part(c, &object, &parts.items[i], table->var, members[i].column,
                      is_single(shape) ? table->shape.extents[0] : 1 + shape->is_complex);
    }
    wf_declare(c, name->name, name->where, SYMBOL_VALUE, object);
}
