// gpu_digits.h: brings a GPU's sums and counts with many cells to the host, in the form that a
// tally keeps.
//
// The device carries the sums' limbs into digits. Those are half the size, and are copied straight
// to the memory that they stay in, so the host makes no pass over them.
#ifndef WF_DEVICE_GPU_DIGITS_H
#define WF_DEVICE_GPU_DIGITS_H

#include "device/gpu.h"

typedef struct wf_gpu_digits wf_gpu_digits;

// These three lie between `enter` and `leave`. *out is NULL if the layout has none of those, and is
// otherwise to be closed, even after a failure.
wf_status wf_gpu_digits_open(wf_gpu *, wf_gpu_stream, const wf_layout *, wf_gpu_digits **out,
                             wf_error *);
void wf_gpu_digits_close(wf_gpu_digits *);

// Moves them out of the device's totals, and clears their marks in the host's copy of the
// head. What the last call took is lost.
wf_status wf_gpu_digits_take(wf_gpu_digits *, wf_gpu_buffer totals, uint64_t *head, wf_error *);

// What was taken, for wf_tally_add_carried. NULL gives NULL.
struct wf_carried *wf_gpu_digits_taken(wf_gpu_digits *);

#endif
