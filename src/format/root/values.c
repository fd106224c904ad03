// values.c: turns baskets into columns.
//
// Where a basket is wanted whole and holds nothing but values, it is decompressed straight into the
// column and its bytes are swapped there. Otherwise the one copy that is made also drops the
// headers between entries.
#include "format/root/values.h"

#include <inttypes.h>
#include <stdlib.h>

#include "data/convert.h"
#include "data/wide.h"
#include "format/root/streamed.h"

// A stretch of a counter, which serves all of its lists whose baskets have no table.
typedef struct wf_root_counts {
    const wf_root_index *index;
    uint64_t begin, end;
    wf_root_workspace workspace; // its own, since the thread's holds a list's basket meanwhile
    wf_root_cursor cursor;
    struct wf_root_counts *next;
} wf_root_counts;

// One read of one column.
typedef struct reading {
    const wf_input_file *file;
    const wf_root_index *index;
    const wf_root_layout *layout;
    wf_root_workspace *workspace;
    wf_root_cursor *cursor;
    size_t value_size, width; // of a native value; values in an item
    uint32_t item_bytes;      // as stored
    size_t entries;           // done so far
    uint64_t end;
    const uint32_t *shared; // the sibling's offsets, for as long as they serve
    wf_error *err;
} reading;

static wf_status misfit(const reading *r) {
    return wf_fail(r->err, WF_EDATA, "damaged: its entries do not have the sizes they should");
}

static bool is_contiguous(const reading *r) {
    if (r->layout->route.type) return false;
    return r->layout->skip == 0 && (r->layout->shape.open || r->layout->stride == r->item_bytes);
}

// Unpacks a basket into `buffer` behind the `keep` bytes that are in use there. A
// stored basket stays where it was read, unless it is to be held.
static wf_status unpack(reading *r, const wf_root_basket_place *place, wf_buffer *buffer,
                        size_t keep, bool hold) {
    wf_root_basket *basket = &r->cursor->basket;
    const uint8_t *record;
    WF_TRY(wf_extents_get(r->workspace->fetched, r->file, place->position, place->size,
                          &r->workspace->record, &record, r->err));
    WF_TRY(wf_root_basket_header(place, record, basket, r->err));
    r->workspace->baskets_read++;

    const uint8_t *packed = record + basket->key_size;
    size_t packed_size = place->size - basket->key_size;
    bool stored = packed_size == basket->object_size;
    if (stored && !hold) return wf_root_basket_locate(basket, packed, r->err);
    if (!stored) WF_TRY(wf_root_check_blocks(packed, packed_size, basket->object_size, r->err));
    WF_TRY(wf_buffer_reserve(buffer, keep + basket->object_size, keep, r->err));
    uint8_t *object = buffer->bytes + keep;
    if (stored)
        memcpy(object, packed, packed_size);
    else
        WF_TRY(wf_root_unpack(&r->workspace->unpacker, packed, packed_size, object, r->err));
    return wf_root_basket_locate(basket, object, r->err);
}

static wf_status starts_from_table(const reading *r, uint32_t *restrict starts) {
    const wf_root_basket *basket = &r->cursor->basket;
    size_t entries = basket->entries;
    uint32_t key_size = basket->key_size, skip = r->layout->skip;
    wf_swap_bytes(starts, basket->table, entries, sizeof *starts);
    if (basket->table_of_sizes && starts[0] == 0)
        for (size_t i = 1; i < entries; i++) starts[i] += starts[i - 1];
    else
        for (size_t i = 0; i < entries; i++) starts[i] -= key_size;
    starts[entries] = basket->data_size;

    uint32_t least = r->layout->shape.open ? skip : skip + r->item_bytes;
    uint32_t signs = 0; // any start or size that is out of range sets the top bit
    for (size_t i = 0; i < entries; i++) {
        uint32_t size = starts[i + 1] - starts[i];
        signs |= starts[i] | size | (size - least);
    }
    return starts[0] != 0 || signs > INT32_MAX ? misfit(r) : WF_OK;
}

