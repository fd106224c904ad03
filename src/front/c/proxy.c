// proxy.c: reads and writes variables, among them those that stand for one of several others.
#include <string.h>

#include "front/c/indirect.h"

enum { MOST_CHOICES = 6 }; // among more constants than this, a load goes to a pool of them

// Several constants, one after another.
typedef struct wf_pool {
    const wf_switch *members;
    wf_var *var;
    struct wf_pool *next;
} wf_pool;

wf_var_notes *wf_notes_of(wf_compiler *c, const wf_var *var) {
    while (c->note_count <= var->id) WF_PUSH(&c->arena, c->notes, c->note_count, NULL);
    if (!c->notes[var->id]) c->notes[var->id] = WF_NEW(&c->arena, wf_var_notes, 1);
    return c->notes[var->id];
}

const wf_var_notes *wf_any_notes(const wf_compiler *c, const wf_var *var) {
    static const wf_var_notes none;
    return var->id < c->note_count && c->notes[var->id] ? c->notes[var->id] : &none;
}

wf_var *wf_new_proxy(wf_compiler *c, const char *name, wf_type type) {
    wf_var *proxy = wf_new_var(c->module, name, WF_STORAGE_LOCAL, wf_type_widened(type));
    proxy->array = true;
    return proxy;
}

wf_var *wf_switch_between(wf_compiler *c, wf_switch choice) {
    wf_spend(c, c->b.where, choice.count);
    wf_var *proxy = wf_new_proxy(c, choice.options[0]->name, choice.options[0]->type);
    wf_notes_of(c, proxy)->choice = wf_arena_copy(&c->arena, &choice, sizeof choice);
    return proxy;
}

static bool is_writable(const wf_var *var) { return var->storage <= WF_STORAGE_STATE; }

wf_var *wf_viewed_var(const wf_compiler *c, const wf_var *var) {
    const wf_view *view = wf_any_notes(c, var)->view;
    return view ? wf_viewed_var(c, view->backing[0]) : (wf_var *)var;
}

const wf_var *wf_real_var(wf_compiler *c, const wf_var *var) {
    var = wf_viewed_var(c, var);
    const wf_var_notes *notes = wf_any_notes(c, var);
    for (int i = 0; notes->choice && i < notes->choice->count; i++) {
        var = wf_real_var(c, notes->choice->options[i]);
        if (is_writable(var)) break;
    }
    return var;
}

static int32_t value_count(const wf_var *var) { return var->array ? var->size : 1; }

// NULL unless they are all constants, and fit in one.
static wf_var *pool_of(wf_compiler *c, const wf_switch *choice) {
    wf_pool **pools = &wf_notes_of(c, choice->options[0])->pools;
    size_t size = 0, bytes = (size_t)choice->count * sizeof(wf_var *);
    for (const wf_pool *pool = *pools; pool; pool = pool->next)
        if (pool->members->count == choice->count &&
            !memcmp(pool->members->options, choice->options, bytes))
            return pool->var;
    for (int i = 0; i < choice->count; i++) {
        if (choice->options[i]->storage != WF_STORAGE_CONSTANT) return NULL;
        size += (size_t)value_count(choice->options[i]);
    }
    if (size > WF_MAX_LOCAL_VALUES) return NULL;
    wf_spend(c, c->b.where, (int64_t)size);
    wf_var *var = wf_copy_var(c->module, choice->options[0]);
    wf_scalar *values = WF_NEW(&c->module->arena, wf_scalar, size);
    var->values = values;
    var->array = true;
    var->size = (int32_t)size;
    for (int i = 0; i < choice->count; values += value_count(choice->options[i++]))
        memcpy(values, choice->options[i]->values,
               (size_t)value_count(choice->options[i]) * sizeof *values);
    *pools = wf_arena_copy(&c->arena, &(wf_pool){choice, var, *pools}, sizeof **pools);
    return var;
}

static wf_inst *load_pooled(wf_compiler *c, const wf_switch *choice, wf_var *pool, wf_inst *index) {
    wf_inst *start = wf_build_int(&c->b, 0);
    for (int32_t i = 1, at = 0; i < choice->count; i++) {
        at += value_count(choice->options[i - 1]);
        start = wf_select(c, wf_has_tag(c, choice->which, choice->tags[i]), wf_build_int(&c->b, at),
                          start);
    }
    return wf_build_load(&c->b, pool, wf_index_of(c, start, NULL, index));
}

