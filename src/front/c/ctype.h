// ctype.h: C's types, and how an object of each splits into variables.
//
// An object has one variable for each leaf: each number that can be reached through its members.
// Arrays on the way there make that variable a flat array. A pointer has four leaves, and a union
// has one, of the words that its members share. A bit-field's is the whole word that it lies in.
#ifndef WF_FRONT_C_CTYPE_H
#define WF_FRONT_C_CTYPE_H

#include "front/c/compiler.h"

enum { MAX_LEAVES = 1024, MAX_PARAMETERS = 127 };

typedef enum wf_ctype_kind {
    TYPE_VOID,
    TYPE_NUMBER,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_POINTER,
    TYPE_FUNCTION, // or a pointer to one
    TYPE_OUTPUT
} wf_ctype_kind;

typedef struct wf_ctype wf_ctype;

typedef struct wf_leaf {
    const char *path; // ".position.x"
    wf_type type;
    bool array;
    int32_t count;
    bool holds_tags; // it is the first of a pointer's
    uint64_t mask;   // the bits that are a bit-field's own, or 0
} wf_leaf;

typedef struct wf_member {
    const wf_token *name; // NULL for a struct or union whose members count as the outer one's
    const wf_ctype *type;
    int first_leaf;
    int64_t offset; // in bytes
} wf_member;

typedef struct wf_struct_type {
    const char *name;
    bool complete, is_union, is_complex, holds_pointers;
    wf_member *members;
    wf_diagnostic *error; // in those; it then stays incomplete
    int unit;
    const struct wf_struct_type *twin; // of another unit, and last found to be the same
    wf_leaf *leaves;
    int member_count, leaf_count;
    int64_t size, alignment;
    int64_t end, used; // in bits: where the members end, and their widths together
    bool is_packed;    // so other compilers leave out its gaps
} wf_struct_type;

// An enum is an int that knows its enumerators. A variable, an enumerator and a cast keep that, and
// arithmetic loses it.
typedef struct wf_enumeration {
    const char *name; // its tag, or NULL
    struct wf_enumerator {
        const char *name;
        int32_t value;
    } * items;
    int count;
} wf_enumeration;

// What a declarator declares. The name is NULL where it may be left out.
typedef struct wf_declared {
    const wf_token *name;
    const wf_ctype *type;
} wf_declared;

struct wf_ctype {
    wf_ctype_kind kind;
    bool constant;        // an array's is that of its elements
    wf_type number;       // or a complex number's part
    const wf_ctype *base; // an array's element, a pointer's target, or a function's result
    int32_t length;       // of an array; 0 for `[]`, or if it is only known at run time:
    wf_inst *extent;
    const wf_ctype *declared_as; // the array that a parameter was written as, or NULL
    wf_struct_type *record;
    const wf_enumeration *enumeration; // of a number, or NULL
    int width, shift;                  // of a bit-field, or 0
    bool is_pointer;                   // to a function
    const wf_declared *parameters;
    int parameter_count;
    bool unspecified; // the parameters are `()`
    bool variadic;    // they end in `...`
    int order;        // how deep functions are nested in parameters
    wf_output_kind output_kind;
    bool weighted;
};

const wf_ctype *wf_void_type(void);
const wf_ctype *wf_number_type(wf_type);
const wf_ctype *wf_new_type(wf_compiler *, wf_ctype);
const wf_ctype *wf_const_type(wf_compiler *, const wf_ctype *);
const wf_ctype *wf_changeable_type(wf_compiler *, const wf_ctype *); // not const, and no bit-field
const wf_ctype *wf_pointer_to(wf_compiler *, const wf_ctype *);
const wf_ctype *wf_array_of(wf_compiler *, const wf_ctype *, int64_t length, wf_inst *extent,
                            wf_location);
void wf_add_member(wf_compiler *, wf_struct_type *, wf_declared, wf_location);
void wf_add_bit_field(wf_compiler *, wf_struct_type *, wf_declared, int64_t width, wf_location);
// The member of this name, or the one without a name that has it.
const wf_member *wf_find_member(wf_compiler *, const wf_ctype *, const wf_token *name);

const wf_ctype *wf_innermost(const wf_ctype *); // what is left without the dimensions
bool wf_is_integer(const wf_ctype *);           // or a bool
bool wf_is_variable(const wf_ctype *);          // it has a dimension that is not fixed
bool wf_holds_pointers(const wf_ctype *);
static inline bool wf_is_complex(const wf_ctype *type) {
    return type->kind == TYPE_STRUCT && type->record->is_complex;
}
static inline bool wf_is_arithmetic(const wf_ctype *type) {
    return type->kind == TYPE_NUMBER || wf_is_complex(type);
}
static inline bool wf_is_address(const wf_ctype *type) {
    return type->kind == TYPE_POINTER || type->kind == TYPE_FUNCTION;
}
static inline bool wf_is_function(const wf_ctype *type) {
    return type->kind == TYPE_FUNCTION && !type->is_pointer;
}
static inline bool wf_is_void_pointer(const wf_ctype *type) {
    return type->kind == TYPE_POINTER && type->base->kind == TYPE_VOID;
}
int wf_leaf_count(const wf_ctype *);
wf_leaf wf_leaf_of(const wf_ctype *, int index); // dimensions that are not fixed count as 1
int64_t wf_fixed_size(const wf_ctype *);         // likewise
int64_t wf_alignment(const wf_ctype *);

// Both ignore `const`. Where a dimension is not fixed, the second takes any length to match it.
bool wf_same_type(const wf_ctype *, const wf_ctype *);
bool wf_compatible(const wf_ctype *, const wf_ctype *);

// Rejects a type that is not a number, a pointer, a complete struct, or an array of those.
void wf_require_object(wf_compiler *, const wf_ctype *, wf_location);
const char *wf_describe(wf_compiler *, const wf_ctype *);

#endif
