// direct.c: parses __get() and __put(), with which the engine's own kernels reach memory directly.
//
// Each takes a short array of numbers, an address and an offset in bytes, and copies the whole
// array. __get() also takes how many bytes further on to prefetch, or 0.
//
// Nothing checks the address, so no other kernel has them.
#include "front/c/direct.h"

typedef struct transfer {
    wf_value array;
    wf_inst *operands[2 + WF_LONGEST_RUN];
    int count;
    wf_type stored;
} transfer;

static transfer parse_transfer(wf_compiler *c, const wf_token *name, int numbers) {
    transfer t = {.array = wf_read(c, wf_parse_argument(c, name, 0, 1 + numbers))};
    const wf_inst *length = t.array.length;
    if (!length || !wf_is_const(length) || length->bits - 1 >= WF_LONGEST_RUN ||
        t.array.type->base->kind != TYPE_NUMBER || t.array.type->base->number == WF_BOOL)
        wf_reject(c, t.array.token->where, "%s() takes a fixed array of 1 to %d numbers",
                  name->name->text, WF_LONGEST_RUN);
    t.count = (int)length->bits;
    t.stored = t.array.type->base->number;
    for (int i = 0; i < numbers; i++)
        t.operands[i] = wf_as_number(c, wf_parse_argument(c, name, 1 + i, 1 + numbers), WF_U64);
    wf_end_arguments(c, name, 1 + numbers);
    c->module->is_direct = true;
    return t;
}

static wf_value element_of(wf_compiler *c, const transfer *t, int position) {
    return wf_element(c, t->array, wf_build_int(&c->b, position));
}

// get = "__get" "(" assignment "," assignment "," assignment "," assignment ")"
wf_value wf_parse_get(wf_compiler *c, const wf_token *name) {
    transfer t = parse_transfer(c, name, 3);
    wf_inst *values[WF_LONGEST_RUN];
    values[0] = wf_build(&c->b, WF_OP_GET, wf_type_widened(t.stored), 3, t.operands);
    values[0]->index = (int)t.stored;
    values[0]->bits = (wf_scalar)t.count;
    for (int i = 1; i < t.count; i++) {
        values[i] = wf_build(&c->b, WF_OP_GOT, values[0]->type, 1, values);
        values[i]->bits = (wf_scalar)i;
    }
    for (int i = 0; i < t.count; i++)
        wf_write(c, element_of(c, &t, i), wf_number_value(t.stored, values[i], name));
    return wf_no_value(name);
}

// put = "__put" "(" assignment "," assignment "," assignment ")"
wf_value wf_parse_put(wf_compiler *c, const wf_token *name) {
    transfer t = parse_transfer(c, name, 2);
    for (int i = 0; i < t.count; i++) t.operands[2 + i] = wf_read(c, element_of(c, &t, i)).inst;
    wf_inst *put = wf_build(&c->b, WF_OP_PUT, WF_BOOL, 2 + t.count, t.operands);
    put->index = (int)t.stored;
    put->bits = (wf_scalar)t.count;
    return wf_no_value(name);
}
