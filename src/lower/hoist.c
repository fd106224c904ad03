// hoist.c: moves what depends only on parameters out of the event function, into the prologue.
//
// A statement is an instruction with all that is nested in it. It is fixed if it reads only
// parameters, constants and what fixed statements have made, and does nothing but write fixed
// variables. A variable is fixed if only fixed statements touch it, and those that write it stand
// in the block that declares it: then no condition that an event decides comes between the two.
//
// A fault is still the event's to report, so a statement with checks leaves one behind.
#include "lower/passes.h"

enum { TOO_MUCH = 1 << 22, MOST_VALUES = 1 << 12 }; // instructions to interpret; in one array

typedef struct callee_notes {
    int64_t work;
    bool checks;
} callee_notes;

typedef struct hoister {
    wf_lowered *lowered;
    bool *fixed;            // by instruction
    bool *unfixed;          // by variable
    const wf_block **homes; // by variable: where the statement that declares it stands
    callee_notes *callees;
    const wf_block
        *block; // of the statement in hand; NULL in a callee, whose variables are its own
    bool checks, changed;

    wf_prologue_builder *prologue;
} hoister;

static bool may_use(const hoister *h, const wf_var *var, bool writes) {
    if (var->storage == WF_STORAGE_CONSTANT || var->storage == WF_STORAGE_PARAM) return true;
    if (var->storage > WF_STORAGE_REFERENCE || var->degree) return false;
    if (var->size > MOST_VALUES && !var->is_tape) return false;
    return !h->block || (!h->unfixed[var->id] && (!writes || h->homes[var->id] == h->block));
}

static bool may_be_fixed(hoister *h, const wf_inst *inst) {
    for (int i = 0; i < inst->arg_count; i++)
        if (!h->fixed[inst->args[i]->id]) return false;
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        if (!may_use(h, inst->references[i], true)) return false;
    switch (inst->op) {
    case WF_OP_DECLARE: h->homes[inst->var->id] = h->block; // falls through
    case WF_OP_STORE: return may_use(h, inst->var, true);
    case WF_OP_LOAD: return may_use(h, inst->var, false);
    case WF_OP_EXIT: return h->fixed[inst->target->id];
    case WF_OP_LOOP: return inst->bits && inst->bits < TOO_MUCH; // its bound
    case WF_OP_IF:
    case WF_OP_BLOCK:
    case WF_OP_CHECK:
    case WF_OP_CALL: return true;
    default: return wf_ops[inst->op].flags & WF_PURE;
    }
}

static int64_t work_of_block(hoister *, const wf_block *);

// The most instructions that a statement runs, or TOO_MUCH if it is not fixed.
static int64_t work_of(hoister *h, const wf_inst *inst) {
    if (!may_be_fixed(h, inst)) return TOO_MUCH;
    h->fixed[inst->id] = true;
    h->checks |= inst->op == WF_OP_CHECK || (inst->callee && h->callees[inst->callee->id].checks);
    int64_t work = inst->callee
                       ? h->callees[inst->callee->id].work
                       : work_of_block(h, &inst->body) + work_of_block(h, &inst->otherwise);
    work = 1 + work * (inst->op == WF_OP_LOOP ? (int64_t)inst->bits : 1);
    return work < TOO_MUCH ? work : TOO_MUCH;
}

static int64_t work_of_block(hoister *h, const wf_block *block) {
    int64_t work = 0;
    for (wf_inst *inst = block->first; inst && work < TOO_MUCH; inst = inst->next)
        work += work_of(h, inst);
    return work;
}

static void unfix(hoister *h, const wf_var *var) {
    h->changed |= !h->unfixed[var->id];
    h->unfixed[var->id] = true;
}

static void classify(hoister *h, const wf_block *block) {
    WF_EACH (inst, block) {
        h->block = block;
        h->fixed[inst->id] = work_of(h, inst) < TOO_MUCH;
        if (h->fixed[inst->id]) continue;
        if (inst->var) unfix(h, inst->var);
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            unfix(h, inst->references[i]);
        classify(h, &inst->body);
        classify(h, &inst->otherwise);
    }
}

// ---- Moving

static wf_inst *build_outcome(wf_builder *b, int word, wf_type type) {
    wf_var *var = wf_new_var(b->module, "fixed", WF_STORAGE_CONSTANT, type);
    var->index = word;
    return wf_build_load(b, var, NULL);
}

static void move_fixed(hoister *h, wf_block *block) {
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        wf_builder b = {&h->lowered->module, block, inst->where};
        if (!h->fixed[inst->id]) {
            move_fixed(h, &inst->body);
            move_fixed(h, &inst->otherwise);
            wf_block_append(block, inst);
            continue;
        }
        int word = wf_prologue_add(h->prologue, inst);
        h->block = NULL;
        h->checks = false;
        h->lowered->prologue.work += work_of(h, inst);
        if (inst->op == WF_OP_CONST || (inst->var && inst->var->storage > WF_STORAGE_STATE)) {
            wf_block_append(block, inst); // it is as quick as its outcome would be
        } else if (wf_yields_value(inst)) {
            inst->replacement = build_outcome(&b, word, inst->type);
        } else if (h->checks) {
            wf_build_check(&b, build_outcome(&b, word, WF_BOOL));
        }
    }
}

static void follow(void *context, wf_inst *inst) {
    (void)context;
    wf_follow_replacements(inst);
}

void wf_hoist(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    if (!module->param_count) return;
    hoister h = {.lowered = lowered,
                 .fixed = WF_NOTES(module, bool, module->inst_count),
                 .unfixed = WF_NOTES(module, bool, module->var_count),
                 .homes = WF_NOTES(module, const wf_block *, module->var_count),
                 .callees = WF_NOTES(module, callee_notes, module->function_count),
                 .prologue = wf_prologue_start(&lowered->prologue, module)};
    WF_EACH_FUNCTION (function, module) {
        if (function == module->event) continue;
        h.checks = false;
        h.callees[function->id].work = work_of_block(&h, &function->body);
        h.callees[function->id].checks = h.checks;
    }
    do {
        h.changed = false;
        classify(&h, &module->event->body);
    } while (h.changed);
    move_fixed(&h, &module->event->body);
    wf_visit(&module->event->body, follow, NULL);
}
