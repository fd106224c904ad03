// runner.h: the state that the files of this folder share.
//
// The calling thread supervises (supervise.c), and workers (work.c) do the rest. A worker takes a
// range from those that are pending and reads it as a batch (batch.c). It cuts the batch into
// slices, as large as the balancer allows (balancer.h), and sends each down an outlet of its own
// (outlet.c): to its core, or as a feeder to a GPU (feed.c). Once nothing is pending, workers take
// slices from each other's batches. A worker with nothing to do leaves, and the supervisor hires it
// again if that changes.
#ifndef WF_EXEC_RUNNER_H
#define WF_EXEC_RUNNER_H

#include "device/topology.h"
#include "exec/balancer.h"
#include "exec/order.h"
#include "exec/plan_cache.h"
#include "exec/ranges.h"
#include "exec/trace.h"

typedef struct wf_batch {
    const wf_column *columns;
    uint64_t first;     // the event at which the columns start
    uint64_t next, end; // the events that no one has claimed
    int size;           // of the plan that its lists need
    int users;          // workers who are looking at its columns
} wf_batch;

// A queue, on whichever slot it was last asked for.
typedef struct wf_outlet {
    wf_plan_slot *slot;
    wf_queue *queue;
    uint64_t events; // submitted since the last drain
} wf_outlet;

typedef struct wf_slice {
    wf_claim claim;
    wf_range events;
} wf_slice;

// An outlet to a GPU, which may fail at any moment.
typedef struct wf_feed {
    wf_outlet outlet;
    wf_slice flying[WF_FEED_DEPTH]; // not known to have ended, oldest first
    int flying_count;
    wf_ranges held;    // the events whose totals only the device has
    double held_since; // the start of the first of them
} wf_feed;

typedef struct wf_worker {
    wf_runner *runner;
    struct wf_device_pool *pool;
    pthread_t thread;
    pthread_cond_t called;
    bool has_thread, has_work;
    bool counted; // counts among its device's workers
    bool barred;  // for the rest of this run, since its device has failed
    bool placed;  // it has been shown the topology

    wf_outlet outlet; // for slots that run on the host
    wf_feed feed;     // for the others
    wf_reader *reader;
    wf_batch batch;
    wf_column *columns;  // of the slice in hand
    wf_rows *rows;       // of the slice in hand, for each output
    wf_tally *row_tally; // the count and hash of its rows since they were last gathered
} wf_worker;

// A plan cache and those who work for it.
typedef struct wf_device_pool {
    struct wf_device_pool *next;
    int number; // from 1
    char name[32];
    wf_plan_cache plans;
    wf_device_load load;
    wf_plan_slot *slot; // the last that it used, or NULL
    wf_worker *workers;
    int worker_count;
    int hired; // no worker from this one on has worked in this run

    bool failed, failure_told; // in this run
    wf_error failure;
    double overdue; // the seconds for which the supervisor has seen its slices to be so
} wf_device_pool;

// Looks for GPUs in the background, under `auto`.
typedef struct wf_gpu_startup {
    pthread_t thread;
    int searches;     // how many it has started: first for CUDA, then for OpenCL
    bool searching;   // the thread has yet to be joined
    atomic_bool done; // and that would not block
    wf_device_info *found;
    int found_count, adopted; // how many it has found, and how many of those have pools
    double began, ended;      // the latest search
    double driver_seconds;    // what the first search took
    double price;             // the seconds to start and stop a GPU here; 0 until looked up
    double forgone;           // those that a GPU might have saved in earlier runs
} wf_gpu_startup;

