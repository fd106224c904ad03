// code.h: shorthand for the IR that importers build. It appends to the compiler's block.
//
// An importer has checked its file, so its loads have no index checks, and its loops take no steps.
#ifndef WF_FRONT_IMPORT_CODE_H
#define WF_FRONT_IMPORT_CODE_H

#include "base/bits.h"
#include "front/c/imported.h"

static inline wf_inst *wf_int(wf_compiler *c, int32_t x) { return wf_build_int(&c->b, x); }
static inline wf_inst *wf_double(wf_compiler *c, double x) { return wf_build_double(&c->b, x); }
static inline wf_inst *wf_float(wf_compiler *c, float x) {
    return wf_build_const(&c->b, WF_F32, wf_bits_of_float(x));
}
static inline wf_inst *wf_with(wf_compiler *c, wf_op op, wf_inst *x, int64_t integer) {
    return wf_operate(c, op, x, wf_build_const(&c->b, x->type, (wf_scalar)integer));
}

static inline wf_inst *wf_get(wf_compiler *c, wf_var *var) {
    return wf_build_load(&c->b, var, NULL);
}
static inline void wf_set(wf_compiler *c, wf_var *var, wf_inst *x) {
    wf_build_store(&c->b, var, x, NULL);
}

static inline bool wf_is_floating(const wf_ctype *type) {
    return type->kind == TYPE_NUMBER && wf_type_is_float(type->number);
}

// A new local scalar that starts as x.
wf_var *wf_local(wf_compiler *, const char *name, wf_inst *x);
wf_var *wf_local_array(wf_compiler *, const char *name, wf_type, int32_t size);

// A constant array. The caller fills in *values.
wf_var *wf_constants(wf_compiler *, const char *name, wf_type, int64_t size, wf_scalar **values);

// Loads from one, unless all its values are the same or the index is a constant.
wf_inst *wf_look_up(wf_compiler *, wf_var *constants, wf_inst *index);

#endif
