// format_ttree.c: TTrees as a kind of ROOT tree.
#include "format/root/kind.h"

typedef struct tree_detail {
    const wf_root_file *file;
    wf_root_tree tree;
    wf_root_columns columns;
} tree_detail;

typedef struct tree_selection {
    const wf_input_file *file;
    const wf_root_index **indexes; // by slot
    int *siblings; // the same: an earlier slot whose lists have the same counter, or -1
} tree_selection;

static wf_status read_catalog(const wf_root_file *file, const wf_root_named_key *key,
                              wf_arena *arena, wf_catalog *out, wf_error *err) {
    tree_detail *detail = WF_NEW(arena, tree_detail, 1);
    detail->file = file;
    WF_TRY(wf_root_tree_read(file, key, arena, &detail->tree, err));
    detail->columns = wf_root_columns_of(file, &detail->tree, arena);
    out->entries = detail->tree.entries;
    out->columns = detail->columns.columns;
    out->column_count = detail->columns.count;
    out->friends = detail->tree.friends;
    out->friend_count = detail->tree.friend_count;
    out->is_indexed = detail->tree.is_indexed;
    out->detail = detail;
    wf_fingerprint_add(out->fingerprint, detail->tree.record.start, detail->tree.record.size);
    return WF_OK;
}

static int find_sibling(const wf_root_index *const *indexes, int slot) {
    size_t counter = indexes[slot] ? indexes[slot]->layout.counter : 0;
    for (int other = slot - 1; counter && other >= 0; other--)
        if (indexes[other] && indexes[other]->layout.counter == counter) return other;
    return -1;
}

static wf_status select_columns(const void *opaque, const int *columns, int slots, wf_arena *arena,
                                const void **out, wf_root_cuts *cuts, wf_error *err) {
    const tree_detail *detail = opaque;
    tree_selection *selection = WF_NEW(arena, tree_selection, 1);
    selection->file = detail->file->input;
    selection->indexes = WF_NEW(arena, const wf_root_index *, (size_t)slots);
    for (int slot = 0; slot < slots; slot++)
        if (columns[slot] >= 0)
            WF_TRY(wf_root_index_column(detail->file, &detail->tree, &detail->columns,
                                        columns[slot], arena, &selection->indexes[slot], err));
    selection->siblings = WF_NEW(arena, int, (size_t)slots);
    for (int slot = 0; slot < slots; slot++)
        selection->siblings[slot] = find_sibling(selection->indexes, slot);
    *cuts = wf_root_find_cuts(selection->indexes, slots, arena);
    *out = selection;
    return WF_OK;
}

// A counter is left out, since only a basket can tell that it is needed.
static wf_status locate(const void *opaque, int slot, uint64_t begin, uint64_t end,
                        wf_extents *extents, wf_error *err) {
    const tree_selection *selection = opaque;
    return wf_root_locate_baskets(selection->file, selection->indexes[slot], slot, begin, end,
                                  extents, err);
}

static wf_status read_values(const void *opaque, wf_root_state *state, int slot, uint64_t begin,
                             uint64_t end, wf_stored_values *out, wf_error *err) {
    const tree_selection *selection = opaque;
    int sibling = selection->siblings[slot];
    state->tree_cursors[slot].sibling = sibling < 0 ? NULL : &state->tree_cursors[sibling];
    return wf_root_read_values(selection->file, selection->indexes[slot], &state->workspace,
                               &state->tree_cursors[slot], begin, end, out, err);
}

static const wf_nest *nest_of(const wf_root_state *state, int slot) {
    return &state->tree_cursors[slot].nest;
}

const wf_root_kind wf_ttree_kind = {"tree", read_catalog, select_columns,
                                    locate, read_values,  nest_of};
