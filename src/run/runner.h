// runner.h: the state that the files of this folder share.
//
// The calling thread supervises (run.c), and workers (work.c) do the rest. A worker draws a range
// from the run's cursor and reads it as a batch. It cuts the batch into slices, and sends each down
// an outlet (outlet.c) to its team's device. Once the cursor is spent, workers take slices from
// each other's batches. A job without input is a single batch from the start.
#ifndef WF_RUN_RUNNER_H
#define WF_RUN_RUNNER_H

#include "run/order.h"
#include "run/unit.h"

typedef struct wf_batch {
    const wf_column *columns;
    uint64_t first;     // the event at which the columns start
    uint64_t next, end; // the events that no one has claimed
    int size;           // of the plan that its lists need
} wf_batch;

// A queue, on whichever tier it was last asked for.
typedef struct wf_outlet {
    pthread_mutex_t lock;
    wf_tier *tier;
    wf_queue *queue;
    uint64_t events; // submitted since the last drain
} wf_outlet;

typedef struct wf_worker {
    wf_runner *runner;
    struct wf_team *team;
    pthread_t thread;
    pthread_cond_t called;
    bool has_thread, has_work;

    wf_outlet outlet; // for tiers that run on the host
    wf_reader *reader;
    wf_batch batch;
    wf_column *columns;  // of the slice in hand
    wf_rows *rows;       // of the slice in hand, for each output
    wf_tally *row_tally; // the count and hash of its rows in this run
} wf_worker;

// A unit and those who feed it.
typedef struct wf_team {
    wf_unit unit;
    wf_outlet outlet; // for tiers that do not run on the host
    wf_worker *workers;
    int worker_count;
    int hired;     // in this run
    wf_tier *tier; // the last that it used, or NULL
    bool retired;  // a spare that could not open a queue
} wf_team;

// One run. The runner's lock guards all that changes, except where noted.
typedef struct wf_run {
    const wf_task *task;
    int table_size; // the least size of plan that the tables allow
    int crew;       // how many workers it expects to have
    int working;    // how many are at work
    int reading;    // how many of those are reading a batch
    wf_batch generated;
    uint64_t cursor;    // events from here on are in no batch
    uint64_t limit;     // events from here on need not run: the task's end, or a suspect
    uint64_t unclaimed; // events that are in no slice
    uint64_t done, interpreted;
    int size;          // the largest so far
    double busy;       // seconds that workers have spent reading and computing
    double row_bytes;  // for each event, of late; negative until it is known
    bool faulted;      // `limit`, or an event soon after it, faults
    wf_status failure; // the first, other than a fault
    wf_error error;

    wf_order order;              // has its own lock
    pthread_mutex_t result_lock; // guards the result
    wf_result *result;
} wf_run;

struct wf_runner {
    const wf_module *module;
    wf_placement placement;
    char *names; // the teams' devices
    bool has_rows;
    int threads;
    wf_unit reference;
    wf_team *teams;
    int team_count;

    pthread_mutex_t lock;
    pthread_cond_t batch_read, all_done;
    wf_run *run; // NULL between runs
    bool closing;
    double spent;             // seconds of earlier runs on the present tiers
    double seconds_per_event; // of work in the last run; 0 if the job has changed since
};

// runner.c

// Sets more of a team's workers to work on the present run, until it has `count`.
wf_status wf_team_hire(wf_team *, int count, wf_error *err);

// work.c

// Works until the run has nothing left for this worker.
void wf_work(wf_worker *);

// The size of plan that a chunk needs, which is at least `least`.
int wf_size_of_chunk(const wf_module *, const wf_chunk *, int least);

// Each tells all workers to stop early.
void wf_run_fail(wf_runner *, wf_status, const wf_error *);
void wf_run_suspect(wf_runner *, uint64_t event);

// outlet.c. A fault is not a failure of these: they report it to the run, and return WF_OK.

// Opens a queue on `tier`, unless there is one. Totals on another tier go to the run's result.
wf_status wf_outlet_turn_to(wf_runner *, wf_outlet *, wf_tier *, const wf_bindings *, wf_error *);

// Where `seconds` is not NULL, waits for the chunk and says how long it took.
wf_status wf_outlet_submit(wf_runner *, wf_outlet *, wf_tier *, const wf_chunk *, wf_rows *,
                           double *seconds, wf_error *err);
wf_status wf_outlet_drain(wf_runner *, wf_outlet *, wf_error *err);
void wf_outlet_close(wf_outlet *); // drops its totals

// fault.c

// Replays the events from `suspect` on, and returns WF_EFAULT with the message of the first that
// fails. `holder` is the device that has the resident columns, if there are any.
wf_status wf_explain_fault(const wf_module *, const wf_task *, wf_device *holder, uint64_t suspect,
                           wf_error *err);

// record.c

// An empty result that describes the task.
wf_status wf_result_of_task(const wf_module *, const wf_task *, wf_result **out, wf_error *err);

// Tells the listener what a user should know about a run that has succeeded.
wf_status wf_warn_about_run(wf_runner *, const wf_run *, wf_error *err);

#endif
