// explain.c: explains a public job, and hands over what was found.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/tune.h"
#include "plan/measure.h"
#include "plan/preview.h"
#include "plan/wisdom.h"
#include "report/explain.h"
#include "source/unpacking.h"

// A sample that is timed must outgrow the caches.
enum {
    TRACED_BYTES = 32 << 20,
    TIMED_BYTES = 256 << 20,
    MOST_FETCHED_EVENTS = 1 << 20,
    MOST_PROFILE_BYTES = 16 << 20
};
static const double most_reading_seconds = 1;

typedef struct inquiry {
    wf_job *job;
    wf_task task;
    wf_device *device; // NULL if it is only described
    bool timed;
    bool is_open; // neither the user nor a search has given the schedule
    wf_profile profile;
    wf_explain_request request;
    uint64_t suspect;
} inquiry;

static wf_status read_profile(inquiry *q, const char *path, wf_error *err) {
    if (q->job->devices || q->request.resident)
        return wf_fail(err, WF_EUSAGE,
                       "a profile takes the place of a device, so it cannot be given with one");
    wf_text text = {0};
    wf_status status = wf_file_read(path, MOST_PROFILE_BYTES, &text, err);
    if (!status) {
        status = wf_profile_parse(text.size ? text.data : "", text.size, &q->profile, err);
        if (status) wf_error_prefix(err, "%s is not a device's profile: ", path);
    }
    wf_text_release(&text);
    return status;
}

// The schedule is the one that a run would settle on.
static wf_status open_device(inquiry *q, wf_error *err) {
    const wf_placement *placement = &q->job->placement;
    WF_TRY(wf_job_open_one_device(q->job, "explain", &q->device, err));
    wf_profile_of(q->device, &q->profile);
    if (q->is_open && placement->tuning != WF_TUNING_OFF)
        q->is_open = !wf_wisdom_recall(q->device, q->job->module, q->request.events,
                                       &q->request.recipe.schedule);
    return WF_OK;
}

// An explanation is of use without the timing, as on a machine that has no compiler.
static wf_status time_kernel(inquiry *q, const wf_chunk *sample, wf_explanation *out,
                             wf_error *err) {
    double seconds = NAN;
    wf_error why;
    wf_status status =
        wf_measure_kernel(q->device, &q->request, sample, &seconds, &q->suspect, &why);
    if (!status) out->measured_seconds = seconds * (double)q->request.events;
    if (status != WF_EDEVICE) return status ? wf_fail(err, status, "%s", why.message) : WF_OK;
    const wf_listener *listener = &q->job->listener;
    wf_error_prefix(&why, "the kernel was not timed: ");
    if (listener->warning) listener->warning(listener->warning_context, why.message);
    return WF_OK;
}

// Returns whether a run would have the device unpack the files. If not, a core's reading counts.
static bool time_unpacking(inquiry *q) {
    const wf_task *task = &q->task;
    wf_explain_request *request = &q->request;
    const wf_device_info *info = q->timed ? wf_device_describe(q->device) : NULL;
    wf_event_weight weight;
    if (!info || info->on_host ||
        (!wf_must_unpack() && (!info->is_gpu || wf_has_chunk_outputs(request->module))) ||
        !wf_should_unpack(task->source, task->begin, request->events, &weight) ||
        wf_time_unpacking(task->source, q->device, task->begin, task->end, weight,
                          &request->reading_seconds, &request->unpacking_seconds, NULL))
        return false;
    request->packed_bytes = weight.packed;
    return true;
}

