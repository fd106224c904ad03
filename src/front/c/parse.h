// parse.h: the names that a kernel declares, and the parse functions that call one another.
#ifndef WF_FRONT_C_PARSE_H
#define WF_FRONT_C_PARSE_H

#include "front/c/value.h"

typedef enum wf_symbol_kind {
    SYMBOL_VALUE,
    SYMBOL_ENUMERATOR,
    SYMBOL_TYPE, // a typedef or a tag
    SYMBOL_INTRINSIC,
    SYMBOL_DEFERRED,  // a variable outside functions, computed when it is first used
    SYMBOL_EXTERN,    // one that is defined elsewhere
    SYMBOL_FAULTY,    // its declaration has an error
    SYMBOL_PARAMETER, // while its list is being parsed
    SYMBOL_BYPASSED   // a `case` label lies between its declaration and here
} wf_symbol_kind;

// Of two declarations of a name, the stronger counts.
typedef enum wf_strength {
    STRENGTH_DECLARED,  // a prototype, or `extern`
    STRENGTH_TENTATIVE, // a variable with no value, or an inline function: it may be repeated
    STRENGTH_DEFINED
} wf_strength;

typedef struct wf_symbol {
    wf_symbol_kind kind;
    wf_name *name;
    wf_location where;
    wf_value value; // or just a type
    int32_t enumerator;
    const struct wf_intrinsic *intrinsic;
    const wf_token *token, *initializer; // of a deferred variable; the second may be NULL
    bool per_event, busy;                // likewise
    wf_diagnostic *error;                // of a faulty one
    bool names_type;                     // likewise
    wf_level level;
    bool private; // to stdlib/builtin/
    int unit;
    wf_strength strength;
    bool internal;           // to its unit
    struct wf_symbol *rival; // another unit's definition

    const wf_function_frame *frame; // these are for locals
    const struct wf_scope *scope;
    struct wf_symbol *earlier, *shadowed; // the second also leads to that of an earlier unit
} wf_symbol;

typedef struct wf_scope {
    wf_symbol *latest;
    struct wf_scope *outer;
} wf_scope;

// A function as it is written.
typedef struct wf_routine {
    const wf_token *name;
    const wf_ctype *type;
    const wf_token *body; // its "{"; NULL if there is only a prototype
    wf_level level;
    int unit;
    bool stand_in; // for an argument, and so does nothing
    bool suspect;  // a statement with an error names it
    bool called, is_inline;
    int32_t tag; // once a pointer holds it
    struct wf_instance *instances;
    wf_diagnostic *unbounded;           // one error for all the ways in which it calls itself
    const struct wf_imported *imported; // if a file defines it
} wf_routine;

// A function as it is compiled for arguments of one form.
typedef struct wf_instance {
    wf_routine *routine;
    wf_function *function;
    const struct wf_form *forms; // one for each parameter
    wf_location caller;          // the first, if it has a say in the code
    bool trial;                  // it has a stand-in for an argument
    enum { INSTANCE_WAITING, INSTANCE_PARSED, INSTANCE_BUSY, INSTANCE_COMPLETE } state;
    int height;                // of its nested blocks, through its calls
    struct wf_cargo *cargo;    // of its first call
    wf_diagnostic *error;      // one in it, or in what it calls
    struct wf_call_node *node; // in the search for recursion
    bool is_copy, unfolded;    // it stands for one depth of that; its calls lead to such copies
    struct wf_instance *next;
} wf_instance;

// scope.c
void wf_open_scope(wf_compiler *, wf_scope *);
void wf_close_scope(wf_compiler *);
void wf_forget_names(wf_compiler *, const wf_symbol *last_kept); // of the innermost scope
wf_symbol *wf_lookup(const wf_compiler *, const wf_name *);
wf_symbol *wf_lookup_here(const wf_compiler *, const wf_name *); // in the innermost scope alone
wf_symbol *wf_lookup_in_unit(const wf_name *, int unit);
bool wf_is_word(const wf_compiler *, const wf_token *, const char *); // and names nothing else
wf_symbol *wf_declare(wf_compiler *, wf_name *, wf_location, wf_symbol_kind, wf_value);
wf_name *wf_tag_of(wf_compiler *, wf_name *);
// The kernel's function is filed under this, since many files have a column named `event`.
static inline wf_name *wf_event_name(wf_compiler *c) { return wf_name_of(c, "event()"); }

