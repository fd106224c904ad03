// buffer.h: raw memory that grows on demand and is reused from one chunk to the next.
#ifndef WF_BASE_BUFFER_H
#define WF_BASE_BUFFER_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

// A buffer has this many bytes beyond what was reserved, so that a loop may move whole registers.
enum { WF_BUFFER_SLACK = 64 };

// Starts zeroed. `bytes` is aligned to a cache line.
typedef struct wf_buffer {
    uint8_t *bytes;
    size_t capacity;
} wf_buffer;

// Makes room for `size` bytes. The first `keep` bytes survive, though they may move.
wf_status wf_buffer_reserve(wf_buffer *, size_t size, size_t keep, wf_error *err);
void wf_buffer_release(wf_buffer *);

#endif
