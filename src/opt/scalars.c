// scalars.c: makes a scalar of each element of a small local array whose indices are all constants.
// Then the elements fold, stay the same in all lanes where they can, and live in registers.
#include "opt/opt.h"

typedef struct splitter {
    bool *whole;        // by variable: it must stay an array
    wf_var ***elements; // by variable, once it is declared
    bool changed;
} splitter;

static void find_whole(void *context, wf_inst *inst) {
    splitter *s = context;
    for (int i = 0; inst->callee && i < inst->callee->reference_count; i++)
        s->whole[inst->references[i]->id] = true;
    if (!inst->var || !wf_is_small_array(inst->var)) return;
    if (inst->op == WF_OP_DECLARE) {
        s->whole[inst->var->id] |= inst->arg_count > 0;
        return;
    }
    const wf_inst *index = inst->args[inst->arg_count - 1];
    s->whole[inst->var->id] |=
        index->op != WF_OP_CONST || index->bits >= (wf_scalar)inst->var->size;
}

static wf_inst *split(void *context, wf_builder *b, wf_inst *inst) {
    splitter *s = context;
    const wf_var *array = inst->var;
    if (!array || !wf_is_small_array(array) || s->whole[array->id]) return inst;
    if (inst->op != WF_OP_DECLARE) {
        inst->var = s->elements[array->id][inst->args[--inst->arg_count]->bits];
        return inst;
    }
    wf_var **elements = WF_NEW(&b->module->arena, wf_var *, (size_t)array->size);
    for (int i = 0; i < array->size; i++) elements[i] = wf_build_local(b, array->name, array->type);
    s->elements[array->id] = elements;
    s->changed = true;
    return NULL;
}

void wf_split_arrays(wf_optimiser *o) {
    splitter s = {.whole = WF_NOTES(o->module, bool, o->module->var_count),
                  .elements = WF_NOTES(o->module, wf_var **, o->module->var_count)};
    WF_EACH_FUNCTION (function, o->module) wf_visit(&function->body, find_whole, &s);
    wf_rewrite(o->module, split, &s);
    o->changed |= s.changed;
}
