// macro.c: defines macros, and expands them.
#include <string.h>

#include "front/c/preprocess.h"

enum { MAX_MACRO_PARAMETERS = 256 };

typedef struct wf_macro {
    bool function_like, variadic;
    bool active; // its expansion is being read
    wf_name **parameters;
    size_t parameter_count;
    const wf_token *body; // ends in TOKEN_END
} wf_macro;

// Tokens that are to be read before any others.
typedef struct wf_expansion {
    wf_tokens tokens;
    size_t next;
    wf_macro *macro; // that they came from, if any
    bool closed;     // nothing beyond them may be read
    struct wf_expansion *outer;
} wf_expansion;

static int parameter_index(const wf_macro *macro, const wf_token *token) {
    for (size_t i = 0; i < macro->parameter_count; i++)
        if (macro->parameters[i] == token->name) return (int)i;
    return -1;
}

// macro-parameters = "(" (NAME ("," NAME)* ("," "..." | "...")? | "...")? ")"
static const wf_token *parse_parameters(wf_compiler *c, wf_macro *macro, const wf_token *t) {
    if ((++t)->kind == ')') return t + 1;
    for (;; t++) {
        if (t->kind != TOKEN_NAME && t->kind != TOKEN_ELLIPSIS)
            wf_reject(c, t->where, "expected the name of a macro's parameter");
        if (parameter_index(macro, t) >= 0)
            wf_reject(c, t->where, "the macro has two parameters named '%s'", t->name->text);
        if (macro->parameter_count == MAX_MACRO_PARAMETERS)
            wf_reject(c, t->where, "a macro has at most %d parameters", MAX_MACRO_PARAMETERS);
        wf_name *name = t->kind == TOKEN_NAME ? (t++)->name : wf_name_of(c, "__VA_ARGS__");
        WF_PUSH(&c->arena, macro->parameters, macro->parameter_count, name);
        macro->variadic = t->kind == TOKEN_ELLIPSIS;
        t += macro->variadic;
        if (t->kind == ')') return t + 1;
        if (t->kind != ',' || macro->variadic) wf_reject(c, t->where, "expected ')'");
    }
}

// define = NAME macro-parameters? token*
void wf_define_macro(wf_preprocessor *p, const wf_token *line) {
    wf_compiler *c = p->c;
    if (line->kind != TOKEN_NAME || wf_spells(line, "defined"))
        wf_reject(c, line->where, "expected the name of a macro");
    wf_macro *macro = WF_NEW(&c->arena, wf_macro, 1);
    macro->function_like = line[1].kind == '(' && !line[1].spaced;
    macro->body = macro->function_like ? parse_parameters(c, macro, line + 1) : line + 1;
    for (const wf_token *t = macro->body; t->kind != TOKEN_END; t++) {
        if (t->kind == TOKEN_PASTE && (t == macro->body || t[1].kind == TOKEN_END))
            wf_reject(c, t->where, "'##' needs a token on each side");
        if (t->kind == '#' && macro->function_like && parameter_index(macro, t + 1) < 0)
            wf_reject(c, t->where, "'#' must be followed by one of the macro's parameters");
    }
    line->name->macro = macro;
    if (wf_is_library_token(line)) line->name->library_macro = macro;
}

void wf_undefine_macro(const wf_token *name) {
    name->name->macro = NULL;
    if (wf_is_library_token(name)) name->name->library_macro = NULL;
}

// A kernel's macros stop at the library, or any new name in there could break an old kernel.
static wf_macro *macro_of(const wf_token *token) {
    return wf_is_library_token(token) ? token->name->library_macro : token->name->macro;
}

static bool names_position(const wf_token *token) {
    return token->name->text[0] == '_' &&
           (wf_spells(token, "__LINE__") || wf_spells(token, "__FILE__"));
}

bool wf_is_defined(const wf_token *name) { return name->name->macro || names_position(name); }

static void charge(wf_preprocessor *p, wf_location where, size_t tokens) {
    p->macro_tokens += tokens;
    if (p->macro_tokens > MAX_MACRO_TOKENS)
        wf_reject(p->c, where, "macros expand to more than %d tokens", MAX_MACRO_TOKENS);
}

static void append(wf_preprocessor *p, wf_tokens *list, wf_token token) {
    charge(p, token.where, 1);
    WF_PUSH(&p->c->arena, list->items, list->count, token);
}

