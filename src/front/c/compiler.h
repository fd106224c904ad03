// compiler.h: the state of one compilation, and what all of its stages share.
//
// There is no syntax tree. Each parse function checks its phrase and appends the IR for it. A
// function's body waits as tokens until a call needs it, and is parsed again for each combination
// of lists, tables, outputs and functions that it is given. An error ends its statement or
// declaration with a longjmp, and parsing goes on behind that.
#ifndef WF_FRONT_C_COMPILER_H
#define WF_FRONT_C_COMPILER_H

#include "front/c/lang.h"
#include "front/c/token.h"
#include "ir/build.h"

enum {
    MAX_WORD_BYTES = 1 << 12, // of a name or a number
    MAX_TOKENS = 1 << 21,     // in one translation unit
    MAX_ALL_TOKENS = 1 << 23,
    MAX_SOURCES = 1 << 10,
    MAX_ERRORS = 200,
    MAX_MACRO_TOKENS = 1 << 20,
    MAX_INCLUDE_DEPTH = 64,
    MAX_OUTPUTS = 1 << 12,
    MOST_ROUNDS = 16,           // of parsing the same code, to find what its pointers reach
    MAX_DEPTH = 256,            // phrases inside phrases
    MAX_INSTRUCTIONS = 1 << 20, // and variables
    MAX_WORK = 1 << 24          // tokens parsed, and steps taken to compute constants
};

#define WF_LONG_DOUBLE_ADVICE "start the kernel with `typedef double long double;`"

typedef struct wf_diagnostic {
    wf_location where;
    const char *message;
    wf_location cause; // for the note, if there is one
    const char *note;
    bool garbles; // it is one of syntax, so what follows may be misread
    bool invalid; // no compiler would take it, so it is reported even where no event goes
    bool foreign; // it is about a name that C or C++ has, and a kernel lacks
    bool once;    // it is left out if its message has been given for another place
    bool reported;
    struct wf_diagnostic *also;
} wf_diagnostic;

// What is being parsed: the file scope, a function's body, or a library's constant.
typedef struct wf_function_frame {
    struct wf_instance *instance; // NULL outside a function
    struct wf_scope *scope;       // the innermost block, if any
    wf_level level;
    int unit;       // the translation unit: 0 is the kernel's, and the source files follow
    bool unreached; // a constant condition rules out the present statement
    struct wf_labels *labels; // NULL unless the function has a goto
    const struct wf_value *result;
    wf_inst *on_return, *on_break, *on_continue; // what each leaves
    bool continued;                              // the innermost loop has a `continue`
    const struct wf_gain *gains;                 // the targets that its pointers have got
    wf_var *nan_keepers[2];                      // see view.c
    bool has_strays; // a local may be used outside the block that declares it

    struct wf_function_frame *outer; // and where to go on there:
    const wf_token *outer_token;
    wf_builder outer_builder;
} wf_function_frame;

struct wf_compiler {
    wf_module *module;
    wf_arena arena; // for what the module does not keep
    const wf_lang_options *options;
    jmp_buf failure;
    wf_status status;
    wf_error *err;
    struct wf_trap *trap; // where an error lands
    wf_diagnostic *raised, **errors;
    int error_count;

    wf_name **buckets;
    size_t bucket_count, name_count;
    wf_name *spellings[TOKEN_KINDS]; // of punctuators and keywords
    int unit_count;
    wf_tokens builtins, *units, sampler, wrapper; // from malloc
    const struct wf_symbol *entry;                // NULL, or what runs in place of event()

    const wf_token *token; // the next to parse
    wf_builder b;
    wf_function_frame *frame;
    int depth;
    int64_t work, bins, cells; // so far: the last two of all axes, and of all outputs

