// output.h: an `output` declaration: its kind, its axes, and the accumulators that it needs.
#ifndef WF_FOLD_OUTPUT_H
#define WF_FOLD_OUTPUT_H

#include "base/arena.h"
#include "base/error.h"
#include "data/column.h"

enum { WF_MAX_AXES = 8, WF_MAX_CELLS = 1 << 26 };
enum { WF_MAX_CELLS_OF_KEY = 1 << 22, WF_MAX_KEYED_CELLS = 1 << 30 };
enum { WF_MAX_KEPT = 1 << 24, WF_MAX_PAYLOADS = 64 };

typedef enum wf_axis_kind {
    WF_AXIS_REGULAR,
    WF_AXIS_LOGARITHMIC,
    WF_AXIS_EDGES,
    WF_AXIS_INTEGER,
    WF_AXIS_CATEGORY,
    WF_AXIS_KEY // has no bins of its own: see sparse.h
} wf_axis_kind;

typedef struct wf_axis {
    wf_axis_kind kind;
    int32_t bins;
    const double *edges;      // bins + 1, strictly rising; NULL for categories
    const char *const *names; // categories only
    const char *label, *name; // each NULL if there is none
    wf_type type;             // of keys
    bool of_keys;             // its categories stand for keys: see view.h
} wf_axis;

// Each makes an axis without a label, or says what is wrong with the arguments (WF_ECOMPILE).
wf_status wf_axis_regular(wf_arena *, int64_t bins, double lo, double hi, wf_axis *, wf_error *);
wf_status wf_axis_logarithmic(wf_arena *, int64_t bins, double lo, double hi, wf_axis *,
                              wf_error *);
wf_status wf_axis_edges(wf_arena *, const double *given, size_t count, wf_axis *, wf_error *);
wf_status wf_axis_integer(wf_arena *, int64_t lo, int64_t hi, wf_axis *, wf_error *);
wf_status wf_axis_category(wf_arena *, const char *const *given, size_t count, wf_axis *,
                           wf_error *);

// A numeric axis has slot 0 for underflow, and slot bins + 1 for overflow and NaN.
static inline int32_t wf_axis_slots(const wf_axis *axis) {
    if (axis->kind == WF_AXIS_KEY) return 1;
    return axis->kind == WF_AXIS_CATEGORY ? axis->bins : axis->bins + 2;
}

// X(NAME, name) for each kind of output. A file in kinds/ defines its wf_kind_NAME.
// clang-format off
#define WF_KINDS(X) X(COUNT, count) X(SUM, sum) X(MEAN, mean) X(MIN, min) X(MAX, max) \
    X(HISTOGRAM, histogram) X(ROWS, rows) X(TOP, top) X(INTEGRAL, integral)
// clang-format on

#define WF_KIND_AS_ENUM(NAME, name) WF_OUTPUT_##NAME,
typedef enum wf_output_kind { WF_KINDS(WF_KIND_AS_ENUM) WF_KIND_TOTAL } wf_output_kind;

typedef struct wf_field {
    const char *name;
    wf_shape shape;
    const char *counter; // NULL, or the name of one that lists of equal lengths share in a TTree
} wf_field;

// How many rows an event gives, as far as the code shows. With lists it is always FREELY.
typedef enum wf_fills { WF_FILLS_FREELY, WF_FILLS_AT_MOST_ONCE, WF_FILLS_ONCE } wf_fills;

// Derivatives are sums, which follow a kernel's own outputs: see derivatives.h.
typedef enum wf_derivative {
    WF_NO_DERIVATIVE,
    WF_GRADIENT,
    WF_GRADIENT_OF_WEIGHTS,
    WF_HESSIAN,
    WF_HESSIAN_OF_WEIGHTS
} wf_derivative;

// Event e belongs to replica e mod this. To a module and to devices an integral is a sum whose last
// axis is the replica. A result does not show that axis, but its tally keeps the cells.
enum { WF_INTEGRAL_REPLICAS = 32 };

typedef struct wf_output {
    const char *name;
    wf_output_kind kind;
    bool weighted;   // see wf_output_takes_weights
    bool integer;    // a sum that has fills, all of integer type
    bool replicated; // an integral as a result shows it
    bool hidden;     // the sampler's, which results lose before anyone sees them
    int axis_count;
    wf_axis axes[WF_MAX_AXES];
    int field_count; // rows only
    const wf_field *fields;
    wf_fills fills;
    const char *keep; // NULL, or patterns: see sink/skim.h. The first field is then the event.
    int32_t room;     // the cells that generated code has, if that is more than the axes need; or 0
    wf_derivative derivative;
    int32_t kept;         // how many fills a `top` keeps; 0 for other kinds
    wf_type value_type;   // of those: WF_I64 or WF_U64 if all their values fit that, or else WF_F64
    unsigned value_types; // those that its fills have, as bits
    int payload_count;
    const wf_field *payloads; // single values
} wf_output;

