// debug.c: replays one event of a public job for a debugger, and tells which event failed a run.
#include <inttypes.h>

#include "api/api.h"
#include "base/unicode.h"

const wf_failed_event *wf_job_failed_event(const wf_job *job) {
    return job->failure.is_known ? &job->failure.event : NULL;
}

static wf_status debug(wf_job *job, uint64_t event, wf_watch *watch, wf_error *err) {
    wf_task task = {
        .bindings = &job->bindings, .listener = &job->listener, .cancelled = &job->cancelled};
    if (job->samples)
        return wf_fail(err, WF_EUSAGE, "each sample counts its own events; give one's files");
    WF_TRY(wf_job_check_bindings(job, err));
    WF_TRY(wf_job_open_input(job, &task, err));
    if (event == WF_FIRST_TO_FAIL) {
        wf_watch search = {.traps_nan = watch->traps_nan};
        wf_status status = wf_replay(job->module, &task, task.begin, task.end, &search, err);
        wf_watch_release(&search);
        if (!status)
            wf_text_printf(watch->transcript, "none of the %" PRIu64 " events fails%s\n",
                           task.end - task.begin, watch->traps_nan ? ", or makes a NaN" : "");
        if (status != WF_EFAULT) return status;
        event = job->failure.event.number;
    }
    if (event >= task.events)
        return wf_fail(err, WF_EUSAGE,
                       "there is no event %" PRIu64 ": the job has %" PRIu64 ", which count from 0",
                       event, task.events);
    wf_text_put_harmless(watch->transcript, wf_name_event(&task, event).message);
    wf_text_put(watch->transcript, "\n");
    return wf_replay(job->module, &task, event, event + 1, watch, err);
}

wf_status wf_job_debug(wf_job *job, uint64_t event, unsigned flags, char **transcript,
                       wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_text text = {0};
    wf_watch watch = {.transcript = &text, .traps_nan = flags & WF_TRAP_NAN};
    // Generated events are all there, whether or not the job has been told how many to run.
    bool endless = event != WF_FIRST_TO_FAIL && !job->has_event_count && !job->path_count &&
                   !wf_job_has_columns(job) && !job->module->input_count;
    if (endless) job->has_event_count = true, job->event_count = event + 1;
    job->failure.is_known = false;
    wf_status status = debug(job, event, &watch, err);
    if (endless) job->has_event_count = false;
    if (status == WF_ECANCELLED) job->cancelled = false;
    wf_watch_release(&watch);
    if (text.size && text.data[text.size - 1] != '\n') wf_text_put(&text, "\n");
    *transcript = NULL;
    WF_TRY(wf_hand_over(status == WF_EFAULT ? WF_OK : status, &text, transcript, err));
    return status;
}
