// ir.h: a checked kernel, as typed and structured code over scalars and flat arrays of scalars.
//
// Structs, pointers and arguments that are lists, tables, outputs or functions do not reach this
// far: a struct is one variable for each field, a pointer is a variable and an offset, and a
// function is copied for each combination of things that it is given.
//
// An instruction is also the value that it yields. It may be used later in its own block, or in
// blocks nested there, and the same goes for a variable and its DECLARE. Anything else that must
// outlive a block goes through a variable. No call is recursive.
#ifndef WF_IR_IR_H
#define WF_IR_IR_H

#include "base/arena.h"
#include "base/text.h"
#include "data/streams.h"
#include "fold/output.h"
#include "ir/ops.h"
#include "ir/sampler.h"

// Limits that the front end enforces, so that no later stage needs to.
enum {
    WF_MAX_NESTING = 1024,        // blocks inside blocks, counted through calls
    WF_MAX_LOCAL_VALUES = 1 << 20 // in one local array, growing ones at run time too
};

// What a #line calls the line that starts at an offset.
typedef struct wf_line_mark {
    uint32_t offset;
    int line;
    const char *file;
} wf_line_mark;

typedef struct wf_source_file {
    const char *name;
    const char *text;
    size_t size;
    bool library;        // embedded, not the user's
    wf_line_mark *marks; // in order
    int mark_count;
} wf_source_file;

typedef struct wf_location {
    const wf_source_file *file; // NULL if there is none
    uint32_t offset, size;      // in bytes
} wf_location;

static inline bool wf_is_users(wf_location where) { return where.file && !where.file->library; }

bool wf_is_builtin(wf_location); // in stdlib/builtin/

typedef enum wf_storage {
    WF_STORAGE_LOCAL,     // opened by a DECLARE
    WF_STORAGE_VALUE,     // a scalar parameter; the function may store to its copy
    WF_STORAGE_REFERENCE, // a parameter that is a caller's variable; two may be the same one
    WF_STORAGE_STATE, // shared by all functions, and zero at the start of each event; never grows
    WF_STORAGE_CONSTANT, // the rest are read-only
    WF_STORAGE_INPUT,    // this event's values of an input
    WF_STORAGE_PARAM,
    WF_STORAGE_TABLE
} wf_storage;

typedef struct wf_var {
    const char *name; // for people only
    wf_storage storage;
    wf_type type; // one of the seven; loading from a narrow input, param or table widens to I32
    bool array;
    // The values in a local or constant array. A local one may grow with the lists: with no list
    // or table longer than L >= 1 it holds at most size * L^degree, and DECLARE has the real
    // number.
    int32_t size;
    int degree;
    const wf_scalar *values; // of a constant
    bool opaque;             // no pass may look at those
    bool is_tape;            // a local array that needs no zeroing
    int index;               // of an input, param or table, in the module's list
    int id;                  // below the module's var_count

    // For lowering alone.
    bool varying;      // the lanes of a gang may hold different values
    size_t scratch_at; // 1 + its place in scratch memory, if it is too large for the stack
} wf_var;

typedef enum wf_fault_kind {
    WF_FAULT_ASSERT,     // .text is the condition
    WF_FAULT_CONVERSION, // the quoted value does not fit the type that .text names
    WF_FAULT_ARRAY_SIZE  // the quoted length of the array .text is negative or too large
} wf_fault_kind;

typedef struct wf_inst wf_inst;
typedef struct wf_function wf_function;

typedef struct wf_block {
    wf_inst *first, *last;
} wf_block;

struct wf_inst {
    wf_op op;
    wf_type type; // of the value, if the op yields one
    int id;       // below the module's inst_count
    int arg_count;
    wf_inst **args;
    wf_inst *next;
    wf_location where;

    wf_scalar bits;
    wf_var *var;
    int index;
    wf_fault_kind fault;
    const char *text; // for a fault's message; CHECK_INDEX has the array as the user wrote it
    wf_function *callee;
    wf_var **references; // one for each of the callee's
    wf_inst *target;
    wf_block body, otherwise;

    // For lowering alone.
    wf_inst *replacement; // what its users must use instead
    wf_inst *mask;        // the lanes that it acts for
    // A value differs between lanes; lanes part ways in an IF, BLOCK or LOOP; a STORE must spare
    // the lanes that are not active.
    bool varying;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): `inst` is a name being declared
#define WF_EACH(inst, block) for (wf_inst *inst = (block)->first; inst; inst = inst->next)

// A function yields nothing. It stores its results through references, and a `return` is an EXIT
// from a BLOCK around its body. A reference to an array is only ever given an array.
struct wf_function {
    const char *name;
    wf_var **values;
    int value_count;
    wf_var **references;
    int reference_count;
    wf_block body;
    bool is_inline; // its author asks for a copy at each call
    int id;         // below the module's function_count

