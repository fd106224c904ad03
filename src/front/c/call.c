// call.c: the calling convention, and the copies of a function that it calls for.
//
// A result is stored through references. A number goes by value, and so does each scalar leaf of a
// struct; its other leaves go as references to a copy. What a pointer, function or output stands
// for is settled at compile time as far as it can be: that is its form, and a function has one
// instance for each list of forms. The rest of a pointer goes as values, and as cargo.
#include <string.h>

#include "front/c/imported.h"
#include "front/c/indirect.h"

enum { MAX_INSTANCES = 1 << 14 };
enum { LENGTH_PASSED = -1, LENGTH_OF_LIST = -2 };

typedef struct wf_form {
    wf_value
        first; // the argument that first had this form; its instructions are another function's
    bool indexed, moved; // its origin is passed, and its position
    int32_t length;
    const wf_choices *choices; // of a correction's string
} wf_form;

// The operands of a call, or the parameters that receive them.
typedef struct operands {
    wf_inst **values;
    wf_var **references;
    int value_count, reference_count;
} operands;

static void pass_value(wf_compiler *c, operands *call, wf_inst *value) {
    WF_PUSH(&c->arena, call->values, call->value_count, value);
}

static void pass_reference(wf_compiler *c, operands *call, wf_var *var) {
    WF_PUSH(&c->module->arena, call->references, call->reference_count, var);
}

static void receive(wf_compiler *c, wf_var *var) {
    wf_function *function = c->frame->instance->function;
    var->storage = var->array ? WF_STORAGE_REFERENCE : var->storage;
    if (var->storage == WF_STORAGE_VALUE)
        WF_PUSH(&c->module->arena, function->values, function->value_count, var);
    else
        WF_PUSH(&c->module->arena, function->references, function->reference_count, var);
}

static wf_value receive_object(wf_compiler *c, const char *name, const wf_ctype *type,
                               wf_storage storage) {
    wf_value object = wf_new_variables(c, name, type, storage);
    for (int i = 0; i < wf_leaf_count(type); i++) receive(c, object.vars[i]);
    return object;
}

static wf_inst *receive_int(wf_compiler *c, const char *name, const char *role) {
    wf_value value = receive_object(c, wf_phrase(c, "%s.%s", name, role), wf_number_type(WF_I32),
                                    WF_STORAGE_VALUE);
    return wf_read(c, value).inst;
}

static void pass_struct(wf_compiler *c, operands *call, wf_value value, const wf_ctype *type) {
    if (wf_is_complex(type)) {
        value = wf_as_complex(c, value, type->number);
        pass_value(c, call, value.inst);
        pass_value(c, call, value.imag);
        return;
    }
    if (!wf_same_type(type, value.type))
        wf_reject(c, value.token->where, "expected %s, but this is %s", wf_describe(c, type),
                  wf_describe(c, value.type));
    wf_value copy = value;
    if (!value.temporary || value.index)
        copy = wf_new_variables(c, "argument", type, WF_STORAGE_LOCAL);
    for (int i = 0; i < wf_leaf_count(type); i++) {
        if (!wf_leaf_of(type, i).array) {
            pass_value(c, call, wf_load_leaf(c, &value, i, NULL));
            continue;
        }
        pass_reference(c, call, copy.vars[i]);
        if (copy.vars == value.vars) continue;
        wf_build_declare(&c->b, copy.vars[i], NULL);
        wf_copy_leaf(c, &copy, &value, i);
    }
}

// With one target, a tag only tells a pointer from NULL. All calls then pass the same one, so they
// share an instance, and a recursion that moves its pointer needs no new one for each depth.
static wf_aim anonymous(wf_compiler *c, wf_aim aim) {
    wf_pointee only = *aim.targets;
    only.tag = INT32_MAX;
    wf_inst *which = wf_select(c, wf_is_on_target(c, aim), wf_build_int(&c->b, only.tag),
                               wf_build_int(&c->b, 0));
    return (wf_aim){which, wf_with_target(c, NULL, only)};
}

