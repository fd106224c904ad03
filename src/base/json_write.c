// json_write.c: spells strings and numbers in JSON.
#include "base/json_write.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/unicode.h"

void wf_json_string(wf_text *out, const char *string) {
    wf_text_put(out, "\"");
    while (*string) {
        uint32_t code;
        int size = wf_utf8_decode(string, &code);
        if (!wf_harmless_size(string))
            wf_text_printf(out, "\\u%04x", size ? (unsigned)code : 0xfffd);
        else if (code == '"' || code == '\\')
            wf_text_printf(out, "\\%c", *string);
        else
            wf_text_append(out, string, (size_t)size);
        string += size ? size : 1;
    }
    wf_text_put(out, "\"");
}

void wf_json_double(wf_text *out, double value) {
    wf_number_text number = wf_format_double(value);
    if (!isfinite(value)) {
        wf_json_string(out, number.text);
        return;
    }
    wf_text_put(out, number.text);
    if (!strpbrk(number.text, ".e")) wf_text_put(out, ".0");
}

void wf_json_count(wf_text *out, uint64_t count) {
    char digits[20], *end = digits + sizeof digits, *first = end;
    do *--first = (char)('0' + count % 10);
    while (count /= 10);
    wf_text_append(out, first, (size_t)(end - first));
}

void wf_json_exact_count(wf_text *out, uint64_t count) {
    if (count >> 53)
        wf_text_printf(out, "\"%" PRIu64 "\"", count);
    else
        wf_json_count(out, count);
}

void wf_json_strings(wf_text *out, const char *const *strings, size_t count) {
    wf_text_put(out, "[");
    for (size_t i = 0; i < count; i++) {
        wf_json_separate(out, i);
        wf_json_string(out, strings[i]);
    }
    wf_text_put(out, "]");
}

void wf_json_doubles(wf_text *out, const double *values, size_t count) {
    wf_text_put(out, "[");
    for (size_t i = 0; i < count; i++) {
        wf_json_separate(out, i);
        wf_json_double(out, values[i]);
    }
    wf_text_put(out, "]");
}

static void separate(wf_text *out, const char *comma) {
    if (out->size && !strchr("{[", out->data[out->size - 1])) wf_text_put(out, comma);
}

void wf_json_key(wf_text *out, const char *key) {
    separate(out, ", ");
    wf_text_printf(out, "\"%s\": ", key);
}

void wf_json_put_string(wf_text *out, const char *key, const char *value) {
    wf_json_key(out, key);
    value ? wf_json_string(out, value) : wf_text_put(out, "null");
}

void wf_json_put_number(wf_text *out, const char *key, double value) {
    wf_json_key(out, key);
    isfinite(value) ? wf_json_double(out, value) : wf_text_put(out, "null");
}

void wf_json_put_count(wf_text *out, const char *key, uint64_t value) {
    wf_json_key(out, key);
    wf_json_count(out, value);
}

void wf_json_put_bool(wf_text *out, const char *key, bool value) {
    wf_json_key(out, key);
    wf_text_put(out, wf_json_bool(value));
}

void wf_json_begin(wf_text *out, const char *key) {
    separate(out, ",");
    key ? wf_text_printf(out, "\n \"%s\": {", key) : wf_text_put(out, "\n  {");
}

void wf_json_begin_list(wf_text *out, const char *key) {
    wf_json_key(out, key);
    wf_text_put(out, "[");
}
