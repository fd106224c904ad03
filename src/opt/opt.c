// opt.c: runs the passes that know no target.
#include "opt/opt.h"

#define AS_ROW(name, spelling, function) {spelling, function},
static const struct {
    const char *name;
    void (*run)(wf_optimiser *);
} passes[] = {WF_PASSES(AS_ROW)};

wf_status wf_after_pass(const wf_optimiser *o, const char *name, wf_error *err) {
    if (o->dump) {
        wf_text_printf(o->dump, "== after %s\n", name);
        wf_module_print(o->module, o->dump);
    }
    return o->verifies ? wf_module_verify(o->module, name, err) : WF_OK;
}

wf_status wf_run_passes(wf_optimiser *o, wf_pass first, wf_pass last, wf_error *err) {
    for (wf_pass pass = first; pass <= last; pass++) {
        passes[pass].run(o);
        WF_TRY(wf_after_pass(o, passes[pass].name, err));
    }
    return WF_OK;
}

// Folding frees blocks, and that allows more folding. Each round unrolls one loop deeper.
wf_status wf_optimise_loops(wf_optimiser *o, wf_error *err) {
    WF_TRY(wf_run_passes(o, WF_PASS_STATE, WF_PASS_STATE, err));
    o->changed = true;
    for (int round = 0; o->changed; round++) {
        for (int i = 0; i < 2; i++) WF_TRY(wf_run_passes(o, WF_PASS_TIDY, WF_PASS_SWEEP, err));
        o->changed = false;
        if (round < 6) WF_TRY(wf_run_passes(o, WF_PASS_UNROLL, WF_PASS_UNROLL, err));
        if (round < 7 && !o->changed)
            WF_TRY(wf_run_passes(o, WF_PASS_SCALARS, WF_PASS_SCALARS, err));
    }
    return WF_OK;
}

wf_status wf_optimise(wf_optimiser *o, wf_error *err) {
    WF_TRY(wf_optimise_loops(o, err));
    return wf_run_passes(o, WF_PASS_RANGES, WF_PASS_RANGES, err);
}
