// extents.c: lays extents out in the order of their files, so that neighbours there are one read.
#include "io/extents.h"

#include <stdlib.h>

#include "io/remote.h"

wf_status wf_extents_add(wf_extents *extents, wf_extent extent, wf_error *err) {
    size_t used = extents->count * sizeof extent;
    WF_TRY(wf_buffer_reserve(&extents->buffer, used + sizeof extent, used, err));
    extents->items = (wf_extent *)extents->buffer.bytes;
    extents->items[extents->count++] = extent;
    return WF_OK;
}

static int by_range(const void *a, const void *b) {
    const wf_extent *x = a, *y = b;
    if (x->file != y->file) return x->file < y->file ? -1 : 1;
    if (x->at != y->at) return x->at < y->at ? -1 : 1;
    return (x->size > y->size) - (x->size < y->size);
}

uint64_t wf_extents_arrange(wf_extents *extents) {
    uint64_t size = 0;
    if (extents->count) qsort(extents->items, extents->count, sizeof *extents->items, by_range);
    for (size_t i = 0; i < extents->count; i++)
        if (!i || by_range(&extents->items[i - 1], &extents->items[i]))
            size += extents->items[i].size;
    return size;
}

static wf_status read_runs(wf_extents *extents, uint8_t *memory, wf_error *err) {
    for (size_t i = 0, size; i < extents->count; memory += size) {
        const wf_extent *first = &extents->items[i];
        for (size = 0; i < extents->count; i++) {
            wf_extent *extent = &extents->items[i];
            bool again = extent > first && !by_range(extent - 1, extent);
            if (!again && (extent->file != first->file || extent->at != first->at + size)) break;
            extent->bytes = again ? extent[-1].bytes : memory + size;
            if (!again) size += extent->size;
        }
        WF_TRY(wf_input_file_read(first->file, first->at, size, memory, err));
    }
    return WF_OK;
}

wf_status wf_extents_fetch(wf_extents *extents, uint8_t *memory, wf_error *err) {
    wf_lease lease = {0};
    if (extents->count) wf_lease_extents(&lease, extents->items, extents->count);
    wf_status status = read_runs(extents, memory, err);
    wf_lease_release(&lease);
    return status;
}

wf_status wf_extents_get(const wf_extents *extents, const wf_input_file *file, uint64_t at,
                         size_t size, wf_buffer *spare, const uint8_t **out, wf_error *err) {
    const wf_extent wanted = {file, at, .size = size}, *found = NULL;
    if (extents && extents->count)
        found = bsearch(&wanted, extents->items, extents->count, sizeof wanted, by_range);
    if (!found) WF_TRY(wf_buffer_reserve(spare, size, 0, err));
    *out = found ? found->bytes : spare->bytes;
    return found ? WF_OK : wf_input_file_read(file, at, size, spare->bytes, err);
}
