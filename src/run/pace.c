// pace.c: slices start at one granule, since an event may take a second, and grow until they take
// long enough to hide their overhead. They shrink at the end, so that all threads finish together.
#include "run/pace.h"

#include <math.h>
#include <string.h>

enum { GROWTH = 16, GPU_THREADS_PER_UNIT = 2048, CPU_THREADS_PER_UNIT = 64 };

static const double interpreter_seconds = 0.004; // short, as better code may be on its way
static const double cpu_seconds = 0.025, gpu_seconds = 0.1, shortest_seconds = 100e-6;

wf_pace wf_pace_of(const wf_device_info *info, const wf_plan *plan) {
    if (strcmp(info->name, "reference") == 0)
        return (wf_pace){.granule = 1, .target = interpreter_seconds};
    if (info->on_host) {
        wf_schedule schedule = {0};
        wf_schedule_parse(wf_plan_schedule(plan), &schedule, NULL);
        return (wf_pace){.granule = schedule.lanes ? schedule.lanes : 1, .target = cpu_seconds};
    }
    uint64_t units = info->compute_units > 0 ? info->compute_units : 1;
    uint64_t threads = info->is_gpu ? GPU_THREADS_PER_UNIT : CPU_THREADS_PER_UNIT;
    return (wf_pace){.granule = units * threads, .target = gpu_seconds};
}

void wf_pace_forget(wf_pace *pace) {
    pace->rate = 0;
    pace->largest = pace->slices = 0;
}

void wf_pace_measure(wf_pace *pace, uint64_t events, double seconds) {
    // A slice that was both small and quick measured little but overhead.
    if (events < pace->largest && seconds < 10 * shortest_seconds) return;
    pace->rate = (double)events / fmax(seconds, 1e-7);
    if (events > pace->largest) pace->largest = events;
}

uint64_t wf_pace_slice(const wf_pace *pace, uint64_t share) {
    double events = fmin(pace->rate * pace->target, (double)pace->largest * GROWTH);
    events = fmin(events, fmax((double)share, pace->rate * shortest_seconds));
    uint64_t granules = (uint64_t)fmin(events, WF_MAX_CHUNK) / pace->granule;
    return pace->granule * (granules ? granules : 1);
}

// A first launch also pays for the driver's set-up, so the rate is taken again, ever more rarely.
bool wf_pace_wants_timing(wf_pace *pace, uint64_t events) {
    pace->slices++;
    return events > 2 * pace->largest || (pace->slices & (pace->slices - 1)) == 0;
}
