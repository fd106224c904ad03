// outlook.h: forecasts a plan cache's default schedule, and its speed, from the task in hand.
#ifndef WF_EXEC_OUTLOOK_H
#define WF_EXEC_OUTLOOK_H

#include "base/thread.h"
#include "cost/forecast.h"
#include "device/device.h"
#include "exec/run.h"

// Lends a runner's task to threads that may outlast it. Taking it back breaks off their forecast.
typedef struct wf_lender {
    pthread_mutex_t lock;
    const wf_task *task; // or NULL
    atomic_bool recalled;
} wf_lender;

void wf_lend(wf_lender *, const wf_task *);

typedef struct wf_outlook {
    // The caller sets these.
    wf_device *device;
    const wf_module *module;
    wf_recipe recipe;
    wf_ambition ambition;
    bool in_background; // or else the run waits for it

    wf_forecast forecast;
    double seconds; // that it took
} wf_outlook;

// Fails if no task is lent, or its first events cannot be traced.
bool wf_outlook_take(wf_outlook *, wf_lender *);

#endif
