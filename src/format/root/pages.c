// pages.c: indexes the pages of the chosen fields, and plans where chunks end.
//
// A cluster can hold a gigabyte, so chunks may end inside one. There, columns' pages do not line
// up, and two chunks each unpack the page that they share.
#include "format/root/pages.h"

#include <inttypes.h>
#include <math.h>

typedef struct indexer {
    const wf_ntuple *ntuple;
    wf_arena *arena;
    wf_error *err;
} indexer;

static void add_page(const indexer *x, wf_ntuple_stream *stream, wf_ntuple_page page,
                     uint64_t elements) {
    if (elements == 0) return;
    page.first = stream->pages[stream->page_count].first;
    stream->pages[stream->page_count++] = page;
    stream->pages = wf_arena_grow(x->arena, stream->pages, stream->page_count, sizeof page);
    stream->pages[stream->page_count] = (wf_ntuple_page){.first = page.first + elements};
}

static uint64_t end_of(const wf_ntuple_stream *stream) {
    return stream->pages[stream->page_count].first;
}

// `per_entry` is the number of elements that each entry has, or 0 within a list.
static wf_status add_cluster(const indexer *x, const wf_ntuple_field *field,
                             const wf_ntuple_coding *codings, const wf_ntuple_cluster *cluster,
                             uint64_t per_entry, wf_ntuple_stream *stream) {
    wf_ntuple_page_list pages = {0};
    uint64_t start = end_of(stream), stored = 0, late = 0, expected;
    const wf_ntuple_coding *coding = NULL;
    bool sound = !__builtin_mul_overflow(cluster->entries, per_entry, &expected);
    for (uint32_t i = 0; i < field->column_count; i++) {
        uint64_t zeros = x->ntuple->columns[field->columns[i]].leading_zeros;
        if (zeros > late) late = zeros;
        wf_ntuple_page_list listed = wf_ntuple_pages_of(cluster, field->columns[i]);
        if (listed.left == 0) continue;
        sound &= !coding;
        pages = listed;
        coding = &codings[i];
    }
    wf_ntuple_listed_page page;
    for (wf_ntuple_page_list all = pages; wf_ntuple_next_page(&all, &page);)
        stored += page.elements;
    uint64_t zeros = per_entry ? expected - stored : 0;
    if (!sound || (zeros && (stored > expected || start > late || zeros > late - start)) ||
        stored + zeros > INT64_MAX - start)
        return wf_fail(x->err, WF_EDATA,
                       "damaged: its pages do not fit the cluster that starts at entry %" PRIu64,
                       cluster->first_entry);

    add_page(x, stream, (wf_ntuple_page){0}, zeros);
    while (wf_ntuple_next_page(&pages, &page)) {
        wf_ntuple_locator whole = page.stored;
        if (page.has_checksum && whole.size <= INT64_MAX) whole.size += sizeof(uint64_t);
        WF_TRY(wf_ntuple_check_locator(x->ntuple->file, &x->ntuple->anchor, whole, x->err));
        add_page(x, stream, (wf_ntuple_page){0, page.stored, coding, page.has_checksum},
                 page.elements);
    }
    return WF_OK;
}

static wf_status index_field(const indexer *x, const wf_ntuple_field *field, uint64_t per_entry,
                             const wf_ntuple_stream **out) {
    const wf_ntuple *ntuple = x->ntuple;
    wf_ntuple_coding *codings = WF_NEW(x->arena, wf_ntuple_coding, field->column_count);
    for (uint32_t i = 0; i < field->column_count; i++)
        codings[i] = ntuple->columns[field->columns[i]].coding;
    wf_ntuple_stream *stream = WF_NEW(x->arena, wf_ntuple_stream, 1);
    stream->pages = WF_NEW(x->arena, wf_ntuple_page, 1);
    stream->cluster_count = ntuple->cluster_count;
    stream->cluster_starts = WF_NEW(x->arena, uint64_t, (size_t)ntuple->cluster_count + 1);
    for (uint32_t c = 0; c < ntuple->cluster_count; c++) {
        WF_TRY(add_cluster(x, field, codings, &ntuple->clusters[c], per_entry, stream));
        stream->cluster_starts[c + 1] = end_of(stream);
    }
    *out = stream;
    return WF_OK;
}

// A projected field has the columns of its source, so Jet_pt, Jet_eta and nJet share one index.
static bool same_lists(const wf_ntuple_field *a, const wf_ntuple_field *b) {
    return a && b && a->column_count == b->column_count &&
           memcmp(a->columns, b->columns, a->column_count * sizeof *a->columns) == 0;
}

