// sparse.h: the interpreter's totals for an output with keys, or for a `top`.
#ifndef WF_INTERP_SPARSE_H
#define WF_INTERP_SPARSE_H

#include "interp/ledger.h"

// Starts zeroed. It has a page for each combination of keys, or for each of the best fills.
typedef struct wf_sparse_ledger {
    struct wf_ledger_page **pages;
    size_t count, room;
    void *tree; // of tsearch, for keys
} wf_sparse_ledger;

// These are as those of ledger.h, but the tally's output must be empty. The ordinal counts an
// event's fills of this output.
wf_status wf_sparse_ledger_fill(wf_sparse_ledger *, const wf_output *, const wf_inst *fill,
                                const wf_scalar *slots, uint64_t event, uint64_t ordinal,
                                wf_error *err);
wf_status wf_sparse_ledger_post(wf_sparse_ledger *, const wf_output *, int index, wf_tally *into,
                                wf_error *err);
void wf_sparse_ledger_release(wf_sparse_ledger *);

#endif
