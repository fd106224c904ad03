// samples.h: reads a list of samples, as coffea or the Analysis Grand Challenge writes it.
#ifndef WF_SOURCE_SAMPLES_H
#define WF_SOURCE_SAMPLES_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

enum { WF_MOST_SAMPLES = 4096, WF_MOST_SAMPLES_BYTES = 1 << 28 };

// Something that the list says of a sample. Each points to what was said before it.
typedef struct wf_sample_value {
    const char *name, *text; // as --set would spell it
    bool is_param;           // so the kernel must have one of that name
    const struct wf_sample_value *earlier;
    bool is_implied; // by the sample's name or place, so it gives way to a job's own param
} wf_sample_value;

typedef struct wf_sample_file {
    const char *path; // or a pattern
    double events;    // as the list says, or NaN
} wf_sample_file;

typedef struct wf_listed_sample {
    const char *name, *process, *variation; // the last is NULL for a nominal sample
    const char *stem;                       // its name, fit for that of a file
    const char *tree, *scale;               // each may be NULL
    bool is_data;
    const wf_sample_value *values;
    wf_sample_file *files;
    int file_count;
} wf_listed_sample;

typedef struct wf_sample_list {
    wf_arena arena;
    const char *path;   // of the list, or NULL
    const char *folder; // for relative paths that are not in the current one, or NULL
    wf_listed_sample *samples;
    int count;
} wf_sample_list;

// The samples keep the order of the text. A mistake is WF_EDATA.
wf_status wf_samples_parse(const char *text, size_t size, const char *folder, wf_sample_list **out,
                           wf_error *err);
wf_status wf_samples_read(const char *path, wf_sample_list **out, wf_error *err);
void wf_samples_free(wf_sample_list *); // takes NULL

// The latest value of that name, or NULL.
const wf_sample_value *wf_sample_find(const wf_sample_value *, const char *name);

#endif