static void push(wf_preprocessor *p, wf_expansion expansion) {
    expansion.outer = p->expansion;
    if (expansion.macro) expansion.macro->active = true;
    p->expansion = wf_arena_copy(&p->c->arena, &expansion, sizeof expansion);
}

static wf_token next_unexpanded(wf_preprocessor *p) {
    for (wf_expansion *top; (top = p->expansion); p->expansion = top->outer) {
        if (top->next < top->tokens.count) {
            wf_token token = top->tokens.items[top->next++];
            const wf_macro *macro = macro_of(&token);
            if (macro && macro->active) token.painted = true;
            return token;
        }
        if (top->closed) return (wf_token){.name = p->c->spellings[TOKEN_END]};
        if (top->macro) top->macro->active = false;
    }
    return wf_next_in_files(p);
}

// defined = "defined" (NAME | "(" NAME ")")
static wf_token parse_defined(wf_preprocessor *p, wf_token token) {
    wf_token name = next_unexpanded(p);
    bool bracketed = name.kind == '(';
    if (bracketed) name = next_unexpanded(p);
    if (name.kind != TOKEN_NAME || (bracketed && next_unexpanded(p).kind != ')'))
        wf_reject(p->c, token.where, "write defined(NAME)");
    token.kind = TOKEN_NUMBER;
    token.name = wf_name_of(p->c, wf_is_defined(&name) ? "1" : "0");
    return token;
}

static wf_tokens expand_all(wf_preprocessor *p, wf_tokens tokens, bool is_condition) {
    if (!tokens.count) return tokens;
    wf_descend(p->c, tokens.items->where);
    push(p, (wf_expansion){tokens, .closed = true});
    wf_tokens out = {0};
    for (wf_token token; (token = wf_next_expanded(p)).kind != TOKEN_END;)
        append(p, &out,
               is_condition && wf_spells(&token, "defined") ? parse_defined(p, token) : token);
    p->expansion = p->expansion->outer;
    wf_ascend(p->c);
    return out;
}

const wf_token *wf_expand_line(wf_preprocessor *p, const wf_token *line, bool is_condition) {
    wf_tokens tokens = {0};
    while (line->kind != TOKEN_END) append(p, &tokens, *line++);
    tokens = expand_all(p, tokens, is_condition);
    append(p, &tokens, *line);
    return tokens.items;
}

// macro-arguments = "(" tokens ("," tokens)* ")", with the "(" already read
static wf_tokens *read_arguments(wf_preprocessor *p, const wf_token *use, const wf_macro *macro) {
    size_t wanted = macro->parameter_count, given = 1;
    wf_tokens *arguments = WF_NEW(&p->c->arena, wf_tokens, wanted + 1);
    charge(p, use->where, wanted);
    for (int depth = 0;;) {
        wf_token token = next_unexpanded(p);
        if (token.kind == TOKEN_END)
            wf_reject(p->c, use->where, "the arguments of macro '%s' lack a ')'", use->name->text);
        if (token.kind == ')' && !depth) break;
        depth += (token.kind == '(') - (token.kind == ')');
        if (token.kind == ',' && !depth && !(macro->variadic && given == wanted))
            given++;
        else
            append(p, &arguments[given <= wanted ? given - 1 : wanted], token);
    }
    if (!wanted && given == 1 && !arguments->count) given = 0;
    if (given != wanted && !(macro->variadic && given == wanted - 1))
        wf_reject(p->c, use->where, "macro '%s' takes %zu argument%s, not %zu", use->name->text,
                  wanted, wanted == 1 ? "" : "s", given);
    return arguments;
}

static wf_token stringify(wf_preprocessor *p, wf_tokens tokens, wf_location where) {
    size_t room = 2, size = 0;
    for (size_t i = 0; i < tokens.count; i++) room += 2 * (size_t)tokens.items[i].name->size + 1;
    charge(p, where, room / 16);
    char *text = WF_NEW(&p->c->arena, char, room);
    text[size++] = '"';
    for (size_t i = 0; i < tokens.count; i++) {
        if (i && tokens.items[i].spaced) text[size++] = ' ';
        for (const char *at = tokens.items[i].name->text; *at; at++) {
            if (*at == '"' || *at == '\\') text[size++] = '\\';
            text[size++] = *at;
        }
    }
    text[size++] = '"';
    return (wf_token){TOKEN_STRING, .name = wf_intern(p->c, text, size), .where = where};
}

