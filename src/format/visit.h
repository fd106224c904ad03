// visit.h: one look at a whole file, with everything cleaned up afterwards.
#ifndef WF_FORMAT_VISIT_H
#define WF_FORMAT_VISIT_H

#include "format/friends.h"

typedef struct wf_visit {
    const char *path;
    const wf_file_format *supplied;
    const char *csv;
    wf_input_file file;
    const wf_format *format;
    wf_contents contents;
    wf_arena arena; // has `on_failure` set, so a visitor keeps what must be freed in its context
    wf_input_file friends[WF_MOST_FRIENDS + 1];
    int friend_count;
} wf_visit;

typedef wf_status wf_visitor(wf_visit *, void *context, wf_error *err);

// Opens the file and calls the visitor. A failure's message names the file, and is harmless.
wf_status wf_visit_file(const char *path, wf_visitor *, void *context, wf_error *err);

// The same, where the caller may supply formats and CSV options.
wf_status wf_visit_any_file(const char *path, const wf_file_format *, const char *csv, wf_visitor *,
                            void *context, wf_error *err);

// The catalog of a tree and its friends. If `friends` is NULL, those are the ones that it records
// and that can be read.
wf_status wf_visit_catalog(wf_visit *, const char *tree, const wf_friend *friends, int count,
                           wf_catalog *out, wf_error *err);

#endif