// One run. The runner's lock guards all that changes, except where noted.
typedef struct wf_run {
    const wf_task *task;
    wf_timeline *trace; // NULL for none
    double start;
    bool unattended; // the calling thread is the only worker
    int table_size;  // the least size of plan that the tables allow
    int working;     // how many workers have work
    int reading;     // how many of those are reading a batch

    wf_ranges uncovered; // given to the run, and not in the result's coverage; the supervisor's own
    wf_ranges pending;   // those of them that are in no batch, or have been handed back
    wf_batch generated;  // the one batch of a job without input
    uint64_t given_end;  // of the latest range
    uint64_t frontier;   // no event from here on has been claimed
    uint64_t limit;      // events from here on need not run: the task's end, or a suspect
    uint64_t pause;      // those from here on wait for a snapshot; UINT64_MAX for none

    uint64_t total, done, interpreted;
    int size;          // the largest so far
    double busy;       // seconds that workers have spent reading and computing
    double row_bytes;  // for each event, of late; negative until it is known
    bool faulted;      // `limit`, or an event soon after it, faults
    wf_status failure; // the first, other than a fault or one that the run can survive
    wf_error error;

    wf_order order;              // has its own lock
    pthread_mutex_t result_lock; // guards the result
    wf_result *result;
} wf_run;

struct wf_runner {
    const wf_module *module;
    wf_placement placement;
    bool automatic; // its first pool is the CPU, and the others are spares
    bool has_rows;
    wf_plan_cache reference;
    wf_device_pool *pools; // only the calling thread adds to them, and it does so under the lock
    wf_gpu_startup startup;
    wf_lender lender;
    bool knows_flows; // the balancer has what a probe found, if there was one

    pthread_mutex_t lock;
    pthread_cond_t batch_free; // a batch has been read, or let go of
    pthread_cond_t attention;  // wakes the supervisor early
    wf_balancer balancer;
    wf_topology *topology; // NULL until a job is long enough to repay the look
    bool topology_sought;
    wf_run *run; // NULL between runs
    bool closing;
    double last_errand;       // when a compiler or a driver was last seen at work
    double spent;             // seconds of earlier runs on the present slots
    double seconds_per_event; // of work in the last run; 0 if the job has changed since
};

#define WF_EACH_POOL(pool, runner) \
    for (wf_device_pool *pool = (runner)->pools; pool; pool = pool->next) // NOLINT: a declaration

// For this long after new code or a new device arrives, the job's rate may still be rising.
#define WF_STEADYING_SECONDS 0.1

static inline bool wf_is_steady(const wf_runner *runner) {
    return wf_now() - runner->last_errand > WF_STEADYING_SECONDS;
}

static inline bool wf_is_on_demand(const wf_device_pool *pool) {
    return pool->plans.policy == WF_POLICY_ON_DEMAND;
}

// The runner's lock is held.
static inline void wf_pool_use(wf_device_pool *pool, wf_plan_slot *slot) {
    pool->slot = slot;
    pool->load.pace = &slot->pace;
}

// A pool's lines in a trace. The supervisor is group 0.
enum { WF_LINE_ERRANDS, WF_LINE_DEVICE, WF_LINE_WORKERS };

static inline void wf_worker_trace(const wf_worker *worker, const char *name, double start,
                                   double end, wf_range events) {
    const wf_device_pool *pool = worker->pool;
    wf_trace_line line = {pool->number, WF_LINE_WORKERS + (int)(worker - pool->workers)};
    wf_trace_span(worker->runner->run->trace, line, name, start, end, events);
}

// runner.c

wf_status wf_runner_add_pool(wf_runner *, const char *name, wf_policy, wf_error *err);

// Sets idle workers to work on the present run, until the pool has `count` or no more to be had.
wf_status wf_pool_hire(wf_device_pool *, int count, wf_error *err);

// run.c

// Adds a range to those that are to run.
wf_status wf_run_give(wf_runner *, wf_range, wf_error *err);

// Brings the result up to date with all that has run. No worker may be at work.
void wf_run_gather(wf_runner *);

// Each tells all workers to stop early.
void wf_run_fail(wf_runner *, wf_status, const wf_error *);
void wf_run_suspect(wf_runner *, uint64_t event);

// Has the workers stop where a snapshot can be taken. The lock is held.
void wf_run_pause(wf_run *);

// WF_ECANCELLED if the run is cancelled, unless it first has to pause. The lock is held.
wf_status wf_run_heed_cancellation(wf_run *, wf_error *err);

