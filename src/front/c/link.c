// link.c: follows the calls from event(), and checks what only the whole kernel can show.
#include "front/c/parse.h"

// The calls that lead to the block being followed, innermost first.
typedef struct chain {
    wf_instance *instance;
    const struct chain *caller;
} chain;

static int complete_block(wf_compiler *, const wf_block *, const chain *, int depth);

// Whether a function has a bound, from the latest call back to the first of this routine.
static bool is_bounded(const wf_routine *routine, const chain *callers) {
    for (const chain *link = callers; link && link->instance->routine; link = link->caller) {
        if (link->instance->routine->name->name->recursion_bound) return true;
        if (link->instance->routine == routine) break;
    }
    return false;
}

static bool refuse_recursion(wf_compiler *c, wf_instance *callee, const chain *callers,
                             wf_location where) {
    int entries = 0;
    for (const chain *link = callers; link; link = link->caller)
        entries += link->instance->routine == callee->routine && !link->instance->is_copy;
    if (callee->state != INSTANCE_BUSY && entries < MOST_REENTRIES) return false;
    if (is_bounded(callee->routine, callers)) { // then an earlier error may be all that is wrong
        callee->error =
            c->error_count
                ? c->errors[0]
                : wf_diagnose(c, where,
                              "what '%s' points at does not settle in its recursion; pass "
                              "one array, and an index",
                              callee->function->name);
        wf_report(c, callee->error);
        return true;
    }
    bool direct =
        !callers || !callers->instance->routine || callers->instance->routine == callee->routine;
    wf_diagnostic **error = &callee->routine->unbounded;
    if (!*error)
        *error = wf_diagnose(
            c, where,
            "'%s' calls itself%s; say how deep that can go, as in `recursive(8) %s;`, or write a "
            "loop",
            callee->function->name,
            direct ? "" : wf_phrase(c, " through '%s'", callers->instance->function->name),
            callee->function->name);
    callee->error = *error;
    callee->error->once = true;
    wf_report(c, callee->error);
    return true;
}

static void parse_instance(wf_compiler *c, void *instance) { wf_parse_instance(c, instance); }

void wf_try_instance(wf_compiler *c, wf_instance *instance) {
    wf_diagnostic *error = wf_attempt(c, parse_instance, instance);
    if (error) wf_report(c, error);
}

void wf_refuse_nesting(wf_compiler *c, wf_location where) {
    wf_give_up(
        c, wf_diagnose(c, where, "blocks and calls are nested more than %d deep", WF_MAX_NESTING));
}

// Returns 0 if the call cannot be made.
static int complete(wf_compiler *c, wf_instance *instance, const chain *callers, int depth,
                    wf_location where) {
    if (instance->state == INSTANCE_COMPLETE) return instance->height;
    if (refuse_recursion(c, instance, callers, where)) return 0;
    wf_unfold_recursion(c, instance);
    if (instance->state == INSTANCE_WAITING) wf_try_instance(c, instance);
    instance->state = INSTANCE_BUSY;
    instance->height =
        complete_block(c, &instance->function->body, &(chain){instance, callers}, depth);
    instance->state = INSTANCE_COMPLETE;
    instance->routine->called = true;
    return instance->height;
}

static int complete_call(wf_compiler *c, wf_inst *call, const chain *callers, int depth) {
    wf_instance *callee = call->callee ? c->instances[call->callee->id] : NULL;
    int height = callee ? complete(c, callee, callers, depth, call->where) : 0;
    if (callee && callee->error) callers->instance->error = callee->error;
    if (!height)
        *call =
            (wf_inst){.op = WF_OP_STEP, .id = call->id, .next = call->next, .where = call->where};
    return height;
}

// Returns how deep the blocks in it are nested, counting itself. `depth` blocks lie around it.
static int complete_block(wf_compiler *c, const wf_block *block, const chain *callers, int depth) {
    int height = 0;
    WF_EACH (inst, block) {
        if (inst->op != WF_OP_CALL && !inst->body.first && !inst->otherwise.first) continue;
        int inner = 1;
        if (depth + 1 < WF_MAX_NESTING && inst->op == WF_OP_CALL) {
            inner = 1 + complete_call(c, inst, callers, depth + 2);
        } else if (depth + 1 < WF_MAX_NESTING) {
            int other = complete_block(c, &inst->otherwise, callers, depth + 1);
            inner = complete_block(c, &inst->body, callers, depth + 1);
            if (other > inner) inner = other;
        }
        if (depth + inner >= WF_MAX_NESTING) wf_refuse_nesting(c, inst->where);
        if (inner > height) height = inner;
    }
    return height + 1;
}

void wf_complete_block(wf_compiler *c, const wf_block *block) {
    wf_instance caller = {0};
    complete_block(c, block, &(chain){&caller, NULL}, 0);
    if (caller.error) wf_raise(c, caller.error);
}

