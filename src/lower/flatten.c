// flatten.c: lets a CPU run the items of lists as if each were an event.
//
// That suits a kernel which is one loop over lists, and does the same to each item whatever its
// place and its event. Lanes then load neighbouring items at once, and none is idle. It takes lists
// that are equally long, which only a chunk can tell. So the code keeps both ways, and FLAT, which
// is a constant in each of its two copies, chooses.
#include "lower/passes.h"

typedef enum role { PLAIN, COUNTER, LENGTH, IN_RANGE, NEXT } role;

typedef struct prover {
    const wf_module *module;
    role *roles;    // by instruction
    bool *is_inner; // by variable: it is declared inside the loop
    bool *is_open;  // by instruction: a BLOCK or LOOP inside the loop
    wf_inst *loop;
    const wf_var *counter;
    int steps;
    bool holds;
} prover;

static bool is_list(const wf_module *module, const wf_var *var) {
    if (!var || var->storage != WF_STORAGE_INPUT) return false;
    const wf_shape *shape = &module->inputs[var->index].shape;
    return shape->open && shape->rank == 0;
}

// What belongs to the event, or to a place in it. The draws of random numbers count in STATE.
static bool is_of_event(const wf_inst *inst) {
    return inst->op == WF_OP_EVENT || inst->op == WF_OP_STEP || inst->op == WF_OP_BEST ||
           inst->op == WF_OP_APPEND ||
           (inst->var && inst->op != WF_OP_HAS &&
            (inst->var->storage == WF_STORAGE_INPUT || inst->var->storage == WF_STORAGE_STATE));
}

static bool has_roles(const prover *p, const wf_inst *inst, wf_op op, role first, role second) {
    return inst->op == op && p->roles[inst->args[0]->id] == first &&
           p->roles[inst->args[1]->id] == second;
}

// The counter and the lengths may serve only to walk the lists.
static bool walks_lists(prover *p, const wf_inst *inst) {
    role *its = &p->roles[inst->id];
    if (inst->op == WF_OP_LOAD && inst->var == p->counter) *its = COUNTER;
    if (inst->op == WF_OP_LENGTH && is_list(p->module, inst->var)) *its = LENGTH;
    if (has_roles(p, inst, WF_OP_LT, COUNTER, LENGTH) ||
        has_roles(p, inst, WF_OP_AND, IN_RANGE, IN_RANGE))
        *its = IN_RANGE;
    if (has_roles(p, inst, WF_OP_ADD, COUNTER, PLAIN) && wf_is_const(inst->args[1], 1)) *its = NEXT;
    if (inst->op == WF_OP_LOAD && is_list(p->module, inst->var))
        return p->roles[inst->args[0]->id] == COUNTER;
    return *its != PLAIN;
}

static void prove_within(void *context, wf_inst *inst) {
    prover *p = context;
    if (walks_lists(p, inst)) return;
    for (int i = 0; i < inst->arg_count; i++)
        p->holds &= p->roles[inst->args[i]->id] == PLAIN || p->roles[inst->args[i]->id] == IN_RANGE;
    if (inst->op == WF_OP_DECLARE) p->is_inner[inst->var->id] = true;
    if (inst->op == WF_OP_BLOCK || inst->op == WF_OP_LOOP) p->is_open[inst->id] = true;
    p->holds &= !is_of_event(inst);
    if (inst->op == WF_OP_STORE) p->holds &= p->is_inner[inst->var->id];
    if (inst->op == WF_OP_EXIT) p->holds &= p->is_open[inst->target->id];
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        p->holds &= p->is_inner[inst->references[i]->id];
}

static void prove_callee(void *context, wf_inst *inst) {
    ((prover *)context)->holds &= !is_of_event(inst);
}

static bool is_loop_test(const prover *p, const wf_inst *inst) {
    const wf_inst *exit = inst->otherwise.first;
    return inst->op == WF_OP_IF && p->roles[inst->args[0]->id] == IN_RANGE && !inst->body.first &&
           exit && exit->op == WF_OP_EXIT && exit->target == p->loop;
}

// The loop must begin with its test, take one step, and end by advancing the counter.
static void prove_loop(prover *p) {
    const wf_inst *advance = p->loop->body.last;
    bool tested = false;
    WF_EACH (inst, &p->loop->body) {
        if (!tested && is_loop_test(p, inst)) {
            tested = true;
        } else if (inst->op == WF_OP_STEP) {
            p->holds &= tested && !p->steps++;
        } else if (inst == advance) {
            p->holds &= tested && p->roles[inst->args[0]->id] == NEXT;
        } else {
            p->holds &= tested || wf_yields_value(inst);
            prove_within(p, inst);
            wf_visit(&inst->body, prove_within, p);
            wf_visit(&inst->otherwise, prove_within, p);
        }
    }
}

