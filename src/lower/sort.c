// sort.c: decides whether events are sorted by the lengths of their lists, and by which.
//
// Lanes that run in step all wait for the longest list among them. After a sort they have equally
// long ones, and take the same branches on those lengths.
#include "lower/passes.h"

enum { FARTHEST = 4 };        // operations between a branch and a length that decides it
enum { WORTH_SORTING = 250 }; // the cost of a kernel's loops
enum { BLOCKS_PER_UNIT = 8, TICKET_WORDS = 2 };

typedef struct survey {
    wf_lowered *lowered;
    int64_t loop_cost;
} survey;

static void add_keys(wf_lowered *lowered, const wf_inst *value, int reach) {
    if (value->op == WF_OP_OFFSET && value->bits == 1) { // where a list ends
        for (int i = 0; i < lowered->sort_key_count; i++)
            if (lowered->sort_keys[i] == value->index) return;
        if (lowered->sort_key_count < WF_MOST_SORT_KEYS)
            lowered->sort_keys[lowered->sort_key_count++] = value->index;
    }
    for (int i = 0; reach && i < value->arg_count; i++)
        add_keys(lowered, value->args[i], reach - 1);
}

// An inner loop is counted again for each loop around it.
static void observe(void *context, wf_inst *inst) {
    survey *s = context;
    if (inst->op == WF_OP_LOOP) s->loop_cost += wf_block_cost(&inst->body);
    if (inst->op != WF_OP_IF && inst->op != WF_OP_CALL) return;
    for (int i = 0; i < inst->arg_count; i++) add_keys(s->lowered, inst->args[i], FARTHEST);
}

bool wf_sorting_scatters(const wf_lowered *lowered) {
    return wf_for_gpu(lowered) && lowered->sort_key_count > 2;
}

// A GPU block sorts in local memory, and needs enough events to fill its warps with like ones.
static bool make_room_on_gpu(wf_lowered *lowered) {
    wf_schedule *schedule = &lowered->recipe.schedule;
    int words = lowered->tile_words + TICKET_WORDS + WF_SORT_BUCKETS + schedule->block +
                WF_GPU_SORT_BATCH / 2;
    if (words > lowered->target.shared_bytes / 4 - 64) return false;
    lowered->sort_at = (size_t)lowered->tile_words;
    lowered->tile_words = words;
    schedule->unroll = schedule->accumulators = schedule->width = 1;
    schedule->checks = WF_CHECKS_FILL;
    if (!schedule->blocks && !lowered->target.serial) schedule->blocks = BLOCKS_PER_UNIT;
    return true;
}

// A CPU copies each input's values or offsets into the new order, in scratch memory.
static bool make_room_on_cpu(wf_lowered *lowered) {
    if (!lowered->registers) return false;
    lowered->sort_at = lowered->scratch_bytes;
    lowered->scratch_bytes += (size_t)(lowered->module.input_count + 1) * WF_SORT_STRIDE * 8;
    return true;
}

void wf_plan_sort(wf_lowered *lowered) {
    wf_schedule *schedule = &lowered->recipe.schedule;
    survey s = {.lowered = lowered};
    WF_EACH_FUNCTION (function, &lowered->module) wf_visit(&function->body, observe, &s);
    if (lowered->sort_key_count) lowered->traits |= WF_TRAIT_LENGTHS;
    // A warp is so wide that some thread takes every branch, so there costly code needs no loop.
    bool pays =
        s.loop_cost > WORTH_SORTING || (wf_for_gpu(lowered) && !(lowered->traits & WF_TRAIT_LIGHT));
    if (lowered->target.serial || wf_sorting_scatters(lowered)) pays = false;
    if (!schedule->sort) schedule->sort = pays ? WF_ON : WF_OFF;
    bool sorts = schedule->sort == WF_ON && lowered->sort_key_count && schedule->refill == WF_OFF &&
                 (wf_for_gpu(lowered) ? make_room_on_gpu : make_room_on_cpu)(lowered);
    if (!sorts) schedule->sort = WF_OFF;
}
