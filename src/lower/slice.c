// slice.c: finds what in a loop is serial: all that touches a variable which outlasts a round.
#include "lower/slice.h"

static bool may_write(const wf_slicer *s, const wf_inst *call, int reference) {
    return s->vars[call->callee->references[reference]->id].written;
}

// An event's rows keep their order.
static bool appends(const wf_slicer *s, const wf_inst *inst) {
    return inst->op == WF_OP_APPEND || (inst->callee && s->appends[inst->callee->id]);
}

static void note_writes(void *context, wf_inst *inst) {
    wf_slicer *s = context;
    s->appends[s->function->id] |= appends(s, inst);
    if (inst->op == WF_OP_STORE) s->vars[inst->var->id].written = true;
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        s->vars[inst->references[i]->id].written |= may_write(s, inst, i);
}

wf_slicer wf_slicer_open(wf_module *module, const int64_t *weights) {
    wf_slicer s = {weights, WF_NOTES(module, wf_slice_notes, module->inst_count),
                   .vars = WF_NOTES(module, wf_slice_notes, module->var_count),
                   WF_NOTES(module, bool, module->function_count)};
    WF_EACH_FUNCTION (function, module) {
        s.function = function;
        wf_visit(&function->body, note_writes, &s);
    }
    return s;
}

static void forget(wf_slice_notes *notes) { *notes = (wf_slice_notes){.written = notes->written}; }

// What lies outside the loop may have notes from a loop around it.
static void forget_all(void *context, wf_inst *inst) {
    wf_slicer *s = context;
    forget(&s->insts[inst->id]);
    for (int i = 0; i < inst->arg_count; i++) forget(&s->insts[inst->args[i]->id]);
    if (inst->target) forget(&s->insts[inst->target->id]);
    if (inst->var) forget(&s->vars[inst->var->id]);
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        forget(&s->vars[inst->references[i]->id]);
}

static void raise_flag(wf_slicer *s, bool *flag, bool condition) {
    s->changed |= condition && !*flag;
    *flag |= condition;
}

// A write to a variable from outside is serial. Two references may be one variable.
typedef struct survey {
    wf_slicer *s;
    bool writes_reference[WF_F64 + 1];
} survey;

static void note_use(survey *v, wf_var *var, bool writes) {
    wf_slice_notes *notes = &v->s->vars[var->id];
    if (wf_is_step_count(var)) {
        v->s->steps = var;
    } else if (!notes->inside && var != v->s->loop->body.last->var) {
        bool is_reference = var->storage == WF_STORAGE_REFERENCE;
        v->writes_reference[var->type] |= writes && is_reference;
        notes->serial |= writes || (is_reference && v->writes_reference[var->type]);
    }
}

static void survey_inst(void *context, wf_inst *inst) {
    survey *v = context;
    wf_slicer *s = v->s;
    s->insts[inst->id].inside = true;
    if (inst->op == WF_OP_DECLARE) s->vars[inst->var->id].inside = true;
    if (inst->op == WF_OP_EXIT && inst != s->test->otherwise.last)
        s->fits &= s->insts[inst->target->id].inside;
    if (inst->var) note_use(v, inst->var, inst->op == WF_OP_STORE);
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        note_use(v, inst->references[i], may_write(s, inst, i));
}

// A variable of the body belongs to one part or to the other.
static void claim(wf_slicer *s, const wf_var *var) {
    raise_flag(s, &s->vars[var->id].serial, s->vars[var->id].inside);
}

static bool is_serial(wf_slicer *s, const wf_inst *inst) {
    bool serial = s->poisoned || appends(s, inst) || (inst->var && s->vars[inst->var->id].serial);
    for (int i = 0; i < inst->arg_count; i++) serial |= s->insts[inst->args[i]->id].serial;
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        serial |= s->vars[inst->references[i]->id].serial;
    return serial || (inst->op == WF_OP_LOOP && s->insts[inst->id].needed);
}