    struct wf_routine **routines; // that the user defined, in order
    int routine_count;
    struct wf_global *globals; // those in use that are not declared const
    bool all_per_event, long_is_double, has_pragma_pack;
    const wf_var *late_holder; // a per_event pointer that got a target after it had been read
    int64_t heap_bytes;        // for each type
    struct wf_heap *heaps;
    const wf_token *awaited; // the start of the latest expression that is to be converted, and
    const struct wf_ctype *awaited_type; // to what
    int common_bound;                    // of the recursive functions that state none
    struct wf_instance **instances;      // by the id of their function
    int instance_count;
    struct wf_rule *rules; // the derivatives that are declared
    int rule_count;
    wf_inst **tails; // the lengths that `&a[i]` leaves
    int tail_count;
    struct wf_var_notes **notes; // by variable, for those that pointers lead to
    int note_count, cargo_count, tagged_routines;
    struct wf_shared_constant **constants;
    const struct wf_ctype *complex_types[2];
    struct wf_collection *collections; // the inputs that are lists of structs
    int collection_count;
    wf_var **levels; // the hidden lists of nested inputs
    int level_count;
    wf_var **samples;
    int sample_count;
    wf_location early_fill;              // one that was parsed while there was no sampler
    struct wf_constant_machine *machine; // computes constants
    struct wf_categories *categories;    // by output
    struct wf_import_file *imported_files;
    int64_t imported_values; // in their tables
};

// diagnose.c
_Noreturn void wf_reject(wf_compiler *, wf_location, const char *format, ...) WF_PRINTF(3, 4);
_Noreturn void wf_reject_once(wf_compiler *, wf_location, const char *format, ...) WF_PRINTF(3, 4);
// These only word an error.
wf_diagnostic *wf_diagnose(wf_compiler *, wf_location, const char *format, ...) WF_PRINTF(3, 4);
wf_diagnostic *wf_garbling(wf_diagnostic *);
_Noreturn void wf_reject_unknown(wf_compiler *, const wf_token *, const char *what);
const char *wf_suggestion(wf_compiler *, const wf_nearest *); // "; did you mean 'x'?", or ""
// A short string that lives as long as the module. A long one is cut.
const char *wf_phrase(wf_compiler *, const char *format, ...) WF_PRINTF(2, 3);

// errors.c
void wf_report(wf_compiler *, wf_diagnostic *); // the compilation will fail, but goes on
_Noreturn void wf_give_up(wf_compiler *, wf_diagnostic *last_or_null);
wf_status wf_list_errors(const wf_compiler *);

// recover.c. An attempt returns NULL, or the error that was raised in it and is not yet reported.
// All but the position in the tokens is then as it was before.
typedef void wf_phrase_parser(wf_compiler *, void *context);
wf_diagnostic *wf_attempt(wf_compiler *, wf_phrase_parser *, void *context);
_Noreturn void wf_raise(wf_compiler *, wf_diagnostic *);
_Noreturn void wf_raise_for(wf_compiler *, wf_diagnostic *, wf_location use); // an earlier error

// cursor.c
static inline bool wf_next_is(const wf_compiler *c, int kind) { return c->token->kind == kind; }
const wf_token *wf_peek(const wf_compiler *); // the token after the next
bool wf_accept(wf_compiler *, int kind);
bool wf_accept_word(wf_compiler *, const char *word);
const wf_token *wf_expect(wf_compiler *, int kind);
_Noreturn void wf_reject_next(wf_compiler *, const char *expected);
void wf_skip_group(wf_compiler *); // from an opening bracket to just past its partner
const char *wf_spelling(wf_compiler *, const wf_token *first, const wf_token *end);

// Every recursion of the parser passes through this pair, which enforces the limits.
void wf_descend(wf_compiler *, wf_location);
static inline void wf_ascend(wf_compiler *c) { c->depth--; }
void wf_spend(wf_compiler *, wf_location, int64_t work);

// Goes to parse something else, and comes back.
void wf_enter_frame(wf_compiler *, wf_function_frame *, const wf_token *start, wf_block *);
void wf_leave_frame(wf_compiler *);

// Says what the next expression is to become, from which malloc() takes its type.
static inline void wf_await(wf_compiler *c, const struct wf_ctype *type) {
    c->awaited = c->token;
    c->awaited_type = type;
}

// Sends new instructions to another block, and returns the one that had them.
static inline wf_block *wf_divert(wf_compiler *c, wf_block *block) {
    wf_block *before = c->b.block;
    c->b.block = block;
    return before;
}

#endif
