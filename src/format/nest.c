// nest.c: follows each entry down through the offsets of its lists.
#include "format/nest.h"

#include <string.h>

static int32_t *offsets_at(const wf_nest *nest, int level) {
    return (int32_t *)nest->levels[level].offsets.bytes;
}

wf_status wf_nest_start(wf_nest *nest, int depth, wf_error *err) {
    nest->depth = depth;
    for (int level = 0; level < depth; level++) {
        WF_TRY(wf_buffer_reserve(&nest->levels[level].offsets, sizeof(int32_t), 0, err));
        nest->levels[level].count = 0;
        offsets_at(nest, level)[0] = 0;
    }
    return WF_OK;
}

wf_status wf_nest_extend(wf_nest *nest, int level, size_t lists, int32_t **out, wf_error *err) {
    struct wf_nest_level *at = &nest->levels[level];
    if (lists > WF_MAX_CHUNK - at->count)
        return wf_fail(err, WF_EDATA, "a chunk would hold more than 2^30 of its lists");
    size_t used = (at->count + 1) * sizeof(int32_t), size = used + lists * sizeof(int32_t);
    if (size > at->offsets.capacity)
        WF_TRY(wf_buffer_reserve(&at->offsets, used + size, used, err));
    *out = offsets_at(nest, level) + at->count;
    at->count += lists;
    return WF_OK;
}

bool wf_nest_holds(const wf_nest *nest, size_t entries, size_t items) {
    for (int level = 0; level < nest->depth; level++) {
        if (nest->levels[level].count != entries) return false;
        entries = (size_t)offsets_at(nest, level)[entries];
    }
    return entries == items;
}

wf_status wf_nest_flatten(const wf_nest *nest, int level, wf_buffer *offsets, wf_buffer *ends,
                          wf_stored_values *out, wf_error *err) {
    size_t entries = nest->levels[0].count, size = (entries + 1) * sizeof(int32_t);
    WF_TRY(wf_buffer_reserve(offsets, size, 0, err));
    int32_t *starts = memcpy(offsets->bytes, offsets_at(nest, 0), size);
    for (int k = 1; k < (level ? level : nest->depth); k++)
        for (size_t i = 0; i <= entries; i++) starts[i] = offsets_at(nest, k)[starts[i]];
    out->offsets = starts;
    if (!level) return WF_OK;

    out->count = nest->levels[level].count;
    WF_TRY(wf_buffer_reserve(ends, out->count * sizeof(int32_t), 0, err));
    out->values = ends->bytes;
    const int32_t *restrict inner = offsets_at(nest, level);
    int32_t *restrict into = (int32_t *)ends->bytes;
    for (size_t i = 0; i < entries; i++)
        for (int32_t k = starts[i], end = starts[i + 1], base = inner[k]; k < end; k++)
            into[k] = inner[k + 1] - base;
    return WF_OK;
}

void wf_nest_release(wf_nest *nest) {
    for (int level = 0; level < WF_MAX_RANK; level++)
        wf_buffer_release(&nest->levels[level].offsets);
}
