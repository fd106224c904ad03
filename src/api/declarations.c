// declarations.c: tells a caller what a kernel declares.
#include "api/api.h"

static bool reserve(wf_module *module, wf_declarations *list, int count) {
    list->items = WF_NEW(&module->arena, wf_declaration, (size_t)count + 1);
    return list->items;
}

static wf_declaration *declare(wf_declarations *list, const char *name, const wf_shape *shape) {
    wf_declaration *next = &list->items[list->count++];
    *next = (wf_declaration){name,        shape->type,    shape->open,
                             shape->rank, shape->extents, .is_complex = shape->is_complex};
    return next;
}

static bool declare_table(wf_kernel *kernel, const wf_table_decl *table) {
    wf_declaration *declared = declare(&kernel->tables, table->name, &table->shape);
    wf_declarations members = {0};
    if (!table->member_count) return true;
    const wf_declaration **each =
        WF_NEW(&kernel->module->arena, const wf_declaration *, (size_t)table->member_count);
    if (!each || !reserve(kernel->module, &members, table->member_count)) return false;
    for (int m = 0; m < table->member_count; m++)
        each[m] = declare(&members, table->members[m].name, &table->members[m].shape);
    declared->members = each;
    declared->member_count = members.count;
    return true;
}

typedef struct uses {
    wf_module *module;
    bool *functions, *params, *tables; // by index
} uses;

static void note_uses(const uses *found, const wf_block *block) {
    WF_EACH (inst, block) {
        int references = inst->callee ? inst->callee->reference_count : 0;
        for (int i = 0; i <= references && inst->op != WF_OP_HAS; i++) {
            const wf_var *var = i < references ? inst->references[i] : inst->var;
            if (!var) continue;
            if (var->storage == WF_STORAGE_INPUT) found->module->inputs[var->index].unused = false;
            if (var->storage == WF_STORAGE_PARAM) found->params[var->index] = true;
            if (var->storage == WF_STORAGE_TABLE) found->tables[var->index] = true;
        }
        note_uses(found, &inst->body);
        note_uses(found, &inst->otherwise);
        if (!inst->callee || found->functions[inst->callee->id]) continue;
        found->functions[inst->callee->id] = true;
        note_uses(found, &inst->callee->body);
    }
}

static bool find_uses(wf_module *module, uses *found) {
    *found = (uses){module, WF_NEW(&module->arena, bool, (size_t)module->function_count + 1),
                    WF_NEW(&module->arena, bool, (size_t)module->param_count + 1),
                    WF_NEW(&module->arena, bool, (size_t)module->table_count + 1)};
    if (!found->functions || !found->params || !found->tables) return false;
    for (int i = 0; i < module->input_count; i++) module->inputs[i].unused = true;
    note_uses(found, &module->event->body);
    return true;
}

wf_status wf_kernel_waive_unused(wf_kernel *kernel, wf_error *err) {
    wf_module *module = kernel->module;
    uses found;
    if (!find_uses(module, &found)) return wf_out_of_memory(err);
    for (wf_input *input = module->inputs; input < module->inputs + module->input_count; input++) {
        if (!input->unused || input->optional) continue;
        input->optional = true;
        input->fallback = wf_arena_alloc(&module->arena, wf_shape_bytes(input->shape), 1);
        if (!input->fallback) return wf_out_of_memory(err);
    }
    for (int i = 0; i < module->param_count; i++) {
        wf_param *param = &module->params[i];
        if (found.params[i] || param->initial) continue;
        param->initial = wf_arena_alloc(&module->arena, wf_shape_bytes(param->shape), 1);
        if (!param->initial) return wf_out_of_memory(err);
    }
    for (int i = module->table_count; i--;) { // a hidden table is part of the one before it
        if (i && module->tables[i].hidden) found.tables[i - 1] |= found.tables[i];
        module->tables[i].optional |= !found.tables[i];
    }
    return WF_OK;
}

wf_status wf_kernel_list_declarations(wf_kernel *kernel, wf_error *err) {
    wf_module *module = kernel->module;
    kernel->fields = WF_NEW(&module->arena, wf_declarations, (size_t)module->output_count + 1);
    uses found;
    if (!kernel->fields || !find_uses(module, &found) ||
        !reserve(module, &kernel->inputs, module->input_count) ||
        !reserve(module, &kernel->params, module->param_count) ||
        !reserve(module, &kernel->tables, module->table_count))
        return wf_out_of_memory(err);

    for (int i = 0; i < module->input_count; i++) {
        wf_input *input = &module->inputs[i];
        if (input->level) continue;
        wf_declaration *declared = declare(&kernel->inputs, input->name, &input->shape);
        declared->columns = input->columns;
        declared->column_count = input->column_count;
    }
    for (int i = 0; i < module->param_count; i++)
        declare(&kernel->params, module->params[i].name, &module->params[i].shape);
    for (int i = 0; i < module->table_count; i++)
        if (!module->tables[i].hidden && !declare_table(kernel, &module->tables[i]))
            return wf_out_of_memory(err);
    for (int i = 0; i < module->output_count; i++) {
        const wf_output *rows = &module->outputs[i];
        if (!reserve(module, &kernel->fields[i], rows->field_count)) return wf_out_of_memory(err);
        for (int k = 0; k < rows->field_count; k++)
            declare(&kernel->fields[i], rows->fields[k].name, &rows->fields[k].shape);
    }
    return WF_OK;
}

static const wf_declaration *item_of(const wf_declarations *list, int index) {
    return index >= 0 && index < list->count ? &list->items[index] : NULL;
}

const wf_declaration *wf_kernel_input(const wf_kernel *kernel, int index) {
    return item_of(&kernel->inputs, index);
}

const wf_declaration *wf_kernel_param(const wf_kernel *kernel, int index) {
    return item_of(&kernel->params, index);
}

const wf_declaration *wf_kernel_table(const wf_kernel *kernel, int index) {
    return item_of(&kernel->tables, index);
}

const char *wf_kernel_output(const wf_kernel *kernel, int output) {
    bool exists = output >= 0 && output < kernel->module->output_count &&
                  !kernel->module->outputs[output].hidden;
    return exists ? kernel->module->outputs[output].name : NULL;
}

const wf_declaration *wf_kernel_field(const wf_kernel *kernel, int output, int index) {
    return wf_kernel_output(kernel, output) ? item_of(&kernel->fields[output], index) : NULL;
}
