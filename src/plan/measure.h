// measure.h: the two things that an explanation times, where all else is counted.
#ifndef WF_PLAN_MEASURE_H
#define WF_PLAN_MEASURE_H

#include "cost/explain.h"
#include "source/source.h"

// A core's seconds to read and unpack one event, from among those from `begin` up to `end`. It is
// processor time, so it leaves out waiting for a disk, and other programs hardly change it.
wf_status wf_measure_reading(wf_source *, uint64_t begin, uint64_t end, double *out, wf_error *err);

// Compiles the kernel, and times it alone on a sample. *suspect is as for wf_explain.
wf_status wf_measure_kernel(wf_device *, const wf_explain_request *, const wf_chunk *sample,
                            double *seconds_per_event, uint64_t *suspect, wf_error *err);

#endif
