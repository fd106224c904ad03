// weights.c: guesses, from the code alone, what each statement costs with its loops and its calls.
#include "lower/passes.h"

enum { FEW_TRIPS = 8, MANY_TRIPS = 128, MOST_COUNTED = 4096 };
enum { RARE_PATH = 64 }; // the most that a branch of the maths library is taken to cost

// What differs between events is a list's length, or ends early. What does not is a table's.
int64_t wf_guess_trips(const wf_inst *loop) {
    int64_t bound = loop->bits && loop->bits <= MOST_COUNTED ? (int64_t)loop->bits : 0;
    if (loop->varying) return bound && bound < FEW_TRIPS ? bound : FEW_TRIPS;
    return bound ? bound : MANY_TRIPS;
}

int64_t wf_block_weight(const int64_t *weights, const wf_block *block) {
    int64_t total = 0;
    WF_EACH (inst, block) total += weights[inst->id];
    return total;
}

static int64_t weigh(int64_t *weights, const int64_t *callees, const wf_block *block) {
    int64_t total = 0;
    WF_EACH (inst, block) {
        int64_t inner =
            weigh(weights, callees, &inst->body) + weigh(weights, callees, &inst->otherwise);
        if (inst->callee) inner = callees[inst->callee->id];
        if (inst->op == WF_OP_LOOP) inner *= wf_guess_trips(inst);
        if (wf_is_builtin_branch(inst) && inner > RARE_PATH) inner = RARE_PATH;
        total += weights[inst->id] = wf_cost(inst) + inner;
    }
    return total < WF_HEAVIEST ? total : WF_HEAVIEST;
}

int64_t *wf_weigh(wf_module *module) {
    int64_t *weights = WF_NOTES(module, int64_t, module->inst_count);
    int64_t *callees = WF_NOTES(module, int64_t, module->function_count);
    WF_EACH_FUNCTION (function, module)
        callees[function->id] = weigh(weights, callees, &function->body);
    return weights;
}
