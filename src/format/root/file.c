// file.c: walks a ROOT file's directories to find its trees and histograms.
#include "format/root/file.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "format/root/unpack.h"

enum {
    WIDE_FILE_VERSION = 1000000, // added to a version where positions take 64 bits
    WIDE_RECORD_VERSION = 1000,
    FIXED_PART_BYTES = 96, // covers the file's header, a directory's, and the numbers of a key
    ROOM_FOR_OLD_NAME = 512,
    DEEPEST_DIRECTORY = 64,
    MOST_NAMED = 20,
};

wf_root_key wf_root_read_key(wf_root_bytes *in) {
    wf_root_key key = {.record_size = wf_root_u32(in)};
    bool wide = wf_root_u16(in) > WIDE_RECORD_VERSION;
    key.object_size = wf_root_u32(in);
    wf_root_take(in, 4); // the date
    key.key_size = wf_root_u16(in);
    key.cycle = abs((int16_t)wf_root_u16(in)); // the sign marks a cycle to be kept
    key.position = wf_root_position(in, wide);
    wf_root_position(in, wide); // of its directory
    key.class_name = wf_root_read_string(in);
    key.name = wf_root_read_string(in);
    wf_root_read_string(in); // the title
    if ((key.record_size | key.object_size) > INT32_MAX) in->failed = true;
    return key;
}

static wf_status damaged(const char *what, uint64_t position, wf_error *err) {
    return wf_fail(err, WF_EDATA, "damaged: %s at byte %" PRIu64 " is malformed", what, position);
}

// Reads `size` bytes, or as many as the file has left.
static wf_status read_up_to(const wf_input_file *input, uint64_t position, size_t size,
                            wf_arena *arena, wf_root_bytes *out, wf_error *err) {
    WF_TRY(wf_input_file_check(input, position, 1, err));
    if (size > input->size - position) size = input->size - position;
    uint8_t *bytes = wf_arena_alloc(arena, size, 1);
    *out = (wf_root_bytes){.start = bytes, .size = size};
    return wf_input_file_read(input, position, size, bytes, err);
}

wf_status wf_root_read_record(const wf_root_file *file, uint64_t position, wf_arena *arena,
                              wf_root_bytes *out, wf_error *err) {
    wf_root_bytes in;
    WF_TRY(read_up_to(file->input, position, sizeof(uint32_t), arena, &in, err));
    uint32_t record_size = wf_root_u32(&in);
    WF_TRY(wf_input_file_check(file->input, position, record_size, err));
    WF_TRY(read_up_to(file->input, position, record_size, arena, &in, err));
    wf_root_key key = wf_root_read_key(&in);
    if (in.failed || key.record_size != in.size || key.key_size > in.size)
        return damaged("the key", position, err);

    *out = (wf_root_bytes){.size = key.object_size, .origin = key.key_size};
    return wf_root_unpack_in_arena(in.start + key.key_size, key.record_size - key.key_size,
                                   key.object_size, arena, &out->start, err);
}

typedef struct walk {
    wf_root_file *file;
    wf_arena *arena;
    uint64_t bytes_left; // lists of keys never overlap, so this runs out only in a loop
    wf_error *err;
} walk;

// Lists of keys have no checksum, and damage to one could pass an old cycle off as the newest. Only
// the name may differ, since renaming an object leaves its record as it was.
static wf_status compare_with_record(walk *w, const wf_root_key *listed,
                                     wf_root_string *written_as) {
    wf_root_bytes in;
    size_t size = (size_t)listed->key_size + ROOM_FOR_OLD_NAME;
    WF_TRY(read_up_to(w->file->input, listed->position, size, w->arena, &in, w->err));
    wf_root_key key = wf_root_read_key(&in);
    if (in.failed || key.cycle != listed->cycle || key.record_size != listed->record_size ||
        !wf_root_same(key.class_name, listed->class_name))
        return wf_fail(w->err, WF_EDATA,
                       "damaged: the key at byte %" PRIu64 " differs from its directory's copy",
                       listed->position);
    *written_as = key.name;
    return WF_OK;
}

static char *join(wf_arena *arena, const char *folder, wf_root_string name) {
    char *path = wf_arena_alloc(arena, strlen(folder) + name.size + 2, 1);
    char *end = stpcpy(path, folder);
    if (*folder) *end++ = '/';
    memcpy(end, name.text, name.size);
    return path;
}

static wf_status walk_directory(walk *, uint64_t position, const char *path, int depth);

bool wf_root_is_rntuple(const wf_root_key *key) {
    return wf_root_is(key->class_name, "ROOT::RNTuple") ||
           wf_root_is(key->class_name, "ROOT::Experimental::RNTuple");
}

