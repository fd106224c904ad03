// deposit.c: turns each FILL into a cell and into what it adds to each accumulator.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/hints.h"
#include "lower/passes.h"

enum { MOST_EARLY_SLOTS = 16 };

typedef struct output_notes {
    wf_var **edges[WF_MAX_AXES]; // where each numeric axis keeps its table
    int *channels, channel_count;
} output_notes;

typedef struct depositor {
    wf_lowered *lowered;
    output_notes *notes;
    wf_inst ***early_slots; // by FILL and then by axis: those that were found before a loop
    // The FILL being expanded.
    wf_builder *b;
    int output;
    wf_inst *cell;        // NULL if there are no axes
    const wf_inst *keyed; // the FILL, if it has keys
} depositor;

static int find_channel(depositor *d, wf_role role, int term, wf_type type) {
    wf_lowered *lowered = d->lowered;
    output_notes *notes = &d->notes[d->output];
    for (int i = 0; i < notes->channel_count; i++) {
        const wf_channel *c = &lowered->channels[notes->channels[i]];
        if (c->accumulator->role == role && c->term == term && c->type == type)
            return notes->channels[i];
    }
    wf_channel wanted = {.accumulator = wf_layout_find(&lowered->layout, d->output, role),
                         .term = term,
                         .type = type};
    WF_PUSH(&lowered->module.arena, notes->channels, notes->channel_count, lowered->channel_count);
    WF_PUSH(&lowered->module.arena, lowered->channels, lowered->channel_count, wanted);
    return lowered->channel_count - 1;
}

static void count(depositor *d) {
    if (d->keyed) {
        wf_build_entry(d->b, d->keyed, d->cell, WF_ROLE_FILLS, wf_build_const(d->b, WF_U64, 1));
        return;
    }
    int channel = find_channel(d, WF_ROLE_FILLS, 0, WF_U64);
    wf_build(d->b, WF_OP_COUNT, WF_BOOL, d->cell ? 1 : 0, &d->cell)->index = channel;
}

static void offer(depositor *d, wf_op op, wf_role role, int term, wf_inst *x) {
    if (d->keyed) {
        wf_build_entry(d->b, d->keyed, d->cell, role, x);
        return;
    }
    int channel = find_channel(d, role, term, x->type);
    wf_build(d->b, op, WF_BOOL, d->cell ? 2 : 1, (wf_inst *[]){x, d->cell})->index = channel;
}

static wf_inst *as_double(depositor *d, wf_inst *x) { return wf_build_convert(d->b, WF_F64, x); }

// On a GPU floats stay floats: fewer digits need less room in a tile, and doubles may be slow.
static void deposit(depositor *d, wf_role role, int term, wf_inst *x) {
    bool narrow = x->type == WF_F32 && wf_for_gpu(d->lowered);
    offer(d, WF_OP_DEPOSIT, role, term, narrow ? x : as_double(d, x));
}

// A 64-bit integer is the exact sum of two doubles.
static void deposit_halves(depositor *d, wf_inst *x) {
    wf_builder *b = d->b;
    wf_inst *high = as_double(d, wf_build_with(b, WF_OP_SHR, x, 32));
    deposit(d, WF_ROLE_X, 0, wf_build_with(b, WF_OP_AND, x, UINT32_MAX));
    deposit(d, WF_ROLE_X, 1, wf_build_binary(b, WF_OP_MUL, high, wf_build_double(b, 0x1p32)));
}

typedef struct product {
    wf_inst *terms[2];
    int count;
    wf_inst *finite; // whether the first is, if there are two
} product;

