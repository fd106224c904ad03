// page_values.h: reads a range of entries from an RNTuple's pages into native values.
#ifndef WF_FORMAT_ROOT_PAGE_VALUES_H
#define WF_FORMAT_ROOT_PAGE_VALUES_H

#include "format/root/pages.h"
#include "format/root/values.h"

// A page that a read did not finish is held for the next.
typedef struct wf_ntuple_held {
    const wf_ntuple_page *page;
    wf_buffer bytes; // unpacked; for an index, decoded too
} wf_ntuple_held;

// One thread's place in one slot. Starts zeroed.
typedef struct wf_ntuple_cursor {
    wf_ntuple_held held_values, held_lists;
    wf_buffer values;
    // The lists of the last read, which serve all slots that have the same ones.
    uint64_t begin, end;
    wf_buffer offsets;
    uint64_t first_item; // within the cluster of `begin`
    // A nested column keeps its lists to itself.
    wf_ntuple_held held_levels[WF_MAX_RANK];
    wf_nest nest;
    wf_buffer flat_offsets;
} wf_ntuple_cursor;

// Must be called before a cursor turns to another selection.
void wf_ntuple_cursor_forget(wf_ntuple_cursor *);
void wf_ntuple_cursor_release(wf_ntuple_cursor *);

// Reads entries from `begin` up to `end`, which lies beyond it. `cursors` has one for each slot.
// *out lasts until any slot is read for other entries.
wf_status wf_ntuple_read_values(const wf_ntuple_selection *, wf_root_workspace *,
                                wf_ntuple_cursor *cursors, int slot, uint64_t begin, uint64_t end,
                                wf_stored_values *out, wf_error *err);

#endif
