// extents.h: the ranges of files that some events need, and fetching them all at once.
#ifndef WF_IO_EXTENTS_H
#define WF_IO_EXTENTS_H

#include "data/buffer.h"
#include "io/input_file.h"

typedef enum wf_extent_kind {
    WF_EXTENT_BASKET,     // a TTree's, with its key: a wf_root_basket_place of a wf_root_index
    WF_EXTENT_PAGE,       // an RNTuple's, with its checksum: a wf_ntuple_page of a wf_ntuple_index
    WF_EXTENT_INDEX_PAGE, // the same, of the ends of its lists
    WF_EXTENT_BYTES,      // that a core reads straight into their column
} wf_extent_kind;

typedef struct wf_extent {
    const wf_input_file *file;
    uint64_t at, size;    // no bytes, for what lies in the metadata or is not stored
    const uint8_t *bytes; // once it is fetched
    wf_extent_kind kind;
    int slot;   // the input that needs it
    bool whole; // it holds nothing of other events
    const void *place, *column;
} wf_extent;

// Starts zeroed. Release its buffer.
typedef struct wf_extents {
    wf_buffer buffer;
    wf_extent *items; // in the buffer
    size_t count;
    bool guessed; // some may be missing, or unneeded: only their lists can tell
} wf_extents;

wf_status wf_extents_add(wf_extents *, wf_extent, wf_error *err);

// Sorts them by file and position, and returns the bytes that they need. Equal ranges share theirs.
uint64_t wf_extents_arrange(wf_extents *);

// Reads arranged extents into that much memory, with one request for those that adjoin.
wf_status wf_extents_fetch(wf_extents *, uint8_t *memory, wf_error *err);

// The bytes of a range: those that were fetched, or else read into `spare`. The extents may be
// NULL.
wf_status wf_extents_get(const wf_extents *, const wf_input_file *, uint64_t at, size_t size,
                         wf_buffer *spare, const uint8_t **out, wf_error *err);

#endif
