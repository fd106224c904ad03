// link.c: follows the calls from event(), and checks what only the whole kernel can show.
#include "front/c/parse.h"

// The calls that lead to the block being followed, innermost first.
typedef struct chain {
    const wf_instance *instance;
    const struct chain *caller;
} chain;

enum { MOST_REENTRIES = 16 }; // as in an integral of an integral, each with its own integrand

static int complete_block(wf_compiler *, const wf_block *, const chain *, int depth);

static void reject_recursion(wf_compiler *c, const wf_instance *callee, const chain *callers,
                             wf_location where) {
    int entries = 0;
    for (const chain *link = callers; link; link = link->caller)
        entries += link->instance->routine == callee->routine;
    if (callee->state != INSTANCE_BUSY && entries < MOST_REENTRIES) return;
    bool direct = !callers || callers->instance->routine == callee->routine;
    wf_reject(c, where,
              "'%s' calls itself%s, and there is no recursion; write a loop, with an array "
              "for a stack if it needs one",
              callee->function->name,
              direct ? "" : wf_phrase(c, " through '%s'", callers->instance->function->name));
}

static int complete(wf_compiler *c, wf_instance *instance, const chain *callers, int depth,
                    wf_location where) {
    if (instance->state == INSTANCE_COMPLETE) return instance->height;
    reject_recursion(c, instance, callers, where);
    if (instance->state == INSTANCE_WAITING) wf_parse_instance(c, instance);
    instance->state = INSTANCE_BUSY;
    instance->height =
        complete_block(c, &instance->function->body, &(chain){instance, callers}, depth);
    instance->state = INSTANCE_COMPLETE;
    instance->routine->called = true;
    return instance->height;
}

// Returns how deep the blocks in it are nested, counting itself. `depth` blocks lie around it.
static int complete_block(wf_compiler *c, const wf_block *block, const chain *callers, int depth) {
    int height = 0;
    WF_EACH (inst, block) {
        if (inst->op != WF_OP_CALL && !inst->body.first && !inst->otherwise.first) continue;
        int inner = 1;
        if (depth + 1 < WF_MAX_NESTING && inst->op == WF_OP_CALL) {
            inner =
                1 + complete(c, c->instances[inst->callee->id], callers, depth + 2, inst->where);
        } else if (depth + 1 < WF_MAX_NESTING) {
            int other = complete_block(c, &inst->otherwise, callers, depth + 1);
            inner = complete_block(c, &inst->body, callers, depth + 1);
            if (other > inner) inner = other;
        }
        if (depth + inner >= WF_MAX_NESTING)
            wf_reject(c, inst->where, "blocks and calls are nested more than %d deep",
                      WF_MAX_NESTING);
        if (inner > height) height = inner;
    }
    return height + 1;
}

void wf_complete_block(wf_compiler *c, const wf_block *block) { complete_block(c, block, NULL, 0); }

static wf_routine *find_event(wf_compiler *c) {
    const wf_symbol *symbol = wf_lookup(c, wf_event_name(c));
    wf_routine *routine = symbol ? symbol->value.routine : NULL;
    if (routine && routine->body) {
        if (routine->type->parameter_count || routine->type->base->kind != TYPE_VOID)
            wf_reject(c, routine->name->where,
                      "write void event(void); it reads inputs and fills outputs");
        return routine;
    }
    wf_nearest nearest = {.wanted = "event"};
    wf_location where = c->token->where;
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

void wf_link(wf_compiler *c) {
    // Checking the user's functions in their order makes the first error the one that is reported.
    wf_instance **trials = WF_NEW(&c->arena, wf_instance *, (size_t)c->routine_count);
    for (int i = 0; i < c->routine_count; i++) {
        trials[i] = wf_trial_of(c, c->routines[i]);
        if (trials[i]->state == INSTANCE_WAITING) wf_parse_instance(c, trials[i]);
    }
    wf_instance *event = wf_trial_of(c, find_event(c));
    complete(c, event, NULL, 0, event->routine->name->where);
    for (int i = 0; i < c->routine_count; i++)
        if (!c->routines[i]->called) complete(c, trials[i], NULL, 0, c->routines[i]->name->where);

    wf_attach_derivatives(c);

    wf_module *module = c->module;
    module->event = event->function;
    int count;
    wf_function **functions = wf_reachable(&c->arena, module, module->event, &count);
    wf_bound_arrays(c, functions, count);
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
