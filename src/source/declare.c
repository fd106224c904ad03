// declare.c: gives every column a name that a kernel can use.
//
// A column keeps its own name wherever that is possible. The others get the nearest identifier that
// is still free, and a `from` clause.
#include "source/declare.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/embedded.h"
#include "base/small.h"
#include "base/unicode.h"
#include "format/phrases.h"
#include "format/visit.h"
#include "front/c/token.h"
#include "ir/ir.h"

enum { LONGEST_NAME = 200, SUFFIX_BYTES = 16 };

#define AS_SPELLING(name, spelling) spelling,

// Beside the keywords come the built-ins that no kernel could do without, if an input hid them.
static const char *const reserved[] = {WF_KEYWORDS(AS_SPELLING) "bool",
                                       "true",
                                       "false",
                                       "len",
                                       "has",
                                       "fill",
                                       "assert",
                                       "event_number",
                                       "int8_t",
                                       "int16_t",
                                       "int32_t",
                                       "int64_t",
                                       "uint8_t",
                                       "uint16_t",
                                       "uint32_t",
                                       "uint64_t",
                                       "size_t"};

// An open-addressed set, with room for all that is ever added.
typedef struct name_set {
    const char **names;
    size_t size;
} name_set;

static name_set new_set(size_t most, wf_arena *arena) {
    return (name_set){WF_NEW(arena, const char *, 2 * most + 1), 2 * most + 1};
}

// Tells whether the name is new.
static bool add(name_set set, const char *name) {
    size_t at = XXH3_64bits(name, strlen(name)) % set.size;
    for (; set.names[at]; at = (at + 1) % set.size)
        if (strcmp(set.names[at], name) == 0) return false;
    set.names[at] = name;
    return true;
}

static bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
static bool is_alphanumeric(char c) {
    return wf_is_digit(c) || is_capital(c) || (c >= 'a' && c <= 'z');
}

// C keeps names such as __LINE__ and _Pragma for itself.
static bool is_identifier(const char *name) {
    size_t size = 0;
    while (is_alphanumeric(name[size]) || name[size] == '_') size++;
    if (size == 0 || size > LONGEST_NAME || name[size] || wf_is_digit(name[0])) return false;
    return name[0] != '_' || (name[1] != '_' && !is_capital(name[1]));
}

// A set of the reserved words and the standard headers' macros, with room for `more` names.
static name_set reserve_names(size_t more, wf_arena *arena) {
    static const char folder[] = "stdlib/include/", directive[] = "\n#define ";
    const char **macros = NULL;
    size_t count = 0;
    for (const wf_embedded *file = wf_embedded_files; file->path; file++) {
        if (strncmp(file->path, folder, strlen(folder)) != 0) continue;
        for (const char *at = file->text; (at = strstr(at, directive));) {
            at += strlen(directive);
            WF_PUSH(arena, macros, count, wf_arena_copy(arena, at, strcspn(at, " (\n")));
        }
    }
    name_set set = new_set(WF_COUNT_OF(reserved) + count + more, arena);
    for (size_t i = 0; i < WF_COUNT_OF(reserved); i++) add(set, reserved[i]);
    for (size_t i = 0; i < count; i++) add(set, macros[i]);
    return set;
}

// Joins the name's letters and digits by single underscores, and numbers it if that is taken.
static const char *invent_name(const char *column, int number, name_set taken, wf_arena *arena) {
    char *name = wf_arena_alloc(arena, LONGEST_NAME + SUFFIX_BYTES, 1), *end = name;
    for (const char *at = column; *at && end < name + LONGEST_NAME; at++) {
        if (!is_alphanumeric(*at)) continue;
        if (end == name && wf_is_digit(*at))
            *end++ = '_';
        else if (end > name && !is_alphanumeric(at[-1]))
            *end++ = '_';
        *end++ = *at;
    }
    if (end == name) end += snprintf(name, LONGEST_NAME, "column_%d", number);
    if (strcmp(name, column) == 0) *end++ = '_'; // it is reserved
    for (int rival = 2; !add(taken, name); rival++) snprintf(end, SUFFIX_BYTES - 2, "_%d", rival);
    return name;
}

