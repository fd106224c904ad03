// cpu.c: assembles a program for the CPU from its preludes and the kernel's functions.
#include <inttypes.h>

#include "emit/printer.h"
#include "fold/tiles.h"
#include "opt/opt.h"

// A stream is an array that is read in step with the events: single values, or a list's offsets.
static void print_streams(wf_printer *p) {
    const wf_module *module = &p->lowered->module;
    wf_text_put(p->out, "#define WF_STREAMS(X)");
    for (int i = 0; i < module->input_count; i++) {
        const wf_input *input = &module->inputs[i];
        if (input->shape.open) wf_text_printf(p->out, " X(%d, offsets, i32, 1)", i);
        if (wf_is_single(input))
            wf_text_printf(p->out, " X(%d, values, %s, 0)", i, wf_c_type(input->shape.type));
    }
    wf_text_put(p->out, "\n");
}

// As X(input, type, width).
static void print_lists(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    wf_print_define(p, "FLATTENS", lowered->recipe.schedule.flatten == WF_ON);
    if (lowered->recipe.schedule.flatten != WF_ON && lowered->recipe.schedule.sort != WF_ON) return;
    wf_text_printf(p->out, "#define WF_MAX_STEPS %" PRIu64 "ul\n#define WF_LISTS(X)",
                   lowered->recipe.max_steps);
    for (int i = 0; i < lowered->module.input_count; i++) {
        const wf_shape *shape = &lowered->module.inputs[i].shape;
        if (shape->open)
            wf_text_printf(p->out, " X(%d, %s, %d)", i, wf_c_type(shape->type),
                           wf_shape_width(shape));
    }
    wf_text_put(p->out, "\n");
}

static void print_queues(wf_printer *p) {
    wf_print_define(p, "QUEUES", p->lowered->queue_count);
    if (!p->lowered->queue_count) return;
    wf_print_define(p, "QUEUES_AT", (int)p->lowered->queues_at);
    wf_print_define(p, "QUEUE_ROOM", wf_queue_room(p->lowered));
}

static void print_bins(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    const wf_layout *layout = &lowered->layout;
    unsigned term_counts = 1;
    wf_text_put(p->out, "#define WF_BIN_TILES");
    for (const wf_tile *tile = layout->tiles; tile < layout->tiles + layout->tile_count; tile++) {
        wf_text_printf(p->out, " \\\n    {%zu, %d, %d, %d", tile->at, tile->base, tile->memo,
                       tile->replicas);
        if (tile->step)
            wf_text_printf(p->out, ", %d, %d, %zu", tile->step, wf_tile_rows(tile), tile->pitch);
        wf_text_put(p->out, "},");
        term_counts |= 1U << tile->terms;
    }
    wf_text_put(p->out, "\n#define WF_TERM_COUNTS(X)");
    int most = 1;
    for (int terms = 1; terms <= WF_MOST_TILE_TERMS; terms++)
        if (term_counts >> terms & 1) wf_text_printf(p->out, " X(%d)", most = terms);
    wf_text_put(p->out, "\n");
    size_t counts = 0;
    for (const wf_channel *c = lowered->channels; c < lowered->channels + lowered->channel_count;
         c++)
        if (c->accumulator->role == WF_ROLE_FILLS && c->slot < 0 && !c->words)
            counts += (size_t)c->accumulator->cells;
    wf_print_define(p, "MOST_TERMS", most);
    wf_print_define(p, "REPLICAS", lowered->tile_replicas);
    wf_print_define(p, "MEMOS", lowered->memo_count);
    wf_print_define(p, "TILE_FILLS", lowered->tile_fills);
    wf_print_define(p, "COUNT_NOTES", counts > 0);
    wf_print_define(p, "FAR_BINS", layout->tile_words + counts > WF_NEAR_WORDS);
    wf_print_define(p, "NEAR_TILES", wf_tiles_are_near(layout));
}

typedef struct constants {
    bool seen[1 << 12]; // by a hash
    int count;
} constants;

static void count_constant(void *context, wf_inst *inst) {
    constants *found = context;
    if (inst->op != WF_OP_CONST || !wf_type_is_float(inst->type)) return;
    bool *seen = &found->seen[inst->bits * UINT64_C(0x9e3779b97f4a7c15) >> 52];
    found->count += !*seen;
    *seen = true;
}

