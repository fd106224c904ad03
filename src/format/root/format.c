// format.c: ROOT files as a format. Each tree goes to the reader of its kind.
#include <inttypes.h>
#include <stdlib.h>

#include "format/root/kind.h"

// A catalog's detail, or a selection: the kind's own, and what to do with it.
typedef struct of_kind {
    const wf_root_kind *kind;
    const void *own;
    const char *tree;
    wf_root_cuts cuts; // in a selection
    // The same, by slot. Of a nested input's lists, the first that is read decodes for them all.
    struct slot {
        int level, decoder;
    } * slots;
} of_kind;

static bool recognises(const uint8_t *head, size_t size) {
    return size >= 4 && memcmp(head, "root", 4) == 0 &&
           (size == 4 || head[4] == 0 || head[4] == 0xff); // its version may be negative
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
            trees[out->tree_count++] = (wf_tree_name){key->path, wf_ntuple_refusal(&key->key)};
    }
    return WF_OK;
}

static wf_status read_catalog(const wf_contents *contents, const char *tree, wf_arena *arena,
                              wf_catalog *out, wf_error *err) {
    const wf_root_file *file = contents->detail;
    const wf_root_named_key *key;
    WF_TRY(wf_root_find_tree(file, tree, &key, err));
    const wf_root_kind *kind = wf_root_is_rntuple(&key->key) ? &wf_rntuple_kind : &wf_ttree_kind;
    // The metadata follow these. They hold every basket's or page's place and compressed size,
    // which tells files apart even where their writer gave them no UUID.
    *out = (wf_catalog){.tree = key->path};
    wf_fingerprint_add(out->fingerprint, file->uuid, sizeof file->uuid);
    wf_fingerprint_add(out->fingerprint, &file->input->size, sizeof file->input->size);
    wf_fingerprint_add(out->fingerprint, key->path, strlen(key->path));
    wf_status status = kind->catalog(file, key, arena, out, err);
    if (status) {
        wf_error_prefix(err, "%s '%s' at byte %" PRIu64 ": ", kind->noun, key->path,
                        key->key.position);
        return status;
    }
    of_kind *detail = WF_NEW(arena, of_kind, 1);
    *detail = (of_kind){.kind = kind, .own = out->detail, .tree = key->path};
    out->detail = detail;
    return WF_OK;
}

static wf_status name_tree(wf_status status, const of_kind *tree, wf_error *err) {
    if (status) wf_error_prefix(err, "%s '%s', ", tree->kind->noun, tree->tree);
    return status;
}

static wf_status select_columns(const wf_catalog *catalog, const int *columns, int slots,
                                wf_arena *arena, const void **out, wf_error *err) {
    const of_kind *detail = catalog->detail;
    of_kind *selection = WF_NEW(arena, of_kind, 1);
    selection->kind = detail->kind;
    selection->tree = wf_arena_copy(arena, detail->tree, strlen(detail->tree));
    *out = selection;
    selection->slots = WF_NEW(arena, struct slot, (size_t)slots);
    int *decoded = WF_NEW(arena, int, (size_t)slots);
    for (int slot = 0; slot < slots; slot++) {
        int level = catalog->inputs ? catalog->inputs[slot].level : 0, decoder = slot - level;
        while (decoder < slot && columns[decoder] < 0) decoder++;
        selection->slots[slot] = (struct slot){level, decoder};
        decoded[slot] = decoder == slot ? columns[slot] : -1;
    }
    wf_status status = detail->kind->select(detail->own, decoded, slots, arena, &selection->own,
                                            &selection->cuts, err);
    return name_tree(status, selection, err);
}

static uint64_t cut(const void *selection, uint64_t begin, uint64_t target) {
    return wf_root_cut(&((const of_kind *)selection)->cuts, begin, target);
}

static wf_status locate(const void *opaque, int slot, uint64_t begin, uint64_t end,
                        wf_extents *extents, wf_error *err) {
    const of_kind *selection = opaque;
    if (selection->slots[slot].decoder != slot) return WF_OK;
    return selection->kind->locate(selection->own, slot, begin, end, extents, err);
}

static void free_state(void *opaque) {
    wf_root_state *state = opaque;
    for (int slot = 0; slot < state->slots; slot++) {
        wf_root_cursor_release(&state->tree_cursors[slot]);
        wf_ntuple_cursor_release(&state->ntuple_cursors[slot]);
    }
    wf_root_workspace_release(&state->workspace);
    if (state->levels) wf_plain_free(state->levels);
    free(state->tree_cursors);
    free(state->ntuple_cursors);
    free(state);
}

static void *new_state(int slots, const wf_extents *fetched) {
    wf_root_state *state = calloc(1, sizeof *state);
    if (!state) return NULL;
    state->tree_cursors = calloc((size_t)slots + 1, sizeof *state->tree_cursors);
    state->ntuple_cursors = calloc((size_t)slots + 1, sizeof *state->ntuple_cursors);
    state->levels = wf_plain_new(slots, NULL);
    if (!state->levels || !state->tree_cursors || !state->ntuple_cursors) {
        free_state(state);
        return NULL;
    }
    state->slots = slots;
    state->workspace.fetched = fetched;
    return state;
}

static void forget(void *opaque) {
    wf_root_state *state = opaque;
    wf_root_workspace_forget(&state->workspace);
    for (int slot = 0; slot < state->slots; slot++) {
        wf_root_cursor_forget(&state->tree_cursors[slot]);
        wf_ntuple_cursor_forget(&state->ntuple_cursors[slot]);
    }
}

static wf_status read_values(const void *opaque, void *state, int slot, uint64_t begin,
                             uint64_t end, wf_stored_values *out, wf_error *err) {
    const of_kind *selection = opaque;
    const wf_root_kind *kind = selection->kind;
    struct slot role = selection->slots[slot];
    struct wf_plain_slot *buffers = &((wf_root_state *)state)->levels->slots[slot];
    wf_status status = role.decoder == slot
                           ? kind->decode(selection->own, state, slot, begin, end, out, err)
                           : WF_OK;
    if (!status && role.level)
        status = wf_nest_flatten(kind->nest(state, role.decoder), role.level, &buffers->offsets,
                                 &buffers->values, out, err);
    return name_tree(status, selection, err);
}

const wf_format wf_root_format = {
    .name = "root",
    .recognises = recognises,
    .open = open_file,
    .catalog = read_catalog,
    .select = select_columns,
    .cut = cut,
    .locate = locate,
    .new_state = new_state,
    .forget = forget,
    .free_state = free_state,
    .decode = read_values,
};
