// flows.h: how fast this machine's events can reach its GPUs, as far as a probe has found out.
//
// The scheduler needs to know before it pays for starting a driver, so this belongs to the machine
// and not to a device.
#ifndef WF_COST_PROBE_FLOWS_H
#define WF_COST_PROBE_FLOWS_H

#include "cost/probe/probe.h"

// In bytes a second. What is unknown is 0.
typedef struct wf_flows {
    double core_copy, memory_copy; // by one core, and by all
    double links;                  // to all the GPUs together
} wf_flows;

wf_flows wf_flows_recall(void);

// Keeps what a probe says about them, unless it was disturbed. `gpus` is how many the machine has,
// each of which is taken to be as fast as this one.
void wf_flows_learn(const wf_findings *, int gpus);

#endif
