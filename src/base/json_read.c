// json_read.c: checks and indexes JSON, and then walks it on trust.
#include "base/json_read.h"

#include <stdlib.h>
#include <string.h>

#include "base/small.h"
#include "base/unicode.h"

enum { DEEPEST = 200 };
enum { FEW_MEMBERS = 4 }; // a power of two, as wf_arena_grow needs

typedef struct member {
    const char *key, *value;
} member;

typedef struct object {
    const char *begin, *end;
    member *members; // by key
    size_t count;
} object;

typedef struct wf_json_index {
    wf_arena *arena;
    object *objects; // in the order in which they open
    size_t object_count;
    bool starved;
} wf_json_index;

static bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// ---- Strings that have been checked

static const char *after_string(const char *at) {
    for (at++; *(at += strcspn(at, "\"\\")) != '"';) at += 2;
    return at + 1;
}

static uint32_t code_unit(const char *digits) {
    return (uint32_t)strtoul((char[]){digits[0], digits[1], digits[2], digits[3], 0}, NULL, 16);
}

// `at` is on the u of an escape. Returns its last character.
static const char *decode_unicode(const char *at, char **out) {
    uint32_t code = code_unit(at + 1);
    at += 4;
    if (code >> 10 == 0x36 && at[1] == '\\' && at[2] == 'u' && code_unit(at + 3) >> 10 == 0x37) {
        code = 0x10000 + ((code & 0x3ff) << 10) + (code_unit(at + 3) & 0x3ff);
        at += 6;
    }
    *out += wf_utf8_encode(code, *out);
    return at;
}

static const char escapes[] = "\"\\/bfnrt", escaped[] = "\"\\/\b\f\n\r\t";

// Writes fewer bytes than spell the string.
static void decode(const char *at, char *out) {
    for (at++;; at++) {
        size_t plain = strcspn(at, "\"\\");
        out = mempcpy(out, at, plain);
        at += plain;
        if (*at == '"') break;
        if (*++at == 'u')
            at = decode_unicode(at, &out);
        else
            *out++ = escaped[strchr(escapes, *at) - escapes];
    }
    *out = 0;
}

const char *wf_json_text(wf_json value) {
    if (!value.at || *value.at != '"') return NULL;
    char *text = WF_NEW(value.index->arena, char, wf_json_span(value));
    if (text) decode(value.at, text);
    value.index->starved |= !text;
    return text;
}

bool wf_json_copy(wf_json value, char *buffer, size_t size) {
    if (!value.at || *value.at != '"' || wf_json_span(value) > size) return false;
    decode(value.at, buffer);
    return true;
}

bool wf_json_starved(wf_json value) { return value.index->starved; }

// ---- The check. Each function steps over what it names, or returns false with `at` on the flaw.

typedef struct scanner {
    wf_json_index *index;
    const char *at, *end;
    int depth;
    bool lax;
} scanner;

static char peek(const scanner *s) { return s->at < s->end ? *s->at : '\0'; }

static bool take(scanner *s, char c) {
    bool found = peek(s) == c;
    s->at += found;
    return found;
}

// Most of an indented file is its margin.
static inline void take_spaces(scanner *s) {
    static const char margin[8] = "        ";
    const char *at = s->at;
    while (at < s->end && is_space(*at))
        for (at++; s->end - at >= 8 && memcmp(at, margin, sizeof margin) == 0;) at += sizeof margin;
    s->at = at;
}

static bool take_word(scanner *s, const char *word) {
    while (*word && take(s, *word)) word++;
    return !*word;
}

// Large results are mostly long numbers and long strings, so these go eight characters at a time.
#define EACH_BYTE(c) (UINT64_C(0x0101010101010101) * (uint8_t)(c))

// Each marks the top bit of the first character that ends a run, and perhaps of later ones.
static inline uint64_t end_digits(uint64_t word) {
    return (word - EACH_BYTE('0')) | (word + EACH_BYTE(0x7f - '9')) | word;
}

static inline uint64_t end_plain_text(uint64_t word) {
    uint64_t quotes = word ^ EACH_BYTE('"'), slashes = word ^ EACH_BYTE('\\');
    return ((quotes - EACH_BYTE(1)) | (slashes - EACH_BYTE(1)) | (word - EACH_BYTE(' '))) & ~word;
}

// It may stop short, near the end of the text.
static inline const char *after_run(const scanner *s, uint64_t find_end(uint64_t)) {
    const char *at = s->at;
    for (uint64_t word; s->end - at >= 8; at += 8) {
        memcpy(&word, at, sizeof word);
        uint64_t ends = find_end(word) & EACH_BYTE(0x80);
        if (ends) return at + __builtin_ctzll(ends) / 8;
    }
    return at;
}

static inline bool take_digits(scanner *s) {
    const char *first = s->at, *at = after_run(s, end_digits);
    while (at < s->end && wf_is_digit(*at)) at++;
    s->at = at;
    return at > first;
}

