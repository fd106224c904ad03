// datasets.h: the result of a run over samples, which has a result for each and no outputs itself.
#ifndef WF_RESULT_DATASETS_H
#define WF_RESULT_DATASETS_H

#include "result/result.h"

typedef struct wf_dataset {
    const char *name;
    const char *process;   // samples of one process and variation add up
    const char *variation; // NULL for a nominal sample
    bool is_data, is_scaled;
    double scale;
    wf_result *run;    // which can be merged
    wf_result *scaled; // the same object if it has no scale
} wf_dataset;

// Appends to *result, which is made if it is NULL. It takes over `run`, even if it fails, and makes
// `scaled`. The caller frees *result in any case.
wf_status wf_result_add_dataset(wf_result **result, const wf_dataset *, wf_error *err);

// A new result with the events of both, sample by sample. With a NULL `b` that is a copy.
wf_status wf_datasets_merge(const wf_result *a, const wf_result *b, wf_result **out, wf_error *err);

// Of its outputs, or of the names and scaled outputs of its samples.
void wf_result_hash_values(const wf_result *, char digest[33]);

// The axis of categories that is named "variation", or else the first that has a "nominal"; or -1.
// *nominal is that bin, or else 0.
int wf_variation_axis(const wf_output *, int32_t *nominal);

// split.c: a derived result with an output for each value of a pattern's fields. See warpfold.h.
wf_status wf_result_split_by(const wf_result *, const char *pattern, wf_result **out, wf_error *);

#endif
