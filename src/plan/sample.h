// sample.h: the start of a job, gathered into one chunk as the sample that the tuner runs.
#ifndef WF_PLAN_SAMPLE_H
#define WF_PLAN_SAMPLE_H

#include "data/kept.h"
#include "ir/ir.h"
#include "source/source.h"

typedef struct wf_event_sample_request {
    wf_source *source;   // NULL where events have no input
    uint64_t begin, end; // not empty
    size_t most_bytes;   // reading stops soon after either of these
    double most_seconds;
} wf_event_sample_request;

// Release the sample even if this fails. After WF_EFAULT it only counts the events before that.
wf_status wf_event_sample_take(wf_kept *, const wf_module *, const wf_event_sample_request *,
                               wf_error *err);

#endif
