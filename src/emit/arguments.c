// arguments.c: counts a GPU kernel's arguments. Each is taken to fill 8 bytes, as padding may make
// it.
#include "emit/arguments.h"

enum { ARGUMENT_BYTES = 8, FIXED_ARGUMENTS = 6, ARGUMENTS_OF_ROWS = 2 };

int wf_column_arguments(const wf_module *module) {
    int count = 0;
    for (int i = 0; i < module->input_count; i++)
        count += 1 + module->inputs[i].shape.open + module->inputs[i].optional;
    return count;
}

static int room_for_columns(const wf_module *module, const wf_target *target) {
    int room = target->argument_bytes / ARGUMENT_BYTES - FIXED_ARGUMENTS;
    for (int i = 0; i < module->output_count; i++)
        if (module->outputs[i].field_count) room -= ARGUMENTS_OF_ROWS;
    return room;
}

bool wf_bundles_columns(const wf_module *module, const wf_target *target) {
    return module->input_count && wf_column_arguments(module) > room_for_columns(module, target);
}

wf_status wf_check_arguments(const wf_module *module, const wf_target *target, wf_error *err) {
    if (room_for_columns(module, target) >= 1) return WF_OK;
    int most = (target->argument_bytes / ARGUMENT_BYTES - FIXED_ARGUMENTS - 1) / ARGUMENTS_OF_ROWS;
    return wf_fail(err, WF_EDECLINED,
                   "this device gives a kernel %d bytes of arguments, which is room for %d outputs "
                   "of rows",
                   target->argument_bytes, most);
}
