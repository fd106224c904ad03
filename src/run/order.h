// order.h: hands the rows of slices that finish in any order to a sink in event order.
#ifndef WF_RUN_ORDER_H
#define WF_RUN_ORDER_H

#include "base/thread.h"
#include "run/run.h"

typedef struct wf_order {
    const wf_row_sink *sink;
    int output_count;
    pthread_mutex_t lock;
    pthread_cond_t advanced;
    uint64_t next;            // all rows before this event are written
    struct wf_piece *waiting; // by rising event
    size_t waiting_bytes;
    bool abandoned;
} wf_order;

void wf_order_open(wf_order *, const wf_row_sink *, int output_count, uint64_t first_event);
void wf_order_close(wf_order *);

// Takes the settled rows of the events from `begin` up to `end`. While too much is waiting for
// earlier events it blocks, so a thread must never hold earlier events than those it delivers.
wf_status wf_order_deliver(wf_order *, uint64_t begin, uint64_t end, const wf_rows *,
                           wf_error *err);

// For a run that has failed: releases those who are blocked, and drops all further rows.
void wf_order_abandon(wf_order *);

#endif
