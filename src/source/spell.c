// spell.c: spells dimensions, and escapes what a terminal must not see.
#include "source/spell.h"

#include <inttypes.h>
#include <stdio.h>

wf_dimensions_text wf_spell_dimensions(const wf_shape *shape) {
    wf_dimensions_text out;
    size_t size = (size_t)snprintf(out.text, sizeof out.text, "%s", shape->open ? "[]" : "");
    for (int i = 0; i < shape->rank; i++)
        size += (size_t)snprintf(out.text + size, sizeof out.text - size, "[%" PRId32 "]",
                                 shape->extents[i]);
    return out;
}

// The length of the printable UTF-8 character that starts here, or 0 if there is none.
static size_t printable_length(const unsigned char *at) {
    if (*at < 0x80) return *at >= ' ' && *at != 0x7f;
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    uint32_t code = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    uint32_t least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000; // above the C1 controls
    bool valid = code >= least && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    bool reorders = (code >= 0x200b && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
                    (code >= 0x2066 && code <= 0x2069);
    return valid && !reorders ? length : 0;
}

size_t wf_put_harmless(wf_text *text, const char *string) {
    size_t characters = 0;
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        size_t length = printable_length(at);
        if (length)
            wf_text_append(text, at, length);
        else
            wf_text_printf(text, "\\x%02x", *at);
        characters += length ? 1 : 4;
        at += length ? length : 1;
    }
    return characters;
}

wf_status wf_harmless_failure(wf_status status, wf_error *err) {
    if (!status || !err) return status;
    wf_text text = {0};
    wf_put_harmless(&text, err->message);
    wf_error_set(err, "%s", text.data ? text.data : "out of memory");
    wf_text_release(&text);
    return status;
}
