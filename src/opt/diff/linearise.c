// linearise.c: gives each active division, root and call of a rule its partial derivatives.
//
// They are computed beside the value, as ordinary code. So they are shared, hoisted, taped and
// differentiated again like any other.
#include "opt/diff/diff.h"

typedef struct lineariser {
    wf_diff *d;
    bool *called; // by function
} lineariser;

wf_inst *wf_build_chain(wf_builder *b, int kind, int count, wf_inst *const *operands) {
    wf_inst *chain = wf_build(b, WF_OP_CHAIN, operands[0]->type, count, operands);
    chain->index = kind;
    return chain;
}

wf_inst *wf_build_quotient(wf_builder *b, wf_inst *x, wf_inst *divisor) {
    wf_inst *y = wf_build_binary(b, WF_OP_DIV, x, divisor);
    wf_inst *inverse = wf_build_binary(b, WF_OP_DIV, wf_build_real(b, x->type, 1), divisor);
    wf_inst *slope = wf_build_unary(b, WF_OP_NEG, wf_build_binary(b, WF_OP_MUL, y, inverse));
    return wf_build_chain(b, WF_CHAIN_QUOTIENT, 5, (wf_inst *[]){y, x, inverse, divisor, slope});
}

static wf_inst *linearise_value(wf_builder *b, const wf_inst *inst) {
    wf_type type = inst->type;
    wf_inst *x = inst->args[0];
    if (inst->op == WF_OP_DIV) return wf_build_quotient(b, x, inst->args[1]);
    wf_inst *y = wf_build_unary(b, inst->op, x);
    if (inst->op == WF_OP_SQRT) {
        wf_inst *slope = wf_build_binary(b, WF_OP_DIV, wf_build_real(b, type, 0.5), y);
        return wf_build_chain(b, WF_CHAIN_STEEP, 3, (wf_inst *[]){y, x, slope});
    }
    wf_inst *negative = wf_build_binary(b, WF_OP_LT, x, wf_build_real(b, type, 0));
    wf_inst *minus = wf_build_real(b, type, -1), *plus = wf_build_real(b, type, 1);
    return wf_build_chain(b, 0, 3, (wf_inst *[]){y, x, wf_build_select(b, negative, minus, plus)});
}

static void check_rule(wf_diff *d, const wf_inst *call) {
    const wf_function *callee = call->callee;
    const wf_function_note *note = wf_note_of_function(d, callee);
    bool bypassed = note->reads_params;
    for (int i = callee->result_count; i < callee->reference_count; i++)
        bypassed |= wf_note_of_var(d, call->references[i])->active;
    if (bypassed || note->fills)
        wf_cannot_derive(d, call->where, "'%s' declares its derivatives, so it must %s",
                         callee->name,
                         bypassed ? "be given whatever depends on a param as a plain argument"
                                  : "leave the fills to its caller");
}

static wf_function *rule_for(wf_diff *d, const wf_inst *call, int operand) {
    const char *name = call->callee->name, *parameter = call->callee->values[operand]->name;
    wf_function *rule = call->callee->derivatives[operand];
    if (!rule)
        wf_cannot_derive(
            d, call->where,
            "this argument '%s' depends on a param, so '%s' needs derivative(%s, %s) too",
            parameter, name, name, parameter);
    return rule;
}

// Returns the variables that get the derivative of each result.
static wf_var **call_rule(lineariser *l, wf_builder *b, const wf_inst *call, int operand,
                          wf_inst *const *results) {
    const wf_function *callee = call->callee;
    wf_function *rule = rule_for(l->d, call, operand);
    wf_inst **values = WF_NOTES(b->module, wf_inst *, rule->value_count);
    for (int i = 0; i < rule->value_count; i++)
        values[i] = i < call->arg_count ? call->args[i] : results[i - call->arg_count];
    wf_var **references = NULL;
    for (int i = 0, count = 0; i < rule->reference_count; i++) {
        wf_var *given = call->references[i];
        if (i < callee->result_count) given = wf_build_local(b, "slope", given->type);
        WF_PUSH(&b->module->arena, references, count, given);
    }
    wf_inst *inst = wf_build(b, WF_OP_CALL, WF_BOOL, rule->value_count, values);
    inst->callee = rule;
    inst->references = references;
    l->called[rule->id] = true;
    return references;
}

static void linearise_call(lineariser *l, wf_builder *b, const wf_inst *call) {
    check_rule(l->d, call);
    int count = call->callee->result_count, length = 1;
    wf_inst *again = wf_build(b, WF_OP_CALL, WF_BOOL, call->arg_count, call->args);
    again->callee = call->callee;
    again->references = call->references;
    wf_inst **results = WF_NOTES(b->module, wf_inst *, count);
    wf_inst ***chains = WF_NOTES(b->module, wf_inst **, count);
    for (int r = 0; r < count; r++) {
        chains[r] = WF_NOTES(b->module, wf_inst *, 1 + 2 * call->arg_count);
        chains[r][0] = results[r] = wf_build_load(b, call->references[r], NULL);
    }
    for (int i = 0; i < call->arg_count; i++) {
        if (!wf_is_active(l->d, call->args[i])) continue;
        wf_var **slopes = call_rule(l, b, call, i, results);
        for (int r = 0; r < count; r++) {
            chains[r][length] = call->args[i];
            chains[r][length + 1] = wf_build_load(b, slopes[r], NULL);
        }
        length += 2;
    }
    for (int r = 0; r < count; r++)
        if (wf_type_is_float(results[r]->type))
            wf_build_store(b, call->references[r],
                           wf_build_chain(b, WF_CHAIN_STEEP, length, chains[r]), NULL);
}

static wf_inst *linearise(void *context, wf_builder *b, wf_inst *inst) {
    lineariser *l = context;
    if (!wf_is_active(l->d, inst)) return inst;
    if (inst->op == WF_OP_CALL) {
        linearise_call(l, b, inst);
        return NULL;
    }
    bool bends = inst->op == WF_OP_DIV || inst->op == WF_OP_SQRT || inst->op == WF_OP_ABS;
    if (!bends || !wf_type_is_float(inst->type)) return inst;
    wf_inst *chain = linearise_value(b, inst);
    wf_note_of(l->d, chain)->active = true;
    return chain;
}

bool *wf_linearise(wf_diff *d) {
    lineariser l = {d, WF_NOTES(d->module, bool, d->module->function_count)};
    wf_find_activity(d, true);
    wf_rewrite(d->module, linearise, &l);
    return l.called;
}

static wf_inst *drop_chain(void *context, wf_builder *b, wf_inst *inst) {
    (void)context, (void)b;
    return inst->op == WF_OP_CHAIN ? inst->args[0] : inst;
}

void wf_drop_chains(wf_diff *d) {
    wf_list_functions(d->module);
    wf_rewrite(d->module, drop_chain, NULL);
}
