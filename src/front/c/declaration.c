// declaration.c: parses declarations of types, functions and local variables.
#include "front/c/imported.h"
#include "front/c/indirect.h"
#include "front/c/sample.h"

static wf_symbol *declare(wf_compiler *c, const wf_token *name, wf_symbol_kind kind,
                          wf_value value) {
    return wf_declare(c, name->name, name->where, kind, value);
}

static void declare_typedef(wf_compiler *c, wf_declared declared) {
    const wf_symbol *earlier = wf_lookup_here(c, declared.name->name);
    if (earlier && earlier->kind == SYMBOL_TYPE && wf_same_type(earlier->value.type, declared.type))
        return;
    if (declared.type->kind == TYPE_STRUCT && !declared.type->record->name)
        declared.type->record->name = declared.name->name->text;
    declare(c, declared.name, SYMBOL_TYPE, (wf_value){.type = declared.type});
}

void wf_check_signature(wf_compiler *c, wf_declared function) {
    const wf_ctype *result = function.type->base;
    if (result->kind != TYPE_VOID) wf_require_object(c, result, function.name->where);
    for (int i = 0; i < function.type->parameter_count; i++) {
        wf_declared parameter = function.type->parameters[i];
        const wf_ctype *type = parameter.type;
        if (type->kind != TYPE_OUTPUT)
            wf_require_object(c, type, (parameter.name ? parameter.name : function.name)->where);
    }
}

static wf_routine *new_routine(wf_compiler *c, wf_name *key, wf_declared declared) {
    wf_routine *routine = WF_NEW(&c->arena, wf_routine, 1);
    *routine = (wf_routine){declared.name, declared.type, .level = c->frame->level,
                            .unit = c->frame->unit};
    wf_declare(c, key, declared.name->where, SYMBOL_VALUE,
               (wf_value){declared.type, .routine = routine})
        ->strength = STRENGTH_DECLARED;
    return routine;
}

// Returns whether a body followed. It is only skipped for now.
static bool declare_function(wf_compiler *c, wf_declared declared, wf_specifiers specifiers) {
    const wf_token *name = declared.name;
    bool has_body = wf_next_is(c, '{'), is_old_style = c->token[-1].kind == ';';
    if (c->frame->scope) {
        if (has_body) wf_reject(c, name->where, "a function cannot be defined inside another");
        return false; // every function is visible already
    }
    wf_name *key = wf_spells(name, "event") ? wf_event_name(c) : name->name;
    const wf_symbol *earlier = wf_lookup_here(c, key);
    if (earlier && earlier->error && !has_body) return false;
    wf_routine *routine = earlier && !earlier->token ? earlier->value.routine : NULL;
    if (!routine || (has_body && routine->body)) {
        routine = new_routine(c, key, declared);
    } else if (!is_old_style && !wf_compatible(routine->type, declared.type)) {
        wf_reject(c, name->where, "'%s' was declared as %s, at %s:%d", name->name->text,
                  wf_describe(c, routine->type), wf_location_file(routine->name->where),
                  wf_location_line(routine->name->where));
    }
    wf_symbol *symbol = wf_lookup_here(c, key);
    symbol->private |= specifiers.is_static && symbol->level == LEVEL_BUILTIN;
    symbol->internal |= specifiers.is_static;
    if (specifiers.recursion_bound) key->recursion_bound = specifiers.recursion_bound;
    routine->is_inline |= specifiers.is_inline;
    if (!has_body) return false;

    wf_check_signature(c, declared);
    const wf_token *body = c->token;
    wf_skip_group(c);
    wf_ctype type = *declared.type;
    type.unspecified = false;
    routine->type = symbol->value.type = wf_new_type(c, type);
    routine->name = name;
    routine->body = body;
    symbol->where = name->where;
    symbol->strength =
        specifiers.is_inline && !symbol->internal ? STRENGTH_TENTATIVE : STRENGTH_DEFINED;
    wf_export(symbol);
    if (routine->level == LEVEL_USER) WF_PUSH(&c->arena, c->routines, c->routine_count, routine);
    return true;
}

// Whether the code does nothing but store constants in the object.
static bool only_sets_up(const wf_block *code, const wf_value *object) {
    int first = object->vars[0]->id, end = first + wf_leaf_count(object->type);
    WF_EACH (inst, code) {
        bool sets = inst->op == WF_OP_STORE && inst->var->id >= first && inst->var->id < end;
        if (!sets && !wf_is_const(inst)) return false;
        for (int i = 0; i < inst->arg_count; i++)
            if (!wf_is_const(inst->args[i])) return false;
    }
    return true;
}