// Gives the counter's values for a basket. It reads on to the end of the chunk, for the other
// lists.
static wf_status read_counts(const reading *r, const wf_root_basket_place *place,
                             const void **out) {
    const wf_root_index *counter = r->index->counter;
    wf_root_counts **link = &r->workspace->counts;
    while (*link && (*link)->index->layout.leaf != counter->layout.leaf) link = &(*link)->next;
    if (!*link) {
        *link = calloc(1, sizeof **link);
        if (!*link) return wf_out_of_memory(r->err);
        (*link)->index = counter;
    }
    wf_root_counts *counts = *link;
    uint64_t begin = place->first_entry, end = place[1].first_entry;
    if (begin < counts->begin || end > counts->end) {
        if (end < r->end) end = r->end;
        counts->end = 0;
        wf_stored_values values;
        WF_TRY(wf_root_read_values(r->file, counts->index, &counts->workspace, &counts->cursor,
                                   begin, end, &values, r->err));
        r->workspace->baskets_read += counts->workspace.baskets_read;
        counts->workspace.baskets_read = 0;
        counts->begin = begin;
        counts->end = end;
    }
    *out = counts->cursor.values.bytes +
           (begin - counts->begin) * wf_type_size(counter->layout.shape.type);
    return WF_OK;
}

static wf_status starts_from_counter(const reading *r, const wf_root_basket_place *place,
                                     uint32_t *starts) {
    const wf_root_cursor *cursor = r->cursor;
    const void *counts;
    WF_TRY(read_counts(r, place, &counts));
    size_t entries = cursor->basket.entries;
    if (wf_convert(WF_U32, starts + 1, r->index->counter->layout.shape.type, counts, entries) <
        entries)
        return misfit(r);
    uint64_t end = starts[0] = 0;
    for (size_t i = 1; i <= entries; i++) {
        end += r->layout->skip + (uint64_t)starts[i] * r->item_bytes;
        if (end > cursor->basket.data_size) return misfit(r);
        starts[i] = (uint32_t)end;
    }
    return end == cursor->basket.data_size ? WF_OK : misfit(r);
}

// Finds where the entries of the cursor's basket lie, and checks that they lie within it.
static wf_status find_entries(const reading *r, const wf_root_basket_place *place) {
    wf_root_cursor *cursor = r->cursor;
    const wf_root_basket *basket = &cursor->basket;
    if (r->layout->stride && !r->layout->shape.open)
        return (uint64_t)basket->entries * r->layout->stride == basket->data_size ? WF_OK
                                                                                  : misfit(r);
    const wf_root_type *streamed = r->layout->route.type;
    bool can_measure = streamed && basket->entries <= basket->data_size;
    if (!basket->table && !r->index->counter && !can_measure) return misfit(r);
    WF_TRY(
        wf_buffer_reserve(&cursor->starts, (basket->entries + 1ULL) * sizeof(uint32_t), 0, r->err));
    uint32_t *starts = (uint32_t *)cursor->starts.bytes;
    if (streamed && !basket->table)
        return wf_root_measure_streamed(streamed, basket->data, basket->data_size, basket->entries,
                                        starts)
                   ? WF_OK
                   : misfit(r);
    return basket->table ? starts_from_table(r, starts) : starts_from_counter(r, place, starts);
}

// Makes the basket at `place` the cursor's. `whole` says that this read takes all of it.
static wf_status load(reading *r, const wf_root_basket_place *place, bool whole) {
    wf_root_cursor *cursor = r->cursor;
    cursor->held = NULL;
    if (place->embedded)
        cursor->basket = *place->embedded;
    else if (!whole)
        WF_TRY(unpack(r, place, &cursor->object, 0, true));
    else if (is_contiguous(r) && r->layout->packing.kind == WF_ROOT_WHOLE)
        WF_TRY(unpack(r, place, &cursor->values, cursor->count * r->value_size, false));
    else
        WF_TRY(unpack(r, place, &r->workspace->object, 0, false));
    return WF_OK;
}

// Makes room for more lists, and gives the offset at which the first of them starts.
static wf_status extend_offsets(reading *r, size_t entries, uint32_t **out) {
    wf_buffer *buffer = &r->cursor->offsets;
    size_t done = r->entries ? (r->entries + 1) * sizeof(int32_t) : 0;
    WF_TRY(wf_buffer_reserve(buffer, (r->entries + entries + 1) * sizeof(int32_t),
                             r->shared ? 0 : done, r->err));
    if (r->shared) memcpy(buffer->bytes, r->shared, done);
    r->shared = NULL;
    *out = (uint32_t *)buffer->bytes + r->entries;
    return WF_OK;
}

