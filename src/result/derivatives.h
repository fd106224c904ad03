// derivatives.h: a result's derivatives, for the writers that know nothing of them.
#ifndef WF_RESULT_DERIVATIVES_H
#define WF_RESULT_DERIVATIVES_H

#include "fold/derivatives.h"
#include "result/result.h"

// How many of its outputs the kernel has declared.
static inline int wf_own_outputs(const wf_result *result) {
    return wf_count_own_outputs(result->outputs, result->output_count);
}

// A result that has each gradient and each whole Hessian as a plain sum, rounded, and nothing else.
wf_status wf_result_of_derivatives(const wf_result *, wf_result **out, wf_error *err);

#endif
