// inline.c: copies the reachable code out of the source module, inlining calls within a budget.
//
// Compile time is part of speed, so a function that many places call stays a function, unless it
// is hardly larger than its call. Callers are decided first: inlining a thin wrapper multiplies the
// calls to what it wraps, and so makes that dearer to inline in its turn. Functions that are
// declared `inline` draw on a budget of their own, since constant arguments may fold most of them.
#include <string.h>

#include "opt/opt.h"

enum { TINY = 12 };            // the cost of a function that is as small as a call to it
enum { MOST_SITES = 1 << 12 }; // even so, nested tiny functions must not multiply without end
enum { DECLARED_BUDGET = 1 << 16 };

typedef struct callee_plan {
    int64_t sites; // calls to it, once its callers are expanded
    bool inlined;
    wf_function *copy;
} callee_plan;

// The arrays go by the source's ids. No call is recursive, so one entry serves each copy in turn.
typedef struct copier {
    wf_module *module;
    callee_plan *plans;
    wf_inst **insts;
    wf_var **vars;
    int64_t instances; // of the function whose calls are being counted
    wf_location site;  // of the user's call that is being expanded
} copier;

static void count_site(void *context, wf_inst *inst) {
    copier *c = context;
    if (inst->op == WF_OP_CALL) c->plans[inst->callee->id].sites += c->instances;
}

// Returns whether the budget had a say.
static bool plan_calls(copier *c, wf_function **functions, int count, int64_t budget) {
    bool matters = false;
    int64_t declared_budget = DECLARED_BUDGET;
    for (int f = count - 1; f >= 0; f--) {
        callee_plan *plan = &c->plans[functions[f]->id];
        int64_t cost = wf_block_cost(&functions[f]->body);
        int64_t growth = cost <= TINY ? 0 : (plan->sites - 1) * cost;
        int64_t *purse = functions[f]->is_inline ? &declared_budget : &budget;
        plan->inlined = plan->sites > 0 && plan->sites <= MOST_SITES && growth <= *purse;
        if (plan->inlined) *purse -= growth;
        matters |= growth > 0 && purse == &budget;
        c->instances = plan->inlined ? plan->sites : 1;
        wf_visit(&functions[f]->body, count_site, c);
    }
    return matters;
}

static wf_var *fresh_var(copier *c, const wf_var *var) {
    return c->vars[var->id] = wf_copy_var(c->module, var);
}

static wf_var *var_of(copier *c, const wf_var *var) {
    return c->vars[var->id] ? c->vars[var->id] : fresh_var(c, var);
}

static void copy_block(copier *c, const wf_block *from, wf_block *to);

static void expand_call(copier *c, const wf_inst *call, wf_builder *b) {
    const wf_function *callee = call->callee;
    for (int i = 0; i < callee->value_count; i++) {
        wf_var *local = fresh_var(c, callee->values[i]);
        local->storage = WF_STORAGE_LOCAL;
        wf_build_declare(b, local, NULL);
        wf_build_store(b, local, c->insts[call->args[i]->id], NULL);
    }
    for (int i = 0; i < callee->reference_count; i++)
        c->vars[callee->references[i]->id] = var_of(c, call->references[i]);
    wf_location outer = c->site;
    c->site = b->where;
    copy_block(c, &callee->body, b->block);
    c->site = outer;
}

static void copy_inst(copier *c, const wf_inst *inst, wf_builder *b) {
    if (inst->var && inst->op != WF_OP_DECLARE) var_of(c, inst->var);
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        var_of(c, inst->references[i]);
    wf_inst *copy = wf_copy_inst(b, inst, c->insts, c->vars);
    if (inst->op == WF_OP_IF && wf_is_builtin(inst->where)) copy->index = WF_IF_BUILTIN;
    if (inst->callee) copy->callee = c->plans[inst->callee->id].copy;
    copy_block(c, &inst->body, &copy->body);
    copy_block(c, &inst->otherwise, &copy->otherwise);
}

// Library code takes the place of the user's call, so that its cost can be charged to that line.
static void copy_block(copier *c, const wf_block *from, wf_block *to) {
    WF_EACH (inst, from) {
        if (wf_only_prints(inst)) continue;
        bool users = wf_is_users(inst->where);
        wf_builder b = {c->module, to, users ? inst->where : c->site};
        if (inst->op == WF_OP_CALL && c->plans[inst->callee->id].inlined) {
            expand_call(c, inst, &b);
        } else {
            copy_inst(c, inst, &b);
        }
    }
}

static wf_function *copy_function(copier *c, const wf_function *function) {
    wf_arena *arena = &c->module->arena;
    wf_function *copy = wf_new_function(c->module, function->name);
    copy->is_inline = function->is_inline;
    for (int i = 0; i < function->value_count; i++)
        WF_PUSH(arena, copy->values, copy->value_count, fresh_var(c, function->values[i]));
    for (int i = 0; i < function->reference_count; i++)
        WF_PUSH(arena, copy->references, copy->reference_count,
                fresh_var(c, function->references[i]));
    copy_block(c, &function->body, &copy->body);
    return copy;
}

static void copy_derivatives(const copier *c, const wf_function *function) {
    wf_function *copy = c->plans[function->id].copy;
    if (!copy || !function->derivatives) return;
    copy->result_count = function->result_count;
    copy->derivatives = WF_NOTES(c->module, wf_function *, function->value_count);
    for (int i = 0; i < function->value_count; i++)
        if (function->derivatives[i])
            copy->derivatives[i] = c->plans[function->derivatives[i]->id].copy;
}

void wf_inline(wf_optimiser *o) {
    const wf_module *source = o->source;
    copier c = {.module = o->module,
                .plans = WF_NOTES(o->module, callee_plan, source->function_count),
                .insts = WF_NOTES(o->module, wf_inst *, source->inst_count),
                .vars = WF_NOTES(o->module, wf_var *, source->var_count)};
    int count;
    wf_function **functions = wf_reachable(&c.module->arena, source, source->event, &count);
    if (!o->chosen) o->budget_mattered = plan_calls(&c, functions, count, o->inlining);
    for (int f = 0; f < count; f++) {
        callee_plan *plan = &c.plans[functions[f]->id];
        if (!plan->inlined) plan->copy = copy_function(&c, functions[f]);
        if (o->chosen) plan->inlined = o->chosen[functions[f]->id]; // it may be a derivative too
    }
    for (int f = 0; source->original && f < count; f++) copy_derivatives(&c, functions[f]);
    c.module->event = c.plans[source->event->id].copy;
    wf_list_functions(o->module);
}