// Appends the lists' offsets. Each must hold a whole number of items.
static wf_status append_offsets(reading *r, const uint32_t *restrict starts, size_t entries) {
    uint32_t *offsets;
    WF_TRY(extend_offsets(r, entries, &offsets));
    uint32_t before = (uint32_t)(r->cursor->count / r->width), first = starts[0];
    uint32_t item = r->item_bytes, skip = r->layout->skip, rest = 0;
    if ((item & (item - 1)) == 0) {
        int shift = __builtin_ctz(item);
        uint32_t skipped = first;
        for (size_t i = 0; i <= entries; i++, skipped += skip) {
            uint32_t bytes = starts[i] - skipped;
            rest |= bytes & (item - 1);
            offsets[i] = before + (bytes >> shift);
        }
    } else {
        for (size_t i = 0; i <= entries; i++) {
            uint32_t bytes = starts[i] - first - (uint32_t)i * skip;
            rest |= bytes % item;
            offsets[i] = before + bytes / item;
        }
    }
    return rest ? misfit(r) : WF_OK;
}

// Most entries are short, and copying a fixed amount avoids a branch that no processor predicts.
// Both buffers have slack for the excess.
static inline void copy_generously(uint8_t *into, const uint8_t *from, size_t size) {
    memcpy(into, from, WF_BUFFER_SLACK);
    if (size > WF_BUFFER_SLACK)
        memcpy(into + WF_BUFFER_SLACK, from + WF_BUFFER_SLACK, size - WF_BUFFER_SLACK);
}

static wf_status gather_lists(const reading *r, const uint32_t *starts, size_t entries,
                              uint8_t *into) {
    const uint8_t *data = r->cursor->basket.data;
    uint32_t skip = r->layout->skip;
    uint64_t item = r->item_bytes, wrong = 0;
    bool states_length = r->layout->states_length;
    for (size_t i = 0; i < entries; i++) {
        const uint8_t *values = data + starts[i] + skip;
        size_t size = starts[i + 1] - starts[i] - skip;
        if (states_length) wrong |= size ^ wf_root_load32(values - sizeof(uint32_t)) * item;
        copy_generously(into, values, size);
        into += size;
    }
    return wrong ? misfit(r) : WF_OK;
}

static void gather_items(const reading *r, size_t first, size_t entries, uint8_t *into) {
    const uint8_t *data = r->cursor->basket.data + r->layout->skip;
    const uint32_t *starts = (const uint32_t *)r->cursor->starts.bytes;
    size_t stride = r->layout->stride, size = r->item_bytes;
    for (size_t i = first; i < first + entries; i++, into += size)
        copy_generously(into, data + (stride ? i * stride : starts[i]), size);
}

static wf_status extend_values(const reading *r, size_t count, uint8_t **out) {
    wf_root_cursor *cursor = r->cursor;
    if (cursor->count + count > WF_MAX_CHUNK)
        return wf_fail(r->err, WF_EDATA, "a chunk would hold more than 2^30 of its values");
    size_t used = cursor->count * r->value_size;
    // This moves nothing if the basket was unpacked here.
    WF_TRY(wf_buffer_reserve(&cursor->values, used + count * r->value_size, used, r->err));
    *out = cursor->values.bytes + used;
    return WF_OK;
}

// Appends some entries of the cursor's basket to its values.
static wf_status append(reading *r, size_t first, size_t entries) {
    wf_root_cursor *cursor = r->cursor;
    const wf_root_layout *layout = r->layout;
    const uint32_t *starts = NULL;
    size_t from = first * layout->stride, bytes = entries * r->item_bytes;
    if (layout->shape.open) {
        starts = (const uint32_t *)cursor->starts.bytes + first;
        from = starts[0];
        bytes = starts[entries] - from - entries * layout->skip;
    }
    size_t count = bytes / r->item_bytes * r->width;
    uint8_t *into;
    WF_TRY(extend_values(r, count, &into));
    if (starts) WF_TRY(append_offsets(r, starts, entries));
    const uint8_t *stored = cursor->basket.data + from;
    if (!is_contiguous(r)) {
        uint8_t *gathered = into;
        if (layout->packing.kind != WF_ROOT_WHOLE) {
            WF_TRY(wf_buffer_reserve(&r->workspace->gathered, bytes, 0, r->err));
            gathered = r->workspace->gathered.bytes;
        }
        if (starts)
            WF_TRY(gather_lists(r, starts, entries, gathered));
        else
            gather_items(r, first, entries, gathered);
        stored = gathered;
    }
    wf_root_decode(layout->shape.type, &layout->packing, into, stored, count);
    cursor->count += count;
    r->entries += entries;
    return WF_OK;
}

