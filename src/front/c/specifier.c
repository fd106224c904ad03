// specifier.c: parses the words that open a declaration, struct and enum definitions among them.
#include <string.h>

#include "front/c/parse.h"

static const wf_symbol *named_type(const wf_compiler *c, const wf_token *token) {
    const wf_symbol *symbol = token->kind == TOKEN_NAME ? wf_lookup(c, token->name) : NULL;
    return symbol && (symbol->kind == SYMBOL_TYPE || symbol->names_type) ? symbol : NULL;
}

static const wf_ctype *type_of(wf_compiler *c, const wf_symbol *symbol, const wf_token *use) {
    if (symbol->error) wf_raise_for(c, symbol->error, use->where);
    return symbol->value.type;
}

static bool is_typeof(const wf_compiler *c, const wf_token *token) {
    return (wf_spells(token, "__typeof__") || wf_is_word(c, token, "typeof")) &&
           token[1].kind == '(' && !token->name->external;
}

// typeof = ("typeof" | "__typeof__") "(" (type-name | expression) ")"
static const wf_ctype *parse_typeof(wf_compiler *c) {
    const wf_token *open = c->token++;
    wf_block unevaluated = {0}, *outer = wf_divert(c, &unevaluated);
    const wf_ctype *type =
        wf_starts_type(c, c->token) ? wf_parse_type_name(c) : wf_parse_expression(c).type;
    wf_divert(c, outer);
    wf_expect(c, ')');
    wf_require_object(c, type, open->where);
    if (type->width) wf_reject(c, open->where, "this is a bit-field; write its type out");
    if (wf_is_variable(type->kind == TYPE_POINTER ? type->base : type))
        wf_reject(c, open->where, "this is sized at run time; write its type out");
    return type;
}

static bool starts_plain_type(const wf_compiler *c, const wf_token *token) {
    return (token->kind >= TOKEN_VOID && token->kind <= TOKEN_ATTRIBUTE) || named_type(c, token) ||
           is_typeof(c, token);
}

static bool is_per_event(const wf_compiler *c, const wf_token *token) {
    return wf_is_word(c, token, "per_event") &&
           (token[1].kind == TOKEN_NAME || starts_plain_type(c, token + 1));
}

bool wf_starts_type(const wf_compiler *c, const wf_token *token) {
    return starts_plain_type(c, token) || is_per_event(c, token) || wf_starts_bound(c, token);
}

// The first token in a range that spells this attribute, or NULL.
static const wf_token *find_attribute(const wf_token *t, const wf_token *end, const char *word) {
    size_t size = strlen(word);
    for (; t < end; t++) {
        if (t->kind != TOKEN_NAME || (t[-1].kind != ',' && t[-2].kind != '(')) continue;
        const char *text = t->name->text;
        if (!strcmp(text, word) || (t->name->size == size + 4 && !strncmp(text + 2, word, size)))
            return t;
    }
    return NULL;
}

// To pass over these would change what the code computes. No call leads to a constructor.
static void refuse_attributes(wf_compiler *c, const wf_token *first) {
    static const struct {
        const char *word, *advice;
    } refused[] = {{"constructor", "call the function from event(), or make its data constant"},
                   {"cleanup", "call the function where the block ends"},
                   {"mode", "write a type of <stdint.h>, float or double"},
                   {"vector_size", "write an array and a loop"},
                   {"ext_vector_type", "write an array and a loop"}};
    for (size_t i = 0; i < WF_COUNT_OF(refused); i++) {
        const wf_token *found = find_attribute(first + 3, c->token, refused[i].word);
        if (!found) continue;
        wf_diagnostic *error = wf_diagnose(c, found->where, "there is no attribute '%s'; %s",
                                           refused[i].word, refused[i].advice);
        error->invalid = i == 0;
        wf_raise(c, error);
    }
}

