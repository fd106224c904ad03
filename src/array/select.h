// select.h: finds the items of some ranks, in passes that each need little memory.
//
// A sample suggests a bracket around each rank. A pass counts the items around the brackets
// exactly, and keeps those within: all of them if they are few, and else the next sample.
#ifndef WF_ARRAY_SELECT_H
#define WF_ARRAY_SELECT_H

#include "array/workspace.h"

enum { WF_MOST_QUANTILES = 256, WF_MOST_RANKS = 2 * WF_MOST_QUANTILES, WF_MOST_BRACKETS = 2048 };

// Keys rise with the items. Both zeros have the same, and NaN has none.
int64_t wf_key_of(wf_type, wf_scalar);
wf_scalar wf_scalar_of_key(wf_type, int64_t key);

// Returns false if an item is NaN.
bool wf_load_keys(wf_type, const void *items, int64_t step, size_t count, int64_t *keys);

// Moves the keys of some rising ranks to their places.
void wf_partition(int64_t *keys, size_t count, const uint64_t *ranks, size_t rank_count);

// Items that lie one after another, in the memory of a site or, if that is staged, of the host.
typedef struct wf_items {
    wf_array_site *site;
    wf_type type;
    const void *values;
    uint64_t count;
} wf_items;

// Gives the keys of some rising ranks, unless it sets *has_nan. With no workspace, it uses no
// kernel.
wf_status wf_select_ranks(wf_workspace *, wf_items, const uint64_t *ranks, size_t rank_count,
                          int64_t *keys, bool *has_nan, wf_error *err);

typedef struct wf_bracket {
    int64_t low, high; // keys
} wf_bracket;

// The state between passes. The caller sets the ranks before it first calls wf_selection_advance.
typedef struct wf_selection {
    wf_type type;
    uint64_t items, passes;
    uint64_t ranks[WF_MOST_RANKS];
    int64_t keys[WF_MOST_RANKS];
    bool is_known[WF_MOST_RANKS];
    int rank_count;
    int variant; // of brackets.wf, if every pass is to have the same; or 0

    // For the next pass. There is none once there are no brackets.
    wf_bracket brackets[WF_MOST_BRACKETS];
    int bracket_count;
    double within; // about how many items they hold
} wf_selection;

// Starts with one bracket, around all keys.
void wf_selection_start(wf_selection *, wf_type);

// The VARIANT of brackets.wf that the next pass needs.
int wf_selection_variant(const wf_selection *);

// Sets the parameters of a job that has that kernel. It is to keep this share of the items.
wf_status wf_selection_bind(wf_selection *, wf_job *, double share, wf_error *err);

// Takes a pass's counts, and what it kept, which `is_all` that was within the brackets or a sample.
wf_status wf_selection_advance(wf_selection *, wf_workspace *, const wf_result *, wf_items kept,
                               bool is_all, wf_error *err);

bool wf_selection_met_nan(const wf_result *);
wf_status wf_selection_refuse_change(wf_error *err);

#endif
