// formula.h: translates the formulas of one-liners, which follow TTree::Draw, into kernel text.
//
// A mistake sets the message and jumps to the arena's `on_failure`, which must be set.
#ifndef WF_FRONT_FORMULA_FORMULA_H
#define WF_FRONT_FORMULA_FORMULA_H

#include "base/arena.h"
#include "data/column.h"

typedef struct wf_formula_column {
    const char *name;    // NULL for the one array of a file, which takes the first name offered
    const char *alias;   // NULL, or a shorter name
    const char *path;    // NULL, or as in wf_stored_column
    const char *refusal; // NULL, or why it cannot be read
    wf_shape shape;
    bool in_text;      // where people spell names loosely
    const char *input; // the kernel's name for it; NULL while no formula has used it
} wf_formula_column;

// The loops over the elements of lists and arrays. Loop k runs over the k-th dimension that each
// column leaves without an index, as far as the shortest of them goes.
typedef struct wf_formula_loops {
    int id, counters;
    int followers;                       // how many dimensions of columns run along them so far
    const char *bounds[WF_MAX_RANK + 1]; // NULL where a counter just stays at 0
    const char *guard;                   // NULL, or the test that every index is in range
    bool inside_alt;
    bool numbered, counted; // whether Iteration$ and Length$ are asked for
} wf_formula_loops;

typedef struct wf_formula {
    wf_arena *arena;
    wf_status status; // after a jump; WF_OK there means that memory ran out
    wf_error *err;

    const char *origin, *advice; // for messages: where the columns are, and how to see them
    wf_formula_column *columns;
    int column_count;

    const char *helpers; // the functions that the translations call, or ""
    int loops_made;
    wf_formula_loops *loops;

    const char *title, *text, *at; // what is being read
    int nesting;
} wf_formula;

// Arithmetic is in double. Integers stay so only where nothing would be rounded.
typedef enum wf_term_kind {
    WF_TERM_REAL,
    WF_TERM_SIGNED,
    WF_TERM_UNSIGNED, // of 64 bits
    WF_TERM_NATURAL   // it fits either
} wf_term_kind;

typedef struct wf_term {
    const char *code;
    wf_term_kind kind;
    bool compound;         // a cast would need parentheses around it
    bool column;           // it is a column's value and no more
    bool truth;            // it is the outcome of a test
    const char *outermost; // NULL, or the operator that is applied last, outside parentheses
    const char *source;    // as it was typed; only wf_formula_read sets it
} wf_term;

// formula.c

// Reads up to `most` formulas with colons between them, and returns how many there are. `title`
// names the text in messages.
int wf_formula_read(wf_formula *, const char *title, const char *text, wf_term *out, int most);

wf_term wf_formula_expression(wf_formula *);
bool wf_formula_accept(wf_formula *, const char *symbol);
void wf_formula_expect(wf_formula *, const char *symbol);
const char *wf_formula_real(wf_formula *, wf_term);
const char *wf_formula_print(wf_formula *, const char *format, ...) WF_PRINTF(2, 3);
_Noreturn void wf_formula_reject(wf_formula *, wf_status, const char *where, const char *format,
                                 ...) WF_PRINTF(4, 5);

// names.c

// Reads a column with its indices, a constant or a call.
wf_term wf_formula_name(wf_formula *);

// Takes all the rest of the text as a column's name, if there is such a column.
bool wf_formula_whole_name(wf_formula *, wf_term *out);

// Wraps statements, which have no indentation, in the loops and their guard.
const char *wf_formula_loop(wf_formula *, const wf_formula_loops *, const char *statements);

// Puts whole lines in braces, after a head such as "if (x)".
const char *wf_formula_block(wf_formula *, const char *head, const char *body);

#endif