static void declare_local(wf_compiler *c, wf_declared declared, wf_block *opening) {
    const wf_token *name = declared.name;
    const wf_ctype *type = declared.type;
    wf_require_object(c, type, name->where);
    bool initialized = wf_accept(c, '=');
    if (type->kind == TYPE_ARRAY && !type->length && !type->extent && !initialized)
        wf_reject(c, name->where, "'%s' needs a size: a constant, or len() of a list",
                  name->name->text);

    wf_block declarations = {0}, code = {0}, *outer = wf_divert(c, &declarations);
    c->b.where = name->where;
    wf_value *object =
        &declare(c, name, SYMBOL_VALUE, wf_new_object(c, name->name->text, type))->value;
    wf_divert(c, &code);
    if (initialized) wf_parse_initializer(c, object, false);
    wf_divert(c, outer);

    bool variable = wf_is_variable(object->type);
    if (type->constant && !variable && !wf_holds_pointers(type) && only_sets_up(&code, object)) {
        wf_block_splice(&declarations, &code);
        wf_freeze(c, &declarations, object);
        return;
    }
    wf_block_splice(variable ? outer : opening, &declarations);
    wf_block_splice(outer, &code);
}

// static-assert = "_Static_assert" "(" constant ("," string)? ")" ";"
void wf_parse_static_assert(wf_compiler *c) {
    const wf_token *keyword = c->token++;
    wf_expect(c, '(');
    const wf_token *first = c->token;
    wf_block code = {0}, *outer = wf_divert(c, &code);
    wf_inst *holds = wf_as_truth(c, wf_parse_conditional(c));
    wf_divert(c, outer);
    const char *message = wf_spelling(c, first, c->token);
    if (wf_accept(c, ',')) message = wf_parse_string(c)->text;
    wf_expect(c, ')');
    wf_expect(c, ';');
    if (!wf_is_const(holds) && c->frame->instance && c->frame->instance->trial) return;
    if (!wf_compute(c, &code, holds))
        wf_reject(c, keyword->where, "static assertion failed: %s", message);
}

bool wf_starts_declaration(const wf_compiler *c) {
    return wf_starts_type(c, c->token) || wf_next_is(c, TOKEN_STATIC_ASSERT);
}

typedef struct declaration {
    wf_specifiers specifiers;
    wf_block *opening;
    bool had_body;
} declaration;

// A pointer that a goto may pass is a variable, and so is null until it is set.
static bool may_be_skipped(const wf_compiler *c, wf_declared pointer) {
    return c->frame->labels && !wf_is_variable(pointer.type->base);
}

// It is null in its own initializer, as in `p = malloc(sizeof *p)`.
static void declare_pointer(wf_compiler *c, wf_declared declared) {
    const wf_token *t = c->token;
    while (t->kind != ';' && t->kind != TOKEN_END && t->name != declared.name->name) t++;
    wf_spend(c, t->where, (t - c->token) / 16);
    wf_symbol *symbol = NULL;
    if (t->name == declared.name->name)
        symbol = declare(c, declared.name, SYMBOL_VALUE, wf_null_pointer(c, declared.type, t));
    wf_await(c, declared.type);
    wf_value pointer = wf_bind(c, wf_parse_assignment(c), declared.type);
    if (!symbol) symbol = declare(c, declared.name, SYMBOL_VALUE, pointer);
    symbol->value = pointer;
}

static void parse_declarator(wf_compiler *c, void *context) {
    declaration *whole = context;
    wf_specifiers specifiers = whole->specifiers;
    wf_declared declared = wf_parse_declarator(c, specifiers.type, NAME_REQUIRED);
    c->b.where = declared.name->where;
    if (specifiers.is_typedef)
        declare_typedef(c, declared);
    else if (wf_is_function(declared.type) && !wf_next_is(c, '='))
        whole->had_body = declare_function(c, declared, specifiers);
    else if (!c->frame->scope || specifiers.is_static || specifiers.is_extern ||
             specifiers.is_per_event)
        wf_declare_global(c, declared, specifiers);
    else if (wf_is_address(declared.type) && !may_be_skipped(c, declared) &&
             wf_is_bound_once(c, declared))
        declare_pointer(c, declared);
    else
        declare_local(c, declared, whole->opening);
}

