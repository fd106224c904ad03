// varying.c: finds what can differ between the lanes of a gang. All else stays scalar.
//
// Where lanes have parted ways, a store must spare the lanes that are elsewhere, and so makes its
// variable differ. That is needless if those lanes will never look at the variable again: the
// counter of a loop over a list stays scalar, though the lanes leave the loop at different times.
// A parameter differs if it does at any call, and a reference does just as its variables do.
#include "lower/passes.h"

enum { FARTHEST = 12 }; // operations from a lane's number to an index
enum { LONGEST_STEP = 1 << 24 };

// A stretch of a function, in steps of a walk through it.
typedef struct extent {
    int begin, end;
} extent;

typedef struct finder {
    extent *bodies, *otherwises; // by instruction
    extent *lives;               // by variable: from its declaration to where it may last be used
    bool *shielded;              // by reference: idle lanes of some call will look at it again
    int clock;
    bool spread, changed;
    const wf_var *resume;
} finder;

static void measure_blocks(finder *f, const wf_block *block, extent *out) {
    out->begin = ++f->clock;
    WF_EACH (inst, block) {
        f->bodies[inst->id].begin = ++f->clock;
        if (!(wf_ops[inst->op].flags & WF_CONTROL)) continue;
        measure_blocks(f, &inst->body, &f->bodies[inst->id]);
        measure_blocks(f, &inst->otherwise, &f->otherwises[inst->id]);
    }
    out->end = ++f->clock;
}

typedef struct loop_nest {
    extent body;
    const struct loop_nest *outer;
} loop_nest;

// A use inside a loop comes round again, unless the variable is declared inside it too.
static void note_use(finder *f, const wf_var *var, int now, const loop_nest *loops) {
    extent *life = &f->lives[var->id];
    for (; loops && loops->body.begin > life->begin; loops = loops->outer) now = loops->body.end;
    if (now > life->end) life->end = now;
}

static void measure_lives(finder *f, const wf_block *block, const loop_nest *loops) {
    WF_EACH (inst, block) {
        int now = f->bodies[inst->id].begin;
        if (inst->op == WF_OP_DECLARE) f->lives[inst->var->id].begin = now;
        if (inst->op == WF_OP_LOAD || inst->op == WF_OP_PICK) note_use(f, inst->var, now, loops);
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            note_use(f, inst->references[i], now, loops);
        loop_nest nest = {f->bodies[inst->id], loops};
        measure_lives(f, &inst->body, inst->op == WF_OP_LOOP ? &nest : loops);
        measure_lives(f, &inst->otherwise, loops);
    }
}

static void raise_flag(finder *f, bool *flag, bool condition) {
    f->changed |= condition && !*flag;
    *flag |= condition;
}

// A gang that is spread has only one event.
static bool is_per_lane(const finder *f, wf_op op) {
    if (f->spread) return op == WF_OP_LANE;
    return op == WF_OP_GET || op == WF_OP_EVENT || op == WF_OP_POSITION || op == WF_OP_COLUMN ||
           op == WF_OP_OFFSET || op == WF_OP_CLAIMED || op == WF_OP_NEXT_ITEM || op == WF_OP_UNPARK;
}

// `parted` is the innermost stretch around a place that only some lanes run, or {0, 0}.
static bool must_spare(const finder *f, const wf_var *var, extent parted) {
    if (var->storage == WF_STORAGE_REFERENCE) return parted.begin || f->shielded[var->id];
    return parted.begin > f->lives[var->id].begin && parted.end < f->lives[var->id].end;
}

static bool has_factor(const wf_inst *x, const wf_var *var, int reach) {
    if (x->op == WF_OP_LOAD) return x->var == var;
    if (!reach || (x->op != WF_OP_MUL && x->op != WF_OP_DIV && x->op != WF_OP_NEG)) return false;
    return has_factor(x->args[0], var, reach - 1) ||
           (x->op == WF_OP_MUL && has_factor(x->args[1], var, reach - 1));
}

// The term of a series would shrink on in the lanes that have left its loop, until it is subnormal.
// That slows the whole register down.
static bool decays(const finder *f, const wf_inst *store, extent parted) {
    const wf_var *var = store->var;
    extent life = f->lives[var->id];
    return wf_type_is_float(var->type) && wf_is_own_scalar(var) && store->args[0]->varying &&
           life.begin < parted.begin && life.end == parted.end &&
           has_factor(store->args[0], var, 4);
}

static void propagate_call(finder *f, const wf_inst *call, extent parted) {
    const wf_function *callee = call->callee;
    for (int i = 0; i < callee->value_count; i++)
        raise_flag(f, &callee->values[i]->varying, call->args[i]->varying);
    for (int i = 0; i < callee->reference_count; i++) {
        wf_var *given = call->references[i], *wanted = callee->references[i];
        raise_flag(f, &wanted->varying, given->varying);
        raise_flag(f, &given->varying, wanted->varying);
        raise_flag(f, &f->shielded[wanted->id], must_spare(f, given, parted));
    }
}

