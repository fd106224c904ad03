// coordinator.h: leases a job's events to the ranks that ask, writes their rows in event order, and
// gives the job its verdict. Rank 0 holds it, and it acts only on messages.
#ifndef WF_CLUSTER_COORDINATOR_H
#define WF_CLUSTER_COORDINATOR_H

#include "cluster/transport.h"
#include "exec/run.h"

// One round. It leases events from the front of the ranges, until they or its time run out.
typedef struct wf_round {
    const wf_range *ranges; // rising, and none empty; they and the sink must outlast the round
    size_t range_count;
    double seconds;          // until the job is saved; infinite if it never is
    const wf_row_sink *sink; // only its `write` is used; NULL if no rows are written
} wf_round;

typedef struct wf_coordinator wf_coordinator;

wf_status wf_coordinator_new(int ranks, wf_coordinator **out, wf_error *err);
void wf_coordinator_free(wf_coordinator *); // takes NULL

// Acts on a message to the coordinator, and answers through the transport.
void wf_coordinator_take(wf_coordinator *, wf_transport *, const wf_received *);

// About how many events of the round are done. Any thread may ask.
uint64_t wf_coordinator_progress(const wf_coordinator *);

// How many events a rank gets at once. `rate` is its own, or 0 if that is unknown, and `all` is
// that of all ranks together. The lease should not outlast `seconds` by much.
uint64_t wf_lease_size(uint64_t left, int ranks, double rate, double all, double seconds);

#endif
