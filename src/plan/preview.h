// preview.h: a sample of a job's first events, and the forecast that they give. Whatever chooses a
// schedule starts from one: a run, its online tuner, `tune` and `explain`.
#ifndef WF_PLAN_PREVIEW_H
#define WF_PLAN_PREVIEW_H

#include "cost/forecast.h"
#include "device/device.h"
#include "plan/placement.h"
#include "plan/sample.h"

typedef struct wf_preview {
    // The caller sets these, and zeroes the rest.
    const wf_module *module;
    wf_workload workload;      // not empty
    wf_device *device;         // may be NULL if there is a profile
    const wf_profile *profile; // NULL for the device's own
    wf_recipe recipe;     // comes back with the `longest` that a run would choose, if that is more
    uint64_t most_events; // 0 for no limit
    size_t most_bytes;
    double most_seconds;
    wf_ambition ambition;
    bool skips_forecast;
    const atomic_bool *cancelled;

    wf_kept sample;
    wf_forecast forecast; // without one, the recipe's schedule and scores of 0
    bool has_forecast;
} wf_preview;

// Fails only if the sample cannot be read. Release it in any case.
wf_status wf_preview_take(wf_preview *, wf_error *err);
void wf_preview_release(wf_preview *);

#endif
