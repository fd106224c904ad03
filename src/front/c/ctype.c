// ctype.c: makes, compares, measures and describes types.
#include "front/c/ctype.h"

#include <string.h>

#define NUMBER(type) [type] = {.kind = TYPE_NUMBER, .number = (type)}

static const wf_type word_of_size[] = {[1] = WF_U8, [2] = WF_U16, [4] = WF_U32, [8] = WF_U64};

const wf_ctype *wf_number_type(wf_type type) {
    static const wf_ctype numbers[] = {NUMBER(WF_BOOL), NUMBER(WF_I8),  NUMBER(WF_U8),
                                       NUMBER(WF_I16),  NUMBER(WF_U16), NUMBER(WF_I32),
                                       NUMBER(WF_U32),  NUMBER(WF_I64), NUMBER(WF_U64),
                                       NUMBER(WF_F32),  NUMBER(WF_F64)};
    return &numbers[type];
}

const wf_ctype *wf_void_type(void) {
    static const wf_ctype nothing = {.kind = TYPE_VOID};
    return &nothing;
}

const wf_ctype *wf_new_type(wf_compiler *c, wf_ctype type) {
    return wf_arena_copy(&c->arena, &type, sizeof type);
}

const wf_ctype *wf_const_type(wf_compiler *c, const wf_ctype *type) {
    wf_ctype copy = *type;
    copy.constant = true;
    if (type->kind == TYPE_ARRAY) copy.base = wf_const_type(c, type->base);
    return wf_new_type(c, copy);
}

const wf_ctype *wf_changeable_type(wf_compiler *c, const wf_ctype *type) {
    wf_ctype copy = *type;
    copy.constant = false;
    copy.width = copy.shift = 0;
    if (type->kind == TYPE_ARRAY) copy.base = wf_changeable_type(c, type->base);
    return wf_new_type(c, copy);
}

const wf_ctype *wf_pointer_to(wf_compiler *c, const wf_ctype *type) {
    if (type->kind == TYPE_FUNCTION && !type->is_pointer) {
        wf_ctype pointer = *type;
        pointer.is_pointer = true;
        return wf_new_type(c, pointer);
    }
    int depth = 0;
    for (const wf_ctype *t = type; t; t = t->base)
        if (++depth > MAX_DEPTH) wf_reject(c, c->token->where, "this is nested too deeply");
    return wf_new_type(c, (wf_ctype){TYPE_POINTER, .base = type, .order = type->order});
}

const wf_ctype *wf_array_of(wf_compiler *c, const wf_ctype *element, int64_t length,
                            wf_inst *extent, wf_location where) {
    wf_require_object(c, element, where);
    int rank = 1;
    for (const wf_ctype *t = element; t->kind == TYPE_ARRAY; t = t->base) rank++;
    if (rank > WF_MAX_RANK) wf_reject(c, where, "an array has at most %d dimensions", WF_MAX_RANK);
    for (int i = 0; i < wf_leaf_count(element); i++)
        if (length > WF_MAX_LOCAL_VALUES / wf_leaf_of(element, i).count)
            wf_reject(c, where, "an array holds at most %d values; put more in a table",
                      WF_MAX_LOCAL_VALUES);
    return wf_new_type(c, (wf_ctype){TYPE_ARRAY, element->constant, .base = element,
                                     .length = (int32_t)length, .extent = extent,
                                     .order = element->order});
}

static int64_t round_up(int64_t size, int64_t unit) { return (size + unit - 1) / unit * unit; }

static const wf_member *member_with(const wf_struct_type *record, const wf_name *name) {
    for (const wf_member *m = record->members; m < record->members + record->member_count; m++)
        if (m->name ? m->name->name == name : member_with(m->type->record, name) != NULL) return m;
    return NULL;
}

