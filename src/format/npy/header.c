// header.c: parses the Python literal that describes a .npy file's array.
#include "format/npy/header.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/unicode.h"

enum { MAGIC_BYTES = 6, LONGEST_HEADER = 1 << 22, MOST_DIMENSIONS = 64, DEEPEST_RECORD = 16 };

typedef struct dimensions {
    int rank;
    uint64_t extents[MOST_DIMENSIONS];
} dimensions;

typedef struct parser {
    const char *at; // the text ends in a NUL
    bool failed, pickled;
    wf_arena *arena;
    wf_npy_header *header;
} parser;

static bool accept(parser *p, const char *token) {
    p->at += strspn(p->at, " \t\r\n");
    if (p->failed || strncmp(p->at, token, strlen(token)) != 0) return false;
    p->at += strlen(token);
    return true;
}

static void expect(parser *p, const char *token) { p->failed |= !accept(p, token); }

// Steps to the next item of a tuple, list or dict. Returns false at its end.
static bool next_item(parser *p, const char *closer, bool first) {
    if (!first && !accept(p, ",")) {
        expect(p, closer);
        return false;
    }
    return !accept(p, closer) && !p->failed;
}

// The character that an escape stands for, and in *size how long the escape is. It is 0 for one
// that Python does not know, and for what no name can hold: a NUL, or half of a surrogate pair.
static uint32_t read_escape(const char *escape, size_t *size) {
    static const char letters[] = "abfnrtv\\'\"", meanings[] = "\a\b\f\n\r\t\v\\'\"";
    const char *letter = escape[1] ? strchr(letters, escape[1]) : NULL;
    *size = 2;
    if (letter) return (uint32_t)meanings[letter - letters];
    size_t hex = escape[1] == 'x' ? 2 : escape[1] == 'u' ? 4 : escape[1] == 'U' ? 8 : 0;
    const char *first = escape + (hex ? 2 : 1);
    char digits[9] = "";
    size_t count = 0;
    while (count < (hex ? hex : 3) && first[count] &&
           strchr(hex ? "0123456789abcdefABCDEF" : "01234567", first[count]))
        count++;
    *size = (size_t)(first - escape) + count;
    unsigned long code = strtoul(memcpy(digits, first, count), NULL, hex ? 16 : 8);
    return count < hex || code > 0x10ffff || code >> 11 == 0xd800 >> 11 ? 0 : (uint32_t)code;
}

// Works in place, since no character is longer than its escape. Any other escape stays as it is.
static const char *unescape(char *text) {
    char *end = text;
    for (const char *at = text; *at;) {
        size_t size;
        uint32_t code = *at == '\\' ? read_escape(at, &size) : 0;
        if (code) {
            end += wf_utf8_encode(code, end);
            at += size;
        } else {
            *end++ = *at++;
        }
    }
    *end = 0;
    return text;
}

static const char *parse_string(parser *p) {
    accept(p, "u");
    if (!accept(p, "'")) expect(p, "\"");
    if (p->failed) return "";
    char quote = p->at[-1];
    const char *start = p->at;
    while (*p->at && *p->at != quote) p->at += p->at[0] == '\\' && p->at[1] ? 2 : 1;
    const char *text = unescape(wf_arena_copy(p->arena, start, (size_t)(p->at - start)));
    expect(p, quote == '"' ? "\"" : "'");
    return text;
}

static uint64_t multiply(parser *p, uint64_t a, uint64_t b) {
    uint64_t product;
    p->failed |= __builtin_mul_overflow(a, b, &product) || product > INT64_MAX;
    return p->failed ? 0 : product;
}

// dimensions = "(" {integer ","} ")"
static void parse_dimensions(parser *p, dimensions *out) {
    expect(p, "(");
    for (out->rank = 0; next_item(p, ")", out->rank == 0); out->rank++) {
        p->failed |= *p->at < '0' || *p->at > '9' || out->rank == MOST_DIMENSIONS;
        if (p->failed) return;
        char *end;
        out->extents[out->rank] = multiply(p, strtoull(p->at, &end, 10), 1);
        p->at = end + (*end == 'L');
    }
}

static uint64_t product_of(parser *p, const uint64_t *extents, int rank) {
    uint64_t product = 1;
    for (int i = 0; i < rank; i++) product = multiply(p, product, extents[i]);
    return product;
}

static bool find_type(char kind, uint64_t size, wf_type *out) {
    *out = WF_F32;
    if (kind == 'f' && size == 2) return true;
    for (*out = WF_BOOL; *out <= WF_F64; (*out)++) {
        char own = *out == WF_BOOL           ? 'b'
                   : wf_type_is_float(*out)  ? 'f'
                   : wf_type_is_signed(*out) ? 'i'
                                             : 'u';
        if (own == kind && wf_type_size(*out) == size) return true;
    }
    *out = WF_U8;
    return false;
}

