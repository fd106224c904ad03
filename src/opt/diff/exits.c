// exits.c: lets a sweep skip what the primal skipped by leaving a block early.
#include "opt/diff/diff.h"

typedef struct nest {
    const wf_inst *inst;
    const struct nest *outer;
} nest;

static bool leaves(wf_diff *d, const wf_inst *inst, const nest *around) {
    if (inst->op == WF_OP_EXIT) {
        while (around && around->inst != inst->target) around = around->outer;
        return !around;
    }
    if (!(wf_ops[inst->op].flags & WF_CONTROL) || !wf_is_primal(d, inst)) return false;
    nest here = {inst, around};
    WF_EACH (inner, &inst->body)
        if (leaves(d, inner, &here)) return true;
    WF_EACH (inner, &inst->otherwise)
        if (leaves(d, inner, &here)) return true;
    return false;
}

bool wf_may_leave(wf_diff *d, const wf_inst *inst) { return leaves(d, inst, NULL); }

// The flag's declaration will move up to where the sweep sees it, and so clear it.
wf_inst *wf_build_passed(wf_diff *d, wf_builder *b, wf_inst *statement) {
    wf_inst_note *note = wf_note_of(d, statement);
    if (!note->passed) {
        wf_block code = {0};
        wf_builder after = {d->module, &code, statement->where};
        note->passed = wf_build_local(&after, "passed", WF_BOOL);
        wf_build_store(&after, note->passed, wf_build_const(&after, WF_BOOL, true), NULL);
        wf_block declaration = {code.first, code.first};
        code.first = code.first->next;
        wf_splice_before(d, statement, &declaration);
        wf_splice_after(d, statement, &code);
    }
    return wf_build_load(b, note->passed, NULL);
}

wf_builder wf_if_passed(wf_diff *d, wf_builder *b, wf_inst *statement) {
    if (!statement) return *b;
    return wf_inside(b, &wf_build_if(b, wf_build_passed(d, b, statement))->body);
}
