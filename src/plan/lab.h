// lab.h: all that a search asks of a device, so that it can be a real one, a running job or a
// simulation. An implementation begins with a wf_lab.
#ifndef WF_PLAN_LAB_H
#define WF_PLAN_LAB_H

#include <stdatomic.h>

#include "schedule/schedule.h"

typedef struct wf_lab wf_lab;

struct wf_lab {
    int builders;                 // how many threads may call the first two functions at once
    const atomic_bool *cancelled; // may be NULL

    // Makes the open choices, as far as that is possible without a compiler. From this and `build`,
    // WF_EDECLINED and WF_EDEVICE only rule out the schedule. Any other failure ends the search.
    wf_status (*complete)(wf_lab *, const wf_schedule *asked, wf_schedule *out, wf_error *);

    // Compiles a plan and checks its bits. `made` has every choice made.
    wf_status (*build)(wf_lab *, const wf_schedule *asked, void **plan, wf_schedule *made,
                       wf_error *);
    void (*release)(wf_lab *, void *plan);

    // One measurement, in seconds for each event. Noise is taken only ever to add to it.
    wf_status (*time)(wf_lab *, void *plan, double *seconds, wf_error *);
    double (*now)(wf_lab *); // the clock that budgets are measured by

    // Names the leader after each race. May be NULL.
    void (*lead)(wf_lab *, void *plan);
};

#endif
