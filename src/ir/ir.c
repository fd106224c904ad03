// ir.c: the op table, and the walk over a module's call graph.
#include "ir/ir.h"

#include <stdlib.h>

#define AS_INFO(name, spelling, operands, flags) [WF_OP_##name] = {spelling, operands, flags},
const wf_op_info wf_ops[WF_OP_TOTAL] = {WF_OPS(AS_INFO)};

void wf_module_free(wf_module *module) {
    if (!module) return;
    wf_arena_release(&module->arena);
    free(module);
}

typedef struct walk {
    bool *seen;
    wf_function **order;
    int count;
} walk;

static void visit_function(walk *w, wf_function *function);

static void visit_block(walk *w, const wf_block *block) {
    WF_EACH (inst, block) {
        if (inst->op == WF_OP_CALL) visit_function(w, inst->callee);
        visit_block(w, &inst->body);
        visit_block(w, &inst->otherwise);
    }
}

static void visit_function(walk *w, wf_function *function) {
    if (w->seen[function->id]) return;
    w->seen[function->id] = true;
    visit_block(w, &function->body);
    w->order[w->count++] = function;
}

wf_function **wf_reachable(wf_arena *arena, const wf_module *module, wf_function *root,
                           int *count) {
    size_t most = (size_t)module->function_count;
    walk w = {WF_NEW(arena, bool, most), WF_NEW(arena, wf_function *, most), 0};
    if (w.seen && w.order) visit_function(&w, root);
    for (int f = 0; module->original && f < w.count; f++) // while it is being differentiated
        for (int i = 0; w.order[f]->derivatives && i < w.order[f]->value_count; i++)
            if (w.order[f]->derivatives[i]) visit_function(&w, w.order[f]->derivatives[i]);
    *count = w.count;
    return w.count ? w.order : NULL;
}