// Profiles and the like count too, so that they can be refused by their class.
static bool is_histogram(wf_root_string kind) {
    return wf_root_starts_with(kind, "TH1") || wf_root_starts_with(kind, "TH2") ||
           wf_root_starts_with(kind, "TH3") || wf_root_starts_with(kind, "THn") ||
           wf_root_starts_with(kind, "TProfile") || wf_root_is(kind, "TEfficiency");
}

static wf_status visit_key(walk *w, const wf_root_key *key, const char *folder, int depth) {
    wf_root_string kind = key->class_name;
    if (wf_root_is(kind, "TDirectory") || wf_root_is(kind, "TDirectoryFile"))
        return walk_directory(w, key->position + key->key_size, join(w->arena, folder, key->name),
                              depth + 1);
    bool is_tree = wf_root_is(kind, "TTree") || wf_root_is(kind, "TNtuple") ||
                   wf_root_is(kind, "TNtupleD") || wf_root_is_rntuple(key);
    wf_root_string written_as = key->name;
    if (is_tree || key->cycle > 1) WF_TRY(compare_with_record(w, key, &written_as));
    if (!is_tree && !is_histogram(kind)) return WF_OK;
    wf_root_keys *keys = is_tree ? &w->file->trees : &w->file->histograms;
    wf_root_named_key named = {join(w->arena, folder, key->name), *key, .newest = false};
    if (!wf_root_same(written_as, key->name)) named.old_path = join(w->arena, folder, written_as);
    WF_PUSH(w->arena, keys->items, keys->count, named);
    return WF_OK;
}

static int by_path_then_newest(const void *a, const void *b) {
    const wf_root_named_key *x = *(wf_root_named_key *const *)a,
                            *y = *(wf_root_named_key *const *)b;
    int order = strcmp(x->path, y->path);
    if (order == 0) order = y->key.cycle - x->key.cycle;
    return order ? order : (x > y) - (x < y);
}

static void mark_newest(const wf_root_keys *keys, wf_arena *arena) {
    wf_root_named_key **sorted = WF_NEW(arena, wf_root_named_key *, (size_t)keys->count);
    for (int i = 0; i < keys->count; i++) sorted[i] = &keys->items[i];
    qsort(sorted, (size_t)keys->count, sizeof(wf_root_named_key *), by_path_then_newest);
    for (int i = 0; i < keys->count; i++)
        sorted[i]->newest = i == 0 || strcmp(sorted[i]->path, sorted[i - 1]->path) != 0;
    // The cycles that a renamed object left behind are no less out of date.
    for (const wf_root_named_key *moved = keys->items; moved < keys->items + keys->count; moved++)
        for (int i = 0; moved->old_path && i < keys->count; i++)
            if (keys->items[i].key.cycle < moved->key.cycle &&
                strcmp(keys->items[i].path, moved->old_path) == 0)
                keys->items[i].newest = false;
}

static wf_status walk_directory(walk *w, uint64_t position, const char *path, int depth) {
    wf_root_bytes in;
    WF_TRY(read_up_to(w->file->input, position, FIXED_PART_BYTES, w->arena, &in, w->err));
    bool wide = wf_root_u16(&in) > WIDE_RECORD_VERSION;
    wf_root_take(&in, 8); // two dates
    uint32_t list_size = wf_root_u32(&in);
    wf_root_take(&in, wide ? 20 : 12); // the size of its name, its own position and its parent's
    uint64_t list_at = wf_root_position(&in, wide);
    if (in.failed || list_size > w->bytes_left) return damaged("the directory", position, w->err);
    if (depth > DEEPEST_DIRECTORY)
        return wf_fail(w->err, WF_EDATA,
                       "it is damaged, or its directories are nested more than %d deep",
                       DEEPEST_DIRECTORY);
    if (list_at == 0 && depth > 0) return WF_OK;
    if (list_at == 0)
        return wf_fail(w->err, WF_EDATA,
                       "it has no list of keys, so its writer never closed it; "
                       "ROOT's hadd may recover the contents");
    w->bytes_left -= list_size;

    WF_TRY(read_up_to(w->file->input, list_at, list_size, w->arena, &in, w->err));
    wf_root_read_key(&in);
    for (uint32_t left = wf_root_u32(&in); left > 0 && !in.failed; left--) {
        wf_root_key key = wf_root_read_key(&in);
        if (!in.failed) WF_TRY(visit_key(w, &key, path, depth));
    }
    return in.failed ? damaged("the list of keys", list_at, w->err) : WF_OK;
}

