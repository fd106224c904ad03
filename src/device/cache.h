// cache.h: keeps compiled code between runs. Whatever goes wrong with it costs only time.
//
// Any number of threads and processes may use one cache at once, and none of them takes a lock.
#ifndef WF_DEVICE_CACHE_H
#define WF_DEVICE_CACHE_H

#include <limits.h>
#include <stdint.h>

#include "base/text.h"

// A hash of everything that an entry depends on. Starts zeroed.
typedef struct wf_cache_key {
    uint64_t words[2];
} wf_cache_key;

void wf_cache_key_add(wf_cache_key *, const void *bytes, size_t size);
void wf_cache_key_add_string(wf_cache_key *, const char *);
// Adds what tells one build of a program from another: its resolved path, size and time.
void wf_cache_key_add_file(wf_cache_key *, const char *path);
// Adds the build ID of the program or library that this code is in, or returns false.
bool wf_cache_key_add_build(wf_cache_key *);

typedef struct wf_cache {
    char folder[PATH_MAX - 128]; // "" if there is none; the rest is room for an entry's name
    uint64_t limit;              // in bytes
} wf_cache;

// Chooses $WARPFOLD_CACHE, else the XDG folder. Nothing is created before the first store.
void wf_cache_locate(wf_cache *);

// Fills an empty `out`, or returns false and leaves it empty.
bool wf_cache_load(const wf_cache *, wf_cache_key, wf_text *out);
void wf_cache_store(const wf_cache *, wf_cache_key, const void *bytes, size_t size);

#endif
