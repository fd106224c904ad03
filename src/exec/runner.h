// runner.h: the state that the files of this folder share. No other folder includes it.
//
// The calling thread supervises (supervise.c), and workers (work.c) do the rest. Each worker serves
// one device. It is given a pending range for that device, and only then reads it, as a chunk
// (chunks.c). It claims the chunk's events a range at a time, as many as the balancer allows
// (balancer.h), and sends them down its stream (stream.h). Once nothing is pending, workers claim
// from each other's chunks. A worker with nothing to do leaves, and the supervisor hires it again
// if that changes.
//
// Locks: the order's may be taken under the runner's. No other is taken while one is held: not the
// result's, a plan cache's, a source's or the trace's. Nothing is opened, read or compiled under
// any.
#ifndef WF_EXEC_RUNNER_H
#define WF_EXEC_RUNNER_H

#include "device/topology.h"
#include "exec/balancer.h"
#include "exec/ranges.h"
#include "exec/run.h"
#include "exec/stream.h"
#include "exec/trace.h"
#include "source/unpacker.h"

// Events that have been read, which any worker may claim who can reach their columns.
typedef struct wf_shared_chunk {
    const wf_column *columns;
    uint64_t first;     // the event at which the columns start
    uint64_t next, end; // the events that no one has claimed
    int size;           // of the plan that its lists need
    bool is_private;    // its columns are in the memory of its owner's device
    bool is_batch; // that device unpacked it, and only its owner may claim it: once, from its start
    int users;     // workers who are looking at its columns
} wf_shared_chunk;

typedef struct wf_worker {
    wf_runner *runner;
    struct wf_device_pool *pool;
    pthread_t thread;
    pthread_cond_t called;
    bool has_thread, has_work;
    bool counted; // counts among its device's workers
    bool barred;  // for the rest of this run, since its device has failed
    bool placed;  // it has been shown the topology

    wf_stream *stream;
    wf_reader *reader;
    wf_shared_chunk chunk;
    wf_column *columns; // of the claim in hand

    wf_unpacker *unpacker; // NULL until it first unpacks
    uint64_t capacity;     // of that
    bool is_equipped;      // for this run
    double batch_start;
} wf_worker;

// What the feeders of a GPU that unpacks have in common.
typedef struct wf_pool_unpacking {
    pthread_mutex_t setup; // guards the next two
    wf_gpu_decoders *decoders;
    uint64_t memory;       // that they may take together
    uint64_t declined_end; // cores decode the events before this one
    int refusals;          // in a row
} wf_pool_unpacking;

// The speed at which a device has been seen to run one of its plans.
typedef struct wf_paced_plan {
    const wf_ready_plan *plan;
    wf_pace pace;
    struct wf_paced_plan *next;
} wf_paced_plan;

// A device in a job: its plans, and those who work for it.
typedef struct wf_device_pool {
    struct wf_device_pool *next;
    int number; // from 1
    char name[32];
    bool on_demand; // a GPU that `auto` has found
    wf_plan_cache *plans;
    wf_device_load load;
    const wf_ready_plan *plan; // the last that it used, or NULL
    wf_paced_plan *paces;
    wf_pool_unpacking unpacking;
    wf_worker *workers;
    int worker_count;
    int hired; // no worker from this one on has worked in this run

    bool failed, failure_told; // in this run
    wf_error failure;
    double overdue; // the seconds for which the supervisor has seen its claims to be so
} wf_device_pool;

enum { WF_SET_LOCKS = 64 };

// One run. The runner's lock guards all that changes, except where noted.
typedef struct wf_run {
    const wf_task *task;
    wf_workload workload;
    wf_timeline *trace; // NULL for none
    double start, seconds;
    bool unattended; // the calling thread is the only worker
    double patience; // 0, or the seconds of work after which it leaves the rest to workers
    int table_size;  // the least size of plan that the tables allow
    int working;     // how many workers have work
    int reading;     // how many of those are reading a chunk
    int fetching;    // and how many of those are fetching a batch

    bool is_weighed, must_unpack;
    wf_event_weight weight; // zeros unless GPUs are to unpack the input

    wf_ranges uncovered; // given to the run, and not in the result's coverage; the supervisor's own
    wf_ranges pending;   // those of them that are in no chunk, or have been handed back
    wf_shared_chunk generated; // the one chunk of a job without input
    uint64_t given_end;        // of the latest range
    uint64_t frontier;         // no event from here on has been claimed
    uint64_t limit;            // events from here on need not run: the task's end, or a suspect
    uint64_t pause;            // those from here on wait for a snapshot; UINT64_MAX for none

    uint64_t total, done, interpreted;
    int size;          // the largest so far
    double busy;       // seconds that workers have spent reading and computing
    bool faulted;      // `limit`, or an event soon after it, faults
    wf_status failure; // the first, other than a fault or one that the run can survive
    wf_error error;

    wf_order order;              // has its own lock
    pthread_mutex_t result_lock; // guards the result
    wf_result *result;
    pthread_mutex_t *set_locks; // guard the tallies of the task's sets, each every WF_SET_LOCKS-th
} wf_run;

