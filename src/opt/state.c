// state.c: makes per-event state into locals of the event function, passed on by reference.
//
// The draw counter, the step count and row ordinals are then variables like any other: they live in
// registers, fold when they are constant, and stay scalar while all lanes agree.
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
    wf_block declarations;
} localiser;

static wf_var *stand_in(localiser *l, wf_var *state) {
    if (state->storage != WF_STORAGE_STATE) return state;
    use_list *uses = &l->uses[l->function->id];
    for (int i = 0; i < uses->count; i++)
        if (uses->states[i] == state) return uses->stand_ins[i];

    wf_arena *arena = &l->module->arena;
    wf_var *var;
    if (l->function == l->module->event) {
        var = wf_build_local(&(wf_builder){.module = l->module, .block = &l->declarations},
                             state->name, state->type);
        var->array = state->array;
        var->size = state->size;
    } else {
        var = wf_new_var(l->module, state->name, WF_STORAGE_REFERENCE, state->type);
        var->array = state->array;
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

void wf_localise_state(wf_optimiser *o) {
    wf_module *module = o->module;
    localiser l = {.module = module, .uses = WF_NOTES(module, use_list, module->function_count)};
    WF_EACH_FUNCTION (function, module) {
        l.function = function;
        wf_visit(&function->body, localise, &l);
    }
    wf_block_splice(&l.declarations, &module->event->body);
    module->event->body = l.declarations;
}
