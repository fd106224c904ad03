// arrays.c: gives each local array a fixed size and a home.
#include "lower/passes.h"

enum {
    MOST_ON_STACK = 8 << 10,   // bytes of one array on a CPU; larger ones go to scratch memory
    MOST_IN_GANG = 1 << 30,    // bytes of scratch memory
    MOST_IN_THREAD = 64 << 10, // bytes of all arrays on a GPU, which reserves them for every thread
};

typedef struct array_placer {
    wf_lowered *lowered;
    size_t bytes; // for one event
} array_placer;

static bool is_local_array(const wf_var *var) {
    return var && var->array && var->storage <= WF_STORAGE_REFERENCE;
}

static int32_t capacity(const wf_var *var, int32_t longest) {
    int64_t size = var->size > 0 ? var->size : 1;
    for (int i = 0; i < var->degree && size < WF_MAX_LOCAL_VALUES; i++)
        size *= longest > 1 ? longest : 1;
    return size < WF_MAX_LOCAL_VALUES ? (int32_t)size : WF_MAX_LOCAL_VALUES;
}

void wf_build_zeroing(wf_builder *b, wf_var *array, wf_inst *size) {
    wf_index_loop each = wf_begin_loop(b, size);
    wf_build_store(&each.body, array, wf_build_const(&each.body, array->type, 0), each.index);
    wf_end_loop(&each);
}

// Only the part of a growing array that this event has is zeroed.
static wf_inst *place_declaration(array_placer *p, wf_builder *b, wf_inst *inst) {
    wf_lowered *lowered = p->lowered;
    wf_var *var = inst->var;
    var->size = capacity(var, lowered->recipe.longest);
    size_t bytes = (size_t)var->size * wf_type_size(var->type);
    p->bytes += bytes;
    bytes *= (size_t)lowered->recipe.schedule.lanes;
    if (lowered->target.dialect == WF_DIALECT_C && bytes > MOST_ON_STACK) {
        var->scratch_at = 1 + lowered->scratch_bytes; // no call is recursive, so one place will do
        lowered->scratch_bytes += (bytes + 63) & ~(size_t)63;
        lowered->array_bytes += bytes;
    }
    if (!inst->arg_count || var->is_tape) return inst;
    wf_build_declare(b, var, inst->args[0]);
    wf_build_zeroing(b, var, inst->args[0]);
    return NULL;
}

static wf_inst *place(void *context, wf_builder *b, wf_inst *inst) {
    if (!is_local_array(inst->var)) return inst;
    if (inst->var->type == WF_BOOL) inst->var->type = WF_I32;
    if (inst->op == WF_OP_DECLARE) return place_declaration(context, b, inst);
    if (inst->op == WF_OP_LOAD && inst->type == WF_BOOL)
        return wf_build_stored(b, wf_build_load(b, inst->var, inst->args[0]), WF_BOOL);
    if (inst->op == WF_OP_STORE) inst->args[0] = wf_build_storable(b, inst->args[0]);
    return inst;
}

wf_status wf_place_arrays(wf_lowered *lowered, wf_error *err) {
    WF_EACH_FUNCTION (function, &lowered->module) {
        for (int i = 0; i < function->reference_count; i++) {
            wf_var *var = function->references[i];
            if (var->array && var->type == WF_BOOL) var->type = WF_I32;
        }
    }
    array_placer p = {lowered, 0};
    wf_rewrite(&lowered->module, place, &p);
    size_t most = lowered->target.dialect == WF_DIALECT_C
                      ? MOST_IN_GANG / (size_t)lowered->recipe.schedule.lanes
                      : MOST_IN_THREAD;
    if (p.bytes <= most) return WF_OK;
    return wf_fail(
        err, WF_EDECLINED,
        "the kernel's local arrays take %zu bytes for each event, and this device has room for %zu",
        p.bytes, most);
}
