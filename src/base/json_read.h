// json_read.h: reads JSON where it lies.
//
// One pass checks the text and indexes its objects. Arrays are walked in place, so a million bins
// cost no memory and little time, which no tree of values could say.
#ifndef WF_BASE_JSON_READ_H
#define WF_BASE_JSON_READ_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

// A value, or its absence. Every function below takes an absent value, or one of the wrong type,
// and then finds nothing in it.
typedef struct wf_json {
    struct wf_json_index *index;
    const char *at; // its first character; NULL if it is absent
} wf_json;

// The text and the arena must outlive the values. Bad JSON, a repeated key included, is WF_EDATA,
// and the message gives the place. A root that is neither an object nor an array is absent.
wf_status wf_json_scan(wf_arena *, const char *text, size_t size, wf_json *root, wf_error *err);

// The same, but Infinity, -Infinity and NaN are numbers, as Python writes them.
wf_status wf_json_scan_lax(wf_arena *, const char *text, size_t size, wf_json *root, wf_error *err);

// Whether memory ran out in wf_json_text, for any value of the same text.
bool wf_json_starved(wf_json);

static inline bool wf_json_is_object(wf_json value) { return value.at && *value.at == '{'; }
static inline bool wf_json_is_array(wf_json value) { return value.at && *value.at == '['; }
static inline bool wf_json_is_true(wf_json value) { return value.at && *value.at == 't'; }

wf_json wf_json_get(wf_json, const char *key);

// Members go by the order of their keys. *key is set if there is such a member.
wf_json wf_json_member(wf_json, size_t index, const char **key);

wf_json wf_json_first(wf_json array);
wf_json wf_json_next(wf_json item);
#define WF_JSON_EACH(item, array) \
    for (wf_json item = wf_json_first(array); (item).at; (item) = wf_json_next(item))

// The number of members or items.
size_t wf_json_length(wf_json);

// How many bytes spell the value.
size_t wf_json_span(wf_json);

// A string, in the arena, or NULL.
const char *wf_json_text(wf_json);

// The same in a buffer. Returns false if it is no string, or may not fit.
bool wf_json_copy(wf_json, char *buffer, size_t size);

bool wf_json_number(wf_json, double *out);

// Whether `given` has all that `expected` has, however either is spelled. Its objects may have more
// members.
bool wf_json_includes(wf_json given, wf_json expected);

#endif
