// unpacker.h: reads events as a reader does, but sends a GPU their packed bytes, and leaves the
// columns there.
//
// WF_EDECLINED, which comes without a message, means that a reader must take those events: they are
// in another format, or rare, or too large, or damaged. So every message about a file is a core's.
#ifndef WF_SOURCE_UNPACKER_H
#define WF_SOURCE_UNPACKER_H

#include "codec/gpu_decoders.h"
#include "data/kept.h"
#include "source/source.h"

// What an event takes, in bytes.
typedef struct wf_event_weight {
    double packed, unpacked;
    double room; // in an unpacker's memory
} wf_event_weight;

// Estimates that from the metadata of the events around this one. It may open a file.
wf_status wf_source_weigh(wf_source *, uint64_t event, wf_event_weight *out);

typedef struct wf_unpacker wf_unpacker; // has one user at a time

// It takes `capacity` bytes of the device's memory, and at first 2 MB of the host's.
wf_status wf_unpacker_open(wf_gpu_decoders *, uint64_t capacity, wf_unpacker **out, wf_error *err);
void wf_unpacker_close(wf_unpacker *); // takes NULL

// Builds the decoders that an event needs.
wf_status wf_unpacker_prepare(wf_unpacker *, wf_source *, uint64_t event, wf_error *err);

// Fetches events, of any number of files, and sets the device to work on them. It lowers *end where
// the files start to differ. No kernel may be using the last chunk.
wf_status wf_unpacker_start(wf_unpacker *, wf_source *, uint64_t begin, uint64_t *end,
                            wf_error *err);

// Sleeps until they are columns. On OpenCL the chunk can lose events only at its end.
wf_status wf_unpacker_finish(wf_unpacker *, wf_chunk *out, wf_error *err);

// Copies those columns to buffers of their own on the device. Release *out in any case.
wf_status wf_unpacker_keep(wf_unpacker *, wf_kept *out, wf_error *err);

#endif
