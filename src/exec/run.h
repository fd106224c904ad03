// run.h: drives jobs: hands a job's events to devices, and gathers one result.
//
// A runner keeps its devices, plans, queues and threads from one run to the next. It has one user
// at a time.
#ifndef WF_EXEC_RUN_H
#define WF_EXEC_RUN_H

#include "device/device.h"
#include "interp/watch.h"
#include "plan/placement.h"
#include "result/result.h"
#include "sink/sink.h"

#define WF_DEFAULT_MAX_STEPS UINT64_C(100000000)
enum { WF_MAX_THREADS = 1024 };

// Both are called on the thread that called wf_runner_run. Either may be NULL.
// The event that failed a run, with room for its names.
typedef struct wf_failure {
    bool is_known;
    wf_failed_event event;
    wf_error input;
} wf_failure;

typedef struct wf_listener {
    wf_progress_callback *progress;
    void *progress_context;
    wf_warning_callback *warning;
    void *warning_context;
    wf_failure *failure; // or NULL
} wf_listener;

// Hands a run its events range by range. `next` is called on the thread that called wf_runner_run,
// while the devices work on: whenever less than WF_SUPPLY_SECONDS of work is in hand. `rate` is the
// events a second of all devices together, or 0 until that is known.
//
// Each range must lie after the one before. An empty range means "nothing yet", and the run asks
// again within 10 ms. Set *last with the final range, which may be empty. A failure ends the run.
typedef struct wf_supply {
    void *context;
    wf_status (*next)(void *context, double rate, wf_range *out, bool *last, wf_error *err);
    // May be NULL. Says that the sink has just been given the last row of a range, and none of the
    // next. It is called on whichever thread writes.
    wf_status (*written)(void *context, wf_range range, wf_error *err);
} wf_supply;

#define WF_SUPPLY_SECONDS 0.1

// Takes a run's partial results: every `period` seconds, and once more if the run is cancelled.
// `take` is called on the thread that called wf_runner_run, while all devices rest. The result is
// only lent. It covers exactly the events in its tally, from the start of this run.
//
// With a sink, those are the task's first events up to some point, and the sink has been given all
// their rows and no others. A cancelled run that cannot reach such a point within a second takes no
// last snapshot, so rows may follow those of the latest one. A failure of `take` ends the run.
typedef struct wf_snapshots {
    void *context;
    double period; // 0 for none but that on cancellation
    wf_status (*take)(void *context, const wf_result *partial, wf_error *err);
} wf_snapshots;

// One of many sets of params that a run evaluates in one pass, and where its totals go.
typedef struct wf_param_set {
    wf_bindings bindings; // the task's, but for the params
    wf_tally *tally;
} wf_param_set;

typedef struct wf_task {
    wf_source *source; // NULL where events have no input
    bool from_files;
    uint64_t events;     // in the whole job
    uint64_t begin, end; // those to run
    // Either of these narrows that to some ranges within it, which rise and do not overlap. The
    // result covers just those. One range follows another without a pause.
    const wf_range *ranges; // NULL for no list
    size_t range_count;
    const wf_supply *supply;       // or NULL
    const wf_snapshots *snapshots; // or NULL
    const wf_bindings *bindings;
    const wf_row_sink *sink; // NULL if rows are only counted and hashed
    const wf_listener *listener;
    const char *trace; // the file for a timeline, or NULL
    const atomic_bool *cancelled;
    uint64_t *fault_event; // gets a number that orders the faults of different runs; may be NULL
    // With these the run's own result has no totals, a fault is not explained, and a GPU that fails
    // ends the run. The kernel has no rows.
    const wf_param_set *sets;
    size_t set_count;
    // If set, the run adds to this result, which it also returns. It must have room for the events.
    wf_result *into;
    // With that: finite totals may stay in the devices' queues, for a later run into the result.
    bool defers;
} wf_task;

static inline wf_workload wf_workload_of(const wf_task *task) {
    return (wf_workload){task->source, task->begin, task->end, task->bindings};
}

typedef struct wf_runner wf_runner;

// Opens the devices that are named. The module must outlive the runner.
wf_status wf_runner_open(const wf_module *, const wf_placement *, wf_runner **out, wf_error *err);

// Stops any compiler that is at work.
void wf_runner_close(wf_runner *);

// A runner holds on to the bindings and the source of its last task. Call these before either is
// changed or freed. Like wf_runner_close, they take NULL.
void wf_runner_forget_bindings(wf_runner *);
void wf_runner_forget_source(wf_runner *);

// Each does half of one of those. The first is all that a new revision of the bindings may call
// for, and the second is enough where the next source will be like the last.
void wf_runner_forget_paces(wf_runner *);
void wf_runner_close_readers(wf_runner *);

// Compiles the best plans now, so that no run has to start on a slower one.
wf_status wf_runner_prepare(wf_runner *, const wf_task *, wf_error *err);

wf_status wf_runner_run(wf_runner *, const wf_task *, wf_result **out, wf_error *err);

// An empty result that describes the task.
wf_status wf_result_of_task(const wf_module *, const wf_task *, wf_result **out, wf_error *err);

// A run may be only a piece of a job, so it leaves to its caller the warnings about its values.
void wf_warn_about_totals(const wf_listener *, const wf_result *);

// "event N", with its file and entry if it has them.
wf_error wf_name_event(const wf_task *, uint64_t event);

// Has the interpreter run some events, until one fails. The watch may be NULL.
wf_status wf_replay(const wf_module *, const wf_task *, uint64_t begin, uint64_t end, wf_watch *,
                    wf_error *err);

// Replays the events from `suspect` on, and returns WF_EFAULT with the message of the first that
// fails.
wf_status wf_explain_fault(const wf_module *, const wf_task *, uint64_t suspect, wf_error *err);

#endif
