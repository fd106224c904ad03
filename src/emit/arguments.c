// arguments.c: counts a GPU kernel's arguments. Each is taken to fill 8 bytes, as padding may make
// it.
#include "emit/arguments.h"
#include "fold/sparse.h"

enum { ARGUMENT_BYTES = 8, FIXED_ARGUMENTS = 6, ARGUMENTS_OF_ROWS = 2 };

int wf_column_arguments(const wf_module *module) {
    int count = 0;
    for (int i = 0; i < module->input_count; i++)
        count += 1 + module->inputs[i].shape.open + module->inputs[i].optional;
    return count;
}

static int room_for_columns(const wf_module *module, const wf_target *target) {
    bool has_rows = false;
    for (int i = 0; i < module->output_count; i++) has_rows |= module->outputs[i].field_count > 0;
    return target->argument_bytes / ARGUMENT_BYTES - FIXED_ARGUMENTS -
           has_rows * ARGUMENTS_OF_ROWS -
           wf_has_sparse_outputs(module->outputs, module->output_count);
}

bool wf_bundles_columns(const wf_module *module, const wf_target *target) {
    return module->input_count && wf_column_arguments(module) > room_for_columns(module, target);
}