wf_status wf_root_file_open(const wf_input_file *input, wf_arena *arena, wf_root_file *out,
                            wf_error *err) {
    *out = (wf_root_file){.input = input};
    wf_root_bytes in;
    WF_TRY(read_up_to(input, 0, FIXED_PART_BYTES, arena, &in, err));
    wf_root_take(&in, 4); // "root"
    // Updating a file can take that amount off a version that never had it.
    bool wide = (int32_t)wf_root_u32(&in) >= WIDE_FILE_VERSION;
    uint64_t begin = wf_root_u32(&in), end = wf_root_position(&in, wide);
    wf_root_take(&in, wide ? 16 : 12); // the list of free space
    uint32_t name_size = wf_root_u32(&in);
    wf_root_take(&in, 5); // the size of a position, and the default compression
    out->streamers_at = wf_root_position(&in, wide);
    wf_root_take(&in, 6); // the streamers' size, and the UUID's version
    const uint8_t *uuid = wf_root_take(&in, sizeof out->uuid);
    if (!uuid)
        return wf_fail(err, WF_EDATA, "truncated: it ends at byte %" PRIu64 ", within its header",
                       input->size);
    memcpy(out->uuid, uuid, sizeof out->uuid);
    if (end > input->size)
        return wf_fail(err, WF_EDATA,
                       "truncated: it has %" PRIu64 " bytes, but its header says %" PRIu64,
                       input->size, end);
    walk w = {out, arena, input->size, err};
    WF_TRY(walk_directory(&w, begin + name_size, "", 0));
    mark_newest(&out->trees, arena);
    mark_newest(&out->histograms, arena);
    return WF_OK;
}

// Fails with the message that *err holds, followed by the objects that there are.
static wf_status list_choices(const wf_root_keys *keys, const char *noun, bool cycles,
                              wf_error *err) {
    wf_text list = {0};
    int count = 0;
    for (int i = 0; i < keys->count; i++) {
        const wf_root_named_key *item = &keys->items[i];
        if ((!item->newest && !cycles) || count++ >= MOST_NAMED) continue;
        wf_text_printf(&list, "%s%s", count > 1 ? ", " : "", item->path);
        if (cycles) wf_text_printf(&list, ";%d", item->key.cycle);
    }
    if (count > MOST_NAMED) wf_text_printf(&list, " and %d more", count - MOST_NAMED);
    if (err && list.data) wf_error_set(err, "%s; its %ss are: %s", err->message, noun, list.data);
    wf_text_release(&list);
    return WF_EDATA;
}

static const wf_root_named_key *the_only(const wf_root_keys *keys) {
    const wf_root_named_key *found = NULL;
    for (int i = 0; i < keys->count; i++) {
        if (!keys->items[i].newest) continue;
        if (found) return NULL;
        found = &keys->items[i];
    }
    return found;
}

static const wf_root_named_key *by_path(const wf_root_keys *keys, const char *path) {
    path += strspn(path, "/");
    size_t length = strcspn(path, ";");
    for (int i = 0; i < keys->count; i++) {
        const wf_root_named_key *item = &keys->items[i];
        if (wf_root_is((wf_root_string){path, length}, item->path) &&
            (path[length] ? strtol(path + length + 1, NULL, 10) == item->key.cycle : item->newest))
            return item;
    }
    return NULL;
}

// Without a path, `usual` serves where there are several, and `advice` is the message otherwise.
static wf_status find(const wf_root_keys *keys, const char *noun, const char *path,
                      const char *usual, const char *advice, const wf_root_named_key **out,
                      wf_error *err) {
    if (keys->count == 0) return wf_fail(err, WF_EDATA, "it holds no %s", noun);
    *out = path ? by_path(keys, path) : the_only(keys);
    if (!*out && !path && usual) *out = by_path(keys, usual);
    if (*out) return WF_OK;
    if (path)
        wf_error_set(err, "no %s '%s'", noun, path);
    else
        wf_error_set(err, "%s", advice);
    return list_choices(keys, noun, path && strchr(path, ';'), err);
}

wf_status wf_root_find_tree(const wf_root_file *file, const char *path,
                            const wf_root_named_key **out, wf_error *err) {
    return find(&file->trees, "tree", path, "Events",
                "none of its trees is called Events, so choose one with --tree", out, err);
}

wf_status wf_root_find_histogram(const wf_root_file *file, const char *path,
                                 const wf_root_named_key **out, wf_error *err) {
    return find(&file->histograms, "histogram", path, NULL,
                "it holds several histograms, so name one", out, err);
}
