// gpu.c: assembles a program for CUDA or OpenCL, which differ only in their first prelude.
#include <inttypes.h>
#include <math.h>

#include "base/bits.h"
#include "emit/arguments.h"
#include "emit/emit.h"
#include "emit/printer.h"
#include "fold/sums.h"

enum { REGISTER_FILE = 1 << 16 }; // of a CUDA multiprocessor
enum { CARRIER_BLOCK = 256 };

// The columns' parts and the kernel's arguments, in the order that emit.h promises, as X(type,
// name).
static void print_arguments(wf_printer *p) {
    const wf_module *module = &p->lowered->module;
    bool bundles = wf_bundles_columns(module, &p->lowered->target);
    const char *access = bundles ? "" : "WF_READ_ONLY";
    wf_print_define(p, "BUNDLES", bundles);
    wf_text_put(p->out, "#define WF_COLUMN_PARTS(X)");
    for (int i = 0; i < module->input_count; i++) {
        const wf_input *input = &module->inputs[i];
        wf_text_printf(p->out, " \\\n    X(WF_GLOBAL const %s *%s, values%d)",
                       wf_c_type(input->shape.type), access, i);
        if (input->shape.open) wf_text_printf(p->out, " X(WF_GLOBAL const i32 *, offsets%d)", i);
        if (input->optional) wf_text_printf(p->out, " X(i32, present%d)", i);
    }
    wf_text_printf(p->out, "\n#define WF_ARGUMENTS(X) %s",
                   bundles ? "X(WF_GLOBAL const u8 *, bundle)" : "WF_COLUMN_PARTS(X)");
    if (module->is_direct) wf_text_put(p->out, " X(WF_GLOBAL u8 *, memory)");
    if (wf_is_sparse(p)) wf_text_put(p->out, " X(WF_GLOBAL u64 *, sparse)");
    if (p->lowered->row_places)
        wf_text_put(p->out,
                    " X(WF_GLOBAL u8 *, rows) X(WF_GLOBAL const u64 *WF_READ_ONLY, places)");
    if (p->lowered->record_words) wf_text_put(p->out, " X(WF_GLOBAL u64 *, records)");
    wf_text_put(p->out, "\n");
}

// The inputs in use of which each event has one value, as X(type, input).
static void print_singles(wf_printer *p) {
    const wf_module *module = &p->lowered->module;
    wf_text_put(p->out, "#define WF_SINGLES(X)");
    for (int i = 0; i < module->input_count; i++)
        if (wf_is_single(&module->inputs[i]) && !module->inputs[i].unused)
            wf_text_printf(p->out, " X(%s, %d)", wf_c_type(module->inputs[i].shape.type), i);
    wf_text_put(p->out, "\n");
}

static void print_schedule(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    const wf_schedule *schedule = &lowered->recipe.schedule;
    int resident =
        schedule->registers ? REGISTER_FILE / (schedule->registers * schedule->block) : 1;
    int block_bits = 0;
    while (1 << block_bits < schedule->block) block_bits++;
    wf_print_define(p, "SERIAL", lowered->target.serial);
    wf_print_define(p, "WARP", lowered->target.warp);
    wf_print_define(p, "BLOCK", schedule->block);
    wf_print_define(p, "BLOCK_BITS", block_bits);
    wf_print_define(p, "RESIDENT_BLOCKS", resident > 1 ? resident : 1);
    wf_print_define(p, "UNROLL", schedule->unroll);
    wf_print_define(p, "ACCUMULATORS", schedule->accumulators);
    wf_print_define(p, "CONTIGUOUS", schedule->order == WF_ORDER_CONTIGUOUS);
    wf_print_define(p, "WIDTH", schedule->width);
    wf_print_define(p, "READS_READ_ONLY", schedule->reads == WF_READS_READ_ONLY);
    wf_print_define(p, "COMBINE", schedule->combine);
    wf_print_define(p, "COMBINE_INTERLEAVED", WF_COMBINE_INTERLEAVED);
    wf_print_define(p, "COMBINE_UNROLLED", WF_COMBINE_UNROLLED);
    wf_print_define(p, "COMBINE_SHUFFLE", WF_COMBINE_SHUFFLE);
    wf_print_define(p, "COMBINE_ATOMICS", WF_COMBINE_ATOMICS);
    wf_print_define(p, "FINISH", schedule->finish);
    wf_print_define(p, "FINISH_PASS", WF_FINISH_PASS);
    wf_print_define(p, "FINISH_LAST", WF_FINISH_LAST);
    wf_print_define(p, "WIDE_ATOMICS", schedule->atomics == WF_ATOMICS_WIDE);
    wf_print_define(p, "CHECKS_BATCHES", schedule->checks == WF_CHECKS_BATCH);
    wf_print_define(p, "INTEGER_WINDOW", schedule->window == WF_WINDOW_INTEGER);
    wf_print_define(p, "HAS_OWN_COPIES", schedule->replicas >= schedule->block);
    wf_print_define(p, "BIT_PLANES", schedule->bins == WF_BINS_PACKED ? WF_MOST_BIT_PLANES : 0);
    wf_print_define(p, "RECORD_WORDS", lowered->record_words);
    wf_print_define(p, "ROOM_AT", lowered->room_at);
    wf_print_define(p, "SPREADS", lowered->spread);
    if (schedule->refill != WF_OFF || lowered->spread)
        wf_print_define(p, "TICKETS_AT", lowered->tickets_at);
    wf_print_define(p, "MAY_SPIN", lowered->counts_steps);
    wf_print_define(p, "COUNTS_MAY_WRAP", lowered->counts_may_wrap);
    wf_print_define(p, "HAS_BESTS", lowered->best_count > 0);
}

