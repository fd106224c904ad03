// order.h: hands the rows of slices that finish in any order to a sink in event order.
#ifndef WF_EXEC_ORDER_H
#define WF_EXEC_ORDER_H

#include "base/thread.h"
#include "exec/run.h"

typedef struct wf_order {
    const wf_task *task;
    int output_count;
    pthread_mutex_t lock;
    uint64_t next;            // all rows before this event are written
    uint64_t expected;        // the end of the latest range
    struct wf_piece *waiting; // by rising event
    size_t waiting_bytes;
    bool writing, abandoned;
} wf_order;

// Where the task has no sink, the order takes nothing and holds no one up.
void wf_order_open(wf_order *, const wf_task *, int output_count);
void wf_order_close(wf_order *);

// Announces the task's next range, before any of it runs.
wf_status wf_order_expect(wf_order *, wf_range, wf_error *err);

// Takes the settled rows of some events, and writes all that is then due.
wf_status wf_order_deliver(wf_order *, wf_range events, const wf_rows *, wf_error *err);

// No slice should start at this event or beyond, as too much is waiting for earlier ones.
uint64_t wf_order_gate(wf_order *);

// For a run that has failed: opens the gate, and drops all further rows.
void wf_order_abandon(wf_order *);

#endif
