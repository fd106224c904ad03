// global.c: variables outside functions, and static ones.
//
// Each is a constant, whether it says so or not, unless it is per_event. One outside functions is
// computed when it is first used.
#include "front/c/parse.h"
#include "opt/state.h"

// A variable that is not declared const.
typedef struct wf_global {
    const wf_token *name;
    wf_value object;
    const wf_scalar **initial; // by leaf, if it is per_event
    bool is_local;
    struct wf_global *next;
} wf_global;

wf_value wf_parse_constant_object(wf_compiler *c, const char *name, const wf_ctype *type) {
    wf_block code = {0}, *outer = wf_divert(c, &code);
    wf_value object = wf_new_object(c, name, type);
    wf_parse_initializer(c, &object, true);
    wf_divert(c, outer);
    wf_freeze(c, &code, &object);
    return object;
}

static wf_value zeros(wf_compiler *c, const wf_token *name, const wf_ctype *type) {
    if (type->constant) wf_reject(c, name->where, "const '%s' needs a value", name->name->text);
    wf_block code = {0}, *outer = wf_divert(c, &code);
    c->b.where = name->where;
    wf_value object = wf_new_object(c, name->name->text, type);
    wf_divert(c, outer);
    wf_freeze(c, &code, &object);
    return object;
}

// The initializer is next, if it has one.
static wf_value parse_value(wf_compiler *c, wf_declared declared, bool has_value, bool per_event) {
    const wf_token *name = declared.name;
    wf_require_object(c, declared.type, name->where);
    wf_value object = has_value ? wf_parse_constant_object(c, name->name->text, declared.type)
                                : zeros(c, name, declared.type);
    if (declared.type->constant) return object;

    wf_global *global = WF_NEW(&c->arena, wf_global, 1);
    int count = wf_leaf_count(object.type);
    per_event |= c->frame->level == LEVEL_USER &&
                 (name->name->per_event || (c->all_per_event && !wf_holds_pointers(object.type)));
    if (per_event) global->initial = WF_NEW(&c->arena, const wf_scalar *, (size_t)count);
    for (int i = 0; per_event && i < count; i++) {
        global->initial[i] = object.vars[i]->values;
        object.vars[i]->values = NULL;
        object.vars[i]->storage = WF_STORAGE_STATE;
        object.readonly = false;
    }
    *global = (wf_global){name, object, global->initial, c->frame->scope != NULL, c->globals};
    c->globals = global;
    return object;
}

wf_value wf_new_per_event(wf_compiler *c, const wf_token *name, const wf_ctype *type) {
    return parse_value(c, (wf_declared){name, type}, false, true);
}

static void compute(wf_compiler *c, void *context) {
    wf_symbol *symbol = context;
    wf_function_frame frame = {.level = symbol->level, .unit = symbol->unit};
    wf_enter_frame(c, &frame, symbol->initializer ? symbol->initializer : symbol->token, NULL);
    bool per_event = symbol->per_event || (!symbol->internal && symbol->name->external_per_event);
    symbol->value = parse_value(c, (wf_declared){symbol->token, symbol->value.type},
                                symbol->initializer, per_event);
    if (symbol->initializer && !wf_next_is(c, ',') && !wf_next_is(c, ';')) wf_reject_next(c, "';'");
    wf_leave_frame(c);
}

void wf_compute_deferred(wf_compiler *c, wf_symbol *symbol) {
    if (symbol->busy) wf_reject(c, symbol->where, "'%s' depends on itself", symbol->name->text);
    symbol->busy = true;
    const wf_token *next = c->token;
    symbol->error = wf_attempt(c, compute, symbol);
    symbol->kind = symbol->error ? SYMBOL_FAULTY : SYMBOL_VALUE;
    c->token = next;
}

// A keyword that starts a line shows that the ';' is missing.
static void skip_initializer(wf_compiler *c) {
    while (!wf_next_is(c, ',') && !wf_next_is(c, ';') && !wf_next_is(c, TOKEN_END)) {
        if (c->token->starts_line && (wf_starts_declaration(c) || wf_starts_interface(c))) return;
        if (wf_next_is(c, '{') || wf_next_is(c, '('))
            wf_skip_group(c);
        else
            c->token++;
    }
}

// All copies of a function share a variable that changes.
static void declare_static(wf_compiler *c, wf_declared declared, wf_specifiers specifiers) {
    const wf_token *name = declared.name;
    bool has_value = wf_accept(c, '=');
    const wf_global *known = c->globals;
    while (known && (known->name != name || !known->initial)) known = known->next;
    if (known && has_value) skip_initializer(c);
    wf_declare(c, name->name, name->where, SYMBOL_VALUE,
               known ? known->object
                     : parse_value(c, declared, has_value, specifiers.is_per_event));
}

