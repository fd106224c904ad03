// print.c: printf and its kin, as code that only a debugger runs.
//
// A call hands its arguments over piece by piece, and the debugger reads the format. All of it lies
// under an IF that is hinted WF_IF_PRINTS, and so do the arguments, unless they have effects.
#include "front/c/parse.h"
#include "ir/hints.h"

typedef struct printer {
    const char *name;
    const char *format; // NULL if that is an argument
    int stream;         // which argument that is, or -1
} printer;

static const printer printers[] = {
    {"printf", NULL, -1}, {"fprintf", NULL, 0},   {"puts", "%s\n", -1},
    {"fputs", "%s", 1},   {"putchar", "%c", -1},  {"putc", "%c", 1},
    {"fputc", "%c", 1},   {"perror", "%s\n", -1}, {"fflush", "", 0}};

static wf_block *open_printing(wf_compiler *c) {
    wf_inst *guard = wf_build_if(&c->b, wf_build_const(&c->b, WF_BOOL, 1));
    guard->index = WF_IF_PRINTS;
    return wf_divert(c, &guard->body);
}

static wf_inst *hand_over(wf_compiler *c, wf_print_piece piece, wf_inst *value) {
    wf_inst *inst = wf_build(&c->b, WF_OP_PRINT, WF_BOOL, value != NULL, &value);
    inst->index = (int)piece;
    return inst;
}

static bool is_text(const wf_value *x) {
    const wf_ctype *base = x->type->kind == TYPE_POINTER ? x->type->base : NULL;
    return base && base->kind == TYPE_NUMBER && wf_type_size(base->number) == 1 && !wf_is_null(x);
}

static void hand_over_argument(wf_compiler *c, wf_value x) {
    if (wf_is_complex(x.type)) {
        for (int part = 0; part < 2; part++) hand_over_argument(c, wf_part_of(c, x, part));
        return;
    }
    if (x.type->kind != TYPE_POINTER && x.type->kind != TYPE_FUNCTION) {
        hand_over(c, WF_PRINT_NUMBER, wf_as_promoted(c, x));
        return;
    }
    if (is_text(&x)) {
        wf_counted_loop each = wf_open_count(c, x.length);
        hand_over(c, WF_PRINT_CHARACTER, wf_as_promoted(c, wf_element(c, x, each.position)));
        wf_close_count(c, each);
    }
    hand_over(c, WF_PRINT_TEXT, NULL);
}

static bool accept_standard_stream(wf_compiler *c) {
    return (wf_spells(c->token, "stdout") || wf_spells(c->token, "stderr")) &&
           wf_accept(c, TOKEN_NAME);
}

// print = NAME "(" (assignment ("," assignment)*)? ")"
wf_value wf_parse_print(wf_compiler *c, const wf_token *name) {
    const printer *row = printers;
    while (!wf_spells(name, row->name)) row++;
    wf_value *values = NULL;
    int count = 0, place = 0;
    wf_block *outer = open_printing(c);
    wf_expect(c, '(');
    do {
        if (place == row->stream && accept_standard_stream(c)) continue;
        wf_value x = wf_read(c, wf_parse_assignment(c));
        if (place != row->stream) WF_PUSH(&c->arena, values, count, x);
    } while (place++, wf_accept(c, ','));
    wf_expect(c, ')');
    if (!row->format && (!count || !is_text(values)))
        wf_reject(c, name->where, "%s() needs a format, as in %s(%s\"%%g\\n\", x)", row->name,
                  row->name, row->stream ? "" : "stderr, ");

    c->b.where = name->where;
    open_printing(c);
    for (int i = 0; i < count; i++) hand_over_argument(c, values[i]);
    if (count) hand_over(c, WF_PRINT_END, NULL)->text = row->format;
    wf_divert(c, outer);
    return wf_number_value(WF_I32, wf_build_const(&c->b, WF_I32, 0), name);
}

typedef struct effects {
    wf_module *module;
    bool *of_function; // it fills, or changes what all functions share
    bool *written;     // by variable
    int *declared_in;  // by variable: the innermost guard around its DECLARE, counted from 1
    int guards;
} effects;

// Whether the block changes anything but the variables that were declared under guard `since` or a
// later one. Outside any guard, a function's own variables and references are no effect.
static bool has_effects(effects *e, const wf_block *block, int since, bool *shared) {
    bool found = false;
    WF_EACH (inst, block) {
        e->module->prints |= inst->op == WF_OP_PRINT;
        if (inst->op == WF_OP_DECLARE) e->declared_in[inst->var->id] = since ? e->guards : 0;
        if (inst->op == WF_OP_FILL || (inst->callee && e->of_function[inst->callee->id]) ||
            (inst->op == WF_OP_STORE && inst->var->storage == WF_STORAGE_STATE))
            found = *shared = true;
        int count = inst->callee ? inst->callee->reference_count : inst->op == WF_OP_STORE;
        for (int i = 0; i < count; i++) {
            if (inst->callee && !e->written[inst->callee->references[i]->id]) continue;
            const wf_var *var = inst->callee ? inst->references[i] : inst->var;
            e->written[var->id] = true;
            found |= e->declared_in[var->id] < since;
        }
        if (wf_only_prints(inst)) {
            if (!has_effects(e, &inst->body, ++e->guards, shared)) continue;
            inst->index = 0;
            found = true;
        } else {
            found |= has_effects(e, &inst->body, since, shared);
            found |= has_effects(e, &inst->otherwise, since, shared);
        }
    }
    return found;
}

void wf_settle_prints(wf_compiler *c, wf_function *const *functions, int count) {
    wf_module *module = c->module;
    effects e = {.module = module,
                 .of_function = WF_NEW(&c->arena, bool, (size_t)module->function_count),
                 .written = WF_NEW(&c->arena, bool, (size_t)module->var_count),
                 .declared_in = WF_NEW(&c->arena, int, (size_t)module->var_count)};
    for (int i = 0; i < count; i++)
        has_effects(&e, &functions[i]->body, 0, &e.of_function[functions[i]->id]);
}
