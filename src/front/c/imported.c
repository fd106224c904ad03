// imported.c: parses the declarations of corrections and models, and settles their strings.
#include "front/c/imported.h"

#include <string.h>
#include <xxhash.h>

enum { MAX_IMPORTS = 1 << 10 };

// The two words are keywords only where a declaration starts, and a typedef may take them.
bool wf_starts_import(const wf_compiler *c) {
    return (wf_spells(c->token, "correction") || wf_spells(c->token, "model")) &&
           !wf_starts_type(c, c->token) && wf_starts_type(c, wf_peek(c));
}

static bool binds(const wf_import_file_name *file, const wf_import *import) {
    size_t size = strlen(import->name);
    return file->is_model == import->is_model && !strncmp(file->text, import->name, size) &&
           file->text[size] == '=';
}

// import = ("correction" | "model") specifiers declarator ("from" string)? ";"
void wf_parse_import(wf_compiler *c) {
    wf_module *module = c->module;
    const wf_token *word = c->token++;
    wf_declared declared = wf_parse_declarator(c, wf_parse_specifiers(c).type, NAME_REQUIRED);
    const wf_name *name = declared.name->name;
    if (declared.type->kind != TYPE_FUNCTION)
        wf_reject(c, declared.name->where,
                  "a %s is a function; 'warpfold ls --declare FILE' prints "
                  "its declaration",
                  word->name->text);
    if (module->import_count == MAX_IMPORTS)
        wf_reject(c, word->where, "a kernel has at most %d corrections and models", MAX_IMPORTS);
    wf_check_signature(c, declared);
    wf_imported *imported = WF_NEW(&c->arena, wf_imported, 1);
    *imported = (wf_imported){.name = declared.name, .type = declared.type};
    imported->takes_string = WF_NEW(&c->arena, bool, (size_t)declared.type->parameter_count);
    for (int i = 0; i < declared.type->parameter_count; i++)
        imported->takes_string[i] =
            wf_spells(word, "correction") && wf_is_string_type(declared.type->parameters[i].type);
    if (wf_accept_word(c, "from")) imported->key = wf_parse_label(c);
    wf_expect(c, ';');

    wf_routine *routine = WF_NEW(&c->arena, wf_routine, 1);
    *routine = (wf_routine){declared.name, declared.type, .body = declared.name,
                            .level = c->frame->level, .imported = imported};
    wf_declare(c, declared.name->name, declared.name->where, SYMBOL_VALUE,
               (wf_value){declared.type, .routine = routine});

    wf_import import = {.name = wf_arena_copy(&module->arena, name->text, name->size),
                        .is_model = wf_spells(word, "model")};
    for (int i = 0; i < c->options->import_count; i++)
        if (binds(&c->options->imports[i], &import))
            imported->given = c->options->imports[i].text + name->size + 1;
    if (imported->given) c->options->load_import(c, imported, &import);
    WF_PUSH(&module->arena, module->imports, module->import_count, import);
}

static void check_declared(wf_compiler *c, const wf_import_file_name *file) {
    const char *kind = file->is_model ? "model" : "correction";
    const wf_module *module = c->module;
    int size = (int)strcspn(file->text, "=");
    wf_nearest nearest = {.wanted = wf_phrase(c, "%.*s", size, file->text)};
    for (const wf_import *i = module->imports; i < module->imports + module->import_count; i++) {
        if (binds(file, i)) return;
        if (i->is_model == file->is_model) wf_nearest_offer(&nearest, i->name);
    }
    c->status = file->text[size] ? wf_fail(c->err, WF_EUSAGE, "the kernel has no %s '%s'%s", kind,
                                           nearest.wanted, wf_suggestion(c, &nearest))
                                 : wf_fail(c->err, WF_EUSAGE, "--%s takes NAME=FILE, not '%s'",
                                           kind, file->text);
    longjmp(c->failure, 1);
}

