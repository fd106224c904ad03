// choose.c: checks a schedule against the device, and makes the choices that it leaves open.
#include "lower/direct.h"

enum { MOST_REGISTERS = 8 };

// Beyond this many additions to outputs with axes, inline code costs seconds to compile.
enum { MOST_INLINE_FILLS = 64, MOST_INLINE_FILLS_IF_SERIAL = 8 };
enum { SLIGHT_TILES = 24 }; // words for each thread
enum { MANY_CELLS = 8192, FEW_WINDOWS = 4 };

// Costs of whole kernels: hardly more than one fill, or a few; one page of code, or several.
enum { TRIVIAL = 24, TINY = 150, LIGHT = 300, MEDIUM = 600, HEAVY = 2500 };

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

static void choose(int *choice, int value) {
    if (!*choice) *choice = value;
}

wf_status wf_choose_early(wf_lowered *lowered, wf_error *err) {
    const wf_target *target = &lowered->target;
    wf_schedule *schedule = &lowered->recipe.schedule;
    choose(&schedule->layout, WF_LAYOUT_ROWS);
    if (target->dialect == WF_DIALECT_C) {
        choose(&schedule->effort, 2);
        choose(&schedule->inlining, 800);
        return choose_isa(target, schedule, err);
    }
    choose(&schedule->inlining, target->serial ? 400 : 3000);
    if (schedule->atomics == WF_ATOMICS_WIDE && !target->wide_atomics)
        return wf_fail(err, WF_EDECLINED,
                       "atomics=64 needs 64-bit atomics, which this device lacks");
    if (schedule->combine == WF_COMBINE_SHUFFLE && !target->sub_groups)
        return wf_fail(err, WF_EDECLINED,
                       "combine=shuffle needs sub-groups, which this device lacks");
    if (schedule->block <= target->max_block) return WF_OK;
    return wf_fail(err, WF_EDECLINED, "block=%d is more than this device's %d threads in a block",
                   schedule->block, target->max_block);
}

typedef struct profile {
    const wf_module *module;
    int64_t cost;
    size_t column_bytes; // that an event reads from columns of single values
    size_t widest_column;
    int64_t array_values, scalar_words; // of local variables
    int binned_fills, noted_values, windows;
    bool compacts;
    int32_t most_cells; // of any output
    bool flat, loops, lists, sums, binned_sums, rows, entries;
    size_t moved_values, widest_run; // of GET and PUT; the second in bytes
} profile;

static void observe(void *context, wf_inst *inst) {
    profile *p = context;
    p->cost += wf_cost(inst);
    p->loops |= inst->op == WF_OP_LOOP;
    p->flat |= inst->op == WF_OP_FLAT;
    p->lists |= inst->op == WF_OP_OFFSET || inst->op == WF_OP_GET;
    p->entries |= inst->op == WF_OP_POST && !p->module->outputs[inst->index].kept;
    p->sums |= inst->op == WF_OP_DEPOSIT && inst->arg_count == 1;
    p->binned_sums |= inst->op == WF_OP_DEPOSIT && inst->arg_count == 2;
    if (inst->op == WF_OP_DEPOSIT || inst->op == WF_OP_COUNT)
        p->binned_fills += inst->arg_count > (inst->op == WF_OP_DEPOSIT);
    if (inst->op == WF_OP_COLUMN) {
        size_t bytes = wf_type_size(p->module->inputs[inst->index].shape.type);
        p->column_bytes += bytes;
        if (bytes > p->widest_column) p->widest_column = bytes;
    }
    if (inst->op == WF_OP_GET || inst->op == WF_OP_PUT) {
        size_t bytes = inst->bits * wf_type_size((wf_type)inst->index);
        p->moved_values += inst->bits;
        if (bytes > p->widest_run) p->widest_run = bytes;
    }
    if (inst->op == WF_OP_DECLARE && inst->var->array) p->array_values += inst->var->size;
    if (inst->op == WF_OP_DECLARE && !inst->var->array)
        p->scalar_words += wf_type_size(inst->var->type) > 4 ? 2 : 1;
}

// More registers hide more latency, but they multiply the code, and on ragged data the idle lanes.
static int choose_lanes(const profile *p, const wf_schedule *schedule) {
    int width = wf_isa_lanes(schedule->isa);
    if (p->array_values > 1 << 16) return 1;
    if (p->flat && p->cost <= MEDIUM) return (p->cost <= TINY ? 4 : 2) * width;
    if (schedule->gather != WF_OFF && p->cost <= HEAVY)
        return (p->cost > 2 * MEDIUM || (p->lists && !p->loops) ? 2 : 4) * width;
    if (p->cost > HEAVY || (p->lists && (p->loops || p->cost > MEDIUM))) return width;
    if (p->cost > MEDIUM || p->lists || (p->entries && p->cost <= TINY)) return 2 * width;
    // Bins are filled lane by lane, so a kernel that does little else has no latency to hide.
    bool fewer = schedule->isa == WF_ISA_PORTABLE ||
                 (schedule->isa == WF_ISA_AVX2 && p->binned_fills && p->cost <= TINY) ||
                 (schedule->isa == WF_ISA_AVX512 &&
                  (schedule->refill != WF_OFF || p->binned_sums || p->compacts));
    return (p->cost > LIGHT || fewer ? 4 : 8) * width;
}