// Deposits x * y exactly, as terms `first` and `first + 1`. Two floats need only one.
static product deposit_product(depositor *d, wf_role role, int first, wf_inst *x, wf_inst *y) {
    wf_builder *b = d->b;
    product p = {.count = x->type == WF_F32 && y->type == WF_F32 ? 1 : 2};
    x = as_double(d, x);
    y = as_double(d, y);
    p.terms[0] = wf_build_binary(b, WF_OP_MUL, x, y);
    if (p.count == 2) {
        wf_inst *error =
            wf_build_ternary(b, WF_OP_FMA, x, y, wf_build_unary(b, WF_OP_NEG, p.terms[0]));
        wf_inst *size = wf_build_unary(b, WF_OP_ABS, p.terms[0]);
        p.finite = wf_build_binary(b, WF_OP_LT, size, wf_build_double(b, INFINITY));
        p.terms[1] = wf_build_select(b, p.finite, error, wf_build_double(b, 0));
    }
    for (int i = 0; i < p.count; i++) deposit(d, role, first + i, p.terms[i]);
    return p;
}

static void fill_mean(depositor *d, wf_inst *x, wf_inst *weight) {
    count(d);
    if (!weight) {
        deposit(d, WF_ROLE_X, 0, x);
        deposit_product(d, WF_ROLE_XX, 0, x, x);
        return;
    }
    deposit(d, WF_ROLE_W, 0, weight);
    deposit_product(d, WF_ROLE_WW, 0, weight, weight);
    product wx = deposit_product(d, WF_ROLE_X, 0, weight, x);
    deposit_product(d, WF_ROLE_XX, 0, wx.terms[0], x);
    if (wx.count == 1) return;
    // An infinite product has no second term, and 0 times an infinite x must not make one.
    wf_inst *factor = wf_build_select(d->b, wx.finite, as_double(d, x), wf_build_double(d->b, 0));
    deposit_product(d, WF_ROLE_XX, 2, wx.terms[1], factor);
}

static void fill_weight(depositor *d, wf_inst *weight) {
    wf_inst *wide = as_double(d, weight);
    deposit(d, WF_ROLE_W, 0, weight);
    deposit(d, WF_ROLE_WW, 0, wf_build_binary(d->b, WF_OP_MUL, wide, wide));
}

static wf_inst *is_nan(wf_builder *b, wf_inst *x) { return wf_build_binary(b, WF_OP_NE, x, x); }

static wf_inst *flips_of(wf_builder *b, wf_inst *is_negative) {
    wf_inst *all = wf_build_unary(b, WF_OP_NEG, wf_build_with(b, WF_OP_SHR, is_negative, 63));
    return wf_build_with(b, WF_OP_OR, all, UINT64_C(1) << 63);
}

// Ranks as totals.h defines them.
static void offer_rank(depositor *d, wf_inst *x, bool lowest) {
    wf_builder *b = d->b;
    x = as_double(d, x);
    wf_inst *bits = wf_build_bitcast(b, x);
    wf_inst *rank = wf_build_binary(b, WF_OP_XOR, bits, flips_of(b, bits));
    if (lowest) rank = wf_build_unary(b, WF_OP_NOT, rank);
    wf_inst *top = wf_build_const(b, WF_U64, UINT64_MAX);
    offer(d, WF_OP_BEST, WF_ROLE_BEST, 0, wf_build_select(b, is_nan(b, x), top, rank));
}

// The best value that the core has seen, or else NaN. No float lies between it and its rounding.
static wf_inst *leading_value(depositor *d, wf_type type, bool lowest) {
    wf_builder *b = d->b;
    wf_inst *rank = wf_build(b, WF_OP_LEADING, WF_U64, 0, NULL);
    rank->bits = wf_layout_find(&d->lowered->layout, d->output, WF_ROLE_BEST)->at + WF_BEST_RANK;
    if (lowest) rank = wf_build_unary(b, WF_OP_NOT, rank);
    wf_inst *flips = flips_of(b, wf_build_unary(b, WF_OP_NOT, rank));
    wf_inst *bits = wf_build_binary(b, WF_OP_XOR, rank, flips);
    return wf_build_convert(b, type, wf_build_bitcast(b, bits));
}

