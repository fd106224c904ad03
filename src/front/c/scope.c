// scope.c: declares names, and finds what they stand for.
#include "front/c/parse.h"

void wf_open_scope(wf_compiler *c, wf_scope *scope) {
    *scope = (wf_scope){.outer = c->frame->scope};
    c->frame->scope = scope;
}

void wf_forget_names(wf_compiler *c, const wf_symbol *last_kept) {
    for (wf_scope *scope = c->frame->scope; scope->latest != last_kept;
         scope->latest = scope->latest->earlier)
        scope->latest->name->local = scope->latest->shadowed;
}

void wf_close_scope(wf_compiler *c) {
    wf_forget_names(c, NULL);
    c->frame->scope = c->frame->scope->outer;
}

wf_symbol *wf_lookup_in_unit(const wf_name *name, int unit) {
    wf_symbol *symbol = name->globals[LEVEL_USER];
    while (symbol && symbol->unit > unit) symbol = symbol->shadowed;
    return symbol && symbol->unit == unit ? symbol : NULL;
}

static wf_symbol *at_level(const wf_compiler *c, const wf_name *name, wf_level level) {
    return level == LEVEL_USER ? wf_lookup_in_unit(name, c->frame->unit) : name->globals[level];
}

wf_symbol *wf_lookup(const wf_compiler *c, const wf_name *name) {
    if (name->local && name->local->frame == c->frame) return name->local;
    for (int level = (int)c->frame->level; level >= 0; level--) {
        wf_symbol *symbol = at_level(c, name, (wf_level)level);
        if (symbol && (!symbol->private || c->frame->level == LEVEL_BUILTIN)) return symbol;
    }
    return NULL;
}

wf_symbol *wf_lookup_here(const wf_compiler *c, const wf_name *name) {
    if (!c->frame->scope) return at_level(c, name, c->frame->level);
    return name->local && name->local->scope == c->frame->scope ? name->local : NULL;
}

bool wf_is_word(const wf_compiler *c, const wf_token *token, const char *word) {
    return wf_spells(token, word) && !wf_lookup(c, token->name);
}

static bool gives_way(const wf_symbol *earlier, wf_symbol_kind kind, const wf_value *value) {
    if (earlier->kind == SYMBOL_FAULTY || earlier->strength == STRENGTH_DECLARED) return true;
    return earlier->strength == STRENGTH_TENTATIVE && !earlier->value.routine &&
           (kind == SYMBOL_DEFERRED || value->routine);
}

wf_symbol *wf_declare(wf_compiler *c, wf_name *name, wf_location where, wf_symbol_kind kind,
                      wf_value value) {
    const wf_symbol *earlier = wf_lookup_here(c, name);
    if (earlier && earlier->where.file && kind != SYMBOL_FAULTY &&
        !gives_way(earlier, kind, &value))
        wf_reject(c, where, "'%s' is already declared, at %s:%d", name->text,
                  wf_location_file(earlier->where), wf_location_line(earlier->where));
    wf_symbol *symbol = WF_NEW(&c->arena, wf_symbol, 1);
    *symbol = (wf_symbol){kind,
                          name,
                          where,
                          value,
                          .level = c->frame->level,
                          .unit = c->frame->unit,
                          .strength = STRENGTH_DEFINED};
    wf_scope *scope = c->frame->scope;
    if (!scope) {
        symbol->shadowed = earlier ? earlier->shadowed : name->globals[c->frame->level];
        return name->globals[c->frame->level] = symbol;
    }
    symbol->frame = c->frame;
    symbol->scope = scope;
    symbol->shadowed = name->local;
    symbol->earlier = scope->latest;
    return name->local = scope->latest = symbol;
}

wf_name *wf_tag_of(wf_compiler *c, wf_name *name) {
    if (!name->tag) {
        name->tag = WF_NEW(&c->arena, wf_name, 1);
        name->tag->text = name->text;
    }
    return name->tag;
}
