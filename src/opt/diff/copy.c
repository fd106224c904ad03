// copy.c: copies a loop's body so that it computes the same values again, and has no effect.
#include "opt/diff/loop.h"

typedef struct copier {
    wf_diff *d;
    const wf_loop *loop; // NULL in a callee
    wf_inst *index;
    wf_inst *exit; // what is left in place of the loop, or NULL if it is never left
} copier;

static wf_inst **inst_copies(const copier *c) { return (wf_inst **)c->d->inst_copies.items; }
static wf_var **var_copies(const copier *c) { return (wf_var **)c->d->var_copies.items; }

static void copy_block(const copier *, const wf_block *from, wf_block *to, bool deep);

static wf_function *quiet_form(wf_diff *d, wf_function *function) {
    wf_function_note *note = wf_note_of_function(d, function);
    if (!note->has_effects) return function;
    if (note->quiet) return note->quiet;
    wf_module *module = d->module;
    wf_function *quiet = note->quiet = wf_new_function(module, function->name);
    quiet->derivatives = function->derivatives;
    quiet->result_count = function->result_count;
    copier c = {.d = d};
    for (int i = 0; i < function->value_count + function->reference_count; i++) {
        bool is_value = i < function->value_count;
        const wf_var *var =
            is_value ? function->values[i] : function->references[i - function->value_count];
        wf_var *copy = var_copies(&c)[var->id] = wf_copy_var(module, var);
        if (is_value) WF_PUSH(&module->arena, quiet->values, quiet->value_count, copy);
        if (!is_value) WF_PUSH(&module->arena, quiet->references, quiet->reference_count, copy);
    }
    copy_block(&c, &function->body, &quiet->body, true);
    return quiet;
}

static bool leaves_loop(const copier *c, const wf_inst *inst) {
    return inst && inst->op == WF_OP_EXIT && !inst_copies(c)[inst->target->id];
}

// A useful value keeps its derivative, although it now comes from the tape.
static void read_tape(const copier *c, wf_builder *b, const wf_inst *inst, wf_var *tape) {
    wf_inst **copy = &inst_copies(c)[inst->id], *taped = wf_build_load(b, tape, c->index);
    if (!wf_is_useful(c->d, inst)) {
        *copy = taped;
        return;
    }
    wf_inst *operands[] = {taped, *copy, wf_build_real(b, inst->type, 1)};
    *copy = wf_build(b, WF_OP_CHAIN, inst->type, 3, operands);
    wf_note_of(c->d, *copy)->useful = true;
}

static void copy_inst(const copier *c, wf_builder *b, const wf_inst *inst, bool deep) {
    wf_diff *d = c->d;
    wf_inst *copy = wf_copy_inst(b, inst, inst_copies(c), var_copies(c));
    if (leaves_loop(c, inst)) copy->target = c->exit;
    if (inst->callee) copy->callee = quiet_form(d, inst->callee);
    const wf_inst_note *note = wf_note_of(d, inst);
    wf_note_of(d, copy)->useful = note->useful;
    wf_note_of(d, copy)->steep = note->steep;
    if (inst->op == WF_OP_DECLARE)
        wf_note_of_var(d, copy->var)->useful = wf_note_of_var(d, inst->var)->useful;
    if (!deep && c->loop->taped && note->tape) read_tape(c, b, inst, note->tape);
    copy_block(c, &inst->body, &copy->body, deep || inst->op == WF_OP_LOOP);
    copy_block(c, &inst->otherwise, &copy->otherwise, deep);
}

// A useful fill is kept for the sweep, which then removes it.
static void copy_block(const copier *c, const wf_block *from, wf_block *to, bool deep) {
    WF_EACH (inst, from) {
        if (c->loop && !wf_is_primal(c->d, inst)) continue;
        if (wf_is_effect(inst) && !wf_is_useful(c->d, inst)) continue;
        if (wf_ends_in_exit(to) || (!c->exit && leaves_loop(c, inst))) return;
        bool stays = c->loop && !c->exit && inst->op == WF_OP_IF;
        if (stays && leaves_loop(c, inst->body.last)) {
            copy_block(c, &inst->otherwise, to, deep);
        } else if (stays && leaves_loop(c, inst->otherwise.last)) {
            copy_block(c, &inst->body, to, deep);
        } else {
            copy_inst(c, &(wf_builder){c->d->module, to, inst->where}, inst, deep);
        }
    }
}

static void forget_copy(void *context, wf_inst *inst) {
    const copier *c = context;
    inst_copies(c)[inst->id] = NULL;
    if (inst->var) var_copies(c)[inst->var->id] = NULL;
}

wf_inst *wf_copy_body(wf_diff *d, wf_builder *b, const wf_loop *loop, wf_var *const *stand_ins,
                      wf_inst *index, bool may_leave) {
    wf_inst *block = wf_build(b, WF_OP_BLOCK, WF_BOOL, 0, NULL);
    copier c = {d, loop, index, may_leave ? block : NULL};
    wf_reserve_notes(d, &d->inst_copies, d->module->inst_count);
    wf_reserve_notes(d, &d->var_copies, d->module->var_count);
    for (int i = 0; i < loop->var_count; i++) var_copies(&c)[loop->vars[i].var->id] = stand_ins[i];
    copy_block(&c, &loop->inst->body, &block->body, false);
    wf_visit(&loop->inst->body, forget_copy, &c);
    for (int i = 0; i < loop->var_count; i++) var_copies(&c)[loop->vars[i].var->id] = NULL;
    return block;
}
