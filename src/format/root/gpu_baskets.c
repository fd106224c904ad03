// gpu_baskets.c: turns a TTree's baskets into pieces. values.c does the same work on a core.
#include "data/convert.h"
#include "format/root/gpu_records.h"

static wf_encoding encoding_of(const wf_root_layout *layout) {
    const wf_root_packing *packing = &layout->packing;
    wf_encoding encoding = {WF_ENCODING_BIG_ENDIAN,
                            (unsigned short)(8 * wf_root_packed_size(layout->shape.type, packing)),
                            wf_number_type_of(layout->shape.type), packing->low, packing->factor};
    if (packing->kind == WF_ROOT_NARROWED) encoding.type = wf_number_type_of(WF_F32);
    if (packing->kind == WF_ROOT_SCALED) encoding.kind = WF_ENCODING_FRACTION;
    if (packing->kind == WF_ROOT_TRUNCATED) {
        encoding.kind = WF_ENCODING_MANTISSA;
        encoding.scale = packing->bits;
    }
    return encoding;
}

static bool has_even_entries(const wf_root_layout *layout) {
    return layout->stride && !layout->shape.open;
}

static bool is_counted(const wf_gpu_record *record) {
    if (record->extent.kind != WF_EXTENT_BASKET) return false;
    const wf_root_index *index = record->extent.column;
    const wf_root_basket *embedded = ((const wf_root_basket_place *)record->extent.place)->embedded;
    return index->counter &&
           (embedded ? !embedded->table : record->basket.data_size == record->size);
}

wf_status wf_root_locate_counter(wf_gpu_records records, int slot, wf_extents *extents,
                                 wf_error *err) {
    const wf_root_basket_place *first = NULL, *last = NULL;
    for (size_t i = 0; i < records.count; i++) {
        if (!is_counted(&records.items[i])) continue;
        last = records.items[i].extent.place;
        if (!first) first = last;
    }
    if (!first) return WF_OK;
    const wf_extent *list = &records.items->extent;
    return wf_root_locate_baskets(list->file, ((const wf_root_index *)list->column)->counter, slot,
                                  first->first_entry, last[1].first_entry, extents, err);
}

// A counter's values, as far as they are on the device.
typedef struct counts {
    unsigned column;
    uint64_t first_entry;
} counts;

// Lists the piece that finds a basket's entries, where they differ in size.
static wf_status list_entries(wf_gpu_batch *batch, const wf_gpu_record *record, counts counter,
                              wf_piece piece) {
    const wf_root_basket *basket = &record->basket;
    const wf_root_basket_place *place = record->extent.place;
    piece.key_size = basket->key_size;
    piece.table_size = basket->object_size - basket->data_size;
    piece.kind = basket->table_of_sizes ? WF_PIECE_SIZE_TABLE : WF_PIECE_TABLE;
    if (is_counted(record)) {
        piece.kind = WF_PIECE_COUNTED;
        piece.other = counter.column;
        piece.first = (unsigned)(place->first_entry - counter.first_entry);
    } else if (piece.table_size / 4 <= basket->entries) {
        return WF_EDECLINED;
    }
    wf_gpu_batch_add_piece(batch, piece);
    return WF_OK;
}

static wf_status list_basket(wf_gpu_batch *batch, unsigned number, const wf_gpu_record *record,
                             counts counter) {
    const wf_root_layout *layout = &((const wf_root_index *)record->extent.column)->layout;
    wf_batch_column *column = wf_gpu_batch_column(batch, number);
    uint64_t entries = record->basket.entries, size = record->basket.data_size;
    uint64_t width = (uint64_t)wf_shape_width(&layout->shape), items = entries;
    wf_piece piece = {encoding_of(layout),
                      .is_list = layout->shape.open,
                      .states_length = layout->states_length,
                      .column = number,
                      .count = (unsigned)entries,
                      .entry = (unsigned)column->entries,
                      .item = (unsigned)(column->values / width),
                      .at = record->at,
                      .size = (unsigned)size,
                      .skip = layout->skip};
    uint64_t item_size = width * piece.encoding.bits / 8;
    if (layout->shape.open) items = (size - entries * layout->skip) / item_size;
    if (has_even_entries(layout) ? entries * layout->stride != size
                                 : entries * layout->skip > size || items * item_size > size ||
                                       (!layout->shape.open && width != column->filled.width))
        return WF_EDECLINED;

    if (has_even_entries(layout)) piece.stride = layout->stride;
    if (!piece.stride || size < record->size) WF_TRY(list_entries(batch, record, counter, piece));
    if (layout->shape.open && layout->skip) {
        piece.kind = WF_PIECE_GATHER;
        wf_gpu_batch_add_piece(batch, piece);
    } else if (layout->shape.open || layout->stride) {
        bool spaced = !layout->shape.open && layout->stride != item_size;
        wf_gpu_batch_add_piece(
            batch, (wf_piece){piece.encoding, WF_PIECE_VALUES, .column = number,
                              .count = (unsigned)(items * width), .item = (unsigned)column->values,
                              .at = record->at + layout->skip,
                              .length = spaced ? (unsigned)width : 0, .stride = layout->stride});
    }
    column->entries += entries;
    column->values += items * width;
    return WF_OK;
}

// Gives a basket that was saved with its tree the form that the others have.
static wf_status send_embedded(wf_gpu_batch *batch, wf_gpu_record *record, wf_error *err) {
    const wf_root_basket *basket = ((const wf_root_basket_place *)record->extent.place)->embedded;
    if (!basket) return WF_OK;
    size_t size = basket->data_size, table_size = basket->table ? 4 * (size_t)basket->entries : 0;
    record->basket = *basket;
    record->size = size + (table_size ? 4 + table_size : 0);
    record->basket.object_size = (uint32_t)record->size;
    if (record->size > WF_LARGEST_RECORD) return WF_EDECLINED;
    uint8_t *bytes;
    WF_TRY(wf_gpu_batch_allot(batch, record->size, &record->at));
    WF_TRY(wf_staging_borrow(&batch->staging, record->size, &bytes, err));
    memcpy(bytes, basket->data, size);
    if (table_size) {
        wf_swap_bytes(bytes + size, &basket->entries, 1, 4);
        memcpy(bytes + size + 4, basket->table, table_size);
    }
    return wf_staging_pass(&batch->staging, record->size, batch->memory, record->at, err);
}

wf_status wf_root_list_baskets(wf_gpu_batch *batch, unsigned column, wf_gpu_records records,
                               wf_gpu_records counter, uint64_t *first_entry, wf_error *err) {
    counts found = {0};
    if (counter.count) {
        WF_TRY(wf_gpu_batch_add_column(batch, WF_U32, 1, false, &found.column, err));
        WF_TRY(wf_root_list_baskets(batch, found.column, counter, (wf_gpu_records){0},
                                    &found.first_entry, err));
    }
    *first_entry = ((const wf_root_basket_place *)records.items->extent.place)->first_entry;
    for (size_t i = 0; i < records.count; i++) {
        wf_gpu_record record = records.items[i];
        WF_TRY(send_embedded(batch, &record, err));
        WF_TRY(list_basket(batch, column, &record, found));
    }
    return WF_OK;
}
