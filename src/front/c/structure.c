// structure.c: turns gotos into blocks, loops and exits. Any flow can be, and no code is copied.
//
// A goto to a label in a block around it is simple. If it leads back, the code from the label to
// the goto becomes a loop; if forward, the code from the goto to the label becomes a block to
// leave. A goto into a block sets a flag and goes to just before that block, where the flag leads
// it on.
#include "front/c/labels.h"

static const char mark_text[] = "label";

typedef struct label {
    wf_inst *mark;
    wf_block *block, *outer; // it is in the first, which belongs to `owner` in the second
    wf_inst *owner;
    bool open;     // the walk is inside its block
    wf_var *flag;  // true while a goto is on its way in
    bool is_gate;  // it lies on the way to another label, whose flag it has
    wf_inst *gate; // the one before its owner, made in this round
} label;

typedef struct inward_goto {
    wf_inst *exit;
    wf_block *block;
} inward_goto;

typedef struct structurer {
    wf_compiler *c;
    wf_block *body, top; // the second is for declarations
    label **labels;      // by their marks' `index`, from 1
    int label_count;
    inward_goto *inward;
    int inward_count;
    int first_id;
    bool *in_scope;  // by id, less the first
    wf_var **spills; // likewise
} structurer;

wf_inst *wf_new_mark(wf_compiler *c) {
    wf_builder nowhere = wf_inside(&c->b, &(wf_block){0});
    wf_inst *mark = wf_build(&nowhere, WF_OP_BLOCK, WF_BOOL, 0, NULL);
    mark->text = mark_text;
    return mark;
}

static bool is_mark(const wf_inst *inst) { return inst && inst->text == mark_text; }

static label *label_of(structurer *s, wf_inst *mark) {
    if (!s->labels || !mark->index) {
        WF_PUSH(&s->c->arena, s->labels, s->label_count, WF_NEW(&s->c->arena, label, 1));
        mark->index = s->label_count;
        s->labels[mark->index - 1]->mark = mark;
    }
    return s->labels[mark->index - 1];
}

// Cuts a block in two, and returns the part from `first` on, which may be NULL.
static wf_block cut_at(wf_compiler *c, wf_block *block, wf_inst *first) {
    wf_block rest = {first, first ? block->last : NULL};
    wf_inst *before = NULL;
    int64_t passed = 0;
    for (wf_inst *inst = block->first; inst != first; inst = inst->next, passed++) before = inst;
    wf_spend(c, c->b.where, passed / 16);
    if (before) before->next = NULL;
    *block = (wf_block){before ? block->first : NULL, before};
    return rest;
}

// New code goes before `next`, until the rest is spliced back.
static wf_block build_before(wf_compiler *c, wf_block *block, wf_inst *next) {
    wf_divert(c, block);
    return cut_at(c, block, next);
}

static void set_flag(wf_builder *b, wf_var *flag, bool value) {
    wf_build_store(b, flag, wf_build_const(b, WF_BOOL, value), NULL);
}

static void find_inward_gotos(structurer *s, wf_block *block, wf_inst *owner, wf_block *outer,
                              int depth) {
    if (depth == WF_MAX_NESTING) wf_refuse_nesting(s->c, owner->where);
    int64_t count = 0;
    WF_EACH (inst, block) {
        count++;
        if (!is_mark(inst)) continue;
        label *l = label_of(s, inst);
        *l = (label){inst, block, outer, owner, true, l->flag, .is_gate = l->is_gate};
    }
    wf_spend(s->c, s->c->b.where, count / 8);
    WF_EACH (inst, block) {
        if (is_mark(inst->target) && !label_of(s, inst->target)->open)
            WF_PUSH(&s->c->arena, s->inward, s->inward_count, ((inward_goto){inst, block}));
        if (inst->body.first) find_inward_gotos(s, &inst->body, inst, block, depth + 1);
        if (inst->otherwise.first) find_inward_gotos(s, &inst->otherwise, inst, block, depth + 1);
    }
    WF_EACH (inst, block)
        if (is_mark(inst)) label_of(s, inst)->open = false;
}