static wf_status explain_sample(inquiry *q, const wf_kept *sample, wf_explanation *out,
                                wf_error *err) {
    wf_explain_request *request = &q->request;
    wf_chunk on_host = sample->chunk;
    wf_kept copies = {0};
    wf_status status = WF_OK;
    request->column_bytes = (double)sample->bytes / sample->chunk.events;
    request->sample = &on_host;
    if (request->resident) {
        if (on_host.events > MOST_FETCHED_EVENTS) on_host.events = MOST_FETCHED_EVENTS;
        status = wf_kept_copy(&copies, sample->inputs, sample->input_count, &on_host, NULL, err);
        on_host = copies.chunk;
    } else if (q->task.source && request->module->input_count && !time_unpacking(q)) {
        status = wf_measure_reading(q->task.source, q->task.begin,
                                    q->task.begin + (uint64_t)on_host.events,
                                    &request->reading_seconds, err);
    }
    if (!status) status = wf_explain(request, out, &q->suspect, err);
    request->sample = NULL;
    wf_kept_release(&copies);
    return status || !q->timed || out->cut_short ? status
                                                 : time_kernel(q, &sample->chunk, out, err);
}

static wf_status explain_task(inquiry *q, wf_explanation *out, wf_error *err) {
    const wf_task *task = &q->task;
    wf_preview preview = {.module = q->job->module,
                          .workload = wf_workload_of(task),
                          .device = q->device,
                          .profile = &q->profile,
                          .recipe = q->request.recipe,
                          .most_bytes = q->timed ? TIMED_BYTES : TRACED_BYTES,
                          .most_seconds = most_reading_seconds,
                          .ambition = WF_PATIENT,
                          .skips_forecast = !q->is_open,
                          .cancelled = q->request.cancelled};
    wf_status status = wf_preview_take(&preview, err);
    q->suspect = task->begin + (uint64_t)preview.sample.chunk.events;
    q->request.recipe = preview.recipe;
    if (preview.has_forecast) q->request.recipe.schedule = preview.forecast.schedule;
    if (!status) status = explain_sample(q, &preview.sample, out, err);
    wf_preview_release(&preview);
    return status == WF_EFAULT ? wf_explain_fault(q->job->module, task, q->suspect, err) : status;
}

static wf_status explain_job(wf_job *job, const char *profile, unsigned flags, wf_explanation *out,
                             wf_error *err) {
    const wf_placement *placement = &job->placement;
    inquiry q = {job, .task = {.bindings = &job->bindings},
                 .timed = !profile && !(flags & WF_EXPLAIN_NO_TIMING),
                 .is_open = !placement->scheduled};
    WF_TRY(wf_job_check_bindings(job, err));
    WF_TRY(wf_job_open_input(job, &q.task, err));
    if (q.task.begin == q.task.end)
        return wf_fail(err, WF_EUSAGE, "there are no events to explain");
    q.request = (wf_explain_request){
        .module = job->module,
        .bindings = &job->bindings,
        .profile = &q.profile,
        .recipe = {placement->schedule, placement->max_steps, 0},
        .events = q.task.end - q.task.begin,
        .cancelled = &job->cancelled,
        .first_file = job->path_count ? wf_source_part_at(job->source, 0)->name : NULL,
        .resident = job->holder};
    WF_TRY(profile ? read_profile(&q, profile, err) : open_device(&q, err));
    q.request.threads = placement->threads ? placement->threads
                        : q.profile.is_gpu ? wf_usable_cores()
                                           : q.profile.compute_units;
    wf_status status = explain_task(&q, out, err);
    wf_device_close(q.device);
    return status;
}

wf_status wf_job_explain(wf_job *job, const char *profile, unsigned flags, wf_explanation **out,
                         wf_error *err) {
    WF_IN_STANDARD_STATE;
    if (job->hold) wf_job_close_source(job);
    wf_explanation *explanation = calloc(1, sizeof *explanation);
    if (!explanation) return wf_out_of_memory(err);
    wf_status status = explain_job(job, profile, flags, explanation, err);
    if (atomic_exchange(&job->cancelled, false))
        status = wf_fail(err, WF_ECANCELLED, "the explanation was cancelled");
    if (status) {
        wf_explanation_free(explanation);
        return status;
    }
    *out = explanation;
    return WF_OK;
}

void wf_explanation_free(wf_explanation *explanation) {
    if (explanation) wf_arena_release(&explanation->arena);
    free(explanation);
}

const char *wf_explanation_bottleneck(const wf_explanation *explanation) {
    return wf_limit_name(explanation->bottleneck);
}