// attributes = (("__attribute__" | "_Alignas") "(" token* ")")*
bool wf_skip_attributes(wf_compiler *c) {
    const wf_token *first = c->token;
    while (wf_accept(c, TOKEN_ATTRIBUTE) || wf_accept(c, TOKEN_ALIGNAS)) {
        const wf_token *keyword = c->token - 1;
        if (!wf_next_is(c, '(')) wf_reject_next(c, "'('");
        wf_skip_group(c);
        if (keyword->kind == TOKEN_ATTRIBUTE) refuse_attributes(c, keyword);
    }
    return c->token != first;
}

// member = specifiers (field ("," field)*)? ";" | static-assert | ";"
// field = declarator | declarator? ":" constant
static void parse_member(wf_compiler *c, void *record) {
    if (wf_accept(c, ';')) return;
    if (wf_next_is(c, TOKEN_STATIC_ASSERT)) {
        wf_parse_static_assert(c);
        return;
    }
    const wf_ctype *base = wf_parse_specifiers(c).type;
    if (base->kind == TYPE_STRUCT && !base->record->name && wf_accept(c, ';')) {
        wf_add_member(c, record, (wf_declared){.type = base}, c->token[-1].where);
        return;
    }
    do {
        wf_declared member = {.type = base};
        if (!wf_next_is(c, ':')) member = wf_parse_declarator(c, base, NAME_REQUIRED);
        wf_location where = (member.name ? member.name : c->token)->where;
        if (wf_accept(c, ':'))
            wf_add_bit_field(c, record, member, wf_parse_constant_integer(c, "a width"), where);
        else
            wf_add_member(c, record, member, where);
        wf_skip_attributes(c);
    } while (wf_accept(c, ','));
    wf_expect(c, ';');
}

// members = "{" member+ "}"
static void parse_members(wf_compiler *c, wf_struct_type *record) {
    const wf_token *open = wf_expect(c, '{');
    while (!wf_accept(c, '}')) {
        const wf_token *first = c->token;
        wf_diagnostic *error = wf_attempt(c, parse_member, record);
        if (error) wf_skip_member(c, first, record, error);
    }
    if (record->error) return;
    if (!record->member_count) wf_reject(c, open->where, "a struct needs a member");
    if (record->complete) wf_reject(c, open->where, "%s is defined twice", record->name);
    record->complete = true;
}

// The type that a tag names, or NULL if this is where it is declared.
static const wf_ctype *find_tag(wf_compiler *c, const wf_token *tag, wf_ctype_kind kind) {
    if (!tag && !wf_next_is(c, '{')) wf_reject_next(c, "a name or '{'");
    if (!tag) return NULL;
    const wf_name *name = wf_tag_of(c, tag->name);
    bool declares = wf_next_is(c, '{') || wf_next_is(c, ';');
    const wf_symbol *symbol = declares ? wf_lookup_here(c, name) : wf_lookup(c, name);
    if (symbol && type_of(c, symbol, tag)->kind != kind)
        wf_reject(c, tag->where, "'%s' names both a struct and an enum", name->text);
    return symbol ? symbol->value.type : NULL;
}

static void declare_tag(wf_compiler *c, const wf_token *tag, const wf_ctype *type) {
    if (tag)
        wf_declare(c, wf_tag_of(c, tag->name), tag->where, SYMBOL_TYPE, (wf_value){.type = type});
}

// struct = ("struct" | "union") (NAME members? | members)
static const wf_ctype *parse_struct(wf_compiler *c, const wf_token *keyword) {
    wf_skip_attributes(c);
    const wf_token *tag = wf_next_is(c, TOKEN_NAME) ? c->token++ : NULL;
    const wf_ctype *type = find_tag(c, tag, TYPE_STRUCT);
    if (!type) {
        type =
            wf_new_type(c, (wf_ctype){TYPE_STRUCT, .record = WF_NEW(&c->arena, wf_struct_type, 1)});
        type->record->is_union = keyword->kind == TOKEN_UNION;
        type->record->unit = c->frame->unit;
        if (tag) type->record->name = wf_phrase(c, "%s %s", keyword->name->text, tag->name->text);
        declare_tag(c, tag, type);
    }
    if (!wf_next_is(c, '{')) return type;
    if (type->record->complete)
        wf_reject(c, c->token->where, "%s is defined twice", type->record->name);
    parse_members(c, type->record);
    wf_skip_attributes(c);
    type->record->is_packed = c->has_pragma_pack || find_attribute(keyword + 2, c->token, "packed");
    return type;
}

