// error.c: formats error messages, cutting those that do not fit.
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/unicode.h"

// Only the author of a format can start a line, or a name could forge one. A bare "%s" passes on a
// message that was made before.
static bool has_lines(const char *format) { return strchr(format, '\n') || !strcmp(format, "%s"); }

void wf_hide_secrets(char *text) {
    for (char *host = text; (host = strstr(host, "://"));) {
        host += 3;
        const char *user_end = memrchr(host, '@', strcspn(host, "/?# \n"));
        if (user_end) memmove(host, user_end + 1, strlen(user_end + 1) + 1);
        char *query = host + strcspn(host, "? \n"), *end = query + strcspn(query, " \n");
        while (end > query && strchr(":,;')", end[-1])) end--;
        memmove(query, end, strlen(end) + 1);
    }
}

// A message may quote any path or word, and it ends up on a terminal or in a Python string.
static WF_PRINTF(2, 0) void compose(wf_error *err, const char *format, va_list args) {
    wf_error fresh; // an argument may be the old message
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    if (!has_lines(format)) wf_hide_secrets(fresh.message);
    wf_copy_harmless(err->message, sizeof err->message, fresh.message, has_lines(format));
}

void wf_error_set(wf_error *err, const char *format, ...) {
    if (!err) return;
    va_list args;
    va_start(args, format);
    compose(err, format, args);
    va_end(args);
}

void wf_error_prefix(wf_error *err, const char *format, ...) {
    if (!err) return;
    wf_error prefix;
    va_list args;
    va_start(args, format);
    compose(&prefix, format, args);
    va_end(args);
    char both[2 * sizeof prefix.message];
    stpcpy(stpcpy(both, prefix.message), err->message);
    wf_copy_harmless(err->message, sizeof err->message, both, true);
}
