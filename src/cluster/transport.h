// transport.h: carries letters between the ranks of a cluster, on a thread of its own, and notices
// when a rank falls silent.
#ifndef WF_CLUSTER_TRANSPORT_H
#define WF_CLUSTER_TRANSPORT_H

#include <stdbool.h>

#include "result/result.h"

// Rank 0 holds the dealer. Letters from one rank to another arrive in the order sent.
typedef enum wf_letter_kind {
    // To the dealer.
    WF_LETTER_OPEN,    // from rank 0: a round begins; the body is its wf_deal
    WF_LETTER_ASK,     // for events, at `rate`
    WF_LETTER_ROWS,    // of output `number`, from the sender's oldest unwritten lease
    WF_LETTER_WRITTEN, // that lease has no more rows
    WF_LETTER_ENDED,   // the sender's run: well, or with a fault at event `number` and a message
    WF_LETTER_STOP,    // deal no more, so that the job can be saved before it is cancelled
    WF_LETTER_LEAVE,   // the job: with a `status`, and its message
    // To a rank.
    WF_LETTER_START,   // a round; the body, if any, describes the job
    WF_LETTER_LEASE,   // of `events`, and the last if `number` is 1
    WF_LETTER_TOTALS,  // of `number` events, packed
    WF_LETTER_WARNING, // to rank 0
    WF_LETTER_CLOSED,  // to rank 0: the round is over, and dealt `number` events; a `status` if a
                       // rank has said STOP
    WF_LETTER_VERDICT, // the job's `status`, and its message
    // From the post itself.
    WF_LETTER_TROUBLE, // a `status`, and its message
    WF_LETTER_PULSE
} wf_letter_kind;

typedef struct wf_letter {
    int32_t kind, status;
    uint64_t number;
    wf_range events;
    double rate;
} wf_letter;

// The body is followed by a NUL, and lasts until the recipient returns.
typedef struct wf_mail {
    int from;
    wf_letter letter;
    const char *body;
    size_t size;
} wf_mail;

// It is called on the post's thread, one letter at a time.
typedef void wf_recipient(void *context, const wf_mail *);

typedef struct wf_post wf_post;

// *out is set before the first letter comes. The cluster must outlive the post.
wf_status wf_post_open(const wf_cluster *, wf_recipient *, void *context, wf_post **out,
                       wf_error *);

// Sends what is still waiting. Takes NULL.
void wf_post_close(wf_post *);

// Any thread may send, to its own rank too, and never waits. A failure comes back as trouble.
void wf_post_send(wf_post *, int to, wf_letter, const void *body, size_t size);
void wf_post_send_text(wf_post *, int to, wf_letter, const char *text);

#endif
