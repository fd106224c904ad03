// profile.h: what is known of a device's speed, whether measured, estimated or described.
//
// Rates are those of the whole device, per second, and times are in seconds.
#ifndef WF_COST_PROBE_PROFILE_H
#define WF_COST_PROBE_PROFILE_H

#include "device/device.h"

enum { WF_MAX_CACHE_LEVELS = 4, WF_USUAL_CHAINS = 8 };

typedef enum wf_profile_origin {
    WF_PROFILE_ESTIMATED, // from the device's description
    WF_PROFILE_MEASURED,  // by a probe
    WF_PROFILE_DESCRIBED  // read from a file
} wf_profile_origin;

typedef struct wf_cache_level {
    double bytes;     // of one instance
    double bandwidth; // in bytes, of all instances together
    double latency;
    bool shared; // there is one for the device, and not one for each compute unit
} wf_cache_level;

typedef struct wf_profile {
    char name[32], description[160]; // as in wf_device_info
    wf_profile_origin origin;
    wf_target target;
    bool is_gpu;
    int compute_units;
    int lanes; // events that run in step: a warp, or the doubles in a vector register

    wf_cache_level caches[WF_MAX_CACHE_LEVELS]; // the nearest first
    int cache_count;
    int line_bytes; // the least that a miss fetches: a CPU's line, or a GPU's sector
    double memory_bandwidth, memory_latency;

    double float_rate, double_rate; // in operations, of which a fused multiply-add is two
    int chains; // independent multiply-adds of doubles that one thread needs to hide their latency
    double launch_latency; // from starting an empty chunk to having its totals
    double transfer_rate;  // in bytes from the host; 0 if it reads the host's memory

    // Atomic additions in a GPU's global memory: to scattered words, and all to one word. And those
    // to scattered words of local memory. All are 0 where each thread has totals of its own.
    double atomic_rate, contended_atomic_rate, local_atomic_rate;
} wf_profile;

// The measured profile if a probe has left one, and otherwise the estimate. It runs nothing.
void wf_profile_of(const wf_device *, wf_profile *out);

// Typical figures for such a device, which may be out by a factor of two or three.
void wf_profile_estimate(const wf_device_info *, wf_profile *out);

// One JSON object. Reading ignores keys that it does not know, and sets WF_PROFILE_DESCRIBED.
void wf_profile_write(const wf_profile *, wf_text *out);
wf_status wf_profile_parse(const char *text, size_t size, wf_profile *out, wf_error *err);

const char *wf_profile_origin_name(wf_profile_origin); // "estimated", "measured" or "described"

#endif