static wf_form pass_aimed(wf_compiler *c, operands *call, wf_value pointer) {
    pointer.aim = wf_aim_of(c, &pointer);
    if (pointer.vars && pointer.aim.targets && !pointer.aim.targets->next)
        pointer.aim = anonymous(c, pointer.aim);
    pass_value(c, call, pointer.aim.which);
    if (pointer.type->kind == TYPE_POINTER) {
        wf_window window = wf_window_of(c, &pointer);
        pass_value(c, call, window.origin);
        pass_value(c, call, window.extent);
        pass_value(c, call, window.position);
    }
    return (wf_form){.first = pointer};
}

static wf_value receive_aimed(wf_compiler *c, const char *name, const wf_value *first) {
    wf_aim aim = {receive_int(c, name, "tag"), wf_targets_across_call(c, first->aim.targets)};
    wf_window window = {0};
    if (first->type->kind == TYPE_POINTER) {
        window.origin = receive_int(c, name, "offset");
        window.extent = receive_int(c, name, "length");
        window.position = receive_int(c, name, "position");
    }
    wf_value pointer = wf_aimed_pointer(c, first->type, first->token, aim, window);
    pointer.readonly = first->readonly;
    pointer.stand_in = first->stand_in;
    return pointer;
}

static wf_form pass_pointer(wf_compiler *c, operands *call, wf_value pointer) {
    wf_var *var = pointer.vars ? pointer.vars[0] : NULL;
    if (wf_is_aimed(&pointer) || (var && wf_notes_of(c, var)->choice))
        return pass_aimed(c, call, pointer);
    if (!var) return (wf_form){.first = pointer};
    wf_window window = wf_window_of(c, &pointer);
    wf_form form = {pointer, !wf_is_zero(window.origin), !wf_is_zero(window.position),
                    .length = LENGTH_PASSED};
    if (window.extent->op == WF_OP_LENGTH && window.extent->var == wf_viewed_var(c, var))
        form.length = LENGTH_OF_LIST;
    if (wf_is_const(window.extent) && (int32_t)window.extent->bits >= 0)
        form.length = (int32_t)window.extent->bits;

    if (form.indexed) pass_value(c, call, window.origin);
    if (form.length == LENGTH_PASSED) pass_value(c, call, window.extent);
    if (form.moved) pass_value(c, call, window.position);
    for (const wf_ctype *type = pointer.type->base; type->kind == TYPE_ARRAY; type = type->base)
        if (!type->length) pass_value(c, call, wf_extent(c, type, var));
    return form;
}

// The type, with this function's own values for the dimensions that are not fixed.
static const wf_ctype *receive_extents(wf_compiler *c, const char *name, const wf_ctype *type) {
    if (!wf_is_variable(type)) return type;
    wf_ctype array = *type;
    if (!array.length) array.extent = receive_int(c, name, "extent");
    array.base = receive_extents(c, name, type->base);
    return wf_new_type(c, array);
}

static wf_value receive_pointer(wf_compiler *c, const char *name, const wf_form *form) {
    wf_value pointer = form->first;
    const wf_ctype *target = pointer.type->base;
    pointer.vars = wf_across_call(c, pointer.vars, wf_leaf_count(target));
    wf_window window = {.origin = form->indexed ? receive_int(c, name, "offset")
                                                : wf_build_int(&c->b, 0)};
    if (form->length == LENGTH_PASSED)
        window.extent = receive_int(c, name, "length");
    else if (form->length == LENGTH_OF_LIST)
        window.extent = wf_extent(c, &(wf_ctype){.kind = TYPE_ARRAY}, pointer.vars[0]);
    else
        window.extent = wf_build_int(&c->b, form->length);
    window.position = form->moved ? receive_int(c, name, "position") : wf_build_int(&c->b, 0);
    pointer.type = wf_pointer_to(c, receive_extents(c, name, target));
    return wf_placed(c, pointer, window);
}

static wf_form pass(wf_compiler *c, operands *call, wf_value value, const wf_ctype *type) {
    c->b.where = value.token->where;
    switch (type->kind) {
    case TYPE_NUMBER:
        pass_value(c, call, wf_as_number(c, value, type->number));
        return (wf_form){0};
    case TYPE_STRUCT: pass_struct(c, call, value, type); return (wf_form){0};
    default: return pass_pointer(c, call, wf_bind(c, value, type));
    }
}

static wf_form pass_string(wf_compiler *c, operands *call, wf_value value, const wf_ctype *type) {
    wf_inst *which;
    c->b.where = value.token->where;
    wf_form form = {.choices = wf_choices_of(c, value, type, &which)};
    pass_value(c, call, which);
    return form;
}

