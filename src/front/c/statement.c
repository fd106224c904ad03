// statement.c: parses statements into blocks, loops and exits.
#include "front/c/indirect.h"
#include "front/c/labels.h"

enum { MAX_CASES = 1 << 12 };

static void parse_statement(wf_compiler *);

static bool starts_case(const wf_compiler *c) {
    return wf_next_is(c, TOKEN_CASE) || wf_next_is(c, TOKEN_DEFAULT);
}

static bool has_left(const wf_block *block) { return block->last && block->last->op == WF_OP_EXIT; }

// A BLOCK or a LOOP that is not in any block yet.
static wf_inst *detached(wf_compiler *c, wf_op op) {
    wf_builder nowhere = wf_inside(&c->b, &(wf_block){0});
    return wf_build(&nowhere, op, WF_BOOL, 0, NULL);
}

static void parse_declaration(wf_compiler *c, void *opening) { wf_parse_declaration(c, opening); }

static void parse_or_skip(wf_compiler *c, wf_phrase_parser *parse, void *context) {
    const wf_token *first = c->token;
    wf_diagnostic *error = wf_attempt(c, parse, context);
    if (!error) return;
    c->token = first;
    wf_skip_statement(c, error);
}

// The statement that a header controls is worth checking whatever is wrong with the header.
static bool parse_header(wf_compiler *c, const wf_token *open, wf_phrase_parser *parse,
                         void *context) {
    wf_diagnostic *error = wf_attempt(c, parse, context);
    if (!error) return true;
    c->token = open;
    wf_skip_header(c, error);
    return false;
}

// item = declaration | statement
static void parse_item(wf_compiler *c, wf_block *opening) {
    if (wf_next_is(c, TOKEN_END)) wf_expect(c, '}');
    wf_block dead = {0}, *outer = c->b.block;
    if (has_left(outer) && !c->frame->labels) wf_divert(c, &dead); // it is checked, and dropped
    while (wf_is_label(c->token)) wf_parse_goto_label(c);
    if (wf_starts_declaration(c))
        parse_or_skip(c, parse_declaration, opening ? opening : c->b.block);
    else if (!wf_next_is(c, '}') && !(opening && starts_case(c)))
        parse_statement(c);
    wf_divert(c, outer);
}

// A goto may lead back to a label, so the code from there on is like a loop for its pointers.
static void parse_items(wf_compiler *c) {
    while (!wf_accept(c, '}')) {
        wf_loop_start start = wf_start_of_loop(c);
        wf_block before = *c->b.block;
        const wf_symbol *latest = c->frame->scope->latest;
        parse_item(c, NULL);
        if (!c->frame->labels || !wf_has_label(start.token, c->token)) continue;
        parse_items(c);
        if (!wf_rewind_loop(c, &start)) return;
        wf_forget_names(c, latest);
        *c->b.block = before;
        if (before.last) before.last->next = NULL;
    }
}

// compound = "{" item* "}"
static void parse_compound(wf_compiler *c) {
    wf_expect(c, '{');
    parse_items(c);
}

static void parse_statement_into(wf_compiler *c, wf_block *block) {
    wf_block *outer = wf_divert(c, block);
    parse_statement(c);
    wf_divert(c, outer);
}

// condition = "(" expression ")"
static void parse_truth(wf_compiler *c, void *holds) {
    wf_expect(c, '(');
    *(wf_inst **)holds = wf_as_truth(c, wf_parse_expression(c));
    wf_expect(c, ')');
}

// What stands for a value with an error. It is no constant, which would rule code out.
static wf_inst *unknown_value(wf_compiler *c, wf_type type) {
    return wf_build_load(&c->b, wf_build_local(&c->b, "unknown", type), NULL);
}

static wf_inst *parse_condition(wf_compiler *c) {
    wf_inst *holds = NULL;
    return parse_header(c, c->token, parse_truth, &holds) ? holds : unknown_value(c, WF_BOOL);
}

// A branch that a constant rules out is dropped, and need not be what a kernel can do.
static void parse_branch(wf_compiler *c, wf_block *block, bool ruled_out) {
    wf_block dropped = {0};
    bool before = c->frame->unreached;
    c->frame->unreached |= ruled_out;
    parse_statement_into(c, ruled_out ? &dropped : block);
    c->frame->unreached = before;
}

