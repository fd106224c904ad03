// check.c: turns every way to fault into a CHECK of one bool, which later passes may prove true.
//
// A device need not know why an event failed: the interpreter replays it for the message.
#include "base/bits.h"
#include "opt/opt.h"

static wf_inst *build_float(wf_builder *b, wf_type type, double value) {
    return type == WF_F64 ? wf_build_double(b, value)
                          : wf_build_const(b, WF_F32, wf_bits_of_float((float)value));
}

static void check_both(wf_builder *b, wf_inst *low, wf_inst *high) {
    wf_build_check(b, wf_build_binary(b, WF_OP_AND, low, high));
}

// The upper test has the form of a loop's condition, so that it folds inside such a loop.
static void check_index(wf_builder *b, wf_inst *index, wf_inst *length) {
    wf_inst *low = wf_build_binary(b, WF_OP_LE, wf_build_const(b, index->type, 0), index);
    check_both(b, low,
               wf_build_binary(b, WF_OP_LT, index, wf_build_convert(b, index->type, length)));
}

static void check_fits(wf_builder *b, wf_inst *x, wf_type to) {
    double span = wf_type_size(to) == 8 ? 0x1p64 : 0x1p32;
    double least = wf_type_is_signed(to) ? -span / 2 : 0;
    // The fraction is cut off, so all above least - 1 fits, if x's type has anything in between.
    bool has_fractions = least == 0 || (to == WF_I32 && x->type == WF_F64);
    wf_inst *bound = build_float(b, x->type, has_fractions ? least - 1 : least);
    wf_inst *low = wf_build_binary(b, has_fractions ? WF_OP_LT : WF_OP_LE, bound, x);
    check_both(b, low, wf_build_binary(b, WF_OP_LT, x, build_float(b, x->type, least + span)));
}

// In a gang a bool is a mask and no number, so its conversions become comparisons and choices.
static wf_inst *expand_conversion(wf_builder *b, wf_inst *inst) {
    wf_inst *x = inst->args[0];
    wf_type to = inst->type;
    if (to == x->type) return x;
    if (to == WF_BOOL) return wf_build_with(b, WF_OP_NE, x, 0);
    if (x->type == WF_BOOL) {
        wf_inst *one = wf_type_is_float(to) ? build_float(b, to, 1) : wf_build_const(b, to, 1);
        return wf_build_select(b, x, one, wf_build_const(b, to, 0));
    }
    if (wf_type_is_float(x->type) && wf_type_is_integer(to)) check_fits(b, x, to);
    return inst;
}

static wf_inst *expand(void *context, wf_builder *b, wf_inst *inst) {
    (void)context;
    switch (inst->op) {
    case WF_OP_CHECK: inst->arg_count = 1; return inst;
    case WF_OP_CHECK_INDEX: check_index(b, inst->args[0], inst->args[1]); return NULL;
    case WF_OP_CONVERT: return expand_conversion(b, inst);
    case WF_OP_DIV:
    case WF_OP_REM:
        if (wf_type_is_integer(inst->type))
            wf_build_check(b, wf_build_with(b, WF_OP_NE, inst->args[1], 0));
        return inst;
    default: return inst;
    }
}

void wf_expand_checks(wf_optimiser *o) { wf_rewrite(o->module, expand, NULL); }
