// format.c: takes a format apart, and has the C library print each conversion.
#include "interp/format.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"

enum { WIDEST = 999 };

typedef struct formatter {
    const char *at;
    const wf_printed *next, *end;
} formatter;

// A width or a precision, which may be an argument.
static int read_size(formatter *f) {
    long size = 0;
    if (*f->at == '*') {
        f->at++;
        if (f->next < f->end) size = (int32_t)f->next++->value;
    } else if (*f->at >= '0' && *f->at <= '9') {
        size = strtol(f->at, (char **)&f->at, 10);
    }
    return size > WIDEST ? WIDEST : size < -WIDEST ? -WIDEST : (int)size;
}

static char suitable(char letter, const wf_printed *x) {
    if (x->is_text) return 's';
    if (wf_type_is_float(x->type)) return strchr("aAeEfFgG", letter) ? letter : 'g';
    return strchr("cdiouxX", letter) ? letter : wf_type_is_signed(x->type) ? 'd' : 'u';
}

static void convert(formatter *f, const char *characters, wf_text *out) {
    const char *start = f->at++;
    char form[16] = "%";
    for (; *f->at && strchr("-+ #0", *f->at); f->at++)
        if (!strchr(form, *f->at)) strncat(form, f->at, 1);
    int width = read_size(f), precision = *f->at == '.' ? (f->at++, read_size(f)) : -1;
    f->at += strspn(f->at, "hljztL");
    char letter = *f->at;
    f->at += letter != 0;
    if (letter == '%' || !letter || f->next == f->end) {
        wf_text_append(out, start, letter == '%' ? 1 : (size_t)(f->at - start));
        return;
    }
    const wf_printed *x = f->next++;
    letter = suitable(letter, x);
    if (letter == 's' || letter == 'c') {
        const char *text = x->is_text ? characters + x->value : (char[]){(char)x->value, 0};
        wf_text_printf(out, "%*.*s", strchr(form, '-') ? -abs(width) : width,
                       x->is_text ? precision : -1, text);
        return;
    }
    bool real = wf_type_is_float(x->type), narrow = wf_type_size(x->type) == 4;
    snprintf(form + strlen(form), sizeof form - strlen(form), "*.*%s%c", real ? "" : "ll", letter);
    if (real) {
        double value = narrow ? wf_float_of_bits((uint32_t)x->value) : wf_double_of_bits(x->value);
        wf_text_printf(out, form, width, precision, isnan(value) ? fabs(value) : value);
    } else if (letter == 'd' || letter == 'i') {
        wf_text_printf(out, form, width, precision,
                       narrow ? (int32_t)x->value : (long long)x->value);
    } else {
        wf_text_printf(out, form, width, precision,
                       narrow ? (uint32_t)x->value : (unsigned long long)x->value);
    }
}

void wf_format(const char *format, const wf_printed *arguments, size_t count,
               const char *characters, wf_text *out) {
    for (formatter f = {format, arguments, arguments + count}; *f.at;) {
        size_t plain = strcspn(f.at, "%");
        wf_text_append(out, f.at, plain);
        f.at += plain;
        if (*f.at) convert(&f, characters, out);
    }
}
