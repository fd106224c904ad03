// gpu_records.c: finds the stream in a basket or a page, and its checksum.
#include "format/root/gpu_records.h"

#include <xxhash.h>

#include "format/root/pages.h"
#include "format/root/unpack.h"

enum { LONGEST_HASHED_HERE = 240 };

static uint64_t page_bytes(const wf_ntuple_page *page) {
    return page->coding ? wf_ntuple_page_bytes(page->coding, page[1].first - page->first) : 0;
}

void wf_root_weigh(const wf_extent *extent, double *bytes, double *values) {
    if (extent->kind == WF_EXTENT_BASKET) {
        const wf_root_index *index = extent->column;
        const wf_root_layout *layout = &index->layout;
        *bytes = (double)extent->size * index->expansion;
        *values = *bytes / (double)wf_root_packed_size(layout->shape.type, &layout->packing);
    } else {
        const wf_ntuple_page *page = extent->place;
        *bytes = (double)page_bytes(page);
        *values = (double)(page[1].first - page->first);
    }
}

// A record of several blocks has 16 MB or more, which is too much for one team.
static wf_status list_stream(wf_gpu_batch *batch, wf_root_bytes in, uint32_t packed_at,
                             wf_gpu_record *out) {
    out->at = packed_at + (uint32_t)in.at;
    if (in.size - in.at == out->size) return WF_OK;
    wf_compressed block;
    if (wf_root_next_block(&in, &block, NULL) || in.at != in.size || block.size != out->size)
        return WF_EDECLINED;
    return wf_gpu_batch_add_stream(batch, block, packed_at + (uint32_t)(block.packed - in.start),
                                   &out->at);
}

static wf_status list_checksum(wf_gpu_batch *batch, const wf_extent *extent, uint32_t packed_at,
                               size_t size) {
    wf_root_bytes behind = {.start = extent->bytes, .size = extent->size, .at = size};
    if (size > LONGEST_HASHED_HERE)
        wf_gpu_batch_add_checksum(batch, packed_at, (uint32_t)size);
    else if (wf_ntuple_number(&behind, sizeof(uint64_t)) != XXH3_64bits(extent->bytes, size))
        return WF_EDECLINED;
    return WF_OK;
}

wf_status wf_root_list_record(wf_gpu_batch *batch, const wf_extent *extent, uint32_t packed_at,
                              const wf_gpu_record *twin, wf_gpu_record *out) {
    *out = (wf_gpu_record){.extent = *extent};
    wf_root_bytes in = {.start = extent->bytes, .size = extent->size};
    if (extent->kind == WF_EXTENT_BASKET) {
        const wf_root_basket_place *place = extent->place;
        if (place->embedded) return WF_OK; // it is sent with its column
        if (wf_root_basket_header(place, extent->bytes, &out->basket, NULL)) return WF_EDECLINED;
        in.at = out->basket.key_size;
        out->size = out->basket.object_size;
    } else {
        const wf_ntuple_page *page = extent->place;
        if (!page->coding) return WF_OK;
        in.size = page->stored.size;
        out->size = page_bytes(page);
        if (twin &&
            ((const wf_ntuple_page *)twin->extent.place)->has_checksum != page->has_checksum)
            twin = NULL;
    }
    if (twin && twin->size == out->size && twin->at) {
        out->at = twin->at;
        return WF_OK;
    }
    if (in.size < extent->size) WF_TRY(list_checksum(batch, extent, packed_at, in.size));
    return list_stream(batch, in, packed_at, out);
}