// On a core, one comparison turns most values away before they are ranked.
static void fill_best(depositor *d, wf_inst *x, bool lowest) {
    if (d->cell || d->keyed || wf_for_gpu(d->lowered)) {
        offer_rank(d, x, lowest);
        return;
    }
    wf_builder *b = d->b;
    if (x->type != WF_F32) x = as_double(d, x);
    wf_inst *leading = leading_value(d, x->type, lowest);
    wf_inst *loses = wf_build_binary(b, WF_OP_LT, lowest ? leading : x, lowest ? x : leading);
    wf_inst *rarely = wf_build_if(b, wf_build_unary(b, WF_OP_NOT, loses));
    rarely->index = WF_IF_BUILTIN;
    wf_builder inside = wf_inside(b, &rarely->body);
    d->b = &inside;
    offer_rank(d, x, lowest);
    d->b = b;
}

typedef struct noted_axis {
    const wf_axis *axis;
    wf_var ***edges; // its note
} noted_axis;

static int by_edges(const void *first, const void *second) {
    const wf_axis *a = ((const noted_axis *)first)->axis, *b = ((const noted_axis *)second)->axis;
    if (a->bins != b->bins) return a->bins - b->bins;
    return memcmp(a->edges, b->edges, ((size_t)a->bins + 1) * sizeof *a->edges);
}

// Equal axes share a table, so that a value that goes to several outputs is binned once.
static void share_edges(wf_lowered *lowered, output_notes *notes) {
    const wf_module *module = &lowered->module;
    noted_axis *all = WF_NOTES(&lowered->module, noted_axis, module->output_count * WF_MAX_AXES);
    size_t count = 0;
    for (int o = 0; o < module->output_count; o++)
        for (int a = 0; a < module->outputs[o].axis_count; a++)
            if (module->outputs[o].axes[a].edges)
                all[count++] = (noted_axis){&module->outputs[o].axes[a], &notes[o].edges[a]};
    qsort(all, count, sizeof *all, by_edges);
    for (size_t i = 0; i < count; i++)
        *all[i].edges = i && by_edges(&all[i - 1], &all[i]) == 0
                            ? *all[i - 1].edges
                            : WF_NOTES(&lowered->module, wf_var *, 1);
}

static wf_inst *build_slot(depositor *d, wf_builder *b, int output, int axis, wf_inst *x) {
    return wf_build_slot(b, &b->module->outputs[output].axes[axis], d->notes[output].edges[axis], x,
                         wf_for_gpu(d->lowered));
}

typedef struct loop_entry {
    depositor *d;
    wf_builder *before;
    const wf_inst *loop;
    int room; // each slot that is found early takes a register
} loop_entry;

static bool stays_the_same(const wf_inst *x, const wf_inst *loop) {
    return x->op == WF_OP_LOAD && !x->var->array && !x->arg_count &&
           (x->var->storage == WF_STORAGE_INPUT ||
            (wf_is_own_scalar(x->var) && !wf_count_writes(&loop->body, x->var)));
}

static void bin_before_loop(void *context, wf_inst *fill) {
    loop_entry *e = context;
    if (fill->op != WF_OP_FILL) return;
    wf_module *module = e->before->module;
    const wf_output *output = &module->outputs[fill->index];
    wf_inst ***slots = &e->d->early_slots[fill->id];
    for (int a = 0; e->room && a < output->axis_count; a++) {
        const wf_inst *x = fill->args[a];
        if ((*slots && (*slots)[a]) || !output->axes[a].edges || !stays_the_same(x, e->loop))
            continue;
        if (!*slots) *slots = WF_NOTES(module, wf_inst *, output->axis_count);
        e->before->where = fill->where;
        (*slots)[a] =
            build_slot(e->d, e->before, fill->index, a, wf_build_load(e->before, x->var, NULL));
        e->room--;
    }
}

