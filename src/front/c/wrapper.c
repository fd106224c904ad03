// wrapper.c: makes a kernel of one function, by writing an event() that calls it.
//
// Each number or array of numbers among the arguments becomes an input, and the results are one
// row. For a function f the inputs are named like "f(p.pt)", and the row's fields like "return" or
// "p.pt".
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "front/c/parse.h"

typedef struct wrapper {
    wf_compiler *c;
    const wf_routine *routine;
    const char *inputs, *body, *arguments, *fields, *values; // of the text
    const char **input_names, **field_names;
    int input_count, field_count, type_count;
} wrapper;

static WF_PRINTF(3, 4) void append(wrapper *w, const char **text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = strlen(*text), more = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *longer = memcpy(WF_NEW(&w->c->arena, char, size + more + 1), *text, size);
    va_start(args, format);
    vsnprintf(longer + size, more + 1, format, args);
    va_end(args);
    *text = longer;
}

static const char *declare(wrapper *w, const char *name, wf_symbol_kind kind, wf_value value) {
    wf_declare(w->c, wf_name_of(w->c, name), (wf_location){0}, kind, value)->private = true;
    return name;
}

static const char *name_type(wrapper *w, const wf_ctype *type) {
    return declare(w, wf_phrase(w->c, "call_type_%d", w->type_count++), SYMBOL_TYPE,
                   (wf_value){.type = wf_changeable_type(w->c, type)});
}

static void require_numbers(const wrapper *w, const wf_ctype *type, const char *name) {
    if ((wf_innermost(type)->kind == TYPE_NUMBER || wf_is_complex(wf_innermost(type))) &&
        !wf_is_variable(type))
        return;
    wf_reject(
        w->c, w->routine->name->where,
        "'%s' cannot be called on arrays, since its '%s' holds %s; call a function that wraps it",
        w->routine->name->name->text, name, wf_describe(w->c, type));
}

// Returns its name in the text.
static const char *add_input(wrapper *w, const wf_ctype *type, const char *name, bool is_list) {
    require_numbers(w, type, name);
    const char *own = wf_phrase(w->c, "call_input_%d", w->input_count);
    append(w, &w->inputs, "input %s %s%s;\n", name_type(w, type), own, is_list ? "[]" : "");
    WF_PUSH(&w->c->arena, w->input_names, w->input_count,
            wf_phrase(w->c, "%s(%s)", w->routine->name->name->text, name));
    return own;
}

static void add_field(wrapper *w, const wf_ctype *type, const char *name, const char *value,
                      bool is_list) {
    require_numbers(w, type, name);
    append(w, &w->fields, "%s%s field_%d%s", w->field_count ? ", " : "", name_type(w, type),
           w->field_count, is_list ? "[]" : "");
    append(w, &w->values, ", %s", value);
    WF_PUSH(&w->c->arena, w->field_names, w->field_count, wf_phrase(w->c, "%s", name));
}

// Has an object's members come from inputs, go to fields, or both.
static void connect(wrapper *w, const wf_ctype *type, const char *name, const char *object,
                    bool comes, bool goes) {
    if (type->kind == TYPE_STRUCT && !type->record->is_union && !wf_is_complex(type)) {
        for (int i = 0; i < type->record->member_count; i++) {
            const wf_member *member = &type->record->members[i];
            const char *step = member->name ? wf_phrase(w->c, ".%s", member->name->name->text) : "";
            connect(w, member->type, wf_phrase(w->c, "%s%s", name, step),
                    wf_phrase(w->c, "%s%s", object, step), comes, goes);
        }
        return;
    }
    const char *input = comes ? add_input(w, type, name, false) : NULL;
    if (input && type->kind != TYPE_ARRAY) append(w, &w->body, "%s = %s;\n", object, input);
    if (input && type->kind == TYPE_ARRAY)
        append(w, &w->body, "memcpy(%s, %s, sizeof %s);\n", object, input, object);
    if (goes) add_field(w, type, name, object, false);
}

