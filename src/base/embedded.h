// embedded.h: the files that the build copies into the library.
#ifndef WF_BASE_EMBEDDED_H
#define WF_BASE_EMBEDDED_H

#include <stddef.h>

typedef struct wf_embedded {
    const char *path; // as in the source tree: "stdlib/physics.wf"
    const char *text; // ends in a NUL
    size_t size;
} wf_embedded;

// Sorted by path, and ended by a row of zeros.
extern const wf_embedded wf_embedded_files[];

// NULL if there is no such file.
const wf_embedded *wf_embedded_find(const char *path);

#endif
