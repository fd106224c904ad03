// types.c: parses the names of types, and finds classes in the file's descriptions.
#include "format/root/types.h"

#include "format/root/refusal.h"

enum { MOST_MEMBERS = 1 << 12 }; // of one type, through all depths

static const wf_root_number numbers[] = {
    {WF_F32, false, 5, "TLeafF", {"float", "Float_t"}},
    {WF_BOOL, false, 18, "TLeafO", {"bool", "Bool_t"}},
    {WF_I32, false, 3, "TLeafI", {"int", "Int_t", "int32_t"}},
    {WF_U32, false, 13, "TLeafI", {"unsigned int", "UInt_t", "uint32_t", "unsigned"}},
    {WF_F64, false, 8, "TLeafD", {"double", "Double_t"}},
    {WF_I8, false, 1, "TLeafB", {"char", "Char_t", "int8_t", "signed char"}},
    {WF_U8, false, 11, "TLeafB", {"unsigned char", "UChar_t", "uint8_t"}},
    {WF_I16, false, 2, "TLeafS", {"short", "Short_t", "int16_t"}},
    {WF_U16, false, 12, "TLeafS", {"unsigned short", "UShort_t", "uint16_t"}},
    {WF_I64, false, 16, "TLeafL", {"Long64_t", "long long", "int64_t"}},
    {WF_U64, false, 17, "TLeafL", {"ULong64_t", "unsigned long long", "uint64_t"}},
    {WF_I64, false, 4, "TLeafG", {"long", "Long_t"}},
    {WF_U64, false, 14, "TLeafG", {"unsigned long", "ULong_t", "size_t"}},
    {WF_F32, true, 19, "TLeafF16", {"Float16_t"}},
    {WF_F64, true, 9, "TLeafD32", {"Double32_t"}},
    {WF_I32, false, 6, "", {"int"}}, // the counter of an array
};

#define NUMBERS_END (numbers + WF_COUNT_OF(numbers))

const wf_root_number *wf_root_number_of_leaf(const wf_root_leaf *leaf) {
    for (const wf_root_number *n = numbers; n < NUMBERS_END; n++)
        if (wf_root_is(leaf->class_name, n->leaf_class) &&
            (!wf_type_is_integer(n->type) || wf_type_is_signed(n->type) != leaf->is_unsigned))
            return n;
    return NULL;
}

const wf_root_number *wf_root_number_of_code(int streamer_type) {
    if (streamer_type >= WF_ROOT_COUNTED_ARRAY + WF_ROOT_FIXED_ARRAY) return NULL;
    for (const wf_root_number *n = numbers; n < NUMBERS_END; n++)
        if (n->streamer_type == streamer_type % WF_ROOT_FIXED_ARRAY) return n;
    return NULL;
}

static const wf_root_number *number_named(wf_root_string name) {
    for (const wf_root_number *n = numbers; n < NUMBERS_END; n++)
        for (int i = 0; n->names[i]; i++)
            if (wf_root_is(name, n->names[i])) return n;
    return NULL;
}

static wf_root_string after(wf_root_string text, size_t count) {
    return (wf_root_string){text.text + count, text.size - count};
}

static wf_root_string bare(wf_root_string name) {
    static const char *const prefixes[] = {" ", "const ", "std::"};
    for (size_t i = 0; i < WF_COUNT_OF(prefixes); i++)
        if (wf_root_starts_with(name, prefixes[i])) name = after(name, strlen(prefixes[i]));
    while (name.size && name.text[name.size - 1] == ' ') name.size--;
    return name;
}

// Takes the next of a template's arguments.
static wf_root_string next_argument(wf_root_string *rest) {
    size_t size = 0;
    for (int depth = 0; size < rest->size && (depth || rest->text[size] != ','); size++)
        depth += (rest->text[size] == '<') - (rest->text[size] == '>');
    wf_root_string argument = {rest->text, size};
    *rest = after(*rest, size + (size < rest->size));
    return bare(argument);
}

// The first three are vectors.
static const struct container {
    const char *opening;
    bool is_map;
} containers[] = {{"vector<", false},      {"ROOT::VecOps::RVec<", false},
                  {"ROOT::RVec<", false},  {"list<", false},
                  {"deque<", false},       {"set<", false},
                  {"multiset<", false},    {"unordered_set<", false},
                  {"map<", true},          {"multimap<", true},
                  {"unordered_map<", true}};

