// placement.h: all that a job's plans depend on, apart from its kernel.
#ifndef WF_PLAN_PLACEMENT_H
#define WF_PLAN_PLACEMENT_H

#include <stdatomic.h>

#include "device/device.h"
#include "source/source.h"

typedef enum wf_tuning_mode {
    WF_TUNING_AUTO,   // recalls a winner, or else searches if the job is long enough to repay it
    WF_TUNING_OFF,    // uses the default schedule
    WF_TUNING_RECALL, // never searches
    WF_TUNING_ALWAYS  // searches, whatever it costs and whatever is remembered
} wf_tuning_mode;

// Where and how a kernel runs.
typedef struct wf_placement {
    const char *devices; // a comma list, or NULL for `auto`
    bool scheduled;      // `schedule` is the user's, and serves every event
    wf_schedule schedule;
    wf_tuning_mode tuning; // if it is not scheduled
    uint64_t events;       // in its first task: winners are remembered by the size of the job
    uint64_t most_points;  // of an integration, whose first task is small; else 0
    int threads;           // 0 for every usable core
    uint64_t max_steps;
    wf_device *holder;       // the GPU that has some columns, and so runs every event; or NULL
    int gpu_rank, gpu_ranks; // this process among those that share the GPUs; both 0 if it is alone
    const atomic_bool *cancelled; // stops a compiler; may be NULL
} wf_placement;

// The events that plans are made for, and what the kernel is given beside them.
typedef struct wf_workload {
    wf_source *source; // NULL where events have no input
    uint64_t begin, end;
    const wf_bindings *bindings;
} wf_workload;

// A kernel with growing arrays has plans for lists of up to WF_SHORTEST_LONGEST << size items.
// Any other kernel has only size 0.
enum { WF_SHORTEST_LONGEST = 16, WF_SIZES = 27 };

// The size of plan that the tables need, and that a chunk does if it is to be at least `least`.
int wf_size_of_tables(const wf_module *, const wf_bindings *);
int wf_size_of_chunk(const wf_module *, const wf_chunk *, int least);

#endif
