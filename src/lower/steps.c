// steps.c: bounds how much one event can do. The limit on its loop iterations is enforced, unless
// it cannot be reached, and a bound on its fills lets a GPU count them in 32 bits.
#include "lower/passes.h"

enum { MOST_CHAINS = 1 << 22 };
enum { MOST_COUNTS = 1 << 13 }; // leaves a block room for 2^18 events

static const char step_count[] = "steps";

bool wf_is_step_count(const wf_var *var) { return var->name == step_count; }

typedef struct step_counter {
    wf_op op;         // what is being bounded
    uint64_t *bounds; // by function; UINT64_MAX where there is none
    wf_var *steps;    // NULL if they need no counting
    uint64_t limit;
} step_counter;

static uint64_t bound_block(const step_counter *c, const wf_block *block) {
    uint64_t total = 0;
    WF_EACH (inst, block) {
        uint64_t steps = bound_block(c, &inst->body), other = bound_block(c, &inst->otherwise);
        if (other > steps) steps = other;
        if (inst->op == c->op) steps = 1;
        if (inst->op == WF_OP_CALL) steps = c->bounds[inst->callee->id];
        if (inst->op == WF_OP_LOOP &&
            __builtin_mul_overflow(steps, inst->bits ? inst->bits : UINT64_MAX, &steps))
            return UINT64_MAX;
        if (__builtin_add_overflow(total, steps, &total)) return UINT64_MAX;
    }
    return total;
}

// The steps of an unrolled loop are counted at once. That may move a fault within its event, which
// nobody sees. A STEP's .bits become how many it stands for.
static void gather_steps(const wf_block *block) {
    wf_inst *first = NULL; // since the last place where the block may be left
    WF_EACH (inst, block) {
        if (inst->op == WF_OP_STEP) {
            first = first ? first : inst;
            first->bits++;
        }
        if (!(wf_ops[inst->op].flags & WF_CONTROL)) continue;
        first = NULL;
        gather_steps(&inst->body);
        gather_steps(&inst->otherwise);
    }
}

static wf_inst *count_step(void *context, wf_builder *b, wf_inst *inst) {
    const step_counter *c = context;
    if (inst->op != WF_OP_STEP) return inst;
    if (c->steps && inst->bits) {
        wf_inst *taken = wf_build_load(b, c->steps, NULL);
        uint64_t bound = inst->bits > c->limit ? 0 : c->limit - inst->bits + 1;
        wf_build_check(b, wf_build_with(b, WF_OP_LT, taken, bound));
        wf_build_store(b, c->steps, wf_build_with(b, WF_OP_ADD, taken, inst->bits), NULL);
    }
    return NULL;
}

static uint64_t bound_event(const wf_lowered *lowered, step_counter *c, wf_op op) {
    c->op = op;
    WF_EACH_FUNCTION (function, &lowered->module)
        c->bounds[function->id] = bound_block(c, &function->body);
    return c->bounds[lowered->module.event->id];
}

typedef struct chain_counter {
    double *chains, total; // by function, and for the one in hand
} chain_counter;

static void add_chains(void *context, wf_inst *inst) {
    chain_counter *c = context;
    if (inst->callee) c->total += c->chains[inst->callee->id];
}

// PoCL's linker follows each chain of calls by itself, and recursion that branches has too many.
wf_status wf_count_chains(wf_lowered *lowered, wf_error *err) {
    if (!lowered->target.serial) return WF_OK;
    wf_module *module = &lowered->module;
    chain_counter c = {WF_NOTES(module, double, module->function_count), 0};
    WF_EACH_FUNCTION (function, module) {
        c.total = 1;
        wf_visit(&function->body, add_chains, &c);
        c.chains[function->id] = c.total;
    }
    if (c.chains[module->event->id] <= MOST_CHAINS) return WF_OK;
    return wf_fail(err, WF_EDECLINED,
                   "the kernel has over %d chains of calls, which OpenCL on a CPU would take too "
                   "long to compile; state a smaller depth of recursion, or use --device cpu",
                   MOST_CHAINS);
}

void wf_count_steps(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    step_counter c = {.bounds = WF_NOTES(module, uint64_t, module->function_count),
                      .limit = lowered->recipe.max_steps};
    uint64_t counts = bound_event(lowered, &c, WF_OP_COUNT);
    lowered->counts_may_wrap = counts > MOST_COUNTS;
    lowered->block_events =
        counts > 2 && counts <= MOST_COUNTS ? (int32_t)(INT32_MAX / counts) : WF_MAX_CHUNK;

    lowered->counts_steps = bound_event(lowered, &c, WF_OP_STEP) > c.limit;
    if (lowered->counts_steps) {
        // In a gang a 64-bit counter is the cheaper one: it has the width of the masks.
        bool narrow = c.limit <= INT32_MAX && lowered->target.dialect != WF_DIALECT_C;
        wf_type type = narrow ? WF_I32 : c.limit <= INT64_MAX ? WF_I64 : WF_U64;
        c.steps = wf_new_var(module, step_count, WF_STORAGE_STATE, type);
        WF_EACH_FUNCTION (function, module) gather_steps(&function->body);
    }
    wf_rewrite(module, count_step, &c);
}
