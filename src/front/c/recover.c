// recover.c: goes on after an error, so that one compile finds them all.
//
// A name whose declaration failed holds that error, and raises it again wherever it is used. So a
// mistake is reported once, and one outside the functions only if reachable code needs the name.
#include "front/c/parse.h"

typedef struct wf_trap {
    jmp_buf landing;
    wf_function_frame *frame, before;
    wf_builder builder;
    int depth;
    struct wf_trap *outer;
} wf_trap;

wf_diagnostic *wf_attempt(wf_compiler *c, wf_phrase_parser *parse, void *context) {
    wf_trap trap; // an initialiser would clear the jump buffer too
    trap.frame = c->frame;
    trap.before = *c->frame;
    trap.builder = c->b;
    trap.depth = c->depth;
    trap.outer = c->trap;
    c->trap = &trap;
    c->raised = NULL;
    if (setjmp(trap.landing)) return c->raised;
    parse(c, context);
    c->trap = trap.outer;
    return NULL;
}

// Scopes and frames lie on the stack, so they are closed before the jump.
void wf_raise(wf_compiler *c, wf_diagnostic *error) {
    wf_trap *trap = c->trap;
    if (!trap || c->work > MAX_WORK) wf_give_up(c, error);
    for (; c->frame != trap->frame; wf_leave_frame(c)) {
        while (c->frame->scope) wf_close_scope(c);
        if (!c->frame->instance) continue;
        c->frame->instance->state = INSTANCE_PARSED;
        c->frame->instance->error = error;
    }
    while (c->frame->scope != trap->before.scope) wf_close_scope(c);
    *c->frame = trap->before;
    c->b = trap->builder;
    c->depth = trap->depth;
    c->trap = trap->outer;
    c->raised = error;
    longjmp(trap->landing, 1);
}

void wf_raise_for(wf_compiler *c, wf_diagnostic *error, wf_location use) {
    if (!error->reported && wf_is_users(use)) {
        error->cause = use;
        error->note = "note: it is needed here";
    }
    wf_raise(c, error);
}

static bool opens(int kind) { return kind == '(' || kind == '[' || kind == '{'; }

// Just past the partner of a bracket. If it has none, where it is most likely missing.
static const wf_token *past_group(const wf_token *open) {
    int close = open->kind == '(' ? ')' : open->kind == '[' ? ']' : '}', depth = 0, braces = 0;
    const wf_token *t = open;
    bool holds_semicolons = open[-1].kind == TOKEN_FOR;
    for (; t->kind != TOKEN_END; t++) {
        depth += (t->kind == open->kind) - (t->kind == close);
        if (!depth) return t + 1;
        braces += (t->kind == '{') - (t->kind == '}');
        if (braces < 0 || (!braces && t->kind == ';' && !holds_semicolons)) break;
    }
    if (t->kind == TOKEN_END && close == '}') return t;
    const wf_token *end = t;
    for (t = open + 1; t < end && t->kind != '{';) t++;
    return t;
}

static void poison(wf_compiler *c, wf_name *name, wf_location where, wf_diagnostic *error,
                   wf_symbol like) {
    const wf_symbol *earlier = wf_lookup_here(c, name);
    if (earlier && (earlier->strength >= like.strength || earlier->scope)) {
        bool repeats = like.token && earlier->where.offset != where.offset && !earlier->error;
        if (repeats && like.strength == STRENGTH_DEFINED) wf_report(c, error);
        return;
    }
    wf_symbol *symbol = wf_declare(c, name, where, SYMBOL_FAULTY, (wf_value){0});
    symbol->error = error;
    symbol->names_type = like.names_type;
    symbol->strength = like.strength;
    symbol->internal = like.internal || like.names_type;
    wf_export(symbol);
}

static void poison_unknown(wf_compiler *c, const wf_token *first, const wf_token *end,
                           wf_diagnostic *error) {
    for (const wf_token *t = first; t < end; t++)
        if (t->kind == TOKEN_NAME && !wf_resolve(c, t->name))
            poison(c, t->name, t->where, error, (wf_symbol){.internal = true});
}

