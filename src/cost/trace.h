// trace.h: what a sample of events does under one schedule, and the steps that find it out.
//
//     gang.c runs the lowered code, a gang or a warp at a time, and tells
//     meter.c, which prices each instruction, and touch.c, which logs the lines that it touches.
//     pipeline.c follows what a core waits for.
//     reuse.c turns that log into locality, and model.c turns everything into times.
//
// All of them allocate from the trace's arena, which jumps when memory runs out.
#ifndef WF_COST_TRACE_H
#define WF_COST_TRACE_H

#include "cost/explain.h"

enum { WF_MOST_LANES = 64 };
typedef uint64_t wf_lanes; // a bit for each

// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is a name being declared
#define WF_EACH_LANE(lane, set)                                                     \
    for (wf_lanes rest_ = (set), lane; rest_ && (lane = __builtin_ctzll(rest_), 1); \
         rest_ &= rest_ - 1)
// NOLINTEND(bugprone-macro-parentheses)

static inline int wf_lane_count(wf_lanes set) { return __builtin_popcountll(set); }

// A place in the user's text. Times are seconds of the whole device, over the sample.
typedef struct wf_site {
    wf_location where;
    const char *callee; // if it is a call of the library
    double operations, bytes;
    double busy, idle; // the time of the lanes that had work here, and of those that had none
    double lost;       // the idle time, anywhere, of the lanes that parted ways here
    double waiting;    // for memory and atomics
    bool loop;         // they parted by leaving a loop
} wf_site;

// Something in memory: a column, its offsets, a table, a constant, or on a CPU an accumulator.
typedef struct wf_array {
    wf_locality found;
    size_t begin, size; // in bytes, and but for columns and accumulators within the read-only data
    double accesses;
} wf_array;

// One instruction's use of one line.
typedef struct wf_touch {
    uint64_t used; // a bit for each 64th of the line, or for each byte of a shorter one
    uint64_t line;
    int32_t array, site;
    int32_t lanes;
    bool opens; // it is the instruction's first
} wf_touch;

// What fills did to one channel.
typedef struct wf_traffic {
    double fills, local, global; // the last two are atomic operations
    double turns;                // the local ones, as if every lane waited for the longest queue
    int32_t *tags;               // of a tile that lacks rows for some cells
    uint32_t *hits, hottest;     // global ones by cell, roughly, and the most of those
    int array, site;
} wf_traffic;

typedef struct wf_trace {
    wf_arena arena;
    const wf_explain_request *request;
    wf_lowered *code;
    wf_text data; // the read-only data
    int lanes;

    uint64_t work, enough_work, most_work; // see wf_explain_request
    double wanted;                         // events; 0 for as many as make enough work
    double events;
    bool cut_short;
    bool flat; // the lanes hold items, and their positions are those of the items
    uint64_t suspect;

    wf_site *sites; // the first is for code that belongs to no line
    int site_count;
    struct wf_price *prices;      // by instruction
    struct wf_pipeline *pipeline; // NULL on a GPU
    wf_array *arrays;
    int array_count;
    wf_touch *touches;
    int touch_count, enough_touches;
    int *gang_starts; // in the touches
    int gang_count;
    wf_traffic *traffic; // by channel
    double *rows;        // by output

    double clock;                      // the time of one lane, busy or not
    double double_time, division_time; // parts of the busy time
    double summing_time, sorting_time; // likewise
    double common_time;                // likewise: for values that are the same in every event
    double operations, double_operations;
    double draining;       // the idle time of gangs that leave their queues before they are full
    double waiting_spared; // of the pipeline's waiting: the share of lanes that a job would have
                           // filled

    // From model.c.
    double limits[WF_LIMIT_COUNT], seconds, kernel_seconds;
    double stalled; // what a core's waiting adds to the arithmetic and the divergence
    wf_fill_cost *outputs;
    wf_limit bottleneck;
} wf_trace;

// trace.c

// Takes all the steps. Release the trace even if this fails.
wf_status wf_trace_take(wf_trace *, const wf_explain_request *, const wf_schedule *, double wanted,
                        wf_error *err);
void wf_trace_release(wf_trace *);

// gang.c

wf_status wf_run_gangs(wf_trace *, wf_error *err);

// meter.c

void wf_meter_open(wf_trace *);

// Charges an instruction that `active` of the `present` lanes run. Returns its site, which is
// `caller` if it has none of its own.
int wf_meter(wf_trace *, const wf_inst *, int caller, int active, int present);

// Notes a COUNT, DEPOSIT or BEST. `cells` is NULL if it has no axes.
void wf_meter_fill(wf_trace *, const wf_inst *, int site, const wf_scalar *cells, wf_lanes);

// Charges the sorting of so many events.
void wf_meter_sort(wf_trace *, int events);

// pipeline.c. On a GPU, whose other warps hide a warp's waiting, these do nothing.

void wf_pipeline_open(wf_trace *);

// `time` is in wf_register_seconds.
void wf_pipeline_issue(wf_trace *, const wf_inst *, double time);
void wf_pipeline_branch(wf_trace *, const wf_inst *, bool any_yes, bool any_no);

// In seconds of the whole device, over the sample.
double wf_pipeline_waiting(const wf_trace *);

// touch.c

// Lists the arrays. Input i has its values at 2 i, and its offsets after them.
void wf_list_arrays(wf_trace *);

// The array that holds a byte of the read-only data, or -1 for a scalar.
int wf_array_at(const wf_trace *, size_t byte);

// Logs that each lane has used `size` bytes at its own place in an array.
void wf_touch_lines(wf_trace *, int array, int site, const uint64_t *places, size_t size, wf_lanes);

// reuse.c

// Completes each array's locality, and adds to each site's waiting.
void wf_find_locality(wf_trace *);

// model.c

// The seconds that one lane's simplest operation on a type takes from the whole device.
double wf_operation_seconds(const wf_trace *, wf_type);

// The same for all the lanes of a CPU's register.
double wf_register_seconds(const wf_trace *);

// The same for a line that a level serves. Memory is the level after the last cache.
double wf_line_seconds(const wf_trace *, int level, bool scattered);

// How many events it takes to keep the device busy.
double wf_events_to_fill(const wf_trace *);

void wf_find_limits(wf_trace *);

// advice.c

// It may take further traces, of other schedules.
wf_status wf_advise(const wf_trace *, wf_explanation *, wf_error *err);

#endif
