// columns.h: a tree seen as columns: their names, shapes, and the layout of their entries.
#ifndef WF_FORMAT_ROOT_COLUMNS_H
#define WF_FORMAT_ROOT_COLUMNS_H

#include "data/stored.h"
#include "format/root/types.h"

// How one entry lies in a basket: `skip` bytes, then the values.
typedef struct wf_root_layout {
    wf_shape shape; // if open, the values fill the rest of the entry
    wf_root_packing packing;
    uint32_t skip;
    uint32_t stride;      // the size of every entry, or 0 if they differ
    bool states_length;   // the last four skipped bytes hold the number of items
    int branch;           // in the tree
    size_t leaf, counter; // identities, or 0: of its leaf, and of the leaf that holds its lengths
    wf_root_route route;  // if it has a type, that lies behind `skip`, and says what is where
} wf_root_layout;

// One for each leaf of a leaf list, one for every other branch, and one for each member of an
// object that is not split.
typedef struct wf_root_columns {
    wf_stored_column *columns;
    wf_root_layout *layouts; // a refused column's means nothing, unless it has a stride
    int count;
} wf_root_columns;

wf_root_columns wf_root_columns_of(const wf_root_file *, const wf_root_tree *, wf_arena *);

#endif
