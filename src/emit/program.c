// program.c: lowers a kernel and has it printed, with the parts that every program has.
#include <stdio.h>

#include "base/embedded.h"
#include "emit/emit.h"
#include "emit/printer.h"

void wf_print_prelude(wf_printer *p, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "src/emit/prelude/%s.h", name);
    wf_text_printf(p->out, "\n%s\n", wf_embedded_find(path)->text);
}

// An array of no slots is not valid C, so each has at least one.
static int at_least_one(int count) { return count ? count : 1; }

void wf_print_define(wf_printer *p, const char *name, int value) {
    wf_text_printf(p->out, "#define WF_%s %d\n", name, value);
}

// The key is a sum of lengths, as X(input, weight), whose weights keep usual lengths apart.
static void print_sorting(wf_printer *p) {
    static const int weights[WF_MOST_SORT_KEYS] = {1, 23, 167, 419};
    const wf_lowered *lowered = p->lowered;
    wf_print_define(p, "SORTS", lowered->recipe.schedule.sort == WF_ON);
    if (lowered->recipe.schedule.sort != WF_ON) return;
    wf_print_define(p, "SORT_AT", (int)lowered->sort_at);
    wf_print_define(p, "SORT_BUCKETS", WF_SORT_BUCKETS);
    wf_print_define(p, "SORT_BATCH", wf_for_cpu(p) ? WF_SORT_BATCH : WF_GPU_SORT_BATCH);
    wf_print_define(p, "SORT_STRIDE", WF_SORT_STRIDE);
    wf_text_put(p->out, "#define WF_SORT_KEYS(X)");
    for (int i = 0; i < lowered->sort_key_count; i++)
        wf_text_printf(p->out, " X(%d, %du)", lowered->sort_keys[i], weights[i]);
    wf_text_put(p->out, "\n");
}

void wf_print_constants(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    wf_print_define(p, "LIMBS", WF_LIMBS);
    wf_print_define(p, "SEEN_NAN", WF_SEEN_NAN);
    wf_print_define(p, "SEEN_PLUS_INFINITY", WF_SEEN_PLUS_INFINITY);
    wf_print_define(p, "SEEN_MINUS_INFINITY", WF_SEEN_MINUS_INFINITY);
    wf_print_define(p, "BEST_RANK", WF_BEST_RANK);
    wf_print_define(p, "BEST_EVENT", WF_BEST_EVENT);
    wf_print_define(p, "BEST_LOCK", WF_BEST_LOCK);
    wf_print_define(p, "BEST_WORDS", WF_BEST_WORDS);
    wf_print_define(p, "FAULT_WORD", WF_FAULT_WORD);
    wf_print_define(p, "REFILL", p->lowered->recipe.schedule.refill - WF_OFF);
    wf_print_define(p, "DEPTH", lowered->recipe.schedule.depth);
    wf_print_define(p, "PREFETCH", lowered->recipe.schedule.prefetch == WF_ON);
    print_sorting(p);
    wf_print_define(p, "CALLS_FILLS", lowered->calls_fills);
    wf_print_define(p, "INPUTS", at_least_one(lowered->module.input_count));
    wf_print_define(p, "COUNTERS", at_least_one(lowered->counter_count));
    wf_print_define(p, "WINDOWS", at_least_one(lowered->window_count));
    wf_print_define(p, "BASES", at_least_one(lowered->base_count));
    wf_print_define(p, "BESTS", at_least_one(lowered->best_count));
    wf_print_define(p, "TILE_WORDS", at_least_one(lowered->tile_words));
}

// The prelude opens and closes each kind of slot and tile with a function that is named for it.
static const char *kind_of(const wf_lowered *lowered, const wf_channel *channel, bool tile) {
    const wf_accumulator *accumulator = channel->accumulator;
    if (!wf_role_is_sum(accumulator->role))
        return accumulator->role == WF_ROLE_BEST ? "best" : "count";
    return tile ? "sum" : wf_has_cells(lowered, channel) ? "base" : "window";
}

// WF_SLOTS and WF_TILES list the channels that have one, as X(kind, number).
void wf_print_channels(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    wf_text_put(p->out, "#define WF_ROUTES");
    for (int i = 0; i < lowered->channel_count; i++) {
        const wf_channel *c = &lowered->channels[i];
        const wf_accumulator *a = c->accumulator;
        wf_text_printf(p->out, " \\\n    {%zu, %zu, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d, %d},",
                       a->at, a->marks, a->cells, c->slot, c->tile_at, c->words, c->rows,
                       at_least_one(c->replicas), c->record_at, c->bit_words,
                       a->role == WF_ROLE_WW && c->term == 0, c->far - 1, c->backstop);
    }
    for (int tiles = 0; tiles < 2; tiles++) {
        wf_text_put(p->out, tiles ? "\n#define WF_TILES(X)" : "\n#define WF_SLOTS(X)");
        for (int i = 0; i < lowered->channel_count; i++) {
            const wf_channel *c = &lowered->channels[i];
            if (tiles ? c->words > 0 : c->slot >= 0)
                wf_text_printf(p->out, " X(%s, %d)", kind_of(lowered, c, tiles), i);
        }
    }
    wf_text_put(p->out, "\n");
}

wf_status wf_program_make(const wf_module *module, const wf_target *target, const wf_recipe *recipe,
                          wf_program *out, wf_error *err) {
    wf_lowered *lowered;
    WF_TRY(wf_lower(module, target, recipe, true, NULL, &lowered, err));
    bool cpu = target->dialect == WF_DIALECT_C;
    wf_program program = {.schedule = lowered->recipe.schedule,
                          .layout = lowered->layout,
                          .shared_bytes = cpu ? 0 : 4 * (size_t)lowered->tile_words,
                          .scratch_bytes = lowered->scratch_bytes,
                          .record_words = (size_t)lowered->record_words,
                          .traits = lowered->traits,
                          .block_events = lowered->block_events,
                          .rows = lowered->rows,
                          .row_places = lowered->row_places,
                          .lowered = lowered};
    (cpu ? wf_print_for_cpu
         : wf_print_for_gpu)(&(wf_printer){.lowered = lowered, .out = &program.source});
    if (!cpu && wf_has_route(lowered, WF_ROWS_APPENDED))
        wf_print_row_order(target, &program.row_order);
    program.source.failed |= program.row_order.failed;
    wf_status status = wf_text_status(&program.source, err);
    if (status) {
        wf_program_release(&program);
    } else {
        *out = program;
    }
    return status;
}

void wf_program_release(wf_program *program) {
    wf_text_release(&program->source);
    wf_text_release(&program->row_order);
    wf_lowered_free(program->lowered);
    *program = (wf_program){0};
}
