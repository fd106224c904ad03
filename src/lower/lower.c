// lower.c: runs the passes, in order.
#include <stdlib.h>

#include "lower/passes.h"

static void clean(wf_lowered *lowered) {
    wf_tidy(lowered);
    wf_simplify(lowered);
    wf_sweep(lowered);
}

// Each round reaches one loop deeper into the nests.
static void dissolve_small_arrays(wf_lowered *lowered) {
    for (int round = 0; round < 6 && (wf_unroll(lowered) || wf_split_arrays(lowered)); round++) {
        clean(lowered);
        clean(lowered);
    }
    if (wf_split_arrays(lowered)) clean(lowered);
}

static wf_status run_passes(wf_lowered *lowered, const wf_module *source, bool masked,
                            wf_error *err) {
    wf_module *module = &lowered->module;
    WF_TRY(wf_choose_early(lowered, err));
    WF_TRY(wf_layout_make(&module->arena, module->outputs, module->output_count, &lowered->layout,
                          err));

    // Spell out what the language leaves implicit.
    wf_inline(lowered, source);
    wf_expand_checks(lowered);
    wf_expand_fills(lowered);
    wf_localise_state(lowered);

    // Remove what can be proved needless. Folding frees blocks, and that allows more folding.
    clean(lowered);
    clean(lowered);
    dissolve_small_arrays(lowered);
    wf_use_ranges(lowered);
    wf_flatten_loop(lowered);
    wf_count_steps(lowered);
    wf_localise_state(lowered);

    // Give everything an address, and with that what is the same for all events.
    wf_hoist(lowered);
    wf_place_data(lowered);
    clean(lowered);
    wf_flatten_reads(lowered);
    wf_choose_late(lowered);
    WF_TRY(wf_place_tiles(lowered, err));
    wf_plan_sort(lowered);
    if (wf_for_gpu(lowered)) wf_choose_blocks(lowered);
    WF_TRY(wf_place_arrays(lowered, err));

    if (lowered->recipe.schedule.refill != WF_OFF) wf_refill(lowered);
    if (lowered->registers) {
        wf_find_varying(lowered);
        if (masked) wf_mask(lowered);
    }
    return wf_module_verify(module, err);
}

static wf_status run_guarded(wf_lowered *lowered, const wf_module *source, bool masked,
                             wf_error *err) {
    jmp_buf failure;
    if (setjmp(failure)) return wf_out_of_memory(err);
    lowered->module.arena.on_failure = &failure;
    wf_status status = run_passes(lowered, source, masked, err);
    lowered->module.arena.on_failure = NULL;
    return status;
}

static wf_status lower(const wf_module *source, const wf_target *target, const wf_recipe *recipe,
                       bool masked, wf_lowered **out, wf_error *err) {
    wf_lowered *lowered = malloc(sizeof *lowered);
    if (!lowered) return wf_out_of_memory(err);
    *lowered = (wf_lowered){.module = *source, .target = *target, .recipe = *recipe};
    wf_module *module = &lowered->module;
    module->arena = (wf_arena){0};
    module->function_count = module->var_count = module->inst_count = 0;

    wf_status status = run_guarded(lowered, source, masked, err);
    if (status) {
        wf_lowered_free(lowered);
    } else {
        *out = lowered;
    }
    return status;
}

wf_status wf_lower(const wf_module *source, const wf_target *target, const wf_recipe *recipe,
                   wf_lowered **out, wf_error *err) {
    return lower(source, target, recipe, true, out, err);
}

wf_status wf_lower_unmasked(const wf_module *source, const wf_target *target,
                            const wf_recipe *recipe, wf_lowered **out, wf_error *err) {
    return lower(source, target, recipe, false, out, err);
}

void wf_lowered_free(wf_lowered *lowered) {
    if (!lowered) return;
    wf_arena_release(&lowered->module.arena);
    free(lowered);
}
