// correction.h: one of correctionlib's corrections, as flat arrays that a cache can keep.
#ifndef WF_FRONT_IMPORT_CORRECTION_H
#define WF_FRONT_IMPORT_CORRECTION_H

#include "front/c/imported.h"
#include "front/import/file.h"

typedef enum wf_node_kind {
    WF_NODE_FORMULA,   // `text` is its code, with `count` numbers; a constant is one too
    WF_NODE_BINS,      // `count` edges, and a child for each rank among them, from 0 to `count`
    WF_NODE_EVEN_BINS, // the same, but its numbers are only the first edge and the last
    WF_NODE_KEYS,      // a category of integers, as bins that hold one key each
    WF_NODE_NAMES,     // `count` strings in a row, a child for each, and the default
    WF_NODE_TRANSFORM  // its children are the rule and the content
} wf_node_kind;

enum { WF_NO_NODE = -1 }; // as a child: to get there is a fault

// `text`, `numbers` and `children` are places in the correction's arrays.
typedef struct wf_node {
    int32_t kind, input, wraps, count, text, numbers, children;
} wf_node;

typedef enum wf_input_kind { WF_INPUT_REAL, WF_INPUT_INT, WF_INPUT_STRING } wf_input_kind;

typedef struct wf_correction_input {
    int32_t name; // in the text
    int32_t kind;
    int32_t update; // the wf_op by which each step's value changes it, or WF_OP_CONST for none
} wf_correction_input;

// X(type, name)
#define WF_CORRECTION_ARRAYS(X) \
    X(double, numbers)          \
    X(wf_node, nodes)           \
    X(int32_t, children) X(wf_correction_input, inputs) X(int32_t, steps) X(char, text)

// It has one step, which is a root among its nodes, unless it is compound. The text starts with
// its name.
typedef struct wf_correction {
    int32_t combine; // the wf_op between the steps' values, or WF_OP_CONST to take the last
    // NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarations
#define AS_FIELDS(type, name) \
    type *name;               \
    int32_t name##_size;
    WF_CORRECTION_ARRAYS(AS_FIELDS)
#undef AS_FIELDS
} wf_correction;

// correction_read.c

// The names of all in the file, the compound ones last.
const char **wf_correction_names(wf_import_file *, int *count);
wf_json wf_correction_entry(wf_import_file *, const char *name); // absent if there is none
const wf_correction *wf_correction_read(wf_import_file *, const char *name);

// correction_cache.c

// The one that `key` names; or with no key, the one called `name`, or else the only one.
const wf_correction *wf_correction_load(wf_import_file *, const char *key, const char *name);

// correction_code.c

void wf_import_correction(wf_compiler *, wf_imported *, const wf_correction *);

// tformula.c. Formulas that differ only in their numbers have the same code.

// One of a formula's numbers: a literal, or one of its parameters.
typedef struct wf_tformula_number {
    double value;
    int parameter; // -1 for a literal
} wf_tformula_number;

typedef struct wf_tformula {
    const char *expression;
    const int32_t *variables; // as inputs
    int variable_count;

    int32_t code; // reading sets these. It is a place in the correction's text
    wf_tformula_number *numbers;
    int number_count;
} wf_tformula;

enum { WF_MAX_FORMULA_BYTES = 1 << 13 };
#define WF_CODE_OF_NUMBER "n"

void wf_tformula_read(const wf_import_file *, wf_tformula *, wf_correction *);
wf_inst *wf_tformula_build(wf_compiler *, const char *code, wf_inst *const *inputs,
                           wf_inst *const *numbers);

#endif