static bool is_utf8(const char *text) {
    uint32_t point;
    for (int size; *text; text += size)
        if ((size = wf_utf8_decode(text, &point)) == 0) return false;
    return true;
}

// Octal escapes have a fixed length, so no digit that follows can join them.
static void put_string(wf_text *out, const char *text) {
    wf_text_put(out, "\"");
    for (int size; *text; text += size) {
        uint32_t point;
        size = wf_utf8_decode(text, &point);
        char character[5] = "";
        memcpy(character, text, (size_t)size);
        if (*text == '"' || *text == '\\') wf_text_put(out, "\\");
        size_t before = out->size;
        if (wf_put_harmless(out, character) == 1) continue;
        out->size = before;
        for (int i = 0; i < size; i++) wf_text_printf(out, "\\%03o", (unsigned char)text[i]);
    }
    wf_text_put(out, "\"");
}

static void put_comment(wf_text *out, const wf_stored_column *column, const char *refusal) {
    wf_text_put(out, "// ");
    wf_put_harmless(out, column->name ? column->name : "the array");
    wf_text_put(out, " (");
    wf_put_harmless(out, column->file_type);
    wf_text_put(out, ") cannot be read: ");
    wf_put_harmless(out, refusal);
    wf_text_put(out, ".\n");
}

static void put_input(wf_text *out, const wf_stored_column *column, const char *name) {
    wf_text_printf(out, "input %s %s%s", wf_spell_type(&column->shape), name,
                   wf_spell_dimensions(&column->shape).text);
    if (column->name && column->name != name) {
        wf_text_put(out, " from ");
        put_string(out, column->name);
    }
    wf_text_put(out, ";\n");
}

// Says why the language has no type for a shape, or is NULL.
static const char *refuse_shape(const wf_shape *shape) {
    if (shape->rank + shape->open + shape->nested > WF_MAX_RANK)
        return "it has too many dimensions for an input";
    return wf_shape_width(shape) > WF_MAX_LOCAL_VALUES ? "it is too large for an input" : NULL;
}

void wf_declare_columns(const wf_catalog *catalog, wf_arena *arena, wf_text *out) {
    size_t count = (size_t)catalog->column_count;
    name_set seen = new_set(count, arena), taken = reserve_names(count, arena);
    const char **names = WF_NEW(arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = catalog->columns[i].name ? catalog->columns[i].name : "x";
        if (is_identifier(name) && add(taken, name)) names[i] = name;
    }
    for (size_t i = 0; i < count; i++) {
        const wf_stored_column *column = &catalog->columns[i];
        const char *name = column->name ? column->name : "x", *refusal = column->refusal;
        if (!add(seen, name)) refusal = "an earlier column has the same name";
        if (!refusal && !is_utf8(name)) refusal = "its name is not UTF-8 text";
        if (!refusal) refusal = refuse_shape(&column->shape);
        if (refusal) {
            put_comment(out, column, refusal);
            continue;
        }
        if (catalog->lengths && catalog->lengths[i] != catalog->entries)
            wf_text_printf(out, "// Its length is %" PRIu64 ", not %" PRIu64 ": ",
                           catalog->lengths[i], catalog->entries);
        put_input(out, column, names[i] ? names[i] : invent_name(name, (int)i + 1, taken, arena));
    }
}

typedef struct request {
    const char *tree;
    wf_text *out;
} request;

static wf_status declare_tree(wf_visit *visit, void *context, wf_error *err) {
    const request *r = context;
    wf_catalog catalog;
    WF_TRY(wf_visit_catalog(visit, r->tree, NULL, 0, &catalog, err));
    if (catalog.column_count == 0) wf_text_put(r->out, "// There are no columns.\n");
    wf_declare_columns(&catalog, &visit->arena, r->out);
    return wf_text_status(r->out, err);
}

wf_status wf_source_declare(const char *path, const wf_file_format *formats, const char *csv,
                            const char *tree, wf_text *out, wf_error *err) {
    return wf_visit_any_file(path, formats, csv, declare_tree, &(request){tree, out}, err);
}