static void add_gate(structurer *s, label *l) {
    wf_compiler *c = s->c;
    c->b = (wf_builder){c->module, &s->top, l->mark->where};
    if (!l->flag) l->flag = wf_build_local(&c->b, "goto", WF_BOOL);
    l->gate = wf_new_mark(c);
    label_of(s, l->gate)->flag = l->flag;
    label_of(s, l->gate)->is_gate = true;

    wf_block rest = build_before(c, l->outer, l->owner);
    wf_block_append(l->outer, l->gate);
    if (l->owner->op == WF_OP_IF) {
        wf_inst *enters = wf_build_load(&c->b, l->flag, NULL), **holds = &l->owner->args[0];
        *holds = l->block == &l->owner->body
                     ? wf_build_binary(&c->b, WF_OP_OR, enters, *holds)
                     : wf_build_binary(&c->b, WF_OP_AND, wf_build_unary(&c->b, WF_OP_NOT, enters),
                                       *holds);
    }
    wf_block_splice(l->outer, &rest);

    rest = build_before(c, l->block, l->block->first);
    wf_builder inside =
        wf_inside(&c->b, &wf_build_if(&c->b, wf_build_load(&c->b, l->flag, NULL))->body);
    if (!l->is_gate) set_flag(&inside, l->flag, false);
    wf_build_exit(&inside, l->mark);
    wf_block_splice(l->block, &rest);
}

// Each round moves the gotos' targets out by one block.
static void add_gates(structurer *s) {
    wf_compiler *c = s->c;
    do {
        s->inward = NULL;
        s->inward_count = 0;
        find_inward_gotos(s, s->body, NULL, NULL, 0);
        for (int i = 0; i < s->inward_count; i++) {
            inward_goto jump = s->inward[i];
            label *l = label_of(s, jump.exit->target);
            if (!l->gate) add_gate(s, l);
            jump.exit->target = l->gate;
            if (l->is_gate) continue;
            wf_block rest = build_before(c, jump.block, jump.exit);
            set_flag(&c->b, l->flag, true);
            wf_block_splice(jump.block, &rest);
        }
    } while (s->inward_count);
}

// Whether there is a goto to the mark in it. Each gets another target, unless that is NULL.
static bool jumps_to(wf_compiler *c, wf_inst *inst, const wf_inst *mark, wf_inst *instead) {
    bool found = inst->target == mark;
    c->work += inst->id % 16 == 0;
    if (found && instead) inst->target = instead;
    WF_EACH (inner, &inst->body) found |= jumps_to(c, inner, mark, instead);
    WF_EACH (inner, &inst->otherwise) found |= jumps_to(c, inner, mark, instead);
    return found;
}

// An array that is sized at run time stays in the loop with all its uses.
static void make_loop(wf_compiler *c, wf_block *block, wf_inst *mark) {
    wf_inst *last = NULL;
    bool sizes_array = false;
    for (wf_inst *inst = mark->next; inst; inst = inst->next) {
        sizes_array |= inst->op == WF_OP_DECLARE && inst->arg_count;
        if (jumps_to(c, inst, mark, NULL)) last = sizes_array ? block->last : inst;
    }
    if (!last) return;
    c->b = (wf_builder){c->module, block, mark->where};
    wf_block rest = cut_at(c, block, last->next), repeated = cut_at(c, block, mark->next);
    wf_inst *loop = wf_build(&c->b, WF_OP_LOOP, WF_BOOL, 0, NULL);
    wf_block_splice(block, &rest);
    wf_divert(c, &loop->body);
    wf_build(&c->b, WF_OP_STEP, WF_BOOL, 0, NULL);
    wf_inst *turn = wf_build(&c->b, WF_OP_BLOCK, WF_BOOL, 0, NULL);
    turn->body = repeated;
    jumps_to(c, turn, mark, turn);
    wf_divert(c, &turn->body);
    wf_build_exit(&c->b, loop);
}