// linkage.c
void wf_export(wf_symbol *); // shows it to the other units, unless it is internal
wf_symbol *wf_double_twin(wf_compiler *, const char *name); // sin for sinl, or NULL
wf_symbol *wf_resolve(wf_compiler *, const wf_name *);
wf_symbol *wf_definition_of(wf_compiler *, const wf_token *name); // ready for use, or an error

// specifier.c
typedef struct wf_specifiers {
    const wf_ctype *type;
    bool is_typedef, is_static, is_extern, is_inline, is_per_event;
    int recursion_bound;
} wf_specifiers;

bool wf_starts_type(const wf_compiler *, const wf_token *);
bool wf_skip_attributes(wf_compiler *);
wf_specifiers wf_parse_specifiers(wf_compiler *);

// declarator.c
typedef enum wf_naming { NAME_REQUIRED, NAME_OPTIONAL, NAME_ABSENT } wf_naming;

wf_declared wf_parse_declarator(wf_compiler *, const wf_ctype *, wf_naming);
bool wf_lists_names(const wf_compiler *, const wf_token *open); // as an old-style definition does
const wf_ctype *wf_parse_type_name(wf_compiler *);

// declaration.c
void wf_parse_unit(wf_compiler *, const wf_token *);
bool wf_starts_declaration(const wf_compiler *);
// Variables of a fixed size are opened in `opening`, which is the current block or precedes it.
void wf_parse_declaration(wf_compiler *, wf_block *opening);
void wf_parse_static_assert(wf_compiler *);
void wf_check_signature(wf_compiler *, wf_declared function);

// global.c
void wf_declare_global(wf_compiler *, wf_declared, wf_specifiers);
wf_value wf_parse_constant_object(wf_compiler *, const char *name, const wf_ctype *);
wf_value wf_new_per_event(wf_compiler *, const wf_token *name, const wf_ctype *); // all zeros
void wf_compute_deferred(wf_compiler *, wf_symbol *);
bool wf_accept_per_event_names(wf_compiler *);
// Makes the per_event variables that change into locals of event(), and the others into constants.
void wf_start_per_event(wf_compiler *, wf_function **functions, int count);

// recover.c. Each skips a phrase with an error, from its start. The names that it declares take the
// error. The first two leave the reporting to the caller.
bool wf_skip_declarator(wf_compiler *, wf_specifiers *, wf_diagnostic *); // true if it had a body
void wf_skip_declaration(wf_compiler *, wf_diagnostic *);
void wf_skip_member(wf_compiler *, const wf_token *first, wf_struct_type *, wf_diagnostic *);
void wf_skip_header(wf_compiler *, wf_diagnostic *); // of an `if`, a loop or a `switch`
void wf_skip_statement(wf_compiler *, wf_diagnostic *);

// columns.c. A part is a member that is made of numbers, or else all of what is declared.
typedef struct wf_flat_member {
    const char *path; // ".position.x"
    wf_shape shape;
    int leaf; // its first
} wf_flat_member;

typedef struct wf_flat_members {
    wf_flat_member *items;
    int count;
} wf_flat_members;

wf_shape wf_shape_of(wf_compiler *, wf_declared, const char *role); // unless it is a struct
wf_flat_members wf_flatten_members(wf_compiler *, wf_declared);
const char *wf_joined(wf_compiler *, const char *, const char *, const char *); // in the module
// The one variable that holds a part. A complex one's leaves become views of it.
wf_var *wf_var_of_part(wf_compiler *, const wf_value *object, const wf_flat_member *,
                       const char *name);
// Has a part's leaves see every `stride`th value of a variable.
void wf_place_part(wf_compiler *, const wf_value *object, const wf_flat_member *, wf_var *,
                   int32_t column, int32_t stride);
const void *wf_pack_part(wf_compiler *, const wf_value *constant,
                         const wf_flat_member *); // in its type

// struct_table.c. `whole` has what the declaration says.
void wf_declare_struct_table(wf_compiler *, wf_declared, wf_table_decl whole);

// interface.c and output.c
bool wf_starts_interface(const wf_compiler *);
void wf_parse_interface(wf_compiler *);
void wf_number_declaration(wf_compiler *, const wf_token *name, wf_var *, int index);
const wf_ctype *wf_parse_output_type(wf_compiler *);
void wf_parse_outputs(wf_compiler *);

// collection.c. `whole` has what the declaration says, and `fallback` its values if there are any.
void wf_declare_collection(wf_compiler *, wf_declared, const wf_input *whole,
                           const wf_value *fallback);
