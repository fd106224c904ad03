// explanation.h: why a job is no faster on a device, as the reports need it.
//
// Counts are for each event, and seconds are for the whole job.
#ifndef WF_COST_EXPLANATION_H
#define WF_COST_EXPLANATION_H

#include "cost/probe/profile.h"

typedef enum wf_limit {
    WF_LIMIT_READING,
    WF_LIMIT_TRANSFER,
    WF_LIMIT_MEMORY,
    WF_LIMIT_ARITHMETIC,
    WF_LIMIT_DIVERGENCE,
    WF_LIMIT_ATOMICS,
    WF_LIMIT_LAUNCH,
    WF_LIMIT_UNPACKING,
    WF_LIMIT_COUNT
} wf_limit;

const char *wf_limit_name(wf_limit);

typedef struct wf_line_cost {
    const char *file, *text;
    int number;
    double operations, bytes;
    double busy;  // the share of the lanes that had work while the line ran
    double share; // of the kernel's time
    double lost;  // the share of all lane time that is spent idle because lanes part ways here
} wf_line_cost;

typedef enum wf_array_kind {
    WF_ARRAY_COLUMN,
    WF_ARRAY_TABLE,
    WF_ARRAY_CONSTANT, // or a parameter
    WF_ARRAY_OUTPUT
} wf_array_kind;

// Reuse distances are counted in powers of two: bucket k has those below 2^k lines.
enum { WF_DISTANCE_BUCKETS = 33 };

typedef struct wf_locality {
    const char *name;
    wf_array_kind kind;
    double size;      // in bytes; of a column, for each event
    double accesses;  // values that are read or updated
    double spatial;   // the share of each fetched line that is used before it is evicted
    double scattered; // the share of fetches that do not follow that of the line before
    double footprint; // the bytes of all lines that the job touches
    // The share of accesses that each cache level, or a nearer one, serves.
    double hit_rates[WF_MAX_CACHE_LEVELS];
    double distances[WF_DISTANCE_BUCKETS]; // shares of accesses; the rest touch a line first
    double memory_bytes;                   // that come from beyond the last cache
    double seconds;
} wf_locality;

typedef struct wf_fill_cost {
    const char *name;
    double fills, local_atomics, global_atomics;
    double seconds;
} wf_fill_cost;

typedef struct wf_advice {
    const char *text;
    const char *schedule; // what to pass as --schedule, or NULL if the advice is of another kind
    double gain;          // in speed, that a trace of that schedule predicts
} wf_advice;

// Rates are in operations a second.
typedef struct wf_roofline {
    double operations, bytes; // the bytes come from memory
    double peak, bandwidth;
    double predicted;
} wf_roofline;

struct wf_explanation {
    wf_arena arena; // holds everything below
    const char *kernel, *schedule;
    wf_profile profile;
    uint64_t events;
    double traced;  // events
    bool cut_short; // the first events were too long to trace, so counts are lower bounds
    int threads, lanes;

    wf_limit bottleneck;
    double limits[WF_LIMIT_COUNT];           // what each would take alone
    double seconds;                          // all together, as far as they do not overlap
    double kernel_seconds, measured_seconds; // without reading, transfer and launch; NaN if unknown
    double busy;                             // the share of lane time that does work
    wf_roofline roofline;

    wf_line_cost *lines; // in the order of the text
    wf_locality *arrays;
    wf_fill_cost *outputs;
    wf_advice *advice; // the most promising first
    int line_count, array_count, output_count, advice_count;
};

// In operations a second, or NaN if the kernel was not timed.
static inline double wf_measured_rate(const wf_explanation *e) {
    return e->roofline.operations * (double)e->events / e->measured_seconds;
}

#endif
