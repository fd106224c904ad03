// declare.h: writes the `input` lines for a file's columns.
#ifndef WF_SOURCE_DECLARE_H
#define WF_SOURCE_DECLARE_H

#include "format/format.h"

// One line for each column: a declaration, or a comment that says why there is none.
void wf_declare_columns(const wf_catalog *, wf_arena *, wf_text *out);

// The same for the tree that a run would read. `tree` may be NULL.
wf_status wf_source_declare(const char *path, const wf_file_format *, const char *csv,
                            const char *tree, wf_text *out, wf_error *err);

#endif
