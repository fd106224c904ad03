// watch.h: what a debugger sees of the interpreter: an event's inputs, prints and fills, and NaNs.
#ifndef WF_INTERP_WATCH_H
#define WF_INTERP_WATCH_H

#include "interp/fault.h"

// Starts zeroed, but for the first two.
typedef struct wf_watch {
    wf_text *transcript; // or NULL
    bool traps_nan;
    wf_text pieces, characters; // of the print that is under way
    wf_text row;                // the words of one that is
    size_t text_begin;
    bool is_full;
} wf_watch;

void wf_watch_release(wf_watch *);

void wf_watch_inputs(wf_watch *, const wf_module *, const wf_chunk *, int32_t event);

// Looks at an instruction that has just run: a pure one, a PRINT, a FILL or a CALL. `now` is what a
// fault there would be. Returns whether the event must stop there.
bool wf_watch_step(wf_watch *, const wf_module *, const wf_fault *now);

#endif
