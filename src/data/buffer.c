// buffer.c: grows buffers geometrically, in any space.
#include "data/buffer.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHE_LINE = 64,
    MOST_DOUBLED_ON_DEVICE = 8 << 20 // its memory is scarce, and all that is allocated is taken
};

wf_status wf_space_read(wf_space *space, const void *from, size_t at, size_t size, void *to,
                        wf_error *err) {
    if (size && space) return space->read(space, from, at, size, to, err);
    if (size) memcpy(to, (const char *)from + at, size);
    return WF_OK;
}

wf_status wf_buffer_write(wf_buffer *buffer, size_t at, size_t size, const void *from,
                          wf_error *err) {
    wf_space *space = buffer->space;
    if (size && space) return space->write(space, buffer->bytes, at, size, from, err);
    if (size) memcpy(buffer->bytes + at, from, size);
    return WF_OK;
}

static wf_status grow_on_device(wf_buffer *buffer, size_t capacity, size_t keep, wf_error *err) {
    void *kept = malloc(keep + 1), *bytes = NULL;
    if (!kept) return wf_out_of_memory(err);
    wf_space *space = buffer->space;
    wf_status status = wf_space_read(space, buffer->bytes, 0, keep, kept, err);
    if (!status) status = space->allocate(space, capacity + WF_BUFFER_SLACK, &bytes, err);
    if (!status) {
        wf_buffer_release(buffer);
        *buffer = (wf_buffer){bytes, capacity, space};
        status = wf_buffer_write(buffer, 0, keep, kept, err);
    }
    free(kept);
    return status;
}

wf_status wf_buffer_reserve(wf_buffer *buffer, size_t size, size_t keep, wf_error *err) {
    if (buffer->bytes && size <= buffer->capacity) return WF_OK;
    if (size > SIZE_MAX / 4) return wf_out_of_memory(err);
    bool doubles = size <= 2 * buffer->capacity &&
                   !(buffer->space && buffer->capacity > MOST_DOUBLED_ON_DEVICE);
    size_t capacity = doubles ? 2 * buffer->capacity : size + size / 8;
    if (buffer->space && !buffer->bytes) capacity = size; // many are filled only once
    capacity = (capacity + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    if (buffer->space) return grow_on_device(buffer, capacity, buffer->bytes ? keep : 0, err);
    uint8_t *bytes = aligned_alloc(CACHE_LINE, capacity + WF_BUFFER_SLACK);
    if (!bytes) return wf_out_of_memory(err);
    if (buffer->bytes) memcpy(bytes, buffer->bytes, keep);
    free(buffer->bytes);
    *buffer = (wf_buffer){bytes, capacity, NULL};
    return WF_OK;
}

void wf_buffer_release(wf_buffer *buffer) {
    if (!buffer->space) free(buffer->bytes);
    if (buffer->space && buffer->bytes) buffer->space->release(buffer->space, buffer->bytes);
    *buffer = (wf_buffer){.space = buffer->space};
}
