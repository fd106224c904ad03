// passes.h: the passes of lowering, and the tools that they share. lower.c has their order.
#ifndef WF_LOWER_PASSES_H
#define WF_LOWER_PASSES_H

#include "lower/lower.h"
#include "opt/opt.h"

void wf_expand_fills(wf_lowered *);
void wf_expand_rows(wf_lowered *); // the first part of that
void wf_pin_cells(wf_lowered *);
void wf_expand_tops(wf_lowered *); // and the second
void wf_route_rows(wf_lowered *);
void wf_flatten_loop(wf_lowered *);
void wf_flatten_reads(wf_lowered *);
void wf_count_steps(wf_lowered *);
wf_status wf_count_chains(wf_lowered *, wf_error *err);
void wf_hoist(wf_lowered *);
void wf_place_data(wf_lowered *);
wf_status wf_place_tiles(wf_lowered *, wf_error *err);
wf_status wf_place_entry_tile(wf_lowered *, wf_error *err);
void wf_place_far_tiles(wf_lowered *);
void wf_plan_sort(wf_lowered *);
wf_status wf_place_arrays(wf_lowered *, wf_error *err);
void wf_spread(wf_lowered *);
void wf_coalesce(wf_lowered *);
void wf_gather(wf_lowered *);
void wf_refill(wf_lowered *);
void wf_find_varying(wf_lowered *);
void wf_forget_varying(wf_lowered *);
void wf_drop_votes(wf_lowered *);
void wf_mask(wf_lowered *);
void wf_join_records(wf_lowered *);
void wf_find_pairs(wf_lowered *); // comes last, since its notes cannot grow

// Whether a sort would scatter a GPU's reads for nothing. Three lengths have far more combinations
// than a batch has warps, and their lists together outgrow the cache.
bool wf_sorting_scatters(const wf_lowered *);

// Complete the schedule: what inlining needs, and then what depends on the code.
wf_status wf_choose_early(wf_lowered *, wf_error *err);
void wf_choose_late(wf_lowered *);
void wf_choose_blocks(wf_lowered *); // once the tiles are placed

// Those of WF_TRAIT_GATHERS that the code has.
unsigned wf_gathering_traits(wf_lowered *);

// The most work, by wf_weigh, that lies behind any one branch or way out. It too needs to know
// what is varying. If memory runs out it gives -1, and leaves the code of no use.
int64_t wf_heaviest_stop(wf_lowered *);

// The cost of one round of the loop that wf_refill would choose, or 0 if there is none.
int64_t wf_ragged_loop_cost(wf_lowered *);

// Builds a loop that clears the first `size` values of an array.
void wf_build_zeroing(wf_builder *, wf_var *array, wf_inst *size);

// A value as a wf_scalar, in a U64. NaNs become canonical.
wf_inst *wf_build_word(wf_builder *, wf_inst *x);

// Posts one term of a FILL that has keys: a float, an integer, or for WF_ROLE_BEST a rank.
void wf_build_entry(wf_builder *, const wf_inst *fill, wf_inst *cell, wf_role, wf_inst *x);

// A constant, or data if the module's numbers are open.
wf_inst *wf_build_number(wf_builder *, wf_type, wf_scalar bits);

// Builds the slot of `x` on an axis. `edges` holds the axis's table from one call to the next.
wf_inst *wf_build_slot(wf_builder *, const wf_axis *, wf_var **edges, wf_inst *x, bool gpu);

// By instruction, its likely cost with all that it runs. These need to know what is varying.
#define WF_HEAVIEST (INT64_C(1) << 40)
int64_t *wf_weigh(wf_module *);
int64_t wf_guess_trips(const wf_inst *loop);
bool wf_sheds_lanes(const wf_inst *); // some, but not all, may leave for a target around it
bool wf_is_ragged(const wf_inst *);   // it is a loop that lanes leave one by one
int64_t wf_block_weight(const int64_t *weights, const wf_block *);

// Whether a variable is, or stands for, the count of an event's steps.
bool wf_is_step_count(const wf_var *);

// A mask cannot be reached lane by lane, so a bool that must be is held as an integer.
static inline wf_type wf_storable_type(wf_type type) { return type == WF_BOOL ? WF_I32 : type; }

static inline wf_inst *wf_build_storable(wf_builder *b, wf_inst *x) {
    return x->type == WF_BOOL ? wf_build_select(b, x, wf_build_int(b, 1), wf_build_int(b, 0)) : x;
}

static inline wf_inst *wf_build_stored(wf_builder *b, wf_inst *held, wf_type type) {
    return type == WF_BOOL ? wf_build_with(b, WF_OP_NE, held, 0) : held;
}

static inline bool wf_for_gpu(const wf_lowered *lowered) {
    return lowered->target.dialect != WF_DIALECT_C;
}

#endif
