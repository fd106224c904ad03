// cargo.c: takes what a call's pointers reach into the callee, and what it aims them at back out.
//
// Locals go as references, each once, so that the callee knows which pointers share an array. Every
// function can name the other variables. If pointers are held in any of them, the callee gets their
// targets too, and uses the caller's tags.
#include <string.h>

#include "front/c/indirect.h"

typedef struct wf_cargo_item item;

static bool is_shared(const wf_var *var) { return var->storage >= WF_STORAGE_STATE; }

// A result, or a struct that goes by value.
static bool is_own(const wf_cargo *cargo, const item *it) {
    return it->reference >= 0 && it->reference < cargo->first_reference;
}

static void sign(wf_compiler *c, wf_cargo *cargo, int32_t word) {
    WF_PUSH(&c->arena, cargo->signature, cargo->size, word);
}

// What a new item leads to is added when the cargo is sealed.
static void add_var(wf_compiler *c, wf_cargo *cargo, wf_var *var, int reference) {
    if (is_shared(var)) {
        sign(c, cargo, -1 - var->id);
        return;
    }
    wf_var_notes *notes = wf_notes_of(c, var);
    if (notes->stamp != cargo->stamp) {
        for (int i = 0; notes->view && i < notes->view->backing_count; i++)
            add_var(c, cargo, notes->view->backing[i], -1);
        notes->stamp = cargo->stamp;
        notes->item = cargo->count;
        if (reference < 0 && !notes->view)
            reference = cargo->first_reference + cargo->reference_count++;
        WF_PUSH(&c->arena, cargo->items, cargo->count, ((item){var, .reference = reference}));
    }
    sign(c, cargo, notes->item);
}

static void add_targets(wf_compiler *c, wf_cargo *cargo, const wf_pointee *targets) {
    for (const wf_pointee *t = targets; t; t = t->next) {
        sign(c, cargo, t->tag);
        if (t->routine) continue;
        // A void * does not say what it points to.
        sign(c, cargo, (int32_t)wf_fixed_size(t->type));
        for (int i = 0; i < wf_leaf_count(t->type); i++) add_var(c, cargo, t->vars[i], -1);
    }
    sign(c, cargo, 0);
}

wf_cargo *wf_new_cargo(wf_compiler *c, wf_var *const *references, int count) {
    wf_cargo *cargo = WF_NEW(&c->arena, wf_cargo, 1);
    *cargo = (wf_cargo){.stamp = ++c->cargo_count, .first_reference = count};
    for (int i = 0; i < count; i++)
        if (wf_any_notes(c, references[i])->holds_tags) add_var(c, cargo, references[i], i);
    return cargo;
}

void wf_add_to_cargo(wf_compiler *c, wf_cargo *cargo, const wf_value *argument) {
    if (wf_is_aimed(argument)) {
        add_targets(c, cargo, argument->aim.targets);
    } else if (argument->vars) {
        for (int i = 0; i < wf_leaf_count(argument->type->base); i++)
            add_var(c, cargo, argument->vars[i], -1);
    }
}

void wf_seal_cargo(wf_compiler *c, wf_cargo *cargo, wf_var ***references, int *count) {
    for (int i = 0; i < cargo->count; i++) {
        wf_var *var = cargo->items[i].var;
        const wf_var_notes *notes = wf_notes_of(c, var);
        if (cargo->items[i].reference >= cargo->first_reference)
            WF_PUSH(&c->module->arena, *references, *count, var);
        sign(c, cargo, (int32_t)var->type << 2 | var->array << 1 | !notes->view);
        int32_t layout[sizeof(wf_leaf_layout) / sizeof(int32_t)];
        if (notes->view) memcpy(layout, &notes->view->layout, sizeof layout);
        for (size_t k = 0; notes->view && k < WF_COUNT_OF(layout); k++) sign(c, cargo, layout[k]);
        if (!notes->holds_tags) continue;
        cargo->holds_pointers = true;
        cargo->items[i].targets = wf_targets_in(c, var);
        add_targets(c, cargo, cargo->items[i].targets);
    }
    for (int i = 0; cargo->holds_pointers && i < cargo->count; i++)
        if (!is_own(cargo, &cargo->items[i])) sign(c, cargo, wf_tag_of_var(c, cargo->items[i].var));
    wf_spend(c, c->b.where, cargo->size / 4);
}

