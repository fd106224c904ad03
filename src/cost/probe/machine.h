// machine.h: a machine's devices: what each is, whether it can be used, and what a probe found.
#ifndef WF_COST_PROBE_MACHINE_H
#define WF_COST_PROBE_MACHINE_H

#include "cost/probe/probe.h"

typedef enum wf_verdict { WF_NOT_TESTED, WF_PASSED, WF_FAILED } wf_verdict;

// All its text is UTF-8, on one line, and harmless to a terminal.
typedef struct wf_listing {
    char name[32]; // a kind, such as "cuda", if there is no device of it
    bool usable;
    bool described; // it could be opened, so `info` and `facts` are set
    wf_device_info info;
    wf_device_facts facts;
    wf_verdict self_test;
    wf_error reason, cause, fix; // if it is unusable: the whole message, and its two halves
    bool has_profile;            // from an earlier probe, or this one
    wf_profile profile;
    wf_findings *findings; // or NULL
} wf_listing;

// Starts zeroed.
struct wf_machine {
    wf_listing *listings;
    int count;
    bool probed;
};

typedef struct wf_machine_request {
    const wf_module *trial; // a kernel that reads nothing, and does next to nothing
    wf_recipe recipe;       // for that kernel
    // A comma list, in which an unusable device is an error, or NULL for all.
    const char *devices;
    double budget; // for probing each device; 0 only lists them
    void (*starting)(void *context, const char *device); // told of each probe; may be NULL
    void *context;
} wf_machine_request;

// Release the machine after a failure too.
wf_status wf_machine_examine(const wf_machine_request *, wf_machine *, wf_error *err);
void wf_machine_release(wf_machine *);

#endif
