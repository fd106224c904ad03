// defaults.h: counts the cells and nulls that take an input's default, in any range of events.
//
// Events may be read twice, or read and never run. So readers only note what they found where, and
// a count is put together from those notes. Whatever they do not settle is decoded again.
#ifndef WF_SOURCE_DEFAULTS_H
#define WF_SOURCE_DEFAULTS_H

#include "source/source.h"

// Notes what one reading of a link's entries found. Thread-safe.
void wf_source_note_defaults(wf_source *, int index, int input, uint64_t entry, uint64_t entries,
                             uint64_t count);

// Adds to *count those in some entries of a part. A missing column has one for each.
wf_status wf_source_count_defaults(wf_source *, int index, int input, uint64_t begin, uint64_t end,
                                   uint64_t *count, wf_error *err);

#endif