static void reject_twins(wf_compiler *c, const wf_struct_type *record, const wf_member *added) {
    wf_spend(c, c->token->where, record->leaf_count + record->member_count);
    if (added->name && member_with(record, added->name->name))
        wf_reject(c, added->name->where, "the %s has two members named '%s'",
                  record->is_union ? "union" : "struct", added->name->name->text);
    for (int i = 0; !added->name && i < added->type->record->member_count; i++)
        reject_twins(c, record, &added->type->record->members[i]);
}

// A union's words are numbers of its members' type if they have only one, and otherwise bits.
static void share_words(wf_compiler *c, wf_struct_type *record, const wf_ctype *member,
                        wf_location where) {
    if (wf_holds_pointers(member))
        wf_reject(c, where, "a union holds numbers, not pointers; use a struct");
    if (!record->leaf_count)
        WF_PUSH(&c->arena, record->leaves, record->leaf_count, wf_leaf_of(member, 0));
    wf_type word = record->leaves->type;
    for (int i = 0; i < wf_leaf_count(member); i++)
        if (wf_leaf_of(member, i).type != word) word = word_of_size[record->alignment];
    int64_t count = record->size / (int64_t)wf_type_size(word);
    if (count > WF_MAX_LOCAL_VALUES)
        wf_reject(c, where, "a union holds at most %d values", WF_MAX_LOCAL_VALUES);
    *record->leaves = (wf_leaf){"", word, count > 1, .count = (int32_t)count};
}

static void reach(wf_struct_type *record, int64_t end) {
    if (end > record->end) record->end = end;
    if (record->alignment) record->size = round_up(record->end, 8 * record->alignment) / 8;
}

void wf_add_member(wf_compiler *c, wf_struct_type *record, wf_declared member, wf_location where) {
    const char *name = member.name ? member.name->name->text : "";
    wf_require_object(c, member.type, where);
    if (wf_is_variable(member.type))
        wf_reject(c, where, "member '%s' needs a constant size, or to be a pointer", name);
    int64_t alignment = wf_alignment(member.type), width = member.type->width;
    int64_t start = record->is_union ? 0
                    : width          ? record->end
                                     : round_up(record->end, 8 * alignment);
    wf_member added = {member.name, member.type, record->leaf_count,
                       (start - member.type->shift) / 8};
    reject_twins(c, record, &added);
    WF_PUSH(&c->arena, record->members, record->member_count, added);
    if (alignment > record->alignment) record->alignment = alignment;
    if (!width) width = 8 * wf_fixed_size(member.type);
    record->used += width;
    reach(record, start + width);
    record->holds_pointers |= wf_holds_pointers(member.type);
    if (record->is_union) {
        share_words(c, record, member.type, where);
        return;
    }

    int count = wf_leaf_count(member.type);
    if (record->leaf_count + count > MAX_LEAVES)
        wf_reject(c, where, "a struct has at most %d members, nested ones included", MAX_LEAVES);
    wf_spend(c, where, 16 * (int64_t)count);
    for (int i = 0; i < count; i++) {
        wf_leaf leaf = wf_leaf_of(member.type, i);
        if (member.name) leaf.path = wf_phrase(c, ".%s%s", name, leaf.path);
        leaf.array |= leaf.holds_tags; // so that it is passed as a variable, with its targets
        WF_PUSH(&c->arena, record->leaves, record->leaf_count, leaf);
    }
}

// As in the System V ABI, it takes the next bits that lie in one word of its type. One with no name
// is only a gap.
void wf_add_bit_field(wf_compiler *c, wf_struct_type *record, wf_declared member, int64_t width,
                      wf_location where) {
    if (!wf_is_integer(member.type))
        wf_reject(c, where, "a bit-field is an integer, not %s", wf_describe(c, member.type));
    wf_ctype type = *member.type;
    int word = 8 * (int)wf_type_size(type.number), most = type.number == WF_BOOL ? 1 : word;
    if (width < (member.name != NULL) || width > most)
        wf_reject(c, where, "a bit-field of %s has 1 to %d bits", wf_describe(c, &type), most);
    int64_t start = record->is_union ? 0 : record->end;
    if (!width || start % word + width > word) start = round_up(start, word);
    reach(record, member.name ? start : start + width);
    if (!member.name) return;
    bool is_unsigned = type.enumeration;
    for (int i = 0; is_unsigned && i < type.enumeration->count; i++)
        is_unsigned = type.enumeration->items[i].value >= 0;
    if (is_unsigned) type.number = WF_U32;
    type.width = (int)width;
    type.shift = (int)(start % word);
    wf_add_member(c, record, (wf_declared){member.name, wf_new_type(c, type)}, where);
}

