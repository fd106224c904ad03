// format_rntuple.c: RNTuples as a kind of ROOT tree.
#include "format/root/kind.h"

typedef struct ntuple_detail {
    wf_ntuple ntuple;
    wf_ntuple_view view;
} ntuple_detail;

static wf_status read_catalog(const wf_root_file *file, const wf_root_named_key *key,
                              wf_arena *arena, wf_catalog *out, wf_error *err) {
    ntuple_detail *detail = WF_NEW(arena, ntuple_detail, 1);
    WF_TRY(wf_ntuple_read(file, &key->key, arena, &detail->ntuple, err));
    detail->view = wf_ntuple_view_of(&detail->ntuple, arena);
    out->entries = detail->ntuple.entries;
    out->columns = detail->view.columns;
    out->column_count = detail->view.count;
    out->detail = detail;
    wf_fingerprint_add(out->fingerprint, &detail->ntuple.checksum, sizeof detail->ntuple.checksum);
    return WF_OK;
}

static wf_status select_columns(const void *opaque, const int *columns, int slots, wf_arena *arena,
                                const void **out, wf_root_cuts *cuts, wf_error *err) {
    const ntuple_detail *detail = opaque;
    wf_ntuple_selection *selection = WF_NEW(arena, wf_ntuple_selection, 1);
    WF_TRY(wf_ntuple_select(&detail->ntuple, &detail->view, columns, slots, arena, selection, err));
    *cuts = selection->cuts;
    *out = selection;
    return WF_OK;
}

static wf_status read_values(const void *selection, wf_root_state *state, int slot, uint64_t begin,
                             uint64_t end, wf_stored_values *out, wf_error *err) {
    return wf_ntuple_read_values(selection, &state->workspace, state->ntuple_cursors, slot, begin,
                                 end, out, err);
}

const wf_root_kind wf_rntuple_kind = {"RNTuple", read_catalog, select_columns, read_values};
