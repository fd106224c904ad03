// write_cluster.c: packs a tree's baskets, and keeps the note that opens each cluster of them.
#include <string.h>

#include "format/root/bytes.h"
#include "format/root/write_tree.h"

// A note is 32-bit numbers: its own size negated, the entries, and the facts of each branch.
static size_t place_of_fact(int branch, wf_root_fact fact) {
    return 4 * (2 + (size_t)branch * WF_ROOT_FACTS + fact);
}

static uint32_t load(const char *bytes) { return wf_root_load32((const uint8_t *)bytes); }

size_t wf_root_note_size(const wf_root_tree_plan *tree) {
    return place_of_fact(tree->branch_count, WF_ROOT_STORED);
}

uint32_t wf_root_note_entries(const char *note) { return load(note + 4); }

uint32_t wf_root_note_fact(const char *note, int branch, wf_root_fact fact) {
    return load(note + place_of_fact(branch, fact));
}

uint64_t wf_root_cluster_size(const wf_root_tree_plan *tree, const char *note) {
    uint64_t size = wf_root_note_size(tree);
    if (-load(note) != size) return 0;
    for (int i = 0; i < tree->branch_count; i++) size += wf_root_note_fact(note, i, WF_ROOT_STORED);
    return size;
}

void wf_root_place_cluster(const wf_root_tree_plan *tree, char *cluster, uint64_t position) {
    size_t at = wf_root_note_size(tree);
    for (int i = 0; i < tree->branch_count; i++) {
        uint64_t swapped = __builtin_bswap64(position + at);
        memcpy(cluster + at + WF_ROOT_KEY_POSITION, &swapped, sizeof swapped);
        at += wf_root_note_fact(cluster, i, WF_ROOT_STORED);
    }
}

typedef struct packing {
    const wf_root_tree_plan *tree;
    uint64_t entries;
    const wf_root_array *arrays;
    wf_root_packer packer;
    wf_text extra, payload, sizes;
    wf_text *out;
} packing;

// A list's values are followed by where each entry starts, counted from the start of the key.
static void put_offsets(packing *p, const wf_root_array *counts, size_t item_size, size_t start) {
    wf_root_put(&p->payload, p->entries + 1, 4);
    size_t at = p->payload.size;
    wf_text_append(&p->payload, counts->bytes, counts->size);
    for (size_t i = 0; !p->payload.failed && i < counts->size; i += 4) {
        memcpy(p->payload.data + at + i, &(uint32_t){__builtin_bswap32((uint32_t)start)}, 4);
        start += load(counts->bytes + i) * item_size;
    }
    wf_root_put(&p->payload, 0, 4);
}

static uint32_t largest_of(const wf_root_array *counts) {
    uint32_t largest = 0;
    for (size_t i = 0; i < counts->size; i += 4)
        if (load(counts->bytes + i) > largest) largest = load(counts->bytes + i);
    return largest;
}

static wf_status put_basket(packing *p, int index, wf_error *err) {
    enum { EXTRA_SIZE = 19 };
    const wf_root_branch_plan *branch = &p->tree->branches[index];
    wf_root_array values = p->arrays[branch->array];
    wf_root_label label = {"TBasket", branch->name, p->tree->name, NULL};
    size_t key_size = wf_root_key_size(&label) + EXTRA_SIZE, last = key_size + values.size;
    size_t item_size = wf_shape_bytes(branch->shape);
    p->payload.size = p->extra.size = p->sizes.size = 0;
    if (wf_root_is_container(&branch->shape)) {
        wf_root_put_containers(&p->payload, &branch->shape, &p->arrays[branch->array], p->entries,
                               &p->sizes);
        WF_TRY(wf_text_status(&p->sizes, err));
        last = key_size + p->payload.size;
        put_offsets(p, &(wf_root_array){p->sizes.data, p->sizes.size}, 1, key_size);
    } else if (branch->shape.open) {
        if (values.size) wf_text_append(&p->payload, values.bytes, values.size);
        put_offsets(p, &p->arrays[branch->array - 1], item_size, key_size);
    }
    if (branch->shape.open) values = (wf_root_array){p->payload.data, p->payload.size};
    wf_root_put(&p->extra, 3, 2);
    wf_root_put(&p->extra, key_size + values.size, 4);                          // fBufferSize
    wf_root_put(&p->extra, branch->shape.open ? p->entries + 1 : item_size, 4); // fNevBufSize
    wf_root_put(&p->extra, p->entries, 4);                                      // fNevBuf
    wf_root_put(&p->extra, last, 4);
    wf_root_put(&p->extra, 0, 1); // nothing more is in the key
    if (p->extra.failed || p->payload.failed) return wf_out_of_memory(err);
    label.extra = &p->extra;

    size_t start = p->out->size;
    WF_TRY(wf_root_put_record(p->out, 0, &label, values.bytes, values.size, &p->packer, err));
    wf_root_patch(p->out, place_of_fact(index, WF_ROOT_STORED), p->out->size - start, 4);
    wf_root_patch(p->out, place_of_fact(index, WF_ROOT_UNPACKED), key_size + values.size, 4);
    if (branch->is_counter)
        wf_root_patch(p->out, place_of_fact(index, WF_ROOT_LARGEST), largest_of(&values), 4);
    return WF_OK;
}

wf_status wf_root_pack_cluster(const wf_root_tree_plan *tree, uint64_t entries,
                               const wf_root_array *arrays, wf_text *out, wf_error *err) {
    packing p = {tree, entries, arrays, .packer.zstd = true, .out = out};
    wf_root_put(out, -wf_root_note_size(tree), 4);
    wf_root_put(out, entries, 4);
    wf_root_put_zeros(out, wf_root_note_size(tree) - 8);
    wf_status status = WF_OK;
    for (int i = 0; i < tree->branch_count && !status; i++) status = put_basket(&p, i, err);
    wf_root_packer_release(&p.packer);
    wf_text_release(&p.extra);
    wf_text_release(&p.payload);
    wf_text_release(&p.sizes);
    return status;
}
