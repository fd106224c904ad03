// columns.c: works out what each branch holds, or why it cannot be read.
#include "format/root/columns.h"

#include <stdlib.h>

#include "format/root/refusal.h"

enum {
    // The roles of a TBranchElement that holds a split collection's length, or one of its members.
    SPLIT_CLONES = 3,
    SPLIT_COLLECTION = 4,
    CLONES_MEMBER = 31,
    COLLECTION_MEMBER = 41,
    VECTOR_HEADER_BYTES = 10, // a byte count, a version and a length
    MOST_COLUMNS = 1 << 17,   // beyond which objects are not listed member by member
};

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

static int append(builder *b, wf_stored_column column, wf_root_layout layout) {
    int count = b->out.count;
    WF_PUSH(b->arena, b->out.columns, count, column);
    WF_PUSH(b->arena, b->out.layouts, b->out.count, layout);
    return count - 1;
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
    return append(b, column, (wf_root_layout){.branch = index});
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
static const char *describe_values(const wf_root_number *number, const char *dimensions,
                                   uint32_t length, const char *range, wf_root_layout *layout) {
    if (length > WF_ROOT_WIDEST_ENTRY) return WF_ROOT_TOO_WIDE;
    layout->shape.type = number->type;
    set_extents(dimensions, length, &layout->shape);
    if (number->packed && !wf_root_parse_packing(number->type, range, &layout->packing))
        return WF_ROOT_UNKNOWN_RANGE;
    return NULL;
}

static const char *describe_leaf(builder *b, const wf_root_branch *branch, const wf_root_leaf *leaf,
                                 wf_stored_column *column, wf_root_layout *layout) {
    const wf_root_number *number = wf_root_number_of_leaf(leaf);
    bool is_text = wf_root_is(leaf->class_name, "TLeafC");
    column->file_type = number ? number->names[0] : is_text ? "char *" : copy(b, leaf->class_name);
    if (is_text && branch->leaf_count > 1) return "it is a string in a leaf list";
    static const wf_root_type string = {.kind = WF_ROOT_STRING};
    if (is_text) layout->route.type = &string;
    if (!number) return is_text ? NULL : "its kind of leaf is not supported";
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
        size_varies |= column->refusal || layout->shape.open || layout->route.type;
        if (!size_varies) size += item_bytes(layout);
    }
    for (int at = first; at < b->out.count && !size_varies && size <= INT32_MAX; at++)
        b->out.layouts[at].stride = (uint32_t)size;
}

static const char *describe_vector(const wf_root_number *number, wf_root_layout *layout) {
    layout->shape.open = layout->states_length = true;
    layout->skip = VECTOR_HEADER_BYTES;
    return describe_values(number, "", 1, "", layout);
}

static const char *describe_streamed(builder *b, wf_root_type type, wf_root_layout *layout) {
    layout->route.type = wf_arena_copy(b->arena, &type, sizeof type);
    return NULL;
}

// A whole object has a frame only if its class writes itself, and a whole string has none.
static wf_root_type type_of_whole(builder *b, const wf_root_branch *branch) {
    wf_root_type type =
        wf_root_type_named(&b->streamers, copy(b, branch->holder), branch->holder_version);
    type.framed = type.kind == WF_ROOT_LIST || (type.framed && branch->role < 0);
    return type;
}

// Each member of a split collection is a run with a value for each of its objects.
static wf_root_type type_of_run(builder *b, wf_root_type member) {
    wf_root_type list = {WF_ROOT_LIST, .type_name = member.type_name, .fills_entry = true};
    member.name = NULL;
    return wf_root_type_around(b->arena, list, &member, 1);
}

static bool find_member(builder *b, const wf_root_branch *branch, wf_root_member *member) {
    const char *name = without_dimensions(b, branch->name), *dot = strrchr(name, '.');
    if (dot) name = dot + 1;
    return wf_root_find_member(&b->streamers, branch->holder, branch->holder_version,
                               branch->member, (wf_root_string){name, strlen(name)}, member);
}

