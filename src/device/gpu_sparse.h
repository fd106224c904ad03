// gpu_sparse.h: a GPU queue's tables of keys, and its lists for `top`.
//
// All of these lie between `enter` and `leave`.
#ifndef WF_DEVICE_GPU_SPARSE_H
#define WF_DEVICE_GPU_SPARSE_H

#include "device/gpu.h"
#include "fold/sparse.h"

typedef struct wf_gpu_sparse wf_gpu_sparse;

// Close *out even after a failure.
wf_status wf_gpu_sparse_open(const wf_plan *, wf_gpu_stream, wf_gpu_sparse **out, wf_error *err);
void wf_gpu_sparse_close(wf_gpu_sparse *);

// Launches the kernel on the first so many events of the chunk in hand. Its other outputs must
// count only one launch: the last, or that which is `real`.
typedef wf_status wf_gpu_launcher(void *context, int32_t events, bool real, wf_error *err);

// The kernel's argument, which may change from launch to launch.
wf_gpu_buffer wf_gpu_sparse_buffer(const wf_gpu_sparse *);

// Runs a chunk, as often as it takes to find room for all that it posts, and waits for it.
wf_status wf_gpu_sparse_run(wf_gpu_sparse *, int32_t events, wf_gpu_launcher *, void *context,
                            wf_error *err);

// Until the next chunk, launches post nothing.
wf_status wf_gpu_sparse_ignore(wf_gpu_sparse *, wf_error *err);

// Moves everything to a tally whose sparse outputs are still empty, or to the list if there is one
// that will do.
wf_status wf_gpu_sparse_drain(wf_gpu_sparse *, wf_entry_list *, wf_tally *into, wf_error *err);

#endif
