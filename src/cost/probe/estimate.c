// estimate.c: guesses a device's profile from its description, for when there has been no probe.
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "cost/probe/profile.h"
#include "device/host.h"

static double asked_or(int name, double usual) {
    long value = sysconf(name);
    return value > 0 ? (double)value : usual;
}

static void estimate_cpu(wf_profile *p) {
    const double hertz = 3e9, cycles = hertz * p->compute_units;
    p->lanes = wf_isa_lanes(wf_host_isa());
    p->line_bytes = (int)asked_or(_SC_LEVEL1_DCACHE_LINESIZE, 64);
    p->caches[0] = (wf_cache_level){asked_or(_SC_LEVEL1_DCACHE_SIZE, 32 << 10),
                                    16 * p->lanes * cycles, 4 / hertz, false};
    p->caches[1] =
        (wf_cache_level){asked_or(_SC_LEVEL2_CACHE_SIZE, 1 << 20), 32 * cycles, 14 / hertz, false};
    // A large processor reports the sum of last caches, of which a core can use only its own.
    p->caches[2] = (wf_cache_level){fmin(asked_or(_SC_LEVEL3_CACHE_SIZE, 16 << 20), 32 << 20),
                                    12 * cycles, 50 / hertz, true};
    p->cache_count = p->caches[2].bytes > p->caches[1].bytes ? 3 : 2;
    p->memory_bandwidth = 20e9 * sqrt(p->compute_units);
    p->memory_latency = 100e-9;
    p->double_rate = (p->lanes > 2 ? 4 : 2) * p->lanes * cycles;
    p->float_rate = 2 * p->double_rate;
    p->launch_latency = p->target.dialect == WF_DIALECT_C ? 2e-6 : 50e-6;
}

// Only the cards with much local memory are built for doubles, and have stacked memory.
static void estimate_gpu(wf_profile *p) {
    const double hertz = 1.7e9, cycles = hertz * p->compute_units;
    bool large = p->target.shared_bytes > 128 << 10;
    p->lanes = p->target.warp > 0 ? p->target.warp : 32;
    p->line_bytes = 32;
    p->memory_bandwidth = (large ? 20e9 : 8e9) * p->compute_units;
    p->memory_latency = 500e-9;
    p->caches[0] = (wf_cache_level){large ? 192 << 10 : 64 << 10, 128 * cycles, 30 / hertz, false};
    p->caches[1] =
        (wf_cache_level){large ? 40 << 20 : 4 << 20, 2.5 * p->memory_bandwidth, 250 / hertz, true};
    p->cache_count = 2;
    p->float_rate = 256 * cycles;
    p->double_rate = p->float_rate / (large ? 2 : 32);
    p->launch_latency = 15e-6;
    p->transfer_rate = large ? 25e9 : 12e9;
    p->atomic_rate = cycles / 3;
    p->contended_atomic_rate = hertz / 2;
    p->local_atomic_rate = 8 * cycles;
}

void wf_profile_estimate(const wf_device_info *info, wf_profile *out) {
    *out = (wf_profile){.origin = WF_PROFILE_ESTIMATED,
                        .target = info->target,
                        .is_gpu = info->is_gpu,
                        .compute_units = info->compute_units,
                        .chains = WF_USUAL_CHAINS};
    snprintf(out->name, sizeof out->name, "%s", info->name);
    snprintf(out->description, sizeof out->description, "%s", info->description);
    (info->is_gpu ? estimate_gpu : estimate_cpu)(out);
}
