// grid_axes.h: matches the axes that a file names with those that a kernel names.
#ifndef WF_SOURCE_GRID_AXES_H
#define WF_SOURCE_GRID_AXES_H

#include "base/text.h"
#include "source/table.h"

// What a grid's source calls its axes. An axis with no name has NULL or "".
typedef struct wf_axis_names {
    const char *names[WF_MAX_RANK];
    bool are_columns; // of text, which the user could put in order
    bool in_order;    // the user has done that, so they need not be the kernel's names
} wf_axis_names;

// The index of the one name that stands for an axis, or -1. "PT [GeV]", "pt_GeV" and "Muon p_{T}"
// all stand for "pt", unless another name is nearer.
int wf_find_axis(const char *axis, const char *const *names, int count);

// Transposes a grid into the order of the request's names, if there are names on both sides. New
// values lie in the arena.
wf_status wf_grid_match_axes(const wf_table_request *, const wf_axis_names *, size_t cell_size,
                             wf_arena *, wf_table_values *grid, wf_error *err);

// Appends names as a `from` clause has them.
void wf_put_axis_names(wf_text *, const char *const *names, int count);

#endif
