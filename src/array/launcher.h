// launcher.h: runs a job that has no input on its GPU, straight behind another and without waiting.
//
// To wait for each pass over an array would take the host longer than most passes do.
#ifndef WF_ARRAY_LAUNCHER_H
#define WF_ARRAY_LAUNCHER_H

#include "api/api.h"
#include "plan/plan_cache.h"

// Starts zeroed. It keeps the job's best plan until it is closed, which must be before the job is.
typedef struct wf_launcher {
    wf_plan_cache *plans;
    wf_queue *queue;
} wf_launcher;

// The events run once those of `earlier` have, which may be NULL.
wf_status wf_launcher_start(wf_launcher *, wf_job *, uint64_t events, const wf_launcher *earlier,
                            wf_error *err);

// Waits for them, and gives their totals. It comes between any two starts.
wf_status wf_launcher_finish(wf_launcher *, const wf_job *, wf_tally **out, wf_error *err);

void wf_launcher_close(wf_launcher *); // also waits, and leaves it zeroed

#endif