static wf_status append_streamed(reading *r, size_t first, size_t entries) {
    wf_root_cursor *cursor = r->cursor;
    const wf_root_layout *layout = r->layout;
    const uint32_t *starts = (const uint32_t *)cursor->starts.bytes + first;
    wf_buffer *gathered = &r->workspace->gathered;
    size_t size = starts[entries] - starts[0];
    WF_TRY(wf_buffer_reserve(gathered, size, 0, r->err));
    WF_TRY(wf_root_read_streamed(&layout->route, cursor->basket.data, starts, entries,
                                 &cursor->nest, gathered->bytes, &size, r->err));
    size_t count = size / r->item_bytes * r->width;
    uint8_t *into;
    WF_TRY(extend_values(r, count, &into));
    wf_root_decode(layout->shape.type, &layout->packing, into, gathered->bytes, count);
    cursor->count += count;
    r->entries += entries;
    return wf_nest_holds(&cursor->nest, r->entries, cursor->count / r->width) ? WF_OK : misfit(r);
}

// Turns a whole table into offsets in one pass, for items of 2^shift bytes. Tells whether it is
// sound.
WF_INLINE bool table_to_offsets(const wf_root_basket *basket, int shift, uint32_t before,
                                uint32_t *restrict offsets) {
    const uint8_t *restrict table = basket->table;
    size_t entries = basket->entries;
    uint32_t key_size = basket->key_size, size = basket->data_size;
    uint32_t starts = size, sizes = size + key_size - wf_root_load32(table + 4 * (entries - 1));
    for (size_t i = 1; i < entries; i++) {
        uint32_t position = wf_root_load32(table + 4 * i), start = position - key_size;
        starts |= start;
        sizes |= position - wf_root_load32(table + 4 * (i - 1));
        offsets[i] = before + (start >> shift);
    }
    offsets[0] = before;
    offsets[entries] = before + (size >> shift);
    return wf_root_load32(table) == key_size && (starts | sizes) <= INT32_MAX &&
           (starts & ((UINT32_C(1) << shift) - 1)) == 0;
}

WF_WIDE static bool table_to_offsets_wide(const wf_root_basket *basket, int shift, uint32_t before,
                                          uint32_t *offsets) {
    return table_to_offsets(basket, shift, before, offsets);
}

// Tells whether a whole table would turn into these offsets, which are sound.
WF_INLINE bool table_matches(const wf_root_basket *basket, int shift, const uint32_t *offsets) {
    const uint8_t *table = basket->table;
    size_t entries = basket->entries;
    uint32_t origin = basket->key_size - (offsets[0] << shift), differences = 0;
    for (size_t i = 0; i < entries; i++)
        differences |= wf_root_load32(table + 4 * i) ^ (origin + (offsets[i] << shift));
    return !differences && (uint64_t)(offsets[entries] - offsets[0]) << shift == basket->data_size;
}

WF_WIDE static bool table_matches_wide(const wf_root_basket *basket, int shift,
                                       const uint32_t *offsets) {
    return table_matches(basket, shift, offsets);
}

static wf_status append_table(reading *r) {
    const wf_root_basket *basket = &r->cursor->basket;
    int shift = __builtin_ctz(r->item_bytes);
    bool wide = wf_has_wide_vectors();
    if (r->shared && (wide ? table_matches_wide(basket, shift, r->shared + r->entries)
                           : table_matches(basket, shift, r->shared + r->entries)))
        return WF_OK;
    uint32_t *offsets, before = (uint32_t)(r->cursor->count / r->width);
    WF_TRY(extend_offsets(r, basket->entries, &offsets));
    bool sound = wide ? table_to_offsets_wide(basket, shift, before, offsets)
                      : table_to_offsets(basket, shift, before, offsets);
    return sound ? WF_OK : misfit(r);
}

// The usual basket of an analysis: lists such as x[n]/F, with a table of where they start.
static bool has_plain_lists(const reading *r) {
    const wf_root_basket *basket = &r->cursor->basket;
    return r->layout->shape.open && is_contiguous(r) && basket->table && !basket->table_of_sizes &&
           (r->item_bytes & (r->item_bytes - 1)) == 0;
}

