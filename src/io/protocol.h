// protocol.h: what a way to reach remote files must provide: one attempt at some ranges.
//
// Messages hold no URL, since it may have secrets.
#ifndef WF_IO_PROTOCOL_H
#define WF_IO_PROTOCOL_H

#include <pthread.h>
#include <stdatomic.h>

#include "io/input_file.h"

enum { WF_MOST_RANGES = 128, WF_LARGEST_RANGE = 1 << 20 }; // in a request

typedef struct wf_wanted_range {
    uint64_t at;
    size_t size;
    uint8_t *bytes;
    size_t filled; // from its start; what an attempt that fails has added means nothing
} wf_wanted_range;

typedef struct wf_attempt {
    const char *url;
    wf_wanted_range *ranges; // rising, and none overlaps another
    int count;
    uint64_t gap; // ranges that lie this near are asked for as one
    // Only for the first request, whose one range may lie beyond the end. Should the server send
    // the whole file, it goes into this spool, which the protocol opens.
    wf_input_file *whole;
    bool for_metadata; // a later request will show whether the file has changed
    int timeout;       // in seconds
    const atomic_bool *abandoned;
    void **connection; // NULL at first; no other thread uses it meanwhile

    uint64_t size, version; // of the file; the second is 0 where the server does not tell
    // These explain a failure.
    bool may_pass;
    bool too_many_ranges;
    double pause; // that the server asks for
} wf_attempt;

typedef struct wf_protocol {
    // Fills some of the ranges. `state` is the file's, starts as NULL, and is guarded by `lock`.
    wf_status (*fetch)(void **state, pthread_mutex_t *lock, wf_attempt *, wf_error *err);
    void (*close)(void *state);
} wf_protocol;

extern const wf_protocol wf_http, wf_xrootd;

void wf_http_disconnect(void *connection); // no other protocol makes any

// The seconds for which a server may stall, or keep failing.
int wf_network_timeout(void);

#endif
