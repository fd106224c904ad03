// correction_cache.c: finds a correction in its file, or in the cache, which spares the parsing.
//
// The key has the hash of the whole file, so a changed file is never taken for its former self.
#include <string.h>

#include "device/cache.h"
#include "front/import/correction.h"

enum { LEAST_CACHED = 1 << 17 }; // bytes of JSON
enum { REVISION = 2 };           // raise it when a correction is read, or laid out, in another way

static size_t padded(size_t size) { return (size + 7) & ~(size_t)7; }

static void pack(wf_text *out, const void *bytes, size_t size) {
    if (size) wf_text_append(out, bytes, size);
    wf_text_append(out, (char[8]){0}, padded(size) - size);
}

// An entry is the struct, whose pointers mean nothing, and then its arrays.
static void store(const wf_cache *cache, wf_cache_key key, const wf_correction *correction) {
    wf_text entry = {0};
    pack(&entry, correction, sizeof *correction);
#define PACK(type, name) \
    pack(&entry, correction->name, (size_t)correction->name##_size * sizeof(type));
    WF_CORRECTION_ARRAYS(PACK)
    if (!entry.failed) wf_cache_store(cache, key, entry.data, entry.size);
    wf_text_release(&entry);
}

static const wf_correction *unpack(char *at) {
    wf_correction *correction = (wf_correction *)at;
    at += padded(sizeof *correction);
#define UNPACK(type, name)         \
    correction->name = (void *)at; \
    at += padded((size_t)correction->name##_size * sizeof(type));
    WF_CORRECTION_ARRAYS(UNPACK)
    return correction;
}

static const char *choose(wf_import_file *file, const char *key, const char *name) {
    int count;
    const char **names = wf_correction_names(file, &count), *wanted = key ? key : name;
    if (wf_correction_entry(file, wanted).at) return wanted;
    if (!key && count == 1) return names[0];
    wf_refuse(file, "it has no correction '%.200s'%s%s", wanted,
              key ? "" : ", so name one, as in FILE:KEY",
              wf_list_choices(file->arena, wanted, names, count));
}

const wf_correction *wf_correction_load(wf_import_file *file, const char *key, const char *name) {
    const int32_t layout[] = {REVISION, sizeof(wf_correction), WF_OP_ADD, WF_OP_MUL, WF_OP_DIV,
                              !key};
    wf_cache cache;
    wf_cache_key place = {0};
    wf_text entry = {0};
    wf_cache_locate(&cache);
    wf_cache_key_add_string(&place, "correction " WF_VERSION);
    wf_cache_key_add(&place, layout, sizeof layout);
    wf_cache_key_add_string(&place, file->hash);
    wf_cache_key_add_string(&place, key ? key : name);
    if (wf_cache_load(&cache, place, &entry))
        return unpack((char *)wf_import_keep(file, WF_OK, &entry));

    const wf_correction *correction = wf_correction_read(file, choose(file, key, name));
    if (file->size >= LEAST_CACHED) store(&cache, place, correction);
    return correction;
}
