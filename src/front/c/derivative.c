// derivative.c: parses the derivatives that a kernel or the library declares for its functions.
//
// Each is a function of its own. It has the parameters of the one that it belongs to, and then that
// one's `result`.
#include <string.h>

#include "front/c/parse.h"

typedef struct wf_rule {
    const wf_token *function, *parameter, *body;
    const char *leaf; // the parameter with the path to a member, as its variable is named
    wf_level level;
    int unit;
    wf_routine *of, *routine; // the second is made when it is first needed
} wf_rule;

bool wf_starts_derivative(const wf_compiler *c) {
    const wf_token *t = c->token;
    if (!wf_spells(t, "derivative") || t[1].kind != '(' || t[2].kind != TOKEN_NAME ||
        t[3].kind != ',' || t[4].kind != TOKEN_NAME)
        return false;
    for (t += 5; t->kind == '.' && t[1].kind == TOKEN_NAME;) t += 2;
    return t->kind == ')' && t[1].kind == '{';
}

// derivative = "derivative" "(" name "," name ("." name)* ")" body
void wf_parse_derivative(wf_compiler *c) {
    wf_rule rule = {.function = c->token + 2,
                    .parameter = c->token + 4,
                    .level = c->frame->level,
                    .unit = c->frame->unit};
    rule.leaf = rule.parameter->name->text;
    for (c->token += 5; wf_accept(c, '.'); c->token++)
        rule.leaf = wf_phrase(c, "%s.%s", rule.leaf, c->token->name->text);
    wf_expect(c, ')');
    rule.body = c->token;
    wf_skip_group(c);
    WF_PUSH(&c->arena, c->rules, c->rule_count, rule);
}

static wf_routine *find_function(wf_compiler *c, const wf_rule *rule) {
    wf_function_frame frame = {.level = rule->level, .unit = rule->unit};
    wf_enter_frame(c, &frame, rule->function, NULL);
    const wf_symbol *symbol = wf_definition_of(c, rule->function);
    wf_leave_frame(c);
    wf_routine *routine = symbol->value.routine;
    if (!routine || !routine->body || routine->imported)
        wf_reject(c, rule->function->where, "'%s' is not a function with a definition",
                  rule->function->name->text);
    return routine;
}

static bool holds_union(const wf_ctype *type) {
    if (type->kind != TYPE_STRUCT) return false;
    for (int i = 0; i < type->record->member_count; i++)
        if (holds_union(type->record->members[i].type)) return true;
    return type->record->is_union;
}

// Only floating results get a derivative, so none may hide in an integer.
static bool returns_numbers(const wf_ctype *result) {
    if ((result->kind != TYPE_NUMBER && result->kind != TYPE_STRUCT) || holds_union(result))
        return false;
    bool any_floating = false;
    for (int i = 0; i < wf_leaf_count(result); i++) {
        if (wf_leaf_of(result, i).array) return false;
        any_floating |= wf_type_is_float(wf_leaf_of(result, i).type);
    }
    return any_floating;
}

static void check_signature(wf_compiler *c, const wf_rule *rule) {
    const wf_ctype *type = rule->of->type;
    const char *name = rule->function->name->text;
    if (!returns_numbers(type->base))
        wf_reject(c, rule->function->where,
                  "to have a derivative, '%s' must return a floating number, or a struct that "
                  "has some, and no array, pointer or union",
                  name);
    for (int i = 0; i < type->parameter_count; i++) {
        const wf_ctype *parameter = type->parameters[i].type;
        if (parameter->kind == TYPE_POINTER && !parameter->base->constant &&
            !wf_is_integer(wf_innermost(parameter->base)))
            wf_reject(c, rule->function->where,
                      "'%s' could yield more through a pointer than a derivative covers; make "
                      "the pointer const, and return a struct",
                      name);
    }
}

static wf_routine *routine_of(wf_compiler *c, const wf_rule *rule) {
    check_signature(c, rule);
    wf_ctype type = *rule->of->type;
    size_t count = (size_t)type.parameter_count++;
    wf_declared *parameters = WF_NEW(&c->arena, wf_declared, count + 1);
    if (count) memcpy(parameters, type.parameters, count * sizeof *parameters);
    wf_token *result = wf_arena_copy(&c->arena, rule->function, sizeof *result);
    result->name = wf_name_of(c, "result");
    parameters[count] = (wf_declared){.name = result, .type = type.base};
    type.parameters = parameters;
    wf_routine routine = {.name = rule->function,
                          .type = wf_new_type(c, type),
                          .body = rule->body,
                          .level = rule->level,
                          .unit = rule->unit};
    return wf_arena_copy(&c->arena, &routine, sizeof routine);
}