static wf_routine *find_event(wf_compiler *c) {
    const wf_symbol *symbol = c->entry ? c->entry : wf_resolve(c, wf_event_name(c));
    if (symbol && symbol->error) wf_raise(c, symbol->error);
    wf_routine *routine = symbol ? symbol->value.routine : NULL;
    if (routine && routine->body) {
        if (routine->type->parameter_count || routine->type->base->kind != TYPE_VOID)
            wf_reject(c, routine->name->where,
                      "write void event(void); it reads inputs and fills outputs");
        return routine;
    }
    wf_nearest nearest = {.wanted = "event"};
    wf_location where = c->units->items[c->units->count - 1].where;
    for (int i = 0; i < c->error_count; i++)
        if (c->errors[i]->garbles) wf_give_up(c, NULL); // it may be in what was skipped
    for (int i = 0; i < c->routine_count; i++) {
        const wf_token *name = c->routines[i]->name;
        wf_nearest_offer(&nearest, name->name->text);
        if (nearest.best == name->name->text || wf_spells(name, "main")) where = name->where;
    }
    wf_reject(c, where, "the kernel needs a function void event(void), which runs for each event");
}

typedef struct survey {
    bool *used;        // by instruction id
    bool *fills_float; // by output
} survey;

static void survey_block(wf_compiler *c, const wf_block *block, const survey *found) {
    WF_EACH (inst, block) {
        for (int i = 0; i < inst->arg_count; i++) found->used[inst->args[i]->id] = true;
        survey_block(c, &inst->body, found);
        survey_block(c, &inst->otherwise, found);
        if (inst->op != WF_OP_FILL || c->module->outputs[inst->index].kind != WF_OUTPUT_SUM)
            continue;
        found->fills_float[inst->index] |= wf_type_is_float(inst->args[inst->arg_count - 1]->type);
        c->module->outputs[inst->index].integer = !found->fills_float[inst->index];
    }
}

// Drops the constants and lengths that were made in case they were needed.
static void sweep_block(wf_block *block, const bool *used) {
    wf_inst *inst = block->first;
    *block = (wf_block){0};
    for (wf_inst *next; inst; inst = next) {
        next = inst->next;
        sweep_block(&inst->body, used);
        sweep_block(&inst->otherwise, used);
        if (used[inst->id] || (!wf_is_const(inst) && inst->op != WF_OP_LENGTH))
            wf_block_append(block, inst);
    }
}

// Whether a stand-in says enough about each argument.
static bool can_be_tried(const wf_routine *routine) {
    for (int i = 0; i < routine->type->parameter_count; i++) {
        const wf_ctype *type = routine->type->parameters[i].type;
        if (type->kind == TYPE_POINTER) type = wf_innermost(type->base);
        if (type->unspecified || type->kind == TYPE_VOID || type->kind == TYPE_POINTER)
            return false;
    }
    return true;
}

static void try_routine(wf_compiler *c, void *context) {
    wf_routine *routine = context;
    complete(c, wf_trial_of(c, routine), NULL, 0, routine->name->where);
}

// Finds the errors in functions whose only calls were skipped because of another error.
static void try_suspects(wf_compiler *c) {
    for (int i = 0; i < c->routine_count; i++) {
        wf_routine *routine = c->routines[i];
        if (!routine->suspect || routine->called || !can_be_tried(routine)) continue;
        routine->called = true;
        wf_attempt(c, try_routine, routine);
        i = -1;
    }
}

// Again and again, until it is known what the per_event pointers can point at. Errors count only
// then.
static wf_instance *complete_event(wf_compiler *c) {
    wf_routine *routine = find_event(c);
    bool is_sound = !c->error_count;
    for (int round = 0;; round++) {
        c->late_holder = NULL;
        wf_instance *event = wf_trial_of(c, routine);
        complete(c, event, NULL, 0, routine->name->where);
        if (!c->late_holder || !is_sound) return event;
        if (round == MOST_ROUNDS)
            wf_reject(c, routine->name->where, "what '%s' points at does not settle; keep an index",
                      c->late_holder->name);
        while (c->error_count) c->errors[--c->error_count]->reported = false;
        wf_forget_instances(c, 0);
    }
}

void wf_link(wf_compiler *c) {
    wf_instance *event = complete_event(c);
    if (c->error_count) try_suspects(c);
    if (!c->error_count) wf_attach_derivatives(c);

    wf_module *module = c->module;
    module->event = event->function;
    int count;
    wf_function **functions = wf_reachable(&c->arena, module, module->event, &count);
    wf_settle_prints(c, functions, count);
    wf_bound_arrays(c, functions, count);
    if (c->error_count) wf_give_up(c, NULL);
    wf_start_per_event(c, functions, count);
    wf_check_budget(c, functions, count);
    wf_count_fills(&c->arena, module, functions, count);
    survey found = {WF_NEW(&c->arena, bool, (size_t)module->inst_count),
                    WF_NEW(&c->arena, bool, (size_t)module->output_count)};
    for (int i = 0; i < count; i++) {
        survey_block(c, &functions[i]->body, &found);
        sweep_block(&functions[i]->body, found.used);
    }
    wf_measure_collections(c, functions, count);
}
