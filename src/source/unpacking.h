// unpacking.h: when a GPU unpacks a source, with how much memory, and how it keeps all of one.
#ifndef WF_SOURCE_UNPACKING_H
#define WF_SOURCE_UNPACKING_H

#include "source/unpacker.h"

// Whether WARPFOLD_UNPACK asks that any device but the cores unpack whatever it can.
bool wf_must_unpack(void);

// Whether these events can be unpacked by a GPU, and are enough for that to pay.
bool wf_should_unpack(wf_source *, uint64_t begin, uint64_t events, wf_event_weight *out);

// The bytes that all of a device's unpackers may take together.
wf_status wf_unpacking_memory(wf_device *, uint64_t *out, wf_error *err);

// The capacity for an unpacker that may take `memory`, in a job of so many events that need `room`
// each; and the events of a batch that should fit it.
uint64_t wf_batch_capacity(uint64_t memory, double room, uint64_t events);
uint64_t wf_batch_events(uint64_t capacity, double room);

// Unpacks events into blocks that stay on the device, in their order. It leaves out whatever is
// declined or fails, so that a core will meet that. The caller releases each block, and frees them.
void wf_unpack_to_keep(wf_source *, wf_device *, uint64_t begin, uint64_t end, int threads,
                       const atomic_bool *cancelled, wf_kept **blocks, int *count);

// Times one batch of a job, in seconds for each event: of the core that fetches, and of the device.
wf_status wf_time_unpacking(wf_source *, wf_device *, uint64_t begin, uint64_t end, wf_event_weight,
                            double *fetching, double *unpacking, wf_error *err);

#endif
