// cuts.h: where chunks of a tree had best end.
#ifndef WF_FORMAT_ROOT_CUTS_H
#define WF_FORMAT_ROOT_CUTS_H

#include "format/root/basket.h"

typedef struct wf_root_boundary {
    uint64_t entry;
    double bytes_before; // about, unpacked, in all the columns
    double bytes_across; // in the baskets that hold entries from both sides
} wf_root_boundary;

typedef struct wf_root_cuts {
    wf_root_boundary *boundaries; // from entry 0 to the tree's end
    uint32_t count;
} wf_root_cuts;

// `indexes` are the columns that will be read, and may hold NULLs.
wf_root_cuts wf_root_find_cuts(const wf_root_index *const *indexes, int count, wf_arena *);

// The best end beyond `begin`: near `target`, unless the chunk would then outgrow the cache. With
// no columns to read, that is `target`.
uint64_t wf_root_cut(const wf_root_cuts *, uint64_t begin, uint64_t target);

#endif
