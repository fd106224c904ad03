// stream.h: one worker's way to its device, which may be its own core or a GPU. It keeps a queue
// open on the right plan, and carries that queue's totals to the result.
//
// A fault is not a failure of these: they report it to the run, and close the queue. After
// WF_EDEVICE from a GPU, call wf_stream_give_up.
#ifndef WF_EXEC_STREAM_H
#define WF_EXEC_STREAM_H

#include "exec/balancer.h"
#include "plan/plan_cache.h"

typedef struct wf_stream wf_stream;
struct wf_worker;

wf_stream *wf_stream_new(struct wf_worker *); // NULL if memory is short
void wf_stream_free(wf_stream *);             // takes NULL

// Opens a queue on the plan, unless there is one. Totals on another plan go to the run's result.
wf_status wf_stream_turn_to(wf_stream *, const wf_ready_plan *, const wf_bindings *, wf_error *err);

// Starts a claim's events. With rows it waits for them, and passes those on.
wf_status wf_stream_submit(wf_stream *, const wf_claim *, const wf_chunk *, wf_error *);

// Sleeps until no more than `flying` claims are in flight.
wf_status wf_stream_catch_up(wf_stream *, int flying, wf_error *err);
bool wf_stream_is_idle(const wf_stream *);

// See wf_queue_looks_finite.
bool wf_stream_looks_finite(const wf_stream *);

// Each brings totals home: all of them, or only those that would be lost with a GPU.
wf_status wf_stream_drain(wf_stream *, wf_error *err);
wf_status wf_stream_secure(wf_stream *, wf_error *err);

// Brings home the totals of some resting workers on the host, before each is drained. Many keys
// take long to sort and to join, so this does it on as many threads.
wf_status wf_streams_join(const struct wf_worker *, int count, wf_error *err);

// Closes the queue, and drops its totals.
void wf_stream_close(wf_stream *);

// Hands back all events whose totals are not in the result, and bars the worker.
void wf_stream_give_up(wf_stream *, const wf_error *cause);

#endif
