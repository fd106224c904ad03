// query.h: the inside of a one-liner.
#ifndef WF_FRONT_FORMULA_QUERY_H
#define WF_FRONT_FORMULA_QUERY_H

#include "front/formula/formula.h"
#include "source/friend_chain.h"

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
    wf_friend_chains friends;
    const char **friend_arguments;
    int friend_count;
    const char *tree, *csv;
    const char *patterns, *found_tree; // what a skim keeps, and what the first file calls its tree
    const wf_file_format *formats;
    const char **paths; // side by side, there is one for each column
    int path_count;
    bool side_by_side;
    const char **chain; // the files that chained paths stand for
    int chain_count;

    wf_formula formula;
    const char *where, *weight; // as code; NULL if there is none
    wf_formula_loops loops;
    wf_query_axis axes[WF_MOST_QUERY_AXES]; // x first; stats has its value here
    int axis_count;
    size_t quantile_count;
    wf_term keys[WF_MOST_QUERY_AXES]; // by which stats are grouped
    int key_count;

    // The kernels, as text and checked: [true] finds the range, and [false] gives the answer.
    const char *texts[2];
    wf_kernel *kernels[2];
};

// query.c

wf_status wf_query_read(wf_query *, const wf_query_spec *, wf_error *err);

// Writes the text of the next kernel.
wf_status wf_query_write(wf_query *, wf_error *err);

// columns.c. The arena has `on_failure` set.

// Lists the columns that the formulas may name.
wf_status wf_query_find_columns(wf_query *, const wf_query_spec *, wf_error *err);

// Gives each integer column that the formulas name a type that suits all files of the chain.
// *changed says whether the formulas must be read again.
wf_status wf_query_settle_types(wf_query *, bool *changed, wf_error *err);

// axes.c

wf_status wf_query_read_bins(wf_query *, const char *text, wf_error *err);

// Makes an axis hold the values from `least` to `most`, which are NaN if there are none. `alone`
// says that it is the only axis.
void wf_query_fit_axis(wf_query_axis *, bool alone, double least, double most);

#endif
