// fence.c: waits for a point in a stream, without keeping a core busy for long.
#include <math.h>
#include <time.h>

#include "base/thread.h"
#include "device/gpu.h"

// To be woken takes tens of microseconds, which would show in the time of a job as short as this.
static const double watching_seconds = 2e-3;
static const double shortest_nap = 20e-6, longest_nap = 1e-3, nap_share = 1.0 / 32;

wf_status wf_gpu_await(wf_gpu *gpu, const wf_gpu_fence *fence, wf_error *err) {
    if (fence->sleeps && gpu->driver->sleep) return gpu->driver->sleep(gpu, fence, err);
    double watching = fence->sleeps || !gpu->base.info.is_gpu ? 0 : watching_seconds;
    for (double start = wf_now();;) {
        bool reached = false;
        WF_TRY(gpu->driver->poll(gpu, fence, &reached, err));
        if (reached) return WF_OK;
        double waited = wf_now() - start;
        if (waited < watching) continue;
        double nap = fmin(fmax(shortest_nap, waited * nap_share), longest_nap);
        nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * nap)}, NULL);
    }
}
