// interp.h: the reference. What it computes from unlowered IR is what a kernel means.
//
// It shares no binning and no accumulator with generated code, and so is an independent oracle.
#ifndef WF_INTERP_INTERP_H
#define WF_INTERP_INTERP_H

#include "fold/tally.h"
#include "interp/watch.h"

typedef struct wf_interp wf_interp;

// One thread's interpreter. The module and the bindings must outlive it, and are only read.
wf_status wf_interp_new(const wf_module *, const wf_bindings *, wf_interp **out, wf_error *err);

// The same under a watch, which must outlive it too. Fills then go to the watch alone.
wf_status wf_interp_new_watched(const wf_module *, const wf_bindings *, wf_watch *, wf_interp **out,
                                wf_error *err);
void wf_interp_free(wf_interp *);

// Runs the chunk's events in order, and appends to `rows`, which has an entry for each output.
//
// At the first fault it returns WF_EFAULT and sets *faulted to that event. The message has the
// cause, the source line with a caret, and the calls that led there. The totals are then void.
wf_status wf_interp_run(wf_interp *, const wf_chunk *, wf_rows *rows, uint64_t *faulted,
                        wf_error *err);

wf_location wf_interp_fault_place(const wf_interp *); // the user's own, of the latest fault

// Adds the totals so far, rows apart, to *into, and starts again from zero.
wf_status wf_interp_drain(wf_interp *, wf_tally *into, wf_error *err);

#endif
