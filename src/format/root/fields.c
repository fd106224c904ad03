// fields.c: follows each field down from its top-level one, collecting a name and a shape.
#include "format/root/fields.h"

#include "format/root/refusal.h"

enum { DEEPEST_FIELD = 64 };

static const char MISMATCHED[] = "its columns do not suit its type";

// What a field has from itself and from those above it.
typedef struct node {
    wf_stored_column column;
    wf_ntuple_layout layout; // with the collections that it lies in
    int depth;
    bool settled; // it, or one above it, is refused as a whole
    bool made_up; // it lies in a collection that ROOT invented while importing a TTree
} node;

typedef struct builder {
    const wf_ntuple *ntuple;
    wf_arena *arena;
    node *nodes;
    wf_ntuple_view out;
} builder;

static char *copy(builder *b, wf_root_string string) {
    return wf_arena_copy(b->arena, string.text, string.size);
}

// Only a record's members add to the name: not a container's item, nor a base class (":_0").
static node inherit(builder *b, uint32_t index) {
    const wf_ntuple_field *field = &b->ntuple->fields[index];
    bool top = field->parent == index;
    node n = top ? (node){0} : b->nodes[field->parent];
    if (n.settled) return n;
    n.depth++;
    if (top) {
        n.column.name = copy(b, field->name);
        n.made_up = !field->type_name.size && wf_root_starts_with(field->name, "_collection");
    } else if (b->ntuple->fields[field->parent].role == WF_NTUPLE_RECORD &&
               !wf_root_starts_with(field->name, ":")) {
        size_t outer = strlen(n.column.name);
        char *name = wf_arena_alloc(b->arena, outer + field->name.size + 2, 1);
        *stpcpy(name, n.column.name) = '.';
        n.column.alias = memcpy(name + outer + 1, field->name.text, field->name.size);
        n.column.name = name;
    } else if (*n.column.file_type) {
        return n;
    }
    n.column.file_type = copy(b, field->type_name);
    return n;
}

// Each of the describe functions returns the reason to refuse the field, or NULL.
static const char *describe_array(uint64_t size, wf_shape *shape) {
    if (size == 0) return "it is an array of no elements";
    if (shape->rank == WF_MAX_RANK ||
        size > (uint64_t)(WF_ROOT_WIDEST_ENTRY / wf_shape_width(shape)))
        return WF_ROOT_TOO_WIDE;
    shape->extents[shape->rank++] = (int32_t)size;
    return NULL;
}

// Gives the one type that all of a field's representations decode to.
static const char *describe_columns(const builder *b, const wf_ntuple_field *field, bool index,
                                    const node *n, wf_type *type) {
    for (uint32_t i = 0; i < field->column_count; i++) {
        const wf_ntuple_column *column = &b->ntuple->columns[field->columns[i]];
        wf_type stored = column->coding.type;
        if (column->coding.kind == WF_NTUPLE_UNKNOWN) return "its encoding is not supported";
        if ((column->coding.kind == WF_NTUPLE_INDEX) != index) return MISMATCHED;
        if (column->leading_zeros && n->layout.lists)
            return "it was added late to an existing collection";
        if (wf_type_is_float(stored) && wf_root_is(field->type_name, "double")) stored = WF_F64;
        if (i > 0 && stored != *type && !(wf_type_is_float(stored) && wf_type_is_float(*type)))
            return "its type differs between clusters";
        if (i == 0 || stored == WF_F64) *type = stored;
    }
    return field->column_count ? NULL : "it holds no values";
}

static bool is_length(const wf_ntuple_field *field) {
    return wf_root_starts_with(field->type_name, "ROOT::RNTupleCardinality<") ||
           wf_root_starts_with(field->type_name, "ROOT::Experimental::RNTupleCardinality<");
}

static const char *describe(const builder *b, const wf_ntuple_field *field, node *n) {
    wf_shape *shape = &n->column.shape;
    if (field->role == WF_NTUPLE_RECORD + 1) return "it is a variant";
    if (field->role > WF_NTUPLE_RECORD) return "it is an object that was stored whole, as bytes";
    if (n->depth > DEEPEST_FIELD) return WF_ROOT_TOO_DEEP;
    const char *refusal = field->is_array ? describe_array(field->array_size, shape) : NULL;
    if (refusal) return refusal;
    if (field->role != WF_NTUPLE_COLLECTION && !is_length(field) && !field->characters)
        return field->has_children ? NULL : describe_columns(b, field, false, n, &shape->type);

    if (shape->rank) return "it is a list or a string within a fixed array";
    if (shape->open && is_length(field)) return "it is the length of an inner list; use len()";
    if (field->has_children == (is_length(field) || field->characters) ||
        (is_length(field) && field->characters))
        return MISMATCHED;
    if (shape->nested == WF_MAX_RANK - 1) return WF_ROOT_TOO_DEEP;
    refusal = describe_columns(b, field, true, n, &shape->type);
    *(shape->open ? &n->layout.inner[shape->nested++] : &n->layout.lists) = field;
    shape->open = !is_length(field);
    if (!shape->open && strstr(n->column.file_type, "uint32_t")) shape->type = WF_U32;
    shape->is_string = field->characters != NULL;
    if (refusal || !shape->is_string) return refusal;
    return describe_columns(b, field->characters, false, n, &shape->type);
}

static void add_sizes(const builder *b, const wf_ntuple_field *field, wf_stored_column *column) {
    for (uint32_t i = 0; i < field->column_count; i++) {
        column->bytes += b->ntuple->columns[field->columns[i]].bytes;
        column->file_bytes += b->ntuple->columns[field->columns[i]].file_bytes;
    }
}

// A record is listed too, so that asking for it gets advice.
static bool is_listed(const builder *b, const wf_ntuple_field *field, const node *n) {
    if (n->made_up && (field->has_projection || field->has_children)) return false;
    if (n->settled || !field->has_children) return true;
    bool is_base =
        wf_root_starts_with(field->name, ":") && field != &b->ntuple->fields[field->parent];
    return field->role == WF_NTUPLE_RECORD && !is_base;
}

static void visit(builder *b, uint32_t index) {
    const wf_ntuple_field *field = &b->ntuple->fields[index];
    node *n = &b->nodes[index];
    *n = inherit(b, index);
    if (n->settled) return;
    wf_stored_column column = {.refusal = describe(b, field, n)};
    n->settled = column.refusal != NULL;
    if (!is_listed(b, field, n)) return;
    column.is_split = !column.refusal && field->has_children;
    if (column.is_split) column.refusal = WF_ROOT_SPLIT;
    column.name = n->column.name;
    column.alias = n->column.alias;
    column.file_type = *n->column.file_type ? n->column.file_type : "untyped";
    column.shape = n->column.shape;
    add_sizes(b, field, &column);
    if (field->characters) add_sizes(b, field->characters, &column);
    column.host_only = column.shape.nested || column.shape.is_string;
    n->layout.values = is_length(field) ? NULL : field->characters ? field->characters : field;
    b->out.layouts[b->out.count] = n->layout;
    b->out.columns[b->out.count++] = column;
}

wf_ntuple_view wf_ntuple_view_of(const wf_ntuple *ntuple, wf_arena *arena) {
    builder b = {ntuple, arena, WF_NEW(arena, node, ntuple->field_count), {0}};
    b.out.columns = WF_NEW(arena, wf_stored_column, ntuple->field_count);
    b.out.layouts = WF_NEW(arena, wf_ntuple_layout, ntuple->field_count);
    for (uint32_t i = 0; i < ntuple->field_count; i++) visit(&b, i);
    return b.out;
}
