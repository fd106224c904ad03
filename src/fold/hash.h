// hash.h: XXH3-128 of a stream of numbers and strings, with no allocation.
#ifndef WF_FOLD_HASH_H
#define WF_FOLD_HASH_H

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// Compiled in, since a state on the stack must have the layout that the code expects.
#define XXH_INLINE_ALL
#include <xxhash.h>

typedef XXH3_state_t wf_hash;

static inline void wf_hash_start(wf_hash *hash) {
    memset(hash, 0, sizeof *hash);
    XXH3_128bits_reset(hash);
}

static inline void wf_hash_bytes(wf_hash *hash, const void *bytes, size_t size) {
    if (size) XXH3_128bits_update(hash, bytes, size);
}

static inline void wf_hash_word(wf_hash *hash, uint64_t word) {
    wf_hash_bytes(hash, &word, sizeof word);
}

static inline void wf_hash_string(wf_hash *hash, const char *string) {
    wf_hash_word(hash, strlen(string));
    wf_hash_bytes(hash, string, strlen(string));
}

static inline void wf_hash_finish(const wf_hash *hash, char digits[33]) {
    XXH128_hash_t value = XXH3_128bits_digest(hash);
    snprintf(digits, 33, "%016" PRIx64 "%016" PRIx64, (uint64_t)value.high64,
             (uint64_t)value.low64);
}

#endif