// A coordinate that a loop leaves alone, such as one that goes with many weights, is binned once.
static void bin_early(depositor *d, wf_block *block) {
    wf_builder b = {.module = &d->lowered->module, .block = block};
    for (wf_inst *inst = wf_block_take(block), *next; inst; inst = next) {
        next = inst->next;
        if (inst->op == WF_OP_LOOP)
            wf_visit(&inst->body, bin_before_loop, &(loop_entry){d, &b, inst, MOST_EARLY_SLOTS});
        bin_early(d, &inst->body);
        bin_early(d, &inst->otherwise);
        wf_block_append(block, inst);
    }
}

static void find_cell(depositor *d, const wf_output *output, const wf_inst *fill) {
    wf_builder *b = d->b;
    wf_inst **early = d->early_slots[fill->id];
    wf_inst *any_nan = wf_build_const(b, WF_BOOL, false);
    d->cell = wf_build_int(b, 0);
    for (int a = 0; a < output->axis_count; a++) {
        const wf_axis *axis = &output->axes[a];
        if (axis->kind == WF_AXIS_KEY) continue;
        wf_inst *x = fill->args[a];
        wf_inst *slot = early && early[a] ? early[a] : build_slot(d, b, d->output, a, x);
        wf_inst *row =
            a ? wf_build_binary(b, WF_OP_MUL, d->cell,
                                wf_build_number(b, WF_I32, (wf_scalar)wf_axis_slots(axis)))
              : d->cell;
        d->cell = wf_build_binary(b, WF_OP_ADD, row, slot);
        if (wf_type_is_float(x->type))
            any_nan = wf_build_binary(b, WF_OP_OR, any_nan, is_nan(b, x));
    }
    if (any_nan->op == WF_OP_CONST) return;
    wf_builder rare = wf_inside(b, &wf_build_if(b, any_nan)->body);
    wf_build(&rare, WF_OP_COUNT, WF_BOOL, 0, NULL)->index =
        find_channel(d, WF_ROLE_NANS, 0, WF_U64);
}

static wf_inst *expand(void *context, wf_builder *b, wf_inst *inst) {
    if (inst->op != WF_OP_FILL) return inst;
    depositor *d = context;
    d->b = b;
    d->output = inst->index;
    d->cell = NULL;
    const wf_output *output = &b->module->outputs[inst->index];
    d->keyed = wf_key_axes(output) ? inst : NULL;
    if (output->axis_count) find_cell(d, output, inst);
    wf_inst *const *rest = inst->args + output->axis_count;

    if (wf_output_has(output, WF_ROLE_BEST)) {
        fill_best(d, rest[0], wf_kind_of(output)->prefers_lowest);
    } else if (wf_output_has(output, WF_ROLE_XX)) {
        fill_mean(d, rest[0], output->weighted ? rest[1] : NULL);
    } else if (d->keyed && wf_output_has(output, WF_ROLE_X)) {
        wf_build_entry(b, inst, d->cell, WF_ROLE_X, rest[0]);
    } else if (wf_output_has(output, WF_ROLE_X)) {
        bool is_wide = rest[0]->type == WF_I64 || rest[0]->type == WF_U64;
        is_wide ? deposit_halves(d, rest[0]) : deposit(d, WF_ROLE_X, 0, rest[0]);
    } else {
        output->weighted ? fill_weight(d, rest[0]) : count(d);
    }
    return NULL;
}

void wf_expand_fills(wf_lowered *lowered) {
    depositor d = {.lowered = lowered,
                   .notes = WF_NOTES(&lowered->module, output_notes, lowered->module.output_count)};
    wf_expand_rows(lowered);
    wf_expand_tops(lowered);
    share_edges(lowered, d.notes);
    d.early_slots = WF_NOTES(&lowered->module, wf_inst **, lowered->module.inst_count);
    WF_EACH_FUNCTION (function, &lowered->module) bin_early(&d, &function->body);
    wf_rewrite(&lowered->module, expand, &d);
}
