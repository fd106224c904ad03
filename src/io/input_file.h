// input_file.h: a file that many threads read at once, each at its own positions.
//
// It is read, never mapped: a file that shrinks under a run gives an error and not a signal.
// Messages leave the file's name to the caller.
#ifndef WF_IO_INPUT_FILE_H
#define WF_IO_INPUT_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

typedef struct wf_input_file {
    int descriptor; // -1 while closed
    uint64_t size;
} wf_input_file;

// After a failure the file is closed.
wf_status wf_input_file_open(wf_input_file *, const char *path, wf_error *err);
void wf_input_file_close(wf_input_file *);

// Fails unless the file holds this range. Call it before allocating for a size read from the file.
wf_status wf_input_file_check(const wf_input_file *, uint64_t at, uint64_t size, wf_error *err);
wf_status wf_input_file_read(const wf_input_file *, uint64_t at, size_t size, void *into,
                             wf_error *err);

#endif