static void report_unknown(wf_compiler *c, void *context) {
    const wf_token *name = context;
    wf_reject_unknown(c, name, name[1].kind == '(' ? "function" : "name");
}

// What was skipped may have more unknown names, and calls of functions with errors of their own.
static void look_over(wf_compiler *c, const wf_token *first, const wf_token *end,
                      const wf_diagnostic *error) {
    for (const wf_token *t = first; t < end; t++) {
        if (t->kind == '{' && t[-1].kind == '(') t = past_group(t) - 1; // it has names of its own
        int before = t[-1].kind;
        if (t->kind != TOKEN_NAME || before == '.' || before == TOKEN_ARROW ||
            before == TOKEN_GOTO || (before >= TOKEN_STRUCT && before <= TOKEN_ENUM))
            continue;
        const wf_symbol *symbol = wf_resolve(c, t->name);
        if (symbol && symbol->value.routine) symbol->value.routine->suspect |= !c->frame->unreached;
        if (!symbol && !error->garbles && !error->foreign)
            wf_report(c, wf_attempt(c, report_unknown, (void *)t));
    }
}

// Skips the definition of a struct, a union or an enum, from its keyword.
static const wf_token *skip_tagged(wf_compiler *c, const wf_token *t, wf_diagnostic *error) {
    bool is_enum = t++->kind == TOKEN_ENUM;
    wf_symbol like = {.strength = STRENGTH_DEFINED, .internal = true};
    const wf_token *tag = t->kind == TOKEN_NAME ? t++ : NULL;
    if (t->kind != '{') return t;
    if (tag) poison(c, wf_tag_of(c, tag->name), tag->where, error, like);
    const wf_token *end = past_group(t);
    for (; is_enum && t < end - 1; t++)
        if ((t->kind == '{' || t->kind == ',') && t[1].kind == TOKEN_NAME)
            poison(c, t[1].name, t[1].where, error, like);
    return end;
}

static bool follows_declared_name(const wf_token *t) {
    if (t->kind == '(') return t[1].kind != '*';
    return t->kind == '[' || t->kind == ',' || t->kind == ';' || t->kind == '=' || t->kind == ')' ||
           t->kind == TOKEN_ATTRIBUTE || t->starts_line || wf_spells(t, "from") ||
           wf_spells(t, "as");
}

// The "{" behind the declarations of an old-style definition's parameters, or NULL.
static const wf_token *old_style_body(const wf_token *open, const wf_token *t) {
    if (open[1].kind != TOKEN_NAME || (open[2].kind != ',' && open[2].kind != ')')) return NULL;
    if (t->kind != TOKEN_NAME && (t->kind < TOKEN_VOID || t->kind >= TOKEN_ATTRIBUTE)) return NULL;
    while (t->kind != TOKEN_END && t->kind != '{' && t->kind != '=') t++;
    return t->kind == '{' && t[-1].kind == ';' ? t : NULL;
}