static wf_status append_plain_lists(reading *r) {
    wf_root_cursor *cursor = r->cursor;
    const wf_root_basket *basket = &cursor->basket;
    size_t count = basket->data_size / r->item_bytes * r->width;
    uint8_t *into;
    WF_TRY(extend_values(r, count, &into));
    WF_TRY(append_table(r));
    wf_root_decode(r->layout->shape.type, &r->layout->packing, into, basket->data, count);
    cursor->count += count;
    r->entries += basket->entries;
    return WF_OK;
}

// Appends the entries from `begin` up to `end`, which the basket at `place` holds.
static wf_status take(reading *r, const wf_root_basket_place *place, uint64_t begin, uint64_t end) {
    if (r->cursor->held != place) {
        bool whole = begin == place->first_entry && end == place[1].first_entry;
        WF_TRY(load(r, place, whole));
        if (whole && has_plain_lists(r)) return append_plain_lists(r);
        WF_TRY(find_entries(r, place));
        if (!whole) r->cursor->held = place;
    }
    size_t first = begin - place->first_entry;
    return (r->layout->route.type ? append_streamed : append)(r, first, end - begin);
}

static void name_place(const wf_root_index *index, const wf_root_basket_place *place,
                       wf_error *err) {
    if (place->embedded)
        wf_error_prefix(err, "embedded basket: ");
    else
        wf_error_prefix(err, "basket at byte %" PRIu64 ": ", place->position);
    wf_error_prefix(err, "column '%s', entries %" PRIu64 " to %" PRIu64 ", ", index->name,
                    place->first_entry, place[1].first_entry - 1);
}

wf_status wf_root_read_values(const wf_input_file *file, const wf_root_index *index,
                              wf_root_workspace *workspace, wf_root_cursor *cursor, uint64_t begin,
                              uint64_t end, wf_stored_values *out, wf_error *err) {
    const wf_root_layout *layout = &index->layout;
    reading r = {file, index, layout, workspace, cursor, .end = end, .err = err};
    r.value_size = wf_type_size(layout->shape.type);
    r.width = (size_t)wf_shape_width(&layout->shape);
    r.item_bytes = (uint32_t)(r.width * wf_root_packed_size(layout->shape.type, &layout->packing));
    const wf_root_cursor *sibling = cursor->sibling;
    if (sibling && sibling->begin == begin && sibling->end == end) r.shared = sibling->lists;
    cursor->count = 0;
    cursor->lists = NULL;
    if (layout->route.type)
        WF_TRY(wf_nest_start(&cursor->nest, layout->shape.open + layout->shape.nested, err));

    const wf_root_basket_place *place = &index->places[wf_root_basket_of(index, begin)];
    for (uint64_t at = begin; at < end; place++) {
        uint64_t stop = place[1].first_entry < end ? place[1].first_entry : end;
        wf_status status = take(&r, place, at, stop);
        if (status) {
            name_place(index, place, err);
            return status;
        }
        at = stop;
    }
    if (layout->shape.open && !layout->route.type)
        cursor->lists = r.shared ? r.shared : (uint32_t *)cursor->offsets.bytes;
    cursor->begin = begin;
    cursor->end = end;
    *out = (wf_stored_values){cursor->values.bytes, cursor->count,
                              .offsets = (const int32_t *)cursor->lists};
    if (!layout->shape.open || !layout->route.type) return WF_OK;
    return wf_nest_flatten(&cursor->nest, 0, &cursor->offsets, NULL, out, err);
}

void wf_root_workspace_forget(wf_root_workspace *workspace) {
    while (workspace->counts) {
        wf_root_counts *counts = workspace->counts;
        workspace->counts = counts->next;
        wf_root_workspace_release(&counts->workspace);
        wf_root_cursor_release(&counts->cursor);
        free(counts);
    }
}

void wf_root_workspace_release(wf_root_workspace *workspace) {
    wf_root_workspace_forget(workspace);
    wf_decompressor_release(&workspace->unpacker);
    wf_buffer_release(&workspace->record);
    wf_buffer_release(&workspace->object);
    wf_buffer_release(&workspace->gathered);
}

void wf_root_cursor_forget(wf_root_cursor *cursor) {
    cursor->held = NULL;
    cursor->lists = NULL;
}

void wf_root_cursor_release(wf_root_cursor *cursor) {
    wf_buffer_release(&cursor->values);
    wf_buffer_release(&cursor->offsets);
    wf_buffer_release(&cursor->object);
    wf_buffer_release(&cursor->starts);
    wf_nest_release(&cursor->nest);
    *cursor = (wf_root_cursor){0};
}
