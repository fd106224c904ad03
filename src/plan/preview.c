// preview.c: reads a sample, and has it traced.
#include "plan/preview.h"

static bool forecast(wf_preview *p) {
    wf_profile own;
    if (!p->profile) wf_profile_of(p->device, &own);
    wf_chunk on_host = p->sample.chunk;
    if (on_host.events > WF_FORECAST_EVENTS) on_host.events = WF_FORECAST_EVENTS;
    wf_explain_request request = {.module = p->module,
                                  .bindings = p->workload.bindings,
                                  .profile = p->profile ? p->profile : &own,
                                  .recipe = p->recipe,
                                  .sample = &on_host,
                                  .events = p->workload.end - p->workload.begin,
                                  .cancelled = p->cancelled};
    request.resident = p->module->input_count && on_host.columns->on_device;
    wf_arena copies = {0};
    bool made = !wf_device_fetch_chunk(p->device, p->module, &copies, &on_host, NULL) &&
                wf_forecast_make(&request, p->ambition, &p->forecast);
    wf_arena_release(&copies);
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
    p->has_forecast = !p->skips_forecast && forecast(p);
    return WF_OK;
}

void wf_preview_release(wf_preview *p) { wf_event_sample_release(&p->sample); }
