// pairs.c: finds the 32-bit values and the masks of a gang that should lie two registers' worth to
// one register.
//
// An instruction on such a *pair* does the work of two. Doubles, gathers and fills know only single
// registers, though, so a value that both kinds use must be split or joined. All that can be paired
// starts so, and then whatever does not earn its splits and joins is peeled away.
#include "lower/passes.h"

enum { MOST_SWEEPS = 8 };
static const double in_loop = 4, in_branch = 0.5, heaviest = 1e6; // weights: how often code runs
static const double least_saving = 0.1;                           // of all the gang's work

// What is paired or not as one: an instruction, or variables that are passed for one another
// together with their loads and stores.
typedef struct node {
    struct node *leader, *next, *last; // the leader lists the members, and is the first
    const wf_inst *inst;               // NULL for a variable
    const wf_inst **uses;              // the values that it takes, in its own form
    int use_count, users[2];           // the second: single and paired nodes that take its value
    double weight;
    bool paired;
} node;

typedef struct pairer {
    wf_module *module;
    node *insts, *vars;
    double work;
    bool refills; // so each lane reads the columns at a place of its own
} pairer;

static node *leader_of(node *n) {
    while (n->leader) n = n->leader;
    return n;
}

static void unite(node *a, node *b) {
    a = leader_of(a), b = leader_of(b);
    if (a == b) return;
    (a->last ? a->last : a)->next = b;
    a->last = b->last ? b->last : b;
    for (node *member = b; member; member = member->next) member->leader = a;
}

static bool is_narrow(wf_type type) { return type == WF_BOOL || wf_type_size(type) == 4; }

static bool may_pair(const pairer *p, const wf_inst *inst) {
    if (!inst->varying || !is_narrow(inst->type)) return false;
    if (inst->op == WF_OP_COLUMN && p->refills) return false;
    if (inst->op == WF_OP_COLUMN || inst->op == WF_OP_NEXT_ITEM) return inst->type != WF_BOOL;
    if (inst->op == WF_OP_REM || (inst->op == WF_OP_DIV && inst->type != WF_F32)) return false;
    for (int i = 0; i < inst->arg_count; i++)
        if (!is_narrow(inst->args[i]->type)) return false;
    return wf_ops[inst->op].flags & WF_PURE;
}

// A load or a store of all lanes at one place.
static bool moves_whole(const wf_inst *inst) {
    if ((inst->op != WF_OP_LOAD && inst->op != WF_OP_STORE) || !inst->var->varying) return false;
    return !inst->var->array || !inst->args[inst->arg_count - 1]->varying;
}

static node *node_of(const pairer *p, const wf_var *var) {
    node *n = &p->vars[var->id];
    n->paired = var->varying && is_narrow(var->type);
    return leader_of(n);
}

static void note_use(const pairer *p, node *user, const wf_inst *value) {
    if (value && value->varying) WF_PUSH(&p->module->arena, user->uses, user->use_count, value);
}

static double work_of(const node *n) {
    const wf_inst *inst = n->inst;
    if (!inst) return 0;
    return n->weight * (moves_whole(inst) ? inst->var->array : inst->varying * wf_cost(inst));
}

static void survey(pairer *p, const wf_block *block, double weight) {
    WF_EACH (inst, block) {
        node *n = &p->insts[inst->id];
        n->inst = inst, n->weight = weight, n->paired = may_pair(p, inst);
        p->work += work_of(n);
        if (moves_whole(inst)) {
            n->paired = is_narrow(inst->var->type);
            unite(node_of(p, inst->var), n);
        }
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            unite(node_of(p, inst->callee->references[i]), node_of(p, inst->references[i]));
        bool takes_either = inst->op == WF_OP_ANY || inst->op == WF_OP_IF;
        for (int i = 0; !takes_either && i < inst->arg_count; i++)
            note_use(p, inst->callee ? node_of(p, inst->callee->values[i]) : n, inst->args[i]);
        note_use(p, n, inst->mask);
        double inner = weight * (inst->op == WF_OP_LOOP ? in_loop
                                 : inst->op == WF_OP_IF ? in_branch
                                                        : 1);
        survey(p, &inst->body, inner < heaviest ? inner : heaviest);
        survey(p, &inst->otherwise, inner < heaviest ? inner : heaviest);
    }
}

// What it costs to give a value's users the form that it does not have.
static double crossing(const node *n) { return n->users[!n->paired] ? n->weight : 0; }

// Moves a leader and its members to the other form. Returns the work that this saves.
static double flip(const pairer *p, node *leader) {
    double saved = 0;
    for (node *n = leader; n; n = n->next) {
        saved += crossing(n);
        n->paired = !n->paired;
        saved += (n->paired ? work_of(n) : -work_of(n)) - crossing(n);
        for (int i = 0; i < n->use_count; i++) {
            node *value = &p->insts[n->uses[i]->id];
            saved += crossing(value);
            value->users[!n->paired]--, value->users[n->paired]++;
            saved -= crossing(value);
        }
    }
    return saved;
}

static bool peel(const pairer *p, node *n) {
    if (n->leader || !n->paired) return false;
    if (flip(p, n) >= 0) return true;
    flip(p, n);
    return false;
}

void wf_find_pairs(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    if (lowered->registers % 2 || lowered->recipe.schedule.isa < WF_ISA_AVX2) return;
    int count = module->inst_count + module->var_count;
    node *all = WF_NOTES(module, node, count);
    pairer p = {.module = module, .insts = all, .vars = all + module->inst_count};
    p.refills = lowered->recipe.schedule.refill != WF_OFF;
    WF_EACH_FUNCTION (function, module) survey(&p, &function->body, 1);
    for (node *n = all; n < all + count; n++)
        for (int i = 0; i < n->use_count; i++) all[n->uses[i]->id].users[n->paired]++;
    for (int i = 0; i < module->event->value_count; i++) { // the preludes pass single registers
        node *given = leader_of(&p.vars[module->event->values[i]->id]);
        if (given->paired) flip(&p, given);
    }

    bool peeled = true;
    for (int sweep = 0; peeled && sweep < MOST_SWEEPS; sweep++) {
        peeled = false;
        for (int i = 0; i < count; i++) peeled |= peel(&p, &all[sweep % 2 ? count - 1 - i : i]);
    }
    double saved = 0;
    for (const node *n = all; n < all + count; n++) saved += n->paired * work_of(n) - crossing(n);
    if (!(saved > least_saving * 2 * p.work)) return;
    lowered->pairs = WF_NOTES(module, bool, count);
    for (int i = 0; i < count; i++) lowered->pairs[i] = all[i].paired;
}
