// primary.c: parses names and literals, and the subscripts, members and calls that follow them.
#include "front/c/parse.h"

// A linker matches only names, so `extern double pi;` may stand for an array of shorts.
static wf_value as_declared(wf_compiler *c, wf_value object) {
    const wf_token *name = object.token;
    const wf_symbol *seen = wf_lookup(c, name->name);
    if (!seen || seen->kind != SYMBOL_EXTERN || !object.vars) return object;
    const wf_ctype *type = seen->value.type, *number = wf_innermost(type);
    if (number->kind != TYPE_NUMBER || wf_same_type(number, wf_innermost(object.type)))
        return object;
    if (type != number || object.type->kind != TYPE_ARRAY || wf_is_variable(object.type) ||
        wf_fixed_size(object.type) != wf_fixed_size(type))
        wf_reject_once(c, seen->where, "'%s' is defined as %s; declare it as that",
                       name->name->text, wf_describe(c, object.type));
    wf_value pointer = wf_cast_pointer(c, object, wf_pointer_to(c, type));
    pointer.readonly = object.readonly;
    return wf_element(c, wf_whole(pointer), wf_build_int(&c->b, 0));
}

static wf_value parse_name(wf_compiler *c) {
    const wf_token *name = c->token++;
    wf_symbol *symbol = wf_definition_of(c, name);
    switch (symbol->kind) {
    default: break;
    case SYMBOL_ENUMERATOR:
        return (wf_value){symbol->value.type, name,
                          .inst = wf_build_int(&c->b, symbol->enumerator)};
    case SYMBOL_INTRINSIC: return wf_parse_intrinsic(c, symbol->intrinsic, name);
    case SYMBOL_TYPE: wf_reject(c, name->where, "'%s' is a type, not a value", name->name->text);
    case SYMBOL_PARAMETER: wf_reject(c, name->where, "'%s' has no value here", name->name->text);
    case SYMBOL_BYPASSED:
        wf_reject(c, name->where, "'%s' is set up under another case; declare it before the switch",
                  name->name->text);
    }
    wf_value value = symbol->value;
    value.token = name;
    return as_declared(c, value);
}

// compound-literal = "(" type-name ")" initializer, with the "(" already read
static wf_value parse_compound_literal(wf_compiler *c, const wf_token *open) {
    const wf_ctype *type = wf_parse_type_name(c);
    wf_expect(c, ')');
    wf_require_object(c, type, open->where);
    if (type->extent || (type->kind == TYPE_ARRAY && wf_is_variable(type->base)))
        wf_reject(c, open->where, "a compound literal needs a constant size");
    wf_value object = wf_new_object(c, "literal", type);
    wf_parse_initializer(c, &object, false);
    object.token = open;
    object.temporary = true;
    return object;
}

static void skip_association(wf_compiler *c) {
    while (!wf_next_is(c, ',') && !wf_next_is(c, ')') && !wf_next_is(c, TOKEN_END)) {
        if (wf_next_is(c, '(') || wf_next_is(c, '[') || wf_next_is(c, '{'))
            wf_skip_group(c);
        else
            c->token++;
    }
}

// generic = "_Generic" "(" assignment ("," (type-name | "default") ":" assignment)+ ")"
static wf_value parse_generic(wf_compiler *c, const wf_token *keyword) {
    wf_expect(c, '(');
    wf_block unevaluated = {0}, *outer = wf_divert(c, &unevaluated);
    const wf_ctype *type = wf_read(c, wf_parse_assignment(c)).type;
    wf_divert(c, outer);
    const wf_token *chosen = NULL, *otherwise = NULL;
    while (wf_accept(c, ',')) {
        const wf_ctype *listed = wf_accept(c, TOKEN_DEFAULT) ? NULL : wf_parse_type_name(c);
        wf_expect(c, ':');
        if (!listed) otherwise = c->token;
        if (listed && !chosen && wf_same_type(listed, type)) chosen = c->token;
        skip_association(c);
    }
    const wf_token *end = wf_expect(c, ')');
    wf_spend(c, keyword->where, end - keyword);
    if (!chosen && !otherwise)
        wf_reject(c, keyword->where, "this takes no %s", wf_describe(c, type));
    c->token = chosen ? chosen : otherwise;
    wf_value x = wf_parse_assignment(c);
    if (!wf_next_is(c, ',')) wf_expect(c, ')');
    c->token = end + 1;
    return x;
}

