// steps.c: enforces the limit on an event's loop iterations, or proves that it cannot be reached.
#include "lower/passes.h"

typedef struct step_counter {
    uint64_t *bounds; // by function; UINT64_MAX where there is none
    wf_var *steps;    // NULL if they need no counting
    uint64_t limit;
} step_counter;

static uint64_t bound_block(const step_counter *c, const wf_block *block) {
    uint64_t total = 0;
    WF_EACH (inst, block) {
        uint64_t steps = bound_block(c, &inst->body), other = bound_block(c, &inst->otherwise);
        if (other > steps) steps = other;
        if (inst->op == WF_OP_STEP) steps = 1;
        if (inst->op == WF_OP_CALL) steps = c->bounds[inst->callee->id];
        if (inst->op == WF_OP_LOOP &&
            __builtin_mul_overflow(steps, inst->bits ? inst->bits : UINT64_MAX, &steps))
            return UINT64_MAX;
        if (__builtin_add_overflow(total, steps, &total)) return UINT64_MAX;
    }
    return total;
}

static wf_inst *count_step(void *context, wf_builder *b, wf_inst *inst) {
    const step_counter *c = context;
    if (inst->op != WF_OP_STEP) return inst;
    if (c->steps) {
        wf_inst *taken = wf_build_load(b, c->steps, NULL);
        wf_build_check(b, wf_build_with(b, WF_OP_LT, taken, c->limit));
        wf_build_store(b, c->steps, wf_build_with(b, WF_OP_ADD, taken, 1), NULL);
    }
    return NULL;
}

void wf_count_steps(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    step_counter c = {.bounds = WF_NOTES(lowered, uint64_t, module->function_count),
                      .limit = lowered->recipe.max_steps};
    WF_EACH_FUNCTION (function, lowered) c.bounds[function->id] = bound_block(&c, &function->body);
    lowered->counts_steps = c.bounds[module->event->id] > c.limit;
    if (lowered->counts_steps) {
        // In a gang a 64-bit counter is the cheaper one: it has the width of the masks.
        bool narrow = c.limit <= INT32_MAX && lowered->target.dialect != WF_DIALECT_C;
        wf_type type = narrow ? WF_I32 : c.limit <= INT64_MAX ? WF_I64 : WF_U64;
        c.steps = wf_new_var(module, "steps", WF_STORAGE_STATE, type);
    }
    wf_rewrite(lowered, count_step, &c);
}