static bool take_number(scanner *s) {
    take(s, '-');
    if (s->lax && (peek(s) == 'I' || peek(s) == 'N'))
        return take_word(s, peek(s) == 'I' ? "Infinity" : "NaN");
    if (!take(s, '0') && !take_digits(s)) return false;
    if (take(s, '.') && !take_digits(s)) return false;
    if (!take(s, 'e') && !take(s, 'E')) return true;
    if (!take(s, '+')) take(s, '-');
    return take_digits(s);
}

static bool take_any(scanner *s, const char *set) {
    return peek(s) && strchr(set, peek(s)) && take(s, peek(s));
}

static bool take_escape(scanner *s) {
    if (!take(s, 'u')) return take_any(s, escapes);
    for (int i = 0; i < 4; i++)
        if (!take_any(s, "0123456789abcdefABCDEF")) return false;
    return code_unit(s->at - 4) != 0;
}

static bool take_string(scanner *s) {
    if (!take(s, '"')) return false;
    for (;;) {
        s->at = after_run(s, end_plain_text);
        char c = peek(s);
        if ((unsigned char)c < ' ') return false;
        s->at++;
        if (c == '"') return true;
        if (c == '\\' && !take_escape(s)) return false;
    }
}

static bool take_value(scanner *);

static bool take_array(scanner *s) {
    s->at++;
    take_spaces(s);
    if (take(s, ']')) return true;
    do {
        if (!take_value(s)) return false;
    } while (take(s, ','));
    return take(s, ']');
}

static void *grow(wf_json_index *index, void *items, size_t count, size_t size) {
    void *grown = wf_arena_grow(index->arena, items, count, size);
    index->starved |= !grown;
    return grown;
}

static bool take_member(scanner *s, object *into) {
    take_spaces(s);
    wf_json key = {s->index, s->at};
    if (!take_string(s)) return false;
    take_spaces(s);
    if (!take(s, ':')) return false;
    take_spaces(s);
    if (!into->count) into->members = WF_NEW(s->index->arena, member, FEW_MEMBERS);
    if (into->count >= FEW_MEMBERS)
        into->members = grow(s->index, into->members, into->count, sizeof(member));
    s->index->starved |= !into->members;
    if (into->members) into->members[into->count++] = (member){wf_json_text(key), s->at};
    return !s->index->starved && take_value(s);
}

static int compare_members(const void *a, const void *b) {
    const char *x = ((const member *)a)->key, *y = ((const member *)b)->key;
    return *x != *y ? (unsigned char)*x - (unsigned char)*y : strcmp(x, y);
}

static void sort_members(member *members, size_t count) {
    if (count > FEW_MEMBERS) {
        qsort(members, count, sizeof(member), compare_members);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        member next = members[i];
        size_t k = i;
        for (; k && compare_members(&members[k - 1], &next) > 0; k--) members[k] = members[k - 1];
        members[k] = next;
    }
}

static bool take_object(scanner *s) {
    wf_json_index *index = s->index;
    size_t slot = index->object_count++;
    index->objects = grow(index, index->objects, slot, sizeof(object));
    if (!index->objects) return false;
    object found = {.begin = s->at++};
    take_spaces(s);
    for (bool more = peek(s) != '}'; more; more = take(s, ','))
        if (!take_member(s, &found)) return false;
    if (!take(s, '}')) return false;
    found.end = s->at;
    sort_members(found.members, found.count);
    for (size_t i = 1; i < found.count; i++) {
        if (compare_members(&found.members[i - 1], &found.members[i]) != 0) continue;
        s->at = found.members[i].value;
        return false;
    }
    index->objects[slot] = found;
    return true;
}

// With the spaces on both sides.
static bool take_value(scanner *s) {
    take_spaces(s);
    if (s->depth++ == DEEPEST) return false;
    bool taken;
    switch (peek(s)) {
    case '{': taken = take_object(s); break;
    case '[': taken = take_array(s); break;
    case '"': taken = take_string(s); break;
    case 't': taken = take_word(s, "true"); break;
    case 'f': taken = take_word(s, "false"); break;
    case 'n': taken = take_word(s, "null"); break;
    default: taken = take_number(s);
    }
    s->depth--;
    if (taken) take_spaces(s);
    return taken;
}

