// lex.c: cuts a file's text into preprocessing tokens.
#include <string.h>

#include "base/small.h"
#include "front/c/compiler.h"

// A backslash and line end that were taken out.
typedef struct wf_splice {
    uint32_t at;      // in the text that remains
    uint32_t removed; // bytes, up to and including this one
} wf_splice;

static bool is_newline(char x) { return x == '\n' || x == '\r'; }
static bool is_letter(char x) { return ((x | 32) >= 'a' && (x | 32) <= 'z') || x == '_'; }

// The bytes of the letter or digit at `at`, or 0. Accented and Greek letters count, in UTF-8.
static int name_part(const char *at) {
    if (is_letter(*at) || wf_is_digit(*at)) return 1;
    unsigned char lead = (unsigned char)at[0];
    if (lead < 0xc2 || lead > 0xdf || (at[1] & 0xc0) != 0x80) return 0;
    int point = (lead & 31) << 6 | (at[1] & 63);
    bool latin = point >= 0xc0 && point < 0x250 && point != 0xd7 && point != 0xf7;
    return latin || point == 0xb5 || (point >= 0x386 && point < 0x530) ? 2 : 0;
}

// The bytes of the splice at `at`, or 0. Blanks may trail the backslash.
static size_t splice_size(const char *at) {
    if (*at != '\\') return 0;
    size_t size = 1 + strspn(at + 1, " \t");
    if (!is_newline(at[size])) return 0;
    return size + (at[size] == '\r' && at[size + 1] == '\n' ? 2 : 1);
}

static void remove_splices(wf_compiler *c, wf_lexer *lexer) {
    const wf_source_file *file = lexer->file;
    char *text = WF_NEW(&c->arena, char, file->size + 1);
    uint32_t kept = 0;
    for (size_t i = 0; i < file->size;) {
        size_t size = splice_size(file->text + i);
        if (!size) {
            text[kept++] = file->text[i++];
            continue;
        }
        i += size;
        wf_splice splice = {kept, (uint32_t)i - kept};
        WF_PUSH(&c->arena, lexer->splices, lexer->splice_count, splice);
    }
    lexer->text = text;
    lexer->end = text + kept;
}

wf_lexer wf_lexer_open(wf_compiler *c, const wf_source_file *file) {
    wf_lexer lexer = {file, file->text, .end = file->text + file->size, .starts_line = true};
    if (!strncmp(file->text, "\xff\xfe", 2) || !strncmp(file->text, "\xfe\xff", 2))
        wf_reject(c, (wf_location){0}, "%s is in UTF-16; save it as UTF-8", file->name);
    if (memchr(file->text, 0, file->size))
        wf_reject(c, (wf_location){0}, "%s is a binary file, not a kernel's text", file->name);
    if (memchr(file->text, '\\', file->size)) remove_splices(c, &lexer);
    lexer.at = lexer.text + (strncmp(lexer.text, "\xef\xbb\xbf", 3) ? 0 : 3);
    return lexer;
}

// Where the text from `start` up to the lexer's position lies in the file.
static wf_location locate(wf_lexer *lexer, const char *start) {
    uint32_t offset = (uint32_t)(start - lexer->text);
    while (lexer->splices_passed < lexer->splice_count &&
           lexer->splices[lexer->splices_passed].at <= offset)
        lexer->splices_passed++;
    if (lexer->splices_passed) offset += lexer->splices[lexer->splices_passed - 1].removed;
    return (wf_location){lexer->file, offset, (uint32_t)(lexer->at - start)};
}

static void skip_space(wf_compiler *c, wf_lexer *lexer, bool in_line) {
    for (;;) {
        const char *at = lexer->at;
        if (*at == ' ' || *at == '\t' || *at == '\f' || *at == '\v') {
            lexer->at++;
        } else if (is_newline(*at) && !in_line) {
            lexer->at++;
            lexer->starts_line = true;
        } else if (at[0] == '/' && at[1] == '/') {
            lexer->at += strcspn(at, "\r\n");
        } else if (at[0] == '/' && at[1] == '*') {
            lexer->at += 2;
            const char *close = strstr(lexer->at, "*/");
            if (!close) wf_reject(c, locate(lexer, at), "this comment is never closed");
            lexer->at = close + 2;
        } else if (at[0] == '\xc2' && at[1] == '\xa0') { // a no-break space, pasted from a page
            lexer->at += 2;
        } else {
            return;
        }
    }
}