// if = "if" condition statement ("else" statement)?
static void parse_if(wf_compiler *c) {
    wf_block *outer = c->b.block;
    bool has_else, settled = false;
    do {
        wf_inst *holds = parse_condition(c), *fork = wf_build_if(&c->b, holds);
        bool is_known = wf_is_const(holds) && !c->frame->labels;
        parse_branch(c, &fork->body, settled || (is_known && !holds->bits));
        settled |= is_known && holds->bits;
        wf_divert(c, &fork->otherwise);
        has_else = wf_accept(c, TOKEN_ELSE);
    } while (has_else && wf_accept(c, TOKEN_IF));
    if (has_else) parse_branch(c, c->b.block, settled);
    wf_divert(c, outer);
}

static void leave_unless(wf_compiler *c, wf_inst *holds, wf_inst *loop) {
    if (wf_is_const(holds) && holds->bits) return;
    wf_builder otherwise = wf_inside(&c->b, &wf_build_if(&c->b, holds)->otherwise);
    wf_build_exit(&otherwise, loop);
}

static void parse_loop_body(wf_compiler *c, wf_inst *loop) {
    wf_function_frame *frame = c->frame, before = *frame;
    c->b.where = loop->where;
    if (frame->level != LEVEL_BUILTIN) wf_build(&c->b, WF_OP_STEP, WF_BOOL, 0, NULL);
    wf_inst *body = detached(c, WF_OP_BLOCK);
    frame->on_break = loop;
    frame->on_continue = body;
    frame->continued = false;
    parse_statement_into(c, &body->body);
    if (frame->continued)
        wf_block_append(&loop->body, body);
    else
        wf_block_splice(&loop->body, &body->body);
    frame->on_break = before.on_break;
    frame->on_continue = before.on_continue;
    frame->continued = before.continued;
}

// C++'s `for (auto &x : list)`.
static void refuse_range_loop(wf_compiler *c) {
    const wf_token *t = c->token;
    while (t->kind == TOKEN_NAME || t->kind == '&' ||
           (t->kind >= TOKEN_VOID && t->kind <= TOKEN_ATTRIBUTE))
        t++;
    if (t->kind == ':')
        wf_reject(c, t->where,
                  "a kernel is C, with no range loops; write for (int i = 0; i < len(list); i++)");
}

// for-start = "(" (declaration | expression? ";")
static void parse_for_start(wf_compiler *c, void *unused) {
    (void)unused;
    wf_expect(c, '(');
    refuse_range_loop(c);
    if (wf_starts_declaration(c)) {
        wf_parse_declaration(c, c->b.block);
    } else {
        if (!wf_next_is(c, ';')) wf_parse_expression(c);
        wf_expect(c, ';');
    }
}

typedef struct loop_parts {
    wf_inst *loop;
    wf_block *tail;
} loop_parts;

// for-rest = expression? ";" expression? ")"
static void parse_for_rest(wf_compiler *c, void *context) {
    const loop_parts *parts = context;
    if (!wf_next_is(c, ';')) leave_unless(c, wf_as_truth(c, wf_parse_expression(c)), parts->loop);
    wf_expect(c, ';');
    wf_divert(c, parts->tail);
    if (!wf_next_is(c, ')')) wf_parse_expression(c);
    wf_expect(c, ')');
}

// All of a loop but its start. `open` is the "(" of a `for`, if more of its header is to come.
static wf_inst *parse_turns(wf_compiler *c, int kind, wf_location where, const wf_token *open) {
    c->b.where = where;
    wf_inst *loop = detached(c, WF_OP_LOOP);
    wf_block *outer = wf_divert(c, &loop->body), tail = {0}; // the tail follows the body
    if (open) parse_header(c, open, parse_for_rest, &(loop_parts){loop, &tail});
    wf_divert(c, &loop->body);
    if (kind == TOKEN_WHILE) leave_unless(c, parse_condition(c), loop);
    parse_loop_body(c, loop);
    if (kind == TOKEN_DO) {
        wf_expect(c, TOKEN_WHILE);
        wf_divert(c, &tail);
        leave_unless(c, parse_condition(c), loop);
        wf_expect(c, ';');
    }
    if (!has_left(&loop->body)) wf_block_splice(&loop->body, &tail);
    wf_divert(c, outer);
    return loop;
}

