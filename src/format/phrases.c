// phrases.c: spells dimensions, and escapes what a terminal must not see.
#include "format/phrases.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/unicode.h"

wf_dimensions_text wf_spell_dimensions(const wf_shape *shape) {
    wf_dimensions_text out;
    size_t size = (size_t)snprintf(out.text, sizeof out.text, "%s", shape->open ? "[]" : "");
    for (int i = 0; i < shape->nested; i++)
        size += (size_t)snprintf(out.text + size, sizeof out.text - size, "[]");
    for (int i = 0; i < shape->rank - shape->is_complex; i++)
        size += (size_t)snprintf(out.text + size, sizeof out.text - size, "[%" PRId32 "]",
                                 shape->extents[i]);
    return out;
}

// The length of the printable character that starts here, or 0 if there is none. One of no
// width would hide why a column's name does not match.
static size_t printable_length(const char *at) {
    uint32_t code;
    wf_utf8_decode(at, &code);
    return code >= 0x200b && code <= 0x200d ? 0 : (size_t)wf_harmless_size(at);
}

size_t wf_put_harmless(wf_text *text, const char *string) {
    size_t characters = 0;
    for (const char *at = string; *at;) {
        size_t length = printable_length(at);
        if (length)
            wf_text_append(text, at, length);
        else
            wf_text_printf(text, "\\x%02x", (unsigned char)*at);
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