static const struct container *container_named(wf_root_string name, wf_root_string *arguments) {
    for (const struct container *c = containers; c < containers + WF_COUNT_OF(containers); c++) {
        if (!wf_root_starts_with(name, c->opening) || name.text[name.size - 1] != '>') continue;
        *arguments = after(name, strlen(c->opening));
        arguments->size--;
        return c;
    }
    return NULL;
}

const wf_root_number *wf_root_number_of_vector(const char *type_name) {
    wf_root_string arguments;
    const struct container *container =
        container_named(bare((wf_root_string){type_name, strlen(type_name)}), &arguments);
    return container && container < containers + 3 ? number_named(next_argument(&arguments)) : NULL;
}

wf_root_type wf_root_type_around(wf_arena *arena, wf_root_type type, const wf_root_type *members,
                                 int count) {
    type.members = wf_arena_copy(arena, members, (size_t)count * sizeof *members);
    type.member_count = count;
    return type;
}

typedef struct parser {
    wf_root_streamers *streamers;
    wf_arena *arena;
    int members; // so far
} parser;

static const char *keep(const parser *p, wf_root_string string) {
    return wf_arena_copy(p->arena, string.text, string.size);
}

static wf_root_type unknown(const char *refusal) {
    return (wf_root_type){WF_ROOT_UNKNOWN, .refusal = refusal};
}

static wf_root_type padding(uint32_t size) { return (wf_root_type){WF_ROOT_PADDING, .size = size}; }

static wf_root_type numbers_of(const wf_root_number *number, uint32_t length, const char *range) {
    wf_root_type type = {WF_ROOT_NUMBERS, .shape = {number->type, .rank = length > 0}};
    if (length > WF_ROOT_WIDEST_ENTRY) return unknown(WF_ROOT_TOO_WIDE);
    if (number->packed && !wf_root_parse_packing(number->type, range, &type.packing))
        return unknown(WF_ROOT_UNKNOWN_RANGE);
    type.shape.extents[0] = (int32_t)length;
    type.size = (uint32_t)wf_root_packed_size(number->type, &type.packing) * (length ? length : 1);
    return type;
}

// A TRef and a TRefArray write themselves. Both hold the fUniqueID of what they refer to.
static wf_root_type reference(const parser *p, bool is_array) {
    wf_root_type id = {WF_ROOT_NUMBERS, .type_name = "unsigned int", .size = 4,
                       .shape.type = WF_U32};
    wf_root_type list = {WF_ROOT_LIST, "refs", "TRefArray", .size = 6};
    wf_root_type many[] = {{.kind = WF_ROOT_TOBJECT},
                           {.kind = WF_ROOT_STRING},
                           wf_root_type_around(p->arena, list, &id, 1)};
    id.name = "ref";
    wf_root_type one[] = {padding(2), id, padding(6)};
    return wf_root_type_around(p->arena, (wf_root_type){WF_ROOT_CLASS, .framed = is_array},
                               is_array ? many : one, 3);
}

static wf_root_type named(parser *, wf_root_string name, int32_t version, int depth);

static wf_root_type of_member(parser *p, const wf_root_member *member, int depth) {
    enum { BASE, OBJECT = 61, ANY, STRING = 65, TOBJECT, TNAMED, CONTAINER = 300, OLD = 500 };
    uint32_t code = member->type;
    const wf_root_number *number =
        code < WF_ROOT_COUNTED_ARRAY ? wf_root_number_of_code((int)code) : NULL;
    bool is_base = wf_root_is(member->type_name, "BASE");
    bool is_object = code == BASE || code == OBJECT || code == ANY || code == CONTAINER ||
                     code == OLD || (code >= STRING && code <= TNAMED);
    wf_root_type type;
    if (is_base)
        type = named(p, member->name, -1, depth);
    else if (number)
        type = numbers_of(number, member->array_length, keep(p, member->comment));
    else if (is_object && !member->array_length)
        type = named(p, member->type_name, -1, depth);
    else if (member->type_name.size && member->type_name.text[member->type_name.size - 1] == '*')
        type = unknown("it is a pointer");
    else
        type = unknown(member->array_length ? "it is an array of objects"
                                            : "the way in which it is streamed is not supported");
    type.framed |= type.is_container;
    type.is_base = is_base && !type.is_container;
    type.name = is_base ? NULL : keep(p, member->name);
    if (!is_base) type.type_name = keep(p, member->type_name);
    return type;
}

