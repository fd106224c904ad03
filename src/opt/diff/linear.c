// linear.c: the arithmetic on derivatives, which ir/hints.h describes.
//
// An adjoint is 0 where its value was computed and then not used, and such a value may well be NaN.
// So going backwards every product is guarded, until it is seen that its adjoint comes from a fill
// by no branch.
#include <math.h>

#include "base/bits.h"
#include "opt/diff/diff.h"

static const char derivative_name[] = "derivative";

wf_inst *wf_build_real(wf_builder *b, wf_type type, double value) {
    return type == WF_F64 ? wf_build_double(b, value)
                          : wf_build_const(b, WF_F32, wf_bits_of_float((float)value));
}

static wf_inst *marked(wf_inst *inst, int hint) {
    inst->index = hint;
    return inst;
}

wf_inst *wf_build_sum(wf_builder *b, wf_inst *x, wf_inst *y) {
    return marked(wf_build_binary(b, WF_OP_ADD, x, y), WF_LINEAR);
}

wf_inst *wf_build_product(wf_builder *b, wf_inst *x, wf_inst *y, bool guarded) {
    return marked(wf_build_binary(b, WF_OP_MUL, x, y), guarded ? WF_LINEAR_GUARDED : WF_LINEAR);
}

wf_inst *wf_build_if_chosen(wf_builder *b, wf_inst *condition, bool truth, wf_inst *x) {
    wf_inst *zero = wf_build_real(b, x->type, 0);
    return marked(wf_build_select(b, condition, truth ? x : zero, truth ? zero : x), WF_LINEAR);
}

bool wf_is_finite_const(const wf_inst *x) {
    return x->op == WF_OP_CONST &&
           isfinite(x->type == WF_F32 ? wf_float_of_bits(x->bits) : wf_double_of_bits(x->bits));
}

bool wf_may_be_choice(const wf_inst *slope) {
    return slope->op == WF_OP_SELECT &&
           (wf_is_zero_real(slope->args[1]) || wf_is_zero_real(slope->args[2]));
}

// A guarded product passes its guard on to the terms of its own derivative.
static wf_inst *times_factor(wf_builder *b, wf_inst *derivative, const wf_inst *product,
                             int operand, bool guarded) {
    wf_inst *other = product->args[!operand];
    if (product->index != WF_LINEAR_GUARDED) return wf_build_product(b, derivative, other, guarded);
    return operand ? wf_build_product(b, other, derivative, true)
                   : wf_build_product(b, derivative, other, true);
}

// The choice decides, and not the slope's value: one that merely passes through 0 has a derivative.
static wf_inst *times_slope(wf_builder *b, wf_inst *derivative, wf_inst *slope) {
    for (const wf_inst *choice = slope; wf_may_be_choice(choice);) {
        bool truth = wf_is_zero_real(choice->args[2]);
        derivative = wf_build_if_chosen(b, choice->args[0], truth, derivative);
        choice = choice->args[truth ? 1 : 2];
    }
    return wf_build_product(b, derivative, slope, true);
}

wf_inst *wf_times_partial(wf_builder *b, wf_inst *derivative, const wf_inst *inst, int operand,
                          bool guarded) {
    wf_inst *const *args = inst->args;
    switch (inst->op) {
    case WF_OP_NEG:
    case WF_OP_SUB:
        return inst->op == WF_OP_SUB && !operand
                   ? derivative
                   : marked(wf_build_unary(b, WF_OP_NEG, derivative), WF_LINEAR);
    case WF_OP_MUL:
    case WF_OP_FMA:
        return operand == 2 ? derivative : times_factor(b, derivative, inst, operand, guarded);
    case WF_OP_CHAIN: return times_slope(b, derivative, args[operand + 1]);
    case WF_OP_SELECT: return wf_build_if_chosen(b, args[0], operand == 1, derivative);
    case WF_OP_LESSER:
    case WF_OP_GREATER: {
        bool lesser = inst->op == WF_OP_LESSER;
        wf_inst *first = wf_build_binary(b, WF_OP_LT, args[!lesser], args[lesser]);
        return wf_build_if_chosen(b, first, operand == 0, derivative);
    }
    case WF_OP_CONVERT: {
        wf_type other = derivative->type == inst->type ? args[0]->type : inst->type;
        return marked(wf_build(b, WF_OP_CONVERT, other, 1, &derivative), WF_LINEAR);
    }
    default: return derivative;
    }
}

