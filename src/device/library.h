// library.h: loads shared libraries at run time: drivers by name, and compiled kernels from memory.
#ifndef WF_DEVICE_LIBRARY_H
#define WF_DEVICE_LIBRARY_H

#include "base/text.h"

// Where a function goes in a struct of function pointers.
typedef struct wf_library_symbol {
    const char *name;
    size_t offset;
} wf_library_symbol;

// Loads a library and fills in `table`. Drivers start threads and register handlers, so it is never
// unloaded.
wf_status wf_library_bind(const char *path, const wf_library_symbol *, size_t count, void *table,
                          wf_error *err);

// Starts zeroed.
typedef struct wf_image {
    void *handle;
    int descriptor;
} wf_image;

// Loads the bytes of a shared object, and fills in `table`. On failure the image stays zeroed.
wf_status wf_image_load(wf_image *, const wf_text *bytes, const wf_library_symbol *, size_t count,
                        void *table, wf_error *err);
void wf_image_unload(wf_image *);

// The places to try for temporary files, best first, and NULL after the last.
const char *wf_temporary_folder(int attempt);

#endif
