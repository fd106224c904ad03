// probe.h: measures a device, and infers its structure from the times alone.
#ifndef WF_COST_PROBE_PROBE_H
#define WF_COST_PROBE_PROBE_H

#include "cost/probe/curve.h"
#include "cost/probe/instrument.h"
#include "cost/probe/profile.h"

// On a CPU the curves of reads are those of one core. Those that do not apply have no points.
typedef enum wf_curve_id {
    WF_CURVE_BLOCK,         // seconds for each step of a thread, against threads in a block
    WF_CURVE_THREADS,       // the same against threads in all
    WF_CURVE_FLOAT_CHAINS,  // one thread's operations a second, against independent chains
    WF_CURVE_DOUBLE_CHAINS, // the same
    WF_CURVE_STRIDE,        // useful bytes a second, against the stride in bytes
    WF_CURVE_BANDWIDTH,     // bytes a second, against the working set
    WF_CURVE_LATENCY,       // seconds for a read, against the working set
    WF_CURVES
} wf_curve_id;

typedef struct wf_findings {
    wf_profile profile;
    wf_curve curves[WF_CURVES];
    int warp;                        // as wf_infer_warp gives it
    int threads;                     // that fill the device, if each has one chain
    int float_chains, double_chains; // that hide the latency of a multiply-add
    bool has_levels;                 // or else the profile's caches are only estimates
    double pageable_rate, download_rate;
    bool disturbed; // the usual burst was far slower than the best, as on a busy machine
    bool remembered;
    double seconds;
} wf_findings;

// Runs every experiment, in about `budget` seconds. out->profile holds the estimate, in which all
// that an instrument can measure is replaced.
wf_status wf_probe_with(wf_instrument *, double budget, wf_findings *out, wf_error *err);

// Keeps what a probe found as the device's profile, and says whether it has. A probe that was
// disturbed leaves the earlier profile, or the estimate, in place.
bool wf_profile_learn(const wf_device *, const wf_findings *);

// Probes a real device, and remembers its profile. `trial` is a plan of a kernel that reads
// nothing and does next to nothing, and `module` is that kernel.
wf_status wf_probe(wf_device *, const wf_module *module, wf_plan *trial, double budget,
                   wf_findings *out, wf_error *err);

#endif
