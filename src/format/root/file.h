// file.h: a ROOT file's outer structure: its header, its directories, and the records behind keys.
//
// Throughout this folder, arenas must have `on_failure` set, and messages leave the file's name to
// the caller.
#ifndef WF_FORMAT_ROOT_FILE_H
#define WF_FORMAT_ROOT_FILE_H

#include "base/arena.h"
#include "format/root/bytes.h"
#include "io/input_file.h"

// What stands in front of every record, and again in its directory's list.
typedef struct wf_root_key {
    uint64_t position;
    uint32_t record_size; // on disk, with the key
    uint32_t object_size; // unpacked, without it
    uint16_t key_size;
    int cycle;
    wf_root_string class_name, name;
} wf_root_key;

wf_root_key wf_root_read_key(wf_root_bytes *);

typedef struct wf_root_named_key {
    const char *path; // "folder/name"
    wf_root_key key;
    bool newest;          // no later cycle has this path
    const char *old_path; // NULL, unless it was renamed
} wf_root_named_key;

// Objects of one kind: every cycle, in every directory.
typedef struct wf_root_keys {
    wf_root_named_key *items;
    int count;
} wf_root_keys;

bool wf_root_is_rntuple(const wf_root_key *);

typedef struct wf_root_file {
    const wf_input_file *input;
    uint8_t uuid[16];
    uint64_t streamers_at;
    wf_root_keys trees; // RNTuples too
    wf_root_keys histograms;
} wf_root_file;

wf_status wf_root_file_open(const wf_input_file *, wf_arena *, wf_root_file *out, wf_error *err);

// `path` is "folder/name" or "folder/name;cycle"; or NULL for the only tree, else "Events".
wf_status wf_root_find_tree(const wf_root_file *, const char *path, const wf_root_named_key **out,
                            wf_error *err);
// The same, with NULL for the only histogram.
wf_status wf_root_find_histogram(const wf_root_file *, const char *path,
                                 const wf_root_named_key **out, wf_error *err);

// Reads and unpacks the record whose key is at `position`.
wf_status wf_root_read_record(const wf_root_file *, uint64_t position, wf_arena *,
                              wf_root_bytes *out, wf_error *err);

#endif
