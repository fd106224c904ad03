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

wf_status wf_machine_describe(const wf_machine *machine, unsigned flags, char **out,
                              wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_text text = {0};
    (flags & WF_AS_JSON ? wf_report_machine_json : wf_report_machine_text)(machine, &text);
    return wf_hand_over(WF_OK, &text, out, err);
}

wf_status wf_machine_check_path(const char *path, wf_error *err) {
    return wf_check_path(WF_SAVED_MACHINE, path, 0, err);
}

wf_status wf_machine_save(const wf_machine *machine, const char *path, wf_error *err) {
    return wf_machine_save_with(machine, path, 0, err);
}

wf_status wf_machine_save_with(const wf_machine *machine, const char *path, unsigned flags,
                               wf_error *err) {
    WF_IN_STANDARD_STATE;
    wf_report_format format;
    WF_TRY(wf_report_format_of(WF_SAVED_MACHINE, path, flags, &format, err));
    wf_text text = {0};
    switch (format) {
    case WF_REPORT_HTML: wf_report_machine_html(machine, &text); break;
    case WF_REPORT_JSON: wf_report_machine_json(machine, &text); break;
    case WF_REPORT_TEXT: wf_report_machine_text(machine, &text); break;
    }
    return wf_save_text(WF_OK, &text, path, err);
}