// for = "for" for-start for-rest statement
// while = "while" condition statement
// do = "do" statement "while" condition ";"
static void parse_loop(wf_compiler *c, int kind) {
    wf_location where = c->b.where;
    wf_scope scope;
    wf_open_scope(c, &scope);
    const wf_token *open = c->token;
    if (kind != TOKEN_FOR || !parse_header(c, open, parse_for_start, NULL)) open = NULL;
    wf_loop_start start = wf_start_of_loop(c);
    wf_inst *loop = parse_turns(c, kind, where, open);
    while (wf_rewind_loop(c, &start)) loop = parse_turns(c, kind, where, open);
    wf_close_scope(c);
    wf_block_append(c->b.block, loop);
}

// The statements from one group of labels to the next.
typedef struct section {
    wf_inst *matches; // whether one of its cases does; NULL if it has none
    bool is_default;
    wf_block code;
    struct section *next;
} section;

typedef struct selection {
    wf_inst *subject;
    wf_scalar *cases;
    int case_count;
    wf_inst *matches; // whether any case does
    bool has_default;
} selection;

static wf_inst *either(wf_compiler *c, wf_inst *x, wf_inst *y) {
    return x && y ? wf_operate(c, WF_OP_OR, x, y) : x ? x : y;
}

// label = ("case" constant | "default") ":"
static void parse_label(wf_compiler *c, selection *whole, section *part) {
    const wf_token *label = c->token++;
    if (label->kind == TOKEN_DEFAULT) {
        if (whole->has_default) wf_reject(c, label->where, "the switch already has a default");
        whole->has_default = part->is_default = true;
    } else {
        wf_type type = whole->subject->type;
        wf_inst *value =
            wf_build_const(&c->b, type, (wf_scalar)wf_parse_constant_integer(c, "a case"));
        for (int i = 0; i < whole->case_count; i++)
            if (whole->cases[i] == value->bits)
                wf_reject(c, label->where, "the switch already has this case");
        if (whole->case_count == MAX_CASES)
            wf_reject(c, label->where, "a switch has at most %d cases", MAX_CASES);
        WF_PUSH(&c->arena, whole->cases, whole->case_count, value->bits);
        part->matches = either(c, part->matches, wf_operate(c, WF_OP_EQ, whole->subject, value));
    }
    wf_expect(c, ':');
}

// Past a label, a variable is still there, but what needed code to set it up is not.
static void bypass_declarations(const wf_scope *scope) {
    for (wf_symbol *symbol = scope->latest; symbol; symbol = symbol->earlier)
        if (!symbol->error && (symbol->value.length || wf_is_aimed(&symbol->value) ||
                               wf_is_variable(symbol->value.type)))
            symbol->kind = SYMBOL_BYPASSED;
}

static wf_inst *selects(wf_compiler *c, const selection *whole, const section *part) {
    if (!part->is_default) return part->matches;
    return either(c, part->matches,
                  whole->matches ? wf_operate(c, WF_OP_NOT, whole->matches, NULL)
                                 : wf_build_const(&c->b, WF_BOOL, 1));
}

// Where a goto may enter a section, the cases are gotos too.
static void jump_to_sections(wf_compiler *c, const selection *whole, section *part) {
    wf_block code = {0};
    for (; part; part = part->next) {
        wf_inst *selected = selects(c, whole, part), *mark = wf_new_mark(c);
        if (selected) {
            wf_builder inside = wf_inside(&c->b, &wf_build_if(&c->b, selected)->body);
            wf_build_exit(&inside, mark);
        }
        wf_block_append(&code, mark);
        wf_block_splice(&code, &part->code);
    }
    wf_build_exit(&c->b, c->frame->on_break);
    wf_block_splice(c->b.block, &code);
}

// Each section becomes an IF, entered by its own labels or by falling out of the one before.
static void join_sections(wf_compiler *c, const selection *whole, const section *part) {
    for (wf_inst *falls = NULL; part; part = part->next) {
        wf_inst *entered = either(c, falls, selects(c, whole, part));
        if (entered) wf_build_if(&c->b, entered)->body = part->code;
        falls = has_left(&part->code) ? NULL : entered;
    }
}

