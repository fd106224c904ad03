// error.c: formats error messages, cutting those that do not fit.
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/unicode.h"

// A message may quote any path or word, and it ends up on a terminal or in a Python string.
static void keep_harmless(wf_error *err, const char *text) {
    char *to = err->message;
    const char *end = to + sizeof err->message - sizeof "\\xff";
    while (*text && to <= end) {
        int size = *text == '\n' || *text == '\t' ? 1 : wf_harmless_size(text);
        if (!size) to += snprintf(to, sizeof "\\xff", "\\x%02x", (unsigned char)*text++);
        while (size-- > 0) *to++ = *text++;
    }
    *to = 0;
}

void wf_error_set(wf_error *err, const char *format, ...) {
    if (!err) return;
    wf_error fresh; // an argument may be the old message
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    keep_harmless(err, fresh.message);
}

void wf_error_prefix(wf_error *err, const char *format, ...) {
    if (!err) return;
    wf_error prefix;
    va_list args;
    va_start(args, format);
    vsnprintf(prefix.message, sizeof prefix.message, format, args);
    va_end(args);
    wf_error_set(err, "%s%s", prefix.message, err->message);
}