// An instruction holds the upper half of a double. To build the others takes two more instructions
// at each use, but from constant memory they come for one or none.
static void pool_constants(wf_printer *p, const wf_block *block) {
    WF_EACH (inst, block) {
        pool_constants(p, &inst->body);
        pool_constants(p, &inst->otherwise);
        if (inst->op != WF_OP_CONST || inst->type != WF_F64 || !(uint32_t)inst->bits) continue;
        if (!isnormal(wf_double_of_bits(inst->bits)) || wf_is_pooled(p, inst->bits) ||
            p->pool_count == WF_POOL)
            continue;
        wf_text_printf(p->out, "__constant__ f64 k%" PRIx64 " = ", inst->bits);
        wf_print_value(p, inst);
        wf_text_put(p->out, ";\n");
        p->pool[p->pool_count++] = inst->bits;
    }
}

static void print_far_tiles(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    wf_print_define(p, "FAR_TERMS", 2 * lowered->layout.tile_count);
    wf_print_define(p, "FAR_GAP", WF_FAR_GAP);
    wf_text_put(p->out, "#define WF_FAR_TILES");
    for (int i = 0; i < lowered->layout.tile_count; i++) {
        const wf_tile *tile = &lowered->layout.tiles[i];
        wf_text_printf(p->out, " \\\n    {%zu, %d, %d, {", tile->at, tile->base, tile->terms);
        for (int c = 0; c < lowered->channel_count; c++)
            if ((lowered->channels[c].far + 1) / 2 == i + 1) wf_text_printf(p->out, "%d,", c);
        wf_text_put(p->out, "}},");
    }
    wf_text_put(p->out, "\n");
}

void wf_print_for_gpu(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    wf_print_constants(p);
    wf_print_channels(p);
    wf_print_rows(p);
    print_schedule(p);
    print_arguments(p);
    if (wf_is_sparse(p))
        wf_print_define(p, "SPARSE_OUTPUTS",
                        wf_sparse_number(&lowered->module, lowered->module.output_count));
    print_singles(p);
    print_far_tiles(p);

    wf_print_prelude(p, lowered->target.dialect == WF_DIALECT_CUDA ? "cuda" : "opencl");
    wf_print_prelude(p, "common");
    wf_print_prelude(p, "gpu");
    wf_print_prelude(p, "gpu_atomics");
    wf_print_prelude(p, "gpu_tiles");
    wf_print_prelude(p, "gpu_bits");
    wf_print_prelude(p, "gpu_combine");
    wf_print_prelude(p, "gpu_sums");
    if (lowered->layout.tile_count) wf_print_prelude(p, "gpu_far");
    bool integer = lowered->recipe.schedule.window == WF_WINDOW_INTEGER;
    wf_print_prelude(p, integer ? "gpu_integer_window" : "gpu_float_window");
    wf_print_prelude(p, "gpu_windows");
    wf_print_prelude(p, "gpu_totals");
    wf_print_prelude(p, "gpu_finish");
    if (wf_is_sparse(p)) wf_print_gpu_sparse(p);
    if (lowered->recipe.schedule.refill != WF_OFF) wf_print_prelude(p, "gpu_refill");
    if (lowered->row_places) {
        wf_print_prelude(p, "row_places");
        wf_print_prelude(p, "gpu_words");
        wf_print_prelude(p, "row_hash");
        wf_print_prelude(p, "gpu_rows");
    }
    if (lowered->calls_fills) wf_print_prelude(p, "gpu_calls");
    if (lowered->module.is_direct) {
        wf_print_define(p, "RUNS_AT", lowered->runs_at);
        wf_print_define(p, "RUN_WORDS", lowered->run_words);
        wf_print_define(p, "TRANSPOSES", lowered->run_words > 0);
        wf_print_prelude(p, "gpu_direct");
    }

    for (int f = 0; lowered->target.dialect == WF_DIALECT_CUDA && f < lowered->module.listed; f++)
        pool_constants(p, &lowered->module.functions[f]->body);
    wf_print_functions(p);
    wf_print_prelude(p, "gpu_walk");
    if (lowered->recipe.schedule.sort == WF_ON) wf_print_prelude(p, "gpu_sort");
    if (lowered->spread) wf_print_prelude(p, "gpu_spread");
    if (wf_has_route(lowered, WF_ROWS_COMPACTED)) wf_print_prelude(p, "gpu_compact");
    wf_print_prelude(p, "gpu_main");
}

void wf_print_dialect(wf_printer *p, const wf_target *target, int block, int local_words) {
    wf_print_define(p, "BLOCK", block);
    wf_print_define(p, "TILE_WORDS", local_words);
    wf_print_define(p, "RESIDENT_BLOCKS", 1);
    wf_print_define(p, "WIDTH", 1);
    wf_print_define(p, "WIDE_ATOMICS", target->wide_atomics);
    wf_print_define(p, "READS_READ_ONLY", 0);
    wf_print_prelude(p, target->dialect == WF_DIALECT_CUDA ? "cuda" : "opencl");
}

int wf_print_carrier(const wf_target *target, wf_text *out) {
    wf_printer *p = &(wf_printer){.out = out};
    int block = CARRIER_BLOCK < target->max_block ? CARRIER_BLOCK : target->max_block;
    wf_print_define(p, "LIMBS", WF_LIMBS);
    wf_print_define(p, "DIGITS", WF_DIGITS);
    wf_print_dialect(p, target, block, 0);
    wf_print_prelude(p, "carry_order");
    wf_print_prelude(p, "gpu_carry");
    return block;
}