// What a kernel means depends on its files, and on what it takes from each.
void wf_drop_uncalled_imports(wf_compiler *c) {
    wf_module *module = c->module;
    int kept = 0;
    for (const wf_import *i = module->imports; i < module->imports + module->import_count; i++) {
        const wf_symbol *symbol = wf_resolve(c, wf_name_of(c, i->name));
        if (i->path || symbol->value.routine->called) module->imports[kept++] = *i;
    }
    module->import_count = kept;
}

void wf_finish_imports(wf_compiler *c) {
    wf_module *module = c->module;
    for (int i = 0; !c->error_count && i < c->options->import_count; i++)
        check_declared(c, &c->options->imports[i]);
    for (const wf_import *i = module->imports; i < module->imports + module->import_count; i++) {
        if (!i->path) continue;
        XXH128_hash_t parts[] = {XXH3_128bits(module->fingerprint, sizeof module->fingerprint),
                                 XXH3_128bits(i->hash, sizeof i->hash),
                                 XXH3_128bits(i->key, strlen(i->key))};
        XXH128_canonical_t digest;
        XXH128_canonicalFromHash(&digest, XXH3_128bits(parts, sizeof parts));
        memcpy(module->fingerprint, digest.digest, sizeof module->fingerprint);
    }
}

static bool points_to_char(const wf_ctype *type) {
    return type->kind == TYPE_POINTER && wf_same_type(type->base, wf_number_type(WF_I8));
}

bool wf_is_string_type(const wf_ctype *type) { return points_to_char(type) || type->enumeration; }

static void add_choice(wf_compiler *c, wf_choices *choices, const char *name, int32_t value) {
    int count = choices->count;
    WF_PUSH(&c->arena, choices->values, count, value);
    WF_PUSH(&c->arena, choices->names, choices->count, name);
}

// A string of a constant array may start anywhere, but one that is chosen at run time is a row.
static void add_strings(wf_compiler *c, wf_choices *choices, const wf_var *var,
                        const wf_inst *index) {
    char *text = WF_NEW(&c->arena, char, (size_t)var->size + 1);
    wf_spend(c, choices->where, var->size);
    for (int32_t i = 0; i < var->size; i++) text[i] = (char)var->values[i];
    for (int32_t i = 0; i < var->size; i++)
        if (wf_is_const(index) ? index->bits == (wf_scalar)i : text[i] && (!i || !text[i - 1]))
            add_choice(c, choices, text + i, i);
}

const wf_choices *wf_choices_of(wf_compiler *c, wf_value x, const wf_ctype *parameter,
                                wf_inst **passed) {
    wf_choices *choices = WF_NEW(&c->arena, wf_choices, 1);
    const wf_enumeration *names =
        x.type->enumeration ? x.type->enumeration : parameter->enumeration;
    choices->where = x.token->where;
    x = wf_read(c, x);
    if (points_to_char(x.type)) {
        *passed = x.index ? x.index : wf_build_int(&c->b, 0);
        if (x.stand_in) return choices;
        if (x.vars[0]->storage == WF_STORAGE_CONSTANT) add_strings(c, choices, x.vars[0], *passed);
    } else if (names) {
        *passed = wf_cast_number(c, wf_as_integer(c, x, "an enum's value"), WF_I32);
        for (int i = 0; i < names->count; i++)
            if (!wf_is_const(*passed) ||
                (!choices->count && (int32_t)(*passed)->bits == names->items[i].value))
                add_choice(c, choices, names->items[i].name, names->items[i].value);
    }
    if (!choices->count)
        wf_reject(c, choices->where,
                  "this must be a constant string, or a value of an enum, which "
                  "stands for its name");
    if (wf_is_const(*passed)) choices->values = NULL;
    return choices;
}

bool wf_same_choices(const wf_choices *a, const wf_choices *b) {
    if (!a || !b) return a == b;
    if (a->count != b->count || !a->values != !b->values) return false;
    for (int i = 0; i < a->count; i++)
        if (strcmp(a->names[i], b->names[i]) != 0 || (a->values && a->values[i] != b->values[i]))
            return false;
    return true;
}
