// code.c: the variables and tables of imported functions.
#include "front/import/code.h"

enum { MOST_CONSTANTS = 1 << 26 }; // in all of a kernel's imported functions

wf_var *wf_local(wf_compiler *c, const char *name, wf_inst *x) {
    wf_var *var = wf_build_local(&c->b, name, x->type);
    wf_set(c, var, x);
    return var;
}

static wf_var *new_array(wf_compiler *c, const char *name, wf_storage storage, wf_type type,
                         int32_t size) {
    wf_var *var = wf_new_var(c->module, name, storage, type);
    var->array = true;
    var->size = size;
    wf_spend(c, c->b.where, 1);
    return var;
}

wf_var *wf_local_array(wf_compiler *c, const char *name, wf_type type, int32_t size) {
    wf_var *var = new_array(c, name, WF_STORAGE_LOCAL, type, size);
    wf_build_declare(&c->b, var, NULL);
    return var;
}

wf_var *wf_constants(wf_compiler *c, const char *name, wf_type type, int64_t size,
                     wf_scalar **values) {
    c->imported_values += size;
    if (c->imported_values > MOST_CONSTANTS)
        wf_reject(c, c->b.where, "the kernel's corrections and models need more than %d numbers",
                  MOST_CONSTANTS);
    wf_var *var = new_array(c, name, WF_STORAGE_CONSTANT, type, (int32_t)size);
    var->values = *values = WF_NEW(&c->module->arena, wf_scalar, (size_t)size);
    return var;
}

wf_inst *wf_look_up(wf_compiler *c, wf_var *constants, wf_inst *index) {
    if (wf_is_const(index) && index->bits < (wf_scalar)constants->size)
        return wf_build_const(&c->b, constants->type, constants->values[index->bits]);
    for (int32_t i = 1; i < constants->size; i++)
        if (constants->values[i] != constants->values[0])
            return wf_build_load(&c->b, constants, index);
    return wf_build_const(&c->b, constants->type, constants->values[0]);
}
