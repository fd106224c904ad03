// pipeline.c: finds how long a core waits, beyond the time that its instructions take to issue.
//
// It waits for results that depend on one another, for branches that it has guessed wrong, and for
// values that no longer fit its registers. A wider gang has less of the first two and more of the
// third, so this is what tells one width from another. Times are in the issue time of the simplest
// operation on one register, and the profile's chains are the latency of a multiply-add in those.
#include <math.h>

#include "cost/trace.h"
#include "lower/passes.h"

// These were fitted to the examples. The first is the work that a core looks ahead over, and the
// second the results, in registers, after which a value that was not used has been spilled.
enum { WINDOW = 40, REACH = 128 };
enum { WRONG = 4 }; // what a wrong guess costs, in latencies of a multiply-add
static const double reload = 0.5;

enum { MOST_IN_FLIGHT = 1 << 10, CONTEXTS = 1 << 14, BRANCHLESS = 12 };

typedef struct value {
    double ready;
    int64_t used; // how many results there had been when it was last used
} value;

typedef struct flight {
    double issued, done; // the sum of issue times so far, and when all so far have ended
} flight;

// A guess changes only after two misses in a row.
typedef struct guess {
    bool made, sure;
    int outcome;
} guess;

typedef struct branch {
    bool known, jumps;
    guess usual;
} branch;

typedef struct wf_pipeline {
    double now, issued, done;
    int64_t results;
    value *values, *variables;
    flight flights[MOST_IN_FLIGHT];
    unsigned oldest, next;
    branch *branches;
    uint32_t history; // the latest outcomes
    guess guesses[CONTEXTS];
} pipeline;

void wf_pipeline_open(wf_trace *t) {
    if (wf_for_gpu(t->code)) return;
    const wf_module *module = &t->code->module;
    t->pipeline = WF_NEW(&t->arena, pipeline, 1);
    t->pipeline->values = WF_NEW(&t->arena, value, (size_t)module->inst_count);
    t->pipeline->variables = WF_NEW(&t->arena, value, (size_t)module->var_count);
    t->pipeline->branches = WF_NEW(&t->arena, branch, (size_t)module->inst_count);
}

// In that of a multiply-add.
static double latency_of(const wf_inst *inst, bool gang) {
    switch (inst->op) {
    case WF_OP_BITCAST:
    case WF_OP_TWIN: return 0;
    case WF_OP_LOAD:
    case WF_OP_STORE:
        return !inst->var->array ? 0 : gang && inst->args[inst->arg_count - 1]->varying ? 5 : 1;
    case WF_OP_DATA:
    case WF_OP_ITEM:
    case WF_OP_TWINS: return inst->args[0]->op == WF_OP_CONST ? 0 : gang && inst->varying ? 5 : 1;
    case WF_OP_DIV:
    case WF_OP_REM:
    case WF_OP_SQRT: return 4;
    case WF_OP_MUL:
    case WF_OP_MUL_WIDE:
    case WF_OP_FMA:
    case WF_OP_CONVERT: return 1;
    default: return (gang && inst->varying) || wf_type_is_float(inst->type) ? 0.5 : 0.25;
    }
}

// Returns what it costs to fetch the value back, if later results have pushed it out.
static double use(const wf_trace *t, value *v, bool varying) {
    pipeline *p = t->pipeline;
    bool spilled = varying && (p->results - v->used) * t->code->registers > REACH;
    v->used = p->results;
    return spilled ? reload * t->code->registers : 0;
}

// An instruction cannot start until those that are more than a window ahead of it have ended.
static void make_room(pipeline *p) {
    for (; p->oldest != p->next; p->oldest++) {
        const flight *oldest = &p->flights[p->oldest % MOST_IN_FLIGHT];
        if (p->issued - oldest->issued < WINDOW && p->next - p->oldest < MOST_IN_FLIGHT) break;
        if (p->now < oldest->done) p->now = oldest->done;
    }
}

void wf_pipeline_issue(wf_trace *t, const wf_inst *inst, double time) {
    pipeline *p = t->pipeline;
    if (!p) return;
    double start = 0, reloading = 0;
    for (int i = 0; i < inst->arg_count; i++) {
        value *operand = &p->values[inst->args[i]->id];
        if (start < operand->ready) start = operand->ready;
        reloading += use(t, operand, inst->args[i]->varying);
    }
    // A single value that is loaded from an array is seldom the one that was stored last.
    if (inst->op == WF_OP_LOAD && (!inst->var->array || (t->code->registers && inst->varying))) {
        value *held = &p->variables[inst->var->id];
        if (start < held->ready) start = held->ready;
        reloading += use(t, held, inst->varying && !inst->var->array);
    }
    p->now += reloading;
    if (time > 0) {
        make_room(p);
        if (start < p->now) start = p->now;
        p->now += time;
        p->issued += time;
        p->results += inst->varying;
    }
    value result = {start + latency_of(inst, t->code->registers) * t->request->profile->chains,
                    p->results};
    p->values[inst->id] = result;
    if (inst->op == WF_OP_STORE) p->variables[inst->var->id] = result;
    for (int i = 0; inst->op == WF_OP_CALL && i < inst->callee->value_count; i++)
        p->variables[inst->callee->values[i]->id] = p->values[inst->args[i]->id];
    if (p->done < result.ready) p->done = result.ready;
    if (time > 0) p->flights[p->next++ % MOST_IN_FLIGHT] = (flight){p->issued, p->done};
}

static void learn(guess *g, int outcome) {
    bool right = g->made && g->outcome == outcome;
    *g = (guess){true, right, right || g->sure ? g->outcome : outcome};
}

// Cheap code runs whether or not a lane needs it.
static bool jumps(const wf_inst *inst) {
    return wf_ends_in_exit(&inst->body) || wf_ends_in_exit(&inst->otherwise) ||
           wf_block_cost(&inst->body) + wf_block_cost(&inst->otherwise) > BRANCHLESS;
}

// The core guesses what followed the same few outcomes before, or else what is usual here.
void wf_pipeline_branch(wf_trace *t, const wf_inst *inst, bool any_yes, bool any_no) {
    pipeline *p = t->pipeline;
    if (!p) return;
    branch *b = &p->branches[inst->id];
    if (!b->known) *b = (branch){.known = true, .jumps = jumps(inst)};
    if (!b->jumps) return;
    int outcome = wf_ends_in_exit(&inst->body) ? any_no
                  : wf_ends_in_exit(&inst->otherwise)
                      ? any_yes
                      : any_yes + 2 * (any_no && inst->otherwise.first);
    uint32_t context = ((p->history & 0xffffff) + ((uint32_t)inst->id << 20)) * 0x9e3779b1U;
    guess *here = &p->guesses[context / (UINT32_MAX / CONTEXTS + 1)];
    const guess *trusted = here->made ? here : &b->usual;
    if (trusted->made && trusted->outcome != outcome)
        p->now = fmax(p->now, p->values[inst->id].ready) + WRONG * t->request->profile->chains;
    learn(here, outcome);
    learn(&b->usual, outcome);
    p->history = p->history << 2 | (uint32_t)outcome;
}

double wf_pipeline_waiting(const wf_trace *t) {
    const pipeline *p = t->pipeline;
    return p ? (p->now - p->issued) * wf_register_seconds(t) : 0;
}