static bool same_form(const wf_form *a, const wf_form *b) {
    const wf_value *x = &a->first, *y = &b->first;
    if (x->routine != y->routine || x->output != y->output || x->null != y->null ||
        x->stand_in != y->stand_in)
        return false;
    if (!x->type) return wf_same_choices(a->choices, b->choices);
    return wf_is_aimed(x) == wf_is_aimed(y) && a->indexed == b->indexed && a->moved == b->moved &&
           a->length == b->length && x->readonly == y->readonly &&
           (!x->vars || wf_same_type(x->type, y->type));
}

// Adds to the call's references.
static wf_cargo *cargo_of(wf_compiler *c, operands *call, const wf_form *forms, int count) {
    wf_cargo *cargo = wf_new_cargo(c, call->references, call->reference_count);
    for (int i = 0; i < count; i++) wf_add_to_cargo(c, cargo, &forms[i].first);
    wf_seal_cargo(c, cargo, &call->references, &call->reference_count);
    return cargo;
}

static wf_instance *new_instance(wf_compiler *c, wf_routine *routine, const wf_form *forms,
                                 const wf_cargo *cargo, wf_location caller) {
    if (c->instance_count == MAX_INSTANCES)
        wf_give_up(
            c, wf_diagnose(c, caller,
                           "the kernel needs more than %d functions, since one is copied for each "
                           "list or function that it is given",
                           MAX_INSTANCES));
    wf_instance *instance = WF_NEW(&c->arena, wf_instance, 1);
    *instance = (wf_instance){
        routine, wf_new_function(c->module, wf_phrase(c, "%s", routine->name->name->text)), forms,
        .cargo = wf_copy_cargo(c, cargo)};
    for (int i = 0; i < routine->type->parameter_count; i++) {
        if (forms[i].first.type) instance->caller = caller;
        instance->trial |= forms[i].first.stand_in;
    }
    WF_PUSH(&c->arena, c->instances, c->instance_count, instance);
    return instance;
}

static wf_instance *instance_for(wf_compiler *c, wf_routine *routine, const wf_form *forms,
                                 const wf_cargo *cargo, wf_location caller) {
    int count = routine->type->parameter_count;
    for (wf_instance *instance = routine->instances; instance; instance = instance->next) {
        int same = 0;
        while (same < count && same_form(&instance->forms[same], &forms[same])) same++;
        if (same == count && wf_same_cargo(instance->cargo, cargo)) return instance;
        wf_spend(c, caller, 4 * (1 + same));
    }
    wf_instance *instance = new_instance(c, routine, forms, cargo, caller);
    instance->next = routine->instances;
    return routine->instances = instance;
}

void wf_forget_instances(wf_compiler *c, int first) {
    for (int i = c->instance_count - 1; i >= first; i--) {
        const wf_instance *instance = c->instances[i];
        if (instance->routine->instances == instance) instance->routine->instances = instance->next;
    }
    wf_spend(c, c->b.where, (c->instance_count - first) / 16);
}

wf_instance *wf_copy_instance(wf_compiler *c, const wf_instance *original) {
    wf_instance *copy =
        new_instance(c, original->routine, original->forms, original->cargo, original->caller);
    copy->is_copy = true;
    return copy;
}

wf_instance *wf_extend_instance(wf_compiler *c, const wf_instance *instance, wf_routine *routine) {
    int count = instance->routine->type->parameter_count;
    wf_form *forms = WF_NEW(&c->arena, wf_form, (size_t)count + 1);
    for (int i = 0; i < count; i++) forms[i] = instance->forms[i];
    return instance_for(c, routine, forms, instance->cargo, instance->caller);
}

