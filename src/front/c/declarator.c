// declarator.c: parses a declared name with the pointers, dimensions and parameters around it.
#include "front/c/parse.h"

enum { MAX_ORDER = 3 };

// What the declarator being parsed is for.
typedef struct purpose {
    wf_naming naming;
    const wf_token *name;
} purpose;

static const wf_ctype *parse_suffixes(wf_compiler *, const wf_ctype *, const purpose *);

static wf_declared declare_parameter(wf_compiler *c, wf_declared parameter) {
    if (parameter.type->kind == TYPE_ARRAY) {
        wf_ctype pointer = *wf_pointer_to(c, parameter.type->base);
        pointer.declared_as = parameter.type;
        parameter.type = wf_new_type(c, pointer);
    }
    if (wf_is_function(parameter.type)) parameter.type = wf_pointer_to(c, parameter.type);
    if (parameter.name)
        wf_declare(c, parameter.name->name, parameter.name->where, SYMBOL_PARAMETER,
                   (wf_value){.type = parameter.type});
    return parameter;
}

// parameter = (specifiers | "output" output-type) declarator
static wf_declared parse_parameter(wf_compiler *c) {
    bool is_output = wf_spells(c->token, "output") && !wf_starts_type(c, c->token);
    c->token += is_output;
    const wf_ctype *base = is_output ? wf_parse_output_type(c) : wf_parse_specifiers(c).type;
    return declare_parameter(c, wf_parse_declarator(c, base, NAME_OPTIONAL));
}

bool wf_lists_names(const wf_compiler *c, const wf_token *open) {
    const wf_token *t = open;
    do {
        if (t[1].kind != TOKEN_NAME || wf_starts_type(c, t + 1)) return false;
        t += 2;
    } while (t->kind == ',');
    return t->kind == ')' && (t[1].kind == '{' || t[1].kind == TOKEN_NAME ||
                              (wf_starts_type(c, t + 1) && t[1].kind != TOKEN_ATTRIBUTE));
}

// parameter-declarations = (specifiers declarator ("," declarator)* ";")*, up to the body
static void parse_old_style(wf_compiler *c, wf_declared *parameters, int count) {
    while (!wf_next_is(c, '{')) {
        const wf_ctype *base = wf_parse_specifiers(c).type;
        do {
            const wf_token *first = c->token;
            wf_declared declared =
                declare_parameter(c, wf_parse_declarator(c, base, NAME_OPTIONAL));
            int i = 0;
            while (declared.name && i < count && parameters[i].name->name != declared.name->name)
                i++;
            if (!declared.name || i == count)
                wf_reject(c, first->where, "this is not one of the function's parameters");
            parameters[i] = declared;
        } while (wf_accept(c, ','));
        wf_expect(c, ';');
    }
}

// parameters = "(" ("void" | parameter ("," parameter)* ("," "...")?)? ")"
//            | "(" NAME ("," NAME)* ")" parameter-declarations
static const wf_ctype *parse_parameters(wf_compiler *c, const wf_ctype *result) {
    const wf_token *open = c->token++;
    wf_ctype type = {TYPE_FUNCTION, .base = result, .unspecified = wf_next_is(c, ')'), .order = 1};
    if (result->kind == TYPE_ARRAY || wf_is_function(result))
        wf_reject(c, open->where,
                  "a function returns a number, a pointer or a struct; put an array in a struct");
    if (wf_next_is(c, TOKEN_VOID) && wf_peek(c)->kind == ')') c->token++;
    bool is_old_style = !c->frame->scope && wf_lists_names(c, open);
    wf_declared *parameters = NULL;
    wf_scope scope;
    wf_open_scope(c, &scope);
    for (bool more = !wf_next_is(c, ')'); more; more = wf_accept(c, ',')) {
        type.variadic = type.parameter_count && wf_accept(c, TOKEN_ELLIPSIS);
        if (type.variadic) break;
        if (type.parameter_count == MAX_PARAMETERS)
            wf_reject(c, c->token->where, "a function has at most %d parameters", MAX_PARAMETERS);
        wf_declared parameter =
            is_old_style ? (wf_declared){c->token++, wf_number_type(WF_I32)} : parse_parameter(c);
        if (parameter.type->order >= type.order) type.order = parameter.type->order + 1;
        WF_PUSH(&c->arena, parameters, type.parameter_count, parameter);
    }
    wf_expect(c, ')');
    if (is_old_style) parse_old_style(c, parameters, type.parameter_count);
    wf_close_scope(c);
    if (type.order > MAX_ORDER) wf_reject(c, open->where, "function types are nested too deeply");
    type.parameters = parameters;
    return wf_new_type(c, type);
}

// A parameter's dimension that depends on another parameter, as in a[n][n], is the argument's own.
static bool depends_on_parameter(wf_compiler *c, const wf_token *open) {
    const wf_token *next = c->token;
    c->token = open;
    wf_skip_group(c);
    for (const wf_token *t = next; t < c->token; t++) {
        const wf_symbol *symbol = t->kind == TOKEN_NAME ? wf_lookup(c, t->name) : NULL;
        if ((symbol && symbol->kind == SYMBOL_PARAMETER) || (t->kind == '*' && t[1].kind == ']'))
            return true;
    }
    c->token = next;
    return false;
}

