// remarks.h: finds out, after a run, what its result should say beside its values.
#ifndef WF_EXEC_REMARKS_H
#define WF_EXEC_REMARKS_H

#include "exec/run.h"

// Adds to *into the defaults that were taken in the events which `covered` covers. They may be the
// same result. The source may be NULL.
wf_status wf_remark_on_defaults(wf_source *, const wf_result *covered, wf_result *into,
                                wf_error *err);

// For each output that is infinite or NaN in the result of all a task's events, finds the lowest
// event that made it so, by running some of them again. A result that is finite costs no run.
wf_status wf_remark_on_not_finite(wf_runner *, const wf_task *, wf_result *, wf_error *err);

#endif
