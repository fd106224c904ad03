// open_numbers.c: makes data of a kernel's numbers, so that one compile serves any values of them.
#include "opt/opt.h"

enum { LEAST_ROOM = 1 << 10, MOST_ROOM = 1 << 20 };

wf_var *wf_new_number(wf_module *module, wf_type type, wf_scalar bits) {
    wf_var *var = wf_new_var(module, "number", WF_STORAGE_CONSTANT, type);
    wf_scalar *value = WF_NOTES(module, wf_scalar, 1);
    *value = bits;
    var->values = value;
    var->opaque = true;
    return var;
}

// A number that meets one of these bounds a loop or an index, and the optimiser needs to see it.
static bool is_count(const wf_inst *inst) {
    return inst->op == WF_OP_LENGTH ||
           (inst->op == WF_OP_LOAD && inst->var->storage == WF_STORAGE_LOCAL);
}

static void open_operands(void *module, wf_inst *inst) {
    bool compares = inst->op == WF_OP_EQ || inst->op == WF_OP_NE || inst->op == WF_OP_LT ||
                    inst->op == WF_OP_LE;
    if (inst->arg_count != 2 || !(wf_ops[inst->op].flags & WF_PURE)) return;
    for (int i = 0; i < 2; i++) {
        wf_inst *x = inst->args[i];
        if (x->op != WF_OP_CONST || x->type == WF_BOOL) continue;
        if (!wf_type_is_float(x->type) && (!compares || is_count(inst->args[!i]))) continue;
        x->var = wf_new_number(module, x->type, x->bits);
        x->op = WF_OP_LOAD;
        x->bits = 0;
    }
}

wf_status wf_open_numbers(wf_module *module, wf_error *err) {
    jmp_buf failure;
    if (setjmp(failure)) return wf_out_of_memory(err);
    module->arena.on_failure = &failure;
    wf_visit(&module->event->body, open_operands, module);
    module->arena.on_failure = NULL;
    module->open_numbers = true;
    for (wf_output *output = module->outputs; output < module->outputs + module->output_count;
         output++) {
        int32_t room = LEAST_ROOM, cells = wf_output_cells(output);
        while (room + 2 < cells && room < MOST_ROOM) room *= 4;
        if (output->axis_count && !wf_key_axes(output) && cells <= room + 2)
            output->room = room + 2;
    }
    return WF_OK;
}