wf_var *wf_new_derivative(wf_diff *d, wf_block *frame, wf_type type) {
    wf_builder b = {.module = d->module, .block = frame ? frame : d->frame};
    return wf_build_local(&b, derivative_name, type);
}

wf_var *wf_derivative_of(wf_diff *d, const wf_var *var) {
    wf_var_note *note = wf_note_of_var(d, var);
    if (note->derivative) return note->derivative;
    if (note->stands_for) return wf_derivative_of(d, note->stands_for);
    note->derivative = wf_copy_var(d->module, var);
    note->derivative->name = derivative_name;
    note->derivative->is_tape = false;
    wf_builder b = {d->module, note->frame ? note->frame : d->frame, note->declare->where};
    wf_build_declare(&b, note->derivative, note->declare->arg_count ? *note->declare->args : NULL);
    return note->derivative;
}

wf_inst *wf_build_component(wf_diff *d, wf_builder *b, const wf_inst *load) {
    wf_inst *first = wf_build_int(b, d->first_component[load->var->index]);
    if (!load->arg_count) return first;
    if (load->args[0]->op != WF_OP_CONST)
        return wf_build_binary(b, WF_OP_ADD, load->args[0], first);
    first->bits = wf_scalar_wrap(WF_I32, first->bits + load->args[0]->bits);
    return first;
}

// ---- Afterwards

static bool is_linear(const wf_inst *inst) {
    return inst->index && (wf_ops[inst->op].flags & WF_PURE);
}

typedef struct tightener {
    bool *unsure; // by instruction: it may be an adjoint that nothing has reached
    int *uses;
} tightener;

static void weigh_guard(void *context, wf_inst *inst) {
    const tightener *t = context;
    wf_inst *const *args = inst->args;
    bool *unsure = &t->unsure[inst->id];
    *unsure =
        wf_may_be_choice(inst) || (inst->op == WF_OP_LOAD && inst->var->name == derivative_name);
    if (!is_linear(inst) || inst->op == WF_OP_SELECT) return;
    *unsure = t->unsure[args[0]->id] && (inst->op != WF_OP_ADD || t->unsure[args[1]->id]);
    if (inst->op != WF_OP_MUL) return;
    if (!*unsure || wf_is_finite_const(args[1])) inst->index = WF_LINEAR;
    *unsure |= t->unsure[args[1]->id];
}

static wf_inst *fuse(void *context, wf_builder *b, wf_inst *inst) {
    const tightener *t = context;
    if (inst->op == WF_OP_FILL && inst->arg_count && b->module->outputs[inst->index].derivative)
        return wf_is_zero_real(inst->args[inst->arg_count - 1]) ? NULL : inst;
    for (int i = 1; inst->op == WF_OP_ADD && is_linear(inst) && i >= 0; i--) {
        const wf_inst *product = inst->args[i];
        if (product->op != WF_OP_MUL || !is_linear(product) || t->uses[product->id] > 1) continue;
        wf_inst *fused =
            wf_build_ternary(b, WF_OP_FMA, product->args[0], product->args[1], inst->args[!i]);
        return marked(fused, product->index);
    }
    return inst->op == WF_OP_ADD ? marked(inst, 0)
                                 : inst; // so that a Hessian leaves its bits alone
}

static void count_uses(void *context, wf_inst *inst) {
    for (int i = 0; i < inst->arg_count; i++) ((int *)context)[inst->args[i]->id]++;
}

void wf_tighten_linear(wf_diff *d, bool adjoints) {
    tightener t = {WF_NOTES(d->module, bool, d->module->inst_count),
                   WF_NOTES(d->module, int, d->module->inst_count)};
    if (adjoints) wf_visit(&d->module->event->body, weigh_guard, &t);
    wf_visit(&d->module->event->body, count_uses, t.uses);
    wf_rewrite(d->module, fuse, &t);
}

static wf_inst *finish(void *context, wf_builder *b, wf_inst *inst) {
    (void)context;
    if (!is_linear(inst)) return inst;
    if (inst->index == WF_LINEAR_GUARDED) {
        wf_inst *zero = wf_build_real(b, inst->type, 0);
        wf_inst *unused = wf_build_binary(b, WF_OP_EQ, inst->args[0], zero);
        inst->args[1] = wf_build_select(b, unused, zero, inst->args[1]);
    }
    return marked(inst, 0);
}

void wf_finish_linear(wf_diff *d) { wf_rewrite(d->module, finish, NULL); }
