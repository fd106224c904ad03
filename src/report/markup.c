// markup.c: the one place where outside text enters SVG and HTML.
#include "report/markup.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

// Appends one character, or spells out one byte that XML cannot hold. Returns the bytes used.
static int put_character(wf_text *out, const char *at) {
    int size = *at == '\n' ? 1 : wf_harmless_size(at);
    bool is_noncharacter = size == 3 && !memcmp(at, "\xef\xbf", 2) && (uint8_t)at[2] >= 0xbe;
    if (!size || is_noncharacter) {
        wf_text_printf(out, "\\x%02x", (uint8_t)*at);
        return 1;
    }
    if (strchr("<>&\"'", *at)) {
        wf_text_printf(out, "&#%d;", *at);
    } else {
        wf_text_append(out, at, (size_t)size);
    }
    return size;
}

static void put_coordinate(wf_text *out, double value) {
    long tenths = lround(10 * fmax(-1e6, fmin(value, 1e6)));
    wf_text_printf(out, "%s%ld", tenths < 0 ? "-" : "", labs(tenths) / 10);
    if (tenths % 10) wf_text_printf(out, ".%ld", labs(tenths) % 10);
}

void wf_markup(wf_text *out, const char *format, ...) {
    va_list args;
    va_start(args, format);
    for (const char *mark; (mark = strchr(format, '%')); format = mark + 2) {
        wf_text_append(out, format, (size_t)(mark - format));
        switch (mark[1]) {
        case 's':
            for (const char *at = va_arg(args, const char *); *at;) at += put_character(out, at);
            break;
        case 'd': wf_text_printf(out, "%d", va_arg(args, int)); break;
        case 'f': put_coordinate(out, va_arg(args, double)); break;
        default: wf_text_put(out, "%");
        }
    }
    wf_text_put(out, format);
    va_end(args);
}

// The width of the character at *at in ems, which it steps over.
static double advance(const char **at) {
    uint32_t code;
    int size = wf_harmless_size(*at) ? wf_utf8_decode(*at, &code) : 0;
    *at += size ? size : 1;
    if (!size) return 2.1;
    if (size > 1) return 0.62 * wf_character_width(code);
    if (strchr(" .,:;!|'()[]{}fijlrt", (int)code)) return 0.35;
    return (code >= '@' && code <= 'Z') || strchr("mw%&<=>+", (int)code) ? 0.8 : 0.6;
}

double wf_markup_width(const char *string, int font_size) {
    double ems = 0;
    while (*string) ems += advance(&string);
    return ems * font_size;
}

void wf_markup_fitted(wf_text *out, const char *string, int font_size, double room) {
    if (wf_markup_width(string, font_size) <= room + 0.5) {
        wf_markup(out, "%s", string);
        return;
    }
    double ems = room / font_size - 1;
    for (const char *next = string; *next && (ems -= advance(&next)) >= 0;)
        while (string < next) string += put_character(out, string);
    wf_markup(out, "…<title>…%s</title>", string);
}
