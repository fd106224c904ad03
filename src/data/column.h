// column.h: what a kernel asks for, and the chunks of events that it is given.
#ifndef WF_DATA_COLUMN_H
#define WF_DATA_COLUMN_H

#include "data/buffer.h"
#include "data/type.h"

enum { WF_MAX_RANK = 6 };

// The form of a column's entry, a parameter, a table or a field of a row: `T x`, `T x[3][2]`,
// `T x[]` or `T x[][2]`. Values lie in C order.
typedef struct wf_shape {
    wf_type type;
    bool open; // the first dimension is `[]`: a list per event, or a table's rows
    int rank;  // how many fixed dimensions follow
    int32_t extents[WF_MAX_RANK];
    int nested;      // columns only: how many more `[]` follow the first, as in `T x[][]`
    bool is_string;  // stored columns only: the innermost lists hold characters
    bool is_complex; // declarations only: the last dimension is a real and an imaginary part
} wf_shape;

// How many values the fixed dimensions hold: 1 if there are none.
static inline int32_t wf_shape_width(const wf_shape *shape) {
    int32_t width = 1;
    for (int i = 0; i < shape->rank; i++) width *= shape->extents[i];
    return width;
}

// And how many bytes.
static inline size_t wf_shape_bytes(wf_shape shape) {
    return (size_t)wf_shape_width(&shape) * wf_type_size(shape.type);
}

// An `input` declaration.
typedef struct wf_input {
    const char *name;
    wf_shape shape;
    const char *const *columns; // its names in a file, at least one: the first that exists is read
    int column_count;
    // Whether a file may lack it. Each event then holds `fallback`: wf_shape_width values, or for a
    // list `fallback_length` items of that width (none, for `= {}`).
    bool optional;
    const void *fallback;
    int32_t fallback_length;
    bool unused; // by any code, so its column is checked but not read, and chunks hold zeros
    // A nested input is a flat list of each event's values, and `shape.nested` hidden lists of int
    // follow it. That of level k says where each list at depth k ends among the event's items of
    // the next depth. They have its columns, and devices see nothing but flat lists.
    int level;
} wf_input;

// One input's values in one chunk, already in the declared type. Bools are 0 or 1.
typedef struct wf_column {
    const void *values; // aligned to their type; no padding is promised
    // Lists only: event i has the items from offsets[i] up to offsets[i + 1], each of the shape's
    // width, counted from `values`. offsets[0] need not be 0, so a chunk can be cut without a copy.
    const int32_t *offsets;
    int32_t longest; // lists only: no event has more items than this
    bool present;    // false if the values are the input's fallback
    wf_space *space; // where `values` and `offsets` lie; NULL on the host
    bool from_zero;  // lists only: offsets[0] is known to be 0, without a look
    // 0, or the distance in bytes to the memory that the next chunk's values will be copied from. A
    // core prefetches that while it computes.
    intptr_t next;
} wf_column;

// The column without its first `skipped` events.
static inline wf_column wf_column_after(const wf_column *column, const wf_shape *shape,
                                        uint64_t skipped) {
    wf_column rest = *column;
    if (shape->open) {
        rest.offsets += skipped;
        rest.from_zero &= !skipped;
    } else {
        size_t bytes = wf_shape_bytes(*shape);
        rest.values = (const char *)rest.values + skipped * bytes;
    }
    return rest;
}

// Generated code indexes a chunk's events and each column's values with 32-bit integers.
#define WF_MAX_CHUNK (INT32_C(1) << 30)

// Consecutive events. It borrows its memory.
typedef struct wf_chunk {
    uint64_t first_event; // position in the whole job
    int32_t events;
    const wf_column *columns; // one for each input, in order of declaration
} wf_chunk;

// One of the members of a table of structs. Its values lie in that table, or in a hidden one behind
// it.
typedef struct wf_table_member {
    const char *name; // as in "position.x"
    wf_shape shape;
    int table;      // counted from the declared one
    int32_t column; // where it starts in that table's row
} wf_table_member;

// Then its structs are also rows of numbers, in the members' order.
static inline bool wf_is_one_table(const wf_table_member *members, int count) {
    while (count && !members[count - 1].table) count--;
    return !count;
}

// A table's values, in the declared type: `rows` items of its shape's width.
typedef struct wf_table {
    const void *values;
    int32_t rows;
    bool present;  // false for an optional table that was not bound
    char hash[33]; // from wf_table_hash, or empty
} wf_table;

#endif
