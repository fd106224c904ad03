// sample.h: one sample while a job runs it. A job that only skips bad files is a single one.
#ifndef WF_API_SAMPLE_H
#define WF_API_SAMPLE_H

#include "api/api.h"

typedef struct wf_job_sample {
    wf_job *job;
    const wf_listed_sample *listed; // NULL if the job has no samples
    const char *formula;            // of its scale, or NULL
    wf_paths files;
    double *listed_events; // for each file, or NaN
    char **damage;         // for each file: what is wrong with it, or NULL
    int damaged;
    uint64_t entries, events; // of its good files, and of those that the job runs
    double scale;
    bool scale_follows_files;
} wf_job_sample;

// sample_files.c

wf_status wf_sample_list_files(wf_job_sample *, wf_error *err);
void wf_sample_release(wf_job_sample *);

// The job has the sample's settings during these two. The first opens each file alone, and reads it
// too if it is `thorough`. It fails if no file is left.
wf_status wf_sample_find_damage(wf_job_sample *, bool thorough, wf_error *err);
wf_status wf_sample_find_scale(wf_job_sample *, wf_error *err);

// Whether the job's list of bad files may be written, and then that.
wf_status wf_job_check_bad_list(const wf_job *, wf_error *err);
wf_status wf_job_write_bad_list(const wf_job *, const wf_result *, wf_error *err);

#endif
