// type.h: the types of single values, in files, columns and kernels alike.
#ifndef WF_DATA_TYPE_H
#define WF_DATA_TYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/text.h"
#include "warpfold.h" // wf_type is public

// One value of any type. A signed integer is sign-extended, an unsigned one or a bool (0 or 1) is
// zero-extended, and a float is its 32 bits, zero-extended.
typedef uint64_t wf_scalar;

size_t wf_type_size(wf_type);      // a bool takes one byte
const char *wf_type_name(wf_type); // as a kernel spells it: "float", "uint8_t"

static inline bool wf_type_is_float(wf_type type) { return type == WF_F32 || type == WF_F64; }
static inline bool wf_type_is_integer(wf_type type) { return type >= WF_I8 && type <= WF_U64; }
static inline bool wf_type_is_signed(wf_type type) {
    return type == WF_I8 || type == WF_I16 || type == WF_I32 || type == WF_I64;
}

// Element `index` of an array of `type`, which need not be aligned.
wf_scalar wf_scalar_load(wf_type, const void *values, size_t index);
void wf_scalar_store(wf_type, void *values, size_t index, wf_scalar);

// Cuts 64 bits down to `type`, and extends them again as wf_scalar requires.
wf_scalar wf_scalar_wrap(wf_type, uint64_t bits);

// The shortest decimal that reads back as the value. A bool is 0 or 1.
wf_number_text wf_scalar_format(wf_type, wf_scalar);

#endif