void wf_measure_collections(wf_compiler *, wf_function **functions, int count);

// nested.c
void wf_add_levels(wf_compiler *, const wf_token *name, const wf_input *); // straight after it

// grid.c
wf_declared wf_parse_grid_declarator(wf_compiler *, const wf_ctype *, int *rank);
void wf_add_grid_companions(wf_compiler *, const char *name, int rank); // straight after the grid
wf_value wf_parse_coordinates(wf_compiler *, const wf_token *name);

// initializer.c. The object is all zeros, and gets its length here if its type has none.
void wf_parse_initializer(wf_compiler *, wf_value *object, bool is_constant); // for wf_freeze

// expression.c
wf_value wf_parse_expression(wf_compiler *);
wf_value wf_parse_assignment(wf_compiler *);
wf_value wf_parse_conditional(wf_compiler *);
wf_value wf_parse_measured(wf_compiler *, const wf_token *op); // the operand of sizeof
int64_t wf_parse_constant_integer(wf_compiler *, const char *role);

// primary.c. `addressed` says that it is the operand of `&`.
bool wf_is_suffix(const wf_token *);
wf_value wf_parse_postfix(wf_compiler *, bool addressed);

// statement.c
void wf_parse_body(wf_compiler *);
wf_value wf_parse_valued_block(wf_compiler *);

// wrapper.c
void wf_wrap_function(wf_compiler *, const char *name);
const wf_token *wf_preprocess_text(wf_compiler *, wf_source_file, wf_tokens *out); // preprocess.c

// print.c. The second takes each function after its callees.
wf_value wf_parse_print(wf_compiler *, const wf_token *name);
void wf_settle_prints(wf_compiler *, wf_function *const *functions, int count);

// revision.c: the routine that a call with these arguments really goes to.
wf_routine *wf_revised_routine(wf_compiler *, wf_routine *, wf_inst *const *arguments);

// call.c
wf_value wf_parse_call(wf_compiler *, wf_value callee);
wf_value wf_parse_argument(wf_compiler *, const wf_token *callee, int index, int count);
void wf_end_arguments(wf_compiler *, const wf_token *callee, int count);
wf_value wf_call_library(wf_compiler *, const char *name, const wf_value *arguments); // a built-in
wf_instance *wf_trial_of(wf_compiler *, wf_routine *);
wf_instance *wf_copy_instance(wf_compiler *,
                              const wf_instance *); // not parsed, and found by no call
void wf_forget_instances(wf_compiler *, int first); // from that id on, so that calls make new ones
void wf_parse_instance(wf_compiler *, wf_instance *);
// An instance for the same arguments, of a routine that takes a further number or struct.
wf_instance *wf_extend_instance(wf_compiler *, const wf_instance *, wf_routine *);

// derivative.c
bool wf_starts_derivative(const wf_compiler *);
void wf_parse_derivative(wf_compiler *);
void wf_attach_derivatives(wf_compiler *); // to the functions that are complete

// recursion.c
enum { MOST_REENTRIES = 16 }; // as in an integral of an integral, each with its own integrand
bool wf_starts_bound(const wf_compiler *, const wf_token *);
int wf_parse_bound(wf_compiler *);
bool wf_accept_bounded_names(wf_compiler *);
void wf_unfold_recursion(wf_compiler *, wf_instance *); // in all that it calls, which is parsed

// link.c
void wf_try_instance(wf_compiler *, wf_instance *); // parses it, and reports any error
_Noreturn void wf_refuse_nesting(wf_compiler *, wf_location);
void wf_complete_block(wf_compiler *, const wf_block *); // parses all that it calls
void wf_link(wf_compiler *);

// intrinsic.c, fill.c and memory.c. Each parses a call from its "(".
void wf_declare_intrinsics(wf_compiler *);
wf_value wf_parse_intrinsic(wf_compiler *, const struct wf_intrinsic *, const wf_token *name);
wf_value wf_parse_fill(wf_compiler *, const wf_token *name);
wf_value wf_parse_memset(wf_compiler *, const wf_token *name);
wf_value wf_parse_memcpy(wf_compiler *, const wf_token *name);
wf_value wf_parse_elements(wf_compiler *, const wf_token *name);

// heap.c
bool wf_starts_heap(const wf_compiler *);
void wf_parse_heap(wf_compiler *);
wf_value wf_parse_malloc(wf_compiler *, const wf_token *name);
wf_value wf_parse_free(wf_compiler *, const wf_token *name);

#endif