// Before the loop there may only be values that are the same for all events, and lengths.
static void prove_event(prover *p, const wf_block *body) {
    WF_EACH (inst, body) {
        if (inst == p->loop) break;
        if (inst->op == WF_OP_STORE) {
            p->holds &= inst->var == p->counter && wf_is_const(inst->args[0], 0);
        } else if (inst->op == WF_OP_DECLARE) {
            p->holds &= !inst->arg_count;
        } else {
            p->holds &= wf_yields_value(inst) && inst->var != p->counter;
            prove_within(p, inst);
        }
    }
    prove_loop(p);
}

static bool is_flat(wf_lowered *lowered, prover *p) {
    const wf_module *module = &lowered->module;
    wf_inst *loop = module->event->body.last;
    const wf_inst *advance = loop && loop->op == WF_OP_LOOP ? loop->body.last : NULL;
    if (!advance || advance->op != WF_OP_STORE || !wf_is_own_scalar(advance->var)) return false;
    for (int i = 0; i < module->input_count; i++)
        if (!module->inputs[i].shape.open || module->inputs[i].shape.rank) return false;
    *p = (prover){.module = module,
                  .roles = WF_NOTES(&lowered->module, role, module->inst_count),
                  .is_inner = WF_NOTES(&lowered->module, bool, module->var_count),
                  .is_open = WF_NOTES(&lowered->module, bool, module->inst_count),
                  .loop = loop,
                  .counter = advance->var,
                  .holds = true};
    prove_event(p, &module->event->body);
    WF_EACH_FUNCTION (function, &lowered->module)
        if (function != module->event) wf_visit(&function->body, prove_callee, p);
    return p->holds;
}

static wf_inst *flag_of(wf_lowered *lowered) {
    WF_EACH (inst, &lowered->module.event->body)
        if (inst->op == WF_OP_FLAT) return inst;
    return NULL;
}

typedef struct flattener {
    const prover *proof;
    wf_inst *flat;
} flattener;

// An item is in range, and is the only one.
static wf_inst *shorten_loop(void *context, wf_builder *b, wf_inst *inst) {
    const flattener *f = context;
    if (inst == f->proof->loop) {
        wf_builder end = wf_inside(b, &inst->body);
        wf_builder done = wf_inside(b, &wf_build_if(&end, f->flat)->body);
        wf_build_exit(&done, inst);
    }
    if (inst->op != WF_OP_LT || f->proof->roles[inst->id] != IN_RANGE) return inst;
    return wf_build_binary(b, WF_OP_OR, f->flat,
                           wf_build_binary(b, WF_OP_LT, inst->args[0], inst->args[1]));
}

void wf_flatten_loop(wf_lowered *lowered) {
    wf_schedule *schedule = &lowered->recipe.schedule;
    prover proof;
    bool may = !wf_for_gpu(lowered) && is_flat(lowered, &proof);
    if (may) lowered->traits |= WF_TRAIT_FLAT;
    bool wants_another = schedule->sort == WF_ON || schedule->refill > WF_OFF ||
                         schedule->gather > WF_OFF || schedule->spread == WF_ON;
    if (!may || schedule->flatten == WF_OFF || (!schedule->flatten && wants_another)) {
        schedule->flatten = WF_OFF;
        return;
    }
    schedule->flatten = WF_ON;
    schedule->refill = schedule->sort = schedule->gather = WF_OFF;

    wf_block *body = &lowered->module.event->body, rest = *body;
    *body = (wf_block){0};
    wf_builder b = {.module = &lowered->module, .block = body};
    flattener f = {&proof, wf_build(&b, WF_OP_FLAT, WF_BOOL, 0, NULL)};
    wf_block_splice(body, &rest);
    wf_rewrite(&lowered->module, shorten_loop, &f);
}

static wf_inst *read_either_way(void *flat, wf_builder *b, wf_inst *inst) {
    if (inst->op != WF_OP_ITEM) return inst;
    wf_var *item = wf_build_local(b, "item", inst->type);
    wf_inst *choice = wf_build_if(b, flat);
    wf_builder yes = wf_inside(b, &choice->body), no = wf_inside(b, &choice->otherwise);
    wf_inst *next = wf_build(&yes, WF_OP_NEXT_ITEM, inst->type, 0, NULL);
    wf_inst *gathered = wf_build(&no, WF_OP_ITEM, inst->type, 1, inst->args);
    next->index = gathered->index = inst->index;
    gathered->bits = inst->bits;
    wf_build_store(&yes, item, next, NULL);
    wf_build_store(&no, item, gathered, NULL);
    return wf_build_load(b, item, NULL);
}

void wf_flatten_reads(wf_lowered *lowered) {
    wf_inst *flat = flag_of(lowered);
    if (flat) wf_rewrite(&lowered->module, read_either_way, flat);
}
