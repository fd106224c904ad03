// dialect.h: works out from a text file's beginning how it is written, and where its data start.
#ifndef WF_FORMAT_CSV_DIALECT_H
#define WF_FORMAT_CSV_DIALECT_H

#include "format/csv/names.h"
#include "format/csv/record.h"
#include "io/input_file.h"

typedef struct wf_text_layout {
    wf_csv_dialect dialect;
    uint64_t data_at;
    const wf_cell_kind *kinds; // by column: the most general among its first cells
    bool sampled_all;          // those were all its cells
    // A line of numbers that stands above the data and is not as wide, such as a grid's sizes.
    uint64_t stray_line; // 0 if there is none
    wf_record stray;
    const char *const *units; // by column; NULL where the header gives none
    // Each is NULL, or says how else the text can be read, and which option settles that. What
    // the kernel declares may settle it too.
    const char *header_doubt; // by a name that the header has
    const char *dashes_doubt; // by an input with no default, which a row of dashes would fail
    const char *shape_doubt;  // by the number of values in a row
} wf_text_layout;

bool wf_looks_like_text(const uint8_t *head, size_t size);

// The arena must have `on_failure` set.
wf_status wf_sniff_text(const wf_input_file *, const wf_csv_options *, wf_arena *,
                        wf_text_layout *out, wf_error *err);

// Fails if there is a stray line, since it may be a record that lacks some cells.
wf_status wf_refuse_stray_line(const wf_text_layout *, wf_error *err);

// For a dialect that must outlive its arena.
wf_csv_dialect wf_dialect_copy(const wf_csv_dialect *, wf_arena *);

#endif
