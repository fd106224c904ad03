// sweep.c: removes the values, variables, branches and functions that no effect depends on.
#include "opt/opt.h"

typedef struct inst_notes {
    bool live;
    wf_inst *parent;
    wf_inst *next_write;   // to the same variable
    wf_inst *next_pending; // live, with its needs still to be marked
} inst_notes;

typedef struct sweeper {
    inst_notes *insts;
    wf_inst **writes; // by variable: its DECLARE and STOREs, until something reads it
    wf_inst *pending;
} sweeper;

static void mark(sweeper *s, wf_inst *inst) {
    if (!inst || s->insts[inst->id].live) return;
    s->insts[inst->id].live = true;
    s->insts[inst->id].next_pending = s->pending;
    s->pending = inst;
}

static void mark_writes(sweeper *s, const wf_var *var) {
    for (wf_inst *write = s->writes[var->id]; write; write = s->insts[write->id].next_write)
        mark(s, write);
    s->writes[var->id] = NULL;
}

static void find_effects(sweeper *s, const wf_block *block, wf_inst *parent) {
    WF_EACH (inst, block) {
        s->insts[inst->id].parent = parent;
        bool writes = inst->op == WF_OP_STORE || inst->op == WF_OP_DECLARE;
        if (writes && inst->var->storage <= WF_STORAGE_VALUE) {
            s->insts[inst->id].next_write = s->writes[inst->var->id];
            s->writes[inst->var->id] = inst;
        } else if (!wf_yields_value(inst) && inst->op != WF_OP_IF && inst->op != WF_OP_BLOCK) {
            mark(s, inst);
        }
        find_effects(s, &inst->body, inst);
        find_effects(s, &inst->otherwise, inst);
    }
}

static wf_inst *keep_if_live(void *context, wf_builder *b, wf_inst *inst) {
    (void)b;
    return ((sweeper *)context)->insts[inst->id].live ? inst : NULL;
}

void wf_sweep(wf_optimiser *o) {
    sweeper s = {.insts = WF_NOTES(o->module, inst_notes, o->module->inst_count),
                 .writes = WF_NOTES(o->module, wf_inst *, o->module->var_count)};
    WF_EACH_FUNCTION (function, o->module) find_effects(&s, &function->body, NULL);
    while (s.pending) {
        wf_inst *inst = s.pending;
        s.pending = s.insts[inst->id].next_pending;
        mark(&s, s.insts[inst->id].parent);
        for (int i = 0; i < inst->arg_count; i++) mark(&s, inst->args[i]);
        if (inst->op == WF_OP_LOAD || inst->op == WF_OP_PICK) mark_writes(&s, inst->var);
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            mark_writes(&s, inst->references[i]);
    }
    wf_rewrite(o->module, keep_if_live, &s);
    wf_list_functions(o->module);
}
