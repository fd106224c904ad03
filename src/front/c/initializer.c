// initializer.c: parses initializers, with their designators and the braces that C lets one omit.
#include "front/c/indirect.h"
#include "front/c/parse.h"

typedef struct initializer {
    wf_compiler *c;
    wf_value ahead;  // an expression that was read to see if it is a whole struct; no type if none
    int64_t reached; // no byte from here on has been stored to
    int64_t length;  // of the outermost array, so far
    bool is_constant;
} initializer;

// The object being set, or a piece of it.
typedef struct part {
    wf_value object;
    int64_t offset; // in bytes
    int32_t index;  // the object's own, which becomes code only if code needs it
    bool is_shared; // it lies in a union
} part;

static void parse_part(initializer *, part);

static bool is_scalar(const wf_ctype *type) {
    return wf_is_arithmetic(type) || wf_is_address(type);
}

// How many elements or members it has. An array with no length takes any number.
static int64_t capacity(const wf_ctype *type) {
    if (type->kind == TYPE_STRUCT) return type->record->is_union ? 1 : type->record->member_count;
    return type->length ? type->length : WF_MAX_LOCAL_VALUES;
}

static part piece_of(initializer *in, part whole, int64_t position) {
    wf_compiler *c = in->c;
    const wf_ctype *type = whole.object.type;
    if (type->kind == TYPE_STRUCT) {
        const wf_member *member = &type->record->members[position];
        return (part){wf_member_of(c, whole.object, member), whole.offset + member->offset,
                      whole.index, whole.is_shared || type->record->is_union};
    }
    if (!type->length && position >= in->length) in->length = position + 1;
    int64_t outer = whole.index;
    if (outer * type->length + position >= WF_MAX_LOCAL_VALUES)
        wf_reject(c, c->token->where, "an array holds at most %d values", WF_MAX_LOCAL_VALUES);
    part element = {whole.object, whole.offset + position * wf_fixed_size(type->base),
                    (int32_t)(outer * type->length + position), whole.is_shared};
    element.object.type = type->base;
    return element;
}

static wf_value object_of(initializer *in, part piece) {
    if (piece.index) piece.object.index = wf_build_int(&in->c->b, piece.index);
    return piece.object;
}

// A constant's plain number, such as -1.5, takes no code, so that a long list of them compiles.
static bool accept_literal(initializer *in, part target) {
    wf_compiler *c = in->c;
    const wf_ctype *type = target.object.type;
    const wf_token *number = c->token + (wf_next_is(c, '-') || wf_next_is(c, '+'));
    if (!in->is_constant || in->ahead.type || type->kind != TYPE_NUMBER || type->width ||
        number->kind != TOKEN_NUMBER || (number[1].kind != ',' && number[1].kind != '}') ||
        target.offset < in->reached || target.is_shared)
        return false;
    wf_literal literal = wf_read_literal(c, number);
    wf_var *var = target.object.vars[0];
    wf_inst given = {.type = literal.type}, *operand = &given;
    wf_inst negation = {.op = WF_OP_NEG, .type = literal.type, .args = &operand, .arg_count = 1};
    wf_inst conversion = {.op = WF_OP_CONVERT, .type = var->type, .args = &operand, .arg_count = 1};
    wf_scalar bits = literal.bits;
    if (wf_next_is(c, '-')) wf_evaluate(&negation, &literal.bits, &bits);
    if (literal.imaginary || type->number == WF_BOOL) return false;
    if (literal.type != var->type && !wf_evaluate(&conversion, (wf_scalar[]){bits}, &bits))
        return false;
    if (wf_scalar_wrap(type->number, bits) != bits) return false;
    wf_var_notes *notes = wf_notes_of(c, var);
    while (notes->literal_count <= target.index)
        WF_PUSH(&c->arena, notes->literals, notes->literal_count, 0);
    notes->literals[target.index] = bits;
    in->reached = target.offset + wf_fixed_size(type);
    c->token = number + 1;
    return true;
}

static void store(initializer *in, part target, wf_value value) {
    in->c->b.where = value.token->where;
    wf_write(in->c, object_of(in, target), value);
    int64_t end = target.offset + wf_fixed_size(target.object.type);
    if (end > in->reached) in->reached = end;
}

static bool is_designator(const wf_token *token) {
    return token->kind == '.' || token->kind == '[';
}

// Goes on through a part that has no braces of its own, for as long as there are values.
static void parse_rest(initializer *in, part whole, int64_t position) {
    wf_compiler *c = in->c;
    for (; position < capacity(whole.object.type); position++) {
        if (wf_peek(c)->kind == '}' || is_designator(wf_peek(c)) || !wf_accept(c, ',')) return;
        parse_part(in, piece_of(in, whole, position));
    }
}

// designator = "." NAME | "[" constant "]"
static int64_t parse_designator(wf_compiler *c, const wf_ctype *type) {
    const wf_token *first = c->token++;
    if (type->kind != (first->kind == '.' ? TYPE_STRUCT : TYPE_ARRAY) || wf_is_complex(type))
        wf_reject(c, first->where, "%s has no %s", wf_describe(c, type),
                  first->kind == '.' ? "members" : "elements");
    if (first->kind == '.') {
        const wf_member *member = wf_find_member(c, type, wf_expect(c, TOKEN_NAME));
        if (!member->name) c->token = first; // it names something inside that one
        return member - type->record->members;
    }
    int64_t position = wf_parse_constant_integer(c, "an index");
    if (position < 0 || position >= capacity(type))
        wf_reject(c, first->where, "this index is outside %s", wf_describe(c, type));
    wf_expect(c, ']');
    return position;
}