// primary = NAME | NUMBER | CHARACTER | string | "(" (expression | valued-block) ")"
//         | compound-literal | generic
static wf_value parse_primary(wf_compiler *c) {
    const wf_token *token = c->token;
    c->b.where = token->where;
    if (wf_next_is(c, TOKEN_NAME)) return parse_name(c);
    if (wf_next_is(c, TOKEN_STRING)) return wf_string_object(c, wf_parse_string(c), token);
    if (wf_accept(c, TOKEN_NUMBER) || wf_accept(c, TOKEN_CHARACTER)) {
        wf_literal literal = wf_read_literal(c, token);
        wf_inst *x = wf_build_const(&c->b, literal.type, literal.bits);
        return literal.imaginary ? wf_complex_value(c, NULL, x, token)
                                 : wf_number_value(literal.type, x, token);
    }
    if (wf_accept(c, TOKEN_GENERIC)) return parse_generic(c, token);
    if (token->kind != TOKEN_END && wf_starts_type(c, token) && wf_peek(c)->kind == '(')
        wf_reject(c, token->where, "in C, a cast is written (%s)x", token->name->text);
    if (!wf_accept(c, '(')) wf_reject_next(c, "an expression");
    if (wf_starts_type(c, c->token)) return parse_compound_literal(c, token);
    wf_value x = wf_next_is(c, '{') ? wf_parse_valued_block(c) : wf_parse_expression(c);
    wf_expect(c, ')');
    return x;
}

bool wf_is_suffix(const wf_token *token) {
    return token->kind == '[' || token->kind == '(' || token->kind == '.' ||
           token->kind == TOKEN_ARROW || token->kind == TOKEN_INCREMENT ||
           token->kind == TOKEN_DECREMENT;
}

// subscript = "[" expression "]"
static wf_value parse_subscript(wf_compiler *c, wf_value x, const char *text, bool addressed) {
    const wf_token *open = c->token++;
    x = wf_read(c, x);
    if (x.type->kind != TYPE_POINTER)
        wf_reject(c, open->where, "'%s' is %s, not an array", text, wf_describe(c, x.type));
    wf_inst *index = wf_as_integer(c, wf_parse_expression(c), "an index");
    wf_location end = wf_expect(c, ']')->where, *where = &c->b.where;
    *where = x.token->where;
    if (end.file == where->file && end.offset > where->offset)
        where->size = end.offset + end.size - where->offset;
    return wf_subscript(c, x, index, text, addressed && !wf_is_suffix(c->token));
}

// member = ("." | "->") NAME
static wf_value parse_member(wf_compiler *c, wf_value x, const wf_token *first) {
    const wf_token *op = c->token++;
    const wf_ctype *given = x.type;
    bool points = given->kind == TYPE_POINTER || given->kind == TYPE_ARRAY;
    if (wf_is_void_pointer(given)) wf_subscript(c, x, NULL, wf_spelling(c, first, op), false);
    if (given->kind == TYPE_OUTPUT)
        wf_reject(c, op->where, "an output has no members; write fill(%s, ...)",
                  wf_spelling(c, first, op));
    if (wf_is_complex(points ? given->base : given))
        wf_reject(c, op->where, "a complex number has no members; write creal(z) or cimag(z)");
    if ((points ? given->base : given)->kind != TYPE_STRUCT)
        wf_reject(c, op->where, "'%s' is %s, not a struct%s", wf_spelling(c, first, op),
                  wf_describe(c, given), points ? "; len() gives its length" : "");
    if (points != (op->kind == TOKEN_ARROW))
        wf_reject(c, op->where, "'%s' is %s; write '%s'", wf_spelling(c, first, op),
                  wf_describe(c, given),
                  given->kind == TYPE_ARRAY ? "[i]."
                  : points                  ? "->"
                                            : ".");
    c->b.where = x.token->where;
    if (points)
        x = wf_subscript(c, wf_read(c, x), wf_build_int(&c->b, 0), wf_spelling(c, first, op),
                         false);
    const wf_token *name = wf_expect(c, TOKEN_NAME);
    const wf_member *member;
    do {
        member = wf_find_member(c, x.type, name);
        x = wf_member_of(c, x, member);
    } while (!member->name);
    return x;
}

// postfix = primary (subscript | member | arguments | "++" | "--")*
wf_value wf_parse_postfix(wf_compiler *c, bool addressed) {
    const wf_token *first = c->token;
    wf_value x = parse_primary(c);
    while (wf_is_suffix(c->token)) {
        switch (c->token->kind) {
        case '[': x = parse_subscript(c, x, wf_spelling(c, first, c->token), addressed); break;
        case '(': x = wf_parse_call(c, wf_is_holder(&x) ? wf_read(c, x) : x); break;
        case '.':
        case TOKEN_ARROW: x = parse_member(c, x, first); break;
        default: x = wf_increment(c, c->token++, x, true);
        }
    }
    return x;
}
