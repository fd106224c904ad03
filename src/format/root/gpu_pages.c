// gpu_pages.c: turns an RNTuple's pages into pieces. page_values.c does the same work on a core.
//
// Where the entries start or end within a cluster, the pages of their lists' items are a guess. The
// device checks that the lists lie within those that it was given.
#include "format/root/gpu_records.h"
#include "format/root/pages.h"

static const wf_ntuple_page *page_of(const wf_gpu_record *record) { return record->extent.place; }
static uint64_t elements_in(const wf_ntuple_page *page) { return page[1].first - page->first; }

static wf_encoding encoding_of(const wf_ntuple_coding *coding, wf_type type) {
    static const unsigned short kinds[] = {[WF_NTUPLE_WHOLE] = WF_ENCODING_LITTLE_ENDIAN,
                                           [WF_NTUPLE_INDEX] = WF_ENCODING_LITTLE_ENDIAN,
                                           [WF_NTUPLE_BIT] = WF_ENCODING_LITTLE_ENDIAN,
                                           [WF_NTUPLE_ZIGZAG] = WF_ENCODING_ZIGZAG,
                                           [WF_NTUPLE_HALF] = WF_ENCODING_HALF,
                                           [WF_NTUPLE_TRUNCATED] = WF_ENCODING_UPPER_BITS,
                                           [WF_NTUPLE_QUANTISED] = WF_ENCODING_STEPS};
    if (!coding) return (wf_encoding){WF_ENCODING_ZEROS, .type = wf_number_type_of(WF_U8)};
    return (wf_encoding){
        kinds[coding->kind], (unsigned short)coding->bits,
        wf_number_type_of(coding->kind == WF_NTUPLE_QUANTISED ? type : coding->type), coding->low,
        coding->step};
}

static wf_piece piece_of(const wf_gpu_record *record, unsigned column) {
    const wf_ntuple_page *page = page_of(record);
    const wf_ntuple_index *index = record->extent.column;
    return (wf_piece){encoding_of(page->coding, index->shape.type), .column = column,
                      .count = (unsigned)elements_in(page), .at = record->at,
                      .planes =
                          page->coding && page->coding->split ? (unsigned)elements_in(page) : 0};
}

// `origin` is the element that has the next place in the column.
static void list_values(wf_gpu_batch *batch, unsigned number, wf_gpu_records pages,
                        uint64_t origin) {
    wf_batch_column *column = wf_gpu_batch_column(batch, number);
    uint64_t start = column->values;
    for (size_t i = 0; i < pages.count; i++) {
        wf_piece piece = piece_of(&pages.items[i], number);
        piece.item = (unsigned)(start + page_of(&pages.items[i])->first - origin);
        wf_gpu_batch_add_piece(batch, piece);
        column->values = start + page_of(&pages.items[i])[1].first - origin;
    }
}

// The cluster of an index page, which has an element for each entry.
static uint32_t cluster_of(const wf_ntuple_index *index, const wf_ntuple_page *page) {
    return (uint32_t)wf_root_last_up_to(index->lists->cluster_starts, sizeof(uint64_t),
                                        index->lists->cluster_count, page->first);
}

// Without values, the ends stay as they are within each cluster.
static wf_status list_ends(wf_gpu_batch *batch, unsigned number, wf_gpu_records pages,
                           uint64_t origin) {
    wf_batch_column *column = wf_gpu_batch_column(batch, number);
    const wf_ntuple_index *index = pages.items->extent.column;
    uint64_t width = column->filled.width;
    for (size_t i = 0; i < pages.count; i++) {
        const wf_ntuple_page *page = page_of(&pages.items[i]);
        wf_piece piece = piece_of(&pages.items[i], number);
        piece.kind = WF_PIECE_ENDS;
        piece.is_list = true;
        piece.entry = (unsigned)column->entries;
        piece.length = WF_MAX_CHUNK;
        if (index->values) {
            uint32_t cluster = cluster_of(index, page);
            const uint64_t *starts = &index->values->cluster_starts[cluster];
            if (starts[0] % width || starts[1] % width || starts[1] - starts[0] > WF_MAX_CHUNK)
                return WF_EDECLINED;
            piece.item = (unsigned)(column->values / width + starts[0] / width - origin / width);
            piece.length = (unsigned)((starts[1] - starts[0]) / width);
            piece.is_edge = page[1].first == index->lists->cluster_starts[cluster + 1];
        }
        wf_gpu_batch_add_piece(batch, piece);
        column->entries += piece.count;
    }
    return WF_OK;
}

static wf_status list_lengths(wf_gpu_batch *batch, unsigned number, wf_gpu_records pages,
                              wf_error *err) {
    const wf_ntuple_index *index = pages.items->extent.column;
    unsigned ends;
    WF_TRY(wf_gpu_batch_add_column(batch, WF_U8, 1, true, &ends, err));
    WF_TRY(list_ends(batch, ends, pages, 0));
    wf_batch_column *column = wf_gpu_batch_column(batch, number);
    for (size_t i = 0; i < pages.count; i++) {
        const wf_ntuple_page *page = page_of(&pages.items[i]);
        wf_gpu_batch_add_piece(
            batch, (wf_piece){{WF_ENCODING_LITTLE_ENDIAN, 32, wf_number_type_of(WF_U32), 0, 0},
                              WF_PIECE_LENGTHS,
                              .is_edge = page->first ==
                                         index->lists->cluster_starts[cluster_of(index, page)],
                              .column = number,
                              .count = (unsigned)elements_in(page),
                              .item = (unsigned)column->values,
                              .first = (unsigned)(page->first - page_of(pages.items)->first),
                              .other = ends});
        column->values += elements_in(page);
    }
    return WF_OK;
}

wf_status wf_root_list_pages(wf_gpu_batch *batch, unsigned column, wf_gpu_records records,
                             uint64_t *first_entry, wf_error *err) {
    const wf_ntuple_index *index = records.items->extent.column;
    wf_gpu_records values = {records.items, 0};
    for (size_t i = 0; i < records.count; i++) {
        if (elements_in(page_of(&records.items[i])) > WF_MAX_CHUNK) return WF_EDECLINED;
        values.count += records.items[i].extent.kind == WF_EXTENT_PAGE;
    }
    wf_gpu_records ends = {records.items + values.count, records.count - values.count};
    if (ends.count) *first_entry = page_of(ends.items)->first;
    if (!index->values) return list_lengths(batch, column, ends, err);

    // With no item to go by, the lists must be empty, and lie at the start of their cluster.
    uint64_t width = (uint64_t)wf_shape_width(&index->shape);
    uint64_t first = values.count
                         ? page_of(values.items)->first
                         : index->values->cluster_starts[cluster_of(index, page_of(ends.items))];
    uint64_t origin = first - first % width;
    wf_batch_column *made = wf_gpu_batch_column(batch, column);
    if (!ends.count) *first_entry = origin / width;
    if (ends.count && !made->entries) made->filled.first_item = first != origin;
    if (ends.count) WF_TRY(list_ends(batch, column, ends, origin));
    list_values(batch, column, values, origin);
    return WF_OK;
}
