// phrases.h: puts shapes, and names that came from files, into words for people.
#ifndef WF_FORMAT_PHRASES_H
#define WF_FORMAT_PHRASES_H

#include "base/text.h"
#include "data/column.h"

// A shape's dimensions as a kernel declares them: "", "[]" or "[3][2]".
typedef struct wf_dimensions_text {
    char text[3 + 15 * WF_MAX_RANK];
} wf_dimensions_text;

wf_dimensions_text wf_spell_dimensions(const wf_shape *);

static inline const char *wf_spell_type(const wf_shape *shape) {
    if (shape->is_complex) return shape->type == WF_F32 ? "float complex" : "double complex";
    return shape->is_string ? "char" : wf_type_name(shape->type);
}

// What to declare for a stored shape: pairs are complex numbers, if those were wanted.
static inline wf_shape wf_shape_to_advise(wf_shape stored, const wf_shape *declared) {
    stored.is_complex = declared->is_complex && wf_type_is_float(stored.type) && stored.rank &&
                        stored.extents[stored.rank - 1] == 2;
    return stored;
}

// Appends a string, with \xNN for each byte that is not UTF-8 or that could steer a terminal.
// Returns the number of characters that this takes.
size_t wf_put_harmless(wf_text *, const char *string);

// Passes on a status, and on failure makes its message harmless in the same way.
wf_status wf_harmless_failure(wf_status, wf_error *err);

#endif