const wf_member *wf_find_member(wf_compiler *c, const wf_ctype *type, const wf_token *name) {
    wf_nearest nearest = {.wanted = name->name->text};
    const wf_struct_type *record = type->record;
    const wf_member *found = member_with(record, name->name);
    if (found) return found;
    for (int i = 0; i < record->member_count; i++)
        if (record->members[i].name)
            wf_nearest_offer(&nearest, record->members[i].name->name->text);
    wf_reject(c, name->where, "%s has no member '%s'%s", wf_describe(c, type), name->name->text,
              wf_suggestion(c, &nearest));
}

const wf_ctype *wf_innermost(const wf_ctype *type) {
    while (type->kind == TYPE_ARRAY) type = type->base;
    return type;
}

bool wf_is_integer(const wf_ctype *type) {
    return type->kind == TYPE_NUMBER && !wf_type_is_float(type->number);
}

bool wf_is_variable(const wf_ctype *type) {
    return type->kind == TYPE_ARRAY && (!type->length || wf_is_variable(type->base));
}

bool wf_holds_pointers(const wf_ctype *type) {
    type = wf_innermost(type);
    return type->kind == TYPE_STRUCT ? type->record->holds_pointers : wf_is_address(type);
}

int wf_leaf_count(const wf_ctype *type) {
    type = wf_innermost(type);
    return type->kind == TYPE_STRUCT ? type->record->leaf_count : wf_is_address(type) ? 4 : 1;
}

wf_leaf wf_leaf_of(const wf_ctype *type, int index) {
    static const char *const parts[] = {"", ".origin", ".extent", ".position"};
    if (type->kind == TYPE_STRUCT) return type->record->leaves[index];
    if (wf_is_address(type)) return (wf_leaf){parts[index], WF_I32, false, 1, .holds_tags = !index};
    if (type->width)
        return (wf_leaf){"", word_of_size[wf_type_size(type->number)], false, 1,
                         .mask = UINT64_MAX >> (64 - type->width) << type->shift};
    if (type->kind != TYPE_ARRAY) return (wf_leaf){"", type->number, false, .count = 1};
    wf_leaf leaf = wf_leaf_of(type->base, index);
    leaf.array = true;
    if (type->length) leaf.count *= type->length;
    return leaf;
}

int64_t wf_fixed_size(const wf_ctype *type) {
    switch (type->kind) {
    case TYPE_NUMBER: return (int64_t)wf_type_size(type->number);
    case TYPE_ARRAY: return (type->length ? type->length : 1) * wf_fixed_size(type->base);
    case TYPE_STRUCT: return type->record->size;
    default: return 8;
    }
}

int64_t wf_alignment(const wf_ctype *type) {
    type = wf_innermost(type);
    return type->kind == TYPE_STRUCT ? type->record->alignment : wf_fixed_size(type);
}

static bool matches(const wf_ctype *, const wf_ctype *, bool loosely);

// Two files that declare a struct alike mean one type.
static bool same_record(wf_struct_type *a, wf_struct_type *b) {
    if (a == b || a->twin == b) return true;
    if (a->unit == b->unit || !a->name != !b->name || (a->name && strcmp(a->name, b->name) != 0))
        return false;
    if (!a->complete || !b->complete) return true;
    if (a->member_count != b->member_count || a->leaf_count != b->leaf_count || a->size != b->size)
        return false;
    for (int i = 0; i < a->member_count; i++) {
        const wf_member *x = &a->members[i], *y = &b->members[i];
        if (!x->name != !y->name || (x->name && x->name->name != y->name->name) ||
            x->offset != y->offset)
            return false;
        if (!(wf_is_address(wf_innermost(x->type)) && wf_is_address(wf_innermost(y->type))) &&
            !matches(x->type, y->type, false))
            return false;
    }
    a->twin = b;
    return true;
}

