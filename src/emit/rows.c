// rows.c: prints what the preludes need to know of a kernel's rows, and the program that orders
// them on a GPU.
#include "base/bits.h"
#include "emit/printer.h"
#include "fold/hash.h"

static void print_hash_constants(wf_printer *p) {
    static const uint64_t seeds[] = XXH3_INIT_ACC;
    wf_text_put(p->out, "#define WF_XXH_SECRET");
    for (size_t i = 0; i < sizeof XXH3_kSecret / sizeof(uint64_t); i++)
        wf_text_printf(p->out, " 0x%" PRIx64 "ul,", wf_scalar_load(WF_U64, XXH3_kSecret, i));
    wf_text_put(p->out, "\n#define WF_XXH_SEEDS");
    for (size_t i = 0; i < WF_COUNT_OF(seeds); i++)
        wf_text_printf(p->out, " 0x%" PRIx64 "ul,", seeds[i]);
    wf_text_put(p->out, "\n");
    for (int i = 1; i <= 4; i++) // those seeds are the 64-bit primes
        wf_text_printf(p->out, "#define WF_XXH_PRIME_%d ((u64)0x%" PRIx64 "ul)\n", i, seeds[i]);
    wf_print_define(p, "HASH_PIECES", WF_HASH_PIECES);
}

static void print_outputs(wf_printer *p, const char *name, bool stored) {
    wf_text_printf(p->out, "#define WF_%s_ROWS(X)", name);
    for (int o = 0; o < p->lowered->module.output_count; o++) {
        wf_row_route route = p->lowered->rows[o].route;
        if (route == WF_ROWS_COMPACTED || (stored && route == WF_ROWS_STORED))
            wf_text_printf(p->out, " X(%d)", o);
    }
    wf_text_put(p->out, "\n");
}

// As X(output, an unsigned type of its size, its word in the row, field, index, the field's width).
static void print_values(wf_printer *p, int o, const wf_output *output) {
    wf_text_printf(p->out, "#define WF_ROW_WORDS%d %zu\n", o, wf_row_words(output));
    wf_text_printf(p->out, "#define WF_ROW_VALUES%d(X)", o);
    for (int f = 0, word = 2; f < output->field_count; f++) {
        const wf_shape *shape = &output->fields[f].shape;
        for (int i = 0, width = wf_shape_width(shape); i < width; i++)
            wf_text_printf(p->out, " X(%d, u%zu, %d, %d, %d, %d)", o, 8 * wf_type_size(shape->type),
                           word++, f, i, width);
    }
    wf_text_put(p->out, "\n");
}

// As X(its number from 1, the word with its length, width).
static void print_lists(wf_printer *p, int o, const wf_output *output) {
    int streams = 1, word = 2;
    wf_text_printf(p->out, "#define WF_ROW_LISTS%d(X)", o);
    for (int f = 0; f < output->field_count; f++) {
        const wf_shape *shape = &output->fields[f].shape;
        if (shape->open)
            wf_text_printf(p->out, " X(%d, %d, %d)", streams++, word, wf_shape_width(shape));
        word += shape->open ? 1 : wf_shape_width(shape);
    }
    wf_text_printf(p->out, "\n#define WF_ROW_STREAMS%d %d\n#define WF_ROW_HEAD%d %d\n", o, streams,
                   o, word);
}

void wf_print_rows(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    print_outputs(p, "DIRECT", true);
    print_outputs(p, "COMPACTED", false);
    if (!lowered->row_places) return;
    print_hash_constants(p);
    for (int o = 0; o < lowered->module.output_count; o++) {
        const wf_row_plan *plan = &lowered->rows[o];
        if (wf_is_direct(plan->route)) print_values(p, o, &lowered->module.outputs[o]);
        if (wf_for_cpu(p) || plan->route == WF_ROWS_NONE) continue;
        if (!wf_is_direct(plan->route)) print_lists(p, o, &lowered->module.outputs[o]);
        wf_text_printf(p->out, "#define WF_ROW_COUNTER%d %zu\n", o,
                       lowered->layout.row_counters[o]);
        wf_text_printf(p->out, "#define WF_ROW_PLACES%d %d\n", o, plan->places_at);
        wf_text_printf(p->out, "#define WF_ROW_LOCALS%d %d\n", o, plan->locals_at);
    }
    if (wf_for_cpu(p)) return;
    wf_print_define(p, "ROW_TICKET", lowered->row_ticket);
    wf_print_define(p, "SPOOL_TILE", wf_spool_tile(&lowered->target));
    wf_print_define(p, "COMPACTS", wf_has_route(lowered, WF_ROWS_COMPACTED));
    wf_text_put(p->out, "#define WF_ROWS\n#define WF_ROW_SPACE\n");
}

void wf_print_row_order(const wf_target *target, wf_text *out) {
    wf_printer *p = &(wf_printer){.out = out};
    wf_text_printf(out, "#define WF_NAN_F32 0x%" PRIx64 "ul\n#define WF_NAN_F64 0x%" PRIx64 "ul\n",
                   (uint64_t)WF_NAN_F32, (uint64_t)WF_NAN_F64);
    wf_text_put(out, "#define WF_ROW_SPACE WF_GLOBAL\n");
    print_hash_constants(p);
    wf_print_dialect(p, target, wf_spool_tile(target), WF_HASH_PIECES + wf_spool_tile(target));
    static const char *const preludes[] = {"gpu_atomics", "row_places", "gpu_words", "row_hash",
                                           "gpu_order"};
    for (size_t i = 0; i < WF_COUNT_OF(preludes); i++) wf_print_prelude(p, preludes[i]);
}