static void propagate(finder *f, const wf_block *block, extent parted) {
    WF_EACH (inst, block) {
        bool varies = is_per_lane(f, inst->op) || (inst->op == WF_OP_LOAD && inst->var->varying);
        for (int i = 0; i < inst->arg_count; i++) varies |= inst->args[i]->varying;
        if (inst->op == WF_OP_SOME) varies = false;
        if (wf_yields_value(inst) || inst->op == WF_OP_IF) raise_flag(f, &inst->varying, varies);

        if (inst->op == WF_OP_STORE && inst->var != f->resume) {
            inst->varying = must_spare(f, inst->var, parted) || decays(f, inst, parted);
            raise_flag(f, &inst->var->varying, varies || inst->varying);
        }
        if (inst->op == WF_OP_EXIT)
            raise_flag(f, &inst->target->varying, parted.begin > f->bodies[inst->target->id].begin);
        if (inst->callee) propagate_call(f, inst, parted);

        propagate(f, &inst->body, inst->varying ? f->bodies[inst->id] : parted);
        propagate(f, &inst->otherwise, inst->varying ? f->otherwises[inst->id] : parted);
    }
}

void wf_find_varying(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    finder f = {.bodies = WF_NOTES(module, extent, module->inst_count),
                .otherwises = WF_NOTES(module, extent, module->inst_count),
                .lives = WF_NOTES(module, extent, module->var_count),
                .shielded = WF_NOTES(module, bool, module->var_count),
                .spread = lowered->spread,
                .resume = lowered->resume};
    WF_EACH_FUNCTION (function, module) {
        measure_blocks(&f, &function->body, &(extent){0});
        measure_lives(&f, &function->body, NULL);
    }
    do {
        f.changed = false;
        for (int i = module->listed - 1; i >= 0; i--)
            propagate(&f, &module->functions[i]->body, (extent){0});
    } while (f.changed);
}

static int64_t lane_step(const wf_inst *x, bool likely, int reach) {
    if (x->op == WF_OP_LANE) return 1;
    if (!x->varying || !reach-- || !wf_type_is_integer(x->type) || wf_type_size(x->type) < 4)
        return 0;
    const wf_inst *from = wf_stepping_operand(x);
    if (!from || (x->op == WF_OP_SELECT && !likely)) return 0;
    int64_t step = lane_step(from, likely, reach);
    if (x->op != WF_OP_MUL && x->op != WF_OP_SHL) return step;
    wf_scalar by = x->args[1]->bits;
    if (x->args[1]->op != WF_OP_CONST || by > (x->op == WF_OP_MUL ? LONGEST_STEP : 24)) return 0;
    step = x->op == WF_OP_MUL ? step * (int64_t)by : step << by;
    return step <= LONGEST_STEP ? step : 0;
}

const wf_inst *wf_stepping_operand(const wf_inst *x) {
    wf_inst *const *args = x->args + (x->op == WF_OP_SELECT);
    switch (x->op) {
    case WF_OP_CONVERT: return args[0];
    case WF_OP_ADD:
    case WF_OP_SELECT: return args[0]->varying != args[1]->varying ? args[args[1]->varying] : NULL;
    case WF_OP_SUB:
    case WF_OP_MUL:
    case WF_OP_SHL: return args[1]->varying ? NULL : args[0];
    default: return NULL;
    }
}

int32_t wf_lane_step(const wf_inst *x, bool likely) {
    return (int32_t)lane_step(x, likely, FARTHEST);
}

static void forget(void *context, wf_inst *inst) {
    (void)context;
    inst->varying = false;
    if (inst->var) inst->var->varying = false;
}

void wf_forget_varying(wf_lowered *lowered) {
    WF_EACH_FUNCTION (function, &lowered->module) {
        for (int i = 0; i < function->value_count; i++) function->values[i]->varying = false;
        for (int i = 0; i < function->reference_count; i++)
            function->references[i]->varying = false;
        wf_visit(&function->body, forget, NULL);
    }
}

static void find_vote(void *found, wf_inst *inst) { *(bool *)found |= inst->op == WF_OP_SOME; }

static wf_inst *drop_vote(void *context, wf_builder *b, wf_inst *inst) {
    (void)context, (void)b;
    return inst->op == WF_OP_SOME && !inst->args[0]->varying ? inst->args[0] : inst;
}

// Lanes that all agree need no vote, and nor does a single one.
void wf_drop_votes(wf_lowered *lowered) {
    bool votes = false;
    WF_EACH_FUNCTION (function, &lowered->module) wf_visit(&function->body, find_vote, &votes);
    if (!votes) return;
    if (lowered->registers || lowered->target.warp > 1) wf_find_varying(lowered);
    wf_rewrite(&lowered->module, drop_vote, NULL);
    wf_forget_varying(lowered);
}
