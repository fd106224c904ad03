// pages.h: where the pages are that some of an RNTuple's columns need.
#ifndef WF_FORMAT_ROOT_PAGES_H
#define WF_FORMAT_ROOT_PAGES_H

#include "format/root/cuts.h"
#include "format/root/fields.h"

typedef struct wf_ntuple_page {
    uint64_t first; // element, counted through all clusters
    wf_ntuple_locator stored;
    const wf_ntuple_coding *coding; // NULL for zeros that are not stored
    bool has_checksum;
} wf_ntuple_page;

static inline uint64_t wf_ntuple_record_bytes(const wf_ntuple_page *page) {
    return page->stored.size + (page->has_checksum ? sizeof(uint64_t) : 0);
}

// One field's elements, in whichever representation each cluster has.
typedef struct wf_ntuple_stream {
    wf_ntuple_page *pages; // none is empty; one more gives the end of the last
    size_t page_count;
    uint64_t *cluster_starts; // the first element of each cluster, and the end of the last
    uint32_t cluster_count;
} wf_ntuple_stream;

// All that is needed to read one column.
typedef struct wf_ntuple_index {
    const char *name; // NULL for a slot that is not used
    wf_shape shape;
    const wf_ntuple_stream *values, *lists; // as in wf_ntuple_layout
    int lists_slot;                         // the first slot that has the same `lists`
    const wf_ntuple_stream *inner[WF_MAX_RANK - 1];
} wf_ntuple_index;

// It refers to nothing in the RNTuple's metadata.
typedef struct wf_ntuple_selection {
    const wf_input_file *file;
    uint64_t *first_entries; // of each cluster, and the end of the last
    uint32_t cluster_count;
    wf_ntuple_index *indexes; // by slot
    wf_root_cuts cuts;
} wf_ntuple_selection;

// `columns` gives each slot's index in the view, or -1.
wf_status wf_ntuple_select(const wf_ntuple *, const wf_ntuple_view *, const int *columns, int slots,
                           wf_arena *, wf_ntuple_selection *out, wf_error *err);

// The page that holds an element, and the cluster that holds an entry.
const wf_ntuple_page *wf_ntuple_page_of(const wf_ntuple_stream *, uint64_t element);
uint32_t wf_ntuple_cluster_of(const wf_ntuple_selection *, uint64_t entry);

#endif
