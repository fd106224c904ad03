// file.c: walks a ROOT file's directories to find its trees.
#include "root/file.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "root/unpack.h"

enum {
    WIDE_FILE_VERSION = 1000000, // added to a version where positions take 64 bits
    WIDE_RECORD_VERSION = 1000,
    FIXED_PART_BYTES = 96, // covers the file's header, a directory's, and the numbers of a key
    DEEPEST_DIRECTORY = 64,
    MOST_TREES_NAMED = 20,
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

    const uint8_t *packed = in.start + key.key_size;
    size_t packed_size = key.record_size - key.key_size;
    *out = (wf_root_bytes){.start = packed, .size = key.object_size, .origin = key.key_size};
    if (packed_size == key.object_size) return WF_OK;
    WF_TRY(wf_root_check_blocks(packed, packed_size, key.object_size, err));
    uint8_t *object = wf_arena_alloc(arena, key.object_size, 1);
    out->start = object;
    wf_root_unpacker unpacker = {0};
    wf_status status = wf_root_unpack(&unpacker, packed, packed_size, object, err);
    wf_root_unpacker_release(&unpacker);
    return status;
}

typedef struct walk {
    wf_root_file *file;
    wf_arena *arena;
    uint64_t bytes_left; // lists of keys never overlap, so this runs out only in a loop
    wf_error *err;
} walk;

// Lists of keys have no checksum, and damage to one could pass an old cycle off as the newest.
static wf_status compare_with_record(walk *w, const wf_root_key *listed) {
    wf_root_bytes in;
    WF_TRY(read_up_to(w->file->input, listed->position, listed->key_size, w->arena, &in, w->err));
    wf_root_key key = wf_root_read_key(&in);
    if (in.failed || key.cycle != listed->cycle || key.record_size != listed->record_size ||
        !wf_root_same(key.name, listed->name) || !wf_root_same(key.class_name, listed->class_name))
        return wf_fail(w->err, WF_EDATA,
                       "damaged: the key at byte %" PRIu64 " differs from its directory's copy",
                       listed->position);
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

static wf_status visit_key(walk *w, const wf_root_key *key, const char *folder, int depth) {
    wf_root_string kind = key->class_name;
    if (wf_root_is(kind, "TDirectory") || wf_root_is(kind, "TDirectoryFile"))
        return walk_directory(w, key->position + key->key_size, join(w->arena, folder, key->name),
                              depth + 1);
    bool is_tree =
        wf_root_is(kind, "TTree") || wf_root_is(kind, "TNtuple") || wf_root_is(kind, "TNtupleD");
    bool is_rntuple =
        wf_root_is(kind, "ROOT::RNTuple") || wf_root_is(kind, "ROOT::Experimental::RNTuple");
    if (is_tree || key->cycle > 1) WF_TRY(compare_with_record(w, key));
    if (!is_tree && !is_rntuple) return WF_OK;

    wf_root_tree_key tree = {join(w->arena, folder, key->name), *key, true, is_rntuple};
    for (int i = 0; i < w->file->tree_count && tree.newest; i++) {
        wf_root_tree_key *other = &w->file->trees[i];
        if (!other->newest || strcmp(other->path, tree.path) != 0) continue;
        other->newest = other->key.cycle >= key->cycle;
        tree.newest = !other->newest;
    }
    WF_PUSH(w->arena, w->file->trees, w->file->tree_count, tree);
    return WF_OK;
}

static wf_status walk_directory(walk *w, uint64_t position, const char *path, int depth) {
    wf_root_bytes in;
    WF_TRY(read_up_to(w->file->input, position, FIXED_PART_BYTES, w->arena, &in, w->err));
    bool wide = wf_root_u16(&in) > WIDE_RECORD_VERSION;
    wf_root_take(&in, 8); // two dates
    uint32_t list_size = wf_root_u32(&in);
    wf_root_take(&in, wide ? 20 : 12); // the size of its name, its own position and its parent's
    uint64_t list_at = wf_root_position(&in, wide);
    if (in.failed || depth > DEEPEST_DIRECTORY || list_size > w->bytes_left)
        return damaged("the directory", position, w->err);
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
    bool wide = wf_root_u32(&in) >= WIDE_FILE_VERSION;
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
    return walk_directory(&w, begin + name_size, "", 0);
}

// Fails with the message that *err holds, followed by the trees that there are.
static wf_status list_trees(const wf_root_file *file, bool cycles, wf_error *err) {
    wf_text list = {0};
    int count = 0;
    for (int i = 0; i < file->tree_count; i++) {
        const wf_root_tree_key *tree = &file->trees[i];
        if ((!tree->newest && !cycles) || count++ >= MOST_TREES_NAMED) continue;
        wf_text_printf(&list, "%s%s", count > 1 ? ", " : "", tree->path);
        if (cycles) wf_text_printf(&list, ";%d", tree->key.cycle);
    }
    if (count > MOST_TREES_NAMED) wf_text_printf(&list, " and %d more", count - MOST_TREES_NAMED);
    if (err && list.data) wf_error_set(err, "%s; its trees are: %s", err->message, list.data);
    wf_text_release(&list);
    return WF_EDATA;
}

wf_status wf_root_find_tree(const wf_root_file *file, const char *path,
                            const wf_root_tree_key **out, wf_error *err) {
    if (file->tree_count == 0) return wf_fail(err, WF_EDATA, "it holds no tree");
    const char *wanted = path ? path + strspn(path, "/") : "Events";
    size_t length = strcspn(wanted, ";");
    const char *cycle = wanted[length] ? wanted + length + 1 : NULL;
    int distinct = 0;
    for (int i = 0; i < file->tree_count; i++) distinct += file->trees[i].newest;

    for (int i = 0; i < file->tree_count; i++) {
        const wf_root_tree_key *tree = &file->trees[i];
        bool named = wf_root_is((wf_root_string){wanted, length}, tree->path);
        if (!named && (path || distinct > 1)) continue;
        if (cycle ? strtol(cycle, NULL, 10) != tree->key.cycle : !tree->newest) continue;
        *out = tree;
        return WF_OK;
    }
    if (path)
        wf_error_set(err, "no tree '%s'", path);
    else
        wf_error_set(err, "none of its trees is called Events, so choose one with --tree");
    return list_trees(file, cycle != NULL, err);
}
