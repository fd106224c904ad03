// differentiate.h: makes a kernel that also sums the derivatives of its outputs.
//
// The new module is of the kind that the front end makes, so the interpreter and every device
// compute the same derivatives from it. Its own outputs keep their bits.
#ifndef WF_OPT_DIFF_DIFFERENTIATE_H
#define WF_OPT_DIFF_DIFFERENTIATE_H

#include "ir/ir.h"

enum { WF_MAX_COMPONENTS = 1 << 16 }; // values in the params together

// With respect to these params, or all that are floating if there are none. The source must outlive
// *out. WF_EUSAGE for a bad name, and WF_ECOMPILE for code that has no derivative.
wf_status wf_differentiate(const wf_module *source, const char *const *params, int count,
                           bool hessian, wf_module **out, wf_error *err);

#endif
