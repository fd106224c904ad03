// preview.c: reads a sample, and has it traced.
#include "plan/preview.h"

static bool forecast(wf_preview *p) {
    wf_profile own;
    if (!p->profile) wf_profile_of(p->device, &own);
    wf_chunk start = p->sample.chunk;
    if (start.events > WF_FORECAST_EVENTS) start.events = WF_FORECAST_EVENTS;
    wf_kept on_host;
    wf_explain_request request = {.module = p->module,
                                  .bindings = p->workload.bindings,
                                  .profile = p->profile ? p->profile : &own,
                                  .recipe = p->recipe,
                                  .sample = &on_host.chunk,
                                  .events = p->workload.end - p->workload.begin,
                                  .cancelled = p->cancelled};
    request.resident = p->module->input_count && start.columns->space;
    bool made =
        !wf_kept_copy(&on_host, p->module->inputs, p->module->input_count, &start, NULL, NULL) &&
        wf_forecast_make(&request, p->ambition, &p->forecast);
    wf_kept_release(&on_host);
    return made;
}

wf_status wf_preview_take(wf_preview *p, wf_error *err) {
    const wf_workload *work = &p->workload;
    wf_event_sample_request wanted = {work->source, work->begin, work->end, p->most_bytes,
                                      p->most_seconds};
    if (p->most_events && p->most_events < work->end - work->begin)
        wanted.end = work->begin + p->most_events;
    p->forecast.schedule = p->recipe.schedule;
    WF_TRY(wf_event_sample_take(&p->sample, p->module, &wanted, err));
    int least = wf_size_of_tables(p->module, work->bindings);
    int32_t longest = WF_SHORTEST_LONGEST << wf_size_of_chunk(p->module, &p->sample.chunk, least);
    if (longest > p->recipe.longest) p->recipe.longest = longest;
    p->has_forecast = !p->skips_forecast && !p->module->is_direct && forecast(p);
    return WF_OK;
}

void wf_preview_release(wf_preview *p) { wf_kept_release(&p->sample); }
