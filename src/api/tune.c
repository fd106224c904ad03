// tune.c: tunes a public job, and hands over what was found.
#include "api/tune.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plan/tuner.h"
#include "report/tuning.h"

// A sample must dwarf the caches: a GPU's, or those of all the cores that share it.
enum {
    LEAST_SAMPLE_BYTES = 256 << 20,
    SAMPLE_BYTES_PER_THREAD = 64 << 20,
    MOST_SAMPLE_BYTES = 1 << 30
};
static const double usual_budget = 10, most_reading_seconds = 3;

static void forget_plans(wf_job *job) { wf_job_release_devices(job); }

wf_status wf_job_open_one_device(const wf_job *job, const char *verb, wf_device **out,
                                 wf_error *err) {
    const char *name = job->devices;
    if (name && strchr(name, ','))
        return wf_fail(err, WF_EUSAGE, "%s takes one device at a time, not '%s'", verb, name);
    if (name && strcmp(name, "reference") == 0)
        return wf_fail(err, WF_EUSAGE, "the reference has no schedules to %s", verb);
    if (job->holder) {
        *out = wf_device_retain(job->holder);
        return WF_OK;
    }
    if (name) return wf_device_open(name, out, err);
    return wf_device_open("cuda", out, NULL) ? wf_device_open("cpu", out, err) : WF_OK;
}

static size_t sample_bytes(const wf_device *device, int threads) {
    size_t bytes = (size_t)threads * SAMPLE_BYTES_PER_THREAD;
    if (wf_device_describe(device)->is_gpu || bytes > MOST_SAMPLE_BYTES) return MOST_SAMPLE_BYTES;
    return bytes < LEAST_SAMPLE_BYTES ? LEAST_SAMPLE_BYTES : bytes;
}

static wf_status tune_task(const wf_task *task, wf_tune_request *request, wf_tuning *tuning,
                           wf_error *err) {
    wf_candidates *candidates = &request->candidates;
    // A run that is given a schedule follows no forecast.
    bool is_free = !memcmp(&candidates->recipe.schedule, &(wf_schedule){0}, sizeof(wf_schedule));
    wf_preview preview = {.module = candidates->module,
                          .workload = wf_workload_of(task),
                          .device = candidates->device,
                          .recipe = candidates->recipe,
                          .most_bytes = sample_bytes(candidates->device, request->threads),
                          .most_seconds = most_reading_seconds,
                          .ambition = is_free ? WF_PATIENT : WF_SCORES_ONLY,
                          .cancelled = request->cancelled};
    wf_status status = wf_preview_take(&preview, err);
    uint64_t suspect = task->begin + (uint64_t)preview.sample.chunk.events;
    candidates->recipe = preview.recipe;
    if (!status) status = wf_tune(request, &preview, tuning, &suspect, err);
    wf_preview_release(&preview);
    if (status != WF_EFAULT) return status;
    return wf_explain_fault(candidates->module, task, suspect, err);
}

static wf_status tune_job(wf_job *job, double budget, unsigned flags, wf_tuning *tuning,
                          wf_error *err) {
    wf_task task = {.bindings = &job->bindings};
    WF_TRY(wf_job_check_bindings(job, err));
    WF_TRY(wf_job_open_input(job, &task, err));
    if (task.begin == task.end) return wf_fail(err, WF_EUSAGE, "there are no events to tune on");
    wf_device *device;
    WF_TRY(wf_job_open_one_device(job, "tune", &device, err));
    forget_plans(job); // so that the next run finds the winner

    const wf_placement *placement = &job->placement;
    wf_tune_request request = {
        .candidates = {.device = device,
                       .module = job->module,
                       .bindings = &job->bindings,
                       .recipe = {placement->schedule, placement->max_steps, 0}},
        .events = task.end - task.begin,
        .threads = placement->threads ? placement->threads : wf_usable_cores(),
        .budget = budget > 0                   ? budget
                  : flags & WF_TUNE_EXHAUSTIVE ? INFINITY
                                               : usual_budget,
        .exhaustive = flags & WF_TUNE_EXHAUSTIVE,
        .study = !(flags & WF_TUNE_NO_STUDY),
        .cancelled = &job->cancelled};
    wf_status status = tune_task(&task, &request, tuning, err);
    wf_device_close(device);
    if (!status && tuning->failure && job->listener.warning) {
        wf_error warning;
        wf_error_set(&warning, "a schedule was left out, as the device failed on it: %s",
                     tuning->failure);
        job->listener.warning(job->listener.warning_context, warning.message);
    }
    return status;
}

wf_status wf_job_tune(wf_job *job, double budget, unsigned flags, wf_tuning **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    if (!(budget >= 0)) return wf_fail(err, WF_EUSAGE, "a budget cannot be %g seconds", budget);
    if (job->hold) wf_job_close_source(job);
    wf_tuning *tuning = calloc(1, sizeof *tuning);
    if (!tuning) return wf_out_of_memory(err);
    wf_status status = tune_job(job, budget, flags, tuning, err);
    if (atomic_exchange(&job->cancelled, false))
        status = wf_fail(err, WF_ECANCELLED, "the search was cancelled");
    if (status) {
        wf_tuning_free(tuning);
        return status;
    }
    *out = tuning;
    return WF_OK;
}

wf_status wf_job_set_tuning(wf_job *job, const char *mode, wf_error *err) {
    static const char *const modes[] = {[WF_TUNING_AUTO] = "auto",
                                        [WF_TUNING_OFF] = "off",
                                        [WF_TUNING_RECALL] = "recall",
                                        [WF_TUNING_ALWAYS] = "always"};
    for (size_t i = 0; i < WF_COUNT_OF(modes); i++) {
        if (strcmp(mode ? mode : "auto", modes[i]) != 0) continue;
        job->placement.tuning = (wf_tuning_mode)i;
        forget_plans(job);
        return WF_OK;
    }
    return wf_fail(err, WF_EUSAGE, "tuning is auto, off, recall or always, not '%s'", mode);
}

void wf_tuning_free(wf_tuning *tuning) {
    if (tuning) wf_arena_release(&tuning->arena);
    free(tuning);
}

const char *wf_tuning_winner(const wf_tuning *tuning) { return tuning->ranking->schedule; }
