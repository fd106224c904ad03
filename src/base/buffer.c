// buffer.c: grows buffers geometrically.
#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

wf_status wf_buffer_reserve(wf_buffer *buffer, size_t size, size_t keep, wf_error *err) {
    if (buffer->bytes && size <= buffer->capacity) return WF_OK;
    if (size > SIZE_MAX / 4) return wf_out_of_memory(err);
    size_t capacity = size > 2 * buffer->capacity ? size + size / 8 : 2 * buffer->capacity;
    capacity = (capacity + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    uint8_t *bytes = aligned_alloc(CACHE_LINE, capacity + WF_BUFFER_SLACK);
    if (!bytes) return wf_out_of_memory(err);
    if (buffer->bytes) memcpy(bytes, buffer->bytes, keep);
    free(buffer->bytes);
    *buffer = (wf_buffer){bytes, capacity};
    return WF_OK;
}

void wf_buffer_release(wf_buffer *buffer) {
    free(buffer->bytes);
    *buffer = (wf_buffer){0};
}
