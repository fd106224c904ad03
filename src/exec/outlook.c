// outlook.c: reads the first events of a task, and has them traced.
#include "exec/outlook.h"

#include <math.h>

#include "exec/runner.h"
#include "plan/ordering.h"
#include "plan/sample.h"

enum { SAMPLE_BYTES = 4 << 20 };

void wf_lend(wf_lender *lender, const wf_task *task) {
    atomic_store(&lender->recalled, !task);
    pthread_mutex_lock(&lender->lock);
    lender->task = task;
    pthread_mutex_unlock(&lender->lock);
}

static bool forecast(wf_outlook *o, const wf_task *task, const atomic_bool *cancelled) {
    uint64_t events = task->end - task->begin;
    wf_event_sample_request wanted = {task->source, task->begin,
                                      task->begin + wf_smaller(events, WF_FORECAST_EVENTS),
                                      SAMPLE_BYTES, INFINITY};
    wf_event_sample sample;
    bool made = wf_event_sample_take(&sample, o->module, &wanted, NULL) == WF_OK;
    if (made) {
        wf_candidates candidates = {o->device, o->module, task->bindings, .recipe = o->recipe};
        int size = wf_size_of_chunk(o->module, &sample.chunk, wf_size_of(o->recipe.longest));
        candidates.recipe.longest = WF_SHORTEST_LONGEST << size;
        made = wf_candidates_forecast(&candidates, &sample.chunk, events, o->ambition, cancelled,
                                      &o->forecast);
    }
    wf_event_sample_release(&sample);
    return made;
}

bool wf_outlook_take(wf_outlook *o, wf_lender *lender) {
    pthread_mutex_lock(&lender->lock);
    double start = wf_now();
    const wf_task *task = lender->task;
    bool made = task && task->begin < task->end &&
                forecast(o, task, o->in_background ? &lender->recalled : task->cancelled);
    o->seconds = wf_now() - start;
    pthread_mutex_unlock(&lender->lock);
    return made;
}