static const char *describe_element(builder *b, const wf_root_branch *branch,
                                    wf_stored_column *column, wf_root_layout *layout) {
    const wf_root_number *number = wf_root_number_of_code(branch->streamer_type);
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
        return "the file does not describe this member of its class";
    }
    column->file_type = number && !whole ? number->names[0] : copy(b, member.type_name);
    column->is_split = branch->has_children;
    if (column->is_split) return WF_ROOT_SPLIT;
    bool per_item = branch->role == CLONES_MEMBER || branch->role == COLLECTION_MEMBER;
    if (branch->leaf_count != 1 || (branch->role > 0 && !per_item))
        return "it is a split object or collection with no members";

    const wf_root_leaf *leaf = &branch->leaves[0];
    if (whole || !number) {
        const wf_root_number *item = wf_root_number_of_vector(column->file_type);
        if (leaf->length > 1 && !whole && member.array_length) return "it is an array of objects";
        if (item && !per_item) return describe_vector(item, layout);
        if (whole) return describe_streamed(b, type_of_whole(b, branch), layout);
        wf_root_type type = wf_root_type_of_member(&b->streamers, &member);
        return describe_streamed(b, per_item ? type_of_run(b, type) : type, layout);
    }
    bool counted = branch->streamer_type >= WF_ROOT_COUNTED_ARRAY;
    if (counted && (per_item || leaf->length > 1))
        return "it is a pointer to an array, within a collection or an array";
    layout->leaf = leaf->identity;
    layout->counter = leaf->counter;
    layout->shape.open = counted || per_item;
    layout->skip = counted; // a byte that says whether the pointer was null
    const char *refusal = describe_values(number, copy(b, branch->name), leaf->length,
                                          copy(b, member.comment), layout);
    if (!refusal && !layout->shape.open) layout->stride = item_bytes(layout);
    return refusal;
}

// A TBranchObject puts its class's name before each object.
static const char *describe_object(builder *b, const char *class_name, wf_root_layout *layout) {
    wf_root_type parts[] = {{.kind = WF_ROOT_CLASS_NAME},
                            wf_root_type_named(&b->streamers, class_name, -1)};
    if (parts[1].refusal) return parts[1].refusal;
    parts[1].is_base = true;
    wf_root_type both = {.kind = WF_ROOT_CLASS};
    return describe_streamed(b, wf_root_type_around(b->arena, both, parts, 2), layout);
}

static void add_members(builder *, const wf_root_type *, wf_stored_column, wf_root_layout,
                        int depth);

// Adds what lies at the end of a route so far: a column, or an object and its members.
static void add_streamed(builder *b, const wf_root_type *type, wf_stored_column column,
                         wf_root_layout layout, int depth) {
    wf_shape *shape = &layout.shape;
    for (; type->kind == WF_ROOT_LIST || type->kind == WF_ROOT_STRING; type = type->members) {
        shape->nested += shape->open;
        shape->open = true;
        if (type->kind == WF_ROOT_STRING) break;
        depth++;
    }
    if (!column.refusal)
        column.refusal = shape->nested < WF_MAX_RANK ? type->refusal : WF_ROOT_TOO_DEEP;
    shape->is_string = type->kind == WF_ROOT_STRING;
    shape->type = shape->is_string ? WF_I8 : type->shape.type;
    shape->rank = type->shape.rank;
    shape->extents[0] = type->shape.extents[0];
    layout.packing = type->packing;
    column.host_only = true;
    int at = append(b, column, layout);
    if (column.refusal || shape->is_string || type->kind == WF_ROOT_NUMBERS) return;
    add_members(b, type, column, layout, depth);
    b->out.columns[at].is_split = b->out.count > at + 1;
    b->out.columns[at].refusal = b->out.count > at + 1
                                     ? "it is an object, and its members are columns of their own"
                                     : "its class stores no values";
}

static void add_members(builder *b, const wf_root_type *type, wf_stored_column object,
                        wf_root_layout layout, int depth) {
    for (int i = 0; i < type->member_count; i++) {
        const wf_root_type *member = &type->members[i];
        layout.route.members[depth] = (uint16_t)i;
        if (member->is_base && member->kind == WF_ROOT_CLASS)
            add_members(b, member, object, layout, depth + 1);
        if (member->name && b->out.count < MOST_COLUMNS) {
            wf_stored_column column = {dotted(b, object.name, member->name),
                                       object.alias ? dotted(b, object.alias, member->name) : NULL,
                                       .file_type = member->type_name, .refusal = object.refusal};
            add_streamed(b, member, column, layout, depth + 1);
        }
        if (member->kind == WF_ROOT_UNKNOWN)
            object.refusal = "it lies behind a member whose size cannot be told";
    }
}

static void add_branch(builder *b, int index) {
    const wf_root_branch *branch = &b->tree->branches[index];
    if (wf_root_is(branch->class_name, "TBranch") && branch->leaf_count > 0) {
        add_leaves(b, index);
    } else {
        int at = add_column(b, index);
        wf_stored_column *column = &b->out.columns[at];
        wf_root_layout *layout = &b->out.layouts[at];
        column->file_type = copy(b, branch->holder.size ? branch->holder : branch->class_name);
        if (wf_root_is(branch->class_name, "TBranchElement"))
            column->refusal = describe_element(b, branch, column, layout);
        else if (wf_root_is(branch->class_name, "TBranchObject") && !branch->has_children)
            column->refusal = describe_object(b, column->file_type, layout);
        else
            column->refusal = "its kind of branch is not supported";
    }
    int last = b->out.count - 1;
    wf_root_layout layout = b->out.layouts[last];
    if (!layout.route.type) return;
    b->out.count--;
    add_streamed(b, layout.route.type, b->out.columns[last], layout, 0);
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
