// staging.h: carries ordinary host memory to a GPU, through a ring of pinned pieces.
//
// The host fills one piece while the device reads another, on a stream of their own, so the copies
// overlap each other and the kernels. However large a chunk is, little memory is pinned. A
// queue has a ring of its own, so a GPU is fed by as many threads as it has queues.
#ifndef WF_DEVICE_STAGING_H
#define WF_DEVICE_STAGING_H

#include "device/gpu.h"

enum { WF_STAGING_PIECES = 2, WF_STAGING_PIECE_BYTES = 4 << 20 };

// Start with {.gpu = gpu}. It takes nothing from the driver until it is used.
typedef struct wf_staging {
    wf_gpu *gpu;
    size_t piece_bytes; // 0 for the usual; to pin a megabyte takes a millisecond
    wf_gpu_stream stream;
    size_t sizes[WF_STAGING_PIECES];
    wf_gpu_pinned pieces[WF_STAGING_PIECES];
    wf_gpu_fence emptied[WF_STAGING_PIECES];
    int current;
    size_t used; // of the current piece
    wf_gpu_fence arrived;
    bool unannounced; // something was sent since the last wf_staging_precede
    double seconds;   // spent filling pieces
} wf_staging;

// Sends bytes to byte `at` of a buffer that nothing is using. They are free again on return.
wf_status wf_staging_send(wf_staging *, const void *bytes, size_t size, wf_gpu_buffer, size_t at,
                          wf_error *);

// Lends pinned memory for the caller to fill and then pass on. A piece grows if it has to.
wf_status wf_staging_borrow(wf_staging *, size_t size, uint8_t **out, wf_error *);
wf_status wf_staging_pass(wf_staging *, size_t size, wf_gpu_buffer, size_t at, wf_error *);

// Makes what joins `stream` from now on wait for all that was sent.
wf_status wf_staging_precede(wf_staging *, wf_gpu_stream stream, wf_error *);

// Waits for the copies first.
void wf_staging_release(wf_staging *);

#endif
