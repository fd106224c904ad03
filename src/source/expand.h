// expand.h: turns patterns and lists of files into paths.
#ifndef WF_SOURCE_EXPAND_H
#define WF_SOURCE_EXPAND_H

#include "base/error.h"

// Starts zeroed.
typedef struct wf_paths {
    char **items;
    int count;
} wf_paths;

// Appends what "@LIST" or a pattern such as "data/*.root" stands for, which is at least one path.
// Any other argument, and any that is the name of a file, stands for itself.
wf_status wf_paths_expand(wf_paths *, const char *argument, wf_error *err);
wf_status wf_paths_append(wf_paths *, const char *path, wf_error *err); // as it is
void wf_paths_release(wf_paths *);

#endif
