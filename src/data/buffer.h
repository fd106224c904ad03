// buffer.h: raw memory, on the host or on a device, that grows on demand and is reused from one
// chunk to the next.
#ifndef WF_DATA_BUFFER_H
#define WF_DATA_BUFFER_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

// One device's memory. Wherever a space is asked for, NULL is the host's. An address in it is what
// a kernel takes as an argument, and only CUDA's may be added to. Any thread may call these.
typedef struct wf_space wf_space;

struct wf_space {
    const char *name; // the device's
    // The device stays open for as long as anything is allocated.
    wf_status (*allocate)(wf_space *, size_t size, void **out, wf_error *);
    void (*release)(wf_space *, void *address);
    // Both wait for the copy, and are not ordered with any kernel. No size is 0.
    wf_status (*read)(wf_space *, const void *from, size_t at, size_t size, void *to, wf_error *);
    wf_status (*write)(wf_space *, void *to, size_t at, size_t size, const void *from, wf_error *);
};

// Copies `size` bytes to the host, from byte `at` after an address in a space.
wf_status wf_space_read(wf_space *, const void *from, size_t at, size_t size, void *to, wf_error *);

// A buffer has this many bytes beyond what was reserved, so that a loop may move whole registers.
enum { WF_BUFFER_SLACK = 64 };

// Starts zeroed, but for its space. `bytes` is aligned to a cache line.
typedef struct wf_buffer {
    uint8_t *bytes;
    size_t capacity;
    wf_space *space;
} wf_buffer;

// Makes room for `size` bytes. The first `keep` bytes survive, though they may move. On a device no
// kernel may be using the buffer, and what is kept travels by way of the host.
wf_status wf_buffer_reserve(wf_buffer *, size_t size, size_t keep, wf_error *err);

// Copies bytes of the host's to byte `at`, within what is reserved.
wf_status wf_buffer_write(wf_buffer *, size_t at, size_t size, const void *from, wf_error *err);

// Leaves it empty, in the same space.
void wf_buffer_release(wf_buffer *);

#endif