void wf_parse_instance(wf_compiler *c, wf_instance *instance) {
    const wf_routine *routine = instance->routine;
    const wf_ctype *type = routine->type;
    wf_function_frame frame = {instance, .level = routine->level, .unit = routine->unit};
    wf_scope scope;
    wf_value result;
    instance->state = INSTANCE_BUSY;
    instance->function->is_inline = routine->is_inline;
    wf_enter_frame(c, &frame, routine->body ? routine->body : routine->name,
                   &instance->function->body);
    wf_open_scope(c, &scope);
    wf_receive_cargo(c, instance->cargo);
    if (type->base->kind != TYPE_VOID) {
        result = receive_object(c, "result", type->base, WF_STORAGE_REFERENCE);
        frame.result = &result;
    }
    const wf_imported *imported = routine->imported;
    wf_argument *arguments =
        imported ? WF_NEW(&c->arena, wf_argument, (size_t)type->parameter_count) : NULL;
    for (int i = 0; i < type->parameter_count; i++) {
        wf_declared parameter = type->parameters[i];
        if (instance->forms[i].choices) parameter.type = wf_number_type(WF_I32);
        const char *name = parameter.name ? parameter.name->name->text : "unnamed";
        wf_value value = instance->forms[i].first;
        if (!value.type)
            value = receive_object(c, name, parameter.type, WF_STORAGE_VALUE);
        else if (wf_is_aimed(&value))
            value = receive_aimed(c, name, &value);
        else if (value.vars)
            value = receive_pointer(c, name, &instance->forms[i]);
        if (!imported && parameter.name && routine->body && wf_is_address(parameter.type) &&
            wf_may_change(c, (wf_declared){parameter.name, value.type}, routine->body + 1))
            value = wf_hold(c, parameter, value);
        if (arguments)
            arguments[i] = (wf_argument){value, instance->forms[i].choices};
        else if (parameter.name)
            wf_declare(c, parameter.name->name, parameter.name->where, SYMBOL_VALUE, value);
    }
    wf_unload_cargo(c, instance->cargo, instance->function);
    if (imported) {
        if (imported->define) imported->define(c, imported, arguments, frame.result);
    } else if (routine->body) {
        wf_parse_body(c);
        wf_spend(c, routine->name->where, c->token - routine->body);
    }
    wf_extend_lifetimes(c, instance->function);
    wf_close_scope(c);
    wf_leave_frame(c);
    instance->state = INSTANCE_PARSED;
}

// An argument that suits the parameter, and about which nothing more is known.
static wf_value stand_in_for(wf_compiler *c, const wf_ctype *type, const wf_token *name) {
    wf_value value = {type, name, .stand_in = true};
    if (type->kind == TYPE_FUNCTION) {
        wf_check_signature(c, (wf_declared){name, type});
        value.routine = WF_NEW(&c->arena, wf_routine, 1);
        *value.routine = (wf_routine){name, type, .level = LEVEL_USER, .stand_in = true};
    } else if (type->kind == TYPE_POINTER) {
        value.vars = wf_null_pointer(c, type, name).vars;
        value.null = !value.vars;
        if (value.vars)
            value.length = wf_build_load(&c->b, wf_build_local(&c->b, "length", WF_I32), NULL);
    } else if (type->kind != TYPE_OUTPUT) {
        value.vars = wf_new_object(c, "argument", type).vars;
    }
    return value;
}

static wf_value pass_result(wf_compiler *c, operands *call, const wf_routine *routine,
                            const wf_token *name) {
    wf_value result = wf_new_object(c, routine->name->name->text, routine->type->base);
    result.token = name;
    result.temporary = true;
    for (int i = 0; i < wf_leaf_count(result.type); i++) pass_reference(c, call, result.vars[i]);
    return result;
}

wf_instance *wf_trial_of(wf_compiler *c, wf_routine *routine) {
    const wf_ctype *type = routine->type;
    wf_form *forms = WF_NEW(&c->arena, wf_form, (size_t)type->parameter_count);
    wf_block unused = {0}, *outer = wf_divert(c, &unused);
    operands call = {0};
    if (type->base->kind != TYPE_VOID) pass_result(c, &call, routine, routine->name);
    for (int i = 0; i < type->parameter_count; i++) {
        wf_declared parameter = type->parameters[i];
        wf_value value =
            stand_in_for(c, parameter.type, parameter.name ? parameter.name : routine->name);
        forms[i] = pass(c, &call, value, parameter.type);
    }
    wf_divert(c, outer);
    return instance_for(c, routine, forms, cargo_of(c, &call, forms, type->parameter_count),
                        (wf_location){0});
}

static _Noreturn void reject_count(wf_compiler *c, const wf_token *callee, int count,
                                   const char *fault) {
    wf_reject(c, c->token->where, "too %s arguments: '%s' takes %d", fault, callee->name->text,
              count);
}

