// direct.c: chooses how the runs of GET and PUT are moved, and finds a GPU's warps room for that.
#include "lower/direct.h"

// A thread's part of the room, in 32-bit words: its run, and 16 bytes more.
static void measure_run(void *context, wf_inst *inst) {
    if ((inst->op != WF_OP_GET && inst->op != WF_OP_PUT) || inst->bits == 1) return;
    int *most = context,
        words = (int)(inst->bits * wf_type_size((wf_type)inst->index) + 15) / 16 * 4 + 4;
    if (words > *most) *most = words;
}

void wf_place_runs(wf_lowered *lowered) {
    wf_schedule *schedule = &lowered->recipe.schedule;
    const wf_target *target = &lowered->target;
    int words = 0, at = (lowered->tile_words + 3) / 4 * 4;
    if (lowered->module.is_direct)
        WF_EACH_FUNCTION (function, &lowered->module)
            wf_visit(&function->body, measure_run, &words);
    if (!words || target->dialect == WF_DIALECT_OPENCL) {
        schedule->transpose = 0;
        return;
    }
    lowered->traits |= WF_TRAIT_RUNS;
    if (!schedule->transpose) schedule->transpose = WF_ON;
    if (!wf_for_gpu(lowered) || schedule->transpose == WF_OFF) return;
    int end = at + (schedule->block + 31) / 32 * 32 * words;
    if (end > target->shared_bytes / 4 - 64) {
        schedule->transpose = WF_OFF;
        return;
    }
    lowered->runs_at = at;
    lowered->run_words = words;
    lowered->tile_words = end;
}
