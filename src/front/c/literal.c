// literal.c: finds the values of numbers, characters and strings.
#include <string.h>
#include <strings.h>

#include "base/bits.h"
#include "base/unicode.h"
#include "front/c/compiler.h"

static int digit_value(char x) {
    if (x >= '0' && x <= '9') return x - '0';
    return (x | 32) >= 'a' && (x | 32) <= 'f' ? (x | 32) - 'a' + 10 : 16;
}

static _Noreturn void reject_number(wf_compiler *c, const wf_token *token) {
    wf_reject(c, token->where, "'%.64s' is not a valid number", token->name->text);
}

static wf_literal read_float(wf_compiler *c, const wf_token *token) {
    char *suffix;
    double value = wf_parse_double(token->name->text, &suffix);
    size_t size = strlen(suffix);
    bool imaginary = strpbrk(suffix, "iIjJ") != NULL;
    if (size == imaginary) return (wf_literal){WF_F64, wf_bits_of_double(value), imaginary};
    if (size != 1U + imaginary || !strpbrk(suffix, "fFlL")) reject_number(c, token);
    if (strpbrk(suffix, "fF"))
        return (wf_literal){WF_F32, wf_bits_of_float(wf_parse_float(token->name->text, &suffix)),
                            imaginary};
    if (c->long_is_double) return (wf_literal){WF_F64, wf_bits_of_double(value), imaginary};
    wf_reject(c, token->where, "there is no long double; drop the L, or " WF_LONG_DOUBLE_ADVICE);
}

static wf_literal read_integer(wf_compiler *c, const wf_token *token, const char *at, int base) {
    if (digit_value(*at) >= base) reject_number(c, token);
    uint64_t value = 0;
    for (; digit_value(*at) < base; at++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(*at), &value))
            wf_reject(c, token->where, "this integer does not fit in 64 bits");
    if (base == 8 && digit_value(*at) < 10)
        wf_reject(c, token->where, "a leading 0 makes a number octal; drop it");

    bool is_unsigned = (*at | 32) == 'u';
    at += is_unsigned;
    bool is_long = (*at | 32) == 'l';
    if (is_long) at += at[1] == at[0] ? 2 : 1;
    if (!is_unsigned && (*at | 32) == 'u') {
        is_unsigned = true;
        at++;
    }
    if (*at && !at[1] && strchr("ij", *at))
        wf_reject(c, token->where, "an imaginary number is floating; write %.0f.0 * I",
                  (double)value);
    if (*at) reject_number(c, token);

    if (!is_long && !is_unsigned && value <= INT32_MAX) return (wf_literal){WF_I32, .bits = value};
    if (!is_long && (is_unsigned || base != 10) && value <= UINT32_MAX)
        return (wf_literal){WF_U32, .bits = value};
    return (wf_literal){!is_unsigned && value <= INT64_MAX ? WF_I64 : WF_U64, .bits = value};
}

// Reads up to `most` digits.
static uint32_t read_digits(const char **at, int base, int most) {
    uint32_t value = 0;
    for (; most && digit_value(**at) < base; most--) value = value * base + digit_value(*(*at)++);
    return value;
}

// Writes the bytes between a token's quotes, which are no more than its size, and counts them.
static size_t unescape(wf_compiler *c, const wf_token *token, char *out) {
    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    size_t size = 0;
    const char *end = token->name->text + token->name->size - 1;
    for (const char *at = token->name->text + 1; at < end;) {
        if (*at++ != '\\') {
            out[size++] = at[-1];
        } else if (strchr(letters, *at)) {
            out[size++] = meanings[strchr(letters, *at++) - letters];
        } else if (digit_value(*at) < 8) {
            out[size++] = (char)read_digits(&at, 8, 3);
        } else if (strchr("xuU", *at) && digit_value(at[1]) < 16) {
            char form = *at++;
            uint32_t value = read_digits(&at, 16, form == 'u' ? 4 : 8);
            if (value > (form == 'x' ? 0xffU : 0x10ffffU))
                wf_reject(c, token->where, "this escape is too large for a character");
            if (form == 'x') out[size++] = (char)value;
            if (form != 'x') size += (size_t)wf_utf8_encode(value, out + size);
        } else {
            wf_reject(c, token->where, "unknown escape; write \\\\ for a backslash");
        }
    }
    return size;
}

wf_literal wf_read_literal(wf_compiler *c, const wf_token *token) {
    const char *text = token->name->text;
    if (token->kind == TOKEN_CHARACTER) {
        char *bytes = WF_NEW(&c->arena, char, token->name->size);
        if (unescape(c, token, bytes) != 1)
            wf_reject(c, token->where, "single quotes hold one character; a string takes \"\"");
        return (wf_literal){WF_I32, .bits = wf_scalar_wrap(WF_I8, (unsigned char)bytes[0])};
    }
    if (!strncasecmp(text, "0x", 2))
        return strpbrk(text, "pP") ? read_float(c, token) : read_integer(c, token, text + 2, 16);
    if (!strncasecmp(text, "0b", 2)) return read_integer(c, token, text + 2, 2);
    if (strpbrk(text, ".eE")) return read_float(c, token);
    return read_integer(c, token, text, *text == '0' ? 8 : 10);
}

// string = STRING+
wf_name *wf_parse_string(wf_compiler *c) {
    if (!wf_next_is(c, TOKEN_STRING)) wf_reject_next(c, "a string in double quotes");
    size_t room = 0, size = 0;
    for (const wf_token *t = c->token; t->kind == TOKEN_STRING; t++) room += t->name->size;
    if (room >= WF_MAX_LOCAL_VALUES) wf_reject(c, c->token->where, "this string is too long");
    wf_spend(c, c->token->where, (int64_t)room);
    char *bytes = WF_NEW(&c->arena, char, room);
    while (wf_next_is(c, TOKEN_STRING)) size += unescape(c, c->token++, bytes + size);
    return wf_intern(c, bytes, size);
}

// Whether the bytes are well-formed UTF-8 with no NUL.
static bool is_text(const wf_name *string) {
    for (const char *at = string->text; at < string->text + string->size;) {
        uint32_t point;
        int size = *at ? wf_utf8_decode(at, &point) : 0;
        if (!size) return false;
        at += size;
    }
    return true;
}

const char *wf_parse_label(wf_compiler *c) {
    const wf_token *first = c->token;
    const wf_name *string = wf_parse_string(c);
    if (!is_text(string))
        wf_reject(c, first->where, "this string is not UTF-8 text; save the kernel as UTF-8");
    return wf_arena_copy(&c->module->arena, string->text, string->size);
}