// gcc lifts every constant out of the loop over events. With hundreds of them the code is slower
// for that, and the time to allocate its registers grows with the square of its length.
static void print_pragmas(wf_printer *p) {
    enum { MANY_CONSTANTS = 300 };
    constants found = {0};
    wf_visit(&p->lowered->module.event->body, count_constant, &found);
    if (found.count < MANY_CONSTANTS) return;
    wf_text_put(p->out, "#if __GNUC__ >= 12 && !defined(__clang__)\n"
                        "#pragma GCC optimize(\"no-tree-pta\", \"no-move-loop-invariants\", "
                        "\"no-gcse\")\n#endif\n");
}

static void count_cell_fill(void *count, wf_inst *inst) {
    *(int *)count += inst->op == WF_OP_DEPOSIT && inst->arg_count == 2;
}

static void print_cells(wf_printer *p) {
    int fills = 0;
    WF_EACH_FUNCTION (function, &p->lowered->module)
        wf_visit(&function->body, count_cell_fill, &fills);
    if (!fills) return;
    wf_print_define(p, "CELL_FILLS", fills);
    wf_print_prelude(p, "cpu_cells");
}

void wf_print_for_cpu(wf_printer *p) {
    static const char *const isa_preludes[] = {
        [WF_ISA_PORTABLE] = "portable", [WF_ISA_AVX2] = "avx2", [WF_ISA_AVX512] = "avx512"};
    int registers = p->lowered->registers, isa = p->lowered->recipe.schedule.isa;
    print_pragmas(p);
    wf_print_constants(p);
    wf_print_channels(p);
    wf_print_rows(p);
    wf_text_printf(p->out, "#define WF_LANES %d\n#define WF_REGISTERS %d\n",
                   registers ? wf_isa_lanes(isa) : 1, registers ? registers : 1);
    wf_text_put(p->out, "#define WF_MASKS(m)");
    for (int r = 0; r < registers; r++) wf_text_printf(p->out, " , m[%d]", r);
    wf_text_put(p->out, "\n");
    print_streams(p);
    print_lists(p);
    print_queues(p);
    print_bins(p);
    wf_print_define(p, "SPREADS", p->lowered->spread);

    wf_print_prelude(p, "frame");
    wf_print_prelude(p, "cpu");
    wf_print_prelude(p, "common");
    wf_print_prelude(p, registers ? "gang" : "one_lane");
    if (registers && isa != WF_ISA_PORTABLE) wf_print_prelude(p, "x86");
    if (registers) wf_print_prelude(p, isa_preludes[isa]);
    if (p->lowered->pairs) wf_print_prelude(p, "cpu_pairs");
    wf_print_prelude(p, "cpu_totals");
    wf_print_prelude(p, "cpu_sums");
    wf_print_prelude(p, "cpu_bins");
    if (p->lowered->spread) wf_print_prelude(p, "cpu_runs");
    print_cells(p);
    if (wf_is_sparse(p)) wf_print_prelude(p, "cpu_sparse");
    if (p->lowered->recipe.schedule.refill != WF_OFF) wf_print_prelude(p, "cpu_refill");
    if (p->lowered->recipe.schedule.sort == WF_ON) wf_print_prelude(p, "cpu_sort");
    if (p->lowered->recipe.schedule.flatten == WF_ON) wf_print_prelude(p, "cpu_flat");
    if (p->lowered->queue_count) wf_print_prelude(p, "cpu_gather");
    if (wf_has_route(p->lowered, WF_ROWS_STORED) || wf_has_route(p->lowered, WF_ROWS_COMPACTED)) {
        wf_print_prelude(p, "cpu_words");
        wf_print_prelude(p, "row_hash");
        wf_print_prelude(p, "cpu_rows");
    }
    if (p->lowered->calls_fills) wf_print_prelude(p, "cpu_calls");
    if (p->lowered->module.is_direct) {
        wf_print_define(p, "TRANSPOSES", p->lowered->recipe.schedule.transpose == WF_ON);
        wf_print_prelude(p, "cpu_direct");
    }

    wf_print_functions(p);
    wf_print_prelude(p, "cpu_main");
}
