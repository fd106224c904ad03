// store.h: keeps one output's rows in memory, on the host or on a GPU, until its columns are taken.
//
// A chunk whose place is known writes straight into the store. Any other comes by way of a batch.
#ifndef WF_SINK_STORE_H
#define WF_SINK_STORE_H

#include "fold/rows.h"
#include "result/result.h"

typedef struct wf_row_store wf_row_store;

// The output must outlive the store, but not the columns that are taken from it.
wf_status wf_row_store_new(const wf_output *, wf_row_store **out, wf_error *err);
void wf_row_store_free(wf_row_store *); // takes NULL

// A field that is no list goes to the caller's memory, of room for so many rows. NULL stops that.
void wf_row_store_borrow(wf_row_store *, int field, void *values, uint64_t rows);
const wf_buffer *wf_row_store_loan(const wf_row_store *, int field); // its bytes may be NULL

// Empties the store for a run of these events. Dropping empties it, and keeps only spare memory.
wf_status wf_row_store_begin(wf_row_store *, wf_space *, wf_range events, wf_error *err);
void wf_row_store_drop(wf_row_store *);

// These three are a wf_row_sink's.
void wf_row_store_lend(wf_row_store *, wf_range events, bool is_next, wf_rows *);
wf_status wf_row_store_encode(wf_row_store *, const wf_rows *, wf_text *out, wf_error *err);
wf_status wf_row_store_write(wf_row_store *, const wf_text *batch, wf_error *err);

// Fills in all but the device. WF_EUSAGE if the column is not there.
wf_status wf_row_store_take(wf_row_store *, int field, wf_rows_column *out, wf_error *err);
void wf_row_store_give_back(void *opaque); // such a column's owner; any thread may, at any time

#endif
