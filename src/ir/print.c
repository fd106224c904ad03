// print.c: IR as text, for people.
#include <inttypes.h>

#include "base/bits.h"
#include "ir/ir.h"

static void print_var(const wf_var *var, wf_text *out) {
    wf_text_printf(out, " %s.%d", var->name ? var->name : "", var->id);
}

static void print_constant(const wf_inst *inst, wf_text *out) {
    if (inst->type == WF_F32) {
        wf_text_printf(out, " %s", wf_format_float(wf_float_of_bits((uint32_t)inst->bits)).text);
    } else if (inst->type == WF_F64) {
        wf_text_printf(out, " %s", wf_format_double(wf_double_of_bits(inst->bits)).text);
    } else if (wf_type_is_signed(inst->type)) {
        wf_text_printf(out, " %" PRId64, (int64_t)inst->bits);
    } else {
        wf_text_printf(out, " %" PRIu64, inst->bits);
    }
}

static void print_block(const wf_block *block, int depth, wf_text *out) {
    WF_EACH (inst, block) {
        wf_text_printf(out, "%*s", 2 * depth, "");
        if (wf_yields_value(inst))
            wf_text_printf(out, "%%%d: %s = ", inst->id, wf_type_name(inst->type));
        wf_text_put(out, wf_ops[inst->op].spelling);
        if (inst->op == WF_OP_CONST) print_constant(inst, out);
        if (inst->var) print_var(inst->var, out);
        if (inst->callee) wf_text_printf(out, " %s.%d", inst->callee->name, inst->callee->id);
        if (wf_ops[inst->op].flags & WF_INDEXED) wf_text_printf(out, " #%d", inst->index);
        for (int i = 0; i < inst->arg_count; i++) wf_text_printf(out, " %%%d", inst->args[i]->id);
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            print_var(inst->references[i], out);
        if (inst->op == WF_OP_DATA || inst->op == WF_OP_OFFSET)
            wf_text_printf(out, " +%" PRIu64, inst->bits);
        if (inst->mask) wf_text_printf(out, " where %%%d", inst->mask->id);
        if (inst->varying) wf_text_put(out, " (varying)");
        if (inst->target) wf_text_printf(out, " @%d", inst->target->id);
        if (inst->op == WF_OP_BLOCK || inst->op == WF_OP_LOOP)
            wf_text_printf(out, " @%d", inst->id);
        wf_text_put(out, "\n");
        print_block(&inst->body, depth + 1, out);
        if (inst->otherwise.first) wf_text_printf(out, "%*selse\n", 2 * depth, "");
        print_block(&inst->otherwise, depth + 1, out);
    }
}

void wf_module_print(const wf_module *module, wf_text *out) {
    wf_arena arena = {0};
    int count;
    wf_function **functions = wf_reachable(&arena, module, module->event, &count);
    for (int f = 0; f < count; f++) {
        const wf_function *function = functions[f];
        wf_text_printf(out, "%sfunction %s.%d", f ? "\n" : "", function->name, function->id);
        for (int i = 0; i < function->value_count; i++) print_var(function->values[i], out);
        if (function->reference_count) wf_text_put(out, " &");
        for (int i = 0; i < function->reference_count; i++) print_var(function->references[i], out);
        wf_text_put(out, "\n");
        print_block(&function->body, 1, out);
    }
    out->failed |= !functions;
    wf_arena_release(&arena);
}
