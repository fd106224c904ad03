// probe.c: lists and measures the machine's devices, and hands over what was found.
#include <stdlib.h>

#include "api/api.h"
#include "report/machine.h"

static const double usual_budget = 6, longest_budget = 600;

static wf_status examine(wf_machine_request request, wf_machine **out, wf_error *err) {
    wf_kernel *trial;
    WF_TRY(wf_kernel_from_text("trial", "output count n; void event(void) { fill(n); }", NULL,
                               &trial, err));
    request.trial = trial->module;
    request.recipe = (wf_recipe){.max_steps = WF_DEFAULT_MAX_STEPS, .longest = WF_SHORTEST_LONGEST};
    wf_machine *machine = calloc(1, sizeof *machine);
    wf_status status = machine ? wf_machine_examine(&request, machine, err) : wf_out_of_memory(err);
    wf_kernel_free(trial);
    if (status) {
        wf_machine_free(machine);
        return status;
    }
    *out = machine;
    return WF_OK;
}

wf_status wf_machine_list(wf_machine **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    return examine((wf_machine_request){0}, out, err);
}

wf_status wf_machine_probe(const char *devices, double budget,
                           void (*starting)(void *context, const char *device), void *context,
                           wf_machine **out, wf_error *err) {
    WF_IN_STANDARD_STATE;
    if (!(budget >= 0 && budget <= longest_budget))
        return wf_fail(err, WF_EUSAGE, "a probe's budget is up to %g seconds, not %g",
                       longest_budget, budget);
    wf_machine_request request = {.devices = devices,
                                  .budget = budget > 0 ? budget : usual_budget,
                                  .starting = starting,
                                  .context = context};
    return examine(request, out, err);
}

void wf_machine_free(wf_machine *machine) {
    if (machine) wf_machine_release(machine);
    free(machine);
}
