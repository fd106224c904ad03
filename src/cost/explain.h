// explain.h: finds what holds a job back on a device, and what to change.
#ifndef WF_COST_EXPLAIN_H
#define WF_COST_EXPLAIN_H

#include "cost/explanation.h"

typedef struct wf_explain_request {
    const wf_module *module;
    const wf_bindings *bindings;
    const wf_profile *profile;
    wf_recipe recipe;
    const wf_chunk *sample; // the start of the job, on the host
    uint64_t events;        // in the job
    int threads;
    // A trace ends between events after the first of these, and anywhere after the second. They
    // count an instruction once for every lane that runs it. Both are 0 for what a report needs.
    uint64_t work, most_work;
    const atomic_bool *cancelled;

    double column_bytes;                    // for each event
    double reading_seconds;                 // likewise, of one core
    double unpacking_seconds, packed_bytes; // likewise; 0 unless the device unpacks the files
    const char *first_file;                 // NULL if the job reads none
    bool resident;                          // the columns are on the device already
} wf_explain_request;

// Fills a zeroed *out, whose arena the caller releases in any case. WF_EFAULT has no useful
// message: it sets *suspect as wf_queue_fault would.
wf_status wf_explain(const wf_explain_request *, wf_explanation *out, uint64_t *suspect,
                     wf_error *err);

#endif
