// rows.h: the rows that one chunk gives one output, as typed columns in event order.
#ifndef WF_FOLD_ROWS_H
#define WF_FOLD_ROWS_H

#include "data/buffer.h"
#include "fold/output.h"

// A field's values. Before those of a list comes another array, with an int64_t for each row: the
// number of items up to that row's end, counting those of earlier rows in the same array.
typedef struct wf_row_array {
    wf_buffer buffer;
    size_t size;   // in bytes, of the earlier rows, which stay
    size_t added;  // of this chunk's, behind them
    size_t aside;  // see wf_rows_set_aside
    bool borrowed; // it can neither grow nor be freed
} wf_row_array;

int wf_row_array_count(const wf_output *);

// Makes room for `size` bytes behind the earlier rows, and sets `added` to that.
wf_status wf_row_array_add(wf_row_array *, size_t size, wf_error *err);
void wf_row_array_release(wf_row_array *);

static inline uint8_t *wf_row_array_next(const wf_row_array *array) {
    return (uint8_t *)((uintptr_t)array->buffer.bytes + array->size); // it may have no bytes yet
}

// Records, of wf_row_words each and in any order, for code that cannot place a row as it makes it.
typedef struct wf_records {
    uint64_t *words;
    size_t count, capacity;
} wf_records;

// Returns room for one more.
wf_status wf_records_append(wf_records *, const wf_output *, uint64_t **out, wf_error *err);

// Starts zeroed. Each chunk's rows take the place of the last one's. NaNs are canonical.
typedef struct wf_rows {
    size_t count;
    unsigned __int128 hash; // the sum of the rows' hashes
    size_t count_aside;
    unsigned __int128 hash_aside;
    wf_row_array *arrays; // where they go: someone's loan, or else `own`
    wf_row_array *own;    // with room behind them for as many more, which a lender may set
    int array_count;
    bool unwanted; // only the count and the hash will be looked at
    wf_records records;
} wf_rows;

// Empties the rows for the next chunk, and turns to their own arrays. It takes any kind of output.
wf_status wf_rows_start(wf_rows *, const wf_output *, wf_error *err);
void wf_rows_release(wf_rows *);

// For a chunk that runs in pieces: between these two, its rows so far pass for earlier ones.
void wf_rows_set_aside(wf_rows *);
void wf_rows_rejoin(wf_rows *);

// Sorts and hashes the records, if there are any, and moves them to the arrays, on the host.
wf_status wf_rows_settle(wf_rows *, const wf_output *, wf_error *err);

static inline bool wf_rows_are_lent(const wf_rows *rows) { return rows->arrays != rows->own; }

#endif
