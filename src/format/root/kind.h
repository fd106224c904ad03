// kind.h: what TTrees and RNTuples each provide to the ROOT format, whose files may hold both.
#ifndef WF_FORMAT_ROOT_KIND_H
#define WF_FORMAT_ROOT_KIND_H

#include "format/format.h"
#include "format/root/page_values.h"

// One thread's buffers, with a cursor of each kind for each slot.
typedef struct wf_root_state {
    wf_root_workspace workspace;
    int slots;
    wf_root_cursor *tree_cursors;
    wf_ntuple_cursor *ntuple_cursors;
    wf_plain_state *levels; // for the hidden lists of nested inputs
} wf_root_state;

// As in wf_format, but messages leave the tree's name to the caller.
typedef struct wf_root_kind {
    const char *noun;
    // Sets the entries, columns and detail, and adds the metadata to the fingerprint.
    wf_status (*catalog)(const wf_root_file *, const wf_root_named_key *, wf_arena *,
                         wf_catalog *out, wf_error *err);
    wf_status (*select)(const void *detail, const int *columns, int slots, wf_arena *,
                        const void **selection, wf_root_cuts *cuts, wf_error *err);
    wf_status (*locate)(const void *selection, int slot, uint64_t begin, uint64_t end, wf_extents *,
                        wf_error *err);
    wf_status (*decode)(const void *selection, wf_root_state *, int slot, uint64_t begin,
                        uint64_t end, wf_stored_values *out, wf_error *err);
    // The lists of a nested column that a slot has just decoded.
    const wf_nest *(*nest)(const wf_root_state *, int slot);
} wf_root_kind;

extern const wf_root_kind wf_ttree_kind, wf_rntuple_kind;

#endif
