// basket.c: indexes a branch's baskets, and parses their headers.
#include "format/root/basket.h"

#include <inttypes.h>

#include "data/buffer.h"
#include "format/root/object.h"

enum {
    GENERATE_OFFSETS_FEATURE = 1,
    // The flag at the end of a header is a sum of these, and says what an embedded basket holds.
    HAS_TABLE = 1,
    HAS_DATA = 10,
    HAS_DISPLACEMENTS = 40,
    TABLE_LEFT_OUT = 80,
};

// Reads a key and the members of TBasket that follow it. Returns the flag.
static int read_header(wf_root_bytes *in, wf_root_key *key, wf_root_basket *out) {
    *key = wf_root_read_key(in);
    *out = (wf_root_basket){.key_size = key->key_size, .object_size = key->object_size};
    out->version = wf_root_u16(in);
    wf_root_take(in, 4);                // fBufferSize
    if ((int32_t)wf_root_u32(in) < 0) { // fNevBufSize: its sign announces a byte of features
        uint8_t features = wf_root_u8(in);
        out->table_of_sizes = features & GENERATE_OFFSETS_FEATURE;
        if (features & ~GENERATE_OFFSETS_FEATURE) in->failed = true;
    }
    out->entries = wf_root_u32(in);
    uint32_t last = wf_root_u32(in);
    if (last < key->key_size || last > INT32_MAX) in->failed = true;
    out->data_size = last - key->key_size;
    return wf_root_u8(in);
}

wf_status wf_root_basket_header(const wf_root_basket_place *place, const uint8_t *record,
                                wf_root_basket *out, wf_error *err) {
    wf_root_bytes in = {.start = record, .size = place->size};
    wf_root_key key;
    read_header(&in, &key, out);
    if (in.failed || in.at > key.key_size || key.key_size > place->size ||
        key.record_size != place->size || out->data_size > out->object_size ||
        out->entries != place[1].first_entry - place->first_entry)
        return wf_fail(err, WF_EDATA, "damaged: its header does not agree with the tree");
    return WF_OK;
}

wf_status wf_root_basket_locate(wf_root_basket *basket, const uint8_t *object, wf_error *err) {
    basket->data = object;
    basket->table = NULL;
    if (basket->data_size == basket->object_size) return WF_OK;
    wf_root_bytes in = {.start = object, .size = basket->object_size, .at = basket->data_size};
    uint32_t count = wf_root_u32(&in);
    basket->table = wf_root_take(&in, count * UINT64_C(4));
    if (in.failed || count < basket->entries || count - basket->entries > 1)
        return wf_fail(err, WF_EDATA, "damaged: its table of entries has the wrong size");
    return WF_OK;
}

static const uint8_t *keep(wf_arena *arena, const uint8_t *bytes, size_t size) {
    return memcpy(wf_arena_alloc(arena, size + WF_BUFFER_SLACK, 1), bytes, size);
}

// Copies the basket in a slot of the branch's own array. Returns NULL if it is not whole.
static const wf_root_basket *copy_embedded(const wf_root_branch *branch, uint32_t slot,
                                           wf_arena *arena) {
    wf_root_bytes array = branch->embedded;
    uint32_t slots;
    wf_root_enter_array(&array, &slots);
    if (slot >= slots) return NULL;
    for (uint32_t i = 0; i < slot; i++) wf_root_read_pointer(&array);
    wf_root_bytes in = wf_root_read_pointer(&array).body;

    wf_root_basket *basket = WF_NEW(arena, wf_root_basket, 1);
    wf_root_key key;
    int flag = read_header(&in, &key, basket);
    basket->table_of_sizes = false;
    if (flag >= TABLE_LEFT_OUT) {
        flag -= TABLE_LEFT_OUT;
    } else if (flag % HAS_DATA == HAS_TABLE) {
        uint32_t count = wf_root_u32(&in);
        const uint8_t *table = wf_root_take(&in, count * UINT64_C(4));
        if (!table || count < basket->entries) return NULL;
        basket->table = keep(arena, table, count * UINT64_C(4));
        if (flag > HAS_DISPLACEMENTS) wf_root_take(&in, wf_root_u32(&in) * UINT64_C(4));
    }
    if (basket->version < 2) wf_root_take(&in, 4); // the size of what follows
    wf_root_take(&in, key.key_size);
    const uint8_t *data = wf_root_take(&in, basket->data_size);
    if (!data || (flag != HAS_TABLE && flag <= HAS_DATA)) return NULL;
    basket->data = keep(arena, data, basket->data_size);
    return basket;
}

static uint64_t load_item(const uint8_t *array, bool wide, size_t index) {
    return wide ? wf_root_load64(array + 8 * index) : wf_root_load32(array + 4 * index);
}

// After the written baskets comes one more slot, for the entries that were never flushed.
static uint64_t first_entry_of(const wf_root_branch *branch, uint32_t slot) {
    if (slot > branch->written_baskets || slot >= branch->basket_slots) return branch->entries;
    return load_item(branch->basket_entries, branch->wide_entries, slot);
}

