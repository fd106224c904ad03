// sweep.c: removes the values, variables, branches and functions that no effect depends on. If it
// is asked to, it does the same for loops and calls.
#include "opt/opt.h"

// What becomes live once a variable is read, or a BLOCK or LOOP is live.
typedef struct dependant {
    wf_inst *inst;
    struct dependant *next;
} dependant;

typedef struct inst_notes {
    bool live;
    wf_inst *parent;
    dependant *exits;
    wf_inst *next_pending; // live, with its needs still to be marked
} inst_notes;

typedef struct sweeper {
    wf_module *module;
    bool drops_loops;
    inst_notes *insts;
    dependant **writes; // by variable, until something reads it
    bool *has_effects;  // by function, apart from what it stores through references
    wf_inst *pending;
} sweeper;

static void mark(sweeper *s, wf_inst *inst) {
    if (!inst || s->insts[inst->id].live) return;
    s->insts[inst->id].live = true;
    s->insts[inst->id].next_pending = s->pending;
    s->pending = inst;
}

static void mark_all(sweeper *s, dependant **list) {
    for (; *list; *list = (*list)->next) mark(s, (*list)->inst);
}

static void defer(const sweeper *s, dependant **list, wf_inst *inst) {
    dependant *link = WF_NOTES(s->module, dependant, 1);
    *link = (dependant){inst, *list};
    *list = link;
}

static void note_write(sweeper *s, wf_inst *inst, const wf_var *var) {
    if (var->storage <= WF_STORAGE_VALUE) {
        defer(s, &s->writes[var->id], inst);
    } else {
        mark(s, inst);
    }
}

// Returns whether the block has any.
static bool find_effects(sweeper *s, const wf_block *block, wf_inst *parent) {
    bool found = false;
    WF_EACH (inst, block) {
        s->insts[inst->id].parent = parent;
        if (inst->op == WF_OP_STORE || inst->op == WF_OP_DECLARE) {
            note_write(s, inst, inst->var);
            found |= inst->var->storage == WF_STORAGE_STATE;
        } else if (s->drops_loops && inst->op == WF_OP_EXIT) {
            defer(s, &s->insts[inst->target->id].exits, inst);
        } else if (s->drops_loops && inst->callee && !s->has_effects[inst->callee->id]) {
            for (int i = 0; i < inst->callee->reference_count; i++)
                note_write(s, inst, inst->references[i]);
        } else if (!wf_yields_value(inst) && inst->op != WF_OP_IF && inst->op != WF_OP_BLOCK &&
                   !(s->drops_loops && inst->op == WF_OP_LOOP)) {
            mark(s, inst);
            found = true;
        }
        found |= find_effects(s, &inst->body, inst);
        found |= find_effects(s, &inst->otherwise, inst);
    }
    return found;
}

static wf_inst *keep_if_live(void *context, wf_builder *b, wf_inst *inst) {
    (void)b;
    return ((sweeper *)context)->insts[inst->id].live ? inst : NULL;
}

void wf_sweep(wf_optimiser *o) {
    wf_module *module = o->module;
    sweeper s = {.module = module,
                 .drops_loops = o->drops_loops,
                 .insts = WF_NOTES(module, inst_notes, module->inst_count),
                 .writes = WF_NOTES(module, dependant *, module->var_count),
                 .has_effects = WF_NOTES(module, bool, module->function_count)};
    WF_EACH_FUNCTION (function, module)
        s.has_effects[function->id] = find_effects(&s, &function->body, NULL);
    while (s.pending) {
        wf_inst *inst = s.pending;
        s.pending = s.insts[inst->id].next_pending;
        mark(&s, s.insts[inst->id].parent);
        mark_all(&s, &s.insts[inst->id].exits);
        for (int i = 0; i < inst->arg_count; i++) mark(&s, inst->args[i]);
        if (inst->op == WF_OP_LOAD || inst->op == WF_OP_PICK)
            mark_all(&s, &s.writes[inst->var->id]);
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            mark_all(&s, &s.writes[inst->references[i]->id]);
    }
    wf_rewrite(module, keep_if_live, &s);
    wf_list_functions(module);
}
