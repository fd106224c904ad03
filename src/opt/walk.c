// walk.c: the traversals that the passes share.
#include "opt/opt.h"

void wf_list_functions(wf_module *module) {
    module->functions = wf_reachable(&module->arena, module, module->event, &module->listed);
}

void wf_visit(const wf_block *block, wf_visitor *visit, void *context) {
    WF_EACH (inst, block) {
        visit(context, inst);
        wf_visit(&inst->body, visit, context);
        wf_visit(&inst->otherwise, visit, context);
    }
}

static wf_inst *inst_for(wf_inst **insts, wf_inst *inst) {
    return inst && insts[inst->id] ? insts[inst->id] : inst;
}
static wf_var *var_for(wf_var **vars, wf_var *var) {
    return var && vars[var->id] ? vars[var->id] : var;
}

wf_inst *wf_copy_inst(wf_builder *b, const wf_inst *inst, wf_inst **insts, wf_var **vars) {
    wf_inst *copy = insts[inst->id] =
        wf_build(b, inst->op, inst->type, inst->arg_count, inst->args);
    for (int i = 0; i < inst->arg_count; i++) copy->args[i] = inst_for(insts, inst->args[i]);
    if (inst->op == WF_OP_DECLARE) vars[inst->var->id] = wf_copy_var(b->module, inst->var);
    copy->bits = inst->bits;
    copy->index = inst->index;
    copy->fault = inst->fault;
    copy->text = inst->text;
    copy->callee = inst->callee;
    copy->var = var_for(vars, inst->var);
    copy->target = inst_for(insts, inst->target);
    for (int i = 0, count = 0; inst->callee && i < inst->callee->reference_count; i++)
        WF_PUSH(&b->module->arena, copy->references, count, var_for(vars, inst->references[i]));
    return copy;
}

bool wf_holds(const wf_block *block, const wf_inst *wanted) {
    WF_EACH (inst, block)
        if (inst == wanted || wf_holds(&inst->body, wanted) || wf_holds(&inst->otherwise, wanted))
            return true;
    return false;
}

int wf_count_writes(const wf_block *block, const wf_var *var) {
    int count = 0;
    WF_EACH (inst, block) {
        count += inst->var == var && inst->op != WF_OP_LOAD;
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            count += inst->references[i] == var;
        count += wf_count_writes(&inst->body, var) + wf_count_writes(&inst->otherwise, var);
    }
    return count;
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

void wf_rewrite(wf_module *module, wf_rewriter *rewrite, void *context) {
    WF_EACH_FUNCTION (function, module) rewrite_block(module, &function->body, rewrite, context);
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
    case WF_OP_POST:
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
