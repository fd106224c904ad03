// direct.c: prints GET, GOT and PUT. A run is an array of its stored type, with a name of its own.
#include "emit/printer.h"

static void print_stored_type(wf_printer *p, const wf_inst *run) {
    wf_text_put(p->out, wf_c_type((wf_type)run->index));
}

static void print_name(wf_printer *p, const wf_inst *run) {
    wf_text_printf(p->out, "run%d_%d", run->id, p->part);
}

// Declares the run and calls the prelude. An offset that all lanes share stays a scalar.
static void print_transfer(wf_printer *p) {
    const wf_inst *run = p->inst;
    bool vector = p->vector;
    wf_text_printf(p->out, "%*s%s", 4 * p->depth, "", vector ? "v" : "");
    print_stored_type(p, run);
    wf_text_put(p->out, " ");
    print_name(p, run);
    wf_print(p, "[$b]");
    for (int i = 2; run->op == WF_OP_PUT && i < run->arg_count; i++) {
        wf_text_put(p->out, i == 2 ? " = {wf_as_stored(" : ", wf_as_stored(");
        print_stored_type(p, run);
        wf_text_put(p->out, ", ");
        wf_print_value(p, run->args[i]);
        wf_text_put(p->out, i + 1 < run->arg_count ? ")" : ")}");
    }
    wf_print(p, "; wf_$n(");
    print_stored_type(p, run);
    wf_print(p, ", $b, t, ");
    print_name(p, run);
    wf_print(p, ", $0");
    p->vector = run->args[1]->varying;
    wf_print(p, p->vector ? " + $1, 0" : ", $1");
    p->vector = false;
    if (run->op == WF_OP_GET) wf_print(p, run->args[2]->varying ? ", 0" : ", $2");
    p->vector = vector;
    wf_print(p, vector ? ", $m);\n" : ");\n");
}

void wf_print_direct(wf_printer *p) {
    const wf_inst *inst = p->inst, *run = inst->op == WF_OP_GOT ? inst->args[0] : inst;
    int registers = p->lowered->registers;
    p->vector = registers;
    for (p->part = 0; p->part < (registers ? registers : 1); p->part++) {
        if (inst == run) print_transfer(p);
        if (inst->op == WF_OP_PUT) continue;
        wf_text_printf(p->out, "%*s", 4 * p->depth, "");
        wf_print(p, "const $T $v = wf_as_stored($t, ");
        print_name(p, run);
        wf_print(p, inst == run ? "[0]);\n" : "[$b]);\n");
    }
}