static wf_status scan(wf_arena *arena, const char *text, size_t size, bool lax, wf_json *root,
                      wf_error *err) {
    scanner s = {WF_NEW(arena, wf_json_index, 1), text, text + size, 0, lax};
    if (!s.index) return wf_out_of_memory(err);
    s.index->arena = arena;
    take_spaces(&s);
    *root = (wf_json){s.index, peek(&s) == '{' || peek(&s) == '[' ? s.at : NULL};
    if (take_value(&s) && s.at == s.end) return WF_OK;
    if (s.index->starved) return wf_out_of_memory(err);
    size_t line = 1, column = 1;
    for (const char *at = text; at < s.at; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    if (s.at == s.end) return wf_fail(err, WF_EDATA, "it is cut short, at line %zu", line);
    return wf_fail(err, WF_EDATA, "bad JSON at line %zu, column %zu", line, column);
}

wf_status wf_json_scan(wf_arena *arena, const char *text, size_t size, wf_json *root,
                       wf_error *err) {
    return scan(arena, text, size, false, root, err);
}

wf_status wf_json_scan_lax(wf_arena *arena, const char *text, size_t size, wf_json *root,
                           wf_error *err) {
    return scan(arena, text, size, true, root, err);
}

// ---- The walk. It stays within the root, whose closing bracket ends any number or word.

static int compare_objects(const void *at, const void *entry) {
    const char *begin = ((const object *)entry)->begin;
    return ((const char *)at > begin) - ((const char *)at < begin);
}

static const object *object_of(wf_json value) {
    if (!wf_json_is_object(value)) return NULL;
    return bsearch(value.at, value.index->objects, value.index->object_count, sizeof(object),
                   compare_objects);
}

static const char *after(wf_json value) {
    const char *at = value.at;
    if (*at == '"') return after_string(at);
    if (*at == '{') return object_of(value)->end;
    if (*at != '[') {
        while (*at != ',' && *at != ']' && *at != '}' && !is_space(*at)) at++;
        return at;
    }
    size_t open = 0;
    do {
        open += (*at == '[') - (*at == ']');
        at = *at == '"' || *at == '{' ? after((wf_json){value.index, at}) : at + 1;
        if (open) at += strcspn(at, "[]{\"");
    } while (open);
    return at;
}

size_t wf_json_span(wf_json value) { return value.at ? (size_t)(after(value) - value.at) : 0; }

wf_json wf_json_get(wf_json value, const char *key) {
    const object *from = object_of(value);
    const member wanted = {key, NULL}, *found = NULL;
    if (from && from->count)
        found = bsearch(&wanted, from->members, from->count, sizeof wanted, compare_members);
    return (wf_json){value.index, found ? found->value : NULL};
}

wf_json wf_json_member(wf_json value, size_t index, const char **key) {
    const object *from = object_of(value);
    if (!from || index >= from->count) return (wf_json){value.index, NULL};
    *key = from->members[index].key;
    return (wf_json){value.index, from->members[index].value};
}

static const char *past_spaces(const char *at) {
    at += *at == ' ';
    return is_space(*at) ? at + strspn(at, " \n\r\t") : at;
}

wf_json wf_json_first(wf_json array) {
    const char *at = wf_json_is_array(array) ? past_spaces(array.at + 1) : NULL;
    return (wf_json){array.index, at && *at != ']' ? at : NULL};
}

wf_json wf_json_next(wf_json item) {
    const char *at = item.at ? past_spaces(after(item)) : NULL;
    return (wf_json){item.index, at && *at == ',' ? past_spaces(at + 1) : NULL};
}

size_t wf_json_length(wf_json value) {
    size_t count = wf_json_is_object(value) ? object_of(value)->count : 0;
    WF_JSON_EACH (item, value) count++;
    return count;
}

bool wf_json_number(wf_json value, double *out) {
    const char *at = value.at;
    if (!at || (*at != '-' && *at != 'I' && *at != 'N' && !wf_is_digit(*at))) return false;
    // Up to 15 digits and their power of ten are exact, so their quotient is rounded only once.
    uint64_t digits = 0, scale = 0;
    const char *first = at += *at == '-';
    for (; (wf_is_digit(*at) || *at == '.') && at < first + 15; at++) {
        scale = *at == '.' ? 1 : 10 * scale;
        if (*at != '.') digits = 10 * digits + (uint64_t)(*at - '0');
    }
    double size = (double)digits / (double)(scale ? scale : 1);
    bool is_all = *at == ',' || *at == ']' || *at == '}' || is_space(*at);
    *out = !is_all ? wf_parse_double(value.at, NULL) : *value.at == '-' ? -size : size;
    return true;
}

bool wf_json_includes(wf_json given, wf_json expected) {
    if (!given.at || !expected.at) return false;
    size_t span = wf_json_span(expected);
    if (span == wf_json_span(given) && memcmp(given.at, expected.at, span) == 0) return true;
    double a, b;
    if (wf_json_number(expected, &b)) return wf_json_number(given, &a) && a == b;
    if (*given.at != *expected.at) return false;
    if (*given.at == '"') {
        const char *first = wf_json_text(given), *second = wf_json_text(expected);
        return first && second && strcmp(first, second) == 0;
    }
    const char *key;
    wf_json part;
    for (size_t i = 0; (part = wf_json_member(expected, i, &key)).at; i++)
        if (!wf_json_includes(wf_json_get(given, key), part)) return false;
    part = wf_json_first(given);
    WF_JSON_EACH (item, expected) {
        if (!wf_json_includes(part, item)) return false;
        part = wf_json_next(part);
    }
    return !part.at;
}
