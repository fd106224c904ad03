// varying.c: finds what can differ between the lanes of a gang. All else stays scalar.
//
// Where lanes have parted ways, a store must spare the lanes that are elsewhere, and so makes its
// variable differ. That is needless if those lanes will never look at the variable again: the
// counter of a loop over a list stays scalar, though the lanes leave the loop at different times.
#include "lower/passes.h"

// A stretch of a function, in steps of a walk through it.
typedef struct extent {
    int begin, end;
} extent;

typedef struct finder {
    extent *bodies, *otherwises; // by instruction
    extent *lives;               // by variable: from its declaration to where it may last be used
    int clock;
    bool changed;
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
        if (inst->op == WF_OP_LOAD) note_use(f, inst->var, now, loops);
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

static bool is_per_event(wf_op op) {
    return op == WF_OP_EVENT || op == WF_OP_POSITION || op == WF_OP_COLUMN || op == WF_OP_OFFSET ||
           op == WF_OP_CLAIMED || op == WF_OP_NEXT_ITEM;
}

// `parted` is the innermost stretch around the block that only some lanes run, or {0, 0}.
static void propagate(finder *f, const wf_block *block, extent parted) {
    WF_EACH (inst, block) {
        bool varies = is_per_event(inst->op) || (inst->op == WF_OP_LOAD && inst->var->varying);
        for (int i = 0; i < inst->arg_count; i++) varies |= inst->args[i]->varying;
        if (wf_yields_value(inst) || inst->op == WF_OP_IF) raise_flag(f, &inst->varying, varies);

        if (inst->op == WF_OP_STORE) {
            extent life = f->lives[inst->var->id];
            inst->varying = inst->var->storage == WF_STORAGE_REFERENCE ||
                            (parted.begin > life.begin && parted.end < life.end);
            raise_flag(f, &inst->var->varying, varies || inst->varying);
        }
        if (inst->op == WF_OP_EXIT)
            raise_flag(f, &inst->target->varying, parted.begin > f->bodies[inst->target->id].begin);
        for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
            raise_flag(f, &inst->references[i]->varying, true);

        propagate(f, &inst->body, inst->varying ? f->bodies[inst->id] : parted);
        propagate(f, &inst->otherwise, inst->varying ? f->otherwises[inst->id] : parted);
    }
}

void wf_find_varying(wf_lowered *lowered) {
    finder f = {.bodies = WF_NOTES(&lowered->module, extent, lowered->module.inst_count),
                .otherwises = WF_NOTES(&lowered->module, extent, lowered->module.inst_count),
                .lives = WF_NOTES(&lowered->module, extent, lowered->module.var_count)};
    WF_EACH_FUNCTION (function, &lowered->module) {
        for (int i = 0; i < function->value_count; i++) function->values[i]->varying = true;
        for (int i = 0; i < function->reference_count; i++) function->references[i]->varying = true;
        measure_blocks(&f, &function->body, &(extent){0});
        measure_lives(&f, &function->body, NULL);
        do {
            f.changed = false;
            propagate(&f, &function->body, (extent){0});
        } while (f.changed);
    }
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
