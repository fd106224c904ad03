// spool.h: unpacks what can only be read from its start into a temporary file, which any thread can
// read anywhere. That file has no name, so nothing is left behind however the process ends.
#ifndef WF_IO_SPOOL_H
#define WF_IO_SPOOL_H

#include <stdbool.h>

#include "io/input_file.h"

wf_status wf_spool_open(wf_input_file *out, wf_error *err);
wf_status wf_spool_write(const wf_input_file *, uint64_t at, const void *, size_t size, wf_error *);

// Takes bytes in order. WF_EDECLINED says that it has enough, and is no failure.
typedef wf_status wf_byte_sink(void *context, const uint8_t *bytes, size_t size, wf_error *err);

typedef enum wf_packing { WF_PACKED_NOT, WF_PACKED_DEFLATE, WF_PACKED_GZIP } wf_packing;

// Passes `size` bytes of a file, unpacked, to a sink.
wf_status wf_pour(const wf_input_file *, uint64_t at, uint64_t size, wf_packing, wf_byte_sink *,
                  void *context, wf_error *err);

// Replaces a file that is compressed with gzip by its content, and text in UTF-16 by UTF-8.
wf_status wf_unwrap(wf_input_file *, wf_error *err);

#endif