// Puts dimensions in front of those that a column has.
static void prepend_extents(wf_stored_column *column, const uint64_t *extents, int rank) {
    wf_shape *shape = &column->shape;
    if (shape->rank + rank > WF_MAX_RANK) column->refusal = "it has too many dimensions";
    uint64_t width = 1;
    for (int i = 0; i < shape->rank + rank && !column->refusal; i++) {
        uint64_t extent = i < rank ? extents[i] : (uint64_t)shape->extents[i - rank];
        if (extent > WF_MAX_CHUNK || (width *= extent ? extent : 1) > WF_MAX_CHUNK)
            column->refusal = "its entries are too large";
    }
    if (column->refusal) return;
    memmove(shape->extents + rank, shape->extents, (size_t)shape->rank * sizeof shape->extents[0]);
    for (int i = 0; i < rank; i++) shape->extents[i] = (int32_t)extents[i];
    shape->rank += rank;
}

// Adds a column of a dtype such as "<f8" at `offset`, and returns the dtype's size.
static uint64_t add_column(parser *p, const char *name, const char *dtype, uint64_t offset) {
    const char *kind = dtype + (*dtype && strchr("<>|=", *dtype));
    p->pickled |= *kind == 'O';
    p->failed |= !*kind || kind[1] < '0' || kind[1] > '9';
    if (p->failed) return 0;
    uint64_t size = multiply(p, strtoull(kind + 1, NULL, 10), *kind == 'U' ? 4 : 1);
    if (name && !*name && *kind == 'V') return size; // padding

    wf_stored_column column = {.name = name, .file_type = dtype};
    wf_npy_field field = {
        .offset = offset, .big_endian = *dtype == '>', .is_complex = *kind == 'c'};
    field.value_size = field.is_complex ? size / 2 : size;
    if (!find_type(field.is_complex ? 'f' : *kind, field.value_size, &column.shape.type))
        column.refusal = "only bools, integers and floats of up to 64 bits can be read";
    if (field.is_complex) prepend_extents(&column, (const uint64_t[]){2}, 1);
    wf_npy_header *header = p->header;
    int fields = header->count;
    WF_PUSH(p->arena, header->fields, fields, field);
    WF_PUSH(p->arena, header->columns, header->count, column);
    return size;
}

static uint64_t parse_dtype(parser *, const char *name, uint64_t offset, int depth);

// field = "(" (name | "(" title "," name ")") "," dtype ["," dimensions] ")"
static uint64_t parse_field(parser *p, const char *outer, uint64_t offset, int depth) {
    expect(p, "(");
    bool titled = accept(p, "(");
    const char *name = parse_string(p);
    if (titled) {
        expect(p, ",");
        name = parse_string(p);
        expect(p, ")");
    }
    if (outer && *name) {
        char *path = wf_arena_alloc(p->arena, strlen(outer) + strlen(name) + 2, 1);
        stpcpy(stpcpy(stpcpy(path, outer), "."), name);
        name = path;
    }
    expect(p, ",");
    accept(p, "");
    bool is_record = *p->at == '[';
    int first = p->header->count;
    uint64_t size = parse_dtype(p, name, offset, depth + 1);
    if (!next_item(p, ")", false)) return size;

    dimensions array;
    parse_dimensions(p, &array);
    expect(p, ")");
    for (int i = first; i < p->header->count; i++) {
        if (is_record) p->header->columns[i].refusal = "it lies in an array of records";
        prepend_extents(&p->header->columns[i], array.extents, array.rank);
    }
    return multiply(p, size, product_of(p, array.extents, array.rank));
}

// dtype = string | "[" {field ","} "]"
static uint64_t parse_dtype(parser *p, const char *name, uint64_t offset, int depth) {
    p->failed |= depth > DEEPEST_RECORD;
    if (!accept(p, "[")) return add_column(p, name, parse_string(p), offset);
    uint64_t size = 0;
    for (bool first = true; next_item(p, "]", first); first = false)
        size = multiply(p, size + parse_field(p, name, offset + size, depth), 1);
    return size;
}

