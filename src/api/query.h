// query.h: the inside of a one-liner.
#ifndef WF_API_QUERY_H
#define WF_API_QUERY_H

#include "api/api.h"
#include "front/formula/formula.h"

enum { WF_MOST_QUERY_AXES = 3 };

typedef struct wf_query_axis {
    wf_term term;
    int64_t bins; // 0 while it is left open
    bool limited;
    double lo, hi;
} wf_query_axis;

struct wf_query {
    wf_arena arena;
    wf_query_kind kind;
    const char *tree;
    const char **paths; // side by side, there is one for each column
    int path_count;
    bool side_by_side;

    wf_formula formula;
    const char *where, *weight; // as code; NULL if there is none
    wf_formula_loops loops;
    wf_query_axis axes[WF_MOST_QUERY_AXES]; // x first; stats has its value here
    int axis_count;

    // The kernels, as text and checked: [true] finds the range, and [false] gives the answer.
    const char *texts[2];
    wf_kernel *kernels[2];
};

// query_columns.c: lists the columns that the formulas may name. The arena has `on_failure` set.
wf_status wf_query_find_columns(wf_query *, const wf_query_spec *, wf_error *err);

// query_axes.c

wf_status wf_query_read_bins(wf_query *, const char *text, wf_error *err);

// Makes an axis hold the values from `least` to `most`, which are NaN if there are none. `alone`
// says that it is the only axis.
void wf_query_fit_axis(wf_query_axis *, bool alone, double least, double most);

#endif
