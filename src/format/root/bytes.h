// bytes.h: reads big-endian numbers and strings from bytes that may be damaged.
//
// A read beyond the end yields zeros and marks the cursor as failed, so a parser checks once, where
// it is about to trust what it read.
#ifndef WF_FORMAT_ROOT_BYTES_H
#define WF_FORMAT_ROOT_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct wf_root_bytes {
    const uint8_t *start;
    size_t size, at; // after a failure, `at` stays where it happened
    size_t origin;   // where `start` lies in its record, whose key counts in object references
    bool failed;
} wf_root_bytes;

// Borrowed, and without a NUL.
typedef struct wf_root_string {
    const char *text;
    size_t size;
} wf_root_string;

static inline uint32_t wf_root_load32(const uint8_t *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return __builtin_bswap32(value);
}

static inline uint64_t wf_root_load64(const uint8_t *bytes) {
    return (uint64_t)wf_root_load32(bytes) << 32 | wf_root_load32(bytes + 4);
}

// Steps over `size` bytes and returns them, or NULL if they are not there.
static inline const uint8_t *wf_root_take(wf_root_bytes *in, uint64_t size) {
    if (size > in->size - in->at) in->failed = true;
    if (in->failed) return NULL;
    in->at += size;
    return in->start + in->at - size;
}

static inline uint8_t wf_root_u8(wf_root_bytes *in) {
    const uint8_t *bytes = wf_root_take(in, 1);
    return bytes ? bytes[0] : 0;
}

static inline uint16_t wf_root_u16(wf_root_bytes *in) {
    const uint8_t *bytes = wf_root_take(in, 2);
    return bytes ? (uint16_t)(bytes[0] << 8 | bytes[1]) : 0;
}

static inline uint32_t wf_root_u32(wf_root_bytes *in) {
    const uint8_t *bytes = wf_root_take(in, 4);
    return bytes ? wf_root_load32(bytes) : 0;
}

static inline uint64_t wf_root_u64(wf_root_bytes *in) {
    const uint8_t *bytes = wf_root_take(in, 8);
    return bytes ? wf_root_load64(bytes) : 0;
}

// A position in the file, which takes 64 bits in large files.
static inline uint64_t wf_root_position(wf_root_bytes *in, bool wide) {
    return wide ? wf_root_u64(in) : wf_root_u32(in);
}

static inline wf_root_string wf_root_read_string(wf_root_bytes *in) {
    size_t size = wf_root_u8(in);
    if (size == 255) size = wf_root_u32(in);
    const char *text = (const char *)wf_root_take(in, size);
    return text ? (wf_root_string){text, size} : (wf_root_string){"", 0};
}

static inline bool wf_root_same(wf_root_string a, wf_root_string b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.text, b.text, a.size) == 0);
}

static inline bool wf_root_is(wf_root_string string, const char *literal) {
    return wf_root_same(string, (wf_root_string){literal, strlen(literal)});
}

static inline bool wf_root_starts_with(wf_root_string string, const char *literal) {
    return string.size >= strlen(literal) && memcmp(string.text, literal, strlen(literal)) == 0;
}

// The last of `count` rising numbers, `stride` bytes apart, that is not above `wanted`; or 0.
static inline size_t wf_root_last_up_to(const uint64_t *numbers, size_t stride, size_t count,
                                        uint64_t wanted) {
    size_t low = 0, high = count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)numbers + middle * stride) <= wanted)
            low = middle;
        else
            high = middle;
    }
    return low;
}

#endif
