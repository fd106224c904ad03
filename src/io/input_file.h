// input_file.h: a file that many threads read at once, each at its own positions.
//
// It is read, never mapped: a file that shrinks under a run gives an error and not a signal.
// warpfold.h has wf_input_file_read. Messages leave the file's name to the caller.
#ifndef WF_IO_INPUT_FILE_H
#define WF_IO_INPUT_FILE_H

#include <stdbool.h>

#include "base/text.h"

// What tells a file from what it was, without reading it. Times are in nanoseconds.
typedef struct wf_file_stamp {
    uint64_t inode, size, modified, changed;
    uint64_t attributes; // a change to these explains a later `changed`
} wf_file_stamp;

struct wf_input_file {
    int descriptor; // -1 while closed, or remote
    struct wf_remote *remote;
    uint64_t size;
    wf_file_stamp stamp;
    bool is_spool; // the stamp is that of the file which it was unpacked from
    void (*close_handle)(void *), *handle; // of a format that the caller supplies
};

// Each takes a path or a URL. After a failure the file is closed. For the network, see remote.h.
struct wf_network;
wf_status wf_input_file_open(wf_input_file *, const char *path, wf_error *err);
wf_status wf_input_file_open_on(struct wf_network *, wf_input_file *, const char *path,
                                wf_error *err);
void wf_input_file_close(wf_input_file *);

#define WF_CHANGED "the file changed during the run, or since the job opened it"

bool wf_stamps_differ(const wf_file_stamp *, const wf_file_stamp *);

// Whether an open file has changed, and whether a path now leads to other content. A file that has
// only been removed is neither.
bool wf_input_file_has_changed(const wf_input_file *);
bool wf_path_has_changed(const char *path, const wf_file_stamp *);

// Fails unless the file holds this range. Call it before allocating for a size read from the file.
wf_status wf_input_file_check(const wf_input_file *, uint64_t at, uint64_t size, wf_error *err);

// As wf_file_read, for a path or a URL. Its messages name the file.
wf_status wf_read_path_or_url(const char *path, size_t limit, wf_text *out, wf_error *err);

#endif
