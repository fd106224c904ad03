// rows.c: turns the FILLs of rows into APPENDs, and picks each output's route to its columns.
//
// Where an event has one row at most, its fills only note the values, and one APPEND ends the
// event. So the lanes of a gang, or the threads of a block, all come to it together and in order.
#include "base/bits.h"
#include "lower/passes.h"

enum { MOST_NOTED_VALUES = 64 }; // of all outputs; they take registers

typedef struct row_notes {
    wf_var *ordinal; // of the event's next record
    wf_var **values; // NULL unless they are noted
} row_notes;

wf_inst *wf_build_word(wf_builder *b, wf_inst *x) {
    if (x->type == WF_BOOL)
        return wf_build_select(b, x, wf_build_const(b, WF_U64, 1), wf_build_const(b, WF_U64, 0));
    if (wf_type_is_float(x->type)) {
        wf_inst *bits = wf_build_bitcast(b, x);
        wf_inst *nan = wf_build_const(b, bits->type, x->type == WF_F32 ? WF_NAN_F32 : WF_NAN_F64);
        x = wf_build_select(b, wf_build_binary(b, WF_OP_NE, x, x), nan, bits);
    }
    return wf_build_convert(b, WF_U64, x);
}

// The values are in `words`, behind room for the event and the ordinal.
static void append(wf_builder *b, int output, wf_inst *ordinal, wf_inst **words, int values) {
    words[0] = wf_build(b, WF_OP_EVENT, WF_U64, 0, NULL);
    words[1] = ordinal;
    wf_build(b, WF_OP_APPEND, WF_BOOL, values + 2, words)->index = output;
}

static wf_inst *expand(void *context, wf_builder *b, wf_inst *fill) {
    if (fill->op != WF_OP_FILL || !b->module->outputs[fill->index].field_count) return fill;
    const row_notes *notes = (row_notes *)context + fill->index;
    wf_inst **words = WF_NOTES(b->module, wf_inst *, fill->arg_count + 2);
    for (int i = 0; i < fill->arg_count; i++) {
        words[i + 2] = wf_build_word(b, fill->args[i]);
        if (notes->values) wf_build_store(b, notes->values[i], words[i + 2], NULL);
    }
    wf_inst *ordinal =
        notes->values ? wf_build_const(b, WF_U64, 0) : wf_build_load(b, notes->ordinal, NULL);
    if (!notes->values) append(b, fill->index, ordinal, words, fill->arg_count);
    wf_build_store(b, notes->ordinal, wf_build_with(b, WF_OP_ADD, ordinal, 1), NULL);
    return NULL;
}

static void append_noted(wf_module *module, int output, const row_notes *notes, int values) {
    wf_builder b = {.module = module, .block = &module->event->body};
    if (module->outputs[output].fills != WF_FILLS_ONCE) {
        wf_inst *filled = wf_build_with(&b, WF_OP_NE, wf_build_load(&b, notes->ordinal, NULL), 0);
        b = wf_inside(&b, &wf_build_if(&b, filled)->body);
    }
    wf_inst **words = WF_NOTES(module, wf_inst *, values + 2);
    for (int i = 0; i < values; i++) words[i + 2] = wf_build_load(&b, notes->values[i], NULL);
    append(&b, output, wf_build_const(&b, WF_U64, 0), words, values);
}

void wf_expand_rows(wf_lowered *lowered) {
    wf_module *module = &lowered->module;
    row_notes *notes = WF_NOTES(module, row_notes, module->output_count);
    lowered->rows = WF_NOTES(module, wf_row_plan, module->output_count);
    for (int o = 0; o < module->output_count; o++) {
        const wf_output *output = &module->outputs[o];
        if (!output->field_count) continue;
        wf_row_plan *plan = &lowered->rows[o];
        *plan = (wf_row_plan){WF_ROWS_APPENDED, .places_at = lowered->row_places};
        lowered->row_places += WF_PLACES_BEFORE_COLUMNS + output->field_count;
        notes[o].ordinal = wf_new_var(module, "ordinal", WF_STORAGE_STATE, WF_U64);
        int values = (int)wf_row_words(output) - 2;
        if (output->fills == WF_FILLS_FREELY || lowered->noted_values + values > MOST_NOTED_VALUES)
            continue;
        lowered->noted_values += values;
        plan->route = output->fills == WF_FILLS_ONCE ? WF_ROWS_STORED : WF_ROWS_COMPACTED;
        notes[o].values = WF_NOTES(module, wf_var *, values);
        for (int i = 0; i < values; i++)
            notes[o].values[i] = wf_new_var(module, "noted", WF_STORAGE_STATE, WF_U64);
        append_noted(module, o, &notes[o], values);
    }
    if (lowered->row_places) wf_rewrite(module, expand, notes);
}

bool wf_has_route(const wf_lowered *lowered, wf_row_route route) {
    for (int o = 0; o < lowered->module.output_count; o++)
        if (lowered->rows[o].route == route) return true;
    return false;
}

// The size of gpu_compact.h's wf_tile_scan.
static int scan_words(const wf_schedule *schedule) {
    int mask = (schedule->block * schedule->unroll + 31) / 32;
    return 1 + (mask + 15) / 16 + 2 * mask;
}

// Some schedules take events out of order. Each can still store at its own place.
void wf_route_rows(wf_lowered *lowered) {
    wf_schedule *schedule = &lowered->recipe.schedule;
    bool gpu = wf_for_gpu(lowered);
    bool in_order = schedule->refill == WF_OFF && schedule->sort == WF_OFF &&
                    !lowered->queue_count && !lowered->spread;
    // Blocks that compact wait for each other, which a CPU's threads may not do.
    bool can_compact = in_order && !(gpu && lowered->target.serial);
    int words = lowered->tile_words + 1; // the first is for the ticket
    lowered->row_ticket = lowered->tile_words;
    for (wf_row_plan *plan = lowered->rows; plan < lowered->rows + lowered->module.output_count;
         plan++) {
        if (!wf_is_direct(plan->route)) continue;
        bool compacts = plan->route == WF_ROWS_COMPACTED;
        int needed = WF_HASH_PIECES + (compacts ? scan_words(schedule) : 0);
        bool fits = !gpu || words + needed <= lowered->target.shared_bytes / 4 - 16;
        if (!fits || (compacts ? !can_compact : !gpu && lowered->spread)) {
            plan->route = WF_ROWS_APPENDED;
        } else if (gpu) {
            plan->locals_at = words;
            lowered->tile_words = words += needed;
        }
    }
    if (!gpu || !wf_has_route(lowered, WF_ROWS_COMPACTED)) return;
    schedule->order = WF_ORDER_INTERLEAVED;
    schedule->width = 1;
    schedule->prefetch = WF_OFF;
}