static void parse_subject(wf_compiler *c, void *subject) {
    wf_expect(c, '(');
    *(wf_inst **)subject = wf_as_integer(c, wf_parse_expression(c), "a switch's value");
    wf_expect(c, ')');
}

// switch = "switch" "(" expression ")" ("{" (label | item)* "}" | label* statement)
static void parse_switch(wf_compiler *c) {
    selection whole = {0};
    if (!parse_header(c, c->token, parse_subject, &whole.subject))
        whole.subject = unknown_value(c, WF_I64);
    wf_inst *block = wf_build(&c->b, WF_OP_BLOCK, WF_BOOL, 0, NULL), *on_break = c->frame->on_break;
    wf_block *outer = wf_divert(c, &block->body);
    wf_scope scope;
    wf_open_scope(c, &scope);
    c->frame->on_break = block;
    section first = {0}, *part = &first;
    const wf_token *body = c->token;
    bool braced = wf_accept(c, '{');
    for (bool more = true; more && !(braced && wf_accept(c, '}')); more = braced) {
        if (starts_case(c)) {
            bypass_declarations(&scope);
            part = part->next = WF_NEW(&c->arena, section, 1);
            while (starts_case(c)) parse_label(c, &whole, part);
            whole.matches = either(c, whole.matches, part->matches);
            if (braced) continue;
        }
        wf_divert(c, &part->code);
        parse_item(c, &block->body);
        wf_divert(c, &block->body);
    }
    if (c->frame->labels && wf_has_label(body, c->token))
        jump_to_sections(c, &whole, &first);
    else
        join_sections(c, &whole, &first);
    c->frame->on_break = on_break;
    wf_close_scope(c);
    wf_divert(c, outer);
}

// Before there was void, a function with no result had no type.
static bool omits_type(const wf_routine *routine) {
    int before = routine->name[-1].kind;
    return before == ';' || before == '}' ||
           (before == TOKEN_STATIC && routine->name[-1].starts_line);
}

// return = "return" expression? ";"
static void parse_return(wf_compiler *c, const wf_token *keyword) {
    const wf_value *result = c->frame->result;
    const char *function = c->frame->instance->function->name;
    if (result) wf_await(c, result->type);
    wf_value x = wf_next_is(c, ';') ? wf_no_value(keyword) : wf_parse_expression(c);
    if (!result && x.type->kind != TYPE_VOID)
        wf_reject(c, x.token->where, "'%s' is void, so it returns no value", function);
    if (result && x.type->kind == TYPE_VOID && !omits_type(c->frame->instance->routine))
        wf_reject(c, keyword->where, "'%s' must return %s", function, wf_describe(c, result->type));
    c->b.where = keyword->where;
    if (x.type->kind != TYPE_VOID) wf_write(c, *result, x);
    wf_expect(c, ';');
    if (!c->frame->on_return) c->frame->on_return = detached(c, WF_OP_BLOCK);
    wf_build_exit(&c->b, c->frame->on_return);
}

// jump = ("break" | "continue") ";"
static void parse_jump(wf_compiler *c, const wf_token *keyword) {
    wf_inst *target = keyword->kind == TOKEN_BREAK ? c->frame->on_break : c->frame->on_continue;
    if (!target)
        wf_reject(c, keyword->where,
                  "'%s' is not inside a loop; to end the event, return from event()",
                  keyword->name->text);
    c->frame->continued |= keyword->kind == TOKEN_CONTINUE;
    wf_expect(c, ';');
    wf_build_exit(&c->b, target);
}

// Names the mistakes that would otherwise pass for a bad expression.
static void reject_misfit(wf_compiler *c) {
    const wf_token *token = c->token, *next = wf_peek(c);
    if (starts_case(c))
        wf_reject(c, token->where, "'%s' must be directly inside a switch", token->name->text);
    if (token->kind == TOKEN_ELSE) wf_reject(c, token->where, "this 'else' has no 'if'");
    if (wf_starts_declaration(c))
        wf_reject(c, token->where, "a declaration here needs braces around it");
    if (token->kind != TOKEN_NAME || wf_lookup(c, token->name)) return;
    if (wf_starts_interface(c))
        wf_reject(c, token->where, "'%s' declarations go outside functions", token->name->text);
    if (next->kind == TOKEN_NAME && next[1].kind != '(') wf_reject_unknown(c, token, "type");
}

