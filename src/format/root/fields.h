// fields.h: an RNTuple seen as a kernel's columns: their names, shapes, and the fields behind them.
#ifndef WF_FORMAT_ROOT_FIELDS_H
#define WF_FORMAT_ROOT_FIELDS_H

#include "data/stored.h"
#include "format/root/ntuple.h"

// A list has both, and a list's length (an RNTupleCardinality) has only `lists`.
typedef struct wf_ntuple_layout {
    const wf_ntuple_field *values, *lists;
    const wf_ntuple_field *inner[WF_MAX_RANK - 1]; // the lists within those, from the outside in
} wf_ntuple_layout;

// One for each number in the tree of types, and one for each thing that cannot be read.
typedef struct wf_ntuple_view {
    wf_stored_column *columns;
    wf_ntuple_layout *layouts;
    int count;
} wf_ntuple_view;

wf_ntuple_view wf_ntuple_view_of(const wf_ntuple *, wf_arena *);

#endif
