// fills.c: finds out how many rows an event can give an output.
#include "ir/ir.h"

// A set of the numbers of fills that there may have been. It is empty where no event comes.
enum { NONE = 1, ONE = 2, MORE = 4 };

typedef struct counter {
    int output;
    uint8_t *of_function, *at_exit; // by id; the second is for BLOCKs and LOOPs
} counter;

static unsigned add(unsigned x, unsigned y) {
    unsigned raised = (x << 1 & (ONE | MORE)) | (x & MORE);
    return (y & NONE ? x : 0) | (y & ONE ? raised : 0) | (y & MORE && x ? MORE : 0);
}

static unsigned follow(const counter *c, const wf_block *block, unsigned fills) {
    WF_EACH (inst, block) {
        if (inst->op == WF_OP_FILL && inst->index == c->output) fills = add(fills, ONE);
        if (inst->op == WF_OP_CALL) fills = add(fills, c->of_function[inst->callee->id]);
        if (inst->op == WF_OP_IF)
            fills = follow(c, &inst->body, fills) | follow(c, &inst->otherwise, fills);
        if (inst->op == WF_OP_EXIT) {
            c->at_exit[inst->target->id] |= fills;
            return 0;
        }
        if (inst->op != WF_OP_BLOCK && inst->op != WF_OP_LOOP) continue;
        c->at_exit[inst->id] = 0;
        unsigned at_end = follow(c, &inst->body, fills);
        // A loop that goes round with more than it began with may do so again.
        if (inst->op == WF_OP_LOOP) at_end = at_end & ~fills ? NONE | ONE | MORE : 0;
        fills = at_end | c->at_exit[inst->id];
    }
    return fills;
}

void wf_count_fills(wf_arena *arena, wf_module *module, wf_function *const *functions, int count) {
    counter c = {0, WF_NEW(arena, uint8_t, (size_t)module->function_count),
                 WF_NEW(arena, uint8_t, (size_t)module->inst_count)};
    for (int looks = 64; looks && c.output < module->output_count; c.output++) {
        wf_output *output = &module->outputs[c.output];
        if (!output->field_count || wf_row_has_lists(output)) continue;
        looks--; // each is a walk over the whole kernel
        for (int i = 0; i < count; i++)
            c.of_function[functions[i]->id] = (uint8_t)follow(&c, &functions[i]->body, NONE);
        unsigned fills = c.of_function[module->event->id];
        output->fills = fills == ONE   ? WF_FILLS_ONCE
                        : fills & MORE ? WF_FILLS_FREELY
                                       : WF_FILLS_AT_MOST_ONCE;
    }
}
