// instrument.h: times small exercises on one device. It is all that a probe knows of hardware, so
// tests give the probe a simulated one.
#ifndef WF_COST_PROBE_INSTRUMENT_H
#define WF_COST_PROBE_INSTRUMENT_H

#include "device/facts.h"

// What is done, and the work that is counted.
typedef enum wf_exercise_kind {
    WF_EXERCISE_FLOATS,  // chains of multiply-adds: operations, of which each is two
    WF_EXERCISE_DOUBLES, // the same
    WF_EXERCISE_STREAM,  // reads a working set in order, again and again: bytes
    WF_EXERCISE_STRIDE,  // reads words that lie apart in memory: the bytes of those words
    WF_EXERCISE_CHASE,   // one thread reads a working set at random, a line at a time: reads
    // The rest are for devices that are driven as GPUs are.
    WF_EXERCISE_ATOMICS,  // to words at random among `bytes`, or if that is 0 in local memory
    WF_EXERCISE_UPLOAD,   // from pinned memory: bytes
    WF_EXERCISE_PAGEABLE, // the same, from ordinary memory
    WF_EXERCISE_DOWNLOAD  // to pinned memory
} wf_exercise_kind;

typedef struct wf_exercise {
    wf_exercise_kind kind;
    int threads;  // 0 for enough to fill the device. A GPU reads with all, whatever this is
    int block;    // a GPU's threads in a block, which divides `threads`; 0 for the usual
    int chains;   // one of WF_CHAIN_COUNTS
    size_t bytes; // the working set, a multiple of 1024; or the stride, a power of two from 4
} wf_exercise;

typedef struct wf_timing {
    double seconds, work; // both above 0. Starting the exercise is not in the time
} wf_timing;

enum { WF_MOST_AMOUNT = 1 << 24 };

typedef struct wf_instrument wf_instrument;
struct wf_instrument {
    size_t bytes;  // the largest working set, a power of two
    int max_block; // 0 on a CPU
    // The time grows with `amount`, which runs from 1 to WF_MOST_AMOUNT, though maybe by steps.
    wf_status (*run)(wf_instrument *, const wf_exercise *, int amount, wf_timing *, wf_error *);
    double (*now)(wf_instrument *);
    void (*close)(wf_instrument *);
};

// Each compiles the exercises, and takes the memory for them. The device must outlive it.
wf_status wf_cpu_instrument_open(wf_device *, const wf_device_facts *, wf_instrument **,
                                 wf_error *);
wf_status wf_gpu_instrument_open(wf_device *, const wf_device_facts *, wf_instrument **,
                                 wf_error *);

// For those two: appends the source in a file of src/cost/probe/code, after what all share.
void wf_instrument_source(const char *path, wf_text *out);
double wf_instrument_clock(wf_instrument *);

// How large a working set outgrows the caches: a power of two, as far as the memory allows.
size_t wf_instrument_bytes(const wf_device_info *, const wf_device_facts *);

#endif