// supervise.c

// Keeps workers at work until the run is over.
void wf_supervise(wf_runner *);

void wf_report_progress(const wf_run *, uint64_t done);

// gpu_startup.c

// Starts GPUs if they are worth it, and readies those that have started. The job has `left` seconds
// to go. Returns how many threads are busy with the search.
int wf_start_gpus(wf_runner *, double elapsed, double left);

// After a run: remembers what doing without a GPU has cost it.
void wf_count_forgone(wf_runner *, double seconds);

// Ends the search. The first spare took so long to open and to close, or 0 if it never opened.
void wf_gpu_startup_retire(wf_gpu_startup *, double seconds);

// batch.c. The lock is held.

// Finds or reads a batch for the worker, and adds it to the batch's users. *out is NULL when there
// is nothing for this worker to do.
wf_status wf_find_batch(wf_worker *, wf_batch **out, wf_error *err);
void wf_release_batch(wf_runner *, wf_batch *);

// How many of a batch's events may be claimed now.
uint64_t wf_batch_events(const wf_run *, const wf_batch *);

// Makes the rest of a batch pending again.
wf_status wf_shelve_batch(wf_run *, wf_batch *, wf_error *err);

// Whether any event may be claimed now.
bool wf_has_claimable_events(const wf_runner *);

// The size of plan that a chunk needs, which is at least `least`. It needs no lock.
int wf_size_of_chunk(const wf_module *, const wf_chunk *, int least);

// work.c

// Works until the run has nothing left for this worker, who must be counted.
void wf_work(wf_worker *);

// Accounts for a slice that has just ended.
void wf_slice_ended(wf_worker *, const wf_slice *, const wf_plan_slot *);

// outlet.c. A fault is not a failure of these: they report it to the run, and close the queue.

// Opens a queue on `slot`, unless there is one. Totals on another slot go to the run's result.
wf_status wf_outlet_turn_to(wf_runner *, wf_outlet *, wf_plan_slot *, const wf_bindings *,
                            wf_error *);
wf_status wf_outlet_submit(wf_runner *, wf_outlet *, const wf_chunk *, wf_rows *, wf_error *err);
wf_status wf_outlet_catch_up(wf_runner *, wf_outlet *, int unfinished, wf_error *err);
wf_status wf_outlet_drain(wf_runner *, wf_outlet *, wf_error *err);
void wf_outlet_close(wf_outlet *); // drops its totals

// feed.c. After WF_EDEVICE from any of these, call wf_feed_give_up.

wf_status wf_feed_turn_to(wf_worker *, wf_plan_slot *, wf_error *err);

// Starts a slice, for which there must be room. With rows, it waits and delivers.
wf_status wf_feed_submit(wf_worker *, const wf_slice *, const wf_chunk *, wf_rows *, wf_error *err);

// Sleeps until no more than `flying` slices are in flight.
wf_status wf_feed_catch_up(wf_worker *, int flying, wf_error *err);

// Brings all totals home.
wf_status wf_feed_deliver(wf_worker *, wf_error *err);

// Hands back all that was not delivered, and bars the worker.
void wf_feed_give_up(wf_worker *, const wf_error *cause);

// fault.c

// Replays the events from `suspect` on, and returns WF_EFAULT with the message of the first that
// fails. `holder` is the device that has the resident columns, if there are any.
wf_status wf_explain_fault(const wf_module *, const wf_task *, wf_device *holder, uint64_t suspect,
                           wf_error *err);

// record.c

// Tells the listener of devices that have failed, once each, if the run can go on without them.
void wf_warn_about_failures(wf_runner *, const wf_listener *);

void wf_warn_about_stall(const wf_device_pool *, const wf_listener *);

// Tells the listener what a user should know about a run that has succeeded.
wf_status wf_warn_about_run(wf_runner *, const wf_run *, wf_error *err);

// Names the trace's lines, adds what was done in the background, and closes it. A trace that cannot
// be written is worth a warning, but not the run's result.
void wf_finish_trace(wf_runner *, const wf_run *);

#endif
