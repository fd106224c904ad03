// network.h: what remote.c, which keeps the blocks, shares with network.c, which fetches them.
//
// The network's lock guards all of it. It is never held during a request, and no other is taken
// under it.
#ifndef WF_IO_NETWORK_H
#define WF_IO_NETWORK_H

#include "io/protocol.h"
#include "io/remote.h"

// A range of a file, which overlaps no other.
typedef struct wf_remote_block {
    struct wf_remote *file;
    wf_wanted_range range;        // its bytes follow the struct
    int users;                    // leases, and the queue until it is ready
    struct wf_remote_block *next; // in the queue
} wf_remote_block;

typedef struct wf_remote {
    wf_network *network;
    const wf_protocol *protocol;
    void *state;
    uint64_t size, version;
    wf_buffer blocks; // pointers, in the order of the file
    size_t block_count;
    bool owns_network, in_metadata;
    wf_lease metadata;
    int requests; // in flight
    atomic_bool abandoned;
    wf_status status; // a failure lasts until no block is left
    wf_error error;
    char url[];
} wf_remote;

struct wf_network {
    const atomic_bool *cancelled;
    pthread_mutex_t lock;
    pthread_cond_t queued, fetched;
    wf_remote_block *first, *last;
    int most_ranges; // that servers have taken in one request
    pthread_t threads[WF_MOST_CONNECTIONS];
    int thread_count, idle_threads;
    void *spare_connections[WF_MOST_CONNECTIONS];
    int spare_count;
    bool closing;
};

// These have the lock.

// Has a thread attend to the queue. Fails only if there is none at all.
wf_status wf_network_wake(wf_network *, wf_error *err);
void wf_remote_block_drop(wf_remote_block *);

// Makes attempts, with pauses, until one fills something or there is no hope. It drops the lock
// meanwhile. WF_EDECLINED asks for fewer ranges.
wf_status wf_network_request(wf_remote *, wf_attempt *, wf_error *err);

#endif