struct wf_runner {
    const wf_module *module;
    wf_placement placement;
    bool automatic;        // its first pool is the CPU, and the others are on demand
    wf_device_pool *pools; // only the calling thread adds to them, and it does so under the lock
    struct wf_gpu_startup *startup; // NULL until a run is long enough to think of a GPU
    bool knows_flows;               // the balancer has what a probe found, if there was one

    pthread_mutex_t lock;
    pthread_cond_t chunk_free; // a chunk has been read, or let go of
    pthread_cond_t attention;  // wakes the supervisor early
    wf_balancer balancer;
    wf_topology *topology; // NULL until a job is long enough to repay the look
    bool topology_sought;
    wf_run *run; // NULL between runs
    bool closing;
    double last_setup;        // when a compiler or a driver was last seen at work
    double spent;             // seconds of earlier runs on the present plans
    double seconds_per_event; // of work in the last run; 0 if the job has changed since
    double stale_seconds;     // the same, whatever has changed
};

#define WF_EACH_POOL(pool, runner) \
    for (wf_device_pool *pool = (runner)->pools; pool; pool = pool->next) // NOLINT: a declaration

// For this long after new code or a new device arrives, the job's rate may still be rising.
#define WF_STEADYING_SECONDS 0.1

static inline bool wf_is_steady(const wf_runner *runner) {
    return wf_now() - runner->last_setup > WF_STEADYING_SECONDS;
}

// A pool's lines in a trace. The supervisor is group 0.
enum { WF_LINE_SETUP, WF_LINE_DEVICE, WF_LINE_WORKERS };

static inline wf_trace_line wf_worker_line(const wf_worker *worker) {
    const wf_device_pool *pool = worker->pool;
    return (wf_trace_line){pool->number, WF_LINE_WORKERS + (int)(worker - pool->workers)};
}

static inline void wf_worker_trace(const wf_worker *worker, const char *name, double start,
                                   double end, wf_range events) {
    wf_trace_span(worker->runner->run->trace, wf_worker_line(worker), name, start, end, events);
}

static inline wf_range wf_claimed(const wf_claim *claim) {
    return (wf_range){claim->first, claim->first + claim->events};
}

// runner.c

wf_status wf_runner_add_pool(wf_runner *, const char *name, wf_policy, wf_error *err);

// Makes a plan the one by which the balancer judges a device. The lock is held.
wf_status wf_pool_use(wf_device_pool *, const wf_ready_plan *, wf_error *err);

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

// Frees the search, or NULL. The first GPU took so long to open and to close, or 0 if it never did.
void wf_gpu_startup_free(struct wf_gpu_startup *, double seconds);

// chunks.c. The lock is held.

// Finds or reads a chunk for the worker, and adds it to the chunk's users. *out is NULL when there
// is nothing for this worker to do.
wf_status wf_find_chunk(wf_worker *, wf_shared_chunk **out, wf_error *err);
void wf_release_chunk(wf_runner *, wf_shared_chunk *);

// Makes events that the worker has read its chunk.
void wf_adopt_chunk(wf_worker *, const wf_chunk *);

// How many of a chunk's events may be claimed now.
uint64_t wf_claimable_in(const wf_run *, const wf_shared_chunk *);

// Makes the rest of a chunk pending again.
wf_status wf_shelve_chunk(wf_run *, wf_shared_chunk *, wf_error *err);

// Whether any event may be claimed now.
bool wf_has_claimable_events(const wf_runner *);

// unpack.c

// Finds out whether GPUs should unpack the run's input. No lock is held.
void wf_weigh_input(wf_runner *);

// The lock is held for these three. The first sets the load's `unpacks`, and the others need it.
void wf_choose_unpacking(const wf_runner *, wf_device_pool *);
uint64_t wf_batch_offer(const wf_runner *, const wf_device_pool *, uint64_t capacity);
// Takes a step toward making the first pending events the worker's chunk. It drops the lock.
wf_status wf_read_batch(wf_worker *, uint64_t wanted, wf_error *err);

// Waits for the claim on a batch, and makes the rest of it pending again.
wf_status wf_end_batch(wf_worker *, wf_error *err);
void wf_worker_close_unpacker(wf_worker *);

// sets.c

// Runs the worker's claim for each of the task's sets, and adds to their tallies. It leaves the
// queue with the params of one of them. *seconds is what one set took to compute.
wf_status wf_run_sets(wf_worker *, wf_queue *, const wf_chunk *, double *seconds, wf_error *err);

// work.c

// Works until the run has nothing left for this worker, who must count among its device's.
void wf_work(wf_worker *);

// record.c

// Tells the listener of devices that have failed, once each, if the run can go on without them.
void wf_warn_about_failures(wf_runner *, const wf_listener *);

// Passes on what a search has to report.
void wf_warn_about_tuning(wf_runner *);

void wf_warn_about_stall(const wf_device_pool *, const wf_listener *);

// Tells the listener what a user should know about a run that has succeeded.
wf_status wf_warn_about_run(wf_runner *, const wf_run *, wf_error *err);

// Names the trace's lines, adds what was done in the background, and closes it. A trace that cannot
// be written is worth a warning, but not the run's result.
void wf_finish_trace(wf_runner *, const wf_run *);

#endif
