// indirect.h: objects that are not simply some variables, and pointers that may point at several.
//
// Whatever a pointer can point at is known while compiling: those are its targets. At run time it
// has the tag of one of them, or 0 for NULL. A proxy is a variable that no code names: reading or
// writing it becomes code on real ones.
#ifndef WF_FRONT_C_INDIRECT_H
#define WF_FRONT_C_INDIRECT_H

#include "front/c/value.h"

// An object or a function, in a list that never changes.
typedef struct wf_pointee {
    int32_t tag;
    const wf_ctype *type; // what is pointed to
    wf_var **vars;
    struct wf_routine *routine;
    const struct wf_pointee *next;
} wf_pointee;

// A proxy for one leaf of whichever target has the tag.
typedef struct wf_switch {
    wf_inst *which;
    int count;
    const int32_t *tags;
    wf_var **options;
} wf_switch;

enum { MAX_VIEW_RANK = 8 };

// Where the values of a leaf lie among some bytes. Its outermost dimension comes first.
typedef struct wf_leaf_layout {
    wf_type type, word; // the leaf's, and that of the variables that have the bytes
    int32_t offset, rank;
    int32_t counts[MAX_VIEW_RANK], strides[MAX_VIEW_RANK];
} wf_leaf_layout;

// A proxy that sees the bytes of other variables as numbers of its own. Their words take turns.
typedef struct wf_view {
    wf_leaf_layout layout;
    wf_var **backing;
    int backing_count;
    wf_var *proxy;
    struct wf_view *next; // of the same variables
} wf_view;

typedef struct wf_var_notes {
    int32_t tag; // if it is a caller's variable, and keeps that one's
    const wf_switch *choice;
    const wf_view *view;
    const wf_view *copied; // of constants; the variable holds what that one sees
    wf_view *views;        // that it backs
    struct wf_pool *pools;
    wf_scalar *literals; // what a constant starts with, before the code of its initializer
    int32_t literal_count;

    bool holds_tags; // it is the first leaf of a pointer, or of many
    const wf_pointee *targets;
    int read_at; // the module's count of instructions when those were last used

    int stamp, item;     // its place in a cargo
    wf_var *counterpart; // across a call
    bool open, hoisted;
} wf_var_notes;

// proxy.c
wf_var_notes *wf_notes_of(wf_compiler *, const wf_var *);
const wf_var_notes *wf_any_notes(const wf_compiler *, const wf_var *); // it makes none
wf_var *wf_new_proxy(wf_compiler *, const char *name, wf_type);
wf_var *wf_switch_between(wf_compiler *, wf_switch);
// A real variable behind it; one that can be written, if any can.
const wf_var *wf_real_var(wf_compiler *, const wf_var *);
wf_var *wf_viewed_var(const wf_compiler *, const wf_var *); // itself, unless it is a view
// These take proxies too. A scalar ignores the index, and NULL is 0.
wf_inst *wf_load_var(wf_compiler *, wf_var *, wf_inst *index);
void wf_store_var(wf_compiler *, wf_var *, wf_inst *value, wf_inst *index);

// view.c
wf_var *wf_view_of(wf_compiler *, wf_var **backing, int count, const wf_leaf_layout *);
// The variables of objects of a type, which lie `stride` bytes apart from `offset` on.
wf_var **wf_view_objects(wf_compiler *, wf_var **backing, int count, wf_type word, const wf_ctype *,
                         int64_t offset, int64_t stride);
wf_inst *wf_load_view(wf_compiler *, const wf_view *, wf_inst *index);
void wf_store_view(wf_compiler *, const wf_view *, wf_inst *x, wf_inst *index);

