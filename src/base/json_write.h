// json_write.h: appends JSON values to a text.
//
// Jansson does not serve here: it knows neither the shortest form of a double
// nor integers past 2^63, and it would hold a million bins as a million objects.
#ifndef WF_BASE_JSON_WRITE_H
#define WF_BASE_JSON_WRITE_H

#include <stdint.h>

#include "base/text.h"

// Bytes that are not UTF-8 become U+FFFD.
void wf_json_string(wf_text *, const char *string);

// A number that shows that it is no integer ("2.0"), or the string "nan", "inf" or "-inf".
void wf_json_double(wf_text *, double);

void wf_json_count(wf_text *, uint64_t);

// A number below 2^53, and from there on a decimal string, so that no reader rounds it.
void wf_json_exact_count(wf_text *, uint64_t);

static inline const char *wf_json_bool(bool value) { return value ? "true" : "false"; }

// Puts a comma before all but the first item of a list.
static inline void wf_json_separate(wf_text *out, size_t index) {
    if (index) wf_text_append(out, ", ", 2);
}

// Arrays of them, in brackets.
void wf_json_strings(wf_text *, const char *const *strings, size_t count);
void wf_json_doubles(wf_text *, const double *values, size_t count);

// Members of an object. Each puts a comma before itself, unless it is the first. A number that is
// not finite and a NULL string are null.
void wf_json_key(wf_text *, const char *key);
void wf_json_put_string(wf_text *, const char *key, const char *value);
void wf_json_put_number(wf_text *, const char *key, double value);
void wf_json_put_count(wf_text *, const char *key, uint64_t value);
void wf_json_put_bool(wf_text *, const char *key, bool value);

// Opens an object as a member, or with a NULL key as an item of a list, on a line of its own.
void wf_json_begin(wf_text *, const char *key);
static inline void wf_json_end(wf_text *out) { wf_text_put(out, "}"); }

void wf_json_begin_list(wf_text *, const char *key);
static inline void wf_json_end_list(wf_text *out) { wf_text_put(out, "]"); }

#endif
