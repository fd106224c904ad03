// differentiate.c: runs the steps of differentiation, in order.
//
// The gradient is by reverse mode, so its cost does not grow with the number of params. The Hessian
// is by forward mode over that. Nothing here depends on a device or a schedule.
#include "opt/diff/differentiate.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "opt/diff/diff.h"

enum { TAPE_ROOM = 4096 };      // values, for each order
enum { MOST_SPELT_OUT = 64 };   // components, over which loops are unrolled
enum { MOST_NESTED_CALLS = 8 }; // that are shared

static void insist(wf_diff *d, wf_status status) {
    d->status = status;
    if (status) longjmp(d->failure, 1);
}

static void run(wf_diff *d, wf_pass first, wf_pass last) {
    insist(d, wf_run_passes(&d->o, first, last, d->err));
}

static void inline_chosen(wf_diff *d, const bool *chosen) {
    d->o.chosen = chosen;
    run(d, WF_PASS_INLINE, WF_PASS_INLINE);
    d->o.source = d->module;
}

static void clean_up(wf_diff *d) {
    for (int i = 0; i < 2; i++) run(d, WF_PASS_TIDY, WF_PASS_SWEEP);
}

// Leaves all active code in the event function, with its partial derivatives beside it.
static void prepare(wf_diff *d, bool is_source) {
    inline_chosen(d, wf_find_active_functions(d, d->o.source));
    if (is_source) run(d, WF_PASS_CHECKS, WF_PASS_CHECKS);
    d->o.spells_params = is_source && d->components.bins <= MOST_SPELT_OUT;
    insist(d, wf_optimise_loops(&d->o, d->err));
    d->o.spells_params = false;
    for (int i = 0; i < MOST_NESTED_CALLS && wf_share_calls(d); i++) clean_up(d);
    wf_follow_puns(d);
    inline_chosen(d, wf_linearise(d));
    clean_up(d);
    wf_mend_singularities(d, is_source);
    clean_up(d);
}

static void mend(wf_diff *d) {
    wf_mend_scopes(d);
    wf_list_functions(d->module);
    insist(d, wf_after_pass(&d->o, "a sweep", d->err));
}

static void sweep(wf_diff *d, void (*build)(wf_diff *), bool adjoints) {
    d->for_host = true;
    wf_find_activity(d, false);
    wf_find_steep(d);
    if (wf_sweep_fixed(d)) {
        mend(d);
        clean_up(d);
        wf_find_activity(d, false);
        wf_find_steep(d);
    }
    d->for_host = false;
    d->tape_room = TAPE_ROOM;
    build(d);
    wf_drop_chains(d);
    mend(d);
    insist(d, wf_optimise_loops(&d->o, d->err));
    wf_tighten_linear(d, adjoints);
}

static void differentiate(wf_diff *d, const char *const *params, int count, bool hessian) {
    wf_choose_components(d, params, count);
    prepare(d, true);
    wf_plant_seeds(d, hessian);
    sweep(d, wf_sweep_gradients, true);
    if (hessian) {
        prepare(d, false);
        sweep(d, wf_sweep_hessians, false);
    }
    wf_finish_linear(d);
    d->module->original = NULL; // so that the declared derivatives are dropped
    clean_up(d);
}

// ---- The new module

static const char *keep_string(wf_arena *arena, const char *string) {
    return wf_arena_copy(arena, string, strlen(string));
}

// A result shares the edges in its module's arena.
static void keep_outputs(const wf_diff *d, wf_module *module) {
    wf_arena *arena = &module->arena;
    wf_axis components = d->components;
    const char **names = WF_NEW(arena, const char *, (size_t)components.bins);
    for (int32_t i = 0; i < components.bins; i++)
        names[i] = keep_string(arena, components.names[i]);
    components.names = names;
    module->outputs =
        wf_arena_copy(arena, module->outputs, (size_t)module->output_count * sizeof(wf_output));
    for (wf_output *sum = module->outputs; sum < module->outputs + module->output_count; sum++) {
        if (sum->derivative) sum->name = keep_string(arena, sum->name);
        for (wf_axis *axis = sum->axes; axis < sum->axes + sum->axis_count; axis++)
            if (axis->edges)
                axis->edges =
                    wf_arena_copy(arena, axis->edges, ((size_t)axis->bins + 1) * sizeof(double));
        for (int i = 0; i < wf_derivative_order(sum->derivative); i++)
            sum->axes[wf_count_coordinates(sum) + i] = components;
    }
}

static void take_fingerprint(const wf_diff *d, wf_module *module, bool hessian) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(module->fingerprint, 16, hessian);
    hash.low64 ^= XXH3_64bits_withSeed(d->first_component,
                                       (size_t)module->param_count * sizeof(int32_t), hash.high64);
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, hash);
    memcpy(module->fingerprint, digest.digest, sizeof module->fingerprint);
}

// Most of what the steps have made is of no further use, so the rest is copied out.
static void keep(wf_diff *d, wf_module *module, bool hessian) {
    wf_module *work = d->module;
    wf_arena lasting = module->arena;
    *module = *work;
    module->arena = lasting;
    module->function_count = module->var_count = module->inst_count = 0;
    wf_inline(&(wf_optimiser){
        .source = work, .module = module, .chosen = WF_NOTES(work, bool, work->function_count)});
    keep_outputs(d, module);
    take_fingerprint(d, module, hessian);
    module->arena.on_failure = NULL;
}

static wf_status attempt(wf_diff *d, const char *const *params, int count, bool hessian,
                         wf_module *out) {
    if (setjmp(d->failure)) return d->status ? d->status : wf_out_of_memory(d->err);
    differentiate(d, params, count, hessian);
    keep(d, out, hessian);
    return wf_module_verify(out, "differentiation", d->err);
}

wf_status wf_differentiate(const wf_module *source, const char *const *params, int count,
                           bool hessian, wf_module **out, wf_error *err) {
    wf_module *module = calloc(1, sizeof *module);
    if (!module) return wf_out_of_memory(err);
    wf_module listed = *source, work = *source;
    listed.original = work.original = source;
    wf_diff d = {.o = {.source = &listed,
                       .module = &work,
                       .verifies = getenv("WARPFOLD_VERIFY"),
                       .drops_loops = true},
                 .module = &work,
                 .lasting = &module->arena,
                 .err = err};
    module->arena = work.arena = (wf_arena){.on_failure = &d.failure};
    work.function_count = work.var_count = work.inst_count = 0;
    wf_status status = attempt(&d, params, count, hessian, module);
    wf_arena_release(&work.arena);
    if (status) wf_module_free(module);
    if (!status) (*out = module)->original = source;
    return status;
}
