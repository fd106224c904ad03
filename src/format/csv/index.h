// index.h: counts the records of delimited text, and notes where each block of them starts.
#ifndef WF_FORMAT_CSV_INDEX_H
#define WF_FORMAT_CSV_INDEX_H

#include "format/csv/dialect.h"
#include "format/format.h"

typedef struct wf_csv_block {
    uint64_t at, first_entry;
} wf_csv_block;

typedef struct wf_csv_index {
    wf_csv_block *blocks; // and one more, for the end. A block may be empty.
    size_t count;
    uint8_t fingerprint[WF_FINGERPRINT_BYTES]; // of every byte
    uint64_t gap_at; // the first empty line that is passed over above a record, or UINT64_MAX
} wf_csv_index;

// Reads the whole file, on up to `threads` threads, and fails at a record that is in doubt. The
// arena must have `on_failure` set.
wf_status wf_csv_index_build(const wf_input_file *, const wf_text_layout *, int threads, wf_arena *,
                             wf_csv_index *out, wf_error *err);

// Puts the line that holds a byte, and a column or -1, in front of a message.
void wf_csv_prefix_place(const wf_input_file *, const wf_csv_dialect *, uint64_t at, int column,
                         wf_error *err);

#endif