// header = "{" {key ":" value ","} "}", with each of the three keys once
static void parse_header(parser *p, dimensions *shape) {
    static const char *const keys[] = {"descr", "fortran_order", "shape"};
    bool seen[WF_COUNT_OF(keys)] = {false};
    expect(p, "{");
    for (bool first = true; next_item(p, "}", first); first = false) {
        const char *key = parse_string(p);
        expect(p, ":");
        size_t which = 0;
        while (which < WF_COUNT_OF(keys) && strcmp(key, keys[which]) != 0) which++;
        p->failed |= which == WF_COUNT_OF(keys) || seen[which];
        if (p->failed) return;
        seen[which] = true;
        if (which == 0) p->header->row_size = parse_dtype(p, NULL, 0, 0);
        if (which == 1) p->header->fortran_order = accept(p, "True");
        if (which == 1 && !p->header->fortran_order) expect(p, "False");
        if (which == 2) parse_dimensions(p, shape);
    }
    p->failed |= !seen[0] || !seen[1] || !seen[2];
}

// The first dimension counts entries, and the others go to each column.
static void apply_shape(parser *p, const dimensions *shape) {
    wf_npy_header *header = p->header;
    int inner = shape->rank ? shape->rank - 1 : 0;
    uint64_t items = product_of(p, shape->extents + 1, inner);
    header->entries = shape->rank ? shape->extents[0] : 1;
    header->row_size = multiply(p, header->row_size, items);
    header->fortran_order &= items > 1;
    for (int i = 0; i < header->count; i++) {
        wf_stored_column *column = &header->columns[i];
        if (column->name && items != 1)
            column->refusal = "an array of records must have one dimension";
        prepend_extents(column, shape->extents + 1, inner);
        header->fields[i].shape = column->shape;
        if (!column->refusal)
            column->bytes = column->file_bytes = header->entries * header->fields[i].value_size *
                                                 (uint64_t)wf_shape_width(&column->shape);
    }
}

// Before version 3 the text is Latin-1.
static const char *as_utf8(const uint8_t *latin1, size_t size, wf_arena *arena) {
    char *text = wf_arena_alloc(arena, 2 * size + 1, 1), *end = text;
    for (size_t i = 0; i < size; i++) end += wf_utf8_encode(latin1[i], end);
    return text;
}

wf_status wf_npy_read_header(const wf_input_file *file, const wf_zip_member *member,
                             wf_arena *arena, wf_npy_header *out, wf_error *err) {
    uint8_t start[MAGIC_BYTES + 6], *version = start + MAGIC_BYTES;
    WF_TRY(wf_zip_read_head(file, member, sizeof start, start, err));
    if (memcmp(start, "\x93NUMPY", MAGIC_BYTES) != 0)
        return wf_fail(err, WF_EDATA, "damaged: it does not begin as a .npy file does");
    if (version[0] < 1 || version[0] > 3)
        return wf_fail(err, WF_EDATA, "version %d.%d of the .npy format is not supported",
                       version[0], version[1]);
    uint32_t size = 0; // little-endian, like the host
    size_t size_at = MAGIC_BYTES + 2, size_bytes = version[0] == 1 ? 2 : 4;
    memcpy(&size, start + size_at, size_bytes);
    if (size > LONGEST_HEADER || size_at + size_bytes + size > member->size)
        return wf_fail(err, WF_EDATA, "truncated or damaged: its header claims %" PRIu32 " bytes",
                       size);
    uint8_t *bytes = wf_arena_alloc(arena, size_at + size_bytes + size + 1, 1);
    WF_TRY(wf_zip_read_head(file, member, size_at + size_bytes + size, bytes, err));
    bytes += size_at + size_bytes;

    *out = (wf_npy_header){.data_at = size_at + size_bytes + size};
    const char *text = version[0] < 3 ? as_utf8(bytes, size, arena) : (const char *)bytes;
    parser p = {.at = text, .arena = arena, .header = out};
    dimensions shape = {0};
    parse_header(&p, &shape);
    if (!p.failed) apply_shape(&p, &shape);
    uint64_t data_size = multiply(&p, out->entries, out->row_size);
    out->pickled = p.pickled;
    if (p.pickled) return wf_fail(err, WF_EDATA, "it holds pickled Python objects, not numbers");
    if (p.failed || p.at[strspn(p.at, " \t\r\n")])
        return wf_fail(err, WF_EDATA, "damaged: its header is malformed near byte %zu",
                       size_at + size_bytes + (size_t)(p.at - text));
    // Bytes to spare mean a damaged shape or several saved arrays. Either would lose events.
    if (data_size != member->size - out->data_at)
        return wf_fail(err, WF_EDATA,
                       "%s: its header promises %" PRIu64 " bytes of values, but %" PRIu64
                       " follow",
                       data_size > member->size - out->data_at ? "truncated"
                                                               : "damaged, or more than one array",
                       data_size, member->size - out->data_at);
    return WF_OK;
}