// Outside functions, an error waits for a use of the name, unless the text is not C at all.
static void report_if_due(wf_compiler *c, wf_diagnostic *error) {
    if (c->frame->instance || error->invalid) wf_report(c, error);
}

// declaration = specifiers (declarator ("=" initializer)? ("," declarator ("=" initializer)?)*)?
// ";"
//             | specifiers declarator body | static-assert
void wf_parse_declaration(wf_compiler *c, wf_block *opening) {
    if (wf_next_is(c, TOKEN_STATIC_ASSERT)) {
        wf_parse_static_assert(c);
        return;
    }
    if (wf_skip_attributes(c) && wf_accept(c, ';')) return; // as for a case that falls through
    declaration whole = {wf_parse_specifiers(c), opening, false};
    if (wf_accept(c, ';')) return;
    do {
        const wf_token *first = c->token;
        wf_diagnostic *error = wf_attempt(c, parse_declarator, &whole);
        if (error) {
            report_if_due(c, error);
            c->token = first;
            whole.had_body = wf_skip_declarator(c, &whole.specifiers, error);
            if (!wf_next_is(c, ',') && !wf_next_is(c, ';')) return;
        }
    } while (!whole.had_body && wf_accept(c, ','));
    if (!whole.had_body) wf_expect(c, ';');
}

// state = "event_state" specifiers declarator ("," declarator)* ";"
static void parse_state(wf_compiler *c) {
    const wf_ctype *base = wf_parse_specifiers(c).type;
    do {
        wf_declared declared = wf_parse_declarator(c, base, NAME_REQUIRED);
        wf_value state =
            wf_new_variables(c, declared.name->name->text, declared.type, WF_STORAGE_STATE);
        declare(c, declared.name, SYMBOL_VALUE, state)->private = true;
    } while (wf_accept(c, ','));
    wf_expect(c, ';');
}

// long-double = "typedef" "double" "long" "double" ";"
static bool accept_long_double(wf_compiler *c) {
    static const int words[] = {TOKEN_TYPEDEF, TOKEN_DOUBLE, TOKEN_LONG, TOKEN_DOUBLE, ';'};
    for (size_t i = 0; i < WF_COUNT_OF(words); i++)
        if (c->token[i].kind != words[i]) return false;
    c->token += WF_COUNT_OF(words);
    return c->long_is_double = true;
}

// external = declaration | interface | sample | import | derivative | state
//          | per-event-names | bounded-names | heap | long-double | ";"
static void parse_external(wf_compiler *c, void *opening) {
    if (wf_accept(c, ';') || wf_accept_per_event_names(c) || wf_accept_bounded_names(c) ||
        accept_long_double(c))
        return;
    if (c->frame->level == LEVEL_BUILTIN && wf_accept_word(c, "event_state"))
        parse_state(c);
    else if (wf_starts_heap(c))
        wf_parse_heap(c);
    else if (wf_starts_derivative(c))
        wf_parse_derivative(c);
    else if (wf_starts_import(c))
        wf_parse_import(c);
    else if (wf_starts_sample(c))
        wf_parse_sample(c);
    else if (wf_starts_interface(c))
        wf_parse_interface(c);
    else if (wf_next_is(c, TOKEN_NAME) || wf_starts_declaration(c))
        wf_parse_declaration(c, opening);
    else
        wf_reject_next(c, "a declaration");
}

// unit = external*
void wf_parse_unit(wf_compiler *c, const wf_token *tokens) {
    bool lost = false; // as behind a '}' too many, where each statement would be an error
    for (c->token = tokens; !wf_next_is(c, TOKEN_END);) {
        const wf_token *first = c->token;
        wf_block unused = {0};
        wf_divert(c, &unused);
        if (tokens == c->units[c->frame->unit].items + 1)
            c->frame->level = first->where.file->library ? LEVEL_LIBRARY : LEVEL_USER;
        bool is_needed = wf_starts_interface(c) || wf_starts_sample(c) || wf_starts_derivative(c) ||
                         wf_starts_bound(c, first) || wf_starts_import(c) ||
                         wf_next_is(c, TOKEN_STATIC_ASSERT) || wf_starts_heap(c);
        wf_diagnostic *error = wf_attempt(c, parse_external, &unused);
        if (!error) {
            lost &= c->token[-1].kind != '}';
            continue;
        }
        if (is_needed || (error->invalid && !lost)) wf_report(c, error);
        lost |= error->garbles && !is_needed;
        c->token = first;
        wf_skip_declaration(c, error);
        c->token += c->token == first;
    }
    wf_divert(c, NULL);
}
