// growth.c: bounds each local array that is sized at run time by a power of the longest list.
//
// Devices set memory aside before an event starts, so a size must follow from len() and constants.
// It may get there through variables and arguments, as long as none depends on itself.
#include <math.h>
#include <string.h>

#include "front/c/value.h"

enum { MAX_DEGREE = 8, MAX_CHAIN = 512 };

// With no list longer than L >= 1, an integer's magnitude is at most size * L^degree.
typedef struct bound {
    enum { UNVISITED, UNKNOWN, KNOWN } state;
    double size;
    int degree;
    bool negative; // it may be
    bool wrapped;  // a negative value may have turned into a huge unsigned one
    bool divided;  // and then into a smaller one, which is still too large for an array
} bound;

// One of the values that a variable is given. NULL stands for any value.
typedef struct source {
    const wf_inst *value;
    struct source *next;
} source;

typedef struct analysis {
    wf_compiler *c;
    source **sources;    // by variable
    bound *insts, *vars; // by id
    bool *is_tail;       // by id: a length less a position that was checked against it
    wf_inst **arrays;
    int array_count, depth;
} analysis;

static void add_source(analysis *a, const wf_var *var, const wf_inst *value) {
    source added = {value, a->sources[var->id]};
    a->sources[var->id] = wf_arena_copy(&a->c->arena, &added, sizeof added);
}

static void gather(analysis *a, const wf_block *block) {
    WF_EACH (inst, block) {
        gather(a, &inst->body);
        gather(a, &inst->otherwise);
        if (inst->op == WF_OP_DECLARE && inst->arg_count)
            WF_PUSH(&a->c->arena, a->arrays, a->array_count, inst);
        if (inst->op == WF_OP_STORE) add_source(a, inst->var, inst->args[0]);
        if (inst->op != WF_OP_CALL) continue;
        for (int i = 0; i < inst->callee->value_count; i++)
            add_source(a, inst->callee->values[i], inst->args[i]);
        for (int i = 0; i < inst->callee->reference_count; i++)
            add_source(a, inst->references[i], NULL);
    }
}

static bound larger(bound x, bound y) {
    if (x.state != KNOWN || y.state != KNOWN) return (bound){.state = UNKNOWN};
    return (bound){KNOWN,
                   fmax(x.size, y.size),
                   x.degree > y.degree ? x.degree : y.degree,
                   x.negative || y.negative,
                   x.wrapped || y.wrapped,
                   x.divided || y.divided};
}

static bound bound_of(analysis *, const wf_inst *);

static bound bound_of_var(analysis *a, const wf_var *var) {
    bound *known = &a->vars[var->id], all = {.state = KNOWN};
    if (known->state) return *known;
    known->state = UNKNOWN; // which is the answer if it is asked again meanwhile
    if (var->array || (var->storage != WF_STORAGE_LOCAL && var->storage != WF_STORAGE_VALUE))
        return *known;
    for (const source *s = a->sources[var->id]; s; s = s->next)
        all = larger(all, bound_of(a, s->value));
    return *known = all;
}

static bound bound_of_arithmetic(const wf_inst *inst, bound x, bound y) {
    bound result = larger(x, y);
    if (result.divided) return (bound){.state = UNKNOWN};
    if (inst->op == WF_OP_MUL) {
        result.size = x.size * y.size;
        result.degree = x.degree + y.degree;
    } else if (inst->op == WF_OP_DIV) {
        double divisor = wf_is_const(inst->args[1]) ? fmax(y.size, 1) : 1;
        if (result.wrapped && (!wf_is_const(inst->args[1]) || y.wrapped || divisor > 1024))
            result.state = UNKNOWN;
        result.size = x.size / divisor;
        result.degree = x.degree;
        result.divided = result.wrapped;
    } else if (inst->op == WF_OP_ADD || result.negative) {
        result.size = x.size + y.size;
    }
    result.negative |= inst->op == WF_OP_SUB;
    return result;
}

static bound derive(analysis *a, const wf_inst *inst) {
    if (inst->type == WF_BOOL) return (bound){KNOWN, .size = 1};
    if (wf_type_is_float(inst->type)) return (bound){.state = UNKNOWN};
    switch (inst->op) {
    case WF_OP_CONST: {
        double value =
            wf_type_is_signed(inst->type) ? (double)(int64_t)inst->bits : (double)inst->bits;
        return (bound){KNOWN, fabs(value), .negative = value < 0};
    }
    case WF_OP_LENGTH:
        if (inst->var->storage == WF_STORAGE_TABLE)
            a->c->module->tables[inst->var->index].sizes_arrays = true;
        return (bound){KNOWN, 1, .degree = 1};
    case WF_OP_LOAD: return bound_of_var(a, inst->var);
    case WF_OP_CONVERT: return bound_of(a, inst->args[0]);
    case WF_OP_SELECT: return larger(bound_of(a, inst->args[1]), bound_of(a, inst->args[2]));
    case WF_OP_ADD:
    case WF_OP_SUB:
    case WF_OP_MUL:
    case WF_OP_DIV:
        if (a->is_tail[inst->id]) return bound_of(a, inst->args[0]);

        return bound_of_arithmetic(inst, bound_of(a, inst->args[0]), bound_of(a, inst->args[1]));
    default: return (bound){.state = UNKNOWN};
    }
}

static bound bound_of(analysis *a, const wf_inst *inst) {
    if (!inst || a->depth == MAX_CHAIN) return (bound){.state = UNKNOWN};
    if (a->insts[inst->id].state) return a->insts[inst->id];
    a->depth++;
    bound result = derive(a, inst);
    a->depth--;
    result.wrapped |= result.negative && !wf_type_is_signed(inst->type);
    if (result.degree > MAX_DEGREE || result.size > 0x1p64) result = (bound){.state = UNKNOWN};
    return a->insts[inst->id] = result;
}

void wf_bound_arrays(wf_compiler *c, wf_function **functions, int count) {
    wf_module *module = c->module;
    if (!module->growing_arrays) return;
    analysis a = {c, WF_NEW(&c->arena, source *, (size_t)module->var_count),
                  WF_NEW(&c->arena, bound, (size_t)module->inst_count),
                  WF_NEW(&c->arena, bound, (size_t)module->var_count),
                  .is_tail = WF_NEW(&c->arena, bool, (size_t)module->inst_count)};
    for (int i = 0; i < c->tail_count; i++) a.is_tail[c->tails[i]->id] = true;
    for (int i = 0; i < count; i++) gather(&a, &functions[i]->body);
    module->growing_arrays = false;
    for (int i = 0; i < a.array_count; i++) {
        wf_inst *declare = a.arrays[i];
        bound size = bound_of(&a, declare->args[0]);
        if (size.state != KNOWN) {
            wf_report(
                c,
                wf_diagnose(c, declare->where,
                            "the size of '%.*s' must be made of len() and constants, with + - * /; "
                            "give it the most that it can need, such as [len(list)] or [16]",
                            (int)strcspn(declare->var->name, "."), declare->var->name));
            continue;
        }
        declare->var->size = (int32_t)fmin(fmax(ceil(size.size), 1), WF_MAX_LOCAL_VALUES);
        declare->var->degree = size.degree;
        declare->arg_count = size.degree > 0;
        module->growing_arrays |= size.degree > 0;
    }
}
