// constant.c: runs code at compile time, so that a constant may be any expression of constants.
#include <string.h>

#include "front/c/indirect.h"
#include "front/c/parse.h"

// The value of an instruction, or the values of a variable, if they date from the present run.
typedef struct slot {
    int run;
    int32_t room;
    wf_scalar value, *cells;
} slot;

typedef struct slots {
    slot *items;
    int count;
} slots;

typedef struct wf_constant_machine {
    slots insts, vars; // by id
    int run;
    wf_location blame; // the outermost call, while one is under way
} wf_constant_machine;

static void reserve(wf_compiler *c, slots *table, int count) {
    if (count <= table->count) return;
    table->count = 2 * count;
    table->items = WF_NEW(&c->arena, slot, (size_t)table->count);
}

static _Noreturn void reject(wf_compiler *c, const wf_inst *inst, const char *reason) {
    wf_reject(c, c->machine->blame.file ? c->machine->blame : inst->where,
              "this must be a constant, but it %s", reason);
}

static _Noreturn void reject_use(wf_compiler *c, const wf_inst *inst, const wf_var *var) {
    if (!var || var->storage == WF_STORAGE_STATE) reject(c, inst, "depends on the event");
    reject(c, inst, wf_phrase(c, "uses '%s', which is only known at run time", var->name));
}

static wf_scalar value_of(wf_compiler *c, const wf_inst *inst) {
    if (wf_is_const(inst)) return inst->bits;
    const slot *held = &c->machine->insts.items[inst->id];
    if (held->run != c->machine->run) reject_use(c, inst, inst->var);
    return held->value;
}

static wf_scalar *cells_of(wf_compiler *c, const wf_inst *inst, const wf_var *var) {
    const slot *held = &c->machine->vars.items[var->id];
    if (held->run != c->machine->run) reject_use(c, inst, var);
    return held->cells;
}

static wf_scalar *open_var(wf_compiler *c, const wf_inst *inst, const wf_var *var, int32_t size) {
    slot *held = &c->machine->vars.items[var->id];
    c->work += size;
    if (c->work > MAX_WORK) reject(c, inst, "takes too long to compute");
    if (!held->cells || held->room < size) {
        held->cells = WF_NEW(&c->arena, wf_scalar, (size_t)size + 1);
        held->room = size;
    }
    held->run = c->machine->run;
    return memset(held->cells, 0, (size_t)size * sizeof *held->cells);
}

static void declare(wf_compiler *c, const wf_inst *inst, wf_scalar computed_size) {
    const wf_var *var = inst->var;
    int32_t size = inst->arg_count ? (int32_t)computed_size : var->array ? var->size : 1;
    wf_scalar *cells = open_var(c, inst, var, size);
    const wf_var_notes *notes = wf_any_notes(c, var);
    for (int32_t i = 0; i < notes->literal_count; i++) cells[i] = notes->literals[i];
}

static const wf_inst *run_block(wf_compiler *, const wf_block *);

static void run_call(wf_compiler *c, const wf_inst *call) {
    wf_constant_machine *machine = c->machine;
    const wf_function *callee = call->callee;
    for (int i = 0; i < callee->value_count; i++)
        *open_var(c, call, callee->values[i], 1) = value_of(c, call->args[i]);
    for (int i = 0; i < callee->reference_count; i++)
        machine->vars.items[callee->references[i]->id] =
            (slot){machine->run, .cells = cells_of(c, call, call->references[i])};
    wf_location before = machine->blame;
    if (!before.file) machine->blame = call->where;
    run_block(c, &callee->body);
    machine->blame = before;
}

static wf_scalar compute(wf_compiler *c, const wf_inst *inst, const wf_scalar *args) {
    const wf_var *var = inst->var;
    wf_scalar value;
    if (inst->op == WF_OP_LOAD) {
        if (!var->values) return cells_of(c, inst, var)[args[0]];
        // The pointer may have been made, and checked, by code that is not being run.
        if (args[0] && args[0] >= (wf_scalar)var->size)
            reject(c, inst, wf_phrase(c, "has an index outside %s", var->name));
        return var->values[args[0]];
    }
    if (!(wf_ops[inst->op].flags & WF_PURE)) reject_use(c, inst, var);
    if (!wf_evaluate(inst, args, &value))
        reject(c, inst,
               inst->op == WF_OP_CONVERT ? "does not fit its integer type"
                                         : "divides an integer by zero");
    return value;
}

