// facts.h: what a device's driver, or the system, says of its parts. No run needs to know this.
#ifndef WF_DEVICE_FACTS_H
#define WF_DEVICE_FACTS_H

#include "device/device.h"

enum { WF_MOST_STATED_CACHES = 4 };

typedef struct wf_stated_cache {
    int level;   // from 1; 0 where the driver does not say which it means
    int sharers; // the hardware threads that use one instance; 0 if that is unknown
    uint64_t bytes;
} wf_stated_cache;

// Whatever is unknown is 0 or "".
typedef struct wf_device_facts {
    char architecture[32];   // "avx512", "sm_90"
    char driver[128];        // with its version
    char compiler[PATH_MAX]; // the path of the C compiler, or of NVRTC
    int threads_per_unit;    // that a GPU's compute unit holds at once
    uint64_t memory_bytes;
    wf_stated_cache caches[WF_MOST_STATED_CACHES]; // for data, the nearest first
    int cache_count;
} wf_device_facts;

void wf_device_inspect(const wf_device *, wf_device_facts *out);

// For the CPU's back end. `root` goes in front of every path, and is "" outside tests.
void wf_host_inspect(const char *root, wf_device_facts *out);

#endif