// Where the branch does not list it, a basket's size is the first number of its key.
static wf_status find_size(const wf_root_file *file, const wf_root_branch *branch, uint32_t slot,
                           wf_root_basket_place *place, wf_error *err) {
    uint8_t own[4];
    if (!branch->basket_sizes)
        WF_TRY(wf_input_file_read(file->input, place->position, sizeof own, own, err));
    place->size = wf_root_load32(branch->basket_sizes ? branch->basket_sizes + 4ULL * slot : own);
    return WF_OK;
}

static wf_status list_baskets(const wf_root_file *file, const wf_root_branch *branch,
                              wf_arena *arena, wf_root_index *index, wf_error *err) {
    index->places = WF_NEW(arena, wf_root_basket_place, (size_t)branch->written_baskets + 2);
    uint64_t covered = 0;
    for (uint32_t slot = 0; slot <= branch->written_baskets; slot++) {
        wf_root_basket_place place = {.first_entry = first_entry_of(branch, slot)};
        uint64_t end = first_entry_of(branch, slot + 1);
        if (place.first_entry != covered || end < covered || end - covered > INT32_MAX)
            return wf_fail(err, WF_EDATA, "damaged: its baskets do not follow on at entry %" PRIu64,
                           covered);
        if (end == covered) continue;
        if (slot < branch->written_baskets) {
            place.position = load_item(branch->basket_positions, branch->wide_positions, slot);
            WF_TRY(find_size(file, branch, slot, &place, err));
            WF_TRY(wf_input_file_check(file->input, place.position, place.size, err));
        }
        if (place.position == 0) {
            place.embedded = copy_embedded(branch, slot, arena);
            if (!place.embedded || place.embedded->entries != end - covered)
                return wf_fail(err, WF_EDATA, "damaged: no basket holds entry %" PRIu64, covered);
            place.size = place.embedded->data_size;
        }
        index->places[index->basket_count++] = place;
        covered = end;
    }
    index->places[index->basket_count].first_entry = covered;
    return WF_OK;
}

// The column of single integers that holds a list's lengths, or -1.
static int find_counter(const wf_root_tree *tree, const wf_root_columns *columns,
                        const wf_root_layout *list) {
    for (int i = 0; list->counter && i < columns->count; i++) {
        const wf_root_layout *layout = &columns->layouts[i];
        if (layout->leaf != list->counter) continue;
        const wf_root_branch *branch = &tree->branches[layout->branch];
        if (wf_type_is_integer(layout->shape.type) && layout->shape.rank == 0 && layout->stride &&
            branch->entries == tree->entries && !branch->elsewhere)
            return i;
    }
    return -1;
}

wf_status wf_root_index_column(const wf_root_file *file, const wf_root_tree *tree,
                               const wf_root_columns *columns, int column, wf_arena *arena,
                               const wf_root_index **out, wf_error *err) {
    wf_root_index *index = WF_NEW(arena, wf_root_index, 1);
    *out = index;
    const char *name = columns->columns[column].name;
    index->name = wf_arena_copy(arena, name, strlen(name));
    index->layout = columns->layouts[column];
    wf_root_route *route = &index->layout.route;
    if (route->type) route->type = wf_root_type_copy(arena, route->type);
    const wf_root_branch *branch = &tree->branches[index->layout.branch];
    index->expansion = branch->file_bytes && branch->bytes > branch->file_bytes
                           ? (double)branch->bytes / (double)branch->file_bytes
                           : 1;
    wf_status status = list_baskets(file, branch, arena, index, err);
    if (status) {
        wf_error_prefix(err, "column '%s': ", name);
        return status;
    }
    int counter = index->layout.shape.open ? find_counter(tree, columns, &index->layout) : -1;
    if (counter < 0) return WF_OK;
    return wf_root_index_column(file, tree, columns, counter, arena, &index->counter, err);
}

uint32_t wf_root_basket_of(const wf_root_index *index, uint64_t entry) {
    return (uint32_t)wf_root_last_up_to(&index->places->first_entry, sizeof *index->places,
                                        index->basket_count, entry);
}

wf_status wf_root_locate_baskets(const wf_input_file *file, const wf_root_index *index, int slot,
                                 uint64_t begin, uint64_t end, wf_extents *extents, wf_error *err) {
    for (const wf_root_basket_place *place = &index->places[wf_root_basket_of(index, begin)];
         place->first_entry < end; place++) {
        wf_extent extent = {file,
                            place->position,
                            place->embedded ? 0 : place->size,
                            NULL,
                            WF_EXTENT_BASKET,
                            slot,
                            place->first_entry >= begin && place[1].first_entry <= end,
                            place,
                            index};
        WF_TRY(wf_extents_add(extents, extent, err));
    }
    return WF_OK;
}