// enum = "enum" (NAME | NAME? "{" NAME ("=" constant)? ("," NAME ("=" constant)?)* ","? "}")
static const wf_ctype *parse_enum(wf_compiler *c) {
    const wf_token *tag = wf_next_is(c, TOKEN_NAME) ? c->token++ : NULL;
    const wf_ctype *type = find_tag(c, tag, TYPE_NUMBER);
    if (!wf_accept(c, '{')) {
        if (tag && !type) wf_reject(c, tag->where, "enum %s is not defined", tag->name->text);
        return type;
    }
    wf_enumeration *listed = WF_NEW(&c->arena, wf_enumeration, 1);
    listed->name = tag ? tag->name->text : NULL;
    type = wf_new_type(c, (wf_ctype){TYPE_NUMBER, .number = WF_I32, .enumeration = listed});
    declare_tag(c, tag, type);
    int64_t value = 0;
    do {
        const wf_token *name = wf_expect(c, TOKEN_NAME);
        if (wf_accept(c, '=')) value = wf_parse_constant_integer(c, "an enum's value");
        if (value < INT32_MIN || value > INT32_MAX)
            wf_reject(c, name->where,
                      "an enum's value must fit in an int; declare a const instead");
        wf_symbol *symbol =
            wf_declare(c, name->name, name->where, SYMBOL_ENUMERATOR, (wf_value){.type = type});
        symbol->enumerator = (int32_t)value++;
        WF_PUSH(&c->arena, listed->items, listed->count,
                ((struct wf_enumerator){name->name->text, symbol->enumerator}));
    } while (wf_accept(c, ',') && !wf_next_is(c, '}'));
    wf_expect(c, '}');
    return type;
}

// How often each word of a basic type was written.
typedef struct basic_words {
    int count[TOKEN_UNSIGNED - TOKEN_VOID + 1];
    int total;
} basic_words;

static int times(const basic_words *words, int kind) { return words->count[kind - TOKEN_VOID]; }

static const wf_ctype *basic_type(wf_compiler *c, const basic_words *words, wf_location where) {
    int longs = times(words, TOKEN_LONG), ints = times(words, TOKEN_INT);
    int signs = times(words, TOKEN_SIGNED) + times(words, TOKEN_UNSIGNED);
    int rest = words->total - ints - signs;
    bool is_unsigned = times(words, TOKEN_UNSIGNED);
    if (longs == 1 && times(words, TOKEN_DOUBLE) == 1 && words->total == 2) {
        if (c->long_is_double) return wf_number_type(WF_F64);
        wf_reject(c, where, "there is no long double; write double, or " WF_LONG_DOUBLE_ADVICE);
    }
    if (words->total == 1) {
        if (times(words, TOKEN_VOID)) return wf_void_type();
        if (times(words, TOKEN_BOOL)) return wf_number_type(WF_BOOL);
        if (times(words, TOKEN_FLOAT)) return wf_number_type(WF_F32);
        if (times(words, TOKEN_DOUBLE)) return wf_number_type(WF_F64);
    }
    if (signs <= 1 && ints <= 1) {
        if (!rest) return wf_number_type(is_unsigned ? WF_U32 : WF_I32);
        if (rest == longs && longs <= 2) return wf_number_type(is_unsigned ? WF_U64 : WF_I64);
        if (rest == 1 && times(words, TOKEN_SHORT))
            return wf_number_type(is_unsigned ? WF_U16 : WF_I16);
        if (rest == 1 && times(words, TOKEN_CHAR) && !ints)
            return wf_number_type(is_unsigned ? WF_U8 : WF_I8);
    }
    wf_reject(c, where, "these words do not make a type");
}

