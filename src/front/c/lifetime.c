// lifetime.c: has objects last as long as the pointers to them.
#include <string.h>

#include "front/c/indirect.h"
#include "front/c/parse.h"

enum { BUCKETS = 1024 };

void wf_reject_outliving(wf_compiler *c, const wf_var *var, wf_location where) {
    wf_reject(c, where,
              "a pointer or a goto leads beyond the life of '%s', which is sized at run time; "
              "declare the array first, in an outer block",
              var->name);
}

static void note_use(wf_compiler *c, wf_var *var, const wf_inst *user) {
    if (var->storage != WF_STORAGE_LOCAL) return;
    wf_var_notes *notes = wf_notes_of(c, var);
    if (notes->open || notes->hoisted) return;
    if (var->degree) wf_reject_outliving(c, var, user->where);
    notes->hoisted = true;
    wf_build_declare(&c->b, var, NULL);
}

// Declares each local that is used outside its block.
static void declare_strays(wf_compiler *c, const wf_block *block) {
    WF_EACH (inst, block) {
        if (inst->op == WF_OP_DECLARE) wf_notes_of(c, inst->var)->open = true;
        if (inst->var) note_use(c, inst->var, inst);
        const wf_cargo *cargo = inst->callee ? c->instances[inst->callee->id]->cargo : NULL;
        for (int i = 0; cargo && i < cargo->first_reference + cargo->reference_count; i++)
            note_use(c, inst->references[i], inst);
        declare_strays(c, &inst->body);
        declare_strays(c, &inst->otherwise);
    }
    WF_EACH (inst, block)
        if (inst->op == WF_OP_DECLARE) wf_notes_of(c, inst->var)->open = false;
}

// Where such a one was declared, it is now only set to zero.
static void clear_strays(wf_compiler *c, wf_block *block) {
    wf_inst *inst = block->first;
    *block = (wf_block){0};
    for (wf_inst *next; inst; inst = next) {
        next = inst->next;
        clear_strays(c, &inst->body);
        clear_strays(c, &inst->otherwise);
        if (inst->op != WF_OP_DECLARE || !wf_notes_of(c, inst->var)->hoisted) {
            wf_block_append(block, inst);
            continue;
        }
        wf_var *var = inst->var;
        wf_ctype values = {TYPE_ARRAY, .base = wf_number_type(var->type), .length = var->size};
        c->b = (wf_builder){c->module, block, inst->where};
        wf_clear(c, &(wf_value){&values, .vars = &var});
    }
}

void wf_extend_lifetimes(wf_compiler *c, wf_function *function) {
    if (!c->frame->has_strays) return;
    wf_block top = {0};
    wf_divert(c, &top);
    declare_strays(c, &function->body);
    if (top.first) clear_strays(c, &function->body);
    wf_block_splice(&top, &function->body);
    function->body = top;
    wf_divert(c, &function->body);
}

typedef struct wf_shared_constant {
    wf_value value;
    struct wf_shared_constant *next;
} wf_shared_constant;

static bool same_constant(const wf_value *a, const wf_value *b) {
    if (a->token != b->token || wf_leaf_count(a->type) != wf_leaf_count(b->type)) return false;
    for (int i = 0; i < wf_leaf_count(a->type); i++) {
        const wf_var *x = a->vars[i], *y = b->vars[i];
        size_t size = (size_t)(x->array ? x->size : 1) * sizeof *x->values;
        if (!x->values || x->size != y->size || x->type != y->type ||
            memcmp(x->values, y->values, size) != 0)
            return false;
    }
    return true;
}

// A constant is one object, however often its text is parsed.
void wf_share_constant(wf_compiler *c, wf_value *constant) {
    if (!c->constants) c->constants = WF_NEW(&c->arena, wf_shared_constant *, BUCKETS);
    wf_shared_constant **bucket =
        &c->constants[(uintptr_t)constant->token / sizeof(wf_token) % BUCKETS];
    for (const wf_shared_constant *earlier = *bucket; earlier; earlier = earlier->next) {
        if (!same_constant(&earlier->value, constant)) continue;
        constant->vars = earlier->value.vars;
        return;
    }
    *bucket = wf_arena_copy(&c->arena, &(wf_shared_constant){*constant, *bucket}, sizeof **bucket);
}
