// derivatives.h: the sums that hold the derivatives of outputs, and what they mean.
//
// They come after a kernel's own outputs, and merge, scale and are stored as any sums are. Each has
// its output's axes, and then one of categories for a gradient, or two for a Hessian, of which only
// the lower triangle is filled. The categories are the *components*: the values in the params. For
// a mean they are derivatives of the sum of w x, and there are further ones for the sum of w.
// Those of an integral are integrals, of which only the first replica is filled.
#ifndef WF_FOLD_DERIVATIVES_H
#define WF_FOLD_DERIVATIVES_H

#include "fold/values.h"

enum { WF_MOST_DERIVATIVES = 4 }; // for one output

static inline int wf_derivative_order(wf_derivative derivative) {
    return ((int)derivative + 1) / 2;
}

// Whether it is of a kind that has derivatives, and whether its sum of weights has them too.
bool wf_output_is_differentiable(const wf_output *);
static inline bool wf_is_ratio(const wf_output *output) {
    return output->weighted && wf_output_has(output, WF_ROLE_XX);
}

// Each appends a name, such as "nll.grad" or "p[1][0]".
void wf_name_derivative(const char *output, wf_derivative, wf_text *out);
void wf_name_component(const char *param, const wf_shape *, int32_t element, wf_text *out);

// How many outputs are not derivatives.
int wf_count_own_outputs(const wf_output *, int count);

// NULL if there are no derivatives.
const wf_axis *wf_find_components(const wf_output *, int count);

// The param whose components start at `first`: the length of its name, and its extents.
size_t wf_param_of_components(const wf_axis *, int32_t first, wf_shape *out);

// The index of a sum, or -1.
int wf_find_derivative(const wf_output *, int count, int of, wf_derivative);

// Gives, cell by cell, an output's gradient (order 1) or whole Hessian (2). It must have that sum.
wf_status wf_tally_derivatives(const wf_tally *, int output, int order, double *out, wf_error *err);

#endif
