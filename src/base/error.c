// error.c: formats error messages, cutting those that do not fit.
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void wf_error_set(wf_error *err, const char *format, ...) {
    if (!err) return;
    wf_error fresh; // an argument may be the old message
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    *err = fresh;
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
