// slice.h: divides a counted loop's body into what its rounds may do side by side, and the rest.
#ifndef WF_LOWER_SLICE_H
#define WF_LOWER_SLICE_H

#include "lower/passes.h"

typedef struct wf_slice_notes {
    bool inside;  // the loop
    bool serial;  // it depends on earlier rounds, or changes what later ones see
    bool needed;  // by the serial part: it is serial, or control around or before something that is
    bool written; // of a reference: its function may change it
} wf_slice_notes;

typedef struct wf_slicer {
    const int64_t *weights;
    wf_slice_notes *insts, *vars;
    bool *appends;               // by function
    const wf_function *function; // while those are being found

    // For `loop { head; if (!(counter < bound)) exit; …; counter++ }`, or the same with <=.
    const wf_inst *loop;
    wf_inst *test;
    wf_var *steps; // the count of steps, if the loop adds to it; each lane may have its own
    int64_t parallel, serial; // the weights of one round's parts
    bool fits, poisoned, changed;
} wf_slicer;

wf_slicer wf_slicer_open(wf_module *, const int64_t *weights);

// Returns whether the loop has that form, and no other way out. The notes last until the next call.
bool wf_slice(wf_slicer *, const wf_inst *loop);

#endif
