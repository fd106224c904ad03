// notes.c: what differentiation remembers of instructions, variables and functions.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "opt/diff/diff.h"

void wf_cannot_derive(wf_diff *d, wf_location where, const char *format, ...) {
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    wf_text message = {0};
    if (where.file) wf_location_quote(where, cause, &message);
    d->status = wf_fail(d->err, where.file ? WF_ECOMPILE : WF_EUSAGE, "%s",
                        message.size ? message.data : cause);
    wf_text_release(&message);
    longjmp(d->failure, 1);
}

void wf_reserve_notes(wf_diff *d, wf_note_table *table, int count) {
    if (count <= table->room) return;
    void **items = WF_NOTES(d->module, void *, 2 * count);
    if (table->room) memcpy(items, table->items, (size_t)table->room * sizeof *items);
    *table = (wf_note_table){items, 2 * count};
}

static void *note_at(wf_diff *d, wf_note_table *table, int id, size_t size) {
    wf_reserve_notes(d, table, id + 1);
    if (!table->items[id]) table->items[id] = wf_arena_alloc(&d->module->arena, 1, size);
    return table->items[id];
}

wf_inst_note *wf_note_of(wf_diff *d, const wf_inst *inst) {
    wf_inst_note *note = note_at(d, &d->insts, inst->id, sizeof *note);
    size_t lasting = offsetof(wf_inst_note, sweep);
    if (note->sweep != d->sweep) memset((char *)note + lasting, 0, sizeof *note - lasting);
    note->sweep = d->sweep;
    return note;
}

wf_var_note *wf_note_of_var(wf_diff *d, const wf_var *var) {
    wf_var_note *note = note_at(d, &d->vars, var->id, sizeof *note);
    size_t lasting = offsetof(wf_var_note, sweep);
    if (note->sweep != d->sweep) memset((char *)note + lasting, 0, sizeof *note - lasting);
    note->sweep = d->sweep;
    return note;
}

bool wf_is_effect(const wf_inst *inst) {
    return !wf_yields_value(inst) && !(wf_ops[inst->op].flags & WF_CONTROL) &&
           inst->op != WF_OP_STORE && inst->op != WF_OP_DECLARE && inst->op != WF_OP_CALL;
}

bool wf_needs_event(const wf_inst *inst) {
    if (inst->var)
        return inst->var->storage == WF_STORAGE_INPUT || inst->var->storage == WF_STORAGE_TABLE;
    if (wf_is_effect(inst)) return inst->op != WF_OP_CHECK && inst->op != WF_OP_STEP;
    return (wf_ops[inst->op].flags & WF_READS) && inst->op != WF_OP_CHAIN;
}

typedef struct survey {
    wf_diff *d;
    wf_function_note *note;
} survey;

static void survey_inst(void *context, wf_inst *inst) {
    const survey *s = context;
    wf_function_note *note = s->note, inner = {0};
    if (inst->callee) inner = *wf_note_of_function(s->d, inst->callee);
    note->has_effects |= inner.has_effects || wf_is_effect(inst);
    note->fills |= inner.fills || inst->op == WF_OP_FILL;
    note->needs_event |= inner.needs_event || wf_needs_event(inst);
    note->reads_params |= inner.reads_params || wf_is_varied(s->d, inst->var);
}

wf_function_note *wf_note_of_function(wf_diff *d, const wf_function *function) {
    wf_function_note *note = note_at(d, &d->functions, function->id, sizeof *note);
    if (!note->known) wf_visit(&function->body, survey_inst, &(survey){d, note});
    note->known = true;
    return note;
}

void wf_forget_notes(wf_diff *d) { d->insts = d->vars = d->functions = (wf_note_table){0}; }

void wf_note_primal(wf_diff *d, wf_block *block, wf_inst *parent, wf_block *frame) {
    int loops = parent ? wf_note_of(d, parent)->loops + (parent->op == WF_OP_LOOP) : 0;
    WF_EACH (inst, block) {
        wf_inst_note *note = wf_note_of(d, inst);
        note->block = block;
        note->parent = parent;
        note->loops = loops;
        note->frame = frame;
        wf_var_note *var = inst->var ? wf_note_of_var(d, inst->var) : NULL;
        if (var && inst->op == WF_OP_DECLARE) {
            var->declare = inst;
            var->frame = frame;
        } else if (var && inst->op == WF_OP_STORE && !frame) {
            note->next_store = var->stores;
            var->stores = inst;
        }
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            wf_note_of_var(d, inst->references[i])->from_call = true;
        wf_note_primal(d, &inst->body, inst, frame);
        wf_note_primal(d, &inst->otherwise, inst, frame);
    }
}

static void insert(wf_block *block, wf_inst **link, wf_block *code) {
    if (!code->first) return;
    code->last->next = *link;
    if (!*link) block->last = code->last;
    *link = code->first;
    *code = (wf_block){0};
}

void wf_splice_after(wf_diff *d, wf_inst *primal, wf_block *code) {
    insert(wf_note_of(d, primal)->block, &primal->next, code);
}

void wf_splice_before(wf_diff *d, const wf_inst *primal, wf_block *code) {
    wf_block *block = wf_note_of(d, primal)->block;
    wf_inst **link = &block->first;
    while (*link != primal) link = &(*link)->next;
    insert(block, link, code);
}
