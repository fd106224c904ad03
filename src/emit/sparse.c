// sparse.c: prints what posts fills to sparse outputs, and the program that tends a GPU's tables.
#include "fold/sparse.h"

#include "emit/emit.h"
#include "emit/printer.h"

bool wf_is_sparse(const wf_printer *p) {
    return wf_has_sparse_outputs(p->lowered->module.outputs, p->lowered->module.output_count);
}

// A GPU numbers the sparse outputs among themselves.
static int number_of(const wf_module *module, int output) {
    int number = 0;
    for (int i = 0; i < output; i++) number += wf_output_is_sparse(&module->outputs[i]);
    return number;
}

void wf_print_post(wf_printer *p) {
    const wf_inst *inst = p->inst;
    const wf_module *module = &p->lowered->module;
    const wf_output *output = &module->outputs[inst->index];
    p->vector = inst->mask;
    for (p->part = 0; p->part < (p->vector ? p->lowered->registers : 1); p->part++) {
        wf_text_printf(p->out, "%*s{ const %su64 posted[] = {", 4 * (p->depth < 20 ? p->depth : 20),
                       "", p->vector ? "v" : "");
        for (int i = 0; i < inst->arg_count; i++) {
            wf_text_put(p->out, i ? ", " : "");
            wf_print_value(p, inst->args[i]);
        }
        wf_text_printf(p->out, "}; wf_post_%s(t, %d, %s%d", output->kept ? "top" : "entry",
                       wf_for_cpu(p) ? inst->index : number_of(module, inst->index),
                       wf_for_cpu(p) || output->kept ? "posted, " : "",
                       wf_for_cpu(p) || output->kept ? inst->arg_count : wf_key_axes(output));
        wf_print(p, p->vector ? ", $m); }\n" : wf_for_cpu(p) ? ", 1); }\n" : "); }\n");
    }
}

void wf_print_gpu_sparse(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    bool has_keys = false;
    wf_text_put(p->out, "#define WF_KEYED_OUTPUTS(X)");
    for (int i = 0, number = 0; i < lowered->module.output_count; i++) {
        const wf_output *output = &lowered->module.outputs[i];
        if (wf_key_axes(output))
            wf_text_printf(p->out, " X(%d, %d, %d, %d)", number, wf_key_axes(output),
                           wf_gpu_entry_words(output), wf_output_has(output, WF_ROLE_BEST));
        has_keys |= wf_key_axes(output) > 0;
        number += wf_output_is_sparse(output);
    }
    wf_text_put(p->out, "\n");
    wf_print_define(p, "HAS_KEYS", has_keys);
    wf_print_define(p, "ENTRY_ROWS", lowered->entry_rows);
    wf_print_define(p, "ENTRY_TILE_AT", lowered->entry_tile_at);
    wf_print_define(p, "ENTRY_REPLICAS", lowered->entry_replicas);
    if (lowered->entry_rows) wf_print_define(p, "ENTRY_TILE", 1);
    wf_print_prelude(p, "sparse_head");
    if (has_keys) wf_print_prelude(p, "gpu_entries");
    wf_print_prelude(p, "gpu_sparse");
}

void wf_print_entry_tools(const wf_target *target, int block, wf_text *out) {
    wf_printer *p = &(wf_printer){.out = out};
    wf_print_dialect(p, target, block, 0);
    static const char *const preludes[] = {"gpu_atomics", "sparse_head", "gpu_entries",
                                           "gpu_entry_tools"};
    for (size_t i = 0; i < WF_COUNT_OF(preludes); i++) wf_print_prelude(p, preludes[i]);
}
