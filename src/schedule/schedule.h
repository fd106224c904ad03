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
    wf_isa isa;         // CPU: the best that it has. AVX2 includes FMA; AVX-512 is F, DQ, VL and BW
    int warp;           // GPU: threads that run in step
    int max_block;      // GPU: threads in a block
    int shared_bytes;   // GPU: the most local memory that one block can have
    int argument_bytes; // GPU: the most that a kernel's arguments may take
    bool sub_groups;    // GPU: the threads of a warp can exchange values
    bool wide_atomics;  // GPU: it has atomics on 64-bit words
    bool serial;        // GPU: it is really a CPU, which runs a block's threads one after another
} wf_target;

// The values of the choices that have words.
enum { WF_OFF = 1, WF_ON };
enum { WF_REFILL_HALF = WF_OFF + 1, WF_REFILL_QUARTER, WF_REFILL_EIGHTH };
enum { WF_GATHER_CUTS = WF_OFF + 1, WF_GATHER_LOOPS, WF_GATHER_NESTS };
enum { WF_LAYOUT_ROWS = 1, WF_LAYOUT_CELLS, WF_LAYOUT_TILES };
enum { WF_ORDER_INTERLEAVED = 1, WF_ORDER_CONTIGUOUS };
enum { WF_READS_PLAIN = 1, WF_READS_READ_ONLY };
enum {
    WF_COMBINE_INTERLEAVED = 1,
    WF_COMBINE_SEQUENTIAL,
    WF_COMBINE_UNROLLED,
    WF_COMBINE_SHUFFLE,
    WF_COMBINE_ATOMICS
};
enum { WF_FINISH_PASS = 1, WF_FINISH_ATOMICS, WF_FINISH_LAST };
enum { WF_ATOMICS_NARROW = 1, WF_ATOMICS_WIDE };
enum { WF_WINDOW_FLOAT = 1, WF_WINDOW_INTEGER };
enum { WF_CHECKS_FILL = 1, WF_CHECKS_BATCH };
enum { WF_BINS_GLOBAL = 1, WF_BINS_BLOCK, WF_BINS_THREAD, WF_BINS_TILED, WF_BINS_PACKED };

// A field that is 0 is left to Warpfold. One that does not apply to a device is ignored there, so
// that a single schedule can serve a list of devices. docs/schedules.md describes each.
typedef struct wf_schedule {
    int lanes, isa, effort;            // for a CPU alone
    int block, blocks, registers;      // the thread hierarchy
    int events, unroll, accumulators;  // work per thread
    int order, width, prefetch, reads; // memory access
    int transpose;                     // the same, for the runs of GET and PUT
    int combine, finish, atomics;      // combining in a block, and blocks
    int window, depth, checks;         // the accumulators of sums without axes
    int bins, replicas;                // those of outputs with axes
    int layout, refill, gather, coalesce, spread, sort, flatten, inlining;
} wf_schedule;

// How many events one register holds.
static inline int wf_isa_lanes(wf_isa isa) { return 1 << isa; }

// How many events a GPU's block runs at once. Only CUDA spreads, and its warps have 32 threads.
static inline int wf_events_at_once(const wf_schedule *schedule) {
    return schedule->spread == WF_ON ? schedule->block / 32 : schedule->block;
}

// Reads "lanes=16,isa=avx2". An empty text or "default" leaves everything open.
wf_status wf_schedule_parse(const char *text, wf_schedule *out, wf_error *err);

// Prints the choices that are made and that apply to the dialect, as wf_schedule_parse reads them.
void wf_schedule_print(const wf_schedule *, wf_dialect, wf_text *out);

#endif
