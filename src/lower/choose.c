// choose.c: checks a schedule against the device, and makes the choices that it leaves open.
#include "lower/passes.h"

enum { MOST_REGISTERS = 8 };

static wf_status choose_isa(const wf_target *target, wf_schedule *schedule, wf_error *err) {
    if (schedule->isa > (int)target->isa)
        return wf_fail(err, WF_EDECLINED, "this processor does not have %s",
                       schedule->isa == WF_ISA_AVX2 ? "AVX2" : "AVX-512");
    if (!schedule->isa) {
        schedule->isa = (int)target->isa;
        while (schedule->isa > WF_ISA_PORTABLE && schedule->lanes > 1 &&
               schedule->lanes % wf_isa_lanes(schedule->isa))
            schedule->isa--;
    }
    int width = wf_isa_lanes(schedule->isa);
    if (schedule->lanes <= 1 ||
        (schedule->lanes % width == 0 && schedule->lanes <= MOST_REGISTERS * width))
        return WF_OK;
    return wf_fail(
        err, WF_EDECLINED,
        "lanes=%d does not suit this instruction set: use 1, or a multiple of %d up to %d",
        schedule->lanes, width, MOST_REGISTERS * width);
}

wf_status wf_choose_early(wf_lowered *lowered, wf_error *err) {
    const wf_target *target = &lowered->target;
    wf_schedule *schedule = &lowered->recipe.schedule;
    if (target->dialect == WF_DIALECT_C) {
        if (!schedule->effort) schedule->effort = 2;
        if (!schedule->inlining) schedule->inlining = 800;
        return choose_isa(target, schedule, err);
    }
    if (!schedule->inlining) schedule->inlining = target->serial ? 400 : 3000;
    if (schedule->block <= target->max_block) return WF_OK;
    return wf_fail(err, WF_EDECLINED, "block=%d is more than this device's %d threads in a block",
                   schedule->block, target->max_block);
}

typedef struct profile {
    const wf_module *module;
    int64_t cost;
    size_t column_bytes; // that an event reads from columns of single values
    size_t widest_column;
    int64_t array_values;
    bool loops, lists, binned_sums;
} profile;

static void observe(void *context, wf_inst *inst) {
    profile *p = context;
    p->cost += wf_cost(inst);
    p->loops |= inst->op == WF_OP_LOOP;
    p->lists |= inst->op == WF_OP_OFFSET;
    p->binned_sums |= inst->op == WF_OP_DEPOSIT && inst->arg_count == 2;
    if (inst->op == WF_OP_COLUMN) {
        size_t bytes = wf_type_size(p->module->inputs[inst->index].shape.type);
        p->column_bytes += bytes;
        if (bytes > p->widest_column) p->widest_column = bytes;
    }
    if (inst->op == WF_OP_DECLARE && inst->var->array) p->array_values += inst->var->size;
}

// More registers hide more latency, but they multiply the code, and on ragged data the idle lanes.
static int choose_lanes(const profile *p, wf_isa isa) {
    if (p->array_values > 1 << 16) return 1;
    int registers = p->cost > 2500 || (p->lists && p->loops) ? 1
                    : p->cost > 600 || p->lists              ? 2
                                                             : 4;
    return registers * wf_isa_lanes(isa);
}

// A light kernel waits on memory, unless each thread has several loads under way.
static int choose_unroll(const profile *p, const wf_target *target) {
    if (target->serial || !p->column_bytes || p->loops || p->cost > 150) return 1;
    return p->column_bytes <= 8 ? 8 : p->column_bytes <= 16 ? 4 : 2;
}

// The threads of a block share its tiles, so large tiles want large blocks.
static int choose_block(const profile *p, const wf_target *target) {
    int block = target->serial ? 16 : p->binned_sums && p->cost <= 150 ? 1024 : 256;
    return block < target->max_block ? block : target->max_block;
}

void wf_choose_late(wf_lowered *lowered) {
    wf_schedule *schedule = &lowered->recipe.schedule;
    profile p = {.module = &lowered->module};
    WF_EACH_FUNCTION (function, lowered) wf_visit(&function->body, observe, &p);
    if (lowered->target.dialect == WF_DIALECT_C) {
        if (!schedule->lanes) schedule->lanes = choose_lanes(&p, schedule->isa);
        lowered->registers = schedule->lanes / wf_isa_lanes(schedule->isa);
    } else {
        if (!schedule->block) schedule->block = choose_block(&p, &lowered->target);
        if (!schedule->unroll) schedule->unroll = choose_unroll(&p, &lowered->target);
        if (!schedule->width) schedule->width = !p.widest_column ? 1 : p.widest_column == 8 ? 2 : 4;
        while (schedule->unroll % schedule->width || schedule->width == 3) schedule->width--;
        if (!schedule->prefetch) schedule->prefetch = 1;
        if (!schedule->registers) schedule->registers = p.cost <= 300 ? 64 : 128;
    }
}
