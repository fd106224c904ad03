// held.h: a chunk whose columns stay in a device's own memory, so that running it copies nothing.
#ifndef WF_DEVICE_HELD_H
#define WF_DEVICE_HELD_H

#include "device/device.h"

typedef struct wf_held wf_held;

// For a device that does not run on the host. Columns that are on it already are only borrowed.
// So are the host's, if they are to be bundled (emit/arguments.h) for OpenCL.
wf_status wf_held_new(wf_device *, const wf_module *, const wf_chunk *, wf_held **out, wf_error *);
void wf_held_free(wf_held *); // when no queue is running it; takes NULL

// Any queue of the device can run this chunk, or fewer events from its start.
const wf_chunk *wf_held_chunk(const wf_held *);

#endif
