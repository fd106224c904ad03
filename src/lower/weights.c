// weights.c: guesses, from the code alone, what each statement costs with its loops and its calls.
#include "lower/passes.h"

enum { FEW_TRIPS = 8, TRIPS_TO_CONVERGE = 40, MANY_TRIPS = 128, MOST_COUNTED = 4096 };
enum { RARE_PATH = 64 }; // the most that a branch of the maths library is taken to cost

typedef struct nest {
    const wf_inst *inst;
    const struct nest *outer;
} nest;

// Whether some lanes, but not all, may leave for a target around the outermost of the nest.
static bool sheds_lanes(const wf_inst *inst, bool parted, const nest *around) {
    if (inst->op == WF_OP_EXIT) {
        while (around && around->inst != inst->target) around = around->outer;
        return parted && !around;
    }
    for (int truth = 0; truth < 2; truth++)
        WF_EACH (inner, truth ? &inst->body : &inst->otherwise)
            if (sheds_lanes(inner, parted || inst->varying, &(nest){inst, around})) return true;
    return false;
}

bool wf_sheds_lanes(const wf_inst *statement) { return sheds_lanes(statement, false, NULL); }

bool wf_is_ragged(const wf_inst *inst) {
    return inst->op == WF_OP_LOOP && !wf_ends_in_exit(&inst->body) &&
           (inst->varying || wf_sheds_lanes(inst));
}

static bool compares_floats(const wf_inst *test, int depth) {
    if (test->type != WF_BOOL) return wf_type_is_float(test->type);
    for (int i = 0; depth && i < test->arg_count; i++)
        if (compares_floats(test->args[i], depth - 1)) return true;
    return false;
}

static bool leaves_on_floats(const wf_block *block, const wf_inst *loop) {
    WF_EACH (inst, block) {
        if (inst->op == WF_OP_BLOCK && leaves_on_floats(&inst->body, loop)) return true;
        if (inst->op != WF_OP_IF || !inst->varying || !compares_floats(inst->args[0], 3)) continue;
        const wf_block *out = wf_ends_in_exit(&inst->body) ? &inst->body : &inst->otherwise;
        if (wf_ends_in_exit(out) && (out->last->target == loop || block == &loop->body))
            return true;
    }
    return false;
}

static void find_item(void *found, wf_inst *inst) { *(bool *)found |= inst->op == WF_OP_ITEM; }

// As a series or a continued fraction does. Such a loop is long for some arguments.
static bool converges(const wf_inst *loop) {
    bool reads_list = false;
    if (!leaves_on_floats(&loop->body, loop)) return false;
    wf_visit(&loop->body, find_item, &reads_list);
    return !reads_list;
}

// What differs between events is a list's length, or ends early. What does not is a table's.
int64_t wf_guess_trips(const wf_inst *loop) {
    if (loop->index) return loop->index;
    int64_t bound = loop->bits && loop->bits <= MOST_COUNTED ? (int64_t)loop->bits : 0;
    if (!wf_is_ragged(loop)) return bound ? bound : MANY_TRIPS;
    int64_t usual = converges(loop) ? TRIPS_TO_CONVERGE : FEW_TRIPS;
    return bound && bound < usual ? bound : usual;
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
        if (wf_is_either(inst)) inner = wf_block_weight(weights, &inst->otherwise);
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
