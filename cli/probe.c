// probe.c: `warpfold devices` and `warpfold probe`: what the machine has, and what it can do.
#include <unistd.h>

#include "cli.h"

// Frees the machine.
static int deliver(const arguments *given, wf_machine *machine) {
    wf_error err;
    int failure = 0, at = 0;
    for (const char *path; (path = next_value(given, OPTION_OUTPUT, &at));)
        if (report(wf_machine_save_with(machine, path, save_flags_of(given), &err), &err))
            failure = EXIT_FAILED;
    char *text = NULL;
    wf_status status = wf_machine_describe(machine, flags_of(given), &text, &err);
    wf_machine_free(machine);
    return print_text(status, text, &err) ? EXIT_FAILED : failure;
}

static int list_devices(const arguments *given) {
    wf_machine *machine = NULL;
    wf_error err;
    int failure = check_outputs(given, WF_SAVED_MACHINE);
    if (!failure) failure = report(wf_machine_list(&machine, &err), &err);
    return failure ? failure : deliver(given, machine);
}

const command devices_command = {.name = "devices",
                                 .operands = "",
                                 .summary = "list the devices, and how to mend those that fail",
                                 .options = {report_options},
                                 .run = list_devices};

static void announce(void *context, const char *device) {
    (void)context;
    if (isatty(STDERR_FILENO)) fprintf(stderr, "measuring %s...\n", device);
}

static int probe(const arguments *given) {
    wf_machine *machine = NULL;
    wf_error err;
    double budget;
    const char *devices = last_value(given, OPTION_DEVICE);
    int failure = read_budget(last_value(given, OPTION_BUDGET), &budget);
    if (!failure) failure = check_outputs(given, WF_SAVED_MACHINE);
    if (!failure)
        failure = report(wf_machine_probe(devices, budget, announce, NULL, &machine, &err), &err);
    return failure ? failure : deliver(given, machine);
}

static const option probe_options[] = {
    {"--device", "LIST", OPTION_DEVICE, "any of cpu, cuda[:i] and opencl[:i] (default: all)"},
    {"--budget", "SECONDS", OPTION_BUDGET, "how long to measure each device (default 6)"},
    {0},
};

const command probe_command = {.name = "probe",
                               .operands = "",
                               .summary = "measure what each device can do, and remember it",
                               .options = {probe_options, report_options},
                               .run = probe};
