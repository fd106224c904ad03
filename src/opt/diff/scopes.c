// scopes.c: makes it legal for the sweeps to name values and variables from blocks that have ended.
//
// Such a value is computed again if that is cheap, and otherwise goes through a variable. Such a
// variable is declared further out. No sweep names anything from inside a loop that has ended, so
// it is still declared once for each time that it was.
#include "opt/diff/diff.h"

enum { MOST_DEPTH = 3 }; // of what is computed again

typedef struct scope {
    struct scope *outer;
    bool open;
    wf_block arrivals; // declarations that move to its start
} scope;

typedef struct mender {
    wf_diff *d;
    scope **of_inst, **of_var, **homes; // the last is where a variable must be declared, or NULL
    int known;                          // instructions that `of_inst` has room for
    wf_var **saved;                     // by instruction
    wf_var **lists;                     // whose lengths may size an array
    int list_count;
} mender;

// What an event cannot change stays the same in all lanes this way, and may be hoisted.
static bool is_cheap(const wf_inst *value, int depth) {
    if (value->op == WF_OP_CONST || value->op == WF_OP_LENGTH) return true;
    if (value->op == WF_OP_LOAD) {
        wf_storage storage = value->var->storage;
        if (storage != WF_STORAGE_PARAM && storage != WF_STORAGE_CONSTANT) return false;
        return !value->arg_count || (value->args[0]->op == WF_OP_CONST &&
                                     value->args[0]->bits < (wf_scalar)value->var->size);
    }
    bool may_fault =
        !wf_type_is_float(value->type) &&
        (value->op == WF_OP_DIV || value->op == WF_OP_REM || value->op == WF_OP_CONVERT);
    if (depth == MOST_DEPTH || may_fault || !(wf_ops[value->op].flags & WF_PURE)) return false;
    for (int i = 0; i < value->arg_count; i++)
        if (!is_cheap(value->args[i], depth + 1)) return false;
    return true;
}

static wf_inst *build_again(wf_builder *b, const wf_inst *value) {
    wf_inst *args[3];
    for (int i = 0; i < value->arg_count; i++) args[i] = build_again(b, value->args[i]);
    wf_inst *copy = wf_build(b, value->op, value->type, value->arg_count, args);
    copy->bits = value->bits;
    copy->var = value->var;
    copy->index = value->index;
    return copy;
}

static scope *open_scope(const mender *m, scope *outer) {
    scope *s = WF_NOTES(m->d->module, scope, 1);
    *s = (scope){.outer = outer, .open = true};
    return s;
}

// ---- Values

static wf_inst *bring_into_scope(mender *m, wf_builder *b, wf_inst *value) {
    if (m->of_inst[value->id]->open) return value;
    if (is_cheap(value, 0)) return build_again(b, value);
    wf_var **saved = &m->saved[value->id];
    if (!*saved) *saved = wf_new_var(b->module, "saved", WF_STORAGE_LOCAL, value->type);
    return wf_build_load(b, *saved, NULL);
}

static void mend_uses(mender *m, wf_block *block, scope *outer) {
    scope *here = open_scope(m, outer);
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        wf_builder b = {m->d->module, block, inst->where};
        for (int i = 0; i < inst->arg_count; i++)
            inst->args[i] = bring_into_scope(m, &b, inst->args[i]);
        m->of_inst[inst->id] = here;
        mend_uses(m, &inst->body, here);
        mend_uses(m, &inst->otherwise, here);
        wf_block_append(block, inst);
    }
    here->open = false;
}

static void add_saves(mender *m, wf_block *block) {
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        add_saves(m, &inst->body);
        add_saves(m, &inst->otherwise);
        wf_block_append(block, inst);
        if (inst->id >= m->known || !m->saved[inst->id]) continue;
        wf_builder b = {m->d->module, block, inst->where};
        wf_build_declare(&b, m->saved[inst->id], NULL);
        wf_build_store(&b, m->saved[inst->id], inst, NULL);
    }
}

