// zip.h: the members of a zip archive, of any size.
#ifndef WF_FORMAT_NPY_ZIP_H
#define WF_FORMAT_NPY_ZIP_H

#include "base/arena.h"
#include "io/spool.h"

typedef struct wf_zip_member {
    const char *name;
    const char *refusal; // NULL, or why it cannot be unpacked
    wf_packing packing;
    uint64_t at, packed_size, size;
    uint32_t crc;
} wf_zip_member;

// The arena must have `on_failure` set.
wf_status wf_zip_list(const wf_input_file *, wf_arena *, wf_zip_member **out, int *count,
                      wf_error *err);

// Unpacks a member's first `size` bytes, which it must have.
wf_status wf_zip_read_head(const wf_input_file *, const wf_zip_member *, size_t size, void *into,
                           wf_error *err);

// Verifies a member's size and checksum. A compressed one goes to byte `at` of the spool meanwhile.
wf_status wf_zip_unpack(const wf_input_file *, const wf_zip_member *, const wf_input_file *spool,
                        uint64_t at, wf_error *err);

#endif
