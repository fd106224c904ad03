// tidy.c: removes EXITs that an IF can express, and then the BLOCKs that nothing leaves.
//
//     block { if c { a; exit }  b }    becomes    if c { a } else { b }
//
// Most early returns and `continue`s go this way. What remains is easier to fold and to mask.
#include "opt/opt.h"

enum { DEEPEST = 32 }; // a long run of early returns must not become as long a nest

// The BLOCKs that end where the current block does, so that leaving one is just falling through.
typedef struct tail {
    const wf_inst *block;
    const struct tail *outer;
} tail;

static bool falls_out_anyway(const wf_block *block, const tail *ends) {
    for (; ends && wf_ends_in_exit(block); ends = ends->outer)
        if (ends->block == block->last->target) return true;
    return false;
}

// The branch of an IF that the rest of its block could move into, if any.
static wf_block *only_way_on(wf_inst *inst, const tail *ends) {
    if (wf_ends_in_exit(&inst->body) && wf_ends_in_exit(&inst->otherwise)) return NULL;
    if (falls_out_anyway(&inst->body, ends)) return &inst->otherwise;
    return falls_out_anyway(&inst->otherwise, ends) ? &inst->body : NULL;
}

static void tidy_block(int *exits, wf_block *block, const tail *ends, int depth) {
    bool drop_last = falls_out_anyway(block, ends);
    wf_inst *last = block->last;
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        if (inst == last && drop_last) break;
        bool is_last = !next || (next == last && drop_last);

        wf_block *branch =
            inst->op == WF_OP_IF && !is_last && depth < DEEPEST ? only_way_on(inst, ends) : NULL;
        if (branch) {
            wf_block_splice(branch, &(wf_block){next, last});
            next = NULL;
            is_last = true;
        }
        if (inst->op == WF_OP_LOOP && wf_ends_in_exit(&inst->body)) inst->op = WF_OP_BLOCK;
        if (inst->op == WF_OP_EXIT) exits[inst->target->id]++;

        const tail *inner = is_last && inst->op != WF_OP_LOOP ? ends : NULL;
        tail own = {inst, inner};
        tidy_block(exits, &inst->body, inst->op == WF_OP_BLOCK ? &own : inner, depth + 1);
        tidy_block(exits, &inst->otherwise, inner, depth + 1);

        if (inst->op != WF_OP_BLOCK || exits[inst->id]) {
            wf_block_append(block, inst);
            continue;
        }
        wf_block_splice(block, &inst->body);
        if (wf_ends_in_exit(block)) break;
    }
}

void wf_tidy(wf_optimiser *o) {
    int *exits = WF_NOTES(o->module, int, o->module->inst_count);
    WF_EACH_FUNCTION (function, o->module) tidy_block(exits, &function->body, NULL, 0);
}
