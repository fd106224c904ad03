// page.c: measures, pads, cuts and wraps text.
#include "report/page.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/unicode.h"

// Makes a string harmless, and ASCII if need be. Returns "" if memory has run out.
static const char *displayed(const wf_page *page, const char *string, wf_text *storage) {
    wf_text harmless = {0};
    wf_text_put_harmless(&harmless, string);
    for (size_t at = 0; !harmless.failed && at < harmless.size;) {
        uint32_t code;
        size_t size = (size_t)wf_utf8_decode(harmless.data + at, &code);
        if (size > 1 && !page->unicode)
            wf_text_printf(storage, code > 0xffff ? "\\U%08x" : "\\u%04x", (unsigned)code);
        else
            wf_text_append(storage, harmless.data + at, size);
        at += size;
    }
    page->out->failed |= harmless.failed || storage->failed;
    wf_text_release(&harmless);
    return storage->size ? storage->data : "";
}

// How many of the first `size` bytes fit in `room` columns. Sets *used to the columns they take.
static size_t fitting(const char *shown, size_t size, int room, int *used) {
    size_t at = 0;
    for (*used = 0; at < size;) {
        uint32_t code;
        size_t bytes = (size_t)wf_utf8_decode(shown + at, &code);
        if (wf_character_width(code) > room - *used) break;
        *used += wf_character_width(code);
        at += bytes;
    }
    return at;
}

int wf_page_measure(const wf_page *page, const char *string) {
    wf_text storage = {0};
    const char *shown = displayed(page, string, &storage);
    int columns;
    fitting(shown, storage.size, INT32_MAX, &columns);
    wf_text_release(&storage);
    return columns;
}

void wf_page_put(const wf_page *page, const char *string) {
    wf_text storage = {0};
    wf_text_put(page->out, displayed(page, string, &storage));
    wf_text_release(&storage);
}

static void put_aligned(const wf_page *page, const char *string, int columns, bool right) {
    wf_text storage = {0};
    const char *shown = displayed(page, string, &storage);
    int used;
    size_t size = fitting(shown, storage.size, columns, &used);
    bool cut = size < storage.size && columns > 0;
    if (cut) size = fitting(shown, storage.size, columns - 1, &used);
    if (right) wf_page_repeat(page, " ", columns - used - cut);
    wf_text_append(page->out, shown, size);
    if (cut) wf_text_put(page->out, wf_glyph(page, "…", "~"));
    if (!right) wf_page_repeat(page, " ", columns - used - cut);
    wf_text_release(&storage);
}

void wf_page_put_left(const wf_page *page, const char *string, int columns) {
    put_aligned(page, string, columns, false);
}

void wf_page_put_right(const wf_page *page, const char *string, int columns) {
    put_aligned(page, string, columns, true);
}

void wf_page_put_paragraph(const wf_page *page, wf_text *text, int first_indent, int indent) {
    wf_text storage = {0};
    page->out->failed |= text->failed;
    const char *rest = displayed(page, text->size ? text->data : "", &storage);
    for (int margin = first_indent; *rest; margin = indent) {
        int used;
        size_t size = fitting(rest, strlen(rest), page->width - margin, &used), space = size;
        while (rest[size] && space > 0 && rest[space] != ' ') space--;
        if (space > 0) size = space;
        wf_page_repeat(page, " ", margin);
        wf_text_append(page->out, rest, size);
        wf_page_end_line(page);
        rest += size + strspn(rest + size, " ");
    }
    wf_text_release(&storage);
    wf_text_release(text);
}

void wf_page_repeat(const wf_page *page, const char *glyph, int count) {
    for (int i = 0; i < count; i++) wf_text_put(page->out, glyph);
}

void wf_page_end_line(const wf_page *page) {
    wf_text *out = page->out;
    while (!out->failed && out->size && out->data[out->size - 1] == ' ') out->size--;
    wf_text_put(out, "\n");
}

wf_number_text wf_brief(double value, int digits) {
    if (!isfinite(value) || (value == floor(value) && fabs(value) < 1e12))
        return wf_format_double(value);
    // Going through a double again drops the locale's decimal mark, and needless exponents.
    wf_number_text text;
    snprintf(text.text, sizeof text.text, "%.*e", digits - 1, value);
    char *mark = strchr(text.text, ',');
    if (mark) *mark = '.';
    double rounded = wf_parse_double(text.text, NULL);
    return isfinite(rounded) ? wf_format_double(rounded) : text;
}

int wf_digits_for(double value, double error) {
    if (!isfinite(value) || !isfinite(error) || value == 0 || error <= 0) return 17;
    int digits = (int)(floor(log10(fabs(value))) - floor(log10(error))) + 3;
    return digits < 2 ? 2 : digits > 17 ? 17 : digits;
}