// What the file says of these is not what their own code writes.
static bool writes_itself(wf_root_string name) {
    static const char *const prefixes[] = {"TArray",    "TClonesArray", "TObjArray", "TList",
                                           "THashList", "TMap",         "TDatime",   "TMatrixTSym"};
    for (size_t i = 0; i < WF_COUNT_OF(prefixes); i++)
        if (wf_root_starts_with(name, prefixes[i])) return true;
    return false;
}

static wf_root_type of_class(parser *p, wf_root_string name, int32_t version, int depth) {
    wf_root_description description;
    if (writes_itself(name)) return unknown("its class is written by code of its own");
    if (!wf_root_describe_class(p->streamers, name, version, &description))
        return unknown("the file does not describe its class");
    wf_root_type type = {WF_ROOT_CLASS, .framed = true, .version = description.version,
                         .checksum = description.checksum};
    for (uint32_t i = 0; i < description.member_count; i++) {
        wf_root_member member;
        if (++p->members > MOST_MEMBERS) return unknown("its class has too many members");
        if (!wf_root_next_member(&description, &member))
            return unknown("the file's description of its class is damaged");
        if (wf_root_is(member.name, "This")) return unknown("it is a collection of a custom kind");
        wf_root_type found = of_member(p, &member, depth + 1);
        WF_PUSH(p->arena, type.members, type.member_count, found);
    }
    return type;
}

static wf_root_type of_container(parser *p, bool is_map, wf_root_string arguments, int depth) {
    wf_root_type item = named(p, next_argument(&arguments), -1, depth + 1 + is_map);
    if (is_map) {
        wf_root_type pair[] = {item, named(p, next_argument(&arguments), -1, depth + 2)};
        pair[0].name = "first";
        pair[1].name = "second";
        item = wf_root_type_around(p->arena, (wf_root_type){.kind = WF_ROOT_CLASS}, pair, 2);
    }
    return wf_root_type_around(p->arena, (wf_root_type){WF_ROOT_LIST, .is_container = true}, &item,
                               1);
}

static wf_root_type named(parser *p, wf_root_string name, int32_t version, int depth) {
    name = bare(name);
    wf_root_string arguments;
    const wf_root_number *number = number_named(name);
    const struct container *container = container_named(name, &arguments);
    wf_root_type type;
    if (depth >= WF_ROOT_DEEPEST_TYPE - 2)
        type = unknown(WF_ROOT_TOO_DEEP);
    else if (number)
        type = numbers_of(number, 0, "");
    else if (name.size && name.text[name.size - 1] == '*')
        type = unknown("it is a pointer");
    else if (container)
        type = of_container(p, container->is_map, arguments, depth);
    else if (wf_root_is(name, "string") || wf_root_is(name, "TString"))
        type = (wf_root_type){WF_ROOT_STRING, .is_container = *name.text == 's'};
    else if (wf_root_is(name, "TObject"))
        type = (wf_root_type){.kind = WF_ROOT_TOBJECT};
    else if (wf_root_is(name, "TRef") || wf_root_is(name, "TRefArray"))
        type = reference(p, wf_root_is(name, "TRefArray"));
    else
        type = of_class(p, name, version, depth);
    type.type_name = keep(p, name);
    return type;
}

wf_root_type wf_root_type_named(wf_root_streamers *streamers, const char *name, int32_t version) {
    return named(&(parser){streamers, streamers->arena, 0}, (wf_root_string){name, strlen(name)},
                 version, 0);
}

wf_root_type wf_root_type_of_member(wf_root_streamers *streamers, const wf_root_member *member) {
    return of_member(&(parser){streamers, streamers->arena, 0}, member, 0);
}

static void copy_members(wf_arena *arena, wf_root_type *type) {
    type->name = type->type_name = type->refusal = NULL;
    if (type->member_count)
        *type = wf_root_type_around(arena, *type, type->members, type->member_count);
    for (int i = 0; i < type->member_count; i++) copy_members(arena, &type->members[i]);
}

const wf_root_type *wf_root_type_copy(wf_arena *arena, const wf_root_type *type) {
    wf_root_type *copy = wf_arena_copy(arena, type, sizeof *type);
    copy_members(arena, copy);
    return copy;
}
