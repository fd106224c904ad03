// pin.c: shares out the windows. A sum whose cell is a constant gets one, as if it had no axes. On
// a GPU, if there are too many sums without axes, each fills cell 0 of a tile instead.
#include "lower/passes.h"

// More windows than these would not stay in a GPU's registers, and would be slow to compile.
enum { MOST_ON_GPU = 8 };

typedef struct pin {
    int from, to; // channels
    int32_t cell;
} pin;

typedef struct pinner {
    wf_lowered *lowered;
    pin pins[WF_MOST_PINNED];
    int count, room;
    int *numbers; // by channel: 1 + its new number, once it is known to be in use
} pinner;

static bool has_constant_cell(const wf_inst *inst) {
    return inst->op == WF_OP_DEPOSIT && inst->arg_count == 2 && inst->args[1]->op == WF_OP_CONST;
}

static const pin *known_pin(const pinner *p, const wf_inst *deposit) {
    for (const pin *known = p->pins; known < p->pins + p->count; known++)
        if (known->from == deposit->index && known->cell == (int32_t)deposit->args[1]->bits)
            return known;
    return NULL;
}

static const pin *add_pin(pinner *p, int from, int32_t cell) {
    wf_lowered *lowered = p->lowered;
    wf_channel channel = lowered->channels[from];
    if (p->count >= p->room || cell < 0 || cell >= channel.accumulator->cells) return NULL;
    channel.accumulator = wf_layout_pin(&lowered->layout, channel.accumulator, cell);
    p->pins[p->count] = (pin){from, lowered->channel_count, cell};
    WF_PUSH(&lowered->module.arena, lowered->channels, lowered->channel_count, channel);
    return &p->pins[p->count++];
}

static void pin_deposit(void *context, wf_inst *inst) {
    if (!has_constant_cell(inst)) return;
    const wf_lowered *lowered = ((pinner *)context)->lowered;
    int output = lowered->channels[inst->index].accumulator->output;
    if (lowered->module.outputs[output].derivative && !wf_for_gpu(lowered)) return; // see records.c
    const pin *found = known_pin(context, inst);
    if (!found) found = add_pin(context, inst->index, (int32_t)inst->args[1]->bits);
    if (!found) return;
    inst->index = found->to;
    inst->arg_count = 1;
}

static bool names_channel(const wf_inst *inst) {
    return inst->op == WF_OP_COUNT || inst->op == WF_OP_DEPOSIT || inst->op == WF_OP_BEST;
}

static void note_use(void *context, wf_inst *inst) {
    if (names_channel(inst)) ((pinner *)context)->numbers[inst->index] = 1;
}

static void renumber(void *context, wf_inst *inst) {
    if (names_channel(inst)) inst->index = ((pinner *)context)->numbers[inst->index] - 1;
}

static void drop_unused_channels(pinner *p) {
    wf_lowered *lowered = p->lowered;
    p->numbers = WF_NOTES(&lowered->module, int, lowered->channel_count);
    WF_EACH_FUNCTION (function, &lowered->module) wf_visit(&function->body, note_use, p);
    int kept = 0;
    for (int i = 0; i < lowered->channel_count; i++) {
        if (!p->numbers[i]) continue;
        lowered->channels[kept] = lowered->channels[i];
        p->numbers[i] = ++kept;
    }
    lowered->channel_count = kept;
    WF_EACH_FUNCTION (function, &lowered->module) wf_visit(&function->body, renumber, p);
}

static wf_inst *name_cell(void *context, wf_builder *b, wf_inst *inst) {
    const wf_lowered *lowered = context;
    if (inst->op != WF_OP_DEPOSIT || inst->arg_count > 1 || !lowered->channels[inst->index].in_tile)
        return inst;
    wf_build(b, WF_OP_DEPOSIT, WF_BOOL, 2, (wf_inst *[]){inst->args[0], wf_build_int(b, 0)})
        ->index = inst->index;
    return NULL;
}

static bool has_window(const wf_lowered *lowered, const wf_channel *c) {
    return wf_role_is_sum(c->accumulator->role) && !wf_has_cells(lowered, c);
}

static void count_pin(void *context, wf_inst *inst) {
    pinner *p = context;
    if (!has_constant_cell(inst) || known_pin(p, inst) || p->count > p->room) return;
    p->pins[p->count++] = (pin){.from = inst->index, .cell = (int32_t)inst->args[1]->bits};
}

// On a GPU windows beside many other sums are slower than none, since together they spill.
static bool all_fit(pinner p) {
    WF_EACH_FUNCTION (function, &p.lowered->module) wf_visit(&function->body, count_pin, &p);
    return p.count <= p.room;
}

void wf_pin_cells(wf_lowered *lowered) {
    pinner p = {.lowered = lowered, .room = wf_for_gpu(lowered) ? MOST_ON_GPU : WF_MOST_PINNED};
    for (const wf_channel *c = lowered->channels; c < lowered->channels + lowered->channel_count;
         c++)
        p.room -= has_window(lowered, c);
    if (wf_for_gpu(lowered) && !lowered->target.serial && !all_fit(p)) {
        for (wf_channel *c = lowered->channels; c < lowered->channels + lowered->channel_count; c++)
            c->in_tile = p.room < 0 && has_window(lowered, c);
        if (p.room < 0) wf_rewrite(&lowered->module, name_cell, lowered);
        return;
    }
    WF_EACH_FUNCTION (function, &lowered->module) wf_visit(&function->body, pin_deposit, &p);
    if (p.count) drop_unused_channels(&p);
}
