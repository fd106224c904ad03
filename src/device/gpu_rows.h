// gpu_rows.h: a GPU queue's memory for rows, and their way from there to a chunk's arrays.
//
// All of these are called between `enter` and `leave`.
#ifndef WF_DEVICE_GPU_ROWS_H
#define WF_DEVICE_GPU_ROWS_H

#include "device/gpu.h"

typedef struct wf_gpu_rows wf_gpu_rows;

wf_status wf_gpu_rows_open(const wf_gpu_plan *, wf_gpu_stream, wf_gpu_rows **out, wf_error *err);
void wf_gpu_rows_close(wf_gpu_rows *); // takes NULL

// Readies an idle stream for a chunk, and sets the kernel's two arguments for rows.
wf_status wf_gpu_rows_prepare(wf_gpu_rows *, int32_t events, wf_rows *, wf_gpu_argument out[2],
                              wf_error *err);

// Whether the chunk with these totals had room for its rows. If not, it will the next time.
bool wf_gpu_rows_fitted(wf_gpu_rows *, const uint64_t *totals);

// Completes the rows of a chunk that has ended, and that fitted.
wf_status wf_gpu_rows_collect(wf_gpu_rows *, const uint64_t *totals, wf_rows *, wf_error *err);

#endif
