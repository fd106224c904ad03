// streams.h: which stream of random numbers each event of a job draws from.
//
// An event's stream is its number plus a shift, modulo 2^64. The shift changes only from one file
// of a chain to the next, so generated code takes it once for each chunk.
#ifndef WF_DATA_STREAMS_H
#define WF_DATA_STREAMS_H

#include <stdint.h>

typedef struct wf_stream_run {
    uint64_t end; // the event after its last
    uint64_t shift;
} wf_stream_run;

// Runs of events, one after another. Events beyond the last have no shift.
typedef struct wf_streams {
    const wf_stream_run *runs;
    int count;
} wf_streams;

static inline wf_stream_run wf_stream_run_of(const wf_streams *streams, uint64_t event) {
    int low = 0, high = streams->count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (streams->runs[middle].end > event)
            high = middle;
        else
            low = middle + 1;
    }
    return low < streams->count ? streams->runs[low] : (wf_stream_run){UINT64_MAX, 0};
}

#endif
