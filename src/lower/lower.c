// lower.c: runs the passes, in order.
#include <stdlib.h>

#include "lower/passes.h"

// One of lowering's own, of which some may decline; or, with no name, a stretch of opt's list.
typedef struct pass {
    const char *name;
    void (*run)(wf_lowered *);
    wf_status (*attempt)(wf_lowered *, wf_error *);
    wf_pass first, last;
} pass;

static const pass passes[] = {
    {"pin", .run = wf_pin_cells},
    {"flatten", .run = wf_flatten_loop},
    {"chains", .attempt = wf_count_chains},
    {"steps", .run = wf_count_steps},
    {.first = WF_PASS_STATE, .last = WF_PASS_STATE},
    {"hoist", .run = wf_hoist},
    {.first = WF_PASS_SWEEP, .last = WF_PASS_SWEEP},
    {"data", .run = wf_place_data},
    {"spread", .run = wf_spread},
    {.first = WF_PASS_TIDY, .last = WF_PASS_SWEEP},
    {"items", .run = wf_flatten_reads},
    {"coalesce", .run = wf_coalesce},
    {"choose", .run = wf_choose_late},
    {"tiles", .attempt = wf_place_tiles},
    {"entries", .attempt = wf_place_entry_tile},
    {"sort", .run = wf_plan_sort},
    {"blocks", .run = wf_choose_blocks},
    {"arrays", .attempt = wf_place_arrays},
    {"gather", .run = wf_gather},
    {"rows", .run = wf_route_rows},
    {"refill", .run = wf_refill},
    {"votes", .run = wf_drop_votes},
    {"far", .run = wf_place_far_tiles},
};

static wf_status run_passes(wf_lowered *lowered, wf_optimiser *o, bool masked, wf_error *err) {
    wf_module *module = &lowered->module;
    WF_TRY(wf_choose_early(lowered, err));
    WF_TRY(wf_layout_make(&module->arena, module->outputs, module->output_count,
                          !wf_for_gpu(lowered), &lowered->layout, err));
    o->inlining = lowered->recipe.schedule.inlining;
    WF_TRY(wf_run_passes(o, WF_PASS_INLINE, WF_PASS_CHECKS, err));
    if (o->budget_mattered) lowered->traits |= WF_TRAIT_CALLS;
    wf_expand_fills(lowered);
    WF_TRY(wf_after_pass(o, "fills", err));
    WF_TRY(wf_optimise(o, err));
    for (const pass *p = passes; p < passes + sizeof passes / sizeof *p; p++) {
        if (p->run) p->run(lowered);
        if (p->attempt) WF_TRY(p->attempt(lowered, err));
        WF_TRY(p->name ? wf_after_pass(o, p->name, err) : wf_run_passes(o, p->first, p->last, err));
    }
    if (lowered->registers) wf_find_varying(lowered);
    if (lowered->registers && masked) wf_mask(lowered);
    if (!wf_for_gpu(lowered) && masked) wf_join_records(lowered);
    if (lowered->registers) wf_find_pairs(lowered);
    o->verifies = true;
    return wf_after_pass(o, "mask", err);
}

wf_status wf_lower(const wf_module *source, const wf_target *target, const wf_recipe *recipe,
                   bool masked, wf_text *dump, wf_lowered **out, wf_error *err) {
    wf_lowered *lowered = malloc(sizeof *lowered);
    if (!lowered) return wf_out_of_memory(err);
    *lowered = (wf_lowered){.module = *source, .target = *target, .recipe = *recipe};
    wf_module *module = &lowered->module;
    jmp_buf failure;
    module->arena = (wf_arena){.on_failure = &failure};
    module->function_count = module->var_count = module->inst_count = 0;
    wf_optimiser o = {source, module, .longest = recipe->longest, .dump = dump,
                      .verifies = getenv("WARPFOLD_VERIFY")};
    wf_status status;
    if (setjmp(failure)) {
        status = wf_out_of_memory(err);
    } else {
        status = run_passes(lowered, &o, masked, err);
    }
    module->arena.on_failure = NULL;
    if (status) wf_lowered_free(lowered);
    if (!status) *out = lowered;
    return status;
}

void wf_lowered_free(wf_lowered *lowered) {
    if (!lowered) return;
    wf_arena_release(&lowered->module.arena);
    free(lowered);
}
