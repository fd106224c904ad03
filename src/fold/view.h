// view.h: an output as a plain array, in which each key axis has become one of categories.
#ifndef WF_FOLD_VIEW_H
#define WF_FOLD_VIEW_H

#include "fold/tally.h"

typedef struct wf_dense_view {
    // What to read. Without keys, that is the output itself.
    const wf_tally *tally;
    const wf_output *output;
    int index;
    // Most combinations of several axes' keys may be missing. If there would be too many cells, the
    // view is `joint`: its first axis names those that occur, and its cells are the output's own.
    bool is_joint;
    wf_axis axes[WF_MAX_AXES]; // as declared, with the names of their keys

    const wf_output *declared;
    int32_t *slots; // of each item on each key axis
    wf_tally *own;
    wf_arena arena;
} wf_dense_view;

// Close it even after a failure. An output that has no keys yet shows one empty category.
wf_status wf_view_open(wf_dense_view *, const wf_tally *, int index, wf_error *err);
void wf_view_close(wf_dense_view *);

// The slot on a declared axis of one of the output's own cells.
int32_t wf_view_slot(const wf_dense_view *, int32_t cell, int axis);

#endif
