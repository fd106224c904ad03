// number.c: reads the numbers that users type. Integers never pass through a double.
#include "data/number.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/small.h"

typedef enum reading { READ, NOT_WHOLE, TOO_LARGE } reading;

static reading read_digits(const char *text, char stop, int base, uint64_t *out) {
    if (!wf_is_digit(*text)) return NOT_WHOLE;
    char *end;
    errno = 0;
    *out = strtoull(text, &end, base);
    return *end != stop ? NOT_WHOLE : errno ? TOO_LARGE : READ;
}

static reading multiply(uint64_t *value, uint64_t base, uint64_t exponent) {
    for (uint64_t i = 0; i < exponent && *value && base != 1; i++)
        if (__builtin_mul_overflow(*value, base, value)) return TOO_LARGE;
    return READ;
}

static reading read_power(const char *text, uint64_t *out) {
    uint64_t base, exponent;
    reading result = read_digits(text, '^', 10, &base);
    if (result == READ) result = read_digits(strchr(text, '^') + 1, 0, 10, &exponent);
    *out = 1;
    return result == READ ? multiply(out, base, exponent) : result;
}

// DIGITS [. DIGITS] [e [+-] DIGITS], where every digit that ends up behind the point is 0.
static reading read_decimal(const char *text, uint64_t *out) {
    const char *point = text + strspn(text, "0123456789"), *end = point;
    if (point == text) return NOT_WHOLE;
    if (*point == '.') end = point + 1 + strspn(point + 1, "0123456789");
    int64_t places = point - text;
    if (*end == 'e' || *end == 'E') {
        uint64_t exponent;
        const char *sign = end + 1;
        reading result = read_digits(sign + (*sign == '+' || *sign == '-'), 0, 10, &exponent);
        if (result != READ || exponent > INT32_MAX) return result == READ ? TOO_LARGE : result;
        places += *sign == '-' ? -(int64_t)exponent : (int64_t)exponent;
    } else if (*end) {
        return NOT_WHOLE;
    }
    *out = 0;
    for (const char *c = text; c < end; c++) {
        if (c == point) continue;
        if (places-- <= 0) {
            if (*c != '0') return NOT_WHOLE;
        } else if (multiply(out, 10, 1) != READ || __builtin_add_overflow(*out, *c - '0', out)) {
            return TOO_LARGE;
        }
    }
    return places > 0 ? multiply(out, 10, (uint64_t)places) : READ;
}

static reading read_whole(const char *text, uint64_t *out) {
    if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X')) return read_digits(text, 0, 16, out);
    return strchr(text, '^') ? read_power(text, out) : read_decimal(text, out);
}

wf_status wf_parse_count(const char *text, uint64_t *out, wf_error *err) {
    uint64_t count;
    reading result = read_whole(text, &count);
    if (result == TOO_LARGE) return wf_fail(err, WF_EUSAGE, "%s does not fit in 64 bits", text);
    if (result == NOT_WHOLE)
        return wf_fail(err, WF_EUSAGE, "'%s' is not a count, such as 1000, 1e9 or 2^30", text);
    *out = count;
    return WF_OK;
}

static wf_status does_not_fit(wf_type type, const char *text, wf_error *err) {
    return wf_fail(err, WF_EUSAGE, "%s does not fit the type %s", text, wf_type_name(type));
}

static wf_status parse_integer(wf_type type, const char *text, wf_scalar *out, wf_error *err) {
    uint64_t magnitude;
    reading result = read_whole(text + (*text == '-' || *text == '+'), &magnitude);
    if (result == NOT_WHOLE) return wf_fail(err, WF_EUSAGE, "'%s' is not a whole number", text);
    if (result == TOO_LARGE) return does_not_fit(type, text, err);
    bool negative = *text == '-' && magnitude;
    *out = negative ? -magnitude : magnitude;
    bool reads_negative = wf_type_is_signed(type) && (int64_t)*out < 0;
    if (wf_scalar_wrap(type, *out) != *out || reads_negative != negative)
        return does_not_fit(type, text, err);
    return WF_OK;
}

static wf_status parse_floating(wf_type type, const char *text, wf_scalar *out, wf_error *err) {
    char *end;
    errno = 0;
    double value = type == WF_F32 ? wf_parse_float(text, &end) : wf_parse_double(text, &end);
    bool out_of_range = errno == ERANGE && (isinf(value) || value == 0);
    if (end == text || *end) return wf_fail(err, WF_EUSAGE, "'%s' is not a number", text);
    if (out_of_range) return does_not_fit(type, text, err);
    *out = type == WF_F32 ? wf_bits_of_float((float)value) : wf_bits_of_double(value);
    if (isnan(value)) *out = type == WF_F32 ? WF_NAN_F32 : WF_NAN_F64;
    return WF_OK;
}

wf_status wf_parse_scalar(wf_type type, const char *text, wf_scalar *out, wf_error *err) {
    if (wf_type_is_float(type)) return parse_floating(type, text, out, err);
    if (type != WF_BOOL) return parse_integer(type, text, out, err);
    *out = strcmp(text, "true") == 0 || strcmp(text, "1") == 0;
    if (*out || strcmp(text, "false") == 0 || strcmp(text, "0") == 0) return WF_OK;
    return wf_fail(err, WF_EUSAGE, "a bool is true, false, 1 or 0, not '%s'", text);
}
