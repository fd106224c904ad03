// backend.h: what a kind of device implements. device.c does everything that they have in common.
#ifndef WF_DEVICE_BACKEND_H
#define WF_DEVICE_BACKEND_H

#include "base/thread.h"
#include "device/facts.h"
#include "device/library.h"
#include "lower/pack.h"

// A back end's own device, plan and queue each begin with one of these three.
struct wf_device {
    const struct wf_backend *backend;
    wf_device_info info;
    wf_space space;     // unused on the host
    atomic_int sharers; // beside the one who opened it
    wf_stop_flags stop;
    bool is_surveyed; // `open` is only to describe it, and to say whether it could be used
};

// The packer's code, which a thread compiles once the interpreter has spent long enough.
typedef struct wf_compiled_prologue {
    wf_image image;
    atomic_int runs; // by the interpreter
    atomic_bool is_abandoned;
    pthread_t thread;
    bool has_thread;
} wf_compiled_prologue;

struct wf_plan {
    wf_device *device;
    const wf_module *module;
    wf_text entry; // holds what the next two point at; all stay zeroed if the back end interprets
    wf_program program;
    wf_packer packer;
    wf_compiled_prologue prologue;
    wf_text schedule;
    uint64_t granule; // 0 for the schedule's lanes
};

struct wf_queue {
    wf_plan *plan;
    const wf_bindings *bindings;
    uint64_t revision;     // of the bindings, as it has them
    wf_text data;          // from wf_pack
    uint64_t stream_shift; // of the chunk that is being submitted
    double copying;        // see wf_queue_copy_seconds
    bool faulted;          // see wf_queue_note_fault
    uint64_t fault;        // the lowest so far
    wf_status broken;      // any other failure, after which the totals are unknown
};

// Objects are allocated, zeroed, by the caller, which also fills in their common part. Each
// function that releases one is called after a failure to make it too, and may be NULL.
typedef struct wf_backend {
    const char *kind;
    bool interprets;   // its plans need no program
    wf_target typical; // stands in where there is no such device
    size_t device_size, plan_size, queue_size;

    int (*count)(wf_error *why); // NULL if there is always exactly one, which takes no index
    wf_status (*open)(wf_device *, int index, wf_error *);
    void (*close)(wf_device *);
    void (*identify)(const wf_device *, wf_cache_key *);   // its driver and compiler; may be NULL
    void (*inspect)(const wf_device *, wf_device_facts *); // may be NULL

    // Makes plan->program ready to run, and closes its schedule's last choices. Sets *ready unless
    // the mode forbids a compiler that is needed.
    wf_status (*compile)(wf_plan *, wf_compile_mode, bool *ready, wf_error *);
    void (*free_plan)(wf_plan *);

    // A fault is not a failure to these: they note it, and return WF_OK when nothing is in flight.
    wf_status (*open_queue)(wf_queue *, wf_error *);
    void (*close_queue)(wf_queue *);
    wf_status (*refresh)(wf_queue *, wf_error *); // the seed or a parameter is new; may be NULL
    wf_status (*submit)(wf_queue *, const wf_chunk *, wf_rows *, wf_error *); // never empty
    wf_status (*wait)(wf_queue *, wf_error *);                                // may be NULL
    wf_status (*catch_up)(wf_queue *, int unfinished, wf_error *);            // may be NULL
    bool (*looks_finite)(const wf_queue *);                                   // may be NULL
    wf_status (*drain)(wf_queue *, wf_tally *into, wf_error *); // adds nothing after a fault
    // Follows that, with a tally whose sparse outputs are empty. NULL if `drain` takes those too.
    wf_status (*drain_sparse)(wf_queue *, wf_tally *into, wf_error *);
} wf_backend;

extern const wf_backend wf_backend_reference, wf_backend_cpu, wf_backend_cuda, wf_backend_opencl;
extern const wf_space wf_gpu_space;

// cpu.c: compiles a plan's prologue if it is heavy. Without a compiler it is only slower.
void wf_compile_prologue(wf_plan *, wf_compile_mode);

// The first counts a run of the prologue, and has a light one compiled too once it has run often.
// The second stops that, and unloads the code.
void wf_count_prologue_run(wf_plan *);
void wf_release_prologue(wf_plan *);

static inline void wf_queue_note_fault(wf_queue *queue, uint64_t event) {
    if (!queue->faulted || event < queue->fault) queue->fault = event;
    queue->faulted = true;
}

#endif
