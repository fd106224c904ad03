// candidates.h: compiles plans for a real device, and holds each to the reference's bits on a small
// chunk.
#ifndef WF_PLAN_CANDIDATES_H
#define WF_PLAN_CANDIDATES_H

#include "plan/trial.h"

typedef struct wf_candidates {
    // The caller sets these.
    wf_device *device;
    const wf_module *module;
    const wf_bindings *bindings;
    wf_recipe recipe; // its schedule is what is pinned

    wf_chunk proof;
    wf_digest digest; // the reference's, of the proof
    uint64_t suspect; // after WF_EFAULT, as wf_queue_fault gives it
} wf_candidates;

// Makes the start of a sample the proof, and runs that on the reference.
wf_status wf_candidates_prove(wf_candidates *, const wf_chunk *sample, wf_error *err);

// The rest are thread-safe. This one only lowers the kernel; `traits` may be NULL.
wf_status wf_candidates_complete(const wf_candidates *, const wf_schedule *asked, wf_schedule *out,
                                 unsigned *traits, wf_error *err);
wf_status wf_candidates_compile(const wf_candidates *, const wf_schedule *asked, wf_plan **out,
                                wf_schedule *made, wf_error *err);

// WF_EINTERNAL if the plan's bits are not the reference's.
wf_status wf_candidates_verify(const wf_candidates *, wf_plan *, wf_error *err);

// Returns WF_EINTERNAL, with the message for a plan that disagrees with `other` on a chunk.
wf_status wf_candidates_mismatch(const wf_candidates *, const wf_plan *, const char *other,
                                 const wf_chunk *, wf_error *err);

#endif