// arguments = "(" (assignment ("," assignment)*)? ")"
wf_value wf_parse_argument(wf_compiler *c, const wf_token *callee, int index, int count) {
    if (!index) wf_expect(c, '(');
    if (wf_next_is(c, ')')) reject_count(c, callee, count, "few");
    if (index && !wf_accept(c, ',')) wf_reject_next(c, "','");
    return wf_parse_assignment(c);
}

void wf_end_arguments(wf_compiler *c, const wf_token *callee, int count) {
    if (!count) wf_expect(c, '(');
    if (count ? wf_next_is(c, ',') : !wf_next_is(c, ')') && !wf_next_is(c, ';'))
        reject_count(c, callee, count, "many");
    wf_expect(c, ')');
    c->b.where = callee->where;
}

// C would drop the imaginary part, as in sqrt(z), which nobody means.
static void reject_complex(wf_compiler *c, const wf_routine *routine, const wf_value *argument) {
    if (routine->level != LEVEL_BUILTIN || !wf_is_complex(argument->type)) return;
    const char *name = routine->name->name->text;
    const wf_name *twin = wf_name_of(c, wf_phrase(c, "c%s", strstr(name, "abs") ? "abs" : name));
    wf_reject(c, argument->token->where, "%s() takes a real number; write %s()", name,
              twin->globals[LEVEL_LIBRARY] ? twin->text : "creal");
}

// C would cut the value down to an integer, which nobody means.
static void reject_floating_abs(wf_compiler *c, const wf_routine *routine,
                                const wf_value *argument) {
    const wf_token *name = routine->name;
    if (routine->level != LEVEL_BUILTIN || argument->type->kind != TYPE_NUMBER ||
        wf_is_integer(argument->type))
        return;
    if (wf_spells(name, "abs") || wf_spells(name, "labs") || wf_spells(name, "llabs"))
        wf_reject(c, argument->token->where, "%s() takes an integer; write %s() for a %s",
                  name->name->text, argument->type->number == WF_F32 ? "fabsf" : "fabs",
                  wf_type_name(argument->type->number));
}

// Again and again, if it calls itself, until it finds no more targets than that call was given.
static void parse_for_targets(wf_compiler *c, wf_instance *instance) {
    for (int round = 0;; round++) {
        wf_cargo *cargo = instance->cargo;
        cargo->is_being_parsed = true;
        wf_parse_instance(c, instance);
        cargo->is_being_parsed = false;
        int given = 0;
        for (int i = 0; i < cargo->count; i++)
            for (const wf_pointee *t = cargo->items[i].targets; t; t = t->next) given++;
        if (cargo->earlier) given = wf_count_targets(c, cargo->earlier);
        if (!cargo->is_taken_early || instance->error || wf_count_targets(c, cargo) <= given)
            return;
        if (round == MOST_ROUNDS)
            wf_reject(c, instance->routine->name->where,
                      "what '%s' points at does not settle in its recursion; hand back an index",
                      instance->function->name);
        wf_forget_instances(c, instance->function->id + 1);
        instance->cargo = wf_copy_cargo(c, cargo);
        instance->cargo->earlier = cargo;
        *instance->function = (wf_function){instance->function->name, .id = instance->function->id};
    }
}

// A callee that may change what pointers point at is parsed at once, for the code that follows.
static void make_call(wf_compiler *c, wf_routine *routine, const operands *call,
                      const wf_form *forms, const wf_cargo *cargo) {
    wf_inst *inst = wf_build(&c->b, WF_OP_CALL, WF_BOOL, call->value_count, call->values);
    wf_instance *instance = instance_for(c, routine, forms, cargo, c->b.where);
    inst->callee = instance->function;
    inst->references = call->references;
    if (!cargo->holds_pointers) return;
    if (instance->state == INSTANCE_WAITING) parse_for_targets(c, instance);
    wf_cargo *own = instance->cargo;
    own->is_taken_early |= own->is_being_parsed;
    if (!own->is_being_parsed || own->earlier)
        wf_take_back_cargo(c, cargo, own->is_being_parsed ? own->earlier : own);
}

