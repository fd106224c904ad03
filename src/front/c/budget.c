// budget.c: refuses a kernel of which one event would take too much memory, or never end.
//
// --max-steps counts only loops, and functions that each call the next twice need none.
#include "front/c/parse.h"

enum { MAX_EVENT_VALUES = 1 << 24, MAX_EVENT_CALLS = 1 << 26 };

typedef struct budget {
    wf_compiler *c;
    int64_t values; // in the local arrays so far
    int64_t *calls; // by function: the most that it makes, if each loop runs once
} budget;

static void charge_array(budget *b, const wf_inst *declare) {
    b->values += declare->var->size;
    if (b->values > MAX_EVENT_VALUES)
        wf_reject(b->c, declare->where,
                  "with '%s', the local arrays hold more than %d values in all; put what all "
                  "events share in a table",
                  declare->var->name, MAX_EVENT_VALUES);
}

// Returns the block's calls.
static int64_t charge_block(budget *b, const wf_block *block) {
    int64_t calls = 0;
    WF_EACH (inst, block) {
        if (inst->op == WF_OP_DECLARE && inst->var->array) charge_array(b, inst);
        int64_t inner = charge_block(b, &inst->body), other = charge_block(b, &inst->otherwise);
        calls += inner > other ? inner : other;
        // Recursion takes steps, as a loop does.
        if (inst->op == WF_OP_CALL && !b->c->instances[inst->callee->id]->is_copy)
            calls += 1 + b->calls[inst->callee->id];
        if (calls > MAX_EVENT_CALLS)
            wf_reject(b->c, inst->where, "one event may make more than %d calls, without any loop",
                      MAX_EVENT_CALLS);
    }
    return calls;
}

void wf_check_budget(wf_compiler *c, wf_function **functions, int count) {
    budget b = {c, .calls = WF_NEW(&c->arena, int64_t, (size_t)c->module->function_count)};
    for (int i = 0; i < count; i++)
        b.calls[functions[i]->id] = charge_block(&b, &functions[i]->body);
}
