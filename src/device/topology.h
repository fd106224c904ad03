// topology.h: keeps threads near their caches and memory. Whatever goes wrong here costs only
// speed.
#ifndef WF_DEVICE_TOPOLOGY_H
#define WF_DEVICE_TOPOLOGY_H

#include "device/device.h"

typedef struct wf_topology wf_topology;

// Asks hwloc about the cores that the calling thread may use, which takes milliseconds. `threads`
// of them are to compute. NULL if there are too few cores for that, or hwloc is not installed.
wf_topology *wf_topology_load(int threads);
void wf_topology_free(wf_topology *); // takes NULL

// Binds the calling thread, for good, near where it runs now. If there is a thread for every core
// it gets a core to itself. If not, others may be using the machine, and it is only kept to the
// cores that share its last cache and its NUMA node.
void wf_topology_stay(wf_topology *);

// Binds the calling thread to the cores nearest a GPU, if there are enough for `threads` like it.
void wf_topology_stay_near(wf_topology *, const wf_device_info *, int threads);

#endif
