// value.h: what an expression stands for, and the code that works on it.
#ifndef WF_FRONT_C_VALUE_H
#define WF_FRONT_C_VALUE_H

#include "front/c/ctype.h"

// The objects that a pointer can reach, and its place, which may lie outside them.
typedef struct wf_window {
    wf_inst *origin, *extent; // the index of the first, and how many there are
    wf_inst *position;        // from the origin
} wf_window;

// What a pointer may point at, and the tag of the one that it does: see indirect.h.
typedef struct wf_aim {
    wf_inst *which;
    const struct wf_pointee *targets;
} wf_aim;

// One of: a number, an object (C's lvalue, or any struct or array), a pointer, a function, an
// output, or nothing.
typedef struct wf_value {
    const wf_ctype *type;
    const wf_token *token; // to blame
    wf_inst *inst;         // a number. A comparison stays a WF_BOOL, although its type is int.
    wf_inst *imag;         // makes it a complex one

    // An object, or the first that a pointer points to, is number `index` among the objects of its
    // type that `vars` hold. NULL means 0.
    wf_var **vars;
    wf_inst *index;
    wf_inst *length;         // how many objects a pointer reaches from there on
    const wf_window *window; // unless those are all
    wf_aim aim;              // of a void *, or of a pointer whose target only the run can tell
    // An element knows the pointer and the subscript that led to it, for the sake of `&`.
    const struct wf_value *array;
    wf_inst *position;
    bool readonly;
    bool temporary; // nothing else can see the object
    bool null;
    bool stand_in; // made up, to check a function apart from its calls

    struct wf_routine *routine;
    int output; // its index in the module
} wf_value;

static inline bool wf_is_const(const wf_inst *inst) { return inst->op == WF_OP_CONST; }
static inline bool wf_is_zero(const wf_inst *inst) {
    return !inst || (wf_is_const(inst) && !inst->bits);
}
// An object that holds a pointer, rather than the pointer itself.
static inline bool wf_is_holder(const wf_value *value) {
    return wf_is_address(value->type) && value->vars && !value->length;
}
static inline wf_value wf_number_value(wf_type type, wf_inst *inst, const wf_token *token) {
    return (wf_value){wf_number_type(type), token, .inst = inst};
}
static inline wf_value wf_no_value(const wf_token *token) {
    return (wf_value){wf_void_type(), .token = token};
}

// operator.c: arithmetic. What is constant is computed at once, as C's constant expressions need.
wf_inst *wf_folded(wf_inst *);
wf_inst *wf_operate(wf_compiler *, wf_op, wf_inst *x, wf_inst *y);
wf_inst *wf_select(wf_compiler *, wf_inst *condition, wf_inst *x, wf_inst *y);
wf_inst *wf_cast_number(wf_compiler *, wf_inst *, wf_type to);
void wf_check(wf_compiler *, wf_inst *holds, wf_fault_kind, const char *text, wf_inst *quoted);
wf_inst *wf_as_number(wf_compiler *, wf_value, wf_type to);
wf_inst *wf_as_promoted(wf_compiler *, wf_value); // as an operand of arithmetic
wf_inst *wf_as_integer(wf_compiler *, wf_value, const char *role);
wf_inst *wf_as_truth(wf_compiler *, wf_value);
wf_value wf_unary_operator(wf_compiler *, const wf_token *op, wf_value);
wf_value wf_binary_operator(wf_compiler *, const wf_token *, int kind, wf_value x, wf_value y);
// The rest of `target += x`, and of the like.
wf_value wf_update(wf_compiler *, const wf_token *, int kind, wf_value target, wf_value old,
                   wf_value x);
wf_value wf_increment(wf_compiler *, const wf_token *op, wf_value, bool yields_old);

// choice.c: operators that skip an operand. Each side's code is in a block of its own.
wf_value wf_logical_operator(wf_compiler *, const wf_token *op, wf_inst *x, wf_block *, wf_inst *y);
wf_value wf_choose(wf_compiler *, const wf_token *op, wf_inst *condition, wf_block blocks[2],
                   wf_value sides[2]);
wf_type wf_common_type(wf_type, wf_type);

// object.c
wf_value wf_new_variables(wf_compiler *, const char *name, const wf_ctype *, wf_storage);
wf_value wf_new_object(wf_compiler *, const char *name, const wf_ctype *); // local, and declared
wf_value wf_string_object(wf_compiler *, const wf_name *, const wf_token *);
wf_value wf_read(wf_compiler *, wf_value); // loads a number; makes an array a pointer
// Value `position` of one of an object's leaves.
wf_inst *wf_load_leaf(wf_compiler *, const wf_value *, int leaf, wf_inst *position);
void wf_copy_leaf(wf_compiler *, const wf_value *to, const wf_value *from, int leaf);
void wf_clear(wf_compiler *, const wf_value *);
wf_value wf_write(wf_compiler *, wf_value object, wf_value); // converts; yields what was stored
void wf_require_writable(wf_compiler *, const wf_value *, const wf_token *op);
wf_value wf_member_of(wf_compiler *, wf_value, const wf_member *);

