// format.h: does what printf does, with arguments that know their types.
#ifndef WF_INTERP_FORMAT_H
#define WF_INTERP_FORMAT_H

#include "ir/ir.h"

typedef struct wf_printed {
    bool is_text;
    wf_type type;
    wf_scalar value; // for text, where it starts among the characters
} wf_printed;

// An argument that does not suit its conversion is printed as what it is, and one that is missing
// leaves the conversion as it was written.
void wf_format(const char *format, const wf_printed *, size_t count, const char *characters,
               wf_text *out);

#endif
