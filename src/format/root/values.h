// values.h: reads a range of a column's entries into native values.
#ifndef WF_FORMAT_ROOT_VALUES_H
#define WF_FORMAT_ROOT_VALUES_H

#include "format/nest.h"
#include "format/root/basket.h"
#include "format/root/unpack.h"
#include "io/extents.h"

// What all the columns of one thread share. Starts zeroed.
typedef struct wf_root_workspace {
    const wf_extents *fetched; // or NULL
    wf_decompressor unpacker;
    wf_buffer record, object, gathered;
    struct wf_root_counts *counts; // a list, with one for each counter that was needed
    uint64_t baskets_read;         // or pages
} wf_root_workspace;

// Must be called before a workspace turns to another tree.
void wf_root_workspace_forget(wf_root_workspace *);
void wf_root_workspace_release(wf_root_workspace *);

// One thread's place in one column. Starts zeroed.
typedef struct wf_root_cursor {
    wf_buffer values, offsets; // what the last read gave
    size_t count;              // of those values
    const uint32_t *lists;     // the offsets that it gave, which may be its sibling's; or NULL
    uint64_t begin, end;       // its entries
    // NULL, or a cursor that reads the same entries just before, and whose lists probably have the
    // same lengths. If they have, the two give one array of offsets.
    const struct wf_root_cursor *sibling;
    // A basket that a read did not finish is held for the next.
    const wf_root_basket_place *held;
    wf_root_basket basket;
    wf_buffer object;
    wf_buffer starts; // where each of its entries starts and the last ends, if they differ in size
    wf_nest nest;     // the lists of the last read, if its column is streamed
} wf_root_cursor;

// Must be called before a cursor turns to another index.
void wf_root_cursor_forget(wf_root_cursor *);
void wf_root_cursor_release(wf_root_cursor *);

// Reads entries from `begin` up to `end`, which lies beyond it. *out lasts until the cursor, or a
// sibling before it, reads other entries.
wf_status wf_root_read_values(const wf_input_file *, const wf_root_index *, wf_root_workspace *,
                              wf_root_cursor *, uint64_t begin, uint64_t end, wf_stored_values *out,
                              wf_error *err);

#endif
