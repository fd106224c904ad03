// lower.h: rewrites a kernel for one device and one schedule, until an emitter need only print it.
#ifndef WF_LOWER_LOWER_H
#define WF_LOWER_LOWER_H

#include "fold/totals.h"
#include "ir/ir.h"
#include "lower/polynomial.h"
#include "lower/prologue.h"
#include "schedule/space.h"

// Everything, apart from the kernel and the device, that the generated code depends on.
typedef struct wf_recipe {
    wf_schedule schedule;
    uint64_t max_steps;
    int32_t longest; // no list or table will be longer; it matters only to wf_has_growing_arrays
} wf_recipe;

// A way into an accumulator. An exact sum has one for each term that its fills add, because the
// terms differ in magnitude, and a channel's fast path follows the magnitude of what it is given.
typedef struct wf_channel {
    const wf_accumulator *accumulator;
    int term;
    wf_type type; // of a sum's values
    // Its place among the thread's own counters, windows, best values or bases of tiles, or -1.
    int slot;
    // Its tile, a copy near the threads: in a GPU block's local memory, or on a CPU's stack.
    int words;     // for each cell; 0 if there is no tile
    int rows;      // the cells that it holds at once
    int bit_words; // for the low bits of counts that have no row
    int record_at; // its place in what a GPU block leaves for another to add up
    int replicas;  // threads take turns among this many copies
    int tile_at;   // in 32-bit words on a GPU, and in 64-bit words on a CPU
    int far;       // 1 + twice its far tile + its term there, or 0
    int backstop;  // the channel whose tile spans all doubles, and takes what this one's misses; or
                   // 0
    bool in_tile;  // it has no axes, but its fills name cell 0
} wf_channel;

enum { WF_MOST_BIT_PLANES = 3 }; // then only an eighth of the fills reach the totals

// A constant array or a parameter, in the read-only data. That begins with the seed and then a
// wf_table_header for each table and each copy of one, and ends with their values.
typedef struct wf_datum {
    const wf_var *var;
    size_t at;
} wf_datum;

typedef struct wf_table_header {
    int32_t start; // in values of the table's type, from the beginning of the data
    int32_t rows;
    int32_t present;
} wf_table_header;

// A table in another layout. Either it has a cell for each row, with the values at some distances
// from one place in that row. Or, if there are no distances, it is a grid in tiles: a line runs
// along the last axis, and each band of a few lines is stored column by column.
enum { WF_MOST_IN_CELL = 64, WF_TILE_LINES = 4 };

typedef struct wf_table_copy {
    int table;
    int32_t place;
    wf_polynomial *distances;
    int count;
} wf_table_copy;

static inline int wf_cell_width(const wf_table_copy *copy) { return copy->count + copy->count % 2; }

// Events are sorted a batch at a time. A CPU's copies lie a stride apart, which leaves room for a
// last gang and keeps them out of each other's cache sets.
enum {
    WF_MOST_SORT_KEYS = 4,
    WF_SORT_BUCKETS = 1024,
    WF_SORT_BATCH = 2048,
    WF_GPU_SORT_BATCH = 4096
};
enum { WF_SORT_STRIDE = WF_SORT_BATCH + 80 };

// How an output's rows reach its columns. An event that has one row stores it at its own place, and
// those that have one or none compact theirs as they go. Any others are appended as they come, to
// records on a CPU and to a spool on a GPU, and are put in order afterwards.
typedef enum wf_row_route {
    WF_ROWS_NONE,
    WF_ROWS_STORED,
    WF_ROWS_COMPACTED,
    WF_ROWS_APPENDED
} wf_row_route;

enum { WF_PLACES_BEFORE_COLUMNS = 4 };

typedef struct wf_row_plan {
    wf_row_route route;
    int places_at, locals_at; // GPU: in the table of row_places.h, and among the tiles
} wf_row_plan;

static inline bool wf_is_direct(wf_row_route route) {
    return route == WF_ROWS_STORED || route == WF_ROWS_COMPACTED;
}

// The events whose spooled rows one block puts in order.
static inline int wf_spool_tile(const wf_target *target) {
    int tile = target->serial ? 32 : 128;
    return tile < target->max_block ? tile : target->max_block;
}

