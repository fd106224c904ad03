// stack.h: shows the result of a run over samples.
#ifndef WF_REPORT_STACK_H
#define WF_REPORT_STACK_H

#include "report/charts.h"
#include "result/datasets.h"

// The charts of one output: the processes stacked under the data, with a band and a ratio. What
// does not add up, such as a mean, has charts for each sample.
wf_status wf_stacks_of(const wf_result *, int index, const wf_chart_taker *, wf_error *err);

// One sample's value of an output, or its nominal total over all bins.
void wf_say_yield(const wf_page *, const wf_dataset *, int index);

#endif