// Sends code to the branch for option `i`. An access is checked first, so some option is meant.
static void enter_option(wf_compiler *c, const wf_switch *choice, int i, wf_block *outer) {
    wf_divert(c, outer);
    wf_divert(c, &wf_build_if(&c->b, wf_has_tag(c, choice->which, choice->tags[i]))->body);
}

// Whether any index can be made safe for it, at no cost if the index is a constant.
static bool has_known_size(const wf_compiler *c, const wf_var *var) {
    if (wf_any_notes(c, var)->view) return false;
    return !var->array || var->storage == WF_STORAGE_CONSTANT ||
           (var->storage == WF_STORAGE_LOCAL && !var->degree);
}

// With no branch, since lanes may well differ.
static wf_inst *load_all(wf_compiler *c, const wf_switch *choice, wf_inst *index) {
    wf_inst *loaded = NULL;
    for (int i = 0; i < choice->count; i++) {
        wf_var *var = choice->options[i];
        wf_inst *inside = wf_operate(c, WF_OP_LT, wf_cast_number(c, index, WF_U32),
                                     wf_build_const(&c->b, WF_U32, (wf_scalar)value_count(var)));
        wf_inst *x = wf_load_var(c, var, wf_select(c, inside, index, wf_build_int(&c->b, 0)));
        loaded = i ? wf_select(c, wf_has_tag(c, choice->which, choice->tags[i]), x, loaded) : x;
    }
    return loaded;
}

static wf_inst *load_switch(wf_compiler *c, const wf_switch *choice, wf_inst *index) {
    wf_var *pool = choice->count > MOST_CHOICES ? pool_of(c, choice) : NULL;
    if (pool) return load_pooled(c, choice, pool, index);
    bool are_known = choice->count <= MOST_CHOICES;
    for (int i = 0; are_known && i < choice->count; i++)
        are_known = has_known_size(c, choice->options[i]);
    if (are_known) return load_all(c, choice, index);
    wf_var *loaded = wf_build_local(&c->b, choice->options[0]->name, choice->options[0]->type);
    wf_block *outer = c->b.block;
    for (int i = 0; i < choice->count; i++) {
        enter_option(c, choice, i, outer);
        wf_build_store(&c->b, loaded, wf_load_var(c, choice->options[i], index), NULL);
    }
    wf_divert(c, outer);
    return wf_build_load(&c->b, loaded, NULL);
}

static wf_inst *index_for(wf_compiler *c, const wf_var *var, wf_inst *index) {
    return !var->array ? NULL : index ? index : wf_build_int(&c->b, 0);
}

wf_inst *wf_load_var(wf_compiler *c, wf_var *var, wf_inst *index) {
    const wf_var_notes *notes = wf_any_notes(c, var);
    index = index_for(c, var, index);
    if (notes->choice) return load_switch(c, notes->choice, index);
    if (notes->view) return wf_load_view(c, notes->view, index);
    if (var->storage == WF_STORAGE_CONSTANT) {
        if (!index) return wf_build_const(&c->b, var->type, var->values[0]);
        if (wf_is_const(index) && index->bits < (wf_scalar)var->size)
            return wf_build_const(&c->b, var->type, var->values[index->bits]);
    }
    return wf_build_load(&c->b, var, index);
}

void wf_store_var(wf_compiler *c, wf_var *var, wf_inst *value, wf_inst *index) {
    const wf_var_notes *notes = wf_any_notes(c, var);
    index = index_for(c, var, index);
    if (notes->choice) {
        wf_block *outer = c->b.block;
        for (int i = 0; i < notes->choice->count; i++) {
            enter_option(c, notes->choice, i, outer);
            wf_store_var(c, notes->choice->options[i], value, index);
        }
        wf_divert(c, outer);
    } else if (!is_writable(wf_real_var(c, var))) {
        wf_check(c, wf_build_const(&c->b, WF_BOOL, 0), WF_FAULT_ASSERT,
                 wf_phrase(c, "%s is not written through a pointer", var->name), NULL);
    } else if (notes->view) {
        wf_store_view(c, notes->view, value, index);
    } else {
        wf_build_store(&c->b, var, value, index);
    }
}
