// hints.h: what an IF or a LOOP tells the passes in its .index.
#ifndef WF_IR_HINTS_H
#define WF_IR_HINTS_H

#include "ir/ir.h"

// A LOOP's is the likely number of its rounds, or 0.
//
// An IF is the maths library's, whose costly branches are rare; or it holds the lanes'
// shares of a spread loop; or both its branches do the same, and the second is for spreading. The
// condition of that kind is true, but is not folded until the schedule is known. Or it only
// prints, and all but a debugger leave it out.
enum { WF_IF_BUILTIN = 1, WF_IF_SPREAD, WF_IF_EITHER, WF_IF_PRINTS };

// While a kernel is differentiated, the arithmetic on derivatives is marked. No zero's sign matters
// there, and a guarded product is 0 if its first factor is, whatever the second.
enum { WF_LINEAR = 1, WF_LINEAR_GUARDED };

static inline bool wf_is_either(const wf_inst *inst) {
    return inst->op == WF_OP_IF && inst->index == WF_IF_EITHER;
}

static inline bool wf_only_prints(const wf_inst *inst) {
    return inst->op == WF_OP_IF && inst->index == WF_IF_PRINTS;
}

static inline bool wf_is_builtin_branch(const wf_inst *inst) {
    return inst->op == WF_OP_IF && inst->index == WF_IF_BUILTIN;
}

#endif
