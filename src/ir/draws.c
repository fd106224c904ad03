// draws.c: finds whether a kernel may draw from an event's own stream of random numbers.
//
// It does unless each draw comes after a call of reseed() on every path. Where the paths are hard
// to follow, the answer is that it may.
#include <string.h>

#include "ir/ir.h"

// What some code does, if the event is still on its own stream before it.
typedef struct effect {
    bool draws;
    bool reseeds; // on every path to its end
    bool exits;   // some path leaves a block around it, and has not reseeded
} effect;

static effect effect_of(const wf_block *, const effect *functions);

static effect effect_of_inst(const wf_inst *inst, const effect *functions) {
    if (inst->op == WF_OP_STREAM_SHIFT) return (effect){.draws = true};
    if (inst->op == WF_OP_EXIT) return (effect){.exits = true};
    if (inst->op == WF_OP_CALL) return functions[inst->callee->id];
    effect body = effect_of(&inst->body, functions), other = effect_of(&inst->otherwise, functions);
    bool reseeds = body.reseeds && (inst->op == WF_OP_IF ? other.reseeds : !body.exits);
    return (effect){body.draws || other.draws, reseeds, body.exits || other.exits};
}

static effect effect_of(const wf_block *block, const effect *functions) {
    effect all = {0};
    for (const wf_inst *inst = block->first; inst && !all.reseeds; inst = inst->next) {
        effect next = effect_of_inst(inst, functions);
        all = (effect){all.draws || next.draws, next.reseeds, all.exits || next.exits};
    }
    return all;
}

bool wf_draws_own_numbers(wf_arena *scratch, const wf_module *module) {
    int count;
    wf_function **order = wf_reachable(scratch, module, module->event, &count);
    effect *functions = WF_NEW(scratch, effect, (size_t)module->function_count);
    for (int i = 0; i < count; i++) {
        effect body = effect_of(&order[i]->body, functions);
        // The library's reseed() reads the event's stream too, but only in order to leave it.
        bool is_reseed = body.draws && strcmp(order[i]->name, "reseed") == 0;
        functions[order[i]->id] =
            is_reseed ? (effect){.reseeds = true}
                      : (effect){body.draws, .reseeds = body.reseeds && !body.exits};
    }
    return functions[module->event->id].draws;
}
