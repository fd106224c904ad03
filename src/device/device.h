// device.h: the one interface to everything that runs events.
//
// A device compiles a kernel into a plan. A queue runs a plan on chunks, and keeps the totals until
// it is drained. Devices and plans may be shared between threads; a queue has one user at a time.
#ifndef WF_DEVICE_DEVICE_H
#define WF_DEVICE_DEVICE_H

#include "data/buffer.h"
#include "device/cache.h"
#include "device/stop.h"
#include "emit/emit.h"
#include "fold/tally.h"

typedef struct wf_device wf_device;
typedef struct wf_plan wf_plan;
typedef struct wf_queue wf_queue;

typedef struct wf_device_info {
    char name[32];         // as --device spells it: "reference", "cpu", "cuda:0", "opencl:1"
    char description[160]; // the hardware
    wf_target target;
    bool on_host; // submit runs the chunk on the calling thread, so each thread wants its own queue
    bool is_gpu;  // false for OpenCL on a CPU
    int compute_units;
    char bus[16];         // a GPU's PCI address, such as "0000:3b:00.0", or "" if that is unknown
    const void *platform; // tells one OpenCL driver from another; NULL for other devices
} wf_device_info;

// The cores that this process may really use, given its affinity and its cgroup's quota.
int wf_usable_cores(void);

// How many devices of a kind ("cuda", "opencl", …) there are. If none, the message says why.
int wf_device_count(const char *kind, wf_error *why);

// Opens "cpu", "cuda", "cuda:1" and so on. An unknown name is WF_EUSAGE. A device that is missing
// or unusable is WF_EDEVICE, with the cause. Opening "cpu" or "reference" costs next to nothing.
wf_status wf_device_open(const char *name, wf_device **out, wf_error *err);
void wf_device_close(wf_device *); // after its plans
const wf_device_info *wf_device_describe(const wf_device *);

// Returns the device, which then stays open until it has been closed once more.
wf_device *wf_device_retain(wf_device *);

// The memory that its kernels read and write: NULL for a device that runs on the host.
wf_space *wf_device_space(wf_device *);
wf_device *wf_space_device(wf_space *);

// Describes a device as wf_device_open would, but does not start it.
wf_status wf_device_survey(const char *name, wf_device_info *out, wf_error *err);

// The index of the CUDA device whose memory has that address, or -1 if the driver knows of none.
int wf_device_holding(const void *address);

// While either flag is set, a compiler that can be stopped is, and wf_plan_make gives
// WF_ECANCELLED.
void wf_device_heed(wf_device *, wf_stop_flags);

// Adds to a key what a plan's speed depends on: the hardware, the driver and the compiler.
void wf_device_identify(const wf_device *, wf_cache_key *);

// Waits for a CUstream of this CUDA device, or with NULL for all of them.
wf_status wf_device_await_stream(wf_device *, void *stream, wf_error *err);

// The target that a kind of device has here, or a typical one where there is no such device.
wf_status wf_device_target(const char *name, wf_target *out, wf_error *err);

typedef enum wf_compile_mode {
    WF_COMPILE,
    WF_ONLY_IF_CACHED // succeeds with *out NULL rather than start a compiler
} wf_compile_mode;

// The module must outlive the plan. WF_EDECLINED: the kernel or schedule does not suit the device.
// WF_EDEVICE: there is no working compiler, or the device failed its rounding self-test.
wf_status wf_plan_make(wf_device *, const wf_module *, const wf_recipe *, wf_compile_mode,
                       wf_plan **out, wf_error *err);
void wf_plan_free(wf_plan *);                  // after its queues
const char *wf_plan_schedule(const wf_plan *); // as wf_schedule_print gives it; "" for reference

// The fewest events that keep a core, or a whole GPU, busy.
uint64_t wf_plan_granule(const wf_plan *);

// The bindings must outlive the queue. It follows their revisions, but only once it is drained.
wf_status wf_queue_open(wf_plan *, const wf_bindings *, wf_queue **out, wf_error *err);
void wf_queue_close(wf_queue *);

// Gives a drained queue other bindings, which have the same tables.
wf_status wf_queue_follow(wf_queue *, const wf_bindings *, wf_error *err);

// Starts a chunk, whose memory is free again when this returns (unless it is on the device). A GPU
// keeps two chunks in flight, and blocks only when it is given a third.
//
// `rows` has a started entry for each output, or is NULL if the kernel has no rows. With rows the
// call waits for the chunk. Their arrays are on the host, or on this device if it is CUDA's.
//
// WF_EFAULT, from this or the next two calls, means that an event of this chunk or of an earlier
// one failed: see wf_queue_fault. The totals are then void, and every later call says the same,
// though a chunk of earlier events still runs. After any other failure, close the queue.
wf_status wf_queue_submit(wf_queue *, const wf_chunk *, wf_rows *rows, wf_error *err);

// Sleeps until no more than the latest `unfinished` chunks, 0 or 1, may still be running.
wf_status wf_queue_catch_up(wf_queue *, int unfinished, wf_error *err);

// How long the calling threads have spent in all on copying columns for the device.
double wf_queue_copy_seconds(const wf_queue *);

// Waits for everything submitted. It may keep the core, so as to return without delay.
wf_status wf_queue_wait(wf_queue *, wf_error *err);

// True only if it is quick to see that no sum is infinite, NaN or near the end of the doubles.
bool wf_queue_looks_finite(const wf_queue *);

// Waits, adds all totals since the last drain to *into (or on failure nothing), and starts afresh.
wf_status wf_queue_drain(wf_queue *, wf_tally *into, wf_error *err);

// After WF_EFAULT, when all that was submitted has ended: none of the submitted events before this
// one faults, and it or one of the next 63 does. The interpreter replays them for the message.
uint64_t wf_queue_fault(const wf_queue *);

#endif