// ---- Variables

static void note_use(mender *m, const wf_var *var) {
    if (var->storage != WF_STORAGE_LOCAL) return;
    scope **home = &m->homes[var->id], *at = *home ? *home : m->of_var[var->id];
    while (!at->open) *home = at = at->outer;
}

static void note_list(mender *m, wf_var *var) {
    if (var->storage == WF_STORAGE_TABLE && !m->d->module->tables[var->index].sizes_arrays) return;
    for (int i = 0; i < m->list_count; i++)
        if (m->lists[i] == var) return;
    WF_PUSH(&m->d->module->arena, m->lists, m->list_count, var);
}

// Each block's scope is kept by its first instruction.
static void find_homes(mender *m, const wf_block *block, scope *outer) {
    if (!block->first) return;
    scope *here = m->of_inst[block->first->id] = open_scope(m, outer);
    WF_EACH (inst, block) {
        if (inst->op == WF_OP_DECLARE) m->of_var[inst->var->id] = here;
        if (inst->op == WF_OP_LENGTH) note_list(m, inst->var);
        if (inst->var) note_use(m, inst->var);
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            note_use(m, inst->references[i]);
        find_homes(m, &inst->body, here);
        find_homes(m, &inst->otherwise, here);
    }
    here->open = false;
}

static wf_inst *build_extreme(wf_builder *b, wf_inst *x, wf_inst *y, bool greater) {
    return wf_build_select(b, wf_build_binary(b, WF_OP_LT, x, y), greater ? y : x, greater ? x : y);
}

// Further out a growing array's size is not known yet, but its bound is.
static wf_inst *build_capacity(const mender *m, wf_builder *b, const wf_var *array) {
    wf_inst *longest = wf_build_int(b, 1);
    for (int i = 0; i < m->list_count; i++) {
        wf_inst *length = wf_build(b, WF_OP_LENGTH, WF_I32, 0, NULL);
        length->var = m->lists[i];
        longest = build_extreme(b, longest, length, true);
    }
    longest = wf_build_convert(b, WF_I64, longest);
    wf_inst *size = wf_build_const(b, WF_I64, (wf_scalar)array->size);
    wf_inst *most = wf_build_const(b, WF_I64, WF_MAX_LOCAL_VALUES);
    for (int i = 0; i < array->degree; i++)
        size = build_extreme(b, wf_build_binary(b, WF_OP_MUL, size, longest), most, false);
    return wf_build_convert(b, WF_I32, size);
}

static void move_declarations(mender *m, wf_block *block) {
    if (!block->first) return;
    scope *here = m->of_inst[block->first->id];
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        move_declarations(m, &inst->body);
        move_declarations(m, &inst->otherwise);
        scope *home = inst->op == WF_OP_DECLARE ? m->homes[inst->var->id] : NULL;
        if (!home) {
            wf_block_append(block, inst);
            continue;
        }
        wf_builder b = {m->d->module, &home->arrivals, inst->where};
        wf_build_declare(&b, inst->var, inst->arg_count ? build_capacity(m, &b, inst->var) : NULL);
    }
    wf_block_splice(&here->arrivals, block);
    *block = here->arrivals;
}

void wf_mend_scopes(wf_diff *d) {
    wf_module *module = d->module;
    wf_block *body = &module->event->body;
    mender m = {.d = d,
                .of_inst = WF_NOTES(module, scope *, module->inst_count),
                .known = module->inst_count,
                .saved = WF_NOTES(module, wf_var *, module->inst_count)};
    mend_uses(&m, body, NULL);
    add_saves(&m, body);
    m.of_inst = WF_NOTES(module, scope *, module->inst_count);
    m.of_var = WF_NOTES(module, scope *, module->var_count);
    m.homes = WF_NOTES(module, scope *, module->var_count);
    find_homes(&m, body, NULL);
    move_declarations(&m, body);
}