bool wf_skip_declarator(wf_compiler *c, wf_specifiers *specifiers, wf_diagnostic *error) {
    const wf_token *t = c->token, *name = NULL, *value = NULL, *body = NULL;
    bool is_function = false;
    while (t->kind != TOKEN_END && t->kind != ',' && t->kind != ';' && t->kind != '}' && !body) {
        specifiers->is_typedef |= t->kind == TOKEN_TYPEDEF;
        specifiers->is_static |= t->kind == TOKEN_STATIC;
        specifiers->is_extern |= t->kind == TOKEN_EXTERN;
        if (t->kind == '=' && !value) value = t;
        bool may_be_name = t->kind == TOKEN_NAME && !value && !is_function;
        if (may_be_name && follows_declared_name(t + 1)) name = t;
        is_function |= name == t && t[1].kind == '(';
        if (t->kind >= TOKEN_STRUCT && t->kind <= TOKEN_ENUM) {
            t = skip_tagged(c, t, error);
        } else if (t->kind == '{' && !value) {
            body = t;
        } else if (opens(t->kind) && (name || value || t[-1].kind == TOKEN_ATTRIBUTE)) {
            const wf_token *open = t;
            t = past_group(open);
            if (!value && !c->frame->scope) body = old_style_body(open, t);
        } else {
            t++;
        }
    }
    wf_symbol like = {
        .token = name, .names_type = specifiers->is_typedef, .internal = specifiers->is_static};
    like.strength = body || value || like.names_type       ? STRENGTH_DEFINED
                    : is_function || specifiers->is_extern ? STRENGTH_DECLARED
                                                           : STRENGTH_TENTATIVE;
    bool is_event = name && is_function && wf_spells(name, "event");
    if (name) poison(c, is_event ? wf_event_name(c) : name->name, name->where, error, like);
    if (value && c->frame->instance) look_over(c, value, t, error);
    c->token = body ? past_group(body) : t;
    return body;
}

void wf_skip_declaration(wf_compiler *c, wf_diagnostic *error) {
    wf_specifiers specifiers = {0};
    do {
        if (wf_skip_declarator(c, &specifiers, error)) return;
    } while (wf_accept(c, ','));
    wf_accept(c, ';');
}

// The struct takes a copy, since the error may be another's too.
void wf_skip_member(wf_compiler *c, const wf_token *first, wf_struct_type *record,
                    wf_diagnostic *error) {
    const wf_token *t = first;
    while (t->kind != TOKEN_END && t->kind != ';' && t->kind != '}')
        t = opens(t->kind) ? past_group(t) : t + 1;
    if (t->kind == TOKEN_END) wf_raise(c, error);
    if (error->invalid) wf_report(c, error);
    c->token = t + (t->kind == ';');
    wf_diagnostic *copy = wf_arena_copy(&c->arena, error, sizeof *error);
    copy->reported = false;
    copy->also = record->error;
    record->error = copy;
}

void wf_skip_header(wf_compiler *c, wf_diagnostic *error) {
    const wf_token *open = c->token;
    if (open->kind != '(') wf_raise(c, error);
    wf_report(c, error);
    c->token = past_group(open);
    if (open[-1].kind == TOKEN_FOR && c->token > open + 2 && open[2].kind != '=')
        poison_unknown(c, open, c->token, error);
    look_over(c, open, c->token, error);
}

// As in `flaot x`, `FILE *f` or `std::vector<int> v`.
static bool starts_unknown_type(wf_compiler *c, const wf_token *t) {
    if (t->kind != TOKEN_NAME || wf_resolve(c, t->name)) return false;
    return t[1].kind == TOKEN_NAME || t[1].kind == '*' || t[1].kind == '<' || t[1].kind == ':' ||
           (t[1].kind >= TOKEN_VOID && t[1].kind <= TOKEN_ATTRIBUTE);
}

void wf_skip_statement(wf_compiler *c, wf_diagnostic *error) {
    const wf_token *first = c->token, *t = first;
    wf_report(c, error);
    if (starts_unknown_type(c, first) || wf_starts_declaration(c)) {
        wf_skip_declaration(c, error);
        return;
    }
    bool has_blocks = first->kind >= TOKEN_IF && first->kind <= TOKEN_DO;
    for (bool ends = false; t->kind != TOKEN_END && t->kind != '}';) {
        if (ends && (!has_blocks || t->kind != TOKEN_ELSE)) break;
        ends = t->kind == ';' || (t->kind == '{' && (has_blocks || t[-1].kind != ')'));
        has_blocks |= t->kind == '{';
        ends |= t->kind == '{' && past_group(t)->starts_line;
        t = opens(t->kind) ? past_group(t) : t + 1;
    }
    if (!has_blocks) look_over(c, first, t, error);
    c->token = t;
}
