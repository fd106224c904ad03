// embedded.c: looks up an embedded file.
#include "base/embedded.h"

#include <string.h>

const wf_embedded *wf_embedded_find(const char *path) {
    for (const wf_embedded *file = wf_embedded_files; file->path; file++)
        if (strcmp(file->path, path) == 0) return file;
    return NULL;
}
