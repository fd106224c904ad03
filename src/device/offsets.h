// offsets.h: the offsets of a caller's lists in CUDA memory, checked, and copied to the 32 bits
// that kernels read. The copies stay on the device.
#ifndef WF_DEVICE_OFFSETS_H
#define WF_DEVICE_OFFSETS_H

#include "device/device.h"

typedef struct wf_offset_store wf_offset_store;

typedef struct wf_stored_offsets {
    const int32_t *offsets; // on the device
    int32_t longest;        // of the lists
    int32_t end;            // of the last
} wf_stored_offsets;

// Starts the GPU with this index, and waits for a CUstream that may be writing offsets, if not
// NULL.
wf_status wf_offset_store_new(int gpu, void *writer, wf_offset_store **out, wf_error *err);
void wf_offset_store_free(wf_offset_store *); // when no queue is using it; takes NULL

// Takes `events` + 1 offsets. Lists that share theirs share the copy. WF_EDATA if they are
// negative, fall, or go beyond WF_MAX_CHUNK.
wf_status wf_offset_store_add(wf_offset_store *, const int64_t *offsets, uint64_t events,
                              wf_stored_offsets *out, wf_error *err);

#endif