// Old C leaves `int` out. That passes where no other type can have been meant: for a register
// variable, and for a function that is itself in the old style.
static bool implies_int(wf_compiler *c, const wf_token *first) {
    const wf_token *name = c->token;
    if (name->kind != TOKEN_NAME) return false;
    if (name > first && name[-1].kind == TOKEN_REGISTER)
        return name[1].kind != TOKEN_NAME && name[1].kind != '*';
    if (name[1].kind != '(') return false;
    if (name[2].kind == ')') return name > first || name[3].kind == '{';
    return wf_lists_names(c, name + 1);
}

static const wf_ctype *complex_of(wf_compiler *c, const wf_ctype *part, wf_location where) {
    if (wf_next_is(c, '<')) wf_reject(c, where, "a kernel is C; write double complex");
    if (part && (part->kind != TYPE_NUMBER || wf_is_integer(part)))
        wf_reject(c, where, "the complex types are float complex and double complex");
    return wf_complex_type(c, part ? part->number : WF_F64);
}

// specifiers = (STORAGE-CLASS | QUALIFIER | BASIC-TYPE | attributes | struct | enum | typeof
//               | TYPEDEF-NAME)+
wf_specifiers wf_parse_specifiers(wf_compiler *c) {
    wf_specifiers specifiers = {0};
    basic_words words = {0};
    bool constant = false;
    const wf_token *complex = NULL;
    const wf_token *first = c->token;
    wf_descend(c, first->where);
    while (wf_starts_type(c, c->token)) {
        if (wf_next_is(c, TOKEN_NAME) && (specifiers.type || words.total || complex)) break;
        if (wf_starts_bound(c, c->token)) {
            specifiers.recursion_bound = wf_parse_bound(c);
            continue;
        }
        if (is_per_event(c, c->token)) {
            specifiers.is_per_event = wf_accept(c, TOKEN_NAME);
            continue;
        }
        if (wf_skip_attributes(c)) continue;
        const wf_token *token = c->token++;
        bool names_type = token->kind <= TOKEN_ENUM;
        if (names_type && (specifiers.type || (words.total && token->kind >= TOKEN_STRUCT)))
            wf_raise(
                c, wf_garbling(wf_diagnose(c, token->where,
                                           "this is a second type; is a ';' missing before it?")));
        switch (token->kind) {
        case TOKEN_NAME:
            specifiers.type =
                is_typeof(c, token) ? parse_typeof(c) : type_of(c, named_type(c, token), token);
            break;
        case TOKEN_STRUCT:
        case TOKEN_UNION: specifiers.type = parse_struct(c, token); break;
        case TOKEN_ENUM: specifiers.type = parse_enum(c); break;
        case TOKEN_TYPEDEF: specifiers.is_typedef = true; break;
        case TOKEN_STATIC: specifiers.is_static = true; break;
        case TOKEN_EXTERN: specifiers.is_extern = true; break;
        case TOKEN_INLINE: specifiers.is_inline = true; break;
        case TOKEN_CONST: constant = true; break;
        case TOKEN_COMPLEX: complex = token; break;
        default:
            if (!names_type) break;
            words.count[token->kind - TOKEN_VOID]++;
            words.total++;
        }
    }
    if (wf_spells(c->token, "__int128")) wf_reject_unknown(c, c->token, "type");
    if (words.total) specifiers.type = basic_type(c, &words, first->where);
    if (!specifiers.type && implies_int(c, first)) specifiers.type = wf_number_type(WF_I32);
    if (complex) specifiers.type = complex_of(c, specifiers.type, complex->where);
    if (!specifiers.type) {
        if (c->token > first && c->token[-1].kind == TOKEN_AUTO)
            wf_reject(c, c->token[-1].where, "in C, auto is no type; write one, such as double");
        if (wf_next_is(c, TOKEN_NAME) && wf_peek(c)->kind != '(' && wf_peek(c)->kind != '=')
            wf_reject_unknown(c, c->token, "type");
        wf_reject_next(c, "a type");
    }
    if (wf_spells(c->token, "complex") && wf_peek(c)->kind == TOKEN_NAME)
        wf_reject(c, c->token->where, "'complex' needs #include <complex.h>");
    if (constant) specifiers.type = wf_const_type(c, specifiers.type);
    wf_ascend(c);
    return specifiers;
}
