// gpu.c: assembles a program for CUDA or OpenCL, which differ only in their first prelude.
#include "emit/printer.h"

// The kernel's arguments, in the order that emit.h promises, as X(type, name).
static void print_arguments(wf_printer *p) {
    const wf_module *module = &p->lowered->module;
    wf_text_put(p->out, "#define WF_ARGUMENTS(X)");
    for (int i = 0; i < module->input_count; i++) {
        const wf_input *input = &module->inputs[i];
        wf_text_printf(p->out, " \\\n    X(WF_GLOBAL const %s *, values%d)",
                       wf_c_type(input->shape.type), i);
        if (input->shape.open) wf_text_printf(p->out, " X(WF_GLOBAL const i32 *, offsets%d)", i);
        if (input->optional) wf_text_printf(p->out, " X(i32, present%d)", i);
    }
    for (int i = 0; i < module->output_count; i++)
        if (module->outputs[i].kind == WF_OUTPUT_ROWS)
            wf_text_printf(p->out, " \\\n    X(WF_GLOBAL u64 *, rows%d) X(u64, capacity%d)", i, i);
    wf_text_put(p->out, "\n");
    for (int i = 0; i < module->output_count; i++)
        if (module->outputs[i].kind == WF_OUTPUT_ROWS)
            wf_text_printf(p->out, "#define WF_ROW_COUNTER%d %zu\n", i,
                           p->lowered->layout.row_counters[i]);
}

// The inputs of which each event has one value, as X(type, input).
static void print_singles(wf_printer *p) {
    const wf_module *module = &p->lowered->module;
    wf_text_put(p->out, "#define WF_SINGLES(X)");
    for (int i = 0; i < module->input_count; i++)
        if (wf_is_single(&module->inputs[i]))
            wf_text_printf(p->out, " X(%s, %d)", wf_c_type(module->inputs[i].shape.type), i);
    wf_text_put(p->out, "\n");
}

void wf_print_for_gpu(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    const wf_schedule *schedule = &lowered->recipe.schedule;
    wf_print_constants(p);
    wf_text_printf(p->out,
                   "#define WF_BLOCK %d\n#define WF_UNROLL %d\n#define WF_MAY_SPIN %d\n#define "
                   "WF_HAS_BESTS %d\n",
                   schedule->block, schedule->unroll, lowered->counts_steps,
                   lowered->best_count > 0);
    print_arguments(p);
    print_singles(p);

    wf_print_prelude(p, lowered->target.dialect == WF_DIALECT_CUDA ? "cuda" : "opencl");
    wf_print_prelude(p, "common");
    wf_print_prelude(p, "gpu");
    wf_print_prelude(p, "gpu_sums");
    wf_print_prelude(p, "gpu_totals");
    wf_print_channels(p);
    wf_print_functions(p);
    wf_print_prelude(p, "gpu_main");
}