// number = "."? digit (letter | digit | "." | ("e" | "E" | "p" | "P") ("+" | "-"))*
static int scan_number(wf_lexer *lexer) {
    const char *at = lexer->at + 1;
    while (is_letter(*at) || wf_is_digit(*at) || *at == '.' ||
           ((*at == '+' || *at == '-') && strchr("eEpP", at[-1])))
        at++;
    lexer->at = at;
    return TOKEN_NUMBER;
}

// quoted = quote (character | "\" character)* quote
static int scan_quoted(wf_lexer *lexer) {
    char quote = *lexer->at++;
    for (; *lexer->at != quote; lexer->at++) {
        if (*lexer->at == '\\') lexer->at++;
        if (!*lexer->at || is_newline(*lexer->at)) return TOKEN_STRAY;
    }
    lexer->at++;
    return quote == '"' ? TOKEN_STRING : TOKEN_CHARACTER;
}

static int scan_punctuator(const wf_compiler *c, wf_lexer *lexer) {
    const char *at = lexer->at;
    if (at[1] == at[0] || at[1] == '=' || at[1] == '>') {
        for (int kind = TOKEN_ELLIPSIS; kind <= TOKEN_PASTE; kind++) {
            const wf_name *name = c->spellings[kind];
            if (name->text[0] != *at || strncmp(at, name->text, name->size) != 0) continue;
            lexer->at += name->size;
            return kind;
        }
    }
    unsigned char single = (unsigned char)*lexer->at++;
    if (single < 128 && c->spellings[single]) return single;
    while ((*lexer->at & 0xc0) == 0x80) lexer->at++;
    return TOKEN_STRAY;
}

static int scan(const wf_compiler *c, wf_lexer *lexer) {
    const char *at = lexer->at;
    if (at == lexer->end || is_newline(*at)) return TOKEN_END;
    if (wf_is_digit(*at) || (*at == '.' && wf_is_digit(at[1]))) return scan_number(lexer);
    if (*at == '"' || *at == '\'') return scan_quoted(lexer);
    for (int size; (size = name_part(lexer->at));) lexer->at += size;
    return lexer->at > at ? TOKEN_NAME : scan_punctuator(c, lexer);
}

wf_token wf_lex(wf_compiler *c, wf_lexer *lexer, bool in_line) {
    const char *before = lexer->at;
    skip_space(c, lexer, in_line);
    const char *start = lexer->at;
    wf_token token = {.starts_line = lexer->starts_line, .spaced = start > before};
    token.kind = (uint16_t)scan(c, lexer);
    token.name = c->spellings[token.kind];
    if (!token.name) token.name = wf_intern(c, start, (size_t)(lexer->at - start));
    token.where = locate(lexer, start);
    lexer->starts_line = false;
    return token;
}

static wf_diagnostic *diagnose_stray(wf_compiler *c, const wf_token *token) {
    static const struct {
        const char *typeset, *plain;
    } lookalikes[] = {{"\u2212", "-"}, {"\u2013", "-"}, {"\u2014", "-"},  {"\u00d7", "*"},
                      {"\u2217", "*"}, {"\u00b7", "*"}, {"\u201c", "\""}, {"\u201d", "\""},
                      {"\u2018", "'"}, {"\u2019", "'"}, {"\u2264", "<="}, {"\u2265", ">="},
                      {"\u2260", "!="}};
    const char *text = token->name->text;
    if (*text == '"' || *text == '\'')
        return wf_diagnose(c, token->where, "the closing %c is missing", *text);
    for (size_t i = 0; i < WF_COUNT_OF(lookalikes); i++)
        if (!strcmp(text, lookalikes[i].typeset))
            return wf_diagnose(c, token->where, "'%s' is a typeset character; write %s", text,
                               lookalikes[i].plain);
    if (*text > ' ' && *text < 127)
        return wf_diagnose(c, token->where, "stray '%c' in the kernel", *text);
    return wf_diagnose(c, token->where, "stray byte 0x%02x in the kernel", (unsigned char)*text);
}

wf_diagnostic *wf_diagnose_stray(wf_compiler *c, const wf_token *token) {
    return wf_garbling(diagnose_stray(c, token));
}