// The 32-bit words of an output's tile of entries, or 0 if it has none.
static inline int wf_entry_tile_words(const wf_output *output, int rows) {
    if (!wf_key_axes(output) || wf_output_has(output, WF_ROLE_BEST)) return 0;
    return (2 * wf_key_axes(output) + 5) * rows + rows / 4;
}

// The 64-bit words of an entry in a GPU's table, where a best value has a lock.
static inline int wf_gpu_entry_words(const wf_output *output) {
    return wf_key_axes(output) + 1 + (wf_output_has(output, WF_ROLE_BEST) ? WF_BEST_WORDS : 2);
}

typedef struct wf_lowered {
    wf_module module; // the code is its own; the declarations are the source's
    wf_target target;
    wf_recipe recipe; // its schedule has every choice made
    int registers;    // in a gang; 0 where the code is scalar
    bool *pairs;      // NULL, or by instruction and then by variable: see pairs.c

    wf_layout layout;
    wf_channel *channels;
    int channel_count;
    int counter_count, window_count, base_count, best_count; // the slots of each kind
    int tile_words, record_words;
    int memo_count, tile_fills, tile_replicas; // for the tiles of a CPU's layout
    int room_at, tickets_at;                   // among the tiles: for combining, and for refilling
    int entry_tile_at, entry_rows;             // see gpu_sparse.h
    wf_row_plan *rows;                         // for each output
    int row_places;                            // 0 if there are no rows
    int noted_values, row_ticket;              // the second is among the tiles
    int runs_at, run_words; // among the tiles, to transpose; the words for each thread
    unsigned traits;
    bool calls_fills; // those of outputs with axes are too many to be inline

    int sort_keys[WF_MOST_SORT_KEYS], sort_key_count; // the lists whose lengths steer the code
    size_t sort_at; // among a GPU's tiles, or in a CPU's scratch memory

    bool spread;                  // a gang has one event, and its lanes go across loops
    wf_var *resume;               // 1 + the queue that a whole gang is on its way from, or 0
    int queue_count;              // of a CPU that gathers
    size_t queues_at, queue_rows; // in scratch memory

    wf_prologue prologue;
    wf_datum *data;
    int datum_count;
    wf_table_copy *copies;
    int copy_count;
    size_t data_bytes;                 // before the tables' values
    size_t scratch_bytes, array_bytes; // the second is the local arrays' part
    bool counts_steps;                 // no bound on the loops was found
    // If a GPU block has no more events than this, no count reaches 2^32 there, unless it may wrap.
    int32_t block_events;
    bool counts_may_wrap;
} wf_lowered;

static inline bool wf_is_paired(const wf_lowered *lowered, const wf_inst *inst) {
    return lowered->pairs && lowered->pairs[inst->id];
}

static inline bool wf_holds_pairs(const wf_lowered *lowered, const wf_var *var) {
    return lowered->pairs && lowered->pairs[lowered->module.inst_count + var->id];
}

// The events that a queue has room for. Less than a gang waits in each when another gang starts.
static inline int wf_queue_room(const wf_lowered *lowered) {
    return (lowered->queue_count + 1) * lowered->recipe.schedule.lanes + 8;
}

// The source is only read, and must outlive *out. Unless the code is `masked`, a gang's branches
// stay branches: it is for study, and cannot be emitted. `dump`, if any, gets the code after each
// pass.
wf_status wf_lower(const wf_module *source, const wf_target *, const wf_recipe *, bool masked,
                   wf_text *dump, wf_lowered **out, wf_error *err);
void wf_lowered_free(wf_lowered *);

// Whether a channel's fills name a cell.
static inline bool wf_has_cells(const wf_lowered *lowered, const wf_channel *c) {
    if (c->in_tile) return true;
    return lowered->module.outputs[c->accumulator->output].axis_count && !c->accumulator->is_pinned;
}

// By how much an integer is greater in each lane than in the one before, or 0 if that is not known.
// If it need only be `likely`, it may have been clamped. The second gives the operand that it has
// its step from.
int32_t wf_lane_step(const wf_inst *, bool likely);
const wf_inst *wf_stepping_operand(const wf_inst *);

bool wf_has_route(const wf_lowered *, wf_row_route);

// Fills an empty `out` with the read-only data, which is never empty and must be aligned to 8
// bytes.
wf_status wf_lowered_pack(const wf_lowered *, const wf_bindings *, wf_text *out, wf_error *err);

#endif