// designation = designator+ "=" part
static int64_t parse_designation(initializer *in, part whole) {
    wf_compiler *c = in->c;
    wf_descend(c, c->token->where);
    int64_t position = parse_designator(c, whole.object.type);
    part piece = piece_of(in, whole, position);
    if (is_designator(c->token)) {
        parse_rest(in, piece, parse_designation(in, piece) + 1);
    } else {
        wf_expect(c, '=');
        parse_part(in, piece);
    }
    wf_ascend(c);
    return position;
}

static bool starts_text(const wf_compiler *c, const wf_ctype *type) {
    return wf_next_is(c, TOKEN_STRING) && wf_peek(c)->kind != '[' && type->kind == TYPE_ARRAY &&
           type->base->kind == TYPE_NUMBER &&
           (type->base->number == WF_I8 || type->base->number == WF_U8);
}

static void parse_text(initializer *in, part array) {
    wf_compiler *c = in->c;
    const wf_token *token = c->token;
    const wf_name *text = wf_parse_string(c);
    int64_t room = capacity(array.object.type);
    if (text->size > room) wf_reject(c, token->where, "this string does not fit in the array");
    for (int64_t i = 0; i <= text->size && i < room; i++) {
        wf_spend(c, token->where, 1);
        store(in, piece_of(in, array, i),
              wf_number_value(WF_I32, wf_build_int(&c->b, text->text[i]), token));
    }
}

// braces = "{" ((designation | part) ("," (designation | part))* ","?)? "}"
static void parse_braces(initializer *in, part whole) {
    wf_compiler *c = in->c;
    const wf_ctype *type = whole.object.type;
    bool is_single = is_scalar(type) || starts_text(c, type);
    for (int64_t position = 0; !wf_next_is(c, '}'); position++) {
        if (is_designator(c->token))
            position = parse_designation(in, whole);
        else if (position >= (is_single ? 1 : capacity(type)))
            wf_reject(c, c->token->where, "there are too many values for %s%s",
                      wf_describe(c, type),
                      wf_is_complex(type) ? "; write CMPLX(x, y), or x + y * I" : "");
        else
            parse_part(in, is_single ? whole : piece_of(in, whole, position));
        if (!wf_accept(c, ',')) break;
    }
    wf_expect(c, '}');
}

// part = braces | string | assignment
static void parse_part(initializer *in, part target) {
    wf_compiler *c = in->c;
    const wf_ctype *type = target.object.type;
    wf_descend(c, c->token->where);
    if (!in->ahead.type && (wf_next_is(c, '{') || starts_text(c, type))) {
        if (target.offset < in->reached) { // it may override values
            wf_value object = object_of(in, target);
            wf_clear(c, &object);
        }
        (wf_accept(c, '{') ? parse_braces : parse_text)(in, target);
    } else if (!accept_literal(in, target)) {
        if (!in->ahead.type && type->kind != TYPE_ARRAY && !wf_next_is(c, TOKEN_STRING))
            in->ahead = wf_parse_assignment(c);
        if (is_scalar(type) ||
            (in->ahead.type && type->kind == TYPE_STRUCT && wf_same_type(type, in->ahead.type))) {
            store(in, target, in->ahead.type ? in->ahead : wf_parse_assignment(c));
            in->ahead.type = NULL;
        } else {
            parse_part(in, piece_of(in, target, 0));
            parse_rest(in, target, 1);
        }
    }
    wf_ascend(c);
}

// It starts at zero anyway, and only zeros are sure to fit.
static void parse_zeros(wf_compiler *c) {
    const wf_token *first = c->token;
    bool braced = wf_accept(c, '{');
    if (braced && wf_next_is(c, '{')) {
        wf_descend(c, first->where);
        parse_zeros(c);
        wf_ascend(c);
    } else if (braced && wf_next_is(c, TOKEN_NUMBER) && !wf_read_literal(c, c->token).bits) {
        c->token++;
    }
    if (!braced || !wf_accept(c, '}'))
        wf_reject(c, first->where,
                  "an array that is sized at run time starts at zero; set its elements in a loop");
}

// initializer = part, with braces around an array's elements or a struct's members
void wf_parse_initializer(wf_compiler *c, wf_value *object, bool is_constant) {
    const wf_ctype *type = object->type;
    const wf_token *first = c->token;
    initializer in = {.c = c, .is_constant = is_constant};
    if (type->kind == TYPE_ARRAY && (type->extent || wf_is_variable(type->base))) {
        parse_zeros(c);
    } else if (wf_next_is(c, '{') || starts_text(c, type)) {
        parse_part(&in, (part){.object = *object});
    } else if (type->kind == TYPE_ARRAY) {
        wf_reject(c, first->where, "an array's values go in braces, as in {1, 2}");
    } else {
        wf_await(c, type);
        store(&in, (part){.object = *object}, wf_parse_assignment(c));
    }
    if (type->kind != TYPE_ARRAY || type->length || type->extent) return;

    if (!in.length) wf_reject(c, first->where, "the array needs a size, or at least one value");
    object->type = wf_array_of(c, type->base, in.length, NULL, first->where);
    for (int i = 0; i < wf_leaf_count(type); i++)
        object->vars[i]->size = wf_leaf_of(object->type, i).count;
}
