// read_members.c: reads the counts, numbers, strings and hashes of a result file.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "result/read.h"

enum { LONGEST_WORD = 256 };

bool wf_read_is(wf_json value, const char *short_string) {
    char word[LONGEST_WORD];
    return wf_json_copy(value, word, sizeof word) && strcmp(word, short_string) == 0;
}

bool wf_read_as_count(wf_json value, uint64_t *out) {
    double number;
    if (wf_json_number(value, &number)) {
        if (!(number >= 0 && number < 0x1p53)) return false;
        *out = (uint64_t)number;
        return (double)*out == number;
    }
    char digits[LONGEST_WORD];
    if (!wf_json_copy(value, digits, sizeof digits)) return false;
    *out = 0;
    for (const char *digit = digits; *digit; digit++)
        if (*digit < '0' || *digit > '9' || __builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, *digit - '0', out))
            return false;
    return *digits != 0;
}

bool wf_read_as_double(wf_json value, double *out) {
    if (wf_json_number(value, out)) return true;
    *out = wf_read_is(value, "inf") ? INFINITY : wf_read_is(value, "-inf") ? -INFINITY : NAN;
    return !isnan(*out) || wf_read_is(value, "nan");
}

bool wf_read_as_range(wf_json value, wf_range *out) {
    wf_json first = wf_json_first(value);
    return wf_read_as_count(first, &out->begin) &&
           wf_read_as_count(wf_json_next(first), &out->end) && out->begin < out->end;
}

wf_status wf_read_count(wf_json object, const char *key, uint64_t most, uint64_t *out,
                        wf_error *err) {
    bool valid = wf_read_as_count(wf_json_get(object, key), out) && *out <= most;
    return valid ? WF_OK : wf_read_invalid(key, err);
}

wf_status wf_read_double(wf_json object, const char *key, double *out, wf_error *err) {
    return wf_read_as_double(wf_json_get(object, key), out) ? WF_OK : wf_read_invalid(key, err);
}

wf_status wf_read_string(wf_json object, const char *key, const char **out, wf_error *err) {
    *out = wf_json_text(wf_json_get(object, key));
    return *out ? WF_OK : wf_read_invalid(key, err);
}

wf_status wf_read_array(wf_json object, const char *key, wf_json *out, wf_error *err) {
    *out = wf_json_get(object, key);
    return wf_json_is_array(*out) ? WF_OK : wf_read_invalid(key, err);
}

wf_status wf_read_hash(wf_json object, const char *key, uint8_t bytes[16], wf_error *err) {
    const char *digits;
    WF_TRY(wf_read_string(object, key, &digits, err));
    if (strlen(digits) != 32 || strspn(digits, "0123456789abcdef") != 32)
        return wf_read_invalid(key, err);
    for (int i = 0; i < 16; i++, digits += 2)
        bytes[i] = (uint8_t)strtoul((char[]){digits[0], digits[1], 0}, NULL, 16);
    return WF_OK;
}