// statement = compound | if | for | while | do | switch | return | jump | goto
//           | goto-label statement | expression? ";"
static void parse_any_statement(wf_compiler *c, void *unused) {
    (void)unused;
    const wf_token *first = c->token;
    wf_descend(c, first->where);
    c->b.where = first->where;
    if (wf_is_label(first)) {
        wf_parse_goto_label(c);
        parse_statement(c);
    } else if (wf_accept(c, TOKEN_GOTO)) {
        wf_parse_goto(c);
    } else if (wf_next_is(c, '{')) {
        wf_scope scope;
        wf_open_scope(c, &scope);
        parse_compound(c);
        wf_close_scope(c);
    } else if (wf_accept(c, TOKEN_IF)) {
        parse_if(c);
    } else if (wf_accept(c, TOKEN_FOR) || wf_accept(c, TOKEN_WHILE) || wf_accept(c, TOKEN_DO)) {
        parse_loop(c, first->kind);
    } else if (wf_accept(c, TOKEN_SWITCH)) {
        parse_switch(c);
    } else if (wf_accept(c, TOKEN_RETURN)) {
        parse_return(c, first);
    } else if (wf_accept(c, TOKEN_BREAK) || wf_accept(c, TOKEN_CONTINUE)) {
        parse_jump(c, first);
    } else if (!wf_accept(c, ';')) {
        reject_misfit(c);
        wf_parse_expression(c);
        wf_expect(c, ';');
    }
    wf_ascend(c);
}

static void parse_statement(wf_compiler *c) { parse_or_skip(c, parse_any_statement, NULL); }

// valued-block = "{" item* (expression ";")? "}", which no jump enters or leaves
wf_value wf_parse_valued_block(wf_compiler *c) {
    const wf_token *open = c->token;
    if (!c->frame->instance) wf_reject(c, open->where, "statements go inside functions");
    wf_skip_group(c);
    const wf_token *close = c->token - 1, *last = open + 1;
    wf_spend(c, open->where, (close - open) / 16);
    int depth = 0;
    for (const wf_token *t = open + 1; t < close; t++) {
        if (t->kind == TOKEN_RETURN || t->kind == TOKEN_GOTO)
            wf_reject(c, t->where, "no jump leaves an expression; write a function");
        depth += (t->kind == '{') - (t->kind == '}');
        if (!depth && t->kind == ';' && t + 1 < close) last = t + 1;
    }
    wf_function_frame *frame = c->frame, before = *frame;
    frame->on_break = frame->on_continue = NULL;
    frame->labels = NULL;
    wf_scope scope;
    wf_open_scope(c, &scope);
    wf_value x = wf_no_value(open);
    for (c->token = open + 1; c->token < close && !wf_next_is(c, '}');) {
        bool is_statement = wf_next_is(c, '{') || wf_next_is(c, ';') || wf_starts_declaration(c) ||
                            (c->token->kind >= TOKEN_IF && c->token->kind <= TOKEN_GOTO);
        if (c->token < last || is_statement) {
            parse_item(c, NULL);
            continue;
        }
        x = wf_read(c, wf_parse_expression(c));
        wf_expect(c, ';');
    }
    wf_close_scope(c);
    frame->on_break = before.on_break;
    frame->on_continue = before.on_continue;
    frame->labels = before.labels;
    c->token = close + 1;
    if (x.type->kind != TYPE_STRUCT || !x.vars) return x;
    wf_value copy = wf_new_object(c, "value", x.type);
    copy.token = open;
    return wf_write(c, copy, x);
}

// body = compound, in the scope of the parameters
void wf_parse_body(wf_compiler *c) {
    wf_block code = {0}, *outer = wf_divert(c, &code);
    wf_open_labels(c);
    parse_compound(c);
    wf_close_labels(c, &code);
    wf_divert(c, outer);
    wf_inst *block = c->frame->on_return;
    if (block) wf_block_append(outer, block);
    wf_block_splice(block ? &block->body : outer, &code);
}
