// transport.h: carries messages between the ranks of a cluster, on a thread of its own, and notices
// when a rank falls silent.
#ifndef WF_CLUSTER_TRANSPORT_H
#define WF_CLUSTER_TRANSPORT_H

#include <stdbool.h>

#include "result/result.h"

// Rank 0 holds the coordinator. Messages from one rank to another arrive in the order sent.
typedef enum wf_message_kind {
    // To the coordinator.
    WF_MESSAGE_OPEN,    // from rank 0: a round begins; the body is its wf_round
    WF_MESSAGE_ASK,     // for events, at `rate`
    WF_MESSAGE_ROWS,    // of output `number`, from the sender's oldest unwritten lease
    WF_MESSAGE_WRITTEN, // that lease has no more rows
    WF_MESSAGE_ENDED,   // the sender's run: well, or with a fault at event `number` and a message
    WF_MESSAGE_STOP,    // lease no more, so that the job can be saved before it is cancelled
    WF_MESSAGE_LEAVE,   // the job: with a `status`, and its message
    // To a rank.
    WF_MESSAGE_START,   // a round; the body, if any, describes the job
    WF_MESSAGE_LEASE,   // of `events`, and the last if `number` is 1
    WF_MESSAGE_TOTALS,  // of `number` events, packed
    WF_MESSAGE_WARNING, // to rank 0
    WF_MESSAGE_CLOSED,  // to rank 0: the round is over, and leased `number` events; a `status` if a
                        // rank has said STOP
    WF_MESSAGE_VERDICT, // the job's `status`, and its message
    // From the transport itself.
    WF_MESSAGE_TROUBLE, // a `status`, and its message
    WF_MESSAGE_PULSE
} wf_message_kind;

typedef struct wf_message_header {
    int32_t kind, status;
    uint64_t number;
    wf_range events;
    double rate;
} wf_message_header;

// The body is followed by a NUL, and lasts until the recipient returns.
typedef struct wf_received {
    int from;
    wf_message_header header;
    const char *body;
    size_t size;
} wf_received;

// It is called on the transport's thread, one message at a time.
typedef void wf_recipient(void *context, const wf_received *);

typedef struct wf_transport wf_transport;

// *out is set before the first message comes. The cluster must outlive the transport.
wf_status wf_transport_open(const wf_cluster *, wf_recipient *, void *context, wf_transport **out,
                            wf_error *);

// Sends what is still waiting. Takes NULL.
void wf_transport_close(wf_transport *);

// Any thread may send, to its own rank too, and never waits. A failure comes back as trouble.
void wf_transport_send(wf_transport *, int to, wf_message_header, const void *body, size_t size);
void wf_transport_send_text(wf_transport *, int to, wf_message_header, const char *text);

#endif