// One cell for each combination of slots, in C order: the last axis varies fastest.
static inline int32_t wf_output_cells(const wf_output *output) {
    int32_t cells = 1;
    for (int i = 0; i < output->axis_count; i++) cells *= wf_axis_slots(&output->axes[i]);
    return cells;
}

static inline int wf_key_axes(const wf_output *output) {
    int count = 0;
    for (int i = 0; i < output->axis_count; i++) count += output->axes[i].kind == WF_AXIS_KEY;
    return count;
}

// Whether its cells depend on the data. It then has wf_output_cells for each of its items.
static inline bool wf_output_is_sparse(const wf_output *output) {
    return output->kept || wf_key_axes(output);
}

// An output as a result has it, given a module's or a result's.
wf_output wf_output_as_shown(const wf_output *);

// Whether wf_tally_sum gives it sums of weights. For an integral they are its value and variance.
static inline bool wf_output_shows_weights(const wf_output *output) {
    return output->weighted || output->replicated;
}

// An output's state is some of these accumulators. With x the value and w the weight, a fill adds:
//
//   count, histogram     FILLS 1
//   weighted histogram   W w;  WW the double w*w
//   sum                  X x (an integer is added exactly, whatever its size)
//   integral             X x
//   mean                 FILLS 1;  X x;  XX product(x, x)
//   weighted mean        FILLS 1;  W w;  WW product(w, w);  X product(w, x);
//                        XX product(t, x) for each term t of product(w, x)
//   min, max             BEST
//
// The terms of product(a, b) are p = a*b and, if p is finite, fma(a, b, -p).
typedef enum wf_role {
    WF_ROLE_FILLS, // a 64-bit count per cell
    WF_ROLE_NANS,  // one count, where there are axes: the fills that had a NaN coordinate
    WF_ROLE_W,     // these four are an exact sum per cell
    WF_ROLE_WW,
    WF_ROLE_X,
    WF_ROLE_XX,
    WF_ROLE_BEST, // a value and its event per cell
    WF_ROLE_COUNT
} wf_role;

enum { WF_WEIGHT_ROLES = 1 << WF_ROLE_W | 1 << WF_ROLE_WW };

static inline bool wf_role_is_sum(wf_role role) { return role >= WF_ROLE_W && role <= WF_ROLE_XX; }

typedef enum wf_need { WF_NEVER, WF_OPTIONAL, WF_REQUIRED } wf_need;
struct wf_state;
struct wf_cell;

// All that the engine knows of a kind. What a fill adds follows from the accumulators.
typedef struct wf_kind {
    const char *name; // as a kernel spells it
    wf_need axes;
    bool has_fields;     // its fills are rows, which a sink takes in event order
    bool takes_value;    // after a fill's coordinates, and before its weight
    bool prefers_lowest; // for its BEST
    // Its accumulators without weights, and with them if it can have any, as bits 1 << role.
    unsigned roles[2];
    void (*describe)(const wf_output *, const struct wf_state *, int32_t cell, struct wf_cell *);
} wf_kind;

extern const wf_kind *const wf_kinds[WF_KIND_TOTAL];

static inline const wf_kind *wf_kind_of(const wf_output *output) { return wf_kinds[output->kind]; }
static inline const char *wf_output_kind_name(wf_output_kind kind) { return wf_kinds[kind]->name; }

// A kernel cannot declare a weighted count, but a count that has been scaled is one.
static inline bool wf_output_takes_weights(wf_output_kind kind) { return wf_kinds[kind]->roles[1]; }

bool wf_output_has(const wf_output *, wf_role);

// Whether two outputs are declared alike, apart from the labels and names of their axes.
bool wf_output_equal(const wf_output *, const wf_output *);

const char *wf_axis_kind_name(wf_axis_kind); // as a kernel spells it

// A row is 64-bit words: its event, its ordinal among that event's rows of this output, each value
// as a wf_scalar with a list's length in place of the list, and then the values of each list.
bool wf_row_has_lists(const wf_output *);
size_t wf_row_head_words(const wf_output *);                // all that comes before the lists
size_t wf_row_size(const wf_output *, const uint64_t *row); // in words

// A FILL gives records of one size, each with an event and an ordinal. A row without lists is
// one record. Otherwise its head is one, and the lists' values follow in as many as they need.
// Bits above a value's type, a NaN's payload and words that are left over may be anything.
size_t wf_row_words(const wf_output *); // in a record

#endif
