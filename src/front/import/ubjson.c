// ubjson.c: spells Universal Binary JSON as JSON, so that one reader serves both.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "front/import/file.h"

enum { DEEPEST = 64 };

// Each function steps over what it names, or returns false with `at` near the flaw.
typedef struct reader {
    const uint8_t *at, *end;
    wf_text *out;
    int depth;
} reader;

static bool take(reader *r, char marker) {
    bool found = r->at < r->end && *r->at == (uint8_t)marker;
    r->at += found;
    return found;
}

static bool take_bits(reader *r, int size, uint64_t *out) {
    if (r->end - r->at < size) return false;
    for (*out = 0; size--;) *out = *out << 8 | *r->at++;
    return true;
}

static bool take_integer(reader *r, uint64_t marker, int64_t *out) {
    int size = marker == 'i' || marker == 'U' ? 1 : marker == 'I' ? 2 : marker == 'l' ? 4 : 8;
    uint64_t bits;
    if ((size == 8 && marker != 'L') || !take_bits(r, size, &bits)) return false;
    *out = marker == 'U' ? (int64_t)bits : (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size);
    return true;
}

// Of bytes, or of values that take a byte or more.
static bool take_count(reader *r, int64_t *out) {
    uint64_t marker;
    return take_bits(r, 1, &marker) && take_integer(r, marker, out) && *out >= 0 &&
           *out <= r->end - r->at;
}

static bool take_string(reader *r) {
    int64_t size;
    if (!take_count(r, &size)) return false;
    wf_text_put(r->out, "\"");
    for (; size--; r->at++) {
        if (*r->at < ' ' || *r->at == '"' || *r->at == '\\')
            wf_text_printf(r->out, "\\u%04x", *r->at);
        else
            wf_text_append(r->out, r->at, 1);
    }
    wf_text_put(r->out, "\"");
    return true;
}

static bool take_real(reader *r, bool single) {
    uint64_t bits;
    if (!take_bits(r, single ? 4 : 8, &bits)) return false;
    double x = single ? wf_float_of_bits((uint32_t)bits) : wf_double_of_bits(bits);
    wf_number_text digits = single ? wf_format_float((float)x) : wf_format_double(x);
    wf_text_put(r->out, isfinite(x) ? digits.text
                        : isnan(x)  ? "NaN"
                        : x < 0     ? "-Infinity"
                                    : "Infinity");
    return true;
}

static bool take_value(reader *, uint64_t marker);

// The items may share a type, and they may be counted in place of a closing bracket.
static bool take_container(reader *r, const char brackets[2]) {
    uint64_t shared = 0, marker;
    int64_t count = -1;
    if (take(r, '$') && !(take_bits(r, 1, &shared) && r->at < r->end && *r->at == '#'))
        return false;
    if (take(r, '#') && !take_count(r, &count)) return false;
    wf_text_append(r->out, brackets, 1);
    for (int64_t i = 0; count < 0 ? !take(r, brackets[1]) : i < count; i++) {
        if (i) wf_text_put(r->out, ",");
        if (*brackets == '{' && !take_string(r)) return false;
        if (*brackets == '{') wf_text_put(r->out, ":");
        const uint8_t *start = r->at;
        marker = shared;
        if ((!shared && !take_bits(r, 1, &marker)) || !take_value(r, marker) || r->at == start)
            return false;
    }
    wf_text_append(r->out, brackets + 1, 1);
    return true;
}

static bool take_value(reader *r, uint64_t marker) {
    int64_t integer;
    switch (marker) {
    case '{':
    case '[': {
        bool taken = r->depth++ < DEEPEST && take_container(r, marker == '{' ? "{}" : "[]");
        r->depth--;
        return taken;
    }
    case 'S': return take_string(r);
    case 'd':
    case 'D': return take_real(r, marker == 'd');
    case 'T': wf_text_put(r->out, "true"); return true;
    case 'F': wf_text_put(r->out, "false"); return true;
    case 'Z': wf_text_put(r->out, "null"); return true;
    default:
        if (!take_integer(r, marker, &integer)) return false;
        wf_text_printf(r->out, "%" PRId64, integer);
        return true;
    }
}

bool wf_is_ubjson(const char *bytes, size_t size) {
    return size > 2 && bytes[0] == '{' && bytes[1] && strchr("iUIlL$#", bytes[1]);
}

wf_status wf_ubjson_to_json(const char *bytes, size_t size, wf_text *out, wf_error *err) {
    const uint8_t *start = (const uint8_t *)bytes;
    reader r = {start + 1, start + size, out, 0};
    if (take_value(&r, *start) && r.at == r.end) return wf_text_status(out, err);
    return wf_fail(err, WF_EDATA, "its UBJSON is damaged or cut short, at byte %td", r.at - start);
}
