// sample.h: `sample` declarations, the sampler that sets them, and what it does to fills.
#ifndef WF_FRONT_C_SAMPLE_H
#define WF_FRONT_C_SAMPLE_H

#include "front/c/parse.h"

bool wf_starts_sample(const wf_compiler *);
void wf_parse_sample(wf_compiler *);

// Gives an integral its last axis, which the kernel does not see.
void wf_add_replicas(wf_compiler *, const wf_token *name, wf_output *);

// If there are samples, compiles stdlib/sampler/ around event(). Call it before linking.
void wf_add_sampler(wf_compiler *);
wf_value wf_parse_set_samples(wf_compiler *, const wf_token *name); // an intrinsic of that library

// For a fill of an integral: the coordinate on its last axis, and the value to add.
wf_inst *wf_build_replica(wf_compiler *);
wf_inst *wf_weigh_by_sample(wf_compiler *, int output, wf_inst *value);

// Sends new instructions to a block that runs if the sampler wants the event's rows.
void wf_divert_to_sampled_rows(wf_compiler *);

#endif
