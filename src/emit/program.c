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

void wf_print_constants(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    const struct {
        const char *name;
        int value;
    } constants[] = {
        {"LIMBS", WF_LIMBS},
        {"SEEN_NAN", WF_SEEN_NAN},
        {"SEEN_PLUS_INFINITY", WF_SEEN_PLUS_INFINITY},
        {"SEEN_MINUS_INFINITY", WF_SEEN_MINUS_INFINITY},
        {"BEST_RANK", WF_BEST_RANK},
        {"BEST_EVENT", WF_BEST_EVENT},
        {"BEST_LOCK", WF_BEST_LOCK},
        {"BEST_WORDS", WF_BEST_WORDS},
        {"FAULT_WORD", WF_FAULT_WORD},
        {"INPUTS", at_least_one(lowered->module.input_count)},
        {"COUNTERS", at_least_one(lowered->counter_count)},
        {"WINDOWS", at_least_one(lowered->window_count)},
        {"BESTS", at_least_one(lowered->best_count)},
        {"TILE_WORDS", at_least_one(lowered->tile_words)},
    };
    for (size_t i = 0; i < WF_COUNT_OF(constants); i++)
        wf_text_printf(p->out, "#define WF_%s %d\n", constants[i].name, constants[i].value);
}

static const char *kind_of(const wf_channel *channel) {
    wf_role role = channel->accumulator->role;
    return wf_role_is_sum(role) ? "sum" : role == WF_ROLE_BEST ? "best" : "count";
}

// WF_SLOTS and WF_TILES list the channels that have one, for the prelude to open and to close.
void wf_print_channels(wf_printer *p) {
    const wf_lowered *lowered = p->lowered;
    for (int i = 0; i < lowered->channel_count; i++) {
        const wf_channel *c = &lowered->channels[i];
        const wf_accumulator *a = c->accumulator;
        wf_text_printf(
            p->out, "#define channel%d(t) wf_channel_of(t, %zu, %zu, %d, %d, %d, %d, %d)\n", i,
            a->at, a->marks, a->cells, c->slot, c->tile_at, c->words, at_least_one(c->replicas));
    }
    for (int tiles = 0; tiles < 2; tiles++) {
        wf_text_put(p->out, tiles ? "#define WF_TILES(X)" : "#define WF_SLOTS(X)");
        for (int i = 0; i < lowered->channel_count; i++) {
            const wf_channel *c = &lowered->channels[i];
            if (tiles ? c->words > 0 : c->slot >= 0)
                wf_text_printf(p->out, " \\\n    X(%s, channel%d)", kind_of(c), i);
        }
        wf_text_put(p->out, "\n");
    }
}

wf_status wf_program_make(const wf_module *module, const wf_target *target, const wf_recipe *recipe,
                          wf_program *out, wf_error *err) {
    wf_lowered *lowered;
    WF_TRY(wf_lower(module, target, recipe, &lowered, err));
    bool cpu = target->dialect == WF_DIALECT_C;
    wf_program program = {.schedule = lowered->recipe.schedule,
                          .layout = lowered->layout,
                          .shared_bytes = cpu ? 0 : 4 * (size_t)lowered->tile_words,
                          .scratch_bytes = lowered->scratch_bytes,
                          .lowered = lowered};
    (cpu ? wf_print_for_cpu
         : wf_print_for_gpu)(&(wf_printer){.lowered = lowered, .out = &program.source});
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
    wf_lowered_free(program->lowered);
    *program = (wf_program){0};
}

wf_status wf_program_pack(const wf_program *program, const wf_bindings *bindings, wf_text *out,
                          wf_error *err) {
    return wf_lowered_pack(program->lowered, bindings, out, err);
}

void wf_program_print_ir(const wf_program *program, wf_text *out) {
    wf_module_print(&program->lowered->module, out);
}