// Returns whether the serial part needs any of the block. All that follows a serial way out is
// serial, and so is all that follows such a check, from which other checks may have been proved.
static bool classify(wf_slicer *s, const wf_block *block, bool forced) {
    bool any = false;
    WF_EACH (inst, block) {
        wf_slice_notes *notes = &s->insts[inst->id];
        raise_flag(s, &notes->serial, forced || is_serial(s, inst));
        if (notes->serial && inst->var) claim(s, inst->var);
        for (int i = 0; notes->serial && inst->callee && i < inst->callee->reference_count; i++)
            claim(s, inst->references[i]);
        s->poisoned |= notes->serial && (inst->op == WF_OP_EXIT || inst->op == WF_OP_CHECK);
        bool needed =
            notes->serial || (inst->op == WF_OP_EXIT && s->insts[inst->target->id].needed);
        needed |= classify(s, &inst->body, notes->serial);
        needed |= classify(s, &inst->otherwise, notes->serial);
        raise_flag(s, &notes->needed, needed);
        any |= needed;
    }
    return any;
}

static void weigh_parts(wf_slicer *s, const wf_block *block) {
    WF_EACH (inst, block) {
        const wf_slice_notes *notes = &s->insts[inst->id];
        if (notes->serial || !notes->needed) {
            *(notes->serial ? &s->serial : &s->parallel) += s->weights[inst->id];
            continue;
        }
        s->serial += wf_cost(inst);
        weigh_parts(s, &inst->body);
        weigh_parts(s, &inst->otherwise);
    }
}

static bool is_count(const wf_inst *value, const wf_var *counter) {
    return value->op == WF_OP_LOAD && value->var == counter;
}

// Whether a value is the same in every round.
static bool is_steady(const wf_slicer *s, const wf_inst *value, int reach) {
    const wf_slice_notes *notes = &s->insts[value->id];
    if (!notes->inside) return true;
    if (notes->serial || !reach || is_count(value, s->loop->body.last->var)) return false;
    for (int i = 0; i < value->arg_count; i++)
        if (!is_steady(s, value->args[i], reach - 1)) return false;
    return true;
}

static wf_inst *find_test(const wf_inst *loop) {
    const wf_inst *step = loop->body.last;
    if (!step || step->op != WF_OP_STORE || !wf_is_own_scalar(step->var) ||
        !wf_type_is_integer(step->var->type))
        return NULL;
    const wf_inst *next = step->args[0];
    if (next->op != WF_OP_ADD || !is_count(next->args[0], step->var) ||
        !wf_is_const(next->args[1], 1))
        return NULL;
    wf_inst *test = loop->body.first;
    while (wf_yields_value(test)) test = test->next;
    if (test->op != WF_OP_IF || test->body.first || !wf_ends_in_exit(&test->otherwise) ||
        test->otherwise.last->target != loop || wf_block_cost(&test->otherwise) > 1)
        return NULL;
    const wf_inst *goes_on = test->args[0];
    bool counts = (goes_on->op == WF_OP_LT || goes_on->op == WF_OP_LE) &&
                  is_count(goes_on->args[0], step->var);
    return counts && wf_count_writes(&loop->body, step->var) == 1 ? test : NULL;
}

bool wf_slice(wf_slicer *s, const wf_inst *loop) {
    *s = (wf_slicer){s->weights,   s->insts,        s->vars,     s->appends,
                     .loop = loop, find_test(loop), .fits = true};
    if (!s->test) return false;
    wf_visit(&loop->body, forget_all, s);
    survey v = {.s = s};
    for (int round = 0; round < 2; round++) wf_visit(&loop->body, survey_inst, &v);
    if (!s->fits) return false;
    do {
        s->changed = s->poisoned = false;
        classify(s, &loop->body, false);
    } while (s->changed);
    weigh_parts(s, &loop->body);
    return is_steady(s, s->test->args[0]->args[1], 8);
}
