// root_format.c: ROOT's TTrees as a format.
#include <stdlib.h>

#include "root/cuts.h"
#include "root/values.h"
#include "source/format.h"

static const char RNTUPLE_REFUSAL[] = "it is an RNTuple, and only TTrees can be read";

typedef struct tree_detail {
    const wf_root_file *file;
    wf_root_tree tree;
    wf_root_columns columns;
} tree_detail;

typedef struct root_selection {
    const wf_input_file *file;
    const char *tree;
    const wf_root_index **indexes; // by slot
    wf_root_cuts cuts;
} root_selection;

typedef struct root_state {
    wf_root_workspace workspace;
    int slots;
    wf_root_cursor cursors[];
} root_state;

static bool recognises(const uint8_t *head, size_t size) {
    return size >= 4 && memcmp(head, "root", 4) == 0 && (size == 4 || head[4] == 0);
}

static wf_status open_file(const wf_input_file *input, wf_arena *arena, wf_contents *out,
                           wf_error *err) {
    wf_root_file *file = WF_NEW(arena, wf_root_file, 1);
    WF_TRY(wf_root_file_open(input, arena, file, err));
    wf_tree_name *trees = WF_NEW(arena, wf_tree_name, (size_t)file->trees.count);
    *out = (wf_contents){.trees = trees, .detail = file};
    for (int i = 0; i < file->trees.count; i++) {
        const wf_root_named_key *key = &file->trees.items[i];
        if (key->newest)
            trees[out->tree_count++] =
                (wf_tree_name){key->path, wf_root_is_rntuple(&key->key) ? RNTUPLE_REFUSAL : NULL};
    }
    return WF_OK;
}

static wf_status read_catalog(const wf_contents *contents, const char *tree, wf_arena *arena,
                              wf_catalog *out, wf_error *err) {
    tree_detail *detail = WF_NEW(arena, tree_detail, 1);
    const wf_root_file *file = detail->file = contents->detail;
    const wf_root_named_key *key;
    WF_TRY(wf_root_find_tree(file, tree, &key, err));
    if (wf_root_is_rntuple(&key->key))
        return wf_fail(err, WF_EDATA, "cannot read '%s': %s", key->path, RNTUPLE_REFUSAL);
    wf_status status = wf_root_tree_read(file, key, arena, &detail->tree, err);
    if (status) {
        wf_error_prefix(err, "tree '%s' at byte %llu: ", key->path,
                        (unsigned long long)key->key.position);
        return status;
    }
    detail->columns = wf_root_columns_of(file, &detail->tree, arena);
    *out = (wf_catalog){key->path, detail->tree.entries, detail->columns.columns,
                        detail->columns.count, .detail = detail};

    // The metadata hold every basket's place and compressed size, which tells files apart even
    // where their writer gave them no UUID.
    wf_fingerprint_add(out->fingerprint, file->uuid, sizeof file->uuid);
    wf_fingerprint_add(out->fingerprint, &file->input->size, sizeof file->input->size);
    wf_fingerprint_add(out->fingerprint, key->path, strlen(key->path));
    wf_fingerprint_add(out->fingerprint, detail->tree.record.start, detail->tree.record.size);
    return WF_OK;
}

static wf_status name_tree(wf_status status, const char *tree, wf_error *err) {
    if (status) wf_error_prefix(err, "tree '%s', ", tree);
    return status;
}

static wf_status select_columns(const wf_catalog *catalog, const int *columns, int slots,
                                wf_arena *arena, const void **out, wf_error *err) {
    const tree_detail *detail = catalog->detail;
    root_selection *selection = WF_NEW(arena, root_selection, 1);
    selection->file = detail->file->input;
    selection->tree = wf_arena_copy(arena, catalog->tree, strlen(catalog->tree));
    selection->indexes = WF_NEW(arena, const wf_root_index *, (size_t)slots);
    for (int slot = 0; slot < slots; slot++) {
        if (columns[slot] < 0) continue;
        wf_status status =
            wf_root_index_column(detail->file, &detail->tree, &detail->columns, columns[slot],
                                 arena, &selection->indexes[slot], err);
        WF_TRY(name_tree(status, catalog->tree, err));
    }
    selection->cuts = wf_root_find_cuts(selection->indexes, slots, arena);
    *out = selection;
    return WF_OK;
}

static uint64_t cut(const void *selection, uint64_t begin, uint64_t target) {
    return wf_root_cut(&((const root_selection *)selection)->cuts, begin, target);
}

static void *new_state(int slots) {
    root_state *state = calloc(1, sizeof *state + (size_t)slots * sizeof state->cursors[0]);
    if (state) state->slots = slots;
    return state;
}

static void forget(void *opaque) {
    root_state *state = opaque;
    for (int slot = 0; slot < state->slots; slot++) wf_root_cursor_forget(&state->cursors[slot]);
}

static void free_state(void *opaque) {
    root_state *state = opaque;
    for (int slot = 0; slot < state->slots; slot++) wf_root_cursor_release(&state->cursors[slot]);
    wf_root_workspace_release(&state->workspace);
    free(state);
}

static wf_status read_values(const void *opaque_selection, void *opaque_state, int slot,
                             uint64_t begin, uint64_t end, wf_stored_values *out, wf_error *err) {
    const root_selection *selection = opaque_selection;
    root_state *state = opaque_state;
    wf_status status =
        wf_root_read_values(selection->file, selection->indexes[slot], &state->workspace,
                            &state->cursors[slot], begin, end, out, err);
    return name_tree(status, selection->tree, err);
}

const wf_format wf_root_format = {
    .name = "root",
    .recognises = recognises,
    .open = open_file,
    .catalog = read_catalog,
    .select = select_columns,
    .cut = cut,
    .new_state = new_state,
    .forget = forget,
    .free_state = free_state,
    .read = read_values,
};
