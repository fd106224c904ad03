// patterns.h: finds the columns of a chain that patterns such as "Jet_*,!Jet_raw*" stand for.
#ifndef WF_SOURCE_PATTERNS_H
#define WF_SOURCE_PATTERNS_H

#include "fold/output.h"
#include "source/source.h"

// Each column as an input, and as a field of rows. A nested one is followed by its hidden lists
// of ends (see wf_input), which have its name.
typedef struct wf_matched_columns {
    wf_input *inputs;
    wf_field *fields;
    int count;
} wf_matched_columns;

// Takes those of all the request's files, in their order, each in a type that holds it in any. The
// last pattern that matches decides, and "!" starts one that leaves out. A bool that some files
// lack, as with triggers, is optional and false. WF_EDATA if a pattern matches nothing, or a column
// that cannot be read. The arena has no `on_failure`.
wf_status wf_match_patterns(const wf_source_request *, const char *patterns, wf_arena *,
                            wf_matched_columns *out, wf_error *err);

#endif
