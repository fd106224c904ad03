// location.c: quotes a place in a kernel's text, with a caret under it.
#include <string.h>

#include "base/unicode.h"
#include "ir/ir.h"

enum { CONTEXT = 100 }; // bytes of a very long line that are shown on each side of the place

static bool continues_character(char c) { return ((unsigned char)c & 0xc0) == 0x80; }
static bool ends_line(char c) { return c == '\n' || c == '\r'; }

static size_t offset_of(wf_location where) {
    return where.offset < where.file->size ? where.offset : where.file->size;
}

bool wf_is_builtin(wf_location where) {
    return where.file && where.file->library && strstr(where.file->name, "/builtin/");
}

static wf_line_mark mark_before(wf_location where) {
    int low = 0, high = where.file->mark_count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (where.file->marks[middle].offset <= where.offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low ? where.file->marks[low - 1] : (wf_line_mark){0, 1, where.file->name};
}

const char *wf_location_file(wf_location where) {
    return where.file ? mark_before(where).file : "";
}

void wf_location_put(wf_location where, wf_text *out) {
    wf_text_put_harmless(out, wf_location_file(where));
    wf_text_printf(out, ":%d", wf_location_line(where));
}

int wf_location_line(wf_location where) {
    if (!where.file) return 0;
    const char *text = where.file->text;
    wf_line_mark mark = mark_before(where);
    int line = mark.line;
    for (size_t i = mark.offset, end = offset_of(where); i < end; i++)
        line += text[i] == '\n' ||
                (text[i] == '\r' && (i + 1 == where.file->size || text[i + 1] != '\n'));
    return line;
}

// What a terminal would act on, or could not show, becomes a '?', which keeps the caret in place.
static void put_harmless(wf_text *out, const char *text, const char *end) {
    while (text < end) {
        int size = *text == '\t' ? 1 : wf_harmless_size(text);
        if (size) wf_text_append(out, text, (size_t)size);
        if (!size && !continues_character(*text)) wf_text_put(out, "?");
        text += size ? size : 1;
    }
}

void wf_location_quote(wf_location where, const char *message, wf_text *out) {
    if (!where.file) {
        wf_text_put(out, message);
        return;
    }
    const char *text = where.file->text;
    size_t at = offset_of(where), begin = at, end = at;
    while (begin > 0 && !ends_line(text[begin - 1])) begin--;
    while (end < where.file->size && !ends_line(text[end]) && end - at < CONTEXT) end++;
    int line = wf_location_line(where), column = 1;
    for (size_t i = begin; i < at; i++) column += !continues_character(text[i]);
    if (at - begin > CONTEXT) begin = at - CONTEXT;
    while (begin < at && continues_character(text[begin])) begin++;
    while (end < where.file->size && continues_character(text[end]) && end - at < CONTEXT + 3)
        end++;

    wf_text_put_harmless(out, wf_location_file(where));
    wf_text_printf(out, ":%d:%d: %s\n%5d | ", line, column, message, line);
    put_harmless(out, text + begin, text + end);
    wf_text_put(out, "\n      | ");
    for (size_t i = begin; i < at; i++)
        if (!continues_character(text[i])) wf_text_put(out, text[i] == '\t' ? "\t" : " ");
    wf_text_put(out, "^");
    for (size_t i = at + 1; i < end && i < at + where.size; i++)
        if (!continues_character(text[i])) wf_text_put(out, "~");
}
