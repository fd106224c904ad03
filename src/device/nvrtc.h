// nvrtc.h: compiles CUDA source with NVIDIA's run-time compiler. It needs no GPU and no driver.
#ifndef WF_DEVICE_NVRTC_H
#define WF_DEVICE_NVRTC_H

#include "device/cache.h"
#include "device/stop.h"

typedef struct wf_nvrtc {
    char path[PATH_MAX];
    int architecture; // 90 for sm_90
} wf_nvrtc;

// Finds the newest NVRTC that can target `architecture`, and whose major version is at most
// `newest`. The library is 100 MB, so where its file can be found this does not load it.
wf_status wf_nvrtc_find(wf_nvrtc *, int architecture, int newest, wf_error *err);

// Adds the library's identity, the architecture and the options.
void wf_nvrtc_identify(const wf_nvrtc *, wf_cache_key *);

// Appends a cubin, or PTX if the architecture is newer than the library. Thread-safe.
wf_status wf_nvrtc_compile(const wf_nvrtc *, const char *source, const wf_stop_flags *,
                           wf_text *out, wf_error *err);

#endif
