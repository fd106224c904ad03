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

// Where an entry's elements start. Within a cluster, that is a guess for the items of lists.
static uint64_t element_of(const wf_ntuple_selection *selection, const wf_ntuple_stream *stream,
                           uint64_t entry, bool of_items, bool *guessed) {
    uint32_t cluster = wf_ntuple_cluster_of(selection, entry);
    const uint64_t *entries = &selection->first_entries[cluster],
                   *starts = &stream->cluster_starts[cluster];
    *guessed |= of_items && entry != entries[0] && entry != entries[1];
    return starts[0] + (uint64_t)((unsigned __int128)(starts[1] - starts[0]) *
                                  (entry - entries[0]) / (entries[1] - entries[0]));
}

static wf_status locate(const void *opaque, int slot, uint64_t begin, uint64_t end,
                        wf_extents *extents, wf_error *err) {
    const wf_ntuple_selection *selection = opaque;
    const wf_ntuple_index *index = &selection->indexes[slot];
    for (int i = 0; i < 2 + index->shape.nested; i++) {
        wf_extent_kind kind = i ? WF_EXTENT_INDEX_PAGE : WF_EXTENT_PAGE;
        const wf_ntuple_stream *stream = i > 1 ? index->inner[i - 2]
                                         : i   ? index->lists
                                               : index->values;
        if (!stream || !stream->page_count) continue;
        bool of_items = i != 1 && index->lists, guessed = false;
        uint64_t first = element_of(selection, stream, begin, of_items, &guessed);
        uint64_t last = element_of(selection, stream, end, of_items, &guessed);
        // A list starts where the one before it ends, unless it opens a cluster.
        bool looks_back = i > 0 && first > 0 &&
                          begin > selection->first_entries[wf_ntuple_cluster_of(selection, begin)];
        extents->guessed |= guessed;
        for (const wf_ntuple_page *page = wf_ntuple_page_of(stream, first - looks_back);
             first < last && page->first < last; page++) {
            wf_extent extent = {selection->file,
                                page->stored.position,
                                wf_ntuple_record_bytes(page),
                                NULL,
                                kind,
                                slot,
                                !guessed && page->first >= first && page[1].first <= last,
                                page,
                                index};
            WF_TRY(wf_extents_add(extents, extent, err));
        }
    }
    return WF_OK;
}

static wf_status read_values(const void *selection, wf_root_state *state, int slot, uint64_t begin,
                             uint64_t end, wf_stored_values *out, wf_error *err) {
    return wf_ntuple_read_values(selection, &state->workspace, state->ntuple_cursors, slot, begin,
                                 end, out, err);
}

static const wf_nest *nest_of(const wf_root_state *state, int slot) {
    return &state->ntuple_cursors[slot].nest;
}

const wf_root_kind wf_rntuple_kind = {"RNTuple", read_catalog, select_columns,
                                      locate,    read_values,  nest_of};