static bool matches(const wf_ctype *a, const wf_ctype *b, bool loosely) {
    for (; a != b; a = a->base, b = b->base) {
        if (a->kind != b->kind) return false;
        switch (a->kind) {
        case TYPE_VOID: return true;
        case TYPE_NUMBER:
            return a->number == b->number && a->width == b->width && a->shift == b->shift;
        case TYPE_STRUCT: return same_record(a->record, b->record);
        case TYPE_OUTPUT: return a->output_kind == b->output_kind && a->weighted == b->weighted;
        case TYPE_POINTER: break;
        case TYPE_ARRAY:
            if (a->length != b->length && !(loosely && (!a->length || !b->length))) return false;
            break;
        case TYPE_FUNCTION:
            if (a->unspecified || b->unspecified) break;
            if (a->parameter_count != b->parameter_count) return false;
            for (int i = 0; i < a->parameter_count; i++)
                if (!matches(a->parameters[i].type, b->parameters[i].type, loosely)) return false;
        }
    }
    return true;
}

bool wf_same_type(const wf_ctype *a, const wf_ctype *b) { return matches(a, b, false); }
bool wf_compatible(const wf_ctype *a, const wf_ctype *b) { return matches(a, b, true); }

void wf_require_object(wf_compiler *c, const wf_ctype *type, wf_location where) {
    type = wf_innermost(type);
    if (type->kind == TYPE_VOID) wf_reject(c, where, "void cannot be stored; name the real type");
    if (type->kind == TYPE_OUTPUT)
        wf_reject(c, where, "an output can only be filled, or passed on");
    if (type->kind == TYPE_STRUCT && type->record->error)
        wf_raise_for(c, type->record->error, where);
    if (type->kind == TYPE_STRUCT && !type->record->complete)
        wf_reject(c, where, "%s is not defined yet", wf_describe(c, type));
}

const char *wf_describe(wf_compiler *c, const wf_ctype *type) {
    const char *rest = ""; // C writes a type from the inside out
    for (;; type = type->base) {
        const char *name = NULL;
        if (*rest && type->is_pointer) rest = wf_phrase(c, "*%s", rest);
        if (*rest == '*' && (type->kind == TYPE_ARRAY || type->kind == TYPE_FUNCTION))
            rest = wf_phrase(c, "(%s)", rest);
        switch (type->kind) {
        case TYPE_VOID: name = "void"; break;
        case TYPE_NUMBER: name = type->number == WF_I8 ? "char" : wf_type_name(type->number); break;
        case TYPE_STRUCT:
            name = type->record->name       ? type->record->name
                   : type->record->is_union ? "the union"
                                            : "the struct";
            break;
        case TYPE_OUTPUT:
            name = wf_phrase(c, "output %s%s", type->weighted ? "weighted " : "",
                             wf_output_kind_name(type->output_kind));
            break;
        case TYPE_POINTER: rest = wf_phrase(c, "*%s", rest); break;
        case TYPE_ARRAY: rest = wf_phrase(c, "%s[%.d]", rest, type->length); break;
        case TYPE_FUNCTION:
            rest = wf_phrase(c, "%s(", rest);
            for (int i = 0; i < type->parameter_count; i++) {
                const wf_ctype *parameter = type->parameters[i].type;
                rest = wf_phrase(c, "%s%s%s", rest, i ? ", " : "",
                                 parameter->order ? "a function" : wf_describe(c, parameter));
            }
            rest = wf_phrase(c, "%s%s)", rest, type->parameter_count ? "" : "void");
        }
        if (name) return wf_phrase(c, "%s%s%s", name, *rest && *rest != '[' ? " " : "", rest);
    }
}