static void add_parameter(wrapper *w, int index) {
    const wf_declared *parameter = &w->routine->type->parameters[index];
    const char *name = parameter->name ? parameter->name->name->text : wf_phrase(w->c, "%d", index);
    const char *object = wf_phrase(w->c, "argument_%d", index);
    bool is_pointer = parameter->type->kind == TYPE_POINTER;
    const wf_ctype *type = is_pointer ? parameter->type->base : parameter->type;
    bool changes = is_pointer && !type->constant,
         is_list = is_pointer && (type->kind != TYPE_STRUCT || wf_is_complex(type));
    const wf_ctype *array = parameter->type->declared_as;
    if (changes && is_list && array && array->length > 1) {
        append(w, &w->body, "%s %s;\n", name_type(w, array), object);
        connect(w, array, name, object, true, true);
    } else if (!is_list) {
        wf_require_object(w->c, type, w->routine->name->where);
        append(w, &w->body, "%s %s;\n", name_type(w, type), object);
        connect(w, type, name, object, true, changes);
    } else if (changes) {
        const char *input = add_input(w, type, name, true);
        append(w, &w->body, "%s %s[len(%s)];\nmemcpy(%s, %s, sizeof %s);\n", name_type(w, type),
               object, input, object, input, object);
        add_field(w, type, name, object, true);
    } else {
        object = add_input(w, type, name, true);
    }
    append(w, &w->arguments, "%s%s%s", index ? ", " : "", is_pointer && !is_list ? "&" : "",
           object);
}

// A static function of any source file will do, if no other has the name.
static wf_value find_function(wf_compiler *c, const char *text) {
    const wf_symbol *symbol = wf_resolve(c, wf_name_of(c, text));
    if (symbol && symbol->error) wf_raise(c, symbol->error);
    if (symbol && symbol->value.routine && symbol->value.routine->body) return symbol->value;
    wf_nearest nearest = {.wanted = text};
    wf_routine *found = NULL;
    for (int i = 0; i < c->routine_count; i++) {
        wf_routine *routine = c->routines[i];
        wf_nearest_offer(&nearest, routine->name->name->text);
        if (!routine->body || !wf_spells(routine->name, text)) continue;
        if (found)
            wf_reject(c, routine->name->where,
                      "%s has a static '%s' too; call a function that wraps the one that you mean",
                      wf_location_file(found->name->where), text);
        found = routine;
    }
    if (found) return (wf_value){found->type, found->name, .routine = found};
    wf_reject(c, (wf_location){0}, "%s defines no function '%.200s'%s", c->module->name, text,
              wf_suggestion(c, &nearest));
}

static const char *write_text(wrapper *w) {
    const wf_ctype *type = w->routine->type;
    bool returns = type->base->kind != TYPE_VOID;
    if (returns) connect(w, type->base, "return", "returned", false, true);
    for (int i = 0; i < type->parameter_count; i++) add_parameter(w, i);
    if (!w->field_count)
        wf_reject(w->c, w->routine->name->where, "'%s' has no result to show",
                  w->routine->name->name->text);
    const char *text = "";
    append(w, &text, "%soutput rows call_results(%s);\nvoid call_event(void) {\n%s%s%s", w->inputs,
           w->fields, w->body, returns ? name_type(w, type->base) : "",
           returns ? " returned = " : "");
    append(w, &text, "called(%s);\nfill(call_results%s);\n}\n", w->arguments, w->values);
    return text;
}

void wf_wrap_function(wf_compiler *c, const char *name) {
    wf_module *module = c->module;
    wf_value function = find_function(c, name);
    wrapper w = {c, function.routine, "", "", "", "", "", .input_count = 0};
    c->frame->level = LEVEL_BUILTIN;
    declare(&w, "called", SYMBOL_VALUE, function);
    const char *text = write_text(&w);
    text = wf_arena_copy(&module->arena, text, strlen(text));
    const wf_token *end = c->token;
    wf_parse_unit(c, wf_preprocess_text(c,
                                        (wf_source_file){.name = "the call",
                                                         .text = text,
                                                         .size = strlen(text),
                                                         .library = true},
                                        &c->wrapper));
    c->frame->level = LEVEL_USER;
    c->token = end;
    if (c->error_count) wf_give_up(c, NULL);

    c->entry = wf_name_of(c, "call_event")->globals[LEVEL_BUILTIN];
    wf_input *inputs = module->inputs + module->input_count - w.input_count;
    for (int i = 0; i < w.input_count; i++) inputs[i].name = w.input_names[i];
    wf_output *results = &module->outputs[module->output_count - 1];
    results->name = wf_phrase(c, "%s()", name);
    for (int i = 0; i < w.field_count; i++)
        ((wf_field *)results->fields)[i].name = w.field_names[i];
}