static void paste(wf_preprocessor *p, wf_token *left, const wf_token *right) {
    size_t size = (size_t)left->name->size + right->name->size;
    charge(p, left->where, size / 16);
    char *text = WF_NEW(&p->c->arena, char, size + 1);
    memcpy(text, left->name->text, left->name->size);
    memcpy(text + left->name->size, right->name->text, right->name->size);
    wf_lexer lexer = {.text = text, .at = text, .end = text + size};
    bool opens_comment = left->kind == '/' && right->kind != '=';
    wf_token joined = opens_comment ? *left : wf_lex(p->c, &lexer, true);
    if (lexer.at != lexer.end)
        wf_reject(p->c, left->where, "'##' makes '%.64s', which is not one token", text);
    *left =
        (wf_token){joined.kind, .spaced = left->spaced, .name = joined.name, .where = left->where};
}

// The macro's body with its arguments in place.
static wf_tokens substitute(wf_preprocessor *p, const wf_token *use, const wf_macro *macro,
                            const wf_tokens *arguments) {
    wf_tokens out = {0}, *expanded = WF_NEW(&p->c->arena, wf_tokens, macro->parameter_count);
    bool pasting = false, left_is_empty = false;
    for (const wf_token *t = macro->body; t->kind != TOKEN_END; t++) {
        if (t->kind == TOKEN_PASTE) {
            pasting = true;
            continue;
        }
        charge(p, use->where, left_is_empty); // empty arguments take time too
        wf_token single = *t;
        single.where = use->where;
        wf_tokens piece = {&single, 1};
        bool spaced = t == macro->body ? use->spaced : t->spaced;
        int index = arguments ? parameter_index(macro, t) : -1;
        if (t->kind == '#' && arguments) {
            single = stringify(p, arguments[parameter_index(macro, ++t)], use->where);
        } else if (index >= 0 && (pasting || t[1].kind == TOKEN_PASTE)) {
            piece = arguments[index];
            bool is_rest = macro->variadic && index == (int)macro->parameter_count - 1;
            if (pasting && is_rest && t[-2].kind == ',' && out.count) {
                out.count -= !piece.count; // `, ## __VA_ARGS__` drops a comma that nothing follows
                pasting = false;
            }
        } else if (index >= 0) {
            if (!expanded[index].count) expanded[index] = expand_all(p, arguments[index], false);
            piece = expanded[index];
        }
        for (size_t i = 0; i < piece.count; i++) {
            if (!i && pasting && !left_is_empty && out.count) {
                paste(p, &out.items[out.count - 1], piece.items);
                continue;
            }
            append(p, &out, piece.items[i]);
            if (!i) out.items[out.count - 1].spaced = spaced;
        }
        left_is_empty = !piece.count && (!pasting || left_is_empty);
        pasting = false;
    }
    return out;
}

// The value of __LINE__ or __FILE__.
static wf_token position(wf_preprocessor *p, wf_token token) {
    if (wf_spells(&token, "__FILE__")) {
        token.name = wf_name_of(p->c, wf_location_file(token.where));
        return stringify(p, (wf_tokens){&token, 1}, token.where);
    }
    charge(p, token.where, token.where.offset / 1024);
    token.kind = TOKEN_NUMBER;
    token.name = wf_name_of(p->c, wf_phrase(p->c, "%d", wf_location_line(token.where)));
    return token;
}

wf_token wf_next_expanded(wf_preprocessor *p) {
    for (;;) {
        wf_token token = next_unexpanded(p);
        wf_macro *macro = macro_of(&token);
        if (!macro) return token.where.file && names_position(&token) ? position(p, token) : token;
        if (token.painted) return token;
        const wf_tokens *arguments = NULL;
        if (macro->function_like) {
            wf_token next = next_unexpanded(p);
            if (next.kind != '(') {
                wf_tokens unread = {0};
                if (next.kind != TOKEN_END) append(p, &unread, next);
                push(p, (wf_expansion){.tokens = unread});
                return token;
            }
            arguments = read_arguments(p, &token, macro);
        }
        charge(p, token.where, 1);
        push(p, (wf_expansion){substitute(p, &token, macro, arguments), .macro = macro});
    }
}
