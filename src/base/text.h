// text.h: a growing string, and small helpers for names and numbers.
#ifndef WF_BASE_TEXT_H
#define WF_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

// Starts zeroed. After a failed allocation it ignores all further text, so a writer checks once,
// with wf_text_status, at the end. `data` ends in a NUL, and is NULL until the first append.
typedef struct wf_text {
    char *data;
    size_t size, capacity;
    bool failed;
} wf_text;

void wf_text_append(wf_text *, const void *bytes, size_t size);
void wf_text_put(wf_text *, const char *string);
void wf_text_printf(wf_text *, const char *format, ...) WF_PRINTF(2, 3);
void wf_text_vprintf(wf_text *, const char *format, va_list args) WF_PRINTF(2, 0);
wf_status wf_text_status(const wf_text *, wf_error *err);
void wf_text_release(wf_text *);

// Finds the candidate that a misspelt name most likely meant. Start with {.wanted = name}.
typedef struct wf_nearest {
    const char *wanted;
    const char *best; // NULL while no candidate is near enough
    int distance;
} wf_nearest;

void wf_nearest_offer(wf_nearest *, const char *candidate);

// strtod and strtof in the C locale, whatever the host program has chosen.
double wf_parse_double(const char *text, char **end);
float wf_parse_float(const char *text, char **end);

// The shortest decimal that reads back as `value`, or "nan", "inf" or "-inf".
typedef struct wf_number_text {
    char text[32];
} wf_number_text;

wf_number_text wf_format_double(double value);
wf_number_text wf_format_float(float value);

#endif
