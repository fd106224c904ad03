// declaration.c: parses declarations of types, functions, constants and local variables.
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

// Returns whether a body followed. It is only skipped for now.
static bool declare_function(wf_compiler *c, wf_declared declared, wf_specifiers specifiers) {
    const wf_token *name = declared.name;
    bool has_body = wf_next_is(c, '{');
    if (c->frame->scope) {
        if (has_body) wf_reject(c, name->where, "a function cannot be defined inside another");
        return false; // every function is visible already
    }
    wf_name *key = wf_spells(name, "event") ? wf_event_name(c) : name->name;
    wf_symbol *symbol = wf_lookup_here(c, key);
    wf_routine *routine = symbol ? symbol->value.routine : NULL;
    if (!routine || (has_body && routine->body)) {
        routine = WF_NEW(&c->arena, wf_routine, 1);
        *routine = (wf_routine){name, declared.type, .level = c->frame->level};
        symbol = wf_declare(c, key, name->where, SYMBOL_VALUE,
                            (wf_value){declared.type, .routine = routine});
    } else if (!wf_compatible(routine->type, declared.type)) {
        wf_reject(c, name->where, "'%s' was declared as %s, on line %d", name->name->text,
                  wf_describe(c, routine->type), wf_location_line(routine->name->where));
    }
    symbol->private |= specifiers.is_static && symbol->level == LEVEL_BUILTIN;
    routine->is_inline |= specifiers.is_inline;
    if (!has_body) return false;

    wf_check_signature(c, declared);
    wf_ctype type = *declared.type;
    type.unspecified = false;
    routine->type = symbol->value.type = wf_new_type(c, type);
    routine->name = name;
    routine->body = c->token;
    if (routine->level == LEVEL_USER) WF_PUSH(&c->arena, c->routines, c->routine_count, routine);
    wf_skip_group(c);
    return true;
}

wf_value wf_parse_constant_object(wf_compiler *c, const char *name, const wf_ctype *type) {
    wf_block code = {0}, *outer = wf_divert(c, &code);
    wf_value object = wf_new_object(c, name, type);
    wf_parse_initializer(c, &object);
    wf_divert(c, outer);
    wf_freeze(c, &code, &object);
    return object;
}

void wf_compute_deferred(wf_compiler *c, wf_symbol *symbol) {
    if (!symbol->initializer)
        wf_reject(c, symbol->where, "'%s' depends on itself", symbol->name->text);
    wf_function_frame frame = {.level = symbol->level};
    wf_enter_frame(c, &frame, symbol->initializer, NULL);
    symbol->initializer = NULL;
    symbol->value = wf_parse_constant_object(c, symbol->name->text, symbol->value.type);
    symbol->kind = SYMBOL_VALUE;
    wf_leave_frame(c);
}

static void skip_initializer(wf_compiler *c) {
    while (!wf_next_is(c, ',') && !wf_next_is(c, ';') && !wf_next_is(c, TOKEN_END)) {
        if (wf_next_is(c, '{') || wf_next_is(c, '('))
            wf_skip_group(c);
        else
            c->token++;
    }
}

// A variable at file scope, or a static one.
static void declare_constant(wf_compiler *c, wf_declared declared, wf_specifiers specifiers) {
    const wf_token *name = declared.name;
    wf_require_object(c, declared.type, name->where);
    if (!declared.type->constant)
        wf_reject(c, name->where,
                  "'%s' would be shared by all events, so it cannot change; make it "
                  "const, or a local variable, or a param (set per run), or an output (a total)",
                  name->name->text);
    if (specifiers.is_extern && !wf_next_is(c, '=')) return;
    if (!wf_accept(c, '=')) wf_reject(c, name->where, "const '%s' needs a value", name->name->text);
    if (c->frame->level == LEVEL_USER || c->frame->scope) {
        declare(c, name, SYMBOL_VALUE,
                wf_parse_constant_object(c, name->name->text, declared.type));
        return;
    }
    wf_symbol *symbol = declare(c, name, SYMBOL_DEFERRED, (wf_value){.type = declared.type});
    symbol->initializer = c->token;
    symbol->private = specifiers.is_static && symbol->level == LEVEL_BUILTIN;
    skip_initializer(c);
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
    if (initialized) wf_parse_initializer(c, object);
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

// declaration = specifiers (declarator ("=" initializer)? ("," declarator ("=" initializer)?)*)?
// ";"
//             | specifiers declarator body | static-assert
void wf_parse_declaration(wf_compiler *c, wf_block *opening) {
    if (wf_next_is(c, TOKEN_STATIC_ASSERT)) {
        wf_parse_static_assert(c);
        return;
    }
    wf_specifiers specifiers = wf_parse_specifiers(c);
    if (wf_accept(c, ';')) return;
    bool is_local = c->frame->scope && !specifiers.is_static && !specifiers.is_extern;
    do {
        wf_declared declared = wf_parse_declarator(c, specifiers.type, NAME_REQUIRED);
        wf_ctype_kind kind = declared.type->kind;
        c->b.where = declared.name->where;
        if (specifiers.is_typedef) {
            declare_typedef(c, declared);
        } else if (kind == TYPE_FUNCTION && !wf_next_is(c, '=') &&
                   (!is_local || declared.name[1].kind == '(')) {
            if (declare_function(c, declared, specifiers)) return;
        } else if (!is_local) {
            declare_constant(c, declared, specifiers);
        } else if (wf_is_address(declared.type) && wf_is_bound_once(c, declared)) {
            wf_value target = wf_parse_assignment(c);
            declare(c, declared.name, SYMBOL_VALUE, wf_bind(c, target, declared.type));
        } else {
            declare_local(c, declared, opening);
        }
    } while (wf_accept(c, ','));
    wf_expect(c, ';');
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

// unit = (declaration | interface | sample | import | derivative | state | ";")*
void wf_parse_unit(wf_compiler *c, const wf_token *tokens) {
    for (c->token = tokens; !wf_next_is(c, TOKEN_END);) {
        wf_block unused = {0};
        wf_divert(c, &unused);
        if (tokens == c->kernel.items)
            c->frame->level = c->token->where.file->library ? LEVEL_LIBRARY : LEVEL_USER;
        if (wf_accept(c, ';')) continue;
        if (c->frame->level == LEVEL_BUILTIN && wf_accept_word(c, "event_state"))
            parse_state(c);
        else if (wf_starts_derivative(c))
            wf_parse_derivative(c);
        else if (wf_starts_import(c))
            wf_parse_import(c);
        else if (wf_starts_sample(c))
            wf_parse_sample(c);
        else if (wf_starts_interface(c))
            wf_parse_interface(c);
        else if (wf_next_is(c, TOKEN_NAME) || wf_starts_declaration(c))
            wf_parse_declaration(c, &unused);
        else
            wf_reject_next(c, "a declaration");
    }
    wf_divert(c, NULL);
}
