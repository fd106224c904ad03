// prologue.c: interprets a prologue.
//
// It also runs statements that no event will reach, whose checks may have been proved from the very
// conditions that keep events away. So it trusts neither an index nor a loop to stay within bounds.
#include "lower/prologue.h"

#include <stdlib.h>

typedef struct place {
    wf_scalar *values;
    int32_t size;
} place;

typedef struct machine {
    const wf_module *module;
    const wf_bindings *bindings;
    wf_scalar *slots;
    place *places; // by variable
    bool failed;
} machine;

static wf_scalar operand(const machine *m, const wf_inst *inst, int i) {
    return i < inst->arg_count ? m->slots[inst->args[i]->id] : 0;
}

static place declare(machine *m, const wf_var *var) {
    place room = {m->slots + var->scratch_at, var->array ? var->size : 1};
    for (int32_t i = 0; i < room.size; i++) room.values[i] = 0;
    return m->places[var->id] = room;
}

static wf_scalar load(machine *m, const wf_var *var, wf_scalar at) {
    if (var->storage == WF_STORAGE_PARAM) {
        const wf_shape *shape = &m->module->params[var->index].shape;
        if (at < (wf_scalar)wf_shape_width(shape))
            return wf_scalar_load(shape->type, m->bindings->params[var->index], at);
    } else if (var->storage == WF_STORAGE_CONSTANT) {
        if (at < (wf_scalar)(var->array ? var->size : 1)) return var->values[at];
    } else if (at < (wf_scalar)m->places[var->id].size) {
        return m->places[var->id].values[at];
    }
    m->failed = true;
    return 0;
}

static const wf_inst *run(machine *, const wf_inst *);

// Each returns the BLOCK or LOOP that is being left, or NULL.
static const wf_inst *run_block(machine *m, const wf_block *block) {
    WF_EACH (inst, block) {
        const wf_inst *left = run(m, inst);
        if (left || m->failed) return left;
    }
    return NULL;
}

static const wf_inst *run_control(machine *m, const wf_inst *inst) {
    if (inst->op == WF_OP_EXIT) return inst->target;
    if (inst->op == WF_OP_IF)
        return run_block(m, operand(m, inst, 0) ? &inst->body : &inst->otherwise);
    const wf_inst *left = run_block(m, &inst->body);
    for (wf_scalar round = 0; inst->op == WF_OP_LOOP && !left && !m->failed; round++) {
        left = run_block(m, &inst->body);
        m->failed |= round > inst->bits;
    }
    return left == inst ? NULL : left;
}

static void call(machine *m, const wf_inst *inst) {
    const wf_function *callee = inst->callee;
    for (int i = 0; i < callee->value_count; i++)
        *declare(m, callee->values[i]).values = operand(m, inst, i);
    for (int i = 0; i < callee->reference_count; i++)
        m->places[callee->references[i]->id] = m->places[inst->references[i]->id];
    run_block(m, &callee->body);
}

static const wf_inst *run(machine *m, const wf_inst *inst) {
    if (wf_ops[inst->op].flags & WF_CONTROL) return run_control(m, inst);
    wf_scalar x[] = {operand(m, inst, 0), operand(m, inst, 1), operand(m, inst, 2)};
    switch (inst->op) {
    case WF_OP_LOAD: m->slots[inst->id] = load(m, inst->var, x[0]); break;
    case WF_OP_STORE:
        m->failed |= x[1] >= (wf_scalar)m->places[inst->var->id].size;
        if (!m->failed) m->places[inst->var->id].values[x[1]] = x[0];
        break;
    case WF_OP_DECLARE: declare(m, inst->var); break;
    case WF_OP_CHECK: m->failed |= !x[0]; break;
    case WF_OP_CALL: call(m, inst); break;
    default: wf_evaluate(inst, x, &m->slots[inst->id]); // a CHECK stands for any fault
    }
    return NULL;
}

wf_scalar *wf_prologue_run(const wf_prologue *prologue, const wf_module *module,
                           const wf_bindings *bindings) {
    size_t slots = (size_t)prologue->slot_count;
    machine m = {module, bindings,
                 .slots = calloc(1, slots * sizeof(wf_scalar) +
                                        (size_t)prologue->var_count * sizeof(place))};
    if (!m.slots) return NULL;
    m.places = (place *)(m.slots + slots);
    WF_EACH (statement, &prologue->statements) {
        m.failed = false;
        run(&m, statement);
        if (!wf_yields_value(statement)) m.slots[statement->id] = !m.failed;
    }
    return m.slots;
}
