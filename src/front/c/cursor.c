// cursor.c: moves the parser through the tokens, and keeps it within the limits.
#include <string.h>

#include "front/c/compiler.h"

const wf_token *wf_peek(const wf_compiler *c) { return c->token + !wf_next_is(c, TOKEN_END); }

bool wf_accept(wf_compiler *c, int kind) {
    if (!wf_next_is(c, kind)) return false;
    c->token++;
    return true;
}

bool wf_accept_word(wf_compiler *c, const char *word) {
    return wf_spells(c->token, word) && wf_accept(c, TOKEN_NAME);
}

static wf_diagnostic *diagnose_next(wf_compiler *c, wf_location where, const char *expected) {
    if (wf_next_is(c, TOKEN_STRAY)) return wf_diagnose_stray(c, c->token);
    if (wf_next_is(c, TOKEN_END))
        return wf_garbling(wf_diagnose(c, where, "expected %s before the end", expected));
    bool is_logic = wf_spells(c->token, "and") || wf_spells(c->token, "or");
    return wf_garbling(wf_diagnose(c, where, "expected %s before '%.64s'%s", expected,
                                   c->token->name->text,
                                   is_logic ? "; write && and || for 'and' and 'or'" : ""));
}

void wf_reject_next(wf_compiler *c, const char *expected) {
    wf_raise(c, diagnose_next(c, c->token->where, expected));
}

const wf_token *wf_expect(wf_compiler *c, int kind) {
    if (wf_next_is(c, kind)) return c->token++;
    if (kind == TOKEN_NAME) wf_reject_next(c, "a name");
    wf_location where = c->token->where;
    if (c->token->starts_line || wf_next_is(c, TOKEN_END)) { // it is missing from the line before
        where = c->token[-1].where;
        where = (wf_location){where.file, where.offset + where.size, 0};
    }
    wf_diagnostic *error = diagnose_next(c, where, wf_phrase(c, "'%s'", c->spellings[kind]->text));
    bool starts_phrase = wf_next_is(c, TOKEN_NAME) || c->token->kind >= TOKEN_VOID;
    if (kind != ';' || !(wf_next_is(c, '}') || (c->token->starts_line && starts_phrase)))
        wf_raise(c, error);
    wf_report(c, error); // and all goes on as if the ';' were there
    return c->token - 1;
}

void wf_skip_group(wf_compiler *c) {
    const wf_token *open = c->token++;
    int close = open->kind == '(' ? ')' : open->kind == '[' ? ']' : '}';
    for (int depth = 1; depth; c->token++) {
        if (wf_next_is(c, TOKEN_END))
            wf_raise(c, wf_garbling(wf_diagnose(c, open->where, "this '%s' is never closed",
                                                open->name->text)));
        depth += wf_next_is(c, open->kind) - wf_next_is(c, close);
    }
}

const char *wf_spelling(wf_compiler *c, const wf_token *first, const wf_token *end) {
    char text[256] = "";
    size_t size = 0;
    for (const wf_token *t = first; t < end; t++) {
        if (size + t->name->size + sizeof " ..." >= sizeof text) return wf_phrase(c, "%s...", text);
        if (t > first && t->spaced) text[size++] = ' ';
        memcpy(text + size, t->name->text, t->name->size);
        size += t->name->size;
    }
    return wf_phrase(c, "%s", text);
}

void wf_spend(wf_compiler *c, wf_location where, int64_t work) {
    c->work += work;
    if (c->work > MAX_WORK || c->module->inst_count + c->module->var_count > MAX_INSTRUCTIONS)
        wf_give_up(
            c, wf_diagnose(c, where,
                           "the kernel is too large to compile; put data in a table, and note "
                           "that a function is copied for each list or function that it is given"));
}

void wf_descend(wf_compiler *c, wf_location where) {
    if (++c->depth > MAX_DEPTH) wf_give_up(c, wf_diagnose(c, where, "this is nested too deeply"));
    wf_spend(c, where, 0);
}

void wf_enter_frame(wf_compiler *c, wf_function_frame *frame, const wf_token *start,
                    wf_block *block) {
    wf_descend(c, start->where);
    frame->outer = c->frame;
    frame->outer_token = c->token;
    frame->outer_builder = c->b;
    c->frame = frame;
    c->token = start;
    c->b = (wf_builder){c->module, block, start->where};
}

void wf_leave_frame(wf_compiler *c) {
    c->token = c->frame->outer_token;
    c->b = c->frame->outer_builder;
    c->frame = c->frame->outer;
    wf_ascend(c);
}
