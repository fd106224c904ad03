// skim.h: joins columns of the input to rows on their way to a file.
//
// Such rows start with the number of their event. So a kernel only chooses events, and no code is
// made for the columns: they are read again where some event was chosen, and copied in runs.
#ifndef WF_SINK_SKIM_H
#define WF_SINK_SKIM_H

#include "format/rows.h"
#include "source/source.h"

typedef struct wf_skim wf_skim;

// For the columns that the output's `keep` matches in the request's files. The output must outlive
// the skim. A column gives way to a field of the same name.
wf_status wf_skim_open(const wf_output *, wf_source_request, wf_skim **out, wf_error *err);
void wf_skim_close(wf_skim *); // takes NULL

const wf_output *wf_skim_layout(const wf_skim *); // of the file
const wf_source *wf_skim_source(const wf_skim *);
int wf_skim_column_count(const wf_skim *); // its inputs, and the first of the fields

// What wf_rows_encode and wf_rows_write are, for a writer of that layout. The first is thread-safe.
wf_status wf_skim_encode(wf_skim *, const wf_rows_writer *, const wf_rows *, wf_text *out,
                         wf_error *err);
wf_status wf_skim_write(wf_rows_writer *, const wf_text *encoded, wf_error *err);

// Reads all of the request's tree, from the files that are `wanted`, for a ROOT file to hold too.
// The layout goes into the arena, and the caller releases the batch in any case.
wf_status wf_skim_copy_tree(wf_source_request, const bool *wanted, wf_arena *, wf_side_tree *out,
                            wf_error *err);

#endif
