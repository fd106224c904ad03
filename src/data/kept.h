// kept.h: a chunk that owns its columns, in the host's memory or in a device's.
#ifndef WF_DATA_KEPT_H
#define WF_DATA_KEPT_H

#include "data/column.h"

// Release it whatever fails, when no queue is running it. A zeroed one may be released too.
typedef struct wf_kept {
    const wf_input *inputs;
    int input_count;
    wf_chunk chunk; // the lists that it owns start at their first item
    size_t bytes;   // that were appended
    wf_column *columns;
    wf_buffer *buffers; // for each input: its values, then its offsets
} wf_kept;

wf_status wf_kept_start(wf_kept *, const wf_input *, int count, uint64_t first_event, wf_error *);
void wf_kept_release(wf_kept *);

// Adds the events that follow, on the host. Columns on a device are only borrowed, and must go on
// where they left off. `foreseen` is how many events there will be at most.
wf_status wf_kept_append(wf_kept *, const wf_chunk *, size_t foreseen, wf_error *err);

// Copies a chunk from the host to a device or back, and borrows the columns that are there already.
wf_status wf_kept_copy(wf_kept *, const wf_input *, int count, const wf_chunk *, wf_space *to,
                       wf_error *err);

// The offsets of a caller's lists on a device, in the 32 bits that kernels read.
typedef struct wf_kept_offsets {
    wf_buffer buffer;
    int32_t longest, end; // of the lists, and of the last
} wf_kept_offsets;

// Takes `events` + 1 offsets in a space, and leaves the copy there. WF_EDATA if they are negative,
// fall, or go beyond WF_MAX_CHUNK. Release the buffer in any case.
wf_status wf_kept_narrow(wf_kept_offsets *, wf_space *, const int64_t *offsets, uint64_t events,
                         wf_error *err);

#endif
