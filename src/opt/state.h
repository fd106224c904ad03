// state.h: makes per-event state into locals of the event function, for the front end.
#ifndef WF_OPT_STATE_H
#define WF_OPT_STATE_H

#include "ir/ir.h"

// Each function comes after its callees. The variables are declared at `where`.
void wf_localise(wf_module *, wf_function **, int count, wf_var **states, int state_count,
                 wf_location where);

#endif
