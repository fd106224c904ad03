// stored.h: columns as a file holds them, before they are matched with a kernel's inputs.
#ifndef WF_DATA_STORED_H
#define WF_DATA_STORED_H

#include "data/column.h"

typedef struct wf_stored_column {
    const char *name;      // NULL for the one array of a file that names none
    const char *alias;     // NULL, or a shorter name that serves where no other column has it
    const char *path;      // NULL, or the names of its branch and those above it, as "a/b/x[3]"
    const char *file_type; // in the format's own words: "vector<float>", ">f2"
    const char *refusal;   // NULL if it can be read; else why not, such as "it holds text"
    bool is_split;         // refused only because its members are columns of their own
    wf_shape shape;
    uint64_t bytes, file_bytes; // its size unpacked, and on disk
    bool host_only;             // a GPU cannot unpack it
    const char *counter;        // NULL, or the column that holds a list's length
} wf_stored_column;

// An entry that has no value to give, such as a cell of text that is no number.
typedef struct wf_flaw {
    size_t entry;   // among those that were read
    wf_error error; // names the place, but not the file
} wf_flaw;

// Consecutive entries of one column, in its stored type and the host's byte order. It borrows its
// memory.
typedef struct wf_stored_values {
    const void *values;
    size_t count;           // of single values
    const int32_t *offsets; // lists only: as in wf_column, and starting at 0
    int32_t longest;        // only for a list in a device's memory, whose offsets may start higher
    const wf_flaw
        *flaw;        // NULL, or the first; it and later entries are well-formed but mean nothing
    size_t defaults;  // cells or nulls that took the input's default
    const void *next; // NULL, or where the values that follow lie, if these are a copy
} wf_stored_values;

#endif