// Of two loops that overlap, the later is made first, and the earlier then takes it in whole.
static void make_loops(wf_compiler *c, wf_block *block) {
    wf_inst **marks = NULL;
    int count = 0;
    WF_EACH (inst, block) {
        if (is_mark(inst)) WF_PUSH(&c->arena, marks, count, inst);
        make_loops(c, &inst->body);
        make_loops(c, &inst->otherwise);
    }
    while (count--) make_loop(c, block, marks[count]);
}

// Each mark becomes the block that ends where it stood.
static void make_blocks(wf_compiler *c, wf_block *block) {
    wf_inst *inst = block->first;
    *block = (wf_block){0};
    for (wf_inst *next; inst; inst = next) {
        next = inst->next;
        make_blocks(c, &inst->body);
        make_blocks(c, &inst->otherwise);
        if (is_mark(inst)) {
            wf_inst *first = block->first;
            while (first && !jumps_to(c, first, inst, NULL)) first = first->next;
            if (!first) continue;
            inst->body = cut_at(c, block, first);
            inst->text = NULL;
            inst->index = 0;
        }
        wf_block_append(block, inst);
    }
}

// A value that is used beyond the block that it has come to lie in is kept in a variable.
static wf_inst *fetch(structurer *s, wf_inst *value) {
    wf_compiler *c = s->c;
    if (value->id < s->first_id || s->in_scope[value->id - s->first_id]) return value;
    if (wf_is_const(value)) return wf_build_const(&c->b, value->type, value->bits);
    wf_var **spill = &s->spills[value->id - s->first_id];
    wf_builder top = wf_inside(&c->b, &s->top);
    if (!*spill) *spill = wf_build_local(&top, "kept", value->type);
    return wf_build_load(&c->b, *spill, NULL);
}

// It also drops what follows an exit.
static void fetch_values(structurer *s, wf_block *block, int end_id) {
    wf_inst *inst = block->first;
    *block = (wf_block){0};
    for (wf_inst *next; inst; inst = next) {
        next = inst->op == WF_OP_EXIT ? NULL : inst->next;
        s->c->b = (wf_builder){s->c->module, block, inst->where};
        for (int i = 0; i < inst->arg_count; i++) inst->args[i] = fetch(s, inst->args[i]);
        fetch_values(s, &inst->body, end_id);
        fetch_values(s, &inst->otherwise, end_id);
        wf_block_append(block, inst);
        s->in_scope[inst->id - s->first_id] = true;
    }
    WF_EACH (held, block)
        if (held->id < end_id) s->in_scope[held->id - s->first_id] = false;
}

static void keep_values(structurer *s, wf_block *block, int end_id) {
    wf_inst *inst = block->first;
    *block = (wf_block){0};
    for (wf_inst *next; inst; inst = next) {
        next = inst->next;
        keep_values(s, &inst->body, end_id);
        keep_values(s, &inst->otherwise, end_id);
        wf_block_append(block, inst);
        wf_var *spill = inst->id < end_id ? s->spills[inst->id - s->first_id] : NULL;
        if (spill)
            wf_build_store(&(wf_builder){s->c->module, block, inst->where}, spill, inst, NULL);
    }
}

void wf_structure(wf_compiler *c, wf_block *body, int first_id) {
    wf_builder before = c->b;
    structurer s = {c, body, .first_id = first_id};
    add_gates(&s);
    make_loops(c, body);
    add_gates(&s); // for the gotos into those loops, which all lead forward
    make_blocks(c, body);

    int end_id = c->module->inst_count;
    s.in_scope = WF_NEW(&c->arena, bool, (size_t)(end_id - first_id));
    s.spills = WF_NEW(&c->arena, wf_var *, (size_t)(end_id - first_id));
    fetch_values(&s, body, end_id);
    keep_values(&s, body, end_id);
    wf_block_splice(&s.top, body);
    *body = s.top;
    c->b = before;
}