static wf_inst *checked_extent(wf_compiler *c, wf_inst *size, const wf_token *name) {
    wf_inst *as_unsigned = wf_cast_number(c, size, wf_type_size(size->type) == 8 ? WF_U64 : WF_U32);
    wf_inst *limit = wf_build_const(&c->b, as_unsigned->type, WF_MAX_LOCAL_VALUES);
    wf_check(c, wf_operate(c, WF_OP_LE, as_unsigned, limit), WF_FAULT_ARRAY_SIZE,
             wf_phrase(c, "%s", name ? name->name->text : "the array"), size);
    return wf_cast_number(c, size, WF_I32);
}

// dimension = "[" ("static" | QUALIFIER)* assignment? "]"
static const wf_ctype *parse_dimension(wf_compiler *c, const wf_ctype *base,
                                       const purpose *purpose) {
    const wf_token *open = c->token++;
    while (wf_accept(c, TOKEN_STATIC) || wf_accept(c, TOKEN_CONST) || wf_accept(c, TOKEN_RESTRICT))
        continue;
    bool is_parameter = purpose->naming == NAME_OPTIONAL;
    int64_t length = 0;
    wf_inst *extent = NULL;
    if (!wf_accept(c, ']') && !(is_parameter && depends_on_parameter(c, open))) {
        const wf_token *first = c->token;
        if (c->frame->instance && !is_parameter) {
            extent = wf_as_integer(c, wf_parse_assignment(c), "an array's size");
            length = (int64_t)extent->bits;
            c->b.where = first->where;
            extent = wf_is_const(extent) ? NULL : checked_extent(c, extent, purpose->name);
        } else {
            length = wf_parse_constant_integer(c, "an array's size");
        }
        if (!extent && length < 1) wf_reject(c, first->where, "an array's size must be positive");
        wf_expect(c, ']');
    }
    const wf_ctype *element = parse_suffixes(c, base, purpose);
    if (element->kind == TYPE_ARRAY && !element->length && !element->extent && !is_parameter)
        wf_reject(c, open->where, "only the first dimension can be left empty");
    return wf_array_of(c, element, length, extent, open->where);
}

// suffixes = dimension* | parameters
static const wf_ctype *parse_suffixes(wf_compiler *c, const wf_ctype *type,
                                      const purpose *purpose) {
    wf_descend(c, c->token->where);
    if (wf_next_is(c, '['))
        type = parse_dimension(c, type, purpose);
    else if (wf_next_is(c, '(') && type->kind != TYPE_OUTPUT)
        type = parse_parameters(c, type);
    wf_ascend(c);
    return type;
}

// pointers = ("*" (QUALIFIER | attributes)*)*
static const wf_ctype *parse_pointers(wf_compiler *c, const wf_ctype *type) {
    if (wf_next_is(c, '&'))
        wf_reject(c, c->token->where, "a kernel is C, with no references; write * and pass &x");
    while (wf_accept(c, '*')) {
        if (type->kind == TYPE_OUTPUT) wf_require_object(c, type, c->token[-1].where);
        type = wf_pointer_to(c, type);
        while (wf_accept(c, TOKEN_CONST) || wf_accept(c, TOKEN_VOLATILE) ||
               wf_accept(c, TOKEN_RESTRICT) || wf_skip_attributes(c))
            if (c->token[-1].kind == TOKEN_CONST) type = wf_const_type(c, type);
    }
    return type;
}

// declarator = pointers (NAME | "(" declarator ")")? suffixes attributes
wf_declared wf_parse_declarator(wf_compiler *c, const wf_ctype *type, wf_naming naming) {
    purpose purpose = {naming, NULL};
    type = parse_pointers(c, type);
    const wf_token *inner = wf_peek(c);
    bool opens_parameters =
        naming != NAME_REQUIRED && (inner->kind == ')' || wf_starts_type(c, inner));
    if (wf_next_is(c, '(') && !opens_parameters) {
        // What follows the brackets applies first.
        wf_descend(c, inner->where);
        wf_skip_group(c);
        type = parse_suffixes(c, type, &purpose);
        wf_skip_attributes(c);
        const wf_token *end = c->token;
        c->token = inner;
        wf_declared declared = wf_parse_declarator(c, type, naming);
        wf_expect(c, ')');
        c->token = end;
        wf_ascend(c);
        return declared;
    }
    if (naming == NAME_REQUIRED || (naming == NAME_OPTIONAL && wf_next_is(c, TOKEN_NAME)))
        purpose.name = wf_expect(c, TOKEN_NAME);
    type = parse_suffixes(c, type, &purpose);
    wf_skip_attributes(c);
    return (wf_declared){purpose.name, type};
}

// type-name = specifiers declarator
const wf_ctype *wf_parse_type_name(wf_compiler *c) {
    return wf_parse_declarator(c, wf_parse_specifiers(c).type, NAME_ABSENT).type;
}