// The code between this pair runs for each position from 0 up to a count, and takes no steps.
typedef struct wf_counted_loop {
    wf_inst *position;
    wf_block *outer;
} wf_counted_loop;

wf_counted_loop wf_open_count(wf_compiler *, wf_inst *count);
void wf_close_count(wf_compiler *, wf_counted_loop);

// pointer.c
wf_inst *wf_extent(wf_compiler *, const wf_ctype *array, wf_var *);
wf_inst *wf_index_of(wf_compiler *, wf_inst *outer, wf_inst *extent, wf_inst *position);
wf_value wf_decay(wf_compiler *, wf_value array);
void wf_check_index(wf_compiler *, wf_inst *index, wf_inst *length, const char *text);
wf_value wf_element(wf_compiler *, wf_value pointer, wf_inst *position); // unchecked
// With `addressed`, as in `&a[n]`, the subscript may be anything.
wf_value wf_subscript(wf_compiler *, wf_value pointer, wf_inst *, const char *text, bool addressed);
wf_value wf_address_of(wf_compiler *, wf_value);
wf_value wf_flatten(wf_compiler *,
                    wf_value pointer); // from pointing to a row, to its first element
wf_window wf_window_of(wf_compiler *, const wf_value *pointer);
wf_value wf_placed(wf_compiler *, wf_value pointer, wf_window);
wf_value wf_whole(wf_value pointer); // to the first object that it can reach
wf_value wf_move(wf_compiler *, wf_value pointer, wf_op, wf_inst *count); // by ADD or SUB
bool wf_is_null(const wf_value *);
wf_value wf_null_pointer(wf_compiler *, const wf_ctype *, const wf_token *);
// Converts to a pointer, function or output type, as an initialiser or an argument.
wf_value wf_bind(wf_compiler *, wf_value, const wf_ctype *);
static inline wf_value wf_as_void_pointer(wf_compiler *c, wf_value pointer) {
    return wf_bind(c, pointer, wf_pointer_to(c, wf_void_type()));
}

// complex.c
const wf_ctype *wf_complex_type(wf_compiler *, wf_type part);
wf_value wf_complex_value(wf_compiler *, wf_inst *re, wf_inst *im, const wf_token *);
wf_value wf_as_complex(wf_compiler *, wf_value, wf_type part); // with both parts
wf_value wf_part_of(wf_compiler *, wf_value, bool imaginary);
wf_inst *wf_is_nonzero(wf_compiler *, wf_value);
wf_value wf_complex_unary(wf_compiler *, const wf_token *op, wf_value);
wf_value wf_complex_binary(wf_compiler *, const wf_token *, int kind, wf_value, wf_value);

// pointer_operator.c
wf_inst *wf_is_not_null(wf_compiler *, wf_value pointer);
wf_value wf_pointer_operator(wf_compiler *, const wf_token *, int kind, wf_value x, wf_value y);

// pun.c
// Whether its leaves, taking turns, hold all its bytes in order, as numbers of one type.
bool wf_is_plain(const wf_ctype *);
wf_value wf_pun(wf_compiler *, wf_value pointer, const wf_ctype *); // to the same bytes
wf_value wf_cast_pointer(wf_compiler *, wf_value, const wf_ctype *);
// Gives a void * the type of its targets. Where they differ, `wanted` picks among them.
wf_value wf_restore_type(wf_compiler *, wf_value pointer, const wf_ctype *wanted);

// nested.c
bool wf_is_nested(const wf_compiler *, const wf_ctype *,
                  const wf_var *);                    // a list of a nested input
wf_value wf_enter_list(wf_compiler *, wf_value list); // to a pointer to its items
void wf_require_rectangular(wf_compiler *, const wf_ctype *, const wf_value *); // a type within it

// grid.c
int wf_open_dimensions(const wf_ctype *);
int wf_grid_rank(const wf_compiler *, const wf_var *); // 0 unless it is a grid table
wf_inst *wf_grid_extent(wf_compiler *, const wf_ctype *array, const wf_var *grid);

// constant.c: runs code at compile time.
wf_scalar wf_compute(wf_compiler *, wf_block *, wf_inst *result);
void wf_freeze(wf_compiler *, wf_block *, wf_value *object); // the object that the block sets up

// global.c: rejects a change to a constant that is not declared as one, and ignores any other.
void wf_refuse_change(wf_compiler *, const wf_var *, wf_location);

// growth.c: finds how the arrays that are sized at run time grow with the lists.
void wf_bound_arrays(wf_compiler *, wf_function **functions, int count);

// budget.c: takes each function after its callees, once their arrays are bounded.
void wf_check_budget(wf_compiler *, wf_function **functions, int count);

#endif