// A tiny kernel waits on memory, unless each thread has several loads under way. Threads that
// probe tables of keys part ways, and must meet again after each event.
static int choose_unroll(const profile *p) {
    if (!p->column_bytes || p->loops || p->entries || p->cost > TINY) return 1;
    // A row's hash is much code, but a larger tile shares out the cost of compacting.
    size_t noted = (p->compacts ? 4 : 8) * (size_t)p->noted_values,
           bytes = noted > p->column_bytes ? noted : p->column_bytes;
    return bytes <= 4 ? 16 : bytes <= 8 ? 8 : bytes <= 16 ? 4 : 2;
}

// Fewer registers let more warps hide each other's waits, until values no longer fit them, or the
// warps' arrays no longer fit the cache.
static int choose_registers(const profile *p) {
    if (p->widest_run >= 256) return 168;
    if (p->windows > FEW_WINDOWS || p->moved_values >= 16) return 128;
    if (p->cost <= TRIVIAL && p->widest_column == 4 && !p->rows) return 40;
    bool fits = p->cost <= 2 * MEDIUM && !p->array_values && p->scalar_words <= 64;
    return p->cost <= LIGHT || fits ? 64 : 128;
}

// The threads of a block share its tiles, so large tiles want large blocks. Refilled threads also
// share out its events, and end most evenly if it has the compute unit to itself.
static int choose_block(const profile *p, const wf_target *target, const wf_schedule *schedule) {
    bool large = p->binned_sums || p->entries || p->most_cells > MANY_CELLS;
    int block = target->serial ? 4 : large && p->cost <= TINY ? 1024 : 256;
    if (p->moved_values && !target->serial) block = 128;
    if (schedule->refill != WF_OFF && target->dialect == WF_DIALECT_CUDA)
        block = schedule->registers <= 64 ? 1024 : schedule->registers <= 128 ? 512 : 256;
    return block < target->max_block ? block : target->max_block;
}

// A choice that another makes impossible gives way, so that any two can be asked for together.
static void choose_for_gpu(const profile *p, const wf_target *target, wf_schedule *schedule) {
    choose(&schedule->registers, choose_registers(p));
    choose(&schedule->block, choose_block(p, target, schedule));
    if (target->dialect != WF_DIALECT_CUDA) schedule->registers = 0;

    if (schedule->events) schedule->blocks = 0;
    // A compiler for CPUs makes one vector of several windows.
    choose(&schedule->accumulators, target->serial && p->sums && choose_unroll(p) >= 4 ? 4 : 1);
    choose(&schedule->unroll,
           choose_unroll(p) > schedule->accumulators ? choose_unroll(p) : schedule->accumulators);
    if (schedule->accumulators > schedule->unroll) schedule->accumulators = schedule->unroll;
    choose(&schedule->order, target->serial ? WF_ORDER_CONTIGUOUS : WF_ORDER_INTERLEAVED);
    // Rows are stored a value at a time, and stores merge only if neighbours make them.
    choose(&schedule->width, !p->widest_column || p->noted_values ? 1
                             : p->widest_column == 8              ? 2
                                                                  : 4);
    while (schedule->unroll % schedule->width || schedule->width == 3) schedule->width--;
    choose(&schedule->reads, WF_READS_READ_ONLY);

    choose(&schedule->combine, WF_COMBINE_ATOMICS);
    choose(&schedule->finish, WF_FINISH_ATOMICS);
    choose(&schedule->atomics, target->wide_atomics ? WF_ATOMICS_WIDE : WF_ATOMICS_NARROW);
    choose(&schedule->window, WF_WINDOW_FLOAT);
    if (schedule->window == WF_WINDOW_INTEGER) schedule->depth = 2;
    choose(&schedule->checks, WF_CHECKS_BATCH);
    if (!p->sums || p->rows || schedule->unroll == 1) schedule->checks = WF_CHECKS_FILL;
}

