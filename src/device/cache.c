// cache.c: one checksummed file for each entry, published by a rename.
//
// Entries are spread over 16 shelves by their keys, and each shelf keeps to its share of the limit,
// so that a store never has to list the whole cache.
#include "device/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"

enum { SHELVES = 16, NAME_DIGITS = 32, LARGEST_ENTRY = 1 << 28, TOUCH_AFTER_SECONDS = 3600 };

void wf_cache_key_add(wf_cache_key *key, const void *bytes, size_t size) {
    XXH128_hash_t part = XXH3_128bits(bytes, size);
    uint64_t chain[] = {key->words[0], key->words[1], part.low64, part.high64};
    XXH128_hash_t whole = XXH3_128bits(chain, sizeof chain);
    *key = (wf_cache_key){{whole.low64, whole.high64}};
}

void wf_cache_key_add_string(wf_cache_key *key, const char *string) {
    wf_cache_key_add(key, string, strlen(string));
}

void wf_cache_key_add_file(wf_cache_key *key, const char *path) {
    char resolved[PATH_MAX];
    wf_cache_key_add_string(key, realpath(path, resolved) ? resolved : path);
    struct stat file;
    if (stat(path, &file) != 0) return;
    int64_t identity[] = {file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec};
    wf_cache_key_add(key, identity, sizeof identity);
}

// Returns 1 once it has added the ID, and -1 if this is the object but it has none.
static int add_build_id(struct dl_phdr_info *object, size_t size, void *key) {
    (void)size;
    const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
    bool is_ours = false;
    for (const ElfW(Phdr) *s = first; s < end; s++)
        is_ours |= s->p_type == PT_LOAD &&
                   (uintptr_t)add_build_id - object->dlpi_addr - s->p_vaddr < s->p_memsz;
    for (const ElfW(Phdr) *s = first; is_ours && s < end; s++) {
        if (s->p_type != PT_NOTE || s->p_align > 4) continue;
        for (size_t at = 0; at < s->p_memsz;) {
            const ElfW(Nhdr) *note = (const void *)(object->dlpi_addr + s->p_vaddr + at);
            size_t bytes =
                sizeof *note + (note->n_namesz + 3UL) / 4 * 4 + (note->n_descsz + 3UL) / 4 * 4;
            at += bytes;
            if (note->n_type != NT_GNU_BUILD_ID) continue;
            wf_cache_key_add(key, note, bytes);
            return 1;
        }
    }
    return -is_ours;
}

bool wf_cache_key_add_build(wf_cache_key *key) { return dl_iterate_phdr(add_build_id, key) > 0; }

void wf_cache_locate(wf_cache *cache) {
    const char *own = getenv("WARPFOLD_CACHE"), *xdg = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    size_t room = sizeof cache->folder, length = room;
    if (own && *own) {
        length = (size_t)snprintf(cache->folder, room, "%s", own);
    } else if (xdg && *xdg == '/') {
        length = (size_t)snprintf(cache->folder, room, "%s/warpfold", xdg);
    } else if (home && *home) {
        length = (size_t)snprintf(cache->folder, room, "%s/.cache/warpfold", home);
    }
    if (length >= room) cache->folder[0] = 0;
    cache->limit = UINT64_C(512) << 20;
}

static void entry_path(const wf_cache *cache, wf_cache_key key, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/code/%x/%016" PRIx64 "%016" PRIx64, cache->folder,
             (unsigned)(key.words[0] % SHELVES), key.words[0], key.words[1]);
}

// An entry ends in this. It covers the key too, so a file under the wrong name is a miss.
static wf_cache_key checksum(wf_cache_key key, const void *bytes, size_t size) {
    wf_cache_key_add(&key, bytes, size);
    return key;
}

static bool strip_checksum(wf_cache_key key, wf_text *entry) {
    if (entry->size < sizeof key) return false;
    entry->size -= sizeof key;
    wf_cache_key expected = checksum(key, entry->data, entry->size);
    if (memcmp(entry->data + entry->size, &expected, sizeof expected) != 0) return false;
    entry->data[entry->size] = 0;
    return true;
}

bool wf_cache_load(const wf_cache *cache, wf_cache_key key, wf_text *out) {
    if (!cache->folder[0]) return false;
    char path[PATH_MAX];
    entry_path(cache, key, path);
    struct stat file;
    if (lstat(path, &file) != 0 || !S_ISREG(file.st_mode)) return false;
    // Entries are run as code, so another user's are left alone.
    if (file.st_uid != geteuid() && file.st_uid != 0) return false;
    if (wf_file_read(path, LARGEST_ENTRY, out, NULL) || !strip_checksum(key, out)) {
        wf_text_release(out);
        *out = (wf_text){0};
        return false;
    }
    if (time(NULL) - file.st_mtime > TOUCH_AFTER_SECONDS) utimensat(AT_FDCWD, path, NULL, 0);
    return true;
}

typedef struct shelved {
    char name[NAME_DIGITS + 16];
    uint64_t size;
    struct timespec used;
} shelved;

static int newest_first(const void *left, const void *right) {
    struct timespec a = ((const shelved *)left)->used, b = ((const shelved *)right)->used;
    if (a.tv_sec != b.tv_sec) return a.tv_sec > b.tv_sec ? -1 : 1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

// Removes the entries, and the leavings of killed writers, that were used longest ago.
static void trim_shelf(const char *folder, uint64_t limit) {
    DIR *shelf = opendir(folder);
    if (!shelf) return;
    wf_text list = {0};
    for (struct dirent *found; (found = readdir(shelf));) {
        shelved item = {0};
        struct stat file;
        size_t length = strlen(found->d_name);
        if (strspn(found->d_name, "0123456789abcdef") != NAME_DIGITS) continue;
        if (length >= sizeof item.name || fstatat(dirfd(shelf), found->d_name, &file, 0)) continue;
        memcpy(item.name, found->d_name, length);
        item.size = (uint64_t)file.st_size;
        item.used = file.st_mtim;
        wf_text_append(&list, &item, sizeof item);
    }
    shelved *items = (shelved *)list.data;
    size_t count = list.size / sizeof *items;
    if (count) qsort(items, count, sizeof *items, newest_first);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += items[i].size;
        if (total > limit && i > 0) unlinkat(dirfd(shelf), items[i].name, 0);
    }
    wf_text_release(&list);
    closedir(shelf);
}

static void make_parents(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0755);
        *slash = '/';
    }
}

void wf_cache_store(const wf_cache *cache, wf_cache_key key, const void *bytes, size_t size) {
    if (!cache->folder[0]) return;
    char path[PATH_MAX], temporary[PATH_MAX + 8];
    entry_path(cache, key, path);
    make_parents(path);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0) return;

    // There is no fsync: what a crash cuts short fails its checksum.
    wf_cache_key sum = checksum(key, bytes, size);
    bool written =
        wf_write_all(descriptor, bytes, size) && wf_write_all(descriptor, &sum, sizeof sum);
    fchmod(descriptor, 0644);
    if (close(descriptor) != 0 || !written || rename(temporary, path) != 0) unlink(temporary);

    *strrchr(path, '/') = 0;
    trim_shelf(path, cache->limit / SHELVES);
}
