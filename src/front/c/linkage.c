// linkage.c: finds the definition of a name among the source files and the libraries.
#include <string.h>

#include "front/c/parse.h"

void wf_export(wf_symbol *symbol) {
    if (symbol->scope || symbol->internal || symbol->level != LEVEL_USER ||
        symbol->strength == STRENGTH_DECLARED)
        return;
    wf_symbol *other = symbol->name->external;
    if (!other || other->strength < symbol->strength || other->unit == symbol->unit)
        symbol->name->external = symbol;
    else if (symbol->strength == STRENGTH_DEFINED)
        other->rival = symbol;
}

static bool is_function(const wf_symbol *symbol) {
    return symbol->value.routine || symbol->kind == SYMBOL_FAULTY;
}

static wf_symbol *in_libraries(const wf_name *name, wf_level below) {
    for (int level = (int)below - 1; level >= 0; level--)
        if (name->globals[level] && !name->globals[level]->private) return name->globals[level];
    return NULL;
}

wf_symbol *wf_double_twin(wf_compiler *c, const char *name) {
    size_t size = strlen(name) - 1;
    if (name[size] != 'l' || size > 16) return NULL;
    const wf_name *stem = wf_intern(c, name, size);
    bool is_floating = in_libraries(wf_name_of(c, wf_phrase(c, "%sf", stem->text)), LEVEL_USER);
    return is_floating ? in_libraries(stem, LEVEL_USER) : NULL;
}

// GCC has a __builtin_ for each of C's functions.
static wf_symbol *by_another_name(wf_compiler *c, const wf_name *name) {
    bool is_prefixed = !strncmp(name->text, "__builtin_", 10) && name->text[10];
    const char *text = name->text + (is_prefixed ? 10 : 0);
    wf_symbol *found = is_prefixed ? in_libraries(wf_name_of(c, text), LEVEL_USER) : NULL;
    if (!found && c->long_is_double) found = wf_double_twin(c, text);
    return found && found->value.routine ? found : NULL;
}

// Another file's function needs no prototype, and replaces the library's. Its variable needs an
// `extern`, which may also stand for an input, a param or a table of the kernel.
wf_symbol *wf_resolve(wf_compiler *c, const wf_name *name) {
    wf_symbol *seen = wf_lookup(c, name);
    if (seen && seen->scope && seen->strength != STRENGTH_DECLARED) return seen;
    if (c->frame->level != LEVEL_USER) return seen;
    wf_symbol *own = wf_lookup_in_unit(name, c->frame->unit), *external = name->external;
    if (own && own->strength != STRENGTH_DECLARED &&
        (own->strength == STRENGTH_DEFINED || own->internal))
        return own;
    bool declared = seen && seen->level == LEVEL_USER;
    if (external && (declared || (is_function(external) && !(seen && seen->intrinsic))))
        return external;
    if (!declared) return seen ? seen : by_another_name(c, name);
    wf_symbol *given = wf_lookup_in_unit(name, 0), *library = in_libraries(name, LEVEL_USER);
    if (given && given->value.vars && given->value.vars[0]->storage >= WF_STORAGE_INPUT)
        return given;
    if (!library) library = by_another_name(c, name);
    return library && library->kind != SYMBOL_TYPE ? library : seen;
}

wf_symbol *wf_definition_of(wf_compiler *c, const wf_token *name) {
    wf_symbol *symbol = wf_resolve(c, name->name);
    if (!symbol) wf_reject_unknown(c, name, name[1].kind == '(' ? "function" : "name");
    if (symbol->rival && symbol->unit != c->frame->unit) {
        wf_location one = symbol->where, other = symbol->rival->where;
        wf_reject_once(c, name->where, "'%s' is defined at %s:%d and at %s:%d; make one static",
                       name->name->text, wf_location_file(one), wf_location_line(one),
                       wf_location_file(other), wf_location_line(other));
    }
    if (symbol->kind == SYMBOL_DEFERRED) wf_compute_deferred(c, symbol);
    if (symbol->kind == SYMBOL_FAULTY) wf_raise_for(c, symbol->error, name->where);
    if (symbol->kind == SYMBOL_EXTERN)
        wf_reject_once(c, name->where,
                       "'%s' is declared, but no file defines it; add the source file that does, "
                       "or make it a param",
                       name->name->text);
    return symbol;
}
