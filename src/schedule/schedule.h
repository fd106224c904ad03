// schedule.h: how a kernel is run. No choice here changes a bit of its result.
#ifndef WF_SCHEDULE_SCHEDULE_H
#define WF_SCHEDULE_SCHEDULE_H

#include "base/text.h"

typedef enum wf_dialect { WF_DIALECT_C, WF_DIALECT_CUDA, WF_DIALECT_OPENCL } wf_dialect;

// In rising order: a processor that has one has all before it.
typedef enum wf_isa { WF_ISA_PORTABLE = 1, WF_ISA_AVX2, WF_ISA_AVX512 } wf_isa;

// What code generation needs to know about a device.
typedef struct wf_target {
    wf_dialect dialect;
    wf_isa isa;       // CPU: the best that it has. AVX2 includes FMA; AVX-512 is F, DQ, VL and BW
    int warp;         // GPU: threads that run in step
    int max_block;    // GPU: threads in a block
    int shared_bytes; // GPU: the most local memory that one block can have
    bool serial;      // GPU: it is really a CPU, which runs a block's threads one after another
} wf_target;

// A field that is 0 is left to Warpfold. One that does not apply to a device is ignored there, so
// that a single schedule can serve a list of devices.
typedef struct wf_schedule {
    int isa;    // CPU: a wf_isa
    int lanes;  // CPU: events in a gang: 1, or a whole number of registers
    int effort; // CPU: 1 compiles quickly (-O1), 2 runs quickly (-O2)
    int block;  // GPU: threads in a block
    int blocks; // GPU: blocks for each compute unit; if left open, as many as are resident
    int unroll; // GPU: events that a thread loads ahead
    int width;  // GPU: neighbouring events that it loads at once: 1, 2 or 4, and dividing unroll
    int prefetch;
    int registers; // CUDA: the most for each thread; fewer let more threads be resident
    int replicas;  // GPU: the most copies of an accumulator in a block's local memory
    int inlining;  // the budget for inlining, in instructions
} wf_schedule;

// How many events one register holds.
static inline int wf_isa_lanes(wf_isa isa) { return 1 << isa; }

// Reads "lanes=16,isa=avx2". An empty text or "default" leaves everything open.
wf_status wf_schedule_parse(const char *text, wf_schedule *out, wf_error *err);

// Prints the choices that are made and that apply to the dialect, as wf_schedule_parse reads them.
void wf_schedule_print(const wf_schedule *, wf_dialect, wf_text *out);

#endif