    // If it declares any: by value, NULL or the derivative of its results, which are its first
    // references. That takes the same operands, followed by those results as values.
    wf_function **derivatives;
    int result_count;
};

typedef struct wf_param {
    const char *name;
    wf_shape shape;
    const void *initial; // in the shape's type; NULL if each run must set it
} wf_param;

// A grid is a table with a row for each of its cells, in C order. Hidden tables follow it: the
// coordinates along each axis, as doubles, and then one that has a row if those are the edges of
// bins, and none if they are nodes. So only the front end and the binding know of grids.
typedef struct wf_table_decl {
    const char *name;
    wf_shape shape;
    bool optional;
    int grid_rank;                  // 0 for a plain table
    const char *const *axis_names;  // NULL, or what a grid's files call each of its axes
    bool is_mask;                   // it is bound sorted, with no ranges that overlap
    const wf_table_member *members; // of a table of structs
    int member_count;
    bool hidden;
    wf_var *var;       // of a hidden one
    bool sizes_arrays; // some local array grows with it
} wf_table_decl;

// A correction or a model. It has become ordinary code and constants, if it was given a file.
typedef struct wf_import {
    const char *name;
    bool is_model;
    const char *path, *key; // NULL if it was not
    char hash[33];          // of the file
} wf_import;

typedef struct wf_module {
    wf_arena arena; // holds everything below
    wf_input *inputs;
    wf_param *params;
    wf_table_decl *tables;
    wf_output *outputs;
    wf_import *imports;
    int input_count, param_count, table_count, output_count, import_count;
    wf_function *event;      // has no parameters
    wf_function **functions; // once passes have listed them: those in use, callees first
    int listed, function_count, var_count, inst_count;
    wf_sampler sampler;
    bool open_numbers;   // see wf_open_numbers
    bool growing_arrays; // wf_build_declare sets it
    int arithmetic;      // the latest revision that changed one of its calls, or 0
    bool is_direct;      // it has GET or PUT
    bool prints;         // under a debugger
    bool draws;          // from wf_draws_own_numbers
    // Names the kernel's meaning: a hash of its tokens after preprocessing, includes and all.
    uint8_t fingerprint[16];
    const char *name;         // of its main file
    const char **other_files; // its further sources, and what it includes from a disk
    int other_file_count;
    const struct wf_module
        *original; // if this is that one with derivatives; it has the same faults
} wf_module;

// What a run gives a kernel besides its events.
typedef struct wf_bindings {
    uint64_t seed;
    uint64_t max_steps;
    const void *const *params; // each in its shape's type
    const wf_table *tables;
    uint64_t revision;  // raise it, between runs, after a change to the seed or a parameter
    wf_streams streams; // may change between runs; empty unless the module draws
    // What GET and PUT reach. Addresses count from `memory`, which on the host is NULL.
    wf_space *space;
    void *memory;
    struct wf_entry_list *entry_list; // NULL, or as in fold/sparse.h
} wf_bindings;

void wf_module_free(wf_module *); // the module itself is from calloc

// The type in which code holds a value that is stored as `type`.
static inline wf_type wf_type_widened(wf_type type) {
    return type >= WF_I8 && type <= WF_U16 ? WF_I32 : type;
}

static inline bool wf_yields_value(const wf_inst *inst) {
    return wf_ops[inst->op].flags & (WF_PURE | WF_READS);
}

// Computes a WF_PURE instruction from its operands' values. Returns false if it faults.
bool wf_evaluate(const wf_inst *, const wf_scalar *args, wf_scalar *out);

// Appends "FILE:LINE:COLUMN: " and `message`, the source line, and a caret under the place.
void wf_location_quote(wf_location, const char *message, wf_text *out);
int wf_location_line(wf_location);
const char *wf_location_file(wf_location);       // "" if there is none
void wf_location_put(wf_location, wf_text *out); // as "FILE:LINE"

// Lists `root` and all that it calls, each function after its callees; NULL if memory runs out.
wf_function **wf_reachable(wf_arena *, const wf_module *, wf_function *root, int *count);

// Sets each output's `fills`, given all that is reachable from the event function.
void wf_count_fills(wf_arena *, wf_module *, wf_function *const *functions, int count);

// Whether any local array is sized by a list, so that generated code depends on the longest one.
static inline bool wf_has_growing_arrays(const wf_module *module) { return module->growing_arrays; }

// Whether an event may draw random numbers before it calls reseed(). The arena is as above.
bool wf_draws_own_numbers(wf_arena *, const wf_module *);

// Prints the reachable code.
void wf_module_print(const wf_module *, wf_text *out);

// Checks the types and scopes of the reachable code. A failure is WF_EINTERNAL, and names `pass`.
wf_status wf_module_verify(const wf_module *, const char *pass, wf_error *err);

#endif
