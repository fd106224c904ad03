// nest.h: turns lists of lists, as files store them, into the flat lists of a nested input.
#ifndef WF_FORMAT_NEST_H
#define WF_FORMAT_NEST_H

#include "data/stored.h"

// The lists of some entries, by depth. List i has the items from offsets[i] up to offsets[i + 1],
// which are the lists of the next depth, or at the last the values. Starts zeroed.
typedef struct wf_nest {
    int depth;
    struct wf_nest_level {
        wf_buffer offsets; // int32_t, from 0
        size_t count;      // of lists
    } levels[WF_MAX_RANK];
} wf_nest;

wf_status wf_nest_start(wf_nest *, int depth, wf_error *err);

// Makes room for more lists, and gives the offset at which the first of them starts.
wf_status wf_nest_extend(wf_nest *, int level, size_t lists, int32_t **out, wf_error *err);

// Whether each depth has the lists that the one above it counts on, and the last these items.
bool wf_nest_holds(const wf_nest *, size_t entries, size_t items);

// Sets the offsets of the flat list that wf_input's `level` names. Above level 0 it sets the values
// too, and keeps them in `ends`.
wf_status wf_nest_flatten(const wf_nest *, int level, wf_buffer *offsets, wf_buffer *ends,
                          wf_stored_values *out, wf_error *err);

void wf_nest_release(wf_nest *);

#endif
