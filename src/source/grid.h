// grid.h: arranges the lines of a file, which come in any order, into a grid.
#ifndef WF_SOURCE_GRID_H
#define WF_SOURCE_GRID_H

#include "format/csv/sheet.h"
#include "source/grid_axes.h"

// What a file says of a grid: where each of its items lies, and what that holds.
typedef struct wf_scatter {
    int rank;
    bool binned;
    const char *axis_names[WF_MAX_RANK];
    size_t count;
    double *low[WF_MAX_RANK], *high[WF_MAX_RANK]; // by item; a node has only `low`
    uint64_t *lines;                              // by item
    char *values;
    size_t item_size;
} wf_scatter;

// Each cell must be given exactly once, but an item may span several bins. *out lies in the arena,
// which must have `on_failure` set.
wf_status wf_grid_arrange(const wf_scatter *, wf_arena *, wf_table_values *out, wf_error *err);

// grid_text.c: recognises which of a sheet's cells are coordinates and which are values.
wf_status wf_grid_of_sheet(const wf_sheet *, const wf_table_request *, wf_arena *,
                           wf_table_values *out, wf_error *err);

#endif
