// state.c: makes per-event state into locals of the event function, passed on by reference.
//
// The draw counter, the step count and row ordinals are then variables like any other: they live in
// registers, fold when they are constant, and stay scalar while all lanes agree.
#include "opt/state.h"

#include <string.h>

#include "opt/opt.h"

typedef struct use_list {
    wf_var **states;    // what a function uses, itself or through its callees
    wf_var **stand_ins; // what it has in their place
    int count;
} use_list;

typedef struct localiser {
    wf_module *module;
    use_list *uses; // by function
    wf_function *function;
    wf_builder declarations;
    const bool *spared; // by variable; NULL if none is
} localiser;

static wf_var *stand_in(localiser *l, wf_var *state) {
    if (state->storage != WF_STORAGE_STATE || (l->spared && l->spared[state->id])) return state;
    use_list *uses = &l->uses[l->function->id];
    for (int i = 0; i < uses->count; i++)
        if (uses->states[i] == state) return uses->stand_ins[i];

    wf_arena *arena = &l->module->arena;
    wf_var *var = wf_copy_var(l->module, state);
    if (l->function == l->module->event) {
        var->storage = WF_STORAGE_LOCAL;
        wf_build_declare(&l->declarations, var, NULL);
    } else {
        var->storage = WF_STORAGE_REFERENCE;
        var->size = 0;
        WF_PUSH(arena, l->function->references, l->function->reference_count, var);
    }
    int count = uses->count;
    WF_PUSH(arena, uses->states, count, state);
    WF_PUSH(arena, uses->stand_ins, uses->count, var);
    return var;
}

static void localise(void *context, wf_inst *inst) {
    localiser *l = context;
    if (inst->var) inst->var = stand_in(l, inst->var);
    if (inst->op != WF_OP_CALL) return;
    const use_list *wanted = &l->uses[inst->callee->id];
    int count = inst->callee->reference_count - wanted->count;
    for (int i = 0; i < count; i++) inst->references[i] = stand_in(l, inst->references[i]);
    for (int i = 0; i < wanted->count; i++)
        WF_PUSH(&l->module->arena, inst->references, count, stand_in(l, wanted->states[i]));
}

static void localise_all(wf_module *module, wf_function **functions, int count, const bool *spared,
                         wf_location where) {
    wf_block start = {0};
    localiser l = {.module = module,
                   .uses = WF_NOTES(module, use_list, module->function_count),
                   .declarations = {module, &start, where},
                   .spared = spared};
    for (int i = 0; i < count; i++) {
        l.function = functions[i];
        wf_visit(&l.function->body, localise, &l);
    }
    wf_block_splice(&start, &module->event->body);
    module->event->body = start;
}

void wf_localise(wf_module *module, wf_function **functions, int count, wf_var **states,
                 int state_count, wf_location where) {
    bool *spared = WF_NOTES(module, bool, module->var_count);
    memset(spared, true, (size_t)module->var_count);
    for (int i = 0; i < state_count; i++) spared[states[i]->id] = false;
    localise_all(module, functions, count, spared, where);
}

void wf_localise_state(wf_optimiser *o) {
    localise_all(o->module, o->module->functions, o->module->listed, NULL, (wf_location){0});
}