// Only a sample of the events can show that gathering pays. A GPU does it by refilling.
static void choose_gather(const profile *p, wf_lowered *lowered) {
    wf_schedule *schedule = &lowered->recipe.schedule;
    bool may =
        !lowered->spread && (wf_for_gpu(lowered) || schedule->lanes != 1) && p->cost > TRIVIAL;
    if (may) lowered->traits |= wf_gathering_traits(lowered);
    bool finds = false;
    for (int way = WF_GATHER_CUTS; way <= schedule->gather; way++)
        finds |= lowered->traits & wf_gathering_trait(way);
    if (!finds) schedule->gather = WF_OFF;
    if (schedule->gather == WF_OFF) return;
    if (!wf_for_gpu(lowered)) schedule->refill = WF_OFF;
    if (wf_for_gpu(lowered) && schedule->refill <= WF_OFF) schedule->refill = WF_REFILL_QUARTER;
}

// It pays where a long loop does most of the work. A loop over a list is seldom long enough.
static void choose_refill(const profile *p, wf_lowered *lowered) {
    wf_schedule *schedule = &lowered->recipe.schedule;
    int64_t cost = p->loops ? wf_ragged_loop_cost(lowered) : 0;
    if (cost) lowered->traits |= WF_TRAIT_RAGGED_LOOP;
    if ((!cost && schedule->gather == WF_OFF) || (!wf_for_gpu(lowered) && schedule->lanes == 1))
        schedule->refill = WF_OFF;
    bool pays = cost > TINY && !p->lists && !wf_for_gpu(lowered) && p->array_values <= 1 << 10;
    choose(&schedule->refill, pays ? WF_REFILL_QUARTER : WF_OFF);
    if (schedule->refill != WF_OFF && wf_for_gpu(lowered)) schedule->unroll = 1;
}

void wf_choose_late(wf_lowered *lowered) {
    wf_schedule *schedule = &lowered->recipe.schedule;
    profile p = {.module = &lowered->module,
                 .noted_values = lowered->noted_values,
                 .compacts = wf_has_route(lowered, WF_ROWS_COMPACTED)};
    WF_EACH_FUNCTION (function, &lowered->module) wf_visit(&function->body, observe, &p);
    for (int i = 0; i < p.module->output_count; i++) {
        const wf_output *output = &p.module->outputs[i];
        p.rows |= output->field_count > 0;
        int32_t cells = output->room ? output->room : wf_output_cells(output);
        if (cells > p.most_cells) p.most_cells = cells;
    }
    for (const wf_channel *c = lowered->channels; c < lowered->channels + lowered->channel_count;
         c++)
        p.windows += wf_role_is_sum(c->accumulator->role) && !wf_has_cells(lowered, c);
    if (p.column_bytes) lowered->traits |= WF_TRAIT_SINGLES;
    if (p.cost <= LIGHT) lowered->traits |= WF_TRAIT_LIGHT;

    choose_gather(&p, lowered);
    choose_refill(&p, lowered);
    choose(&schedule->depth, 2);
    choose(&schedule->prefetch,
           (p.column_bytes || p.moved_values) && !wf_for_gpu(lowered) ? WF_ON : WF_OFF);
    if (wf_for_gpu(lowered)) {
        choose_for_gpu(&p, &lowered->target, schedule);
    } else {
        choose(&schedule->lanes, choose_lanes(&p, schedule));
        lowered->registers = schedule->lanes / wf_isa_lanes(schedule->isa);
    }
    int most_fills = lowered->target.serial ? MOST_INLINE_FILLS_IF_SERIAL : MOST_INLINE_FILLS;
    lowered->calls_fills = p.binned_fills > most_fills && lowered->registers <= 1;
}

// Where a block's set-up is slight beside its work, many blocks end more evenly than few. Otherwise
// the device is left to launch as many as it holds at once.
static void choose_blocks(wf_lowered *lowered) {
    wf_schedule *schedule = &lowered->recipe.schedule;
    bool streams = lowered->module.input_count && (lowered->traits & WF_TRAIT_LIGHT);
    bool is_long =
        (lowered->traits & (WF_TRAIT_RAGGED_LOOP | WF_TRAIT_LIGHT)) == WF_TRAIT_RAGGED_LOOP;
    int slight = (is_long ? 2 : 1) * SLIGHT_TILES * schedule->block;
    if (!wf_for_gpu(lowered) || lowered->spread || schedule->events || lowered->target.serial ||
        schedule->refill != WF_OFF || lowered->tile_words > slight)
        return;
    // OpenCL cannot say how many blocks a compute unit holds. Most such numbers divide 24.
    choose(&schedule->blocks, !streams                                       ? 64
                              : lowered->target.dialect == WF_DIALECT_OPENCL ? 24
                                                                             : 0);
}

void wf_choose_blocks(wf_lowered *lowered) {
    choose_blocks(lowered);
    wf_place_runs(lowered);
}