static void call_each_target(wf_compiler *c, wf_value callee, const operands *call,
                             const wf_form *forms, const wf_cargo *cargo) {
    const wf_routine *first = callee.aim.targets->routine;
    wf_check(c, wf_is_on_target(c, callee.aim), WF_FAULT_ASSERT,
             wf_phrase(c, "%s != NULL", callee.token->name->text), NULL);
    for (const wf_pointee *t = callee.aim.targets; t; t = t->next) {
        wf_routine *routine = t->routine;
        if (!wf_same_type(routine->type, first->type) || routine->imported ||
            routine->type->parameter_count != first->type->parameter_count ||
            (!routine->body && !routine->stand_in))
            wf_reject(c, callee.token->where,
                      "a pointer cannot choose '%s' at run time; write an if, with a call in "
                      "each branch",
                      routine->name->name->text);
        wf_block *outer =
            wf_divert(c, &wf_build_if(&c->b, wf_has_tag(c, callee.aim.which, t->tag))->body);
        make_call(c, routine, call, forms, cargo);
        wf_divert(c, outer);
    }
}

wf_value wf_parse_call(wf_compiler *c, wf_value callee) {
    const wf_token *name = callee.token;
    if (callee.type->kind != TYPE_FUNCTION)
        wf_reject(c, name->where, "'%s' is %s, not a function", name->name->text,
                  wf_describe(c, callee.type));
    if (callee.null) {
        wf_check(c, wf_build_const(&c->b, WF_BOOL, 0), WF_FAULT_ASSERT,
                 wf_phrase(c, "%s != NULL", name->name->text), NULL);
        callee = stand_in_for(c, callee.type, name);
    }
    wf_routine *routine = wf_is_aimed(&callee) ? callee.aim.targets->routine : callee.routine;
    const wf_ctype *type = routine->type;
    if (!routine->body && !routine->stand_in)
        wf_reject_once(c, name->where,
                       "'%s' has a prototype, but no definition; add the source file that has one",
                       routine->name->name->text);
    if (routine->stand_in && type->unspecified && wf_peek(c)->kind != ')')
        wf_reject(c, name->where, "list the parameters of '%s' where it is declared",
                  name->name->text);

    operands call = {0};
    wf_value result = wf_no_value(name);
    c->b.where = name->where;
    if (type->base->kind != TYPE_VOID) result = pass_result(c, &call, routine, name);
    wf_form *forms = WF_NEW(&c->arena, wf_form, (size_t)type->parameter_count);
    for (int i = 0; i < type->parameter_count; i++) {
        wf_value argument = wf_parse_argument(c, name, i, type->parameter_count);
        reject_floating_abs(c, routine, &argument);
        reject_complex(c, routine, &argument);
        bool is_string = routine->imported && routine->imported->takes_string[i];
        forms[i] = (is_string ? pass_string : pass)(c, &call, argument, type->parameters[i].type);
    }
    // There is no va_arg, so further arguments count only for their effects.
    while (type->variadic && wf_accept(c, ',')) wf_read(c, wf_parse_assignment(c));
    wf_end_arguments(c, name, type->parameter_count);
    const wf_cargo *cargo = cargo_of(c, &call, forms, type->parameter_count);
    if (wf_is_aimed(&callee))
        call_each_target(c, callee, &call, forms, cargo);
    else
        make_call(c, wf_revised_routine(c, routine, call.values), &call, forms, cargo);
    return wf_read(c, result);
}

wf_value wf_call_library(wf_compiler *c, const char *name, const wf_value *arguments) {
    wf_routine *routine = wf_name_of(c, name)->globals[LEVEL_BUILTIN]->value.routine;
    int count = routine->type->parameter_count;
    wf_location where = c->b.where;
    operands call = {0};
    wf_value result = pass_result(c, &call, routine, arguments->token);
    wf_form *forms = WF_NEW(&c->arena, wf_form, (size_t)count);
    for (int i = 0; i < count; i++)
        forms[i] = pass(c, &call, arguments[i], routine->type->parameters[i].type);
    c->b.where = where;
    make_call(c, routine, &call, forms, cargo_of(c, &call, forms, count));
    return wf_read(c, result);
}

wf_inst *wf_call_builtin(wf_compiler *c, const char *name, wf_inst *x, wf_inst *y) {
    wf_value arguments[] = {wf_number_value(x->type, x, c->token),
                            wf_number_value(y ? y->type : x->type, y, c->token)};
    return wf_call_library(c, name, arguments).inst;
}
