// sink.h: where what a kernel fills goes: totals into a tally, and rows onward in event order.
//
// A thread runs chunks through an intake of its own. Threads share the order.
#ifndef WF_SINK_SINK_H
#define WF_SINK_SINK_H

#include "base/thread.h"
#include "device/device.h"
#include "result/result.h"

// Takes a run's rows. Encoding is the slow half, so many threads do it at once. What they
// encode is then written by one thread at a time, in event order.
typedef struct wf_row_sink {
    void *context;
    wf_status (*encode)(void *context, int output, const wf_rows *, wf_text *out, wf_error *err);
    wf_status (*write)(void *context, int output, const wf_text *, wf_error *err);
    // May be NULL. Before a chunk runs, it may lend the rows arrays, or call them unwanted. If the
    // chunk is next, no other thread will write before these rows have been encoded.
    void (*lend)(void *context, int output, wf_range events, bool is_next, wf_rows *);
    bool on_device; // it keeps rows on the run's one GPU
    bool appends;   // all its work is to put rows behind the last, which the next chunk does itself
} wf_row_sink;

// Set the first group, and then open it. Without a sink it takes nothing and holds no one up.
typedef struct wf_order {
    const wf_module *module;
    const wf_row_sink *sink;
    uint64_t next;                                      // all rows before this event are written
    wf_status (*written)(void *, wf_range, wf_error *); // of each expected range; may be NULL
    void *context;

    pthread_mutex_t lock;
    uint64_t expected;            // the end of the latest range
    size_t bounded_bytes;         // the most that an event gives the outputs that have a most
    _Atomic uint64_t most_events; // that a chunk should have, for the memory that its rows take
    struct wf_piece *waiting;     // by rising event
    size_t waiting_bytes;
    bool writing, abandoned;
} wf_order;

void wf_order_open(wf_order *);
void wf_order_close(wf_order *);
wf_status wf_order_expect(wf_order *, wf_range, wf_error *err); // before any of it runs
uint64_t wf_order_gate(wf_order *); // no chunk should start from here on: too much is waiting
void wf_order_abandon(wf_order *);  // opens the gate, and drops all further rows

// Whether each chunk leaves work for the thread that ran it, which then waits for the chunk.
bool wf_has_chunk_outputs(const wf_module *);

// Starts zeroed, but for its module.
typedef struct wf_intake {
    const wf_module *module;
    wf_rows *rows; // of the latest chunk, for each output; NULL if there are none
    size_t bytes;  // that those take
    struct wf_taken {
        uint64_t count;
        unsigned __int128 hash;
    } * taken; // since they were combined
} wf_intake;

// Each chunk is started, and then submitted. Between the two its rows are unwanted, until someone
// says otherwise. Combining then adds all since the last time to a tally, or on failure nothing.
wf_status wf_intake_start(wf_intake *, wf_error *err);
wf_status wf_intake_submit(wf_intake *, wf_queue *, const wf_chunk *, wf_error *err);
wf_status wf_intake_combine(wf_intake *, wf_queue *, wf_tally *into, wf_error *err);
void wf_intake_release(wf_intake *); // it may be used again

// Starts the intake for a chunk of these events, and lets the sink say where their rows go.
wf_status wf_order_receive(wf_order *, wf_range events, wf_intake *, wf_error *err);

// Takes the latest chunk's rows, which cannot be taken back, and writes all that is then due.
wf_status wf_order_deliver(wf_order *, wf_range events, const wf_intake *, bool from_gpu,
                           wf_error *err);

#endif
