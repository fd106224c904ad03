// origins.c: spreads flags from where values enter a kernel, until nothing changes.
#include "opt/origins.h"

enum { FROM_EVENT = 1, FROM_PARAM = 2, FROM_COUNTER = 4 };

static uint8_t own_origin(const wf_origins *o, const wf_inst *inst) {
    if (inst->callee) return o->functions[inst->callee->id];
    if (!inst->var)
        return wf_yields_value(inst) && !(wf_ops[inst->op].flags & WF_PURE) ? FROM_EVENT : 0;
    wf_storage storage = inst->var->storage;
    if (storage == WF_STORAGE_PARAM) return FROM_PARAM;
    return storage <= WF_STORAGE_REFERENCE || storage == WF_STORAGE_CONSTANT ? 0 : FROM_EVENT;
}

static void add(wf_origins *o, uint8_t *flags, uint8_t more) {
    o->changed |= (more & ~*flags) != 0;
    *flags |= more;
}

static void spread(void *context, wf_inst *inst) {
    wf_origins *o = context;
    int references = inst->callee ? inst->callee->reference_count : 0;
    uint8_t flags = own_origin(o, inst) | (inst->op == WF_OP_LOAD ? o->vars[inst->var->id] : 0);
    for (int i = 0; i < inst->arg_count; i++) flags |= o->insts[inst->args[i]->id];
    for (int i = 0; i < references; i++) flags |= o->vars[inst->references[i]->id];
    o->insts[inst->id] = flags;
    if (inst->op == WF_OP_STORE) add(o, &o->vars[inst->var->id], flags);
    for (int i = 0; i < references; i++)
        if (inst->references[i]->storage <= WF_STORAGE_STATE)
            add(o, &o->vars[inst->references[i]->id], flags);
}

static int64_t work_of(const wf_origins *o, const wf_inst *inst) {
    enum { MOST_WORK = 1 << 20 };
    int64_t callee = inst->callee ? o->work[inst->callee->id] : 0;
    return wf_cost(inst) + (callee < MOST_WORK ? callee : MOST_WORK);
}

static void sum_up(wf_origins *o, const wf_function *function, const wf_block *block) {
    WF_EACH (inst, block) {
        o->functions[function->id] |= own_origin(o, inst);
        o->work[function->id] += work_of(o, inst);
        sum_up(o, function, &inst->body);
        sum_up(o, function, &inst->otherwise);
    }
}

wf_origins wf_find_origins(wf_module *module) {
    wf_origins o = {.insts = WF_NOTES(module, uint8_t, module->inst_count),
                    .vars = WF_NOTES(module, uint8_t, module->var_count),
                    .functions = WF_NOTES(module, uint8_t, module->function_count),
                    .work = WF_NOTES(module, int64_t, module->function_count),
                    .changed = true};
    WF_EACH_FUNCTION (function, module) sum_up(&o, function, &function->body);
    // A long chain of variables that runs against the code's order is not worth following.
    for (int round = 0; round < 4 && o.changed; round++) {
        o.changed = false;
        wf_visit(&module->event->body, spread, &o);
    }
    return o;
}

static void add_work(const wf_origins *o, const wf_block *block, wf_loop_work *work) {
    WF_EACH (inst, block) {
        uint8_t flags = o->insts[inst->id];
        if (flags & FROM_EVENT) work->of_event += work_of(o, inst);
        if (flags == (FROM_PARAM | FROM_COUNTER) && inst->op != WF_OP_LOAD)
            work->of_counter += work_of(o, inst);
        add_work(o, &inst->body, work);
        add_work(o, &inst->otherwise, work);
    }
}

static void forget_counter(void *context, wf_inst *inst) {
    wf_origins *o = context;
    o->insts[inst->id] &= ~FROM_COUNTER;
    if (inst->var) o->vars[inst->var->id] &= ~FROM_COUNTER;
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        o->vars[inst->references[i]->id] &= ~FROM_COUNTER;
}

wf_loop_work wf_weigh_loop(wf_origins *o, const wf_inst *loop, const wf_var *counter) {
    wf_loop_work work = {0};
    o->vars[counter->id] |= FROM_COUNTER;
    wf_visit(&loop->body, spread, o);
    add_work(o, &loop->body, &work);
    wf_visit(&loop->body, forget_counter, o);
    return work;
}
