// write_file.h: a ROOT file with one directory, as a run of records. Every position has 64 bits.
#ifndef WF_FORMAT_ROOT_WRITE_FILE_H
#define WF_FORMAT_ROOT_WRITE_FILE_H

#include "format/root/write_stream.h"

// Three names must fit in a key, whose size has 15 bits.
enum { WF_ROOT_LONGEST_NAME = 4096 };

// ROOT's number for zstd at level 1, and where a key says what its record's position is.
enum { WF_ROOT_ZSTD = 501, WF_ROOT_KEY_POSITION = 18 };

typedef struct wf_root_label {
    const char *class_name, *name, *title;
    const wf_text *extra; // what a derived class adds to the key, or NULL
} wf_root_label;

size_t wf_root_key_size(const wf_root_label *);

// One thread's compressor. Starts zeroed, but for the choice of codec.
typedef struct wf_root_packer {
    bool zstd; // else zlib
    void *context;
    char *block;
    size_t capacity;
} wf_root_packer;

void wf_root_packer_release(wf_root_packer *);

// Appends a key and its object, compressed if that makes it smaller, to lie at `position`.
wf_status wf_root_put_record(wf_text *out, uint64_t position, const wf_root_label *,
                             const void *object, size_t size, wf_root_packer *, wf_error *err);

// The end of a file, from `origin` on. Start with the title and the origin, and all else zeroed.
typedef struct wf_root_draft {
    const char *title;
    uint64_t origin;
    wf_text bytes, keys;
    uint32_t key_count;
    wf_root_packer packer;
} wf_root_draft;

// How many bytes come before the first record of a file with that title.
size_t wf_root_header_size(const char *title);
enum { WF_ROOT_UNTITLED_HEADER_SIZE = 230 };

// Adds an object to the directory, and releases its text.
wf_status wf_root_draft_add(wf_root_draft *, const wf_root_label *, wf_text *object, wf_error *err);

// Adds the file's last records, and appends to *header what belongs at its start.
wf_status wf_root_draft_finish(wf_root_draft *, wf_text *header, wf_error *err);
void wf_root_draft_release(wf_root_draft *);

#endif
