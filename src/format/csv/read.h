// read.h: parses the records of delimited text straight into the declared types.
#ifndef WF_FORMAT_CSV_READ_H
#define WF_FORMAT_CSV_READ_H

#include "format/csv/index.h"

// Where the cells of one column go.
typedef struct wf_csv_target {
    int column, slot;
    int element; // of the input's values for one entry
    int stride;  // how many those are, or 0 where each cell holds a list
    const wf_input *input;
    wf_marks marks;
    char mark; // of decimals, for the quick way
} wf_csv_target;

typedef struct wf_csv_selection {
    const wf_input_file *file;
    wf_csv_dialect dialect;
    wf_csv_index index;
    wf_csv_target *targets; // in order of column
    int target_count;
} wf_csv_selection;

// These are members of wf_csv_format.
uint64_t wf_csv_cut(const void *selection, uint64_t begin, uint64_t target);
void *wf_csv_new_state(int slots, const wf_extents *);
void wf_csv_forget(void *);
void wf_csv_free_state(void *);
wf_status wf_csv_read(const void *selection, void *, int index, uint64_t begin, uint64_t end,
                      wf_stored_values *out, wf_error *err);

#endif