void wf_declare_global(wf_compiler *c, wf_declared declared, wf_specifiers specifiers) {
    const wf_token *name = declared.name;
    wf_strength strength = wf_next_is(c, '=')     ? STRENGTH_DEFINED
                           : specifiers.is_extern ? STRENGTH_DECLARED
                                                  : STRENGTH_TENTATIVE;
    if (c->frame->scope && strength != STRENGTH_DECLARED) {
        declare_static(c, declared, specifiers);
        return;
    }
    name->name->external_per_event |= specifiers.is_per_event && !specifiers.is_static;
    const wf_symbol *earlier = wf_lookup_here(c, name->name);
    if (earlier && earlier->strength >= strength && strength != STRENGTH_DEFINED &&
        (strength == STRENGTH_DECLARED || earlier->token))
        return;
    wf_symbol *symbol = wf_declare(c, name->name, name->where,
                                   strength == STRENGTH_DECLARED ? SYMBOL_EXTERN : SYMBOL_DEFERRED,
                                   (wf_value){.type = declared.type});
    symbol->token = name;
    symbol->strength = strength;
    symbol->internal = specifiers.is_static || (earlier && earlier->internal);
    symbol->per_event = specifiers.is_per_event || (earlier && earlier->per_event);
    symbol->private = specifiers.is_static && symbol->level == LEVEL_BUILTIN;
    wf_export(symbol);
    if (!wf_accept(c, '=')) return;
    symbol->initializer = c->token;
    skip_initializer(c);
}

void wf_refuse_change(wf_compiler *c, const wf_var *var, wf_location where) {
    for (const wf_global *global = c->globals; global; global = global->next) {
        const char *name = global->name->name->text;
        for (int i = 0; i < wf_leaf_count(global->object.type); i++) {
            if (global->object.vars[i] != var) continue;
            if (c->all_per_event)
                wf_reject_once(c, where,
                               "'%s' holds a pointer, which `per_event *;` leaves constant; write "
                               "`per_event %s;` too",
                               name, name);
            wf_reject_once(c, where,
                           "'%s' would be shared by all events, so it cannot change; write "
                           "`per_event %s;` for one that starts afresh in each event, or fill "
                           "an output for a total",
                           name, name);
        }
    }
}

// per-event-names = "per_event" ("*" | NAME ("," NAME)*) ";"
bool wf_accept_per_event_names(wf_compiler *c) {
    const wf_token *first = wf_peek(c);
    if (!wf_is_word(c, c->token, "per_event") || first->kind == TOKEN_END) return false;
    if ((first->kind != TOKEN_NAME && first->kind != '*') ||
        (first[1].kind != ',' && first[1].kind != ';'))
        return false;
    c->token++;
    if (wf_accept(c, '*')) {
        c->all_per_event = true;
    } else {
        do wf_expect(c, TOKEN_NAME)->name->per_event = true;
        while (wf_accept(c, ','));
    }
    wf_expect(c, ';');
    return true;
}

static void note_changes(const wf_block *block, bool *changes) {
    WF_EACH (inst, block) {
        if (inst->op == WF_OP_STORE) changes[inst->var->id] = true;
        for (int i = 0; inst->op == WF_OP_CALL && i < inst->callee->reference_count; i++)
            changes[inst->references[i]->id] = true;
        note_changes(&inst->body, changes);
        note_changes(&inst->otherwise, changes);
    }
}

static void set_up(wf_compiler *c, wf_var *var, const wf_scalar *initial) {
    int32_t count = var->array ? var->size : 1;
    while (count && !initial[count - 1]) count--;
    if (!count) return;
    if (!var->array) {
        wf_build_store(&c->b, var, wf_build_const(&c->b, var->type, *initial), NULL);
        return;
    }
    wf_var *values = wf_copy_var(c->module, var);
    values->storage = WF_STORAGE_CONSTANT;
    values->values = initial;
    wf_index_loop loop = wf_begin_loop(&c->b, wf_build_int(&c->b, count));
    wf_build_store(&loop.body, var, wf_build_load(&loop.body, values, loop.index), loop.index);
    wf_end_loop(&loop);
}

void wf_start_per_event(wf_compiler *c, wf_function **functions, int count) {
    wf_module *module = c->module;
    bool *changes = WF_NEW(&c->arena, bool, (size_t)module->var_count);
    wf_var **vars = NULL;
    int var_count = 0;
    for (int i = 0; c->globals && i < count; i++) note_changes(&functions[i]->body, changes);
    wf_block start = {0};
    for (const wf_global *global = c->globals; global; global = global->next) {
        c->b = (wf_builder){module, &start, global->name->where};
        for (int i = 0; global->initial && i < wf_leaf_count(global->object.type); i++) {
            wf_var *var = global->object.vars[i];
            if (changes[var->id]) {
                set_up(c, var, global->initial[i]);
                WF_PUSH(&c->arena, vars, var_count, var);
            } else {
                var->storage = WF_STORAGE_CONSTANT;
                var->values = global->initial[i];
            }
        }
    }
    if (!var_count) return;
    wf_block_splice(&start, &module->event->body);
    module->event->body = start;
    wf_localise(module, functions, count, vars, var_count, c->b.where);
}
