// columns.c: works out what each branch holds, or why it cannot be read.
#include "format/root/columns.h"

#include <stdlib.h>

#include "format/root/refusal.h"
#include "format/root/streamers.h"

enum {
    COLLECTION = 300, // two streamer types
    OLD_COLLECTION = 500,
    // The roles of a TBranchElement that holds a split collection's length, or one of its members.
    SPLIT_CLONES = 3,
    SPLIT_COLLECTION = 4,
    CLONES_MEMBER = 31,
    COLLECTION_MEMBER = 41,
    VECTOR_HEADER_BYTES = 10, // a byte count, a version and a length
};

static const char UNKNOWN_RANGE[] = "the range of its packed floats is not understood";

static const struct number {
    wf_type type;
    bool packed;
    int streamer_type;
    const char *leaf_class; // an unsigned type shares that of its signed twin
    const char *names[5];
} numbers[] = {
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

static const struct number *number_of_leaf(const wf_root_leaf *leaf) {
    for (const struct number *n = numbers; n < NUMBERS_END; n++)
        if (wf_root_is(leaf->class_name, n->leaf_class) &&
            (!wf_type_is_integer(n->type) || wf_type_is_signed(n->type) != leaf->is_unsigned))
            return n;
    return NULL;
}

static const struct number *number_of_streamer_type(int streamer_type) {
    if (streamer_type >= WF_ROOT_COUNTED_ARRAY + WF_ROOT_FIXED_ARRAY) return NULL;
    for (const struct number *n = numbers; n < NUMBERS_END; n++)
        if (n->streamer_type == streamer_type % WF_ROOT_FIXED_ARRAY) return n;
    return NULL;
}

// The T of "vector<T>" or "RVec<T>", in any namespace and with any allocator.
static const struct number *number_of_vector(const char *type_name) {
    static const char *const vectors[] = {"vector<", "std::vector<", "ROOT::VecOps::RVec<",
                                          "ROOT::RVec<"};
    for (size_t v = 0; v < WF_COUNT_OF(vectors); v++) {
        if (strncmp(type_name, vectors[v], strlen(vectors[v])) != 0) continue;
        const char *item = type_name + strlen(vectors[v]);
        wf_root_string name = {item, strcspn(item, ",>")};
        if (type_name[strlen(type_name) - 1] != '>') return NULL;
        for (const struct number *n = numbers; n < NUMBERS_END; n++)
            for (int i = 0; n->names[i]; i++)
                if (wf_root_is(name, n->names[i])) return n;
    }
    return NULL;
}

typedef struct builder {
    const wf_root_tree *tree;
    wf_arena *arena;
    wf_root_streamers streamers;
    const char **paths; // by branch
    wf_root_columns out;
} builder;

static char *copy(builder *b, wf_root_string string) {
    return wf_arena_copy(b->arena, string.text, string.size);
}

static char *without_dimensions(builder *b, wf_root_string name) {
    char *text = copy(b, name);
    if (name.size && text[name.size - 1] == ']') text[strcspn(text, "[")] = '\0';
    return text;
}

static char *dotted(builder *b, const char *outer, const char *inner) {
    char *name = wf_arena_alloc(b->arena, strlen(outer) + strlen(inner) + 2, 1);
    char *end = stpcpy(name, outer);
    if (end > name && end[-1] != '.') *end++ = '.';
    stpcpy(end, inner);
    return name;
}

static const char *path_of(builder *b, const wf_root_branch *branch) {
    if (branch->parent < 0) return copy(b, branch->name);
    const char *above = b->paths[branch->parent];
    char *path = wf_arena_alloc(b->arena, strlen(above) + branch->name.size + 2, 1);
    memcpy(stpcpy(stpcpy(path, above), "/"), branch->name.text, branch->name.size);
    return path;
}

// Appends a column named after a branch. A member's name starts with that of its object.
static int add_column(builder *b, int index) {
    const wf_root_branch *branch = &b->tree->branches[index];
    wf_stored_column column = {.name = without_dimensions(b, branch->name),
                               .path = branch->leaf_count > 1 ? NULL : b->paths[index],
                               .bytes = branch->bytes,
                               .file_bytes = branch->file_bytes};
    wf_root_string top = b->tree->branches[branch->top].name;
    if (branch->top != index) {
        const char *object = copy(b, top);
        size_t size = strlen(object);
        if (size && object[size - 1] == '.') size--;
        if (strncmp(column.name, object, size) != 0 || column.name[size] != '.') {
            column.alias = column.name;
            column.name = dotted(b, object, column.alias);
        }
    }
    b->out.columns[b->out.count] = column;
    b->out.layouts[b->out.count] = (wf_root_layout){.branch = index};
    return b->out.count++;
}

// Takes the fixed dimensions from a title such as "x[n][3][2]". Where that does not give the
// leaf's length, the length is the one dimension.
static void set_extents(const char *title, uint32_t length, wf_shape *shape) {
    uint64_t product = 1;
    for (const char *at = strchr(title, '['); at; at = strchr(at + 1, '[')) {
        char *end;
        long extent = strtol(at + 1, &end, 10);
        if (*end != ']' || extent < 1) continue;
        product = extent > length || shape->rank == WF_MAX_RANK ? 0 : product * (uint64_t)extent;
        if (product == 0 || product > length) break;
        shape->extents[shape->rank++] = (int32_t)extent;
    }
    if (product == length) return;
    *shape = (wf_shape){shape->type, shape->open, .rank = length > 1};
    if (shape->rank) shape->extents[0] = (int32_t)length;
}

static uint32_t item_bytes(const wf_root_layout *layout) {
    return (uint32_t)wf_root_packed_size(layout->shape.type, &layout->packing) *
           (uint32_t)wf_shape_width(&layout->shape);
}

// Each of the describe functions returns the reason to refuse the column, or NULL.
static const char *describe_values(const struct number *number, const char *dimensions,
                                   uint32_t length, const char *range, wf_root_layout *layout) {
    if (length > WF_ROOT_WIDEST_ENTRY) return WF_ROOT_TOO_WIDE;
    layout->shape.type = number->type;
    set_extents(dimensions, length, &layout->shape);
    if (number->packed && !wf_root_parse_packing(number->type, range, &layout->packing))
        return UNKNOWN_RANGE;
    return NULL;
}

static const char *describe_leaf(builder *b, const wf_root_branch *branch, const wf_root_leaf *leaf,
                                 wf_stored_column *column, wf_root_layout *layout) {
    const struct number *number = number_of_leaf(leaf);
    bool is_text = wf_root_is(leaf->class_name, "TLeafC");
    column->file_type = number ? number->names[0] : is_text ? "char *" : copy(b, leaf->class_name);
    if (!number) return WF_ROOT_NOT_NUMBERS;
    layout->leaf = leaf->identity;
    layout->counter = leaf->counter;
    layout->shape.open = leaf->counter != 0;
    const char *title = copy(b, leaf->title);
    // A packed leaf's title may hold only its range.
    const char *dimensions =
        number->packed && branch->leaf_count == 1 ? copy(b, branch->title) : title;
    return describe_values(number, dimensions, leaf->length, title, layout);
}

// The leaves of a list follow each other within every entry.
static void add_leaves(builder *b, int index) {
    const wf_root_branch *branch = &b->tree->branches[index];
    int first = b->out.count;
    uint64_t size = 0;
    bool size_varies = false;
    for (uint32_t i = 0; i < branch->leaf_count; i++) {
        int at = add_column(b, index);
        wf_stored_column *column = &b->out.columns[at];
        wf_root_layout *layout = &b->out.layouts[at];
        if (branch->leaf_count > 1) {
            column->alias = without_dimensions(b, branch->leaves[i].name);
            column->name = dotted(b, column->name, column->alias);
        }
        column->refusal = describe_leaf(b, branch, &branch->leaves[i], column, layout);
        if (size_varies || size > INT32_MAX || (layout->shape.open && i + 1 < branch->leaf_count))
            column->refusal = "in a leaf list, only the last leaf may vary in size";
        layout->skip = (uint32_t)size;
        size_varies |= column->refusal || layout->shape.open;
        if (!size_varies) size += item_bytes(layout);
    }
    for (int at = first; at < b->out.count && !size_varies && size <= INT32_MAX; at++)
        b->out.layouts[at].stride = (uint32_t)size;
}

static const char *describe_vector(const char *type_name, wf_root_layout *layout) {
    const struct number *number = number_of_vector(type_name);
    if (!number) return WF_ROOT_NOT_NUMBERS;
    layout->shape.open = layout->states_length = true;
    layout->skip = VECTOR_HEADER_BYTES;
    return describe_values(number, "", 1, "", layout);
}

static bool find_member(builder *b, const wf_root_branch *branch, wf_root_member *member) {
    const char *name = without_dimensions(b, branch->name), *dot = strrchr(name, '.');
    if (dot) name = dot + 1;
    return wf_root_find_member(&b->streamers, branch->holder, branch->holder_version,
                               branch->member, (wf_root_string){name, strlen(name)}, member);
}

static const char *describe_element(builder *b, const wf_root_branch *branch,
                                    wf_stored_column *column, wf_root_layout *layout) {
    const struct number *number = number_of_streamer_type(branch->streamer_type);
    bool whole = branch->member < 0 || branch->role == SPLIT_CLONES;
    if ((branch->role == SPLIT_CLONES || branch->role == SPLIT_COLLECTION) &&
        branch->leaf_count == 1) {
        // Though refused as a column, it is the counter of its members.
        layout->leaf = branch->leaves[0].identity;
        layout->shape.type = WF_I32;
        layout->stride = sizeof(int32_t);
    }
    wf_root_member member = {.type_name = branch->holder, .comment = {"", 0}};
    if (!whole && (!number || number->packed) && !find_member(b, branch, &member)) {
        column->file_type = "object";
        return WF_ROOT_NOT_NUMBERS;
    }
    column->file_type = number && !whole ? number->names[0] : copy(b, member.type_name);
    column->is_split = branch->has_children;
    if (column->is_split) return WF_ROOT_SPLIT;
    bool per_item = branch->role == CLONES_MEMBER || branch->role == COLLECTION_MEMBER;
    if (branch->leaf_count != 1 || (branch->role > 0 && !per_item)) return WF_ROOT_NOT_NUMBERS;

    const wf_root_leaf *leaf = &branch->leaves[0];
    if (whole || branch->streamer_type == COLLECTION || branch->streamer_type == OLD_COLLECTION)
        return per_item || leaf->length > 1 ? WF_ROOT_NOT_NUMBERS
                                            : describe_vector(column->file_type, layout);
    bool counted = branch->streamer_type >= WF_ROOT_COUNTED_ARRAY;
    if (!number || (counted && (per_item || leaf->length > 1))) return WF_ROOT_NOT_NUMBERS;
    layout->leaf = leaf->identity;
    layout->counter = leaf->counter;
    layout->shape.open = counted || per_item;
    layout->skip = counted; // a byte that says whether the pointer was null
    const char *refusal = describe_values(number, copy(b, branch->name), leaf->length,
                                          copy(b, member.comment), layout);
    if (!refusal && !layout->shape.open) layout->stride = item_bytes(layout);
    return refusal;
}

static void add_branch(builder *b, int index) {
    const wf_root_branch *branch = &b->tree->branches[index];
    if (wf_root_is(branch->class_name, "TBranch") && branch->leaf_count > 0) {
        add_leaves(b, index);
        return;
    }
    int at = add_column(b, index);
    wf_stored_column *column = &b->out.columns[at];
    if (wf_root_is(branch->class_name, "TBranchElement")) {
        column->refusal = describe_element(b, branch, column, &b->out.layouts[at]);
    } else {
        column->file_type = copy(b, branch->holder.size ? branch->holder : branch->class_name);
        column->refusal = WF_ROOT_NOT_NUMBERS;
    }
}

// A counter mostly comes just before its lists, so the search goes backwards.
static const char *counter_of(const wf_root_columns *all, int list) {
    for (int step = 1; all->layouts[list].counter && step < all->count; step++) {
        int i = (list - step + all->count) % all->count;
        if (all->layouts[i].leaf != all->layouts[list].counter) continue;
        return all->columns[i].refusal ? NULL : all->columns[i].name;
    }
    return NULL;
}

wf_root_columns wf_root_columns_of(const wf_root_file *file, const wf_root_tree *tree,
                                   wf_arena *arena) {
    builder b = {tree, arena, .streamers = {.file = file, .arena = arena}};
    size_t most = 0;
    for (int i = 0; i < tree->branch_count; i++)
        most += tree->branches[i].leaf_count ? tree->branches[i].leaf_count : 1;
    b.out.columns = WF_NEW(arena, wf_stored_column, most);
    b.out.layouts = WF_NEW(arena, wf_root_layout, most);
    b.paths = WF_NEW(arena, const char *, (size_t)tree->branch_count);
    for (int i = 0; i < tree->branch_count; i++) {
        b.paths[i] = path_of(&b, &tree->branches[i]);
        add_branch(&b, i);
    }

    for (int i = 0; i < b.out.count; i++) {
        wf_stored_column *column = &b.out.columns[i];
        const wf_root_branch *branch = &tree->branches[b.out.layouts[i].branch];
        column->shape = b.out.layouts[i].shape;
        if (column->refusal) continue;
        if (column->shape.open) column->counter = counter_of(&b.out, i);
        if (branch->elsewhere) column->refusal = "its baskets are in another file";
        if (branch->entries != tree->entries)
            column->refusal = "it does not have as many entries as its tree";
    }
    return b.out;
}
