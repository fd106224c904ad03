// walk.c: the traversals that the passes share.
#include "lower/passes.h"

void wf_list_functions(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    lowered->functions =
        wf_reachable(&module->arena, module, module->event, &lowered->function_count);
}

void wf_visit(const wf_block *block, wf_visitor *visit, void *context) {
    WF_EACH (inst, block) {
        visit(context, inst);
        wf_visit(&inst->body, visit, context);
        wf_visit(&inst->otherwise, visit, context);
    }
}

void wf_follow_replacements(wf_inst *inst) {
    for (int i = 0; i < inst->arg_count; i++)
        while (inst->args[i]->replacement) inst->args[i] = inst->args[i]->replacement;
}

wf_inst *wf_block_take(wf_block *block) {
    wf_inst *first = block->first;
    *block = (wf_block){0};
    return first;
}

static void rewrite_block(wf_module *module, wf_block *block, wf_rewriter *rewrite, void *context) {
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        wf_follow_replacements(inst);
        rewrite_block(module, &inst->body, rewrite, context);
        rewrite_block(module, &inst->otherwise, rewrite, context);
        wf_inst *result = rewrite(context, &(wf_builder){module, block, inst->where}, inst);
        if (result == inst) {
            wf_block_append(block, inst);
        } else {
            inst->replacement = result;
        }
    }
}

void wf_rewrite(wf_lowered *lowered, wf_rewriter *rewrite, void *context) {
    WF_EACH_FUNCTION (function, lowered)
        rewrite_block(&lowered->module, &function->body, rewrite, context);
}

int wf_cost(const wf_inst *inst) {
    switch (inst->op) {
    case WF_OP_CONST:
    case WF_OP_BITCAST:
    case WF_OP_BLOCK: return 0;
    case WF_OP_DECLARE:
    case WF_OP_LOAD:
    case WF_OP_STORE: return inst->var->array ? 4 : 0;
    case WF_OP_ITEM:
    case WF_OP_DATA:
    case WF_OP_TWINS:
    case WF_OP_CHECK_INDEX:
    case WF_OP_COUNT:
    case WF_OP_CALL: return 4;
    case WF_OP_DIV:
    case WF_OP_REM:
    case WF_OP_SQRT: return 8;
    case WF_OP_DEPOSIT:
    case WF_OP_BEST:
    case WF_OP_APPEND: return 16;
    case WF_OP_FILL: return 32;
    default: return 1;
    }
}

static void add_cost(void *total, wf_inst *inst) { *(int64_t *)total += wf_cost(inst); }

int64_t wf_block_cost(const wf_block *block) {
    int64_t total = 0;
    wf_visit(block, add_cost, &total);
    return total;
}
