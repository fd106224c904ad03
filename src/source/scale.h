// scale.h: computes a sample's scale, from a formula such as "xsec * lumi /
// sum(Runs.genEventSumw)".
#ifndef WF_SOURCE_SCALE_H
#define WF_SOURCE_SCALE_H

#include "source/source.h"

typedef struct wf_scale_names {
    void *context;
    wf_status (*value)(void *context, const char *name, double *out, wf_error *err);
    // The tree is NULL for that of the events.
    wf_status (*sum)(void *context, const char *tree, const char *column, double *out, wf_error *);
} wf_scale_names;

// The result may be infinite or NaN. A mistake in the formula is WF_EUSAGE.
wf_status wf_scale_compute(const char *formula, const wf_scale_names *, double *out, wf_error *err);

// The sum of a column over the request's files, rounded once. The request's inputs are ignored.
wf_status wf_sum_of_column(wf_source_request, const char *column, double *out, wf_error *err);

// Reads all of a source, and hands each chunk to `take` unless that is NULL. It passes over values
// that do not fit their type if nothing takes them.
wf_status wf_read_through(wf_source *, const atomic_bool *cancelled,
                          void (*take)(void *context, const wf_chunk *), void *context, wf_error *);

#endif
