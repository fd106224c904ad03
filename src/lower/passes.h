// passes.h: the passes of lowering, and the tools that they share. lower.c has their order.
#ifndef WF_LOWER_PASSES_H
#define WF_LOWER_PASSES_H

#include "lower/lower.h"
#include "opt/opt.h"

void wf_expand_fills(wf_lowered *);
void wf_flatten_loop(wf_lowered *);
void wf_flatten_reads(wf_lowered *);
void wf_count_steps(wf_lowered *);
void wf_hoist(wf_lowered *);
void wf_place_data(wf_lowered *);
wf_status wf_place_tiles(wf_lowered *, wf_error *err);
void wf_plan_sort(wf_lowered *);
wf_status wf_place_arrays(wf_lowered *, wf_error *err);
void wf_refill(wf_lowered *);
void wf_find_varying(wf_lowered *);
void wf_forget_varying(wf_lowered *);
void wf_mask(wf_lowered *);

// Whether a sort would scatter a GPU's reads for nothing. Three lengths have far more combinations
// than a batch has warps, and their lists together outgrow the cache.
bool wf_sorting_scatters(const wf_lowered *);

// Complete the schedule: what inlining needs, and then what depends on the code.
wf_status wf_choose_early(wf_lowered *, wf_error *err);
void wf_choose_late(wf_lowered *);
void wf_choose_blocks(wf_lowered *); // once the tiles are placed

// The cost of one round of the loop that wf_refill would choose, or 0 if there is none.
int64_t wf_ragged_loop_cost(wf_lowered *);

// Builds a loop that clears the first `size` values of an array.
void wf_build_zeroing(wf_builder *, wf_var *array, wf_inst *size);

// Builds the slot of `x` on an axis. `edges` holds the axis's table from one call to the next.
wf_inst *wf_build_slot(wf_builder *, const wf_axis *, wf_var **edges, wf_inst *x, bool gpu);

static inline bool wf_for_gpu(const wf_lowered *lowered) {
    return lowered->target.dialect != WF_DIALECT_C;
}

#endif
