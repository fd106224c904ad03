// json_write.c: spells strings and numbers in JSON.
#include "base/json_write.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/decimal.h"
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

enum { NUMBER_ROOM = WF_SPELLING_ROOM + 8 };

static char *spell_double(char *to, double value) {
    bool quoted = !isfinite(value);
    *to = '"';
    char *end = wf_spell_real(to + quoted, value, false);
    // Only a whole number can lack both a point and an exponent.
    bool bare = !quoted && fabs(value) < 1e18 && value == (double)(int64_t)value &&
                !memchr(to, 'e', (size_t)(end - to));
    return quoted ? mempcpy(end, "\"", 1) : bare ? mempcpy(end, ".0", 2) : end;
}

void wf_json_double(wf_text *out, double value) {
    char number[NUMBER_ROOM];
    wf_text_append(out, number, (size_t)(spell_double(number, value) - number));
}

void wf_json_count(wf_text *out, uint64_t count) {
    char number[NUMBER_ROOM];
    wf_text_append(out, number, (size_t)(wf_spell_integer(number, count) - number));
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
    char line[4096], *end = line;
    for (size_t i = 0; i < count; i++) {
        end = spell_double(i ? mempcpy(end, ", ", 2) : end, values[i]);
        if (end + 2 + NUMBER_ROOM <= line + sizeof line && i + 1 < count) continue;
        wf_text_append(out, line, (size_t)(end - line));
        end = line;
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
