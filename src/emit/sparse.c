// sparse.c: prints what posts fills to sparse outputs, and the program that tends a GPU's tables.
#include "fold/sparse.h"

#include "emit/emit.h"
#include "emit/printer.h"
#include "opt/opt.h"

bool wf_is_sparse(const wf_printer *p) {
    return wf_has_sparse_outputs(p->lowered->module.outputs, p->lowered->module.output_count);
}

int wf_sparse_number(const wf_module *module, int output) {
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
                       wf_for_cpu(p) ? inst->index : wf_sparse_number(module, inst->index),
                       wf_for_cpu(p) || output->kept ? "posted, " : "",
                       wf_for_cpu(p) || output->kept ? inst->arg_count : wf_key_axes(output));
        wf_print(p, p->vector ? ", $m); }\n" : wf_for_cpu(p) ? ", 1); }\n" : "); }\n");
    }
}

static void count_post(void *count, wf_inst *inst) { *(int *)count += inst->op == WF_OP_POST; }

// As X(number), and as X(number, keys, the words of an entry, whether it keeps the best, its tile).
static void print_outputs(wf_printer *p) {
    enum { MOST_INLINE_POSTS = 2 };
    const wf_lowered *lowered = p->lowered;
    const wf_module *module = &lowered->module;
    int number = 0, tile = lowered->entry_tile_at, keyed = 0, posts = 0;
    wf_text_put(p->out, "#define WF_TOPS(X)");
    for (int i = 0; i < module->output_count; i++) {
        if (module->outputs[i].kept) wf_text_printf(p->out, " X(%d)", number);
        number += wf_output_is_sparse(&module->outputs[i]);
    }
    wf_text_put(p->out, "\n#define WF_KEYED_OUTPUTS(X)");
    for (int i = 0; i < module->output_count; i++) {
        const wf_output *output = &module->outputs[i];
        if (!wf_key_axes(output)) continue;
        int words = wf_entry_tile_words(output, lowered->entry_rows);
        wf_text_printf(p->out, " X(%d, %d, %d, %d, %d)", wf_sparse_number(module, i),
                       wf_key_axes(output), wf_gpu_entry_words(output),
                       wf_output_has(output, WF_ROLE_BEST), words ? tile : -1);
        tile += words;
        keyed++;
    }
    wf_text_put(p->out, "\n");
    WF_EACH_FUNCTION (function, module) wf_visit(&function->body, count_post, &posts);
    wf_print_define(p, "HAS_KEYS", keyed > 0);
    wf_print_define(p, "FEW_ENTRIES", posts <= MOST_INLINE_POSTS && !lowered->target.serial);
    wf_print_define(p, "ENTRY_ROWS", lowered->entry_rows);
}

void wf_print_gpu_sparse(wf_printer *p) {
    print_outputs(p);
    wf_print_prelude(p, "sparse_head");
    wf_text_put(p->out, "#if WF_HAS_KEYS\n");
    wf_print_prelude(p, "gpu_entries");
    wf_text_put(p->out, "#endif\n");
    wf_print_prelude(p, "gpu_sparse");
}

void wf_print_entry_tools(const wf_target *target, int block, wf_text *out) {
    wf_printer *p = &(wf_printer){.out = out};
    wf_print_dialect(p, target, block, 0);
    static const char *const preludes[] = {"gpu_atomics", "sparse_head", "gpu_entries",
                                           "gpu_entry_tools"};
    for (size_t i = 0; i < WF_COUNT_OF(preludes); i++) wf_print_prelude(p, preludes[i]);
}
