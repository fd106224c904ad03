// declarations.c: tells a caller what a kernel declares.
#include "api/api.h"

static wf_declaration declare(const char *name, const wf_shape *shape) {
    return (wf_declaration){name, shape->type, shape->open, shape->rank, shape->extents, NULL, 0};
}

wf_declaration wf_kernel_input(const wf_kernel *kernel, int index) {
    if (index < 0 || index >= kernel->module->input_count) return (wf_declaration){0};
    const wf_input *input = &kernel->module->inputs[index];
    wf_declaration found = declare(input->name, &input->shape);
    found.columns = input->columns;
    found.column_count = input->column_count;
    return found;
}

wf_declaration wf_kernel_param(const wf_kernel *kernel, int index) {
    if (index < 0 || index >= kernel->module->param_count) return (wf_declaration){0};
    const wf_param *param = &kernel->module->params[index];
    return declare(param->name, &param->shape);
}

wf_declaration wf_kernel_table(const wf_kernel *kernel, int index) {
    const wf_module *module = kernel->module;
    for (const wf_table_decl *t = module->tables; t < module->tables + module->table_count; t++)
        if (!t->hidden && index-- == 0) return declare(t->name, &t->shape);
    return (wf_declaration){0};
}

const char *wf_kernel_output(const wf_kernel *kernel, int output) {
    bool exists = output >= 0 && output < kernel->module->output_count;
    return exists ? kernel->module->outputs[output].name : NULL;
}

wf_declaration wf_kernel_field(const wf_kernel *kernel, int output, int index) {
    if (!wf_kernel_output(kernel, output)) return (wf_declaration){0};
    const wf_output *rows = &kernel->module->outputs[output];
    if (index < 0 || index >= rows->field_count) return (wf_declaration){0};
    return declare(rows->fields[index].name, &rows->fields[index].shape);
}
