// workspace.h: what the array functions share: their kernels, and the place where a call runs.
#ifndef WF_ARRAY_WORKSPACE_H
#define WF_ARRAY_WORKSPACE_H

#include "api/api.h"
#include "array/code/plan.h"

// The host, or one device. A kernel's addresses are real ones, unless the arrays are staged: then
// they have been copied to the buffer `held`, from whose start they count.
typedef struct wf_array_site {
    wf_device *device; // NULL for the host
    wf_buffer held, scratch;
    bool is_staged;
    size_t staged_bytes;
    struct wf_array_site *next;
} wf_array_site;

typedef struct wf_array_kernel wf_array_kernel;

// What the kernels that include tiles.wf have counted.
typedef struct wf_outcome {
    uint64_t long_lists, bad_offsets;
    int64_t doubted; // -1 if nothing was
} wf_outcome;

struct wf_workspace {
    char *device; // the first that was named, or NULL
    int threads;
    wf_schedule schedule;
    bool is_scheduled;
    int tile; // the schedule's `events`, which here are the items of a tile; or 0

    wf_array_site host;
    wf_array_kernel *kernels;
    wf_array_kernel *started; // the latest that a device may still be running
    wf_outcome outcome;       // since the last finish
    wf_listener listener;
    _Atomic(wf_job *) running;
    atomic_bool cancelled;

    wf_tuning **tuning; // NULL unless this call tunes
    double budget;
    unsigned tuning_flags;
};

// Names a kernel of src/array/code.
typedef struct wf_kernel_name {
    const char *file, *total; // without ".wf"; the second may be NULL
    wf_type x, y;
    int variant, run; // its macros VARIANT and RUN
    int copy;         // tells apart those that a device is to have under way together
    bool is_exact;
} wf_kernel_name;

// workspace.c

// Checks an array, and gives a copy that has strides, which it keeps in `strides`.
wf_status wf_array_check(const wf_ndarray *, int *axes, wf_ndarray *out,
                         int64_t strides[PLAN_MOST_RANK], wf_error *err);

wf_status wf_refuse_offsets(const wf_ndarray *, wf_error *err);

// Finds where a call on the array runs, and waits for what may be writing it.
wf_status wf_workspace_enter(wf_workspace *, const wf_ndarray *, wf_array_site **out,
                             wf_error *err);

// Ends every call, and returns its status.
wf_status wf_workspace_leave(wf_workspace *, wf_status);

// The job that runs a kernel at a site. It belongs to the workspace.
wf_status wf_workspace_job(wf_workspace *, wf_array_site *, const wf_kernel_name *,
                           wf_array_kernel **, wf_job **out, wf_error *err);

// Runs that job, which has about so many items to read. With `tunes`, it may be tuned first.
wf_status wf_workspace_run(wf_workspace *, wf_array_kernel *, uint64_t items, bool tunes,
                           wf_result **out, wf_error *err);

// Does both, for a kernel whose one parameter is a plan. A device runs it behind those that were
// started before, and may not have done so until the second returns. `outcome` may be NULL.
wf_status wf_workspace_start(wf_workspace *, wf_array_site *, const wf_kernel_name *,
                             const int64_t plan[PLAN_SIZE], uint64_t events, uint64_t items,
                             bool tunes, wf_error *err);
wf_status wf_workspace_finish(wf_workspace *, wf_outcome *outcome, wf_error *err);

static inline bool wf_site_is_gpu(const wf_array_site *site) {
    return site->device && wf_device_describe(site->device)->is_gpu;
}

// site.c

// Room that lasts until the next call of this.
wf_status wf_site_scratch(wf_array_site *, size_t size, uint64_t *address, wf_error *err);

// Copies between the host and an address.
wf_status wf_site_read(const wf_array_site *, uint64_t address, size_t size, void *to,
                       wf_error *err);
wf_status wf_site_write(wf_array_site *, uint64_t address, size_t size, const void *from,
                        wf_error *err);

// One of the caller's arrays, and where kernels find it.
typedef struct wf_operand {
    void *bytes; // NULL if there is none
    size_t size;
    bool is_read, is_written;
    uint64_t address;
} wf_operand;

// The first sets the addresses, and stages the arrays if need be. The second brings them back.
wf_status wf_site_open(wf_array_site *, wf_operand *, int count, wf_error *err);
wf_status wf_site_close(const wf_array_site *, const wf_operand *, int count, wf_error *err);

// Gives back memory that is too much to keep between calls.
void wf_site_tidy(wf_array_site *);

// layout.c

// An array as lines, with two indices besides the position in a line.
typedef struct wf_lines {
    wf_operand items; // all the bytes that they lie in
    int64_t first;    // the first line's first item among those
    int64_t outers, inners, length;
    int64_t x_outer, x_inner, x_step; // in bytes
    int64_t y_outer, y_inner, y_step; // in results
} wf_lines;

typedef enum wf_line_use {
    WF_IN_ANY_ORDER,
    WF_AS_COLUMNS, // in any order, but one after another, and bools as 0 or 1
    WF_IN_ORDER,
    WF_AS_ONE_COLUMN, // in order, and as a job takes it: on a GPU without gaps
    WF_WITH_RESULTS   // in order, and with a result for each item
} wf_line_use;

// The array has been checked. One that cannot be read as it lies is first copied, into the site's
// memory or the host's.
wf_status wf_find_lines(wf_workspace *, wf_array_site *, const wf_ndarray *, int axes, wf_line_use,
                        wf_lines *out, wf_error *err);

// pack.c. The plan is that of pack.wf.
wf_status wf_pack_on_host(wf_workspace *, wf_type, const int64_t plan[PLAN_SIZE], int64_t items,
                          wf_error *err);

// Tells a kernel of them, for which their `items` lie at that address.
void wf_describe_lines(const wf_lines *, uint64_t address, int64_t plan[PLAN_SIZE]);

// tiling.c

typedef struct wf_tiling_request {
    const wf_workspace *workspace;
    const wf_array_site *site;
    const wf_lines *lines;
    wf_type type;
    bool scans, gives_stats, is_exact;
    bool has_lists, is_whole; // the second: each list is to be one tile
} wf_tiling_request;

// See code/plan.h.
typedef struct wf_tiling {
    int64_t items, tiles, ahead;
    int64_t panel; // 0 unless the lines go in panels
    int weave, fan, variant, run;
} wf_tiling;

wf_tiling wf_tiling_for(const wf_tiling_request *);
int64_t wf_longest_whole_list(const wf_workspace *, const wf_array_site *);

#endif
