// table.h: reads the tables that all events share.
#ifndef WF_SOURCE_TABLE_H
#define WF_SOURCE_TABLE_H

#include "base/arena.h"
#include "data/column.h"
#include "format/csv/sheet.h"

typedef struct wf_table_request {
    const char *name;
    const wf_shape *shape;         // of a grid, the open dimensions count as one
    int grid_rank;                 // 0 for a plain table
    const char *const *axis_names; // NULL unless the kernel names them
    bool is_mask;
    const wf_table_member *members; // of a table of structs
    int member_count;
} wf_table_request;

typedef struct wf_table_values {
    const void *values; // in the declared type
    size_t rows;        // of a grid, its cells
    void **members;     // in place of `values`: each member's, in its type
    bool binned;        // the coordinates are edges, and not nodes
    const double *coordinates[WF_MAX_RANK];
    size_t coordinate_counts[WF_MAX_RANK];
} wf_table_values;

// Reads a table from "FILE", or "FILE:CHOICE", which names a histogram, or some columns and CSV
// options. *out lies in the arena, which the caller releases in any case.
wf_status wf_table_read(const char *path, const wf_table_request *, wf_arena *,
                        wf_table_values *out, wf_error *err);

// member_sheet.c. `values` has room for each member's.
wf_status wf_members_of_sheet(const wf_sheet *, const wf_table_request *, wf_arena *,
                              void *const *values, wf_error *err);

#endif
