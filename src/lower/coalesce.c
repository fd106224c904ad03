// coalesce.c: makes one loop of two, so that lanes which leave the inner one need not wait.
//
//     loop {                      loop {
//         before                      if (!inside) { before }
//         loop { body }     =>        inside = false
//         after                       block { body; inside = true; continue }
//     }                               after
//                                 }
//
// That suits rejection within a longer loop, where the unluckiest lane would hold up all.
#include "lower/resume.h"

enum { WORTH_COALESCING = 24, SURE_TO_PAY = 100 }; // the weights of a round

typedef struct nest {
    wf_inst *outer, *inner;
    wf_block *outer_home, *inner_home;
    int64_t weight;
} nest;

static void find_growing(void *found, wf_inst *inst) {
    *(bool *)found |= inst->op == WF_OP_DECLARE && inst->arg_count;
}

// The dearest loop that lanes leave one by one, and that is much of the work of a loop around it.
static void find_nest(nest *best, const int64_t *weights, wf_block *block, nest around) {
    WF_EACH (inst, block) {
        if (wf_is_builtin_branch(inst)) continue;
        if (inst->op != WF_OP_LOOP) {
            find_nest(best, weights, &inst->body, around);
            find_nest(best, weights, &inst->otherwise, around);
            continue;
        }
        int64_t weight = wf_block_weight(weights, &inst->body);
        if (around.outer && wf_is_ragged(inst) && weight > best->weight &&
            4 * weights[inst->id] > wf_block_weight(weights, &around.outer->body)) {
            bool grows = false;
            wf_visit(&around.outer->body, find_growing, &grows);
            if (!grows) *best = (nest){around.outer, inst, around.outer_home, block, weight};
        }
        find_nest(best, weights, &inst->body, (nest){.outer = inst, .outer_home = block});
    }
}

static void find_vote(void *found, wf_inst *inst) {
    *(bool *)found |= inst->op == WF_OP_SOME;
    if (inst->callee) wf_visit(&inst->callee->body, find_vote, found);
}

// One that draws random numbers, and has no counter that bounds it.
static bool rejects(const wf_inst *loop) {
    bool draws = false;
    wf_visit(&loop->body, find_vote, &draws);
    return draws && !loop->bits;
}

void wf_coalesce(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    wf_schedule *schedule = &lowered->recipe.schedule;
    nest found = {.weight = WORTH_COALESCING};
    if (!wf_for_gpu(lowered) && schedule->lanes != 1 && !lowered->spread &&
        schedule->flatten != WF_ON) {
        wf_find_varying(lowered);
        const int64_t *weights = wf_weigh(module);
        WF_EACH_FUNCTION (function, module) find_nest(&found, weights, &function->body, (nest){0});
        wf_forget_varying(lowered);
    }
    if (found.inner) lowered->traits |= WF_TRAIT_RAGGED_NEST;
    if (found.inner && !schedule->coalesce && found.weight > SURE_TO_PAY && rejects(found.inner))
        schedule->coalesce = WF_ON;
    if (!found.inner || schedule->coalesce != WF_ON) {
        schedule->coalesce = WF_OFF;
        return;
    }
    wf_stop stop = {.marker = wf_mark_before(module, found.inner_home, found.inner)};
    wf_block declarations = {0};
    wf_builder b = {module, &declarations, found.outer->where};
    wf_var *inside = wf_build_local(&b, "inside", WF_BOOL);
    wf_block round = wf_make_resumable(&b, &found.outer->body, &stop, 1, inside);
    wf_insert_before(found.outer_home, found.outer, &declarations);

    b.block = &found.outer->body;
    wf_inst *turn = wf_build(&b, WF_OP_BLOCK, WF_BOOL, 0, NULL);
    turn->body = round;
    b.block = &stop.marker->body;
    wf_build_store(&b, inside, wf_build_const(&b, WF_BOOL, false), NULL);
    b.block = &found.inner->body;
    wf_build_store(&b, inside, wf_build_const(&b, WF_BOOL, true), NULL);
    wf_build_exit(&b, turn);
    found.inner->op = WF_OP_BLOCK;
    found.outer->bits = 0;
}
