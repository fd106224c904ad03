// prologue.c: prints a prologue's steps as a C function for the host, whatever device has the
// events.
#include <inttypes.h>
#include <stdlib.h>

#include "emit/emit.h"
#include "emit/printer.h"

// A word of memory holds a value as a wf_scalar does.
static const char *const loads[] = {[WF_F32] = "wf_bitcast_f32", [WF_F64] = "wf_bitcast_f64"};
static const char *const stores[] = {[WF_F32] = "wf_bitcast_u32", [WF_F64] = "wf_bitcast_u64"};

static const char *conversion(const char *const *names, wf_type type) {
    return names[type] ? names[type] : "";
}

static void print_pure(wf_printer *p, const wf_prologue_step *step) {
    wf_inst operands[3], *args[3];
    for (int i = 0; i < 3; i++) {
        operands[i] = (wf_inst){WF_OP_LOAD, step->operand_type, .id = step->from[i]};
        args[i] = &operands[i];
    }
    wf_inst inst = {step->op, step->type, .args = args, .bits = step->bits};
    p->inst = &inst;
    wf_text_printf(p->out, "v%d = ", step->to);
    if (step->op == WF_OP_CONST) wf_print_value(p, &inst);
    if (step->op != WF_OP_CONST) wf_print_expression(p);
    wf_text_put(p->out, ";\n");
    p->inst = NULL;
}

static void print_step(wf_printer *p, const wf_prologue_step *s) {
    wf_text *out = p->out;
    int index = s->from[s->op == WF_OP_STORE];
    if (s->op == WF_OP_LOAD || s->op == WF_OP_STORE)
        wf_text_printf(out, "if ((u64)v%d >= %" PRIu64 ") goto s%d; ", index, s->bits, s->jump);
    switch (s->op) {
    case WF_OP_LOAD:
        wf_text_printf(out, "v%d = %s(m[%d + v%d]);\n", s->to, conversion(loads, s->type), s->at,
                       index);
        break;
    case WF_OP_STORE:
        wf_text_printf(out, "m[%d + v%d] = %s(v%d);\n", s->at, index, conversion(stores, s->type),
                       *s->from);
        break;
    case WF_OP_DECLARE:
        wf_text_printf(out, "__builtin_memset(m + %d, 0, 8 * %" PRIu64 ");\n", s->at, s->bits);
        break;
    case WF_OP_BLOCK: wf_text_printf(out, "v%d = v%d;\n", s->to, *s->from); break;
    case WF_OP_IF: wf_text_printf(out, "if (!v%d) goto s%d;\n", *s->from, s->jump); break;
    case WF_OP_EXIT: wf_text_printf(out, "goto s%d;\n", s->jump); break;
    case WF_OP_LOOP:
        wf_text_printf(out, "if (v%d++ <= %" PRIu64 ") goto s%d;\n", s->to, s->bits, s->jump);
        break;
    default: print_pure(p, s);
    }
}

wf_status wf_prologue_print(const wf_prologue *prologue, wf_text *out, wf_error *err) {
    bool *declared = calloc((size_t)prologue->register_count, sizeof *declared);
    if (!declared) return wf_out_of_memory(err);
    wf_printer p = {.lowered =
                        &(wf_lowered){.target.dialect = WF_DIALECT_C, .recipe.schedule.depth = 1},
                    .out = out};
    wf_print_constants(&p);
    wf_print_channels(&p);
    wf_print_prelude(&p, "cpu");
    wf_print_prelude(&p, "common");
    wf_text_put(out, "void wf_main(u64 *restrict m) {\nconst i32 v0 = 0;\n");
    for (int i = 0; i < prologue->step_count; i++) {
        const wf_prologue_step *step = &prologue->steps[i];
        if (step->to && !declared[step->to])
            wf_text_printf(out, "%s v%d = 0;\n",
                           step->type == WF_BOOL ? "bit" : wf_c_type(step->type), step->to);
        declared[step->to] = true;
    }
    free(declared);
    for (int i = 0; i < prologue->step_count; i++) {
        wf_text_printf(out, "s%d: ", i);
        print_step(&p, &prologue->steps[i]);
    }
    wf_text_printf(out, "s%d:;\n}\n", prologue->step_count);
    return wf_text_status(out, err);
}
