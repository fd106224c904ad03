// scope.c: declares names, and finds what they stand for.
#include "front/c/parse.h"

void wf_open_scope(wf_compiler *c, wf_scope *scope) {
    *scope = (wf_scope){.outer = c->frame->scope};
    c->frame->scope = scope;
}

void wf_close_scope(wf_compiler *c) {
    for (wf_symbol *symbol = c->frame->scope->latest; symbol; symbol = symbol->earlier)
        symbol->name->local = symbol->shadowed;
    c->frame->scope = c->frame->scope->outer;
}

wf_symbol *wf_lookup(const wf_compiler *c, const wf_name *name) {
    if (name->local && name->local->frame == c->frame) return name->local;
    for (int level = (int)c->frame->level; level >= 0; level--) {
        wf_symbol *symbol = name->globals[level];
        if (symbol && (!symbol->private || c->frame->level == LEVEL_BUILTIN)) return symbol;
    }
    return NULL;
}

wf_symbol *wf_lookup_here(const wf_compiler *c, const wf_name *name) {
    if (!c->frame->scope) return name->globals[c->frame->level];
    return name->local && name->local->scope == c->frame->scope ? name->local : NULL;
}

wf_symbol *wf_declare(wf_compiler *c, wf_name *name, wf_location where, wf_symbol_kind kind,
                      wf_value value) {
    const wf_symbol *earlier = wf_lookup_here(c, name);
    if (earlier && earlier->where.file)
        wf_reject(c, where, "'%s' is already declared, at %s:%d", name->text,
                  earlier->where.file->name, wf_location_line(earlier->where));
    wf_symbol *symbol = WF_NEW(&c->arena, wf_symbol, 1);
    *symbol = (wf_symbol){kind, name, where, value, .level = c->frame->level};
    wf_scope *scope = c->frame->scope;
    if (!scope) return name->globals[c->frame->level] = symbol;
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