static wf_status index_slot(const indexer *x, const wf_ntuple_view *view, const int *columns,
                            int slot, wf_ntuple_index *indexes) {
    const wf_stored_column *column = &view->columns[columns[slot]];
    const wf_ntuple_layout *layout = &view->layouts[columns[slot]];
    wf_ntuple_index *index = &indexes[slot];
    index->name = wf_arena_copy(x->arena, column->name, strlen(column->name));
    index->shape = column->shape;
    int other = 0;
    while (other < slot &&
           (columns[other] < 0 || !same_lists(layout->lists, view->layouts[columns[other]].lists)))
        other++;
    index->lists_slot = other;
    index->lists = indexes[other].lists;
    if (layout->lists && other == slot) WF_TRY(index_field(x, layout->lists, 1, &index->lists));
    for (int k = 0; k < column->shape.nested; k++)
        WF_TRY(index_field(x, layout->inner[k], 0, &index->inner[k]));
    if (!layout->values) return WF_OK;
    uint64_t per_entry = layout->lists ? 0 : (uint64_t)wf_shape_width(&column->shape);
    return index_field(x, layout->values, per_entry, &index->values);
}

const wf_ntuple_page *wf_ntuple_page_of(const wf_ntuple_stream *stream, uint64_t element) {
    return &stream->pages[wf_root_last_up_to(&stream->pages->first, sizeof *stream->pages,
                                             stream->page_count, element)];
}

uint32_t wf_ntuple_cluster_of(const wf_ntuple_selection *selection, uint64_t entry) {
    return (uint32_t)wf_root_last_up_to(selection->first_entries, sizeof(uint64_t),
                                        selection->cluster_count, entry);
}

// The unpacked bytes that the chosen columns have in one cluster.
typedef struct load {
    double bytes;
    double largest_pages; // one of each column
} load;

static void add_load(const wf_ntuple_stream *stream, uint32_t cluster, load *total) {
    if (!stream || stream->cluster_starts[cluster] == stream->cluster_starts[cluster + 1]) return;
    double largest = 0;
    for (const wf_ntuple_page *page = wf_ntuple_page_of(stream, stream->cluster_starts[cluster]);
         page->first < stream->cluster_starts[cluster + 1]; page++) {
        if (!page->coding) continue;
        double bytes =
            (double)(page[1].first - page->first) * (double)wf_type_size(page->coding->type);
        total->bytes += bytes;
        largest = fmax(largest, bytes);
    }
    total->largest_pages += largest;
}

// Six pages of each column make the shared ones a small part of the work. Large pages get fewer, to
// save memory, but more than one, since a thread holds a page of each column anyway.
static double chunk_bytes(double largest_pages) {
    static const double least = 1e6, large = 12e6;
    return fmax(fmax(least, 1.3 * largest_pages), fmin(6 * largest_pages, large));
}

static wf_root_cuts plan_cuts(const wf_ntuple_selection *selection, int slots, wf_arena *arena) {
    wf_root_cuts cuts = {0};
    wf_root_boundary at = {0};
    for (uint32_t c = 0; c < selection->cluster_count; c++) {
        load total = {0};
        for (int slot = 0; slot < slots; slot++) {
            const wf_ntuple_index *index = &selection->indexes[slot];
            add_load(index->values, c, &total);
            for (int k = 0; k < index->shape.nested; k++) add_load(index->inner[k], c, &total);
            if (index->lists_slot == slot) add_load(index->lists, c, &total);
        }
        uint64_t left = selection->first_entries[c + 1] - at.entry;
        uint64_t pieces = (uint64_t)fmax(1, round(total.bytes / chunk_bytes(total.largest_pages)));
        if (pieces > left) pieces = left;
        for (double bytes = total.bytes / (double)pieces; pieces > 0; pieces--) {
            WF_PUSH(arena, cuts.boundaries, cuts.count, at);
            at.entry += left / pieces;
            at.bytes_before += bytes;
            left -= left / pieces;
        }
    }
    WF_PUSH(arena, cuts.boundaries, cuts.count, at);
    return at.bytes_before > 0 ? cuts : (wf_root_cuts){0};
}

wf_status wf_ntuple_select(const wf_ntuple *ntuple, const wf_ntuple_view *view, const int *columns,
                           int slots, wf_arena *arena, wf_ntuple_selection *out, wf_error *err) {
    *out = (wf_ntuple_selection){ntuple->file->input,
                                 WF_NEW(arena, uint64_t, (size_t)ntuple->cluster_count + 1),
                                 ntuple->cluster_count,
                                 WF_NEW(arena, wf_ntuple_index, (size_t)slots),
                                 {0}};
    for (uint32_t c = 0; c < ntuple->cluster_count; c++)
        out->first_entries[c + 1] = out->first_entries[c] + ntuple->clusters[c].entries;
    const indexer x = {ntuple, arena, err};
    for (int slot = 0; slot < slots; slot++) {
        if (columns[slot] < 0) continue;
        wf_status status = index_slot(&x, view, columns, slot, out->indexes);
        if (!status) continue;
        wf_error_prefix(err, "column '%s': ", out->indexes[slot].name);
        return status;
    }
    out->cuts = plan_cuts(out, slots, arena);
    return WF_OK;
}
