// puns.c: follows a float whose bits only pass through integers, as they do in a union.
//
// Each such integer gets a *twin*, a float that is moved wherever it is moved. A float that is made
// from the integer then has the twin's derivative. Any other use of the bits is *opaque*.
#include "opt/diff/diff.h"

typedef struct follower {
    wf_diff *d;
    bool *opaque, *opaque_vars;
    wf_inst **twins;
    wf_var **twin_vars;
    bool changed;
} follower;

static bool holds_bits(wf_diff *d, const wf_inst *value) {
    return wf_type_is_integer(value->type) && wf_is_active(d, value);
}

static bool only_moves(const wf_inst *inst) {
    if (inst->op == WF_OP_CONVERT)
        return wf_type_size(inst->type) == wf_type_size(inst->args[0]->type);
    return inst->op == WF_OP_BITCAST || inst->op == WF_OP_SELECT || inst->op == WF_OP_LOAD;
}

static void find_opaque(void *context, wf_inst *inst) {
    follower *f = context;
    bool stores = inst->var && inst->op == WF_OP_STORE;
    if (!stores && !(wf_yields_value(inst) && holds_bits(f->d, inst))) return;
    bool opaque = !stores && !only_moves(inst);
    if (inst->var)
        opaque |= f->opaque_vars[inst->var->id] || wf_note_of_var(f->d, inst->var)->from_call;
    for (int i = 0; i < inst->arg_count; i++)
        opaque |= wf_passes_on(inst, i) && f->opaque[inst->args[i]->id];
    bool *flag = stores ? &f->opaque_vars[inst->var->id] : &f->opaque[inst->id];
    f->changed |= opaque && !*flag;
    *flag |= opaque;
}

static wf_type twin_type(wf_type type) { return wf_type_size(type) == 8 ? WF_F64 : WF_F32; }

static wf_inst *twin_of(const follower *f, wf_builder *b, const wf_inst *value) {
    bool has_twin = holds_bits(f->d, value) && !f->opaque[value->id];
    return has_twin ? f->twins[value->id] : wf_build_real(b, twin_type(value->type), 0);
}

static void follow_variable(const follower *f, wf_builder *b, const wf_inst *inst) {
    const wf_var *var = inst->var;
    if (!wf_type_is_integer(var->type) || !wf_note_of_var(f->d, var)->active ||
        f->opaque_vars[var->id] || wf_note_of_var(f->d, var)->from_call)
        return;
    wf_var **twin = &f->twin_vars[var->id];
    wf_inst *last =
        inst->arg_count > (inst->op == WF_OP_STORE) ? inst->args[inst->arg_count - 1] : NULL;
    if (inst->op == WF_OP_DECLARE) {
        *twin = wf_copy_var(b->module, var);
        (*twin)->type = twin_type(var->type);
        wf_build_declare(b, *twin, last);
    } else if (inst->op == WF_OP_STORE) {
        wf_build_store(b, *twin, twin_of(f, b, inst->args[0]), last);
    } else {
        f->twins[inst->id] = wf_build_load(b, *twin, last);
    }
}

static wf_inst *follow(void *context, wf_builder *b, wf_inst *inst) {
    const follower *f = context;
    if (inst->var) follow_variable(f, b, inst);
    if (inst->var || !wf_yields_value(inst) || !wf_is_active(f->d, inst) || f->opaque[inst->id])
        return inst;
    wf_inst *const *args = inst->args;
    if (holds_bits(f->d, inst)) {
        wf_inst *twin =
            inst->op == WF_OP_BITCAST ? args[0] : twin_of(f, b, args[inst->arg_count - 1]);
        if (inst->op == WF_OP_SELECT)
            twin = wf_build_select(b, args[0], twin_of(f, b, args[1]), twin);
        f->twins[inst->id] = twin;
    } else if (inst->op == WF_OP_BITCAST && !f->opaque[args[0]->id]) {
        wf_inst *operands[] = {wf_build_bitcast(b, args[0]), twin_of(f, b, args[0]),
                               wf_build_real(b, inst->type, 1)};
        wf_inst *chain = wf_build(b, WF_OP_CHAIN, inst->type, 3, operands);
        wf_note_of(f->d, chain)->active = true;
        return chain;
    }
    return inst;
}

void wf_follow_puns(wf_diff *d) {
    wf_module *module = d->module;
    wf_find_activity(d, true);
    follower f = {d,
                  WF_NOTES(module, bool, module->inst_count),
                  WF_NOTES(module, bool, module->var_count),
                  WF_NOTES(module, wf_inst *, module->inst_count),
                  WF_NOTES(module, wf_var *, module->var_count),
                  true};
    while (f.changed) {
        f.changed = false;
        wf_visit(&module->event->body, find_opaque, &f);
    }
    wf_rewrite(module, follow, &f);
}