// target.c
int32_t wf_tag_of_var(wf_compiler *, const wf_var *);
const wf_pointee *wf_with_target(wf_compiler *, const wf_pointee *list, wf_pointee); // if it is new
const wf_pointee *wf_join_targets(wf_compiler *, const wf_pointee *, const wf_pointee *);
wf_inst *wf_has_tag(wf_compiler *, wf_inst *which, int32_t tag);
wf_inst *wf_is_on_target(wf_compiler *, wf_aim);
wf_aim wf_aim_of(wf_compiler *, const wf_value *pointer);
wf_value wf_aimed_pointer(wf_compiler *, const wf_ctype *, const wf_token *, wf_aim, wf_window);
// Whether its variables, or its function, do not say all that it points at.
static inline bool wf_is_aimed(const wf_value *pointer) { return pointer->aim.which != NULL; }
void wf_require_fixed_rows(wf_compiler *, const wf_value *pointer);

// holder.c: pointers in variables, members and elements.
wf_value wf_load_pointer(wf_compiler *, wf_value holder);
wf_value wf_store_pointer(wf_compiler *, wf_value holder, wf_value);
void wf_store_place(wf_compiler *, const wf_value *holder, const wf_value *moved); // it alone
const wf_pointee *wf_targets_in(wf_compiler *, const wf_var *);
void wf_add_targets(wf_compiler *, const wf_var *, const wf_pointee *);
// Whether the code from here to the end of its block may change the pointer of this name.
bool wf_may_change(wf_compiler *, wf_declared, const wf_token *code);
// Such a local is only a name for its value. Takes the "=" if so.
bool wf_is_bound_once(wf_compiler *, wf_declared);
wf_value wf_hold(wf_compiler *, wf_declared parameter, wf_value); // in a new local

// A loop is parsed again if a pointer that it has read may point elsewhere in the next turn.
typedef struct wf_loop_start {
    const wf_token *token;
    const struct wf_gain *gains;
    int var_count, inst_count, rounds;
} wf_loop_start;

wf_loop_start wf_start_of_loop(const wf_compiler *);
bool wf_rewind_loop(wf_compiler *, wf_loop_start *);

// lifetime.c
void wf_extend_lifetimes(wf_compiler *, wf_function *);
_Noreturn void wf_reject_outliving(wf_compiler *, const wf_var *, wf_location);
void wf_share_constant(wf_compiler *, wf_value *constant);

// cargo.c: the variables that a call's pointers reach, directly or through other pointers.
typedef struct wf_cargo {
    struct wf_cargo_item {
        wf_var *var;
        const wf_pointee *targets;
        int reference;    // its place among the call's; -1 for a proxy
        wf_var *received; // the callee's own
    } * items;
    int count, stamp;
    int first_reference, reference_count; // that it adds to the call
    int32_t *signature;                   // calls that agree in this can share an instance
    int size;
    bool holds_pointers; // so the callee may change what they point at

    // An instance's own. A recursive call takes back what an earlier parse of it found, if any.
    bool is_being_parsed, is_taken_early;
    const struct wf_cargo *earlier;
} wf_cargo;

wf_cargo *wf_new_cargo(wf_compiler *, wf_var *const *references, int count);
void wf_add_to_cargo(wf_compiler *, wf_cargo *, const wf_value *argument);
void wf_seal_cargo(wf_compiler *, wf_cargo *, wf_var ***references, int *count);
bool wf_same_cargo(const wf_cargo *, const wf_cargo *);
wf_cargo *wf_copy_cargo(wf_compiler *, const wf_cargo *);
// The callee takes its other parameters between these. The next two give its own for the caller's.
void wf_receive_cargo(wf_compiler *, wf_cargo *);
void wf_unload_cargo(wf_compiler *, wf_cargo *, wf_function *);
wf_var **wf_across_call(wf_compiler *, wf_var **, int count);
const wf_pointee *wf_targets_across_call(wf_compiler *, const wf_pointee *);
// In the caller: takes what the callee, which received `first`, has made its pointers point at.
void wf_take_back_cargo(wf_compiler *, const wf_cargo *, const wf_cargo *first);
int wf_count_targets(wf_compiler *, const wf_cargo *); // in the callee's pointers

#endif
