// verify.c: checks the rules of ir.h, so that a faulty pass is caught where it runs.
#include "ir/ir.h"

typedef struct verifier {
    wf_arena arena;
    const wf_module *module;
    bool *inst_open, *var_open; // by id: in scope here
    const wf_inst *culprit;
    const char *broken;
} verifier;

static bool var_usable(const verifier *v, const wf_var *var) {
    return var && (var->storage > WF_STORAGE_REFERENCE || v->var_open[var->id]);
}

static bool operands_are(const wf_inst *inst, int from, wf_type type) {
    for (int i = from; i < inst->arg_count; i++)
        if (inst->args[i]->type != type) return false;
    return true;
}

static bool call_fits(const verifier *v, const wf_inst *call) {
    const wf_function *callee = call->callee;
    if (!callee || call->arg_count != callee->value_count) return false;
    for (int i = 0; i < callee->value_count; i++)
        if (call->args[i]->type != callee->values[i]->type) return false;
    for (int i = 0; i < callee->reference_count; i++) {
        const wf_var *given = call->references[i], *wanted = callee->references[i];
        if (!var_usable(v, given) || given->storage > WF_STORAGE_STATE) return false;
        if (given->type != wanted->type || given->array != wanted->array) return false;
    }
    return true;
}

static bool fill_fits(const verifier *v, const wf_inst *fill) {
    if (fill->index < 0 || fill->index >= v->module->output_count) return false;
    const wf_output *output = &v->module->outputs[fill->index];
    if (output->field_count) return (size_t)fill->arg_count + 2 == wf_row_words(output);
    if (output->kept) return fill->arg_count == 1 + output->payload_count;
    for (int i = 0; i < fill->arg_count; i++)
        if (fill->args[i]->type == WF_BOOL) return false;
    return fill->arg_count ==
           output->axis_count + wf_kind_of(output)->takes_value + output->weighted;
}

static bool well_typed(const verifier *v, const wf_inst *inst) {
    wf_type type = inst->type, first = inst->arg_count ? inst->args[0]->type : WF_BOOL;
    const wf_var *var = inst->var;
    switch (inst->op) {
    case WF_OP_ADD:
    case WF_OP_SUB:
    case WF_OP_MUL:
    case WF_OP_DIV:
    case WF_OP_NEG: return type != WF_BOOL && operands_are(inst, 0, type);
    case WF_OP_REM:
    case WF_OP_SHL:
    case WF_OP_SHR: return wf_type_is_integer(type) && operands_are(inst, 0, type);
    case WF_OP_AND:
    case WF_OP_OR:
    case WF_OP_XOR:
    case WF_OP_NOT: return !wf_type_is_float(type) && operands_are(inst, 0, type);
    case WF_OP_EQ:
    case WF_OP_NE:
    case WF_OP_LT:
    case WF_OP_LE: return type == WF_BOOL && first != WF_BOOL && operands_are(inst, 0, first);
    case WF_OP_SELECT: return first == WF_BOOL && operands_are(inst, 1, type);
    case WF_OP_BITCAST: return wf_type_size(first) == wf_type_size(type);
    case WF_OP_SQRT:
    case WF_OP_FMA:
    case WF_OP_ABS:
    case WF_OP_FLOOR:
    case WF_OP_CEIL:
    case WF_OP_TRUNC:
    case WF_OP_RINT: return wf_type_is_float(type) && operands_are(inst, 0, type);
    case WF_OP_LOAD:
        return var_usable(v, var) && type == var->type && inst->arg_count == var->array &&
               operands_are(inst, 0, WF_I32);
    case WF_OP_STORE:
        return var_usable(v, var) && var->storage <= WF_STORAGE_STATE && first == var->type &&
               inst->arg_count == 1 + var->array && operands_are(inst, 1, WF_I32);
    case WF_OP_DECLARE:
        return var && var->storage == WF_STORAGE_LOCAL && operands_are(inst, 0, WF_I32);
    case WF_OP_CHECK_INDEX: return wf_type_is_integer(first) && operands_are(inst, 1, WF_I32);
    case WF_OP_CHECK:
    case WF_OP_IF: return inst->arg_count > 0 && first == WF_BOOL;
    case WF_OP_FILL: return fill_fits(v, inst);
    case WF_OP_CALL: return call_fits(v, inst);
    default: return true;
    }
}

static const char *rule_broken_by(const verifier *v, const wf_inst *inst) {
    int operands = wf_ops[inst->op].operands;
    if (operands != WF_VARIADIC && operands != inst->arg_count)
        return "has the wrong operand count";
    for (int i = 0; i < inst->arg_count; i++)
        if (!inst->args[i] || !wf_yields_value(inst->args[i]) || !v->inst_open[inst->args[i]->id])
            return "uses a value that is not in scope";
    if (wf_yields_value(inst) && wf_type_widened(inst->type) != inst->type)
        return "has a narrow type";
    if (inst->op == WF_OP_EXIT) {
        const wf_inst *target = inst->target;
        if (!target || (target->op != WF_OP_BLOCK && target->op != WF_OP_LOOP) ||
            !v->inst_open[target->id])
            return "leaves something that it is not in";
        if (inst->next) return "is not the last of its block";
    }
    return well_typed(v, inst) ? NULL : "is ill-typed, or names a variable that is not in scope";
}

static void verify_block(verifier *v, const wf_block *block) {
    for (const wf_inst *inst = block->first; inst && !v->broken; inst = inst->next) {
        v->culprit = inst;
        v->broken = rule_broken_by(v, inst);
        if (v->broken) return;
        if (inst->op == WF_OP_DECLARE) v->var_open[inst->var->id] = true;
        v->inst_open[inst->id] = true;
        verify_block(v, &inst->body);
        verify_block(v, &inst->otherwise);
        v->inst_open[inst->id] = wf_yields_value(inst);
    }
    WF_EACH (inst, block) {
        v->inst_open[inst->id] = false;
        if (inst->op == WF_OP_DECLARE && inst->var) v->var_open[inst->var->id] = false;
    }
}

static void open_parameters(verifier *v, const wf_function *function, bool open) {
    for (int i = 0; i < function->value_count; i++) v->var_open[function->values[i]->id] = open;
    for (int i = 0; i < function->reference_count; i++)
        v->var_open[function->references[i]->id] = open;
}

static wf_status verify_functions(verifier *v, const char *pass, wf_error *err) {
    v->inst_open = WF_NEW(&v->arena, bool, (size_t)v->module->inst_count);
    v->var_open = WF_NEW(&v->arena, bool, (size_t)v->module->var_count);
    int count;
    wf_function **functions = wf_reachable(&v->arena, v->module, v->module->event, &count);
    if (!functions || !v->inst_open || !v->var_open) return wf_out_of_memory(err);
    for (int f = 0; f < count; f++) {
        open_parameters(v, functions[f], true);
        verify_block(v, &functions[f]->body);
        open_parameters(v, functions[f], false);
        if (v->broken)
            return wf_fail(err, WF_EINTERNAL,
                           "internal error after %s: in %s, line %d, %%%d (%s) %s", pass,
                           functions[f]->name, wf_location_line(v->culprit->where), v->culprit->id,
                           wf_ops[v->culprit->op].spelling, v->broken);
    }
    return WF_OK;
}

wf_status wf_module_verify(const wf_module *module, const char *pass, wf_error *err) {
    verifier v = {.module = module};
    wf_status status = verify_functions(&v, pass, err);
    wf_arena_release(&v.arena);
    return status;
}
