// trace.c: takes a trace, step by step.
#include "cost/trace.h"

#include "lower/passes.h"

enum { WORK_FOR_REPORT = 40 << 20, MOST_FOR_REPORT = 400 << 20, WORK_PER_TOUCH = 40 };

static wf_status take_steps(wf_trace *t, wf_error *err) {
    jmp_buf failure;
    if (setjmp(failure)) return wf_out_of_memory(err);
    t->arena.on_failure = t->code->module.arena.on_failure = &failure;
    if (!t->code->registers) wf_find_varying(t->code);
    wf_meter_open(t);
    wf_pipeline_open(t);
    wf_list_arrays(t);
    WF_TRY(wf_run_gangs(t, err));
    wf_find_locality(t);
    wf_find_limits(t);
    return WF_OK;
}

static wf_status take(wf_trace *t, const wf_explain_request *request, const wf_schedule *schedule,
                      double wanted, wf_error *err) {
    *t = (wf_trace){.request = request, .wanted = wanted};
    t->enough_work = request->work ? request->work : WORK_FOR_REPORT;
    t->most_work = request->work ? request->most_work : MOST_FOR_REPORT;
    t->enough_touches = (int)(t->enough_work / WORK_PER_TOUCH);
    const wf_profile *profile = request->profile;
    wf_recipe recipe = request->recipe;
    recipe.schedule = *schedule;
    WF_TRY(wf_lower(request->module, &profile->target, &recipe, false, NULL, &t->code, err));
    WF_TRY(wf_lowered_pack(t->code, request->bindings, &t->data, err));
    t->lanes = !wf_for_gpu(t->code) ? t->code->recipe.schedule.lanes
               : profile->is_gpu    ? profile->lanes
                                    : 1;
    if (t->lanes > WF_MOST_LANES) t->lanes = WF_MOST_LANES;
    wf_status status = take_steps(t, err);
    t->arena.on_failure = t->code->module.arena.on_failure = NULL;
    return status;
}

// Events that ran out of order say nothing of which fails first, so they run again in order.
wf_status wf_trace_take(wf_trace *t, const wf_explain_request *request, const wf_schedule *schedule,
                        double wanted, wf_error *err) {
    wf_status status = take(t, request, schedule, wanted, err);
    if (status != WF_EFAULT) return status;
    wf_schedule in_order = t->code->recipe.schedule;
    if (in_order.sort != WF_ON && in_order.flatten != WF_ON && in_order.gather == WF_OFF)
        return status;
    in_order.sort = in_order.flatten = in_order.gather = WF_OFF;
    wf_trace_release(t);
    return take(t, request, &in_order, request->sample->events, err);
}

void wf_trace_release(wf_trace *t) {
    wf_lowered_free(t->code);
    wf_text_release(&t->data);
    wf_arena_release(&t->arena);
}
