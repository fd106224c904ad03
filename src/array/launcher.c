// launcher.c: drives a GPU's queue in place of the executor.
#include "array/launcher.h"

#include "base/small.h"
#include "device/gpu.h"

enum { MOST_EVENTS = 1 << 28 }; // in a chunk

static wf_status open_queue(wf_launcher *l, wf_job *job, uint64_t events, wf_error *err) {
    static pthread_cond_t bell = PTHREAD_COND_INITIALIZER; // for which no one waits
    job->placement.events = events;
    job->placement.holder = job->holder;
    if (!l->plans)
        WF_TRY(wf_plan_cache_open(wf_device_describe(job->holder)->name, WF_POLICY_FIXED,
                                  job->module, &job->placement, &bell, &l->plans, err));
    const wf_ready_plan *ready;
    wf_workload workload = {.end = events, .bindings = &job->bindings};
    wf_plan_cache_begin(l->plans, &workload);
    wf_status status = wf_plan_cache_choose(l->plans, 0, true, &ready, err);
    wf_plan_cache_end(l->plans);
    return status ? status : wf_queue_open(ready->plan, &job->bindings, &l->queue, err);
}

// New params go first, so that they arrive while the earlier kernel runs.
wf_status wf_launcher_start(wf_launcher *l, wf_job *job, uint64_t events,
                            const wf_launcher *earlier, wf_error *err) {
    if (!l->queue) WF_TRY(open_queue(l, job, events, err));
    if (l->queue->revision != job->bindings.revision)
        WF_TRY(wf_queue_follow(l->queue, &job->bindings, err));
    if (earlier) WF_TRY(wf_gpu_hold_queue(l->queue, earlier->queue, err));
    for (uint64_t first = 0; first < events; first += MOST_EVENTS) {
        wf_chunk chunk = {first, (int32_t)wf_smaller(events - first, MOST_EVENTS), NULL};
        WF_TRY(wf_queue_submit(l->queue, &chunk, NULL, err));
    }
    return WF_OK;
}

wf_status wf_launcher_finish(wf_launcher *l, const wf_job *job, wf_tally **out, wf_error *err) {
    WF_TRY(wf_tally_new(job->module->outputs, job->module->output_count, out, err));
    wf_status status = wf_queue_drain(l->queue, *out, err);
    if (status) wf_tally_free(*out);
    return status;
}

void wf_launcher_close(wf_launcher *l) {
    wf_queue_close(l->queue);
    wf_plan_cache_close(l->plans);
    *l = (wf_launcher){0};
}
