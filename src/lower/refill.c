// refill.c: lets the lanes that have finished one long loop start new events while others go on.
//
// The event function becomes a loop over turns, and takes its events itself. When too few lanes are
// left in the long loop, they set it aside until the next turn. The others finish their events,
// take new ones, and catch up:
//
//                            loop {
//                                if (!inside) { take the next event, or stop }
//                                block turn {
//     before                         if (!inside) { before }
//     loop { body }       =>         inside = false
//                                    loop { body; if (!crowded) { inside = true; exit turn } }
//     after                          after
//                            } }
//
// The long loop may lie within branches and other loops: see resume.c. All this is still the code
// of one event at a time, so it suits a GPU's threads as it stands, and a gang once it is masked.
// But a warp's threads drift apart unless they vote, so there none stops until all are out of
// events.
//
// A GPU gathers in the same way. Its threads wait at one stop, in place of the end of a round.
#include "lower/resume.h"

enum { WORTH_REFILLING = 24 };

typedef struct long_loop {
    wf_inst *loop;
    wf_block *block; // that has it
    int64_t cost;
} long_loop;

static void add_cost(void *total, wf_inst *inst) {
    *(int64_t *)total += wf_cost(inst) + (inst->callee ? wf_block_cost(&inst->callee->body) : 0);
}

static void find_exit(void *loop, wf_inst *inst) {
    if (inst->target == *(wf_inst **)loop) *(wf_inst **)loop = NULL;
}

// One that has an end for all lanes alike is seldom left sooner.
static bool is_uneven(wf_inst *inst) {
    if (!wf_is_ragged(inst)) return false;
    wf_inst *endless = inst;
    wf_visit(&inst->body, find_exit, (void *)&endless);
    return inst->varying || endless;
}

static void find_in(long_loop *found, wf_block *block) {
    WF_EACH (inst, block) {
        if (!is_uneven(inst)) {
            find_in(found, &inst->body);
            find_in(found, &inst->otherwise);
            continue;
        }
        int64_t cost = 0;
        wf_visit(&inst->body, add_cost, &cost);
        if (cost > found->cost) *found = (long_loop){inst, block, cost};
    }
}

// The dearest loop of the event function that lanes may leave at different times.
static long_loop find_loop(wf_lowered *lowered) {
    long_loop found = {.cost = WORTH_REFILLING};
    wf_find_varying(lowered);
    find_in(&found, &lowered->module.event->body);
    wf_forget_varying(lowered);
    return found;
}

int64_t wf_ragged_loop_cost(wf_lowered *lowered) {
    long_loop found = find_loop(lowered);
    return found.loop ? found.cost : 0;
}

// Unless enough lanes are here, or `anyway` holds, they set their events aside.
static void build_way_aside(wf_builder b, wf_var *inside, wf_inst *turn, wf_inst *anyway) {
    wf_inst *crowded = wf_build(&b, WF_OP_CROWDED, WF_BOOL, 0, NULL);
    b.block = &wf_build_if(&b, anyway ? wf_build_binary(&b, WF_OP_OR, crowded, anyway) : crowded)
                   ->otherwise;
    wf_build_store(&b, inside, wf_build_const(&b, WF_BOOL, true), NULL);
    wf_build_exit(&b, turn);
}

static wf_inst *build_any_not(wf_builder *b, wf_inst *condition) {
    return wf_build_unary(b, WF_OP_ANY, wf_build_unary(b, WF_OP_NOT, condition));
}

void wf_refill(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    wf_schedule *schedule = &lowered->recipe.schedule;
    if (schedule->refill == WF_OFF) return;
    bool gathers = schedule->gather != WF_OFF;
    long_loop found = gathers ? (long_loop){0} : find_loop(lowered);
    wf_stop before = {.marker =
                          found.loop ? wf_mark_before(module, found.block, found.loop) : NULL},
            *stop = &before;
    if (gathers && !wf_find_stops(lowered, 1, &stop)) {
        stop = &before; // later passes have left no place worth a stop, and this one is harmless
        before.marker = wf_mark_before(module, &module->event->body, module->event->body.first);
    }
    wf_builder b = {.module = module, .block = &module->event->body};
    wf_var *inside = wf_new_var(module, "inside", WF_STORAGE_LOCAL, WF_BOOL);
    wf_block event = wf_make_resumable(&b, b.block, stop, 1, inside);
    wf_build_declare(&b, inside, NULL);

    wf_inst *turns = wf_build(&b, WF_OP_LOOP, WF_BOOL, 0, NULL), *jammed = NULL, *ending = NULL;
    b.block = &turns->body;
    wf_inst *waits = wf_build_load(&b, inside, NULL);
    wf_builder idle = wf_inside(&b, &wf_build_if(&b, waits)->otherwise);
    wf_build(&idle, WF_OP_CLAIM, WF_BOOL, 0, NULL);
    if (wf_for_gpu(lowered)) {
        wf_inst *claimed = wf_build(&b, WF_OP_CLAIMED, WF_BOOL, 0, NULL);
        wf_build_exit_unless(&b, wf_build_unary(&b, WF_OP_ANY, claimed), turns);
        if (gathers) jammed = wf_build_unary(&b, WF_OP_NOT, build_any_not(&b, waits));
        if (gathers) ending = build_any_not(&b, claimed);
        b.block = &wf_build_if(&b, claimed)->body;
    } else {
        wf_build_exit_unless(&idle, wf_build(&idle, WF_OP_CLAIMED, WF_BOOL, 0, NULL), turns);
    }
    wf_inst *turn = wf_build(&b, WF_OP_BLOCK, WF_BOOL, 0, NULL);
    turn->body = event;

    // No more will come to a stop if all are waiting there, or if there are no more events.
    b.block = &stop->marker->body;
    if (gathers) jammed = wf_build_binary(&b, WF_OP_AND, jammed, wf_build_load(&b, inside, NULL));
    wf_build_store(&b, inside, wf_build_const(&b, WF_BOOL, false), NULL);
    if (gathers) build_way_aside(b, inside, turn, wf_build_binary(&b, WF_OP_OR, jammed, ending));
    if (found.loop) build_way_aside(wf_inside(&b, &found.loop->body), inside, turn, NULL);
}