// Returns the block or loop that is being left, if any.
static const wf_inst *run(wf_compiler *c, const wf_inst *inst) {
    wf_scalar args[3] = {0};
    for (int i = 0; i < inst->arg_count && i < 3; i++) args[i] = value_of(c, inst->args[i]);
    const wf_inst *left;
    switch (inst->op) {
    case WF_OP_CONST:
    case WF_OP_STEP: break;
    case WF_OP_DECLARE: declare(c, inst, args[0]); break;
    case WF_OP_STORE: cells_of(c, inst, inst->var)[args[1]] = args[0]; break;
    case WF_OP_CHECK_INDEX:
        if (args[0] >= args[1])
            reject(c, inst, wf_phrase(c, "has an index outside %s", inst->text));
        break;
    case WF_OP_CHECK:
        if (args[0]) break;
        reject(c, inst,
               wf_phrase(c, "%s %s",
                         inst->fault == WF_FAULT_ASSERT ? "fails the assertion" : "does not fit",
                         inst->text));
    case WF_OP_FILL: reject(c, inst, "fills an output");
    case WF_OP_CALL: run_call(c, inst); break;
    case WF_OP_IF: return run_block(c, args[0] ? &inst->body : &inst->otherwise);
    case WF_OP_EXIT: return inst->target;
    case WF_OP_BLOCK:
    case WF_OP_LOOP:
        do left = run_block(c, &inst->body);
        while (!left && inst->op == WF_OP_LOOP);
        return left == inst ? NULL : left;
    default:
        c->machine->insts.items[inst->id] =
            (slot){c->machine->run, .value = compute(c, inst, args)};
    }
    return NULL;
}

static const wf_inst *run_block(wf_compiler *c, const wf_block *block) {
    c->work++;
    if (c->work > MAX_WORK) reject(c, &(wf_inst){.where = c->b.where}, "takes too long to compute");
    WF_EACH (inst, block) {
        c->work++;
        const wf_inst *left = run(c, inst);
        if (left) return left;
    }
    return NULL;
}

static void run_afresh(wf_compiler *c, const wf_block *block) {
    wf_complete_block(c, block); // which may compute other constants
    if (!c->machine) c->machine = WF_NEW(&c->arena, wf_constant_machine, 1);
    reserve(c, &c->machine->insts, c->module->inst_count);
    reserve(c, &c->machine->vars, c->module->var_count);
    c->machine->run++;
    run_block(c, block);
}

wf_scalar wf_compute(wf_compiler *c, wf_block *block, wf_inst *result) {
    if (wf_is_const(result)) return result->bits;
    run_afresh(c, block);
    return value_of(c, result);
}

// What its pointers point at, such as a compound literal, becomes constant with it.
static void freeze_var(wf_compiler *c, wf_var *var) {
    if (var->storage >= WF_STORAGE_STATE) return;
    const wf_var_notes *notes = wf_notes_of(c, var);
    for (int i = 0; notes->view && i < notes->view->backing_count; i++)
        freeze_var(c, notes->view->backing[i]);
    if (notes->view) return;
    if (var->degree) wf_reject(c, c->b.where, "a static array needs a constant size");
    const wf_scalar *cells = cells_of(c, &(wf_inst){.where = c->b.where}, var);
    size_t size = (size_t)(var->array ? var->size : 1) * sizeof *var->values;
    var->values = wf_arena_copy(&c->module->arena, cells, size);
    var->storage = WF_STORAGE_CONSTANT;
    for (const wf_pointee *t = notes->targets; t; t = t->next)
        for (int i = 0; t->vars && i < wf_leaf_count(t->type); i++) freeze_var(c, t->vars[i]);
}

void wf_freeze(wf_compiler *c, wf_block *block, wf_value *object) {
    if (wf_is_variable(object->type))
        wf_reject(c, c->b.where, "a static array needs a constant size");
    run_afresh(c, block);
    for (int i = 0; i < wf_leaf_count(object->type); i++) freeze_var(c, object->vars[i]);
    wf_share_constant(c, object);
    object->readonly = true;
}
