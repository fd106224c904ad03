// trace.c: takes a trace, step by step.
#include "explain/trace.h"

#include "lower/passes.h"

static wf_status take_steps(wf_trace *t, wf_error *err) {
    jmp_buf failure;
    if (setjmp(failure)) return wf_out_of_memory(err);
    t->arena.on_failure = t->code->module.arena.on_failure = &failure;
    if (!t->code->registers) wf_find_varying(t->code);
    wf_meter_open(t);
    wf_list_arrays(t);
    WF_TRY(wf_run_gangs(t, err));
    wf_find_locality(t);
    wf_find_limits(t);
    return WF_OK;
}

wf_status wf_trace_take(wf_trace *t, const wf_explain_request *request, const wf_schedule *schedule,
                        double wanted, wf_error *err) {
    *t = (wf_trace){.request = request, .wanted = wanted};
    const wf_profile *profile = request->profile;
    wf_recipe recipe = request->recipe;
    recipe.schedule = *schedule;
    WF_TRY(wf_lower_unmasked(request->module, &profile->target, &recipe, &t->code, err));
    WF_TRY(wf_lowered_pack(t->code, request->bindings, &t->data, err));
    t->lanes = !wf_for_gpu(t->code) ? t->code->recipe.schedule.lanes
               : profile->is_gpu    ? profile->lanes
                                    : 1;
    if (t->lanes > WF_MOST_LANES) t->lanes = WF_MOST_LANES;
    wf_status status = take_steps(t, err);
    t->arena.on_failure = t->code->module.arena.on_failure = NULL;
    return status;
}

void wf_trace_release(wf_trace *t) {
    wf_lowered_free(t->code);
    wf_text_release(&t->data);
    wf_arena_release(&t->arena);
}
