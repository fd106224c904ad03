// target.c: turns a pointer into its targets and a tag, and back.
#include "front/c/indirect.h"
#include "front/c/parse.h"

enum { MAX_TARGETS = 1024 };

int32_t wf_tag_of_var(wf_compiler *c, const wf_var *var) {
    int32_t inherited = wf_notes_of(c, var)->tag;
    return inherited ? inherited : var->id + 1;
}

const wf_pointee *wf_with_target(wf_compiler *c, const wf_pointee *list, wf_pointee added) {
    int count = 0;
    for (const wf_pointee *t = list; t; t = t->next, count++) {
        if (t->tag != added.tag) continue;
        if (!t->routine && !wf_same_type(t->type, added.type))
            wf_reject(c, c->b.where,
                      "a void * cannot point at one object as both %s and %s; use two pointers",
                      wf_describe(c, t->type), wf_describe(c, added.type));
        return list;
    }
    wf_spend(c, c->b.where, count);
    if (count == MAX_TARGETS)
        wf_reject(c, c->b.where,
                  "a pointer may point into at most %d arrays; make them the rows of one",
                  MAX_TARGETS);
    added.next = list;
    return wf_arena_copy(&c->arena, &added, sizeof added);
}

const wf_pointee *wf_join_targets(wf_compiler *c, const wf_pointee *list, const wf_pointee *more) {
    if (!list || list == more) return more;
    for (; more; more = more->next) list = wf_with_target(c, list, *more);
    return list;
}

wf_inst *wf_has_tag(wf_compiler *c, wf_inst *which, int32_t tag) {
    return wf_operate(c, WF_OP_EQ, which, wf_build_int(&c->b, tag));
}

wf_inst *wf_is_on_target(wf_compiler *c, wf_aim aim) {
    wf_inst *known = NULL;
    for (const wf_pointee *t = aim.targets; t; t = t->next) {
        wf_inst *is_this = wf_has_tag(c, aim.which, t->tag);
        known = known ? wf_operate(c, WF_OP_OR, known, is_this) : is_this;
    }
    return known ? known : wf_build_const(&c->b, WF_BOOL, 0);
}

void wf_require_fixed_rows(wf_compiler *c, const wf_value *pointer) {
    if (pointer->type->kind == TYPE_POINTER && wf_is_variable(pointer->type->base))
        wf_reject(c, pointer->token->where,
                  "a pointer to rows that are sized at run time is bound once, where it is "
                  "declared; keep an index, or point at the elements");
}

// The pointer may have been derived from the one that the switch was made for, by `&p->x` say.
static wf_aim aim_of_switch(wf_compiler *c, const wf_value *pointer, const wf_switch *choice) {
    const wf_ctype *type = pointer->type->base;
    int leaves = wf_leaf_count(type);
    wf_aim aim = {.which = choice->which};
    for (int i = choice->count; i--;) {
        wf_var **vars = WF_NEW(&c->arena, wf_var *, (size_t)leaves);
        for (int k = 0; k < leaves; k++)
            vars[k] = wf_notes_of(c, pointer->vars[k])->choice->options[i];
        int32_t tag = wf_tag_of_var(c, vars[0]);
        aim.targets = wf_with_target(c, aim.targets, (wf_pointee){tag, type, .vars = vars});
        if (tag != choice->tags[i])
            aim.which = wf_select(c, wf_has_tag(c, choice->which, choice->tags[i]),
                                  wf_build_int(&c->b, tag), aim.which);
    }
    return aim;
}

wf_aim wf_aim_of(wf_compiler *c, const wf_value *pointer) {
    if (pointer->null) return (wf_aim){.which = wf_build_int(&c->b, 0)};
    if (!pointer->vars && wf_is_aimed(pointer)) return pointer->aim;
    wf_pointee only = {.type = pointer->type->base, .vars = pointer->vars};
    if (pointer->vars) {
        wf_require_fixed_rows(c, pointer);
        const wf_switch *choice = wf_notes_of(c, pointer->vars[0])->choice;
        if (choice) return aim_of_switch(c, pointer, choice);
        only.tag = wf_tag_of_var(c, pointer->vars[0]);
    } else {
        only.routine = pointer->routine;
        if (!only.routine->tag) only.routine->tag = -++c->tagged_routines;
        only.tag = only.routine->tag;
    }
    wf_inst *which = wf_build_int(&c->b, only.tag);
    if (wf_is_aimed(pointer))
        which = wf_select(c, wf_has_tag(c, pointer->aim.which, 0), wf_build_int(&c->b, 0), which);
    return (wf_aim){which, wf_with_target(c, NULL, only)};
}

static wf_var **vars_of(wf_compiler *c, wf_aim aim, const wf_ctype *type) {
    if (!aim.targets->next) return aim.targets->vars;
    wf_switch choice = {.which = aim.which};
    int32_t *tags = NULL;
    for (const wf_pointee *t = aim.targets; t; t = t->next)
        WF_PUSH(&c->arena, tags, choice.count, t->tag);
    choice.tags = tags;
    wf_var **vars = WF_NEW(&c->arena, wf_var *, (size_t)wf_leaf_count(type));
    for (int leaf = 0; leaf < wf_leaf_count(type); leaf++) {
        wf_var **option = choice.options = WF_NEW(&c->arena, wf_var *, (size_t)choice.count);
        for (const wf_pointee *t = aim.targets; t; t = t->next) *option++ = t->vars[leaf];
        vars[leaf] = wf_switch_between(c, choice);
    }
    return vars;
}

static bool is_possible(const wf_pointee *target, const wf_inst *which, const wf_ctype *type) {
    if (wf_is_const(which) && target->tag != (int32_t)which->bits) return false;
    return type->kind == TYPE_VOID || (target->vars && wf_same_type(target->type, type));
}

static const wf_pointee *possible_targets(wf_compiler *c, wf_aim aim, const wf_ctype *type) {
    const wf_pointee *t = aim.targets, *kept = NULL;
    while (t && is_possible(t, aim.which, type)) t = t->next;
    if (!t) return aim.targets;
    for (t = aim.targets; t; t = t->next)
        if (is_possible(t, aim.which, type)) kept = wf_with_target(c, kept, *t);
    return kept;
}

wf_value wf_aimed_pointer(wf_compiler *c, const wf_ctype *type, const wf_token *token, wf_aim aim,
                          wf_window window) {
    bool is_settled = wf_is_const(aim.which);
    const wf_ctype *base = type->kind == TYPE_POINTER ? type->base : wf_void_type();
    if (aim.targets && base->kind == TYPE_STRUCT && !base->record->complete) // in this file
        type = wf_pointer_to(c, base = aim.targets->type);
    aim.targets = possible_targets(c, aim, base);
    if (!aim.targets) return wf_null_pointer(c, type, token);
    wf_value pointer = {type, token, .aim = aim};
    if (type->kind == TYPE_FUNCTION)
        return is_settled ? (wf_value){type, token, .routine = aim.targets->routine} : pointer;
    pointer.readonly = type->base->constant;
    // An object that is gone is no target any more, and nothing is reached through its tag.
    window.extent = wf_select(c, wf_is_on_target(c, aim), window.extent, wf_build_int(&c->b, 0));
    if (type->base->kind == TYPE_VOID) {
        pointer.window = wf_arena_copy(&c->arena, &window, sizeof window);
        return pointer;
    }
    pointer.vars = vars_of(c, aim, type->base);
    if (is_settled) pointer.aim = (wf_aim){0};
    return wf_placed(c, pointer, window);
}
