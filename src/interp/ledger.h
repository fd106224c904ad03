// ledger.h: the interpreter's totals for one output, kept in the plainest way that is exact.
#ifndef WF_INTERP_LEDGER_H
#define WF_INTERP_LEDGER_H

#include "fold/tally.h"
#include "ir/ir.h"

// Starts zeroed.
typedef struct wf_ledger {
    struct wf_entry **entries; // by cell; NULL until the first fill, as is each entry
    struct wf_entry *newest;   // the head of a list of them all
    uint64_t nans;
} wf_ledger;

// Carries out a FILL that is not of rows. Its operands' values are in `slots`, by id.
wf_status wf_ledger_fill(wf_ledger *, const wf_output *, const wf_inst *fill,
                         const wf_scalar *slots, uint64_t event, wf_error *err);

double wf_ledger_operand(const wf_inst *fill, int index, const wf_scalar *slots);

// Adds the ledger to output `index` of a tally, from a cell on. A failure may leave part of it
// added.
wf_status wf_ledger_post(const wf_ledger *, const wf_output *, int index, int32_t first,
                         wf_tally *into, wf_error *err);

// Frees everything, and leaves the ledger empty.
void wf_ledger_release(wf_ledger *);

#endif
