// loop.h: how a sweep gets through a loop, by running its iterations again.
//
// Each is a copy of the body, without effects and on variables of its own, followed by the sweep
// of that copy. Whatever the sweep then does not need is dropped: values, tapes and checkpoints.
#ifndef WF_OPT_DIFF_LOOP_H
#define WF_OPT_DIFF_LOOP_H

#include "opt/diff/diff.h"

// A variable that the loop uses and does not declare.
typedef struct wf_outer_var {
    wf_var *var;
    int writes;
    bool read_deep;      // in an inner loop or a call
    const wf_inst *step; // of a counter: the STORE that adds a constant in each iteration
    wf_inst *start;      // a scalar's value as the loop begins
    wf_var *snapshot;    // an array that still has its values of that time
    wf_var *tape;        // a scalar's value as each iteration begins
} wf_outer_var;

typedef struct wf_loop {
    wf_inst *inst;
    wf_outer_var *vars;
    int var_count;
    int32_t trips; // the most iterations that it completes, or -1 if that is not known
    bool exact;    // it always completes so many
    bool taped;
    wf_var *begun;  // counts the iterations
    wf_inst *index; // of the one in progress
} wf_loop;

// loop.c. The first has a primal loop record what the sweeps need.
wf_loop *wf_record_loop(wf_diff *, wf_inst *);
bool wf_is_worth_taping(wf_diff *, const wf_inst *); // if it lies in a taped loop, and no inner one
wf_var *wf_build_array_like(wf_diff *, wf_builder *, const wf_var *, int32_t copies);
wf_inst *wf_build_size(wf_diff *, wf_builder *, const wf_var *array);
// Copies `size` values. Either place may be NULL for the start.
void wf_build_copying(wf_builder *, wf_var *to, wf_inst *to_at, wf_var *from, wf_inst *from_at,
                      wf_inst *size);

// Builds the sweep of one iteration's copy.
typedef void wf_sweeper(void *context, wf_builder *, wf_block *copy);

typedef struct wf_replay {
    wf_diff *d;
    wf_loop *loop;
    wf_inst *count;  // of iterations
    bool partial;    // the last of those is the one that left the loop
    wf_var **states; // by outer variable: what goes from one iteration to the next, or NULL
    bool *sums;      // likewise: iterations only add to it
    wf_sweeper *sweep;
    void *context;
} wf_replay;

// replay.c. `so_far` says that the sweep starts inside the loop, and wants the earlier iterations.
void wf_replay_loop(wf_diff *, wf_builder *, wf_inst *, bool backwards, bool so_far, wf_sweeper *,
                    void *context);
// Runs an iteration on the states. It either sweeps that, or advances them, or both.
void wf_build_iteration(const wf_replay *, wf_builder *, wf_inst *index, bool sweeps,
                        bool advances);

// copy.c. Copies a loop's body into a BLOCK, which is left where the loop was if `may_leave`.
// `stand_ins` are by outer variable, and `index` is the iteration's.
wf_inst *wf_copy_body(wf_diff *, wf_builder *, const wf_loop *, wf_var *const *stand_ins,
                      wf_inst *index, bool may_leave);

// checkpoints.c. Sweeps the iterations from the last to the first.
void wf_reverse_from_checkpoints(const wf_replay *, wf_builder *);

#endif
