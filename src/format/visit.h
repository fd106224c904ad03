// visit.h: one look at a whole file, with everything cleaned up afterwards.
#ifndef WF_FORMAT_VISIT_H
#define WF_FORMAT_VISIT_H

#include "format/format.h"

typedef struct wf_visit {
    const char *path;
    const wf_file_format *supplied;
    const char *csv;
    wf_input_file file;
    const wf_format *format;
    wf_contents contents;
    wf_arena arena; // has `on_failure` set, so a visitor keeps what must be freed in its context
} wf_visit;

typedef wf_status wf_visitor(wf_visit *, void *context, wf_error *err);

// Opens the file and calls the visitor. A failure's message names the file, and is harmless.
wf_status wf_visit_file(const char *path, wf_visitor *, void *context, wf_error *err);

// The same, where the caller may supply formats and CSV options.
wf_status wf_visit_any_file(const char *path, const wf_file_format *, const char *csv, wf_visitor *,
                            void *context, wf_error *err);

#endif