bool wf_same_cargo(const wf_cargo *a, const wf_cargo *b) {
    return a->size == b->size &&
           (!a->size || !memcmp(a->signature, b->signature, (size_t)a->size * sizeof(int32_t)));
}

// NULL if it is not on the other side.
static wf_var *across(wf_compiler *c, wf_var *var) {
    if (is_shared(var)) return var;
    const wf_var_notes *notes = wf_notes_of(c, var);
    if (notes->stamp == c->cargo_count) return notes->counterpart;
    const wf_view *view = notes->view;
    wf_var **backing = view ? wf_across_call(c, view->backing, view->backing_count) : NULL;
    return backing ? wf_view_of(c, backing, view->backing_count, &view->layout) : NULL;
}

wf_var **wf_across_call(wf_compiler *c, wf_var **vars, int count) {
    wf_var **others = WF_NEW(&c->arena, wf_var *, (size_t)count);
    for (int i = 0; i < count; i++) {
        others[i] = across(c, vars[i]);
        if (!others[i]) return NULL;
    }
    return others;
}

const wf_pointee *wf_targets_across_call(wf_compiler *c, const wf_pointee *targets) {
    const wf_pointee *others = NULL;
    for (const wf_pointee *t = targets; t; t = t->next) {
        wf_pointee other = *t;
        if (t->vars) other.vars = wf_across_call(c, t->vars, wf_leaf_count(t->type));
        if (other.vars || t->routine) {
            others = wf_with_target(c, others, other);
        } else if (t->vars && wf_real_var(c, t->vars[0])->degree) {
            wf_reject_outliving(c, wf_real_var(c, t->vars[0]), c->b.where);
        }
    }
    return others;
}

static void pair(wf_compiler *c, const wf_var *var, wf_var *counterpart) {
    wf_var_notes *notes = wf_notes_of(c, var);
    notes->stamp = c->cargo_count;
    notes->counterpart = counterpart;
}

wf_cargo *wf_copy_cargo(wf_compiler *c, const wf_cargo *cargo) {
    wf_cargo *copy = wf_arena_copy(&c->arena, cargo, sizeof *cargo);
    copy->is_taken_early = false;
    if (copy->count)
        copy->items = wf_arena_copy(&c->arena, cargo->items, (size_t)cargo->count * sizeof(item));
    return copy;
}

void wf_receive_cargo(wf_compiler *c, wf_cargo *cargo) {
    c->cargo_count++;
    for (item *it = cargo->items; it < cargo->items + cargo->count; it++) {
        if (is_own(cargo, it)) continue;
        if (it->reference >= 0) {
            it->received =
                wf_new_var(c->module, it->var->name, WF_STORAGE_REFERENCE, it->var->type);
            it->received->array = it->var->array;
        } else {
            it->received = across(c, it->var);
        }
        pair(c, it->var, it->received);
        wf_var_notes *notes = wf_notes_of(c, it->received);
        notes->holds_tags = wf_notes_of(c, it->var)->holds_tags;
        if (cargo->holds_pointers) notes->tag = wf_tag_of_var(c, it->var);
    }
}

void wf_unload_cargo(wf_compiler *c, wf_cargo *cargo, wf_function *function) {
    for (item *it = cargo->items; it < cargo->items + cargo->count; it++) {
        if (it->reference >= cargo->first_reference)
            WF_PUSH(&c->module->arena, function->references, function->reference_count,
                    it->received);
        else if (it->reference >= 0)
            it->received = function->references[it->reference];
        if (it->targets)
            wf_notes_of(c, it->received)->targets = wf_targets_across_call(c, it->targets);
    }
}

int wf_count_targets(wf_compiler *c, const wf_cargo *cargo) {
    int count = 0;
    for (int i = 0; cargo && i < cargo->count; i++)
        for (const wf_pointee *t = wf_notes_of(c, cargo->items[i].received)->targets; t;
             t = t->next)
            count++;
    return count;
}

void wf_take_back_cargo(wf_compiler *c, const wf_cargo *cargo, const wf_cargo *first) {
    c->cargo_count++;
    for (int i = 0; i < cargo->count; i++) pair(c, first->items[i].received, cargo->items[i].var);
    for (int i = 0; i < cargo->count; i++) {
        const wf_pointee *targets = wf_notes_of(c, first->items[i].received)->targets;
        if (targets) wf_add_targets(c, cargo->items[i].var, wf_targets_across_call(c, targets));
    }
}