static int find_parameter(wf_compiler *c, const wf_rule *rule, const wf_function *function) {
    wf_nearest nearest = {.wanted = rule->leaf};
    for (int i = 0; i < function->value_count; i++) {
        if (!wf_type_is_float(function->values[i]->type)) continue;
        if (strcmp(function->values[i]->name, rule->leaf) == 0) return i;
        wf_nearest_offer(&nearest, function->values[i]->name);
    }
    wf_reject(c, rule->parameter->where, "'%s' takes no float or double that is called '%s'%s",
              function->name, rule->leaf, wf_suggestion(c, &nearest));
}

typedef struct inspection {
    wf_compiler *c;
    const wf_rule *rule;
    void (*check)(const struct inspection *, const wf_inst *);
    bool *seen; // by function
} inspection;

// No one can tell how often a derivative is computed, or when.
static void check_purity(const inspection *in, const wf_inst *inst) {
    bool has_state = inst->var && inst->var->storage == WF_STORAGE_STATE;
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        has_state |= inst->references[i]->storage == WF_STORAGE_STATE;
    if (has_state || inst->op == WF_OP_FILL || (inst->op == WF_OP_DECLARE && inst->arg_count))
        wf_reject(in->c, in->rule->function->where, "a derivative cannot %s",
                  has_state                ? "draw, or use what changes during an event"
                  : inst->op == WF_OP_FILL ? "fill an output"
                                           : "size an array at run time");
}

static bool is_floating_global(const wf_var *var) {
    return var->storage == WF_STORAGE_STATE && wf_type_is_float(var->type);
}

// The function itself may draw, but no derivative covers what it leaves in the user's globals.
static void check_globals(const inspection *in, const wf_inst *inst) {
    bool changes = inst->op == WF_OP_STORE && is_floating_global(inst->var);
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        changes |= is_floating_global(inst->references[i]);
    if (changes && wf_is_users(inst->where))
        wf_reject(in->c, inst->where,
                  "'%s' declares its derivatives, so it must not change a floating global",
                  in->rule->function->name->text);
}

static void inspect_block(const inspection *in, const wf_block *block) {
    WF_EACH (inst, block) {
        wf_spend(in->c, in->rule->function->where, 1);
        in->check(in, inst);
        inspect_block(in, &inst->body);
        inspect_block(in, &inst->otherwise);
        if (!inst->callee || in->seen[inst->callee->id]) continue;
        in->seen[inst->callee->id] = true;
        inspect_block(in, &inst->callee->body);
    }
}

static void inspect(inspection in, const wf_function *function) {
    if (in.rule->level != LEVEL_USER) return;
    in.seen = WF_NEW(&in.c->arena, bool, (size_t)in.c->module->function_count);
    inspect_block(&in, &function->body);
}

static void attach(wf_compiler *c, wf_rule *rule, const wf_instance *instance) {
    wf_function *function = instance->function;
    if (!rule->routine) rule->routine = routine_of(c, rule);
    int parameter = find_parameter(c, rule, function);
    wf_instance *derivative = wf_extend_instance(c, instance, rule->routine);
    if (derivative->state == INSTANCE_WAITING) { // the copies of a recursive function share one
        wf_parse_instance(c, derivative);
        wf_complete_block(c, &derivative->function->body);
        inspect((inspection){c, rule, .check = check_purity}, derivative->function);
    }
    inspect((inspection){c, rule, .check = check_globals}, function);
    if (!function->derivatives)
        function->derivatives =
            WF_NEW(&c->module->arena, wf_function *, (size_t)function->value_count);
    function->derivatives[parameter] = derivative->function;
    function->result_count = wf_leaf_count(rule->of->type->base);
}

static bool has_real_param(const wf_module *module) {
    for (int i = 0; i < module->param_count; i++)
        if (wf_type_is_float(module->params[i].shape.type)) return true;
    return false;
}

// Returns whether there were any.
static bool attach_new(wf_compiler *c) {
    bool found = false;
    for (int i = 0; i < c->instance_count; i++) {
        const wf_instance *instance = c->instances[i];
        if (instance->state != INSTANCE_COMPLETE || instance->function->derivatives) continue;
        wf_spend(c, instance->routine->name->where, c->rule_count / 16);
        for (int k = 0; k < c->rule_count; k++)
            if (c->rules[k].of == instance->routine) attach(c, &c->rules[k], instance);
        found |= instance->function->derivatives != NULL;
    }
    return found;
}

// A derivative may call further functions, among them some that only dead code has named so far.
void wf_attach_derivatives(wf_compiler *c) {
    bool may_be_used = has_real_param(c->module);
    for (wf_rule *rule = c->rules; rule < c->rules + c->rule_count; rule++)
        if (may_be_used || rule->level == LEVEL_USER) rule->of = find_function(c, rule);
    while (attach_new(c)) continue;
}
