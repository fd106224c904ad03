// debug.c: `warpfold debug`: replays one event, and shows what it reads, prints and fills.
#include <limits.h>
#include <string.h>

#include "cli.h"

static const option options[] = {
    {"--event", "N", OPTION_EVENT, "the event, as messages and event_number() count them"},
    {"--point", "X,Y,...", OPTION_POINT, "the samples, as a failed integration names them"},
    {"--trap", "nan", OPTION_TRAP, "stop where a NaN is made; without --event, in any event"},
    {0},
};

static int debug_job(wf_job *job, const arguments *given) {
    const char *number = last_value(given, OPTION_EVENT), *trap = last_value(given, OPTION_TRAP);
    if (!number && last_value(given, OPTION_POINT)) number = "0";
    uint64_t event = WF_FIRST_TO_FAIL;
    if (trap && strcmp(trap, "nan") != 0)
        return complain(EXIT_USAGE, "--trap takes nan, not '%s'", trap);
    if (!number && !trap) return complain(EXIT_USAGE, "give --event N, --trap nan, or both");
    wf_error err;
    int failure = number ? report(wf_parse_count(number, &event, &err), &err) : 0;
    if (!failure) failure = configure_job(job, given);
    if (failure) return failure;

    char *transcript = NULL;
    guard_job(job);
    wf_status status = wf_job_debug(job, event, trap ? WF_TRAP_NAN : 0, &transcript, &err);
    end_if_interrupted();
    if (transcript) fputs(transcript, stdout);
    fflush(stdout);
    wf_text_free(transcript);
    return report(status, &err);
}

static int debug(const arguments *given) { return with_job(given, debug_job); }

const command debug_command = {.name = "debug",
                               .operands = "KERNEL [FILE...]",
                               .summary = "replay an event, with its inputs, prints and fills",
                               .least_operands = 1,
                               .most_operands = INT_MAX,
                               .options = {options, event_options, binding_options, kernel_options},
                               .run = debug};
